//! Refusing an `.npz` that may load as another value than the one that was saved.
//!
//! A `None` or an empty container leaves no array. That does no harm where a load takes the lack of
//! arrays for just that. `npz::save` has the type, and tries it. Here even a `default` is unknown.

use extype::reflect::{Segment, SpecView, Static};
use extype::{AnySpec, Result};

use crate::source::invalid;

/// Says whether the value leaves any array.
pub fn check(spec: &AnySpec) -> Result<bool> {
    let mut has_arrays = false;
    match SpecView::of(spec) {
        SpecView::Record(variants) => {
            for (variant, fields) in variants {
                for (member, field) in variant.members().zip(fields) {
                    let is_fixed = matches!(SpecView::of(field), SpecView::Static(..));
                    let checked = check_part(field, member.has_default() && !is_fixed);
                    has_arrays |= checked.map_err(|error| member.locate(error))?;
                }
                // A variant without fields is saved as its name.
                if variant.record().is_enum() {
                    return required(has_arrays || fields.is_empty());
                }
            }
        }
        SpecView::Sequence(items) => {
            for (index, item) in items.iter().enumerate() {
                let checked = check_part(item, index + 1 == items.len());
                has_arrays |= checked.map_err(|error| error.within(Segment::Index(index)))?;
            }
        }
        SpecView::Map { required, .. } => {
            for (key, item) in required {
                has_arrays |=
                    check_part(item, true).map_err(|error| error.within(Segment::Key(key)))?;
            }
        }
        SpecView::Optional { some, .. } => {
            return some.map_or(Ok(false), |inner| check_part(inner, true));
        }
        SpecView::Static(_, Some(Static::Unit | Static::Opaque { .. })) => {}
        _ => has_arrays = true,
    }
    Ok(has_arrays)
}

fn check_part(spec: &AnySpec, needs_arrays: bool) -> Result<bool> {
    let has_arrays = check(spec)?;
    if needs_arrays {
        required(has_arrays)
    } else {
        Ok(has_arrays)
    }
}

fn required(has_arrays: bool) -> Result<bool> {
    let message = "expected something that leaves an array in the .npz, found nothing, so it may \
                   load as another value; convert to safetensors, or pass `--lossy`";
    has_arrays.then_some(true).ok_or_else(|| invalid(message))
}
