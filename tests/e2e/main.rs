//! The built binary against a real etcd, kube-apiserver and kube-controller-manager.
//!
//! Muster runs from the shipped manifest, with only its ServiceAccount's rights.
//!
//! Each test has a [`fixture::World`]: a namespace, nodes and queues of its own on a shared control plane. No test
//! sleeps. To show that something does not happen, it waits for the verdict, or for a later object to be dealt with.

mod agent;
mod aggregated;
mod asking;
mod autoscaling;
mod binds;
mod brake;
mod certificates;
mod charges;
mod claims;
mod command_line;
mod dashboard;
mod edits;
mod failover;
mod fairness;
mod faults;
mod fixture;
mod gangs;
mod holds;
mod jobs;
mod kinds;
mod kueue;
mod lifecycle;
mod lint;
mod metrics;
mod multikueue;
mod placement;
mod pods;
mod pools;
mod prebuilt;
mod preemption;
mod queues;
mod repair;
mod restart;
mod rough;
mod scale;
mod security;
mod simulate;
mod validation;
mod versions;
mod visibility;
mod volcano;
mod volcano_jobs;
