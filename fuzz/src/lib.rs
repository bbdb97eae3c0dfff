//! What the fuzz targets share: types, seeds, laws and a mutator for JSON.

#[path = "../../tests/tests/spec_laws/dice.rs"]
pub mod dice;
pub mod json;
pub mod laws;
#[path = "../../tests/tests/checkpoint/state.rs"]
mod state;
#[path = "../../tests/tests/spec_laws/types.rs"]
pub mod types;

use std::fs;
use std::path::Path;

use extype::safetensors;

use crate::dice::Dice;
pub use crate::state::State;
use crate::types::{Linear, Sample};

/// Calls a generic function with each type of the laws, and gives the results as an array.
#[macro_export]
macro_rules! each_sample {
    ($function:ident($($argument:expr),*)) => {{
        use $crate::types::{Bag, Block, Choice, Loose, Pair, Tree};
        [
            $function::<Pair>($($argument),*),
            $function::<Block>($($argument),*),
            $function::<Loose>($($argument),*),
            $function::<Choice>($($argument),*),
            $function::<Bag>($($argument),*),
            $function::<Tree>($($argument),*),
        ]
    }};
}

/// A few values of a type, the same on each call.
pub fn samples<T: Sample>() -> Vec<T> {
    (0..4)
        .map(|seed| T::sample(&mut Dice(tape(seed).iter())))
        .collect()
}

pub fn tape(seed: u64) -> [u8; 64] {
    let mut random = fastrand::Rng::with_seed(seed);
    std::array::from_fn(|_| random.u8(..))
}

/// The fixtures, and the samples as files.
pub fn checkpoints() -> Vec<Vec<u8>> {
    fn files<T: Sample>() -> Vec<Vec<u8>> {
        samples::<T>()
            .iter()
            .map(|value| safetensors::to_bytes(value).unwrap())
            .collect()
    }
    let mut all = each_sample!(files()).concat();
    all.push(include_bytes!("../../tests/fixtures/checkpoints/v1-dtypes.safetensors").into());
    all.push(include_bytes!("../../tests/fixtures/checkpoints/v1-state.safetensors").into());
    all.push(include_bytes!("../../tests/fixtures/checkpoints/v2-tied.safetensors").into());
    all.push(include_bytes!("../../tests/fixtures/checkpoints/v2-limits.safetensors").into());
    all
}

/// The files of NumPy and PyTorch that have one of these extensions.
pub fn array_fixtures(extensions: &[&str]) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/arrays");
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let chosen = paths.filter(|path| {
        extensions
            .iter()
            .any(|&wanted| path.extension() == Some(wanted.as_ref()))
    });
    chosen.map(|path| fs::read(path).unwrap()).collect()
}

pub fn file(header: &serde_json::Value, data: &[u8]) -> Vec<u8> {
    let header = header.to_string();
    [
        &(header.len() as u64).to_le_bytes(),
        header.as_bytes(),
        data,
    ]
    .concat()
}

pub fn split(file: &[u8]) -> Option<(serde_json::Value, &[u8])> {
    let (length, rest) = file.split_first_chunk()?;
    let (header, data) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    Some((serde_json::from_slice(header).ok()?, data))
}

/// Writes a target's first inputs into its corpus, which libFuzzer reads after `init`.
pub fn seed(target: &str, inputs: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("corpus")
        .join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (index, input) in inputs.into_iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), input).unwrap();
    }
}
