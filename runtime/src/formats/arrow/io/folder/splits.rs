//! Telling the splits of a data set apart by the paths of their files, as the Hugging Face Hub
//! does.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::paths::name_of;
use super::shards::ShardName;
use crate::base::error::{Result, bail};
use crate::base::text::{few, list};
use crate::formats::arrow::io::data_file::key_of;

const USUAL_SPLITS: [&str; 10] = [
    "train",
    "training",
    "validation",
    "valid",
    "val",
    "dev",
    "test",
    "testing",
    "eval",
    "evaluation",
];

/// The names that a data set gives its own parts.
#[derive(Default)]
pub(super) struct Declared {
    pub(super) splits: BTreeSet<String>,
    pub(super) subsets: BTreeSet<String>,
    /// Whether the folder has a README or the like. If not, it may be any job's output, and only
    /// the name of a split counts as one.
    pub(super) is_described: bool,
}

/// What the files of one split have in common: `en/train-00001-of-00002.parquet` has `en` and
/// `train`.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Split {
    folder: PathBuf,
    names: BTreeSet<String>,
}

/// Refuses `files`, which lie under `root`, if they are of several splits or subsets.
pub(super) fn check_one(root: &Path, files: &[&Path], declared: &Declared) -> Result<()> {
    let mut splits: BTreeMap<Split, Vec<&Path>> = BTreeMap::new();
    for &file in files {
        let split = Split::of(file.strip_prefix(root).unwrap_or(file), declared);
        if declared.is_described || !split.names.is_empty() {
            splits.entry(split).or_default().push(file);
        }
    }
    let Some(first) = splits.values().next().filter(|_| splits.len() > 1) else {
        return Ok(());
    };
    let folders: BTreeSet<&Path> = splits.keys().map(|split| &*split.folder).collect();
    let titles = splits
        .iter()
        .map(|(split, files)| split.title(files[0], folders.len() > 1));
    let advice = how_to_open(first, files);
    bail!(
        Invalid,
        "{}: expected one split, found {}; {advice}",
        root.display(),
        few(titles)
    )
}

impl Split {
    fn of(file: &Path, declared: &Declared) -> Self {
        let mut split = Self::default();
        let mut folder = PathBuf::new();
        let mut is_named = false;
        // A `key=value` folder is a column, which keeps its rows apart.
        let folders = file
            .parent()
            .unwrap_or(file)
            .iter()
            .map(|name| name.to_string_lossy());
        let folders = folders.filter(|name| key_of(name).is_none());
        let file_name = name_of(file);
        for name in folders.chain([file_name.clone()]) {
            if let Some(names) = names_in(&name, declared) {
                if declared.is_described {
                    split.folder.clone_from(&folder);
                }
                split.names.extend(names);
                is_named = true;
            }
            folder.push(&*name);
        }
        // Where a data set has several parts, nothing says that two such files are of the same one.
        if declared.is_described
            && !is_named
            && (declared.splits.len() > 1 || declared.subsets.len() > 1)
        {
            split.folder = file.parent().unwrap_or(file).to_owned();
            split.names.insert(file_name.into());
        }
        split
    }

    fn title(&self, file: &Path, with_folder: bool) -> String {
        let mut title = if with_folder {
            self.folder.clone()
        } else {
            PathBuf::new()
        };
        title.extend(
            self.names
                .iter()
                .filter(|&name| !self.folder.iter().any(|part| part == &**name)),
        );
        if title.as_os_str().is_empty() {
            title.extend(file.file_name());
        }
        title.display().to_string()
    }
}

/// The splits and subsets that the name of a file or folder speaks of. `None` if it is of no such
/// form.
fn names_in(name: &str, declared: &Declared) -> Option<Vec<String>> {
    match ShardName::parse(name).map(|shard| shard.prefix) {
        _ if !declared.is_described => {}
        // `save_to_disk` gives each split a folder, and its files one of two names.
        Some("data") => return Some(Vec::new()),
        None if name == "dataset.arrow" => return Some(Vec::new()),
        Some("") | None => {}
        Some(prefix) => return Some(vec![prefix.to_owned()]),
    }
    let subsets = declared.subsets.iter().filter(|_| declared.is_described);
    let own = declared.splits.iter().chain(subsets).map(String::as_str);
    let lower_case = name.to_lowercase();
    let found = own
        .chain(USUAL_SPLITS)
        .filter(|word| has_word(&lower_case, &word.to_lowercase()));
    Some(Vec::from_iter(found.map(String::from))).filter(|found| !found.is_empty())
}

/// Whether `word` stands alone in `name`, or before a number: `train` is in `my-train2.parquet`.
fn has_word(name: &str, word: &str) -> bool {
    name.match_indices(word).any(|(at, _)| {
        let after = name[at + word.len()..].trim_start_matches(|next: char| next.is_ascii_digit());
        !name[..at].ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
    })
}

/// How to read `split` without the rest of `all` the files.
fn how_to_open(split: &[&Path], all: &[&Path]) -> String {
    let count_under =
        |files: &[&Path], path: &Path| files.iter().filter(|file| file.starts_with(path)).count();
    let is_own = |path: &&Path| {
        count_under(split, path) == split.len() && count_under(all, path) == split.len()
    };
    let advice = "give the files of one to `Reader::open_files`";
    if let Some(path) = split[0].ancestors().filter(is_own).last() {
        return format!(
            "{advice}, or open one by its path, such as {}",
            path.display()
        );
    }
    const SHOWN: usize = 3;
    let shown = list(split.iter().take(SHOWN).map(|file| file.display()));
    match split.len().saturating_sub(SHOWN) {
        0 => format!("{advice}, such as {shown}"),
        more => format!("{advice}, such as {shown} and the {more} others of that split"),
    }
}
