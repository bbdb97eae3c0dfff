//! The record of a padded batch, and undoing the padding.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::sync::OnceLock;

use super::length::{Part, visit_parts};
use super::one::{Cut, cut};
use super::select::Row;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::{CustomBatcher, Field, LeafRef, OwnedLeaf, Record, lost_step, wrong_shape};
use crate::path::Path;
use crate::spec::{Layout, TensorShape};
use crate::tensor::{DimVec, DynTensor, Output, Tensor, pad_widths};
use crate::text::{brief, few};

/// What [`pad_stack`](crate::batch::pad_stack) did: the dims that each tensor had in each item.
///
/// A path is written as in messages (`toys[0].price`) or as in files (`toys.0.price`); that of a bare
/// tensor is `""`. Ragged tensors and types with their own batching are stacked without padding, and
/// have no entry.
#[derive(Clone, PartialEq, Eq)]
pub struct Padding {
    pub(super) items: usize,
    /// In the order of leaves.
    pub(super) parts: Vec<Padded>,
    pub(super) positions: Positions,
}

/// The position of each part under both spellings of its path, made by the first lookup.
#[derive(Clone, Default)]
pub(super) struct Positions(OnceLock<HashMap<String, usize>>);

/// It says nothing that the parts do not.
impl PartialEq for Positions {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Positions {}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Padded {
    pub(super) path: Path,
    /// Of one row of the batch.
    pub(super) dims: DimVec,
    pub(super) items: Vec<DimVec>,
    pub(super) in_front: bool,
}

impl Padding {
    /// The path of each tensor.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.parts.iter().map(|part| &part.path)
    }

    /// The dims that the tensor at `path` had in each item.
    ///
    /// # Errors
    ///
    /// If there is no such path.
    pub fn dims(&self, path: impl fmt::Display) -> Result<Vec<&[usize]>> {
        Ok(self.part(path)?.items.iter().map(|dims| &**dims).collect())
    }

    /// A tensor with the dims of the padded one at `path`: true at the items' own elements.
    ///
    /// # Errors
    ///
    /// If there is no such path, or the memory cannot be had.
    pub fn mask(&self, path: impl fmt::Display) -> Result<Tensor<bool>> {
        let part = self.part(path)?;
        let [own, padding] = [true, false].map(|flag| DynTensor::from(Tensor::scalar(flag)));
        let mut output = Output::new(own.dtype(), DimVec::prepend(self.items, &part.dims))?;
        let mut widths = Vec::new();
        for dims in &part.items {
            pad_widths(dims, &part.dims, part.in_front, &mut widths)?;
            output.pad(dims, &widths, &padding, &mut |output, elements| output.fill(&own, elements.len()));
        }
        output.finish()?.try_into()
    }

    fn part(&self, path: impl fmt::Display) -> Result<&Padded> {
        let path = path.to_string();
        let positions = self.positions.0.get_or_init(|| {
            // The last of equal keys stays: the spelling of messages, then the earliest part.
            let spelled = |spell: fn(&Path) -> String| self.paths().map(spell).zip(0..self.parts.len());
            let mut keys: Vec<_> = spelled(Path::to_string).chain(spelled(Path::to_dotted)).collect();
            keys.reverse();
            keys.into_iter().collect()
        });
        positions.get(&path).map(|&at| &self.parts[at]).ok_or_else(|| {
            let known = few(self.paths().map(|path| format!("`{path}`")));
            Error::mismatch(
                ErrorKind::Invalid,
                format_args!("a padded path ({known})"),
                format_args!("`{}`", brief(&path)),
            )
        })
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
                bail!(Structure, "expected only the tensors that were padded, found this one");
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

impl fmt::Debug for Padding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Padding of {} items at {}", self.items, few(self.paths().map(|path| format!("`{path}`"))))
    }
}

/// The items of a padded batch, at their original dims. It undoes [`pad_stack`](super::pad_stack).
///
/// The batch may have been changed since, as long as its paths and dims are the same.
///
/// # Errors
///
/// If the batch does not match the padding, or an item fails its type's checks.
pub fn unpad<T: Field>(batch: &T, padding: &Padding) -> Result<Vec<T>> {
    padding.check(batch)?;
    if let Some(rows) = super::length::rows(batch.__node())?.filter(|&rows| rows != padding.items) {
        bail!(Shape, "expected the {} rows that were padded, found {rows}", padding.items);
    }
    let item = |index| {
        let unpadded = cut(batch, &mut Unpad { row: Row(index), parts: padding.parts.iter() }, &());
        unpadded.map_err(|error| error.context(format_args!("item {index}")))
    };
    (0..padding.items).map(item).collect()
}

struct Unpad<'a> {
    row: Row,
    parts: std::slice::Iter<'a, Padded>,
}

impl Cut for Unpad<'_> {
    type Scope = ();

    fn leaf(&mut self, (): &(), leaf: LeafRef<'_>) -> Result<OwnedLeaf> {
        let row = self.row.leaf(&(), leaf)?;
        if !is_padded_leaf(leaf) {
            return Ok(row);
        }
        let part = self.parts.next().ok_or_else(lost_step)?;
        let sizes = part.items[self.row.0].iter().zip(part.dims.iter()).enumerate();
        row.slice_each(
            sizes.filter(|(_, (own, padded))| own != padded).map(|(axis, (&own, &padded))| {
                (axis, if part.in_front { padded - own..padded } else { 0..own })
            }),
        )
    }

    fn shape(&mut self, shape: &TensorShape) -> Result<TensorShape> {
        if !is_padded_shape(shape) {
            return self.row.shape(shape);
        }
        Ok(TensorShape::exact(self.parts.next().ok_or_else(lost_step)?.items[self.row.0].clone()))
    }

    fn custom(&mut self, batcher: &CustomBatcher, batch: &dyn Record) -> Result<Option<Box<dyn Any>>> {
        self.row.custom(batcher, batch)
    }
}
