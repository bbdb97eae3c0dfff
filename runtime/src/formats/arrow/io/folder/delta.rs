//! Delta tables, whose log says which files hold the rows. Files that a write replaced stay in the folder.
//!
//! A table is read as a plain folder, once its log shows that this gives the same rows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::delta_log::{Entry, entries, for_each_action};
use super::keys::{key_of, unescaped};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::arrow::foreign::failure_at;
use crate::text::brief;

const LOG: &str = "_delta_log";

/// The latest version of a table.
pub(super) struct Table {
    log: PathBuf,
    /// Each file's path within the table, and whether some of its rows are marked as deleted.
    files: BTreeMap<PathBuf, bool>,
    /// A column whose name in the files is another.
    renamed: Option<String>,
}

/// If `folder` is a `key=value` folder of a table, checks its `files` against that table's log.
pub(super) fn check_partition(folder: &Path, files: &[&Path]) -> Result<()> {
    let whole = fs::canonicalize(folder).map_err(failure_at(folder))?;
    let is_partition =
        |path: &Path| key_of(&path.file_name().unwrap_or_default().to_string_lossy()).is_some();
    for root in whole.ancestors().take_while(|path| is_partition(path)).filter_map(Path::parent) {
        if let (Some(table), Ok(partition)) = (Table::open(root)?, whole.strip_prefix(root)) {
            return table.check(folder, partition, files);
        }
    }
    Ok(())
}

impl Table {
    /// `None` if the folder has no log, or one without a version.
    pub(super) fn open(folder: &Path) -> Result<Option<Self>> {
        let log = folder.join(LOG);
        if !log.is_dir() {
            return Ok(None);
        }
        let entries = entries(&log)?;
        let mut table = Self { log, files: BTreeMap::new(), renamed: None };
        entries.iter().try_for_each(|entry| table.replay(entry))?;
        Ok((!entries.is_empty()).then_some(table))
    }

    /// Applies one file of the log.
    fn replay(&mut self, entry: &Entry) -> Result<()> {
        let mut added = Vec::new();
        let mut sidecars = Vec::new();
        for_each_action(&entry.path, &mut |action| {
            added.extend(addition(action));
            sidecars.extend(path_of(&action["sidecar"]));
            if let Some(path) = path_of(&action["remove"]).filter(|_| !entry.is_checkpoint) {
                self.files.remove(&path);
            }
            if let Some(schema) = action["metaData"]["schemaString"].as_str() {
                self.renamed = serde_json::from_str(schema).ok().as_ref().and_then(renamed_column);
            }
        })?;
        for sidecar in sidecars {
            let sidecar = self.log.join("_sidecars").join(sidecar.file_name().unwrap_or_default());
            for_each_action(&sidecar, &mut |action| added.extend(addition(action)))?;
        }
        // A commit may remove a file and add it again, in either order.
        self.files.extend(added);
        Ok(())
    }

    /// Refuses `files`, which lie under `folder`, unless they are what the log has under `partition`.
    pub(super) fn check(&self, folder: &Path, partition: &Path, files: &[&Path]) -> Result<()> {
        let found: BTreeSet<&Path> = files.iter().filter_map(|file| file.strip_prefix(folder).ok()).collect();
        let mut listed = BTreeMap::new();
        for (file, &has_deleted) in &self.files {
            listed.extend(file.strip_prefix(partition).map(|file| (file, has_deleted)));
        }
        let refusal = |kind, what: String| Err(Error::new(kind, what).context(self.log.display()));
        if let Some(file) = listed.keys().find(|file| !found.contains(*file)) {
            let what = format!("the Delta log lists {}, which the folder lacks", file.display());
            return refusal(ErrorKind::Format, what);
        }
        let export = "write the table's rows to plain Parquet with a Delta reader";
        if let Some((file, _)) = listed.iter().find(|&(_, &has_deleted)| has_deleted) {
            let what = format!("the Delta log marks rows of {} as deleted", file.display());
            return refusal(ErrorKind::Unsupported, format!("{what}; {export}"));
        }
        if let Some(column) = &self.renamed {
            let what = format!("the Delta log keeps the column {:?} under another name", brief(column));
            return refusal(ErrorKind::Unsupported, format!("{what}; {export}"));
        }
        // This comes last, since its advice would not cure the others.
        if let Some(file) = found.iter().find(|file| !listed.contains_key(*file)) {
            let what = format!("the folder has {}, which the Delta log does not list", file.display());
            return refusal(ErrorKind::Format, format!("{what}; have a vacuum remove it, or {export}"));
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
        _ if stored.is_string() && *stored != schema["name"] => schema["name"].as_str().map(Into::into),
        Value::Object(parts) => parts.values().find_map(renamed_column),
        Value::Array(fields) => fields.iter().find_map(renamed_column),
        _ => None,
    }
}
