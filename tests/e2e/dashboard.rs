//! `muster dashboard`, in a real browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use crate::fixture::*;

const ROWS: &str = "#list tbody th a";

struct Dashboard {
    process: Child,
    url: String,
}

impl Dashboard {
    /// Of a world's namespace. `credentials` is the flag for a kubeconfig, if not the administrator's.
    fn start(w: &World, address: &str, credentials: Option<&str>) -> Self {
        let mut command = Command::new(MUSTER);
        command.args(["dashboard", "-n", &w.name, "--listen", address]).args(credentials);
        command.env("KUBECONFIG", w.cluster.plane.kubeconfig()).env_remove("HTTPS_PROXY").env_remove("https_proxy");
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url }
    }

    fn address(&self) -> String {
        self.url.trim_start_matches("http://").trim_end_matches('/').to_owned()
    }

    fn reply_to(&self, request: &str, host: &str) -> String {
        let (mut stream, mut reply) = (TcpStream::connect(self.address()).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply
    }

    fn browse(&self) -> Browser {
        let mut browser = Browser::start();
        browser.open(&self.url);
        browser
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn the_keyboard_leads_from_a_search_to_an_explanation_and_both_pages_are_live() {
    let w = World::empty().preempting(2, 16, |queue| queue).live();
    let dashboard = Dashboard::start(&w, "127.0.0.1:0", None);
    let (mut page, job_named) = (dashboard.browse(), |name: &str| format!("{}/{name}", w.name));
    page.reads("#count", "No job is listed");
    page.value_of("window.isTheSamePage = true");

    w.create(job("first", 2, 8));
    page.reads("#list", &format!("{} Job {} Running 2 16", job_named("first"), w.name));
    page.reads("#queues", &format!("{0} 1 0 16 of 16 nvidia.com/gpu, {0}", w.name));
    page.reads("#nodes svg title", &format!("{}: 8 of 8 GPUs in use: {} 8", w.node("1-1"), w.name));
    page.tab_to(&job_named("first"));
    w.create(job("second", 1, 8));
    eventually(|| page.text_of(ROWS), format!("{} {}", job_named("second"), job_named("first")));
    assert_eq!(page.value_of("document.activeElement.textContent"), job_named("first"));

    page.write("/seco");
    eventually(|| page.text_of(ROWS), job_named("second"));
    assert_eq!(page.value_of("[isTheSamePage, location.search]"), json!([true, "?search=seco"]));
    page.tab_to(&job_named("second"));
    page.press("Enter");
    page.reads("h1", "second waits: In flavor");
    page.reads("#job", &format!("Job {} has 16", job_named("first")));
    page.reads("#job", "What would make it start nowGive it the");

    w.create(w.urgent("third", 1, 8));
    w.runs("third", 1);
    page.reads("h1", "second runs");
    page.tab_to("Muster");
    page.press("Enter");
    page.reads("#preemptions", &format!("Job {} made way for Job {}", job_named("first"), job_named("third")));

    let host = w.pods("third")[0]["spec"]["nodeName"].take();
    page.value_of(&format!(
        "document.querySelector(`#nodes a[href*='=${{{host}}}#']`).dispatchEvent(new MouseEvent('click'))"
    ));
    eventually(|| page.text_of(ROWS), job_named("third"));
    w.delete("Job", "third");
    page.reads("#count", "No job is listed");
    page.has_kept_to(&dashboard.url);
}

#[test]
fn many_jobs_come_in_pages_and_the_colours_follow_the_system() {
    let w = World::new(1, 4).live();
    (0..30).for_each(|index| _ = w.create(workload(&format!("w{index:02}"), 1, 8)));
    let dashboard = Dashboard::start(&w, "127.0.0.1:0", None);
    let mut page = dashboard.browse();
    page.reads("#count", "1 to 25 of 30");
    page.open(&format!("{}?state=Waiting#jobs", dashboard.url));
    page.tab_to("Next");
    page.press("Enter");
    page.reads("#count", "26 to 30 of 30");
    assert_eq!(page.value_of("document.querySelector('select').value"), "Waiting");

    let [light, dark] = ["light", "dark"].map(|value| {
        page.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": value}]}),
        );
        let red = |property| format!("+getComputedStyle(document.body).{property}.match(/\\d+/)[0]");
        page.value_of(&format!("{} - {}", red("backgroundColor"), red("color"))).as_i64().unwrap()
    });
    assert!(light > 150 && dark < -150, "{light} and {dark}");
    page.has_kept_to(&dashboard.url);
}

#[test]
fn a_lost_connection_is_told_and_what_was_known_stays() {
    let w = World::new(1, 8).live();
    w.create(job("first", 1, 8));
    let proxy = Proxy::start(&w.cluster);
    w.as_account("kueue-batch-user-role", "rolebinding");
    let user = format!("--kubeconfig={}", w.cluster.kubeconfig_of(&w.name, "kueue-batch-user-role", Some(&proxy.url)));
    let dashboard = Dashboard::start(&w, "127.0.0.1:0", Some(&user));
    let (mut page, address) = (dashboard.browse(), dashboard.address());
    page.reads("#list", "Running");
    page.reads("#nodes", "The map needs the right to list nodes");

    proxy.trouble(|_| Some(Trouble::Drop));
    page.reads(".stale #notice", "cannot reach the API server");
    page.reads(ROWS, "first");
    let mut late = dashboard.browse();
    late.reads("#notice", "cannot reach the API server");
    proxy.calm();
    late.reads(ROWS, "first");
    eventually(|| page.text_of("#notice"), "");

    drop(dashboard);
    page.reads(".stale #notice", "The connection to muster dashboard is lost");
    page.reads(ROWS, "first");
    w.create(job("second", 1, 8));
    let _again = Dashboard::start(&w, &address, Some(&user));
    page.reads("body:not(.stale) #list", "second");
    assert_eq!(proxy.count(|call| call.method != http::Method::GET), 0);
}

#[test]
fn with_muster_down_it_says_so_and_follows_the_cluster_by_itself() {
    let (muster, w) = OwnMuster::start("");
    let w = w.with_nodes(1, 1).with_queue(json!({GPU: 8}));
    let dashboard = Dashboard::start(&w, "127.0.0.1:0", None);
    let mut page = dashboard.browse();
    muster.replica.signal(Signal::TERM);
    page.reads("#notice", "Muster is not running. This is what it would decide.");
    w.create(object("Pod", "tenant").set("spec", pod_spec(3)).pod("nodeName", w.node("1-1")));
    page.reads("#nodes svg title", &format!("{}: 3 of 8 GPUs in use", w.node("1-1")));
}

#[test]
fn hostile_text_stays_text() {
    const HOSTILE: &str = "\"'></title></svg><img src=x onerror=window.ran=1><script>window.ran=1</script>";
    let w = World::new(1, 4).live();
    w.create(workload("victim", 1, 8));
    w.reaches("Workload", "victim", "QuotaReserved", "False ExceedsMaxQuota");
    let message = format!("Preempted {HOSTILE}\u{202e}");
    let evicted = json!({"type": "Evicted", "status": "True", "reason": "Preempted", "message": message, "lastTransitionTime": "2020-01-01T00:00:00Z"});
    let status = object("Workload", "victim")
        .set("apiVersion", "kueue.x-k8s.io/v1beta2")
        .set("status.conditions", json!([evicted]));
    let file = w.cluster.write(&status.0.to_string());
    w.cluster.kubectl(&["apply", "--server-side", "--subresource=status", "-n", &w.name, "-f", &file]);
    let dashboard = Dashboard::start(&w, "127.0.0.1:0", None);
    let mut page = dashboard.browse();
    let is_inert = "!window.ran && document.scripts.length == 1 && document.images.length == 1";

    page.reads("#preemptions", &format!(r"{HOSTILE}\u{{202e}}"));
    page.write(&format!("/{HOSTILE}"));
    page.reads("#count", "No job is listed");
    page.sees(is_inert);
    let encoded = page.value_of(&format!("encodeURIComponent({})", json!(HOSTILE)));
    let encoded = encoded.as_str().unwrap();
    page.open(&format!("{}?search={encoded}&queue={encoded}&place={encoded}", dashboard.url));
    assert_eq!(page.value_of("[...new FormData(document.forms[0]).values()]"), json!([HOSTILE, "", HOSTILE, HOSTILE]));
    for tail in [
        format!("?queue={encoded}"),
        format!("?state={encoded}"),
        format!("job?namespace={}&kind=workload&name=victim", w.name),
        format!("job?namespace={}&kind=job&name={encoded}", w.name),
        format!("job?namespace={encoded}&kind=job&name=a"),
    ] {
        page.open(&format!("{}{tail}", dashboard.url));
        page.reads("body", "<script>window.ran=1</script>");
        page.sees(is_inert);
    }
    page.has_kept_to(&dashboard.url);
}

#[test]
fn it_answers_only_reads_under_this_machines_names() {
    let w = World::empty().live();
    let dashboard = Dashboard::start(&w, ":0", None);
    assert!(dashboard.url.starts_with("http://127.0.0.1:"));
    let status = |request: &str, host: &str| dashboard.reply_to(request, host)[9..12].to_owned();
    assert_eq!(["localhost:1", &dashboard.address()].map(|host| status("GET /", host)), ["200"; 2]);
    assert_eq!(["/", "/live.js", "/nothing"].map(|path| status(&format!("GET {path}"), "example.com")), ["403"; 3]);
    let long = format!("GET /?search={}", "a".repeat(2000));
    let wrong = ["POST /", "GET /nothing", "GET /?offset=-1", "GET /job", &long];
    assert_eq!(wrong.map(|request| status(request, "localhost")), ["405", "404", "400", "400", "400"]);
    assert_says(&dashboard.reply_to("GET /", "localhost"), "content-security-policy: default-src 'none'");
    assert_says(&w.ask("dashboard --listen 0.0.0.0:0").unwrap_err(), "only on loopback");
    assert_says(&w.ask(&format!("dashboard --listen {}", dashboard.address())).unwrap_err(), "cannot listen on");
}
