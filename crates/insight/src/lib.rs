//! How a job and the cluster stand, as data and as text.
//!
//! It only arranges what the reconciler and the engine answer, and decides nothing itself.

mod explain;
mod model;
pub mod records;
mod status;
mod subject;
mod text;

pub use self::explain::explain;
pub use self::model::*;
pub use self::status::status;
pub use self::subject::{Query, QueryError};
