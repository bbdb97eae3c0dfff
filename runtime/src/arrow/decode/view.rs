//! A plan matched with the arrays of one record batch, so that reading a row looks up no name.

use arrow_array::cast::AsArray;
use arrow_buffer::NullBuffer;

use super::arrays::{Offsets, Plain};
use super::tensors::TensorView;
use crate::arrow::plan::{Column, Group, TAG, VALUE};
use crate::error::{Error, ErrorKind, Result};

pub(super) struct View<'p> {
    pub(super) nulls: Option<NullBuffer>,
    pub(super) kind: Kind<'p>,
}

pub(super) enum Kind<'p> {
    Nothing,
    Static(Plain),
    Shape {
        unknown: Option<NullBuffer>,
        offsets: Offsets,
        sizes: Plain,
    },
    Tensor(Box<TensorView<'p>>),
    Struct(Vec<View<'p>>),
    Union {
        tags: Plain,
        variants: Vec<View<'p>>,
    },
    List(Offsets, Box<View<'p>>),
    Map {
        offsets: Offsets,
        keys: Plain,
        values: Box<View<'p>>,
    },
    Option(Box<View<'p>>),
    /// There is no column of this name.
    Missing(&'p str),
    /// The column cannot hold this. It is an error for the first row that needs it, which no row does
    /// under a column of nulls or of empty lists, whose type a writer may not know.
    Unfit(Error),
}

impl<'p> View<'p> {
    pub(super) fn root(root: &'p Column, table: &Plain) -> Self {
        if root.is_table() { Self::bind(root, table) } else { Self::named(root, VALUE, table) }
    }

    fn new(nulls: Option<NullBuffer>, kind: Result<Kind<'p>>) -> Self {
        Self { nulls, kind: kind.unwrap_or_else(Kind::Unfit) }
    }

    fn named(column: &'p Column, name: &'p str, parent: &Plain) -> Self {
        match parent.find(name) {
            Ok(Some(child)) => Self::bind(column, &child),
            other => Self::new(None, other.map(|_| Kind::Missing(name))),
        }
    }

    fn bind(column: &'p Column, plain: &Plain) -> Self {
        Self::new(plain.nulls(), Self::kind(column, plain))
    }

    fn kind(column: &'p Column, plain: &Plain) -> Result<Kind<'p>> {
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

    fn variant(group: &'p Group, union: Option<&Plain>) -> Self {
        match union.filter(|_| !group.is_newtype() && !group.is_void()).map(|union| union.find(group.name()))
        {
            None => Self::new(None, Self::members(group, union)),
            Some(Ok(own)) => {
                Self::new(own.as_ref().and_then(Plain::nulls), Self::members(group, own.as_ref()))
            }
            Some(Err(error)) => Self::new(None, Err(error)),
        }
    }

    fn members(group: &'p Group, parent: Option<&Plain>) -> Result<Kind<'p>> {
        if let Some(parent) =
            parent.filter(|parent| parent.array.as_struct_opt().is_none() && !group.is_void())
        {
            return Err(parent.unexpected(ErrorKind::Structure, "a struct"));
        }
        let members = group.members.iter().map(|member| match (&member.name, &member.column, parent) {
            (Some(name), column, Some(parent)) => Self::named(column, name, parent),
            (Some(name), _, None) => Self::new(None, Ok(Kind::Missing(name))),
            (None, Column::Struct(inner), _) => Self::new(None, Self::members(inner, parent)),
            (None, ..) => Self::new(None, Ok(Kind::Nothing)),
        });
        Ok(Kind::Struct(members.collect()))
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
