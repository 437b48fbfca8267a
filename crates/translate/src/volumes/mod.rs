//! What a pod's volumes ask of its node.

pub(crate) mod mount;
mod storage;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{self as core, PersistentVolume, PersistentVolumeClaim, PersistentVolumeClaimSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use muster_api::well_known::{BIND_COMPLETED, SELECTED_NODE, ZONE};
use muster_engine::{Amount, Labels, Lock, Name, NodeTerm, Selector, Test};
use serde_json::{Value, json};

pub use self::mount::volume_of;
pub use self::storage::{Class, Room, Source, Storage};
use crate::{amounts, meta, selectors};

const OLD_CLASS: &str = "volume.beta.kubernetes.io/storage-class";

/// Each old label, and the one that replaced it.
const ZONE_LABELS: [(&str, &str); 2] = [
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
];
/// The drivers that have taken over from built-in volume types, and that attach limits are stated for.
const EBS_DRIVER: &str = "ebs.csi.aws.com";
const GCE_DRIVER: &str = "pd.csi.storage.gke.io";
const AZURE_DRIVER: &str = "disk.csi.azure.com";

/// A PersistentVolumeClaim, cut down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    volume: Option<String>,
    for_one_pod: bool,
    deleting: bool,
    uid: Option<String>,
    /// The UID of its controller.
    owner: Option<String>,
    unbound: Option<Box<Unbound>>,
}

/// What matters about a claim only until it is bound.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Unbound {
    terms: Terms,
    /// The node for which its volume is being made.
    selected_node: Option<Name>,
    version: Option<String>,
}

/// What a claim asks for, or a volume offers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Terms {
    class: Option<String>,
    modes: Vec<String>,
    size: Amount,
    is_block: bool,
    attributes_class: String,
    /// Of a claim.
    selector: Selector,
    /// Of a volume.
    labels: Labels,
}

fn size(sizes: Option<&BTreeMap<String, Quantity>>) -> Amount {
    amounts::read(sizes).get("storage").copied().unwrap_or(0)
}

impl Terms {
    fn of_claim(spec: &PersistentVolumeClaimSpec) -> Self {
        Self {
            class: spec.storage_class_name.clone(),
            modes: spec.access_modes.clone().unwrap_or_default(),
            size: size(spec.resources.as_ref().and_then(|resources| resources.requests.as_ref())),
            is_block: spec.volume_mode.as_deref() == Some("Block"),
            attributes_class: spec.volume_attributes_class_name.clone().unwrap_or_default(),
            selector: spec.selector.iter().flat_map(selectors::label_tests).collect(),
            labels: Labels::default(),
        }
    }

    fn class(&self) -> &str {
        self.class.as_deref().unwrap_or_default()
    }

    /// A claim's selector does not count where it or the volume names the other.
    fn satisfy(&self, claim: &Self) -> bool {
        (self.class(), self.is_block, &self.attributes_class)
            == (claim.class(), claim.is_block, &claim.attributes_class)
            && self.size >= claim.size
            && claim.modes.iter().all(|mode| self.modes.contains(mode))
    }
}

impl Claim {
    /// Cuts a claim down.
    pub fn new(claim: &PersistentVolumeClaim) -> Self {
        let (metadata, spec) = (&claim.metadata, claim.spec.as_ref());
        let mut modes = spec.into_iter().flat_map(|spec| spec.access_modes.iter().flatten());
        let phase = claim.status.as_ref().and_then(|status| status.phase.as_deref());
        let is_bound = phase == Some("Bound") || meta::annotation(metadata, BIND_COMPLETED).is_some();
        let unbound = spec.filter(|_| !is_bound).map(Terms::of_claim).map(|terms| Unbound {
            terms: Terms { class: meta::annotation(metadata, OLD_CLASS).map(str::to_owned).or(terms.class), ..terms },
            selected_node: meta::annotation(metadata, SELECTED_NODE).map(Name::from),
            version: metadata.resource_version.clone(),
        });
        Self {
            unbound: unbound.map(Box::new),
            volume: spec
                .filter(|_| phase != Some("Lost"))
                .and_then(|spec| spec.volume_name.clone())
                .filter(|name| !name.is_empty()),
            for_one_pod: modes.any(|mode| mode == "ReadWriteOncePod"),
            deleting: metadata.deletion_timestamp.is_some(),
            uid: metadata.uid.clone(),
            owner: meta::controller(metadata).map(|owner| owner.uid.clone()),
        }
    }

    /// The volume that it names.
    pub fn volume(&self) -> Option<&str> {
        self.volume.as_deref()
    }

    /// Whether a volume is being made for it. `None` once it has one.
    pub fn is_ordered(&self) -> Option<bool> {
        self.unbound.as_ref().filter(|_| self.volume.is_none()).map(|it| it.selected_node.is_some())
    }

    /// A merge patch that has its volume made for a node, or calls that off.
    pub fn order(&self, node: Option<&str>) -> Value {
        let version = self.unbound.as_ref().and_then(|it| it.version.as_ref());
        json!({"metadata": {"resourceVersion": version, "annotations": {SELECTED_NODE: node}}})
    }
}

/// A PersistentVolume, cut down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Volume {
    /// The namespace and name of the claim that it is reserved for.
    claim: Option<(String, String)>,
    constraints: Vec<Vec<NodeTerm>>,
    attachment: Option<Lock>,
    terms: Option<Terms>,
    /// The UID of that claim, if it says.
    claim_uid: Option<String>,
    /// Its version, if any claim may have it.
    free_at: Option<String>,
}

impl Volume {
    /// Cuts a volume down.
    pub fn new(volume: &PersistentVolume) -> Self {
        let spec = volume.spec.as_ref();
        let affinity = spec.and_then(|spec| spec.node_affinity.as_ref()?.required.as_ref()).map(selectors::node_terms);
        let zones = ZONE_LABELS.iter().flat_map(|(old, new)| [(*old, *new), (*new, *new)]);
        let zones =
            zones.filter_map(|(key, successor)| Some(zone_terms(key, successor, meta::label(&volume.metadata, key)?)));
        let claim = spec.and_then(|spec| spec.claim_ref.as_ref());
        let (metadata, phase) = (&volume.metadata, volume.status.as_ref().and_then(|status| status.phase.as_deref()));
        let is_free =
            claim.is_none() && metadata.deletion_timestamp.is_none() && phase.is_none_or(|it| it == "Available");
        let attachment = spec.and_then(|spec| {
            let csi = spec.csi.as_ref().map(|csi| attachment(&csi.driver, &csi.volume_handle));
            csi.or_else(|| {
                built_in_attachment(&spec.aws_elastic_block_store, &spec.gce_persistent_disk, &spec.azure_disk)
            })
        });
        Self {
            claim: claim.and_then(|claim| claim.namespace.clone().zip(claim.name.clone())),
            constraints: affinity.into_iter().chain(zones).collect(),
            attachment,
            claim_uid: claim.and_then(|claim| claim.uid.clone()).filter(|uid| !uid.is_empty()),
            free_at: is_free.then(|| metadata.resource_version.clone().unwrap_or_default()),
            terms: spec.map(|spec| Terms {
                class: meta::annotation(metadata, OLD_CLASS)
                    .map(str::to_owned)
                    .or_else(|| spec.storage_class_name.clone()),
                modes: spec.access_modes.clone().unwrap_or_default(),
                size: size(spec.capacity.as_ref()),
                is_block: spec.volume_mode.as_deref() == Some("Block"),
                attributes_class: spec.volume_attributes_class_name.clone().unwrap_or_default(),
                selector: Selector::default(),
                labels: if is_free { meta::labels(metadata) } else { Labels::default() },
            }),
        }
    }

    /// The namespace and name of the claim that it is reserved for, or `None` if it is open to any.
    pub fn claim(&self) -> Option<(&str, &str)> {
        self.claim.as_ref().map(|(namespace, name)| (&**namespace, &**name))
    }

    /// A merge patch that reserves it for a claim, if it is free. kube-controller-manager completes the bond.
    pub fn reservation(&self, (namespace, name): (&str, &str), claim: &Claim) -> Option<Value> {
        let metadata = json!({"resourceVersion": self.free_at.as_ref()?, "annotations": {"pv.kubernetes.io/bound-by-controller": "yes"}});
        let reference = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": namespace, "name": name, "uid": claim.uid});
        Some(json!({"metadata": metadata, "spec": {"claimRef": reference}}))
    }
}

/// A node passes if it is in one of the zones, or has no zone labels at all.
fn zone_terms(key: &str, successor: &str, zones: &str) -> Vec<NodeTerm> {
    let zones = Test::In(zones.split("__").map(Name::from).collect());
    let unlabelled = ZONE_LABELS.iter().flat_map(|(old, new)| [(*old, Test::Absent), (*new, Test::Absent)]);
    let ways: [Selector; 3] = [
        [(key, zones.clone())].into_iter().collect(),
        [(key, Test::Absent), (successor, zones)].into_iter().collect(),
        unlabelled.collect(),
    ];
    ways.into_iter().map(|labels| NodeTerm { labels, name: Vec::new() }).collect()
}

fn attachment(driver: &str, volume: &str) -> Lock {
    Lock::Attachment { driver: driver.into(), volume: volume.into() }
}

fn built_in_attachment(
    ebs: &Option<core::AWSElasticBlockStoreVolumeSource>,
    gce: &Option<core::GCEPersistentDiskVolumeSource>,
    azure: &Option<core::AzureDiskVolumeSource>,
) -> Option<Lock> {
    (ebs.as_ref().map(|disk| attachment(EBS_DRIVER, &disk.volume_id)))
        .or_else(|| gce.as_ref().map(|disk| attachment(GCE_DRIVER, &disk.pd_name)))
        .or_else(|| azure.as_ref().map(|disk| attachment(AZURE_DRIVER, &disk.disk_uri)))
}

/// The locks of a disk that is named in the pod itself.
pub(crate) fn inline_locks(volume: &core::Volume) -> Vec<Lock> {
    let disk = |id: String, read_only: Option<bool>| Lock::Disk { id: id.into(), read_only: read_only == Some(true) };
    let mut locks = Vec::new();
    locks.extend(volume.aws_elastic_block_store.iter().map(|ebs| disk(format!("ebs/{}", ebs.volume_id), None)));
    locks.extend(volume.gce_persistent_disk.iter().map(|gce| disk(format!("gce/{}", gce.pd_name), gce.read_only)));
    locks.extend(volume.iscsi.iter().map(|iscsi| disk(format!("iscsi/{}", iscsi.iqn), iscsi.read_only)));
    if let Some(rbd) = &volume.rbd {
        let pool = rbd.pool.as_deref().unwrap_or("rbd");
        locks.extend(
            rbd.monitors.iter().map(|monitor| disk(format!("rbd/{monitor}/{pool}/{}", rbd.image), rbd.read_only)),
        );
    }
    locks.extend(built_in_attachment(&volume.aws_elastic_block_store, &volume.gce_persistent_disk, &volume.azure_disk));
    locks
}
