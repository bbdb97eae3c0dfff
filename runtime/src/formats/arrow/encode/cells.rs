//! What goes into one column: a node for each row, or one batched node for many.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, FixedSizeListArray, ListArray, StructArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::{Field, FieldRef};

use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::field::Node;
use crate::formats::arrow::elements::small;
use crate::formats::arrow::foreign::failure;
use crate::tensor::reserve;

#[derive(Clone)]
pub(in crate::formats::arrow) struct Cell<'a> {
    /// `None` is a null, or filler under a parent's null.
    pub(super) node: Option<Node<'a>>,
    /// The rows to take of a batched node; `None` if the node is one row.
    pub(super) rows: Option<Range<usize>>,
    /// How many rows the batched node has.
    pub(super) batch_len: usize,
}

impl<'a> Cell<'a> {
    pub(in crate::formats::arrow) fn of_row(node: Node<'a>) -> Self {
        Self {
            node: Some(node),
            rows: None,
            batch_len: 1,
        }
    }

    pub(in crate::formats::arrow) fn of_batch(node: Node<'a>, batch_len: usize) -> Self {
        Self {
            node: Some(node),
            rows: Some(0..batch_len),
            batch_len,
        }
    }

    pub(super) fn count(&self) -> usize {
        self.rows.as_ref().map_or(1, Range::len)
    }
}

/// The cells of one column.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a, 'b> {
    pub(super) cells: &'b [Cell<'a>],
    /// If not, an absent node gets filler: some readers refuse even a hidden null in such a column.
    pub(super) nullable: bool,
}

impl<'a, 'b> Cells<'a, 'b> {
    pub(super) fn required(cells: &'b [Cell<'a>]) -> Self {
        Self {
            cells,
            nullable: false,
        }
    }

    pub(super) fn count(self) -> usize {
        self.cells
            .iter()
            .fold(0, |count, cell| count.saturating_add(cell.count()))
    }

    /// The same rows, each with one child of its node.
    pub(super) fn map(self, child: impl Fn(Node<'a>) -> Option<Node<'a>>) -> Vec<Cell<'a>> {
        self.cells
            .iter()
            .map(|cell| Cell {
                node: cell.node.and_then(&child),
                ..cell.clone()
            })
            .collect()
    }

    /// A cell for each row, with the whole of its node.
    pub(super) fn repeated(self) -> Result<Vec<Cell<'a>>> {
        let mut rows = reserve(self.count())?;
        for cell in self.cells {
            rows.extend(std::iter::repeat_n(
                Cell {
                    rows: None,
                    ..cell.clone()
                },
                cell.count(),
            ));
        }
        Ok(rows)
    }

    /// One item for each row, which is the default where `item` has none.
    pub(super) fn spread<T: Clone + Default>(
        self,
        item: impl Fn(Node<'a>) -> Option<T>,
    ) -> Result<Vec<T>> {
        let mut items = reserve(self.count())?;
        for cell in self.cells {
            items.extend(std::iter::repeat_n(
                cell.node.and_then(&item).unwrap_or_default(),
                cell.count(),
            ));
        }
        Ok(items)
    }

    pub(super) fn nulls(self) -> Result<Option<NullBuffer>> {
        if !self.nullable || self.cells.iter().all(|cell| cell.node.is_some()) {
            return Ok(None);
        }
        let bits = reserve::<u8>(self.count().div_ceil(8))?;
        let mut valid = BooleanBufferBuilder::new_from_buffer(bits.into(), 0);
        self.cells
            .iter()
            .for_each(|cell| valid.append_n(cell.count(), cell.node.is_some()));
        Ok(Some(valid.finish().into()))
    }

    pub(super) fn column(self, array: ArrayRef) -> Encoded {
        Encoded::new(array, self.nullable)
    }

    pub(super) fn list(self, offsets: OffsetBuffer<i32>, items: Encoded) -> Result<Encoded> {
        Ok(self.column(items.into_list(offsets, self.nulls()?)?))
    }

    pub(super) fn structure(self, children: Vec<(&str, Encoded)>) -> Result<Encoded> {
        let mut names: Vec<&str> = children.iter().map(|&(name, _)| name).collect();
        names.sort_unstable();
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            bail!(
                Unsupported,
                "two fields would share the column {:?}; rename one",
                brief(pair[0])
            );
        }
        let (fields, arrays): (Vec<_>, _) = children
            .into_iter()
            .map(|(name, child)| child.named(name))
            .unzip();
        let array =
            StructArray::try_new_with_length(fields.into(), arrays, self.nulls()?, self.count());
        Ok(self.column(Arc::new(array.map_err(failure)?)))
    }
}

/// A finished column, which its parent names.
pub(super) struct Encoded {
    pub(super) field: Field,
    pub(super) array: ArrayRef,
}

impl Encoded {
    pub(super) fn new(array: ArrayRef, nullable: bool) -> Self {
        Self {
            field: Field::new_list_field(array.data_type().clone(), nullable),
            array,
        }
    }

    pub(super) fn named(self, name: &str) -> (FieldRef, ArrayRef) {
        (self.field.with_name(name).into(), self.array)
    }

    pub(super) fn into_list(
        self,
        offsets: OffsetBuffer<i32>,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        Ok(Arc::new(
            ListArray::try_new(self.field.into(), offsets, self.array, nulls).map_err(failure)?,
        ))
    }

    /// `size` is not zero.
    pub(super) fn into_fixed_list(
        self,
        size: usize,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let list = FixedSizeListArray::try_new(self.field.into(), small(size)?, self.array, nulls);
        Ok(Arc::new(list.map_err(failure)?))
    }
}
