//! What standing in for Volcano needs from outside the watches.

pub mod files;
pub mod presence;
pub mod ufm;
