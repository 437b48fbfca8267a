//! What the objects of one namespace record, for a user who may read no more than that.

use std::collections::BTreeSet;

use muster_api::kueue::keys::QUEUE_NAME;
use muster_api::untyped::{condition, each};
use muster_api::upstream::link::POD_GROUP;
use muster_api::upstream::{Edition, GangKind, LINKED, PLACED};
use muster_api::volcano::keys::GROUP_NAME;
use muster_reconcile::Kind;
use muster_translate::dispatch::Report;
use muster_translate::meta;
use muster_translate::status::{ADMITTED, EVICTED, FINISHED, QUOTA_RESERVED};
use serde_json::Value;

use crate::model::*;

/// The kinds that say how a job stands.
pub const KINDS: [Kind; 6] = [
    Kind::Workload,
    Kind::PodGroup,
    Kind::Upstream(Edition::Muster, GangKind::PodGroup),
    Kind::Upstream(Edition::Muster, GangKind::CompositePodGroup),
    Kind::Job,
    Kind::Pod,
];

/// The conditions by which the kinds of job say that they are over.
const ENDINGS: [&str; 4] = ["Complete", "Completed", "Failed", "Succeeded"];

/// An object and its kind, which a list leaves out.
pub type Record = (Kind, Value);

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn owners(object: &Value) -> impl Iterator<Item = &str> {
    each(&object["metadata"]["ownerReferences"]).filter_map(|owner| owner["uid"].as_str())
}

/// How an object says that it stands, with the condition that says why. `None` if it does not say.
fn standing((kind, object): &Record) -> Option<(State, Option<&Value>)> {
    let find = |name: &str, status: &str| condition(object, name, status);
    let phase = object["status"]["phase"].as_str().unwrap_or_default();
    Some(match kind {
        Kind::Workload if find(FINISHED, "True").is_some() => (State::Ended, None),
        Kind::Workload if find(ADMITTED, "True").is_some() => (State::Running, None),
        Kind::Workload => (State::Waiting, find(QUOTA_RESERVED, "False")),
        Kind::PodGroup | Kind::Pod if ["Completed", "Succeeded", "Failed"].contains(&phase) => (State::Ended, None),
        Kind::PodGroup if phase == "Running" => (State::Running, None),
        Kind::PodGroup => (State::Waiting, find("Unschedulable", "True")),
        Kind::Pod if object["spec"]["nodeName"].is_string() => (State::Running, None),
        Kind::Pod => (State::Waiting, find("PodScheduled", "False")),
        Kind::Upstream(_, GangKind::PodGroup | GangKind::CompositePodGroup) => match find(PLACED, "False") {
            Some(why) if why["reason"] == "NoPodsLeft" => (State::Ended, None),
            None if find(PLACED, "True").is_some() => (State::Running, None),
            why => (State::Waiting, why),
        },
        _ => (State::Waiting, Some(find(LINKED, "False")?)),
    })
}

/// How a queued job stands, if its Workload does not exist yet or may not be read.
fn bare_standing((_, object): &Record) -> Option<(State, Option<&Value>)> {
    let is_over = |it: &Value| it["status"] == "True" && ENDINGS.iter().any(|ending| it["type"] == *ending);
    let is_held = [&object["spec"]["suspend"], &object["spec"]["runPolicy"]["suspend"]].contains(&&Value::Bool(true));
    let state = if is_held { State::Waiting } else { State::Running };
    let state = if each(&object["status"]["conditions"]).any(is_over) { State::Ended } else { state };
    object["metadata"]["labels"][QUEUE_NAME].is_string().then_some((state, None))
}

fn account(record: &Record) -> Option<Account> {
    account_with(record, standing(record)?)
}

fn account_with((kind, object): &Record, (state, why): (State, Option<&Value>)) -> Option<Account> {
    let (metadata, names) = (&object["metadata"], kind.names());
    let of_its_job = each(&metadata["ownerReferences"]).find(|it| it["controller"] == true && *kind == Kind::Workload);
    let subject = Subject {
        api_version: of_its_job.and_then(|it| text(&it["apiVersion"])).unwrap_or_else(|| names.api_version.to_owned()),
        kind: of_its_job.and_then(|it| text(&it["kind"])).unwrap_or_else(|| names.kind.to_owned()),
        namespace: text(&metadata["namespace"])?,
        name: text(&of_its_job.unwrap_or(metadata)["name"])?,
    };
    let sets = each(&object["spec"]["podSets"]).filter_map(|set| set["count"].as_u64());
    let checks = each(&object["status"]["admissionChecks"]).filter(|_| object["status"]["admission"].is_object());
    let report = checks.into_iter().find_map(|check| Report::parse(check["message"].as_str()?));
    let (headline, answers) = report.map(|it| (it.headline, it.answers)).unzip();
    let summary = Summary {
        subject,
        state,
        reason: why.and_then(|it| text(&it["reason"])),
        cause: why.and_then(|it| text(&it["message"])).or(headline.filter(|_| state == State::Waiting)),
        worker: text(&object["status"]["clusterName"]),
        workers: answers.into_iter().flatten().map(WorkerAnswer::from).collect(),
        local_queue: text(&object["spec"]["queueName"]).or_else(|| text(&metadata["labels"][QUEUE_NAME])),
        since: metadata["creationTimestamp"]
            .as_str()
            .and_then(meta::parse_time)
            .filter(|_| state == State::Waiting)
            .map(Moment),
        pods: sets.fold(u64::from(*kind == Kind::Pod), u64::saturating_add).try_into().unwrap_or(u32::MAX),
        ..Summary::default()
    };
    let evicted = each(&object["status"]["conditions"])
        .find(|it| (it["type"] == EVICTED || it["type"] == "DisruptionTarget") && it["status"] == "True");
    Some(Account {
        summary,
        priority: object["spec"]["priority"].as_i64().and_then(|it| it.try_into().ok()),
        nodes: Vec::from_iter(text(&object["spec"]["nodeName"])),
        eviction: evicted
            .and_then(|it| text(&it["message"]))
            .map(|message| Eviction { message, ..Eviction::default() }),
        ..Account::default()
    })
}

/// What an object records of itself. Failing that, what its Workloads or groups do, or else its pods.
pub fn explain(asked: &Record, all: &[Record]) -> Vec<Account> {
    let uid = |object: &'_ Value| text(&object["metadata"]["uid"]);
    // A pod of a queued job is charged through its Job's Workload, and a JobSet's pods are its Jobs'.
    let mut family = BTreeSet::from_iter(uid(&asked.1));
    let is_in = |family: &BTreeSet<String>, object: &Value| owners(object).any(|owner| family.contains(owner));
    family.extend(Vec::from_iter(
        all.iter().filter(|(kind, it)| *kind == Kind::Job && is_in(&family, it)).filter_map(|(_, it)| uid(it)),
    ));
    let pods = || all.iter().filter(|(kind, it)| *kind == Kind::Pod && is_in(&family, it));
    let named =
        pods().flat_map(|(_, pod)| [POD_GROUP, GROUP_NAME].map(|key| text(&pod["metadata"]["annotations"][key])));
    let groups = BTreeSet::from_iter(named.flatten());
    let parents = BTreeSet::from_iter(owners(&asked.1).map(str::to_owned));
    let is_its = |(kind, object): &&Record| match kind {
        Kind::Workload => is_in(&family, object) || is_in(&parents, object),
        Kind::Pod | Kind::Job => false,
        _ => is_in(&family, object) || text(&object["metadata"]["name"]).is_some_and(|name| groups.contains(&name)),
    };
    let own = account(asked)
        .filter(|it| asked.0 != Kind::Pod || it.summary.state != State::Waiting || it.summary.cause.is_some());
    let candidates = [
        Vec::from_iter(own),
        all.iter().filter(is_its).filter_map(account).collect(),
        pods().filter_map(account).collect(),
        Vec::from_iter(account(asked).or_else(|| account_with(asked, bare_standing(asked)?))),
    ];
    candidates.into_iter().find(|accounts| !accounts.is_empty()).unwrap_or_default()
}

/// The Workloads and groups that have not ended.
pub fn status(all: &[Record]) -> Vec<Summary> {
    let accounts = all.iter().filter(|(kind, _)| ![Kind::Pod, Kind::Job].contains(kind)).filter_map(account);
    let mut jobs = Vec::from_iter(accounts.map(|it| it.summary).filter(|it| it.state != State::Ended));
    jobs.sort_by_cached_key(|it| (it.state, it.since, it.subject.clone()));
    jobs
}
