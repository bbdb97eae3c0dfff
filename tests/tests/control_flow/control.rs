use extype::ErrorKind::{Backend, Incompatible, Shape, UnknownShape};
use extype::control::{cond, cond_within, map_fn, scan, select, while_loop};
use extype::{
    DType, Error, ExtensionType, Loop, Result, Scan, SpecOf, Tensor, TensorShape, TensorSpec,
    TypeSpec, batch, shape,
};

use crate::{Tokens, failure, kind, tokens, zeros};

#[test]
fn cond_runs_one_closure() -> Result<()> {
    assert_eq!(cond(true, || Ok(1), || unreachable!())?, 1);
    assert_eq!(cond(false, || unreachable!(), || Ok(2))?, 2);
    let outcome = cond_within(
        &tokens(&[1]).spec(),
        true,
        || Ok(tokens(&[1, 2])),
        || unreachable!(),
    );
    let message =
        "the `then` branch is outside the spec: Tokens.ids: expected shape [1], found [2]";
    assert_eq!(failure(outcome), (Incompatible, message.into()));
    Ok(())
}

#[test]
fn select_needs_a_common_spec_whichever_is_chosen() -> Result<()> {
    let (short, long) = (tokens(&[1]), tokens(&[2, 3]));
    let (chosen, spec) = select(true, &short, &long)?;
    assert_eq!(chosen, &short);
    assert_eq!(
        spec.to_string(),
        r#"Tokens { ids: i64[seq], mask: bool[seq], language: "en" }"#
    );
    assert_eq!(
        kind(select(true, &short, &short.with_language("fr".into())?)),
        Incompatible
    );
    Ok(())
}

#[test]
fn a_broken_invariant_names_the_iteration_and_the_path() {
    let grow = |done, state: Tokens| {
        if done < 2 {
            Ok(state)
        } else {
            batch::concat_along("seq", [&state, &state])
        }
    };
    let error = while_loop(tokens(&[1]), |_, _| Ok(true), grow).unwrap_err();
    assert_eq!(
        (error.kind(), error.path().to_string()),
        (Incompatible, "ids".into())
    );
    assert_eq!(
        error.to_string(),
        "iteration 2 broke the loop invariant: Tokens.ids: expected shape [1], found [2]"
    );
}

#[test]
fn statics_and_shape_fields_are_part_of_the_invariant() -> Result<()> {
    assert_eq!(
        kind(while_loop(
            TensorShape::from([2]),
            |_, _| Ok(true),
            |_, _| Ok([3].into())
        )),
        Incompatible
    );
    assert_eq!(
        kind(while_loop(0u8, |_, &n| Ok(n < 3), |_, n| Ok(n + 1))),
        Incompatible
    );
    assert_eq!(
        Loop::new()
            .invariant(SpecOf::declared())
            .run(0u8, |_, &n| Ok(n < 3), |_, n| Ok(n + 1))?,
        3
    );
    Ok(())
}

#[test]
fn the_limit_ends_a_loop_and_the_initial_value_is_checked() -> Result<()> {
    let any_length = Loop::new().invariant(tokens(&[]).spec().merge(&tokens(&[1]).spec())?);
    let append =
        |done: usize, state: Tokens| batch::concat_along("seq", [&state, &tokens(&[done as i64])]);
    assert_eq!(
        any_length
            .clone()
            .max_iterations(3)
            .run(tokens(&[]), |_, _| Ok(true), append)?,
        tokens(&[0, 1, 2])
    );

    let never = any_length.max_iterations(0);
    assert_eq!(
        never.run(tokens(&[]), |_, _| unreachable!(), append)?,
        tokens(&[])
    );
    let (kind, message) = failure(never.run(
        tokens(&[]).with_language("fr".into())?,
        |_, _| Ok(true),
        append,
    ));
    assert!(
        kind == Incompatible && message.starts_with("the initial value is outside"),
        "{message}"
    );
    Ok(())
}

#[test]
fn an_error_of_a_closure_keeps_its_kind() {
    let fail = |done| {
        if done == 1 {
            Err(Error::new(Backend, "no device"))
        } else {
            Ok(true)
        }
    };
    let expected = (Backend, "iteration 1: no device".to_string());
    assert_eq!(
        failure(while_loop((), |done, _| fail(done), |_, ()| Ok(()))),
        expected
    );
    assert_eq!(
        failure(while_loop(
            (),
            |_, _| Ok(true),
            |done, ()| fail(done).map(drop)
        )),
        expected
    );
    let rows = Tensor::from([0u8, 1]);
    assert_eq!(
        failure(map_fn(&rows, |row| fail(row.as_slice()[0].into()).map(|_| row))),
        expected
    );
}

#[test]
fn scan_goes_over_structs_in_either_direction() -> Result<()> {
    let rows = batch::stack(&[tokens(&[1, 2]), tokens(&[3, 4]), tokens(&[5, 6])])?;
    let step = |total: Tensor<i64>, row: Tokens| {
        let total = total.map(|total| total + row.ids().as_slice().iter().sum::<i64>());
        Ok((total.clone(), (total, row)))
    };
    let forward = scan(Tensor::scalar(0), &rows, step)?;
    assert_eq!(
        forward,
        (
            Tensor::scalar(21),
            (Tensor::from([3, 10, 21]), rows.clone())
        )
    );
    let backward = Scan::new().reverse().run(Tensor::scalar(0), &rows, step)?;
    assert_eq!(
        backward,
        (Tensor::scalar(21), (Tensor::from([21, 18, 11]), rows))
    );
    Ok(())
}

#[test]
fn scan_holds_its_state_and_its_outputs_to_their_specs() -> Result<()> {
    let append = |state: Tensor<f32>, row: Tensor<f32>| Ok((batch::concat([&state, &row])?, row));
    assert_eq!(
        kind(scan(zeros(&[0]), &zeros(&[3, 2]), append)),
        Incompatible
    );
    let growing = Scan::new().invariant(TensorSpec::new(DType::F32, shape![_]));
    assert_eq!(
        growing.run(zeros(&[0]), &zeros(&[3, 2]), append)?.0,
        zeros(&[6])
    );
    assert_eq!(
        failure(growing.output_spec(TensorSpec::new(DType::F32, [5])).run(
            zeros(&[0]),
            &zeros(&[3, 2]),
            append
        )),
        (
            Incompatible,
            "iteration 0 broke the output spec: expected shape [5], found [2]".into()
        )
    );
    assert_eq!(
        kind(map_fn(&Tensor::from([1u8, 2]), |row| Ok(zeros(&[row
            .as_slice()[0]
            .into()])))),
        Shape
    );
    Ok(())
}

#[test]
fn rows_must_exist_and_agree_before_any_step_runs() -> Result<()> {
    let never = |_| -> Result<Tensor<f32>> { unreachable!() };
    assert_eq!(kind(map_fn(&vec![zeros(&[])], never)), Shape);
    assert_eq!(kind(map_fn(&vec![zeros(&[2]), zeros(&[3])], never)), Shape);
    assert_eq!(kind(map_fn(&vec![zeros(&[0])], never)), UnknownShape);
    let known = Scan::new().output_spec(TensorSpec::new(DType::F32, [4]));
    assert_eq!(known.map(&vec![zeros(&[0])], never)?, zeros(&[0, 4]));
    assert_eq!(
        scan(zeros(&[1]), &zeros(&[0]), |state, _| Ok((state, ())))?,
        (zeros(&[1]), ())
    );
    Ok(())
}
