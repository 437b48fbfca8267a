//! What is said to the user.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use muster_api::text::printable;
use muster_api::validation::FieldError;

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// All was done, or nothing needs doing.
    Success,
    /// Something could not be done, or a check found something to do.
    Failure,
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Success => Self::SUCCESS,
            Outcome::Failure => Self::FAILURE,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The conversion stands.
    Warning,
    /// It does not.
    Error,
}

/// Something to be said about a field.
#[derive(Debug)]
pub struct Remark {
    pub severity: Severity,
    pub about: FieldError,
}

impl Remark {
    pub fn error(field: impl Display, cause: impl Display) -> Self {
        FieldError::new(field, cause).into()
    }

    pub fn warning(field: impl Display, cause: impl Display) -> Self {
        Self { severity: Severity::Warning, about: FieldError::new(field, cause) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl From<FieldError> for Remark {
    fn from(about: FieldError) -> Self {
        Self { severity: Severity::Error, about }
    }
}

/// Prefixes the fields of remarks with the path of what they are relative to.
pub fn under(parent: impl Display, remarks: Vec<Remark>) -> impl Iterator<Item = Remark> {
    remarks.into_iter().map(move |remark| Remark { about: remark.about.under(&parent.to_string()), ..remark })
}

/// Something to be done at a line.
#[derive(Debug)]
pub struct Finding {
    pub line: usize,
    pub advice: String,
}

/// Standard output and standard error, and how the run stands.
pub struct Console<'a> {
    results: &'a mut dyn Write,
    progress: &'a mut dyn Write,
    outcome: Outcome,
    is_choked: bool,
}

impl<'a> Console<'a> {
    /// One on which nothing has gone wrong yet.
    pub fn new(results: &'a mut dyn Write, progress: &'a mut dyn Write) -> Self {
        Self { results, progress, outcome: Outcome::Success, is_choked: false }
    }

    /// How the run stands.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    pub(crate) fn fail(&mut self) {
        self.outcome = Outcome::Failure;
    }

    /// A reader that has left, such as `head`, has had what it wanted. A full disk is a failure.
    pub(crate) fn output(&mut self, bytes: &[u8]) {
        if self.is_choked {
            return;
        }
        let written: io::Result<()> = self.results.write_all(bytes).and_then(|()| self.results.flush());
        if let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
            self.is_choked = true;
            self.error(format_args!("cannot write the output: {error}"));
        }
    }

    pub(crate) fn result(&mut self, line: impl Display) {
        self.output(format!("{}\n", printable(&line.to_string())).as_bytes());
    }

    pub(crate) fn say(&mut self, line: impl Display) {
        // With standard error closed there is nobody left to tell.
        _ = writeln!(self.progress, "{}", printable(&line.to_string()));
    }

    pub(crate) fn warn(&mut self, line: impl Display) {
        self.say(format_args!("warning: {line}"));
    }

    pub(crate) fn error(&mut self, line: impl Display) {
        self.fail();
        self.say(format_args!("error: {line}"));
    }

    pub(crate) fn remark(&mut self, place: fmt::Arguments, Remark { severity, about }: &Remark) {
        let colon = if about.field.is_empty() { "" } else { ": " };
        match severity {
            Severity::Warning => self.warn(format_args!("{place}{colon}{about}")),
            Severity::Error => self.error(format_args!("{place}{colon}{about}")),
        }
    }
}
