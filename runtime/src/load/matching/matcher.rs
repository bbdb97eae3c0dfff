//! The state of the walk, and what it does at every place.

use std::any::TypeId;
use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;

use super::findings::{Fact, Finding, Problem, Stand};
use super::kinds::{is_meant_for, takes};
use super::table::{KeyCursor, KeyTable};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::key::KeyRef;
use crate::base::path::{OwnedSegment, Path};
use crate::base::scalar::{OwnedStatic, StaticRef, StaticType};
use crate::base::text::Name;
use crate::field::{TypeInfo, declared_spec};
use crate::load::entry::Content;
use crate::load::list::Keyed;
use crate::load::loader::Loader;
use crate::load::plan::Plan;
use crate::load::read::TensorRead;
use crate::spec::{FieldDeclaration, MAX_NESTING, SpecNode};

/// The sources of a place, from the strongest. They are the positions in [`TypePlace::cursors`].
///
/// Inside a place that `set` gives, the setting's value takes the position of the file.
pub(super) const FILE: usize = 0;
/// The template gives statics, variants, and whatever else holds no tensor.
pub(super) const TEMPLATE: usize = 1;
/// The value of `fill_from` gives tensors.
pub(super) const FILL: usize = 2;

/// One place in the type.
#[derive(Clone, Copy)]
pub(super) struct MatchPlace {
    pub(super) info: TypeInfo,
    /// What each source has at and below it.
    pub(super) cursors: [KeyCursor; 3],
    /// The field whose attributes apply.
    pub(super) field: Option<&'static FieldDeclaration>,
    /// The Rust name of the flattened field that it is.
    pub(super) flattened: Option<&'static Name>,
    pub(super) is_aliased: bool,
    depth: usize,
}

impl MatchPlace {
    /// The same place, for what an `Option` or a container holds.
    pub(super) fn holding(&self, info: TypeInfo) -> Self {
        Self { info, ..*self }
    }
}

/// By source, the position in the list of the item that stands for a place.
pub(super) type FoundItems = [Option<usize>; 3];

/// A record type with what the sources have for it. Two equal visits give the same plan.
pub(super) type RecordVisit = (TypeId, [KeyCursor; 3]);

/// How far the walk had got, so that a trial can be undone.
#[derive(Clone, Copy)]
pub(super) struct TrialStart {
    pub(super) claims: usize,
    findings: usize,
    reads: usize,
}

pub(in crate::load) struct Matcher<'a> {
    pub(in crate::load) loader: &'a Loader,
    pub(in crate::load) table: KeyTable<'a>,
    pub(in crate::load) findings: Vec<Finding>,
    pub(in crate::load) reads: Vec<TensorRead>,
    /// The root of each setting's value.
    pub(super) settings: Vec<KeyCursor>,
    /// The current place, under the names that the file has for its fields.
    pub(super) path: Path,
    /// The same with no alias in it.
    pub(super) declared_path: Path,
    /// The records around the current place.
    pub(super) entered: Vec<RecordVisit>,
    /// The variants that fit best. Without it, the trials of a recursive enum take exponential
    /// time.
    pub(super) choices: HashMap<RecordVisit, Vec<usize>>,
    /// How many items were made for gaps in the numbers.
    pub(super) gap_items: usize,
}

impl<'a> Matcher<'a> {
    /// `settings` has the range of the table's list for each of the loader's.
    pub(in crate::load) fn new(
        loader: &'a Loader,
        mut table: KeyTable<'a>,
        settings: Vec<Range<usize>>,
    ) -> Self {
        Self {
            loader,
            settings: settings
                .into_iter()
                .map(|items| table.add_run(items))
                .collect(),
            table,
            findings: Vec::new(),
            reads: Vec::new(),
            path: Path::default(),
            declared_path: Path::default(),
            entered: Vec::new(),
            choices: HashMap::new(),
            gap_items: 0,
        }
    }

    /// `lent` has the ranges of the list for the template and for the value of `fill_from`.
    pub(in crate::load) fn plan_root(
        &mut self,
        info: TypeInfo,
        lent: [Range<usize>; 2],
    ) -> Result<Plan> {
        let [template, fill] = lent.map(|items| self.table.add_run(items));
        self.plan(MatchPlace {
            info,
            cursors: [self.table.at(&self.loader.prefix), template, fill],
            field: None,
            flattened: None,
            is_aliased: false,
            depth: 0,
        })
    }

    pub(super) fn plan(&mut self, mut place: MatchPlace) -> Result<Plan> {
        if place.depth >= MAX_NESTING {
            if place.cursors.iter().all(|cursor| cursor.is_empty()) {
                // No key is this deep: a variant is being tried, and another may fit.
                return Ok(self.missing());
            }
            let path = self.path.brief("");
            bail!(
                Limit,
                "expected at most {MAX_NESTING} levels of nesting, found more at {path}"
            );
        }
        place.depth += 1;
        self.apply_settings(&mut place);
        let found = [FILE, TEMPLATE, FILL].map(|source| self.enter(&mut place, source));
        if self.is_misfit(found[FILE], place.info) {
            return Ok(Plan::Absent);
        }
        match place.info {
            TypeInfo::Leaf(leaf) => Ok(self.leaf(&place, leaf, found)),
            TypeInfo::Static(StaticType::Unit) => {
                Ok(Plan::Static(OwnedStatic::Plain(StaticRef::Unit)))
            }
            TypeInfo::Static(_) | TypeInfo::Shape => Ok(self.constant(place.info, found)),
            TypeInfo::Record(record) => self.record(&place, record, found),
            TypeInfo::Sequence { element, len } => {
                self.sequence(&place.holding(element()), len, found)
            }
            TypeInfo::Map { key, value } => self.map(&place.holding(value()), key, found),
            TypeInfo::Option(inner) => self.option(&place.holding(inner()), found),
        }
    }

    /// Claims the item that stands for a place in one source. A saved part becomes the parent of
    /// what follows.
    ///
    /// If several items have the key, the one that was saved at this very place wins. So a value
    /// comes back exactly, and a type that has changed still finds its fields by their keys.
    pub(super) fn enter(&mut self, place: &mut MatchPlace, source: usize) -> Option<usize> {
        let cursor = place.cursors[source];
        let suits = |item: &Keyed<'_>| {
            // Flattened fields share a key, so only a name can tell whose `None` or variant a part
            // is.
            let has_owner = item
                .part()
                .is_some_and(|spec| !matches!(spec.0, SpecNode::Static(..)));
            takes(place.info, item) && (!has_owner || item.flattened == place.flattened)
        };
        let distance = |item: &Keyed<'_>| {
            let is_other_type = item
                .part()
                .is_some_and(|spec| !is_meant_for(spec, place.info));
            (
                item.parent != cursor.parent,
                item.flattened != place.flattened,
                is_other_type,
            )
        };
        let table = &self.table;
        let suitable = table
            .own(cursor)
            .filter(|&index| table.is_open(index) && suits(table.item(index)));
        let index = suitable.reduce(|a, b| {
            if distance(table.item(b)) < distance(table.item(a)) {
                b
            } else {
                a
            }
        })?;
        self.table.claim(index);
        if self.table.item(index).part().is_some() {
            place.cursors[source].parent = Some(index);
        }
        Some(index)
    }

    /// Reports an entry that no place of this type can hold, and says whether it is one.
    pub(super) fn is_misfit(&mut self, found: Option<usize>, info: TypeInfo) -> bool {
        let Some(content) = found.and_then(|index| self.table.item(index).content()) else {
            return false;
        };
        let kind = match (content, info) {
            (Content::None, TypeInfo::Option(_))
            | (
                Content::Empty,
                TypeInfo::Sequence { .. } | TypeInfo::Map { .. } | TypeInfo::Record(_),
            ) => return false,
            (Content::None | Content::Empty, _) => ErrorKind::Structure,
            (Content::Unreadable(_) | Content::Literal(_), _) => ErrorKind::Unsupported,
            _ => return false,
        };
        self.mismatch(kind, wanted(info), content);
        true
    }

    /// Runs `visit` one step down. The file has the name `in_file` for the step, and the type
    /// `declared`.
    pub(super) fn under<R>(
        &mut self,
        place: &MatchPlace,
        [in_file, declared]: [OwnedSegment; 2],
        visit: impl FnOnce(&mut Self, MatchPlace) -> R,
    ) -> R {
        let mut child = MatchPlace {
            flattened: None,
            ..*place
        };
        for (source, cursor) in child.cursors.iter_mut().enumerate() {
            *cursor = self.step(*cursor, if source == FILE { &in_file } else { &declared });
        }
        self.path.push(in_file);
        self.declared_path.push(declared);
        let result = visit(self, child);
        self.path.pop();
        self.declared_path.pop();
        result
    }

    pub(super) fn step(&self, cursor: KeyCursor, segment: &OwnedSegment) -> KeyCursor {
        match segment {
            _ if cursor.is_empty() => cursor,
            OwnedSegment::Field {
                stored: Some(name), ..
            } => self.table.step(cursor, name),
            OwnedSegment::Field { stored: None, .. } | OwnedSegment::Every => cursor,
            OwnedSegment::Index(index) => self.table.step(cursor, &index.to_string()),
            OwnedSegment::Key(key) => match key.as_ref() {
                KeyRef::Int(number) => self.table.step(cursor, &number.to_string()),
                KeyRef::Str(text) => self.table.step(cursor, text),
            },
        }
    }

    pub(super) fn note(&mut self, fact: Fact) {
        let path = self.path.clone();
        self.findings.push(Finding { path, fact });
    }

    pub(super) fn note_unsaid(&mut self, place: &MatchPlace, stand: Stand) {
        let in_template = !place.cursors[TEMPLATE].is_empty();
        self.note(Fact::Unsaid { stand, in_template });
    }

    /// Notes a problem, and gives the plan that stands in for the place.
    pub(super) fn problem(&mut self, problem: Problem, detail: Error) -> Plan {
        self.note(Fact::Problem(problem, detail));
        Plan::Absent
    }

    pub(super) fn missing(&mut self) -> Plan {
        self.problem(Problem::Missing, Error::new(ErrorKind::Structure, ""))
    }

    pub(super) fn mismatch(
        &mut self,
        kind: ErrorKind,
        expected: impl Display,
        found: impl Display,
    ) -> Plan {
        self.problem(Problem::Mismatched, Error::mismatch(kind, expected, found))
    }

    pub(super) fn start_trial(&self) -> TrialStart {
        TrialStart {
            claims: self.table.claim_count(),
            findings: self.findings.len(),
            reads: self.reads.len(),
        }
    }

    pub(super) fn facts_since(&self, start: TrialStart) -> impl Iterator<Item = &Fact> {
        self.findings[start.findings..]
            .iter()
            .map(|finding| &finding.fact)
    }

    pub(super) fn has_problems_since(&self, start: TrialStart) -> bool {
        self.facts_since(start)
            .any(|fact| matches!(fact, Fact::Problem(..)))
    }

    pub(super) fn forget_findings(&mut self, start: TrialStart) {
        self.findings.truncate(start.findings);
    }

    pub(super) fn undo(&mut self, start: TrialStart) {
        self.forget_findings(start);
        self.table.release_after(start.claims);
        self.reads.truncate(start.reads);
    }
}

pub(super) fn wanted(info: TypeInfo) -> String {
    match info {
        TypeInfo::Leaf(_) => "a tensor".into(),
        TypeInfo::Static(ty) => format!("a value of {}", ty.name()),
        TypeInfo::Shape => "a value of TensorShape".into(),
        TypeInfo::Record(record) => record.declaration.brief_title(),
        _ => declared_spec(info).title(),
    }
}
