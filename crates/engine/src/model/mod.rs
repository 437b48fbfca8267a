//! The engine's vocabulary: what goes in and what comes out.

mod base;
mod entry;
mod future;
mod gang;
mod inquiry;
mod io;
mod labels;
mod node;
mod pod;
mod policy;
mod queue;
mod reason;
mod stock;
mod taste;

pub use base::*;
pub use entry::*;
pub use future::*;
pub use gang::*;
pub use inquiry::*;
pub use io::*;
pub use labels::*;
pub use node::*;
pub use pod::*;
pub use policy::*;
pub use queue::*;
pub use reason::*;
pub use stock::*;
pub use taste::*;
