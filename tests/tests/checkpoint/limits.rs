//! Ranges, lengths and dtype classes: against a file's header, and on files from before they were declared.

use extype::{DType, DynTensor, ErrorKind, ExtensionType, Loader, Tensor, safetensors};
use serde_json::Value;

use crate::{T, assert_fails, foreign_file, split};

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = seq)]
pub struct Limited {
    /// It is read first, and [`unreadable`] makes that fail.
    #[extype(shared)]
    flag: Tensor<bool>,
    depth: usize,
    most: usize,
    #[extype(shape = [seq @ 1..=4], dtype = int, values = 0..10)]
    ids: DynTensor,
    #[extype(shape = [..={self.most}], len = {self.depth}, shared)]
    layers: Vec<T>,
    #[extype(len = seq)]
    words: Vec<T>,
}

pub fn limited() -> Limited {
    let zeros = |count| vec![Tensor::zeros([2]).unwrap(); count];
    Limited::new(
        Tensor::scalar(true),
        2,
        2,
        Tensor::from([7u8]).into(),
        zeros(2),
        zeros(1),
    )
    .unwrap()
}

/// A file whose `flag` is no bool, so that reading it is a `Format` error.
fn unreadable(ids: DynTensor, others: &[&str]) -> Vec<u8> {
    let others = others
        .iter()
        .map(|&key| (key, DynTensor::zeros(DType::F32, [2]).unwrap()));
    let mut file = foreign_file(
        [("ids", ids)]
            .into_iter()
            .chain(others)
            .chain([("flag", Tensor::scalar(true).into())]),
    );
    *file.last_mut().unwrap() = 2;
    file
}

#[test]
fn the_header_is_held_to_them_before_a_tensor_is_read() {
    let load = |most: usize, dtype, seq: usize, others: &[&str]| {
        let file = unreadable(DynTensor::zeros(dtype, [seq]).unwrap(), others);
        Loader::new()
            .set("depth", 1)
            .set("most", most)
            .from_bytes::<Limited>(&file)
    };
    let good = ["layers.0", "words.0"];
    assert_fails(load(2, DType::I32, 1, &good), ErrorKind::Format, "flag");

    assert_fails(
        load(2, DType::F32, 1, &good),
        ErrorKind::DType,
        "`ids` (expected an integer dtype, found f32)",
    );
    assert_fails(
        load(2, DType::I32, 5, &good),
        ErrorKind::Shape,
        "a size in 1..=4 on axis 0, found shape [5]",
    );
    assert_fails(
        load(1, DType::I32, 1, &good),
        ErrorKind::Shape,
        "Limited.layers[0]",
    );
    assert_fails(
        load(2, DType::I32, 2, &good),
        ErrorKind::Shape,
        "Limited.words: expected a length of 2, found 1",
    );
    assert_fails(
        load(2, DType::I32, 1, &["words.0"]),
        ErrorKind::Shape,
        "Limited.layers: expected a length of 1, found 0",
    );
}

#[derive(Clone, Debug, ExtensionType)]
struct Before {
    flag: Tensor<bool>,
    depth: usize,
    most: usize,
    ids: DynTensor,
    layers: Vec<T>,
    words: Vec<T>,
}

pub fn version(bytes: &[u8]) -> Value {
    let header = split(bytes).0;
    serde_json::from_str::<Value>(header["__metadata__"]["extype"].as_str().unwrap()).unwrap()["version"]
        .take()
}

#[test]
fn a_checkpoint_from_before_the_attributes_loads_if_its_values_meet_them() {
    let LimitedFields {
        flag,
        depth,
        most,
        ids,
        layers,
        words,
    } = limited().into_fields();
    let before = Before::new(flag, depth, most, ids, layers, words).unwrap();
    let reload = |before: extype::Result<Before>| {
        let bytes = safetensors::to_bytes(&before.unwrap()).unwrap();

        safetensors::from_bytes::<Limited>(&bytes)
    };
    assert_eq!(reload(Ok(before.clone())).unwrap(), limited());

    assert_fails(
        reload(before.with_depth(3)),
        ErrorKind::Shape,
        "Limited.layers",
    );
    assert_fails(
        reload(before.with_ids(Tensor::from([1f32]).into())),
        ErrorKind::DType,
        "ids",
    );
    assert_eq!(
        reload(before.with_ids(Tensor::from([10u8]).into()))
            .unwrap_err()
            .key(),
        "ids"
    );
}
