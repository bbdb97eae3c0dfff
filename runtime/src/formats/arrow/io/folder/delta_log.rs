//! The files of a Delta log: a commit for each version, and checkpoints that sum up the versions
//! before.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::paths::{name_of, sorted_entries};
use crate::base::error::{Result, bail};
use crate::formats::arrow::foreign::{failure, guarded};

pub(super) struct LogFile {
    pub(super) path: PathBuf,
    pub(super) is_checkpoint: bool,
}

/// The files that give the latest version, in order: the last whole checkpoint and the commits
/// after it.
pub(super) fn entries(log: &Path) -> Result<Vec<LogFile>> {
    let mut commits = BTreeMap::new();
    // By version and number of parts.
    let mut checkpoints: BTreeMap<(u64, usize), Vec<PathBuf>> = BTreeMap::new();
    for path in sorted_entries(log)? {
        let name = name_of(&path);
        let words: Vec<&str> = name.split('.').collect();
        let Ok(version) = words[0].parse::<u64>() else {
            continue;
        };
        match words[1..] {
            ["json"] => drop(commits.insert(version, path)),
            ["checkpoint", "parquet"] | ["checkpoint", _, "parquet" | "json"] => {
                checkpoints.insert((version, 1), vec![path]);
            }
            ["checkpoint", _, parts, "parquet"] => {
                checkpoints
                    .entry((version, parts.parse().unwrap_or(0)))
                    .or_default()
                    .push(path);
            }
            _ => {}
        }
    }

    let mut entries = Vec::new();
    let mut next = 0;
    let whole = checkpoints
        .into_iter()
        .rfind(|((_, parts), files)| files.len() == *parts);
    if let Some(((version, _), files)) = whole {
        entries.extend(files.into_iter().map(|path| LogFile {
            path,
            is_checkpoint: true,
        }));
        next = version.saturating_add(1);
    }
    for (version, path) in commits.split_off(&next) {
        if version != next {
            bail!(
                Format,
                "{}: expected version {next} of the Delta log, found {version}",
                log.display()
            );
        }
        entries.push(LogFile {
            path,
            is_checkpoint: false,
        });
        next = next.saturating_add(1);
    }
    Ok(entries)
}

/// Visits the lines of a JSON file, or the rows of a Parquet file, which have the same form.
pub(super) fn for_each_action(path: &Path, visit: &mut dyn FnMut(&Value)) -> Result<()> {
    let outcome = guarded(|| {
        let file = File::open(path).map_err(failure)?;
        if path.extension() != Some("json".as_ref()) {
            return rows(file, visit);
        }
        for action in serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter() {
            visit(&action.map_err(failure)?);
        }
        Ok(())
    });
    outcome.map_err(|error| error.context(path.display()))
}

#[cfg(feature = "parquet")]
fn rows(file: File, visit: &mut dyn FnMut(&Value)) -> Result<()> {
    for row in parquet::file::reader::SerializedFileReader::new(file).map_err(failure)? {
        visit(&row.map_err(failure)?.to_json_value());
    }
    Ok(())
}

#[cfg(not(feature = "parquet"))]
fn rows(_: File, _: &mut dyn FnMut(&Value)) -> Result<()> {
    crate::formats::arrow::io::format::no_parquet()
}
