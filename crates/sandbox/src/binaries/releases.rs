//! Downloads the official releases of Kubernetes and etcd, and checks them against their published checksums.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{API_SERVER, CONTROLLER_MANAGER, ETCD, KUBE_SCHEDULER, KUBECTL};
use crate::console::progress;
use crate::error::{Context, Error, InstallError};
use crate::process::Guard;

const KUBERNETES_RELEASE: &str = "v1.34.3";
const ETCD_RELEASE: &str = "v3.6.5";

/// Where releases are published, and for which processor to fetch them.
#[derive(Debug)]
pub(super) struct Releases {
    kubernetes_url: String,
    etcd_url: String,
    architecture: &'static str,
}

impl Releases {
    pub(super) fn official() -> Result<Self, InstallError> {
        let architecture = match (OS, ARCH) {
            ("linux", "x86_64") => "amd64",
            ("linux", "aarch64") => "arm64",
            _ => return Err(InstallError::UnsupportedPlatform),
        };
        Ok(Self {
            kubernetes_url: "https://dl.k8s.io/release".into(),
            etcd_url: "https://github.com/etcd-io/etcd/releases/download".into(),
            architecture,
        })
    }

    /// Puts the programs into `bin`, which is inside the guard's directory.
    pub(super) async fn download(&self, guard: &Arc<Guard>, bin: &Path) -> Result<(), InstallError> {
        fs::create_dir_all(bin).context(|| format!("make {}", bin.display()))?;

        let folder = format!("{}/{KUBERNETES_RELEASE}/bin/linux/{}", self.kubernetes_url, self.architecture);
        for name in [API_SERVER, CONTROLLER_MANAGER, KUBE_SCHEDULER, KUBECTL] {
            let program = fetch_checked(guard, &folder, name, &format!("{name}.sha256")).await?;
            fs::set_permissions(&program, Permissions::from_mode(0o755))
                .and_then(|()| fs::rename(&program, bin.join(name)))
                .context(|| format!("install {name}"))?;
        }

        let folder = format!("{}/{ETCD_RELEASE}", self.etcd_url);
        let release = format!("etcd-{ETCD_RELEASE}-linux-{}", self.architecture);
        let archive = fetch_checked(guard, &folder, &format!("{release}.tar.gz"), "SHA256SUMS").await?;
        let mut tar = Command::new("tar");
        tar.arg("-xzf").arg(archive).arg("-C").arg(bin);
        tar.args(["--no-same-owner", "--strip-components=1", &format!("{release}/{ETCD}")]);
        Ok(guard.spawn("tar", &mut tar)?.succeeded().await?)
    }
}

/// Downloads `name` from `folder`, where the file `checksums` must vouch for it.
async fn fetch_checked(guard: &Arc<Guard>, folder: &str, name: &str, checksums: &str) -> Result<PathBuf, InstallError> {
    let url = format!("{folder}/{name}");
    progress(&format!("  downloading {url}"));
    let checksums = fetch(guard, folder, checksums).await?;
    let file = fetch(guard, folder, name).await?;
    let checksums = fs::read_to_string(checksums).context(|| format!("read the checksum of {name}"))?;
    let actual = sha256(&file).context(|| format!("read {}", file.display()))?;
    if published(&checksums, name) == Some(&actual) { Ok(file) } else { Err(InstallError::Checksum { url }) }
}

async fn fetch(guard: &Arc<Guard>, folder: &str, name: &str) -> Result<PathBuf, Error> {
    let file = guard.directory().join(name);
    let mut curl = Command::new("curl");
    // Releases come by HTTPS, with its own proxy setting. Plain HTTP is for a publisher on loopback.
    curl.env_remove("http_proxy");
    curl.args(["--fail", "--silent", "--show-error", "--location", "--proto-redir", "=https", "--retry", "2"]);
    // A stalled connection fails instead of hanging.
    curl.args(["--connect-timeout", "20", "--speed-limit", "1", "--speed-time", "60"]);
    curl.arg("--output").arg(&file).arg(format!("{folder}/{name}"));
    guard.spawn("curl", &mut curl)?.succeeded().await?;
    Ok(file)
}

/// The digest of `name` in a checksum file, whose lines are `DIGEST` or `DIGEST NAME`.
fn published<'a>(checksums: &'a str, name: &str) -> Option<&'a str> {
    checksums.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let digest = words.next()?;
        words.next().is_none_or(|listed| listed.trim_start_matches('*') == name).then_some(digest)
    })
}

fn sha256(file: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut File::open(file)?, &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use tempfile::TempDir;
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    use tokio::net::TcpListener;

    use super::super::install::Installer;
    use super::*;

    /// A loopback server that publishes tiny stand-ins for the releases.
    struct Publisher {
        files: TempDir,
        requests: Arc<AtomicUsize>,
        installer: Installer,
    }

    impl Publisher {
        async fn start() -> Self {
            let files = tempfile::tempdir().unwrap();
            publish(files.path());
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            let requests = Arc::default();
            tokio::spawn(serve(listener, files.path().to_owned(), Arc::clone(&requests)));
            let releases = Releases { kubernetes_url: url.clone(), etcd_url: url, architecture: "amd64" };
            Self { files, requests, installer: Installer::Releases(releases) }
        }
    }

    fn publish(folder: &Path) {
        for name in [API_SERVER, CONTROLLER_MANAGER, KUBE_SCHEDULER, KUBECTL] {
            fs::write(folder.join(name), name).unwrap();
            fs::write(folder.join(format!("{name}.sha256")), sha256(&folder.join(name)).unwrap()).unwrap();
        }
        let release = format!("etcd-{ETCD_RELEASE}-linux-amd64");
        let (archive, etcd) = (format!("{release}.tar.gz"), folder.join(&release).join(ETCD));
        fs::create_dir(folder.join(&release)).unwrap();
        fs::write(&etcd, ETCD).unwrap();
        fs::set_permissions(&etcd, Permissions::from_mode(0o755)).unwrap();
        assert!(Command::new("tar").current_dir(folder).args(["-czf", &archive, &release]).status().unwrap().success());
        let digest = sha256(&folder.join(&archive)).unwrap();
        fs::write(folder.join("SHA256SUMS"), format!("0123  another.zip\n{digest}  {archive}\n")).unwrap();
    }

    async fn serve(listener: TcpListener, folder: PathBuf, requests: Arc<AtomicUsize>) {
        while let Ok((mut stream, _)) = listener.accept().await {
            requests.fetch_add(1, Ordering::Relaxed);
            let mut lines = BufReader::new(&mut stream).lines();
            let request = lines.next_line().await.unwrap().unwrap();
            while lines.next_line().await.unwrap().is_some_and(|header| !header.is_empty()) {}
            let name = request.split(' ').nth(1).unwrap().rsplit('/').next().unwrap();
            let reply = match fs::read(folder.join(name)) {
                Ok(body) => [b"HTTP/1.0 200 OK\r\n\r\n".to_vec(), body].concat(),
                Err(_) => b"HTTP/1.0 404 Not Found\r\n\r\n".to_vec(),
            };
            stream.write_all(&reply).await.unwrap();
        }
    }

    fn entries(folder: &Path) -> Vec<String> {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    #[tokio::test]
    async fn concurrent_installs_download_once() {
        let (publisher, cache) = (Publisher::start().await, tempfile::tempdir().unwrap());
        let prefix = cache.path().join("kubernetes");

        let (first, second) = tokio::join!(publisher.installer.install(&prefix), publisher.installer.install(&prefix));

        let binaries = first.unwrap();
        assert_eq!(binaries, second.unwrap());
        assert_eq!(fs::read_to_string(&binaries.etcd).unwrap(), ETCD);
        assert_eq!(fs::read_to_string(binaries.kubectl().unwrap()).unwrap(), KUBECTL);
        assert_eq!(publisher.requests.load(Ordering::Relaxed), 10, "five files and their checksums");
    }

    #[tokio::test]
    async fn an_installation_that_lost_a_file_is_replaced() {
        let (publisher, cache) = (Publisher::start().await, tempfile::tempdir().unwrap());
        let prefix = cache.path().join("kubernetes");
        fs::remove_file(publisher.installer.install(&prefix).await.unwrap().etcd).unwrap();

        assert!(publisher.installer.install(&prefix).await.unwrap().etcd.exists());
    }

    #[tokio::test]
    async fn a_corrupt_download_installs_nothing() {
        let (publisher, cache) = (Publisher::start().await, tempfile::tempdir().unwrap());
        fs::write(publisher.files.path().join(KUBECTL), "damaged").unwrap();

        let error = publisher.installer.install(&cache.path().join("kubernetes")).await.unwrap_err();

        assert!(error.to_string().ends_with("/kubectl does not match its published checksum"), "{error}");
        assert_eq!(entries(cache.path()), ["install.lock"]);
    }

    #[tokio::test]
    async fn a_missing_checksum_installs_nothing() {
        let (publisher, cache) = (Publisher::start().await, tempfile::tempdir().unwrap());
        fs::remove_file(publisher.files.path().join("SHA256SUMS")).unwrap();

        let error = publisher.installer.install(&cache.path().join("kubernetes")).await.unwrap_err();

        assert!(error.to_string().contains("404"), "{error}");
        assert_eq!(entries(cache.path()), ["install.lock"]);
    }
}
