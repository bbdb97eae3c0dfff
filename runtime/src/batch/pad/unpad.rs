//! Undoing the padding.

use std::any::Any;

use super::padding::{Padded, Padding};
use crate::base::error::{Error, Result, bail};
use crate::base::path::Path;
use crate::batch::along::unpad_item;
use crate::batch::parts::cut;
use crate::batch::picks::{Picks, Rows};
use crate::batch::rows::{check_has_rows, count_rows};
use crate::field::{
    CustomBatcher, Field, LeafInfo, LeafRef, Node, Order, OwnedLeaf, Read, Rewrite, Scope,
};
use crate::field::{dim_map, lost_step, wrong_shape};
use crate::spec::{DimCursor, Layout, TensorShape};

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
        cut(batch, &mut unpad, dim_map::<T>().root()).map_err(in_item(item))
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
        cut(batch, &mut padding.select(item), dim_map::<T>().root())
            .and_then(|rows| unpad_item(name, &rows, &dim, item))
            .map_err(in_item(item))
    };
    (0..padding.items).map(item).collect()
}

fn in_item(item: usize) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("item {item}"))
}

/// Takes the rows of one item, and cuts each tensor to the dims that it had there.
struct Unpad<'a> {
    rows: Rows<'static>,
    item: usize,
    parts: std::slice::Iter<'a, Padded>,
}

impl Rewrite for Unpad<'_> {
    type Scope = DimCursor<'static>;

    fn leaf(
        &mut self,
        at: &Self::Scope,
        [leaf]: [LeafRef<'_>; 1],
        target: LeafInfo,
    ) -> Result<OwnedLeaf> {
        let rows = self.rows.leaf(at, [leaf], target)?;
        if at.is_whole() || !is_padded_leaf(leaf) {
            return Ok(rows);
        }
        let part = self.parts.next().ok_or_else(lost_step)?;
        let rows = rows.as_ref()?;
        let own = &part.items[self.item];
        let dims = rows.dims();
        let padded_axes = (0..own.len()).filter(|&axis| own[axis] != dims[axis]);
        rows.along_each(padded_axes, |leaf, axis| {
            leaf.slice(axis, part.own_range(self.item, axis))
        })
    }

    fn shape(&mut self, at: &Self::Scope, shape: &TensorShape) -> Result<TensorShape> {
        if at.is_whole() || !is_padded_shape(shape) {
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

    fn item_count(&self, at: &Self::Scope, count: usize) -> Result<usize> {
        self.rows.item_count(at, count)
    }

    fn item_position(&self, at: &Self::Scope, items: &dyn Read, index: usize) -> usize {
        self.rows.item_position(at, items, index)
    }
}

impl Padding {
    /// The rows of one item: a batch of them, if it was a batch.
    fn select(&self, item: usize) -> Rows<'static> {
        let picks = if self.joins_batches() {
            Picks::Range(self.rows_of(item))
        } else {
            Picks::One(item)
        };
        Rows {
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
        visit_padded(batch, root, &mut Path::default(), &mut |path, found| {
            let Some(part) = parts.next().filter(|part| part.path == *path) else {
                bail!(
                    Structure,
                    "expected only the tensors that were padded, found this one; `batch::unpad_along` takes any type"
                );
            };
            let expected = TensorShape::exact(self.batch_dims(part));
            if found != expected {
                return Err(wrong_shape(&expected, &found).hint("that is what it was padded to"));
            }
            Ok(())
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

/// Visits the shape of each part that a [`Padding`] would record, in the order of leaves.
fn visit_padded(
    node: Node<'_>,
    at: DimCursor<'static>,
    path: &mut Path,
    each: &mut dyn FnMut(&Path, TensorShape) -> Result<()>,
) -> Result<()> {
    match node {
        _ if at.is_whole() => Ok(()),
        Node::Leaf(leaf) if is_padded_leaf(leaf) => {
            each(path, leaf.with_dims(TensorShape::of_dims))
        }
        Node::Shape(shape) if is_padded_shape(shape) => each(path, shape.clone()),
        Node::Record(record) if record.info.batcher.is_some() => Ok(()),
        _ => node.try_children(Order::ByKey, |step, child| {
            let outcome = path.with(step.segment(), |path| {
                visit_padded(child, at.enter(step), path, each)
            });
            outcome.map_err(|error| step.locate(error))
        }),
    }
}

fn is_padded_leaf(leaf: LeafRef<'_>) -> bool {
    !matches!(leaf.layout(), Layout::Ragged(_))
}

fn is_padded_shape(shape: &TensorShape) -> bool {
    shape.is_fully_defined() && !shape.has_names()
}
