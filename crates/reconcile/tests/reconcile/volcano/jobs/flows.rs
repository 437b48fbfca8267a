//! JobFlows.

use super::*;

/// `b` and `c` follow `a`, and `d` follows both.
fn diamond(retention: &str, template: Value) -> Site {
    let mut site = Site::new("n");
    let steps = [("a", &[][..]), ("b", &["a"]), ("c", &["a"]), ("d", &["b", "c"])];
    for (name, _) in steps {
        site.put(Kind::JobTemplate, name, json!({"spec": with(json!({"tasks": [task("t", 1)]}), template.clone())}));
    }
    let steps = steps.map(|(name, targets)| json!({"name": name, "dependsOn": {"targets": targets}}));
    site.put(Kind::JobFlow, "f", json!({"spec": {"flows": steps, "jobRetainPolicy": retention}}));
    site
}

fn status(site: &mut Site) -> Value {
    site.settle();
    site.get(Kind::JobFlow, "f")["status"].take()
}

#[test]
fn each_job_starts_once_when_its_targets_have_completed() {
    let cases = [
        ("retain", json!({}), "f-a f-b f-c f-d"),
        ("delete", json!({}), ""),
        ("retain", json!({"ttlSecondsAfterFinished": 0}), ""),
    ];
    for (retention, template, left) in cases {
        let mut site = diamond(retention, template);
        for (ending, starting) in [("f-a", "f-b-t-0 f-c-t-0"), ("f-b", ""), ("f-c", "f-d-t-0"), ("f-d", "")] {
            assert_eq!(status(&mut site)["state"]["phase"], "Running");
            site.restart();
            assert_eq!(site.creations(|site| site.finish(ending)), starting);
        }
        let status = status(&mut site);
        assert_eq!(
            (&status["state"]["phase"], &status["completedJobs"]),
            (&json!("Succeed"), &json!(["f-a", "f-b", "f-c", "f-d"]))
        );
        assert_eq!(site.names(Kind::VolcanoJob), left);
        site.is_at_rest();
    }
}

#[test]
fn a_job_names_its_flow_and_template_and_its_failure_ends_the_flow() {
    let mut site = diamond("delete", json!({}));
    site.settle();
    let (metadata, marks) = (
        site.get(Kind::VolcanoJob, "f-a")["metadata"].take(),
        json!({"volcano.sh/createdByJobFlow": "team.f", "volcano.sh/createdByJobTemplate": "team.a"}),
    );
    assert_eq!([&metadata["labels"], &metadata["annotations"]], [&marks; 2]);
    assert_eq!(site.get(Kind::JobTemplate, "a")["status"], json!({"jobDependsOnList": ["f-a"]}));
    site.fail("f-a-t-0", 1);
    let status = status(&mut site);
    assert_eq!((&status["state"]["phase"], &status["failedJobs"]), (&json!("Failed"), &json!(["f-a"])));
    assert_eq!(site.names(Kind::VolcanoJob), "f-a");
}

#[test]
fn a_missing_template_is_told_and_waited_for() {
    let mut site = diamond("retain", json!({}));
    let template = site.get(Kind::JobTemplate, "a");
    site.delete(Kind::JobTemplate, "a");
    site.warns("MissingTemplate", "JobTemplate a does not exist");
    assert_eq!(site.creations(|site| site.put(Kind::JobTemplate, "a", template)), "f-a-t-0");
}
