//! Columns of dense, ragged and sparse tensors.

use std::ops::Range;

use super::cells::{Cell, Cells, Encoded};
use super::style::{Style, check_dense_axes_are_kept, check_portable_rank};
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::field::Node;
use crate::formats::arrow::elements::{joined, offsets, small, to_array};
use crate::formats::arrow::metadata::{fixed_shape, variable_shape};
use crate::formats::arrow::plan::TensorColumn;
use crate::formats::arrow::row_axis::{RowAxis, rows_first};
use crate::spec::Layout;
use crate::tensor::{DimVec, DynTensor, element_count, reserve};

pub(super) fn encode(column: &TensorColumn, cells: Cells<'_, '_>, style: Style) -> Result<Encoded> {
    let Some(dtype) = column.dtype else {
        bail!(
            Unsupported,
            "a column needs a dtype: declare one, or give a spec that has it"
        )
    };
    let dtypes = Dtypes {
        given: dtype,
        stored: style.stored(dtype),
    };
    if column.layout == Layout::Sparse {
        return sparse(dtypes, cells);
    }
    let Some(sizes) = column.row_shape.dims() else {
        bail!(
            Unsupported,
            "a column needs a rank, found shape {}: declare a `shape`, or give a spec that has one",
            column.shape
        )
    };
    if style == Style::Portable {
        check_portable_rank(sizes.len())?;
    }
    if let Layout::Ragged(_) = column.layout {
        return ragged(column, dtypes, &sizes, cells, style);
    }
    let tensors = cells
        .cells
        .iter()
        .map(|cell| dense(cell, column.axis))
        .collect::<Result<_>>()?;
    match column.row_shape.as_fully_defined() {
        _ if style == Style::Portable && !sizes.is_empty() => {
            nested(dtypes, sizes.len(), tensors, cells)
        }
        // Parquet readers fail on fixed-size lists of nothing.
        Some(dims) if !dims.contains(&0) => fixed(dtypes, dims, tensors, cells),
        _ => variable(dtypes, &sizes, tensors, cells),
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

/// The dtype of some tensors, and that of their column.
#[derive(Clone, Copy)]
struct Dtypes {
    given: DType,
    stored: DType,
}

impl Dtypes {
    const SIZES: Self = Self {
        given: DType::I32,
        stored: DType::I32,
    };
    const INDICES: Self = Self {
        given: DType::I64,
        stored: DType::I64,
    };

    fn join(self, pieces: impl IntoIterator<Item = DynTensor>) -> Result<DynTensor> {
        joined(self.given, pieces)?.cast(self.stored)
    }
}

fn elements(dtypes: Dtypes, pieces: impl IntoIterator<Item = DynTensor>) -> Result<Encoded> {
    Ok(Encoded::new(to_array(dtypes.join(pieces)?, None)?, false))
}

/// A plain list for each axis, of which there is at least one.
fn nested(dtypes: Dtypes, rank: usize, tensors: ByCell, cells: Cells<'_, '_>) -> Result<Encoded> {
    // For each axis, each cell's length and how many lists have it.
    let mut levels = vec![Vec::new(); rank];
    for (tensor, cell) in tensors.iter().zip(cells.cells) {
        let dims = tensor.as_ref().map_or(&[0][..], |tensor| {
            &tensor.dims()[usize::from(cell.rows.is_some())..]
        });
        let mut lists = cell.count();
        for (level, &length) in levels.iter_mut().zip(dims) {
            level.push((length, lists));
            lists = lists.saturating_mul(length);
        }
    }
    in_lists(
        elements(dtypes, tensors.into_iter().flatten())?,
        &levels,
        cells,
    )
}

/// `items` under lists, from the outermost level. Each level has its lengths as [`offsets`] takes them.
fn in_lists(
    mut items: Encoded,
    levels: &[Vec<(usize, usize)>],
    cells: Cells<'_, '_>,
) -> Result<Encoded> {
    for level in levels[1..].iter().rev() {
        items = Encoded::new(
            items.into_list(offsets(level.iter().copied())?, None)?,
            false,
        );
    }
    cells.list(offsets(levels[0].iter().copied())?, items)
}

fn fixed(dtypes: Dtypes, dims: &[usize], tensors: ByCell, cells: Cells<'_, '_>) -> Result<Encoded> {
    let size = element_count(dims)?;
    small(size)?;
    let filled = tensors
        .into_iter()
        .zip(cells.cells)
        .map(|(tensor, cell)| match tensor {
            Some(tensor) => Ok(tensor),
            None => DynTensor::zeros(dtypes.given, [cell.count(), size]),
        });
    let pieces = filled.collect::<Result<Vec<_>>>()?;
    if dims.is_empty() {
        return Ok(cells.column(to_array(dtypes.join(pieces)?, cells.nulls()?)?));
    }
    let Encoded { field, array } =
        cells.column(elements(dtypes, pieces)?.into_fixed_list(size, cells.nulls()?)?);
    Ok(Encoded {
        field: fixed_shape(field, dims),
        array,
    })
}

fn variable(
    dtypes: Dtypes,
    sizes: &[Option<usize>],
    tensors: ByCell,
    cells: Cells<'_, '_>,
) -> Result<Encoded> {
    // Filler is as small as the uniform sizes allow.
    let filler = DimVec::from_fn(sizes.len(), |axis| sizes[axis].unwrap_or(0));
    let rows = tensors
        .iter()
        .zip(cells.cells)
        .map(|(tensor, cell)| match tensor {
            Some(tensor) => (
                &tensor.dims()[usize::from(cell.rows.is_some())..],
                cell.count(),
            ),
            None => (&*filler, cell.count()),
        });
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
    let shape =
        elements(Dtypes::SIZES, [DynTensor::flat(shapes)])?.into_fixed_list(sizes.len(), None)?;
    let data = elements(dtypes, tensors.into_iter().flatten())?.into_list(offsets, None)?;
    let children = vec![
        ("data", Encoded::new(data, false)),
        ("shape", Encoded::new(shape, false)),
    ];
    let Encoded { field, array } = cells.structure(children)?;
    // pyarrow refuses a whole file in which this type holds strings.
    let field = if dtypes.stored == DType::String {
        field
    } else {
        variable_shape(field, sizes)
    };
    Ok(Encoded { field, array })
}

/// A list for the rows and for each ragged axis, then one for each dense axis, of a fixed size unless portable.
fn ragged(
    column: &TensorColumn,
    dtypes: Dtypes,
    sizes: &[Option<usize>],
    cells: Cells<'_, '_>,
    style: Style,
) -> Result<Encoded> {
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
    for cell in cells.cells {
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
    let mut items = elements(dtypes, pieces)?;
    if style == Style::Portable {
        check_dense_axes_are_kept(column, depth)?;
        for size in inner {
            levels.push(vec![(size, lists)]);
            lists *= size;
        }
    } else {
        for &size in inner.iter().rev() {
            items = Encoded::new(items.into_fixed_list(size, None)?, false);
        }
    }
    in_lists(items, &levels, cells)
}

/// The three parts as lists. The cells are single rows: a batch of these is unstacked first.
fn sparse(dtypes: Dtypes, cells: Cells<'_, '_>) -> Result<Encoded> {
    let all = cells.cells.iter().map(parts).collect::<Result<Vec<_>>>()?;
    let part = |index: usize| all.iter().filter_map(move |parts| parts.get(index));
    let list = |index: usize, items: Encoded| {
        let lengths = all
            .iter()
            .map(|parts| (parts.get(index).map_or(0, |part| part.dims()[0]), 1));
        Ok::<_, crate::Error>(Encoded::new(
            items.into_list(offsets(lengths)?, None)?,
            false,
        ))
    };
    let ranks = offsets(part(0).map(|indices| (indices.dims()[1], indices.dims()[0])))?;
    let coordinates = elements(Dtypes::INDICES, part(0).cloned())?.into_list(ranks, None)?;
    cells.structure(vec![
        ("indices", list(0, Encoded::new(coordinates, false))?),
        ("values", list(1, elements(dtypes, part(1).cloned())?)?),
        (
            "dense_shape",
            list(2, elements(Dtypes::INDICES, part(2).cloned())?)?,
        ),
    ])
}
