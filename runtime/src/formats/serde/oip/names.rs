//! The names that a client knows things by.

use std::fmt::Display;

use extype::reflect::{Segment, Type, TypeView};
use extype::{Error, Path};

use super::super::form::trail::quoted;

/// The HTTP header that says how many bytes of a body are JSON, where binary tensors follow.
pub const JSON_LENGTH: &str = "inference-header-content-length";

/// Puts `input "ids"` or the like in front of an error.
pub fn naming(noun: &str, name: &str) -> impl FnOnce(Error) -> Error {
    move |error| error.context(format_args!("{noun} {}", quoted(name)))
}

pub fn dotted(parent: &str, child: impl Display) -> String {
    match parent {
        "" => child.to_string(),
        _ => format!("{parent}.{child}"),
    }
}

/// The dotted name of `path` in `ty`. Each field is under the first of its names that the request uses, and
/// else under the one in the path.
pub fn as_spelled(mut ty: Type, path: &Path, request_names: &[&str]) -> String {
    let is_used = |prefix: &String| {
        let mut rests = request_names
            .iter()
            .filter_map(|name| name.strip_prefix(prefix));
        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let mut name = String::new();
    for segment in path.segments() {
        ty = child(ty, segment).unwrap_or(ty);
        name = match segment {
            Segment::Field { key: Some(key), .. } => {
                let keys = [key].into_iter().chain(ty.aliases().iter().copied());
                keys.map(|key| dotted(&name, key))
                    .find(is_used)
                    .unwrap_or_else(|| dotted(&name, key))
            }
            Segment::Index(index) => dotted(&name, index),
            Segment::Key(key) => dotted(&name, key),
            _ => name,
        };
    }
    name
}

fn child(ty: Type, segment: Segment<'_>) -> Option<Type> {
    match (ty.view(), segment) {
        (TypeView::Optional(inner), _) => child(inner, segment),
        (TypeView::Sequence { item: inner, .. } | TypeView::Map { value: inner, .. }, _) => {
            Some(inner)
        }
        (TypeView::Record { record, .. }, Segment::Field { name, .. }) => {
            let mut fields = record
                .variants()
                .flat_map(|variant| ty.fields(variant.index()));
            fields
                .find(|(member, _)| member.name() == name)
                .map(|(_, field)| field)
        }
        _ => None,
    }
}
