//! Ranges, lengths and dtype classes, which are held against a signature before any run.

use std::collections::BTreeMap;

use extype::onnx::{Binder, TypedSession};
use extype::{DynTensor, Field, Result, Tensor};
use extype_tests::onnx::model;

use crate::types::{Layer, Named, Step, Stepped, Tokens, Total, record};

record!(X { x: Tensor<f32> });

/// The refusal, if there is one.
fn bind<In: Field, Out: Field>(name: &str) -> String {
    Binder::new()
        .allow_absent()
        .bind::<In, Out>(model(name))
        .map_or_else(|error| error.to_string(), |_| "bound".into())
}

#[test]
fn a_range_must_admit_a_fixed_size() {
    record!(Fits { #[extype(shape = [n @ 1..=9, 2..=3])] x: Tensor<f32> });
    record!(Wide { #[extype(shape = [n, 4..])] x: Tensor<f32> });
    record!(Narrow { #[extype(shape = [n @ ..2])] y: Tensor<f32> });
    record!(Halves { #[extype(shape = [n, 2 * half])] x: Tensor<f32> });
    assert_eq!(bind::<Fits, Named>("named_classes"), "bound");
    assert_eq!(
        bind::<Wide, Named>("named_classes"),
        "the model's inputs: Wide.x: 1 mismatched: `x` (expected a size in 4.. on axis 1, found shape [n, 3])"
    );
    assert_eq!(
        bind::<X, Narrow>("sequence_output"),
        "the model's outputs: Narrow.y: 1 mismatched: `y` (expected a size in ..2 on axis 0, found shape [2])"
    );
    assert_eq!(
        bind::<Halves, Named>("named_classes"),
        "the model's inputs: Halves.x: expected the declared shape, found [n, 3]; declared [n, 2 * half]"
    );
}

#[test]
fn a_len_must_be_the_number_of_the_models_items() {
    record!(Fits { #[extype(len = 11)] present: Vec<Layer> });
    record!(Short { x: Tensor<f32>, #[extype(len = 6)] past_key_values: Vec<Layer> });
    record!(Long { #[extype(len = 12..)] present: Vec<Layer> });
    record!(Absent { #[extype(dims(batch))] present: Vec<Layer>, #[extype(len = 2, dims(batch))] cross: Vec<Layer> });
    record!(All {
        #[extype(len = 3, flatten)]
        all: Named
    });
    assert_eq!(bind::<Step, Fits>("cache"), "bound");
    assert_eq!(
        bind::<Short, Stepped>("cache"),
        "the model's inputs: Short.past_key_values: expected a length of 6, found 11; declared len = 6"
    );
    assert_eq!(
        bind::<Step, Long>("cache"),
        "the model's outputs: Long.present: expected the declared length, found 11; declared len = 12.."
    );
    assert_eq!(
        bind::<Step, Absent>("cache"),
        "the model's outputs: Absent.cross: expected a length of 2, found 0; declared len = 2"
    );
    assert_eq!(
        bind::<Tokens, All>("masked"),
        "the model's outputs: All.all: expected a length of 3, found 2; declared len = 3"
    );
}

#[test]
fn the_len_of_a_sequence_or_a_map_is_known_only_after_a_run() -> Result<()> {
    record!(Two { #[extype(len = 2)] both: Vec<Tensor<f32>> });
    record!(Three { #[extype(len = 3)] both: Vec<Tensor<f32>> });
    let x = X::new([1.0, 2.0].into())?;
    assert_eq!(
        TypedSession::<X, Two>::new(model("sequence_output"))?
            .run(&x)?
            .both()
            .len(),
        2
    );
    assert!(
        TypedSession::<X, Three>::new(model("sequence_output"))?
            .run(&x)
            .is_err()
    );

    record!(Row { #[extype(len = 3, flatten)] scores: BTreeMap<String, Tensor<f32>> });
    record!(Rows { #[extype(len = 2..)] y: Vec<Row> });
    let x = X::new(Tensor::zeros([2, 3])?)?;
    assert_eq!(
        TypedSession::<X, Rows>::new(model("named_classes"))?
            .run(&x)?
            .y()
            .len(),
        2
    );
    Ok(())
}

#[test]
fn a_dtype_class_must_hold_the_models_dtype() {
    record!(Integers {
        #[extype(dtype = int)]
        ids: DynTensor,
        #[extype(dtype = int)]
        mask: DynTensor
    });
    record!(FloatMask {
        ids: DynTensor,
        #[extype(dtype = float)]
        mask: DynTensor
    });
    record!(FloatTotal {
        #[extype(dtype = float)]
        total: DynTensor
    });
    record!(IntegerItems { #[extype(dtype = int)] both: Vec<DynTensor> });
    assert_eq!(bind::<Integers, Total>("masked"), "bound");
    assert_eq!(
        bind::<FloatMask, Total>("masked"),
        "the model's inputs: FloatMask.mask: 1 mismatched: `mask` (expected a float dtype, found i64)"
    );
    assert_eq!(
        bind::<Tokens, FloatTotal>("masked"),
        "the model's outputs: FloatTotal.total: 1 mismatched: `total` (expected a float dtype, found i64)"
    );
    assert_eq!(
        bind::<X, IntegerItems>("sequence_output"),
        "the model's outputs: IntegerItems.both[0]: 1 mismatched: `both.0` (expected an integer dtype, found f32); `both` binds to a `Vec<Tensor<f32>>`"
    );
}
