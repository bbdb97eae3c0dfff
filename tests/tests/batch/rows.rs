//! Calls whose declarations show that axis 0 is not the rows.

use extype::ErrorKind::Shape;
use extype::{CustomBatch, ExtensionType, Padder, Result, Stacker, Tensor, TensorArray, batch, control};

use crate::fails;

#[derive(Clone, Debug, ExtensionType)]
#[allow(deprecated, reason = "the derive warns of this very doubt")]
struct Step {
    #[extype(shape = [batch])]
    reward: Tensor<i32>,
    #[extype(shape = [layers, batch])]
    h: Option<Tensor<i32>>,
}

fn step() -> Step {
    Step::new([0, 1].into(), Some([[0, 1], [10, 11]].into())).unwrap()
}

const CROSSED: &str =
    "expected the rows on axis 0 of every tensor, but `batch` is on axis 0 of reward and on axis 1 of h";

fn advice(function: &str) -> String {
    format!(
        "name the dim, with `batch::{function}(\"batch\", ..)` or `batch::{function}(\"layers\", ..)`; \
         if `batch` is the rows, declare `#[extype(rows = batch)]`, and if not, mark reward `shared`"
    )
}

#[test]
fn the_error_names_both_tensors_and_a_function_that_works() -> Result<()> {
    let step = step();
    let message = |function| format!("Step.h: {CROSSED}; {}", advice(function));
    fails(batch::gather(&step, &[1, 0]), Shape, &message("gather_along"));
    fails(batch::slice(&step, 1..), Shape, &message("slice_along"));
    fails(batch::split(&step, &[1, 1]), Shape, &message("slice_along"));
    fails(batch::index(&step, 0), Shape, &message("slice_along"));
    fails(batch::unstack(&step).next().unwrap(), Shape, &message("slice_along"));
    fails(control::map_fn(&step, |_| Ok(Tensor::scalar(0))), Shape, &message("slice_along"));
    fails(batch::concat([&step, &step]), Shape, &format!("item 0: {}", message("concat_along")));

    let swapped = Step::new([1, 0].into(), Some([[1, 0], [11, 10]].into()))?;
    assert_eq!(batch::gather_along("batch", &step, &[1, 0])?, swapped);
    let halves = [batch::slice_along("batch", &step, 1..)?, batch::slice_along("batch", &step, ..1)?];
    assert_eq!(batch::concat_along("batch", &halves)?, swapped);
    Ok(())
}

#[test]
fn a_tensor_array_refuses_and_stays_as_it_was() -> Result<()> {
    let array = TensorArray::<Step>::builder(2).build()?;
    let written = [array.unstack(&step()), array.scatter(&[1, 0], &step()), array.split(&step(), &[1, 1])];
    assert!(written.iter().all(|outcome| outcome.as_ref().unwrap_err().to_string().contains(CROSSED)));
    array.write(0, step())?;
    array.write(1, step())?;
    assert!(array.concat().unwrap_err().to_string().contains(CROSSED));
    assert_eq!(array.read(1)?, step());
    Ok(())
}

#[test]
fn sizes_that_differ_keep_their_error_and_gain_the_reason() -> Result<()> {
    let three_layers = step().with_h(Some(Tensor::zeros([3, 2])?))?;
    let message =
        format!("Step.h: expected 2 rows, as in reward, found 3; {CROSSED}; {}", advice("gather_along"));
    fails(batch::gather(&three_layers, &[0]), Shape, &message);
    Ok(())
}

#[test]
fn absent_tensors_and_custom_batches_do_not_count() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    #[extype(custom_batch)]
    struct Own(Step);

    impl CustomBatch for Own {
        fn stack(items: &[&Self]) -> Result<Self> {
            Self::new(batch::concat_along("batch", items.iter().map(|item| item._0()))?)
        }
        fn len(batch: &Self) -> Result<usize> {
            Ok(batch._0().reward().len())
        }
        fn index(batch: &Self, index: usize) -> Result<Self> {
            Self::new(batch::slice_along("batch", batch._0(), index..=index)?)
        }
    }
    assert_eq!(batch::gather(&step().with_h(None)?, &[1, 0])?.reward(), &Tensor::from([1, 0]));
    assert_eq!(
        batch::gather(&Own::new(step())?, &[1, 0])?._0(),
        &batch::gather_along("batch", &step(), &[1, 0])?
    );
    assert_eq!(batch::len(&step())?, 2);
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
#[allow(deprecated, reason = "the derive warns of this very doubt")]
struct State {
    #[extype(shape = [layers, batch @ .., hidden])]
    h: Tensor<i32>,
}

#[test]
fn padding_does_not_slide_names_onto_other_axes() -> Result<()> {
    let one = State::new([[0], [10], [20]].into())?;
    let message = "State.h: expected `batch @ ..` first in the pattern, where a stack puts the rows, found it \
                   at axis 1; give each item one `batch` axis, and join them with \
                   `batch::concat_along(\"batch\", ..)`; or declare `#[extype(rows = batch)]` on the type";
    fails(batch::pad_stack([&one, &one]), Shape, message);
    fails(Padder::new().left().stack([&one]), Shape, message);

    let with_axis = State::new(one.h().reshape([3, 1, 1])?)?;
    assert_eq!(batch::concat_along("batch", [&with_axis; 2])?.h().dims(), [3, 2, 1]);
    Ok(())
}

#[test]
fn a_stack_whose_result_would_cross_is_refused() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Transition {
        #[extype(shape = [envs @ ..])]
        reward: Tensor<i32>,
        #[extype(dims(batch = envs))]
        state: State,
    }
    // As many items as layers, so that the result would pass its patterns.
    let items = vec![Transition::new(Tensor::scalar(0), State::new([[0], [10]].into())?)?; 2];
    let reason = "`envs` would be on axis 0 of reward and on axis 1 of state.h";
    for outcome in [batch::stack(&items), Stacker::new().stack(&items), batch::stack(&items[..1])] {
        assert!(outcome.unwrap_err().to_string().contains(reason));
    }
    Ok(())
}

#[test]
fn advice_offers_only_names_that_reach_the_tensors() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Outer {
        #[extype(shape = [batch])]
        own: Tensor<i32>,
        #[extype(dims(batch = _))]
        untied: Step,
    }
    let error = batch::gather(&Outer::new([0, 1].into(), step())?, &[0]).unwrap_err().to_string();
    assert!(
        error.contains(r#"of untied.h; name the dim, with `batch::gather_along("layers", ..)`; if"#),
        "{error}"
    );
    Ok(())
}

#[test]
fn a_time_major_value_is_sliced_scanned_and_stacked_again() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    #[allow(deprecated, reason = "the derive warns of this very doubt")]
    struct Rollout {
        #[extype(shape = [time, batch @ ..])]
        reward: Tensor<i32>,
        #[extype(shape = [time, batch @ ..])]
        done: Tensor<bool>,
    }
    let rollout = Rollout::new([[1, 2], [3, 4], [5, 6]].into(), Tensor::zeros([3, 2])?)?;
    assert_eq!(batch::slice(&rollout, 2..)?.reward(), &Tensor::from([[5, 6]]));
    assert_eq!(batch::stack(&batch::unstack(&rollout).collect::<Result<Vec<_>>>()?)?, rollout);
    assert_eq!(control::map_fn(&rollout, Ok)?, rollout);
    Ok(())
}
