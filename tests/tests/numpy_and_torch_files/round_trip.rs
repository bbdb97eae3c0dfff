//! What `npz::save` writes loads as the same value, or the save is refused.

use std::collections::BTreeMap;
use std::fmt::Debug;

use extype::{ErrorKind, ExtensionType, Field, Loader, Result, Tensor, npz, safetensors, tree};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::saving::scratch;
use crate::{Named, assert_fails};

type T = Tensor<f32>;

/// The error of the save, if it is refused.
#[track_caller]
fn save_and_compare<V: Field + PartialEq + Debug>(value: &V) -> Result<()> {
    let (_folder, path) = scratch();
    npz::save(value, &path).inspect_err(|_| assert!(!path.exists()))?;
    assert_eq!(&Loader::new().load::<V>(&path).unwrap(), value);
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
enum Scores {
    Off,
    Logits(T),
    Probabilities(T),
    Label(String),
    Shifted { bias: Option<T> },
}

#[derive(Clone, Debug, ExtensionType)]
struct Fit {
    #[extype(default = Some(1.0))]
    clip: Option<f64>,
    #[extype(default)]
    window: Option<Option<u8>>,
    #[extype(default = vec![7])]
    steps: Vec<u8>,
    #[extype(default = Scores::Off)]
    scores: Scores,
    layers: Vec<Option<T>>,
    #[extype(flatten)]
    groups: BTreeMap<String, BTreeMap<String, T>>,
}

fn plain() -> Fit {
    Fit::new(vec![None, Some([1.0].into())], BTreeMap::new()).unwrap()
}

#[test]
fn what_keys_cannot_tell_is_refused_and_the_rest_is_saved() -> Result<()> {
    save_and_compare(&plain())?;
    save_and_compare(&plain().with_scores(Scores::Shifted {
        bias: Some([2.0].into()),
    })?)?;
    for (value, words) in [
        (
            plain().with_clip(None)?,
            "would load as another (clip: None vs Some",
        ),
        (plain().with_window(Some(None))?, "(window: "),
        (plain().with_steps(vec![])?, "(steps: "),
        (plain().with_layers(vec![None])?, "(layers: "),
        (
            plain().with_scores(Scores::Shifted { bias: None })?,
            "(scores: ",
        ),
        (
            plain().with_scores(Scores::Label("Off".into()))?,
            "(scores: ",
        ),
        (
            plain().with_scores(Scores::Logits([1.0].into()))?,
            "which Scores of Logits, Probabilities",
        ),
    ] {
        assert_fails(save_and_compare(&value), ErrorKind::Unsupported, words);
        // Both pieces of advice work.
        assert_eq!(
            safetensors::from_bytes::<Fit>(&safetensors::to_bytes(&value)?)?,
            value
        );
        save_and_compare(&Named::from_iter(tree::to_named(&value)?))?;
    }
    Ok(())
}

#[test]
fn a_value_too_deep_to_load_is_refused() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Link(Vec<Link>, u8);

    let chain = |links| (0..links).fold(Link(vec![], 0), |next, _| Link(vec![next], 0));
    save_and_compare(&chain(60)).unwrap();
    for links in [100, 3_000] {
        let mut value = chain(links);
        assert_fails(save_and_compare(&value), ErrorKind::Limit, "at most");
        let sharded = safetensors::Saver::new()
            .max_shard_bytes(1)
            .save(&value, scratch().1.with_extension("json"));
        assert_fails(sharded, ErrorKind::Limit, "at most");
        // Dropping it whole would recurse as deep.
        while let Some(next) = value.0.pop() {
            value = next;
        }
    }
}

fn fits() -> impl Strategy<Value = Fit> {
    let tensor = || prop_oneof![Just(T::scalar(1.0)), Just(T::from([2.0, 3.0]))];
    let key = || {
        prop::sample::select(
            ["a", "a", "b", "a.b", "", "0", "clip", "layers"]
                .map(String::from)
                .to_vec(),
        )
    };
    let scores = prop_oneof![
        4 => Just(Scores::Off),
        1 => tensor().prop_map(Scores::Logits),
        1 => prop::sample::select(vec!["Off", "cat"]).prop_map(|label| Scores::Label(label.into())),
        2 => prop::option::of(tensor()).prop_map(|bias| Scores::Shifted { bias }),
    ];
    let fields = (
        prop::option::weighted(0.8, Just(0.5)),
        prop::option::of(prop::option::weighted(0.8, any::<u8>())),
        prop::collection::vec(any::<u8>(), 0..5),
        scores,
        prop::collection::vec(prop::option::weighted(0.8, tensor()), 0..3),
        prop::collection::btree_map(
            key(),
            prop::collection::btree_map(key(), tensor(), 0..4),
            0..3,
        ),
    );
    fields.prop_map(|(clip, window, steps, scores, layers, groups)| Fit {
        clip,
        window,
        steps,
        scores,
        layers,
        groups,
    })
}

#[test]
fn any_value_comes_back_or_is_refused() {
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Default::default()
    };
    let saved = std::cell::Cell::new(0);
    let check = |fit: Fit| {
        saved.set(saved.get() + usize::from(save_and_compare(&fit).is_ok()));
        prop_assert_eq!(
            &safetensors::from_bytes::<Fit>(&safetensors::to_bytes(&fit)?)?,
            &fit
        );
        Ok(())
    };
    TestRunner::new(config).run(&fits(), check).unwrap();
    assert!(
        (25..230).contains(&saved.get()),
        "{} of 256 were saved",
        saved.get()
    );
}
