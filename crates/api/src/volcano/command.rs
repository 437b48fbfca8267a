//! Command.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::JobAction;
use crate::crd::{self, Presentation, column};
use crate::validation::{FieldError, Validate};

/// Something to do to a Job or a Queue. It is deleted, and then done at most once.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Command {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// AbortJob, ResumeJob, RestartJob, TerminateJob, CompleteJob, OpenQueue or CloseQueue.
    pub action: Option<String>,
    /// A Job in its namespace, or a Queue.
    pub target: Option<CommandTarget>,
    /// The cause, for programs.
    pub reason: Option<String>,
    /// The cause, for people.
    pub message: Option<String>,
}

crd::resource!(
    Command, group: "bus.volcano.sh", version: "v1alpha1", plural: "commands", scope: NamespaceResourceScope,
    fields: [], optional: [action, target, reason, message]
);

/// An object, as in an owner reference.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandTarget {
    /// Its group and version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// If this is given, a later object of that name is left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
    /// Not used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<bool>,
    /// Not used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_owner_deletion: Option<bool>,
}

/// What a Command asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// An action on a whole Job.
    Job(JobAction),
    /// That a Queue be opened.
    OpenQueue,
    /// That it be closed.
    CloseQueue,
}

impl Command {
    /// What it asks, and of which object.
    pub fn order(&self) -> Result<(Order, &CommandTarget), FieldError> {
        let target = self.target.as_ref().ok_or_else(|| FieldError::new("target", "is required"))?;
        let (group, action) = (crate::kinds::group_of(&target.api_version), self.action.as_deref().unwrap_or_default());
        let wrong = |choices| Err(FieldError::new("action", format_args!("must be {choices}, not {action:?}")));
        let order = match (group, &*target.kind, action) {
            ("batch.volcano.sh", "Job", "AbortJob") => Order::Job(JobAction::AbortJob),
            ("batch.volcano.sh", "Job", "ResumeJob") => Order::Job(JobAction::ResumeJob),
            ("batch.volcano.sh", "Job", "RestartJob") => Order::Job(JobAction::RestartJob),
            ("batch.volcano.sh", "Job", "TerminateJob") => Order::Job(JobAction::TerminateJob),
            ("batch.volcano.sh", "Job", "CompleteJob") => Order::Job(JobAction::CompleteJob),
            ("batch.volcano.sh", "Job", _) => {
                return wrong("AbortJob, ResumeJob, RestartJob, TerminateJob or CompleteJob");
            }
            ("scheduling.volcano.sh", "Queue", "OpenQueue") => Order::OpenQueue,
            ("scheduling.volcano.sh", "Queue", "CloseQueue") => Order::CloseQueue,
            ("scheduling.volcano.sh", "Queue", _) => return wrong("OpenQueue or CloseQueue"),
            _ => {
                return Err(FieldError::new(
                    "target",
                    "must be a Job of batch.volcano.sh or a Queue of scheduling.volcano.sh",
                ));
            }
        };
        Ok((order, target))
    }

    pub(super) fn crd() -> CustomResourceDefinition {
        let columns = vec![column("ACTION", "string", ".action"), column("TARGET", "string", ".target.name")];
        crd::definition::<Self>(Presentation { columns, ..Default::default() })
    }
}

impl Validate for Command {
    fn faults(&self) -> Vec<FieldError> {
        self.order().err().into_iter().collect()
    }
}
