//! Wire types, defaults, validation and CRDs.

pub mod document;
pub mod duration;
pub mod keys;
pub mod quantity;
