//! Small files that may vanish at any moment. No link is followed, and nothing is created.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

/// A `memory.stat` has about two.
const LONGEST_FILE: u64 = 64 << 10;

pub fn invalid(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

/// A file that is opened before its cgroup is removed has no device afterwards.
fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(Errno::from_io_error(&error), Some(Errno::NOENT | Errno::NODEV)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn open(path: &Path, access: OFlags) -> io::Result<File> {
    let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// `None` if it is not there.
pub fn read(path: &Path) -> io::Result<Option<String>> {
    let mut text = String::with_capacity(2048);
    let outcome = open(path, OFlags::RDONLY).and_then(|file| file.take(LONGEST_FILE).read_to_string(&mut text));
    Ok(unless_gone(outcome)?.map(|_| text))
}

/// Writes to a file below `root`, unless it is not there.
pub fn write(root: &Path, path: &Path, text: &str) -> io::Result<()> {
    // The listings are of one controller, and another could have a link in a folder's place.
    let checked = path.canonicalize().and_then(|real| match real.starts_with(root) {
        true => open(path, OFlags::WRONLY | OFlags::TRUNC),
        false => Err(invalid("it is outside the cgroup root")),
    });
    unless_gone(checked.and_then(|mut file| file.write_all(text.as_bytes()))).map(drop)
}

/// The names of the folders in one, in order.
pub fn folders(path: &Path) -> io::Result<Vec<String>> {
    let folders = fs::read_dir(path)?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut names: Vec<String> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}
