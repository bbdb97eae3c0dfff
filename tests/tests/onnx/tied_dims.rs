//! `Binder::tie_dim`.

use extype::onnx::Binder;
use extype::{ErrorKind, Field, Result, Tensor};
use extype_tests::onnx::model;

use crate::types::{Step, Stepped, Tokens, Total, first_step, record};

record!(Masked { #[extype(shape = [rows @ .., _])] mask: Tensor<i64>, ids: Tensor<i64> });
record!(Sums { #[extype(shape = [rows])] total: Tensor<i64> });

/// The mask broadcasts, so the model gives two rows however many the mask has.
fn run<Out: Field>(binder: Binder, mask: impl Into<Tensor<i64>>) -> Result<Out> {
    let input = Masked::new(mask.into(), Tensor::from([[1, 2], [3, 4]]))?;
    binder.relax_dim("batch").bind(model("masked"))?.run(&input)
}

#[test]
fn an_output_with_other_rows_than_the_input_is_refused() {
    record!(OtherSums { #[extype(shape = [sums])] total: Tensor<i64> });
    let tied = || Binder::new().tie_dim("rows");
    assert_eq!(
        run::<OtherSums>(Binder::new(), [[1, 0]])
            .unwrap()
            .total()
            .as_slice(),
        [1, 3]
    );
    assert_eq!(
        run::<Sums>(tied(), [[1, 0], [0, 1]])
            .unwrap()
            .total()
            .as_slice(),
        [1, 4]
    );

    let error = run::<Sums>(tied(), [[1, 0]]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Shape);
    assert_eq!(
        error.to_string(),
        "the outputs of this run: expected the tied dim `rows` to be 1, as in the input, found 2"
    );
}

#[test]
fn a_group_is_tied_as_a_whole() {
    record!(Kept { #[extype(shape = [rows @ ..])] kept: Tensor<i64> });
    let error = run::<Kept>(Binder::new().tie_dim("rows"), [[1, 0], [0, 1]]).unwrap_err();
    assert!(
        error
            .to_string()
            .ends_with("to be 2, as in the input, found [2, 2]"),
        "{error}"
    );
}

#[test]
fn a_name_is_tied_in_each_nested_value_that_declares_it() {
    let run = |name| {
        Binder::new()
            .tie_dim(name)
            .bind::<Step, Stepped>(model("cache"))?
            .run(&first_step(11))
    };
    assert!(run("batch").is_ok());
    assert_eq!(
        run("seq").unwrap_err().to_string(),
        "the outputs of this run: Stepped.present[0]: expected the tied dim `seq` to be 0, as in the input, found 1"
    );
}

#[test]
fn both_types_must_declare_the_name() {
    let tied = Binder::new().tie_dim("rows");
    assert_eq!(
        tied.bind::<Masked, Total>(model("masked"))
            .unwrap_err()
            .to_string(),
        "`tie_dim` on the output type: expected a dim name from a `shape` attribute (there are none), found `rows`"
    );
    assert_eq!(
        tied.bind::<Tokens, Sums>(model("masked"))
            .unwrap_err()
            .kind(),
        ErrorKind::Invalid
    );
}
