//! Gradients flow through whatever takes a value apart or puts one together.

use candle_core::{Device, Tensor, Var};
use extype::{ExtensionType, Leaf, Result, batch};

#[derive(Clone, Debug, ExtensionType)]
struct Signal {
    #[extype(shape = [batch @ .., time], pad = 9.0)]
    samples: Tensor,
    #[extype(shape = [batch @ .., time])]
    ticks: extype::Tensor<i64>,
}

fn variable(samples: &[f32]) -> (Var, Signal) {
    let variable = Var::new(samples, &Device::Cpu).unwrap();
    let signal = Signal::new(variable.as_tensor().clone(), extype::Tensor::zeros([samples.len()]).unwrap());
    (variable, signal.unwrap())
}

/// The gradient of a loss that weighs the elements of `result` by 1, 2, 3 and so on. It tells where each
/// element of the variable went.
fn gradient(result: &Tensor, variable: &Var) -> Vec<f32> {
    let weights = Tensor::arange(1.0, result.elem_count() as f32 + 1.0, &Device::Cpu).unwrap();
    let loss = (result.flatten_all().unwrap() * weights).unwrap().sum_all().unwrap();
    loss.backward().unwrap().get(variable).expect("the variable is in the graph").to_vec1().unwrap()
}

#[test]
fn through_joins() -> Result<()> {
    let ((x, a), (y, b), (_, empty)) = (variable(&[1.0, 2.0]), variable(&[3.0, 4.0]), variable(&[]));
    let stacked = batch::stack([&a, &b, &a])?;
    assert_eq!(gradient(stacked.samples(), &x), [6.0, 8.0]);
    assert_eq!(gradient(batch::concat([&a, &empty, &b])?.samples(), &y), [3.0, 4.0]);
    let (one, other) = (batch::stack([&a, &b])?, batch::stack([&b, &b])?);
    assert_eq!(gradient(batch::concat_along("time", [&other, &one])?.samples(), &x), [3.0, 4.0]);
    Ok(())
}

#[test]
fn through_parts() -> Result<()> {
    let ((x, a), (_, b)) = (variable(&[1.0, 2.0, 3.0]), variable(&[4.0, 5.0, 6.0]));
    let both = batch::stack([&b, &a])?;
    assert_eq!(gradient(batch::index(&both, 1)?.samples(), &x), [1.0, 2.0, 3.0]);
    assert_eq!(gradient(batch::slice(&a, 1..3)?.samples(), &x), [0.0, 1.0, 2.0]);
    assert_eq!(gradient(batch::split(&a, &[2, 1])?[1].samples(), &x), [0.0, 0.0, 1.0]);
    assert_eq!(gradient(batch::unstack(&both).nth(1).unwrap()?.samples(), &x), [1.0, 2.0, 3.0]);
    let strided = batch::slice_along("time", &both, 1..3)?;
    assert_eq!(gradient(batch::gather(&strided, &[1, 0, 1])?.samples(), &x), [0.0, 6.0, 8.0]);
    Ok(())
}

#[test]
fn through_padding_and_back() -> Result<()> {
    let ((x, short), (_, long), (_, empty)) = (variable(&[1.0]), variable(&[2.0, 3.0]), variable(&[]));
    let (padded, padding) = batch::pad_stack([&long, &short, &empty])?;
    assert_eq!(padded.samples().to_vec2::<f32>()?, [[2.0, 3.0], [1.0, 9.0], [9.0, 9.0]]);
    assert_eq!(gradient(padded.samples(), &x), [3.0]);
    let items = batch::unpad(&padded, &padding)?;
    assert_eq!(gradient(items[1].samples(), &x), [1.0]);
    assert_eq!(items, [long.clone(), short.clone(), empty]);

    let (padded, _) = extype::Padder::new().left().stack([&long, &short])?;
    assert_eq!(gradient(padded.samples(), &x), [4.0]);
    Ok(())
}

#[test]
fn not_through_the_host() -> Result<()> {
    let (_, signal) = variable(&[1.0]);
    assert!(signal.samples().track_op() && !Tensor::from_dyn(signal.samples().to_dyn()?)?.track_op());
    Ok(())
}
