//! The one walk that counts a value's rows and looks for a dim that the rows would cut across.

use smallvec::SmallVec;

use super::RowUse;
use super::many::map_as_dim;
use super::refusal::{Route, Sighting, batch_not_first, crossed};
use crate::error::{Error, ErrorKind, Result};
use crate::field::{Node, RecordRef, Scope, Step};
use crate::spec::{FieldDeclaration, RowAxes, RowScope};

pub(super) struct Survey {
    /// `None` if nothing has rows, or the call does not count them.
    pub(super) rows: Result<Option<usize>>,
    pub(super) refusal: Option<Error>,
}

impl Survey {
    #[inline]
    pub(super) fn of(value: Node<'_>, call: RowUse) -> Self {
        let survey = Walk::run(value, call, false);
        // Routes cost more than the walk, so they are followed only to explain a failure.
        if survey.rows.is_ok() && survey.refusal.is_none() { survey } else { Walk::run(value, call, true) }
    }
}

/// A dim name of one of the records that the walk is inside of.
struct DimName {
    text: &'static str,
    /// The position of the outermost name that this one is tied to, or its own.
    owner: usize,
    /// Where it was first seen as the rows, and as something else.
    as_rows: Option<Sighting>,
    as_other: Option<Sighting>,
    /// The length of a `Vec` that has it as its rows, until a tensor does.
    entries: Option<usize>,
}

/// What the attributes above say of a node.
#[derive(Clone, Copy)]
struct Place {
    scope: RowScope<'static>,
    /// The field whose attributes reach here, and where the names of its record start.
    reach: Option<(&'static FieldDeclaration, usize)>,
}

struct Walk<'a> {
    call: RowUse,
    names: SmallVec<[DimName; 8]>,
    /// The rows so far, and the route to what first had them.
    rows: Option<(usize, usize)>,
    miscount: Option<Error>,
    refusal: Option<Error>,
    explains: bool,
    /// While it explains: the steps to where the walk is, and those to places that it may have to name.
    route: Route<'a>,
    routes: Vec<Route<'a>>,
}

impl<'a> Walk<'a> {
    #[inline(never)]
    fn run(value: Node<'a>, call: RowUse, explains: bool) -> Survey {
        let mut walk = Self {
            call,
            names: SmallVec::new(),
            rows: None,
            miscount: None,
            refusal: None,
            explains,
            route: Route::default(),
            routes: Vec::new(),
        };
        walk.visit(&value, &Place { scope: RowScope::FirstAxis, reach: None });
        let rows = walk.miscount.map_or(Ok(walk.rows.map(|(rows, _)| rows)), Err);
        Survey { rows, refusal: walk.refusal.filter(|_| call != RowUse::Count) }
    }

    fn visit(&mut self, node: &Node<'a>, place: &Place) {
        let counts = self.call.counts() && !place.scope.is_whole();
        match *node {
            Node::Leaf(leaf) => leaf.with_dims(|dims| self.visit_tensor(dims, place)),
            Node::Static(..) => {}
            Node::Shape(shape) if counts && shape.rank() == Some(0) => self.count(Err(scalar())),
            Node::Shape(shape) => {
                shape.first_size().filter(|_| counts).into_iter().for_each(|rows| self.count(Ok(rows)))
            }
            Node::Record(record) => match record.info.batcher {
                Some(batcher) if counts => self.count((batcher.len)(record.value)),
                Some(_) => {}
                None => self.visit_record(record, place),
            },
            _ => node.for_each_child(|step, child| {
                self.visit_child(step, &child, &Place { scope: place.scope.enter(step), ..*place });
            }),
        }
    }

    #[inline(always)]
    fn visit_child(&mut self, step: Step<'a>, child: &Node<'a>, place: &Place) {
        if self.explains {
            self.route.0.push(step);
        }
        self.visit(child, place);
        self.route.0.pop();
    }

    fn visit_record(&mut self, record: RecordRef<'a>, place: &Place) {
        let declaration = record.declaration();
        if let Err(error) = place.scope.check_record(declaration) {
            self.fail(error);
        }
        let first_name = self.names.len();
        for text in declaration.dim_names.iter() {
            let owner = self.tied_to(text, place).unwrap_or(self.names.len());
            self.names.push(DimName { text, owner, as_rows: None, as_other: None, entries: None });
        }
        for (index, field) in record.fields().iter().enumerate() {
            let scope = place.scope.field(declaration, record.variant, index);
            let place = Place { scope, reach: Some((field, first_name)) };
            let step = Step::Field(record, index);
            if field.len.is_some() {
                self.visit_length(step, record.field(index), &place);
            }
            // Only its names can matter in a part without rows, and there may be many entries.
            let has_rows = !matches!(scope, RowScope::Entries | RowScope::Whole);
            if has_rows || field.pattern.is_some() || !field.ties.is_empty() {
                self.visit_child(step, &record.field(index), &place);
            }
        }
        self.count_entries(first_name);
        self.names.truncate(first_name);
    }

    fn tied_to(&self, inner: &str, place: &Place) -> Option<usize> {
        let (field, first_name) = place.reach?;
        let slot = field.ties.iter().find(|tie| tie.inner == inner)?.outer.as_slot()?;
        Some(self.names[first_name + slot].owner)
    }

    #[inline]
    fn visit_tensor(&mut self, dims: &[usize], place: &Place) {
        let rank = dims.len() + usize::from(self.call.adds_an_axis() && !place.scope.is_whole());
        let declared;
        let row_axes: &[usize] = match place.scope {
            RowScope::FirstAxis => &[0],
            scope => {
                let axes = if self.call.adds_an_axis() {
                    scope.stack_axis().map(RowAxes::from_iter)
                } else {
                    scope.axes(rank)
                };
                declared = axes.unwrap_or_else(|error| {
                    self.fail(error);
                    RowAxes::new()
                });
                &declared
            }
        };
        if let Some(&axis) = row_axes.first().filter(|_| self.call.counts()) {
            self.count(dims.get(axis).copied().ok_or_else(scalar));
        }
        let Some((FieldDeclaration { pattern: Some(pattern), .. }, first_name)) = place.reach else { return };
        if self.call == RowUse::PadAndStack
            && let RowScope::FirstAxis = place.scope
            && let Some(group) = pattern.rest.filter(|group| group.position > 0)
            && group.slot.is_some_and(|slot| self.names[first_name + slot].text == "batch")
        {
            self.refusal.get_or_insert_with(|| self.route.locate(batch_not_first(group.position)));
        }
        let mut owner_of_first_axis = None;
        for (axis, slot) in pattern.named_axes(rank) {
            let owner = self.names[first_name + slot].owner;
            let is_rows = row_axes.contains(&axis);
            if is_rows {
                owner_of_first_axis = Some(owner);
                self.names[owner].entries = None;
            }
            // The second `n` of a lone `[n, n]` crosses nothing.
            if is_rows || owner_of_first_axis != Some(owner) {
                self.sight(owner, is_rows, Some(axis), rank);
            }
        }
    }

    fn visit_length(&mut self, step: Step<'a>, container: Node<'a>, place: &Place) {
        let (Some((FieldDeclaration { len: Some(length), .. }, first_name)), Some(count)) =
            (place.reach, container.length())
        else {
            return;
        };
        self.route.0.push(step);
        let is_rows = matches!(place.scope, RowScope::Entries);
        if is_rows && let Err(error) = check_is_sequence(container) {
            self.fail(error);
        }
        length.size.any_slot(&mut |slot| {
            let owner = self.names[first_name + slot].owner;
            if is_rows && self.names[owner].as_rows.is_none() {
                self.names[owner].entries = Some(count);
            }
            self.sight(owner, is_rows, None, 0);
            false
        });
        self.route.0.pop();
    }

    /// Notes a name on an axis of a tensor, or with no axis as a length.
    #[inline]
    fn sight(&mut self, owner: usize, is_rows: bool, axis: Option<usize>, rank: usize) {
        let name = &self.names[owner];
        if (if is_rows { name.as_rows } else { name.as_other }).is_some() {
            return;
        }
        let sighting = Some(Sighting { route: self.keep_route(), axis, rank });
        let name = &mut self.names[owner];
        *(if is_rows { &mut name.as_rows } else { &mut name.as_other }) = sighting;
        if let Some((as_rows, as_other)) = name.as_rows.zip(name.as_other) {
            self.refusal
                .get_or_insert_with(|| crossed(self.call, name.text, [as_rows, as_other], &self.routes));
        }
    }

    /// Takes the length of a `Vec` as the rows, for each name from `first_name` on that no tensor has as rows.
    fn count_entries(&mut self, first_name: usize) {
        for position in first_name..self.names.len() {
            let DimName { text, entries: Some(count), as_rows: Some(sighting), .. } = self.names[position]
            else {
                continue;
            };
            let to_the_vec = self.routes.get(sighting.route).cloned().unwrap_or_default();
            let here = std::mem::replace(&mut self.route, to_the_vec);
            if self.call.counts() {
                self.count(Ok(count));
            } else if self.call.adds_an_axis() && count != 1 {
                let expected = format!("one entry in an item, as no tensor has `{text}`");
                self.fail(
                    Error::mismatch(ErrorKind::Shape, expected, count).hint("`batch::concat` joins batches"),
                );
            }
            self.route = here;
        }
    }

    #[inline]
    fn count(&mut self, found: Result<usize>) {
        match (found, self.rows) {
            (Ok(found), None) => self.rows = Some((found, self.keep_route())),
            (Ok(found), Some((rows, _))) if found == rows => {}
            (Ok(found), Some((rows, first))) => self.fail(self.wrong_count(rows, first, found)),
            (Err(error), _) => self.fail(error),
        }
    }

    #[cold]
    fn wrong_count(&self, rows: usize, first: usize, found: usize) -> Error {
        let first = self.routes.get(first).map(Route::path).unwrap_or_default();
        Error::mismatch(ErrorKind::Shape, format_args!("{rows} rows, as in {}", first.brief("")), found)
    }

    /// A call that does not count has no error of its own to give, so this is its refusal.
    #[cold]
    fn fail(&mut self, error: Error) {
        let kept = if self.call.counts() { &mut self.miscount } else { &mut self.refusal };
        kept.get_or_insert_with(|| self.route.locate(error));
    }

    #[inline]
    fn keep_route(&mut self) -> usize {
        let position = self.routes.len();
        if self.explains {
            self.routes.push(self.route.clone());
        }
        position
    }
}

fn scalar() -> Error {
    Error::mismatch(ErrorKind::Shape, "a batch axis", "shape []")
}

fn check_is_sequence(container: Node<'_>) -> Result<()> {
    match container {
        Node::Map(_) => Err(map_as_dim()),
        Node::Option(Some(inner)) => check_is_sequence(inner.__node()),
        _ => Ok(()),
    }
}
