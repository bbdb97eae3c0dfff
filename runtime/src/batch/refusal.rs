//! The words for a call that would take its rows from different dims, with what to do instead.

use super::RowUse;
use super::carriers::Carriers;
use crate::error::{Error, ErrorKind};
use crate::field::{Scope, Step};
use crate::path::Path;
use crate::spec::RowScope;

/// A dim name on an axis of a tensor, or as the length of a container.
#[derive(Clone, Copy)]
pub(super) struct Sighting {
    /// A position among the routes that were kept.
    pub(super) route: usize,
    pub(super) axis: Option<usize>,
    pub(super) rank: usize,
}

/// The steps from the root of a value to one of its parts.
#[derive(Clone, Default)]
pub(super) struct Route<'a>(pub(super) Vec<Step<'a>>);

/// A name is the rows in the first place, and something else in the second.
#[cold]
pub(super) fn crossed(call: RowUse, name: &str, sightings: [Sighting; 2], routes: &[Route<'_>]) -> Error {
    let [Some(first), Some(second)] = sightings.map(|sighting| routes.get(sighting.route)) else {
        return Error::new(ErrorKind::Shape, "the rows are not one dim");
    };
    let [as_rows, as_other] = sightings;
    let is_declared = [first, second].iter().any(|route| route.declares_rows());
    let expected = if is_declared { "the rows to be one dim" } else { "the rows on axis 0 of every tensor" };
    let verb = if call.adds_an_axis() { "would be" } else { "is" };
    let message = format!(
        "expected {expected}, but `{name}` {verb} {} and {}{}; {}",
        first.describe(as_rows),
        second.describe(as_other),
        other_call(call, name, [(first, as_rows), (second, as_other)]),
        attribute(name, [(first, as_rows), (second, as_other)]),
    );
    second.locate(Error::new(ErrorKind::Shape, message))
}

#[cold]
pub(super) fn batch_not_first(position: usize) -> Error {
    let message = format!(
        "expected `batch @ ..` first in the pattern, where a stack puts the rows, found it at axis {position}; \
         {}; or declare `#[extype(rows = batch)]` on the type",
        join_instead("batch"),
    );
    Error::new(ErrorKind::Shape, message)
}

type Seen<'r, 'a> = (&'r Route<'a>, Sighting);

/// The call to make instead. It offers only names that reach one of the two places from the root.
fn other_call(call: RowUse, crossed: &str, places: [Seen<'_, '_>; 2]) -> String {
    let function = match call {
        RowUse::Count | RowUse::Slice => "slice_along",
        RowUse::Gather => "gather_along",
        RowUse::Concat => "concat_along",
        #[cfg(feature = "arrow")]
        RowUse::Collate => return format!("; read single rows, {}", join_instead(crossed)),
        RowUse::Stack | RowUse::PadAndStack => return format!("; {}", join_instead(crossed)),
    };
    let mut names: Vec<String> = Vec::new();
    for name in places.iter().filter_map(|(route, sighting)| route.name_of_first_axis(sighting.rank)) {
        names.push(format!("`batch::{function}({name:?}, ..)`"));
    }
    names.dedup();
    if names.is_empty() { String::new() } else { format!("; name the dim, with {}", names.join(" or ")) }
}

fn join_instead(name: &str) -> String {
    format!("give each item one `{name}` axis, and join them with `batch::concat_along({name:?}, ..)`")
}

/// The attribute that would settle where the rows are.
fn attribute(name: &str, [(first, _), (second, as_other)]: [Seen<'_, '_>; 2]) -> String {
    let (first_path, second_path) = (first.path(), second.path());
    let (first_place, second_place) = (first_path.brief(""), second_path.brief(""));
    match second.scope() {
        RowScope::Whole => format!("{second_place} is kept whole, so it cannot have `{name}`"),
        RowScope::Named(_) => "let `rows` name one dim, and tie it to nested types with `dims`".into(),
        _ if as_other.axis.is_none() => {
            format!("if `{name}` is the rows, declare `#[extype(rows = {name})]`")
        }
        _ => format!(
            "if `{name}` is the rows, declare `#[extype(rows = {name})]`, and if not, mark {first_place} `shared`"
        ),
    }
}

impl Route<'_> {
    pub(super) fn path(&self) -> Path {
        let mut path = Path::default();
        self.0.iter().filter_map(|step| step.segment()).for_each(|segment| path.push(segment));
        path
    }

    pub(super) fn locate(&self, error: Error) -> Error {
        self.0.iter().rev().fold(error, |error, step| step.locate(error))
    }

    fn describe(&self, sighting: Sighting) -> String {
        let path = self.path();
        match sighting.axis {
            Some(axis) => format!("on axis {axis} of {}", path.brief("")),
            None => format!("in the length of {}", path.brief("")),
        }
    }

    fn scope(&self) -> RowScope<'static> {
        self.0.iter().fold(RowScope::FirstAxis, |scope, &step| scope.enter(step))
    }

    fn declares_rows(&self) -> bool {
        !matches!(self.scope(), RowScope::FirstAxis)
    }

    /// The name under which the `*_along` functions find axis 0 of the tensor.
    fn name_of_first_axis(&self, rank: usize) -> Option<&'static str> {
        let records = self.0.iter().filter_map(|step| match step {
            Step::Field(record, _) => Some(record.declaration()),
            _ => None,
        });
        let is_first = |name: &&str| {
            let carriers = self.0.iter().fold(Carriers::of_declared(name), |above, &step| above.enter(step));
            carriers.axes(rank).is_ok_and(|axes| axes.contains(&0))
        };
        records.flat_map(|declaration| declaration.dim_names.iter()).map(|name| name.as_str()).find(is_first)
    }
}
