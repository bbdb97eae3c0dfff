//! `shape`, `reshape` and `swap_axes`.

use extype::ErrorKind::{Index, Shape, Unsupported};
use extype::{ExtensionType, RaggedTensor, Result, Tensor, batch};

use crate::custom::Letters;
use crate::{fails, tokens};

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct State {
    #[extype(shape = [layers, batch @ .., 2])]
    h: Tensor<u32>,
    #[extype(shape = [batch @ ..])]
    array: ndarray::ArrayD<u32>,
    without_pattern: Tensor<u32>,
    #[extype(shape = [3], shared)]
    mean: Tensor<u32>,
    #[extype(len = batch)]
    names: Vec<String>,
}

/// The item that is at these coordinates of a batch.
fn item(at: &[usize]) -> State {
    let n = at
        .iter()
        .fold(0, |number, &digit| 10 * number + digit as u32);
    let h = Tensor::from([[n, n + 1000], [n + 2000, n + 3000], [n + 4000, n + 5000]]);
    State::new(
        h,
        ndarray::ArrayD::from_elem(vec![], n),
        [n; 2].into(),
        [1, 2, 3].into(),
        vec![n.to_string()],
    )
    .unwrap()
}

/// A batch with these batch axes, made by stacking alone.
fn stacked(dims: &[usize], at: &[usize], item_at: &dyn Fn(&[usize]) -> State) -> State {
    let Some((&rows, inner)) = dims.split_first() else {
        return item_at(at);
    };
    batch::stack(&Vec::from_iter(
        (0..rows).map(|row| stacked(inner, &[at, &[row]].concat(), item_at)),
    ))
    .unwrap()
}

#[test]
fn swapping_moves_each_item_whole() -> Result<()> {
    for dims in [[2, 3, 4], [1, 3, 1], [2, 1, 2], [3, 3, 3]] {
        let value = stacked(&dims, &[], &item);
        assert_eq!(batch::shape(&value)?, dims);
        for (first, second) in (0..3).flat_map(|first| (0..3).map(move |second| (first, second))) {
            let swapped = |sizes: &[usize]| {
                let mut sizes = sizes.to_vec();
                sizes.swap(first, second);
                sizes
            };
            let expected = stacked(&swapped(&dims), &[], &|at| item(&swapped(at)));
            assert_eq!(batch::swap_axes(&value, first, second)?, expected);
        }
    }
    Ok(())
}

#[test]
fn reshaping_keeps_the_order_of_the_items_and_copies_nothing() -> Result<()> {
    let value = stacked(&[2, 3], &[], &item);
    let flat = batch::reshape(&value, [6])?;
    assert_eq!(
        flat,
        stacked(&[6], &[], &|at| item(&[at[0] / 3, at[0] % 3]))
    );
    assert_eq!(flat.h().as_slice().as_ptr(), value.h().as_slice().as_ptr());
    assert_eq!(batch::reshape(&flat, [2, 3])?, value);

    let lone = item(&[1]);
    assert_eq!(batch::shape(&lone)?, [0; 0]);
    assert_eq!(batch::reshape(&lone, [1])?, batch::stack([&lone])?);
    assert_eq!(batch::reshape(&batch::stack([&lone])?, [])?, lone);
    assert_eq!(
        batch::shape(&batch::reshape(&batch::slice(&value, ..0)?, [4, 0])?)?,
        [4, 0]
    );
    Ok(())
}

#[test]
fn what_has_other_batch_axes_or_none_is_refused() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Plain(#[extype(shape = [n, rest @ ..])] Tensor<u8>);

    let two = batch::stack([&tokens(&[1]), &tokens(&[2])])?;
    fails(
        batch::reshape(&two, [3]),
        Shape,
        "expected batch axes that hold the 2 rows of [2], found [3]",
    );
    fails(
        batch::swap_axes(&two, 0, 1),
        Index,
        "expected one of the 1 batch axes of [2], found axis 1",
    );
    let none = "expected a tensor whose pattern has a group of batch axes, such as `batch @ ..`, found none";
    fails(batch::shape(&Tensor::from([1, 2])), Shape, none);
    let other = "1: expected the batch axes [2], as in the other tensors, found i32[3]";
    fails(
        batch::shape(&(two.clone(), Tensor::from([1, 2, 3]))),
        Shape,
        other,
    );
    let before = "0: expected the batch axes [2], as in the other tensors, found i32[3]";
    fails(
        batch::shape(&(Tensor::from([1, 2, 3]), two.clone())),
        Shape,
        before,
    );
    assert_eq!(batch::shape(&(Tensor::from([1, 2]), two.clone()))?, [2]);
    assert_eq!(
        batch::shape(&(two.clone(), batch::stack([&two, &two])?))
            .unwrap_err()
            .kind(),
        Shape
    );
    assert_eq!(
        batch::shape(&Plain::new([[1], [2]].into())?)
            .unwrap_err()
            .kind(),
        Shape
    );

    let ragged = RaggedTensor::from_row_lengths(Tensor::from([1]), [1, 0])?;
    assert_eq!(
        batch::reshape(&(two.clone(), ragged), [1, 2])
            .unwrap_err()
            .kind(),
        Unsupported
    );
    assert_eq!(
        batch::reshape(&(two.clone(), extype::shape![2]), [1, 2])
            .unwrap_err()
            .kind(),
        Unsupported
    );
    assert_eq!(
        batch::reshape(&(two, Letters::new("ab".into())?), [1, 2])
            .unwrap_err()
            .kind(),
        Unsupported
    );
    Ok(())
}
