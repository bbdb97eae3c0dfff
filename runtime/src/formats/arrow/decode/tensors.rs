//! Tensors from columns: scalars, nested or flat lists, and the tensor types of Arrow and Ray Data.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use smallvec::SmallVec;

use super::arrays::{Offsets, Plain};
use super::rows::{Rows, count_nulls, no_nulls, no_rows};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::field::{OwnedLeaf, wrong_shape};
use crate::formats::arrow::elements::{joined, to_tensor};
use crate::formats::arrow::metadata::TensorType;
use crate::formats::arrow::plan::{TensorColumn, declared_size};
use crate::spec::{Layout, RAGGED, TensorShape};
use crate::tensor::{DimVec, DynTensor, check_rank, element_count, reserve, show_dims};

type Runs = SmallVec<[Range<usize>; 1]>;
type Sizes = SmallVec<[usize; 8]>;

pub(super) struct TensorView {
    column: TensorColumn,
    form: Form,
    dtype_mismatch: Option<(DType, DType)>,
    /// Then its rows are all alike, and there may be any number of them.
    takes_no_bytes: bool,
}

enum Form {
    Lists(Lists),
    Variable {
        data: Lists,
        nulls: Option<NullBuffer>,
        shapes: Box<(Offsets, Plain)>,
        ty: TensorType,
    },
    /// Indices, values and dense shape.
    Sparse(Box<[Lists; 3]>),
}

/// Elements under any number of levels of lists.
struct Lists {
    levels: Vec<(Offsets, Option<NullBuffer>)>,
    /// What the innermost lists hold, if they are of a fixed-shape tensor type.
    block: TensorType,
    elements: DynTensor,
    /// The declared dtype, if the elements have another. Only those that are read are cast to it.
    cast_to: Option<DType>,
    nulls: Option<NullBuffer>,
}

impl TensorView {
    pub(super) fn bind(column: &TensorColumn, plain: &Plain) -> Result<Self> {
        let form = match (column.layout, plain.array.data_type()) {
            (Layout::Sparse, _) => {
                let part = |name, dtype| Lists::bind(&plain.child(name)?, dtype);
                let index = Some(DType::I64);
                let parts = [
                    part("indices", index)?,
                    part("values", column.dtype)?,
                    part("dense_shape", index)?,
                ];
                Form::Sparse(parts.into())
            }
            // Spark drops the extension type and keeps the struct.
            (Layout::Dense, DataType::Struct(_)) => {
                let (data, shape) = (
                    Lists::bind(&plain.child("data")?, column.dtype)?,
                    plain.child("shape")?,
                );
                if data.levels.len() != 1 || data.block.shape.is_some() {
                    return Err(plain
                        .unexpected(ErrorKind::Structure, "a tensor whose data is a flat list"));
                }
                let ty = TensorType::of(&plain.field)?;
                Form::Variable {
                    data,
                    nulls: shape.nulls(),
                    shapes: shape.list()?.into(),
                    ty,
                }
            }
            _ => Form::Lists(Lists::bind(plain, column.dtype)?),
        };
        let parts = match &form {
            Form::Lists(lists) | Form::Variable { data: lists, .. } => std::slice::from_ref(lists),
            Form::Sparse(parts) => &**parts,
        };
        let dtype_mismatch = parts
            .iter()
            .find_map(|part| Some((part.cast_to?, part.elements.dtype())));
        let takes_no_bytes = plain.array.get_buffer_memory_size() == 0;
        Ok(Self {
            column: column.clone(),
            form,
            dtype_mismatch,
            takes_no_bytes,
        })
    }

    /// The declared dtype and the column's, if [`read`](Self::read) would cast one to the other.
    pub(super) fn dtype_mismatch(&self) -> Option<(DType, DType)> {
        self.dtype_mismatch
    }

    /// With `strict`, a row must have the column's shape; otherwise that is left to the type's checks.
    pub(super) fn read(&self, rows: Rows<'_>, strict: bool) -> Result<OwnedLeaf> {
        if !rows.batched {
            return self.as_stored(rows, strict);
        }
        if self.column.axis.is_whole() {
            return self.shared(rows, strict);
        }
        match self.as_stored(rows, strict)? {
            OwnedLeaf::Host(tensor) => self.column.axis.put_in_place(tensor).map(OwnedLeaf::Host),
            parts => Ok(parts),
        }
    }

    /// The tensor that each row has a copy of.
    fn shared(&self, rows: Rows<'_>, strict: bool) -> Result<OwnedLeaf> {
        let alone = |index: usize| {
            let run = index..index + 1;
            self.as_stored(
                Rows {
                    runs: std::slice::from_ref(&run),
                    batched: false,
                    ..rows
                },
                strict,
            )
        };
        let mut indices =
            rows.indices()
                .enumerate()
                .take(if self.takes_no_bytes { 1 } else { usize::MAX });
        let first = alone(indices.next().ok_or_else(no_rows)?.1)?;
        for (row, index) in indices {
            if !are_identical(&first, &alone(index)?) {
                return Err(rows.differs(
                    row,
                    ErrorKind::Invalid,
                    "the same `shared` tensor",
                    "another",
                ));
            }
        }
        Ok(first)
    }

    /// A batch has its rows on axis 0 here.
    fn as_stored(&self, rows: Rows<'_>, strict: bool) -> Result<OwnedLeaf> {
        let (hint, batch_axes) = (&self.column.row_shape, usize::from(rows.batched));
        let check = |dims: &[usize]| match !strict || self.column.shape.admits(&dims[batch_axes..])
        {
            true => Ok(()),
            false => Err(wrong_shape(
                &self.column.shape,
                &TensorShape::of_dims(&dims[batch_axes..]),
            )),
        };
        let tensor = match (&self.form, self.column.layout) {
            (Form::Lists(lists), Layout::Ragged(_)) => {
                let (parts, dims) = lists.ragged(rows, &self.column)?;
                return check(&dims).map(|()| OwnedLeaf::Parts(parts));
            }
            (Form::Lists(lists), _) => lists.dense(rows, hint)?,
            (
                Form::Variable {
                    data,
                    nulls,
                    shapes,
                    ty,
                },
                _,
            ) => {
                no_nulls(nulls.as_ref(), rows.runs)?;
                variable(data, shapes, ty, rows, hint)?
            }
            (Form::Sparse(parts), _) => {
                let any = TensorShape::unknown();
                let (values, shape) = (parts[1].dense(rows, &any)?, parts[2].dense(rows, &any)?);
                let dims: Sizes = shape
                    .as_slice::<i64>()?
                    .iter()
                    .map(|&size| size as usize)
                    .collect();
                check_rank(dims.len()).and_then(|()| check(&dims))?;
                let indices =
                    parts[0].dense(rows, &TensorShape::from([values.len(), dims.len()]))?;
                return Ok(OwnedLeaf::Parts(vec![indices, values, shape]));
            }
        };
        check(tensor.dims()).map(|()| OwnedLeaf::Host(tensor))
    }
}

fn are_identical(a: &OwnedLeaf, b: &OwnedLeaf) -> bool {
    match (a, b) {
        (OwnedLeaf::Host(a), OwnedLeaf::Host(b)) => a.is_identical_to(b),
        (OwnedLeaf::Parts(a), OwnedLeaf::Parts(b)) => {
            a.iter().zip(b).all(|(a, b)| a.is_identical_to(b))
        }
        _ => false,
    }
}

impl Lists {
    fn bind(plain: &Plain, dtype: Option<DType>) -> Result<Self> {
        let (mut levels, mut block, mut inner) = (Vec::new(), TensorType::default(), plain.clone());
        while block.shape.is_none()
            && let Some((offsets, items)) = inner.as_list()?
        {
            block = TensorType::of(&inner.field)?;
            levels.push((offsets, inner.nulls()));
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
        let cast_to = dtype.filter(|&dtype| dtype != elements.dtype());
        Ok(Self {
            levels,
            block,
            elements,
            cast_to,
            nulls: inner.nulls(),
        })
    }

    /// From the lists at `runs` of one level to their items.
    fn descend(&self, level: usize, runs: &mut Runs) -> Result<()> {
        let (offsets, nulls) = &self.levels[level];
        no_nulls(nulls.as_ref(), runs)?;
        runs.iter_mut().for_each(|run| *run = offsets.span(run));
        Ok(())
    }

    /// The elements at `runs` under `dims`. One run of the right dtype is not copied.
    fn elements(&self, runs: &[Range<usize>], dims: &[usize]) -> Result<DynTensor> {
        if count_nulls(self.nulls.as_ref(), runs) > 0 {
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
        match self.cast_to {
            Some(dtype) => stored?.cast(dtype),
            None => stored,
        }
    }

    /// The tensor of the lists at `runs` of level `from`, all of one shape. `dims` has its first axes.
    /// `odd` makes the error for a list of another length, from the position of its outermost list.
    fn rectangular(
        &self,
        from: usize,
        mut runs: Runs,
        mut dims: Sizes,
        hint: &TensorShape,
        odd: impl Fn(usize, usize, [usize; 2]) -> Error,
    ) -> Result<DynTensor> {
        let (outer, mut per_outer) = (dims.len(), 1usize);
        for (level, (offsets, nulls)) in self.levels.iter().enumerate().skip(from) {
            no_nulls(nulls.as_ref(), &runs)?;
            let mut lengths = runs
                .iter()
                .cloned()
                .flatten()
                .map(|index| offsets.at(index).len());
            let size = match (offsets, lengths.next()) {
                (&Offsets::Fixed(size), _) => size,
                (_, Some(first)) => {
                    match lengths.enumerate().find(|&(_, length)| length != first) {
                        Some((at, other)) => {
                            return Err(odd((at + 1) / per_outer, level, [first, other]));
                        }
                        None => first,
                    }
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
        permuted(
            self.elements(&runs, &dims)?,
            self.block.permutation.as_deref(),
        )
    }

    fn dense(&self, rows: Rows<'_>, hint: &TensorShape) -> Result<DynTensor> {
        let dims = rows.batched.then(|| rows.count()).into_iter().collect();
        self.rectangular(
            0,
            rows.runs.into(),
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
    fn ragged(&self, rows: Rows<'_>, column: &TensorColumn) -> Result<(Vec<DynTensor>, Sizes)> {
        let lists = self.levels.len() - usize::from(self.block.shape.is_some());
        if lists == 0 {
            bail!(Structure, "expected lists for a ragged tensor, found none");
        }
        // Lists of a fixed size are dense axes, and so are those whose size is declared: Spark has no others.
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
        let (mut runs, mut parts) = (Runs::from(rows.runs), Vec::new());
        for (level, (offsets, _)) in self.levels[..depth].iter().enumerate() {
            if rows.batched || level > 0 {
                let mut splits =
                    reserve(runs.iter().map(Range::len).sum::<usize>().saturating_add(1))?;
                splits.push(0i64);
                let mut end = 0;
                splits.extend(runs.iter().cloned().flatten().map(|index| {
                    end += offsets.at(index).len() as i64;
                    end
                }));
                parts.push(DynTensor::flat(splits));
            }
            self.descend(level, &mut runs)?;
        }
        let count = runs.iter().map(Range::len).sum();
        let values =
            self.rectangular(depth, runs, [count][..].into(), hint, |_, axis, lengths| {
                uneven(axis, lengths)
            })?;
        let mut dims: Sizes = values.dims().into();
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

fn check_length(dims: &[usize], length: usize) -> Result<()> {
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
fn unflattened(shape: &TensorShape, length: usize) -> Result<Sizes> {
    let mut dims: Sizes = (0..shape.len())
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
            "a flat list of {length} leaves shape {shape} open; give a spec with the sizes"
        ),
    }
    Ok(dims)
}

fn variable(
    data: &Lists,
    (offsets, sizes): &(Offsets, Plain),
    ty: &TensorType,
    rows: Rows<'_>,
    hint: &TensorShape,
) -> Result<DynTensor> {
    let permutation = ty.permutation.as_deref();
    let (mut runs, lists) = (Runs::from(rows.runs), &data.levels[0].0);
    data.descend(0, &mut runs)?;
    let stored = |index: usize| {
        check_rank(offsets.at(index).len())?;
        let size = |at| {
            sizes
                .size(at)?
                .ok_or_else(|| Error::mismatch(ErrorKind::Shape, "a size", "null"))
        };
        let dims = offsets.at(index).map(size).collect::<Result<Sizes>>()?;
        check_length(&dims, lists.at(index).len()).map(|()| dims)
    };
    // Rows that are stored alike need only the first one decoded.
    let plain_sizes = sizes
        .array
        .as_primitive_opt::<Int32Type>()
        .filter(|sizes| sizes.null_count() == 0);
    let first = rows.indices().next().filter(|&first| {
        plain_sizes.is_some_and(|sizes| {
            let (shape, length) = (&sizes.values()[offsets.at(first)], lists.at(first).len());
            rows.indices().all(|at| {
                lists.at(at).len() == length && sizes.values()[offsets.at(at)].iter().eq(shape)
            })
        })
    });
    let agreed = match first {
        Some(first) => Some(stored(first)?),
        None => rows.agreed(ErrorKind::Shape, stored, |dims| {
            format!("shape {}", show_dims(dims))
        })?,
    };
    let Some(mut dims) = agreed else {
        let rank = if let &Offsets::Fixed(rank) = offsets {
            rank
        } else {
            hint.len()
        };
        check_rank(rank)?;
        let uniform = |axis: usize| {
            *ty.uniform
                .as_ref()?
                .get(*permutation.map_or(Some(&axis), |axes| axes.get(axis))?)?
        };
        let size = |axis: usize| {
            uniform(axis)
                .or(declared_size(hint, axis, rank))
                .unwrap_or(0)
        };
        return data.elements(&runs, &DimVec::prepend(0, &DimVec::from_fn(rank, size)));
    };
    if let Some(axes) = permutation.filter(|axes| axes.len() != dims.len()) {
        bail!(
            Format,
            "expected a permutation of {} axes, found one of {}",
            dims.len(),
            axes.len()
        );
    }
    dims.insert_many(0, rows.batched.then(|| rows.count()));
    permuted(data.elements(&runs, &dims)?, permutation)
}

/// `stored` with its last axes in their logical order.
fn permuted(stored: DynTensor, permutation: Option<&[usize]>) -> Result<DynTensor> {
    fn transpose<T: crate::Element>(
        from: &[T],
        dims: &[usize],
        strides: &[usize],
    ) -> Result<DynTensor> {
        let (mut to, mut position, mut at) =
            (reserve(from.len())?, Sizes::from_elem(0, dims.len()), 0);
        while to.len() < from.len() {
            to.push(from[at].clone());
            for axis in (0..dims.len()).rev() {
                position[axis] += 1;
                at += strides[axis];
                if position[axis] < dims[axis] {
                    break;
                }
                at -= std::mem::take(&mut position[axis]) * strides[axis];
            }
        }
        DynTensor::flat(to).with_dims(dims)
    }
    let Some(permutation) = permutation else {
        return Ok(stored);
    };
    let outer = stored.dims().len() - permutation.len();
    let axes = (0..outer).chain(permutation.iter().map(|axis| outer + axis));
    let (dims, strides): (Sizes, Sizes) = axes
        .map(|axis| {
            (
                stored.dims()[axis],
                stored.dims()[axis + 1..].iter().product::<usize>(),
            )
        })
        .unzip();
    crate::base::dtype::with_element!(stored.dtype(), T => transpose::<T>(stored.as_slice()?, &dims, &strides))
}
