use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

use extype::{DType, ErrorKind, ExtensionType, Field, Tensor, TypeSpec, shape, spec_of, tree};

use crate::{Tokens, fails, floats, tokens};

#[track_caller]
fn round_trips<T: Field + PartialEq + Debug>(value: T, spec: &str) {
    assert_eq!(spec_of(&value).to_string(), spec);
    assert_eq!(
        tree::unflatten::<T>(&spec_of(&value), tree::flatten(&value).unwrap()).unwrap(),
        value
    );
}

#[test]
fn every_kind_of_field_has_a_spec_and_is_rebuilt() {
    round_trips(
        (-1i8, u128::MAX, i128::MIN),
        &format!("(-1, {}, {})", u128::MAX, i128::MIN),
    );
    round_trips(
        (0.5f32, true, 'x', "a\n".to_string()),
        r#"(0.5, true, 'x', "a\n")"#,
    );
    round_trips(
        ((), DType::BF16, PhantomData::<str>, shape![2, _]),
        "((), bf16, (), shape[2, _])",
    );
    round_trips(
        (Box::new(floats(&[1])), Arc::new(floats(&[]))),
        "(f32[1], f32[])",
    );
    round_trips(
        [Some(Some(1u8)), Some(None), None],
        "[Some(Some(1)), Some(None), None]",
    );
    round_trips(
        (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12),
        "(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)",
    );
    round_trips(
        BTreeMap::from([("k".to_string(), vec![floats(&[2])])]),
        r#"{"k": [f32[2]]}"#,
    );
}

#[test]
fn a_hash_map_flattens_by_key() {
    let map: HashMap<i64, _> = (-20..20).map(|key| (key, Tensor::scalar(key))).collect();
    let order: Vec<i64> = tree::flatten(&map)
        .unwrap()
        .iter()
        .map(|tensor| tensor.as_slice().unwrap()[0])
        .collect();
    assert_eq!(order, Vec::from_iter(-20..20));
}

#[test]
fn a_broken_pattern_names_both_places() {
    fails(
        tokens(&[3], "en").with_mask(Tensor::from([true; 2])),
        ErrorKind::Shape,
        "Tokens.mask: axis 0 is 2, but `seq` is 3 (from Tokens.ids, axis 0); declared [batch @ .., seq]",
    );
}

#[test]
fn unflatten_checks_count_dtype_shape_and_patterns() {
    let (short, long) = (tokens(&[2], "en"), tokens(&[3], "en"));
    let [ids, mask] = tree::flatten(&short).unwrap().try_into().unwrap();
    let [_, long_mask] = tree::flatten(&long).unwrap().try_into().unwrap();
    let build =
        |spec, tensors: &[&_]| tree::unflatten::<Tokens>(spec, tensors.iter().copied().cloned());
    let (exact, open) = (short.spec(), short.spec().merge(&long.spec()).unwrap());
    fails(
        build(&exact, &[&ids]),
        ErrorKind::Structure,
        "Tokens.mask: expected 2 tensors, found 1",
    );
    fails(
        build(&exact, &[&ids, &mask, &mask]),
        ErrorKind::Structure,
        "expected 2 tensors, found 3",
    );
    fails(
        build(&exact, &[&mask, &ids]),
        ErrorKind::DType,
        "Tokens.ids: expected dtype i64, found bool",
    );
    fails(
        build(&exact, &[&ids, &long_mask]),
        ErrorKind::Shape,
        "Tokens.mask: expected shape [2], found [3]",
    );
    assert_eq!(build(&open, &[&ids, &mask]).unwrap(), short);
    assert_eq!(
        build(&open, &[&ids, &long_mask]).unwrap_err().kind(),
        ErrorKind::Shape
    );
}

#[test]
fn paths_skip_wrappers_and_variant_names() {
    #[derive(Clone, Debug, ExtensionType)]
    enum Feature {
        Dense(Option<Box<Tensor<f32>>>),
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Toy {
        features: BTreeMap<String, Feature>,
    }
    let toy = |size| {
        Toy::new([("size".into(), Feature::Dense(Some(floats(&[size]).into())))].into()).unwrap()
    };
    let error = spec_of(&vec![toy(1), toy(1)])
        .check(&vec![toy(1), toy(2)])
        .unwrap_err();
    assert_eq!(error.path().to_string(), r#"[1].features["size"]"#);
    assert_eq!(error.path().to_dotted(), "1.features.size");
}

#[test]
fn unflatten_guesses_no_structure() {
    fn open<T: Field + Debug>(needed: &str) {
        let built = tree::unflatten::<T>(&extype::SpecOf::<T>::declared(), []);
        fails(
            built,
            ErrorKind::Structure,
            &format!("expected a spec that gives {needed}"),
        );
    }
    open::<u8>("one u8, found any u8");
    open::<Vec<()>>("a sequence of one length, found a sequence of any length");
    open::<Option<()>>("either `None` or `Some`, found an option");
    open::<BTreeMap<u8, ()>>("one set of keys, found optional keys");
}
