//! `Saver`: metadata, ties, and tensors that come one at a time.

use std::collections::BTreeMap;

use extype::reflect::{Content, Entry};
use extype::safetensors::{self, Saver};
use extype::{
    Checkpoint, DType, DynTensor, Error, ErrorKind, Loader, Result, Tensor, TensorSpec, TypeSpec,
    spec_of,
};
use serde_json::Value;

use crate::fixtures::{dtypes, state};
use crate::state::State;
use crate::{Scratch, T, assert_fails, keys, load_all, names_in, one, same_memory, split};

fn version(bytes: &[u8]) -> Value {
    let own = split(bytes).0["__metadata__"]["extype"].take();
    serde_json::from_str::<Value>(own.as_str().unwrap()).unwrap()["version"].take()
}

#[test]
fn metadata_is_text_and_has_a_format() -> Result<()> {
    let scratch = Scratch::new();
    safetensors::save(&one(1.0), &scratch.path)?;
    assert_eq!(
        safetensors::read_metadata(&scratch.path)?,
        [("format".into(), "pt".into())].into()
    );

    let pairs = [("format", "np"), ("\"}\n", "é\0\\"), ("", "")]
        .map(|(key, text)| (key.into(), text.into()));
    let expected = BTreeMap::<String, String>::from(pairs);
    let saver = expected
        .iter()
        .fold(Saver::new(), |saver, (key, text)| saver.metadata(key, text));
    saver.save(&one(1.0), &scratch.path)?;
    assert_eq!(safetensors::read_metadata(&scratch.path)?, expected);
    assert_eq!(version(&std::fs::read(&scratch.path)?), 3);
    assert_fails(
        saver.metadata("extype", "").save(&one(1.0), &scratch.path),
        ErrorKind::Invalid,
        "reserved",
    );
    Ok(())
}

#[test]
fn a_tied_tensor_is_written_once_and_loads_shared() -> Result<()> {
    let value = vec![one(f32::NAN), one(2.0), one(f32::NAN)];
    let scratch = Scratch::new();
    Saver::new().tie("0", "2").save(&value, &scratch.path)?;
    let bytes = std::fs::read(&scratch.path)?;
    assert_eq!(
        (keys(&bytes), version(&bytes)),
        (vec!["1".into(), "2".into()], 3.into())
    );
    for loaded in load_all::<Vec<T>>(&bytes) {
        let loaded = loaded?;
        assert!(same_memory(&loaded[0], &loaded[2]) && loaded[0].as_slice()[0].is_nan());
    }
    for loader in [
        Loader::new().prefix("0"),
        Loader::new().prefix("0").ignore("2"),
    ] {
        assert!(loader.from_bytes::<T>(&bytes)?.as_slice()[0].is_nan());
    }
    Ok(())
}

#[test]
fn a_tie_that_would_lose_something_is_refused() {
    let value = (
        one(0.0),
        one(-0.0),
        Tensor::from([0f32]),
        Tensor::from([[0i32]]),
        one(0.0),
    );
    let scratch = Scratch::new();
    let refused = |saver: Saver, words| {
        assert_fails(saver.save(&value, &scratch.path), ErrorKind::Invalid, words)
    };
    for other in ["1", "2", "3"] {
        refused(Saver::new().tie("0", other), "found them to differ");
    }
    refused(
        Saver::new().tie("0", "9"),
        r#"`tie("0", "9")`: expected a tensor `9`, found none"#,
    );
    refused(Saver::new().tie("9", "0"), "expected a tensor `9`");
    refused(Saver::new().tie("0", "0"), "tied itself");
    refused(Saver::new().tie("0", "4").tie("4", "0"), "tied itself");
    assert!(!scratch.path.exists());
}

#[test]
fn a_copy_of_a_checkpoint_has_the_same_bytes() -> Result<()> {
    let [original, sharded, copy] = [(); 3].map(|()| Scratch::new());
    safetensors::save(&state(), &original.path)?;
    for (from, saver, to) in [
        (
            &original.path,
            Saver::new().max_shard_bytes(16),
            &sharded.index(),
        ),
        (&sharded.index(), Saver::new(), &copy.path),
    ] {
        let checkpoint = Checkpoint::open(from)?;
        let entries = checkpoint.entries();
        saver.save_entries(
            entries,
            checkpoint.spec().as_ref(),
            |at| checkpoint.read(&entries[at].key),
            to,
        )?;
        assert_eq!(safetensors::load::<State>(to)?, state());
    }
    assert!(std::fs::read(&copy.path)? == std::fs::read(&original.path)?);
    Ok(())
}

#[test]
fn listed_tensors_are_asked_for_once_and_load_by_their_keys() -> Result<()> {
    let scratch = Scratch::new();
    let expected: BTreeMap<_, _> = dtypes()
        .into_iter()
        .map(|(key, tensor)| (format!("a.{key}"), tensor))
        .collect();
    let specs: Vec<_> = expected
        .iter()
        .map(|(key, tensor)| spec_of(tensor).with_name(key))
        .collect();
    let mut unread = expected.clone();
    Saver::new().save_entries(
        &specs,
        None,
        |at| Ok(unread.remove(specs[at].name()).unwrap()),
        &scratch.path,
    )?;
    assert_eq!(
        safetensors::load::<BTreeMap<String, DynTensor>>(&scratch.path)?,
        expected
    );
    Ok(())
}

#[test]
fn a_spec_takes_the_dtypes_of_the_entries() -> Result<()> {
    let scratch = Scratch::new();
    let spec = spec_of(&(one(0.5), 7u8)).erase();
    let entries = [TensorSpec::new(DType::F64, [1, 1]).with_name("0")];
    let read = |_| Ok(Tensor::from([[0.5f64]]).into());
    Saver::new().save_entries(&entries, Some(&spec), read, &scratch.path)?;
    assert_eq!(
        safetensors::load::<(Tensor<f64>, u8)>(&scratch.path)?,
        (Tensor::from([[0.5]]), 7)
    );

    let other = spec_of(&[one(0.0), one(0.0)]).erase();
    let saved = Saver::new().save_entries(&entries, Some(&other), read, &scratch.path);
    assert_fails(
        saved,
        ErrorKind::Invalid,
        "the spec: [1]: expected a tensor `1`, found none",
    );
    Ok(())
}

#[test]
fn a_bad_list_or_callback_writes_nothing() {
    let scratch = Scratch::new();
    let save = |entries: &[Entry], tensor: Result<DynTensor>| {
        Saver::new().save_entries(entries, None, |_| tensor.clone(), &scratch.path)
    };
    let entry = |key| Entry::from(spec_of(&one(0.0)).with_name(key));
    let good = || Ok(one(0.0).into());
    assert_fails(
        save(&[entry("a"), entry("a")], good()),
        ErrorKind::Invalid,
        "expected each key once",
    );
    assert_fails(
        save(&[entry("__metadata__")], good()),
        ErrorKind::Invalid,
        "found `__metadata__`",
    );
    assert_fails(
        save(&[Entry::new("a", Content::None)], good()),
        ErrorKind::Invalid,
        "found None",
    );
    assert_fails(
        save(&[TensorSpec::any().into()], good()),
        ErrorKind::Invalid,
        "its dtype and every dim",
    );
    let flat = Ok(Tensor::from([0f32]).into());
    assert_fails(
        save(&[entry("a")], flat),
        ErrorKind::Invalid,
        "the callback to give f32[1, 1], found f32[1]",
    );
    assert_fails(
        save(&[entry("a")], Err(Error::other("lost"))),
        ErrorKind::Other,
        "tensor `a`: lost",
    );
    assert_eq!(names_in(scratch.folder.path()), [""; 0]);
}
