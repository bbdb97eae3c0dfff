//! Dim names that two types share. Only `dims` can say whether they are one size.

use super::reach::{Reach, StructNames};
use super::refuse::refuse;
use crate::spec::BATCH;

/// A field or an argument that may hold structs.
#[doc(hidden)]
pub struct NestedField {
    pub name: &'static str,
    pub reach: Reach,
    /// The names that its `dims` mentions.
    pub settled: &'static [&'static str],
    /// The path of the struct that has the field, whose own recursion is exempt.
    pub owner: &'static str,
}

#[derive(Clone, Copy)]
enum SoughtName {
    Dim(&'static str),
    Rows(&'static str),
}

impl Reach {
    /// Whether `dims` may mention the name.
    pub const fn can_tie(self, name: &'static str) -> bool {
        self.has(SoughtName::Dim(name), "", true)
    }

    /// Whether a struct other than `exempt` has the name. A type that is not known gives `if_unknown`.
    const fn has(self, wanted: SoughtName, exempt: &str, if_unknown: bool) -> bool {
        match (self, wanted) {
            (Self::Unknown, _) => if_unknown,
            (Self::Struct(names), _) if same(names.path, exempt) => false,
            (Self::Struct(names), SoughtName::Dim(name)) => contains(names.dims, name),
            (
                Self::Struct(StructNames {
                    rows: Some(rows), ..
                }),
                SoughtName::Rows(name),
            ) => same(rows, name),
            (Self::Within(mut rest), _) => {
                while let [first, others @ ..] = rest {
                    if first.has(wanted, exempt, if_unknown) {
                        return true;
                    }
                    rest = others;
                }
                false
            }
            _ => false,
        }
    }
}

impl NestedField {
    /// Fails if it holds a struct with one of its owner's names, which `dims` does not mention.
    #[track_caller]
    pub const fn refuse_untied(&self, mut outer_names: &[&'static str]) {
        while let [name, others @ ..] = outer_names {
            if self.leaves_open(SoughtName::Dim(name)) {
                refuse(&[
                    "the type of `",
                    self.name,
                    "` has a dim `",
                    name,
                    "` too, and nothing says whether the two are \
                     one size; `#[extype(dims(",
                    name,
                    "))]` on `",
                    self.name,
                    "` ties them, and `dims(",
                    name,
                    " = _)` keeps them apart",
                ]);
            }
            outer_names = others;
        }
    }

    const fn leaves_open(&self, wanted: SoughtName) -> bool {
        let (SoughtName::Dim(name) | SoughtName::Rows(name)) = wanted;
        !contains(self.settled, name) && self.reach.has(wanted, self.owner, false)
    }

    /// Fails if this and another of `all` have the same kind of rows. `within` is a part of its type.
    #[track_caller]
    const fn refuse_twin_rows(&self, within: Reach, all: &[Self], outer_names: &[&'static str]) {
        match within {
            Reach::Struct(names) => {
                self.refuse_twin(SoughtName::Dim(BATCH), all, outer_names);
                if let Some(rows) = names.rows {
                    self.refuse_twin(SoughtName::Rows(rows), all, outer_names);
                }
            }
            Reach::Within(mut rest) => {
                while let [first, others @ ..] = rest {
                    self.refuse_twin_rows(*first, all, outer_names);
                    rest = others;
                }
            }
            _ => {}
        }
    }

    #[track_caller]
    const fn refuse_twin(
        &self,
        wanted: SoughtName,
        mut rest: &[Self],
        outer_names: &[&'static str],
    ) {
        let (SoughtName::Dim(name) | SoughtName::Rows(name)) = wanted;
        // A name that the owner has too is for `refuse_untied` to report.
        if contains(outer_names, name) || !self.leaves_open(wanted) {
            return;
        }
        while let [other, others @ ..] = rest {
            if !same(other.name, self.name) && other.reach.has(wanted, self.owner, false) {
                refuse(&[
                    "the types of `",
                    self.name,
                    "` and `",
                    other.name,
                    "` both have `",
                    name,
                    "`, and nothing says \
                     whether the two are one size; `#[extype(dims(",
                    name,
                    "))]` on each ties them, and `dims(",
                    name,
                    " = _)` on each keeps them apart",
                ]);
            }
            rest = others;
        }
    }
}

/// Fails if two fields hold structs that both have `batch`, or the same declared rows, and `dims` does not
/// mention it on each.
#[track_caller]
pub const fn refuse_twins(all: &[NestedField], outer_names: &[&'static str]) {
    let mut rest = all;
    while let [field, others @ ..] = rest {
        field.refuse_twin_rows(field.reach, all, outer_names);
        rest = others;
    }
}

const fn contains(mut names: &[&str], wanted: &str) -> bool {
    while let [name, others @ ..] = names {
        if same(name, wanted) {
            return true;
        }
        names = others;
    }
    false
}

/// `a == b`, which a constant cannot call.
const fn same(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while let ([ours, our_rest @ ..], [theirs, their_rest @ ..]) = (a, b)
        && *ours == *theirs
    {
        (a, b) = (our_rest, their_rest);
    }
    a.is_empty() && b.is_empty()
}
