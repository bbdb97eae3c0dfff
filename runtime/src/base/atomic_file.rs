//! Replacing a file so that a reader, or a crash, sees either all of the old one or all of the new.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// The disk is told to start after this many bytes, so that it works while the rest is written.
const FLUSH_EVERY: usize = 16 << 20;

/// More links in a row than any system follows.
const MOST_LINKS: usize = 256;

/// A temporary file beside its target, as every save writes one. [`commit`](Self::commit) puts it
/// in place, and dropping it removes it. Writes are not buffered.
// `tempfile` names, renames and removes it. It does not follow links, keep permissions or sync.
#[derive(Debug)]
pub struct AtomicFile {
    file: File,
    // After `file`, because some systems cannot remove an open file.
    temporary: TempPath,
    target: PathBuf,
    /// Bytes written since the disk was last told to start.
    unflushed: usize,
}

impl AtomicFile {
    /// Starts to replace the file at `path`.
    ///
    /// As with a plain write, links are followed, even to a file that does not exist yet. A new
    /// file gets its mode from the umask, and an old one keeps its permissions.
    ///
    /// # Errors
    ///
    /// If the folder cannot be written, `path` is a folder or a device, or it is a link into a
    /// cache that names its files by their content, such as Hugging Face's.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        Self::with_suffix(path, ".tmp")
    }

    /// `suffix` ends the temporary file's name.
    pub(crate) fn with_suffix(path: &Path, suffix: &str) -> io::Result<Self> {
        let old_permissions = permissions_of_old_file(path)?;
        let target = follow_links(path)?;
        // The target's own name may already be as long as the system allows.
        let created = tempfile::Builder::new()
            .prefix(".extype-")
            .suffix(suffix)
            .make_in(folder_of(&target), |path| {
                create_new(path, old_permissions.as_ref())
            })?;
        let (file, temporary) = created.into_parts();
        Ok(Self {
            file,
            temporary,
            target,
            unflushed: 0,
        })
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
    ///
    /// # Errors
    ///
    /// If the disk fails. The target is then the whole old file or the whole new one.
    pub fn commit(self) -> io::Result<()> {
        let target = self.target.clone();
        self.finish()?.persist(&target)?;
        sync_folder(folder_of(&target))
    }

    /// Puts the contents on the disk, and leaves them under the temporary name.
    pub(crate) fn finish(self) -> io::Result<TempPath> {
        self.file.sync_all()?;
        Ok(self.temporary)
    }
}

/// `None` if there is no file yet. The system reports a loop of links here.
fn permissions_of_old_file(path: &Path) -> io::Result<Option<Permissions>> {
    match fs::metadata(path) {
        Ok(old) if old.is_file() => Ok(Some(old.permissions())),
        Ok(_) => {
            let message = "expected a regular file to replace, found a folder or a device";
            Err(io::Error::new(io::ErrorKind::InvalidInput, message))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// The absolute path where a chain of links ends. `fs::canonicalize` needs a file there.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = folder_of(&path).join(fs::read_link(&path)?);
        if is_named_by_content(&path) {
            let message = format!(
                "expected a file of your own, found a link into a cache that names files by their \
                 content ({}); save to another path, or remove the link first",
                path.display()
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
    }
    Err(io::Error::other(
        "expected a chain of links that ends, found a loop",
    ))
}

/// Whether the path is like `blobs/HASH` (Hugging Face, Ollama, OCI), `objects/../HASH.ext`
/// (git-annex, Git LFS) or `cache/../HASH` (DVC). Other links and programs trust such a file to
/// keep its content.
fn is_named_by_content(path: &Path) -> bool {
    // DVC puts the first two digits of an MD5 into the folder's name.
    const SHORTEST_HASH: usize = 30;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut runs = name.split(|letter: char| !letter.is_ascii_hexdigit());
    let is_store = |folder: &Path| {
        ["blobs", "objects", "cache", "md5"]
            .iter()
            .any(|name| folder.ends_with(name))
    };
    runs.any(|digits| digits.len() >= SHORTEST_HASH)
        && path.ancestors().skip(1).take(4).any(is_store)
}

/// Writes over the start of a file that [`AtomicFile::finish`] gave, and puts that on the disk.
#[cfg(feature = "safetensors")]
pub(crate) fn rewrite_start(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let permissions = fs::metadata(path)?.permissions();
    let mut writable = permissions.clone();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut writable, 0o600);
    #[cfg(not(unix))]
    writable.set_readonly(false);
    // It has the permissions of the file that it replaces, which may forbid writing.
    let open = || OpenOptions::new().write(true).open(path);
    let mut file = open().or_else(|_| {
        fs::set_permissions(path, writable)?;
        let file = open();
        fs::set_permissions(path, permissions).and(file)
    })?;
    file.write_all(bytes)?;
    file.sync_all()
}

fn folder_of(absolute_path: &Path) -> &Path {
    absolute_path.parent().unwrap_or(absolute_path)
}

/// `tempfile`'s own way to open makes a file private, whatever the umask.
fn create_new(path: &Path, permissions: Option<&Permissions>) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    if let Some(permissions) = permissions {
        use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
        // A private file's successor is never open to others, not even for a moment.
        options.mode(permissions.mode());
    }
    let file = options.write(true).create_new(true).open(path)?;
    if let Some(permissions) = permissions {
        // Some file systems have no permissions to set.
        let _ = file.set_permissions(permissions.clone());
    }
    Ok(file)
}

/// Not every system can open or sync a folder, and there the rename is all that can be done.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        outcome => outcome,
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file
            .write(&bytes[..bytes.len().min(FLUSH_EVERY)])
            .inspect(|&written| self.count(written))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
