//! The options that change keys, on files that have a stored spec.

use std::collections::BTreeMap;

use extype::{ErrorKind, ExtensionType, Loader, Result, safetensors};

use crate::fixtures::state;
use crate::options::{Model, model};
use crate::state::{Schedule, State};
use crate::{Linear, T, assert_fails, linear, one, same_memory};

#[derive(Clone, Debug, ExtensionType)]
enum Layer {
    Dense(Linear),
    Transposed(Linear),
}

#[test]
fn ignore_reaches_statics_and_keeps_the_variants() -> Result<()> {
    let bytes = safetensors::to_bytes(&(Layer::Transposed(linear(1.0)), 7u8, one(2.0)))?;
    let loader = Loader::new().ignore("2");
    assert_fails(
        loader.from_bytes::<(Layer,)>(&bytes),
        ErrorKind::Structure,
        "1 unused: `1`",
    );
    assert_eq!(
        loader.ignore("1").from_bytes::<(Layer,)>(&bytes)?.0,
        Layer::Transposed(linear(1.0))
    );
    Ok(())
}

#[test]
fn what_is_ignored_is_absent_from_its_container() -> Result<()> {
    let biased = linear(1.0).with_bias(Some([0.5].into()))?;
    let saved = (
        vec![biased; 3],
        BTreeMap::from([(1u8, one(1.0)), (2, one(2.0))]),
        Some(linear(0.0)),
    );
    let bytes = safetensors::to_bytes(&saved)?;
    let loader = Loader::new()
        .ignore("0.2.**")
        .ignore("0.*.bias")
        .ignore("1.1")
        .ignore("2.**");
    assert_eq!(
        (
            vec![linear(1.0); 2],
            BTreeMap::from([(2u8, one(2.0))]),
            None::<Linear>
        ),
        loader.from_bytes(&bytes)?
    );

    let gap = Loader::new()
        .prefix("0")
        .ignore("0.1.**")
        .from_bytes::<Vec<Linear>>(&bytes);
    assert_fails(gap, ErrorKind::Structure, "1 missing: `0.1` (a gap");
    assert_eq!(Loader::new().ignore("**").from_bytes::<Vec<T>>(&bytes)?, []);
    Ok(())
}

#[test]
fn ties_and_fills_add_to_what_was_saved() -> Result<()> {
    let bytes = safetensors::to_bytes(&model(&[1.0], 2.0))?;
    let loaded: Model = Loader::new()
        .tie("layers.1.weight", "head.weight")
        .from_bytes(&bytes)?;
    assert_eq!(loaded, model(&[1.0, 2.0], 2.0));
    let loader = Loader::new()
        .ignore("head.**")
        .fill_from(&model(&[7.0, 8.0], 9.0));
    assert_eq!(loader.from_bytes::<Model>(&bytes)?, model(&[1.0, 8.0], 9.0));

    type Open = (BTreeMap<String, T>, Option<T>);
    let bytes = safetensors::to_bytes::<Open>(&([("a.b".into(), one(1.0))].into(), None))?;
    let (map, option): Open = Loader::new()
        .tie("0.c.d", "0.a.b")
        .tie("1", "0.a.b")
        .from_bytes(&bytes)?;
    assert!(same_memory(&map["c.d"], &map["a.b"]) && same_memory(&option.unwrap(), &map["a.b"]));
    let filled: Open = Loader::new()
        .fill_from::<Open>(&([].into(), Some(one(5.0))))
        .from_bytes(&bytes)?;
    assert_eq!(filled.1, Some(one(5.0)));
    Ok(())
}

#[test]
fn renamed_keys_keep_their_statics() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Moved {
        model: State,
    }
    // Keys alone cannot hold the fixture's map, whose keys are those of other tensors.
    let state = state().with_extras(BTreeMap::new())?;
    let bytes = safetensors::to_bytes(&state)?;
    let loader = Loader::new().rename_keys(|key| Ok(format!("model.{key}")));
    assert_eq!(loader.from_bytes::<Moved>(&bytes)?.model, state);
    Ok(())
}

#[test]
fn a_renamed_file_loses_nothing_unasked() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    enum Shorter {
        Cosine { steps: u32 },
    }
    let loader = Loader::new().rename_keys(|key| Ok(key.replace('1', "0")));
    let only = |value| safetensors::to_bytes(&BTreeMap::from([(1u8, value)]));
    let cosine = only(Schedule::Cosine {
        steps: 1,
        floor: 0.5,
    })?;
    assert_fails(
        loader.from_bytes::<(Shorter,)>(&cosine),
        ErrorKind::Structure,
        "1 unused: `0.floor`",
    );
    assert_fails(
        loader.from_bytes::<()>(&cosine),
        ErrorKind::Structure,
        "2 unused: `0.steps`, `0.floor`",
    );

    let nested = safetensors::to_bytes(&BTreeMap::from([(1u8, Some(None::<u8>))]))?;
    assert_eq!(
        loader.from_bytes::<(Option<Option<u8>>,)>(&nested)?,
        (Some(None),)
    );
    let layer = safetensors::to_bytes(&BTreeMap::from([(1u8, Layer::Transposed(linear(1.0)))]))?;
    let (loaded,) = loader.from_bytes::<(Layer,)>(&layer)?;
    assert_eq!(loaded, Layer::Transposed(linear(1.0)));
    Ok(())
}
