//! What the status of a ResourceClaim says.

use k8s_openapi::api::resource::v1::{
    AllocationResult, DeviceRequestAllocationResult, ResourceClaim, ResourceClaimConsumerReference as Consumer,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use muster_api::kinds::group_of;
use muster_api::upstream;
use muster_engine::{Access, Lease, Name, Pick, Portion, Test};

use super::pool_name;
use super::sharing::MADE_FOR_GROUP;
use crate::amounts::nanos;
use crate::{meta, selectors};

/// With it, kube-controller-manager takes the devices back once the last consumer has gone.
pub const FINALIZER: &str = "resource.kubernetes.io/delete-protection";

/// The annotation of a claim that Muster has made for extended resources, with the name of its pod.
pub const MADE_FOR_POD: &str = "muster.dev/made-for-pod";

pub(super) fn allocation(claim: &ResourceClaim) -> Option<&AllocationResult> {
    claim.status.as_ref()?.allocation.as_ref()
}

fn results(claim: &ResourceClaim) -> impl Iterator<Item = &DeviceRequestAllocationResult> {
    allocation(claim).and_then(|it| it.devices.as_ref()?.results.as_ref()).into_iter().flatten()
}

/// Those that it is reserved for.
pub fn consumers(claim: &ResourceClaim) -> &[Consumer] {
    claim.status.as_ref().and_then(|status| status.reserved_for.as_deref()).unwrap_or_default()
}

/// Whether a consumer is a pod.
pub fn is_a_pod(consumer: &Consumer) -> bool {
    consumer.resource == "pods" && consumer.api_group.as_deref().is_none_or(str::is_empty)
}

/// Whether it was made for one pod, and goes with that.
pub fn is_a_pods_own(claim: &ResourceClaim) -> bool {
    meta::controller(&claim.metadata).is_some_and(|owner| owner.kind == "Pod")
}

/// The PodGroup for which the server itself has made a claim, and which consumes it in its pods' place.
pub(super) fn group(claim: &ResourceClaim) -> Option<Consumer> {
    let owner =
        meta::controller(&claim.metadata).filter(|_| meta::annotation(&claim.metadata, MADE_FOR_GROUP).is_none())?;
    (owner.kind == "PodGroup" && group_of(&owner.api_version) == upstream::GROUP).then(|| Consumer {
        api_group: Some(upstream::GROUP.to_owned()),
        resource: "podgroups".to_owned(),
        name: owner.name.clone(),
        uid: owner.uid.clone(),
    })
}

/// What a claim must be reserved for so that a pod can use it.
pub fn consumer_for(claim: &ResourceClaim, name: &str, uid: &str) -> Consumer {
    let pod = || Consumer { api_group: None, resource: "pods".to_owned(), name: name.to_owned(), uid: uid.to_owned() };
    group(claim).unwrap_or_else(pod)
}

/// What it has, if it is allocated.
pub fn lease(claim: &ResourceClaim) -> Option<Lease> {
    let pick = |result: &DeviceRequestAllocationResult| Pick {
        ask: (&result.request).into(),
        pool: pool_name(&result.driver, &result.pool),
        item: (&result.device).into(),
        portion: match (result.admin_access, &result.share_id) {
            (Some(true), _) => Portion::Nothing,
            (_, None) => Portion::Whole,
            (_, Some(_)) => Portion::Share(
                result.consumed_capacity.iter().flatten().map(|(name, it)| (name.into(), nanos(it))).collect(),
            ),
        },
    };
    let terms = Vec::from_iter(allocation(claim)?.node_selector.iter().map(selectors::node_terms));
    let only = |tests: &[Test]| -> Option<Name> {
        tests.iter().find_map(|test| {
            if let Test::In(names) = test
                && let [name] = &names[..]
            {
                Some(name.clone())
            } else {
                None
            }
        })
    };
    let node = terms.first().filter(|terms| terms.len() == 1).and_then(|terms| only(&terms[0].name));
    Some(Lease { picks: results(claim).map(pick).collect(), access: Access { node, terms } })
}

fn conditions<'a>(claim: &'a ResourceClaim, of: &DeviceRequestAllocationResult) -> &'a [Condition] {
    let mut reports = claim.status.iter().flat_map(|status| status.devices.iter().flatten());
    let own = reports.find(|it| {
        (&it.driver, &it.pool, &it.device, &it.share_id) == (&of.driver, &of.pool, &of.device, &of.share_id)
    });
    own.and_then(|it| it.conditions.as_deref()).unwrap_or_default()
}

fn holds(claim: &ResourceClaim, of: &DeviceRequestAllocationResult, name: &String) -> bool {
    conditions(claim, of).iter().any(|it| it.type_ == *name && it.status == "True")
}

/// Whether a driver has given up on attaching one of its devices.
pub fn has_failed(claim: &ResourceClaim) -> bool {
    results(claim)
        .any(|result| result.binding_failure_conditions.iter().flatten().any(|name| holds(claim, result, name)))
}

/// Whether the pod with this UID can be bound with it.
pub(super) fn is_ready_for(claim: &ResourceClaim, uid: &str) -> bool {
    let consumer = consumer_for(claim, "", uid);
    consumers(claim).iter().any(|it| it.uid == consumer.uid)
        && !has_failed(claim)
        && results(claim)
            .all(|result| result.binding_conditions.iter().flatten().all(|name| holds(claim, result, name)))
}

/// Each of its devices, with what the driver says of that.
pub fn report(claim: &ResourceClaim) -> Vec<(String, Vec<String>)> {
    let of = |result: &DeviceRequestAllocationResult| {
        let told = conditions(claim, result);
        let words = told.iter().map(|it| {
            let detail =
                [&it.reason, &it.message].into_iter().filter(|text| !text.is_empty()).map(|text| format!(": {text}"));
            format!("{}={}{}", it.type_, it.status, detail.collect::<String>())
        });
        let awaited =
            result.binding_conditions.iter().flatten().filter(|name| told.iter().all(|it| it.type_ != **name));
        let reports = claim.status.iter().flat_map(|status| status.devices.iter().flatten());
        let own = reports
            .filter(|it| (&it.pool, &it.device, &it.share_id) == (&result.pool, &result.device, &result.share_id));
        let network = own
            .filter_map(|it| it.network_data.as_ref())
            .flat_map(|it| it.interface_name.iter().chain(it.ips.iter().flatten()));
        let all = words.chain(awaited.map(|name| format!("{name} is awaited"))).chain(network.cloned());
        (format!("{}/{}/{}", result.driver, result.pool, result.device), all.collect())
    };
    results(claim).map(of).collect()
}
