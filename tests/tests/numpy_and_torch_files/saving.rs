//! `npz::save` and `npz::save_entries`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use extype::{
    Checkpoint, DType, ErrorKind, ExtensionType, Field, Loader, RaggedTensor, Result, SparseTensor,
    Tensor, bf16, npz, shape, spec_of, tree,
};
use tempfile::TempDir;

use crate::{Named, assert_fails, fixture, load};

pub fn scratch() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("arrays.npz");
    (folder, path)
}

#[derive(Clone, Debug, ExtensionType)]
enum Schedule {
    Constant,
    Linear,
    Cosine { steps: u32 },
    Named(String),
}

#[derive(Clone, Debug, ExtensionType)]
struct State {
    #[extype(rename = "h.w")]
    weights: Vec<Option<Tensor<f32>>>,
    #[extype(flatten)]
    extras: BTreeMap<i8, Tensor<String>>,
    ragged: RaggedTensor<u8>,
    sparse: SparseTensor<i32>,
    schedules: Vec<Schedule>,
    statics: (u64, char, String, bool, DType, f32, ()),
    #[extype(opaque, default)]
    cache: PathBuf,
}

fn state() -> Result<State> {
    State::new(
        vec![None, Some(Tensor::from([[1.0, 2.0]]))],
        [(-1, Tensor::from(["", "a\0é"].map(String::from)))].into(),
        RaggedTensor::from_row_splits(
            RaggedTensor::from_row_splits(Tensor::from([1, 2]), [0i64, 2])?,
            [0i64, 0, 1],
        )?,
        SparseTensor::from_dense(&Tensor::from([[0, 9]]))?,
        vec![
            Schedule::Linear,
            Schedule::Cosine { steps: 3 },
            Schedule::Named("own".into()),
            Schedule::Constant,
        ],
        (
            u64::MAX,
            'é',
            String::new(),
            true,
            DType::BF16,
            f32::INFINITY,
            (),
        ),
    )
}

/// It is never written again: each release must open it as it is.
#[test]
fn the_stored_file_opens() -> Result<()> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/npz/state.npz");
    assert_eq!(Loader::new().load::<State>(path)?, state()?);
    Ok(())
}

#[test]
fn a_value_comes_back_under_the_keys_of_its_tensors() -> Result<()> {
    let state = state()?;
    let (_folder, path) = scratch();
    npz::save(&state, &path)?;
    assert_eq!(Loader::new().load::<State>(&path)?, state);
    let checkpoint = Checkpoint::open(&path)?;
    for (key, tensor) in tree::to_named(&state)? {
        assert_eq!(checkpoint.read(&key)?, tensor);
    }
    let first = std::fs::read(&path)?;
    npz::save(&state, &path)?;
    assert!(std::fs::read(&path)? == first);
    Ok(())
}

#[test]
fn a_checkpoint_converts_one_tensor_at_a_time() -> Result<()> {
    let (_folder, path) = scratch();
    for name in ["views.pt", "numbers.safetensors", "fit.npz"] {
        let checkpoint = Checkpoint::open(fixture(name))?;
        let entries = checkpoint.entries();
        npz::save_entries(entries, |at| checkpoint.read(&entries[at].key), &path)?;
        assert_eq!(Loader::new().load::<Named>(&path)?, load::<Named>(name)?);
    }
    Ok(())
}

#[test]
fn what_numpy_cannot_hold_leaves_the_old_file() -> Result<()> {
    let (folder, path) = scratch();
    npz::save(&7u8, &path)?;
    #[track_caller]
    fn refused(value: impl Field, path: &PathBuf, words: &str) {
        assert_fails(
            npz::save(&(1u8, value), path),
            ErrorKind::Unsupported,
            words,
        );
    }
    refused(
        Tensor::from([bf16::ONE]),
        &path,
        "arrays.npz: 1: expected a dtype that NumPy has, found bf16",
    );
    refused(
        Tensor::from(["a\0".to_string()]),
        &path,
        "no NUL at the end of string 0",
    );
    refused(
        i128::MIN,
        &path,
        "found -170141183460469231731687303715884105728",
    );
    refused(shape![2], &path, "found the shape [2]");
    refused(BTreeMap::from([("a\0b".to_string(), 1u8)]), &path, "no NUL");
    refused(
        BTreeMap::from([("k".repeat(70_000), 1u8)]),
        &path,
        &format!("65531 bytes and no NUL, found \"1.{}\"", "k".repeat(78)),
    );
    assert_fails(
        npz::save(&7u8, path.with_extension("npy")),
        ErrorKind::Invalid,
        "such as `arrays.npz`",
    );

    let spec = spec_of(&Tensor::from([1u8])).with_name("a");
    let twice = npz::save_entries(
        &[spec.clone(), spec.clone()],
        |_| Ok(Tensor::from([1u8]).into()),
        &path,
    );
    assert_fails(twice, ErrorKind::Structure, "found `a` twice");
    let other = npz::save_entries(&[spec], |_| Ok(Tensor::from([1u8, 2]).into()), &path);
    assert_fails(
        other,
        ErrorKind::Shape,
        "tensor `a`: expected shape [1], found [2]",
    );
    let packed = npz::save_entries(
        Checkpoint::open(fixture("packed.pt"))?.entries(),
        |_| unreachable!(),
        &path,
    );
    assert_fails(packed, ErrorKind::Unsupported, "found F4");
    assert_eq!(
        (
            Loader::new().load::<u8>(&path)?,
            std::fs::read_dir(folder.path())?.count()
        ),
        (7, 1)
    );
    Ok(())
}
