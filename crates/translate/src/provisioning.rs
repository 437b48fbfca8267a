//! The ProvisioningRequests that a Workload's checks call for, and what their answers mean for it.

use std::collections::BTreeMap;

use k8s_openapi::Resource;
use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::autoscaling::{CONSUMES_CLASS, CONSUMES_REQUEST, ProvisioningRequest};
use muster_api::keys::REQUESTED_FOR;
use muster_api::kueue::{
    self, AdmissionCheckState, CheckState, PodSetMergePolicy, PodSetUpdate, ProvisioningRequestConfig,
    ProvisioningRequestConfigSpec, ResourceFlavor, Workload, keys,
};
use muster_engine::Time;
use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use crate::status::ADMITTED;
use crate::{admission, gang, lifecycle, meta};

/// Kueue cuts longer names here and adds a hash.
const LONGEST_STEM: usize = 247;

/// What one check asks of the autoscaler.
#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    /// The check.
    pub check: String,
    /// The name of the request.
    pub name: String,
    /// Its pods. With none, no request is needed.
    pub lots: Vec<Lot>,
    /// Whether the check has passed, after which nothing is made or replaced.
    pub is_filled: bool,
    attempt: u32,
    config: ProvisioningRequestConfigSpec,
    digest: String,
}

/// Pods that are asked for with one template.
#[derive(Clone, Debug, PartialEq)]
pub struct Lot {
    /// The name of the PodTemplate.
    pub name: String,
    pod_sets: Vec<String>,
    template: PodTemplateSpec,
    count: u32,
}

/// What a check is to say.
#[derive(Debug, PartialEq)]
pub struct Verdict {
    pub(crate) state: CheckState,
    pub(crate) message: String,
    pub(crate) requeue_after_seconds: Option<i32>,
    pub(crate) updates: Vec<PodSetUpdate>,
}

fn digest(text: &str) -> String {
    Sha1::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn limited(name: String) -> String {
    if name.len() <= LONGEST_STEM { name } else { format!("{name:.LONGEST_STEM$}-{:.5}", digest(&name)) }
}

fn containers(spec: &mut PodSpec) -> impl Iterator<Item = &mut Container> {
    spec.containers.iter_mut().chain(spec.init_containers.iter_mut().flatten())
}

/// A pod as the autoscaler must see it: in its flavors, and with the requests that its limits imply.
fn template<'a>(set: &kueue::PodSet, flavors: impl Iterator<Item = &'a ResourceFlavor>) -> PodTemplateSpec {
    let mut template = set.template.clone();
    let spec = template.spec.get_or_insert_default();
    flavors.for_each(|flavor| crate::jobs::add_flavor(spec, flavor));
    spec.scheduling_gates = None;
    for resources in containers(spec).flat_map(|container| &mut container.resources) {
        for (name, limit) in resources.limits.clone().into_iter().flatten() {
            resources.requests.get_or_insert_default().entry(name).or_insert(limit);
        }
    }
    template
}

fn uses_any(template: &mut PodTemplateSpec, managed: &[String]) -> bool {
    let resources = template.spec.iter_mut().flat_map(containers).flat_map(|container| &container.resources);
    managed.is_empty() || resources.flat_map(|it| it.requests.iter().flatten()).any(|(name, _)| managed.contains(name))
}

fn requirements(template: &PodTemplateSpec) -> Option<Value> {
    let spec = template.spec.as_ref()?;
    let of = |all: &[Container]| json!(Vec::from_iter(all.iter().map(|container| &container.resources)));
    let resources = (of(&spec.containers), spec.init_containers.as_deref().map(of), &spec.resources);
    Some(json!((resources, &spec.node_selector, &spec.tolerations, &spec.affinity, &spec.resource_claims)))
}

/// Since when the autoscaler has found no capacity. It would go on trying for a week.
pub fn stockout_since(request: &ProvisioningRequest) -> Option<Time> {
    let mut conditions = request.status.iter().flat_map(|status| &status.conditions);
    let found =
        conditions.find(|it| it.type_ == "Provisioned" && it.status == "False" && it.reason == "CapacityIsNotFound")?;
    Some(meta::time(found.last_transition_time.0))
}

impl Order {
    /// `None` unless the Workload has quota.
    pub fn new<'a>(
        workload: &Workload,
        check: &AdmissionCheckState,
        config: &ProvisioningRequestConfig,
        flavor: impl Fn(&str) -> Option<&'a ResourceFlavor>,
    ) -> Option<Self> {
        let (status, mut config) = (workload.status.as_ref()?, config.spec.clone());
        let attempt = gang::count(check.retry_count.unwrap_or(0)) + 1;
        let name = limited(format!("{}-{}-{attempt}", workload.metadata.name.as_ref()?, check.name));
        let (mut lots, record) = (Vec::<Lot>::new(), status.admission.as_ref()?);
        for set in &workload.spec.pod_sets {
            let Some(assignment) = record.pod_set_assignments.iter().find(|it| it.name == set.name) else { continue };
            let count = admission::granted(workload, assignment).min(gang::still_needed(workload, set));
            let mut template = template(set, assignment.flavors.values().filter_map(|name| flavor(name)));
            if count == 0 || !uses_any(&mut template, &config.managed_resources) {
                continue;
            }
            let is_alike = |lot: &&mut Lot| match config.pod_set_merge_policy {
                None => false,
                Some(PodSetMergePolicy::IdenticalPodTemplates) => lot.template == template,
                Some(_) => requirements(&lot.template) == requirements(&template),
            };
            match lots.iter_mut().find(is_alike) {
                Some(lot) => {
                    lot.count = lot.count.saturating_add(count);
                    lot.pod_sets.push(set.name.clone());
                }
                None => {
                    let name = limited(format!("ppt-{name}-{}", set.name));
                    lots.push(Lot { name, pod_sets: vec![set.name.clone()], template, count });
                }
            }
        }
        config.parameters.extend(meta::owned(kueue::provisioning_parameters(&workload.metadata)));
        // The count of evictions tells this reservation from an earlier one whose request had the same name.
        let pods = Vec::from_iter(lots.iter().map(|lot| (&lot.template, lot.count)));
        let made_for = (
            &workload.metadata.uid,
            &config.provisioning_class_name,
            &config.parameters,
            pods,
            &status.scheduling_stats,
        );
        let (digest, is_filled) = (digest(&json!(made_for).to_string()), check.state == CheckState::Ready);
        Some(Self { check: check.name.clone(), name, lots, is_filled, attempt, config, digest })
    }

    /// Whether an object of the right name was made for this order. One that Kueue made is taken to be.
    pub fn accepts(&self, object: &ObjectMeta) -> bool {
        object.deletion_timestamp.is_none()
            && (self.is_filled || meta::annotation(object, REQUESTED_FOR).is_none_or(|it| it == self.digest))
    }

    fn metadata(&self, name: &str, workload: &Workload) -> Value {
        let ObjectMeta { name: owner, uid, namespace, .. } = &workload.metadata;
        let owner = json!({"apiVersion": Workload::API_VERSION, "kind": Workload::KIND, "name": owner, "uid": uid, "controller": true});
        json!({
            "name": name, "namespace": namespace, "ownerReferences": [owner],
            "labels": {keys::MANAGED: "true"}, "annotations": {REQUESTED_FOR: self.digest},
        })
    }

    /// The PodTemplate of one of its lots.
    pub fn pod_template(&self, lot: &Lot, workload: &Workload) -> Value {
        json!({"apiVersion": "v1", "kind": "PodTemplate", "metadata": self.metadata(&lot.name, workload), "template": lot.template})
    }

    /// The request.
    pub fn request(&self, workload: &Workload) -> Value {
        let pods =
            Vec::from_iter(self.lots.iter().map(|it| json!({"podTemplateRef": {"name": it.name}, "count": it.count})));
        let ProvisioningRequestConfigSpec { provisioning_class_name: class, parameters, .. } = &self.config;
        json!({
            "apiVersion": ProvisioningRequest::API_VERSION, "kind": ProvisioningRequest::KIND,
            "metadata": self.metadata(&self.name, workload),
            "spec": {"provisioningClassName": class, "parameters": parameters, "podSets": pods},
        })
    }

    /// What the check is to say, given its request. `None` leaves it as it is. A stockout from before `lapse` is a failure.
    pub fn verdict(
        &self,
        request: Option<&ProvisioningRequest>,
        workload: &Workload,
        lapse: Option<Time>,
    ) -> Option<Verdict> {
        let plain = |state, message: &str| Verdict {
            state,
            message: message.to_owned(),
            requeue_after_seconds: None,
            updates: Vec::new(),
        };
        if self.lots.is_empty() {
            return (!self.is_filled).then(|| plain(CheckState::Ready, "No pod set uses a managed resource"));
        }
        let request = request.filter(|request| self.accepts(&request.metadata))?;
        let find = |name: &str| request.status.iter().flat_map(|it| &it.conditions).find(|it| it.type_ == name);
        let holding = |name: &str| find(name).filter(|it| it.status == "True").map(|it| &*it.message);
        let expired =
            holding("BookingExpired").filter(|_| !workload.is_true(ADMITTED)).map(|it| ("booking expired", it));
        let stockout =
            find("Provisioned").filter(|_| stockout_since(request).is_some_and(|since| Some(since) <= lapse));
        let expired = expired.or(stockout.filter(|_| !self.is_filled).map(|it| ("a stockout", &*it.message)));
        let retry = &self.config.retry_strategy;
        Some(
            match (
                holding("Failed").map(|it| ("failure", it)).or(expired),
                holding("CapacityRevoked"),
                holding("Provisioned"),
            ) {
                (Some((event, message)), None, _) if self.attempt <= gang::count(retry.backoff_limit_count) => {
                    let [base, most] = [retry.backoff_base_seconds, retry.backoff_max_seconds].map(gang::count);
                    let wait = lifecycle::backoff(self.attempt, base, most).as_secs().try_into().ok();
                    Verdict {
                        requeue_after_seconds: wait,
                        ..plain(CheckState::Retry, &format!("Retrying after {event}: {message}"))
                    }
                }
                (_, Some(message), _) | (Some((_, message)), ..) => plain(CheckState::Rejected, message),
                _ if self.is_filled => return None,
                (.., Some(message)) => Verdict { updates: self.updates(request), ..plain(CheckState::Ready, message) },
                _ => plain(CheckState::Pending, find("Provisioned").map_or("", |it| &it.message)),
            },
        )
    }

    fn updates(&self, request: &ProvisioningRequest) -> Vec<PodSetUpdate> {
        let annotations =
            meta::owned([(CONSUMES_REQUEST, &*self.name), (CONSUMES_CLASS, &request.spec.provisioning_class_name)]);
        let detail = |name: &String| request.status.as_ref()?.provisioning_class_details.get(name).cloned();
        let wanted = self.config.pod_set_updates.iter().flat_map(|updates| &updates.node_selector);
        let node_selector: BTreeMap<String, String> =
            wanted.filter_map(|it| Some((it.key.clone(), detail(&it.value_from_provisioning_class_detail)?))).collect();
        let update = PodSetUpdate { annotations, node_selector, ..PodSetUpdate::default() };
        self.lots
            .iter()
            .flat_map(|lot| &lot.pod_sets)
            .map(|name| PodSetUpdate { name: name.clone(), ..update.clone() })
            .collect()
    }
}
