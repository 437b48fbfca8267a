//! `muster lint`: finds mistakes in manifests, or in the objects of a cluster.
//!
//! Files or a cluster's objects become an [`Input`], on which each module of `checks` reports. What is valid, what is
//! supported and what fits is always asked of the code that decides it in the scheduler.

mod checks;
mod finding;
mod input;
mod schema;
mod spelling;

pub use self::finding::{Code, Finding, Report, Severity};
pub use self::input::{Input, kinds};
