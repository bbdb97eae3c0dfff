//! Where a type's rows are. Everything that has rows, values and specs alike, follows a [`RowScope`].

use smallvec::{SmallVec, smallvec};

use super::{Declaration, FieldDeclaration, Pattern, Term};
use crate::error::{Error, ErrorKind, Result, bail};

/// Where the rows are in one part of a value.
#[derive(Clone, Copy)]
pub(crate) enum RowScope<'a> {
    /// On axis 0 of each tensor, as nothing says otherwise.
    FirstAxis,
    /// In a field of a struct whose rows have a name: its own, or one that `dims` ties to its owner's.
    Named(NamedRows<'a>),
    /// The entries of a `Vec` whose length is the rows.
    Entries,
    /// Nowhere: in a `shared` field, or inside one of those entries.
    Whole,
}

#[derive(Clone, Copy)]
pub(crate) struct NamedRows<'a> {
    owner: &'a Declaration,
    field: &'a FieldDeclaration,
    slots: Slots,
}

/// The axes of one tensor that are the rows, ascending. There are two in `[n, n]` under `rows = n`.
pub(crate) type RowAxes = SmallVec<[usize; 2]>;

/// A set of slots, one bit each. It holds only the first 64, and the derive gives the name
/// of `rows` slot 0.
#[derive(Clone, Copy, Default, PartialEq)]
struct Slots(u64);

impl Slots {
    fn with(self, slot: usize) -> Self {
        Self(if slot < 64 { self.0 | 1 << slot } else { self.0 })
    }

    fn has(self, slot: usize) -> bool {
        slot < 64 && self.0 >> slot & 1 == 1
    }

    fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl<'a> RowScope<'a> {
    /// The scope of a field of the record that is here.
    #[inline(always)]
    pub(crate) fn field(&self, record: &'a Declaration, variant: usize, index: usize) -> Self {
        match self {
            Self::FirstAxis if !record.has_row_rules => Self::FirstAxis,
            _ => self.declared_field(record, &record.variants[variant].fields[index]),
        }
    }

    #[inline(never)]
    fn declared_field(&self, owner: &'a Declaration, field: &'a FieldDeclaration) -> Self {
        if field.is_shared || matches!(self, Self::Whole | Self::Entries) {
            return Self::Whole;
        }
        let slots = owner.rows.into_iter().fold(self.tied_slots(owner), Slots::with);
        match field.len_slot() {
            Some(slot) if slots.has(slot) => Self::Entries,
            Some(slot) if slots.is_empty() && starts_a_pattern(owner, slot) => Self::Entries,
            _ if slots.is_empty() => Self::FirstAxis,
            _ => Self::Named(NamedRows { owner, field, slots }),
        }
    }

    /// The scope of an item of the sequence that is here. Those of options and maps keep their scope.
    #[inline(always)]
    pub(crate) fn item(&self) -> Self {
        if let Self::Entries = self { Self::Whole } else { *self }
    }

    /// The names of a nested type that stand for the rows of its owner.
    fn tied_slots(&self, nested: &Declaration) -> Slots {
        let Self::Named(NamedRows { field, slots, .. }) = self else { return Slots::default() };
        let ties = field.ties.iter().filter(|tie| matches!(tie.outer, Term::Slot(slot) if slots.has(slot)));
        ties.filter_map(|tie| nested.slot_of(&tie.inner)).fold(Slots::default(), Slots::with)
    }

    /// Fails if the record that is here declares other rows than those that reach it.
    #[inline]
    pub(crate) fn check_record(&self, record: &Declaration) -> Result<()> {
        let Some(own) = record.rows else { return Ok(()) };
        let tied = self.tied_slots(record);
        if tied.is_empty() || tied.has(own) {
            return Ok(());
        }
        let outer = &record.dim_names[tied.0.trailing_zeros() as usize];
        let own = &record.dim_names[own];
        bail!(
            Shape,
            "expected its rows to be `{outer}`, which `dims` ties to its owner's, found `rows = {own}`"
        )
    }

    /// The axes that are the rows, in a tensor of this rank. There are none in a part that is kept whole.
    pub(crate) fn axes(&self, rank: usize) -> Result<RowAxes> {
        let (named, pattern) = match self {
            Self::Whole | Self::Entries => return Ok(RowAxes::new()),
            Self::Named(named @ NamedRows { field: FieldDeclaration { pattern: Some(pattern), .. }, .. }) => {
                (named, pattern)
            }
            _ => return Ok(smallvec![0]),
        };
        let carriers = pattern.named_axes(rank).filter(|&(_, slot)| named.slots.has(slot));
        let axes: RowAxes = carriers.map(|(axis, _)| axis).collect();
        if axes.is_empty() && named.group_position(pattern).is_some() {
            bail!(Shape, "expected a batch axis, found none under `{} @ ..`", named.name());
        }
        if axes.is_empty() { Err(named.is_missing_from(pattern)) } else { Ok(axes) }
    }

    /// The one axis that is the rows, for a call that cannot work on two.
    pub(crate) fn axis(&self, rank: usize) -> Result<Option<usize>> {
        match *self.axes(rank)? {
            [] => Ok(None),
            [axis] => Ok(Some(axis)),
            ref axes => bail!(Unsupported, "expected the rows on one axis, found them on {}", axes.len()),
        }
    }

    /// Where a stack adds an axis to a tensor, and where taking one row removes it.
    #[inline]
    pub(crate) fn stack_axis(&self) -> Result<Option<usize>> {
        match self {
            Self::Whole | Self::Entries => Ok(None),
            Self::FirstAxis => Ok(Some(0)),
            Self::Named(named) => named.stack_axis().map(Some),
        }
    }

    /// How many axes come before the `..` group that the rows lead, if the pattern has that group.
    pub(crate) fn group_position(&self, pattern: &Pattern) -> Option<usize> {
        match self {
            Self::Named(named) => named.group_position(pattern),
            Self::FirstAxis => pattern.rest.filter(|group| group.position == 0)?.slot.map(|_| 0),
            Self::Whole | Self::Entries => None,
        }
    }

    /// Whether a tensor's rows are where its pattern puts their name.
    pub(crate) fn is_by_name(&self) -> bool {
        matches!(self, Self::Named(named) if named.field.pattern.is_some())
    }

    pub(crate) fn is_whole(&self) -> bool {
        matches!(self, Self::Whole)
    }
}

impl NamedRows<'_> {
    fn name(&self) -> &str {
        &self.owner.dim_names[self.slots.0.trailing_zeros() as usize]
    }

    fn group_position(&self, pattern: &Pattern) -> Option<usize> {
        let group = pattern.rest?;
        self.slots.has(group.slot?).then_some(group.position)
    }

    fn stack_axis(&self) -> Result<usize> {
        let Some(pattern) = &self.field.pattern else { return Ok(0) };
        if pattern.axes.iter().any(|term| matches!(*term, Term::Slot(slot) if self.slots.has(slot))) {
            let name = self.name();
            let declared = pattern.show(self.owner);
            bail!(
                Shape,
                "the declared shape {declared} always has its axis `{name}`, so a single row has no place in it; \
                 make `{name} @ ..` its one `..`, or use batches of one row with `batch::concat` and `batch::slice`"
            );
        }
        self.group_position(pattern).ok_or_else(|| self.is_missing_from(pattern))
    }

    #[cold]
    fn is_missing_from(&self, pattern: &Pattern) -> Error {
        let expected = format!("the rows, `{}`, in the declared shape", self.name());
        let error = Error::mismatch(ErrorKind::Shape, expected, pattern.show(self.owner));
        error.hint("add the name, or mark the field `shared`")
    }
}

/// Whether some field's pattern starts with this name. In a type without `rows`, the rows are
/// axis 0, so such a name counts them.
fn starts_a_pattern(owner: &Declaration, slot: usize) -> bool {
    let with_rows =
        owner.struct_fields().iter().filter(|field| !field.is_shared && field.len_slot() != Some(slot));
    with_rows.filter_map(|field| field.pattern.as_ref()).any(|pattern| pattern.first_slot() == Some(slot))
}
