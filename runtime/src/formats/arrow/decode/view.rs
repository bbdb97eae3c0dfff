//! A plan matched with the arrays of one record batch, so that reading a row looks up no name.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::NullBuffer;

use super::arrays::{Plain, ShapeLists};
use super::tensors::TensorView;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::Name;
use crate::formats::arrow::elements::text_bytes;
use crate::formats::arrow::memory::total;
use crate::formats::arrow::nested::{Offsets, key_position};
use crate::formats::arrow::plan::{Child, Column, TAG};
use crate::formats::arrow::row_axis::RowAxis;

pub(super) struct ColumnView {
    pub(super) nulls: Option<NullBuffer>,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Nothing,
    Static(Plain),
    Shape(RowAxis, ShapeLists),
    Tensor(Box<TensorView>),
    Struct(Vec<ColumnView>),
    Union {
        tags: Plain,
        variants: Vec<ColumnView>,
    },
    List {
        offsets: Offsets,
        items: Box<ColumnView>,
        is_rows: bool,
    },
    Map {
        offsets: Offsets,
        keys: Plain,
        values: Box<ColumnView>,
    },
    Option(Box<ColumnView>),
    /// There is no column of this name.
    Missing(Name),
    /// The column cannot hold this. It is an error for the first row that needs it, which no row
    /// does under a column of nulls or of empty lists, whose type a writer may not know.
    Unfit(Error),
}

/// Makes the views of one table.
#[derive(Clone, Copy)]
pub(super) struct ViewBinder {
    /// Whether extype wrote the table, so that each column says where its rows were cut from.
    pub(super) is_ours: bool,
}

impl ViewBinder {
    pub(super) fn bind(self, column: &Column, plain: &Plain) -> ColumnView {
        match column {
            // Other tools have a plain column for what has one entry in each row. A null is then
            // the entry's.
            Column::List {
                item,
                is_rows: true,
            } if !matches!(plain.as_list(), Ok(Some(_))) => {
                let items = self.bind(item, plain).into();
                ColumnView::new(
                    None,
                    Ok(Kind::List {
                        offsets: Offsets::Fixed(1),
                        items,
                        is_rows: true,
                    }),
                )
            }
            Column::Wrapped(member) => self.member(member, Some(plain)),
            _ => ColumnView::new(plain.nulls.clone(), self.kind(column, plain)),
        }
    }

    fn kind(self, column: &Column, plain: &Plain) -> Result<Kind> {
        if let Some(axis) = column.row_axis() {
            axis.check(&plain.field, self.is_ours)?;
        }
        Ok(match column {
            Column::Nothing => Kind::Nothing,
            Column::Static(_) => Kind::Static(plain.clone()),
            Column::Shape(axis) => Kind::Shape(*axis, ShapeLists::new(plain.child("dims")?)?),
            Column::Tensor(column) => Kind::Tensor(TensorView::bind(column, plain)?.into()),
            Column::Struct(_) | Column::Wrapped(_) => self.members(column, Some(plain))?,
            Column::Union(variants) => {
                // An enum without fields is stored as its tags alone, and may gain fields later.
                let parent = plain.array.as_struct_opt().map(|_| plain);
                let tags = parent.map_or_else(|| Ok(plain.clone()), |parent| parent.child(TAG))?;
                Kind::Union {
                    tags,
                    variants: variants
                        .iter()
                        .map(|variant| self.variant(variant, parent))
                        .collect(),
                }
            }
            &Column::List { ref item, is_rows } => {
                let (offsets, items) = plain.list()?;
                Kind::List {
                    offsets,
                    items: self.bind(item, &items).into(),
                    is_rows,
                }
            }
            Column::Map(_, value) => {
                let not_a_map = || plain.unexpected(ErrorKind::Structure, "a map");
                let (offsets, pairs) = plain.as_list()?.ok_or_else(not_a_map)?;
                let pairs = pairs.array.as_struct_opt();
                let pairs =
                    pairs.filter(|pairs| pairs.num_columns() == 2 && pairs.null_count() == 0);
                let pairs = pairs.ok_or_else(not_a_map)?;
                let key = key_position(pairs.fields());
                let part = |at: usize| Plain::new(&pairs.fields()[at], pairs.column(at));
                Kind::Map {
                    offsets,
                    keys: part(key)?,
                    values: self.bind(value, &part(1 - key)?).into(),
                }
            }
            Column::Option(inner) => Kind::Option(self.bind(inner, plain).into()),
        })
    }

    /// A variant without a column lacks that of each field, which may have a default.
    fn variant(self, variant: &Child, union: Option<&Plain>) -> ColumnView {
        let view = self.member(variant, union);
        match view.kind {
            Kind::Missing(_) => ColumnView::new(None, self.members(&variant.column, None)),
            _ => view,
        }
    }

    fn members(self, column: &Column, parent: Option<&Plain>) -> Result<Kind> {
        if let Some(parent) = parent
            && parent.array.as_struct_opt().is_none()
            && column.is_struct()
        {
            return Err(parent.unexpected(ErrorKind::Structure, "a struct"));
        }
        let members = column.members().iter();
        Ok(Kind::Struct(
            members.map(|member| self.member(member, parent)).collect(),
        ))
    }

    fn member(self, member: &Child, parent: Option<&Plain>) -> ColumnView {
        let kind = match (&member.name, &member.column) {
            (None, Column::Nothing) => Ok(Kind::Nothing),
            (None, flattened) => self.members(flattened, parent),
            (Some(name), column) => {
                match parent.map_or(Ok(None), |parent| {
                    find_by_any_name(parent, name, member.aliases)
                }) {
                    Ok(Some(child)) => return self.bind(column, &child),
                    other => other.map(|_| Kind::Missing(name.clone())),
                }
            }
        };
        ColumnView::new(None, kind)
    }
}

/// The child that has the name or one of the aliases.
fn find_by_any_name(parent: &Plain, name: &str, aliases: &[&str]) -> Result<Option<Plain>> {
    let mut found = parent.find(name)?;
    for alias in aliases {
        match (&found, parent.find(alias)?) {
            (Some(first), Some(_)) => {
                let first = first.field.name();
                bail!(
                    Structure,
                    "expected one column for the field, found {first:?} and {alias:?}"
                )
            }
            (None, aliased) => found = aliased,
            (Some(_), None) => {}
        }
    }
    Ok(found)
}

impl ColumnView {
    fn new(nulls: Option<NullBuffer>, kind: Result<Kind>) -> Self {
        Self {
            nulls,
            kind: kind.unwrap_or_else(Kind::Unfit),
        }
    }

    /// The heap that the static strings and the keys of some entries take, once they are built.
    pub(super) fn static_bytes(&self, entries: Range<usize>) -> usize {
        match &self.kind {
            Kind::Static(plain) => text_bytes(&plain.array, entries),
            Kind::Struct(parts)
            | Kind::Union {
                variants: parts, ..
            } => total(parts.iter().map(|part| part.static_bytes(entries.clone()))),
            Kind::List { offsets, items, .. } => items.static_bytes(offsets.span(&entries)),
            Kind::Map {
                offsets,
                keys,
                values,
            } => {
                let pairs = offsets.span(&entries);
                total([
                    text_bytes(&keys.array, pairs.clone()),
                    values.static_bytes(pairs),
                ])
            }
            Kind::Option(inner) => inner.static_bytes(entries),
            _ => 0,
        }
    }

    /// Whether the table has no column for this field, or for any part of one that is flattened.
    pub(super) fn is_absent(&self, flattened: bool) -> bool {
        match &self.kind {
            Kind::Missing(_) | Kind::Nothing => true,
            Kind::Struct(members) => {
                flattened && members.iter().all(|member| member.is_absent(true))
            }
            _ => false,
        }
    }
}
