//! The rows and the dim names at each place of a type.

use std::collections::BTreeSet;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::ties::{Dependence, Meanings, Relation};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::text::{Name, brief, few};
use crate::spec::{Declaration, Pattern, Shared};

/// Some axes of one tensor, ascending. A dim is on two in `[n, n]`.
pub(crate) type AxisList = SmallVec<[usize; 2]>;

/// A graph with the structure of a type. It has a cycle where the type is recursive.
#[derive(Default)]
pub(crate) struct DimMap {
    /// The first is the root.
    pub(super) places: Vec<DimPlace>,
    /// All that the structs in it declare.
    pub(super) names: BTreeSet<Name>,
    /// A nested struct's name that reaches only some of what it is tied to, and the name that reaches all.
    pub(super) partial_names: Vec<(Name, Name)>,
    pub(super) has_loose_vecs: bool,
}

pub(super) struct DimPlace {
    pub(super) rows: RowPlace,
    /// Why no call on rows may take a value that has this place.
    pub(super) refusal: Option<Error>,
    /// Positions in the map, by variant and field. A container has one.
    pub(super) children: Vec<Vec<usize>>,
    /// Of a tensor.
    pub(super) pattern: Option<PatternDims>,
    /// Of a container with a `len`.
    pub(super) length: Option<Dependence>,
    pub(super) loose: Option<LooseVec>,
    /// Of a struct.
    pub(super) meanings: Meanings,
    /// Whether this struct's rows are its own, and not tied to its owner's.
    pub(super) starts_rows: bool,
}

pub(super) enum RowPlace {
    /// There are none: this is in a `shared` field, or inside one of the `Entries`.
    Whole,
    /// The entries of a `Vec`.
    Entries,
    /// Axis 0, which a stack adds. For a branch: wherever its children have them.
    FirstAxis,
    /// The first axis under the `..`, which comes after `position` axes.
    Group { position: usize, other_axes: usize },
    /// These of the pattern's axes, which every value has.
    Axes(Vec<usize>),
}

pub(super) struct PatternDims {
    pub(super) owner: Shared<Declaration>,
    pub(super) field: usize,
    /// Every axis but the `..`.
    pub(super) axes: Vec<Dependence>,
    pub(super) group: Dependence,
}

/// A `Vec` that may hold statics and no tensor, and does not say whether it has an entry for each row.
pub(crate) struct LooseVec {
    pub(crate) may_hold_tensors: bool,
    /// What a call by name calls the rows around it.
    pub(crate) row_names: BTreeSet<Name>,
    pub(crate) refusal: Error,
}

impl DimPlace {
    pub(super) fn new(rows: RowPlace) -> Self {
        Self {
            rows,
            refusal: None,
            children: Vec::new(),
            pattern: None,
            length: None,
            loose: None,
            meanings: Meanings::default(),
            starts_rows: false,
        }
    }

    #[cfg(feature = "ort")]
    fn row_names(&self) -> impl Iterator<Item = &Name> {
        let rows = self.meanings.0.iter().filter(|meaning| meaning.is_rows());
        rows.flat_map(|meaning| meaning.names.keys())
    }

    pub(super) fn sizes(&self) -> impl Iterator<Item = &Dependence> {
        let axes = self
            .pattern
            .iter()
            .flat_map(|pattern| pattern.axes.iter().chain([&pattern.group]));
        axes.chain(&self.length)
    }
}

impl DimMap {
    #[inline]
    pub(crate) fn root(&self) -> DimCursor<'_> {
        DimCursor {
            map: self,
            place: &self.places[0],
        }
    }

    pub(crate) fn has_loose_vecs(&self) -> bool {
        self.has_loose_vecs
    }

    /// The names that the type's rows have: its own, or else those in the structs that it holds.
    #[cfg(feature = "ort")]
    pub(crate) fn row_names(&self) -> BTreeSet<&Name> {
        let mut names = BTreeSet::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![0];
        while let Some(position) = pending.pop() {
            let place = &self.places[position];
            names.extend(place.row_names());
            if place.row_names().next().is_none() && place.refusal.is_none() {
                let children = place.children.iter().flatten();
                pending.extend(children.filter(|&&child| seen.insert(child)));
            }
        }
        names
    }

    /// Fails if no struct in the type declares the name.
    pub(crate) fn check_declared(&self, name: &str) -> Result<()> {
        if self.names.contains(name) {
            return Ok(());
        }
        let declared = if self.names.is_empty() {
            "there are none".into()
        } else {
            few(&self.names)
        };
        let expected = format!("a dim name from a `shape` attribute ({declared})");
        Err(Error::mismatch(
            ErrorKind::Invalid,
            expected,
            format_args!("`{}`", brief(name)),
        ))
    }

    /// Fails unless a call can cut or pad all that has the dim `name`.
    pub(crate) fn check_name(&self, name: &str) -> Result<()> {
        if let Some((_, outer)) = self.partial_names.iter().find(|(inner, _)| inner == name) {
            bail!(
                Invalid,
                "`{name}` is tied to `{outer}`, which other tensors have too; give that name instead"
            );
        }
        self.check_declared(name)
    }
}

/// One place in a [`DimMap`].
#[derive(Clone, Copy)]
pub(crate) struct DimCursor<'a> {
    map: &'a DimMap,
    place: &'a DimPlace,
}

impl<'a> DimCursor<'a> {
    /// A field of the record that is here. A spec may go on where the map of its type ends, and then stays.
    #[inline(always)]
    pub(crate) fn field(self, variant: usize, index: usize) -> Self {
        match self
            .place
            .children
            .get(variant)
            .and_then(|fields| fields.get(index))
        {
            Some(&child) => Self {
                place: &self.map.places[child],
                ..self
            },
            None => self,
        }
    }

    /// What the container that is here holds.
    #[inline(always)]
    pub(crate) fn content(self) -> Self {
        self.field(0, 0)
    }

    /// The tensor's pattern, with the struct that spells its names.
    pub(crate) fn pattern(self) -> Option<(&'a Pattern, &'a Declaration)> {
        let PatternDims { owner, field, .. } = self.place.pattern.as_ref()?;
        Some((owner.struct_fields()[*field].pattern.as_ref()?, owner))
    }
}

/// The rows.
impl<'a> DimCursor<'a> {
    /// Fails if the struct or the map that is here has no rows.
    #[inline]
    pub(crate) fn check_rows(self) -> Result<()> {
        self.place
            .refusal
            .as_ref()
            .map_or(Ok(()), |refusal| Err(refusal.clone()))
    }

    /// [`check_rows`](Self::check_rows) for a caller that has no value, and so knows a `Vec` only by its type.
    pub(crate) fn check_rows_by_type(self) -> Result<()> {
        match self.loose_vec() {
            Some(loose) if !loose.may_hold_tensors => Err(loose.refusal.clone()),
            _ => self.check_rows(),
        }
    }

    #[inline]
    pub(crate) fn loose_vec(self) -> Option<&'a LooseVec> {
        self.place.loose.as_ref()
    }

    /// Whether the struct that is here has rows of this name.
    #[cfg(feature = "ort")]
    pub(crate) fn has_rows_named(self, name: &str) -> bool {
        self.place.row_names().any(|own| own == name)
    }

    #[inline]
    pub(crate) fn starts_rows(self) -> bool {
        self.place.starts_rows
    }

    #[inline]
    pub(crate) fn is_whole(self) -> bool {
        matches!(self.place.rows, RowPlace::Whole)
    }

    /// Whether this is a `Vec` with an entry for each row.
    #[inline]
    pub(crate) fn has_entries(self) -> bool {
        matches!(self.place.rows, RowPlace::Entries)
    }

    /// Whether the tensor's pattern says which axis is the rows, and so whether it has one.
    #[inline]
    pub(crate) fn has_rows_by_pattern(self) -> bool {
        matches!(self.place.rows, RowPlace::Group { .. } | RowPlace::Axes(_))
    }

    /// Whether the tensor's pattern has a `..` with a name, in a struct that has no rows.
    #[cfg(feature = "arrow")]
    pub(crate) fn has_group_without_rows(self) -> bool {
        let has_group = self
            .pattern()
            .and_then(|(pattern, _)| pattern.rest?.slot)
            .is_some();
        has_group && matches!(self.place.rows, RowPlace::FirstAxis)
    }

    /// Whether a single row is the tensor without its axis 0.
    #[inline(always)]
    pub(crate) fn has_rows_in_front(self) -> bool {
        matches!(
            self.place.rows,
            RowPlace::FirstAxis | RowPlace::Group { position: 0, .. }
        )
    }

    /// The axes that are the rows, in a tensor of this rank. There are none in a part that is kept whole.
    #[inline]
    pub(crate) fn row_axes(self, rank: usize) -> Result<AxisList> {
        match (&self.place.rows, rank) {
            (RowPlace::Whole | RowPlace::Entries, _) => Ok(AxisList::new()),
            (RowPlace::FirstAxis, 1..) => Ok(smallvec![0]),
            (
                &RowPlace::Group {
                    position,
                    other_axes,
                },
                _,
            ) if rank > other_axes => Ok(smallvec![position]),
            (RowPlace::Axes(indices), _) => self
                .axes_at(indices, rank)
                .ok_or_else(|| self.no_batch_axis()),
            _ => Err(self.no_batch_axis()),
        }
    }

    /// The axis that is the rows, where there is just one and no `..` moves it. It spares the list of
    /// [`row_axes`](Self::row_axes).
    #[inline(always)]
    pub(crate) fn plain_row_axis(self, rank: usize) -> Option<usize> {
        match self.place.rows {
            RowPlace::FirstAxis if rank > 0 => Some(0),
            RowPlace::Group {
                position,
                other_axes,
            } if rank > other_axes => Some(position),
            RowPlace::Axes(ref indices) => match (&indices[..], self.pattern()?.0.rest) {
                (&[axis], rest) if axis < rank && rest.is_none_or(|rest| axis < rest.position) => {
                    Some(axis)
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn axes_at(self, indices: &[usize], rank: usize) -> Option<AxisList> {
        let (pattern, _) = self.pattern()?;
        let spare = pattern.spare_axes(rank)?;
        Some(
            indices
                .iter()
                .map(|&index| pattern.axis_of(index, spare))
                .collect(),
        )
    }

    #[cold]
    fn no_batch_axis(self) -> Error {
        match self.pattern() {
            Some((pattern, owner)) => {
                let found = format!("a lone item of the declared shape {}", pattern.show(owner));
                Error::mismatch(ErrorKind::Shape, "a batch axis", found)
                    .hint("`batch::stack` makes a batch of items")
            }
            None => Error::mismatch(ErrorKind::Shape, "a batch axis", "shape []"),
        }
    }

    /// The one axis that is the rows, for a call that cannot work on two.
    #[inline]
    pub(crate) fn row_axis(self, rank: usize) -> Result<Option<usize>> {
        only_axis(&self.row_axes(rank)?, "the rows")
    }

    /// Where a stack adds an axis to a tensor, and where taking one row removes it.
    #[inline]
    pub(crate) fn stack_axis(self) -> Result<Option<usize>> {
        match self.place.rows {
            RowPlace::Whole | RowPlace::Entries => Ok(None),
            RowPlace::FirstAxis => Ok(Some(0)),
            RowPlace::Group { position, .. } => Ok(Some(position)),
            RowPlace::Axes(_) => Err(self.no_room()),
        }
    }

    #[cold]
    fn no_room(self) -> Error {
        let declared = self
            .pattern()
            .map(|(pattern, owner)| pattern.show(owner).to_string());
        let message = format!(
            "the declared shape {} has no room to gain or lose a batch axis; make the rows a group, as in \
             `[batch @ .., seq]`, or use batches of one row with `batch::concat` and `batch::slice`",
            declared.unwrap_or_default()
        );
        Error::new(ErrorKind::Shape, message)
    }

    /// The axes under the `..` group that the rows lead, if the pattern has that group.
    pub(crate) fn batch_axes(self, rank: usize) -> Option<Range<usize>> {
        let RowPlace::Group {
            position,
            other_axes,
        } = self.place.rows
        else {
            return None;
        };
        Some(position..position + rank.saturating_sub(other_axes))
    }
}

/// Dims by name.
impl<'a> DimCursor<'a> {
    /// What each axis of a tensor of this rank depends on. A `..` that covers several axes names none of them.
    pub(crate) fn axis_sizes(self, rank: usize) -> impl Iterator<Item = (usize, &'a Dependence)> {
        let known =
            self.place
                .pattern
                .as_ref()
                .zip(self.pattern())
                .and_then(|(sizes, (pattern, _))| {
                    let spare = pattern.spare_axes(rank)?;
                    let axes = sizes
                        .axes
                        .iter()
                        .enumerate()
                        .map(move |(index, size)| (pattern.axis_of(index, spare), size));
                    Some(
                        axes.chain(
                            pattern
                                .rest
                                .filter(|_| spare == 1)
                                .map(|rest| (rest.position, &sizes.group)),
                        ),
                    )
                });
        known.into_iter().flatten()
    }

    /// The axes that follow from the dim `name`, for padding and for undoing it.
    pub(crate) fn axes_following(
        self,
        name: &str,
        rank: usize,
    ) -> Result<SmallVec<[(usize, Relation); 2]>> {
        let Some(sizes) = &self.place.pattern else {
            return Ok(SmallVec::new());
        };
        let spare = rank.saturating_sub(sizes.axes.len());
        if spare != 1 && sizes.group.on(name).is_some() {
            bail!(
                Shape,
                "expected `{name} @ ..` to cover one axis, found {spare}"
            );
        }
        let following = self
            .axis_sizes(rank)
            .filter_map(|(axis, size)| Some((axis, size.on(name)?)));
        let checked = |(axis, relation)| match relation {
            Relation::Other => Err(computed(format_args!("axis {axis}"), name)),
            _ => Ok((axis, relation)),
        };
        following.map(checked).collect()
    }

    /// The axes that are the dim `name`. It fails if another is computed from it.
    pub(crate) fn axes_named(self, name: &str, rank: usize) -> Result<AxisList> {
        let plain = |(axis, relation)| match relation {
            Relation::Same => Ok(axis),
            _ => Err(computed(format_args!("axis {axis}"), name)),
        };
        self.axes_following(name, rank)?
            .into_iter()
            .map(plain)
            .collect()
    }

    /// The one axis that is the dim `name`, for a call that joins along it.
    pub(crate) fn axis_named(self, name: &str, rank: usize) -> Result<Option<usize>> {
        only_axis(&self.axes_named(name, rank)?, format_args!("`{name}`"))
    }

    /// How the length of the container here follows from the dim `name`.
    pub(crate) fn length_following(self, name: &str) -> Result<Option<Relation>> {
        match self
            .place
            .length
            .as_ref()
            .and_then(|length| length.on(name))
        {
            Some(Relation::Other) => Err(computed("its length", name)),
            relation => Ok(relation),
        }
    }

    /// Whether the dim `name` is the length of the container here. It fails if that is computed from it.
    pub(crate) fn is_length(self, name: &str) -> Result<bool> {
        match self.length_following(name)? {
            None => Ok(false),
            Some(Relation::Same) => Ok(true),
            Some(_) => Err(computed("its length", name)),
        }
    }

    /// Whether the struct, the tensor or the container here has a size that depends on the dim `name`.
    pub(crate) fn has_name(self, name: &str) -> bool {
        self.place
            .sizes()
            .chain(&self.place.meanings.0)
            .any(|size| size.on(name).is_some())
    }
}

#[inline]
fn only_axis(axes: &[usize], dim: impl std::fmt::Display) -> Result<Option<usize>> {
    match *axes {
        [] => Ok(None),
        [axis] => Ok(Some(axis)),
        _ => bail!(
            Unsupported,
            "expected one axis to join along, found {dim} on {}",
            axes.len()
        ),
    }
}

#[cold]
fn computed(what: impl std::fmt::Display, name: &str) -> Error {
    let message = format!(
        "{what} is computed from `{name}`, so nothing says which of its positions belong to each `{name}`; \
         give `{name}` an axis of its own there, or change the fields yourself with `into_fields`"
    );
    Error::new(ErrorKind::Unsupported, message)
}
