//! The many Arrow forms of one thing, brought to one: lists and scalars.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type,
    UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, UInt8Array};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef};

use super::encodings::{compact_bytes, compact_lists, decoded};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::scalar::{Integer, StaticRef};
use crate::base::text::brief;
use crate::formats::arrow::elements::{is_binary, is_text, text};

/// An array as [`decoded`] leaves it, and its field.
#[derive(Clone)]
pub(super) struct Plain {
    pub(super) field: FieldRef,
    pub(super) array: ArrayRef,
    nulls: Option<NullBuffer>,
}

/// Where each list starts among the items of all, counted from the first list's.
pub(super) enum Offsets {
    Fixed(usize),
    Small(OffsetBuffer<i32>),
    Large(OffsetBuffer<i64>),
}

impl Offsets {
    /// The items that the lists hold. A slice of a list array still has those of the whole array.
    fn own_items(&self, items: ArrayRef) -> ArrayRef {
        let (start, end) = match self {
            Self::Fixed(_) => return items,
            Self::Small(offsets) => (offsets[0] as usize, offsets.last() as usize),
            Self::Large(offsets) => (offsets[0] as usize, offsets.last() as usize),
        };
        items.slice(start, end - start)
    }

    #[inline]
    fn start(&self, index: usize) -> usize {
        match self {
            Self::Fixed(size) => index * size,
            Self::Small(offsets) => (offsets[index] - offsets[0]) as usize,
            Self::Large(offsets) => (offsets[index] - offsets[0]) as usize,
        }
    }

    /// The items of one list.
    #[inline]
    pub(super) fn at(&self, index: usize) -> Range<usize> {
        self.span(&(index..index + 1))
    }

    /// The items of adjacent lists.
    #[inline]
    pub(super) fn span(&self, lists: &Range<usize>) -> Range<usize> {
        self.start(lists.start)..self.start(lists.end)
    }
}

impl Plain {
    pub(super) fn new(field: &FieldRef, array: &ArrayRef) -> Result<Self> {
        let array = decoded(array)?;
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        Ok(Self {
            field: field.clone(),
            array,
            nulls,
        })
    }

    /// `None` if nothing is null, whatever the field allows.
    pub(super) fn nulls(&self) -> Option<NullBuffer> {
        self.nulls.clone()
    }

    pub(super) fn is_null(&self, index: usize) -> bool {
        self.nulls
            .as_ref()
            .is_some_and(|nulls| nulls.is_null(index))
    }

    /// The offsets and the items, if this is any kind of list. A map is a list of pairs, and a binary
    /// entry one of `u8`.
    pub(super) fn as_list(&self) -> Result<Option<(Offsets, Self)>> {
        let Some((offsets, items)) = list_parts(&self.array)? else {
            return Ok(None);
        };
        let field = match self.array.data_type() {
            DataType::List(item)
            | DataType::LargeList(item)
            | DataType::FixedSizeList(item, _)
            | DataType::ListView(item)
            | DataType::LargeListView(item)
            | DataType::Map(item, _) => item.clone(),
            _ => Field::new_list_field(DataType::UInt8, false).into(),
        };
        let items = Self::new(&field, &offsets.own_items(items))?;
        Ok(Some((offsets, items)))
    }

    pub(super) fn list(&self) -> Result<(Offsets, Self)> {
        self.as_list()?
            .ok_or_else(|| self.unexpected(ErrorKind::Structure, "a list"))
    }

    /// The child of a struct with this name.
    pub(super) fn find(&self, name: &str) -> Result<Option<Self>> {
        let parent = self
            .array
            .as_struct_opt()
            .ok_or_else(|| self.unexpected(ErrorKind::Structure, "a struct"))?;
        let mut named = parent
            .fields()
            .iter()
            .zip(parent.columns())
            .filter(|(field, _)| field.name() == name);
        match (named.next(), named.next()) {
            (Some(_), Some(_)) => bail!(
                Format,
                "expected one column named {:?}, found several",
                brief(name)
            ),
            (found, _) => found
                .map(|(field, array)| Self::new(field, array))
                .transpose(),
        }
    }

    pub(super) fn child(&self, name: &str) -> Result<Self> {
        self.find(name)?
            .ok_or_else(|| self.unexpected(ErrorKind::Structure, format_args!("a column {name:?}")))
    }

    #[cold]
    pub(super) fn unexpected(&self, kind: ErrorKind, expected: impl std::fmt::Display) -> Error {
        Error::mismatch(kind, expected, brief(self.field.data_type()))
    }

    /// The scalar at `index`, which is not null, if the array's type is that of some static value.
    pub(super) fn scalar(&self, index: usize) -> Option<StaticRef<'_>> {
        let array = &*self.array;
        macro_rules! integer {
            ($arrow:ty) => {
                StaticRef::Int(Integer::signed(
                    array.as_primitive::<$arrow>().value(index).into(),
                ))
            };
        }
        Some(match array.data_type() {
            DataType::Boolean => StaticRef::Bool(array.as_boolean().value(index)),
            DataType::Float32 => StaticRef::F32(array.as_primitive::<Float32Type>().value(index)),
            DataType::Float64 => StaticRef::F64(array.as_primitive::<Float64Type>().value(index)),
            DataType::Int8 => integer!(Int8Type),
            DataType::Int16 => integer!(Int16Type),
            DataType::Int32 => integer!(Int32Type),
            DataType::Int64 => integer!(Int64Type),
            DataType::UInt8 => integer!(UInt8Type),
            DataType::UInt16 => integer!(UInt16Type),
            DataType::UInt32 => integer!(UInt32Type),
            DataType::UInt64 => integer!(UInt64Type),
            // What Spark makes of a `uint64`.
            DataType::Decimal128(_, 0) => integer!(Decimal128Type),
            other if is_text(other) => StaticRef::Str(text(array, index)),
            _ => return None,
        })
    }

    /// The size at `index`; `None` for a null.
    pub(super) fn size(&self, index: usize) -> Result<Option<usize>> {
        match self.scalar(index) {
            _ if self.is_null(index) => Ok(None),
            Some(StaticRef::Int(size)) if size.to::<i64>().is_some_and(|size| size >= 0) => {
                Ok(size.to())
            }
            Some(other) => Err(Error::mismatch(ErrorKind::Shape, "a size", brief(other))),
            None => Err(self.unexpected(ErrorKind::Shape, "a size")),
        }
    }
}

fn list_parts(array: &ArrayRef) -> Result<Option<(Offsets, ArrayRef)>> {
    let numbers =
        |bytes: &Buffer| Arc::new(UInt8Array::new(bytes.clone().into(), None)) as ArrayRef;
    let compacted = |(offsets, items)| (Offsets::Large(offsets), items);
    Ok(Some(match array.data_type() {
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            (
                Offsets::Small(list.offsets().clone()),
                list.values().clone(),
            )
        }
        DataType::LargeList(_) => {
            let list = array.as_list::<i64>();
            (
                Offsets::Large(list.offsets().clone()),
                list.values().clone(),
            )
        }
        &DataType::FixedSizeList(_, size) => (
            Offsets::Fixed(size as usize),
            array.as_fixed_size_list().values().clone(),
        ),
        DataType::Map(..) => {
            let map = array.as_map();
            (
                Offsets::Small(map.offsets().clone()),
                Arc::new(map.entries().clone()),
            )
        }
        DataType::ListView(_) => compacted(compact_lists(array.as_list_view::<i32>())?),
        DataType::LargeListView(_) => compacted(compact_lists(array.as_list_view::<i64>())?),
        DataType::Binary => {
            let binary = array.as_binary::<i32>();
            (
                Offsets::Small(binary.offsets().clone()),
                numbers(binary.values()),
            )
        }
        DataType::LargeBinary => {
            let binary = array.as_binary::<i64>();
            (
                Offsets::Large(binary.offsets().clone()),
                numbers(binary.values()),
            )
        }
        &DataType::FixedSizeBinary(size) => (
            Offsets::Fixed(size as usize),
            numbers(array.as_fixed_size_binary().values()),
        ),
        other if is_binary(other) => compacted(compact_bytes(array)?),
        _ => return Ok(None),
    }))
}
