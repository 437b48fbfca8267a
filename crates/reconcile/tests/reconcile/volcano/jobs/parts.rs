//! What a Job has beside its pods, and changes of its size.

use muster_reconcile::{Action, Fixture};

use super::*;

const HOSTS: Kind = Kind::Fixture(Fixture::ConfigMap);
const SERVICE: Kind = Kind::Fixture(Fixture::Service);
const SECRET: Kind = Kind::Fixture(Fixture::Secret);
const CLAIM: Kind = Kind::Fixture(Fixture::Claim);

#[test]
fn scaling_takes_the_highest_indexes_refreshes_the_hosts_and_is_no_eviction() {
    let mut site = Site::new("n");
    site.job(
        "j",
        json!({"plugins": {"svc": []}, "policies": policy("PodEvicted", "RestartJob"), "tasks": [task("a", 3)]}),
    );
    for (size, made) in [(5, "j-a-3 j-a-4"), (2, ""), (3, "j-a-2")] {
        let scale = |site: &mut Site| site.edit(Kind::VolcanoJob, "j", json!({"spec": {"tasks": [task("a", size)]}}));
        assert_eq!([site.creations(scale), site.state("j")], [made, "Running 0"]);
        assert_eq!(
            (site.bound("j"), site.get(HOSTS, "j-svc")["data"]["VC_A_NUM"].take()),
            (size as usize, json!(size.to_string()))
        );
        assert_eq!(site.all(Kind::PodGroup).next().unwrap().1["spec"]["minMember"], size);
    }
}

#[test]
fn the_plugins_objects_come_before_the_pods_and_the_secret_is_only_ever_created() {
    let mut site = Site::new("n");
    site.job("j", json!({"plugins": {"mpi": []}, "tasks": [task("master", 1)]}));
    let resources = site.status("j")["controlledResources"].take();
    assert_eq!(resources, json!({"plugin-mpi": "mpi", "plugin-ssh": "ssh", "plugin-svc": "svc"}));
    let position = |kind| site.writes.iter().position(|write| write.target.kind == kind).unwrap();
    assert!([HOSTS, SERVICE, SECRET].into_iter().all(|kind| position(kind) < position(Kind::TaskPod)));

    site.command("j", "RestartJob");
    site.settle();
    site.restart();
    site.finish("j");
    assert_eq!([site.state("j"), site.names(HOSTS), site.names(SERVICE)], ["Completed 1", "", ""]);
    let of_the_secret =
        Vec::from_iter(site.writes.iter().filter(|write| write.target.kind == SECRET).map(|write| &write.action));
    assert!(matches!(of_the_secret[..], [Action::CreateWithKeyPair(_)]), "{of_the_secret:?}");
    site.is_at_rest();
}

#[test]
fn what_is_not_the_jobs_is_neither_changed_nor_deleted() {
    let mut site = Site::new("n");
    site.put(SERVICE, "j", json!({}));
    site.put(HOSTS, "j-svc", json!({"data": {"mine": "yes"}}));
    site.job("j", json!({"plugins": {"svc": []}, "tasks": [task("a", 1)]}));
    site.explains("j", "FailedCreate", "ConfigMap j-svc exists, and is not this Job's");
    assert_eq!(site.get(HOSTS, "j-svc")["data"], json!({"mine": "yes"}));

    site.delete(HOSTS, "j-svc");
    site.pass(Duration::from_secs(20));
    site.finish("j");
    assert_eq!([site.state("j"), site.names(SERVICE)], ["Completed 0", "j"]);
}

#[test]
fn a_claim_is_created_once_and_named_in_the_spec_and_a_missing_one_is_told() {
    let mut site = Site::new("n");
    let volumes = json!([{"mountPath": "/out", "volumeClaim": {"accessModes": ["ReadWriteMany"]}}, {"mountPath": "/in", "volumeClaimName": "data"}]);
    site.job("j", json!({"volumes": volumes, "tasks": [task("a", 1)]}));
    let made = site.names(CLAIM);
    site.restart();
    site.put(Kind::PersistentVolumeClaim, &made, json!({}));
    site.explains("j", "PVCError", "data does not exist");

    assert_eq!(site.creations(|site| site.put(Kind::PersistentVolumeClaim, "data", json!({}))), "j-a-0");
    assert_eq!((made.len(), site.names(CLAIM)), ("j-pvc-".len() + 12, made.clone()));
    assert_eq!(site.get(Kind::VolcanoJob, "j")["spec"]["volumes"][0]["volumeClaimName"], made);
    let pod = site.get(Kind::Pod, "j-a-0")["spec"].take();
    assert_eq!(pod["volumes"][0]["persistentVolumeClaim"]["claimName"], made);
    assert_eq!(pod["containers"][0]["volumeMounts"][1], json!({"name": pod["volumes"][1]["name"], "mountPath": "/in"}));
}
