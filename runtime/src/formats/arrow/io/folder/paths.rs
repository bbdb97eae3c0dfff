//! Listing folders, and grouping files by them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use crate::base::error::Result;
use crate::formats::arrow::foreign::failure_at;

/// The advice for a folder that lacks some of its rows.
pub(super) const READ_SOME: &str =
    "to read the files that are there, give them to `Reader::open_files`";

pub(super) type FilesByFolder<'p> = BTreeMap<&'p Path, Vec<&'p Path>>;

pub(super) fn by_folder<'p>(files: impl IntoIterator<Item = &'p Path>) -> FilesByFolder<'p> {
    let mut folders = FilesByFolder::new();
    for file in files {
        folders.entry(folder_of(file)).or_default().push(file);
    }
    folders
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

pub(super) fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// The absolute path, with no links.
pub(super) fn resolved(path: &Path) -> Result<PathBuf> {
    fs::canonicalize(path).map_err(failure_at(path))
}

/// What a folder holds, in the order of the names.
pub(super) fn sorted_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || {
        fs::read_dir(folder)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<Vec<_>>>()
    };
    let mut paths = list().map_err(failure_at(folder))?;
    paths.sort_by_cached_key(|path| (in_natural_order(&name_of(path)), path.clone()));
    Ok(paths)
}

/// A file of JSON, which an editor may have given a byte order mark.
pub(super) fn json(path: &Path) -> Result<Value> {
    let bytes = fs::read(path).map_err(failure_at(path))?;
    let text = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes);
    serde_json::from_slice(text).map_err(failure_at(path))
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
