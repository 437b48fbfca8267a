//! Why a request failed, and how long to wait before the next.

use std::error::Error;
use std::time::Duration;

use muster_api::text::{clipped, printable};
use serde_json::Value;

const LONGEST_MESSAGE: usize = 1024;
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// However long the server asks for.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(30);

/// Why a request to the API server failed.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// The HTTP status, if an answer came.
    pub(crate) code: Option<u16>,
    pub(crate) message: String,
    /// The object that the server says it is about. A 404 without one is about the path.
    pub(crate) object: Option<String>,
    pub(crate) retry_after: Option<Duration>,
}

impl Fault {
    /// No answer came, or none that could be read.
    pub(crate) fn broken(error: impl Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
        let last = causes.last().map(ToString::to_string).unwrap_or_default();
        Self { code: None, message: discreet(&last), object: None, retry_after: None }
    }

    /// The server's answer, whose body is a `Status` unless a proxy gave it.
    pub(crate) fn answered(code: u16, retry_after: Option<&str>, body: &str) -> Self {
        let status: Value = serde_json::from_str(body).unwrap_or_default();
        let seconds =
            retry_after.and_then(|text| text.parse().ok()).or(status["details"]["retryAfterSeconds"].as_u64());
        Self {
            code: Some(code),
            message: status["message"].as_str().map_or_else(|| format!("HTTP status {code}"), discreet),
            object: status["details"]["name"].as_str().map(str::to_owned),
            retry_after: seconds.map(|seconds| Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER)),
        }
    }

    /// Whether the server answered with this HTTP status.
    pub fn is(&self, code: u16) -> bool {
        self.code == Some(code)
    }

    /// Whether the same request may well succeed later.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self.code, None | Some(408 | 429 | 500..))
    }
}

/// The server quotes whole structures that it refuses, and diffs of them. A pod's environment can hold secrets.
fn discreet(message: &str) -> String {
    const QUOTE: &str = "Invalid value: ";
    let line = message.lines().next().unwrap_or_default();
    let is_structure = |(at, _): &(usize, &str)| !line[at + QUOTE.len()..].starts_with(['"', '-']);
    let is_number =
        |(at, _): &(usize, &str)| line[at + QUOTE.len()..].starts_with(|first: char| first.is_ascii_digit());
    let text = match line.match_indices(QUOTE).find(|quote| is_structure(quote) && !is_number(quote)) {
        Some((at, _)) => {
            let verdict = line.rsplit_once(": ").map(|(_, end)| end).filter(|end| !end.contains(['"', '{', '}']));
            format!("{}{QUOTE}(not shown): {}", &line[..at], verdict.unwrap_or("refused"))
        }
        None => line.to_owned(),
    };
    printable(clipped(&text, LONGEST_MESSAGE))
}

/// Waits that double up to a bound, with jitter so that replicas and watches do not return together.
#[derive(Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    pub fn after(&mut self, fault: &Fault) -> Duration {
        let wait = (FIRST_WAIT * (1 << self.failures.min(8))).min(LONGEST_WAIT);
        self.failures = self.failures.saturating_add(1);
        wait.mul_f64(0.5 + fastrand::f64() / 2.0).max(fault.retry_after.unwrap_or_default())
    }

    /// Whether the next failure is worth a line in the log: the first is, and then ever fewer.
    pub fn is_newsworthy(&self) -> bool {
        (self.failures + 1).is_power_of_two() || self.failures.is_multiple_of(64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_structures_and_diffs_are_left_out() {
        for structure in [r#"core.PodSpec{Env:"hunter2: x"}"#, r#"{"env":"hunter2: x"}"#, r#"[]core.EnvVar{"hunter2"}"#]
        {
            let message = format!("Job is invalid: spec.template: Invalid value: {structure}: field is immutable");
            assert_eq!(
                discreet(&message),
                "Job is invalid: spec.template: Invalid value: (not shown): field is immutable"
            );
        }
        assert_eq!(
            discreet("Forbidden: only the image may change\n- hunter2\n+ x"),
            "Forbidden: only the image may change"
        );
        for plain in [r#"name: Invalid value: "A": must be lower case"#, "count: Invalid value: -1: too few"] {
            assert_eq!(discreet(plain), plain);
        }
        assert_eq!(discreet(&"é".repeat(9999)).len(), LONGEST_MESSAGE);
    }

    #[test]
    fn waits_are_bounded_and_honour_retry_after() {
        let (mut backoff, plain) = (Backoff::default(), Fault::answered(503, None, "<html>"));
        assert!(backoff.after(&plain) <= FIRST_WAIT);
        assert!((0..100).all(|_| backoff.after(&plain) <= LONGEST_WAIT));
        assert!(backoff.after(&plain) >= LONGEST_WAIT / 2);
        assert_eq!(backoff.after(&Fault::answered(429, Some("7"), "")), Duration::from_secs(7));
        assert_eq!(backoff.after(&Fault::answered(429, Some("99999"), "")), LONGEST_RETRY_AFTER);
    }
}
