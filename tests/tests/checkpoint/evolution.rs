//! Files of ours, loaded into a type other than the one that was saved.

use std::collections::BTreeMap;

use extype::{DynTensor, ErrorKind, ExtensionType, Tensor};
use extype::{Loader, safetensors};

use crate::{Linear, T, linear, one};

#[derive(Clone, Debug, ExtensionType)]
enum Activation {
    Relu,
    Leaky(f32),
}

#[derive(Clone, Debug, ExtensionType)]
struct Old {
    layers: Vec<Linear>,
    step: u64,
    activation: Option<Activation>,
}

fn old_file() -> Vec<u8> {
    let old = Old::new(
        vec![linear(1.0), linear(2.0)],
        7,
        Some(Activation::Leaky(0.1)),
    )
    .unwrap();
    safetensors::to_bytes(&old).unwrap()
}

#[test]
fn fields_and_variants_may_be_added_reordered_and_renamed() {
    #[derive(Clone, Debug, ExtensionType)]
    enum More {
        Leaky(f32),
        Gelu,
        Relu,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Newer {
        head: Option<Linear>,
        activation: More,
        #[extype(default = 0.5)]
        dropout: f64,
        #[extype(flatten, default = linear(9.0))]
        extra: Linear,
        #[extype(default = Some(1))]
        step: Option<u64>,
        #[extype(rename = "layers")]
        blocks: [Linear; 2],
    }
    let expected = Newer::new(None, More::Leaky(0.1), [linear(1.0), linear(2.0)])
        .unwrap()
        .with_step(Some(7));
    assert_eq!(
        safetensors::from_bytes::<Newer>(&old_file()).unwrap(),
        expected.unwrap()
    );
}

#[test]
fn fields_may_move_into_a_flattened_struct() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Settings {
        step: u64,
        activation: Option<Activation>,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Newer {
        #[extype(flatten)]
        settings: Settings,
        layers: Vec<Linear>,
    }
    let new: Newer = safetensors::from_bytes(&old_file()).unwrap();
    assert_eq!(
        new.settings(),
        &Settings::new(7, Some(Activation::Leaky(0.1))).unwrap()
    );
}

#[test]
fn nothing_is_dropped_unasked() {
    type Flat = BTreeMap<String, DynTensor>;
    let error = safetensors::from_bytes::<Flat>(&old_file()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "2 unused: `step`, `activation`; `ignore(\"activation\")` passes over that key; \
         `ignore(\"step\")` passes over that key"
    );
    let flat: Flat = Loader::new()
        .ignore_unused()
        .from_bytes(&old_file())
        .unwrap();
    assert!(flat.keys().eq(["layers.0.weight", "layers.1.weight"]));

    let variant = safetensors::to_bytes(&(one(0.0), Activation::Relu)).unwrap();
    assert_eq!(
        safetensors::from_bytes::<(T,)>(&variant)
            .unwrap_err()
            .to_string(),
        "1 unused: `1`; `ignore(\"1\")` passes over that key"
    );
}

#[test]
fn a_changed_field_is_named() {
    #[derive(Clone, Debug, ExtensionType)]
    enum Fewer {
        Relu,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Newer {
        layers: Vec<Linear>,
        step: String,
        activation: Fewer,
        head: T,
    }
    assert_eq!(
        Loader::new()
            .ignore_unused()
            .from_bytes::<Newer>(&old_file())
            .unwrap_err()
            .to_string(),
        "Newer: 1 missing: `head`; 2 mismatched: `step` (expected a value of String, found the u64 7), \
         `activation` (expected Fewer::{Relu}, found Leaky); \
         an absent tensor can come from `tie(\"head\", ..)` or from `fill_from`; \
         a static can come from `set(\"step\", ..)`"
    );
}

#[test]
fn a_prefix_picks_any_part() {
    let at = |prefix| Loader::new().prefix(prefix);
    assert_eq!(
        at("layers.1").from_bytes::<Linear>(&old_file()).unwrap(),
        linear(2.0)
    );
    assert_eq!(at("step").from_bytes::<u64>(&old_file()).unwrap(), 7);
    assert_eq!(
        at("activation")
            .from_bytes::<Activation>(&old_file())
            .unwrap(),
        Activation::Leaky(0.1)
    );
    let wide: Tensor<f64> = at("layers.0.weight")
        .cast_floats()
        .from_bytes(&old_file())
        .unwrap();
    assert_eq!(wide, Tensor::from([[1.0]]));
    assert_eq!(
        at("layer")
            .from_bytes::<Vec<Linear>>(&old_file())
            .unwrap_err()
            .kind(),
        ErrorKind::Structure
    );
}

#[test]
fn the_file_wins_over_a_template() {
    let bytes = safetensors::to_bytes(&(1u8,)).unwrap();
    assert_eq!(
        Loader::new()
            .template(&(2u8, 3u8))
            .from_bytes::<(u8, u8)>(&bytes)
            .unwrap(),
        (1, 3)
    );
}

#[test]
fn the_checks_of_the_new_type_run() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Loose {
        weight: T,
        bias: T,
    }
    let bytes =
        safetensors::to_bytes(&Loose::new(one(0.0), Tensor::from([0.0; 2])).unwrap()).unwrap();
    let error = safetensors::from_bytes::<Linear>(&bytes).unwrap_err();
    assert_eq!(
        (error.kind(), error.path().to_string()),
        (ErrorKind::Shape, "bias".into())
    );
}

#[test]
fn one_value_is_told_from_a_vec_of_them() {
    let item = crate::linear(1.0);
    let error =
        safetensors::from_bytes::<Vec<crate::Linear>>(&safetensors::to_bytes(&item).unwrap());
    assert_eq!(
        error.unwrap_err().to_string(),
        "what was saved is Linear { weight, bias }; 1 unused: `weight`"
    );
    let error =
        safetensors::from_bytes::<crate::Linear>(&safetensors::to_bytes(&vec![item]).unwrap());
    assert!(
        error
            .unwrap_err()
            .to_string()
            .starts_with("Linear: what was saved is a sequence of 1; ")
    );
}

#[test]
fn a_prefix_picks_the_part_of_the_type_that_is_asked_for() {
    #[derive(Clone, Debug, ExtensionType)]
    enum Either<V> {
        Left(V),
    }
    fn assert_found<V: extype::Field + PartialEq + std::fmt::Debug>(part: V) {
        let wrapped = Either::Left(part.clone());
        let (bytes, loader) = (
            safetensors::to_bytes(&((wrapped.clone(),),)).unwrap(),
            Loader::new().prefix("0.0"),
        );
        assert_eq!(loader.from_bytes::<V>(&bytes).unwrap(), part);
        assert_eq!(loader.from_bytes::<Either<V>>(&bytes).unwrap(), wrapped);
    }
    assert_found(7u8);
    assert_found(vec![7u8]);
    assert_found(BTreeMap::from([(1u8, 7u8)]));
    assert_found(Activation::Leaky(0.5));
    assert_found(extype::shape![2, _]);
}

#[test]
fn two_fields_that_swap_names_in_code_keep_their_stored_values() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Before {
        a: u8,
        b: u8,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct After {
        #[extype(rename = "b")]
        a: u8,
        #[extype(rename = "a")]
        b: u8,
    }
    let bytes = safetensors::to_bytes(&Before { a: 1, b: 2 }).unwrap();
    assert_eq!(
        safetensors::from_bytes::<After>(&bytes).unwrap(),
        After { a: 2, b: 1 }
    );
}

#[test]
fn keys_of_another_type_are_read_from_the_names() {
    let bytes = safetensors::to_bytes(&BTreeMap::from([(7u8, one(1.0))])).unwrap();
    assert!(
        safetensors::from_bytes::<BTreeMap<String, T>>(&bytes)
            .unwrap()
            .keys()
            .eq(["7"])
    );
}

#[test]
fn a_map_that_was_saved_empty_is_not_taken_to_be_misnamed() {
    let bytes =
        safetensors::to_bytes(&(BTreeMap::<u8, T>::new(), Vec::<T>::new(), one(0.0))).unwrap();
    assert!(
        Loader::new()
            .ignore_unused()
            .from_bytes::<(BTreeMap<u8, T>, Vec<T>)>(&bytes)
            .is_ok()
    );
}

#[test]
fn a_template_does_not_insist_on_its_tensors() {
    let template = Linear::new(one(0.0), Some(Tensor::from([0.0]))).unwrap();
    let (bytes, loader) = (
        crate::foreign_file([("0.weight", one(1.0))]),
        Loader::new().template(&vec![template; 2]),
    );
    assert_eq!(
        loader.from_bytes::<Vec<Linear>>(&bytes).unwrap(),
        [linear(1.0)]
    );
}

#[test]
fn a_problem_under_a_prefix_has_its_whole_name() {
    let message = |prefix| {
        Loader::new()
            .prefix(prefix)
            .ignore_unused()
            .from_bytes::<(T,)>(&old_file())
            .unwrap_err()
            .to_string()
    };
    assert!(
        message("layers.0").contains("1 missing: `layers.0.0`"),
        "{}",
        message("layers.0")
    );
    let error = Loader::new()
        .prefix("layers.0.weight")
        .from_bytes::<Tensor<u8>>(&old_file())
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "1 mismatched: `layers.0.weight` (expected dtype u8, found f32)"
    );
}

#[test]
fn only_the_present_declaration_counts() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Before {
        #[extype(shape = [input, output])]
        weight: T,
        #[extype(shape = [output])]
        bias: T,
    }
    let before = Before::new(Tensor::zeros([2, 2]).unwrap(), Tensor::zeros([2]).unwrap());
    let bytes = safetensors::to_bytes(&before.unwrap()).unwrap();
    // `Linear` has the same names on other axes.
    let swapped: Linear = safetensors::from_bytes(&bytes).unwrap();
    assert_eq!(swapped.weight().dims(), [2, 2]);

    // A struct literal could once save a value that breaks its own declaration.
    let (mut header, data) = crate::split(&bytes);
    let own = header["__metadata__"]["extype"].as_str().unwrap();
    assert_eq!(own.matches("[2,2]").count(), 1, "{own}");
    header["__metadata__"]["extype"] = own.replace("[2,2]", "[4,1]").into();
    header["weight"]["shape"] = serde_json::json!([4, 1]);
    let broken = crate::file(header, data);
    assert_eq!(
        safetensors::from_bytes::<Before>(&broken)
            .unwrap_err()
            .kind(),
        ErrorKind::Shape
    );
    assert_eq!(
        safetensors::from_bytes::<BTreeMap<String, T>>(&broken).unwrap()["weight"].dims(),
        [4, 1]
    );
}
