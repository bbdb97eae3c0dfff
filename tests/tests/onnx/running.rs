use extype::onnx::{Binder, TypedSession};
use extype::{DType, DynTensor, ErrorKind, Ragged, Tensor};
use extype_tests::onnx::model;
use ndarray::{Array1, Array2, array};
use ort::session::RunOptions;

use crate::types::{Layer, Named, Step, Stepped, Tokens, Total, first_step, record};

fn tokens(mask: impl Into<Tensor<i64>>) -> Tokens {
    Tokens::new(mask.into(), Tensor::from([[1, 2, 3], [4, 5, 6]])).unwrap()
}

#[test]
fn the_models_dim_names_hold_on_each_run() {
    let mut session = TypedSession::<Tokens, Total>::new(model("masked")).unwrap();
    let error = session.run(&tokens([[1, 1, 0]])).unwrap_err();
    assert_eq!(
        error.to_string(),
        "input `ids`: axis 0 is 2, but `batch` is 1 (from `mask`, axis 0); the model declares [batch, seq]"
    );
    let error = session.run(&tokens([1, 1, 0])).unwrap_err();
    assert_eq!(
        error.to_string(),
        "input `mask`: expected shape [batch, seq], found [3]"
    );
    assert_eq!(
        session
            .run(&tokens([[1, 1, 0], [0, 0, 1]]))
            .unwrap()
            .total()
            .as_slice(),
        [3, 6]
    );
}

#[test]
fn a_relaxed_input_may_broadcast() {
    let mut session = Binder::new()
        .relax_axis("mask", 0)
        .bind::<Tokens, Total>(model("masked"))
        .unwrap();
    assert_eq!(
        session.signature().inputs()[1].shape().to_string(),
        "[_, seq]"
    );
    assert_eq!(
        session
            .run(&tokens([[1, 1, 0]]))
            .unwrap()
            .total()
            .as_slice(),
        [3, 9]
    );
    assert_eq!(
        session.run(&tokens([[1], [1]])).unwrap_err().kind(),
        ErrorKind::Shape
    );
}

#[test]
fn a_cache_comes_back_as_the_type_that_went_in() {
    let mut session = TypedSession::<Step, Stepped>::new(model("cache")).unwrap();
    let cache = session.run(&first_step(11)).unwrap().into_fields().present;
    let output = session
        .run(&Step::new(Tensor::from([[[3.0, 4.0]]]), cache).unwrap())
        .unwrap();
    assert_eq!(output.present().len(), 11);
    for (n, layer) in output.present().iter().enumerate() {
        let key = Tensor::from([[[1.0f32, 2.0], [3.0, 4.0]]]).map(|x| x + n as f32);
        assert_eq!((layer.key(), layer.value()), (&key, &key.map(|x| -x)));
    }
}

#[test]
fn a_cache_of_the_wrong_length() {
    let mut session = TypedSession::<Step, Stepped>::new(model("cache")).unwrap();
    assert_eq!(
        session.run(&first_step(10)).unwrap_err().to_string(),
        "input `past_key_values.10.key`: expected a tensor, as the model requires it, found none"
    );
    let error = session.run(&first_step(12)).unwrap_err().to_string();
    assert!(
        error.ends_with("and 18 more), found `past_key_values.11.key`"),
        "{error}"
    );
}

#[test]
fn a_wrongly_declared_output_is_an_error_until_it_is_relaxed() {
    // The empty cache of the first step could be a placeholder, so the second step shows the fault.
    let run = |binder: Binder| {
        let mut session = binder.bind::<Step, Stepped>(model("misdeclared_cache"))?;
        let cache = session.run(&first_step(11)).unwrap().into_fields().present;
        session.run(&first_step(11).with_past_key_values(cache)?)
    };
    assert_eq!(
        run(Binder::new()).unwrap_err().to_string(),
        "output `present.0.key`: axis 1 is 2, but `past` is 1 (from `past_key_values.0.key`, axis 1); \
         the model declares [batch, past, 2]"
    );
    assert!(run(Binder::new().relax_axis("present.*.key", 1)).is_err());
    let binders = [
        Binder::new().relax_axis("present.*.*", 1),
        Binder::new().relax_dim("past"),
        Binder::new()
            .relax_shape("present.*.*")
            .relax_axis("present.0.key", 1),
    ];
    for binder in binders {
        assert_eq!(
            run(binder).unwrap().present()[10].key(),
            &Tensor::from([[[11.0, 12.0]; 2]])
        );
    }
}

#[test]
fn none_leaves_an_optional_input_out() {
    record!(In { x: Tensor<f32>, bias: Option<Tensor<f32>>, scale: Option<Tensor<f32>> });
    record!(Out { y: Tensor<f32>, echo: Option<Tensor<f32>> });
    let mut session = TypedSession::<In, Out>::new(model("optionals")).unwrap();
    let (bias, scale) = (Some(Tensor::from([10.0, 20.0])), Some(Tensor::scalar(3.0)));
    let cases = [
        (None, None, [2.0, 4.0]),
        (None, scale.clone(), [3.0, 6.0]),
        (bias, scale, [13.0, 26.0]),
    ];
    for (bias, scale, y) in cases {
        let output = session
            .run(&In::new(Tensor::from([1.0, 2.0]), bias.clone(), scale).unwrap())
            .unwrap();
        assert_eq!(output, Out::new(y.into(), bias).unwrap());
    }
}

#[test]
fn an_output_without_a_value_needs_an_option() {
    record!(In { x: Tensor<f32> });
    record!(Out { echo: Tensor<f32> });
    let mut session = TypedSession::<In, Out>::new(model("optionals")).unwrap();
    let error = session
        .run(&In::new(Tensor::from([1.0])).unwrap())
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.path().to_dotted().as_str()),
        (ErrorKind::Structure, "echo")
    );
}

#[test]
fn strings() {
    record!(In { text: Tensor<String> });
    record!(Out { twice: Tensor<String> });
    let mut session = TypedSession::<In, Out>::new(model("strings")).unwrap();
    for text in [Tensor::from(["é", "", "a\0b"]), Tensor::zeros([0]).unwrap()] {
        let output = session.run(&In::new(text.clone()).unwrap()).unwrap();
        assert_eq!(output.twice(), &text.map(|text| text.repeat(2)));
    }
}

#[test]
fn a_dtype_known_only_at_run_time_is_checked_then() {
    let mut session = TypedSession::<Named, Named>::new(model("strings")).unwrap();
    let error = session
        .run(&[("text".into(), DynTensor::zeros(DType::U8, [1]).unwrap())].into())
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "input `text`: expected dtype string, found u8"
    );
}

#[test]
fn foreign_and_ragged_leaves() {
    record!(In { ids: Array2<i64>, mask: Array2<i64> });
    record!(Out { total: Array1<i64> });
    let input = In::new(
        array![[1, 2], [3, 4]].reversed_axes(),
        array![[1, 1], [0, 1]],
    )
    .unwrap();
    assert_eq!(
        TypedSession::<In, Out>::new(model("masked"))
            .unwrap()
            .run(&input)
            .unwrap()
            .total(),
        array![4, 4]
    );

    record!(Rows { rows: Ragged<Tensor<f32>> });
    record!(Negated { negated: Ragged<Tensor<f32>> });
    let rows =
        |values: [f32; 3]| Ragged::from_row_lengths(Tensor::from(values), [2, 0, 1]).unwrap();
    let mut session = TypedSession::<Rows, Negated>::new(model("ragged")).unwrap();
    let output = session
        .run(&Rows::new(rows([1.0, 2.0, 3.0])).unwrap())
        .unwrap();
    assert_eq!(output.negated(), &rows([-1.0, -2.0, -3.0]));
}

#[test]
fn the_output_types_own_checks_run() {
    record!(Square { #[extype(shape = [n, n])] kept: Tensor<i64> });
    let mut session = TypedSession::<Tokens, Square>::new(model("masked")).unwrap();
    let error = session.run(&tokens([[1; 3]; 2])).unwrap_err();
    assert_eq!(
        (error.kind(), error.path().to_dotted().as_str()),
        (ErrorKind::Shape, "kept")
    );
}

#[test]
fn a_failure_of_the_runtime_leaves_the_session_usable() {
    let mut session = TypedSession::<Tokens, Total>::new(model("masked")).unwrap();
    let (options, input) = (RunOptions::new().unwrap(), tokens([[1; 3]; 2]));
    options.terminate().unwrap();
    let error = session.run_with_options(&input, &options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Backend);
    assert!(error.to_string().contains("terminate"), "{error}");
    assert_eq!(session.run(&input).unwrap().total().as_slice(), [6, 15]);
}

#[test]
fn inputs_and_outputs_may_be_under_an_alias() {
    record!(Inputs { #[extype(alias = "ids")] input_ids: Tensor<i64>, mask: Tensor<i64> });
    record!(Sum { #[extype(alias = "total")] sum: Tensor<i64> });
    let mut session = TypedSession::<Inputs, Sum>::new(model("masked")).unwrap();
    let inputs = Inputs::new(Tensor::from([[1, 2, 3]]), Tensor::from([[1, 0, 1]])).unwrap();
    assert_eq!(session.run(&inputs).unwrap().sum().as_slice(), [4]);
}

#[test]
fn each_item_of_a_vec_is_fed_under_its_alias() {
    record!(Cached { x: Tensor<f32>, #[extype(alias = "past_key_values")] past: Vec<Layer> });
    let mut session = TypedSession::<Cached, Stepped>::new(model("cache")).unwrap();
    let step = first_step(11);
    let cached = Cached::new(step.x().clone(), step.past_key_values().clone()).unwrap();
    assert_eq!(
        session.run(&cached).unwrap().present()[10].key().as_slice(),
        [11.0, 12.0]
    );
}

#[test]
fn a_literal_that_skips_the_checks_does_not_reach_the_model() {
    record!(Limited { #[extype(values = 0..=1)] mask: Tensor<i64>, ids: Tensor<i64> });
    let mut session = TypedSession::<Limited, Total>::new(model("masked")).unwrap();
    let error = session
        .run(&Limited {
            mask: [[2]].into(),
            ids: [[1]].into(),
        })
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.key().as_str()),
        (ErrorKind::Validation, "mask")
    );
}
