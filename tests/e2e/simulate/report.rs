//! The report, in a real browser.

use std::os::unix::fs::MetadataExt;

use super::*;
use crate::fixture::assert_says;

const BROWSERS: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];
const OFFLINE: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                       --disable-component-update --disable-sync";

/// The page as the browser has it once it has loaded.
fn load(desk: &Desk, page: &str) -> String {
    // The browser's own sandbox does not start for root.
    let is_root = desk.0.path().metadata().unwrap().uid() == 0;
    let output = BROWSERS.iter().find_map(|browser| {
        let mut command = Command::new(browser);
        command.args(OFFLINE.split_whitespace()).args(is_root.then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", desk.path("profile").display()));
        command.arg("--dump-dom").arg(format!("file://{}", desk.path(page).display())).output().ok()
    });
    String::from_utf8(output.expect("this test needs Chromium on PATH").stdout).unwrap()
}

#[test]
fn a_browser_shows_users_text_as_text() {
    let trace = "name,submitted,duration,gpus,queue\n<script>,0,60,8,</svg><img src=x>\n\
                 <script>document.title='run'</script>,5,60,8,\"a\"\" onload=\"\"b\"\n<i>large,5,60,9,\n";
    let desk = Desk::new()
        .with("t.csv", trace)
        .with("nodes.csv", "node,gpus\n</text><u>,8")
        .with("<s>.yaml", "reserveAfter: 0");
    desk.output("t.csv nodes.csv --compare <s>.yaml --report report.html");

    let page = load(&desk, "report.html");

    for text in [
        ">&lt;script&gt;</td>",
        "Queue &lt;/svg&gt;&lt;img src=x&gt;</h3>",
        "&lt;/text&gt;&lt;u&gt;</text>",
        "&lt;i&gt;large",
    ] {
        assert_says(&page, text);
    }
    assert_says(&page, "<title>Scheduling simulation: 3 jobs on 1 node");
    assert!(
        ["<script", "<img", "<u>", "<s>", "<i>large", "http:", "https:", "NaN"].iter().all(|text| !page.contains(text)),
        "{page}"
    );
    // Two for the cluster and for each of three queues, one of waits, and one of nodes for each run.
    assert_eq!(page.matches("<svg ").count(), 11);
}

#[test]
fn the_page_does_not_grow_with_the_jobs() {
    let [few, many] = [2_000, 20_000].map(|jobs| {
        let rows: String =
            (0..jobs).map(|job| format!("{},{},{},q{}\n", job * 9, 50 + job % 977, 1 + job % 8, job % 300)).collect();
        Desk::new()
            .with("t.csv", format!("submitted,duration,gpus,queue\n{rows}"))
            .output("t.csv --nodes 100x8 --report -")
            .len()
    });
    assert!(many < 2 * few && many < 400_000, "{few} and {many} bytes");
}
