//! `muster migrate`: rewrites manifests and live objects from old API versions to current ones.
//!
//! `rules` says what each document becomes, as a value. `edit` finds the difference, and `text` carries it out on the
//! file and parses the result to be sure of it. Only `rules` and `scan` know any kind.

pub mod cluster;
mod disk;
mod edit;
mod files;
mod input;
mod inspect;
mod report;
mod rules;
mod scan;
pub mod storage;
mod target;
mod text;

pub use self::files::{Destination, check, migrate};
pub use self::inspect::{Layout, outdated_field};
pub use self::report::{Console, Outcome};
pub use self::target::{BadTarget, Target};
