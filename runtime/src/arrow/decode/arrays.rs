//! The many Arrow forms of one thing, brought to one: lists, dictionaries, runs and scalars.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, RunEndIndexType,
    UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, GenericListViewArray, OffsetSizeTrait, UInt64Array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, FieldRef};
use arrow_select::take::take;

use crate::arrow::elements::text;
use crate::arrow::foreign::failure;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::scalar::{Integer, StaticRef};
use crate::tensor::reserve;
use crate::text::brief;

/// An array without dictionary or run-end encoding, and its field.
#[derive(Clone)]
pub(super) struct Plain {
    pub(super) field: FieldRef,
    pub(super) array: ArrayRef,
}

/// Where each list starts among the items of all.
pub(super) enum Offsets {
    Fixed(usize),
    Small(OffsetBuffer<i32>),
    Large(OffsetBuffer<i64>),
}

impl Offsets {
    #[inline]
    fn start(&self, index: usize) -> usize {
        match self {
            Self::Fixed(size) => index * size,
            Self::Small(offsets) => offsets[index] as usize,
            Self::Large(offsets) => offsets[index] as usize,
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
        let decoded = match array.data_type() {
            DataType::Dictionary(..) => {
                let dictionary = array.as_any_dictionary();
                take(dictionary.values(), dictionary.keys(), None).map_err(failure)?
            }
            DataType::RunEndEncoded(ends, _) => match ends.data_type() {
                DataType::Int16 => expand::<Int16Type>(array)?,
                DataType::Int32 => expand::<Int32Type>(array)?,
                _ => expand::<Int64Type>(array)?,
            },
            _ => return Ok(Self { field: field.clone(), array: array.clone() }),
        };
        Self::new(field, &decoded)
    }

    /// `None` if nothing is null, whatever the field allows.
    pub(super) fn nulls(&self) -> Option<NullBuffer> {
        self.array.logical_nulls().filter(|nulls| nulls.null_count() > 0)
    }

    /// The offsets and the items, if this is any kind of list. A map is a list of pairs.
    pub(super) fn as_list(&self) -> Result<Option<(Offsets, Self)>> {
        let array = &self.array;
        let (field, (offsets, items)) = match array.data_type() {
            DataType::List(field) => {
                let list = array.as_list::<i32>();
                (field, (Offsets::Small(list.offsets().clone()), list.values().clone()))
            }
            DataType::LargeList(field) => {
                let list = array.as_list::<i64>();
                (field, (Offsets::Large(list.offsets().clone()), list.values().clone()))
            }
            DataType::FixedSizeList(field, size) => {
                (field, (Offsets::Fixed(*size as usize), array.as_fixed_size_list().values().clone()))
            }
            DataType::Map(field, _) => {
                let map = array.as_map();
                (
                    field,
                    (Offsets::Small(map.offsets().clone()), std::sync::Arc::new(map.entries().clone()) as _),
                )
            }
            DataType::ListView(field) => (field, compact(array.as_list_view::<i32>())?),
            DataType::LargeListView(field) => (field, compact(array.as_list_view::<i64>())?),
            _ => return Ok(None),
        };
        Ok(Some((offsets, Self::new(field, &items)?)))
    }

    pub(super) fn list(&self) -> Result<(Offsets, Self)> {
        self.as_list()?.ok_or_else(|| self.unexpected(ErrorKind::Structure, "a list"))
    }

    /// The child of a struct with this name.
    pub(super) fn find(&self, name: &str) -> Result<Option<Self>> {
        let parent =
            self.array.as_struct_opt().ok_or_else(|| self.unexpected(ErrorKind::Structure, "a struct"))?;
        let mut named =
            parent.fields().iter().zip(parent.columns()).filter(|(field, _)| field.name() == name);
        match (named.next(), named.next()) {
            (Some(_), Some(_)) => bail!(Format, "expected one column named {:?}, found several", brief(name)),
            (found, _) => found.map(|(field, array)| Self::new(field, array)).transpose(),
        }
    }

    pub(super) fn child(&self, name: &str) -> Result<Self> {
        self.find(name)?
            .ok_or_else(|| self.unexpected(ErrorKind::Structure, format_args!("a column {name:?}")))
    }

    #[cold]
    pub(super) fn unexpected(&self, kind: ErrorKind, expected: impl std::fmt::Display) -> Error {
        Error::mismatch(kind, expected, brief(self.array.data_type()))
    }

    /// The scalar at `index`, which is not null, if the array's type is that of some static value.
    pub(super) fn scalar(&self, index: usize) -> Option<StaticRef<'_>> {
        let array = &*self.array;
        macro_rules! integer {
            ($arrow:ty) => {
                StaticRef::Int(Integer::signed(array.as_primitive::<$arrow>().value(index).into()))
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
            _ => StaticRef::Str(text(array, index)?),
        })
    }

    /// The size at `index`; `None` for a null.
    pub(super) fn size(&self, index: usize) -> Result<Option<usize>> {
        match self.scalar(index) {
            _ if self.array.is_null(index) => Ok(None),
            Some(StaticRef::Int(size)) if size.to::<i64>().is_some_and(|size| size >= 0) => Ok(size.to()),
            Some(other) => Err(Error::mismatch(ErrorKind::Shape, "a size", brief(other))),
            None => Err(self.unexpected(ErrorKind::Shape, "a size")),
        }
    }
}

fn expand<R: RunEndIndexType>(array: &ArrayRef) -> Result<ArrayRef> {
    let runs = array.as_run::<R>();
    let mut indices = reserve(runs.len())?;
    indices.extend((0..runs.len()).map(|index| runs.get_physical_index(index) as u64));
    take(runs.values(), &UInt64Array::from(indices), None).map_err(failure)
}

/// The lists of a view may overlap and come in any order.
fn compact<O: OffsetSizeTrait>(view: &GenericListViewArray<O>) -> Result<(Offsets, ArrayRef)> {
    let size = |index: usize| if view.is_null(index) { 0 } else { view.sizes()[index].as_usize() };
    let mut indices = reserve((0..view.len()).map(size).fold(0, usize::saturating_add))?;
    for (index, start) in view.offsets().iter().enumerate() {
        indices.extend((0..size(index)).map(|step| (start.as_usize() + step) as u64));
    }
    let items = take(view.values(), &UInt64Array::from(indices), None).map_err(failure)?;
    Ok((Offsets::Large(OffsetBuffer::from_lengths((0..view.len()).map(size))), items))
}
