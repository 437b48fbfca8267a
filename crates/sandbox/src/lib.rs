//! A real Kubernetes control plane on this machine, with simulated nodes and Muster as a child process.
//!
//! [`run`] is the whole of `muster sandbox`. The end-to-end tests assemble its parts themselves: [`Binaries`], a
//! [`ControlPlane`], a [`Scheduler`], the nodes of a [`NodePool`] or an [`Autoscaler`], and a [`Kubelet`]. This crate
//! knows Muster only through API objects.

mod autoscaler;
mod binaries;
mod command;
mod console;
mod control_plane;
mod error;
mod kubelet;
mod nodes;
mod pods;
mod ports;
mod process;
mod scheduler;

pub use autoscaler::{Autoscaler, GrowingPool, Reach, announce_autoscaler, install_provisioning_requests};
pub use binaries::Binaries;
pub use command::{Gpus, Options, Outcome, WorkerPath, run};
pub use control_plane::{ControlPlane, Gate};
pub use error::{Error, InstallError, LogTail};
pub use kubelet::{Exit, Kubelet, RunTime, STOP_TIME, finish_pod};
pub use muster_api::simulated::{BLOCK_LABEL, GPU, Growth, RACK_LABEL};
pub use nodes::{NodePool, Tier};
pub use process::Process;
pub use rustix::process::Signal;
pub use scheduler::Scheduler;
