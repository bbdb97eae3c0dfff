//! Files that the user lists, as one data set.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::paths::{by_folder, folder_of};
use super::{delta, hudi};
use crate::base::error::{Result, bail};
use crate::formats::arrow::foreign::failure_at;
use crate::formats::arrow::io::data_file::{DataFile, FolderKey, key_of};

pub(crate) fn chosen_files(paths: Vec<PathBuf>) -> Result<Vec<DataFile>> {
    if paths.is_empty() {
        bail!(Invalid, "expected at least one file to read, found none");
    }
    check_distinct_files(&paths)?;
    let by_folder = by_folder(paths.iter().map(PathBuf::as_path));
    delta::check_chosen(&by_folder)?;
    hudi::check(&by_folder)?;
    Ok(paths
        .into_iter()
        .map(|path| DataFile {
            keys: keys_in(folder_of(&path)),
            path,
        })
        .collect())
}

fn check_distinct_files(paths: &[PathBuf]) -> Result<()> {
    let mut seen = HashMap::new();
    for path in paths {
        let place = path.display();
        if fs::metadata(path).map_err(failure_at(path))?.is_dir() {
            bail!(
                Invalid,
                "{place}: expected a file, found a folder; `Reader::open` reads one"
            );
        }
        // A pipe has no other path than the one given.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.clone());
        if let Some(first) = seen.insert(target, path) {
            bail!(
                Invalid,
                "{place}: expected each file once, found it already as {}",
                first.display()
            );
        }
    }
    Ok(())
}

/// The `key=value` folders of a path, from the outermost. Those before a `..` need not hold the
/// file.
fn keys_in(folder: &Path) -> Vec<FolderKey> {
    let names = folder
        .components()
        .rev()
        .take_while(|&name| name != Component::ParentDir);
    let mut keys =
        Vec::from_iter(names.filter_map(|name| key_of(&name.as_os_str().to_string_lossy())));
    keys.reverse();
    keys
}
