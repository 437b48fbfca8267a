//! The writes that give a claim its devices and take them back. Each holds only for the version that it was made from.

use std::collections::BTreeMap;

use k8s_openapi::api::resource::v1::{
    DeviceRequestAllocationResult, ExactDeviceRequest, ResourceClaim, ResourceClaimConsumerReference as Consumer,
};
use muster_api::text::clipped;
use muster_engine::{Lease, Pick, Portion, Time};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::claim::{self, FINALIZER};
use super::{Depot, want};
use crate::{amounts, meta, selectors};

/// Hexadecimal digits that follow from some texts.
pub(super) fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let hasher = texts.into_iter().fold(Sha256::new(), |hasher, text| hasher.chain_update(text).chain_update([0]));
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A name for a claim that Muster makes, which is the same after a restart.
pub(super) fn derived_name<'a>(stem: &str, marks: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST_STEM: usize = 56;
    format!("{}-{}", clipped(stem, LONGEST_STEM).trim_end_matches(['-', '.']), &digest(marks)[..6])
}

fn guarded(claim: &ResourceClaim, status: Value) -> Value {
    json!({"metadata": {"resourceVersion": claim.metadata.resource_version}, "status": status})
}

/// A merge patch that adds the finalizer, if the claim lacks it.
pub fn protection(claim: &ResourceClaim) -> Option<Value> {
    let metadata = &claim.metadata;
    let all = Vec::from_iter(metadata.finalizers.iter().flatten().map(String::as_str).chain([FINALIZER]));
    let patch = json!({"metadata": {"resourceVersion": metadata.resource_version, "finalizers": all}});
    (!meta::has_finalizer(metadata, FINALIZER)).then_some(patch)
}

/// A merge patch of the status that leaves the devices, and what their drivers say, as they are.
pub fn reservation(claim: &ResourceClaim, consumers: &[Consumer]) -> Value {
    guarded(claim, json!({"reservedFor": consumers}))
}

/// A merge patch of the status that takes the devices back. The server refuses a report on a device that a claim lacks.
pub fn withdrawal(claim: &ResourceClaim) -> Value {
    guarded(claim, json!({"reservedFor": null, "allocation": null, "devices": null}))
}

/// Whether its devices were given by a scheduler, and so may be taken back.
pub fn is_revocable(claim: &ResourceClaim) -> bool {
    claim::allocation(claim).is_some() && meta::has_finalizer(&claim.metadata, FINALIZER)
}

impl Depot {
    /// A merge patch of the status that gives a claim a lease.
    pub fn allocation(&self, claim: &ResourceClaim, lease: &Lease, consumers: &[Consumer], now: Time) -> Value {
        let requests: BTreeMap<String, ExactDeviceRequest> =
            want::requests(&claim.spec).flat_map(want::alternatives).collect();
        let results = lease.picks.iter().map(|pick| self.result(claim, pick, requests.get(&*pick.ask)));
        let results = Vec::from_iter(results);
        let mut met = Vec::from_iter(lease.picks.iter().map(|pick| &*pick.ask));
        met.dedup();
        let mut by_class = BTreeMap::<&str, Vec<&str>>::new();
        met.iter()
            .filter_map(|name| Some((requests.get(*name)?, *name)))
            .for_each(|(it, name)| by_class.entry(&it.device_class_name).or_default().push(name));
        let of_classes = by_class.iter().flat_map(|(class, requests)| {
            let all = self.classes.get(*class).into_iter().flat_map(|(_, spec)| spec.config.iter().flatten());
            all.map(move |it| json!({"source": "FromClass", "requests": requests, "opaque": it.opaque}))
        });
        let is_met = |name: &String| met.iter().any(|it| it == name || it.split('/').next() == Some(name));
        let own = claim.spec.devices.iter().flat_map(|devices| devices.config.iter().flatten());
        let own =
            own.filter(|it| it.requests.as_ref().is_none_or(|names| names.is_empty() || names.iter().any(is_met)));
        let own = own.map(|it| json!({"source": "FromClaim", "requests": it.requests, "opaque": it.opaque}));
        let is_awaited = results.iter().any(|result| result.binding_conditions.is_some());
        let allocation = json!({
            "devices": {"results": results, "config": Vec::from_iter(of_classes.chain(own))},
            "nodeSelector": selectors::of_access(&lease.access),
            "allocationTimestamp": is_awaited.then(|| meta::wire_time(now)),
        });
        guarded(claim, json!({"allocation": allocation, "reservedFor": consumers}))
    }

    fn result(
        &self,
        claim: &ResourceClaim,
        pick: &Pick,
        request: Option<&ExactDeviceRequest>,
    ) -> DeviceRequestAllocationResult {
        let ((driver, pool), device) = (pick.pool.split_once('/').unwrap_or_default(), self.device(pick));
        let shares = if let Portion::Share(shares) = &pick.portion { Some(shares) } else { None };
        let share_id = || {
            let id = digest([claim.metadata.uid.as_deref().unwrap_or_default(), &pick.ask]);
            format!("{}-{}-4{}-8{}-{}", &id[..8], &id[8..12], &id[12..15], &id[15..18], &id[18..30])
        };
        DeviceRequestAllocationResult {
            request: pick.ask.to_string(),
            driver: driver.to_owned(),
            pool: pool.to_owned(),
            device: pick.item.to_string(),
            admin_access: (pick.portion == Portion::Nothing).then_some(true),
            tolerations: request.and_then(|it| it.tolerations.clone()),
            share_id: shares.map(|_| share_id()),
            consumed_capacity: shares
                .map(|all| all.iter().map(|(name, it)| (name.to_string(), amounts::of_nanos(*it))).collect()),
            binding_conditions: device.and_then(|it| it.binding_conditions.clone()),
            binding_failure_conditions: device.and_then(|it| it.binding_failure_conditions.clone()),
        }
    }
}
