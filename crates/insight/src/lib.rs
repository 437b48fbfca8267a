//! How a job and the cluster stand, as data and as text.
//!
//! It only arranges what the reconciler and the engine answer, and decides nothing itself.

mod explain;
mod map;
mod model;
mod panorama;
pub mod records;
mod sight;
mod status;
mod subject;
mod text;
mod words;

pub use self::explain::explain;
pub use self::model::*;
pub use self::panorama::{Panorama, Selection};
pub use self::sight::{Shelf, Sight};
pub use self::subject::{Query, QueryError};
pub use self::words::Section;
