//! Hudi tables, which keep the old versions of each group of rows beside the new one.
//!
//! A data file is named `{group}_{token}_{instant}.parquet`, and the timeline has files that start
//! with each write's instant. A file is read only if it holds its group's rows as they are now.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use super::paths::{FilesByFolder, name_of, resolved, sorted_entries};
use crate::base::error::{Result, bail};
use crate::formats::arrow::foreign::failure_at;

pub(super) fn check(by_folder: &FilesByFolder<'_>) -> Result<()> {
    let mut timelines = HashMap::new();
    for (folder, files) in by_folder {
        let whole = resolved(folder)?;
        let mut places = whole.ancestors().map(|root| root.join(".hoodie"));
        let Some(place) = places.find(|place| place.is_dir()) else {
            continue;
        };
        if !timelines.contains_key(&place) {
            timelines.insert(place.clone(), Timeline::read(&place)?);
        }
        timelines[&place].check(folder, files)?;
    }
    Ok(())
}

#[derive(Default)]
struct Timeline {
    /// The instants of writes that were started and not completed.
    pending: BTreeSet<String>,
    /// The instant and the text of each write that replaced whole groups. It is JSON or Avro, and
    /// either spells out the groups.
    replacements: Vec<(String, String)>,
}

impl Timeline {
    fn read(place: &Path) -> Result<Self> {
        // Hudi 1.0 moved the files into a folder of their own.
        let own_folder = place.join("timeline");
        let folder = if own_folder.is_dir() {
            &own_folder
        } else {
            place
        };
        let (mut timeline, mut completed) = (Self::default(), BTreeSet::new());
        for path in sorted_entries(folder)? {
            let name = name_of(&path);
            let instant = name.split(['.', '_']).next().unwrap_or_default().to_owned();
            if name.ends_with(".requested") || name.ends_with(".inflight") {
                timeline.pending.insert(instant);
                continue;
            }
            if name.ends_with(".replacecommit") {
                let bytes = fs::read(&path).map_err(failure_at(&path))?;
                timeline
                    .replacements
                    .push((instant.clone(), String::from_utf8_lossy(&bytes).into()));
            }
            completed.insert(instant);
        }
        timeline.pending = &timeline.pending - &completed;
        Ok(timeline)
    }

    fn check(&self, folder: &Path, files: &[&Path]) -> Result<()> {
        let names = Vec::from_iter(
            sorted_entries(folder)?
                .iter()
                .map(|path| name_of(path).into_owned()),
        );
        let (mut latest, mut logged) = (BTreeMap::new(), BTreeMap::new());
        for name in &names {
            // Changes that are yet to be merged lie in `.{group}_{instant}.log.{number}`.
            let log = name
                .strip_prefix('.')
                .and_then(|name| name.split_once(".log.")?.0.rsplit_once('_'));
            let (found, instants) = match log {
                Some(_) => (log, &mut logged),
                None => (
                    group_and_instant(name).filter(|(_, at)| !self.pending.contains(*at)),
                    &mut latest,
                ),
            };
            if let Some((group, instant)) = found {
                let last = instants.entry(group).or_insert(instant);
                *last = instant.max(last);
            }
        }
        for file in files {
            let name = name_of(file);
            let Some((group, instant)) = group_and_instant(&name) else {
                continue;
            };
            let replaces = |(at, text): &(String, String)| **at > *instant && text.contains(group);
            let fault = if self.pending.contains(instant) {
                "is from a write that has not been committed"
            } else if latest.get(group) > Some(&instant) || self.replacements.iter().any(replaces) {
                "was replaced by a later write"
            } else if logged.get(group) >= Some(&instant) {
                "has changes in a log file"
            } else {
                continue;
            };
            bail!(
                Unsupported,
                "{}: this file of a Hudi table {fault}; write the table's rows to plain Parquet with a Hudi reader",
                file.display()
            );
        }
        Ok(())
    }
}

fn group_and_instant(name: &str) -> Option<(&str, &str)> {
    let (start, instant) = name.strip_suffix(".parquet")?.rsplit_once('_')?;
    Some((start.rsplit_once('_')?.0, instant))
}
