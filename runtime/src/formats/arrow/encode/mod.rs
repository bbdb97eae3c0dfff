//! Values to Arrow arrays, a column at a time. A schema is what no values encode to, so the two
//! agree.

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
use self::cells::{Cells, EncodedArray};
pub(super) use self::fit::fit;
pub(super) use self::style::Style;
use super::elements::offsets;
use super::foreign::{failure, shared};
use super::metadata::versioned;
use super::plan::{Child, Column, TAG};
use crate::base::error::{Result, bail};
use crate::base::path::OwnedSegment;
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::field::Node;
use crate::tensor::{DynTensor, reserve};

pub(super) fn schema(root: &Column, style: Style) -> Result<SchemaRef> {
    Ok(versioned(table(root, Vec::new(), style)?.into_parts().0).into())
}

/// The nodes have passed [`fit`].
pub(super) fn record_batch(
    root: &Column,
    schema: &SchemaRef,
    cells: Vec<Cell<'_>>,
    style: Style,
) -> Result<RecordBatch> {
    RecordBatch::try_new(schema.clone(), table(root, cells, style)?.into_parts().1).map_err(failure)
}

fn table(root: &Column, cells: Vec<Cell<'_>>, style: Style) -> Result<StructArray> {
    let table = encode(root, &Cells::required(cells, style))?;
    Ok(table.array.as_struct().clone())
}

fn encode(column: &Column, cells: &Cells<'_>) -> Result<EncodedArray> {
    let Some(axis) = column.row_axis() else {
        return contents(column, cells);
    };
    let copies = axis.is_whole().then(|| cells.repeated()).transpose()?;
    let mut encoded = contents(column, copies.as_ref().unwrap_or(cells))?;
    axis.write_on(&mut encoded.field);
    Ok(encoded)
}

fn contents(column: &Column, cells: &Cells<'_>) -> Result<EncodedArray> {
    match column {
        Column::Struct(group) if column.is_struct() => {
            let fields = fields(column, cells, false)?;
            cells
                .structure(fields)
                .map_err(|error| error.in_type(&group.declaration.name))
        }
        // Parquet has no empty struct, and Spark no column of nulls.
        Column::Nothing | Column::Struct(_) => {
            cells.scalars(DynTensor::flat(cells.spread(|_| Some(true))?))
        }
        Column::Static(ty) => statics(*ty, cells),
        Column::Shape(_) => shapes(cells),
        Column::Tensor(column) => tensors::encode(column, cells),
        Column::Union(_) => union(column, cells),
        Column::Wrapped(member) => cells.structure(children(member, cells)?),
        Column::List { item, is_rows } => list(item, *is_rows, cells),
        Column::Map(key, value) => map(*key, value, cells),
        Column::Option(inner) => {
            let content = |node| match node {
                Node::Option(Some(content)) => Some(content.__node()),
                _ => None,
            };
            encode(inner, &cells.map(true, content))
        }
    }
}

/// The children of an Arrow struct, with their names.
type NamedArrays<'c> = Vec<(&'c str, EncodedArray)>;

/// What a member adds to its parent: itself, or else its fields.
fn children<'c>(member: &'c Child, cells: &Cells<'_>) -> Result<NamedArrays<'c>> {
    match &member.name {
        Some(name) => Ok(vec![(name, encode(&member.column, cells)?)]),
        None => fields(&member.column, cells, cells.nullable),
    }
}

fn fields<'c>(column: &'c Column, cells: &Cells<'_>, nullable: bool) -> Result<NamedArrays<'c>> {
    let mut all = Vec::new();
    if let Column::Struct(group) = column {
        for (index, member) in group.members.iter().enumerate() {
            let field = cells.map(nullable, |node| Some(node.as_record()?.field(index)));
            let locate = |error| group.declaration.locate(group.variant, index, error);
            all.extend(children(member, &field).map_err(locate)?);
        }
    }
    Ok(all)
}

fn union(column: &Column, cells: &Cells<'_>) -> Result<EncodedArray> {
    let tag = |node: Node<'_>| {
        let record = node.as_record()?;
        let name = &record.declaration().variants[record.variant].name;
        Some(Node::Static(StaticType::String, StaticRef::Str(name)))
    };
    let has_only_tags = !column.is_struct();
    let tags = statics(
        StaticType::String,
        &cells.map(cells.nullable && has_only_tags, tag),
    )?;
    if has_only_tags {
        return Ok(tags);
    }
    let mut all = vec![(TAG, tags)];
    for (index, variant) in column.members().iter().enumerate() {
        let chosen = cells.map(true, |node| {
            (node.as_record()?.variant == index).then_some(node)
        });
        all.extend(children(variant, &chosen)?);
    }
    cells.structure(all)
}

/// The items of every row's list, row after row, and the lists' offsets.
fn items<'a>(
    cells: &Cells<'a>,
    items_of: impl Fn(Node<'a>) -> Vec<Node<'a>>,
) -> Result<(OffsetBuffer<i32>, Cells<'a>)> {
    let list_of = |cell: &Cell<'a>| cell.node.map(&items_of).unwrap_or_default();
    let lists = Vec::from_iter(cells.cells.iter().map(|cell| (list_of(cell), cell)));
    let offsets = offsets(
        lists
            .iter()
            .map(|(nodes, cell)| (nodes.len(), cell.count())),
    )?;
    let mut items = reserve(offsets.last() as usize)?;
    for (nodes, cell) in lists {
        let mut add =
            |cell: &Cell<'a>| items.extend(nodes.iter().map(|&node| cell.with_node(Some(node))));
        match cell.rows.clone() {
            // The items of a batch take turns in the column: each gives a row, and then the next.
            Some(rows) if nodes.len() > 1 => rows.for_each(|row| {
                add(&Cell {
                    rows: Some(row..row + 1),
                    ..*cell
                })
            }),
            _ => add(cell),
        }
    }
    Ok((offsets, Cells::required(items, cells.style)))
}

/// As [`items`], for a `Vec` whose length is the rows: each row has its own share of the entries.
fn row_entries<'a>(cells: &Cells<'a>) -> Result<(OffsetBuffer<i32>, Cells<'a>)> {
    let (mut lengths, mut entries) = (Vec::new(), Vec::new());
    for cell in &cells.cells {
        let Some(Node::Sequence(all)) = cell.node else {
            lengths.push((0, cell.count()));
            continue;
        };
        let rows = cell.rows.clone().unwrap_or(0..1);
        let per_row = all.count().checked_div(cell.batch_len).unwrap_or(0);
        lengths.push((per_row, rows.len()));
        let own = rows.start * per_row..rows.end * per_row;
        entries.extend(own.map(|index| Cell::of_row(all.item(index))));
    }
    Ok((
        offsets(lengths.iter().copied())?,
        Cells::required(entries, cells.style),
    ))
}

fn encode_items(item: &Column, items: &Cells<'_>) -> Result<EncodedArray> {
    encode(item, items).map_err(|error| error.under(OwnedSegment::Every))
}

fn list(item: &Column, is_rows: bool, cells: &Cells<'_>) -> Result<EncodedArray> {
    let items_of = |node| match node {
        Node::Sequence(items) => (0..items.count()).map(|index| items.item(index)).collect(),
        _ => Vec::new(),
    };
    let (offsets, items) = if is_rows {
        row_entries(cells)?
    } else {
        items(cells, items_of)?
    };
    cells.column(|nulls| encode_items(item, &items)?.in_lists(offsets, nulls))
}

fn map(key: StaticType, value: &Column, cells: &Cells<'_>) -> Result<EncodedArray> {
    let entries = |node| match node {
        Node::Map(map) => map.entries().into_iter(),
        _ => Default::default(),
    };
    let key_node = |(found, _)| match found {
        KeyRef::Int(number) => Node::Static(key, StaticRef::Int(number)),
        KeyRef::Str(text) => Node::Static(key, StaticRef::Str(text)),
    };
    let (offsets, keys) = items(cells, |node| entries(node).map(key_node).collect())?;
    let (_, values) = items(cells, |node| {
        entries(node).map(|(_, value)| value).collect()
    })?;
    let pairs = keys.structure(vec![
        ("key", statics(key, &keys)?),
        ("value", encode_items(value, &values)?),
    ])?;
    cells.column(|nulls| {
        // Hugging Face's `datasets` has no map type.
        if cells.style == Style::Portable {
            return pairs.in_lists(offsets, nulls);
        }
        let (field, pairs) = pairs.named("entries");
        let map = MapArray::try_new(field, offsets, pairs.as_struct().clone(), nulls, false);
        shared(map).map(EncodedArray::new)
    })
}

fn statics(ty: StaticType, cells: &Cells<'_>) -> Result<EncodedArray> {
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
    let elements = match ty {
        StaticType::String => return cells.texts(column!(Str(text) => Some(text))),
        StaticType::DType => return cells.texts(column!(DType(dtype) => Some(dtype.name()))),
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
    cells.scalars(elements)
}

/// `struct<dims: list<int64>>`, where a null list is an unknown rank and a null size an unknown
/// size.
fn shapes(cells: &Cells<'_>) -> Result<EncodedArray> {
    let shapes = cells.for_each_row(|cell| match cell.node {
        Some(Node::Shape(shape)) => fit::stored_dims(shape, cell.rows.is_some()),
        _ => Ok(None),
    })?;
    let offsets = offsets(
        shapes
            .iter()
            .map(|dims| (dims.as_ref().map_or(0, Vec::len), 1)),
    )?;
    let sizes: Int64Array = shapes.iter().flatten().flatten().collect();
    let known = shapes.iter().map(Option::is_some).collect();
    let dims = EncodedArray::new(Arc::new(sizes))
        .nullable(true)
        .in_lists(offsets, Some(known))?;
    cells.structure(vec![("dims", dims.nullable(true))])
}
