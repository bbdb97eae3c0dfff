//! `ignore`, `tie`, `rename_keys` and `fill_from`, on other people's files.

use std::collections::BTreeMap;
use std::panic::{RefUnwindSafe, UnwindSafe};

use extype::{Error, ErrorKind, ExtensionType, Loader, RaggedTensor, Result, Tensor, f16};

use crate::{Linear, Scratch, T, assert_fails, foreign_file, linear, numbered, one, same_memory};

#[derive(Clone, Debug, ExtensionType)]
pub struct Model {
    layers: Vec<Linear>,
    head: Linear,
}

pub fn model(layers: &[f32], head: f32) -> Model {
    Model::new(layers.iter().copied().map(linear).collect(), linear(head)).unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
struct NewHead {
    head: Linear,
}

#[test]
fn a_loader_keeps_its_traits() {
    fn has_them<
        L: Clone + std::fmt::Debug + Default + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe,
    >() {
    }
    has_them::<Loader>();
}

#[test]
fn ignore_passes_over_its_keys_alone() -> Result<()> {
    let bytes = numbered(&[
        "layers.0.weight",
        "layers.0.count",
        "head.weight",
        "count",
        "extra.a.b",
    ]);
    let counts = Loader::new().ignore("**.count");
    assert_fails(
        counts.from_bytes::<Model>(&bytes),
        ErrorKind::Structure,
        "1 unused: `extra.a.b`",
    );
    assert_eq!(
        counts
            .clone()
            .ignore("extra.**")
            .from_bytes::<Model>(&bytes)?,
        model(&[0.0], 2.0)
    );

    let rest: BTreeMap<String, T> = counts.ignore("*.*.*").from_bytes(&bytes)?;
    assert_eq!(rest, [("head.weight".into(), one(2.0))].into());
    let needed = Loader::new().ignore("head.*").ignore_unused();
    assert_fails(
        needed.from_bytes::<Model>(&bytes),
        ErrorKind::Structure,
        "1 missing: `head.weight`",
    );
    Ok(())
}

#[test]
fn an_option_that_matches_nothing_is_an_error() {
    let bytes = numbered(&["m.layers.0.weight", "m.head.weight"]);
    let loader = || Loader::new().prefix("m");
    for (loader, words) in [
        (
            loader().ignore("m.lay*"),
            r#"`ignore("m.lay*")` matches no key"#,
        ),
        (
            loader().ignore("m.layers"),
            r#"matches no key (is it "m.layers.**"?)"#,
        ),
        (
            loader().ignore("head.weight"),
            r#"matches no key (is it "**.head.weight"?)"#,
        ),
        (
            loader().rename_keys(|key| Ok(key.into())),
            "`rename_keys` changes no key",
        ),
        (
            loader().tie("m.head.weight", "m.embed"),
            "finds no tensor `m.embed`",
        ),
        (
            loader().tie("m.tail", "m.head.weight"),
            "`tie` adds `m.tail`, for which the type has no place",
        ),
        (
            loader().set("m.eps", 1e-5),
            r#"`set("m.eps", ..)` matches no place for 1e-5"#,
        ),
        (
            loader().fill_from(&model(&[7.0], 7.0)),
            "`fill_from` finds no absent tensor",
        ),
    ] {
        assert_fails(
            loader.from_bytes::<Model>(&bytes),
            ErrorKind::Invalid,
            words,
        );
        assert_fails(
            loader.ignore_unused().from_bytes::<Model>(&bytes),
            ErrorKind::Invalid,
            words,
        );
    }
}

#[test]
fn a_tie_shares_memory_where_its_key_is_absent() -> Result<()> {
    let loader = Loader::new()
        .tie("head.weight", "layers.1.weight")
        .tie("layers.1.weight", "layers.0.weight");
    let bytes = numbered(&["layers.0.weight"]);
    let halves = foreign_file([("layers.0.weight", Tensor::from([[f16::ZERO]]))]);
    let scratch = Scratch::holding(&bytes);
    let cast = loader.clone().cast_floats();
    for loaded in [
        loader.from_bytes(&bytes),
        loader.load(&scratch.path),
        cast.from_bytes(&halves),
    ] {
        let loaded: Model = loaded?;
        assert_eq!(loaded, model(&[0.0, 0.0], 0.0));
        assert!(
            loaded
                .layers()
                .iter()
                .all(|layer| same_memory(layer.weight(), loaded.head().weight()))
        );
    }
    let untied = numbered(&["layers.0.weight", "layers.1.weight", "head.weight"]);
    assert_eq!(
        loader.from_bytes::<Model>(&untied)?,
        model(&[0.0, 1.0], 2.0)
    );
    assert_eq!(
        loader.ignore("head.*").from_bytes::<Model>(&untied)?,
        model(&[0.0, 1.0], 1.0)
    );
    Ok(())
}

#[test]
fn a_tie_uses_its_source_and_is_checked_like_any_tensor() -> Result<()> {
    let loader = Loader::new().tie("head.weight", "embed");
    assert_eq!(
        loader.from_bytes::<NewHead>(&numbered(&["embed"]))?.head(),
        &linear(0.0)
    );
    assert_eq!(
        loader
            .clone()
            .prefix("head")
            .from_bytes::<Linear>(&numbered(&["embed"]))?,
        linear(0.0)
    );
    let flat = foreign_file([("embed", Tensor::from([1f32]))]);
    assert_fails(
        loader.from_bytes::<NewHead>(&flat),
        ErrorKind::Shape,
        "1 mismatched: `head.weight`",
    );
    Ok(())
}

#[test]
fn tied_leaves_of_another_crate_share_memory_too() -> Result<()> {
    type Shared = ndarray::ArcArray2<f32>;
    let loader = Loader::new().tie("1", "0").tie("2", "0");
    let (first, second, ours): (Shared, Shared, T) =
        loader.from_bytes(&foreign_file([("0", one(3.0))]))?;
    assert_eq!(first.as_ptr(), second.as_ptr());
    assert_eq!((first[[0, 0]], ours), (3.0, one(3.0)));
    Ok(())
}

#[test]
fn keys_are_renamed_in_turn_and_before_every_other_option() -> Result<()> {
    let bytes = numbered(&["module.h.0.gamma", "module.h.0.count"]);
    let loader = Loader::new()
        .prefix("m")
        .ignore("m.layers.*.count")
        .tie("m.head.weight", "m.layers.0.weight")
        .rename_keys(|key| Ok(key.replace("module.h", "m.layers")))
        .rename_keys(|key| Ok(key.replace("layers.0.gamma", "layers.0.weight")));
    assert_eq!(loader.from_bytes::<Model>(&bytes)?, model(&[0.0], 0.0));

    let merging = Loader::new()
        .rename_keys(|_| Ok("w".into()))
        .from_bytes::<Model>(&bytes);
    assert_fails(
        merging,
        ErrorKind::Invalid,
        "keep `module.h.0.gamma` and `module.h.0.count` apart, found `w`",
    );
    let failing = Loader::new()
        .rename_keys(|_| Err(Error::other("no rule")))
        .from_bytes::<Model>(&bytes);
    assert_fails(
        failing,
        ErrorKind::Other,
        "renaming `module.h.0.gamma`: no rule",
    );
    Ok(())
}

#[test]
fn a_value_fills_in_only_what_the_file_lacks() -> Result<()> {
    let init = model(&[7.0, 8.0], 9.0);
    let loaded: Model = Loader::new()
        .fill_from(&init)
        .from_bytes(&numbered(&["layers.0.weight"]))?;
    assert_eq!(loaded, model(&[0.0, 8.0], 9.0));
    assert!(same_memory(loaded.head().weight(), init.head().weight()));

    let head = Linear::new(Tensor::zeros([2, 1])?, Some(Tensor::from([1.0, 2.0])))?;
    let loader = Loader::new()
        .prefix("m")
        .ignore("m.head.**")
        .fill_from(&NewHead::new(head.clone())?);
    let loaded: Model = loader.from_bytes(&numbered(&["m.layers.0.weight", "m.head.weight"]))?;
    assert_eq!(loaded, Model::new(vec![linear(0.0)], head)?);
    Ok(())
}

#[test]
fn a_filled_value_has_the_statics_of_its_source_and_is_checked() -> Result<()> {
    let ragged = RaggedTensor::<f32>::from_row_splits(Tensor::from([1.0]), [0i64, 1])?;
    let init = (
        one(5.0),
        ragged.clone(),
        BTreeMap::from([(3u8, one(6.0))]),
        0.1,
    );
    let loader = Loader::new().fill_from(&init);
    let bytes = numbered(&["0"]);
    assert_eq!(
        (one(0.0), ragged, init.2.clone(), 0.1),
        loader.from_bytes(&bytes)?
    );
    let template = (init.0.clone(), init.1.clone(), init.2.clone(), 0.2);
    assert_eq!(
        loader
            .template(&template)
            .from_bytes::<(T, RaggedTensor<f32>, BTreeMap<u8, T>, f64)>(&bytes)?
            .3,
        0.2
    );

    let wide = Linear::new(Tensor::zeros([2, 1])?, Some(Tensor::zeros([2])?))?;
    let mixed = Loader::new()
        .fill_from(&wide)
        .from_bytes::<Linear>(&numbered(&["weight"]));
    assert_fails(
        mixed,
        ErrorKind::Shape,
        "Linear.bias: axis 0 is 2, but `output` is 1",
    );
    Ok(())
}

#[test]
fn filling_does_not_hide_a_wrong_name() {
    let loader = Loader::new().ignore_unused().fill_from(&model(&[7.0], 9.0));
    let prefixed = loader.from_bytes::<Model>(&numbered(&["m.layers.0.weight", "m.head.weight"]));
    assert_fails(
        prefixed,
        ErrorKind::Invalid,
        "and the file none (is the prefix `m`?)",
    );

    let bytes = numbered(&["layers.0.weight", "output.weight"]);
    let words = "would give `head.weight` (is it `output.weight`?): map that key with `rename_keys`, or `ignore` it";
    assert_fails(
        loader.from_bytes::<Model>(&bytes),
        ErrorKind::Invalid,
        words,
    );
    assert_eq!(
        loader
            .ignore("output.weight")
            .from_bytes::<Model>(&bytes)
            .unwrap(),
        model(&[0.0], 9.0)
    );
}
