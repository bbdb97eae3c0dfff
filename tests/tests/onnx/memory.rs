//! Tensors cross without a copy, and whatever owns their memory lives as long as they do.

use std::sync::Arc;

use extype::onnx::TypedSession;
use extype::{DType, DynTensor, Tensor};
use extype_tests::onnx::model;

use crate::types::{Named, Tokens, Total};

/// An input for each of the model's dtypes.
fn inputs(session: &TypedSession<Named, Named>, dims: &[usize]) -> Named {
    let bits = Tensor::from_iter((1..=dims.iter().product::<usize>()).map(|n| n as u8 % 2))
        .reshape(dims)
        .unwrap();
    let input = |dtype| match dtype {
        DType::String => bits.map(u8::to_string).into(),
        _ => bits.as_dyn().cast(dtype).unwrap(),
    };
    session
        .signature()
        .inputs()
        .iter()
        .map(|slot| (slot.name().into(), input(slot.dtype().unwrap())))
        .collect()
}

#[test]
fn each_dtype_crosses_both_ways_at_one_address() {
    let mut session = TypedSession::<Named, Named>::new(model("passthrough")).unwrap();
    for dims in [&[][..], &[2, 3], &[1, 2, 1, 2, 1, 2], &[2, 0]] {
        let input = inputs(&session, dims);
        let output = session.run(&input).unwrap();
        assert_eq!((&output, output.len()), (&input, 16));
        let address = |tensor: &DynTensor| {
            tensor
                .as_bytes()
                .filter(|bytes| !bytes.is_empty())
                .map(<[u8]>::as_ptr)
        };
        assert!(output.values().map(address).eq(input.values().map(address)));
    }
}

#[test]
fn an_output_that_is_an_input_keeps_it_alive() {
    let mut session = TypedSession::<Named, Named>::new(model("passthrough")).unwrap();
    let (mut input, memory) = (inputs(&session, &[1]), Arc::<[f32]>::from([1.0, 2.0]));
    input.insert(
        "FLOAT".into(),
        Tensor::from_owner(memory.clone(), [2]).unwrap().into(),
    );
    let mut output = session.run(&input).unwrap();
    let float = output.remove("FLOAT").unwrap();
    drop((input, output, session));
    assert_eq!(
        (Arc::strong_count(&memory), float.as_slice::<f32>().unwrap()),
        (2, &[1.0, 2.0][..])
    );
    drop(float);
    assert_eq!(Arc::strong_count(&memory), 1);
}

#[test]
fn outputs_outlive_later_runs_and_the_session_on_any_thread() {
    let mut session = TypedSession::<Tokens, Total>::new(model("masked")).unwrap();
    let run = move |n| {
        session
            .run(&Tokens::new(Tensor::from([[1]]), Tensor::from([[n]])).unwrap())
            .unwrap()
    };
    let outputs: Vec<Total> = std::thread::spawn(|| (0..50).map(run).collect())
        .join()
        .unwrap();
    assert!(
        outputs
            .iter()
            .map(|output| output.total().as_slice()[0])
            .eq(0..50)
    );
}
