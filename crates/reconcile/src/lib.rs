//! The object index and the life of every job: events and time in, writes out.
