//! The batch axes: those under the `..` group that the rows lead, in every tensor at once.

use std::ops::Range;

use super::parts::cut;
use super::rows::{check_has_rows, count_rows};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::field::{
    Field, LeafInfo, LeafRef, Node, Order, OwnedLeaf, Read, Rewrite, Scope, dim_map,
};
use crate::spec::{DimCursor, Layout};
use crate::tensor::{DimVec, element_count, same_dims, show_dims};

/// The sizes of the batch axes: those under the `..` group that the rows lead.
/// A lone item has none. A tensor without a pattern must start with them.
///
/// ```
/// use extype::{ExtensionType, Tensor, batch};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Step {
///     #[extype(shape = [batch @ .., 4])]
///     observation: Tensor<f32>,
///     #[extype(shape = [batch @ ..])]
///     reward: Tensor<f32>,
/// }
///
/// let rollout = Step::new(Tensor::zeros([128, 16, 4])?, Tensor::zeros([128, 16])?)?;
/// assert_eq!(batch::shape(&rollout)?, [128, 16]);
/// assert_eq!(batch::shape(&batch::swap_axes(&rollout, 0, 1)?)?, [16, 128]);
/// assert_eq!(batch::reshape(&rollout, [2048])?.observation().dims(), [2048, 4]);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// If no pattern has such a group, one lacks it, or two tensors disagree. Also if the rows are in a ragged or
/// sparse tensor, a `TensorShape` or a `custom_batch` type, which know of one batch axis only.
pub fn shape<T: Field>(batch: &T) -> Result<Vec<usize>> {
    batch_shape(batch).map(|dims| dims.to_vec())
}

/// The same rows, in row-major order, under other [batch axes](shape). Our own tensors are not copied.
///
/// # Errors
///
/// As for [`shape`], and if `dims` hold another number of rows or the result fails its type's checks.
pub fn reshape<T: Field>(batch: &T, dims: impl AsRef<[usize]>) -> Result<T> {
    let to = dims.as_ref();
    let from = batch_shape(batch)?;
    let (rows, wanted) = (element_count(&from)?, element_count(to)?);
    if rows != wanted {
        let expected = format!(
            "batch axes that hold the {rows} rows of {}",
            show_dims(&from)
        );
        return Err(Error::mismatch(ErrorKind::Shape, expected, show_dims(to)));
    }
    cut(
        batch,
        &mut Reshape { from: &from, to },
        dim_map::<T>().root(),
    )
}

/// The value with two of its [batch axes](shape) exchanged, as from time-major to batch-major.
///
/// # Errors
///
/// As for [`shape`], and if there is no such batch axis or the result fails its type's checks.
pub fn swap_axes<T: Field>(batch: &T, first: usize, second: usize) -> Result<T> {
    let from = batch_shape(batch)?;
    if first.max(second) >= from.len() {
        let expected = format!(
            "one of the {} batch axes of {}",
            from.len(),
            show_dims(&from)
        );
        return Err(Error::mismatch(
            ErrorKind::Index,
            expected,
            format_args!("axis {}", first.max(second)),
        ));
    }
    cut(
        batch,
        &mut Swap {
            from: &from,
            first,
            second,
        },
        dim_map::<T>().root(),
    )
}

fn batch_shape<T: Field>(batch: &T) -> Result<DimVec> {
    check_has_rows(batch)?;
    let (node, root) = (batch.__node(), dim_map::<T>().root());
    let Some(shape) = first_batch_shape(node, &root)? else {
        bail!(
            Shape,
            "expected a tensor whose pattern has a group of batch axes, such as `batch @ ..`, found none"
        );
    };
    check_parts(node, &root, &shape)?;
    if !shape.is_empty() {
        count_rows(batch)?;
    }
    Ok(shape)
}

/// The batch axes of the first tensor that declares them.
fn first_batch_shape(node: Node<'_>, at: &DimCursor<'static>) -> Result<Option<DimVec>> {
    if at.is_whole() {
        return Ok(None);
    }
    let mut found = declared_batch_shape(node, at)?;
    node.try_children(Order::ByKey, |step, child| -> Result<()> {
        if found.is_none() {
            found =
                first_batch_shape(child, &at.enter(step)).map_err(|error| step.locate(error))?;
        }
        Ok(())
    })?;
    Ok(found)
}

/// Fails unless every node that has rows has these batch axes.
fn check_parts(node: Node<'_>, at: &DimCursor<'static>, shape: &[usize]) -> Result<()> {
    if at.is_whole() {
        return Ok(());
    }
    check_part(node, at, shape)?;
    node.try_children(Order::ByKey, |step, child| {
        check_parts(child, &at.enter(step), shape).map_err(|error| step.locate(error))
    })
}

fn declared_batch_shape(node: Node<'_>, at: &DimCursor<'static>) -> Result<Option<DimVec>> {
    let only_one_axis = |what| {
        bail!(
            Unsupported,
            "expected dense tensors, found {what}, which has one batch axis only"
        )
    };
    match node {
        Node::Leaf(leaf) if leaf.layout() != Layout::Dense => {
            only_one_axis("a ragged or sparse one")
        }
        Node::Shape(_) => only_one_axis("a `TensorShape`"),
        Node::Record(record) if record.info.batcher.is_some() => {
            only_one_axis("a `custom_batch` type")
        }
        Node::Leaf(leaf) => {
            leaf.with_dims(|dims| Ok(group(at, dims.len())?.map(|axes| DimVec::new(&dims[axes]))))
        }
        _ => Ok(None),
    }
}

fn check_part(node: Node<'_>, at: &DimCursor<'static>, shape: &[usize]) -> Result<()> {
    let fits = match (declared_batch_shape(node, at)?, node) {
        (Some(own), _) => same_dims(&own, shape),
        (None, Node::Leaf(leaf)) => leaf.dims().starts_with(shape),
        (None, Node::Sequence(entries)) if at.has_entries() => {
            entries.count() == element_count(shape)?
        }
        _ => true,
    };
    if !fits {
        bail!(
            Shape,
            "expected the batch axes {}, as in the other tensors, found {}",
            show_dims(shape),
            node.title()
        );
    }
    Ok(())
}

/// The batch axes of a tensor, if its pattern says where its rows are.
fn group(at: &DimCursor<'static>, rank: usize) -> Result<Option<Range<usize>>> {
    match (at.batch_axes(rank), at.pattern()) {
        (None, Some((pattern, owner))) => {
            let found = format!("the declared shape {}", pattern.show(owner));
            Err(Error::mismatch(
                ErrorKind::Shape,
                "the rows under a `..` group, such as `batch @ ..`",
                found,
            ))
        }
        (axes, _) => Ok(axes),
    }
}

/// Where the batch axes start in a tensor, unless it is kept whole.
fn first_batch_axis(at: &DimCursor<'static>, leaf: LeafRef<'_>) -> Result<Option<usize>> {
    if at.is_whole() {
        return Ok(None);
    }
    Ok(Some(
        group(at, leaf.dims().len())?.map_or(0, |axes| axes.start),
    ))
}

struct Reshape<'a> {
    from: &'a [usize],
    to: &'a [usize],
}

impl Rewrite for Reshape<'_> {
    type Scope = DimCursor<'static>;

    fn leaf(
        &mut self,
        at: &DimCursor<'static>,
        [leaf]: [LeafRef<'_>; 1],
        _: LeafInfo,
    ) -> Result<OwnedLeaf> {
        let Some(start) = first_batch_axis(at, leaf)? else {
            return Ok(leaf.duplicate());
        };
        let dims = leaf.dims();
        let sizes = dims[..start]
            .iter()
            .chain(self.to)
            .chain(&dims[start + self.from.len()..]);
        leaf.reshape(&sizes.copied().collect::<smallvec::SmallVec<[usize; 8]>>())
    }
}

struct Swap<'a> {
    from: &'a [usize],
    first: usize,
    second: usize,
}

impl Rewrite for Swap<'_> {
    type Scope = DimCursor<'static>;

    fn leaf(
        &mut self,
        at: &DimCursor<'static>,
        [leaf]: [LeafRef<'_>; 1],
        _: LeafInfo,
    ) -> Result<OwnedLeaf> {
        match first_batch_axis(at, leaf)? {
            Some(start) => leaf.swap_axes(start + self.first, start + self.second),
            None => Ok(leaf.duplicate()),
        }
    }

    /// Entries are in row-major order, so they move as the elements of a tensor do.
    fn item_position(&self, at: &DimCursor<'static>, _: &dyn Read, index: usize) -> usize {
        if !at.has_entries() {
            return index;
        }
        let mut coordinates = DimVec::swap(self.from, self.first, self.second).to_vec();
        let mut rest = index;
        for size in coordinates.iter_mut().rev() {
            (*size, rest) = (rest % *size, rest / *size);
        }
        coordinates.swap(self.first, self.second);
        coordinates
            .iter()
            .zip(self.from)
            .fold(0, |position, (coordinate, size)| {
                position * size + coordinate
            })
    }
}
