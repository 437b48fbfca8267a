//! The examples that other projects publish, unedited.
//!
//! `MUSTER_MANIFESTS` names the folder that holds them as `kueue/`, `jobset/` and `volcano/`.

mod jobs;
mod lint;
mod vcjobs;
mod volcano;

fn root() -> std::path::PathBuf {
    std::env::var_os("MUSTER_MANIFESTS").expect("MUSTER_MANIFESTS is not set").into()
}
