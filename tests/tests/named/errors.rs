use extype::{DynTensor, ErrorKind, Tensor, tree};

use crate::{Linear, Model, T, from, one};

#[test]
fn one_error_lists_everything() {
    let tensors: [(&str, DynTensor); 4] = [
        ("h.0.wieght", one(0.0).into()),
        ("h.1.weight", Tensor::from([[1i64]]).into()),
        ("h.1.bias", one(0.0).into()),
        ("layer_norm.scale", one(0.0).into()),
    ];
    assert_eq!(
        tree::from_named::<Model>(tensors).unwrap_err().to_string(),
        "Model: 2 missing: `h.0.weight` (is it `h.0.wieght`?), `LayerNorm.scale` (is it `layer_norm.scale`?); \
         2 mismatched: `h.1.weight` (expected dtype f32, found i64), `h.1.bias` (expected shape [_], found [1, 1]); \
         2 unused: `h.0.wieght`, `layer_norm.scale`"
    );
}

#[test]
fn a_lone_problem_gives_its_kind_and_path() {
    let error = tree::from_named::<Vec<Linear>>([("0.weight", Tensor::from([[1u8]]).into())]).unwrap_err();
    assert_eq!((error.kind(), error.path().to_string()), (ErrorKind::DType, "[0].weight".into()));
}

#[test]
fn a_likely_prefix_is_named() {
    let error = from::<Model>(["bert.h.0.weight", "bert.LayerNorm.scale"]).unwrap_err().to_string();
    assert!(error.starts_with("Model: the names seem to have the prefix `bert`; 1 missing"), "{error}");
}

#[test]
fn a_gap_is_an_error_however_wide() {
    let error = from::<Vec<T>>(["0".into(), usize::MAX.to_string()]).unwrap_err();
    assert_eq!(error.to_string(), format!("[1]: 1 missing: `1` (a gap: the next number is {})", usize::MAX));
}

#[test]
fn a_name_given_twice_is_an_error() {
    assert_eq!(
        from::<Vec<T>>(["0", "0"]).unwrap_err().to_string(),
        "expected each name once, found `0` twice"
    );
}

#[test]
fn a_static_needs_a_default() {
    let error = from::<(T, String)>(["0"]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Static);
    assert!(error.to_string().ends_with("`1` (a static String)"), "{error}");
}

#[test]
fn the_checks_of_the_type_run() {
    let tensors = [("weight", one(0.0).into()), ("bias", Tensor::from([0f32; 2]).into())];
    let error = tree::from_named::<Linear>(tensors).unwrap_err();
    assert!(error.to_string().starts_with("Linear.bias: axis 0 is 2, but `output` is 1"), "{error}");
}

#[test]
fn a_hundred_thousand_wrong_names_give_a_short_error() {
    let error = from::<Vec<Linear>>((0..100_000).map(|at| format!("{at}.weigth"))).unwrap_err().to_string();
    assert!(error.starts_with("100000 missing: `0.weight` (is it `0.weigth`?)"), "{error}");
    assert!(error.len() < 500, "{error}");
}

#[test]
fn a_container_left_empty_is_named_beside_unused_names() {
    #[derive(Clone, Debug, extype::ExtensionType)]
    struct Encoder {
        #[extype(rename = "encoder.layers")]
        layers: Vec<Linear>,
        heads: std::collections::BTreeMap<String, T>,
    }
    assert_eq!(
        from::<Encoder>(["encoder.layer.0.weight"]).unwrap_err().to_string(),
        "Encoder: no items for `encoder.layers` (is it `encoder.layer`?), `heads`; \
         1 unused: `encoder.layer.0.weight`"
    );
    // With nothing unused, an empty one explains nothing, and the lone problem keeps its kind and path.
    let error = tree::from_named::<Encoder>([("heads.a", Tensor::from([1u8]).into())]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DType);
    assert_eq!(
        error.to_string(),
        r#"Encoder.heads["a"]: 1 mismatched: `heads.a` (expected dtype f32, found u8)"#
    );
}
