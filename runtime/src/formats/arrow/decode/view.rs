//! A plan matched with the arrays of one record batch, so that reading a row looks up no name.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_buffer::NullBuffer;

use super::arrays::{Offsets, Plain};
use super::tensors::TensorView;
use crate::error::{Error, ErrorKind, Result};
use crate::formats::arrow::elements::text_bytes;
use crate::formats::arrow::memory::total;
use crate::formats::arrow::plan::{Column, Group, TAG, VALUE};
use crate::text::Name;

pub(super) struct View {
    pub(super) nulls: Option<NullBuffer>,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Nothing,
    Static(Plain),
    Shape {
        unknown: Option<NullBuffer>,
        offsets: Offsets,
        sizes: Plain,
    },
    Tensor(Box<TensorView>),
    Struct(Vec<View>),
    Union {
        tags: Plain,
        variants: Vec<View>,
    },
    List(Offsets, Box<View>),
    Map {
        offsets: Offsets,
        keys: Plain,
        values: Box<View>,
    },
    Option(Box<View>),
    /// There is no column of this name.
    Missing(Name),
    /// The column cannot hold this. It is an error for the first row that needs it, which no row does
    /// under a column of nulls or of empty lists, whose type a writer may not know.
    Unfit(Error),
}

impl View {
    pub(super) fn root(root: &Column, table: &Plain) -> Self {
        if root.is_table() { Self::bind(root, table) } else { Self::named(root, VALUE, table) }
    }

    fn new(nulls: Option<NullBuffer>, kind: Result<Kind>) -> Self {
        Self { nulls, kind: kind.unwrap_or_else(Kind::Unfit) }
    }

    fn named(column: &Column, name: &str, parent: &Plain) -> Self {
        match parent.find(name) {
            Ok(Some(child)) => Self::bind(column, &child),
            other => Self::new(None, other.map(|_| Kind::Missing(Name::new(name)))),
        }
    }

    fn bind(column: &Column, plain: &Plain) -> Self {
        Self::new(plain.nulls(), Self::kind(column, plain))
    }

    fn kind(column: &Column, plain: &Plain) -> Result<Kind> {
        Ok(match column {
            Column::Nothing => Kind::Nothing,
            Column::Static(_) => Kind::Static(plain.clone()),
            Column::Shape => {
                let dims = plain.child("dims")?;
                let (offsets, sizes) = dims.list()?;
                Kind::Shape { unknown: dims.nulls(), offsets, sizes }
            }
            Column::Tensor(column) => Kind::Tensor(TensorView::bind(column, plain)?.into()),
            Column::Struct(group) => Self::members(group, Some(plain))?,
            Column::Union(groups) => {
                // An enum without fields is stored as its tags alone, and may gain fields later.
                let parent = plain.array.as_struct_opt().map(|_| plain);
                let tags = parent.map_or_else(|| Ok(plain.clone()), |parent| parent.child(TAG))?;
                Kind::Union {
                    tags,
                    variants: groups.iter().map(|group| Self::variant(group, parent)).collect(),
                }
            }
            Column::List(item) => {
                let (offsets, items) = plain.list()?;
                Kind::List(offsets, Self::bind(item, &items).into())
            }
            Column::Map(_, value) => {
                let not_a_map = || plain.unexpected(ErrorKind::Structure, "a map");
                let (offsets, pairs) = plain.as_list()?.ok_or_else(not_a_map)?;
                let pairs = pairs.array.as_struct_opt().filter(|pairs| pairs.num_columns() == 2);
                let pairs = pairs.filter(|pairs| arrow_array::Array::null_count(*pairs) == 0);
                let pairs = pairs.ok_or_else(not_a_map)?;
                // The names vary with the writer; the order is fixed, unless the names say otherwise.
                let key = usize::from(pairs.fields()[1].name() == "key");
                let part = |at: usize| Plain::new(&pairs.fields()[at], pairs.column(at));
                Kind::Map { offsets, keys: part(key)?, values: Self::bind(value, &part(1 - key)?).into() }
            }
            Column::Option(inner) => Kind::Option(Box::new(match **inner {
                Column::Option(_) => Self::named(inner, VALUE, plain),
                _ => Self::bind(inner, plain),
            })),
        })
    }

    fn variant(group: &Group, union: Option<&Plain>) -> Self {
        match union.filter(|_| !group.is_newtype() && !group.is_void()).map(|union| union.find(group.name()))
        {
            None => Self::new(None, Self::members(group, union)),
            Some(Ok(own)) => {
                Self::new(own.as_ref().and_then(Plain::nulls), Self::members(group, own.as_ref()))
            }
            Some(Err(error)) => Self::new(None, Err(error)),
        }
    }

    fn members(group: &Group, parent: Option<&Plain>) -> Result<Kind> {
        if let Some(parent) =
            parent.filter(|parent| parent.array.as_struct_opt().is_none() && !group.is_void())
        {
            return Err(parent.unexpected(ErrorKind::Structure, "a struct"));
        }
        let members = group.members.iter().map(|member| match (&member.name, &member.column, parent) {
            (Some(name), column, Some(parent)) => Self::named(column, name, parent),
            (Some(name), _, None) => Self::new(None, Ok(Kind::Missing(Name::new(name)))),
            (None, Column::Struct(inner), _) => Self::new(None, Self::members(inner, parent)),
            (None, ..) => Self::new(None, Ok(Kind::Nothing)),
        });
        Ok(Kind::Struct(members.collect()))
    }

    /// The heap that the static strings and the keys of some entries take, once they are built.
    pub(super) fn static_bytes(&self, entries: Range<usize>) -> usize {
        match &self.kind {
            Kind::Static(plain) => text_bytes(&plain.array, entries),
            Kind::Struct(parts) | Kind::Union { variants: parts, .. } => {
                total(parts.iter().map(|part| part.static_bytes(entries.clone())))
            }
            Kind::List(offsets, items) => items.static_bytes(offsets.span(&entries)),
            Kind::Map { offsets, keys, values } => {
                let pairs = offsets.span(&entries);
                total([text_bytes(&keys.array, pairs.clone()), values.static_bytes(pairs)])
            }
            Kind::Option(inner) => inner.static_bytes(entries),
            Kind::Nothing | Kind::Shape { .. } | Kind::Tensor(_) | Kind::Missing(_) | Kind::Unfit(_) => 0,
        }
    }

    /// Whether the table has no column for this field, or for any part of one that is flattened.
    pub(super) fn is_absent(&self, flattened: bool) -> bool {
        match &self.kind {
            Kind::Missing(_) | Kind::Nothing => true,
            Kind::Struct(members) => flattened && members.iter().all(|member| member.is_absent(true)),
            _ => false,
        }
    }
}
