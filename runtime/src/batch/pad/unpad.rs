//! Undoing the padding.

use std::any::Any;
use std::cell::RefCell;

use super::padding::{Padded, PaddedDim, Padding, known_dims};
use crate::base::error::{Error, Result, bail};
use crate::batch::along::{PositionsAlong, take_along};
use crate::batch::picks::{Picks, TakeRows, along_each, cut};
use crate::batch::rows::{check_has_rows, count_rows};
use crate::field::{AtPath, Below, CustomBatcher, Field, Node, Read, Rewrite, TypedLeaf};
use crate::field::{dim_map, lost_step, wrong_shape};
use crate::spec::{DimCursor, Layout, Relation, TensorShape};

/// The items of a padded batch, at their original dims. It undoes [`pad_stack`](super::pad_stack).
///
/// The batch may have been changed since, as long as its paths, its dims and the order of its rows are the
/// same. For a value of another type, such as a model's output, use [`unpad_along`].
///
/// # Errors
///
/// If the batch does not match the padding, or an item fails its type's checks.
pub fn unpad<T: Field>(batch: &T, padding: &Padding) -> Result<Vec<T>> {
    check_has_rows(batch)?;
    padding.check(batch.__node(), dim_map::<T>().root())?;
    padding.check_rows(batch)?;
    let item = |item| {
        let mut unpad = Unpad {
            rows: padding.select(item),
            item,
            parts: padding.parts.iter(),
        };
        cut(batch, &mut unpad).map_err(in_item(item))
    };
    (0..padding.items).map(item).collect()
}

/// The rows of any batch, each cut to the size that the dim `name` had in that item before padding.
///
/// This gives each request its own part of a model's output. The rows must be in the items' order.
///
/// ```
/// use extype::{ExtensionType, Tensor, batch};
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Ids(#[extype(shape = [batch @ .., seq])] Tensor<i64>);
///
/// #[derive(Clone, Debug, ExtensionType)]
/// struct Logits(#[extype(shape = [batch @ .., seq, classes])] Tensor<f32>);
///
/// let (_, padding) = batch::pad_stack(&[Ids::new([7, 8, 9].into())?, Ids::new([5].into())?])?;
/// let answers = batch::unpad_along("seq", &Logits::new(Tensor::zeros([2, 3, 10])?)?, &padding)?;
/// assert_eq!(answers[1]._0().dims(), [1, 10]);
/// # Ok::<(), extype::Error>(())
/// ```
///
/// # Errors
///
/// As for [`Padding::lengths_along`] and [`slice_along`](crate::batch::slice_along); and if the batch has another
/// number of rows, or `name` another size, than was padded to.
pub fn unpad_along<T: Field>(name: &str, batch: &T, padding: &Padding) -> Result<Vec<T>> {
    check_has_rows(batch)?;
    let dim = padding.along(name)?;
    padding.check_rows(batch)?;
    let item = |item| {
        cut(batch, &mut padding.select(item))
            .and_then(|rows| cut_back(name, &rows, &dim, item))
            .map_err(in_item(item))
    };
    (0..padding.items).map(item).collect()
}

/// The rows of one item, without its padding on the dim `name`.
pub(super) fn cut_back<T: Field>(name: &str, rows: &T, dim: &PaddedDim, item: usize) -> Result<T> {
    let own_range = |size, relation: Relation| {
        if relation.size_from(dim.size) != size {
            let (padded, found) = (dim.size, relation.dim_from(size));
            bail!(
                Shape,
                "expected `{name}` to be {padded}, which it was padded to, found {found}"
            )
        }
        Ok(dim.own_range(item, relation))
    };
    take_along(name, rows, PositionsAlong::Unpadded(&own_range))
}

fn in_item(item: usize) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("item {item}"))
}

/// Takes the rows of one item, and cuts each tensor to the dims that it had there.
struct Unpad<'a> {
    rows: TakeRows<'static>,
    item: usize,
    parts: std::slice::Iter<'a, Padded>,
}

impl Rewrite for Unpad<'_> {
    type Scope = DimCursor<'static>;

    fn leaf<L: TypedLeaf>(&mut self, at: &Self::Scope, input: [&dyn Read; 1]) -> Result<L> {
        let rows: L = self.rows.leaf(at, input)?;
        if at.is_whole() || !is_padded(L::info().layout) {
            return Ok(rows);
        }
        let part = self.parts.next().ok_or_else(lost_step)?;
        let (own, dims) = (&part.items[self.item], rows.extent());
        let padded_axes = (0..own.len()).filter(|&axis| own[axis] != dims[axis]);
        along_each(&rows, padded_axes, |leaf, axis| {
            leaf.sliced(axis, part.own_range(self.item, axis))
        })
    }

    fn shape(&mut self, at: &Self::Scope, shape: &TensorShape) -> Result<TensorShape> {
        if at.is_whole() || known_dims(shape).is_none() {
            return self.rows.shape(at, shape);
        }
        Ok(TensorShape::exact(
            self.parts.next().ok_or_else(lost_step)?.items[self.item].clone(),
        ))
    }

    fn custom(
        &mut self,
        at: &Self::Scope,
        batcher: &CustomBatcher,
        batch: &dyn Read,
    ) -> Result<Option<Box<dyn Any>>> {
        self.rows.custom(at, batcher, batch)
    }

    fn entries<T: Field>(&mut self, at: &Self::Scope, input: &dyn Read) -> Result<Option<Vec<T>>> {
        self.rows.entries(at, input)
    }
}

impl Padding {
    /// The rows of one item: a batch of them, if it was a batch.
    fn select(&self, item: usize) -> TakeRows<'static> {
        let picks = if self.joins_batches() {
            Picks::Range(self.rows_of(item))
        } else {
            Picks::One(item)
        };
        TakeRows {
            picks,
            rows: self.rows(),
        }
    }

    fn check_rows<T: Field>(&self, batch: &T) -> Result<()> {
        match count_rows(batch)? {
            Some(rows) if rows != self.rows() => {
                bail!(
                    Shape,
                    "expected the {} rows that were padded, found {rows}",
                    self.rows()
                )
            }
            _ => Ok(()),
        }
    }

    /// Fails unless the batch has the tensors that were padded, with the dims they were padded to.
    fn check(&self, batch: Node<'_>, root: DimCursor<'static>) -> Result<()> {
        let mut parts = self.parts.iter();
        let path = RefCell::default();
        batch.try_walk(&(root, AtPath::root(&path)), &mut |node, (at, path)| {
            let found = match node {
                _ if at.is_whole() => return Ok(Below::Skip),
                Node::Record(record) if record.info.batcher.is_some() => return Ok(Below::Skip),
                Node::Leaf(leaf) if is_padded(leaf.layout()) => leaf.with_dims(TensorShape::of_dims),
                Node::Shape(shape) if known_dims(shape).is_some() => shape.clone(),
                _ => return Ok(Below::Visit),
            };
            let Some(part) = parts.next().filter(|part| part.path == *path.path()) else {
                bail!(
                    Structure,
                    "expected only the tensors that were padded, found this one; `batch::unpad_along` takes any type"
                );
            };
            let expected = TensorShape::exact(self.batch_dims(part));
            if found != expected {
                return Err(wrong_shape(&expected, &found).hint("that is what it was padded to"));
            }
            Ok(Below::Skip)
})?;
        match parts.next() {
            Some(missing) => {
                bail!(
                    Structure,
                    "expected the padded tensor {}, found none",
                    missing.path.brief("")
                )
            }
            None => Ok(()),
        }
    }
}

fn is_padded(layout: Layout) -> bool {
    !matches!(layout, Layout::Ragged(_))
}
