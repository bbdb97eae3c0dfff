//! `choose` and `scatter`.

use extype::ErrorKind::{Index, Invalid, Shape, Static};
use extype::{ExtensionType, Field, RaggedTensor, Result, Tensor, batch};

use crate::custom::Letters;
use crate::{fails, tokens};

/// At most three rows, so that the two batches cannot be joined first.
#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch, validate = at_most_three)]
struct State {
    #[extype(shape = [2, batch @ ..])]
    h: Tensor<u8>,
    #[extype(shape = [1], shared)]
    mean: Tensor<u8>,
    #[extype(len = batch)]
    names: Vec<String>,
}

fn at_most_three(state: &State) -> Result<(), &'static str> {
    if batch::len(state).is_ok_and(|rows| rows > 3) {
        Err("too many rows")
    } else {
        Ok(())
    }
}

fn state(number: u8) -> State {
    State::new(
        [number, number + 100].into(),
        [7].into(),
        vec![number.to_string()],
    )
    .unwrap()
}

fn check<T: Field + std::fmt::Debug + PartialEq>(item: impl Fn(u8) -> T) -> Result<()> {
    let rows = |numbers: &[u8]| {
        batch::stack(
            &numbers
                .iter()
                .map(|&number| item(number))
                .collect::<Vec<_>>(),
        )
    };
    let (first, second) = (rows(&[1, 2, 3])?, rows(&[4, 5, 6])?);
    assert_eq!(
        batch::choose(&[true, false, true], &first, &second)?,
        rows(&[1, 5, 3])?
    );
    assert_eq!(batch::choose(&[false; 3], &first, &second)?, second);
    assert_eq!(
        batch::scatter(&first, &[2, 0], &rows(&[8, 9])?)?,
        rows(&[9, 2, 8])?
    );
    assert_eq!(
        batch::scatter(&first, &[], &batch::slice(&second, ..0)?)?,
        first
    );
    Ok(())
}

#[test]
fn each_row_comes_whole_from_one_batch() -> Result<()> {
    check(state)?;
    check(|n| batch::stack([&state(n), &state(n + 10)]).unwrap())?;
    check(|n| {
        (
            Letters::new(char::from(b'a' + n).into()).unwrap(),
            Tensor::scalar(n),
        )
    })?;
    check(|n| {
        RaggedTensor::from_row_lengths(Tensor::from(vec![n; n.into()]), [1, i64::from(n) - 1])
            .unwrap()
    })?;
    check(|n| (ndarray::ArrayD::from_elem(vec![2], n), extype::shape![2]))
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let two = batch::stack([&tokens(&[1]), &tokens(&[2])])?;
    let one = batch::slice(&two, ..1)?;
    fails(
        batch::choose(&[true, false], &two, &one),
        Shape,
        "expected 2 rows, one for each entry of the mask, found 1 in item 1",
    );
    fails(
        batch::scatter(&two, &[0, 1], &one),
        Shape,
        "expected 2 rows to put in, one for each index, found 1",
    );
    fails(
        batch::scatter(&two, &[2], &one),
        Index,
        "item 0: expected an index below 2, found 2",
    );
    fails(
        batch::scatter(&two, &[1, 1], &two),
        Invalid,
        "expected each index once, found 1 as items 0 and 1",
    );
    let wider = batch::stack([&tokens(&[1, 2])])?;
    assert_eq!(
        batch::scatter(&two, &[0], &wider).unwrap_err().kind(),
        Shape
    );
    assert_eq!(
        batch::choose(&[true], &one, &one.with_language("fr".into())?)
            .unwrap_err()
            .kind(),
        Static
    );
    Ok(())
}
