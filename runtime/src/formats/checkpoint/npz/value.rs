//! A value as arrays under dotted keys.

use std::fmt::Display;

use extype::reflect::{Segment, Static, Value, ValueView};
use extype::{DynTensor, Element, Error, ErrorKind, LeafSpec, Result, Tensor};

use super::write::Writer;

/// `key` is `None` at the root, which differs from an empty key in a map.
pub(super) fn write(value: Value<'_>, key: Option<&str>, writer: &mut Writer<'_>) -> Result<()> {
    let own_key = key.unwrap_or_default();
    let below =
        |name: &dyn Display| key.map_or_else(|| name.to_string(), |key| format!("{key}.{name}"));
    match value.view() {
        ValueView::Leaf(spec) => {
            value
                .tensors()?
                .iter()
                .enumerate()
                .try_for_each(|(position, part)| {
                    let key = part_name(&spec, position).map(|name| below(&name));
                    writer.add(key.as_deref().unwrap_or(own_key), part)
                })
        }
        ValueView::Static(_, Static::Unit | Static::Opaque { is_default: true }) => Ok(()),
        ValueView::Static(_, value) => writer.add(own_key, &to_array(value)?),
        ValueView::Record { variant, fields }
            if variant.record().is_enum() && fields.is_empty() =>
        {
            writer.add(own_key, &scalar(variant.name().to_owned()))
        }
        ValueView::Record { variant, fields } => {
            variant
                .members()
                .zip(fields)
                .try_for_each(|(member, field)| {
                    let field_key = member.key().map(|name| below(&name));
                    write(field, field_key.as_deref().or(key), writer)
                        .map_err(|error| member.locate(error))
                })
        }
        ValueView::Sequence(items) => {
            items.into_iter().enumerate().try_for_each(|(index, item)| {
                write(item, Some(&below(&index)), writer)
                    .map_err(|error| error.within(Segment::Index(index)))
            })
        }
        ValueView::Map(entries) => entries.into_iter().try_for_each(|(name, item)| {
            let item_key = match name {
                Static::Str(text) => below(&text),
                Static::Int(number) => below(&number),
                Static::LargeInt(number) => below(&number),
                other => return Err(no_array(format_args!("the key {other:?}"))),
            };
            write(item, Some(&item_key), writer).map_err(|error| error.within(Segment::Key(name)))
        }),
        ValueView::Optional(inner) => inner.map_or(Ok(()), |inner| write(inner, key, writer)),
        _ => Err(no_array(format_args!("{value:?}"))),
    }
}

/// The name of a part of a ragged or sparse tensor, as `tree::to_named` gives it.
fn part_name(leaf: &LeafSpec, position: usize) -> Option<String> {
    match (leaf, position) {
        (LeafSpec::Ragged(_), 0) => Some("values".into()),
        (LeafSpec::Ragged(_), _) => Some(format!("row_splits.{}", position - 1)),
        (LeafSpec::Sparse(_), _) => Some(["indices", "values", "dense_shape"][position].into()),
        _ => None,
    }
}

fn scalar(element: impl Element) -> DynTensor {
    Tensor::scalar(element).into()
}

fn to_array(value: Static<'_>) -> Result<DynTensor> {
    Ok(match value {
        Static::Bool(flag) => scalar(flag),
        Static::F32(number) => scalar(number),
        Static::F64(number) => scalar(number),
        Static::Str(text) => scalar(text.to_owned()),
        Static::Char(letter) => scalar(letter.to_string()),
        Static::DType(dtype) => scalar(dtype.long_name().to_owned()),
        Static::Int(number) => {
            let array = i64::try_from(number)
                .map(scalar)
                .or_else(|_| u64::try_from(number).map(scalar));
            array.map_err(|_| no_array(number))?
        }
        Static::LargeInt(number) => return Err(no_array(number)),
        _ => return Err(no_array("an opaque field that differs from its `default`")),
    })
}

fn no_array(found: impl Display) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format_args!("expected something that NumPy can hold, found {found}"),
    )
}
