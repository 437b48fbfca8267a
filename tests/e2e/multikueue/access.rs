//! Kubeconfigs.

use super::*;

#[test]
fn a_kubeconfig_is_vetted_and_followed_in_a_secret_or_a_file_and_never_shown() {
    let fleet = Fleet::new([1, 1], "");
    let (home, good) = (&fleet.home, Manifest(fleet.kubeconfig(0)));
    let token = good.0["users"][0]["user"]["token"].as_str().unwrap().to_owned();
    let says = |cluster: &str, reason: &str, part: &str| {
        let look = || home.get("MultiKueueCluster", cluster);
        let status = until(look, |it| state(it, "Active") == reason && message(it, "Active").contains(part));
        assert!(!status.to_string().contains(&token));
    };
    let mark = format!("{}.ran", home.cluster.write(""));
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [mark]});
    for (field, value) in [
        ("users.0.user.exec", exec),
        ("users.0.user.tokenFile", json!(home.cluster.write(&token))),
        ("clusters.0.cluster.insecure-skip-tls-verify", json!(true)),
    ] {
        fleet.store("worker1-secret", &good.clone().set(field, value).0.to_string());
        says("worker1", "False InsecureKubeConfig", &field.replace(".0.", "[0]."));
    }
    assert!(!std::fs::exists(mark).unwrap());
    assert_says(&home.reaches("AdmissionCheck", &home.name, "Active", "True SomeActiveClusters"), "worker1");
    fleet.store("worker1-secret", &format!("token: [{token}"));
    says("worker1", "False BadKubeConfig", "not valid YAML");
    fleet.store("worker1-secret", &good.clone().set("users.0.user.token", format!("{token}x")).0.to_string());
    says("worker1", "False ClientConnectionFailed", "Unauthorized");

    home.cluster.kubectl(&["delete", "secret/worker2-secret", "-n", HOME]);
    says("worker2", "False BadKubeConfig", "Secret muster-system/worker2-secret does not exist");
    home.reaches("AdmissionCheck", &home.name, "Active", "False NoUsableClusters");
    home.create(job("train", 1, 1));
    home.waits_saying("train", "Inactive clusters: [worker1 worker2]");

    let file = home.cluster.write("");
    home.patch("MultiKueueCluster", "worker1", json!({"spec": Fleet::cluster("", "Path", &file).0["spec"]}));
    says("worker1", "False BadKubeConfig", "one document");
    std::fs::write(&file, good.0.to_string()).unwrap();
    fleet.workers[0].runs("train", 1);
    assert!(!home.cluster.log().contains(&token));
}
