//! Child processes and a private directory that cannot outlive this process.
//!
//! Destructors do not run after `kill -9`, so two small shells do the cleaning. Each blocks on a pipe, which the
//! kernel closes however this process ends. The *killer* leads the children's process group, and kills that group.
//! The *sweeper* removes the directory. The children hold its pipe too, so it waits until none can write there.

use std::fs::{self, File, Permissions};
use std::io::{self, PipeWriter};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::error::{Context, Error, LogTail};

const KILLER: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";
const SWEEPER: &str = r#"trap '' HUP INT TERM; read -r _; rm -rf -- "$1""#;

/// How often a condition outside this process is looked at.
pub(crate) const POLL: Duration = Duration::from_millis(50);
/// Generous, because a loaded machine is slow and a real failure ends the wait at once.
const START_TIMEOUT: Duration = Duration::from_secs(180);
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// A shell that runs its script when its pipe closes.
#[derive(Debug)]
struct Watchdog {
    // Fields drop in order: the pipe must close before the shell is awaited.
    pipe: PipeWriter,
    shell: Awaited,
}

impl Watchdog {
    fn start(script: &str, directory: &Path) -> io::Result<Self> {
        let (reader, pipe) = io::pipe()?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script, "muster-sandbox-guard"]).arg(directory);
        // In a group of its own, a signal to this process's group does not reach it.
        shell.process_group(0).stdin(reader).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { pipe, shell: Awaited(shell.spawn()?) })
    }
}

#[derive(Debug)]
struct Awaited(Child);

impl Drop for Awaited {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

/// A private directory and the processes that use it. Both are gone once the guard and its processes are dropped.
#[derive(Debug)]
pub(crate) struct Guard {
    killer: Watchdog,
    sweeper: Watchdog,
    directory: TempDir,
}

impl Guard {
    /// Makes the directory inside `parent`.
    pub(crate) fn new(parent: &Path) -> Result<Arc<Self>, Error> {
        let directory = tempfile::Builder::new()
            .prefix("muster-sandbox-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)
            .context(|| format!("make a directory in {}", parent.display()))?;
        let start = |script| Watchdog::start(script, directory.path()).context(|| "start /bin/sh".into());
        Ok(Arc::new(Self { killer: start(KILLER)?, sweeper: start(SWEEPER)?, directory }))
    }

    pub(crate) fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Writes a file into the directory and returns its path.
    pub(crate) fn write(&self, name: &str, contents: &str) -> Result<PathBuf, Error> {
        let path = self.directory().join(name);
        fs::write(&path, contents).context(|| format!("write {}", path.display()))?;
        Ok(path)
    }

    /// Starts `command`, with its output appended to `NAME.log` in the directory.
    pub(crate) fn spawn(self: &Arc<Self>, name: &'static str, command: &mut Command) -> Result<Process, Error> {
        let log = self.directory().join(format!("{name}.log"));
        let (child, log_start) = self.start(command, &log)?;
        Ok(Process { name, child: Mutex::new(child), log, log_start, guard: Arc::clone(self) })
    }

    /// Returns the child, and where its output begins.
    fn start(&self, command: &mut Command, log: &Path) -> Result<(Child, u64), Error> {
        let program = PathBuf::from(command.get_program());
        let mut start = || {
            let output = File::options().create(true).append(true).open(log)?;
            let log_start = output.metadata()?.len();
            command.process_group(self.killer.shell.0.id().cast_signed());
            command.stdin(self.sweeper.pipe.try_clone()?).stdout(output.try_clone()?).stderr(output);
            let child = command.spawn();
            // The command would otherwise keep the sweeper's pipe open.
            command.stdin(Stdio::null());
            Ok((child?, log_start))
        };
        start().context(|| format!("start {}", program.display()))
    }
}

/// A guarded child, tied to no async runtime. Dropping it kills it.
#[derive(Debug)]
pub struct Process {
    name: &'static str,
    child: Mutex<Child>,
    log: PathBuf,
    /// Where this process's output begins in a log that earlier runs share.
    log_start: u64,
    guard: Arc<Guard>,
}

impl Process {
    /// The file that holds its output.
    pub fn log(&self) -> &Path {
        &self.log
    }

    /// Its number in the operating system.
    pub fn id(&self) -> u32 {
        self.child.lock().unwrap_or_else(PoisonError::into_inner).id()
    }

    /// Sends SIGKILL and waits for the end.
    pub fn kill(&self) {
        let mut child = self.child.lock().unwrap_or_else(PoisonError::into_inner);
        // Both fail only if the child is already gone.
        let _ = child.kill();
        let _ = child.wait();
    }

    /// Sends a signal, unless the process has exited.
    pub fn signal(&self, signal: Signal) {
        let mut child = self.child.lock().unwrap_or_else(PoisonError::into_inner);
        // Once it has been waited for, its number may be another's.
        if matches!(child.try_wait(), Ok(None)) {
            let _ = kill_process(Pid::from_child(&child), signal);
        }
    }

    /// Kills the process, and starts another in its place.
    pub(crate) fn replace(&self, command: &mut Command) -> Result<(), Error> {
        self.kill();
        *self.child.lock().unwrap_or_else(PoisonError::into_inner) = self.guard.start(command, &self.log)?.0;
        Ok(())
    }

    /// Fails, with the end of the log, if the process has exited.
    pub fn check(&self) -> Result<(), Error> {
        self.status()?.map_or(Ok(()), |status| Err(self.exited(status)))
    }

    /// Waits for the process to exit, and fails unless it succeeded.
    pub async fn succeeded(&self) -> Result<(), Error> {
        loop {
            match self.status()? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => return Err(self.exited(status)),
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    /// Waits until `probe` says yes, failing at once if this process or one of its `dependencies` exits.
    pub(crate) async fn ready<F: Future<Output = bool>>(
        &self,
        dependencies: &[&Self],
        probe: impl Fn() -> F,
    ) -> Result<(), Error> {
        let started = Instant::now();
        while started.elapsed() < START_TIMEOUT {
            let answer = tokio::time::timeout(PROBE_TIMEOUT, probe()).await;
            dependencies.iter().try_for_each(|process| process.check())?;
            self.check()?;
            if answer == Ok(true) {
                return Ok(());
            }
            tokio::time::sleep(POLL).await;
        }
        Err(Error::NotReady { program: self.name, waited: START_TIMEOUT, log: self.log_tail() })
    }

    fn status(&self) -> Result<Option<ExitStatus>, Error> {
        let mut child = self.child.lock().unwrap_or_else(PoisonError::into_inner);
        child.try_wait().context(|| format!("wait for {}", self.name))
    }

    fn exited(&self, status: ExitStatus) -> Error {
        Error::Exited { program: self.name, status, log: self.log_tail() }
    }

    fn log_tail(&self) -> LogTail {
        LogTail::read(&self.log, self.log_start)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(guard: &Arc<Guard>, script: &str) -> Process {
        guard.spawn("script", Command::new("/bin/sh").args(["-c", script])).unwrap()
    }

    #[test]
    fn the_directory_is_private_and_lasts_as_long_as_a_process_does() {
        let guard = Guard::new(&std::env::temp_dir()).unwrap();
        let directory = guard.directory().to_owned();
        let process = shell(&guard, "sleep 600 & wait");

        drop(guard);
        assert_eq!(directory.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        drop(process);
        assert!(!directory.exists());
    }

    #[test]
    fn closing_the_pipes_is_enough_to_clean_up() {
        let Guard { killer, sweeper, directory } = Arc::into_inner(Guard::new(&std::env::temp_dir()).unwrap()).unwrap();
        let directory = directory.keep();
        let mut child = Command::new("sleep")
            .arg("600")
            .process_group(killer.shell.0.id().cast_signed())
            .stdin(sweeper.pipe.try_clone().unwrap())
            .spawn()
            .unwrap();

        drop((killer, sweeper));

        assert!(!child.wait().unwrap().success());
        assert!(!directory.exists());
    }

    #[tokio::test]
    async fn a_failure_shows_only_the_output_of_its_own_run() {
        let guard = Guard::new(&std::env::temp_dir()).unwrap();
        shell(&guard, "echo earlier").succeeded().await.unwrap();

        let process = shell(&guard, "echo no such flag >&2; exit 3");
        let error = process.ready(&[], || async { false }).await.unwrap_err();

        assert_eq!(error.to_string(), "script stopped (exit status: 3); its log ends:\n  no such flag");
    }
}
