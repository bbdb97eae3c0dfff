//! A folder of part files as one data set: which of its files hold the rows.

mod chosen;
mod delta;
mod delta_log;
mod hub;
mod keys;
mod splits;

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

pub(super) use self::chosen::chosen_parts;
pub(super) use self::keys::with_keys;
use self::keys::{Key, key_of};
use crate::base::error::{Result, bail};
use crate::formats::arrow::foreign::failure_at;

pub(super) struct Part {
    pub(super) path: PathBuf,
    /// From the names of the folders between the data set and the file.
    pub(super) keys: Vec<Key>,
}

/// The file at `path`, or the data files under it, in the order of their names.
pub(super) fn parts(path: &Path) -> Result<Vec<Part>> {
    let mut listing = Listing::default();
    listing.visit(path, &[])?;
    if path.is_dir() {
        delta::check_partition(path, &listing.paths_from(0))?;
    }
    // A partitioned job with no rows leaves only its marker.
    if listing.parts.is_empty() && !listing.has_index && !path.join("_SUCCESS").exists() {
        bail!(
            NotFound,
            "{}: expected part files, found a folder without any",
            path.display()
        );
    }
    // A folder of data files alone is one data set, whatever their names.
    if !listing.descriptions.is_empty() {
        let declared = hub::declared_names(&listing.descriptions)?;
        splits::check_one(path, &listing.paths_from(0), &declared)?;
    }
    Ok(listing.parts)
}

#[derive(Default)]
struct Listing {
    parts: Vec<Part>,
    /// The files that are about the data, such as a README.
    descriptions: Vec<PathBuf>,
    /// Whether a file says which the data files are, and so may say that there are none.
    has_index: bool,
    folders: HashSet<PathBuf>,
}

impl Listing {
    fn visit(&mut self, path: &Path, keys: &[Key]) -> Result<()> {
        if !fs::metadata(path).map_err(failure_at(path))?.is_dir() {
            self.parts.push(Part {
                path: path.to_owned(),
                keys: keys.to_vec(),
            });
            return Ok(());
        }
        if !self
            .folders
            .insert(fs::canonicalize(path).map_err(failure_at(path))?)
        {
            bail!(
                Io,
                "{}: a link leads to a folder that the data set already has",
                path.display()
            );
        }
        if let Some(files) = hub::saved_files(path)? {
            self.parts.extend(files.into_iter().map(|path| Part {
                path,
                keys: keys.to_vec(),
            }));
            self.descriptions.push(path.join(hub::STATE));
            self.has_index = true;
            return Ok(());
        }
        let first = self.parts.len();
        for name in sorted_names(path).map_err(failure_at(path))? {
            self.entry(&path.join(&name), &name.to_string_lossy(), keys)?;
        }
        if let Some(table) = delta::Table::open(path)? {
            table.check(path, Path::new(""), &self.paths_from(first))?;
            self.has_index = true;
        }
        Ok(())
    }

    fn entry(&mut self, path: &Path, name: &str, keys: &[Key]) -> Result<()> {
        let key = key_of(name).filter(|_| path.is_dir());
        // Markers, checksums and files that are still being written.
        if name.starts_with('.') || (name.starts_with('_') && key.is_none()) {
            return Ok(());
        }
        if hub::is_not_data(path, name)? {
            self.descriptions.push(path.to_owned());
            return Ok(());
        }
        self.visit(path, &Vec::from_iter(keys.iter().cloned().chain(key)))
    }

    fn paths_from(&self, first: usize) -> Vec<&Path> {
        self.parts[first..].iter().map(|part| &*part.path).collect()
    }
}

fn sorted_names(folder: &Path) -> io::Result<Vec<OsString>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
    let mut names = entries.collect::<io::Result<Vec<_>>>()?;
    names.sort_by_cached_key(|name| (in_natural_order(&name.to_string_lossy()), name.clone()));
    Ok(names)
}

/// A key under which `part-2` comes before `part-10`.
fn in_natural_order(name: &str) -> Vec<u8> {
    let chunks = name
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padding = |chunk: &[u8]| {
        if chunk[0].is_ascii_digit() {
            20usize.saturating_sub(chunk.len())
        } else {
            0
        }
    };
    chunks
        .flat_map(|chunk| std::iter::repeat_n(b'0', padding(chunk)).chain(chunk.iter().copied()))
        .collect()
}
