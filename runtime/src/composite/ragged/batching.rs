//! Stacking, joining and selecting rows. Each is a list of runs of rows, copied level by level.

use std::ops::{Range, RangeBounds};

use super::{Levels, Ragged, partition};
use crate::base::error::{Result, bail};
use crate::composite::DenseTensor;
use crate::composite::leaf::composite_field;
use crate::composite::values::copy_rows;

use crate::spec::{Layout, RaggedSpec, TensorShape};
use crate::tensor::{
    self, DimVec, DynTensor, axis_size, check_indices, check_rank, close_range, no_items, reserve,
    same_dims,
};

/// Some rows, at one level, of one tensor.
type RowRun<'a, V> = (&'a Ragged<V>, Range<usize>);

/// Joins runs of the rows at `level`, under the levels `outer`. The tensors are all like `first`.
fn assemble<V: DenseTensor>(
    first: &Ragged<V>,
    mut outer: Levels,
    level: usize,
    mut runs: Vec<RowRun<'_, V>>,
) -> Result<Ragged<V>> {
    for level in level..first.ragged_rank() {
        let count = runs
            .iter()
            .fold(0usize, |count, (_, rows)| count.saturating_add(rows.len()));
        let lengths = runs.iter().flat_map(|(from, rows)| {
            partition::lengths(&from.splits(level)[rows.start..=rows.end])
        });
        outer.push(partition::accumulate(
            count,
            lengths.map(|length| length as usize),
        )?);
        for (from, rows) in &mut runs {
            *rows = partition::span(from.splits(level), rows.clone());
        }
    }
    let values = copy_rows(
        first.flat(),
        runs.iter().map(|(from, rows)| (from.flat(), rows.clone())),
    )?;
    Ok(Ragged {
        values: V::restore(values),
        row_splits: outer,
    })
}

fn whole<'a, V: DenseTensor>(items: &[&'a Ragged<V>]) -> Vec<RowRun<'a, V>> {
    items.iter().map(|&item| (item, 0..item.nrows())).collect()
}

/// Calls `join` once the items have one dtype, rank and ragged rank, and one size on each inner axis
/// other than `free_axis`. As in TensorFlow, an axis that is ragged in one item becomes so in all.
fn aligned<V: DenseTensor>(
    items: &[&Ragged<V>],
    free_axis: usize,
    join: impl FnOnce(&[&Ragged<V>]) -> Result<Ragged<V>>,
) -> Result<Ragged<V>> {
    let ragged_rank = items
        .iter()
        .map(|item| item.ragged_rank())
        .max()
        .ok_or_else(no_items)?;
    let first = items[0].dims();
    let inner_dims = items[0].flat().dims().get(1..);
    for (index, item) in items.iter().enumerate() {
        tensor::check_item_dtype(items[0].dtype(), item.dtype(), index)?;
        let inner = inner_dims.zip(item.flat().dims().get(1..));
        if item.ragged_rank() == items[0].ragged_rank()
            && inner.is_some_and(|(a, b)| same_dims(a, b))
        {
            continue;
        }
        let dims = item.dims();
        let differs = |axis: usize| axis != free_axis && dims[axis] != first[axis];
        if dims.len() != first.len() || (ragged_rank + 1..dims.len()).any(differs) {
            let [found, first] = [&dims, &first].map(|dims| TensorShape::of_dims(dims));
            bail!(
                Shape,
                "item {index} has shape {found}, but item 0 has {first}; ranks and inner dims must agree"
            );
        }
    }
    if items.iter().all(|item| item.ragged_rank() == ragged_rank) {
        return join(items);
    }
    let raised: Vec<_> = items
        .iter()
        .map(|item| item.raised_to(ragged_rank))
        .collect::<Result<_>>()?;
    join(&raised.iter().collect::<Vec<_>>())
}

pub(super) fn stack<V: DenseTensor>(items: &[&Ragged<V>]) -> Result<Ragged<V>> {
    // The usual items are dense rows, whose concat checks all that they must agree on.
    if items.iter().all(|item| item.row_splits.is_empty())
        && let Ok(values) = tensor::concat(items.iter().map(|item| item.flat()), 0)
    {
        check_rank(values.dims().len() + 1)?;
        let lengths = items.iter().map(|item| item.flat().dims()[0]);
        let row_splits = [partition::accumulate(items.len(), lengths)?].into();
        return Ok(Ragged {
            values: V::restore(values),
            row_splits,
        });
    }
    aligned(items, 0, |items| {
        if items[0].rank() == 0 {
            return Ok(V::restore(tensor::stack(
                items.iter().map(|item| item.flat()),
                0,
                None,
            )?)
            .into());
        }
        check_rank(items[0].rank() + 1)?;
        let outer = partition::accumulate(items.len(), items.iter().map(|item| item.nrows()))?;
        assemble(items[0], [outer].into(), 0, whole(items))
    })
}

fn concat<V: DenseTensor>(items: &[&Ragged<V>], axis: usize) -> Result<Ragged<V>> {
    aligned(items, axis, |items| {
        let first = items[0];
        let ragged_rank = first.ragged_rank();
        first.check_axis(axis)?;
        let Some(level) = axis.checked_sub(1) else {
            return assemble(first, Levels::new(), 0, whole(items));
        };
        let outer = &first.row_splits[..level.min(ragged_rank)];
        for (index, item) in items.iter().enumerate() {
            if item.nrows() != first.nrows() {
                bail!(
                    Shape,
                    "item {index} has {} rows, but item 0 has {}; only axis {axis} may differ",
                    item.nrows(),
                    first.nrows()
                );
            }
            if let Some(at) = outer.iter().zip(&item.row_splits).position(|(a, b)| a != b) {
                bail!(
                    Shape,
                    "item {index} has other row lengths on axis {} than item 0; only axis {axis} may differ",
                    at + 1
                );
            }
        }
        if axis > ragged_rank {
            let values = tensor::concat(items.iter().map(|item| item.flat()), axis - ragged_rank)?;
            return Ok(first.holding(V::restore(values)));
        }
        let count = first.count_at(level);
        let mut runs = reserve(count.saturating_mul(items.len()))?;
        for row in 0..count {
            runs.extend(
                items
                    .iter()
                    .map(|&item| (item, partition::span(item.splits(level), row..row + 1))),
            );
        }
        first.with_rows_of(level, runs, items.len())
    })
}

impl<V: DenseTensor> Ragged<V> {
    fn check_axis(&self, axis: usize) -> Result<()> {
        if axis >= self.rank() {
            bail!(
                Shape,
                "expected a tensor with an axis {axis}, found shape {}",
                TensorShape::of_dims(&self.dims())
            );
        }
        Ok(())
    }

    /// The same tensor, with inner axes taken as ragged until there are `ragged_rank` of those.
    fn raised_to(&self, ragged_rank: usize) -> Result<Self> {
        let mut raised = self.clone();
        while raised.ragged_rank() < ragged_rank
            && let &[rows, width, ref inner @ ..] = raised.flat().dims()
        {
            let values = raised
                .flat()
                .reshape(&*DimVec::prepend(rows * width, inner))?;
            raised.row_splits.push(partition::accumulate(
                rows,
                std::iter::repeat_n(width, rows),
            )?);
            raised.values = V::restore(values);
        }
        Ok(raised)
    }

    fn gather(&self, rows: &[usize]) -> Result<Self> {
        check_indices(rows, axis_size(&self.dims(), 0)?)?;
        let runs = rows.iter().map(|&row| (self, row..row + 1));
        assemble(self, Levels::new(), 0, runs.collect())
    }

    /// This tensor with new contents for the rows at `level`: `runs_per_row` of `runs` for each.
    fn with_rows_of(
        &self,
        level: usize,
        runs: Vec<RowRun<'_, V>>,
        runs_per_row: usize,
    ) -> Result<Self> {
        let length = |row: &[RowRun<'_, V>]| {
            row.iter()
                .fold(0usize, |sum, (_, run)| sum.saturating_add(run.len()))
        };
        let mut outer: Levels = self.row_splits[..level].into();
        outer.push(partition::accumulate(
            self.count_at(level),
            runs.chunks(runs_per_row).map(length),
        )?);
        assemble(self, outer, level + 1, runs)
    }

    /// Joins tensors along any axis. On a ragged one, that joins each row to its counterparts.
    ///
    /// ```
    /// use extype::RaggedTensor;
    ///
    /// let prompts = RaggedTensor::from_rows([vec![1, 2], vec![3]])?;
    /// let answers = RaggedTensor::from_rows([vec![7], vec![8, 9]])?;
    /// let whole = RaggedTensor::concat([&prompts, &answers], 1)?;
    /// assert_eq!(whole, RaggedTensor::from_rows([[1, 2, 7], [3, 8, 9]])?);
    /// # Ok::<(), extype::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no item or no such axis, or the items differ in dtype, rank, an earlier axis or
    /// another inner one.
    pub fn concat<'a>(items: impl IntoIterator<Item = &'a Self>, axis: usize) -> Result<Self> {
        concat(&Vec::from_iter(items), axis)
    }

    /// A range along any axis. On a ragged one each row gives as much of it as it has, so `..n`
    /// truncates.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the range is backwards or out of the bounds of a uniform axis.
    pub fn slice_axis(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        self.check_axis(axis)?;
        let Some(level) = axis.checked_sub(1) else {
            return self.slice(range);
        };
        if axis > self.ragged_rank() {
            let values = self.flat().slice_axis(axis - self.ragged_rank(), range)?;
            return Ok(self.holding(V::restore(values)));
        }
        let range = close_range(range, usize::MAX);
        if range.start > range.end {
            bail!(
                Index,
                "expected a range that does not end before it starts, found {range:?}"
            );
        }
        let kept = |row: usize| {
            let all = partition::span(self.splits(level), row..row + 1);
            let start = all.start + range.start.min(all.len());
            let end = all.start + range.end.min(all.len());
            (self, start..end)
        };
        self.with_rows_of(level, (0..self.count_at(level)).map(kept).collect(), 1)
    }
}

composite_field!(
    Ragged,
    RaggedSpec,
    Layout::Ragged(None),
    {
        fn layout(&self) -> Layout {
            Layout::Ragged(Some(self.ragged_rank()))
        }

        fn extent(&self) -> Dims<'_> {
            Dims::owned(self.dims())
        }

        fn ragged_levels(&self) -> &[Tensor<i64>] {
            &self.row_splits
        }

        fn push_parts(&self, parts: &mut Vec<DynTensor>) -> Result<()> {
            parts.push(self.flat().clone());
            parts.extend(self.row_splits.iter().map(|splits| splits.as_dyn().clone()));
            Ok(())
        }
    },
    {}
);
