//! Stacking, joining and selecting rows. Entries keep their order within a row.

use std::ops::{Range, RangeBounds};

use super::Sparse;
use crate::base::error::{Result, bail};
use crate::composite::DenseTensor;
use crate::composite::leaf::composite_field;
use crate::composite::values::{check_sizes, checked_total};

use crate::spec::{Layout, SparseSpec};
use crate::tensor::{
    self, DimVec, DynTensor, Tensor, Widths, axis_size, check_index, check_indices, check_rank,
    no_items, padded_dims, range_within, reserve, show_dims,
};

/// Makes a tensor of `values`, whose coordinates `write` appends.
fn assemble<V: DenseTensor>(
    values: DynTensor,
    dims: DimVec,
    write: impl FnOnce(&mut Vec<i64>),
) -> Result<Sparse<V>> {
    let mut indices = reserve(values.len().saturating_mul(dims.len()))?;
    write(&mut indices);
    Ok(Sparse::trusted(
        Tensor::from_vec(indices, [values.len(), dims.len()])?,
        V::restore(values),
        dims,
    ))
}

fn all_values<V: DenseTensor>(items: &[&Sparse<V>]) -> Result<DynTensor> {
    tensor::concat(items.iter().map(|item| item.values.erased()), 0)
}

/// Each axis gets the largest size that an item has.
fn stack<V: DenseTensor>(items: &[&Sparse<V>]) -> Result<Sparse<V>> {
    let first = items.first().ok_or_else(no_items)?.dense_shape();
    check_rank(first.len() + 1)?;
    if let Some(index) = items
        .iter()
        .position(|item| item.dense_shape.len() != first.len())
    {
        let [found, first] = [items[index].dense_shape(), first].map(show_dims);
        bail!(
            Shape,
            "item {index} has shape {found}, but item 0 has {first}; ranks must agree"
        );
    }
    let largest = |axis: usize| {
        items
            .iter()
            .map(|item| item.dense_shape[axis])
            .max()
            .unwrap_or(0)
    };
    let dims = DimVec::prepend(items.len(), &DimVec::from_fn(first.len(), largest));
    let values = all_values(items)?;
    let mut indices = reserve(values.len().saturating_mul(dims.len()))?;
    for (row, item) in (0..).zip(items) {
        let own = item.indices.as_slice();
        // A constant rank makes each entry one copy.
        match first.len() {
            1 => indices.extend(own.iter().flat_map(|&at| [row, at])),
            2 => indices.extend(own.as_chunks().0.iter().flat_map(|&[a, b]| [row, a, b])),
            _ => {
                (0..item.nnz()).for_each(|entry| indices.extend([row].iter().chain(item.at(entry))))
            }
        }
    }
    Ok(Sparse {
        indices: Tensor::from_vec(indices, [values.len(), dims.len()])?,
        values: V::restore(values),
        dense_shape: dims,
        by_row: true,
    })
}

fn concat<V: DenseTensor>(items: &[&Sparse<V>], axis: usize) -> Result<Sparse<V>> {
    let dims = tensor::concat_dims(
        items.iter().map(|item| (item.dtype(), item.dense_shape())),
        axis,
    )?;
    items.iter().try_fold(0, |total, item| {
        checked_total(total, item.dense_shape[axis])
    })?;
    let joined = assemble(all_values(items)?, dims, |indices| {
        let mut offset = 0;
        for item in items {
            (0..item.nnz()).for_each(|entry| push_moved(indices, item.at(entry), axis, offset));
            offset += item.dense_shape[axis] as i64;
        }
    })?;
    // Along another axis the items' entries interleave.
    if axis == 0 {
        Ok(joined)
    } else {
        joined.reorder()
    }
}

fn push_moved(indices: &mut Vec<i64>, coordinates: &[i64], axis: usize, offset: i64) {
    let start = indices.len();
    indices.extend_from_slice(coordinates);
    indices[start + axis] += offset;
}

/// The first position below `len` that is not `before`.
fn bisect(len: usize, before: impl Fn(usize) -> bool) -> usize {
    let mut low = 0;
    let mut high = len;
    while low < high {
        let middle = low.midpoint(high);
        if before(middle) {
            low = middle + 1
        } else {
            high = middle
        }
    }
    low
}

impl<V: DenseTensor> Sparse<V> {
    /// One row of axis 0, without that axis. If the entries are in order, it shares the values and is
    /// found by bisection.
    ///
    /// # Errors
    ///
    /// If the index is out of range, or the tensor is a scalar.
    #[doc(alias = "index")]
    pub fn row(&self, index: usize) -> Result<Self> {
        check_index(index, axis_size(self.dense_shape(), 0)?)?;
        let dims = DimVec::new(&self.dense_shape[1..]);
        self.select(0, index..index + 1, dims, |indices, at| {
            indices.extend_from_slice(&at[1..])
        })
    }

    /// Some rows of axis 0.
    ///
    /// # Errors
    ///
    /// If the range is out of bounds, or the tensor is a scalar.
    pub fn slice(&self, rows: impl RangeBounds<usize>) -> Result<Self> {
        self.slice_axis(0, rows)
    }

    /// Joins tensors along any axis. Along one other than the first, the result is in row-major order.
    ///
    /// # Errors
    ///
    /// If there is no item or no such axis, or the items differ in dtype or on another axis.
    pub fn concat<'a>(items: impl IntoIterator<Item = &'a Self>, axis: usize) -> Result<Self> {
        concat(&Vec::from_iter(items), axis)
    }

    /// A range along any axis.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the range is out of bounds.
    pub fn slice_axis(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = range_within(range, axis_size(self.dense_shape(), axis)?)?;
        let dims = DimVec::replace(self.dense_shape(), axis, range.len());
        let offset = -(range.start as i64);
        self.select(axis, range, dims, |indices, at| {
            push_moved(indices, at, axis, offset)
        })
    }

    /// The entries within `range` on `axis`, with the coordinates that `write` makes of theirs.
    fn select(
        &self,
        axis: usize,
        range: Range<usize>,
        dims: DimVec,
        write: impl Fn(&mut Vec<i64>, &[i64]),
    ) -> Result<Self> {
        let values = self.values.erased();
        let place = |entry: usize| self.at(entry)[axis] as usize;
        if axis == 0 && self.by_row {
            let [start, end] =
                [range.start, range.end].map(|row| bisect(self.nnz(), |entry| place(entry) < row));
            let write =
                |indices: &mut _| (start..end).for_each(|entry| write(indices, self.at(entry)));
            return assemble(values.slice(start..end)?, dims, write);
        }
        let entries: Vec<usize> = (0..self.nnz())
            .filter(|&entry| range.contains(&place(entry)))
            .collect();
        assemble(values.gather(&entries)?, dims, |indices| {
            entries
                .iter()
                .for_each(|&entry| write(indices, self.at(entry)));
        })
    }

    fn gather(&self, rows: &[usize]) -> Result<Self> {
        check_indices(rows, axis_size(self.dense_shape(), 0)?)?;
        let row_of = |entry: usize| self.at(entry)[0] as usize;
        let order = (!self.by_row).then(|| {
            let mut order: Vec<usize> = (0..self.nnz()).collect();
            order.sort_by_key(|&entry| row_of(entry));
            order
        });
        let nth = |position: usize| order.as_ref().map_or(position, |order| order[position]);
        let start = |row: usize| bisect(self.nnz(), |position| row_of(nth(position)) < row);
        let runs: Vec<Range<usize>> = rows.iter().map(|&row| start(row)..start(row + 1)).collect();
        let count = runs
            .iter()
            .try_fold(0, |total, run| checked_total(total, run.len()))?;
        let mut entries = reserve(count)?;
        entries.extend(runs.iter().cloned().flatten().map(nth));
        let dims = DimVec::replace(self.dense_shape(), 0, rows.len());
        assemble(self.values.erased().gather(&entries)?, dims, |indices| {
            for (row, run) in (0..).zip(runs) {
                for position in run {
                    let at = self.at(nth(position));
                    push_moved(indices, at, 0, row - at[0]);
                }
            }
        })
    }
}

composite_field!(
    Sparse,
    SparseSpec,
    Layout::Sparse,
    {
        fn layout(&self) -> Layout {
            Layout::Sparse
        }

        fn extent(&self) -> Dims<'_> {
            self.dense_shape().into()
        }

        fn push_parts(&self, parts: &mut Vec<DynTensor>) -> Result<()> {
            let dense_shape: Tensor<i64> =
                self.dense_shape.iter().map(|&size| size as i64).collect();
            parts.extend([
                self.indices.clone().into(),
                self.values.erased().clone(),
                dense_shape.into(),
            ]);
            Ok(())
        }
    },
    {
        /// The padding has no entries, so the fill is not used.
        fn padded(&self, widths: &[Widths], _: &DynTensor) -> Result<Self> {
            let dims = padded_dims(self.dense_shape(), widths)?;
            check_sizes(&dims)?;
            let moved = self.indices.as_slice().iter().zip(widths.iter().cycle());
            let write = |indices: &mut Vec<i64>| {
                indices.extend(moved.map(|(at, &(before, _))| at + before as i64))
            };
            assemble::<V>(self.values.erased().clone(), dims, write)
        }
    }
);
