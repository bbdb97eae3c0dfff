//! Why two values cannot be walked side by side.

use crate::base::error::{Error, ErrorKind, Result};
use crate::field::{Mapping, Node};

/// Checks that two nodes of one type agree in all but their children and their tensors.
#[inline]
pub(crate) fn same_kind(a: Node<'_>, b: Node<'_>) -> Result<()> {
    let (same, kind) = match (a, b) {
        (Node::Leaf(_), Node::Leaf(_)) => return Ok(()),
        (Node::Static(_, a), Node::Static(_, b)) => (a == b, ErrorKind::Static),
        (Node::Shape(a), Node::Shape(b)) => (a == b, ErrorKind::Shape),
        (Node::Record(a), Node::Record(b)) => (a.variant == b.variant, ErrorKind::Structure),
        (Node::Sequence(a), Node::Sequence(b)) => (a.count() == b.count(), ErrorKind::Structure),
        (Node::Map(a), Node::Map(b)) if a.count() != b.count() => return Err(key_mismatch(a, b)),
        (Node::Map(_), Node::Map(_)) => return Ok(()),
        (Node::Option(a), Node::Option(b)) => (a.is_some() == b.is_some(), ErrorKind::Structure),
        _ => (false, ErrorKind::Structure),
    };
    if same {
        Ok(())
    } else {
        Err(node_mismatch(kind, a, b))
    }
}

#[cold]
fn node_mismatch(kind: ErrorKind, a: Node<'_>, b: Node<'_>) -> Error {
    Error::new(
        kind,
        format_args!(
            "the first value has {}, but the second has {}",
            a.title(),
            b.title()
        ),
    )
}

#[cold]
pub(crate) fn key_mismatch(a: &dyn Mapping, b: &dyn Mapping) -> Error {
    let only = |ours: &dyn Mapping, theirs: &dyn Mapping, side| {
        let keys = ours.keys_not_in(theirs);
        (!keys.is_empty()).then(|| format!("only the {side} value has {keys}"))
    };
    let sides: Vec<String> = [only(a, b, "first"), only(b, a, "second")]
        .into_iter()
        .flatten()
        .collect();
    Error::new(
        ErrorKind::Structure,
        format_args!("expected the same keys, but {}", sides.join(", and ")),
    )
}

#[cold]
pub(crate) fn wrong_length(expected: usize, found: usize) -> Error {
    Error::mismatch(
        ErrorKind::Structure,
        format_args!("a sequence of {expected}"),
        format_args!("one of {found}"),
    )
}
