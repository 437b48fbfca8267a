//! The engine's vocabulary: what goes in and what comes out.

mod base;
mod gang;
mod io;
mod labels;
mod node;
mod pod;
mod queue;
mod reason;

pub use base::*;
pub use gang::*;
pub use io::*;
pub use labels::*;
pub use node::*;
pub use pod::*;
pub use queue::*;
pub use reason::*;
