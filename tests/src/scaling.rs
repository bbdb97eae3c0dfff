//! Operations on values of any number of leaves, whose time a benchmark compares and whose
//! allocations the tests count.

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::path::Path;

use extype::{
    AnySpec, DynTensor, Field, Result, Tensor, TypeSpec, batch, infer_spec, safetensors, spec_of,
    tree,
};

/// The leaves of a small model, ten times that, and the most that the manual promises.
pub const SIZES: [usize; 3] = [320, 3_200, 100_000];

/// Takes the name of an operation and a function that runs it once.
pub type Measure<'a> = &'a mut dyn FnMut(&'static str, &dyn Fn());

/// Hands each of its operations to `Measure`, given a number of leaves and a folder for files.
pub type Workload = fn(usize, &Path, Measure<'_>);

pub const WORKLOADS: [(&str, Workload); 3] = [
    ("a long Vec", long_vec),
    ("a wide map", wide_map),
    ("many optional keys", optional_keys),
];

type T = Tensor<f32>;

fn leaf() -> T {
    Tensor::from([1.0, 2.0])
}

/// With `wrong`, the last key is another.
fn keys(leaves: usize, wrong: bool) -> impl Iterator<Item = String> {
    (1..=leaves)
        .map(move |at| format!("key{at:06}{}", if wrong && at == leaves { "x" } else { "" }))
}

/// One `Vec` of tensors. The wrong value is one short.
fn long_vec(leaves: usize, folder: &Path, measure: Measure<'_>) {
    let (value, wrong) = (vec![leaf(); leaves], vec![leaf(); leaves - 1]);
    operations(&value, &wrong, &spec_of(&value), folder, measure);
}

/// One `HashMap` of tensors.
fn wide_map(leaves: usize, folder: &Path, measure: Measure<'_>) {
    let map = |wrong| {
        keys(leaves, wrong)
            .map(|key| (key, leaf()))
            .collect::<HashMap<_, _>>()
    };
    let value = map(false);
    operations(&value, &map(true), &spec_of(&value), folder, measure);
}

/// Maps of one key each, against a spec in which all those keys are optional.
fn optional_keys(leaves: usize, folder: &Path, measure: Measure<'_>) {
    let maps = |wrong| {
        keys(leaves, wrong)
            .map(|key| BTreeMap::from([(key, leaf())]))
            .collect::<Vec<BTreeMap<_, T>>>()
    };
    let value = maps(false);
    operations(
        &value,
        &maps(true),
        &infer_spec([&value, &vec![]]).unwrap(),
        folder,
        measure,
    );

    let erased = |key| BTreeMap::from([(key, DynTensor::from(leaf()))]);
    let mut examples: Vec<_> = keys(leaves, false).map(erased).collect();
    measure("infer_spec, new keys", &|| succeeds(infer_spec(&examples)));
    examples.push(
        keys(1, false)
            .map(|key| (key, Tensor::from([1]).into()))
            .collect(),
    );
    measure("infer_spec, wrong dtype", &|| fails(infer_spec(&examples)));
}

#[track_caller]
fn succeeds<R>(outcome: Result<R>) {
    black_box(outcome.unwrap());
}

#[track_caller]
fn fails<R>(outcome: Result<R>) {
    let message = outcome.err().expect("an error").to_string();
    assert!(message.len() < 1000, "{message}");
}

/// `spec` accepts `value` and refuses `wrong`.
fn operations<V: Field + PartialEq>(
    value: &V,
    wrong: &V,
    spec: &V::Spec,
    folder: &Path,
    measure: Measure<'_>,
) {
    let (copy, exact, wrong_spec) = (value.clone(), spec_of(value), spec_of(wrong));
    measure("spec", &|| drop(black_box(spec_of(value))));
    measure("check", &|| succeeds(spec.check(value)));
    measure("check, wrong", &|| fails(spec.check(wrong)));
    measure("is_subtype_of", &|| assert!(exact.is_subtype_of(spec)));
    measure("is_compatible_with, wrong", &|| {
        assert!(!spec.is_compatible_with(&wrong_spec))
    });
    measure("merge", &|| succeeds(spec.merge(&wrong_spec)));
    measure("widen shapes", &|| {
        succeeds(spec.most_specific_compatible_type(&exact))
    });
    measure("widen shapes, wrong", &|| {
        fails(spec.most_specific_compatible_type(&wrong_spec))
    });
    measure("infer_spec", &|| {
        succeeds(infer_spec([value, wrong, value]))
    });
    measure("Display", &|| drop(black_box(spec.to_string())));
    let erased = spec.erase();
    let json = serde_json::to_string(&erased).unwrap();
    measure("to JSON", &|| {
        drop(black_box(serde_json::to_string(&erased).unwrap()))
    });
    measure("from JSON", &|| {
        drop(black_box(serde_json::from_str::<AnySpec>(&json).unwrap()))
    });

    let flat = tree::flatten(value).unwrap();
    measure("==", &|| assert!(*value == copy));
    measure("flatten", &|| succeeds(tree::flatten(value)));
    measure("unflatten", &|| {
        succeeds(tree::unflatten::<V>(&exact, flat.iter().cloned()))
    });
    measure("unflatten, wrong", &|| {
        fails(tree::unflatten::<V>(&exact, flat[1..].iter().cloned()))
    });
    measure("map", &|| succeeds(tree::map(value, T::clone)));
    measure("zip_map, wrong", &|| {
        fails(tree::zip_map(value, wrong, |a: &T, _| a.clone()))
    });
    measure("diff", &|| assert!(tree::diff(value, &copy).is_empty()));
    measure("diff, wrong", &|| {
        assert!(!tree::diff(value, wrong).is_empty())
    });

    measure("stack", &|| succeeds(batch::stack([value, &copy])));
    measure("stack, wrong", &|| fails(batch::stack([value, wrong])));
    measure("pad, and every mask", &|| {
        let (_, padding) = batch::pad_stack([value, &copy]).unwrap();
        padding
            .paths()
            .for_each(|path| succeeds(padding.mask(path)));
    });
    measure("pad, wrong", &|| fails(batch::pad_stack([value, wrong])));

    let named = tree::to_named(value).unwrap();
    let pairs = || {
        named
            .iter()
            .map(|(name, tensor)| (name.as_str(), tensor.clone()))
    };
    let stray = || ("stray", DynTensor::from(Tensor::from([1])));
    measure("to_named", &|| succeeds(tree::to_named(value)));
    measure("from_named", &|| succeeds(tree::from_named::<V>(pairs())));
    measure("from_named, wrong", &|| {
        fails(tree::from_named::<V>(pairs().chain([stray()])))
    });

    let path = folder.join("scaling.safetensors");
    measure("save", &|| succeeds(safetensors::save(value, &path)));
    measure("load", &|| succeeds(safetensors::load::<V>(&path)));
    safetensors::save(&(copy, stray().1), &path).unwrap();
    measure("load, wrong", &|| fails(safetensors::load::<(V,)>(&path)));
}
