//! The record of a padded batch.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::path::Path;
use crate::base::text::{brief, few};
use crate::spec::{Relation, TensorShape};
use crate::tensor::{self, AllWidths, DimVec, DynTensor, Output, Sides, Tensor, pad_widths};

/// What a [`Padder`](crate::Padder) did: the dims that each tensor had in each item.
///
/// A path is written as in messages (`toys[0].price`) or as in files (`toys.0.price`); that of a bare
/// tensor is `""`. Ragged tensors and types with their own batching are stacked without padding, and
/// have no entry. After [`Padder::concat`](crate::Padder::concat), each item is one of the batches.
#[derive(Clone, PartialEq, Eq)]
pub struct Padding {
    pub(super) items: usize,
    /// If the items were batches: the first row of each, and then the number of rows.
    starts: Option<Vec<usize>>,
    /// In the order of leaves.
    pub(super) parts: Vec<Padded>,
    positions: PartPositions,
}

/// The position of each part under both spellings of its path, made by the first lookup.
#[derive(Clone, Default)]
struct PartPositions(OnceLock<HashMap<String, usize>>);

/// It says nothing that the parts do not.
impl PartialEq for PartPositions {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for PartPositions {}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Padded {
    pub(super) path: Path,
    /// What each item was padded to. Like `items`, `names` and `sides`, it has the items' own axes.
    pub(super) dims: DimVec,
    pub(super) items: Vec<DimVec>,
    /// Each dim name on the tensor, with the axis that follows from it.
    pub(super) names: smallvec::SmallVec<[(&'static str, usize, Relation); 3]>,
    pub(super) sides: Sides,
    /// In the batch.
    pub(super) row_axis: usize,
}

/// What was done to one named dim.
#[derive(PartialEq)]
pub(crate) struct PaddedDim {
    pub(crate) size: usize,
    /// In each item.
    pub(crate) lengths: Vec<usize>,
    in_front: bool,
}

impl Padded {
    fn dim(&self, axis: usize, relation: Relation) -> PaddedDim {
        let lengths = self
            .items
            .iter()
            .map(|dims| relation.dim_from(dims[axis]))
            .collect();
        PaddedDim {
            size: relation.dim_from(self.dims[axis]),
            lengths,
            in_front: self.sides.is_in_front(axis),
        }
    }

    pub(super) fn own_range(&self, item: usize, axis: usize) -> Range<usize> {
        own_range(
            self.items[item][axis],
            self.dims[axis],
            self.sides.is_in_front(axis),
        )
    }
}

impl PaddedDim {
    /// On an axis that follows from the dim by `relation`.
    pub(super) fn own_range(&self, item: usize, relation: Relation) -> Range<usize> {
        own_range(
            relation.size_from(self.lengths[item]),
            relation.size_from(self.size),
            self.in_front,
        )
    }
}

/// The dims of a shape field that is padded as a tensor is. Others are joined as they are.
pub(super) fn known_dims(shape: &TensorShape) -> Option<&[usize]> {
    shape.as_fully_defined().filter(|_| !shape.has_names())
}

/// Where an item's own elements lie on an axis.
fn own_range(own: usize, padded: usize, in_front: bool) -> Range<usize> {
    if in_front {
        padded - own..padded
    } else {
        0..own
    }
}

impl Padding {
    pub(super) fn of_items(items: usize) -> Self {
        Self {
            items,
            starts: None,
            parts: Vec::new(),
            positions: PartPositions::default(),
        }
    }

    /// For batches with these numbers of rows.
    pub(super) fn of_batches(rows: Vec<usize>) -> Result<Self> {
        let mut starts = vec![0usize];
        for &count in &rows {
            let Some(end) = starts[starts.len() - 1].checked_add(count) else {
                bail!(
                    Limit,
                    "expected at most {} rows in all, found more",
                    usize::MAX
                )
            };
            starts.push(end);
        }
        Ok(Self {
            starts: Some(starts),
            ..Self::of_items(rows.len())
        })
    }

    pub(super) fn joins_batches(&self) -> bool {
        self.starts.is_some()
    }

    /// The rows of the whole batch.
    pub(super) fn rows(&self) -> usize {
        self.starts
            .as_ref()
            .map_or(self.items, |starts| starts[self.items])
    }

    pub(crate) fn rows_of(&self, item: usize) -> Range<usize> {
        self.starts
            .as_ref()
            .map_or(item..item + 1, |starts| starts[item]..starts[item + 1])
    }

    /// The dims of the part in the batch.
    pub(super) fn batch_dims(&self, part: &Padded) -> DimVec {
        let with_rows = if self.joins_batches() {
            DimVec::replace
        } else {
            DimVec::insert
        };
        with_rows(&part.dims, part.row_axis, self.rows())
    }

    /// The dims of the part in one item, once that is padded.
    pub(super) fn padded_dims(&self, part: &Padded, item: usize) -> DimVec {
        match self.joins_batches() {
            true => DimVec::replace(&part.dims, part.row_axis, self.rows_of(item).len()),
            false => part.dims.clone(),
        }
    }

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
        if part.row_axis == 0 {
            let mut mask = MaskWriter::new(self.batch_dims(part))?;
            for (item, own) in part.items.iter().enumerate() {
                mask.push(own, &self.padded_dims(part, item), part.sides)?;
            }
            return mask.output.finish()?.try_into();
        }
        let masks = part.items.iter().enumerate().map(|(item, own)| {
            let padded = self.padded_dims(part, item);
            let mut mask = MaskWriter::new(padded.clone())?;
            mask.push(own, &padded, part.sides)
                .and_then(|()| mask.output.finish())
        });
        let masks = masks.collect::<Result<Vec<_>>>()?;
        match self.joins_batches() {
            true => tensor::concat(masks.iter(), part.row_axis)?.try_into(),
            false => tensor::stack(masks.iter(), part.row_axis, None)?.try_into(),
        }
    }

    /// The size that the dim `name` had in each item.
    ///
    /// # Errors
    ///
    /// If no padded tensor has that name, or it had two sizes in one item, as in a pair of values that each
    /// declare it.
    pub fn lengths_along(&self, name: &str) -> Result<Vec<usize>> {
        self.along(name).map(|dim| dim.lengths)
    }

    /// A tensor of `[rows, padded size]` for the dim `name`: true at the items' own positions.
    ///
    /// # Errors
    ///
    /// As for [`lengths_along`](Self::lengths_along), or if the memory cannot be had.
    pub fn mask_along(&self, name: &str) -> Result<Tensor<bool>> {
        let dim = self.along(name)?;
        let mut mask = MaskWriter::new(DimVec::new(&[self.rows(), dim.size]))?;
        for (item, &length) in dim.lengths.iter().enumerate() {
            let rows = self.rows_of(item).len();
            mask.push(&[rows, length], &[rows, dim.size], Sides::all(dim.in_front))?;
        }
        mask.output.finish()?.try_into()
    }

    pub(super) fn along(&self, name: &str) -> Result<PaddedDim> {
        let named = self.parts.iter().flat_map(|part| {
            part.names
                .iter()
                .map(move |&(name, axis, relation)| (name, part, axis, relation))
        });
        let mut found = named
            .clone()
            .filter(|(own, ..)| *own == name)
            .map(|(_, part, axis, relation)| (&part.path, part.dim(axis, relation)));
        let Some((first, sizes)) = found.next() else {
            let known = few(named.map(|(name, ..)| name).collect::<BTreeSet<_>>());
            bail!(
                Invalid,
                "expected a dim name of the padded items ({known}), found `{}`",
                brief(name)
            );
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

    fn part(&self, path: impl fmt::Display) -> Result<&Padded> {
        let path = path.to_string();
        let positions = self.positions.0.get_or_init(|| {
            // The last of equal keys stays: the spelling of messages, then the earliest part.
            let spelled =
                |spell: fn(&Path) -> String| self.paths().map(spell).zip(0..self.parts.len());
            let mut keys: Vec<_> = spelled(Path::to_string)
                .chain(spelled(Path::to_dotted))
                .collect();
            keys.reverse();
            keys.into_iter().collect()
        });
        positions
            .get(&path)
            .map(|&at| &self.parts[at])
            .ok_or_else(|| {
                let known = few(self.paths().map(|path| format!("`{path}`")));
                Error::mismatch(
                    ErrorKind::Invalid,
                    format_args!("a padded path ({known})"),
                    format_args!("`{}`", brief(&path)),
                )
            })
    }
}

/// A mask that is being written, one item after the other.
struct MaskWriter {
    output: Output,
    /// Scalars of false and true.
    flags: [DynTensor; 2],
    widths: AllWidths,
}

impl MaskWriter {
    fn new(dims: DimVec) -> Result<Self> {
        let flags = [false, true].map(|flag| DynTensor::from(Tensor::scalar(flag)));
        Ok(Self {
            output: Output::new(flags[0].dtype(), dims)?,
            flags,
            widths: AllWidths::new(),
        })
    }

    fn push(&mut self, own: &[usize], padded: &[usize], sides: Sides) -> Result<()> {
        let [padding, element] = &self.flags;
        pad_widths(own, padded, sides, &mut self.widths)?;
        self.output
            .pad(own, &self.widths, padding, &mut |output, run| {
                output.fill(element, run.len())
            });
        Ok(())
    }
}

impl fmt::Debug for Padding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Padding of {} items at {}",
            self.items,
            few(self.paths().map(|path| format!("`{path}`")))
        )
    }
}
