//! Columns of dense, ragged and sparse tensors.

use std::ops::Range;

use super::cells::{Cell, Cells, EncodedArray};
use super::style::{Style, check_dense_axes_are_kept, check_dtype_is_kept, check_portable_rank};
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::field::Node;
use crate::formats::arrow::elements::{joined, offsets, small, to_array};
use crate::formats::arrow::metadata::{fixed_shape, variable_shape};
use crate::formats::arrow::plan::TensorColumn;
use crate::formats::arrow::row_axis::{RowAxis, rows_first};
use crate::spec::Layout;
use crate::tensor::{DimVec, DynTensor, element_count, reserve};

pub(super) fn encode(column: &TensorColumn, cells: &Cells<'_>) -> Result<EncodedArray> {
    let Some(dtype) = column.dtype else {
        bail!(
            Unsupported,
            "a column needs a dtype: {}declare one, or give a spec that has it",
            column.before_declaring()
        )
    };
    if cells.style == Style::Portable {
        check_dtype_is_kept(column, dtype)?;
    }
    if column.layout == Layout::Sparse {
        return sparse(dtype, cells);
    }
    let Some(sizes) = column.row_shape.dims() else {
        bail!(
            Unsupported,
            "a column needs a rank, found shape {}: {}declare a `shape`, or give a spec that has one",
            column.shape,
            column.before_declaring()
        )
    };
    if cells.style == Style::Portable {
        check_portable_rank(sizes.len())?;
    }
    if let Layout::Ragged(_) = column.layout {
        return ragged(column, dtype, &sizes, cells);
    }
    let tensors = cells
        .cells
        .iter()
        .map(|cell| dense(cell, column.axis))
        .collect::<Result<_>>()?;
    match column.row_shape.as_fully_defined() {
        _ if cells.style == Style::Portable && !sizes.is_empty() => {
            nested(dtype, sizes.len(), tensors, cells)
        }
        // Parquet readers fail on fixed-size lists of nothing.
        Some(dims) if !dims.contains(&0) => fixed(dtype, dims, tensors, cells),
        _ => variable(dtype, &sizes, tensors, cells),
    }
}

/// The dense tensors of a cell's leaf; none for a null.
fn parts(cell: &Cell<'_>) -> Result<Vec<DynTensor>> {
    if let Some(Node::Leaf(leaf)) = cell.node {
        leaf.parts()
    } else {
        Ok(Vec::new())
    }
}

/// What [`dense`] gives for each cell.
type ByCell = Vec<Option<DynTensor>>;

/// A cell's dense tensor. Of a batch it is the cell's rows, on axis 0.
fn dense(cell: &Cell<'_>, row_axis: RowAxis) -> Result<Option<DynTensor>> {
    let Some(Node::Leaf(leaf)) = cell.node else {
        return Ok(None);
    };
    let Some(rows) = cell.rows.clone() else {
        return leaf
            .host
            .map_or_else(|| Ok(leaf.parts()?.pop()), |host| Ok(Some(host.clone())));
    };
    let axis = row_axis
        .in_rank(leaf.with_dims(<[usize]>::len))?
        .unwrap_or(0);
    let tensor = match leaf.host {
        Some(host) => Some(host.slice_axis(axis, rows)?),
        // Sliced first, so that a foreign tensor is not copied whole for each of its rows.
        None => Some(leaf.any.range_on_host(axis, rows)?),
    };
    tensor.map(|tensor| rows_first(tensor, axis)).transpose()
}

/// The elements of all the pieces, as the column stores them.
fn stored(
    dtype: DType,
    pieces: impl IntoIterator<Item = DynTensor>,
    style: Style,
) -> Result<DynTensor> {
    joined(dtype, pieces)?.cast(style.stored(dtype))
}

fn elements(
    dtype: DType,
    pieces: impl IntoIterator<Item = DynTensor>,
    cells: &Cells<'_>,
) -> Result<EncodedArray> {
    to_array(stored(dtype, pieces, cells.style)?, None).map(EncodedArray::new)
}

/// The dims of one row, from what [`dense`] gave for the cell.
fn row_dims<'t>(tensor: &'t Option<DynTensor>, cell: &Cell<'_>) -> Option<&'t [usize]> {
    Some(&tensor.as_ref()?.dims()[usize::from(cell.rows.is_some())..])
}

/// A plain list for each axis, of which there is at least one.
fn nested(dtype: DType, rank: usize, tensors: ByCell, cells: &Cells<'_>) -> Result<EncodedArray> {
    // For each axis, each cell's length and how many lists have it.
    let mut levels = vec![Vec::new(); rank];
    for (tensor, cell) in tensors.iter().zip(&cells.cells) {
        let dims = row_dims(tensor, cell).unwrap_or(&[0]);
        let mut lists = cell.count();
        for (level, &length) in levels.iter_mut().zip(dims) {
            level.push((length, lists));
            lists = lists.saturating_mul(length);
        }
    }
    in_lists(
        elements(dtype, tensors.into_iter().flatten(), cells)?,
        &levels,
        cells,
    )
}

/// `items` under lists, from the outermost level. Each level has its lengths as [`offsets`] takes
/// them.
fn in_lists(
    mut items: EncodedArray,
    levels: &[Vec<(usize, usize)>],
    cells: &Cells<'_>,
) -> Result<EncodedArray> {
    for level in levels[1..].iter().rev() {
        items = items.in_lists(offsets(level.iter().copied())?, None)?;
    }
    cells.column(|nulls| items.in_lists(offsets(levels[0].iter().copied())?, nulls))
}

fn fixed(dtype: DType, dims: &[usize], tensors: ByCell, cells: &Cells<'_>) -> Result<EncodedArray> {
    let size = element_count(dims)?;
    small(size)?;
    let filled = tensors
        .into_iter()
        .zip(&cells.cells)
        .map(|(tensor, cell)| match tensor {
            Some(tensor) => Ok(tensor),
            None => DynTensor::zeros(dtype, [cell.count(), size]),
        });
    let pieces = filled.collect::<Result<Vec<_>>>()?;
    if dims.is_empty() {
        return cells.scalars(stored(dtype, pieces, cells.style)?);
    }
    let mut lists =
        cells.column(|nulls| elements(dtype, pieces, cells)?.in_fixed_lists(size, nulls))?;
    fixed_shape(&mut lists.field, dims);
    Ok(lists)
}

fn variable(
    dtype: DType,
    sizes: &[Option<usize>],
    tensors: ByCell,
    cells: &Cells<'_>,
) -> Result<EncodedArray> {
    // Filler is as small as the uniform sizes allow.
    let filler = DimVec::from_fn(sizes.len(), |axis| sizes[axis].unwrap_or(0));
    let rows = tensors
        .iter()
        .zip(&cells.cells)
        .map(|(tensor, cell)| (row_dims(tensor, cell).unwrap_or(&filler), cell.count()));
    element_count(&filler)?;
    let offsets = offsets(
        rows.clone()
            .map(|(dims, times)| (dims.iter().product(), times)),
    )?;
    let mut shapes = reserve(cells.count().saturating_mul(sizes.len()))?;
    for (dims, times) in rows {
        let start = shapes.len();
        for &size in dims.iter().filter(|_| times > 0) {
            shapes.push(small(size)?);
        }
        (1..times).for_each(|_| shapes.extend_from_within(start..start + dims.len()));
    }
    let shape = elements(DType::I32, [DynTensor::flat(shapes)], cells)?
        .in_fixed_lists(sizes.len(), None)?;
    let data = elements(dtype, tensors.into_iter().flatten(), cells)?.in_lists(offsets, None)?;
    let mut both = cells.structure(vec![("data", data), ("shape", shape)])?;
    // pyarrow refuses a whole file in which this type holds strings.
    if dtype != DType::String {
        variable_shape(&mut both.field, sizes);
    }
    Ok(both)
}

/// A list for the rows and for each ragged axis, then one for each dense axis, of a fixed size
/// unless portable.
fn ragged(
    column: &TensorColumn,
    dtype: DType,
    sizes: &[Option<usize>],
    cells: &Cells<'_>,
) -> Result<EncodedArray> {
    let depth = column.ragged_rank() + 1;
    let inner = sizes.get(depth..).and_then(|inner| {
        inner
            .iter()
            .map(|size| size.filter(|&size| size > 0))
            .collect::<Option<Vec<_>>>()
    });
    let Some(inner) = inner else {
        bail!(
            Unsupported,
            "expected a known size above 0 on each axis after the ragged ones, found shape {}",
            column.row_shape
        )
    };
    let (mut levels, mut pieces) = (vec![Vec::new(); depth], Vec::new());
    for cell in &cells.cells {
        let parts = parts(cell)?;
        let Some((values, splits)) = parts.split_first() else {
            levels[0].push((0, cell.count()));
            continue;
        };
        let mut rows: Range<usize> = cell.rows.clone().unwrap_or_else(|| {
            let count = splits
                .first()
                .map_or_else(|| values.dims()[0], |outer| outer.len() - 1);
            levels[0].push((count, 1));
            0..count
        });
        for (level, splits) in levels[depth - splits.len()..].iter_mut().zip(splits) {
            let splits = &splits.as_slice::<i64>()?[rows.start..=rows.end];
            level.extend(
                splits
                    .windows(2)
                    .map(|pair| ((pair[1] - pair[0]) as usize, 1)),
            );
            rows = splits[0] as usize..splits[rows.len()] as usize;
        }
        pieces.push(values.slice(rows)?);
    }
    let mut lists: usize = pieces.iter().map(|piece| piece.dims()[0]).sum();
    let mut items = elements(dtype, pieces, cells)?;
    if cells.style == Style::Portable {
        check_dense_axes_are_kept(column, depth)?;
        for size in inner {
            levels.push(vec![(size, lists)]);
            lists *= size;
        }
    } else {
        for &size in inner.iter().rev() {
            items = items.in_fixed_lists(size, None)?;
        }
    }
    in_lists(items, &levels, cells)
}

/// The three parts as lists. The cells are single rows: a batch of these is unstacked first.
fn sparse(dtype: DType, cells: &Cells<'_>) -> Result<EncodedArray> {
    let all = cells.cells.iter().map(parts).collect::<Result<Vec<_>>>()?;
    let part = |index: usize| all.iter().filter_map(move |parts| parts.get(index));
    let list = |index: usize, items: EncodedArray| {
        let lengths = all
            .iter()
            .map(|parts| (parts.get(index).map_or(0, |part| part.dims()[0]), 1));
        items.in_lists(offsets(lengths)?, None)
    };
    let flat = |index, dtype| elements(dtype, part(index).cloned(), cells);
    let ranks = offsets(part(0).map(|indices| (indices.dims()[1], indices.dims()[0])))?;
    cells.structure(vec![
        (
            "indices",
            list(0, flat(0, DType::I64)?.in_lists(ranks, None)?)?,
        ),
        ("values", list(1, flat(1, dtype)?)?),
        ("dense_shape", list(2, flat(2, DType::I64)?)?),
    ])
}
