//! A response, sent back as a request, gives the value that it was written from.

#![allow(clippy::type_complexity)]

use std::collections::BTreeMap;

use extype::oip::{Codec, JSON_LENGTH};
use extype::{
    DType, DynTensor, ErrorKind, ExtensionType, Field, RaggedTensor, Result, SparseTensor, Tensor,
    bf16, f16,
};
use extype_tests::random::{bits, random};
use extype_tests::strategies::seeded;
use proptest::prelude::*;

use crate::types::Pooling;

/// `None` if the response is refused.
fn echo<T: Field>(value: &T, in_binary: bool) -> Option<Result<T>> {
    let asking =
        format!(r#"{{"inputs": [], "parameters": {{"binary_data_output": {in_binary}}}}}"#);
    let (_, reply) = Codec::<(), T>::new("")
        .decode(asking.as_bytes(), None)
        .unwrap();
    let codec = Codec::<T, T>::new("");
    let response = codec.encode(value, &reply).ok()?;

    let header = response
        .headers
        .iter()
        .find(|(name, _)| *name == JSON_LENGTH);
    let length = header.map_or(response.body.len(), |(_, length)| length.parse().unwrap());
    let (json, binary) = response.body.split_at(length);
    let json = str::from_utf8(json)
        .unwrap()
        .replace(r#""outputs":["#, r#""inputs":["#);
    let length = json.len().to_string();
    let request = [json.as_bytes(), binary].concat();
    Some(
        codec
            .decode(&request, Some(length.as_bytes()))
            .map(|(value, _)| value),
    )
}

#[derive(Clone, Debug, ExtensionType)]
enum Outcome {
    Skipped,
    Scored { score: Tensor<f32> },
    Failed { reason: String },
}

/// Each kind of field that the protocol has a form for.
#[derive(Clone, Debug, ExtensionType)]
struct Expressible {
    integers: (Tensor<i8>, Tensor<i64>, Tensor<u16>, Tensor<u64>),
    floats: (Tensor<f16>, Tensor<bf16>, Tensor<f32>, Tensor<f64>),
    others: (Tensor<bool>, Tensor<String>),
    composites: (RaggedTensor<f32>, SparseTensor<i32>),
    statics: (i8, i64, u64, usize, f32, f64, bool, char, String, DType),
    optional: (Option<Tensor<u8>>, Option<f32>),
    lists: (Vec<Tensor<f32>>, Vec<String>, [f64; 2]),
    maps: (BTreeMap<i32, Tensor<u8>>, BTreeMap<u8, bool>),
    pooling: Pooling,
    outcomes: Vec<Outcome>,
}

/// Many of its values have no form.
type Awkward = (DynTensor, Option<i128>, Option<u128>);

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn what_has_a_form_comes_back(seed: u64, in_binary: bool) {
        let value: Expressible = random(seed);
        prop_assert_eq!(bits(&echo(&value, in_binary).unwrap().unwrap()), bits(&value));
    }

    #[test]
    fn the_rest_comes_back_or_is_not_written(seed: u64, in_binary: bool) {
        let value: Awkward = random(seed);
        if let Some(read) = echo(&value, in_binary) {
            prop_assert_eq!(bits(&read.unwrap()), bits(&value));
        }
    }
}

#[test]
fn a_float_parameter_comes_back_exactly() {
    for number in [f32::INFINITY, f32::NAN, -0.0, 7.038531e-26, f32::MAX, 1e-45] {
        for in_binary in [false, true] {
            assert_eq!(
                bits(&echo(&(number,), in_binary).unwrap().unwrap()),
                bits(&(number,))
            );
        }
    }
}

#[test]
fn variants_that_a_client_could_not_tell_apart_are_refused() {
    #[derive(Clone, Debug, ExtensionType)]
    enum Verdict {
        Safe { score: f32 },
        Unsafe { score: f32 },
    }
    let encoded =
        Codec::<(), _>::new("").encode(&Verdict::Unsafe { score: 0.9 }, &Default::default());
    let error = encoded.unwrap_err();
    assert!(
        error
            .to_string()
            .ends_with("give each variant a field with a name of its own"),
        "{error}"
    );
}

#[test]
fn a_value_nested_thousands_deep_is_refused() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Link {
        value: u8,
        next: Option<Box<Link>>,
    }
    let link = |next: Option<Link>, _| {
        Some(Link {
            value: 1,
            next: next.map(Box::new),
        })
    };
    // Dropping it would recurse.
    let chain = std::mem::ManuallyDrop::new((0..50_000).fold(None, link));
    let encoded = Codec::<(), Option<Link>>::new("").encode(&chain, &Default::default());
    assert_eq!(encoded.unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(
        extype::json::to_string(&*chain).unwrap_err().kind(),
        ErrorKind::Limit
    );

    let name = "next.".repeat(50_000);
    for parameter in [
        format!(r#""{name}value": 1"#),
        format!(r#""{name}next": null"#),
    ] {
        let request = format!(r#"{{"inputs": [], "parameters": {{"value": 1, {parameter}}}}}"#);
        assert_eq!(
            crate::decode::<Link>(&request, b"").unwrap_err().kind(),
            ErrorKind::Limit
        );
    }
}
