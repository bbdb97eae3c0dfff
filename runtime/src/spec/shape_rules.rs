//! How two shapes relate, and the shapes made from others.

use super::{AnySpec, Axes, Dim, Labels, SpecNode, TensorShape, TensorSpec};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::Name;
use crate::tensor::{MAX_RANK, check_rank};

impl TensorShape {
    /// Whether one tensor could fit both shapes.
    pub fn is_compatible_with(&self, other: &Self) -> bool {
        if self.has_names() || other.has_names() {
            return self.as_spec().is_compatible(&other.as_spec());
        }
        self.intersect(other).is_some()
    }

    /// Whether every tensor that fits this shape fits `other`.
    pub fn is_subtype_of(&self, other: &Self) -> bool {
        if self.has_names() || other.has_names() {
            return self.as_spec().is_subtype(&other.as_spec());
        }
        self.sizes_within(other)
    }

    /// The shape that says what either of the two says. A name in both is one size.
    ///
    /// Where both have a `..` and no one shape says it all (`[2, ..]` and `[.., 3]`), the result keeps
    /// the form of `self`.
    ///
    /// # Errors
    ///
    /// If the shapes are not compatible.
    #[doc(alias = "merge_with")]
    pub fn refine(&self, other: &Self) -> Result<Self> {
        let refined = self
            .intersect(other)
            .filter(|_| self.is_compatible_with(other));
        match refined.map(|shape| shape.as_spec().solved(Labels::None)) {
            Some(Ok(AnySpec(SpecNode::Leaf(_, spec)))) => Ok(spec.shape().clone()),
            _ => Err(Error::mismatch(
                ErrorKind::Shape,
                format_args!("a shape compatible with {self}"),
                other,
            )),
        }
    }

    /// The shape that keeps the sizes and names on which the two agree. A rank clash gives unknown rank.
    #[inline]
    #[must_use]
    pub fn most_specific_compatible_shape(&self, other: &Self) -> Self {
        // Only shapes of one form keep anything: that is what makes the operation associative.
        if (self.len(), self.rest()) != (other.len(), other.rest()) {
            return Self::unknown();
        }
        if self.len() > MAX_RANK {
            // The shape of a foreign tensor can be this long, but then no size can be left open.
            return if self == other {
                self.clone()
            } else {
                Self::unknown()
            };
        }
        let common = self.common_sizes(other);
        if !self.has_names() || !other.has_names() {
            return common;
        }
        let shared = |index| {
            self.name(index)
                .filter(|&name| other.name(index) == Some(name))
                .cloned()
        };
        let dims = (0..self.len())
            .map(|index| Dim {
                size: common.size(index),
                name: shared(index),
            })
            .collect();
        Axes {
            dims,
            rest: self.rest(),
            rest_name: shared(self.len()),
        }
        .finish()
    }

    /// The axes of this shape, then those of `other`. Unknown rank on either side gives unknown rank.
    ///
    /// # Errors
    ///
    /// Past [`MAX_RANK`] axes.
    pub fn concatenate(&self, other: &Self) -> Result<Self> {
        if [self, other].contains(&&Self::unknown())
            || (self.rest().is_some() && other.rest().is_some())
        {
            return Ok(Self::unknown());
        }
        let mut axes = self.axes();
        let tail = other.axes();
        if let Some(position) = tail.rest {
            axes.rest = Some(self.len() + position);
            axes.rest_name = tail.rest_name;
        }
        axes.dims.extend(tail.dims);
        axes.try_finish()
    }

    /// This shape with exactly `rank` axes.
    ///
    /// # Errors
    ///
    /// If it cannot have that rank.
    pub fn with_rank(&self, rank: usize) -> Result<Self> {
        check_rank(rank)?;
        let any = Axes {
            dims: (0..rank).map(|_| Dim::default()).collect(),
            ..Axes::default()
        }
        .finish();
        self.intersect(&any)
            .ok_or_else(|| self.wrong_rank("", rank))
    }

    /// This shape, unchanged, if it can have `rank` axes or more.
    ///
    /// # Errors
    ///
    /// If its rank is known and lower.
    pub fn with_rank_at_least(&self, rank: usize) -> Result<Self> {
        if self.rank().is_some_and(|own| own < rank) {
            Err(self.wrong_rank("at least ", rank))
        } else {
            Ok(self.clone())
        }
    }

    /// This shape, unchanged, if it can have `rank` axes or fewer.
    ///
    /// # Errors
    ///
    /// If its rank is higher.
    pub fn with_rank_at_most(&self, rank: usize) -> Result<Self> {
        if self.len() > rank {
            Err(self.wrong_rank("at most ", rank))
        } else {
            Ok(self.clone())
        }
    }

    fn wrong_rank(&self, bound: &str, rank: usize) -> Error {
        Error::mismatch(
            ErrorKind::Shape,
            format_args!("rank {bound}{rank}"),
            format_args!("shape {self}"),
        )
    }

    fn as_spec(&self) -> AnySpec {
        AnySpec::dense(TensorSpec::any().with_shape(self.clone()))
    }

    /// The shape with a new first axis.
    pub(crate) fn batched(&self, size: Option<usize>) -> Result<Self> {
        Self::new([size])?.concatenate(self)
    }

    /// The size of an axis, counted from the front, if it is known.
    pub(crate) fn size_at(&self, axis: usize) -> Option<usize> {
        self.size(self.counterpart(0, None, axis)?)
    }

    /// The size of the first axis, if it is known.
    pub(crate) fn first_size(&self) -> Option<usize> {
        self.size_at(0)
    }

    /// The shape with another size, and no name, on an axis, if that is written out before any `..`.
    pub(crate) fn with_size(&self, axis: usize, size: Option<usize>) -> Self {
        let mut axes = self.axes();
        if let Some(at) = self.counterpart(0, None, axis) {
            axes.dims[at] = Dim { size, name: None };
        }
        axes.finish()
    }

    pub(crate) fn with_first_size(&self, size: Option<usize>) -> Self {
        self.with_size(0, size)
    }

    /// The shape with a new axis after `axis` others. Its rank is unknown unless those are written out.
    pub(super) fn with_new_axis(&self, axis: usize, size: Option<usize>) -> Result<Self> {
        if axis > self.rest().unwrap_or(self.len()) {
            return Ok(Self::unknown());
        }
        let mut axes = self.axes();
        axes.dims.insert(axis, Dim { size, name: None });
        axes.rest = axes.rest.map(|position| position + 1);
        axes.try_finish()
    }

    /// The shape without the first axis of a declared `..`, which starts at `axis` and is known to have one.
    pub(super) fn without_group_axis(&self, axis: usize) -> Self {
        let mut axes = self.axes();
        match axes.rest {
            Some(position) if position <= axis => return Self::unknown(),
            Some(position) => axes.rest = Some(position - 1),
            None => {}
        }
        axes.dims.remove(axis);
        axes.finish()
    }

    /// The shape without its first axis.
    pub(crate) fn unbatched(&self) -> Result<Self> {
        let mut axes = self.axes();
        match axes.rest {
            None if axes.dims.is_empty() => {
                bail!(Shape, "expected an axis to remove, found shape []")
            }
            // The axis comes out of the `..` or, if that is empty, is the one after it.
            Some(0) => return Ok(Self::unknown()),
            _ => {
                axes.dims.remove(0);
                axes.rest = axes.rest.map(|position| position - 1);
            }
        }
        Ok(axes.finish())
    }

    /// Which of this shape's axes is certainly axis `index` of another shape, which has `len`
    /// axes written out and its `..` at `rest`.
    ///
    /// Axes before a `..` count from the front, and those after it from the back. So the `3` of
    /// `[.., 3]` is axis 1 of `[a, b]`, and no certain axis of `[a, ..]`.
    #[inline]
    pub(super) fn counterpart(
        &self,
        len: usize,
        rest: Option<usize>,
        index: usize,
    ) -> Option<usize> {
        if rest.is_none_or(|position| index < position) {
            (index < self.rest().unwrap_or(self.len())).then_some(index)
        } else {
            self.len()
                .checked_sub(len - index)
                .filter(|&own| own >= self.rest().unwrap_or(0))
        }
    }

    /// The axes that a `..` covers if `before` axes come before it and `after` come after it.
    pub(super) fn middle(&self, before: usize, after: usize) -> Option<Self> {
        let end = self.len().checked_sub(after).filter(|&end| end >= before)?;
        if self
            .rest()
            .is_some_and(|position| position < before || position > end)
        {
            return None;
        }
        let dims = (before..end).map(|index| self.dim(index)).collect();
        let rest = self.rest().map(|position| position - before);
        Some(
            Axes {
                dims,
                rest,
                rest_name: self.rest_name().cloned(),
            }
            .finish(),
        )
    }

    /// Subtyping by sizes and rank alone.
    #[inline]
    pub(super) fn sizes_within(&self, other: &Self) -> bool {
        let rank_fits = other
            .rank()
            .map_or(self.len() >= other.len(), |rank| self.rank() == Some(rank));
        rank_fits
            && (0..other.len()).all(|index| {
                let own = || self.size(self.counterpart(other.len(), other.rest(), index)?);
                other.size(index).is_none_or(|size| own() == Some(size))
            })
    }

    /// A shape that every tensor fitting both fits, or `None` if sizes or ranks clash. Names are carried
    /// along, those of `self` first, and not compared.
    pub(crate) fn intersect(&self, other: &Self) -> Option<Self> {
        // How many axes are written before the `..`, and how many after it.
        let ends = |shape: &Self| {
            shape
                .rest()
                .map(|position| (position, shape.len() - position))
        };
        let other_says_more = match (ends(self), ends(other)) {
            (None, None) if self.len() != other.len() => return None,
            (None, _) => false,
            (Some(_), None) => true,
            (Some(ours), Some(theirs)) => {
                ours != theirs && ours.0 <= theirs.0 && ours.1 <= theirs.1
            }
        };
        let (base, extra) = if other_says_more {
            (other, self)
        } else {
            (self, other)
        };
        if base.rank().is_some_and(|rank| rank < extra.len()) {
            return None;
        }
        let mut axes = base.axes();
        for index in 0..extra.len() {
            let Some(at) = base.counterpart(extra.len(), extra.rest(), index) else {
                continue;
            };
            let dim = &mut axes.dims[at];
            let Dim { size, name } = extra.dim(index);
            if dim.size.zip(size).is_some_and(|(a, b)| a != b) {
                return None;
            }
            dim.size = dim.size.or(size);
            if name.is_some() && (other_says_more || dim.name.is_none()) {
                dim.name = name;
            }
        }
        if axes.rest_name.is_none() && ends(base) == ends(extra) {
            axes.rest_name = extra.rest_name().cloned();
        }
        Some(axes.finish())
    }
}

impl TensorSpec {
    /// Names each axis; `""` leaves one unnamed. Names are labels, and are never parsed.
    ///
    /// # Errors
    ///
    /// Unless there is one name for each axis, or if one name would stand for two sizes.
    pub fn with_dim_names(self, names: &[impl AsRef<str>]) -> Result<Self> {
        if self.shape.rank() != Some(names.len()) {
            bail!(
                Shape,
                "expected one dim name for each axis of {}, found {}",
                self.shape,
                names.len()
            );
        }
        let mut axes = self.shape.axes();
        for (dim, name) in axes.dims.iter_mut().zip(names) {
            dim.name = Some(Name::new(name)).filter(|name| !name.is_empty());
        }
        let named = self.with_shape(axes.finish());
        AnySpec::dense(named.clone()).check_feasible()?;
        Ok(named)
    }
}
