//! What can go wrong. Messages are safe to print: text from files and logs has its control characters escaped.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use muster_api::text::{printable, printable_lines};

use crate::command::MOST_WORKERS;

/// Why the sandbox could not start or go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A manifest file could not be read or parsed.
    #[error("{}", printable_lines(&.0.to_string()))]
    Read(muster_api::document::Error),
    /// A configuration file is not valid.
    #[error("{}", printable_lines(&.0.to_string()))]
    Config(muster_api::config::Error),
    /// A document is not a Kubernetes object.
    #[error(transparent)]
    NotAnObject(#[from] muster_api::manifest::NotAnObject),
    /// A Node is meant as the template of a pool, and is not a valid one.
    #[error("{}", printable(&format!("{node}: {fault}")))]
    Template {
        /// Its name and place.
        node: String,
        /// The field and the cause.
        fault: muster_api::validation::FieldError,
    },
    /// The given paths hold no object.
    #[error("the given paths hold no Kubernetes objects")]
    NoObjects,
    /// Manifests are given for this worker, or for all, and none such is started.
    #[error(
        "--worker needs {} among the manifests, whose kubeconfig is in a Secret that is not among them",
        .0.as_ref().map_or("a MultiKueueCluster".to_owned(), |name| format!("the MultiKueueCluster {name}"))
    )]
    NoSuchWorker(Option<String>),
    /// This many MultiKueueClusters would each need a control plane.
    #[error("the manifests have {0} MultiKueueClusters, and the sandbox starts at most {MOST_WORKERS} workers")]
    TooManyWorkers(usize),
    /// The binaries are absent and could not be installed.
    #[error(
        "the sandbox needs etcd, kube-apiserver and kube-controller-manager (Kubernetes 1.34): put them on PATH or in \
         a folder named by KUBEBUILDER_ASSETS, or install micromamba and run this again. Installing them failed"
    )]
    Install(#[source] Box<InstallError>),
    /// A program exited when it should not have.
    #[error("{program} stopped ({status}){log}")]
    Exited {
        /// The program's name.
        program: &'static str,
        /// How it ended.
        status: ExitStatus,
        /// Its last words.
        log: LogTail,
    },
    /// A server is running but never became ready.
    #[error("{program} was not ready after {} s{log}", waited.as_secs())]
    NotReady {
        /// The program's name.
        program: &'static str,
        /// How long it was given.
        waited: Duration,
        /// Its last words.
        log: LogTail,
    },
    /// The API server would not list a kind that the sandbox follows.
    #[error("the API server does not serve {0} objects")]
    NotServed(String),
    /// The operating system refused something.
    #[error("cannot {action}")]
    Io {
        /// What was being done.
        action: String,
        /// The cause.
        source: io::Error,
    },
    /// Keys or certificates could not be made.
    #[error("cannot make the control plane's certificates")]
    Certificate(#[from] rcgen::Error),
    /// A request to the API server failed.
    #[error("a request to the sandbox's API server failed")]
    Api(#[source] Box<kube::Error>),
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        Self::Api(Box::new(error))
    }
}

/// Why the control plane's binaries could not be installed.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    /// There is nowhere to install them.
    #[error("neither XDG_CACHE_HOME nor HOME is set")]
    NoCache,
    /// Kubernetes publishes no servers for this machine.
    #[error("there are no official releases for {} on {}", std::env::consts::OS, std::env::consts::ARCH)]
    UnsupportedPlatform,
    /// A download is not what its publisher says it is.
    #[error("{url} does not match its published checksum")]
    Checksum {
        /// What was downloaded.
        url: String,
    },
    /// The installer succeeded without providing everything.
    #[error("the installation lacks {}", .0.join(", "))]
    Incomplete(Vec<&'static str>),
    /// A tool or a file operation failed.
    #[error(transparent)]
    Step(#[from] Error),
}

/// The last lines of a program's output.
#[derive(Debug, Default)]
pub struct LogTail(Vec<String>);

impl LogTail {
    const LINES: usize = 15;
    const BYTES: u64 = 16 * 1024;

    /// Reads the end of `log`, from offset `start` at the earliest. A log that cannot be read counts as empty.
    pub(crate) fn read(log: &Path, start: u64) -> Self {
        let read = || -> io::Result<Self> {
            let mut file = File::open(log)?;
            let start = file.metadata()?.len().saturating_sub(Self::BYTES).max(start);
            file.seek(SeekFrom::Start(start))?;
            let mut bytes = Vec::new();
            file.take(Self::BYTES).read_to_end(&mut bytes)?;
            let mut lines: Vec<_> = String::from_utf8_lossy(&bytes).lines().map(printable).collect();
            Ok(Self(lines.split_off(lines.len().saturating_sub(Self::LINES))))
        };
        read().unwrap_or_default()
    }

    pub(crate) fn mentions(&self, lowercase: &str) -> bool {
        self.0.iter().any(|line| line.to_lowercase().contains(lowercase))
    }
}

impl fmt::Display for LogTail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.is_empty() {
            f.write_str("; its log ends:")?;
        }
        self.0.iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

/// Names the action that an I/O error interrupted.
pub(crate) trait Context<T> {
    fn context(self, action: impl FnOnce() -> String) -> Result<T, Error>;
}

impl<T> Context<T> for io::Result<T> {
    fn context(self, action: impl FnOnce() -> String) -> Result<T, Error> {
        self.map_err(|source| Error::Io { action: action(), source })
    }
}
