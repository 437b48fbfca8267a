//! The report, in a real browser.

use super::*;
use crate::fixture::{Browser, assert_says};

/// The page as the browser has it once it has loaded.
fn load(desk: &Desk, page: &str) -> String {
    let mut browser = Browser::start();
    browser.open(&format!("file://{}", desk.path(page).display()));
    browser.value_of("document.documentElement.outerHTML").as_str().unwrap().to_owned()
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
