//! Following a dim down a type.
//!
//! Under `dims(frames = time + 1)`, an axis `[frames]` of the nested type depends on the outer `time`, and is one
//! longer. [`Meanings`] holds that for each name of a struct, and [`Meanings::tied`] carries it a level down.

use std::collections::BTreeMap;

use crate::base::text::Name;
use crate::spec::{Declaration, FieldDeclaration, Operator, Term};

/// How a size follows from a dim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Same,
    Plus(usize),
    Minus(usize),
    Times(usize),
    /// Any other arithmetic. Nothing is known of which positions belong together.
    Other,
}

impl Relation {
    fn of(term: &Term) -> Self {
        use {Operator as O, Term::Slot};
        let Term::Binary(operator, operands) = term else {
            return Self::Same;
        };
        let [left, right] = &**operands;
        match (operator, (left, left.constant()), (right, right.constant())) {
            (O::Add, (Slot(_), _), (_, Some(more))) | (O::Add, (_, Some(more)), (Slot(_), _)) => {
                Self::Plus(more)
            }
            (O::Sub, (Slot(_), _), (_, Some(fewer))) => Self::Minus(fewer),
            (O::Mul, (Slot(_), _), (_, Some(times @ 1..)))
            | (O::Mul, (_, Some(times @ 1..)), (Slot(_), _)) => Self::Times(times),
            _ => Self::Other,
        }
    }

    fn then(self, next: Self) -> Self {
        match (self, next) {
            (Self::Same, only) | (only, Self::Same) => only,
            _ => Self::Other,
        }
    }

    /// The size, where the dim has `size`. One that is too large fails when its memory is asked for.
    pub(crate) fn size_from(self, size: usize) -> usize {
        match self {
            Self::Same | Self::Other => size,
            Self::Plus(more) => size.saturating_add(more),
            Self::Minus(fewer) => size.saturating_sub(fewer),
            Self::Times(times) => size.saturating_mul(times),
        }
    }

    /// Undoes [`size_from`](Self::size_from).
    pub(crate) fn dim_from(self, size: usize) -> usize {
        match self {
            Self::Same | Self::Other => size,
            Self::Plus(more) => size.saturating_sub(more),
            Self::Minus(fewer) => size.saturating_add(fewer),
            Self::Times(times) => size / times,
        }
    }
}

/// What one size depends on: a name of a struct, an axis or a `len`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Dependence {
    pub(super) rows: Option<Relation>,
    /// The names under which a call such as `slice_along` finds it.
    pub(super) names: BTreeMap<Name, Relation>,
    /// How it follows from some dim, whichever that is; `None` if the declaration fixes it.
    pub(super) free: Option<Relation>,
    /// Whether it is a number, or follows from the axes of tensors.
    pub(super) is_measured: bool,
}

impl Dependence {
    /// Of a size that nothing else determines.
    pub(super) fn unbound() -> Self {
        Self {
            free: Some(Relation::Same),
            ..Self::default()
        }
    }

    pub(crate) fn on(&self, name: &str) -> Option<Relation> {
        self.names.get(name).copied()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = (&str, Relation)> {
        self.names
            .iter()
            .map(|(name, relation)| (name.as_str(), *relation))
    }

    pub(crate) fn on_any_dim(&self) -> Option<Relation> {
        self.free
    }

    pub(super) fn is_rows(&self) -> bool {
        self.rows == Some(Relation::Same)
    }
}

/// What each dim name of a struct depends on, by slot.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Meanings(pub(super) Vec<Dependence>);

impl Meanings {
    pub(super) fn of_term(&self, term: &Term) -> Dependence {
        let mut whole = Dependence {
            is_measured: true,
            ..Dependence::default()
        };
        self.add_atoms(term, Relation::of(term), &mut whole);
        whole
    }

    fn add_atoms(&self, term: &Term, relation: Relation, whole: &mut Dependence) {
        match term {
            Term::Size(_) => {}
            Term::Own(_) => whole.is_measured = false,
            Term::Any => *whole = Dependence::unbound(),
            Term::Binary(_, operands) => operands
                .iter()
                .for_each(|part| self.add_atoms(part, relation, whole)),
            Term::Slot(slot) => {
                let Dependence {
                    rows,
                    names,
                    free,
                    is_measured,
                } = &self.0[*slot];
                let onward = |inner: Relation| inner.then(relation);
                whole.rows = whole.rows.or(rows.map(onward));
                whole.free = whole.free.or(free.map(onward));
                whole.names.extend(
                    names
                        .iter()
                        .map(|(name, inner)| (name.clone(), onward(*inner))),
                );
                whole.is_measured &= is_measured;
            }
        }
    }

    /// The meanings of a struct that `field` holds. Only a name that is tied depends on anything of ours.
    pub(super) fn tied(&self, field: Option<&FieldDeclaration>, nested: &Declaration) -> Self {
        let meaning = |name: &Name| match field.and_then(|field| field.tie_of(name)) {
            Some(outer) => self.of_term(outer),
            None => Dependence::unbound(),
        };
        Self(nested.dim_names.iter().map(meaning).collect())
    }

    /// The first name that stands for the rows.
    pub(super) fn rows_slot(&self) -> Option<usize> {
        self.0.iter().position(Dependence::is_rows)
    }
}
