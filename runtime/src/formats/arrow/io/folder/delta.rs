//! Delta tables, whose log says which files hold the rows. Files that a write replaced stay in the
//! folder.
//!
//! A table is read as a plain folder, once its log shows that this gives the same rows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::delta_log::{LogFile, entries, for_each_action};
use super::paths::{FilesByFolder, name_of, resolved};
use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::formats::arrow::io::data_file::{key_of, unescaped};

const LOG: &str = "_delta_log";

/// The latest version of a table.
struct DeltaTable {
    log: PathBuf,
    /// Each file's path within the table, and whether some of its rows are marked as deleted.
    files: BTreeMap<PathBuf, bool>,
    /// A column whose name in the files is another.
    renamed: Option<String>,
}

pub(super) fn is_table(folder: &Path) -> bool {
    folder.join(LOG).is_dir()
}

/// If `folder` is a table or a partition of one, refuses its `files` unless they are those that the
/// log has there. Returns whether it is.
pub(super) fn check_folder(folder: &Path, files: &[&Path]) -> Result<bool> {
    let Some((root, partition)) = enclosing_table(folder)? else {
        return Ok(false);
    };
    let Some(table) = DeltaTable::open(&root)? else {
        return Ok(false);
    };
    let within = files
        .iter()
        .filter_map(|file| file.strip_prefix(folder).ok());
    let found = BTreeSet::from_iter(within.map(|file| partition.join(file)));
    let mut listed = table
        .files
        .keys()
        .filter(|file| file.starts_with(&partition));
    if let Some(file) = listed.find(|&file| !found.contains(file)) {
        let (log, file) = (table.log.display(), file.display());
        bail!(
            Format,
            "{log}: the Delta log lists {file}, which the folder lacks"
        );
    }
    table.check(&found).map(|()| true)
}

/// Checks the files that were chosen from each folder against the log of any table that they lie
/// in.
pub(super) fn check_chosen(by_folder: &FilesByFolder<'_>) -> Result<()> {
    let mut by_table: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
    for (folder, files) in by_folder {
        if let Some((root, partition)) = enclosing_table(folder)? {
            let within = files
                .iter()
                .filter_map(|file| Some(partition.join(file.file_name()?)));
            by_table.entry(root).or_default().extend(within);
        }
    }
    for (root, files) in by_table {
        DeltaTable::open(&root)?.map_or(Ok(()), |table| table.check(&files))?;
    }
    Ok(())
}

/// The table from which only `key=value` folders lead to `folder`, and that way down.
fn enclosing_table(folder: &Path) -> Result<Option<(PathBuf, PathBuf)>> {
    let whole = resolved(folder)?;
    let is_partition = |path: &Path| key_of(&name_of(path)).is_some();
    let root = whole
        .ancestors()
        .find(|path| is_table(path) || !is_partition(path));
    let root = root.filter(|root| is_table(root));
    Ok(root.and_then(|root| Some((root.into(), whole.strip_prefix(root).ok()?.into()))))
}

impl DeltaTable {
    /// `None` if the log has no version.
    fn open(folder: &Path) -> Result<Option<Self>> {
        let log = folder.join(LOG);
        let entries = entries(&log)?;
        let mut table = Self {
            log,
            files: BTreeMap::new(),
            renamed: None,
        };
        entries.iter().try_for_each(|entry| table.replay(entry))?;
        Ok((!entries.is_empty()).then_some(table))
    }

    /// Applies one file of the log.
    fn replay(&mut self, entry: &LogFile) -> Result<()> {
        let mut added = Vec::new();
        let mut sidecars = Vec::new();
        for_each_action(&entry.path, &mut |action| {
            added.extend(addition(action));
            sidecars.extend(path_of(&action["sidecar"]));
            if let Some(path) = path_of(&action["remove"]).filter(|_| !entry.is_checkpoint) {
                self.files.remove(&path);
            }
            if let Some(schema) = action["metaData"]["schemaString"].as_str() {
                self.renamed = serde_json::from_str(schema)
                    .ok()
                    .as_ref()
                    .and_then(renamed_column);
            }
        })?;
        for sidecar in sidecars {
            let sidecar = self
                .log
                .join("_sidecars")
                .join(sidecar.file_name().unwrap_or_default());
            for_each_action(&sidecar, &mut |action| added.extend(addition(action)))?;
        }
        // A commit may remove a file and add it again, in either order.
        self.files.extend(added);
        Ok(())
    }

    /// Refuses `files`, which are paths within the table, unless all their rows are the table's.
    fn check(&self, files: &BTreeSet<PathBuf>) -> Result<()> {
        let log = self.log.display();
        let export = "write the table's rows to plain Parquet with a Delta reader";
        if let Some(file) = files
            .iter()
            .find(|&file| self.files.get(file) == Some(&true))
        {
            let file = file.display();
            bail!(
                Unsupported,
                "{log}: the Delta log marks rows of {file} as deleted; {export}"
            );
        }
        if let Some(column) = self.renamed.as_ref().map(brief) {
            bail!(
                Unsupported,
                "{log}: the Delta log keeps the column {column:?} under another name; {export}"
            );
        }
        // This comes last, since its advice would not cure the others.
        if let Some(file) = files.iter().find(|&file| !self.files.contains_key(file)) {
            let file = file.display();
            bail!(
                Format,
                "{log}: the folder has {file}, which the Delta log does not list; have a vacuum \
                 remove it, or {export}"
            );
        }
        Ok(())
    }
}

fn path_of(file: &Value) -> Option<PathBuf> {
    Some(unescaped(file["path"].as_str()?).into())
}

fn addition(action: &Value) -> Option<(PathBuf, bool)> {
    let file = &action["add"];
    Some((path_of(file)?, !file["deletionVector"].is_null()))
}

/// The first field, at any depth of a table's schema, that the files store under another name.
fn renamed_column(schema: &Value) -> Option<String> {
    let stored = &schema["metadata"]["delta.columnMapping.physicalName"];
    match schema {
        _ if stored.is_string() && *stored != schema["name"] => {
            schema["name"].as_str().map(Into::into)
        }
        Value::Object(parts) => parts.values().find_map(renamed_column),
        Value::Array(fields) => fields.iter().find_map(renamed_column),
        _ => None,
    }
}
