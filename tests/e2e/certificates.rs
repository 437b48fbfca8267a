//! The webhooks' certificate changes, and no review fails.

use std::collections::BTreeSet;

use k8s_openapi::ByteString;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use crate::fixture::*;

const SERVING: &str = "serving the webhooks with the Secret's certificate";

fn is_reviewed(w: &World) -> bool {
    w.rehearse(job("probe", 1, 1)).body["spec"]["suspend"] == true
}

/// Waits for this many more swaps of a certificate. Each review goes over a new connection, to the next replica.
fn swap_unnoticed(w: &World, swaps: usize) {
    let count = || w.cluster.log().matches(SERVING).count();
    let wanted = count() + swaps;
    until(
        || {
            let seen = count();
            w.cluster.hang_up_on_webhooks();
            // The API server may not have noticed yet that its last connection is closed.
            let reply = w.rehearse(job("probe", 1, 1));
            assert!(!reply.body.to_string().contains("certificate"), "{}", reply.body);
            until(|| is_reviewed(w), |is_reviewed| *is_reviewed);
            seen
        },
        |seen| *seen >= wanted,
    );
}

/// As cert-manager would, from a new authority.
fn put_certificate(cluster: &Cluster) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
    let (authority, key) =
        (CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap(), KeyPair::generate().unwrap());
    let certificate =
        CertificateParams::new([format!("muster-webhook.{HOME}.svc")]).unwrap().signed_by(&key, &authority);
    let [ca, certificate, key] =
        [authority.pem(), certificate.unwrap().pem(), key.serialize_pem()].map(|text| ByteString(text.into()));
    let patch = json!({"data": {"ca.crt": ca, "tls.crt": certificate, "tls.key": key}});
    cluster.kubectl(&["patch", "-n", HOME, "secret/muster-webhook-tls", "-p", &patch.to_string()]);
}

#[test]
fn certificates_are_renewed_and_replaced_without_a_restart() {
    let cluster = Cluster::installed();
    let w = World::on(&cluster);
    let launch = |pod| Launch::new(&cluster, pod).config("certificateLifetime: 45s").log_level("trace");
    let stored = |key: &str| {
        cluster.kubectl(&[
            "get",
            "-n",
            HOME,
            "secret/muster-webhook-tls",
            &format!(r"-o=jsonpath={{.data.tls\.{key}}}"),
        ])
    };
    let mut keys = BTreeSet::new();

    let issuers = ["a", "b"].map(|pod| launch(pod).start());
    keys.insert(stored("key"));
    swap_unnoticed(&w, 2);
    keys.insert(stored("key"));
    issuers.iter().for_each(|replica| replica.signal(Signal::TERM));
    issuers.iter().for_each(|replica| replica.exit().unwrap());

    let _readers = ["c", "d"].map(|pod| launch(pod).argument("--certificate=external").start());
    for _ in 0..2 {
        put_certificate(&cluster);
        swap_unnoticed(&w, 2);
        keys.insert(stored("key"));
    }

    assert_eq!(keys.len(), 4);
    w.create(workload("converted", 1, 1));
    cluster.hang_up_on_webhooks();
    let old = || cluster.try_kubectl(&["get", "-n", &w.name, "workloads.v1beta1.kueue.x-k8s.io", "converted"]);
    until(old, Result::is_ok).unwrap();
    let log = cluster.log();
    assert!(!log.contains("PRIVATE KEY") && !log.contains("eyJhbGci") && keys.iter().all(|key| !log.contains(key)));

    let before = stored("crt");
    cluster.kubectl(&[
        "patch",
        "-n",
        HOME,
        "secret/muster-webhook-tls",
        "-p",
        r#"{"stringData": {"tls.key": "damaged"}}"#,
    ]);
    until(|| cluster.log(), |log| log.contains("holds no certificate with its key"));
    swap_unnoticed(&w, 0);
    assert_eq!(stored("crt"), before);
}
