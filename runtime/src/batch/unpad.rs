//! Undoing the padding.

use std::any::Any;

use super::RowUse;
use super::along::slice_along_checked;
use super::length::{Part, visit_parts};
use super::padding::{Padded, Padding};
use super::parts::cut;
use super::select::Row;
use crate::error::{Result, bail};
use crate::field::{CustomBatcher, Field, LeafRef, OwnedLeaf, Read, lost_step, wrong_shape};
use crate::field::{LeafInfo, Rewrite};
use crate::path::Path;
use crate::spec::{Layout, TensorShape};
use crate::tensor::DimVec;

/// The items of a padded batch, at their original dims. It undoes [`pad_stack`](super::pad_stack).
///
/// The batch may have been changed since, as long as its paths, its dims and the order of its rows are the
/// same. For a value of another type, such as a model's output, use [`unpad_along`].
///
/// # Errors
///
/// If the batch does not match the padding, or an item fails its type's checks.
pub fn unpad<T: Field>(batch: &T, padding: &Padding) -> Result<Vec<T>> {
    padding.check(batch)?;
    padding.check_rows(batch)?;
    let item = |index| {
        let unpadded = cut(batch, &mut Unpad { row: Row(index), padding, parts: padding.parts.iter() }, ());
        unpadded.map_err(|error| error.context(format_args!("item {index}")))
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
/// As for [`Padding::lengths_along`] and [`slice_along`](super::slice_along); and if the batch has another
/// number of rows, or `name` another size, than was padded to.
pub fn unpad_along<T: Field>(name: &str, batch: &T, padding: &Padding) -> Result<Vec<T>> {
    let (padded, lengths) = padding.along(name)?;
    padding.check_rows(batch)?;
    let item = |(index, length)| {
        cut(batch, &mut Row(index), ())
            .and_then(|row| slice_along_checked(name, &row, padding.own_range(length, padded), Some(padded)))
            .map_err(|error| error.context(format_args!("item {index}")))
    };
    lengths.into_iter().enumerate().map(item).collect()
}

struct Unpad<'a> {
    row: Row,
    padding: &'a Padding,
    parts: std::slice::Iter<'a, Padded>,
}

impl Rewrite for Unpad<'_> {
    type Scope = ();

    fn leaf(&mut self, (): &(), [leaf]: [LeafRef<'_>; 1], _: LeafInfo) -> Result<OwnedLeaf> {
        let row = leaf.row(self.row.0)?;
        if !is_padded_leaf(leaf) {
            return Ok(row);
        }
        let part = self.parts.next().ok_or_else(lost_step)?;
        let sizes = part.items[self.row.0].iter().zip(part.dims.iter()).enumerate();
        row.slice_each(
            sizes
                .filter(|(_, (own, padded))| own != padded)
                .map(|(axis, (&own, &padded))| (axis, self.padding.own_range(own, padded))),
        )
    }

    fn shape(&mut self, shape: &TensorShape) -> Result<TensorShape> {
        if !is_padded_shape(shape) {
            return self.row.shape(shape);
        }
        Ok(TensorShape::exact(self.parts.next().ok_or_else(lost_step)?.items[self.row.0].clone()))
    }

    fn custom(&mut self, batcher: &CustomBatcher, batch: &dyn Read) -> Result<Option<Box<dyn Any>>> {
        self.row.custom(batcher, batch)
    }
}

impl Padding {
    fn check_rows<T: Field>(&self, batch: &T) -> Result<()> {
        match RowUse::Slice.count(batch.__node())? {
            Some(rows) if rows != self.items => {
                bail!(Shape, "expected the {} rows that were padded, found {rows}", self.items)
            }
            _ => Ok(()),
        }
    }

    /// Fails unless the batch has the tensors that were padded, with the dims they were padded to.
    fn check<T: Field>(&self, batch: &T) -> Result<()> {
        let mut parts = self.parts.iter();
        visit_parts(batch.__node(), &mut Path::default(), true, &mut |path, part| {
            let found = match part {
                Part::Leaf(leaf) if is_padded_leaf(leaf) => leaf.with_dims(TensorShape::of_dims),
                Part::Shape(shape) if is_padded_shape(shape) => shape.clone(),
                _ => return Ok(()),
            };
            let Some(part) = parts.next().filter(|part| part.path == *path) else {
                bail!(
                    Structure,
                    "expected only the tensors that were padded, found this one; `batch::unpad_along` takes any type"
                );
            };
            let expected = TensorShape::exact(DimVec::prepend(self.items, &part.dims));
            if found == expected {
                Ok(())
            } else {
                Err(wrong_shape(&expected, &found).hint("that is what it was padded to"))
            }
        })?;
        match parts.next() {
            Some(missing) => {
                bail!(Structure, "expected the padded tensor {}, found none", missing.path.brief(""))
            }
            None => Ok(()),
        }
    }
}

fn is_padded_leaf(leaf: LeafRef<'_>) -> bool {
    !matches!(leaf.layout(), Layout::Ragged(_))
}

fn is_padded_shape(shape: &TensorShape) -> bool {
    shape.is_fully_defined() && !shape.has_names()
}
