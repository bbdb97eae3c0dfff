use extype::onnx::Signature;
use extype::{DType, TensorSpec, shape};
use extype_tests::onnx::model;

#[test]
fn slots_have_names_dim_names_and_optionality() {
    let signature = Signature::of(&model("optionals")).unwrap();
    let slot = |name, shape| TensorSpec::new(DType::F32, shape).with_name(name);
    let optional = |name, shape| slot(name, shape).with_optional(true);
    assert_eq!(
        signature.inputs(),
        [slot("x", shape![n]), optional("bias", shape![n]), optional("scale", shape![])]
    );
    assert_eq!(signature.outputs(), [slot("y", shape![n]), optional("echo", shape![n])]);
}

#[test]
fn a_dim_name_is_an_opaque_label() {
    let signature = Signature::of(&model("cache")).unwrap();
    assert_eq!(signature.outputs()[0].dim_names(), ["batch", "past + seq", ""]);
    assert_eq!(signature.outputs()[0].dims(), Some(vec![-1, -1, 2]));
}

#[test]
fn an_unknown_rank_is_not_a_scalar() {
    assert_eq!(Signature::of(&model("passthrough")).unwrap().inputs()[0].dims(), None);
    assert_eq!(Signature::of(&model("sequence_input")).unwrap().outputs()[0].dims(), Some(vec![]));
}

#[test]
fn what_is_no_tensor_is_listed_apart() {
    let signature = Signature::of(&model("sequence_output")).unwrap();
    assert_eq!((signature.outputs().len(), signature.unsupported_inputs().count()), (1, 0));
    assert_eq!(signature.unsupported_outputs().collect::<Vec<_>>(), [("both", "Sequence<Tensor<f32>(2)>")]);
}
