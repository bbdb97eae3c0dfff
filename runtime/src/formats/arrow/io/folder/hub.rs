//! The files that the Hugging Face Hub and its `datasets` library put beside the data.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::paths::{json, resolved};
use super::shards::ShardName;
use super::splits::Declared;
use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::formats::arrow::foreign::failure_at;
use crate::formats::arrow::io::format::{TableFormat, first_bytes};

pub(super) const STATE: &str = "state.json";
const INFO: &str = "dataset_info.json";
const CARD: &str = "README.md";

/// Documents, their pictures, settings and scripts. CSV and JSON Lines are data, so they are not
/// here.
const OTHER_EXTENSIONS: [&str; 21] = [
    "bib", "cff", "gif", "html", "ipynb", "jpeg", "jpg", "json", "lock", "md", "pdf", "png", "py",
    "rst", "sh", "svg", "toml", "txt", "webp", "yaml", "yml",
];
const OTHER_NAMES: [&str; 6] = [
    "citation", "copying", "licence", "license", "notice", "readme",
];

/// Whether a file is to be passed over. That goes by its name, so damage to a data file never hides
/// it.
pub(super) fn is_not_data(path: &Path, name: &str) -> Result<bool> {
    let name = name.to_ascii_lowercase();
    // What `map` and `filter` leave beside the rows that they started from.
    if name.starts_with("cache-") && name.ends_with(".arrow") {
        return Ok(path.with_file_name(INFO).exists());
    }
    let is_other = match name.rsplit_once('.') {
        Some((_, extension)) => OTHER_EXTENSIONS.contains(&extension),
        None => OTHER_NAMES.iter().any(|other| name.starts_with(other)),
    };
    let is_part = name.starts_with("part-") || ShardName::parse(&name).is_some();
    if !is_other || is_part || !path.is_file() {
        return Ok(false);
    }
    let start = File::open(path).and_then(|file| first_bytes(&file));
    Ok(TableFormat::of(&start.map_err(failure_at(path))?).is_err())
}

/// The data files of a folder that `save_to_disk` wrote, in their order.
pub(super) fn saved_files(folder: &Path) -> Result<Option<Vec<PathBuf>>> {
    let path = folder.join(STATE);
    if !path.is_file() {
        return Ok(None);
    }
    let state = json(&path)?;
    let Some(files) = state["_data_files"].as_array() else {
        return Ok(None);
    };
    if state["_indices_data_files"]
        .as_array()
        .is_some_and(|indices| !indices.is_empty())
    {
        let place = path.display();
        bail!(
            Unsupported,
            "{place}: the rows are chosen by a file of indices; save the data set again"
        );
    }
    let in_folder = |file: &Value| match file["filename"].as_str().map(Path::new) {
        Some(name) if name.file_name() == Some(name.as_os_str()) => Ok(folder.join(name)),
        _ => {
            bail!(
                Format,
                "{}: expected the name of a file beside it, found {}",
                path.display(),
                brief(file)
            )
        }
    };
    files.iter().map(in_folder).collect::<Result<_>>().map(Some)
}

/// The splits and subsets that the cards and the `dataset_info.json` among the `descriptions` of a
/// folder speak of. The `data` folder of a download has none, and its card lies beside it.
pub(super) fn declared_names(folder: &Path, descriptions: &[PathBuf]) -> Result<Declared> {
    let mut declared = Declared {
        is_described: !descriptions.is_empty(),
        ..Declared::default()
    };
    let beside = resolved(folder)?.with_file_name(CARD);
    let beside = (descriptions.is_empty() && beside.is_file()).then_some(&beside);
    for path in descriptions.iter().chain(beside) {
        if path.ends_with(CARD) {
            let card = fs::read(path).map_err(failure_at(path))?;
            let card = String::from_utf8_lossy(&card);
            declared.splits.extend(card_values(&card, "split"));
            declared.subsets.extend(card_values(&card, "config_name"));
        } else if path.ends_with(INFO)
            && let Some(splits) = json(path)?["splits"].as_object()
        {
            declared.splits.extend(splits.keys().cloned());
        }
    }
    Ok(declared)
}

/// The values of a key at any depth of the YAML that a card starts with.
fn card_values(card: &str, key: &str) -> BTreeSet<String> {
    let mut lines = card
        .trim_start_matches('\u{FEFF}')
        .trim_start()
        .split(['\n', '\r'])
        .map(str::trim);
    if lines.next() != Some("---") {
        return BTreeSet::new();
    }
    let header = lines.take_while(|&line| line != "---");
    let entries = header.filter_map(|line| line.trim_start_matches(['-', ' ']).split_once(':'));
    let values = entries
        .filter(|&(name, _)| name.trim_end() == key)
        .filter_map(|(_, value)| value.split(" #").next())
        .map(|value| value.trim().trim_matches(['"', '\'']));
    values
        .filter(|value| !value.is_empty())
        .map(Into::into)
        .collect()
}
