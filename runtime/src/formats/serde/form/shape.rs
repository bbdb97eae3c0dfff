//! `TensorShape` fields.
//!
//! A text format has them as a stored spec does. That form needs a format which says what comes next, so a
//! binary one has a [`PlainAxis`] for each item.

use extype::TensorShape;
use extype::reflect::Axis;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::trail::{Trail, unsupported};

/// Whether it is the `..`, its size and its name.
type PlainAxis<Name> = (bool, Option<usize>, Option<Name>);

pub fn write<S: Serializer>(shape: &TensorShape, to: S, trail: &Trail) -> Result<S::Ok, S::Error> {
    if to.is_human_readable() {
        return shape.serialize(to);
    }
    let plain = Axis::list(shape).into_iter().map(|axis| match axis {
        Axis::One { size, name } => Ok((false, size, name)),
        Axis::Rest { name } => Ok((true, None, name)),
        #[allow(unreachable_patterns, reason = "not exhaustive outside this crate")]
        other => Err(trail.abandon(unsupported(other))),
    });
    plain
        .collect::<Result<Vec<PlainAxis<&str>>, _>>()?
        .serialize(to)
}

pub fn read<'de, D: Deserializer<'de>>(from: D, trail: &Trail) -> Result<TensorShape, D::Error> {
    if from.is_human_readable() {
        return TensorShape::deserialize(from);
    }
    let plain = Vec::<PlainAxis<String>>::deserialize(from)?;
    let axes = plain.iter().map(|(is_rest, size, name)| {
        let name = name.as_deref();
        if *is_rest {
            Axis::Rest { name }
        } else {
            Axis::One { size: *size, name }
        }
    });
    Axis::join(axes).map_err(|error| trail.refuse(error))
}
