//! Volcano's objects, on a server that carries out every write at once.

mod chaos;
mod evictions;
mod groups;
mod jobs;
mod network;
mod nodes;
mod queues;
