//! The webhooks' registrations. They match only what opts in, and fail closed: with Muster down, other work goes on
//! and no queued job starts unadmitted. Only the review of Volcano's kinds fails open, as they have no way to opt in.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelectorRequirement;
use muster_api::config::Config;
use muster_api::keys::{HANDED_OVER, QUEUED_WITH, SCHEDULER_NAME};
use muster_api::kinds::JobKind;
use muster_api::kueue::v1beta1::CONVERSION_PATH;
use muster_api::kueue::{self, keys};
use muster_api::upstream::link::{CARRIERS, Carrier, POD_GROUP};
use muster_api::well_known::NAMESPACE_NAME;
use muster_reconcile::{Kind, KindNames};
use muster_translate::review::{GO_BETWEENS, NODE_BOUND, POD_IDENTITY};
use serde_json::{Value, json};

use super::certificate::encode;
use super::defaults::Namespaces;
use super::routes::{
    DEFAULT_PATH, HAND_OVER_PATH, LINK_PATH, PROBE_PATH, REVIEW_PATH, SHARE_PATH, TRESPASS_PATH, VOLCANO_PATH,
};
use super::{definitions, links};
use crate::api::{self, FIELD_MANAGER};

/// That of both configurations.
pub const NAME: &str = "muster";
pub const SERVICE: &str = "muster-webhook";
pub const PROBE_LABEL: &str = "muster.dev/webhook-probe";
const REGISTRATION: &str = "admissionregistration.k8s.io/v1";

/// The name of the chart's Service.
pub fn host(namespace: &str) -> String {
    format!("{SERVICE}.{namespace}.svc")
}

/// Spares a Job's updates the webhook unless they touch what it checks, so that finalizers never wait for Muster.
const JOB_EDITED: &str = "object.spec != oldObject.spec \
    || object.metadata.?labels != oldObject.metadata.?labels \
    || object.metadata.?annotations != oldObject.metadata.?annotations";
/// Operators annotate their objects all the time, so of the annotations only Kueue's and Muster's count.
const OTHER_JOB_EDITED: &str = "object.?spec != oldObject.?spec \
    || object.metadata.?labels != oldObject.metadata.?labels \
    || object.metadata.?annotations.orValue({}).exists(key, key.matches('^(kueue.x-k8s.io|muster.dev)/') \
        && oldObject.metadata.?annotations[?key] != object.metadata.?annotations[?key])";
const STATEFUL_POD: &str = "statefulset.kubernetes.io/pod-name";
const RUNNING_JOB_EDITED: &str = "!object.spec.?suspend.orValue(false) && object.spec != oldObject.spec";
const QUEUE_OBJECT_EDITED: &str = "request.operation == 'CREATE' \
    || object.?spec != oldObject.?spec \
    || object.metadata.?annotations != oldObject.metadata.?annotations";

const VOLCANO_OBJECT_EDITED: &str = "request.operation == 'CREATE' \
    || object.?spec != oldObject.?spec \
    || object.metadata.?labels != oldObject.metadata.?labels";
const FOREIGN_QUEUE_COMMAND: &str = "object.?action.orValue('') in ['OpenQueue', 'CloseQueue'] \
    && !authorizer.group('scheduling.volcano.sh').resource('queues').name(object.?target.?name.orValue('')).check('update').allowed()";

/// One of the two kinds of webhook configuration.
#[derive(Clone, Copy, Debug)]
pub enum Phase {
    Mutating,
    Validating,
}

impl Phase {
    pub const BOTH: [Self; 2] = [Self::Mutating, Self::Validating];

    pub fn kind(self) -> String {
        format!("{self:?}WebhookConfiguration")
    }

    pub fn collection(self) -> String {
        format!("/apis/{REGISTRATION}/{}s", self.kind().to_lowercase())
    }

    pub fn ours(self) -> String {
        format!("{}/{NAME}", self.collection())
    }
}

/// How the API server reaches the webhooks.
pub enum Route<'a> {
    Loopback(SocketAddr),
    Service { namespace: &'a str, port: u16 },
}

impl Route<'_> {
    fn client(&self, path: &str, bundle: &str) -> Value {
        let mut client = match self {
            Self::Loopback(address) => json!({"url": format!("https://{address}{path}")}),
            Self::Service { namespace, port } => {
                json!({"service": {"namespace": namespace, "name": SERVICE, "port": port, "path": path}})
            }
        };
        client["caBundle"] = encode(bundle);
        client
    }

    /// The `spec.conversion` of a CRD.
    pub fn conversion(&self, bundle: &str) -> Value {
        definitions::conversion(&self.client(CONVERSION_PATH, bundle))
    }
}

/// The namespaces that registered configurations take to have a default LocalQueue.
pub fn defaults_in(configurations: &[Value]) -> Namespaces {
    let hooks = configurations.iter().flat_map(|configuration| api::each(&configuration["webhooks"]));
    let hooks = hooks.filter(|hook| hook["clientConfig"]["service"]["path"] == DEFAULT_PATH);
    let requirements = hooks.filter_map(|hook| api::each(&hook["namespaceSelector"]["matchExpressions"]).last());
    requirements.flat_map(|it| api::each(&it["values"])).filter_map(Value::as_str).map(Into::into).collect()
}

pub struct Hooks<'a> {
    pub route: Route<'a>,
    pub bundle: &'a str,
    pub config: &'a Config,
    /// Muster's user name. Its own writes would cost a round trip each, and need no review.
    pub user: &'a str,
    /// The namespaces that have a default LocalQueue.
    pub defaults: &'a Namespaces,
}

impl Hooks<'_> {
    pub fn configuration(&self, phase: Phase) -> Value {
        let (is_job, is_pod) = (|kind| kind == JobKind::job(), |kind| kind == JobKind::pod());
        let hooks = match phase {
            Phase::Mutating => vec![
                self.jobs("create-job", "CREATE", |kind| !is_pod(kind)),
                self.edits("resume-job", is_job, RUNNING_JOB_EDITED),
                self.edits("update-other-job", |kind| !is_job(kind) && !is_pod(kind), OTHER_JOB_EDITED),
                self.new_pods("create-pod"),
                self.stateful_pods(),
                Some(self.handed_over_pods()),
                self.by_default(self.jobs("default-job", "CREATE", |kind| !is_pod(kind))),
                self.by_default(self.new_pods("default-pod")),
            ],
            Phase::Validating => {
                vec![
                    self.edits("update-job", is_job, JOB_EDITED),
                    self.pod_edits(),
                    Some(self.queue_objects()),
                    Some(self.volcano_objects()),
                    Some(self.queue_commands()),
                ]
            }
        };
        let of_groups = CARRIERS.iter().filter(|_| matches!(phase, Phase::Mutating)).map(|carrier| self.links(carrier));
        let of_groups = of_groups.chain(matches!(phase, Phase::Mutating).then(|| self.sharing_pods()));
        let hooks: Vec<Value> = hooks.into_iter().flatten().chain(of_groups).chain(self.probe()).collect();
        json!({"apiVersion": REGISTRATION, "kind": phase.kind(), "metadata": {"name": NAME}, "webhooks": hooks})
    }

    /// An update is reviewed too, since `kubectl apply` replaces lists of templates, and with them what was added.
    fn links(&self, carrier: &Carrier) -> Value {
        let name = carrier.kind.to_lowercase();
        let operations = if carrier.kind == "Pod" { &["CREATE"][..] } else { &["CREATE", "UPDATE"] };
        let rule = rule(carrier.api_version, &[&format!("{name}s")], operations);
        let mut hook = self.managed(&format!("group-of-{name}"), LINK_PATH, vec![rule]);
        if carrier.kind == "Pod" {
            // The pods of an admitted job are in no group, and a condition would cost the server a copy of each.
            hook["objectSelector"] = unlabelled(&[keys::PODSET]);
        }
        self.only_if(&links::condition(carrier), hook)
    }

    /// It comes after the hook that finds a pod's group.
    fn sharing_pods(&self) -> Value {
        let mut hook = self.managed("share-claims", SHARE_PATH, vec![rule("v1", &["pods"], &["CREATE"])]);
        hook["objectSelector"] = unlabelled(&[keys::PODSET, keys::MANAGED, QUEUED_WITH]);
        let expression = format!(
            "object.spec.?resourceClaims.orValue([]).exists(claim, has(claim.resourceClaimTemplateName)) \
         && object.spec.?schedulerName.orValue('') == '{SCHEDULER_NAME}' \
         && '{POD_GROUP}' in object.metadata.?annotations.orValue({{}})"
        );
        on_condition("in-a-group", expression, hook)
    }

    /// The server converts a write in `v1beta1` for the review.
    fn queue_objects(&self) -> Value {
        let crds = kueue::crds();
        let plurals: Vec<&str> = crds.iter().map(|crd| &*crd.spec.names.plural).collect();
        let rule = rule("kueue.x-k8s.io/v1beta2", &plurals, &["CREATE", "UPDATE"]);
        self.only_if(QUEUE_OBJECT_EDITED, self.hook("kueue", REVIEW_PATH, vec![rule]))
    }

    /// One that gets past it is marked invalid and not run, and a Job has no pods until Muster creates them.
    fn volcano_objects(&self) -> Value {
        let rules = Kind::OPERATED.iter().map(|kind| rule_for(*kind)).collect();
        let mut hook = self.only_if(VOLCANO_OBJECT_EDITED, self.hook("volcano", VOLCANO_PATH, rules));
        hook["failurePolicy"] = json!("Ignore");
        hook
    }

    /// A Command is in a namespace and a Queue is not, so whoever may suspend a Job could otherwise close any Queue.
    fn queue_commands(&self) -> Value {
        let hook = self.hook("queue-command", TRESPASS_PATH, vec![rule_for(Kind::Command)]);
        on_condition("without-the-right", FOREIGN_QUEUE_COMMAND.to_owned(), hook)
    }

    fn edits(&self, name: &str, is_wanted: impl Fn(JobKind) -> bool, edited: &str) -> Option<Value> {
        self.jobs(name, "UPDATE", is_wanted).map(|hook| self.only_if(edited, hook))
    }

    /// A rule may name a kind that the server lacks, so none waits for its CRD.
    fn jobs(&self, name: &str, operation: &str, is_wanted: impl Fn(JobKind) -> bool) -> Option<Value> {
        let rule = |kind: JobKind| rule(&kind.api_version, &[&kind.plural], &[operation]);
        let rules: Vec<Value> = self.config.job_kinds().filter(|kind| is_wanted(*kind)).map(rule).collect();
        let mut hook = (!rules.is_empty()).then(|| self.managed(name, REVIEW_PATH, rules))?;
        hook["objectSelector"] =
            if self.config.manage_jobs_without_queue_name { json!({}) } else { labelled(keys::QUEUE_NAME) };
        Some(hook)
    }

    /// The pods of jobs never wait for the webhook, however many there are.
    fn new_pods(&self, name: &str) -> Option<Value> {
        let own = self.config.job_kinds().filter(|kind| *kind != JobKind::pod()).map(|kind| &*kind.description().kind);
        let jobs: Vec<&str> = own.chain(self.config.external_frameworks.iter().map(|(_, kind)| &**kind)).collect();
        let built_in = JobKind::built_in().map(|kind| &*kind.description().kind);
        let has = |key: &str| format!("'{key}' in object.metadata.?labels.orValue({{}})");
        let is_left_alone = format!(
            "owner.kind in {} && !({}) || owner.kind in {} && ({} || {})",
            json!([&jobs[..], &NODE_BOUND].concat()),
            has(keys::QUEUE_NAME),
            json!(built_in.chain(jobs.iter().copied()).chain(GO_BETWEENS).collect::<BTreeSet<_>>()),
            has(keys::PODSET),
            has(QUEUED_WITH),
        );
        let owners = "object.metadata.?ownerReferences.orValue([])";
        let expression = format!("!{owners}.exists(owner, owner.?controller.orValue(false) && ({is_left_alone}))");
        self.jobs(name, "CREATE", |kind| kind == JobKind::pod()).map(|hook| on_condition("of-no-job", expression, hook))
    }

    /// The pods of a StatefulSet or a LeaderWorkerSet have only an annotation to show that they are queued.
    fn stateful_pods(&self) -> Option<Value> {
        let mut hook = self.jobs("create-stateful-pod", "CREATE", |kind| kind == JobKind::pod())?;
        hook["objectSelector"] = labelled(STATEFUL_POD);
        let expression = format!("'{}' in object.metadata.?annotations.orValue({{}})", keys::SUSPENDING_PARENT);
        Some(on_condition("held-back", expression, hook))
    }

    /// A job's flavor is known only at its admission, and by then the scheduler in its template cannot be changed.
    fn handed_over_pods(&self) -> Value {
        let mut hook = self.managed("hand-over-pod", HAND_OVER_PATH, vec![rule("v1", &["pods"], &["CREATE"])]);
        hook["objectSelector"] = labelled(HANDED_OVER);
        hook
    }

    fn pod_edits(&self) -> Option<Value> {
        let differs =
            |section: &str| format!("object.metadata.?{section}[?key] != oldObject.metadata.?{section}[?key]");
        let edited = format!(
            "object.spec.?schedulingGates != oldObject.spec.?schedulingGates || {}.exists(key, {} || {})",
            json!(POD_IDENTITY),
            differs("labels"),
            differs("annotations"),
        );
        let mut hook = self.edits("update-pod", |kind| kind == JobKind::pod(), &edited)?;
        hook["objectSelector"] = labelled(keys::MANAGED);
        Some(hook)
    }

    /// Turns a hook to what names no queue, in the namespaces that have a default one.
    fn by_default(&self, hook: Option<Value>) -> Option<Value> {
        let mut hook = hook.filter(|_| !self.defaults.is_empty())?;
        let mut namespaces = self.config.managed_jobs_namespace_selector.clone();
        namespaces.match_expressions.get_or_insert_default().push(LabelSelectorRequirement {
            key: NAMESPACE_NAME.to_owned(),
            operator: "In".to_owned(),
            values: Some(self.defaults.iter().map(ToString::to_string).collect()),
        });
        hook["namespaceSelector"] = json!(namespaces);
        hook["objectSelector"] = unlabelled(&[keys::QUEUE_NAME]);
        hook["clientConfig"] = self.client(DEFAULT_PATH);
        Some(hook)
    }

    /// Only an administrator can set it off.
    fn probe(&self) -> Option<Value> {
        let mut hook = self.hook("probe", PROBE_PATH, vec![rule("v1", &["namespaces"], &["CREATE"])]);
        (hook["objectSelector"], hook["failurePolicy"]) = (labelled(PROBE_LABEL), json!("Ignore"));
        matches!(self.route, Route::Loopback(_)).then_some(hook)
    }

    fn only_if(&self, edited: &str, hook: Value) -> Value {
        let is_own = format!(
            "request.userInfo.username == {} && request.options.?fieldManager == optional.of('{FIELD_MANAGER}')",
            json!(self.user)
        );
        on_condition("edited-by-others", format!("!({is_own}) && ({edited})"), hook)
    }

    fn client(&self, path: &str) -> Value {
        self.route.client(path, self.bundle)
    }

    /// A hook for the namespaces whose jobs Muster manages.
    fn managed(&self, name: &str, path: &str, rules: Vec<Value>) -> Value {
        let mut hook = self.hook(name, path, rules);
        hook["namespaceSelector"] = json!(self.config.managed_jobs_namespace_selector);
        hook
    }

    fn hook(&self, name: &str, path: &str, rules: Vec<Value>) -> Value {
        json!({
            "name": format!("{name}.muster.dev"),
            "clientConfig": self.client(path),
            "rules": rules,
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        })
    }
}

fn rule_for(kind: Kind) -> Value {
    let KindNames { api_version, plural, .. } = kind.names();
    rule(api_version, &[plural], &["CREATE", "UPDATE"])
}

fn rule(api_version: &str, plurals: &[&str], operations: &[&str]) -> Value {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({"apiGroups": [group], "apiVersions": [version], "resources": plurals, "operations": operations})
}

fn on_condition(name: &str, expression: String, mut hook: Value) -> Value {
    hook["matchConditions"] = json!([{"name": name, "expression": expression}]);
    hook
}

fn labelled(key: &str) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": "Exists"}]})
}

fn unlabelled(keys: &[&str]) -> Value {
    json!({"matchExpressions": Vec::from_iter(keys.iter().map(|key| json!({"key": key, "operator": "DoesNotExist"})))})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_namespaces_are_read_back_from_a_registration() {
        for defaults in [Namespaces::new(), ["a", "b"].into_iter().map(Into::into).collect()] {
            let route = Route::Service { namespace: "home", port: 1 };
            let hooks = Hooks { route, bundle: "", config: &Config::default(), user: "", defaults: &defaults };
            assert_eq!(defaults_in(&Phase::BOTH.map(|phase| hooks.configuration(phase))), defaults);
        }
    }
}
