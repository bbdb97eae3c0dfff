use std::collections::BTreeMap;

use extype::{ErrorKind, ExtensionType, Field, Tensor, json};

use crate::types::Settings;
use crate::{assert_form, refusal};

#[derive(Clone, Debug, ExtensionType)]
struct Outer<T> {
    step: u8,
    #[extype(flatten)]
    inner: T,
}

fn outer<T: Field>(inner: T) -> Outer<T> {
    Outer::new(1, inner).unwrap()
}

fn settings() -> Settings {
    Settings::new([1.0, 2.0, 3.0].into(), None).unwrap()
}

#[test]
fn a_struct_or_a_map_lends_its_keys() {
    let text = r#"{"step":1,"origin":[1.0,2.0,3.0],"seed":null}"#;
    assert_form(outer(settings()), text);
    assert_form(outer(Some(Box::new(settings()))), text);
    assert_form(outer(None::<Settings>), r#"{"step":1}"#);
    assert_form(
        outer(BTreeMap::from([(7u8, true)])),
        r#"{"step":1,"7":true}"#,
    );
    assert_form(outer(BTreeMap::<String, bool>::new()), r#"{"step":1}"#);
}

#[test]
fn a_struct_without_any_of_its_keys_takes_its_default() {
    #[derive(Clone, ExtensionType)]
    struct Run {
        #[extype(flatten, default = settings())]
        settings: Settings,
    }
    assert_eq!(json::from_str::<Run>("{}").unwrap().settings(), &settings());
    assert_eq!(refusal::<Run>(r#"{"seed": 1}"#).key(), "origin");
}

#[test]
fn what_has_no_keys_to_lend_stays_under_its_name() {
    #[derive(Clone, ExtensionType)]
    struct Empty {}
    #[derive(Clone, ExtensionType)]
    struct Chain {
        #[extype(flatten)]
        next: Option<Box<Chain>>,
        #[extype(flatten)]
        first: BTreeMap<u8, u8>,
        #[extype(flatten)]
        second: BTreeMap<u8, u8>,
    }
    assert_form(
        outer(vec![Tensor::scalar(2u8)]),
        r#"{"step":1,"inner":[2]}"#,
    );
    assert_form(
        outer(Some(Empty::new().unwrap())),
        r#"{"step":1,"inner":{}}"#,
    );
    let chain = Chain::new(None, [(1, 2)].into(), [(1, 3)].into()).unwrap();
    assert_form(chain, r#"{"next":null,"1":2,"second":{"1":3}}"#);
}

#[test]
fn two_fields_under_one_key_are_an_error() {
    let message =
        "expected a key of its own, found \"step\", which `flatten` gives another field too";
    let error = json::to_string(&outer(outer(()))).unwrap_err();
    assert_eq!(error.to_string(), format!("Outer.inner.step: {message}"));
    assert_eq!(
        refusal::<Outer<Outer<()>>>(r#"{"step": 1}"#).kind(),
        ErrorKind::Structure
    );

    let error = json::to_string(&outer(BTreeMap::from([("step".to_string(), 2u8)]))).unwrap_err();
    assert_eq!(error.to_string(), format!("Outer.inner: {message}"));
}

#[test]
fn an_error_has_the_path_through_the_flattened_field() {
    let error = refusal::<Outer<Settings>>(r#"{"step": 1, "seed": "x"}"#);
    assert_eq!(error.path().to_string(), "inner.seed");
    assert_eq!(error.key(), "seed");
    let error = refusal::<Outer<BTreeMap<String, u8>>>(r#"{"step": 1, "a": 1, "a": 2}"#);
    assert_eq!(
        error.to_string(),
        "Outer.inner: expected each key once, found \"a\" twice"
    );
}
