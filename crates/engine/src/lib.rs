//! Quota, ordering, placement and eviction as one pure decision.
//!
//! The caller feeds [`Input`]s to an [`Engine`], asks it to [`decide`](Engine::decide), and carries out the
//! [`Decision`]s. The engine has no clock, no I/O and no randomness: the same inputs give the same decisions.

mod admit;
mod catalog;
mod clear;
mod cluster;
mod demand;
mod engine;
mod future;
mod gang;
mod line;
mod model;
mod place;
mod pods;
mod quota;
mod run;
mod store;
mod usage;
mod wake;

pub use engine::Engine;
pub use model::*;
