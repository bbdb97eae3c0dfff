//! Both directions against Python's safetensors, through `python/checkpoints/peer.py`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use extype::{DType, DynTensor, Tensor, safetensors};

use crate::fixtures::{dtypes, state};
use crate::state::State;
use crate::{Linear, Scratch, linear};

#[track_caller]
pub fn peer(action: &str, path: &Path) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/python/checkpoints/peer.py");
    let output = Command::new("python")
        .args([script, action])
        .arg(path)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn python_reads_every_dtype() {
    let scratch = Scratch::new();
    safetensors::save(&dtypes(), &scratch.path).unwrap();
    peer("check-dtypes", &scratch.path);
}

#[test]
fn python_reads_our_keys_and_we_read_its_edit() {
    let scratch = Scratch::new();
    safetensors::save(&state(), &scratch.path).unwrap();
    peer("edit-state", &scratch.path);
    let edited = state()
        .with_table(Tensor::from([[60f32, 70.0]]).into())
        .unwrap();
    assert_eq!(safetensors::load::<State>(&scratch.path).unwrap(), edited);
}

#[test]
fn we_read_every_dtype() {
    let scratch = Scratch::new();
    peer("write-dtypes", &scratch.path);
    let mut expected = dtypes();
    expected.retain(|_, tensor| ![DType::String, DType::C128].contains(&tensor.dtype()));
    expected.insert("scalar".into(), Tensor::scalar(-2i64).into());
    expected.insert(
        "empty".into(),
        DynTensor::zeros(DType::F32, [0, 3]).unwrap(),
    );
    assert_eq!(
        safetensors::load::<BTreeMap<String, DynTensor>>(&scratch.path).unwrap(),
        expected
    );
}

#[test]
fn we_read_shards() {
    let scratch = Scratch::new();
    let index = scratch.index();
    peer("write-shards", &index);
    let layers: Vec<Linear> = extype::Loader::new()
        .prefix("model.h")
        .cast_floats()
        .load(index)
        .unwrap();
    assert_eq!(
        layers,
        (0..12u8).map(|at| linear(at.into())).collect::<Vec<_>>()
    );
}

#[test]
fn packed_floats_have_the_values_of_ml_dtypes() {
    let scratch = Scratch::new();
    peer("write-packed", &scratch.path);
    let loader = extype::Loader::new().cast_floats();
    let loaded: BTreeMap<String, [Tensor<f32>; 2]> = loader.load(&scratch.path).unwrap();
    assert_eq!(loaded.len(), 2);
    for [decoded, expected] in loaded.values() {
        // The text tells the zeros apart, and takes every NaN as one.
        assert_eq!(
            format!("{:?}", decoded.as_slice()),
            format!("{:?}", expected.as_slice())
        );
        assert!(decoded.dims() == expected.dims() && decoded.len() >= 256);
    }
}
