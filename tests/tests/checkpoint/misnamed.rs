//! Keys under other names than the type's: each is an error, whose advice works.

use extype::{ErrorKind, ExtensionType, Loader, Result};

use crate::{Linear, T, assert_fails, numbered};

#[derive(Clone, Debug, ExtensionType)]
struct Body {
    embed: Linear,
    layers: Vec<Linear>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Wrapped {
    model: Body,
    head: Option<Linear>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Flat {
    #[extype(flatten)]
    body: Body,
    head: Option<Linear>,
}

/// A body under `start`, and a head beside it.
fn file(start: &str) -> Vec<u8> {
    let keys = ["embed", "layers.0", "layers.1"].map(|name| format!("{start}{name}.weight"));
    numbered(&[&keys[0], &keys[1], &keys[2], "head.weight"])
}

#[test]
fn a_prefix_is_advised_if_the_whole_type_lies_under_it() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct OnlyLayers {
        layers: Vec<Linear>,
    }
    let advice = "`prefix(\"roberta\")` loads them";
    for loader in [Loader::new(), Loader::new().prefix("bert")] {
        assert_fails(
            loader.from_bytes::<Body>(&file("roberta.")),
            ErrorKind::Structure,
            advice,
        );
    }
    assert_fails(
        Loader::new().from_bytes::<OnlyLayers>(&file("roberta.")),
        ErrorKind::Structure,
        advice,
    );
    let body: Body = Loader::new()
        .prefix("roberta")
        .from_bytes(&file("roberta."))?;
    assert_eq!(body.layers.len(), 2);
    Ok(())
}

#[test]
fn a_renamed_model_beside_its_head_is_advised_to_map_its_keys() -> Result<()> {
    #[track_caller]
    fn follow<V: extype::Field>(from: &'static str, to: &'static str) -> Result<V> {
        let advice = format!(
            "`rename_keys(|key| Ok(key.strip_prefix({from:?}).map_or(key.into(), |rest| [{to:?}, rest].concat())))`"
        );
        assert_fails(
            Loader::new().from_bytes::<V>(&file(from)),
            ErrorKind::Structure,
            &advice,
        );
        Loader::new()
            .rename_keys(move |key| {
                Ok(key
                    .strip_prefix(from)
                    .map_or(key.into(), |rest| [to, rest].concat()))
            })
            .from_bytes(&file(from))
    }
    assert!(follow::<Wrapped>("transformer.", "model.")?.head.is_some());
    // A prefix would leave the head out, and say nothing.
    assert!(follow::<Flat>("model.", "")?.head.is_some());

    let bare = numbered(&["embed.weight", "layers.0.weight"]);
    let words = "seem to lack the prefix `model`";
    assert_fails(
        Loader::new().from_bytes::<Wrapped>(&bare),
        ErrorKind::Structure,
        words,
    );
    Ok(())
}

#[test]
fn ignore_unused_hides_no_misspelled_field() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Block {
        weight: T,
        bias: Option<T>,
        norm1: Option<Linear>,
        #[extype(default = crate::linear(9.0))]
        layer_norm: Linear,
    }
    let loader = Loader::new().ignore_unused();
    for (key, field) in [("0.bais", "0.bias"), ("0.LayerNorm.weight", "0.layer_norm")] {
        let bytes = numbered(&["0.weight", key]);
        let words = format!("`{key}`; the file lacks `{field}`");
        assert_fails(
            loader.from_bytes::<Vec<Block>>(&bytes),
            ErrorKind::Structure,
            &words,
        );
        assert_eq!(
            loader
                .clone()
                .ignore(key)
                .from_bytes::<Vec<Block>>(&bytes)?
                .len(),
            1
        );
    }
    let unrelated = numbered(&["weight", "running_mean", "norm2.weight", "other.bias"]);
    assert_eq!(loader.from_bytes::<Block>(&unrelated)?.bias, None);
    Ok(())
}
