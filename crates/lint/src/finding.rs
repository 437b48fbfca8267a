//! What is reported.

use std::fmt;

use muster_api::text::{counted, printable};
use serde::{Serialize, Serializer};

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Something is refused, or will never run.
    Error,
    /// It works, but probably not as was meant.
    Warning,
}

/// What sort of mistake a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Code {
    /// A file is not well-formed, or a document is no object.
    Malformed,
    /// A kind could not be listed.
    Unread,
    /// A value would be refused.
    Invalid,
    /// A kind, field, label or annotation is not known.
    UnknownField,
    /// A version or a field is of an older API.
    OldApi,
    /// Muster does not act on something.
    Unsupported,
    /// A name is that of no object.
    MissingReference,
    /// Parents lead in a circle.
    Cycle,
    /// No node has a flavor's labels.
    FlavorWithoutNodes,
    /// There is more quota than the nodes have.
    QuotaAboveCapacity,
    /// Nodes lack the label of a topology's level.
    TopologyLabelMissing,
    /// A job asks for a resource that its queue has no quota for.
    UncoveredResource,
    /// A job would not start on an empty cluster.
    NeverFits,
    /// High priority waits for low, which is never preempted.
    PriorityStarves,
    /// A ClusterQueue does not select the namespace of its LocalQueue.
    NamespaceNotSelected,
    /// Nobody may create jobs in a namespace with a queue.
    NoSubmitter,
    /// A tenant may change quotas.
    TenantEditsQuota,
    /// A tenant may admit their own Workloads.
    TenantEditsStatus,
}

impl Code {
    /// As it is printed. Scripts may rely on it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Malformed => "malformed",
            Self::Unread => "unread",
            Self::Invalid => "invalid",
            Self::UnknownField => "unknown-field",
            Self::OldApi => "old-api",
            Self::Unsupported => "unsupported",
            Self::MissingReference => "missing-reference",
            Self::Cycle => "cycle",
            Self::FlavorWithoutNodes => "flavor-without-nodes",
            Self::QuotaAboveCapacity => "quota-above-capacity",
            Self::TopologyLabelMissing => "topology-label-missing",
            Self::UncoveredResource => "uncovered-resource",
            Self::NeverFits => "never-fits",
            Self::PriorityStarves => "priority-starves",
            Self::NamespaceNotSelected => "namespace-not-selected",
            Self::NoSubmitter => "no-submitter",
            Self::TenantEditsQuota => "tenant-edits-quota",
            Self::TenantEditsStatus => "tenant-edits-status",
        }
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// One mistake.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    /// The file, unless it is in a cluster.
    pub file: Option<String>,
    /// The line of the field, counted from 1.
    pub line: Option<usize>,
    /// The kind, namespace and name of the object.
    pub object: Option<String>,
    /// How bad it is.
    pub severity: Severity,
    /// What sort it is.
    pub code: Code,
    /// The path of the field. Empty if it is about the whole.
    pub field: String,
    /// What is wrong.
    pub cause: String,
    /// What to do about it.
    pub fix: String,
}

impl Finding {
    pub(crate) fn new(severity: Severity, code: Code, cause: impl fmt::Display, fix: impl Into<String>) -> Self {
        let (cause, fix) = (cause.to_string(), fix.into());
        Self { file: None, line: None, object: None, severity, code, field: String::new(), cause, fix }
    }

    pub(crate) fn error(code: Code, cause: impl fmt::Display, fix: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, cause, fix)
    }

    pub(crate) fn warning(code: Code, cause: impl fmt::Display, fix: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, cause, fix)
    }
}

/// Two lines, of which the first starts as a compiler's would.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = self.file.as_ref().map(|file| format!("{file}{line}")).unwrap_or_default();
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        let label = format!("{severity}[{}]", self.code.name());
        let parts = [&*place, &label, self.object.as_deref().unwrap_or_default(), &self.field, &self.cause];
        let text = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
        write!(f, "{}\n  fix: {}", printable(&text), printable(&self.fix))
    }
}

/// All that was found.
#[derive(Debug, Serialize)]
pub struct Report {
    /// How many objects were looked at.
    pub objects: usize,
    /// How many findings are errors.
    pub errors: usize,
    /// How many are warnings.
    pub warnings: usize,
    /// By file, line and object.
    pub findings: Vec<Finding>,
}

impl Report {
    pub(crate) fn new(objects: usize, mut findings: Vec<Finding>) -> Self {
        findings.sort();
        findings.dedup();
        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        Self { objects, errors, warnings: findings.len() - errors, findings }
    }

    /// The counts, in a sentence.
    pub fn summary(&self) -> String {
        let (errors, warnings) = (counted(self.errors, "error"), counted(self.warnings, "warning"));
        format!("{errors} and {warnings} in {}.", counted(self.objects, "object"))
    }
}
