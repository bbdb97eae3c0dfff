//! What is refused before any run.

use extype::onnx::{Binder, TypedSession};
use extype::{DynTensor, Error, ErrorKind, ExtensionType, Field, Tensor};
use extype_tests::onnx::model;

use crate::types::{Layer, Named, Step, Stepped, Tokens, Total, first_step, record};

fn refusal<In: Field, Out: Field>(name: &str) -> Error {
    TypedSession::<In, Out>::new(model(name)).unwrap_err()
}

#[track_caller]
fn says(error: Error, kind: ErrorKind, message: &str) {
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, message));
}

#[test]
fn a_misspelled_input() {
    record!(Typo { ids: Tensor<i64>, masks: Tensor<i64> });
    says(
        refusal::<Typo, Total>("masked"),
        ErrorKind::Structure,
        "the model's inputs: Typo.masks: 1 missing: `masks` (is it `mask`?); 1 unused: `mask`; each needs a field, which can take its name with `rename`",
    );
}

#[test]
fn a_required_input_without_a_field() {
    record!(Ids { ids: Tensor<i64> });
    says(
        refusal::<Ids, Total>("masked"),
        ErrorKind::Structure,
        "the model's inputs: Ids: 1 unused: `mask`; each needs a field, which can take its name with `rename`",
    );
}

#[test]
fn a_wrong_dtype() {
    record!(Flags { ids: Tensor<i64>, mask: Tensor<bool> });
    says(
        refusal::<Flags, Total>("masked"),
        ErrorKind::DType,
        "the model's inputs: Flags.mask: 1 mismatched: `mask` (expected dtype bool, found i64)",
    );
}

#[test]
fn a_wrong_rank() {
    record!(Wide { #[extype(shape = [batch, seq])] total: Tensor<i64> });
    says(
        refusal::<Tokens, Wide>("masked"),
        ErrorKind::Shape,
        "the model's outputs: Wide.total: 1 mismatched: `total` (expected shape [_, _], found [batch])",
    );
}

#[test]
fn a_tie_that_the_model_contradicts() {
    record!(Tied {
        #[extype(shape = [batch, seq, width])]
        x: Tensor<f32>,
        #[extype(dims(batch, seq = _, width = 2 * width))]
        past_key_values: Vec<Layer>
    });
    says(
        refusal::<Tied, Stepped>("cache"),
        ErrorKind::Shape,
        "the model's inputs: Tied.past_key_values[0].key: expected shape [batch, past, 4], \
         found [batch, past, 2]; declared [batch, seq, width]",
    );
}

#[test]
fn an_array_shorter_than_the_model() {
    record!(Short { x: Tensor<f32>, past_key_values: [Layer; 10] });
    says(
        refusal::<Short, Stepped>("cache"),
        ErrorKind::Structure,
        "the model's inputs: Short: 2 unused: `past_key_values.10.key`, `past_key_values.10.value`; each needs a field, which can take its name with `rename`",
    );
}

#[test]
fn a_container_that_matches_nothing_must_be_allowed() {
    record!(Maybe { #[extype(dims(batch))] present: Vec<Layer>, #[extype(dims(batch))] presents: Vec<Layer>, logits: Option<Tensor<f32>> });
    says(
        refusal::<Step, Maybe>("cache"),
        ErrorKind::Structure,
        "the model's outputs: expected a name at or under `presents`, `logits`, found only `present.0.key`, \
         `present.0.value`, `present.1.key`, `present.1.value`, `present.2.key` and 17 more; \
         if that is meant, use `Binder::allow_absent`",
    );

    let mut session = Binder::new()
        .allow_absent()
        .bind::<Step, Maybe>(model("cache"))
        .unwrap();
    let output = session.run(&first_step(11)).unwrap();
    assert_eq!(
        (
            output.present().len(),
            output.presents().len(),
            output.logits()
        ),
        (11, 0, &None)
    );
}

#[test]
fn an_output_type_without_tensors() {
    says(
        refusal::<Tokens, ()>("masked"),
        ErrorKind::Structure,
        "expected a type that takes one of the model's outputs (kept, total), found none",
    );
}

#[test]
fn statics_stay_out_of_the_input_and_need_a_default_in_the_output() {
    record!(Tagged { #[extype(flatten)] tokens: Tokens, language: String, tags: Vec<u8> });
    record!(Untold { total: Tensor<i64>, language: String });
    record!(Told { #[extype(rename = "total")] sum: Tensor<i64>, #[extype(default = 7)] version: u8 });
    says(
        refusal::<Tagged, Untold>("masked"),
        ErrorKind::Static,
        "the model's outputs: Untold.language: 1 in need of a `default` or a template: \
         `language` (a static String)",
    );

    let tokens = Tokens::new(Tensor::from([[1, 0]]), Tensor::from([[5, 6]])).unwrap();
    let mut session = TypedSession::<Tagged, Told>::new(model("masked")).unwrap();
    let told = session
        .run(&Tagged::new(tokens, "en".into(), vec![1]).unwrap())
        .unwrap();
    assert_eq!((told.sum().as_slice(), *told.version()), (&[5][..], 7));
}

#[test]
fn a_union_may_leave_optional_inputs_out() {
    #[derive(Clone, Debug, ExtensionType)]
    enum Request {
        Plain { x: Tensor<f32> },
        Biased { x: Tensor<f32>, bias: Tensor<f32> },
    }
    record!(Y { y: Tensor<f32> });
    let mut session = TypedSession::<Request, Y>::new(model("optionals")).unwrap();
    let (x, bias) = (Tensor::from([1.0]), Tensor::from([5.0]));
    assert_eq!(
        session
            .run(&Request::Plain { x: x.clone() })
            .unwrap()
            .y()
            .as_slice(),
        [2.0]
    );
    assert_eq!(
        session
            .run(&Request::Biased { x, bias })
            .unwrap()
            .y()
            .as_slice(),
        [7.0]
    );
}

#[test]
fn a_sequence_matters_only_where_it_is_needed() {
    record!(Y { y: Tensor<f32> });
    record!(Both { both: DynTensor });
    assert!(TypedSession::<Named, Y>::new(model("sequence_output")).is_ok());
    says(
        refusal::<Named, Both>("sequence_output"),
        ErrorKind::Unsupported,
        "the model's outputs: expected a tensor of one of our dtypes for `both`, \
         found Sequence<Tensor<f32>(2)>; `both` binds to a `Vec<Tensor<f32>>`",
    );
    says(
        refusal::<(), Named>("sequence_input"),
        ErrorKind::Unsupported,
        "the model's inputs: expected a tensor of one of our dtypes for `items`, \
         found Sequence<Tensor<f32>(2)>",
    );
}

#[test]
fn relaxing_what_the_model_lacks() {
    let refusal = |binder: Binder| binder.bind::<Tokens, Total>(model("masked")).unwrap_err();
    says(
        refusal(Binder::new().relax_dim("batches")),
        ErrorKind::Invalid,
        "expected a dim `batches` to relax, found ids[batch, seq], mask[batch, seq], kept[batch, seq], \
         total[batch]",
    );
    assert_eq!(
        refusal(Binder::new().relax_axis("total", 1)).kind(),
        ErrorKind::Invalid
    );
    assert_eq!(
        refusal(Binder::new().relax_shape("total.*")).kind(),
        ErrorKind::Invalid
    );
}
