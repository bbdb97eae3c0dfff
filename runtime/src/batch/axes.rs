//! The batch axes: those under the `..` group that the rows lead, in every tensor at once.

use std::ops::Range;

use smallvec::SmallVec;

use super::picks::cut;
use super::rows::{check_has_rows, count_rows};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::field::{Below, Field, Node, Read, Rewrite, TypedLeaf, dim_map};
use crate::spec::{DimCursor, Layout};
use crate::tensor::{DimVec, DynTensor, element_count, same_dims, show_dims};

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
    let how = AxesChange::Reshape(to);
    cut(batch, &mut Rearrange { from, how })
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
    let how = AxesChange::Swap(first, second);
    cut(batch, &mut Rearrange { from, how })
}

fn batch_shape<T: Field>(batch: &T) -> Result<DimVec> {
    check_has_rows(batch)?;
    let root = dim_map::<T>().root();
    let walk = |each: &mut dyn FnMut(Node<'_>, &DimCursor<'static>) -> Result<()>| {
        batch
            .__node()
            .try_walk(&root, &mut |node, at| match at.is_whole() {
                true => Ok(Below::Skip),
                false => each(node, at).map(|()| Below::Visit),
            })
    };
    let mut first = None;
    walk(&mut |node, at| declared_batch_shape(node, at).map(|own| first = first.take().or(own)))?;
    let Some(shape) = first else {
        bail!(
            Shape,
            "expected a tensor whose pattern has a group of batch axes, such as `batch @ ..`, found none"
        );
    };
    walk(&mut |node, at| check_part(node, at, &shape))?;
    if !shape.is_empty() {
        count_rows(batch)?;
    }
    Ok(shape)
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

/// Fails unless a node that has rows has these batch axes.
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

/// Changes the batch axes, which are `from`.
struct Rearrange<'a> {
    from: DimVec,
    how: AxesChange<'a>,
}

#[derive(Clone, Copy)]
enum AxesChange<'a> {
    Reshape(&'a [usize]),
    Swap(usize, usize),
}

impl Rewrite for Rearrange<'_> {
    type Scope = DimCursor<'static>;

    fn leaf<L: TypedLeaf>(&mut self, at: &Self::Scope, [input]: [&dyn Read; 1]) -> Result<L> {
        let leaf = input.downcast::<L>()?;
        if at.is_whole() {
            return Ok(leaf.clone());
        }
        let dims = leaf.extent();
        let start = group(at, dims.len())?.map_or(0, |axes| axes.start);
        match self.how {
            AxesChange::Swap(first, second) => leaf.swapped(start + first, start + second),
            AxesChange::Reshape(to) => {
                let after = &dims[start + self.from.len()..];
                let sizes = dims[..start].iter().chain(to).chain(after);
                leaf.reshaped(&sizes.copied().collect::<SmallVec<[usize; 8]>>())
            }
        }
    }

    /// Entries are in row-major order, so they move as the elements of a tensor do.
    fn entries<T: Field>(&mut self, at: &Self::Scope, input: &dyn Read) -> Result<Option<Vec<T>>> {
        let (true, AxesChange::Swap(first, second)) = (at.has_entries(), self.how) else {
            return Ok(None);
        };
        let entries = input.downcast::<Vec<T>>()?;
        let positions = DynTensor::flat(Vec::from_iter(0..entries.len() as u64));
        let moved = positions.with_dims(&self.from)?.swap_axes(first, second)?;
        let moved = moved.as_slice::<u64>()?.iter();
        Ok(Some(
            moved.map(|&at| entries[at as usize].clone()).collect(),
        ))
    }
}
