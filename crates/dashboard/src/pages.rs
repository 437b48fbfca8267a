//! What each template is given.

use std::fmt::Display;

use askama::Template;
use http::StatusCode;
use muster_api::quantity::Quantity;
use muster_controller::inquirer::{Explanation, Time};
use muster_insight::{QueueRow, State, Use, View};

use crate::links::{self, Filter, PAGE};
use crate::map::Drawing;

#[derive(Template)]
#[template(path = "home.html")]
pub struct Home<'a> {
    view: &'a View,
    filter: &'a Filter,
    namespace: Option<&'a str>,
    drawing: Option<Drawing>,
    notice: Option<String>,
    now: Time,
}

#[derive(Template)]
#[template(path = "job.html")]
pub struct Job {
    pub title: String,
    pub explanation: Explanation,
    pub notice: Option<String>,
    pub now: Time,
}

#[derive(Template)]
#[template(path = "base.html")]
pub struct Failure {
    pub code: StatusCode,
    notice: Option<String>,
}

/// Kubernetes writes 2000 as "2k", which is hard to compare with 1984.
fn plain(quantity: &str) -> String {
    quantity.strip_suffix('k').map_or_else(|| quantity.to_owned(), |thousands| format!("{thousands}000"))
}

impl Failure {
    pub fn new(code: StatusCode, cause: impl Display) -> Self {
        Self { code, notice: Some(format!("No answer: {cause}")) }
    }
}

impl<'a> Home<'a> {
    pub fn new(
        view: &'a View,
        filter: &'a Filter,
        namespace: Option<&'a str>,
        notice: Option<String>,
        now: Time,
    ) -> Self {
        let drawing = view.map.as_ref().map(|map| Drawing::of(map, &view.overview.queues));
        Self { view, filter, namespace, drawing, notice, now }
    }

    fn count(&self, state: State) -> usize {
        self.view.tally.get(&state).copied().unwrap_or(0)
    }

    fn offset(&self) -> usize {
        self.filter.offset.unwrap_or(0).min(self.view.matches)
    }

    fn end(&self) -> usize {
        self.offset() + self.view.overview.jobs.len()
    }

    fn previous(&self) -> Option<String> {
        (self.offset() > 0).then(|| self.filter.link_from(self.offset().saturating_sub(PAGE)))
    }

    fn next(&self) -> Option<String> {
        (self.end() < self.view.matches).then(|| self.filter.link_from(self.end()))
    }

    fn colour_of(&self, queue: &QueueRow) -> Option<usize> {
        self.drawing.as_ref()?.colour_of(&queue.subject.name)
    }

    /// How many percent of its quota a queue uses. One that borrows has more than 100.
    fn percent(&self, Use { used, quota, .. }: &Use) -> Option<u32> {
        let number = |text: &String| Some(text.parse::<Quantity>().ok()?.approximate());
        Some((100.0 * number(used)? / number(quota.as_ref()?)?).ceil() as u32)
    }
}
