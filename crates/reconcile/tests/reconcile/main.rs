//! Orders of events that a real API server cannot be made to produce, and sizes that it would take too long over.

mod bench;
mod brake;
mod dispatch;
mod evictions;
mod lifecycle;
mod load;
mod races;
mod site;
mod takeover;
mod upstream;
mod volcano;
mod writes;
