//! What `from_rows` takes as a row. Plain elements need no tensor for each row.

use super::{Ragged, batching};
use crate::base::dtype::Element;
use crate::base::error::Result;
use crate::composite::DenseTensor;
use crate::tensor::{DynTensor, Tensor};

/// A `Vec`, a slice or an array of elements, a tensor or a ragged tensor.
pub trait RaggedRow<V>: Sized {
    fn stack(rows: impl Iterator<Item = Self>) -> Result<Ragged<V>>;
}

fn stack_tensors<V: DenseTensor>(rows: impl Iterator<Item: Into<Ragged<V>>>) -> Result<Ragged<V>> {
    let rows: Vec<Ragged<V>> = rows.map(Into::into).collect();
    match V::DTYPE {
        Some(dtype) if rows.is_empty() => {
            Ragged::from_row_splits(V::restore(DynTensor::zeros(dtype, [0])?), [0])
        }
        _ => batching::stack(&Vec::from_iter(&rows)),
    }
}

fn stack_elements<T: Element, Row: AsRef<[T]>>(
    rows: impl Iterator<Item = Row>,
    append: impl Fn(&mut Vec<T>, Row),
) -> Result<Ragged<Tensor<T>>> {
    let rows = Vec::from_iter(rows);
    let lengths = rows.iter().map(|row| row.as_ref().len());
    let splits = super::partition::accumulate(rows.len(), lengths)?;
    let mut values = crate::tensor::reserve(splits.as_slice()[rows.len()] as usize)?;
    rows.into_iter().for_each(|row| append(&mut values, row));
    Ok(Ragged {
        values: values.into(),
        row_splits: [splits].into(),
    })
}

macro_rules! rows {
    ($([$($generics:tt)*] $row:ty => $values:ty, |$rows:ident| $stack:expr;)*) => {$(
        impl<$($generics)*> RaggedRow<$values> for $row {
            fn stack($rows: impl Iterator<Item = Self>) -> Result<Ragged<$values>> {
                $stack
            }
        }
    )*};
}

rows! {
    [V: DenseTensor] V => V, |rows| stack_tensors(rows);
    [V: DenseTensor] Ragged<V> => V, |rows| stack_tensors(rows);
    [T: Element] Tensor<T> => DynTensor, |rows| stack_tensors(rows);
    [T: Element] Ragged<Tensor<T>> => DynTensor, |rows| stack_tensors(rows);
    [T: Element] Vec<T> => Tensor<T>, |rows| stack_elements(rows, Vec::extend);
    [T: Element] &[T] => Tensor<T>, |rows| stack_elements(rows, Vec::extend_from_slice);
    [T: Element, const N: usize] [T; N] => Tensor<T>, |rows| stack_elements(rows, Vec::extend);
}
