//! Writing files so that a crash leaves either the old content or all of the new.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

fn folder(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn draft(beside: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::with_prefix_in(".muster-", folder(beside))?;
    draft.write_all(content)?;
    Ok(draft)
}

/// Replaces the content of a file, or of the one that a link leads to. Its mode stays.
pub fn replace(file: &Path, content: &[u8]) -> io::Result<()> {
    let file = file.canonicalize()?;
    let old = fs::metadata(&file)?;
    if !old.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let draft = draft(&file, content)?;
    // Only root may give a file away. For anyone else it becomes theirs, as with an editor.
    _ = fchown(&draft, Some(old.uid()), Some(old.gid()));
    draft.as_file().set_permissions(old.permissions())?;
    draft.as_file().sync_all()?;
    draft.persist(&file).map(drop).map_err(|failure| failure.error)
}

/// Makes a file that does not exist yet. Once this returns, its content and its name are on the disk.
pub fn create(file: &Path, content: &[u8]) -> io::Result<()> {
    let draft = draft(file, content)?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(file).map_err(|failure| failure.error)?;
    File::open(folder(file))?.sync_all()
}
