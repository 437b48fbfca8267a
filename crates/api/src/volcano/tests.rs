//! What is refused of Jobs and of the kinds that make them, and how schedules are read.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;
use crate::validation::Validate;

fn spec() -> Value {
    let task = |name| json!({"name": name, "replicas": 2, "template": {"spec": {"containers": [{"name": "c", "image": "i"}]}}});
    json!({"tasks": [task("a"), task("b")]})
}

/// `edit` is a path with slashes and then a value in YAML, several times with `;` between.
fn object<T: DeserializeOwned>(spec: Value, edit: &str) -> T {
    let mut object = json!({"metadata": {"name": "j", "namespace": "team"}, "spec": spec});
    for (path, value) in edit.split(';').filter_map(|each| each.trim().split_once(' ')) {
        let field = path.split('/').fold(&mut object, |value, step| match step.parse::<usize>() {
            Ok(index) => &mut value[index],
            Err(_) => &mut value[step],
        });
        *field = serde_saphyr::from_str(value).unwrap();
    }
    serde_json::from_value(object).unwrap()
}

/// Each line is an edit, `=>`, and how its first fault begins.
#[track_caller]
fn refuses<T: DeserializeOwned + Validate>(spec: &Value, old: Option<&T>, table: &str) {
    assert_eq!(object::<T>(spec.clone(), "").validate(old), []);
    for (edit, expected) in table.lines().map(|line| line.split_once(" => ").unwrap()) {
        let faults = object::<T>(spec.clone(), edit).validate(old);
        assert!(faults.first().is_some_and(|fault| fault.to_string().starts_with(expected)), "{edit}: {faults:?}");
    }
}

#[test]
fn a_bad_job_is_refused_by_its_field() {
    let table = "spec/tasks [] => spec.tasks: must list
        spec/minAvailable 5 => spec.minAvailable: 5 is greater
        spec/minAvailable -1 => spec.minAvailable: must be at least 0
        spec/maxRetry -1 => spec.maxRetry:
        spec/ttlSecondsAfterFinished -1 => spec.ttlSecondsAfterFinished:
        spec/runningEstimate soon => spec.runningEstimate:
        spec/tasks/1/name a => spec.tasks[1].name: \"a\" is a duplicate
        spec/tasks/1/name A_b => spec.tasks[1].name:
        spec/tasks/0/replicas -1 => spec.tasks[0].replicas:
        spec/tasks/0/replicas 2147483647 => spec.tasks: must have at most
        spec/tasks/0/minAvailable 3 => spec.tasks[0].minAvailable: 3 is greater
        spec/tasks/0/template null => spec.tasks[0].template: is required
        spec/tasks/0/template/spec/containers [] => spec.tasks[0].template.spec.containers:
        spec/tasks/0/template/spec/containers 3 => spec.tasks[0].template.spec.containers: invalid type
        spec/tasks/0/template/spec/hostname $(x) => spec.tasks[0].template.spec.hostname:
        spec/tasks/0/topologyPolicy restricted => spec.tasks[0].topologyPolicy: needs a whole number
        spec/tasks/0/dependsOn/name [c] => spec.tasks[0].dependsOn.name[0]: there is no task
        spec/tasks/0/dependsOn/name [b]; spec/tasks/1/dependsOn/name [a] => spec.tasks[0].dependsOn: leads into a cycle
        spec/tasks/0/partitionPolicy {totalPartitions: 2, partitionSize: 2} => spec.tasks[0].replicas: must equal
        spec/networkTopology {highestTierAllowed: 1, highestTierName: x} => spec.networkTopology:
        spec/policies [{event: PodFailed, exitCode: 1, action: AbortJob}] => spec.policies[0].exitCode: must not be set
        spec/policies [{exitCode: 0, action: AbortJob}] => spec.policies[0].exitCode: must not be 0
        spec/policies [{action: AbortJob}] => spec.policies[0]: must have an event
        spec/policies [{events: ['*', PodFailed], action: AbortJob}] => spec.policies[0].events: \"*\" must not
        spec/tasks/1/policies [{exitCode: 2, action: AbortJob}, {exitCode: 2, action: AbortJob}] => spec.tasks[1].policies[1].exitCode:
        spec/policies [{event: PodFailed, action: AbortJob}, {event: PodFailed, action: RestartJob}] => spec.policies[1].event:
        spec/plugins/magic [] => spec.plugins[magic]: must be one of
        spec/plugins/pytorch [--port=0] => spec.plugins[pytorch][0]: --port must be a port
        spec/plugins/svc [--nope] => spec.plugins[svc][0]: must be one of the flags
        spec/plugins/mpi [] => spec.plugins[mpi]: its master task
        spec/plugins/ray [] => spec.plugins[ray]: its head task
        spec/volumes [{mountPath: /a}] => spec.volumes[0]: must have either
        spec/volumes [{mountPath: /a, volumeClaimName: x}, {mountPath: /a, volumeClaimName: z}] => spec.volumes[1].mountPath:
        metadata/name a-name-of-sixty-characters-that-leaves-no-room-for-the-tasks => metadata.name: the name of the pod";
    refuses::<Job>(&spec(), None, table);
}

#[test]
fn only_sizes_and_the_priority_may_change() {
    let old: Job = object(spec(), "");
    let table = "spec/queue other => spec.queue: is immutable
        spec/plugins/env [] => spec.plugins: is immutable
        spec/tasks/1/template/spec/containers/0/image new => spec.tasks[1].template.spec.containers[0].image: is immutable
        spec/tasks/0/replicas 0; spec/minAvailable 3 => spec.minAvailable: 3 is greater";
    refuses(&spec(), Some(&old), table);
    let allowed =
        "spec/minAvailable 1; spec/priorityClassName high; spec/tasks/0/replicas 9; spec/tasks/0/minAvailable 1";
    let spelled_out = "spec/queue default; spec/maxRetry 3; spec/tasks/0/maxRetry 3; spec/tasks/0/template/metadata {}";
    for edit in [allowed, spelled_out] {
        assert_eq!(object::<Job>(spec(), edit).validate(Some(&old)), []);
    }
}

#[test]
fn a_bad_cron_job_or_flow_is_refused_by_its_field() {
    let table = "spec/schedule '* * * *' => spec.schedule: must be five
        spec/schedule '60 * * * *' => spec.schedule: the minute
        spec/schedule '* * L * *' => spec.schedule: the day of the month
        spec/schedule '*/0 * * * *' => spec.schedule: the minute
        spec/schedule 'TZ=UTC * * * * *' => spec.schedule: must not hold TZ
        spec/schedule '@every day' => spec.schedule: what follows @every
        spec/timeZone Local => spec.timeZone:
        spec/timeZone ../../etc/passwd => spec.timeZone:
        spec/jobTemplate/spec/minAvailable 9 => spec.jobTemplate.spec.minAvailable:
        metadata/name a-name-of-fifty-three-characters-which-is-one-too-man => metadata.name:";
    refuses::<CronJob>(&json!({"schedule": "@daily", "jobTemplate": {"spec": spec()}}), None, table);
    let table = "spec/flows/1/name a => spec.flows[1].name:
        spec/flows/1/dependsOn/targets [c] => spec.flows[1].dependsOn.targets[0]: there is no step
        spec/flows/0/dependsOn/targets [b] => spec.flows[0].dependsOn: leads into a cycle";
    refuses::<JobFlow>(&json!({"flows": [{"name": "a"}, {"name": "b", "dependsOn": {"targets": ["a"]}}]}), None, table);
}

#[test]
fn schedules_mean_what_they_do_to_cron() {
    // A Friday.
    let start = "2027-01-01T00:00:00Z".parse::<jiff::Timestamp>().unwrap().as_second();
    let cases = [
        ("@yearly", "2028-01-01T00:00"),
        ("@monthly", "2027-02-01T00:00"),
        ("@weekly", "2027-01-03T00:00"),
        ("@midnight", "2027-01-02T00:00"),
        ("@every 1h30m", "2027-01-01T01:30"),
        ("5/20 * * * *", "2027-01-01T00:05"),
        ("*/90 * * * *", "2027-01-01T01:00"),
        ("0 9 ? * mon-WED", "2027-01-04T09:00"),
        ("0 0 15 * sat", "2027-01-02T00:00"),
        ("0 0 29 feb *", "2028-02-29T00:00"),
    ];
    for (text, expected) in cases {
        let schedule = Schedule::parse(text, None).unwrap();
        assert_eq!(schedule.spell(schedule.next_after(start).unwrap()), format!("{expected}:00Z"), "{text}");
    }
    assert_eq!(Schedule::parse("0 0 30 2 *", None).unwrap().next_after(start), None);
}
