//! Whether axis 0 can be a value's rows. Every call that cuts, reorders, joins or pads rows asks here.
//!
//! The answer comes from declarations and ranks, never from sizes. With `reward: [batch]` beside
//! `h: [layers, batch]`, axis 0 is not one dim, even while there are as many layers as samples.

use smallvec::SmallVec;

use super::carriers::Carriers;
use super::length::{count_rows, no_tensors};
use crate::error::{Error, ErrorKind, Result};
use crate::field::Scope;
use crate::field::{Node, Order, RecordRef, Step};
use crate::path::Path;
use crate::spec::{FieldDeclaration, Term};

/// What a call does with the rows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RowUse {
    Slice,
    Gather,
    Concat,
    /// The value is an item, and the rows will be a new axis in front of its own.
    Stack,
    PadAndStack,
    /// The value was just made of rows that were stored one by one.
    #[cfg(feature = "arrow")]
    Collate,
}

impl RowUse {
    /// The number of rows, if the call may use them.
    pub(crate) fn len(self, batch: Node<'_>) -> Result<usize> {
        self.count(batch)?.ok_or_else(no_tensors)
    }

    /// As [`len`](Self::len), with `None` if nothing in the value has rows.
    pub(super) fn count(self, batch: Node<'_>) -> Result<Option<usize>> {
        self.guard(batch, count_rows(batch))
    }

    /// Passes on the outcome of a call, unless axis 0 cannot be the rows of `value`. An error that the
    /// call found itself keeps its kind and its path, and gains the reason.
    #[inline]
    pub(crate) fn guard<R>(self, value: Node<'_>, outcome: Result<R>) -> Result<R> {
        let Some(refusal) = self.refusal(value) else { return outcome };
        match outcome {
            Ok(_) => Err(refusal),
            Err(error) if error.kind() == ErrorKind::Shape => Err(error.hint(refusal.message())),
            Err(error) => Err(error),
        }
    }

    fn refusal(self, value: Node<'_>) -> Option<Error> {
        let mut search = Search { call: self, names: SmallVec::new(), tensors_seen: 0 };
        let fault = search.visit(value, None).err()?;
        Some(fault.explain(self, value))
    }

    fn new_axes(self) -> usize {
        usize::from(matches!(self, Self::Stack | Self::PadAndStack))
    }
}

/// A dim name on an axis of a tensor.
#[derive(Clone, Copy)]
struct Sighting {
    /// The tensor's position in the order of leaves.
    tensor: usize,
    axis: usize,
    rank: usize,
}

enum Fault {
    /// A name is on axis 0 of one tensor, and only on other axes of another.
    Crossed { name: &'static str, leading: Sighting, trailing: Sighting },
    /// The group `batch` is not where a new axis goes.
    BatchNotFirst(Sighting),
}

/// A dim name of one of the records that the search is inside of.
struct DimName {
    text: &'static str,
    /// The position of the outermost name that this one is tied to, or its own.
    owner: usize,
    leading: Option<Sighting>,
    trailing: Option<Sighting>,
}

/// The field whose attributes reach a node, and where the names of its record start.
type Reach = Option<(&'static FieldDeclaration, usize)>;

struct Search {
    call: RowUse,
    names: SmallVec<[DimName; 8]>,
    tensors_seen: usize,
}

impl Search {
    fn visit(&mut self, node: Node<'_>, reach: Reach) -> Result<(), Fault> {
        match node {
            Node::Leaf(leaf) => {
                self.tensors_seen += 1;
                let Some((field, first_name)) = reach else { return Ok(()) };
                self.visit_tensor(field, first_name, leaf.with_dims(<[usize]>::len))
            }
            Node::Record(record) if record.info.batcher.is_some() => Ok(()),
            Node::Record(record) => self.visit_record(record, reach),
            _ => node.try_children(Order::ByKey, |_, child| self.visit(child, reach)),
        }
    }

    fn visit_record(&mut self, record: RecordRef<'_>, reach: Reach) -> Result<(), Fault> {
        let first_name = self.names.len();
        for text in record.declaration().dim_names.iter() {
            let owner = self.tied_to(text, reach).unwrap_or(self.names.len());
            self.names.push(DimName { text, owner, leading: None, trailing: None });
        }
        for (index, field) in record.fields().iter().enumerate() {
            self.visit(record.field(index), Some((field, first_name)))?;
        }
        self.names.truncate(first_name);
        Ok(())
    }

    fn tied_to(&self, inner: &str, reach: Reach) -> Option<usize> {
        let (field, first_name) = reach?;
        let tie = field.ties.iter().find(|tie| tie.inner == inner)?;
        let Term::Slot(slot) = tie.outer else { return None };
        Some(self.names[first_name + slot].owner)
    }

    fn visit_tensor(
        &mut self,
        field: &FieldDeclaration,
        first_name: usize,
        rank: usize,
    ) -> Result<(), Fault> {
        let Some(pattern) = &field.pattern else { return Ok(()) };
        let rank = rank + self.call.new_axes();
        let tensor = self.tensors_seen - 1;
        if self.call == RowUse::PadAndStack
            && let Some(group) = pattern.rest.filter(|group| group.position > 0)
            && group.slot.is_some_and(|slot| self.names[first_name + slot].text == "batch")
        {
            return Err(Fault::BatchNotFirst(Sighting { tensor, axis: group.position, rank }));
        }
        let mut owner_of_first_axis = None;
        for (axis, slot) in pattern.named_axes(rank) {
            let owner = self.names[first_name + slot].owner;
            let name = &mut self.names[owner];
            let sighting = Sighting { tensor, axis, rank };
            if axis == 0 {
                owner_of_first_axis = Some(owner);
                name.leading.get_or_insert(sighting);
            } else if owner_of_first_axis != Some(owner) {
                name.trailing.get_or_insert(sighting);
            }
            if let Some((leading, trailing)) = name.leading.zip(name.trailing) {
                return Err(Fault::Crossed { name: name.text, leading, trailing });
            }
        }
        Ok(())
    }
}

impl Fault {
    #[cold]
    fn explain(self, call: RowUse, value: Node<'_>) -> Error {
        match self {
            Self::Crossed { name, leading, trailing } => {
                let [first, second] = [leading, trailing].map(|sighting| Route::to(sighting, value));
                let verb = if call.new_axes() == 0 { "is" } else { "would be" };
                let message = format!(
                    "expected the rows on axis 0 of every tensor, but `{name}` {verb} on axis 0 of {} \
                     and on axis {} of {}{}",
                    first.path().brief(""),
                    trailing.axis,
                    second.path().brief(""),
                    advice(call, name, [&first, &second]),
                );
                second.locate(Error::new(ErrorKind::Shape, message))
            }
            Self::BatchNotFirst(sighting) => {
                let message = format!(
                    "expected `batch @ ..` first in the pattern, where a stack puts the rows, found it at \
                     axis {}; {}",
                    sighting.axis,
                    join_instead("batch"),
                );
                Route::to(sighting, value).locate(Error::new(ErrorKind::Shape, message))
            }
        }
    }
}

/// The call to make instead. It offers only names that reach one of the two tensors from the root.
fn advice(call: RowUse, crossed: &str, routes: [&Route<'_>; 2]) -> String {
    let function = match call {
        RowUse::Slice => "slice_along",
        RowUse::Gather => "gather_along",
        RowUse::Concat => "concat_along",
        #[cfg(feature = "arrow")]
        RowUse::Collate => return format!("; read single rows, {}", join_instead(crossed)),
        RowUse::Stack | RowUse::PadAndStack => return format!("; {}", join_instead(crossed)),
    };
    let mut names: Vec<String> = Vec::new();
    for name in routes.iter().filter_map(|route| route.name_of_first_axis()) {
        names.push(format!("`batch::{function}({name:?}, ..)`"));
    }
    if names.is_empty() { String::new() } else { format!("; name the dim, with {}", names.join(" or ")) }
}

fn join_instead(name: &str) -> String {
    format!("give each item one `{name}` axis, and join them with `batch::concat_along({name:?}, ..)`")
}

/// The steps from the root of a value to one of its tensors.
struct Route<'a> {
    steps: Vec<Step<'a>>,
    rank: usize,
}

impl<'a> Route<'a> {
    fn to(sighting: Sighting, value: Node<'a>) -> Self {
        let mut route = Self { steps: Vec::new(), rank: sighting.rank };
        let _stopped_at_the_tensor = route.follow(value, &mut { sighting.tensor });
        route
    }

    fn follow(&mut self, node: Node<'a>, tensors_before: &mut usize) -> Result<(), ()> {
        match node {
            Node::Leaf(_) => *tensors_before = tensors_before.checked_sub(1).ok_or(())?,
            Node::Record(record) if record.info.batcher.is_some() => {}
            _ => node.try_children(Order::ByKey, |step, child| {
                self.steps.push(step);
                self.follow(child, tensors_before)?;
                self.steps.pop();
                Ok(())
            })?,
        }
        Ok(())
    }

    fn path(&self) -> Path {
        let mut path = Path::default();
        self.steps.iter().filter_map(|step| step.segment()).for_each(|segment| path.push(segment));
        path
    }

    fn locate(&self, error: Error) -> Error {
        self.steps.iter().rev().fold(error, |error, step| step.locate(error))
    }

    /// The name under which the `*_along` functions find axis 0 of the tensor.
    fn name_of_first_axis(&self) -> Option<&'static str> {
        let records = self.steps.iter().filter_map(|step| match step {
            Step::Field(record, _) => Some(record.declaration()),
            _ => None,
        });
        let mut names = records.flat_map(|declaration| declaration.dim_names.iter());
        names.find(|name| self.axes_with(name).contains(&0)).map(|name| name.as_str())
    }

    fn axes_with(&self, name: &str) -> SmallVec<[usize; 2]> {
        let carriers = self.steps.iter().fold(Carriers::of_declared(name), |above, &step| above.enter(step));
        carriers.axes(self.rank).unwrap_or_default()
    }
}
