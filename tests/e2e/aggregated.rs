//! Muster serves the versions of `scheduling.k8s.io` that the API server lacks.
//!
//! It is one test, as it needs a control plane of its own.

use std::process::Command;

use futures::{AsyncBufReadExt, StreamExt, TryStreamExt};
use http::Method;
use http_body_util::BodyExt;
use muster_sandbox::Process;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::fixture::*;

const JSON: &str = "application/json";
const MERGE: &str = "application/merge-patch+json";
const STRATEGIC: &str = "application/strategic-merge-patch+json";
/// The certificate is renewed while the test runs.
const CONFIG: &str = "{certificateLifetime: 45s, leaseDuration: 6s}";

fn manifest(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": format!("scheduling.k8s.io/{version}"), "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// The same group in the words of each version.
fn group(version: &str, name: &str, pods: u32) -> Value {
    let mut spec = match version {
        "v1alpha2" => {
            json!({"podGroupTemplateRef": {"workload": {"workloadName": "w", "podGroupTemplateName": "t"}}, "disruptionMode": "PodGroup"})
        }
        _ => json!({"workloadRef": {"workloadName": "w", "templateName": "t"}, "disruptionMode": {"all": {}}}),
    };
    spec["schedulingPolicy"] = json!({"gang": {"minCount": pods}});
    manifest(version, "PodGroup", name, spec)
}

fn path(w: &World, version: &str, tail: &str) -> String {
    format!("/apis/scheduling.k8s.io/{version}/namespaces/{}/{tail}", w.name)
}

fn exchange(client: &kube::Client, request: http::request::Builder, body: String) -> Reply {
    block_on(async {
        let (head, body) = client.send(request.body(body.into_bytes().into()).unwrap()).await.unwrap().into_parts();
        let warnings = head.headers.get_all("warning").iter().map(|text| text.to_str().unwrap().to_owned());
        let body = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
        Reply { code: head.status.as_u16(), body, warnings: warnings.collect() }
    })
}

fn send(w: &World, method: Method, path: &str, media_type: &str, body: &Value) -> Reply {
    let request = http::Request::builder().method(method).uri(path).header("content-type", media_type);
    exchange(&w.cluster.client, request, body.to_string())
}

fn get(w: &World, version: &str, tail: &str) -> Value {
    exchange(&w.cluster.client, http::Request::get(path(w, version, tail)), String::new()).body
}

fn apply(w: &World, object: &Value, flags: &[&str]) -> Result<String, String> {
    w.cluster.try_kubectl(&[&["apply", "-n", &w.name, "-f", &w.cluster.write(&object.to_string())], flags].concat())
}

/// The versions whose APIServices are Muster's.
fn registered(cluster: &Cluster) -> String {
    cluster.kubectl(&["get", "apiservices", "-l=muster.dev/aggregated=true", "-o=jsonpath={.items[*].spec.version}"])
}

fn each_version_is_applied_and_read_in_every_other(w: &World) {
    for version in AGGREGATED_VERSIONS {
        assert_says(&apply(w, &group(version, version, 2), &[]).unwrap(), "created");
        assert_says(&apply(w, &group(version, version, 2), &[]).unwrap(), "unchanged");
        assert_says(&apply(w, &group(version, version, 3), &[]).unwrap(), "configured");
        for other in AGGREGATED_VERSIONS {
            let (read, expected) = (get(w, other, &format!("podgroups/{version}")), group(other, version, 3));
            assert_eq!((&read["apiVersion"], &read["spec"]), (&expected["apiVersion"], &expected["spec"]));
        }
        let templates = json!({"podGroupTemplates": [{"name": "t", "schedulingPolicy": {"basic": {}}}]});
        let [first, second] = [(); 2].map(|()| {
            apply(w, &manifest(version, "Workload", version, templates.clone()), &["--server-side"]).unwrap();
            get(w, version, &format!("workloads/{version}"))
        });
        assert_eq!((&first["spec"], &first), (&templates, &second));
        assert!(!first.to_string().contains("scheduling.muster.dev"), "{first}");
    }
    let origin = json!({"workloadName": "w", "templateName": "t"});
    let composite = json!({"workloadRef": origin, "schedulingPolicy": {"gang": {"minGroupCount": 2}}});
    apply(w, &manifest("v1alpha3", "CompositePodGroup", "tree", composite), &[]).unwrap();
    assert_eq!(get(w, "v1beta1", "compositepodgroups/tree")["code"], 404);
    assert_says(&w.cluster.kubectl(&["get", "-n", &w.name, "mpg", "-o=name"]), "scheduling.muster.dev/v1alpha2");
}

fn lists_come_in_pages_tables_and_metadata(w: &World) {
    let page = get(w, "v1alpha2", "podgroups?limit=2");
    assert_eq!(
        (&page["apiVersion"], &page["items"][1]["spec"]["disruptionMode"]),
        (&json!("scheduling.k8s.io/v1alpha2"), &json!("PodGroup"))
    );
    let rest = get(w, "v1alpha2", &format!("podgroups?continue={}", page["metadata"]["continue"].as_str().unwrap()));
    assert_eq!(name(&rest["items"][0]), "v1beta1");
    let table = w.cluster.kubectl(&["get", "podgroups", "-A", "--field-selector=metadata.name=v1beta1"]);
    assert!(table.contains("MIN") && table.lines().count() == 2, "{table}");
    let metadata =
        "application/vnd.kubernetes.protobuf,application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
    let request = http::Request::get(path(w, "v1beta1", "workloads")).header("accept", metadata);
    assert_eq!(exchange(&w.cluster.client, request, String::new()).body["items"][0]["kind"], "PartialObjectMetadata");
    let explained = ["explain", "podgroups.spec", "--api-version=scheduling.k8s.io/v1alpha2"];
    assert_says(&w.cluster.kubectl(&explained), "podGroupTemplateRef");
    assert_says(
        &w.cluster.kubectl(&["get", "--raw=/apis/scheduling.k8s.io"]),
        r#""preferredVersion":{"groupVersion":"scheduling.k8s.io/v1","#,
    );
}

fn a_watch_speaks_its_version_and_ends_with_its_client(w: &World) {
    let watches = || {
        let metrics = w.cluster.kubectl(&["get", "--raw=/metrics"]);
        let is_storage = |line: &&str| {
            ["apiserver_longrunning_requests", "scheduling.muster.dev", r#""podgroups""#, r#"scope="resource""#]
                .iter()
                .all(|part| line.contains(part))
        };
        metrics.lines().find(is_storage).and_then(|line| line.rsplit(' ').next()).map(str::to_owned)
    };
    let streams = AGGREGATED_VERSIONS.map(|version| {
        let request = http::Request::get(path(w, version, "podgroups?watch=1&fieldSelector=metadata.name%3Dseen"));
        let reply = block_on(w.cluster.client.send(request.body(Vec::new().into()).unwrap())).unwrap();
        let chunks = reply.into_body().into_data_stream().map_err(std::io::Error::other);
        (version, chunks.into_async_read().lines())
    });
    eventually(watches, Some("3".to_owned()));
    send(w, Method::POST, &path(w, "v1beta1", "podgroups"), JSON, &group("v1beta1", "seen", 1));
    let options = json!({"apiVersion": "scheduling.k8s.io/v1beta1", "kind": "DeleteOptions"});
    assert_eq!(send(w, Method::DELETE, &path(w, "v1beta1", "podgroups/seen"), JSON, &options).code, 200);
    for (version, mut lines) in streams {
        let mut next = || serde_json::from_str::<Value>(&block_on(lines.next()).unwrap().unwrap()).unwrap();
        let added = next();
        assert_eq!((&added["type"], &added["object"]["spec"]), (&json!("ADDED"), &group(version, "", 1)["spec"]));
        until(next, |event| event["type"] == "DELETED");
    }
    eventually(watches, Some("0".to_owned()));
}

fn mistakes_are_refused_in_the_callers_words(w: &World) {
    for (version, field, value) in [
        ("v1alpha2", "workloadRef", json!({"workloadName": "w", "templateName": "t"})),
        ("v1alpha2", "prioirty", json!(1)),
        ("v1beta1", "podGroupTemplateRef", json!({})),
    ] {
        let mut wrong = group(version, "wrong", 1);
        wrong["spec"][field] = value;
        for flags in [&[][..], &["--server-side"]] {
            let refusal = apply(w, &wrong, flags).unwrap_err();
            assert!(refusal.contains(field) && !refusal.contains("muster.dev"), "{refusal}");
        }
        let lenient = send(w, Method::POST, &path(w, version, "podgroups?dryRun=All"), JSON, &wrong);
        assert_eq!((lenient.code, lenient.warnings), (201, vec![format!(r#"299 - "unknown field \"spec.{field}\"""#)]));
    }
    let (mut wrong, groups) = (group("v1alpha2", "wrong", 1), path(w, "v1alpha2", "podgroups"));
    wrong["spec"]["podGroupTemplateRef"]["workload"]["podGroupTemplateName"] = json!("No");
    assert_says(
        send(w, Method::POST, &groups, JSON, &wrong).refusal(),
        r#"PodGroup.scheduling.k8s.io "wrong" is invalid: spec.podGroupTemplateRef.workload.podGroupTemplateName"#,
    );
    assert_eq!(send(w, Method::POST, &groups, JSON, &group("v1beta1", "wrong", 1)).code, 400);
    assert_eq!(send(w, Method::POST, &groups, "application/vnd.kubernetes.protobuf", &wrong).code, 415);
    assert_eq!(get(w, "v1alpha2", "podgroups/wrong")["message"], r#"podgroups.scheduling.k8s.io "wrong" not found"#);
}

fn an_older_version_keeps_what_it_cannot_show(w: &World) {
    let mut new = group("v1beta1", "new", 1);
    new["spec"]["preemptionPolicy"] = json!("Never");
    apply(w, &new, &["--server-side"]).unwrap();
    apply(w, &group("v1alpha2", "new", 2), &["--server-side"]).unwrap();
    let (at, stale) = (path(w, "v1alpha2", "podgroups/new"), get(w, "v1alpha2", "podgroups/new"));
    assert_eq!(stale["spec"], group("v1alpha2", "new", 2)["spec"]);
    let grow = json!([{"op": "replace", "path": "/spec/schedulingPolicy/gang/minCount", "value": 4}]);
    for (method, media_type, body) in [
        (Method::PUT, JSON, group("v1alpha2", "new", 3)),
        (Method::PATCH, "application/json-patch+json", grow),
        (Method::PATCH, MERGE, json!({"metadata": {"labels": {"a": "b"}}})),
        (Method::PATCH, STRATEGIC, json!({"spec": {"disruptionMode": "PodGroup"}})),
    ] {
        let reply = send(w, method, &at, media_type, &body);
        assert_eq!(reply.code, 200, "{reply:?}");
    }
    assert_eq!(send(w, Method::PUT, &at, JSON, &stale).code, 409);
    let condition = json!({"type": "PodGroupScheduled", "status": "True", "reason": "Done", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"});
    send(w, Method::PATCH, &format!("{at}/status"), STRATEGIC, &json!({"status": {"conditions": [condition]}}));
    let read = get(w, "v1beta1", "podgroups/new");
    new["spec"]["schedulingPolicy"]["gang"]["minCount"] = json!(4);
    assert_eq!((&read["spec"], &read["metadata"]["labels"]), (&new["spec"], &json!({"a": "b"})));
    assert_says(&read["status"].to_string(), r#""type":"PodGroupInitiallyScheduled""#);
}

fn roles_decide_who_may_call(w: &World) {
    const USER: &str = "--as=kueue-batch-user-role";
    assert_says(&apply(w, &group("v1alpha2", "theirs", 1), &[USER]).unwrap_err(), "forbidden");
    w.user_with("kueue-batch-user-role");
    apply(w, &group("v1alpha2", "theirs", 1), &[USER]).unwrap();
    let status = ["patch", "-n", &w.name, "podgroups/theirs", "--subresource=status", "-p={}", USER];
    assert_says(&w.cluster.try_kubectl(&status).unwrap_err(), "forbidden");
    assert_says(&w.cluster.try_kubectl(&["get", "podgroups", "-A", USER]).unwrap_err(), "forbidden");
}

/// Asks a replica itself to delete a group, with a certificate and key, and in an administrator's name.
fn delete_directly(w: &World, replica: &Replica, identity: Option<(String, String)>) -> u16 {
    let mut config = kube::Config::new(format!("https://{}", replica.endpoint()).parse().unwrap());
    config.accept_invalid_certs = true;
    (config.auth_info.client_certificate, config.auth_info.client_key) = identity.unzip();
    let request = http::Request::delete(path(w, "v1beta1", "podgroups/v1beta1"));
    let request = request.header("x-remote-user", "admin").header("x-remote-group", "system:masters");
    exchange(&block_on(async { config.try_into().unwrap() }), request, String::new()).code
}

fn only_the_front_proxy_is_answered(w: &World, standby: &Replica) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let issue = |name: &str| {
        let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        params.distinguished_name.push(DnType::CommonName, name);
        let certificate = params.signed_by(&key, &authority).unwrap();
        Some((w.cluster.write(&certificate.pem()), w.cluster.write(&key.serialize_pem())))
    };
    let administrator = w.cluster.plane.client_config().auth_info;
    for identity in [None, administrator.client_certificate.zip(administrator.client_key), issue("front-proxy-client")]
    {
        assert_eq!(delete_directly(w, standby, identity), 401);
    }

    let published = "configmap/extension-apiserver-authentication";
    let own =
        w.cluster.kubectl(&["get", "-n=kube-system", published, "-o=jsonpath={.data.requestheader-client-ca-file}"]);
    let both = json!({"data": {"requestheader-client-ca-file": own + &authority.pem()}});
    w.cluster.kubectl(&["patch", "-n=kube-system", published, "-p", &both.to_string()]);
    eventually(|| delete_directly(w, standby, issue("another")), 403);
    assert_eq!(name(&get(w, "v1beta1", "podgroups/v1beta1")), "v1beta1");
    assert_eq!(delete_directly(w, standby, issue("front-proxy-client")), 200);
}

fn bundle(cluster: &Cluster) -> String {
    cluster.kubectl(&["get", "apiservice/v1beta1.scheduling.k8s.io", "-o=jsonpath={.spec.caBundle}"])
}

fn it_steps_aside_for_the_server_and_is_switched_off(w: &World) {
    let (cluster, proxy) = (&w.cluster, Proxy::start(&w.cluster));
    let upgraded =
        r#"{"paths": {"/apis/scheduling.k8s.io/v1beta1/": {}, "/apis/scheduling.k8s.io/v1alpha2/podgroups": {}}}"#;
    proxy.trouble(move |call| (call.path == "/openapi/v2").then_some(Trouble::Say(upgraded)));
    let replica = Launch::new(cluster, "third").config(CONFIG).argument("--aggregated-api").through(&proxy).start();
    eventually(|| registered(cluster), "v1alpha2 v1alpha3");
    until(
        || cluster.log(),
        |log| log.contains("now has that version built in. Its objects stay in scheduling.muster.dev"),
    );

    cluster.kubectl(&["label", "apiservice/v1alpha3.scheduling.k8s.io", "muster.dev/aggregated-"]);
    // That leaves somebody else's APIService with no server, which must not keep Muster from starting.
    replica.signal(Signal::TERM);
    replica.exit().unwrap();
    let off = Launch::new(cluster, "fourth").config(CONFIG).start();
    eventually(|| registered(cluster), "");
    off.signal(Signal::TERM);
    off.exit().unwrap();
    cluster.kubectl(&["delete", "apiservice/v1alpha3.scheduling.k8s.io"]);
    assert_says(&cluster.kubectl(&["get", "-n", &w.name, "mpg", "-o=name"]), "/v1alpha2");
}

fn no_api_service_hinders_the_deletion_of_namespaces(w: &World) {
    let (cluster, config) = (&w.cluster, w.cluster.write("leaseDuration: 2s"));
    let spawn = || {
        let mut command = Command::new(MUSTER);
        command.args(["run", "--local", "--aggregated-api", "--config", &config]);
        cluster.plane.spawn("muster", command.env("KUBECONFIG", cluster.plane.kubeconfig())).unwrap()
    };
    let serving = |local: Process| {
        eventually(|| registered(cluster), AGGREGATED_VERSIONS.join(" "));
        until(|| cluster.try_kubectl(&["get", "--raw", &path(w, "v1beta1", "podgroups/new")]), Result::is_ok).unwrap();
        local
    };

    // As a server with an alpha version of its own has.
    let spec =
        json!({"group": "scheduling.k8s.io", "version": "v1alpha1", "groupPriorityMinimum": 1, "versionPriority": 1});
    let alpha = object("APIService", "v1alpha1.scheduling.k8s.io").set("apiVersion", "apiregistration.k8s.io/v1");
    let alpha = cluster.write(&alpha.set("spec", spec).0.to_string());
    cluster.kubectl(&["create", "-f", &alpha]);
    let stopped = spawn();
    until(|| cluster.log(), |log| log.contains("v1beta1.scheduling.k8s.io is not served"));
    assert_eq!(registered(cluster), "");
    cluster.kubectl(&["delete", "-f", &alpha]);

    let stopped = serving(stopped);
    stopped.signal(Signal::TERM);
    eventually(|| registered(cluster), "");

    serving(spawn()).kill();
    assert_says(&cluster.try_run(MUSTER, &["retire"]).unwrap(), "deleted APIService v1beta1.scheduling.k8s.io");
    assert_eq!(registered(cluster), "");

    // As uninstalling does.
    serving(spawn()).kill();
    cluster.kubectl(&["delete", "validatingwebhookconfiguration/muster"]);
    eventually(|| registered(cluster), "");
}

#[test]
fn the_gang_api_is_served_in_every_version_until_it_is_not_wanted() {
    let (cluster, leader) = with_aggregated_api(CONFIG);
    let standby = Launch::new(&cluster, "second").config(CONFIG).argument("--aggregated-api").start();
    let (w, doomed) = (World::on(&cluster), World::on(&cluster));
    let first_bundle = bundle(&cluster);
    each_version_is_applied_and_read_in_every_other(&w);
    lists_come_in_pages_tables_and_metadata(&w);

    apply(&doomed, &group("v1alpha2", "left", 1), &[]).unwrap();
    doomed.delete("Namespace", &doomed.name);
    a_watch_speaks_its_version_and_ends_with_its_client(&w);
    mistakes_are_refused_in_the_callers_words(&w);
    an_older_version_keeps_what_it_cannot_show(&w);
    roles_decide_who_may_call(&w);
    only_the_front_proxy_is_answered(&w, &standby);
    eventually(|| doomed.get("Namespace", &doomed.name), Value::Null);

    until(|| bundle(&cluster), |bundle| *bundle != first_bundle);
    // Each replica has shown a first certificate and a renewed one.
    until(|| cluster.log().matches("serving the webhooks with").count(), |swaps| *swaps >= 4);
    cluster.hang_up_on_webhooks();
    eventually(|| get(&w, "v1beta1", "podgroups/new")["kind"].take(), "PodGroup");

    standby.signal(Signal::TERM);
    leader.signal(Signal::TERM);
    it_steps_aside_for_the_server_and_is_switched_off(&w);
    no_api_service_hinders_the_deletion_of_namespaces(&w);
}
