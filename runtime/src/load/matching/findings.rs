//! What the walk notes on its way.

use super::table::KeyCursor;
use crate::base::error::Error;
use crate::base::path::Path;
use crate::field::TypeInfo;
use crate::tensor::DimVec;

pub(in crate::load) struct Finding {
    /// From the loaded type, with the names that the file has for its fields.
    pub(in crate::load) path: Path,
    pub(in crate::load) fact: Fact,
}

pub(in crate::load) enum Fact {
    Problem(Problem, Error),
    /// The file says nothing of a place that may be left out.
    Unsaid {
        stand: Stand,
        in_template: bool,
    },
    /// The setting at this position replaces what the file has here.
    Set(usize, KeyCursor),
    /// `fill_from` gives a tensor of these dims.
    Filled(DimVec),
    /// The entry at this position has an alias in its key. The value has it under the key given
    /// here.
    Aliased(String, usize),
    /// `cast_floats` would settle the problem here.
    Castable,
    /// `floats` decides the dtype here.
    OpenFloat,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::load) enum Problem {
    Missing,
    Mismatched,
    /// A static or a variant that the keys cannot give.
    Undecided,
}

/// What stands in a place of which the file says nothing.
#[derive(Clone, Copy)]
pub(in crate::load) enum Stand {
    Default,
    None,
    /// An empty container of this type of item.
    NoItems(TypeInfo),
}

impl Finding {
    pub(in crate::load) fn problem(&self) -> Option<(Problem, &Error)> {
        match &self.fact {
            Fact::Problem(problem, detail) => Some((*problem, detail)),
            _ => None,
        }
    }
}
