//! The kubelet's cgroups, in either version and under either driver.
//!
//! Every path is one that a folder's listing gave, so nothing in an API object can lead out of the root.

mod files;
mod group;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use self::files::folders;
pub use self::files::{invalid, read};
pub use self::group::{Group, field};
use crate::Error;
use crate::tenant::PodId;

/// How far below the root `kubepods` is looked for, as the kubelet's `cgroupRoot` may put it lower.
const DEEPEST: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V1,
    V2,
}

/// On v2 all are one folder.
pub struct Tree {
    pub version: Version,
    cpu: PathBuf,
    accounting: PathBuf,
    memory: PathBuf,
    /// Relative to each.
    kubepods: PathBuf,
}

/// Where the pods are at one moment, relative to the controllers' folders.
#[derive(Default)]
pub struct Layout {
    pub best_effort: Option<PathBuf>,
    pub pods: BTreeMap<PodId, PathBuf>,
}

/// The last part of a name under systemd, as in `kubepods-burstable-pod1_2.slice`, or else the name.
fn stem(name: &str) -> &str {
    name.strip_suffix(".slice").and_then(|slice| slice.rsplit('-').next()).unwrap_or(name)
}

impl Tree {
    pub fn open(root: &Path) -> Result<Self, Error> {
        let unusable = |cause: io::Error| Error::Cgroup { path: root.to_owned(), cause };
        let root = root.canonicalize().map_err(unusable)?;
        let names = folders(&root).map_err(unusable)?;
        let controller = |wanted: &str| {
            let mut all = names.iter().filter(|name| name.split(',').any(|each| each == wanted));
            all.next().map(|name| root.join(name))
        };
        let (version, [cpu, accounting, memory]) = match (controller("cpuacct"), controller("memory")) {
            _ if root.join("cgroup.controllers").is_file() => (Version::V2, [(); 3].map(|()| root.clone())),
            (Some(accounting), Some(memory)) => {
                (Version::V1, [controller("cpu").unwrap_or(accounting.clone()), accounting, memory])
            }
            _ => {
                return Err(unusable(invalid(
                    "it has neither cgroup v2's cgroup.controllers, nor v1's cpuacct and memory",
                )));
            }
        };
        let mut tree = Self { version, cpu, accounting, memory, kubepods: PathBuf::new() };
        tree.kubepods =
            tree.find_kubepods().ok_or_else(|| unusable(invalid("there is no kubepods or kubepods.slice in it")))?;
        Ok(tree)
    }

    /// A change of driver leaves an empty one behind, so of the nearest the one with most pods counts.
    fn find_kubepods(&self) -> Option<PathBuf> {
        let mut level = vec![PathBuf::new()];
        for _ in 0..DEEPEST {
            let children = |path: &PathBuf| {
                let names = folders(&self.cpu.join(path)).unwrap_or_default();
                Vec::from_iter(names.into_iter().map(|name| (stem(&name) == "kubepods", path.join(name))))
            };
            let below: Vec<(bool, PathBuf)> = level.iter().flat_map(children).collect();
            let found = below.iter().filter(|(is_it, _)| *is_it).map(|(_, path)| path);
            if let Some(path) = found.max_by_key(|path| self.layout_under(path).pods.len()) {
                return Some(path.clone());
            }
            level = below.into_iter().map(|(_, path)| path).collect();
        }
        None
    }

    pub fn layout(&self) -> Layout {
        self.layout_under(&self.kubepods)
    }

    fn layout_under(&self, kubepods: &Path) -> Layout {
        let (mut layout, mut parents) = (Layout::default(), vec![kubepods.to_owned()]);
        while let Some(parent) = parents.pop() {
            for name in folders(&self.cpu.join(&parent)).unwrap_or_default() {
                let (stem, path) = (stem(&name), parent.join(&name));
                if let Some(uid) = stem.strip_prefix("pod") {
                    layout.pods.insert(PodId(uid.replace('_', "-")), path);
                } else if parent == kubepods && ["burstable", "besteffort"].contains(&stem) {
                    layout.best_effort = layout.best_effort.or((stem == "besteffort").then(|| path.clone()));
                    parents.push(path);
                }
            }
        }
        layout
    }

    pub fn group(&self, path: &Path) -> Group<'_> {
        Group { tree: self, path: path.to_owned() }
    }

    pub fn kubepods(&self) -> Group<'_> {
        self.group(&self.kubepods)
    }
}

impl<'a> Group<'a> {
    /// Finds a pod's containers by their ids.
    pub fn containers(&self) -> impl Fn(&str) -> Option<Group<'a>> + '_ {
        let names = folders(&self.tree.cpu.join(&self.path)).unwrap_or_default();
        move |id| {
            // CRI-O's monitor has a cgroup of its own, with the same id.
            let is_it = |name: &&String| match name.trim_end_matches(".scope").strip_suffix(id) {
                Some(runtime) => runtime.is_empty() || (runtime.ends_with('-') && !runtime.contains("conmon")),
                None => false,
            };
            names.iter().find(is_it).map(|name| self.tree.group(&self.path.join(name)))
        }
    }
}
