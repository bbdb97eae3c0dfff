use std::collections::BTreeMap;

use extype::DType::{Bool, F32, I64};
use extype::{
    DynTensor, ErrorKind, ExtensionType, Field, SpecOf, Tensor, TensorShape, TensorSpec, TypeSpec,
    infer_spec, shape, spec_of,
};

use crate::{Tokens, TokensSpec, fails, floats, tokens};

fn tokens_spec(ids: TensorShape, mask: TensorShape) -> extype::Result<TokensSpec> {
    TokensSpec::new(
        TensorSpec::new(I64, ids),
        TensorSpec::new(Bool, mask),
        "en".into(),
    )
}

#[test]
fn a_spec_displays_on_one_line_or_as_a_tree() {
    let spec = infer_spec(&[tokens(&[3], "en"), tokens(&[1], "en")]).unwrap();
    assert_eq!(
        spec.to_string(),
        r#"Tokens { ids: i64[seq], mask: bool[seq], language: "en" }"#
    );
    assert_eq!(
        format!("{spec:#}"),
        "Tokens {\n    ids: i64[seq],\n    mask: bool[seq],\n    language: \"en\",\n}"
    );
    assert_eq!(
        (spec.language(), spec.value_type()),
        (Some("en".into()), "Tokens".into())
    );
    assert_eq!(Tokens::declared_spec().language(), None);
}

#[test]
fn merge_widens_what_tensorflows_rule_refuses() {
    #[track_caller]
    fn widens<T: Field>(a: T, b: T, merged: &str) {
        let (a, b) = (spec_of(&a), spec_of(&b));
        assert_eq!(a.merge(&b).unwrap().to_string(), merged);
        assert_eq!(
            a.most_specific_compatible_type(&b).unwrap_err().kind(),
            ErrorKind::Incompatible
        );
        assert_eq!(a.most_specific_common_supertype([&b]), None);
    }
    let erased = [DynTensor::from(floats(&[1])), Tensor::from([1]).into()];
    widens(1u8, 2u8, "u8");
    widens(None, Some(floats(&[2])), "Option<f32[2]>");
    widens(
        vec![floats(&[1, 2])],
        vec![floats(&[3, 2]); 2],
        "[f32[_, 2]; _]",
    );
    widens(vec![], erased.to_vec(), "[any[1]; _]");
    widens(
        BTreeMap::from([(1, ()), (2, ())]),
        BTreeMap::from([(2, ())]),
        "{1?: (), 2: ()}",
    );
    let message = "example 1: no common spec: expected f32[1], found i32[1]";
    fails(infer_spec(&erased), ErrorKind::Incompatible, message);
    fails(
        infer_spec::<u8>([]),
        ErrorKind::Invalid,
        "expected at least one item, found none",
    );
}

#[test]
fn declared_patterns_survive_every_operation() {
    let spec = tokens_spec(shape![2, _], shape![..]).unwrap();
    assert_eq!(spec.mask().shape(), &shape![2, seq]);
    assert_eq!(
        spec.batched(Some(4)).unwrap().mask().shape(),
        &shape![4, 2, seq]
    );
    assert_eq!(spec.unbatched().unwrap().mask().shape(), &shape![seq]);
    assert_eq!(
        spec.unbatched().unwrap().unbatched().unwrap_err().kind(),
        ErrorKind::Shape
    );
    let message = "Tokens.mask: expected shape [3], found [4]; declared [batch @ .., seq]";
    fails(tokens_spec(shape![3], shape![4]), ErrorKind::Shape, message);
    let wrong = TokensSpec::new(TensorSpec::default(), TensorSpec::any(), "en".into());
    fails(
        wrong,
        ErrorKind::DType,
        "Tokens.ids: expected dtype i64, found f32",
    );
    assert!(!spec.is_compatible_with(&tokens_spec(shape![..], shape![3, _]).unwrap()));
}

#[test]
fn check_binds_names_and_explains() {
    let bindings = Tokens::declared_spec()
        .check(&tokens(&[2, 4, 3], "en"))
        .unwrap();
    assert_eq!(
        (
            bindings.get("seq"),
            bindings.axes("batch"),
            bindings.get("n")
        ),
        (Some(3), Some(&[2, 4][..]), None)
    );
    let other = tokens(&[1], "en").spec().check(&tokens(&[1], "fr"));
    fails(
        other,
        ErrorKind::Static,
        r#"Tokens.language: expected "en", found "fr""#,
    );
    let rows = SpecOf::<Vec<Tensor<f32>>>::any_length(TensorSpec::new(F32, shape![n]));
    let message = "[1]: expected shape [n], found [3]: `n` is 2 (from [0], axis 0)";
    fails(
        rows.check(&vec![floats(&[2]), floats(&[3])]),
        ErrorKind::Shape,
        message,
    );
}

#[test]
fn tensor_specs_qualify_nested_names() {
    let specs =
        SpecOf::<[Tokens; 1]>::from([tokens_spec(shape![_], shape![_]).unwrap()]).tensor_specs();
    assert_eq!(
        specs[1],
        TensorSpec::new(Bool, shape!["0.seq"]).with_name("0.mask")
    );
}

#[test]
fn a_shape_field_is_related_and_batched_like_a_shape() {
    let spec = spec_of(&shape![2, 3])
        .most_specific_compatible_type(&spec_of(&shape![4, 3]))
        .unwrap();
    assert_eq!(spec.batched(Some(5)).unwrap().to_string(), "shape[5, _, 3]");
    assert!(spec.is_compatible_with(&shape![..]) && !spec.accepts(&shape![..]));
}

#[test]
fn arithmetic_on_an_unbound_name_proves_no_subtype() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Gates {
        #[extype(shape = [n])]
        input: Option<Tensor<f32>>,
        #[extype(shape = [2 * n])]
        both: [Tensor<f32>; 2],
    }
    let alike = [(); 2].map(|()| TensorSpec::new(F32, shape![k]));
    let alike = GatesSpec::new(SpecOf::declared(), alike.into()).unwrap();
    assert!(!alike.accepts(&Gates::new(None, [floats(&[2]), floats(&[4])]).unwrap()));
    assert!(!Gates::declared_spec().is_subtype_of(&alike));
}

#[test]
fn a_sequence_and_its_supertype_widen_to_that_supertype() {
    let (exact, any) = (spec_of(&vec![1u8, 2]), SpecOf::<Vec<u8>>::declared());
    assert_eq!(exact.most_specific_compatible_type(&any).unwrap(), any);
    assert_eq!(any.most_specific_compatible_type(&exact).unwrap(), any);
}
