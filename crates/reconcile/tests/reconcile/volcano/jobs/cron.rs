//! CronJobs on the virtual clock.

use muster_reconcile::Action;
use muster_translate::meta;

use super::*;

const MINUTE: Duration = Duration::from_secs(60);

fn cron(start: &str, spec: Value) -> Site {
    let mut site = Site::new("n");
    site.now = meta::parse_time(start).unwrap();
    site.put(
        Kind::CronJob,
        "c",
        json!({"spec": with(json!({"jobTemplate": {"spec": {"tasks": [task("a", 1)]}}}), spec)}),
    );
    site
}

/// The times, without their year, of all Jobs that were ever created.
fn runs(site: &Site) -> Vec<String> {
    let time = |action: &Action| match action {
        Action::Create(job) => {
            Some(job["metadata"]["annotations"]["volcano.sh/cronjob-scheduled-timestamp"].as_str()?[5..].to_owned())
        }
        _ => None,
    };
    site.writes
        .iter()
        .filter(|write| write.target.kind == Kind::VolcanoJob)
        .filter_map(|write| time(&write.action))
        .collect()
}

fn in_new_york(start: &str, schedule: &str, hours: u32) -> Vec<String> {
    let mut site = cron(start, json!({"schedule": schedule, "timeZone": "America/New_York"}));
    for _ in 0..hours * 3 {
        site.pass(20 * MINUTE);
        site.restart();
    }
    runs(&site)
}

#[test]
fn when_the_clocks_go_forward_a_skipped_time_runs_after_the_gap() {
    assert_eq!(
        in_new_york("2027-03-13T00:00:00Z", "30 2 * * *", 60),
        ["03-13T02:30:00-05:00", "03-14T03:00:00-04:00", "03-15T02:30:00-04:00"]
    );
    assert_eq!(
        in_new_york("2027-03-14T05:30:00Z", "@hourly", 3),
        ["03-14T01:00:00-05:00", "03-14T03:00:00-04:00", "03-14T04:00:00-04:00"]
    );
}

#[test]
fn when_the_clocks_go_back_a_repeated_time_runs_once() {
    assert_eq!(
        in_new_york("2027-11-06T00:00:00Z", "30 1 * * *", 60),
        ["11-06T01:30:00-04:00", "11-07T01:30:00-04:00", "11-08T01:30:00-05:00"]
    );
    assert_eq!(
        in_new_york("2027-11-07T04:30:00Z", "@hourly", 3),
        ["11-07T01:00:00-04:00", "11-07T01:00:00-05:00", "11-07T02:00:00-05:00"]
    );
}

#[test]
fn a_restart_after_any_write_neither_skips_nor_doubles_a_run() {
    let template = json!({"spec": {"ttlSecondsAfterFinished": 0}});
    let mut site = cron(
        "2027-01-01T00:00:30Z",
        json!({"schedule": "* * * * *", "successfulJobsHistoryLimit": 0, "jobTemplate": template}),
    );
    for _ in 0..3 {
        site.now = site.now + MINUTE;
        for _ in 0..2 {
            while site.write(1) > 0 {
                site.restart();
            }
            site.all(Kind::Pod)
                .map(|(name, _)| name.to_owned())
                .collect::<Vec<_>>()
                .iter()
                .for_each(|pod| site.succeed(pod));
        }
    }
    assert_eq!(runs(&site), ["01-01T00:01:00Z", "01-01T00:02:00Z", "01-01T00:03:00Z"]);
    assert_eq!(site.names(Kind::VolcanoJob), "");
    let status = site.get(Kind::CronJob, "c")["status"].take();
    assert_eq!(
        status,
        json!({"lastScheduleTime": "2027-01-01T00:03:00Z", "lastSuccessfulTime": "2027-01-01T00:03:30Z"})
    );
}

#[test]
fn the_concurrency_policies_in_both_spellings() {
    for (policy, made, left) in [("Allow", 3, 3), ("Forbid", 1, 1), ("Replace", 3, 1)] {
        for spelling in [policy.to_owned(), format!("{policy}Concurrent")] {
            let mut site =
                cron("2027-01-01T00:00:30Z", json!({"schedule": "* * * * *", "concurrencyPolicy": spelling}));
            site.pass(3 * MINUTE);
            let active = site.get(Kind::CronJob, "c")["status"]["active"].as_array().unwrap().len();
            assert_eq!(
                (runs(&site).len(), site.all(Kind::VolcanoJob).count(), active),
                (made, left, left),
                "{spelling}"
            );
        }
    }
}

#[test]
fn a_forbidden_run_starts_late_unless_its_deadline_has_passed() {
    for (deadline, expected) in [(45, &["01-01T00:01:00Z", "01-01T00:03:00Z"][..]), (20, &["01-01T00:01:00Z"])] {
        let spec = json!({"schedule": "* * * * *", "concurrencyPolicy": "Forbid", "startingDeadlineSeconds": deadline});
        let mut site = cron("2027-01-01T00:00:30Z", spec);
        site.pass(3 * MINUTE);
        site.finish("c-");
        site.settle();
        assert_eq!(runs(&site), expected);
    }
}

#[test]
fn of_the_runs_that_were_missed_only_the_latest_starts() {
    let mut site = cron("2027-01-01T00:00:30Z", json!({"schedule": "@every 10m", "suspend": true}));
    site.pass(24 * 60 * MINUTE + MINUTE);
    assert_eq!(runs(&site), [""; 0]);
    site.edit(Kind::CronJob, "c", json!({"spec": {"suspend": false}}));
    site.warns("TooManyMissedTimes", "only that of");
    assert_eq!(runs(&site), ["01-02T00:00:30Z"]);
}

#[test]
fn the_oldest_of_each_outcome_are_deleted() {
    let mut site = cron("1970-01-20T00:00:30Z", json!({"schedule": "* * * * *", "successfulJobsHistoryLimit": 2}));
    for (minute, code) in (27361..).zip([0, 1, 0, 0, 1]) {
        site.pass(MINUTE);
        let pod = format!("c-{minute}-a-0");
        if code == 0 { site.succeed(&pod) } else { site.fail(&pod, code) }
    }
    assert_eq!(site.names(Kind::VolcanoJob), "c-27363 c-27364 c-27365");
}
