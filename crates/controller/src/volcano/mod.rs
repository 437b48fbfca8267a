//! What standing in for Volcano needs from outside the watches.

pub mod files;
pub mod key_pair;
pub mod presence;
pub mod ufm;
