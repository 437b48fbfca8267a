//! Finds the control plane's programs, and installs them if they are nowhere.

mod install;
mod releases;

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use self::install::Installer;
use self::releases::Releases;
use crate::console;
use crate::error::{Error, InstallError};

const ETCD: &str = "etcd";
const API_SERVER: &str = "kube-apiserver";
const CONTROLLER_MANAGER: &str = "kube-controller-manager";
const KUBE_SCHEDULER: &str = "kube-scheduler";
const KUBECTL: &str = "kubectl";

/// The Kubernetes minor version that is installed.
const KUBERNETES: &str = "1.34";

/// Where the control plane's programs are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binaries {
    pub(crate) etcd: PathBuf,
    pub(crate) api_server: PathBuf,
    pub(crate) controller_manager: PathBuf,
    kube_scheduler: Option<PathBuf>,
    kubectl: Option<PathBuf>,
}

impl Binaries {
    /// Looks in `KUBEBUILDER_ASSETS`, then on `PATH`, then in the user's cache. If the programs are in none of
    /// them, installs them into the cache, with progress on standard error.
    pub async fn find_or_install() -> Result<Self, Error> {
        let places = Places::from_environment();
        if let Some(found) = places.find() {
            return Ok(found);
        }
        places.install().await.map_err(|error| Error::Install(Box::new(error)))
    }

    /// kubectl, which the sandbox itself can do without.
    pub fn kubectl(&self) -> Option<&Path> {
        self.kubectl.as_deref()
    }

    /// kube-scheduler, likewise.
    pub fn kube_scheduler(&self) -> Option<&Path> {
        self.kube_scheduler.as_deref()
    }

    /// The programs in `folders`, or the names of those that are missing.
    fn within(folders: &[PathBuf]) -> Result<Self, Vec<&'static str>> {
        let names = [ETCD, API_SERVER, CONTROLLER_MANAGER];
        match names.map(|name| executable(folders, name)) {
            [Some(etcd), Some(api_server), Some(controller_manager)] => {
                let [kube_scheduler, kubectl] = [KUBE_SCHEDULER, KUBECTL].map(|name| executable(folders, name));
                Ok(Self { etcd, api_server, controller_manager, kube_scheduler, kubectl })
            }
            found => {
                Err(names.into_iter().zip(found).filter(|(_, path)| path.is_none()).map(|(name, _)| name).collect())
            }
        }
    }
}

/// Where to look.
#[derive(Debug, Default)]
struct Places {
    assets: Option<PathBuf>,
    path: Vec<PathBuf>,
    /// The prefix that an installation has in the user's cache.
    cached: Option<PathBuf>,
}

impl Places {
    fn from_environment() -> Self {
        let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache = folder("XDG_CACHE_HOME").filter(|cache| cache.is_absolute());
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        Self {
            assets: folder("KUBEBUILDER_ASSETS"),
            path: env::var_os("PATH").map(|path| env::split_paths(&path).collect()).unwrap_or_default(),
            cached: cache.map(|cache| cache.join("muster").join(format!("kubernetes-{KUBERNETES}"))),
        }
    }

    /// The assets need not be complete: those of `setup-envtest` lack the controller manager.
    fn find(&self) -> Option<Binaries> {
        let folders: Vec<PathBuf> = self.assets.iter().chain(&self.path).cloned().collect();
        let missing = match Binaries::within(&folders) {
            Ok(found) => return Some(found),
            Err(missing) => missing,
        };
        if let Some(assets) = &self.assets {
            console::progress(&format!(
                "Neither {} nor PATH has {}: using the cache instead",
                assets.display(),
                missing.join(", ")
            ));
        }
        install::installed(self.cached.as_ref()?).ok()
    }

    async fn install(&self) -> Result<Binaries, InstallError> {
        let prefix = self.cached.as_ref().ok_or(InstallError::NoCache)?;
        let installer = match executable(&self.path, "micromamba") {
            Some(program) => Installer::Micromamba(program),
            None => Installer::Releases(Releases::official()?),
        };
        installer.install(prefix).await
    }
}

fn executable(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    let is_executable =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    folders.iter().filter_map(|folder| std::path::absolute(folder.join(name)).ok()).find(is_executable)
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};

    use super::*;

    const SERVERS: &[&str] = &[ETCD, API_SERVER, CONTROLLER_MANAGER];

    fn folder_with(folder: PathBuf, programs: &[&str]) -> PathBuf {
        fs::create_dir_all(&folder).unwrap();
        for program in programs {
            fs::write(folder.join(program), "").unwrap();
            fs::set_permissions(folder.join(program), Permissions::from_mode(0o755)).unwrap();
        }
        folder
    }

    #[test]
    fn assets_come_before_the_path_and_the_path_before_the_cache() {
        let root = tempfile::tempdir().unwrap();
        let [assets, path, cache] =
            ["assets", "path", "cache/bin"].map(|name| folder_with(root.path().join(name), SERVERS));
        let mut places =
            Places { assets: Some(assets.clone()), path: vec![path.clone()], cached: Some(root.path().join("cache")) };
        let etcd = |places: &Places| places.find().map(|found| found.etcd);

        assert_eq!(etcd(&places), Some(assets.join(ETCD)));
        places.assets = None;
        assert_eq!(etcd(&places), Some(path.join(ETCD)));
        fs::remove_file(path.join(API_SERVER)).unwrap();
        assert_eq!(etcd(&places), Some(cache.join(ETCD)));
        places.cached = None;
        assert_eq!(etcd(&places), None);
    }

    #[test]
    fn what_the_assets_lack_is_taken_from_the_path() {
        let root = tempfile::tempdir().unwrap();
        let assets = folder_with(root.path().join("assets"), &[ETCD]);
        fs::write(assets.join(API_SERVER), "not executable").unwrap();
        let path = folder_with(root.path().join("path"), SERVERS);

        let found = Places { assets: Some(assets.clone()), path: vec![path.clone()], cached: None }.find().unwrap();

        assert_eq!([found.etcd, found.api_server], [assets.join(ETCD), path.join(API_SERVER)]);
    }
}
