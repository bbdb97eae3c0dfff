use std::collections::{BTreeMap, HashMap};
use std::hash::{Hash, Hasher};

use extype::ErrorKind::{Incompatible, Invalid};
use extype::{
    DType, ErrorKind, ExtensionType, Field, Function, FunctionBuilder, Result, SpecOf, Tensor,
    TensorShape, TensorSpec, TypeSpec, shape,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Tokens, failure, kind, tokens, zeros};

/// A function that returns the spec that it was specialised for.
pub fn echo<T: Field>() -> FunctionBuilder<T, T::Spec> {
    Function::builder(|spec: &T::Spec| {
        let spec = spec.clone();
        Ok(move |_: &T| Ok(spec.clone()))
    })
}

pub fn counts<T: Field, Out>(function: &Function<T, Out>) -> [u64; 3] {
    let stats = function.stats();
    [stats.hits, stats.misses, stats.evictions]
}

fn why<T: Field>(values: &[T]) -> String {
    let function = echo().build().unwrap();
    values
        .iter()
        .for_each(|value| drop(function.call(value).unwrap()));
    function.last_miss().unwrap()
}

#[test]
fn the_last_miss_is_explained_by_the_nearest_specialisation() -> Result<()> {
    assert_eq!(echo::<Tokens>().build()?.last_miss(), None);
    assert_eq!(why(&[tokens(&[1])]), "there was no specialisation yet");
    assert_eq!(
        why(&[tokens(&[1]), tokens(&[1, 2])]),
        "`ids`: [1] -> [2]; `mask`: [1] -> [2]"
    );
    let french = tokens(&[1]).with_language("fr".into())?;
    assert_eq!(
        why(&[tokens(&[1]), tokens(&[1, 2]), french, tokens(&[1])]),
        r#"`language`: "en" -> "fr""#
    );
    assert_eq!(why(&[vec![None], vec![Some(1)]]), "`[0]`: None -> Some");
    assert_eq!(
        why(&[vec![1], vec![1, 2]]),
        "a sequence of 1 -> a sequence of 2"
    );
    let maps = [1, 2].map(|key| BTreeMap::from([(key, zeros(&[]))]));
    assert_eq!(why(&maps), "`[2]`: absent -> f32[]; `[1]`: f32[] -> absent");
    assert!(why(&[vec![1; 100_000], vec![2; 100_000]]).ends_with("`[3]`: 1 -> 2; and 99996 more"));
    Ok(())
}

#[test]
fn a_miss_is_explained_by_what_it_evicted_or_by_a_dim_name() -> Result<()> {
    let function = echo::<Tensor<f32>>().capacity(1).build()?;
    function.specialize(&TensorSpec::new(DType::F32, shape![n, n]))?;
    function.call(&zeros(&[2, 3]))?;
    assert_eq!(function.last_miss().unwrap(), "[n, n] -> [2, 3]");
    Ok(())
}

#[test]
fn a_signature_refuses_other_statics_and_keys() -> Result<()> {
    let signature = tokens(&[]).spec().merge(&tokens(&[1]).spec())?;
    let function = echo::<Tokens>()
        .input_signature(signature.clone())
        .build()?;
    assert_eq!(function.call(&tokens(&[1, 2, 3]))?, signature);
    assert_eq!(function.specialize(&tokens(&[1]).spec())?.spec(), signature);
    let french = tokens(&[1]).with_language("fr".into())?;
    let message = r#"outside the input signature: Tokens.language: expected "en", found "fr""#;
    assert_eq!(
        failure(function.call(&french)),
        (Incompatible, message.into())
    );
    let message = r#"outside the input signature: `language`: "en" -> "fr""#;
    assert_eq!(
        failure(function.specialize(&french.spec())),
        (Incompatible, message.into())
    );
    assert_eq!(counts(&function), [1, 1, 0]);

    let [a, b] = ["a", "b"].map(|key| BTreeMap::from([(key.to_string(), zeros(&[]))]));
    assert_eq!(
        kind(
            echo()
                .input_signature(extype::spec_of(&a))
                .build()?
                .call(&b)
        ),
        Incompatible
    );
    Ok(())
}

#[test]
fn options_and_specs_that_cannot_work_are_refused() -> Result<()> {
    let integers = TensorSpec::new(DType::I32, [1]);
    assert_eq!(kind(echo::<Tensor<f32>>().capacity(0).build()), Invalid);
    assert_eq!(
        kind(
            echo::<Tensor<f32>>()
                .input_signature(integers.clone())
                .build()
        ),
        ErrorKind::DType
    );
    assert_eq!(
        kind(echo::<Tensor<f32>>().build()?.specialize(&integers)),
        ErrorKind::DType
    );
    Ok(())
}

#[test]
fn a_specialisation_checks_its_input_and_outlives_its_eviction() -> Result<()> {
    let function = echo::<Tensor<f32>>().build()?;
    let rows = function.specialize(&TensorSpec::new(DType::F32, shape![_, 2]))?;
    (0..128).try_for_each(|len| function.call(&zeros(&[len])).map(drop))?;
    assert_eq!(
        (function.specializations().len(), counts(&function)),
        (128, [0, 129, 1])
    );
    assert_eq!(rows.call(&zeros(&[5, 2]))?, rows.spec());
    assert_eq!(kind(rows.call(&zeros(&[5, 3]))), Incompatible);
    Ok(())
}

#[test]
fn equal_statics_and_maps_in_any_order_share_a_specialisation() -> Result<()> {
    let function = echo::<(f64, HashMap<u8, Tensor<f32>>)>().build()?;
    for ratio in [0.0, 0.0, f64::NAN, -f64::NAN] {
        function.call(&(
            ratio,
            (0..20).map(|key| (key, zeros(&[key.into()]))).collect(),
        ))?;
    }
    assert_eq!(counts(&function), [2, 2, 0]);
    Ok(())
}

#[test]
fn a_shape_field_covers_its_subtypes() -> Result<()> {
    let function = echo::<TensorShape>().build()?;
    for (shape, used) in [
        (shape![2], shape![2]),
        (shape![_], shape![_]),
        (shape![3], shape![_]),
        (shape![2], shape![2]),
    ] {
        assert_eq!(function.call(&shape)?, SpecOf::from(used));
    }
    assert_eq!(counts(&function), [2, 2, 0]);
    Ok(())
}

#[test]
fn values_whose_hashes_collide_stay_apart() -> Result<()> {
    #[derive(Clone, Debug, PartialEq, Eq)]
    struct Label(u8);
    impl Hash for Label {
        fn hash<H: Hasher>(&self, _: &mut H) {}
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Labelled(#[extype(opaque)] Label);

    let function = echo::<Labelled>().capacity(2).build()?;
    for label in [1, 2, 1, 3, 1, 2] {
        let value = Labelled::new(Label(label))?;
        assert_eq!(function.call(&value)?, value.spec());
    }
    assert_eq!(counts(&function), [2, 4, 2]);
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_requests_agree_with_a_plain_list(
        capacity in 1..6usize,
        reduce: bool,
        requests in prop::collection::vec(prop::collection::vec(prop::option::weighted(0.9, 0..3usize), 1..3), 0..60),
    ) {
        let function = echo::<Tensor<f32>>().capacity(capacity).reduce_retracing(reduce).build()?;
        // In order of creation, each with the time of its last use.
        let (mut kept, mut expected): (Vec<(TensorSpec, usize)>, _) = (Vec::new(), [0; 3]);
        for (now, sizes) in requests.into_iter().enumerate() {
            let request = TensorSpec::new(DType::F32, TensorShape::new(sizes)?);
            let found = match request.shape().as_fully_defined() {
                Some(dims) => function.call(&zeros(dims))?,
                None => function.specialize(&request)?.spec(),
            };
            if let Some((spec, used)) = kept.iter_mut().find(|(spec, _)| request.is_subtype_of(spec)) {
                (*used, expected[0]) = (now, expected[0] + 1);
                prop_assert_eq!(&found, spec);
            } else {
                let others = kept.iter().map(|(spec, _)| spec).filter(|_| reduce);
                prop_assert_eq!(&found, &request.most_specific_common_supertype(others).unwrap());
                kept.push((found, now));
                expected[1] += 1;
            }
            if kept.len() > capacity {
                kept.remove((0..kept.len()).min_by_key(|&at| kept[at].1).unwrap());
                expected[2] += 1;
            }
            let listed = function.specializations().into_iter().map(|made| made.spec());
            prop_assert!(listed.eq(kept.iter().map(|(spec, _)| spec.clone())));
            prop_assert_eq!(counts(&function), expected);
        }
    }
}

/// Why `specialize(request)` is refused under this signature.
fn outside<T: Field>(signature: T::Spec, request: T::Spec) -> String {
    let function = echo::<T>()
        .input_signature(signature.clone())
        .build()
        .unwrap();
    assert!(function.specialize(&signature).is_ok());
    failure(function.specialize(&request))
        .1
        .replace("outside the input signature: ", "")
}

#[test]
fn a_difference_is_found_inside_sequences_options_and_variants() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    enum Input {
        Text(Tensor<f32>),
        Audio(Tensor<f32>),
    }
    let sized = |size: usize| TensorSpec::new(DType::F32, shape![{ size }]);
    let many = |size| SpecOf::any_length(sized(size));
    assert_eq!(
        outside::<Vec<Tensor<f32>>>(many(1), many(2)),
        "`[*]`: [1] -> [2]"
    );
    assert_eq!(why(&[Some(zeros(&[1])), Some(zeros(&[2]))]), "[1] -> [2]");
    assert_eq!(
        why(&[Input::Text(zeros(&[1])), Input::Audio(zeros(&[1]))]),
        "Input::Text -> Input::Audio"
    );
    let dtypes = [DType::F32, DType::I8].map(|dtype| extype::DynTensor::zeros(dtype, [1]).unwrap());
    assert_eq!(why(&dtypes), "f32[1] -> i8[1]");
    let maps = [1, 2].map(|size| BTreeMap::from([(0, zeros(&[size]))]));
    assert_eq!(why(&maps), "`[0]`: [1] -> [2]");
    Ok(())
}

#[test]
fn the_two_zeros_do_not_share_a_specialisation() -> Result<()> {
    #[derive(Clone, Debug, extype::ExtensionType)]
    struct Scale(f64, Tensor<f32>);

    let inverse = || {
        Function::builder(|spec: &ScaleSpec| {
            let inverse = 1.0 / spec._0().unwrap();
            Ok(move |_: &Scale| Ok(inverse))
        })
    };
    let scale = |by, len| Scale::new(by, zeros(&[len])).unwrap();
    for function in [
        inverse().build()?,
        inverse().reduce_retracing(true).build()?,
    ] {
        for len in 1..4 {
            assert_eq!(function.call(&scale(0.0, len))?, f64::INFINITY);
            assert_eq!(function.call(&scale(-0.0, len))?, f64::NEG_INFINITY);
        }
        let by_spec = function.specialize(&extype::spec_of(&scale(-0.0, 1)))?;
        assert_eq!(by_spec.call(&scale(-0.0, 1))?, f64::NEG_INFINITY);
        assert!(by_spec.call(&scale(0.0, 1)).is_err());
    }
    assert_eq!(
        extype::spec_of(&scale(0.0, 1)),
        extype::spec_of(&scale(-0.0, 1))
    );
    Ok(())
}
