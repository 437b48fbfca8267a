//! A cluster at one moment, as a file: a `List` whose first item says when it was taken, and in which format.

mod keep;

use std::time::{SystemTime, UNIX_EPOCH};

use muster_api::document::Document;
use muster_api::untyped::each;
use muster_api::upstream::link::Carrier;
use muster_engine::Time;
use muster_reconcile::{Kind, KindNames};
use muster_translate::meta;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Error, Remarks};

/// It rises when an older Muster would misread a snapshot.
const FORMAT_VERSION: u64 = 1;
const API_VERSION: &str = "muster.dev/v1";
const KIND: &str = "Snapshot";

/// What scheduling reads of a cluster, and nothing else.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    api_version: &'static str,
    kind: &'static str,
    items: Vec<Value>,
}

impl Snapshot {
    /// The kinds that one holds.
    pub fn kinds() -> impl Iterator<Item = KindNames> {
        Kind::of_a_cluster().map(Kind::names)
    }

    /// Cuts whole objects down. `unread` names the kinds that could not be listed.
    pub fn new(mut objects: Vec<Value>, unread: &[String], taken_at: SystemTime) -> Self {
        let taken_at = meta::time_text(Time::default() + taken_at.duration_since(UNIX_EPOCH).unwrap_or_default());
        let header = json!({
            "apiVersion": API_VERSION, "kind": KIND, "formatVersion": FORMAT_VERSION, "takenAt": taken_at, "unread": unread,
        });
        // Creation times are whole seconds, and the simulator takes jobs of one second in the order of the file.
        objects.sort_by_cached_key(|object| {
            let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default();
            let version = text("resourceVersion").parse::<u64>().ok();
            (kind_of(object), text("creationTimestamp").to_owned(), version)
        });
        let cut = |mut object: Value| {
            let kind = kind_of(&object)?;
            // A link to a group may live only in what is about to be left out.
            Carrier::of_object(&object).into_iter().for_each(|carrier| carrier.recover(&mut object, None));
            Some(keep::object(kind, &object))
        };
        let items = [header].into_iter().chain(objects.into_iter().filter_map(cut)).collect();
        Self { api_version: "v1", kind: "List", items }
    }
}

fn kind_of(object: &Value) -> Option<Kind> {
    Kind::of_a_cluster()
        .find(|kind| object["apiVersion"] == kind.names().api_version && object["kind"] == kind.names().kind)
}

/// Takes the first items of snapshots out of some documents, and returns the latest time in them.
pub(crate) fn take_headers(documents: &mut Vec<Document>, remarks: &mut Remarks) -> Result<Option<Time>, Error> {
    let is_header = |document: &mut Document| {
        document.value["kind"] == KIND
            && document.value["apiVersion"].as_str().is_some_and(|it| it.starts_with("muster.dev/"))
    };
    let mut latest = None;
    for Document { origin, value } in documents.extract_if(.., is_header) {
        let refuse = |cause: String| Error::Snapshot { origin: origin.clone(), cause };
        match value["formatVersion"].as_u64() {
            Some(1..=FORMAT_VERSION) => {}
            Some(newer @ 1..) => {
                return Err(refuse(format!(
                    "formatVersion: it is {newer}, and this Muster reads up to {FORMAT_VERSION}; use the Muster that took it"
                )));
            }
            _ => return Err(refuse("formatVersion: must be a whole number from 1".to_owned())),
        }
        let time = value["takenAt"].as_str().and_then(meta::parse_time);
        latest = latest.max(Some(time.ok_or_else(|| refuse("takenAt: must be a time in RFC 3339".to_owned()))?));
        for kind in each(&value["unread"]).filter_map(Value::as_str) {
            remarks.warn(format!("{origin}: the snapshot lacks {kind}, which could not be read"));
        }
    }
    Ok(latest)
}
