//! Output for a person at a terminal.
//!
//! Write errors are dropped: a reader that has gone away, as `head` does, is no reason to fail.

use std::io::{self, Write};
use std::time::Instant;

use muster_api::text::printable;

/// Writes one line of results to standard output.
pub(crate) fn say(line: &str) {
    let _ = writeln!(io::stdout(), "{}", printable(line));
}

/// Writes one line of progress to standard error.
pub(crate) fn progress(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

/// Writes results with the time since it was started.
#[derive(Clone, Debug)]
pub(crate) struct Timeline {
    started: Instant,
    /// What each line begins with.
    place: String,
}

impl Timeline {
    pub(crate) fn start() -> Self {
        Self { started: Instant::now(), place: String::new() }
    }

    /// The same for what happens in another cluster.
    pub(crate) fn of(&self, cluster: &str) -> Self {
        Self { started: self.started, place: format!("{cluster}: ") }
    }

    pub(crate) fn say(&self, line: &str) {
        say(&format!("{:6.1}s  {}{line}", self.started.elapsed().as_secs_f64(), self.place));
    }
}
