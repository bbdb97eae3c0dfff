//! What goes into one column: a node for each row, or one batched node for many.

use std::iter::repeat_n;
use std::ops::Range;

use arrow_array::{Array, ArrayRef, FixedSizeListArray, ListArray, StructArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::{Field, FieldRef};

use super::style::Style;
use crate::base::error::{Result, bail};
use crate::base::text::{brief, first_repeated};
use crate::field::Node;
use crate::formats::arrow::elements::{small, text_array, to_array};
use crate::formats::arrow::foreign::shared;
use crate::formats::arrow::memory::total;
use crate::tensor::{DynTensor, reserve};

#[derive(Clone)]
pub(crate) struct Cell<'a> {
    /// `None` is a null, or filler under a parent's null.
    pub(super) node: Option<Node<'a>>,
    /// The rows to take of a batched node; `None` if the node is one row.
    pub(super) rows: Option<Range<usize>>,
    /// How many rows the batched node has.
    pub(super) batch_len: usize,
}

impl<'a> Cell<'a> {
    pub(crate) fn of_row(node: Node<'a>) -> Self {
        Self {
            node: Some(node),
            rows: None,
            batch_len: 1,
        }
    }

    pub(crate) fn of_batch(node: Node<'a>, batch_len: usize) -> Self {
        Self {
            node: Some(node),
            rows: Some(0..batch_len),
            batch_len,
        }
    }

    pub(super) fn count(&self) -> usize {
        self.rows.as_ref().map_or(1, Range::len)
    }

    /// The same rows of another node.
    pub(super) fn with_node(&self, node: Option<Node<'a>>) -> Self {
        Self {
            node,
            ..self.clone()
        }
    }
}

/// The cells of one column.
pub(super) struct Cells<'a> {
    pub(super) cells: Vec<Cell<'a>>,
    /// If not, an absent node gets filler: some readers refuse even a hidden null in such a column.
    pub(super) nullable: bool,
    pub(super) style: Style,
}

impl<'a> Cells<'a> {
    pub(super) fn required(cells: Vec<Cell<'a>>, style: Style) -> Self {
        Self {
            cells,
            nullable: false,
            style,
        }
    }

    pub(super) fn count(&self) -> usize {
        total(self.cells.iter().map(Cell::count))
    }

    /// The same rows, each with one child of its node.
    pub(super) fn map(&self, nullable: bool, child: impl Fn(Node<'a>) -> Option<Node<'a>>) -> Self {
        let cells = self
            .cells
            .iter()
            .map(|cell| cell.with_node(cell.node.and_then(&child)));
        Self {
            cells: cells.collect(),
            nullable,
            ..*self
        }
    }

    /// A cell for each row, with the whole of its node.
    pub(super) fn repeated(&self) -> Result<Self> {
        let cells = self.for_each_row(|cell| {
            Ok(Cell {
                rows: None,
                ..cell.clone()
            })
        })?;
        Ok(Self { cells, ..*self })
    }

    /// Each cell's item, once for each of its rows.
    pub(super) fn for_each_row<T: Clone>(
        &self,
        item: impl Fn(&Cell<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = reserve(self.count())?;
        for cell in &self.cells {
            items.extend(repeat_n(item(cell)?, cell.count()));
        }
        Ok(items)
    }

    /// One item for each row, which is the default where `item` has none.
    pub(super) fn spread<T: Clone + Default>(
        &self,
        item: impl Fn(Node<'a>) -> Option<T>,
    ) -> Result<Vec<T>> {
        self.for_each_row(|cell| Ok(cell.node.and_then(&item).unwrap_or_default()))
    }

    fn nulls(&self) -> Result<Option<NullBuffer>> {
        if !self.nullable || self.cells.iter().all(|cell| cell.node.is_some()) {
            return Ok(None);
        }
        let bits = reserve::<u8>(self.count().div_ceil(8))?;
        let mut valid = BooleanBufferBuilder::new_from_buffer(bits.into(), 0);
        for cell in &self.cells {
            valid.append_n(cell.count(), cell.node.is_some());
        }
        Ok(Some(valid.finish().into()))
    }

    /// The column that `make` builds with the cells' nulls.
    pub(super) fn column(
        &self,
        make: impl FnOnce(Option<NullBuffer>) -> Result<EncodedArray>,
    ) -> Result<EncodedArray> {
        Ok(make(self.nulls()?)?.nullable(self.nullable))
    }

    pub(super) fn scalars(&self, elements: DynTensor) -> Result<EncodedArray> {
        self.column(|nulls| to_array(elements, nulls).map(EncodedArray::new))
    }

    pub(super) fn texts(&self, texts: Vec<&str>) -> Result<EncodedArray> {
        self.column(|nulls| text_array(&texts, nulls).map(EncodedArray::new))
    }

    pub(super) fn structure(&self, children: Vec<(&str, EncodedArray)>) -> Result<EncodedArray> {
        if let Some(name) = first_repeated(children.iter().map(|&(name, _)| name)) {
            bail!(
                Unsupported,
                "two fields would share the column {:?}; rename one",
                brief(name)
            );
        }
        let (fields, arrays): (Vec<_>, _) = children
            .into_iter()
            .map(|(name, child)| child.named(name))
            .unzip();
        self.column(|nulls| {
            let array =
                StructArray::try_new_with_length(fields.into(), arrays, nulls, self.count());
            shared(array).map(EncodedArray::new)
        })
    }
}

/// A finished column, which its parent names.
pub(super) struct EncodedArray {
    pub(super) field: Field,
    pub(super) array: ArrayRef,
}

impl EncodedArray {
    pub(super) fn new(array: ArrayRef) -> Self {
        let field = Field::new_list_field(array.data_type().clone(), false);
        Self { field, array }
    }

    pub(super) fn nullable(mut self, nullable: bool) -> Self {
        self.field.set_nullable(nullable);
        self
    }

    pub(super) fn named(self, name: &str) -> (FieldRef, ArrayRef) {
        (self.field.with_name(name).into(), self.array)
    }

    pub(super) fn in_lists(
        self,
        offsets: OffsetBuffer<i32>,
        nulls: Option<NullBuffer>,
    ) -> Result<Self> {
        shared(ListArray::try_new(
            self.field.into(),
            offsets,
            self.array,
            nulls,
        ))
        .map(Self::new)
    }

    /// `size` is not zero.
    pub(super) fn in_fixed_lists(self, size: usize, nulls: Option<NullBuffer>) -> Result<Self> {
        let lists = FixedSizeListArray::try_new(self.field.into(), small(size)?, self.array, nulls);
        shared(lists).map(Self::new)
    }
}
