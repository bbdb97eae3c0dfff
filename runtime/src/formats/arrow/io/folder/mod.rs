//! A folder of part files as one data set: which of its files hold the rows.

mod chosen;
mod delta;
mod delta_log;
mod hub;
mod splits;

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

pub(super) use self::chosen::chosen_files;
use super::data_file::{DataFile, FolderKey, key_of};
use crate::base::error::{Result, bail};
use crate::formats::arrow::foreign::failure_at;

/// The file at `path`, or the data files under it, in the order of their names.
pub(super) fn files(path: &Path) -> Result<Vec<DataFile>> {
    let mut listing = FolderListing::default();
    listing.visit(path, &[])?;
    // A partitioned job with no rows leaves only its marker.
    if listing.files.is_empty() && !listing.has_index && !path.join("_SUCCESS").exists() {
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
    Ok(listing.files)
}

#[derive(Default)]
struct FolderListing {
    files: Vec<DataFile>,
    /// The files that are about the data, such as a README.
    descriptions: Vec<PathBuf>,
    /// Whether a file says which the data files are, and so may say that there are none.
    has_index: bool,
    folders: HashSet<PathBuf>,
}

impl FolderListing {
    fn visit(&mut self, path: &Path, keys: &[FolderKey]) -> Result<()> {
        let data_file = |path| DataFile {
            path,
            keys: keys.to_vec(),
        };
        if !fs::metadata(path).map_err(failure_at(path))?.is_dir() {
            self.files.push(data_file(path.to_owned()));
            return Ok(());
        }
        let is_outermost = self.folders.is_empty();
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
            self.files.extend(files.into_iter().map(data_file));
            self.descriptions.push(path.join(hub::STATE));
            self.has_index = true;
            return Ok(());
        }
        let first = self.files.len();
        for name in sorted_names(path).map_err(failure_at(path))? {
            self.entry(&path.join(&name), &name.to_string_lossy(), keys)?;
        }
        // The check of a table covers its partitions, unless the data set is one of them.
        if is_outermost || delta::is_table(path) {
            self.has_index |= delta::check_folder(path, &self.paths_from(first))?;
        }
        Ok(())
    }

    fn entry(&mut self, path: &Path, name: &str, keys: &[FolderKey]) -> Result<()> {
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
        self.files[first..].iter().map(|part| &*part.path).collect()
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
    const WIDTH: usize = 20;
    let mut key = Vec::new();
    for run in name
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
    {
        if run[0].is_ascii_digit() {
            key.resize(key.len() + WIDTH.saturating_sub(run.len()), b'0');
        }
        key.extend(run);
    }
    key
}
