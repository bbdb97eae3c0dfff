//! What names tell: which file of a folder is its checkpoint, and which files are shards.

use std::fs;
use std::path::{Path, PathBuf};

use super::safetensors::{ShardIndex, is_index};
use crate::base::error::{Result, bail, cannot};
use crate::base::text::few;

/// The names that transformers gives, in the order that it prefers.
const USUAL_NAMES: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];

/// A folder often has one model in several formats, of which safetensors is preferred.
const EXTENSIONS: [&[&str]; 3] = [
    &["safetensors"],
    &["pt", "pth", "bin", "ckpt", "npz", "npy"],
    &["gguf"],
];

/// `unet.fp16.bin` is a variant of `unet.bin`.
const VARIANTS: [&str; 6] = ["fp8", "fp16", "bf16", "fp32", "ema", "non_ema"];

/// What a trainer saves beside a model. A process's rank may follow, as in `rng_state_0.pth`.
const TRAINING_STATE: [&str; 6] = [
    "training_args",
    "rng_state",
    "random_states",
    "optimizer",
    "scheduler",
    "scaler",
];

/// A file that may be a folder's checkpoint.
struct Candidate<'a> {
    name: &'a str,
    /// The lowest is taken.
    rank: usize,
    /// The name of the whole file that it stands for, in lower case and without a variant.
    plain_name: String,
    is_variant: bool,
    is_index: bool,
}

impl<'a> Candidate<'a> {
    fn new(name: &'a str, is_alone: bool) -> Option<Self> {
        let lower = name.to_ascii_lowercase();
        // An index is `NAME.index.json`, or `NAME.index.VARIANT.json`.
        let index = lower
            .strip_suffix(".json")
            .and_then(|rest| rest.rsplit_once(".index"));
        let (whole, index_variant) = index.unwrap_or((&lower, ""));
        let (stem, extension) = whole.rsplit_once('.')?;
        let plain_stem = match stem.rsplit_once('.') {
            Some((plain, variant)) if VARIANTS.contains(&variant) => plain,
            _ => stem,
        };
        let without_rank =
            stem.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '_');
        // A split GGUF file has no index, and opens by its first part.
        let needs_index = shard_numbers(name)
            .is_some_and(|[_, number, _]| extension != "gguf" || number.parse() != Ok(1));
        if (TRAINING_STATE.contains(&without_rank) && !is_alone) || needs_index {
            return None;
        }
        let is_variant = plain_stem != stem || !index_variant.is_empty();
        let by_name = USUAL_NAMES
            .iter()
            .position(|&usual| usual == whole && !is_variant);
        let by_extension = EXTENSIONS
            .iter()
            .position(|known| known.contains(&extension))?;
        Some(Self {
            name,
            rank: by_name.unwrap_or(USUAL_NAMES.len() + by_extension),
            plain_name: format!("{plain_stem}.{extension}"),
            is_variant,
            is_index: index.is_some(),
        })
    }

    /// As in transformers, a variant gives way to the plain model, and an index to a whole file.
    fn gives_way_to(&self, other: &Self) -> bool {
        let hides_index =
            self.is_index && !other.is_index && (self.is_variant || !other.is_variant);
        self.plain_name == other.plain_name
            && (hides_index || (self.is_variant && !other.is_variant))
    }
}

pub(super) fn checkpoint_in(folder: &Path) -> Result<PathBuf> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).map_err(cannot("list the folder"))? {
        let name = entry.map_err(cannot("list the folder"))?.file_name();
        names.extend(
            name.into_string()
                .ok()
                .filter(|name| !name.starts_with('.')),
        );
    }
    let is_alone = names.len() == 1;
    names.sort();
    let candidates = names
        .iter()
        .filter_map(|name| Candidate::new(name, is_alone));
    let mut best: Vec<_> = candidates
        .filter(|file| !folder.join(file.name).is_dir())
        .collect();
    let rank = best.iter().map(|file| file.rank).min();
    best.retain(|file| Some(file.rank) == rank);
    let is_preferred = |file: &&Candidate<'_>| {
        let may_give_way = file.is_index || file.is_variant;
        !(may_give_way && best.iter().any(|other| file.gives_way_to(other)))
    };
    let found: Vec<&str> = best
        .iter()
        .filter(is_preferred)
        .map(|file| file.name)
        .collect();
    match (
        &found[..],
        names.iter().find(|name| shard_numbers(name).is_some()),
    ) {
        // A file with a usual name can be the first of several that an index lists.
        ([only], _) => Ok(index_of(&folder.join(only)).unwrap_or_else(|| folder.join(only))),
        ([], Some(shard)) => bail!(
            NotFound,
            "expected an index for the shard `{shard}`, found none"
        ),
        ([], None) => bail!(
            NotFound,
            "expected a checkpoint or an index of shards in the folder, found none"
        ),
        (several, _) => {
            let names = few(several.iter().map(|name| format!("`{name}`")));
            bail!(
                Io,
                "expected one checkpoint in the folder, found {names}; name the one to open"
            )
        }
    }
}

/// For `model-00001-of-00003.bin`: `model`, `00001` and `00003`.
fn shard_numbers(name: &str) -> Option<[&str; 3]> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let (before, after) = name.rsplit_once("-of-")?;
    let stem = before.trim_end_matches(is_digit);
    let number = &before[stem.len()..];
    let count = after.split(|letter| !is_digit(letter)).next()?;
    (!number.is_empty() && !count.is_empty()).then_some([
        stem.trim_end_matches(['-', '_']),
        number,
        count,
    ])
}

/// Whether the file is one of several, by an index beside it or by its name. Shards are numbered
/// with at least five digits, which `fold-1-of-5.pt` is not.
pub(super) fn is_shard(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_numbered = shard_numbers(&name)
        .is_some_and(|[_, number, count]| number.len() >= 5 && count.parse() != Ok(1));
    is_numbered || index_of(path).is_some()
}

/// The index beside a file that lists it among other shards.
pub(super) fn index_of(shard: &Path) -> Option<PathBuf> {
    let name = shard.file_name()?.to_str().filter(|_| !is_index(shard))?;
    let extension = shard.extension().unwrap_or_default().display();
    let own_name = shard_numbers(name).map(|[stem, ..]| format!("{stem}.{extension}"));
    let wholes = own_name.as_deref().into_iter().chain(USUAL_NAMES);
    let mut paths = wholes.map(|whole| shard.with_file_name(format!("{whole}.index.json")));
    paths.find(|path| {
        ShardIndex::read(path)
            .is_ok_and(|index| index.shards().len() > 1 && index.shards().contains_key(name))
    })
}
