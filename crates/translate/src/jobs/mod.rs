//! The kinds of job that Muster queues, a file for each, and what they have in common.

pub mod batch;
pub mod workload;
