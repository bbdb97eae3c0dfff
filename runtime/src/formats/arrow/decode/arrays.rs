//! The many Arrow forms of one thing, brought to one: lists and scalars.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, UInt8Array, downcast_integer_array};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::{DataType, Field, FieldRef};
use smallvec::SmallVec;

use super::encodings::{compact_bytes, compact_lists, decoded};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::scalar::{Integer, StaticRef};
use crate::base::text::brief;
use crate::formats::arrow::elements::{is_binary, is_text, text};
use crate::formats::arrow::nested::{Offsets, item_field};
use crate::tensor::check_rank;

/// An array as [`decoded`] leaves it, and its field.
#[derive(Clone)]
pub(super) struct Plain {
    pub(super) field: FieldRef,
    pub(super) array: ArrayRef,
    /// `None` if nothing is null, whatever the field allows.
    pub(super) nulls: Option<NullBuffer>,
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

    pub(super) fn is_null(&self, index: usize) -> bool {
        self.nulls
            .as_ref()
            .is_some_and(|nulls| nulls.is_null(index))
    }

    /// The offsets and the items, if this is any kind of list. A map is a list of pairs, and a
    /// binary entry one of `u8`.
    pub(super) fn as_list(&self) -> Result<Option<(Offsets, Self)>> {
        let Some((offsets, items)) = list_parts(&self.array)? else {
            return Ok(None);
        };
        let field = item_field(self.array.data_type()).cloned();
        let field = field.unwrap_or_else(|| Field::new_list_field(DataType::UInt8, false).into());
        let own = items.slice(offsets.start(0), offsets.span(&(0..self.array.len())).len());
        let items = Self::new(&field, &own)?;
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
        let integer = |number: i128| StaticRef::Int(Integer::signed(number));
        Some(downcast_integer_array! {
            array => integer(array.value(index).into()),
            // What Spark makes of a `uint64`.
            DataType::Decimal128(_, 0) => integer(array.as_primitive::<Decimal128Type>().value(index)),
            DataType::Boolean => StaticRef::Bool(array.as_boolean().value(index)),
            DataType::Float32 => StaticRef::F32(array.as_primitive::<Float32Type>().value(index)),
            DataType::Float64 => StaticRef::F64(array.as_primitive::<Float64Type>().value(index)),
            other if is_text(other) => StaticRef::Str(text(array, index)),
            _ => return None,
        })
    }
}

/// A column of lists of sizes.
pub(super) struct ShapeLists {
    pub(super) lists: Plain,
    pub(super) offsets: Offsets,
    pub(super) sizes: Plain,
}

impl ShapeLists {
    pub(super) fn new(lists: Plain) -> Result<Self> {
        let (offsets, sizes) = lists.list()?;
        Ok(Self {
            lists,
            offsets,
            sizes,
        })
    }

    /// The sizes of one shape. A null is `None`.
    pub(super) fn sizes(&self, index: usize) -> Result<SmallVec<[Option<usize>; 8]>> {
        let size = |at| match self.sizes.scalar(at) {
            _ if self.sizes.is_null(at) => Ok(None),
            Some(StaticRef::Int(size)) if size.to::<i64>().is_some_and(|size| size >= 0) => {
                Ok(size.to())
            }
            Some(other) => Err(Error::mismatch(ErrorKind::Shape, "a size", brief(other))),
            None => Err(self.sizes.unexpected(ErrorKind::Shape, "a size")),
        };
        check_rank(self.offsets.at(index).len())?;
        self.offsets.at(index).map(size).collect()
    }
}

fn list_parts(array: &ArrayRef) -> Result<Option<(Offsets, ArrayRef)>> {
    let numbers =
        |bytes: &Buffer| Arc::new(UInt8Array::new(bytes.clone().into(), None)) as ArrayRef;
    let compacted = |(offsets, items)| (Offsets::Large(offsets), items);
    Ok(Some(match array.data_type() {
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
        _ => {
            return Ok(
                Offsets::of(array).map(|(offsets, items)| (offsets, items.slice(0, items.len())))
            );
        }
    }))
}
