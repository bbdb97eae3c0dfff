//! The record of a padded batch.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use crate::error::{Error, ErrorKind, Result, bail};
use crate::path::Path;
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
    pub(super) in_front: bool,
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
    /// Each dim name on the tensor, with its axis.
    pub(super) names: Vec<(&'static str, usize)>,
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
        self.mask_of(&part.dims, part.items.iter().map(|dims| &**dims))
    }

    /// The size that the dim `name` had in each item.
    ///
    /// # Errors
    ///
    /// If no padded tensor has that name, or it had two sizes in one item, as in a pair of values that each
    /// declare it.
    pub fn lengths_along(&self, name: &str) -> Result<Vec<usize>> {
        self.along(name).map(|(_, lengths)| lengths)
    }

    /// A tensor of `[items, padded size]` for the dim `name`: true at the items' own positions.
    ///
    /// # Errors
    ///
    /// As for [`lengths_along`](Self::lengths_along), or if the memory cannot be had.
    pub fn mask_along(&self, name: &str) -> Result<Tensor<bool>> {
        let (padded, lengths) = self.along(name)?;
        self.mask_of(&[padded], lengths.chunks(1))
    }

    /// The size that `name` was padded to, and its size in each item.
    pub(super) fn along(&self, name: &str) -> Result<(usize, Vec<usize>)> {
        let named =
            self.parts.iter().flat_map(|part| part.names.iter().map(move |&(name, axis)| (name, part, axis)));
        let mut found = named.clone().filter(|(own, ..)| *own == name).map(|(_, part, axis)| {
            (&part.path, (part.dims[axis], Vec::from_iter(part.items.iter().map(|dims| dims[axis]))))
        });
        let Some((first, sizes)) = found.next() else {
            let known = few(named.map(|(name, ..)| name).collect::<BTreeSet<_>>());
            bail!(Invalid, "expected a dim name of the padded items ({known}), found `{}`", brief(name));
        };
        if let Some((other, _)) = found.find(|(_, other)| *other != sizes) {
            let (first, other) = (first.brief(""), other.brief(""));
            bail!(
                Invalid,
                "expected `{name}` to be one size in each item, found two: in {first} and in {other}"
            );
        }
        Ok(sizes)
    }

    /// Where an item's own elements lie on an axis.
    pub(super) fn own_range(&self, own: usize, padded: usize) -> Range<usize> {
        if self.in_front { padded - own..padded } else { 0..own }
    }

    fn mask_of<'a>(
        &self,
        padded: &[usize],
        items: impl Iterator<Item = &'a [usize]>,
    ) -> Result<Tensor<bool>> {
        let [own, padding] = [true, false].map(|flag| DynTensor::from(Tensor::scalar(flag)));
        let mut output = Output::new(own.dtype(), DimVec::prepend(self.items, padded))?;
        let mut widths = Vec::new();
        for dims in items {
            pad_widths(dims, padded, self.in_front, &mut widths)?;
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
}

impl fmt::Debug for Padding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Padding of {} items at {}", self.items, few(self.paths().map(|path| format!("`{path}`"))))
    }
}
