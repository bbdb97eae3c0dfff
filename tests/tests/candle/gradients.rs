//! Gradients flow through whatever takes a value apart or puts one together.

use candle_core::{Tensor, Var};
use extype::{ExtensionType, Leaf, Result, TensorArray, batch, control, tree};

use crate::DEVICE;

#[derive(Clone, Debug, ExtensionType)]
struct Signal {
    #[extype(shape = [batch @ .., time], pad = 9.0)]
    samples: Tensor,
    #[extype(shape = [batch @ .., time])]
    ticks: extype::Tensor<i64>,
}

fn variable(samples: &[f32]) -> (Var, Signal) {
    let variable = Var::new(samples, &DEVICE).unwrap();
    let signal = Signal::new(
        variable.as_tensor().clone(),
        extype::Tensor::zeros([samples.len()]).unwrap(),
    );
    (variable, signal.unwrap())
}

/// The gradient of a loss that weighs the elements of `result` by 1, 2, 3 and so on. It tells where each
/// element of the variable went.
fn gradient(result: &Tensor, variable: &Var) -> Vec<f32> {
    let weights = Tensor::arange(1.0, result.elem_count() as f32 + 1.0, &DEVICE).unwrap();
    let loss = (result.flatten_all().unwrap() * weights)
        .unwrap()
        .sum_all()
        .unwrap();
    loss.backward()
        .unwrap()
        .get(variable)
        .expect("the variable is in the graph")
        .to_vec1()
        .unwrap()
}

#[test]
fn through_joins() -> Result<()> {
    let ((x, a), (y, b), (_, empty)) =
        (variable(&[1.0, 2.0]), variable(&[3.0, 4.0]), variable(&[]));
    let stacked = batch::stack([&a, &b, &a])?;
    assert_eq!(gradient(stacked.samples(), &x), [6.0, 8.0]);
    assert_eq!(
        gradient(batch::concat_along("time", [&a, &empty, &b])?.samples(), &y),
        [3.0, 4.0]
    );
    let (one, other) = (batch::stack([&a, &b])?, batch::stack([&b, &b])?);
    assert_eq!(
        gradient(batch::concat_along("time", [&other, &one])?.samples(), &x),
        [3.0, 4.0]
    );
    Ok(())
}

#[test]
fn through_parts() -> Result<()> {
    let ((x, a), (_, b)) = (variable(&[1.0, 2.0, 3.0]), variable(&[4.0, 5.0, 6.0]));
    let both = batch::stack([&b, &a])?;
    assert_eq!(
        gradient(batch::index(&both, 1)?.samples(), &x),
        [1.0, 2.0, 3.0]
    );
    assert_eq!(
        gradient(batch::slice_along("time", &a, 1..3)?.samples(), &x),
        [0.0, 1.0, 2.0]
    );
    assert_eq!(
        gradient(batch::split(&both, &[1, 1])?[1].samples(), &x),
        [1.0, 2.0, 3.0]
    );
    assert_eq!(
        gradient(batch::unstack(&both).nth(1).unwrap()?.samples(), &x),
        [1.0, 2.0, 3.0]
    );
    let strided = batch::slice_along("time", &both, 1..3)?;
    assert_eq!(
        gradient(batch::gather(&strided, &[1, 0, 1])?.samples(), &x),
        [0.0, 6.0, 8.0]
    );
    Ok(())
}

#[test]
fn through_padding_and_back() -> Result<()> {
    let ((x, short), (_, long), (_, empty)) =
        (variable(&[1.0]), variable(&[2.0, 3.0]), variable(&[]));
    let (padded, padding) = batch::pad_stack([&long, &short, &empty])?;
    assert_eq!(
        padded.samples().to_vec2::<f32>()?,
        [[2.0, 3.0], [1.0, 9.0], [9.0, 9.0]]
    );
    assert_eq!(gradient(padded.samples(), &x), [3.0]);
    let items = batch::unpad(&padded, &padding)?;
    assert_eq!(gradient(items[1].samples(), &x), [1.0]);
    assert_eq!(items, [long.clone(), short.clone(), empty]);

    let (padded, _) = extype::Padder::new()
        .pad_all(extype::Pad::left())
        .stack([&long, &short])?;
    assert_eq!(gradient(padded.samples(), &x), [4.0]);
    Ok(())
}

#[test]
fn through_a_scan() -> Result<()> {
    let (x, signal) = variable(&[2.0, 3.0, 5.0]);
    let start = Var::new(1f32, &DEVICE)?;
    let (last, products) = control::scan(
        start.as_tensor().clone(),
        signal.samples(),
        |product, row| {
            let product = (product * row)?;
            Ok((product.clone(), product))
        },
    )?;
    assert_eq!(products.to_vec1::<f32>()?, [2.0, 6.0, 30.0]);
    // The loss is a + 2ab + 3abc.
    assert_eq!(gradient(&products, &x), [52.0, 34.0, 18.0]);
    assert_eq!(
        last.backward()?.get(&start).unwrap().to_scalar::<f32>()?,
        30.0
    );
    Ok(())
}

#[test]
fn through_a_while_loop_and_a_map() -> Result<()> {
    let (x, signal) = variable(&[2.0, 3.0]);
    let square = |_, signal: Signal| tree::map(&signal, |samples: &Tensor| samples.sqr().unwrap());
    let fourth_power = control::while_loop(signal, |iteration, _| Ok(iteration < 2), square)?;
    assert_eq!(
        gradient(tree::leaves::<Tensor>(&fourth_power)?[0], &x),
        [32.0, 216.0]
    );
    Ok(())
}

#[test]
fn through_a_tensor_array() -> Result<()> {
    let ((x, a), (y, b)) = (variable(&[1.0, 2.0]), variable(&[3.0, 4.0]));
    let array = TensorArray::<Signal>::builder(4)
        .clear_after_read(false)
        .build()?;
    array.write(2, a.clone())?;
    array.scatter(&[1, 0], &batch::stack([&a, &b])?)?;
    array.write(3, b)?;
    assert_eq!(gradient(array.read(1)?.samples(), &x), [1.0, 2.0]);
    assert_eq!(gradient(array.stack()?.samples(), &x), [8.0, 10.0]);
    assert_eq!(gradient(array.gather(&[2, 0])?.samples(), &y), [3.0, 4.0]);
    let batches = TensorArray::<Signal>::builder(2).build()?;
    batches.split(&array.stack()?, &[1, 3])?;
    assert_eq!(gradient(batches.concat()?.0.samples(), &y), [8.0, 10.0]);
    Ok(())
}

#[test]
fn through_a_tensor_array_with_an_unwritten_slot() -> Result<()> {
    let (x, signal) = variable(&[1.0, 2.0]);
    let array = TensorArray::<Tensor>::builder(2)
        .dtype(extype::DType::F32)
        .element_shape([2])
        .build()?;
    array.write(1, signal.samples().clone())?;
    let stacked = array.stack()?;
    assert_eq!(stacked.to_vec2::<f32>()?, [[0.0, 0.0], [1.0, 2.0]]);
    assert_eq!(gradient(&stacked, &x), [3.0, 4.0]);
    Ok(())
}

#[test]
fn not_through_the_host() -> Result<()> {
    let (_, signal) = variable(&[1.0]);
    assert!(
        signal.samples().track_op() && !Tensor::from_dyn(signal.samples().to_dyn()?)?.track_op()
    );
    Ok(())
}

#[test]
fn through_mixed_rows_and_other_batch_axes() -> Result<()> {
    let ((x, a), (_, b)) = (variable(&[1.0, 2.0]), variable(&[3.0, 4.0]));
    let (ours, theirs) = (batch::stack([&a, &b])?, batch::stack([&b, &b])?);
    assert_eq!(
        gradient(batch::choose(&[true, false], &ours, &theirs)?.samples(), &x),
        [1.0, 2.0]
    );
    assert_eq!(
        gradient(batch::scatter(&theirs, &[1, 0], &ours)?.samples(), &x),
        [3.0, 4.0]
    );
    let grid = batch::stack([&theirs, &ours])?;
    assert_eq!(
        gradient(batch::reshape(&grid, [4])?.samples(), &x),
        [5.0, 6.0]
    );
    assert_eq!(
        gradient(batch::swap_axes(&grid, 0, 1)?.samples(), &x),
        [3.0, 4.0]
    );
    Ok(())
}

#[test]
fn through_the_functions_of_tree() -> Result<()> {
    let ((x, a), (_, b)) = (variable(&[1.0, 2.0]), variable(&[3.0]));
    let both = (b.clone(), a.clone());
    let flat: Tensor = tree::ravel(&both)?;
    assert_eq!(gradient(&flat, &x), [2.0, 3.0]);
    assert_eq!(
        gradient(tree::unravel(&(a.clone(), b), &flat)?.0.samples(), &x),
        [2.0, 0.0]
    );
    let [_, doubled] = tree::map_many([&a], |_, [leaf]: [&Tensor; 1]| {
        Ok([leaf.clone(), (leaf * 2.0)?])
    })?;
    assert_eq!(gradient(doubled.samples(), &x), [2.0, 4.0]);
    let converted: Signal = tree::convert_leaves(&a, |_, leaf: &Tensor| Ok((leaf * 3.0)?))?;
    assert_eq!(gradient(converted.samples(), &x), [3.0, 6.0]);
    Ok(())
}
