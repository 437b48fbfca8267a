//! What goes into the reconciler, and what comes out.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::config::volcano::Files;
use muster_engine::Name;
use muster_translate::volcano::discovery::Port;
use serde_json::Value;

use crate::{Kind, Object, Target};

/// Something that has happened.
#[derive(Debug)]
pub enum Event {
    /// An object was created or changed.
    Applied(Object),
    /// The object with this UID is gone.
    Deleted(Target, Name),
    /// An object could not be read, for this cause. Its last readable version stays in force.
    Unreadable(Kind, Box<ObjectMeta>, String),
    /// Whether the server has a kind. One that it lacks may yet have objects, as when another version is served.
    Served(Kind, bool),
    /// The namespaces in which the webhooks now give new jobs the LocalQueue named `default`.
    Defaulting(BTreeSet<Name>),
    /// What the files that stand in for Volcano's ConfigMaps now say, or their fault.
    Settings(Result<Box<Files>, String>),
    /// The ports that a Unified Fabric Manager has listed, or why it has not.
    Ports(Result<Vec<Port>, String>),
    /// Every object that exists has been seen, and nobody else decides. Before this, objects are only indexed.
    Synced,
    /// A write has come to an end.
    Written(Target, Outcome),
}

/// A request to the API server. There is at most one under way for an object.
#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    /// The object.
    pub target: Target,
    /// What to do to it.
    pub action: Action,
}

/// What to do to an object.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Only read it.
    Read,
    /// Create it.
    Create(Value),
    /// Create this Secret, with a new SSH key pair added.
    CreateWithKeyPair(Value),
    /// Patch all of it but its status.
    Patch(Patch),
    /// Patch its status.
    PatchStatus(Patch),
    /// Delete it, if it still has this resource version.
    Delete(Option<String>),
    /// The same, and keep it in sight until its dependents are gone.
    Dismantle(Option<String>),
    /// Delete it with its usual grace period, if it is still the object with this UID.
    Evict(Name),
    /// Bind it, if it is still the pod with this UID.
    Bind {
        /// The pod's UID.
        uid: Name,
        /// The node.
        node: Name,
        /// What the bind adds to the pod's annotations.
        annotations: std::collections::BTreeMap<&'static str, String>,
    },
}

/// A patch, in one of the API's formats.
#[derive(Clone, Debug, PartialEq)]
pub enum Patch {
    /// RFC 7386.
    Merge(Value),
    /// RFC 6902.
    Json(Value),
    /// Kubernetes' own, which merges lists by key.
    Strategic(Value),
    /// A server-side apply of a whole status, as Kueue's field manager.
    Apply(Value),
}

/// How a write ended.
#[derive(Debug)]
pub enum Outcome {
    /// It took effect, and left the object like this, if the server said.
    Done(Option<Object>),
    /// The object has changed, which a watch is about to show.
    Outdated,
    /// The object does not exist.
    Gone,
    /// The server would not do it, for this cause.
    Refused(String),
    /// The server is overloaded. It did nothing, and asks to be left alone for this long.
    Throttled(Duration),
    /// Something went wrong, and it may or may not have taken effect.
    Failed(String),
}
