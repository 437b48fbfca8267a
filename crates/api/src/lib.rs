//! Wire types, defaults, validation and CRDs, with a module per API group.
//!
//! This crate knows nothing of the engine, of async code or of the network.

pub mod autoscaling;
pub mod colocation;
pub mod config;
mod crd;
pub mod document;
pub mod duration;
pub mod keys;
pub mod kinds;
pub mod kueue;
pub mod manifest;
pub mod meta;
pub mod phrases;
pub mod placement;
pub mod quantity;
pub mod simulated;
#[cfg(test)]
mod testing;
pub mod text;
pub mod timing;
pub mod untyped;
pub mod upstream;
pub mod validation;
pub mod volcano;
pub mod well_known;
