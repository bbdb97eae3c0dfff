//! Dense and ragged tensors from scalars and from nested or flat lists.

use std::ops::Range;

use arrow_buffer::NullBuffer;
use smallvec::SmallVec;

use super::arrays::Plain;
use super::cast::ColumnCast;
use super::entries::{ColumnEntries, Runs, count, count_nulls, indices, no_nulls};
use super::transpose::permuted;
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::formats::arrow::elements::{joined, to_tensor};
use crate::formats::arrow::metadata::TensorType;
use crate::formats::arrow::nested::Offsets;
use crate::formats::arrow::plan::{TensorColumn, declared_size};
use crate::spec::{Layout, RAGGED, TensorShape};
use crate::tensor::{DimVec, DynTensor, check_rank, element_count, reserve, show_dims};

pub(super) type DimList = SmallVec<[usize; 8]>;

/// Elements under any number of levels of lists.
pub(super) struct Lists {
    pub(super) levels: Vec<(Offsets, Option<NullBuffer>)>,
    /// What the innermost lists hold, if they are of a fixed-shape tensor type.
    pub(super) block: TensorType,
    elements: DynTensor,
    /// The declared dtype, if the elements have another. Only those that are read are cast to it.
    cast: Option<ColumnCast>,
    nulls: Option<NullBuffer>,
}

/// A tensor that has been found in its column, and not yet read.
pub(super) struct LocatedTensor<'a> {
    lists: &'a Lists,
    runs: Runs,
    /// As stored.
    pub(super) dims: DimList,
    permutation: Option<&'a [usize]>,
}

impl<'a> LocatedTensor<'a> {
    pub(super) fn read(&self) -> Result<DynTensor> {
        permuted(
            self.lists.elements(&self.runs, &self.dims)?,
            self.permutation,
        )
    }

    /// The column's elements and the position of its first, if reading would only cut it out of them.
    #[inline]
    pub(super) fn in_place(&self) -> Option<(&'a DynTensor, usize)> {
        let ([run], None, None) = (&*self.runs, self.permutation, &self.lists.cast) else {
            return None;
        };
        let is_whole = count_nulls(&self.lists.nulls, &self.runs) == 0;
        is_whole.then_some((
            &self.lists.elements,
            if run.is_empty() { 0 } else { run.start },
        ))
    }
}

impl Lists {
    pub(super) fn bind(plain: &Plain, dtype: Option<DType>) -> Result<Self> {
        let (mut levels, mut block, mut inner) = (Vec::new(), TensorType::default(), plain.clone());
        while block.shape.is_none()
            && let Some((offsets, items)) = inner.as_list()?
        {
            block = TensorType::of(&inner.field)?;
            levels.push((offsets, inner.nulls.clone()));
            inner = items;
        }
        check_rank(levels.len())?;
        let elements = match (to_tensor(&inner.array)?, dtype) {
            (Some(elements), _) => elements,
            // The type that writers give to lists that are all empty. Any element of it is a null.
            (None, Some(dtype)) if inner.array.data_type().is_null() => {
                DynTensor::zeros(dtype, [0])?
            }
            (None, Some(dtype)) => {
                return Err(inner.unexpected(ErrorKind::DType, format_args!("dtype {dtype}")));
            }
            (None, None) => {
                return Err(inner.unexpected(ErrorKind::DType, "the elements of a tensor"));
            }
        };
        block.permutation.take_if(|_| block.shape.is_none());
        let cast = dtype
            .filter(|&dtype| dtype != elements.dtype())
            .map(ColumnCast::to);
        Ok(Self {
            levels,
            block,
            elements,
            cast,
            nulls: inner.nulls.clone(),
        })
    }

    /// The declared dtype and the column's, if they differ.
    pub(super) fn dtype_mismatch(&self) -> Option<(DType, DType)> {
        Some((self.cast.as_ref()?.dtype, self.elements.dtype()))
    }

    /// From the lists at `runs` of one level to their items.
    pub(super) fn descend(&self, level: usize, runs: &mut Runs) -> Result<()> {
        let (offsets, nulls) = &self.levels[level];
        no_nulls(nulls, runs)?;
        runs.iter_mut().for_each(|run| *run = offsets.span(run));
        Ok(())
    }

    #[inline]
    pub(super) fn located<'a>(
        &'a self,
        runs: Runs,
        dims: DimList,
        permutation: Option<&'a [usize]>,
    ) -> LocatedTensor<'a> {
        LocatedTensor {
            lists: self,
            runs,
            dims,
            permutation,
        }
    }

    /// The elements at `runs` under `dims`. One run of the right dtype is not copied.
    fn elements(&self, runs: &[Range<usize>], dims: &[usize]) -> Result<DynTensor> {
        if count_nulls(&self.nulls, runs) > 0 {
            bail!(
                Structure,
                "expected a tensor's elements, found a null among them"
            );
        }
        let window = |run: &Range<usize>| {
            self.elements.window(
                if run.is_empty() { 0 } else { run.start },
                DimVec::new(&[run.len()]),
            )
        };
        let stored = match runs {
            [run] => window(run).with_dims(dims),
            _ => joined(self.elements.dtype(), runs.iter().map(window))?.with_dims(dims),
        };
        match &self.cast {
            Some(cast) => cast.apply(&stored?, &self.elements),
            None => stored,
        }
    }

    /// The tensor of the lists at `runs` of level `from`, all of one shape. `dims` has its first
    /// axes. `odd` makes the error for a list of another length, from the position of its outermost
    /// list.
    fn rectangular(
        &self,
        from: usize,
        mut runs: Runs,
        mut dims: DimList,
        hint: &TensorShape,
        odd: impl Fn(usize, usize, [usize; 2]) -> Error,
    ) -> Result<LocatedTensor<'_>> {
        let (outer, mut per_outer) = (dims.len(), 1usize);
        for (level, (offsets, nulls)) in self.levels.iter().enumerate().skip(from) {
            no_nulls(nulls, &runs)?;
            let mut lengths = runs
                .iter()
                .cloned()
                .flatten()
                .map(|index| offsets.at(index).len());
            let size = match (offsets, lengths.next()) {
                (&Offsets::Fixed(size), _) => size,
                (_, Some(first)) => {
                    if let Some((at, other)) =
                        (1..).zip(lengths).find(|&(_, length)| length != first)
                    {
                        return Err(odd(at / per_outer, level, [first, other]));
                    }
                    first
                }
                // Under an empty list, only the declaration knows the size.
                (_, None) => match &self.block.shape {
                    Some(block) if level + 1 == self.levels.len() => element_count(block)?,
                    _ => declared_size(hint, level, self.levels.len()).unwrap_or(0),
                },
            };
            per_outer = per_outer.saturating_mul(size).max(1);
            dims.push(size);
            runs.iter_mut().for_each(|run| *run = offsets.span(run));
        }
        match (&self.block.shape, &dims[outer..]) {
            (Some(block), &[.., length]) => {
                check_length(block, length)?;
                dims.pop();
                dims.extend_from_slice(block);
            }
            (None, &[length]) if from == 0 && hint.rank().is_some_and(|rank| rank > 1) => {
                dims.pop();
                dims.extend(unflattened(hint, length)?);
            }
            _ => {}
        }
        Ok(self.located(runs, dims, self.block.permutation.as_deref()))
    }

    pub(super) fn dense(&self, rows: &ColumnEntries<'_>, hint: &TensorShape) -> Result<DynTensor> {
        self.locate(rows, hint)?.read()
    }

    pub(super) fn locate(
        &self,
        rows: &ColumnEntries<'_>,
        hint: &TensorShape,
    ) -> Result<LocatedTensor<'_>> {
        let dims = rows.batched.then(|| rows.count()).into_iter().collect();
        self.rectangular(
            0,
            rows.runs.clone(),
            dims,
            hint,
            |row, axis, lengths| match lengths {
                [first, other] if row > 0 => rows.differs(
                    row,
                    ErrorKind::Shape,
                    format_args!("{first} on axis {axis}"),
                    other,
                ),
                _ => uneven(axis, lengths),
            },
        )
    }

    /// The values and the row splits of a ragged tensor, and its dims.
    pub(super) fn ragged(
        &self,
        rows: &ColumnEntries<'_>,
        column: &TensorColumn,
    ) -> Result<(Vec<DynTensor>, DimList)> {
        let lists = self.levels.len() - usize::from(self.block.shape.is_some());
        if lists == 0 {
            bail!(Structure, "expected lists for a ragged tensor, found none");
        }
        // Lists of a fixed size are dense axes, and so are those whose size is declared: Spark has
        // no others.
        let hint = &column.row_shape;
        let is_dense = |level: usize| {
            matches!(self.levels[level].0, Offsets::Fixed(_))
                || declared_size(hint, level, self.levels.len()).is_some()
        };
        let depth = match column.layout {
            Layout::Ragged(Some(rank)) if rank < lists => rank + 1,
            Layout::Ragged(Some(rank)) => {
                bail!(
                    Shape,
                    "expected ragged rank {rank}, found lists that give at most {}",
                    lists - 1
                )
            }
            _ => (1..lists).rfind(|&level| !is_dense(level)).unwrap_or(0) + 1,
        };
        let (mut runs, mut parts) = (rows.runs.clone(), Vec::new());
        for (level, (offsets, _)) in self.levels[..depth].iter().enumerate() {
            if rows.batched || level > 0 {
                let mut splits = reserve(count(&runs).saturating_add(1))?;
                splits.push(0i64);
                let mut end = 0;
                splits.extend(indices(&runs).map(|index| {
                    end += offsets.at(index).len() as i64;
                    end
                }));
                parts.push(DynTensor::flat(splits));
            }
            self.descend(level, &mut runs)?;
        }
        let count = count(&runs);
        let values = self
            .rectangular(depth, runs, [count][..].into(), hint, |_, axis, lengths| {
                uneven(axis, lengths)
            })?
            .read()?;
        let mut dims: DimList = values.dims().into();
        dims[0] = parts.first().map_or(count, |outer| outer.len() - 1);
        dims.insert_many(1, parts.iter().map(|_| RAGGED));
        parts.insert(0, values);
        Ok((parts, dims))
    }
}

#[cold]
fn uneven(axis: usize, [first, other]: [usize; 2]) -> Error {
    let expected = format_args!("lists of one length on axis {axis}");
    Error::mismatch(
        ErrorKind::Shape,
        expected,
        format_args!("lengths {first} and {other}"),
    )
}

pub(super) fn check_length(dims: &[usize], length: usize) -> Result<()> {
    let count = element_count(dims)?;
    if count != length {
        bail!(
            Shape,
            "expected {count} elements for shape {}, found {length}",
            show_dims(dims)
        );
    }
    Ok(())
}

/// The dims of a flat list, which are certain if at most one size is open.
fn unflattened(shape: &TensorShape, length: usize) -> Result<DimList> {
    let mut dims: DimList = (0..shape.len())
        .map(|axis| shape.size(axis).unwrap_or(1))
        .collect();
    let known = element_count(&dims)?;
    let mut open = (0..shape.len()).filter(|&axis| shape.size(axis).is_none());
    match (open.next(), open.next()) {
        (None, _) => check_length(&dims, length)?,
        (Some(axis), None) if known > 0 && length.is_multiple_of(known) => {
            dims[axis] = length / known
        }
        (Some(_), None) if known > 0 => {
            bail!(
                Shape,
                "expected a multiple of {known} elements for shape {shape}, found {length}"
            )
        }
        _ => bail!(
            Shape,
            "a flat list of {length} elements does not tell the sizes of {shape}; declare all but one, or if \
             the first axis is the batch, write it as `batch @ ..`"
        ),
    }
    Ok(dims)
}
