//! `#[extype(serde)]` among ordinary serde types.

use extype::{ExtensionType, Tensor};
use extype_tests::alloc::measure;
use serde::{Deserialize, Serialize};

use crate::types::{Everything, Expr, Tokens};
use extype_tests::random::{bits, random};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Request {
    user: String,
    tokens: Vec<Tokens>,
    filter: Option<Expr>,
}

fn request() -> Request {
    let tokens = Tokens::new([[1, 2]].into(), Some([[true, false]].into())).unwrap();
    Request {
        user: "a".into(),
        tokens: vec![tokens],
        filter: Some(Expr::Nothing),
    }
}

#[test]
fn it_is_a_field_of_an_ordinary_struct() {
    let text = serde_json::to_string(&request()).unwrap();
    let tokens = r#"{"input_ids":[[1,2]],"mask":[[true,false]],"temperature":0.5}"#;
    assert_eq!(
        text,
        format!(r#"{{"user":"a","tokens":[{tokens}],"filter":"Nothing"}}"#)
    );
    assert_eq!(serde_json::from_str::<Request>(&text).unwrap(), request());
    assert_eq!(
        serde_json::from_value::<Request>(serde_json::to_value(request()).unwrap()).unwrap(),
        request()
    );
    assert_eq!(
        postcard::from_bytes::<Request>(&postcard::to_allocvec(&request()).unwrap()).unwrap(),
        request()
    );
}

#[test]
fn it_works_under_serdes_flatten_and_tags() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Message {
        Ask {
            #[serde(flatten)]
            tokens: Tokens,
        },
    }
    let message = Message::Ask {
        tokens: request().tokens.remove(0),
    };
    assert_eq!(
        serde_json::from_str::<Message>(&serde_json::to_string(&message).unwrap()).unwrap(),
        message
    );
}

#[test]
fn deserialize_runs_the_checks_and_gives_the_path() {
    let refusal = |tokens: &str| {
        serde_json::from_str::<Request>(&format!(r#"{{"user": "a", "tokens": [{tokens}]}}"#))
            .unwrap_err()
            .to_string()
    };
    assert!(
        refusal(r#"{"input_ids": [[1]], "mask": [[true, true]]}"#)
            .starts_with("Tokens.mask: axis 1 is 2")
    );
    assert!(
        refusal(r#"{"input_ids": [[256]]}"#)
            .starts_with("Tokens.ids: expected an element of u8 at [0, 0]")
    );
    assert!(
        serde_json::from_str::<Tokens>(r#"{"input_ids": [[1"#)
            .unwrap_err()
            .is_eof()
    );
}

#[test]
fn a_generic_type_needs_no_bounds_of_serde() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(serde)]
    struct Row<T, const N: usize> {
        #[extype(shape = [{N}])]
        value: T,
    }
    assert!(serde_json::from_str::<Row<Tensor<u8>, 2>>(r#"{"value": [1, 2]}"#).is_ok());
    assert!(serde_json::from_str::<Row<Tensor<u8>, 3>>(r#"{"value": [1, 2]}"#).is_err());
}

#[test]
fn a_binary_format_has_elements_as_little_endian_bytes() {
    let bytes = postcard::to_allocvec(&Expr::Constant([1.0].into())).unwrap();
    let expected = b"\x01\x08Constant\x03\x05dtype\x03f32\x05shape\x01\x01\x04data\x04\0\0\x80\x3f";
    assert_eq!(bytes, expected);
}

#[test]
fn a_binary_format_that_lies_about_a_length_costs_nothing() {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(serde)]
    struct Units {
        all: Vec<((), [u8; 0])>,
        unit: Vec<()>,
    }
    // The first use of a type works out its form, which is kept.
    postcard::to_allocvec(&Units::new(vec![((), [])], Vec::new()).unwrap()).unwrap();
    for key in [&b"\x03all"[..], b"\x04unit"] {
        let bytes = [b"\x02", key, b"\xff\xff\xff\xff\xff\xff\xff\x7f"].concat();
        let (read, usage) = measure(|| postcard::from_bytes::<Units>(&bytes));
        assert!(read.is_err() && usage.bytes < 4096, "{usage:?}");
    }
}

#[test]
fn damaged_bytes_give_an_error_or_a_sound_value() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for seed in 0..300 {
        let mut bytes = postcard::to_allocvec(&random::<Everything>(seed)).unwrap();
        let place = rng.usize(..bytes.len());
        bytes[place] = rng.u8(..);
        match postcard::from_bytes::<Everything>(&bytes) {
            Ok(value) => {
                let again = postcard::to_allocvec(&value).unwrap();
                assert_eq!(
                    bits(&postcard::from_bytes::<Everything>(&again).unwrap()),
                    bits(&value)
                );
            }
            Err(_) => refused += 1,
        }
    }
    assert!((1..300).contains(&refused), "{refused}");
}
