//! What a pod, or a template of one, asks of devices.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{PodSpec, PodStatus};
use k8s_openapi::api::resource::v1::{ExactDeviceRequest, ResourceClaim};
use muster_engine::{
    Alternatives, Amount, Blocker, ClaimFault, Lease, Name, PodClaim, PodShape, Readiness, Resources, Want, WantId,
};
use serde_json::{Value, json};

use super::grant::derived_name;
use super::sharing::Sharing;
use super::{Depot, MOST_CONSUMERS, claim, qualified};
use crate::group::sum;
use crate::shape::Purpose;
use crate::{amounts, meta};

/// Bounds the search for one pod's devices.
const MOST_CLAIMS: usize = 32;
/// No entry of a pod has a space in its name.
const EXTENDED: &str = "extended resources";

/// The want of the extended resources that classes stand behind.
pub fn extended_id() -> WantId {
    WantId::Devices(EXTENDED.into())
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Demand {
    entries: Vec<Entry>,
    extended: Vec<Extended>,
    /// The claim that the pod's status names for those.
    extended_claim: Option<Name>,
}

/// One of `spec.resourceClaims`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    name: Name,
    template: Option<Name>,
    /// The claim that it names, or that has been made for it.
    claim: Option<Name>,
}

/// What one container asks of an extended resource.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Extended {
    /// As the kubelet expects it in the claim.
    request: Name,
    container: Name,
    resource: Name,
    count: Amount,
    tenure: Tenure,
    /// Whether the pod's status says that a claim provides it, so that no device plugin can any more.
    is_mapped: bool,
}

/// For how long a container needs its devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tenure {
    /// It ends before the next begins.
    Init,
    /// The same, and it uses the request of another container.
    Borrowed,
    /// Also while init containers run.
    Sidecar,
    Main,
}

/// Gives each init container the smallest request that is large enough and idle while it runs.
fn lend(all: &mut [Extended]) {
    for at in 0..all.len() {
        let Extended { resource, count, tenure, .. } = &all[at];
        let others =
            all.iter().enumerate().filter(|(index, it)| *index != at && it.resource == *resource).map(|(_, it)| it);
        let idle = others.filter(|it| matches!(it.tenure, Tenure::Init | Tenure::Main) && it.count >= *count);
        let Some(lender) = idle.min_by_key(|it| it.count).filter(|_| *tenure == Tenure::Init) else { continue };
        let (old, new) = (all[at].request.clone(), lender.request.clone());
        for borrower in all.iter_mut().filter(|it| it.request == old) {
            (borrower.request, borrower.tenure) = (new.clone(), Tenure::Borrowed);
        }
    }
}

impl Demand {
    pub fn new(spec: &PodSpec, status: Option<&PodStatus>) -> Self {
        let made = |name: &String| status?.resource_claim_statuses.as_ref()?.iter().find(|it| it.name == *name);
        // A status that names no claim says that none is needed.
        let entries = spec
            .resource_claims
            .iter()
            .flatten()
            .filter(|it| made(&it.name).is_none_or(|it| it.resource_claim_name.is_some()));
        let entries = entries.map(|entry| Entry {
            name: (&entry.name).into(),
            template: entry.resource_claim_template_name.as_ref().map(Name::from),
            claim: entry
                .resource_claim_name
                .as_ref()
                .or_else(|| made(&entry.name)?.resource_claim_name.as_ref())
                .map(Name::from),
        });
        let mapped = status.and_then(|status| status.extended_resource_claim_status.as_ref());
        let mut extended = Vec::new();
        for (index, container) in spec.init_containers.iter().flatten().chain(&spec.containers).enumerate() {
            let lists = container.resources.iter().flat_map(|it| [&it.limits, &it.requests]).flatten();
            if !lists.clone().flatten().any(|(name, _)| name.contains('/')) {
                continue;
            }
            let tenure = match container.restart_policy.as_deref() {
                _ if index >= spec.init_containers.as_ref().map_or(0, Vec::len) => Tenure::Main,
                Some("Always") => Tenure::Sidecar,
                _ => Tenure::Init,
            };
            let asked: amounts::Amounts = lists.flat_map(|list| amounts::read(Some(list))).collect();
            for (position, (resource, count)) in
                asked.into_iter().enumerate().filter(|(_, it)| it.0.contains('/') && it.1 > 0)
            {
                let request = format!("container-{index}-request-{position}").into();
                let (container, resource) = ((&container.name).into(), resource.into());
                extended.push(Extended { request, container, resource, count, tenure, is_mapped: false });
            }
        }
        lend(&mut extended);
        for it in &mut extended {
            it.is_mapped =
                mapped.is_some_and(|status| status.request_mappings.iter().any(|of| *of.request_name == *it.request));
        }
        Self { entries: entries.collect(), extended, extended_claim: mapped.map(|it| (&it.resource_claim_name).into()) }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.extended.is_empty()
    }

    /// Each claim that it has a name for, with the want that it is for.
    pub fn names(&self) -> impl Iterator<Item = (WantId, &Name)> {
        let own =
            self.entries.iter().filter_map(|entry| Some((WantId::Devices(entry.name.clone()), entry.claim.as_ref()?)));
        own.chain(self.extended_claim.iter().map(|name| (extended_id(), name)))
    }

    pub fn claims(&self, namespace: &str, uid: &str, depot: &Depot) -> impl Iterator<Item = PodClaim> {
        self.names().filter_map(move |(want, name)| {
            let name = qualified(namespace, name);
            let is_ready = claim::is_ready_for(depot.claims.get(&name)?, uid);
            Some(PodClaim { want, name, readiness: if is_ready { Readiness::Ready } else { Readiness::Pending } })
        })
    }

    /// Adds its wants to a shape, and to its request what they are sure to take. `uid` is that of a real pod.
    pub fn apply(
        &self,
        shape: &mut PodShape,
        purpose: Purpose,
        (uid, group): (Option<&str>, Option<&Sharing>),
        depot: &Depot,
    ) {
        let namespace = shape.identity.namespace.clone();
        let reader = Reader { namespace: &namespace, uid, group, purpose, depot };
        let mut wants: Vec<Want> = Vec::new();
        for (index, entry) in self.entries.iter().enumerate().take(MOST_CLAIMS + 1) {
            let too_many = || ClaimFault::Invalid(format!("a pod can have at most {MOST_CLAIMS} claims").into());
            match if index < MOST_CLAIMS { reader.want(entry) } else { Err(too_many()) } {
                Ok(want) if want.shared.is_some() && wants.iter().any(|other| other.shared == want.shared) => {}
                Ok(want) => wants.push(want),
                Err(_) if purpose != Purpose::Placing => {}
                Err(fault) => _ = shape.blocker.get_or_insert(Blocker::DeviceClaim(entry.name.clone(), fault)),
            }
        }
        let counted =
            Vec::from_iter(wants.iter().flat_map(|want| depot.counted(want)).map(|it| Resources::from_iter([it])));
        if !counted.is_empty() || self.extended.iter().any(|it| it.resource.starts_with(super::CLASS_PREFIX)) {
            let renamed =
                |name: &Name| depot.class_behind(name).map_or_else(|| name.clone(), |class| depot.resource_of(class));
            let own = Vec::from_iter(
                shape.request.iter().map(|(name, amount)| Resources::from_iter([(renamed(name), amount)])),
            );
            shape.request = sum(own.iter().chain(&counted));
        }
        if purpose != Purpose::Counting {
            wants.extend(self.extended_want(depot));
            shape.wants.extend(wants.into_iter().map(Arc::new));
        }
    }

    fn extended_requests<'a>(&'a self, depot: &'a Depot) -> impl Iterator<Item = (&'a Extended, ExactDeviceRequest)> {
        self.extended.iter().filter(|it| it.tenure != Tenure::Borrowed).filter_map(|it| {
            let (device_class_name, allocation_mode) =
                (depot.class_behind(&it.resource)?.to_string(), Some("ExactCount".to_owned()));
            Some((
                it,
                ExactDeviceRequest { device_class_name, allocation_mode, count: Some(it.count), ..Default::default() },
            ))
        })
    }

    fn extended_want(&self, depot: &Depot) -> Option<Want> {
        let parts = self.extended_requests(depot).filter_map(|(it, request)| {
            let ask = depot.ask(&it.request, &request, depot.tests_of(&request.device_class_name)).ok()?;
            Some(Alternatives { resource: (!it.is_mapped).then(|| depot.resource_of(&ask.class)), asks: vec![ask] })
        });
        let parts = Some(Vec::from_iter(parts)).filter(|parts| !parts.is_empty())?;
        Some(Want { id: extended_id(), shared: None, parts, accords: Vec::new() })
    }

    pub fn extended_claim(
        &self,
        (namespace, pod, uid): (&str, &str, &str),
        lease: &Lease,
        depot: &Depot,
    ) -> ExtendedClaim {
        let met = Vec::from_iter(
            self.extended_requests(depot).filter(|(it, _)| lease.picks.iter().any(|pick| pick.ask == it.request)),
        );
        let marks = met.iter().flat_map(|(it, request)| [&*it.request, &*request.device_class_name]);
        let name = derived_name(&format!("{pod}-extended-resources"), marks.chain([uid]));
        let served = self.extended.iter().filter(|it| met.iter().any(|(own, _)| own.request == it.request));
        let mappings = served.map(
            |it| json!({"containerName": &*it.container, "resourceName": &*it.resource, "requestName": &*it.request}),
        );
        let status = json!({"extendedResourceClaimStatus": {"resourceClaimName": name, "requestMappings": Vec::from_iter(mappings)}});
        let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": pod, "uid": uid, "controller": true});
        let annotations = json!({"resource.kubernetes.io/extended-resource-claim": "true", claim::MADE_FOR_POD: pod});
        let requests =
            Vec::from_iter(met.iter().map(|(it, request)| json!({"name": &*it.request, "exactly": request})));
        ExtendedClaim {
            pod_patch: (self.extended_claim.as_deref() != Some(&name))
                .then(|| json!({"metadata": {"uid": uid}, "status": status})),
            object: json!({
                "apiVersion": "resource.k8s.io/v1",
                "kind": "ResourceClaim",
                "metadata": {"namespace": namespace, "name": name, "annotations": annotations, "ownerReferences": [owner]},
                "spec": {"devices": {"requests": requests}},
            }),
        }
    }
}

/// The claim by which a pod gets extended resources on a node that has no device plugin for them.
pub struct ExtendedClaim {
    /// A merge patch of the pod's status that names it, unless that does already.
    pub pod_patch: Option<Value>,
    /// The claim.
    pub object: Value,
}

struct Reader<'a> {
    namespace: &'a str,
    uid: Option<&'a str>,
    group: Option<&'a Sharing>,
    purpose: Purpose,
    depot: &'a Depot,
}

impl Reader<'_> {
    fn want(&self, entry: &Entry) -> Result<Want, ClaimFault> {
        let (id, depot) = (WantId::Devices(entry.name.clone()), self.depot);
        let of_group = self.group.filter(|_| self.purpose == Purpose::Placing).and_then(|group| {
            let mut all = group.entries.iter().filter(|it| it.name == entry.name && it.template == entry.template);
            Some((all.find(|it| it.template.is_some() || Some(&it.claim) == entry.claim.as_ref())?, group.is_crowded))
        });
        let claim =
            entry.claim.as_ref().and_then(|name| Some((name, depot.claims.get(&qualified(self.namespace, name))?)));
        match (claim, of_group, &entry.template, self.uid) {
            (Some((name, claim)), ..) if claim::group(claim).is_some() => self.shared(id, name),
            (_, Some((_, true)), ..) => Err(ClaimFault::Crowded(MOST_CONSUMERS)),
            (_, Some((shared, _)), _, None) => self.shared(id, &shared.claim),
            (_, Some(_), Some(_), Some(_)) => Err(ClaimFault::Unshared),
            (_, _, None, _) => self.shared(id, &entry.claim.clone().unwrap_or_default()),
            (Some((name, claim)), ..) if meta::controller(&claim.metadata).map(|it| &*it.uid) != self.uid => {
                Err(ClaimFault::Foreign(name.clone()))
            }
            (Some((name, claim)), ..) => depot.want(id, None, &self.living(name, claim)?.spec),
            (None, _, Some(name), _) => {
                let template = depot.templates.get(&qualified(self.namespace, name));
                depot.want(id, None, &template.ok_or_else(|| ClaimFault::TemplateMissing(name.clone()))?.spec)
            }
        }
    }

    fn living<'a>(&self, name: &Name, claim: &'a ResourceClaim) -> Result<&'a ResourceClaim, ClaimFault> {
        let is_going = claim.metadata.deletion_timestamp.is_some() && self.purpose == Purpose::Placing;
        if is_going { Err(ClaimFault::Missing(name.clone())) } else { Ok(claim) }
    }

    fn shared(&self, id: WantId, name: &Name) -> Result<Want, ClaimFault> {
        let key = qualified(self.namespace, name);
        let claim = self.living(name, self.depot.claims.get(&key).ok_or_else(|| ClaimFault::Missing(name.clone()))?)?;
        let (consumers, own) = (claim::consumers(claim), self.uid.map(|uid| claim::consumer_for(claim, "", uid).uid));
        if consumers.len() >= MOST_CONSUMERS as usize && own.is_some_and(|uid| consumers.iter().all(|it| it.uid != uid))
        {
            return Err(ClaimFault::Crowded(MOST_CONSUMERS));
        }
        // What a claim has stays good when its class goes.
        let as_it_is = Want { id: id.clone(), shared: Some(key.clone()), parts: Vec::new(), accords: Vec::new() };
        self.depot
            .want(id, Some(key), &claim.spec)
            .or_else(|fault| claim::allocation(claim).map(|_| as_it_is).ok_or(fault))
    }
}
