//! Installs the programs into the cache, whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::releases::Releases;
use super::{Binaries, KUBERNETES};
use crate::console::progress;
use crate::error::{Context, Error, InstallError};
use crate::process::{Guard, POLL};

/// Where the programs come from.
#[derive(Debug)]
pub(super) enum Installer {
    /// conda-forge, through this micromamba.
    Micromamba(PathBuf),
    Releases(Releases),
}

/// The programs installed at `prefix`, or the names of those that are missing.
pub(super) fn installed(prefix: &Path) -> Result<Binaries, Vec<&'static str>> {
    Binaries::within(&[prefix.join("bin")])
}

impl Installer {
    /// Fills a staging directory and renames it to `prefix`, so that nobody sees half an installation.
    pub(super) async fn install(&self, prefix: &Path) -> Result<Binaries, InstallError> {
        let cache = prefix.parent().ok_or(InstallError::NoCache)?;
        fs::create_dir_all(cache).context(|| format!("make {}", cache.display()))?;
        let _lock = lock(&cache.join("install.lock")).await?;
        if let Ok(binaries) = installed(prefix) {
            return Ok(binaries);
        }

        progress(&format!("Installing Kubernetes {KUBERNETES} and etcd into {} (once)", prefix.display()));
        let guard = Guard::new(cache)?;
        let staged = guard.directory().join("prefix");
        match self {
            Self::Micromamba(program) => create_environment(&guard, program, &staged).await?,
            Self::Releases(releases) => releases.download(&guard, &staged.join("bin")).await?,
        }
        installed(&staged).map_err(InstallError::Incomplete)?;
        replace(&staged, prefix).context(|| format!("move the installation to {}", prefix.display()))?;
        installed(prefix).map_err(InstallError::Incomplete)
    }
}

/// Takes the lock that is held until the file closes. It polls, so that the wait can be cancelled.
async fn lock(path: &Path) -> Result<File, Error> {
    let action = || format!("lock {}", path.display());
    let file = File::create(path).context(action)?;
    let mut notice = Some("Waiting for another process to install the control plane");
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error).context(action),
            Err(TryLockError::WouldBlock) => notice.take().into_iter().for_each(progress),
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn create_environment(guard: &Arc<Guard>, micromamba: &Path, prefix: &Path) -> Result<(), Error> {
    progress("  fetching them from conda-forge with micromamba; this can take a few minutes");
    let mut command = Command::new(micromamba);
    command.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]).arg(prefix);
    command.args([format!("kubernetes-server={KUBERNETES}"), format!("kubernetes-client={KUBERNETES}"), "etcd".into()]);
    guard.spawn("micromamba", &mut command)?.succeeded().await
}

/// Renames `from` to `to`, which may hold an installation that has lost files.
fn replace(from: &Path, to: &Path) -> io::Result<()> {
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    fs::rename(from, to)
}
