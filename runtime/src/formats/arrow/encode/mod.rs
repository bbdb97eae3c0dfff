//! Values to Arrow arrays, a column at a time. A schema is what no values encode to, so the two agree.

mod cells;
mod fit;
mod style;
mod tensors;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Int64Array, MapArray, RecordBatch, StructArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::SchemaRef;

pub(super) use self::cells::Cell;
use self::cells::{Cells, Encoded};
pub(super) use self::fit::fit;
pub(super) use self::style::Style;
use super::elements::{offsets, text_array, to_array};
use super::foreign::failure;
use super::metadata::versioned;
use super::plan::{Column, Group, TAG, VALUE};
use super::row_axis::RowAxis;
use crate::base::error::{Error, Result, bail};
use crate::base::path::Segment;
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::field::Node;
use crate::tensor::{DynTensor, reserve};

pub(super) fn schema(root: &Column, style: Style) -> Result<SchemaRef> {
    Ok(Arc::new(versioned(table(root, &[], style)?.into_parts().0)))
}

/// The nodes have passed [`fit`].
pub(super) fn record_batch(
    root: &Column,
    schema: &SchemaRef,
    cells: &[Cell<'_>],
    style: Style,
) -> Result<RecordBatch> {
    RecordBatch::try_new(schema.clone(), table(root, cells, style)?.into_parts().1).map_err(failure)
}

fn table(root: &Column, cells: &[Cell<'_>], style: Style) -> Result<StructArray> {
    let cells = Cells::required(cells);
    let mut table = encode(root, cells, style)?;
    if !root.is_table() {
        table = cells.structure(vec![(VALUE, table)])?;
    }
    Ok(table.array.as_struct().clone())
}

fn encode(column: &Column, cells: Cells<'_, '_>, style: Style) -> Result<Encoded> {
    let Some(axis) = column.row_axis() else {
        return contents(column, cells, style);
    };
    let mut encoded = match axis {
        RowAxis::Nowhere { .. } => contents(
            column,
            Cells {
                cells: &cells.repeated()?,
                ..cells
            },
            style,
        )?,
        _ => contents(column, cells, style)?,
    };
    axis.write_on(&mut encoded.field);
    Ok(encoded)
}

fn contents(column: &Column, cells: Cells<'_, '_>, style: Style) -> Result<Encoded> {
    match column {
        Column::Struct(group) if !group.is_void() => structure(group, cells, style),
        // Parquet has no empty struct, and Spark no column of nulls.
        Column::Nothing | Column::Struct(_) => Ok(cells.column(to_array(
            DynTensor::flat(cells.spread(|_| Some(true))?),
            cells.nulls()?,
        )?)),
        Column::Static(ty) => statics(*ty, cells),
        Column::Shape(_) => shapes(cells),
        Column::Tensor(column) => tensors::encode(column, cells, style),
        Column::Union(groups) => union(groups, cells, style),
        Column::List { item, is_rows } => list(item, *is_rows, cells, style),
        Column::Map(key, value) => map(*key, value, cells, style),
        Column::Option(inner) => {
            let some = cells.map(|node| {
                if let Node::Option(inner) = node {
                    Some(inner?.__node())
                } else {
                    None
                }
            });
            let some = Cells {
                cells: &some,
                nullable: true,
            };
            match **inner {
                Column::Option(_) => some.structure(vec![(VALUE, encode(inner, some, style)?)]),
                _ => encode(inner, some, style),
            }
        }
    }
}

fn structure(group: &Group, cells: Cells<'_, '_>, style: Style) -> Result<Encoded> {
    let mut children = Vec::new();
    members(group, Cells::required(cells.cells), style, &mut children)?;
    cells
        .structure(children)
        .map_err(|error| error.in_type(&group.declaration.name))
}

fn members<'g>(
    group: &'g Group,
    cells: Cells<'_, '_>,
    style: Style,
    out: &mut Vec<(&'g str, Encoded)>,
) -> Result<()> {
    group
        .members
        .iter()
        .enumerate()
        .try_for_each(|(index, member)| {
            let field = cells.map(|node| {
                if let Node::Record(record) = node {
                    Some(record.field(index))
                } else {
                    None
                }
            });
            let field = Cells {
                cells: &field,
                ..cells
            };
            let outcome = match (&member.name, &member.column) {
                (Some(name), column) => {
                    encode(column, field, style).map(|encoded| out.push((name, encoded)))
                }
                (None, Column::Struct(inner)) => members(inner, field, style, out),
                (None, _) => Ok(()),
            };
            outcome.map_err(|error| group.declaration.locate(group.variant, index, error))
        })
}

fn union(groups: &[Group], cells: Cells<'_, '_>, style: Style) -> Result<Encoded> {
    let variant = |node| {
        if let Node::Record(record) = node {
            Some(record.variant)
        } else {
            None
        }
    };
    let tags = cells.spread(|node| Some(groups[variant(node)?].name().as_str()))?;
    if groups.iter().all(Group::is_void) {
        return Ok(cells.column(text_array(&tags, cells.nulls()?)?));
    }
    let mut children = vec![(TAG, Encoded::new(text_array(&tags, None)?, false))];
    for group in groups.iter().filter(|group| !group.is_void()) {
        let chosen = cells.map(|node| (variant(node) == Some(group.variant)).then_some(node));
        let chosen = Cells {
            cells: &chosen,
            nullable: true,
        };
        if group.is_newtype() {
            members(group, chosen, style, &mut children)?;
        } else {
            children.push((group.name(), structure(group, chosen, style)?));
        }
    }
    cells.structure(children)
}

/// The items of every row's list, row after row, and the lists' offsets.
fn items<'a>(
    cells: Cells<'a, '_>,
    items_of: impl Fn(Node<'a>) -> Vec<Node<'a>>,
) -> Result<(OffsetBuffer<i32>, Vec<Cell<'a>>)> {
    let lists: Vec<_> = cells
        .cells
        .iter()
        .map(|cell| (cell.node.map(&items_of).unwrap_or_default(), cell))
        .collect();
    let offsets = offsets(
        lists
            .iter()
            .map(|(nodes, cell)| (nodes.len(), cell.count())),
    )?;
    let mut items = reserve(offsets.last() as usize)?;
    for &(ref nodes, cell) in &lists {
        match (&cell.rows, &**nodes) {
            (None, _) | (_, [] | [_]) => {
                items.extend(nodes.iter().map(|&node| Cell {
                    node: Some(node),
                    ..cell.clone()
                }));
            }
            (Some(rows), _) => items.extend(rows.clone().flat_map(|row| {
                nodes.iter().map(move |&node| Cell {
                    node: Some(node),
                    rows: Some(row..row + 1),
                    ..*cell
                })
            })),
        }
    }
    Ok((offsets, items))
}

/// As [`items`], for a `Vec` whose length is the rows: each row has its own share of the entries.
fn row_entries<'a>(cells: Cells<'a, '_>) -> Result<(OffsetBuffer<i32>, Vec<Cell<'a>>)> {
    let (mut lengths, mut entries) = (Vec::new(), Vec::new());
    for cell in cells.cells {
        let Some(Node::Sequence(all)) = cell.node else {
            lengths.push((0, cell.count()));
            continue;
        };
        let rows = cell.rows.clone().unwrap_or(0..1);
        let per_row = all.count().checked_div(cell.batch_len).unwrap_or(0);
        lengths.push((per_row, rows.len()));
        entries.extend(
            (rows.start * per_row..rows.end * per_row).map(|index| Cell::of_row(all.item(index))),
        );
    }
    Ok((offsets(lengths.iter().copied())?, entries))
}

fn in_every(error: Error) -> Error {
    error.under(Segment::Every)
}

fn list(item: &Column, is_rows: bool, cells: Cells<'_, '_>, style: Style) -> Result<Encoded> {
    let items_of = |node| match node {
        Node::Sequence(items) => (0..items.count()).map(|index| items.item(index)).collect(),
        _ => Vec::new(),
    };
    let (offsets, items) = if is_rows {
        row_entries(cells)?
    } else {
        items(cells, items_of)?
    };
    cells.list(
        offsets,
        encode(item, Cells::required(&items), style).map_err(in_every)?,
    )
}

fn map(key: StaticType, value: &Column, cells: Cells<'_, '_>, style: Style) -> Result<Encoded> {
    let entries = |node| {
        if let Node::Map(map) = node {
            map.entries()
        } else {
            Vec::new()
        }
    };
    let key_node = |(found, _)| match found {
        KeyRef::Int(number) => Node::Static(key, StaticRef::Int(number)),
        KeyRef::Str(text) => Node::Static(key, StaticRef::Str(text)),
    };
    let (offsets, keys) = items(cells, |node| {
        entries(node).into_iter().map(key_node).collect()
    })?;
    let (_, values) = items(cells, |node| {
        entries(node).into_iter().map(|(_, value)| value).collect()
    })?;
    let (keys, values) = (Cells::required(&keys), Cells::required(&values));
    let pairs = vec![
        ("key", statics(key, keys)?),
        ("value", encode(value, values, style).map_err(in_every)?),
    ];
    let pairs = keys.structure(pairs)?;
    // Hugging Face's `datasets` has no map type.
    if style == Style::Portable {
        return cells.list(offsets, pairs);
    }
    let (field, pairs) = pairs.named("entries");
    let array = MapArray::try_new(
        field,
        offsets,
        pairs.as_struct().clone(),
        cells.nulls()?,
        false,
    );
    Ok(cells.column(Arc::new(array.map_err(failure)?)))
}

fn statics(ty: StaticType, cells: Cells<'_, '_>) -> Result<Encoded> {
    macro_rules! column {
        ($kind:ident($value:ident) => $element:expr) => {
            cells.spread(|node| match node {
                Node::Static(_, StaticRef::$kind($value)) => $element,
                _ => None,
            })?
        };
    }
    macro_rules! integers {
        ($ty:ty) => {
            DynTensor::flat(column!(Int(number) => number.to::<$ty>()))
        };
    }
    let texts = |texts: Vec<&str>| Ok(cells.column(text_array(&texts, cells.nulls()?)?));
    let elements = match ty {
        StaticType::String => return texts(column!(Str(text) => Some(text))),
        StaticType::DType => return texts(column!(DType(dtype) => Some(dtype.name()))),
        StaticType::Char => DynTensor::flat(column!(Char(letter) => Some(letter.to_string()))),
        StaticType::Bool => DynTensor::flat(column!(Bool(flag) => Some(flag))),
        StaticType::F32 => DynTensor::flat(column!(F32(number) => Some(number))),
        StaticType::F64 => DynTensor::flat(column!(F64(number) => Some(number))),
        StaticType::I8 => integers!(i8),
        StaticType::I16 => integers!(i16),
        StaticType::I32 => integers!(i32),
        StaticType::I64 | StaticType::Isize => integers!(i64),
        StaticType::U8 => integers!(u8),
        StaticType::U16 => integers!(u16),
        StaticType::U32 => integers!(u32),
        StaticType::U64 | StaticType::Usize => integers!(u64),
        StaticType::I128 | StaticType::U128 | StaticType::Unit | StaticType::Opaque => {
            bail!(Unsupported, "Arrow has no type for {}", ty.name())
        }
    };
    Ok(cells.column(to_array(elements, cells.nulls()?)?))
}

/// `struct<dims: list<int64>>`, where a null list is an unknown rank and a null size an unknown size.
fn shapes(cells: Cells<'_, '_>) -> Result<Encoded> {
    let mut shapes = reserve(cells.count())?;
    for cell in cells.cells {
        let dims = match cell.node {
            Some(Node::Shape(shape)) => fit::stored_dims(shape, cell.rows.is_some())?,
            _ => None,
        };
        shapes.extend(std::iter::repeat_n(dims, cell.count()));
    }
    let offsets = offsets(
        shapes
            .iter()
            .map(|dims| (dims.as_ref().map_or(0, Vec::len), 1)),
    )?;
    let sizes: Int64Array = shapes.iter().flatten().flatten().collect();
    let known = shapes.iter().map(Option::is_some).collect();
    let dims = Encoded::new(Arc::new(sizes), true).into_list(offsets, Some(known))?;
    cells.structure(vec![("dims", Encoded::new(dims, true))])
}
