//! Plays the engine's caller, so that a test names only what it is about.

mod build;
mod facts;
mod world;

pub use build::*;
pub use facts::*;
pub use world::*;
