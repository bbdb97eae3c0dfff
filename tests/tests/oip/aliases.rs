//! Inputs and parameters under an `alias`.

use extype::{ExtensionType, Result, Tensor};
use serde_json::{Value, json};

use crate::decode;

#[derive(Clone, Debug, ExtensionType)]
struct Layer {
    #[extype(shape = [1], values = 0..9, alias = "k")]
    key: Tensor<i32>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Step {
    #[extype(alias = "past")]
    cache: Vec<Option<Layer>>,
    #[extype(values = 0..5, alias = "top_k", default = 1)]
    choices: u8,
}

fn request(names: &[&str], data: &[i32], parameters: Value) -> Result<Step> {
    let input =
        |name| json!({ "name": name, "datatype": "INT32", "shape": [data.len()], "data": data });
    let body =
        json!({ "inputs": Vec::from_iter(names.iter().map(input)), "parameters": parameters });
    Ok(decode(&body.to_string(), &[])?.0)
}

#[test]
fn either_name_gives_the_same_value_but_not_both_at_once() {
    let own = request(&["cache.0.key"], &[7], json!({ "choices": 3 })).unwrap();
    assert_eq!(
        request(&["past.0.k"], &[7], json!({ "top_k": 3 })).unwrap(),
        own
    );
    assert!(request(&["past.0.k", "past.0.key"], &[7], json!({})).is_err());
    assert!(request(&[], &[], json!({ "top_k": 3, "choices": 3 })).is_err());
}

#[test]
fn an_error_has_the_name_that_the_client_used() {
    for name in ["cache.0.key", "cache.0.k", "past.0.key", "past.0.k"] {
        for data in [&[9][..], &[1, 2]] {
            let error = request(&[name], data, json!({})).unwrap_err().to_string();
            assert!(error.starts_with(&format!("input {name:?}: ")), "{error}");
        }
    }
    for value in [json!(5), json!("many")] {
        let error = request(&[], &[], json!({ "top_k": value }))
            .unwrap_err()
            .to_string();
        assert!(error.starts_with(r#"parameter "top_k": "#), "{error}");
    }
}
