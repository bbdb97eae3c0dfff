//! `extype::safetensors`, `Loader` and `Checkpoint`.

mod advice;
mod aliases;
mod casts;
mod durability;
mod evolution;
mod fixtures;
mod foreign;
#[cfg(unix)]
mod large;
mod limits;
mod malformed;
mod memory;
mod misnamed;
mod open;
mod options;
mod own_files;
mod packed;
#[cfg(feature = "python")]
mod python;
#[cfg(feature = "python")]
mod real_models;
mod reshapes;
mod round_trip;
mod saver;
mod settings;
#[cfg(unix)]
mod sharded_saves;
mod shards;
mod state;
mod templates;
mod whole;

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use extype::{
    DType, DynTensor, ErrorKind, ExtensionType, Field, Tensor, TypeSpec, safetensors, spec_of,
};
use serde_json::{Value, json};
use tempfile::TempDir;

type T = Tensor<f32>;

#[derive(Clone, Debug, ExtensionType)]
pub struct Linear {
    #[extype(shape = [output, input])]
    weight: T,
    #[extype(shape = [output])]
    bias: Option<T>,
}

fn one(value: f32) -> T {
    Tensor::from([[value]])
}

fn linear(value: f32) -> Linear {
    Linear::new(one(value), None).unwrap()
}

/// `[[0, 1, 1], [0, 1, 0]]` in any dtype of numbers.
fn sample(dtype: DType) -> DynTensor {
    match dtype {
        DType::String => {
            Tensor::from([["", "a", "é\0"], ["\"", "日本", "\n"]].map(|row| row.map(String::from)))
                .into()
        }
        _ => DynTensor::from(Tensor::from([[0u8, 1, 1], [0, 1, 0]]))
            .cast(dtype)
            .unwrap(),
    }
}

/// A file in a folder that goes when this does.
struct Scratch {
    folder: TempDir,
    path: PathBuf,
}

impl Scratch {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            path: folder.path().join("model.safetensors"),
            folder,
        }
    }

    fn index(&self) -> PathBuf {
        self.path.with_extension("safetensors.index.json")
    }

    fn holding(bytes: &[u8]) -> Self {
        let scratch = Self::new();
        std::fs::write(&scratch.path, bytes).unwrap();
        scratch
    }
}

fn file(header: impl ToString, data: &[u8]) -> Vec<u8> {
    let header = header.to_string();
    [
        &(header.len() as u64).to_le_bytes(),
        header.as_bytes(),
        data,
    ]
    .concat()
}

fn split(bytes: &[u8]) -> (Value, &[u8]) {
    let (length, rest) = bytes.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    (serde_json::from_slice(header).unwrap(), data)
}

fn keys(bytes: &[u8]) -> Vec<String> {
    let header = split(bytes).0;
    let mut keys: Vec<_> = header
        .as_object()
        .unwrap()
        .keys()
        .filter(|key| *key != "__metadata__")
        .cloned()
        .collect();
    keys.sort();
    keys
}

/// Someone else's file: no metadata of ours, and data that starts at an odd offset.
fn foreign_file(
    tensors: impl IntoIterator<Item = (impl ToString, impl Into<DynTensor>)>,
) -> Vec<u8> {
    let (mut header, mut data) = (json!({"__metadata__": {"format": "pt"}}), Vec::new());
    for (key, tensor) in tensors {
        let (tensor, start) = (tensor.into(), data.len());
        data.extend(tensor.as_bytes().unwrap());
        let dtype = tensor.dtype().name().to_uppercase();
        header[key.to_string()] =
            json!({"dtype": dtype, "shape": tensor.dims(), "data_offsets": [start, data.len()]});
    }
    let header = header.to_string();
    file(
        format!("{header}{}", " ".repeat(1 - header.len() % 2)),
        &data,
    )
}

/// A foreign file in which each tensor holds its position.
fn numbered(keys: &[&str]) -> Vec<u8> {
    foreign_file(
        keys.iter()
            .zip(0u8..)
            .map(|(key, position)| (key, one(position.into()))),
    )
}

fn same_memory(a: &T, b: &T) -> bool {
    std::ptr::eq(a.as_slice(), b.as_slice())
}

/// The names in a folder, sorted.
fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[track_caller]
fn assert_fails<V>(outcome: extype::Result<V>, kind: ErrorKind, words: &str) {
    let error = outcome.err().expect("an error");
    assert!(error.to_string().contains(words), "{error}");
    assert_eq!(error.kind(), kind, "{error}");
}

/// Loads `bytes` in each of the three ways.
fn load_all<V: Field>(bytes: &[u8]) -> [extype::Result<V>; 3] {
    let scratch = Scratch::holding(bytes);
    // SAFETY: nothing else knows the file, and removing it does not change a mapping.
    let mapped = unsafe { safetensors::load_mapped(&scratch.path) };
    [
        safetensors::load(&scratch.path),
        mapped,
        safetensors::from_bytes(bytes),
    ]
}

#[track_caller]
fn assert_round_trip<V: Field + PartialEq + Debug>(value: &V) -> Vec<u8> {
    let bytes = safetensors::to_bytes(value).unwrap();
    for loaded in load_all::<V>(&bytes) {
        assert_eq!(&loaded.unwrap(), value);
    }
    assert_eq!(
        safetensors::read_spec(&Scratch::holding(&bytes).path).unwrap(),
        spec_of(value).erase()
    );
    bytes
}
