//! What a pod's volumes ask of its node.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{self as core, PersistentVolume, PersistentVolumeClaim};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use muster_engine::{Amount, Blocker, Lock, Name, NodeTerm, PodShape, Selector, Test};

use crate::{Surroundings, amounts, meta, selectors};

const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";

/// Each old label, and the one that replaced it.
const ZONE_LABELS: [(&str, &str); 2] = [
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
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
    /// What its volume must offer, if it only names that and is not bound to it yet.
    unmet: Option<Terms>,
}

/// What a claim asks for, or a volume offers.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Terms {
    class: String,
    modes: Vec<String>,
    size: Amount,
}

impl Terms {
    fn new(class: &Option<String>, modes: &Option<Vec<String>>, sizes: Option<&BTreeMap<String, Quantity>>) -> Self {
        let size = amounts::read(sizes).get("storage").copied().unwrap_or(0);
        Self { class: class.clone().unwrap_or_default(), modes: modes.clone().unwrap_or_default(), size }
    }

    fn satisfy(&self, claim: &Self) -> bool {
        self.class == claim.class && self.size >= claim.size && claim.modes.iter().all(|mode| self.modes.contains(mode))
    }
}

impl Claim {
    /// Cuts a claim down.
    pub fn new(claim: &PersistentVolumeClaim) -> Self {
        let spec = claim.spec.as_ref();
        let mut modes = spec.into_iter().flat_map(|spec| spec.access_modes.iter().flatten());
        let phase = claim.status.as_ref().and_then(|status| status.phase.as_deref());
        let is_bound = phase == Some("Bound") || meta::annotation(&claim.metadata, BIND_COMPLETED).is_some();
        Self {
            unmet: spec.filter(|_| !is_bound).map(|spec| {
                let sizes = spec.resources.as_ref().and_then(|resources| resources.requests.as_ref());
                Terms::new(&spec.storage_class_name, &spec.access_modes, sizes)
            }),
            volume: spec
                .filter(|_| phase != Some("Lost"))
                .and_then(|spec| spec.volume_name.clone())
                .filter(|name| !name.is_empty()),
            for_one_pod: modes.any(|mode| mode == "ReadWriteOncePod"),
            deleting: claim.metadata.deletion_timestamp.is_some(),
        }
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
            terms: spec.map(|spec| Terms::new(&spec.storage_class_name, &spec.access_modes, spec.capacity.as_ref())),
        }
    }

    /// The namespace whose pods it can matter to, or `None` if it is open to any.
    pub fn namespace(&self) -> Option<&str> {
        self.claim.as_ref().map(|(namespace, _)| namespace.as_str())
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

/// Adds what one claim asks for to a pod's shape.
pub(crate) fn mount(shape: &mut PodShape, name: &str, around: &dyn Surroundings) -> Result<(), Blocker> {
    let namespace = shape.identity.namespace.clone();
    let claim = around.claim(&namespace, name).ok_or_else(|| Blocker::MissingVolume(name.into()))?;
    if claim.for_one_pod {
        shape.peers.sole_volumes.push(format!("{namespace}/{name}").into());
    }
    let is_its_own =
        |volume: &&Volume| volume.claim.as_ref().is_none_or(|(of, claim)| **of == *namespace && claim == name);
    let volume = claim.volume.as_ref().and_then(|volume| around.volume(volume)).filter(is_its_own);
    // A claim that names a free and suitable volume is about to be bound to it, with no say for the scheduler.
    let volume = volume.filter(|volume| {
        claim.unmet.as_ref().zip(volume.terms.as_ref()).is_none_or(|(asked, offered)| offered.satisfy(asked))
    });
    let volume = volume.ok_or_else(|| Blocker::UnboundVolume(name.into()))?;
    Arc::make_mut(&mut shape.nodes).volumes.extend(volume.constraints.iter().cloned());
    shape.locks.extend(volume.attachment.clone());
    if claim.deleting { Err(Blocker::MissingVolume(name.into())) } else { Ok(()) }
}
