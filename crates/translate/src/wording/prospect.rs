//! The estimate at the end of a reason.

use std::time::Duration;

use muster_engine::{Prospect, Time};

use super::{Explanation, NO_ROOM, WAITING, WAITING_FOR_QUOTA, clock};
use crate::meta;

const OPENING: &str = ". Estimated start: ";
const UNKNOWN: &str = "unknown";
const HOLD: &str = ". It holds what will come free first";
/// An estimate is rewritten only if it is out by more than this, and by more than a quarter of the wait that is left.
const TOLERANCE: Duration = Duration::from_secs(120);

/// A message as it was before [`Explanation::with_prospect`].
pub fn without_prospect(message: &str) -> &str {
    message.rsplit_once(OPENING).map_or(message, |(reason, _)| reason)
}

impl Explanation {
    /// Adds what lies ahead, if the wait is one that ends by itself. The estimate in the `written` message is kept if it
    /// is still about right.
    pub fn with_prospect(&self, prospect: Prospect, written: Option<&str>, now: Time) -> Self {
        if ![WAITING_FOR_QUOTA, NO_ROOM, WAITING].contains(&self.reason) {
            return self.clone();
        }
        let written =
            written.and_then(|message| message.rsplit_once(OPENING)).map(|(_, rest)| rest.trim_end_matches(HOLD));
        let estimate = match prospect.start.map(|start| start.max(now)) {
            None => UNKNOWN.to_owned(),
            Some(start) => match written.filter(|text| is_about(text, start, now)) {
                Some(text) => text.to_owned(),
                None => format!("{} (a wait of about {})", clock(start), span(start.since(now))),
            },
        };
        let hold = if prospect.holds { HOLD } else { "" };
        Self { message: format!("{}{OPENING}{estimate}{hold}", self.message), ..self.clone() }
    }
}

fn is_about(estimate: &str, start: Time, now: Time) -> bool {
    let Some(written) = estimate.split(' ').next().and_then(|time| time.parse().ok()).map(meta::time) else {
        return false;
    };
    let written = written.max(now);
    written.since(start).max(start.since(written)) <= TOLERANCE.max(start.since(now) / 4)
}

/// A length of time, roughly.
pub fn span(wait: Duration) -> String {
    match (wait.as_secs() + 30) / 60 {
        0 => format!("{} s", wait.as_secs()),
        minutes @ ..180 => format!("{minutes} min"),
        minutes => format!("{} h", (minutes + 30) / 60),
    }
}

/// Whether a message says when its subject will start, which is news even where only its numbers have changed.
pub fn has_prospect(message: &str) -> bool {
    without_prospect(message).len() < message.len()
}
