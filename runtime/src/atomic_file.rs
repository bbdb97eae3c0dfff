//! Replacing a file so that a reader, or a crash, sees either all of the old one or all of the new.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The disk is told to start after this many bytes, so that it works while the rest is written.
const FLUSH_EVERY: usize = 16 << 20;

/// A temporary file beside its target. [`commit`](Self::commit) puts it in place; dropping it removes it.
/// Writes are not buffered.
pub(crate) struct AtomicFile {
    file: File,
    // After `file`, because some systems cannot remove an open file.
    temporary: Temporary,
    target: PathBuf,
    /// Bytes written since the disk was last told to start.
    unflushed: usize,
}

struct Temporary(Option<PathBuf>);

impl Drop for Temporary {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            // The error that led here matters more than this one.
            let _ = fs::remove_file(path);
        }
    }
}

impl AtomicFile {
    /// As with a plain write, a link is followed, a new file gets its mode from the umask, and an old
    /// one keeps its permissions.
    pub(crate) fn create(target: &Path) -> io::Result<Self> {
        let target = fs::canonicalize(target).or_else(|_| std::path::absolute(target))?;
        let old = fs::metadata(&target).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            let message = "expected a regular file to replace, found a folder or a device";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        // The target's own name may already be as long as the system allows.
        let path = target.with_file_name(format!(".extype-{:016x}.tmp", RandomState::new().hash_one(())));
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        if let Some(old) = &old {
            use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
            // A private file's successor is never open to others, not even for a moment.
            options.mode(old.permissions().mode());
        }
        let file = options.write(true).create_new(true).open(&path)?;
        let created = Self { file, temporary: Temporary(Some(path)), target, unflushed: 0 };
        if let Some(old) = old {
            // Some file systems have no permissions to set.
            let _ = created.file.set_permissions(old.permissions());
        }
        Ok(created)
    }

    fn count(&mut self, written: usize) {
        self.unflushed += written;
        if self.unflushed >= FLUSH_EVERY {
            self.unflushed = 0;
            // This is only a head start: `commit` waits for the disk, and reports its failures.
            #[cfg(target_os = "linux")]
            // SAFETY: the descriptor is open, and the call touches no memory of ours.
            unsafe {
                libc::sync_file_range(
                    std::os::fd::AsRawFd::as_raw_fd(&self.file),
                    0,
                    0,
                    libc::SYNC_FILE_RANGE_WRITE,
                );
            }
        }
    }

    /// Puts the contents on the disk, then the name.
    pub(crate) fn commit(self) -> io::Result<()> {
        self.file.sync_all()?;
        let Self { file, mut temporary, target, .. } = self;
        drop(file);
        if let Some(path) = &temporary.0 {
            fs::rename(path, &target)?;
        }
        temporary.0 = None;
        target.parent().map_or(Ok(()), sync_folder)
    }
}

/// Not every system can open or sync a folder, and there the rename is all that can be done.
fn sync_folder(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => Ok(()),
        outcome => outcome,
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(&bytes[..bytes.len().min(FLUSH_EVERY)]).inspect(|&written| self.count(written))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
