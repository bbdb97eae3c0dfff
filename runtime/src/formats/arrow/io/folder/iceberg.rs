//! Iceberg tables, whose `data` folder keeps the files of old snapshots too.
//!
//! The lists of files are Avro, which is not read. The current snapshot's summary counts them.

use std::collections::BTreeSet;
use std::path::Path;

use super::paths::{json, name_of, resolved, sorted_entries};
use crate::base::error::{Result, bail};
use crate::base::text::brief;

/// Refuses folders that lie in a table's `data`, unless that holds just the current snapshot.
pub(super) fn check<'p>(folders: impl Iterator<Item = &'p Path>) -> Result<()> {
    let mut tables = BTreeSet::new();
    for folder in folders {
        let whole = resolved(folder)?;
        let data = whole.ancestors().filter(|path| path.ends_with("data"));
        let roots = data
            .filter_map(Path::parent)
            .filter(|root| root.join("metadata").is_dir());
        tables.extend(roots.map(Path::to_owned));
    }
    tables.iter().try_for_each(|root| check_table(root))
}

fn check_table(root: &Path) -> Result<()> {
    let versions = sorted_entries(&root.join("metadata"))?;
    let is_version = |name: &str| name.ends_with(".metadata.json") && !name.starts_with('.');
    let Some(latest) = versions.iter().rfind(|path| is_version(&name_of(path))) else {
        return Ok(());
    };
    let table = json(latest)?;
    if table["format-version"].is_null() {
        return Ok(());
    }
    let mut snapshots = table["snapshots"].as_array().into_iter().flatten();
    let current =
        snapshots.find(|snapshot| snapshot["snapshot-id"] == table["current-snapshot-id"]);
    let total = |key| current.and_then(|snapshot| snapshot["summary"][key].as_str());
    let (listed, found) = (
        total("total-data-files").unwrap_or("0"),
        count_files(&root.join("data"))?,
    );
    let fault = if total("total-delete-files").is_some_and(|count| count != "0") {
        "marks rows as deleted".to_owned()
    } else if listed != found.to_string() {
        format!("has {} of the {found} files in `data`", brief(listed))
    } else {
        return Ok(());
    };
    bail!(
        Unsupported,
        "{}: the Iceberg table's current snapshot {fault}; write the table's rows to plain Parquet with an Iceberg reader",
        latest.display()
    )
}

fn count_files(folder: &Path) -> Result<usize> {
    let mut count = 0;
    for path in sorted_entries(folder)? {
        if path.is_dir() && !path.is_symlink() {
            count += count_files(&path)?;
        } else if !name_of(&path).starts_with(['.', '_']) {
            count += 1;
        }
    }
    Ok(count)
}
