//! Finding the checkpoint in a folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::error::{Result, bail, cannot};
use crate::base::text::few;

const INDEX: &str = ".index.json";

/// The names that transformers gives, in the order that it prefers.
const USUAL_NAMES: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];

/// A folder often has one model in several formats, of which safetensors is preferred.
const EXTENSIONS: [&[&str]; 2] = [
    &["safetensors"],
    &["pt", "pth", "bin", "ckpt", "npz", "npy"],
];

pub(super) fn checkpoint_in(folder: &Path) -> Result<PathBuf> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).map_err(cannot("list the folder"))? {
        let name = entry.map_err(cannot("list the folder"))?.file_name();
        names.extend(
            name.into_string()
                .ok()
                .filter(|name| !name.starts_with('.') && !is_shard(name)),
        );
    }
    names.retain(|name| !folder.join(name).is_dir());
    names.sort();

    let matching = |test: &dyn Fn(&str) -> bool| -> Vec<&String> {
        names
            .iter()
            .filter(|name| test(name.strip_suffix(INDEX).unwrap_or(name)))
            .collect()
    };
    let by_name = USUAL_NAMES.map(|usual| matching(&|name| name == usual));
    let by_extension = EXTENSIONS.map(|extensions| {
        matching(&|name| {
            name.rsplit_once('.')
                .is_some_and(|(_, extension)| extensions.contains(&extension))
        })
    });
    match by_name
        .iter()
        .chain(&by_extension)
        .find(|found| !found.is_empty())
        .map(Vec::as_slice)
    {
        Some([only]) => Ok(folder.join(only)),
        Some(several) => {
            let names = few(several.iter().map(|name| format!("`{name}`")));
            bail!(
                Io,
                "expected one checkpoint in the folder, found {names}; name the one to open"
            )
        }
        None => bail!(
            NotFound,
            "expected a checkpoint or an index of shards in the folder, found none"
        ),
    }
}

/// Whether the name is like `model-00001-of-00003.bin`. One shard is only a part of a checkpoint.
fn is_shard(name: &str) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    name.rsplit_once("-of-")
        .is_some_and(|(before, after)| before.ends_with(is_digit) && after.starts_with(is_digit))
}
