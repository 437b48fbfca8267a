//! One behaviour a test. The harness also checks the promises after every cycle.

mod absurd;
mod binds;
mod brake;
mod evictions;
mod fairness;
mod filters;
mod flavors;
mod holds;
mod packing;
mod peers;
mod phases;
mod queues;
mod repair;
mod reports;
mod restart;
mod scale;
mod scores;
mod search;
mod sharing;
mod sizes;
mod topology;
mod victims;
