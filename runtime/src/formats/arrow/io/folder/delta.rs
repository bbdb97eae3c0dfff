//! Delta tables, whose log says which files hold the rows. Files that a write replaced stay in the folder.
//!
//! A table is read as a plain folder, once its log shows that this gives the same rows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::delta_log::{Entry, entries, for_each_action};
use super::keys::{key_of, unescaped};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::brief;
use crate::formats::arrow::foreign::failure_at;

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
    for (root, partition) in possible_roots(&whole).skip(1) {
        if let Some(table) = Table::open(root)? {
            return table.check(folder, partition, files);
        }
    }
    Ok(())
}

/// Checks the files that were chosen from each folder against the log of any table that they lie in.
pub(super) fn check_chosen(by_folder: &BTreeMap<&Path, Vec<&Path>>) -> Result<()> {
    let mut by_table: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for (folder, files) in by_folder {
        let whole = fs::canonicalize(folder).map_err(failure_at(folder))?;
        if let Some((root, partition)) =
            possible_roots(&whole).find(|(root, _)| root.join(LOG).is_dir())
        {
            let within = files
                .iter()
                .filter_map(|file| Some(partition.join(file.file_name()?)));
            by_table.entry(root.to_owned()).or_default().extend(within);
        }
    }
    for (root, files) in by_table {
        if let Some(table) = Table::open(&root)? {
            table.check_files(&files)?;
        }
    }
    Ok(())
}

/// `folder`, and each one above it from which only `key=value` folders lead to it; each with that way down.
fn possible_roots(folder: &Path) -> impl Iterator<Item = (&Path, &Path)> {
    let is_partition =
        |path: &&Path| key_of(&path.file_name().unwrap_or_default().to_string_lossy()).is_some();
    let above = folder
        .ancestors()
        .take_while(is_partition)
        .filter_map(Path::parent);
    [folder]
        .into_iter()
        .chain(above)
        .filter_map(|root| Some((root, folder.strip_prefix(root).ok()?)))
}

impl Table {
    /// `None` if the folder has no log, or one without a version.
    pub(super) fn open(folder: &Path) -> Result<Option<Self>> {
        let log = folder.join(LOG);
        if !log.is_dir() {
            return Ok(None);
        }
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

    /// Refuses `files`, which lie under `folder`, unless they are what the log has under `partition`.
    pub(super) fn check(&self, folder: &Path, partition: &Path, files: &[&Path]) -> Result<()> {
        let within = files
            .iter()
            .filter_map(|file| file.strip_prefix(folder).ok());
        let found: Vec<PathBuf> = within.map(|file| partition.join(file)).collect();
        let present: BTreeSet<&PathBuf> = found.iter().collect();
        let mut listed = self.files.keys().filter(|file| file.starts_with(partition));
        if let Some(file) = listed.find(|file| !present.contains(file)) {
            let what = format!(
                "the Delta log lists {}, which the folder lacks",
                file.display()
            );
            return self.refusal(ErrorKind::Format, what);
        }
        self.check_files(&found)
    }

    /// Refuses `files`, which are paths within the table, unless all their rows are the table's.
    fn check_files(&self, files: &[PathBuf]) -> Result<()> {
        let export = "write the table's rows to plain Parquet with a Delta reader";
        if let Some(file) = files
            .iter()
            .find(|&file| self.files.get(file) == Some(&true))
        {
            let what = format!("the Delta log marks rows of {} as deleted", file.display());
            return self.refusal(ErrorKind::Unsupported, format!("{what}; {export}"));
        }
        if let Some(column) = &self.renamed {
            let what = format!(
                "the Delta log keeps the column {:?} under another name",
                brief(column)
            );
            return self.refusal(ErrorKind::Unsupported, format!("{what}; {export}"));
        }
        // This comes last, since its advice would not cure the others.
        if let Some(file) = files.iter().find(|&file| !self.files.contains_key(file)) {
            let what = format!(
                "the folder has {}, which the Delta log does not list",
                file.display()
            );
            return self.refusal(
                ErrorKind::Format,
                format!("{what}; have a vacuum remove it, or {export}"),
            );
        }
        Ok(())
    }

    fn refusal(&self, kind: ErrorKind, what: String) -> Result<()> {
        Err(Error::new(kind, what).context(self.log.display()))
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
