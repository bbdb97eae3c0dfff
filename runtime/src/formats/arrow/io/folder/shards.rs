//! Files named like `train-00001-of-00004.parquet`, which say how many there are.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::paths::{READ_SOME, folder_of, name_of};
use crate::base::error::{Result, bail};

pub(super) struct ShardName<'n> {
    /// Such as `train`. It may be empty.
    pub(super) prefix: &'n str,
    index: u64,
    count: u64,
    /// Whether the Hub's hash of the contents follows the count.
    has_hash: bool,
}

impl<'n> ShardName<'n> {
    pub(super) fn parse(name: &'n str) -> Option<Self> {
        let (start, end) = name.rsplit_once("-of-")?;
        let (prefix, index) = start.rsplit_once(['-', '_', '.']).unwrap_or(("", start));
        let rest = end.trim_start_matches(|next: char| next.is_ascii_digit());
        let word = rest.split(['-', '.']).nth(1).unwrap_or_default();
        let count = &end[..end.len() - rest.len()];
        let shard = Self {
            prefix,
            index: index.parse().ok()?,
            count: count.parse().ok()?,
            has_hash: word.len() == 16 && word.bytes().all(|byte| byte.is_ascii_hexdigit()),
        };
        // As in `week-10-of-2024`.
        let is_year = index.len() != count.len() && (1900..2200).contains(&shard.count);
        (!is_year).then_some(shard)
    }
}

/// Refuses a series that lacks a file, and two series of one name in one folder.
pub(super) fn check_whole(files: &[&Path]) -> Result<()> {
    let names = Vec::from_iter(files.iter().map(|file| name_of(file)));
    // By prefix and count, the indices that each folder has.
    let mut all_series: BTreeMap<_, BTreeMap<&Path, BTreeSet<u64>>> = BTreeMap::new();
    let mut counts = BTreeMap::new();
    for (file, name) in files.iter().zip(&names) {
        let Some(shard) = ShardName::parse(name).filter(|shard| shard.index <= shard.count) else {
            continue;
        };
        let folder = folder_of(file);
        let series = all_series.entry((shard.prefix, shard.count)).or_default();
        let is_new = series.entry(folder).or_default().insert(shard.index);
        let count = *counts.entry((folder, shard.prefix)).or_insert(shard.count);
        if count != shard.count || (shard.has_hash && !is_new) {
            bail!(
                Format,
                "{}: the folder has the numbered parts of two saves; remove the old ones, or give \
                 those of one to `Reader::open_files`",
                file.display()
            );
        }
    }
    for ((prefix, count), by_folder) in all_series {
        // A long series may be spread over folders. Partitions have a whole one each.
        let together = BTreeSet::from_iter(by_folder.values().flatten().copied());
        let is_spread = together.len() == by_folder.values().map(BTreeSet::len).sum::<usize>();
        for (folder, own) in &by_folder {
            if let Some(index) = first_missing(if is_spread { &together } else { own }, count) {
                bail!(
                    NotFound,
                    "{}: expected all {count} numbered parts of {prefix:?}, found no part {index}; {READ_SOME}",
                    folder.display()
                );
            }
        }
    }
    Ok(())
}

/// Most writers count from 0, and some from 1.
fn first_missing(indices: &BTreeSet<u64>, count: u64) -> Option<u64> {
    let has_last_from_one = indices.contains(&count);
    let first = u64::from(has_last_from_one && !indices.contains(&0));
    (first..count).find(|index| !indices.contains(index))
}
