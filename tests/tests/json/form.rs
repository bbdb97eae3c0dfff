//! The text of each kind of field.

use std::collections::BTreeMap;

use extype::{
    Complex, DType, DynTensor, ExtensionType, RaggedTensor, SparseTensor, Tensor, f16, json, shape,
};

use crate::assert_form;
use crate::types::{Expr, Settings, Tokens};

#[test]
fn a_struct_is_an_object_under_its_renamed_names() {
    let tokens = Tokens::new([[1, 2]].into(), None).unwrap();
    assert_form(
        tokens.clone(),
        r#"{"input_ids":[[1,2]],"mask":null,"temperature":0.5}"#,
    );
    assert_eq!(
        json::from_str::<Tokens>(r#"{"input_ids": [[1, 2]]}"#).unwrap(),
        tokens
    );

    #[derive(Clone, ExtensionType)]
    struct Pair(u8, #[extype(default = Some(1))] Option<u8>);
    assert_form(
        Pair::new(3).unwrap().with_1(None).unwrap(),
        r#"{"0":3,"1":null}"#,
    );
    assert_eq!(
        json::from_str::<Pair>(r#"{"0": 3}"#).unwrap()._1(),
        &Some(1)
    );
}

#[test]
fn an_enum_is_tagged_as_serde_tags_it() {
    #[derive(Clone, ExtensionType, serde::Serialize)]
    enum Mode {
        Unit,
        Newtype(u8),
        Tuple(u8, bool),
        Struct { rate: f64 },
    }
    let modes = vec![
        Mode::Unit,
        Mode::Newtype(1),
        Mode::Tuple(2, true),
        Mode::Struct { rate: 0.1 },
    ];
    assert_form(modes.clone(), &serde_json::to_string(&modes).unwrap());
    assert_form(
        Expr::Call {
            function: "f".into(),
            arguments: vec![],
        },
        r#"{"Call":{"fn":"f","arguments":[]}}"#,
    );
}

#[test]
fn a_tensor_is_nested_arrays_unless_they_would_lose_something() {
    assert_form(Tensor::scalar(1.5f32), "1.5");
    assert_form(Tensor::<f32>::zeros([0]).unwrap(), "[]");
    assert_form(Tensor::from([[0.1f32], [-0.0]]), "[[0.1],[-0.0]]");
    assert_form(
        Tensor::from([f64::NAN, f64::INFINITY, f64::NEG_INFINITY]),
        r#"["NaN","Infinity","-Infinity"]"#,
    );
    assert_form(
        Tensor::from([Complex::new(1f32, f32::NAN)]),
        r#"[[1.0,"NaN"]]"#,
    );
    assert_form(
        Tensor::<u8>::zeros([2, 0]).unwrap(),
        r#"{"dtype":"u8","shape":[2,0],"data":[]}"#,
    );
    assert_form(
        DynTensor::from(Tensor::from([[1i8], [2]])),
        r#"{"dtype":"i8","shape":[2,1],"data":[1,2]}"#,
    );
}

#[test]
fn a_tensor_is_read_in_any_of_its_forms() {
    for text in [
        "[[1, 2.0], [3e0, 4]]",
        "\u{feff}[[1,2],\r\n[3,4]]\r\n",
        r#"{"dtype": "int32", "shape": [2, 2], "data": [1, 2, 3, 4]}"#,
        r#"{"data": [[1, 2.0], [3, 4]], "dtype": "i32", "shape": [2, 2]}"#,
    ] {
        assert_eq!(
            json::from_slice::<Tensor<i32>>(text.as_bytes()).unwrap(),
            Tensor::from([[1, 2], [3, 4]])
        );
    }
    assert_eq!(
        json::from_str::<Tensor<f16>>("0.1").unwrap(),
        Tensor::scalar(f16::from_f32(0.1))
    );
    assert_eq!(
        json::from_str::<Tensor<u8>>("[[], []]").unwrap().dims(),
        [2, 0]
    );
}

#[test]
fn the_declaration_gives_the_sizes_that_an_empty_array_hides() {
    #[derive(Clone, ExtensionType)]
    struct Boxes(#[extype(shape = [_, 4], dtype = f32)] DynTensor);
    assert_eq!(
        json::from_str::<Boxes>(r#"{"0": []}"#).unwrap()._0().dims(),
        [0, 4]
    );
    assert_form(
        Boxes::new(DynTensor::zeros(DType::F32, [1, 4]).unwrap()).unwrap(),
        r#"{"0":[[0.0,0.0,0.0,0.0]]}"#,
    );

    let advice = crate::refusal::<Tokens>(r#"{"input_ids": []}"#).to_string();
    assert!(
        advice.ends_with(r#"as {"dtype": .., "shape": .., "data": []}"#),
        "{advice}"
    );
    let followed = r#"{"input_ids": {"dtype": "u8", "shape": [0, 5], "data": []}}"#;
    assert_eq!(
        json::from_str::<Tokens>(followed).unwrap().ids().dims(),
        [0, 5]
    );
}

#[test]
fn composites_are_their_parts() {
    assert_form(
        RaggedTensor::from_rows([vec![1u8, 2], vec![]]).unwrap(),
        r#"{"values":[1,2],"row_splits":[[0,2,2]]}"#,
    );
    assert_form(
        SparseTensor::from_dense(&Tensor::from([[0, 9], [0, 0]])).unwrap(),
        r#"{"indices":[[0,1]],"values":[9],"dense_shape":[2,2]}"#,
    );
}

#[test]
fn containers_and_statics() {
    assert_form([None, Some(None), Some(Some(1u8))], "[null,[null],[1]]");
    assert_form([None, Some(())], "[null,[null]]");
    assert_form(
        BTreeMap::from([(-1i8, 'é'), (10, 'x')]),
        r#"{"-1":"é","10":"x"}"#,
    );
    assert_form(
        (u128::MAX, DType::BF16, f32::INFINITY),
        r#"[340282366920938463463374607431768211455,"bf16","Infinity"]"#,
    );
    assert_form(shape![batch @ .., _, 3], r#"[{"rest":"batch"},null,3]"#);
}

#[test]
fn a_schema_names_keys_ranks_and_fixed_sizes() {
    let schema = json::schema::<Settings>();
    assert_eq!(schema["required"], serde_json::json!(["origin"]));
    assert_eq!(schema["additionalProperties"], false);
    let nested = &schema["properties"]["origin"]["anyOf"][0];
    assert_eq!([&nested["minItems"], &nested["maxItems"]], [3, 3]);

    let recursive = json::schema::<Expr>();
    assert_eq!(recursive["anyOf"][2]["properties"]["Not"]["$ref"], "#");
}
