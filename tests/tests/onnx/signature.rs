use extype::onnx::{Binder, Signature, TypedSession};
use extype::{DType, DynTensor, ErrorKind, Result, TensorSpec, shape};
use extype_tests::onnx::model;

use crate::types::Named;

#[test]
fn slots_have_names_dim_names_and_optionality() {
    let signature = Signature::of(&model("optionals")).unwrap();
    let slot = |name, shape| TensorSpec::new(DType::F32, shape).with_name(name);
    let optional = |name, shape| slot(name, shape).with_optional(true);
    assert_eq!(
        signature.inputs(),
        [
            slot("x", shape![n]),
            optional("bias", shape![n]),
            optional("scale", shape![])
        ]
    );
    assert_eq!(
        signature.outputs(),
        [slot("y", shape![n]), optional("echo", shape![n])]
    );
}

#[test]
fn a_dim_name_is_an_opaque_label() {
    let signature = Signature::of(&model("cache")).unwrap();
    assert_eq!(
        signature.outputs()[0].dim_names(),
        ["batch", "past + seq", ""]
    );
    assert_eq!(signature.outputs()[0].dims(), Some(vec![-1, -1, 2]));
}

#[test]
fn an_unknown_rank_is_not_a_scalar() {
    assert_eq!(
        Signature::of(&model("passthrough")).unwrap().inputs()[0].dims(),
        None
    );
    assert_eq!(
        Signature::of(&model("sequence_input")).unwrap().outputs()[0].dims(),
        Some(vec![])
    );
}

#[test]
fn what_is_no_tensor_is_listed_apart() {
    let signature = Signature::of(&model("sequence_output")).unwrap();
    assert_eq!(
        (
            signature.outputs().len(),
            signature.unsupported_inputs().count()
        ),
        (1, 0)
    );
    assert_eq!(
        signature.unsupported_outputs().collect::<Vec<_>>(),
        [("both", "Sequence<Tensor<f32>(2)>")]
    );
}

#[test]
fn a_placeholder_is_no_dim_name() -> Result<()> {
    let input = |dims: [usize; 8]| -> Result<Named> {
        Ok([("x".into(), DynTensor::zeros(DType::F32, dims)?)].into())
    };
    let mut session = TypedSession::<Named, Named>::new(model("placeholders"))?;
    assert_eq!(
        session.signature().inputs()[0].dim_names(),
        ["", "", "", "", "", "", "n", "n"]
    );
    let dims = [1, 2, 3, 4, 1, 2, 3, 3];
    assert_eq!(session.run(&input(dims)?)?["y"].dims(), dims);
    assert_eq!(
        session
            .run(&input([1, 1, 1, 1, 1, 1, 2, 3])?)
            .unwrap_err()
            .kind(),
        ErrorKind::Shape
    );

    for placeholder in ["?", "None", "-1"] {
        let binder = Binder::new().relax_dim(placeholder);
        assert!(binder.bind::<Named, Named>(model("placeholders")).is_ok());
        assert!(binder.bind::<Named, Named>(model("masked")).is_err());
    }
    Ok(())
}
