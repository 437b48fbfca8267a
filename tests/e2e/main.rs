//! The built binary against a real etcd, kube-apiserver and kube-controller-manager.
//!
//! Each test has a [`fixture::World`]: a namespace, nodes and queues of its own on a shared control plane. No test
//! sleeps. To show that something does not happen, it waits for the verdict, or for a later object to be dealt with.

mod binds;
mod charges;
mod command_line;
mod edits;
mod fairness;
mod fixture;
mod holds;
mod jobs;
mod placement;
mod pods;
mod prebuilt;
mod preemption;
mod queues;
mod repair;
mod restart;
mod scale;
mod simulate;
mod validation;
