//! The rule that says which dim is the rows of a struct.
//!
//! It is the one that `rows` names. Without that attribute it is axis 0, where the patterns leave no doubt:
//!
//! | the patterns that are not `shared` | rows |
//! |---|---|
//! | all start with `batch` | that dim |
//! | all start with the same `..` group, named or not | its first axis |
//! | all start with one name, and have no other | that dim |
//! | all start with `_` or a range, and have no names; or there are none | axis 0 |
//! | anything else; or that name, or `batch`, also stands on another axis | none |
//!
//! The patterns include those that `dims` reaches. A nested type that declares `rows` counts as starting with it.

use std::collections::BTreeSet;

use super::ties::{Dependence, Meanings, Relation};
use super::type_tree::{RecordType, TypeTree, structs_within};
use crate::base::text::Name;
use crate::spec::{Declaration, FieldDeclaration, Pattern, Term};

/// The one name that means the rows by convention.
pub(crate) const BATCH: &str = "batch";

#[derive(Clone, Copy)]
pub(super) enum OwnRows {
    /// The dim in this slot.
    Named(usize),
    /// They have no name in this struct. Its own patterns, if it has any, start with `..`, `_` or a range.
    FirstAxis,
    InDoubt,
}

/// How a pattern starts.
#[derive(PartialEq)]
enum PatternStart {
    Name {
        name: Name,
        is_group: bool,
    },
    UnnamedGroup,
    AnySize,
    /// With a fixed or computed size, or it has no axes.
    Fixed,
}

struct PatternOutline {
    start: PatternStart,
    /// The names on its other axes.
    others: BTreeSet<Name>,
    /// The names that are the `len` of a `Vec` around it.
    inside: BTreeSet<Name>,
}

/// The patterns of a struct and those that its `dims` reach, with each name as the struct spells it.
#[derive(Default)]
pub(super) struct Outline {
    patterns: Vec<PatternOutline>,
    lengths: BTreeSet<Name>,
    /// Names where no rows can be: in a `shared` field or a computed `len`.
    uncut: BTreeSet<Name>,
    /// Every name that stands on an axis.
    on_axes: BTreeSet<Name>,
}

/// Where in the struct a walk is.
#[derive(Clone, Default)]
struct Surroundings {
    is_shared: bool,
    inside: BTreeSet<Name>,
}

impl Outline {
    pub(super) fn of<T: TypeTree>(record: &RecordType<T>) -> Self {
        let names = record.declaration.dim_names.iter();
        let meanings = Meanings(names.map(|name| named(name.clone())).collect());
        let mut collector = OutlineCollector {
            root: &record.declaration,
            enclosing: Vec::new(),
            outline: Self::default(),
        };
        collector.add_struct(record, &meanings, &Surroundings::default());
        collector.outline
    }

    pub(super) fn has_axis(&self, name: &Name) -> bool {
        self.on_axes.contains(name)
    }

    pub(super) fn rows(&self, declaration: &Declaration) -> OwnRows {
        if let Some(slot) = declaration.rows {
            return OwnRows::Named(slot);
        }
        let mut first_names = self
            .patterns
            .iter()
            .filter_map(|pattern| match &pattern.start {
                PatternStart::Name { name, .. } => Some(name),
                _ => None,
            });
        if let Some(name) = first_names.find(|name| self.is_led_by(name)) {
            return declaration
                .slot_of(name)
                .map_or(OwnRows::FirstAxis, OwnRows::Named);
        }
        let all = |test: fn(&PatternOutline) -> bool| self.patterns.iter().all(test);
        let starts_alike = all(|pattern| pattern.start == PatternStart::UnnamedGroup)
            || all(|pattern| pattern.start == PatternStart::AnySize && pattern.others.is_empty());
        if starts_alike && !self.mentions(BATCH) {
            OwnRows::FirstAxis
        } else {
            OwnRows::InDoubt
        }
    }

    /// Whether the patterns leave no doubt that `name` is the rows.
    fn is_led_by(&self, name: &Name) -> bool {
        let mut all_are_groups = true;
        // The entries of a `Vec` that is the rows are moved whole, whatever their patterns are.
        for pattern in self
            .patterns
            .iter()
            .filter(|pattern| !pattern.inside.contains(name))
        {
            match &pattern.start {
                PatternStart::Name {
                    name: first,
                    is_group,
                } if first == name => all_are_groups &= is_group,
                _ => return false,
            }
        }
        let is_in_entry =
            |pattern: &PatternOutline| pattern.inside.contains(name) && pattern.start.is(name);
        let stands_elsewhere = self.uncut.contains(name)
            || self
                .patterns
                .iter()
                .any(|pattern| pattern.others.contains(name) || is_in_entry(pattern));
        let is_alone = |pattern: &PatternOutline| {
            pattern.others.is_empty()
                && (pattern.start.is(name) || !matches!(pattern.start, PatternStart::Name { .. }))
        };
        let is_plainly_the_rows =
            !self.mentions(BATCH) && (all_are_groups || self.patterns.iter().all(is_alone));
        !stands_elsewhere && (name == BATCH || is_plainly_the_rows)
    }

    fn mentions(&self, name: &str) -> bool {
        [&self.on_axes, &self.lengths, &self.uncut]
            .iter()
            .any(|names| names.contains(name))
    }
}

impl PatternStart {
    fn is(&self, wanted: &Name) -> bool {
        matches!(self, Self::Name { name, .. } if name == wanted)
    }

    fn of(size: &Dependence, is_group: bool) -> Self {
        match size.names.first_key_value() {
            Some((name, Relation::Same)) => Self::Name {
                name: name.clone(),
                is_group,
            },
            None if size.free.is_some() => Self::AnySize,
            _ => Self::Fixed,
        }
    }
}

/// The name of a struct's rows, if another struct with rows of that name would be taken to have the same.
pub(super) fn telling_name(declaration: &Declaration, slot: usize) -> Option<&Name> {
    Some(&declaration.dim_names[slot]).filter(|name| *name == BATCH || declaration.rows.is_some())
}

fn named(name: Name) -> Dependence {
    Dependence {
        names: [(name, Relation::Same)].into(),
        ..Dependence::unbound()
    }
}

fn names_of(size: &Dependence) -> impl Iterator<Item = Name> + '_ {
    size.names.keys().cloned()
}

struct OutlineCollector<'a, T: TypeTree> {
    root: &'a Declaration,
    enclosing: Vec<T::Id>,
    outline: Outline,
}

impl<T: TypeTree> OutlineCollector<'_, T> {
    fn add_struct(&mut self, record: &RecordType<T>, meanings: &Meanings, around: &Surroundings) {
        self.enclosing.push(record.id);
        for (field, tree) in record
            .declaration
            .struct_fields()
            .iter()
            .zip(&record.fields[0])
        {
            let mut around = Surroundings {
                is_shared: around.is_shared || field.is_shared,
                ..around.clone()
            };
            if let Some(length) = &field.len {
                self.add_length(&meanings.of_term(&length.size), &mut around);
            }
            if let Some(pattern) = &field.pattern {
                self.add_pattern(pattern, meanings, &around);
            }
            if field.ties.is_empty() {
                continue;
            }
            for (nested, is_shared) in structs_within(tree) {
                let around = Surroundings {
                    is_shared: around.is_shared || is_shared,
                    ..around.clone()
                };
                self.add_nested(field, &nested, meanings, &around);
            }
        }
        self.enclosing.pop();
    }

    fn add_nested(
        &mut self,
        field: &FieldDeclaration,
        nested: &RecordType<T>,
        outer: &Meanings,
        around: &Surroundings,
    ) {
        if self.enclosing.contains(&nested.id) {
            return;
        }
        let declaration = &*nested.declaration;
        let mut meanings = outer.tied(Some(field), declaration);
        for (meaning, name) in meanings.0.iter_mut().zip(declaration.dim_names.iter()) {
            if field.tie_of(name).is_none() {
                // No dim name has a prime, so this one differs from the outer name that is spelled alike.
                let is_taken = self.root.slot_of(name).is_some();
                *meaning = named(if is_taken {
                    format!("{name}'").into()
                } else {
                    name.clone()
                });
            }
        }
        let Some(rows) = declaration.rows else {
            return self.add_struct(nested, &meanings, around);
        };
        let others = field
            .ties
            .iter()
            .filter_map(|tie| declaration.slot_of(&tie.inner))
            .filter(|&slot| slot != rows);
        let others: Vec<Name> = others
            .flat_map(|slot| names_of(&meanings.0[slot]))
            .collect();
        self.outline.on_axes.extend(others.iter().cloned());
        self.outline.uncut.extend(others);
        self.add_axes(
            PatternStart::of(&meanings.0[rows], true),
            &meanings.0[rows..=rows],
            around,
        );
    }

    fn add_length(&mut self, length: &Dependence, around: &mut Surroundings) {
        match PatternStart::of(length, false) {
            PatternStart::Name { name, .. } if !around.is_shared => {
                self.outline.lengths.insert(name.clone());
                around.inside.insert(name);
            }
            _ => self.outline.uncut.extend(names_of(length)),
        }
    }

    fn add_pattern(&mut self, pattern: &Pattern, meanings: &Meanings, around: &Surroundings) {
        let mut sizes: Vec<Dependence> = pattern
            .axes
            .iter()
            .map(|term| meanings.of_term(term))
            .collect();
        let group = pattern
            .rest
            .map(|rest| (rest.position, rest.slot.map_or(Term::Any, Term::Slot)));
        if let Some((position, term)) = &group {
            sizes.insert(*position, meanings.of_term(term));
        }
        let start = match (group, sizes.first()) {
            (Some((0, Term::Any)), _) => PatternStart::UnnamedGroup,
            (group, Some(first)) => PatternStart::of(first, matches!(group, Some((0, _)))),
            (_, None) => PatternStart::Fixed,
        };
        self.add_axes(start, &sizes, around);
    }

    fn add_axes(&mut self, start: PatternStart, sizes: &[Dependence], around: &Surroundings) {
        let names_from = |first: usize| sizes[first..].iter().flat_map(names_of);
        self.outline.on_axes.extend(names_from(0));
        if around.is_shared {
            return self.outline.uncut.extend(names_from(0));
        }
        let others = names_from(usize::from(matches!(start, PatternStart::Name { .. }))).collect();
        self.outline.patterns.push(PatternOutline {
            start,
            others,
            inside: around.inside.clone(),
        });
    }
}
