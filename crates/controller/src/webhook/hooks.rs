//! The webhooks' registrations. They match only what opts in, and fail closed: with Muster down, other work goes on
//! and no queued job starts unadmitted.

use std::net::SocketAddr;

use muster_api::config::Config;
use muster_api::kueue::{self, keys};
use serde_json::{Value, json};

use super::certificate::encode;
use super::routes::{PROBE_PATH, REVIEW_PATH};
use crate::api::FIELD_MANAGER;

/// That of both configurations.
pub const NAME: &str = "muster";
pub const SERVICE: &str = "muster-webhook";
pub const PROBE_LABEL: &str = "muster.dev/webhook-probe";
const REGISTRATION: &str = "admissionregistration.k8s.io/v1";

/// Spares a Job's updates the webhook unless they touch what it checks, so that finalizers never wait for Muster.
const JOB_EDITED: &str = "object.spec != oldObject.spec \
    || object.metadata.?labels != oldObject.metadata.?labels \
    || object.metadata.?annotations != oldObject.metadata.?annotations";
const RUNNING_JOB_EDITED: &str = "!object.spec.?suspend.orValue(false) && object.spec != oldObject.spec";
const QUEUE_OBJECT_EDITED: &str = "request.operation == 'CREATE' \
    || object.?spec != oldObject.?spec \
    || object.metadata.?annotations != oldObject.metadata.?annotations";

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

pub struct Hooks<'a> {
    pub route: Route<'a>,
    pub bundle: &'a str,
    pub config: &'a Config,
    /// Muster's user name. Its own writes would cost a round trip each, and need no review.
    pub user: &'a str,
}

impl Hooks<'_> {
    pub fn configuration(&self, phase: Phase) -> Value {
        let hooks = match phase {
            Phase::Mutating => [self.jobs("create-job", "CREATE"), self.job_edits("resume-job", RUNNING_JOB_EDITED)],
            Phase::Validating => [self.job_edits("update-job", JOB_EDITED), Some(self.queue_objects())],
        };
        let hooks: Vec<Value> = hooks.into_iter().flatten().chain(self.probe()).collect();
        json!({"apiVersion": REGISTRATION, "kind": phase.kind(), "metadata": {"name": NAME}, "webhooks": hooks})
    }

    fn queue_objects(&self) -> Value {
        let plurals: Vec<String> = kueue::crds().into_iter().map(|crd| crd.spec.names.plural).collect();
        let rule = json!({"apiGroups": ["kueue.x-k8s.io"], "apiVersions": ["v1beta2"], "resources": plurals, "operations": ["CREATE", "UPDATE"]});
        self.only_if(QUEUE_OBJECT_EDITED, self.hook("kueue", REVIEW_PATH, rule))
    }

    fn job_edits(&self, name: &str, edited: &str) -> Option<Value> {
        self.jobs(name, "UPDATE").map(|hook| self.only_if(edited, hook))
    }

    fn jobs(&self, name: &str, operation: &str) -> Option<Value> {
        let rule =
            json!({"apiGroups": ["batch"], "apiVersions": ["v1"], "resources": ["jobs"], "operations": [operation]});
        let mut hook = self.hook(name, REVIEW_PATH, rule);
        hook["namespaceSelector"] = json!(self.config.managed_jobs_namespace_selector);
        hook["objectSelector"] =
            if self.config.manage_jobs_without_queue_name { json!({}) } else { labelled(keys::QUEUE_NAME) };
        self.config.manage_batch_jobs.then_some(hook)
    }

    /// Only an administrator can set it off.
    fn probe(&self) -> Option<Value> {
        let rule =
            json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["namespaces"], "operations": ["CREATE"]});
        let mut hook = self.hook("probe", PROBE_PATH, rule);
        (hook["objectSelector"], hook["failurePolicy"]) = (labelled(PROBE_LABEL), json!("Ignore"));
        matches!(self.route, Route::Loopback(_)).then_some(hook)
    }

    fn only_if(&self, edited: &str, mut hook: Value) -> Value {
        let is_own = format!(
            "request.userInfo.username == {} && request.options.?fieldManager == optional.of('{FIELD_MANAGER}')",
            json!(self.user)
        );
        hook["matchConditions"] =
            json!([{"name": "edited-by-others", "expression": format!("!({is_own}) && ({edited})")}]);
        hook
    }

    fn hook(&self, name: &str, path: &str, rule: Value) -> Value {
        let mut client = match self.route {
            Route::Loopback(address) => json!({"url": format!("https://{address}{path}")}),
            Route::Service { namespace, port } => {
                json!({"service": {"namespace": namespace, "name": SERVICE, "port": port, "path": path}})
            }
        };
        client["caBundle"] = encode(self.bundle);
        json!({
            "name": format!("{name}.muster.dev"),
            "clientConfig": client,
            "rules": [rule],
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        })
    }
}

fn labelled(key: &str) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": "Exists"}]})
}
