//! A folder of part files as one data set: which of its files hold the rows.

mod chosen;
mod delta;
mod delta_log;
mod hub;
mod hudi;
mod iceberg;
mod paths;
mod shards;
mod splits;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

pub(super) use self::chosen::chosen_files;
use self::paths::{READ_SOME, by_folder, name_of, resolved, sorted_entries};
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
    if path.is_dir() {
        let files = listing.paths_from(0);
        let declared = hub::declared_names(path, &listing.descriptions)?;
        splits::check_one(path, &files, &declared)?;
        shards::check_whole(&files)?;
        let by_folder = by_folder(files);
        hudi::check(&by_folder)?;
        iceberg::check(by_folder.keys().copied())?;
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
        if !self.folders.insert(resolved(path)?) {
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
        // Spark and Hadoop move each task's files out of there, and write the marker last.
        if path.join("_temporary").is_dir() && !path.join("_SUCCESS").exists() {
            bail!(
                Format,
                "{}: the job that writes this folder has not finished: it has `_temporary` and no \
                 `_SUCCESS`; {READ_SOME}",
                path.display()
            );
        }
        let first = self.files.len();
        for entry in sorted_entries(path)? {
            self.entry(&entry, &name_of(&entry), keys)?;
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
