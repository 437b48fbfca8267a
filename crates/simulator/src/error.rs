//! What keeps a simulation from running at all.

use std::io;

use muster_api::config;
use muster_api::document::{self, Origin};

use crate::input::MAX_BYTES;
use crate::scenario::MAX_NODES;
use crate::trace::MAX_JOBS;

/// Why there are no results.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file is not well-formed.
    #[error(transparent)]
    Document(#[from] document::Error),
    /// A configuration file is wrong.
    #[error(transparent)]
    Config(#[from] config::Error),
    /// A file could not be read or unpacked.
    #[error("{file}: {cause}")]
    Unreadable {
        /// Its name.
        file: String,
        /// What went wrong.
        cause: io::Error,
    },
    /// A file exceeds the limit.
    #[error("{0}: the file is larger than the limit of {limit} MiB, unpacked", limit = MAX_BYTES >> 20)]
    TooLarge(String),
    /// A file is not what it was given as.
    #[error("{file}: expected {expected}")]
    WrongContent {
        /// Its name.
        file: String,
        /// What it should hold.
        expected: &'static str,
    },
    /// The columns of a table will not do.
    #[error("{origin}: {cause}")]
    Header {
        /// The line that names them.
        origin: Origin,
        /// What is wrong.
        cause: String,
    },
    /// A snapshot's format is newer than this Muster, or its first item is wrong.
    #[error("{origin}: cannot read the snapshot: {cause}")]
    Snapshot {
        /// Where it starts.
        origin: Origin,
        /// The field, and what is wrong with it.
        cause: String,
    },
    /// The traces exceed the limit.
    #[error("{0}: there are more jobs than the limit of {MAX_JOBS}")]
    TooManyJobs(Origin),
    /// The nodes exceed the limit.
    #[error("there are more nodes than the limit of {MAX_NODES}")]
    TooManyNodes,
    /// Dates and seconds since the start cannot be put on one clock.
    #[error("{0}: the submit times mix dates with seconds since the start; write them all in one way")]
    MixedTimes(Origin),
    /// There is nothing to schedule.
    #[error("there are no jobs to simulate: give manifests with queued Jobs, or a trace")]
    NoJobs,
    /// There is nowhere to schedule a trace.
    #[error("there are no nodes: give --nodes, such as --nodes 24x8 for 24 nodes of 8 GPUs, or Node manifests")]
    NoNodes,
    /// The inputs leave a choice open, or contradict a flag.
    #[error("{0}")]
    Unclear(String),
    /// A decision broke a promise, or decisions did not come to rest. It is a fault in Muster.
    #[error("at {seconds} s, Muster broke a promise: {what}")]
    Broken {
        /// When, on the clock of the results.
        seconds: u64,
        /// Which, and how.
        what: String,
    },
}
