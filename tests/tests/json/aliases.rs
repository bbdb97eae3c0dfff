//! Keys that are a field's `alias`.

use std::collections::BTreeMap;

use extype::{ErrorKind, ExtensionType, json};
use serde_json::json;

use crate::{assert_form, refusal};

#[derive(Clone, Debug, ExtensionType)]
struct Config {
    #[extype(alias = "n_head")]
    heads: u8,
    #[extype(flatten)]
    others: BTreeMap<String, u8>,
}

#[test]
fn either_name_is_read_and_both_are_an_error() {
    let config = Config::new(2, BTreeMap::new()).unwrap();
    assert_eq!(
        json::from_str::<Config>(r#"{"n_head": 2}"#).unwrap(),
        config
    );
    assert_form(config, r#"{"heads":2}"#);

    let error = refusal::<Config>(r#"{"heads": 2, "n_head": 2}"#);
    assert_eq!(
        (error.kind(), error.key().as_str()),
        (ErrorKind::Structure, "heads")
    );
    assert!(
        error
            .to_string()
            .contains(r#"only one of the keys "heads", "n_head""#),
        "{error}"
    );
}

#[test]
fn a_flattened_map_may_not_write_an_alias() {
    let config = Config::new(2, [("n_head".into(), 3)].into()).unwrap();
    assert_eq!(
        json::to_string(&config).unwrap_err().kind(),
        ErrorKind::Structure
    );
}

#[test]
fn the_schema_asks_for_one_of_the_names() {
    let schema = json::schema::<Config>();
    assert_eq!(
        schema["properties"]["n_head"],
        schema["properties"]["heads"]
    );
    assert_eq!(schema["required"], json!([]));
    assert_eq!(
        schema["allOf"],
        json!([{"oneOf": [{"required": ["heads"]}, {"required": ["n_head"]}]}])
    );
}
