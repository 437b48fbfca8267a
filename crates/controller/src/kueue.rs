//! Taking over from Kueue: whether it still runs, and what it leaves behind that would block writes.

use std::collections::BTreeSet;
use std::time::Duration;

use http::Method;
use muster_api::config::Config;
use muster_reconcile::Kind;
use serde_json::{Value, json};

use crate::api::{self, Api, JSON};
use crate::fault::Fault;
use crate::webhook::Phase;
use crate::{Error, aggregated, election};

const LEASE: &str = "c1f6bfd2.kueue.x-k8s.io";
const NAMESPACE: &str = "kueue-system";
const WORKLOAD_HOOK: &str = "mworkload.kb.io";
const VISIBILITY_SERVICES: [&str; 2] = ["v1beta1.visibility.kueue.x-k8s.io", "v1beta2.visibility.kueue.x-k8s.io"];
const VIGIL: Duration = Duration::from_secs(5);

/// What the cluster shows of Kueue.
pub struct Traces {
    api: Api,
    configurations: Vec<(Phase, Value)>,
    /// Where it may run.
    namespaces: BTreeSet<String>,
}

/// Null for what does not exist, or may not be read by a Muster with fewer rights than the chart gives.
async fn look(api: &Api, path: &str) -> Result<Value, Error> {
    match api::or_absent(api.insist(Method::GET, path, None).await) {
        Err(fault) if fault.is(403) => {
            tracing::warn!(cause = %fault, "cannot tell for sure whether Kueue is running");
            Ok(Value::Null)
        }
        outcome => outcome.map_err(Error::doing("look for Kueue")),
    }
}

fn is_kueues(configuration: &Value) -> bool {
    let is_named = ["mutating", "validating"].map(|phase| format!("kueue-{phase}-webhook-configuration"));
    is_named.iter().any(|name| name == api::name(configuration))
        || api::each(&configuration["webhooks"])
            .any(|hook| hook["name"] == WORKLOAD_HOOK || hook["name"] == "vworkload.kb.io")
}

/// Whether the API server would fail any new Workload if Kueue did not answer this hook.
fn is_unavoidable(hook: &Value) -> bool {
    let has = |rule: &Value, list, item| api::each(&rule[list]).any(|each| each == item);
    let is_for_workloads = |rule: &Value| {
        has(rule, "apiVersions", "v1beta2") && has(rule, "resources", "workloads") && has(rule, "operations", "CREATE")
    };
    hook["name"] == WORKLOAD_HOOK
        && hook["failurePolicy"] == "Fail"
        && hook["matchConditions"].is_null()
        && ["namespaceSelector", "objectSelector"].iter().all(|selector| hook[selector] == json!({}))
        && api::each(&hook["rules"]).any(is_for_workloads)
}

fn is_its_controller(deployment: &Value) -> bool {
    let labels = &deployment["metadata"]["labels"];
    api::name(deployment).ends_with("kueue-controller-manager")
        || (labels["app.kubernetes.io/name"] == "kueue" && labels["control-plane"] == "controller-manager")
}

fn holder_of(lease: Value, namespace: &str) -> Option<String> {
    let holder = election::live_holder(lease)?;
    Some(format!("{holder:?} holds its Lease {namespace}/{LEASE}"))
}

impl Traces {
    pub async fn find(api: &Api, config: &Config) -> Result<Self, Error> {
        let mut configurations = Vec::new();
        for phase in Phase::BOTH {
            let list = look(api, &phase.collection()).await?;
            configurations
                .extend(api::each(&list["items"]).filter(|each| is_kueues(each)).map(|each| (phase, each.clone())));
        }
        let hooks = configurations.iter().flat_map(|(_, configuration)| api::each(&configuration["webhooks"]));
        let namespaces = hooks.filter_map(|hook| hook["clientConfig"]["service"]["namespace"].as_str());
        let namespaces = namespaces.chain([NAMESPACE, &config.namespace]).map(str::to_owned).collect();
        Ok(Self { api: api.clone(), configurations, namespaces })
    }

    /// What shows that Kueue is running, if anything does.
    pub async fn sign_of_life(&self) -> Result<Option<String>, Error> {
        for namespace in &self.namespaces {
            let lease = look(&self.api, &format!("{}/{LEASE}", api::leases(namespace))).await?;
            let deployments = look(&self.api, &format!("/apis/apps/v1/namespaces/{namespace}/deployments")).await?;
            let has_pods = |deployment: &&Value| {
                is_its_controller(deployment) && deployment["status"]["replicas"].as_u64() > Some(0)
            };
            let deployment = api::each(&deployments["items"]).find(has_pods);
            let sign =
                deployment.map(|deployment| format!("its Deployment {namespace}/{} has pods", api::name(deployment)));
            if let Some(sign) = sign.or_else(|| holder_of(lease, namespace)) {
                return Ok(Some(sign));
            }
        }
        Ok(self.answers().await.then(|| "its webhooks answer".to_owned()))
    }

    /// For a Kueue that runs elsewhere and without a Lease.
    async fn answers(&self) -> bool {
        let mut hooks = self.configurations.iter().flat_map(|(_, configuration)| api::each(&configuration["webhooks"]));
        let names = Kind::Workload.names();
        let workload =
            json!({"apiVersion": names.api_version, "kind": names.kind, "metadata": {"name": "muster-probe"}});
        let path = format!("{}?dryRun=All&timeout=3s", api::collection(Kind::Workload, "default"));
        // It is found invalid only after the mutating webhooks have passed it.
        let has_passed = |reply: Result<String, Fault>| reply.err().is_none_or(|fault| fault.is(422));
        hooks.any(is_unavoidable) && has_passed(self.api.send(Method::POST, &path, Some((JSON, &workload))).await)
    }

    /// Deletes the webhooks, which would fail every write to a job, and the APIServices, which would stall the deletion
    /// of every namespace. Installing Kueue again brings them back.
    pub async fn clear(&self) -> Result<(), Error> {
        let mut leftovers: Vec<_> =
            self.configurations.iter().map(|(phase, each)| (phase.kind(), phase.collection(), each.clone())).collect();
        for name in VISIBILITY_SERVICES {
            let collection = aggregated::API_SERVICES;
            let service = look(&self.api, &format!("{collection}/{name}")).await?;
            let is_kueues = service.is_object() && !aggregated::is_ours(&service);
            leftovers.extend(is_kueues.then(|| ("APIService".to_owned(), collection.to_owned(), service)));
        }
        for (kind, collection, object) in leftovers {
            let (name, options) = (api::name(&object), json!({"preconditions": {"uid": object["metadata"]["uid"]}}));
            match api::or_absent(
                self.api.insist(Method::DELETE, &format!("{collection}/{name}"), Some((JSON, &options))).await,
            ) {
                Ok(_) => tracing::info!("deleted Kueue's {kind} {name}"),
                Err(fault) => return Err(Error::doing(format!("delete Kueue's leftover {kind} {name}"))(fault)),
            }
        }
        Ok(())
    }

    /// Returns if Kueue is started again, as two schedulers would each hand out the whole quota.
    pub async fn keep_watch(self) -> Error {
        loop {
            tokio::time::sleep(VIGIL).await;
            for namespace in &self.namespaces {
                let lease = self.api.ask(Method::GET, &format!("{}/{LEASE}", api::leases(namespace)), None).await;
                if let Some(sign) = lease.ok().and_then(|lease| holder_of(lease, namespace)) {
                    return Error::KueueRuns(sign);
                }
            }
        }
    }
}
