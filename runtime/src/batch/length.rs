//! The number of rows of a batch.

use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::{CustomBatcher, Field, LeafRef, Node, Order, Read};
use crate::path::Path;
use crate::spec::TensorShape;

/// The number of rows: the size of axis 0, which every tensor must share.
///
/// # Errors
///
/// If a tensor is a scalar, two disagree, or the value has no tensors.
pub fn len<T: Field>(batch: &T) -> Result<usize> {
    count_rows(batch.__node())?.ok_or_else(no_tensors)
}

#[cold]
pub(super) fn no_tensors() -> Error {
    Error::mismatch(ErrorKind::Invalid, "a batch with a tensor to count its rows by", "no tensors")
}

/// `None` if nothing in the value has rows.
pub(super) fn count_rows(node: Node<'_>) -> Result<Option<usize>> {
    // Paths cost more than the count, so they are followed only to explain a failure.
    count(node, false).or_else(|_| count(node, true))
}

fn count(node: Node<'_>, with_paths: bool) -> Result<Option<usize>> {
    let mut first: Option<(usize, Path)> = None;
    visit_parts(node, &mut Path::default(), with_paths, &mut |path, part| {
        let scalar = || Error::mismatch(ErrorKind::Shape, "a batch axis", "shape []");
        let rows = match part {
            Part::Leaf(leaf) => leaf.with_dims(|dims| dims.first().copied()).ok_or_else(scalar)?,
            Part::Shape(shape) if shape.rank() == Some(0) => return Err(scalar()),
            Part::Shape(shape) => match shape.first_size() {
                Some(rows) => rows,
                None => return Ok(()),
            },
            Part::Custom(batcher, batch) => (batcher.len)(batch)?,
        };
        let (expected, origin) = first.get_or_insert_with(|| (rows, path.clone()));
        if rows != *expected {
            bail!(Shape, "expected {expected} rows, as in {}, found {rows}", origin.brief(""));
        }
        Ok(())
    })?;
    Ok(first.map(|(rows, _)| rows))
}

/// Something in a value that has rows.
#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Leaf(LeafRef<'a>),
    Shape(&'a TensorShape),
    Custom(&'a CustomBatcher, &'a dyn Read),
}

/// Visits the parts in the order of leaves. `path` stays empty unless `with_paths`.
pub(super) fn visit_parts(
    node: Node<'_>,
    path: &mut Path,
    with_paths: bool,
    each: &mut dyn FnMut(&Path, Part<'_>) -> Result<()>,
) -> Result<()> {
    match node {
        Node::Leaf(leaf) => return each(path, Part::Leaf(leaf)),
        Node::Shape(shape) => return each(path, Part::Shape(shape)),
        Node::Record(record) => {
            if let Some(batcher) = record.info.batcher {
                return each(path, Part::Custom(batcher, record.value));
            }
        }
        _ => {}
    }
    node.try_children(Order::ByKey, |step, child| {
        let outcome = match with_paths {
            true => path.with(step.segment(), |path| visit_parts(child, path, true, each)),
            false => visit_parts(child, path, false, each),
        };
        outcome.map_err(|error| step.locate(error))
    })
}
