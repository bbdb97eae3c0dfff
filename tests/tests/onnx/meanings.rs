//! Types and models whose shapes fit, while the two mean different things.

use extype::onnx::{Binder, TypedSession};
use extype::{ErrorKind, Field, Result, Tensor};
use extype_tests::onnx::model;

use crate::types::{Layer, Named, Stepped, Tokens, Total, record};

/// The refusal, if there is one.
fn bind<In: Field, Out: Field>(name: &str) -> String {
    let session = TypedSession::<In, Out>::new(model(name));
    session.map_or_else(|error| error.to_string(), |_| "bound".into())
}

#[test]
fn a_dim_name_of_the_model_on_another_axis_is_refused() {
    record!(Swapped { #[extype(shape = [seq, batch])] ids: Tensor<i64>, mask: Tensor<i64> });
    assert_eq!(
        bind::<Swapped, Total>("masked"),
        "the model's inputs: Swapped.ids: the type has `seq` on axis 0 of [seq, batch], but the model has it on \
         axis 1 of [batch, seq]; order the axes as the model does, or if it means another dim, use \
         `Binder::relax_dim(\"seq\")`"
    );
    let relaxed = Binder::new().relax_dim("seq").relax_dim("batch");
    assert!(relaxed.bind::<Swapped, Total>(model("masked")).is_ok());

    record!(Spelled { #[extype(shape = [sequence_length, batch_size])] ids: Tensor<i64>, mask: Tensor<i64> });
    assert!(bind::<Spelled, Total>("masked").contains("`sequence_length` on axis 0"));

    record!(Grouped { #[extype(shape = [_, batch @ ..])] kept: Tensor<i64> });
    assert!(bind::<Tokens, Grouped>("masked").contains("`batch` on axis 1"));
    // The outer type's `batch` is the `seq` of each layer.
    record!(Tied { #[extype(dims(seq = batch, batch = _))] present: Vec<Layer> });
    assert!(
        bind::<Named, Tied>("cache")
            .contains("Tied.present[0].key: the type has `batch` on axis 1")
    );
}

#[test]
fn other_names_than_the_models_are_no_fault() {
    record!(Own { #[extype(shape = [rows, words])] ids: Tensor<i64>, mask: Tensor<i64> });
    record!(Square { #[extype(shape = [seq, seq])] kept: Tensor<i64> });
    assert_eq!(bind::<Own, Square>("masked"), "bound");
    assert_eq!(bind::<Named, Stepped>("cache"), "bound");
}

#[test]
fn a_static_may_not_have_the_name_of_an_input_or_an_output() -> Result<()> {
    record!(Y { y: Tensor<f32> });
    record!(Scaled { x: Tensor<f32>, scale: f32 });
    record!(Aliased { x: Tensor<f32>, #[extype(alias = "bias")] offsets: Option<Vec<f32>> });
    record!(Counted { kept: Tensor<i64>, #[extype(default)] total: i64 });
    for (refusal, name) in [
        (bind::<Scaled, Y>("optionals"), "`scale`"),
        (bind::<Aliased, Y>("optionals"), "`bias`"),
        (bind::<Tokens, Counted>("masked"), "`total`"),
    ] {
        assert!(
            refusal.contains(&format!("expected a tensor in the field for {name}")),
            "{refusal}"
        );
    }

    record!(Renamed { x: Tensor<f32>, #[extype(rename = "zoom")] scale: f32 });
    let mut session = TypedSession::<Renamed, Y>::new(model("optionals"))?;
    assert_eq!(
        session.run(&Renamed::new([1.0].into(), 9.0)?)?.y(),
        &[2.0].into()
    );
    Ok(())
}

record!(Samples { #[extype(shape = [batch])] x: Tensor<f32> });

fn distinct<In: Field, Out: Field>(input: Result<In>) -> Result<Out> {
    TypedSession::new(model("distinct"))?.run(&input?)
}

#[test]
fn rows_of_one_name_are_tied() -> Result<()> {
    record!(Each { #[extype(shape = [batch])] y: Tensor<f32> });
    record!(Fewer { #[extype(shape = [kinds])] y: Tensor<f32> });
    let repeating = || Samples::new([4.0, 4.0, 5.0].into());
    distinct::<_, Each>(Samples::new([4.0, 5.0].into()))?;
    assert_eq!(
        distinct::<_, Each>(repeating()).unwrap_err().to_string(),
        "the outputs of this run: expected the tied dim `batch` to be 3, as in the input, found 2; rows of \
         one name are tied; if the model changes their number, give the output's another name"
    );
    assert_eq!(distinct::<_, Fewer>(repeating())?.y(), &[4.0, 5.0].into());

    record!(Wrapped {
        #[extype(flatten)]
        inner: Each
    });
    assert_eq!(
        distinct::<_, Wrapped>(repeating()).unwrap_err().kind(),
        ErrorKind::Shape
    );
    record!(Whole {
        #[extype(flatten, shared)]
        inner: Each
    });
    distinct::<_, Whole>(repeating()).map(drop)
}

#[test]
fn an_output_that_the_model_lists_twice_is_one_output() -> Result<()> {
    let mut session = TypedSession::<Samples, Named>::new(model("listed_twice"))?;
    let outputs = session.run(&Samples::new([2.0].into())?)?;
    assert_eq!(
        outputs,
        [("y".into(), Tensor::from([4.0f32]).into())].into()
    );
    Ok(())
}

#[test]
fn a_merged_decoder_takes_and_gives_empty_placeholders() -> Result<()> {
    record!(Step {
        #[extype(shape = [batch, 2])] token: Tensor<f32>,
        #[extype(shape = [batch, frames, 2])] sound: Tensor<f32>,
        #[extype(shape = [batch, _, 2], rename = "past.0.encoder")] past: Tensor<f32>,
        #[extype(shape = [1], shared)] use_cache_branch: Tensor<bool>,
    });
    record!(Free { #[extype(shape = [_, _, 2], rename = "present.0.encoder")] cache: Tensor<f32> });
    record!(ByRow { #[extype(shape = [batch, _, 2], rename = "present.0.encoder")] cache: Tensor<f32> });
    let sound = Tensor::from([[[1.0, 2.0], [3.0, 4.0]]]);
    let first = Step::new(
        [[5.0, 6.0]].into(),
        sound.clone(),
        Tensor::zeros([1, 0, 2])?,
        [false].into(),
    )?;
    let second = first
        .with_past(sound.clone())?
        .with_use_cache_branch([true].into())?;

    let mut session = TypedSession::<Step, Free>::new(model("merged"))?;
    assert_eq!(session.run(&first)?.cache(), &sound);
    assert_eq!(session.run(&second)?.cache().dims(), [0, 1, 2]);
    // The type's own checks still hold.
    let mut session = TypedSession::<Step, ByRow>::new(model("merged"))?;
    session.run(&first)?;
    assert_eq!(session.run(&second).unwrap_err().kind(), ErrorKind::Shape);
    Ok(())
}

#[test]
fn an_empty_input_still_agrees_with_the_other_inputs() -> Result<()> {
    let step = crate::types::first_step(11).with_x(Tensor::zeros([2, 1, 2])?)?;
    let error = TypedSession::<_, Stepped>::new(model("cache"))?
        .run(&step)
        .unwrap_err();
    assert!(error.to_string().contains("`batch` is 2"), "{error}");
    Ok(())
}
