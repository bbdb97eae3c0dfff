//! All that does not fit, as one short error.

use std::fmt::Write;

use super::hints::{heads, likely_prefix, near_miss};
use crate::base::error::{Error, ErrorKind};
use crate::base::path::Path;
use crate::base::text::clip;
use crate::field::TypeInfo;
use crate::spec::{AnySpec, SpecNode};
use crate::tensor::DimVec;

/// How many problems of each kind are spelled out. The others are only counted.
const SHOWN: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Problem {
    Missing,
    Mismatched,
    /// A static or a variant that names cannot give.
    Undecided,
}

/// A `Vec` or a map that no name reaches. That is no fault, but it may be why names are unused.
struct Empty {
    path: Path,
    is_for_tensors: bool,
}

const HEADINGS: [(Problem, &str); 3] = [
    (Problem::Missing, "missing"),
    (Problem::Mismatched, "mismatched"),
    (Problem::Undecided, "in need of a `default` or a template"),
];

/// What is said of one problem is cut to this many characters.
const LONGEST_DETAIL: usize = 160;

/// Something that the walk did or met, to be undone with a trial. Keys have no prefix here.
#[derive(PartialEq)]
pub(super) enum Note {
    /// The setting with this index matched the key.
    Set(usize, String),
    /// The file or a setting gave the static, or the like, that has this key in the built value.
    Given(String),
    /// The tensor that has this key in the built value is in this slot, under an alias.
    Aliased(String, usize),
    /// A tensor of these dims stands in for the key.
    Filled(String, DimVec),
    Missing(String),
    /// A float has another float's dtype.
    Castable,
}

/// How far a report had got.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    counts: [usize; 3],
    empty: usize,
    notes: usize,
}

#[derive(Default)]
pub(super) struct Report {
    counts: [usize; 3],
    shown: [Vec<(Path, Error)>; 3],
    empty: Vec<Empty>,
    unused_count: usize,
    unused: Vec<String>,
    notes: Vec<Note>,
    /// What is wrong with the options.
    faults: Vec<String>,
}

pub(super) fn full_name(prefix: &str, path: &Path) -> String {
    join(prefix, &path.to_dotted())
}

pub(super) fn join(prefix: &str, key: &str) -> String {
    let dot = if prefix.is_empty() || key.is_empty() {
        ""
    } else {
        "."
    };
    format!("{prefix}{dot}{key}")
}

/// A name in a message. Its end is what tells it from its neighbours, so a long one loses its middle.
pub(super) fn quoted(name: &str) -> String {
    const LONGEST: usize = 80;
    const KEPT_AT_START: usize = 30;
    let is_long = name.chars().nth(LONGEST).is_some();
    match name.char_indices().nth_back(LONGEST - KEPT_AT_START - 1) {
        Some((tail, _)) if is_long => format!("`{}{}`", clip(name, KEPT_AT_START), &name[tail..]),
        _ => format!("`{name}`"),
    }
}

impl Report {
    pub(super) fn add(&mut self, problem: Problem, path: &Path, detail: impl FnOnce() -> Error) {
        self.counts[problem as usize] += 1;
        if self.shown[problem as usize].len() < SHOWN {
            self.shown[problem as usize].push((path.clone(), detail()));
        }
    }

    /// Adds a missing key, with nothing more to say of it.
    pub(super) fn add_missing(&mut self, path: &Path) {
        self.add(Problem::Missing, path, || {
            Error::new(ErrorKind::Structure, "")
        });
    }

    /// Notes a container that no name reaches. All are kept, as any of them may turn out to be misnamed.
    pub(super) fn add_empty(&mut self, path: &Path, is_for_tensors: bool) {
        self.empty.push(Empty {
            path: path.clone(),
            is_for_tensors,
        });
    }

    /// Keeps the empty containers that are meant for tensors and pass the test. Says whether any is left.
    pub(super) fn retain_empty(&mut self, mut test: impl FnMut(&Path) -> bool) -> bool {
        self.empty
            .retain(|empty| empty.is_for_tensors && test(&empty.path));
        !self.empty.is_empty()
    }

    /// Whether a container of tensors is empty. Unused keys may then be its items, under a wrong name.
    pub(super) fn lacks_items(&self) -> bool {
        self.empty.iter().any(|empty| empty.is_for_tensors)
    }

    pub(super) fn add_unused(&mut self, name: impl FnOnce() -> String) {
        self.unused_count += 1;
        if self.unused.len() < SHOWN {
            self.unused.push(name());
        }
    }

    pub(super) fn add_fault(&mut self, fault: String) {
        self.faults.push(fault);
    }

    pub(super) fn note(&mut self, note: Note) {
        self.notes.push(note);
    }

    pub(super) fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// Each place that a setting matched, with the setting's index.
    pub(super) fn set_places(&self) -> impl Iterator<Item = (usize, &str)> {
        self.notes.iter().filter_map(|note| match note {
            Note::Set(index, key) => Some((*index, key.as_str())),
            _ => None,
        })
    }

    pub(super) fn has_set_since(&self, mark: Mark) -> bool {
        self.notes[mark.notes..]
            .iter()
            .any(|note| matches!(note, Note::Set(..)))
    }

    /// The first few statics that nothing gives.
    pub(super) fn undecided_keys(&self, prefix: &str) -> impl Iterator<Item = String> {
        let shown = self.shown[Problem::Undecided as usize].iter();
        let statics = shown.filter(|(_, detail)| detail.kind() == ErrorKind::Static);
        statics.map(move |(path, _)| full_name(prefix, path))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.problem_count() == 0 && self.unused_count == 0 && self.faults.is_empty()
    }

    fn problem_count(&self) -> usize {
        self.counts.iter().sum()
    }

    pub(super) fn mark(&self) -> Mark {
        Mark {
            counts: self.counts,
            empty: self.empty.len(),
            notes: self.notes.len(),
        }
    }

    pub(super) fn forget(&mut self, problem: Problem) {
        self.counts[problem as usize] = 0;
        self.shown[problem as usize].clear();
    }

    /// Forgets what was added since the mark.
    pub(super) fn rewind(
        &mut self,
        Mark {
            counts,
            empty,
            notes,
        }: Mark,
    ) {
        self.notes.truncate(notes);
        self.empty.truncate(empty);
        self.counts = counts;
        for (shown, count) in self.shown.iter_mut().zip(counts) {
            shown.truncate(count);
        }
    }

    pub(super) fn has_problems_since(&self, Mark { counts, .. }: Mark) -> bool {
        self.counts != counts
    }

    /// The problems since the mark that rule a variant out. One that is merely undecided may be right.
    pub(super) fn faults_since(&self, Mark { counts, .. }: Mark) -> usize {
        let added = |problem: Problem| self.counts[problem as usize] - counts[problem as usize];
        added(Problem::Missing) + added(Problem::Mismatched)
    }

    /// The error has the kind and the path of its problem, if there is just one.
    pub(super) fn into_error<'a>(
        self,
        info: TypeInfo,
        stored: Option<&AnySpec>,
        prefix: &str,
        prefix_is_wrong: bool,
        unclaimed: impl Iterator<Item = &'a str> + Clone,
        advice: Vec<String>,
    ) -> Error {
        let mut sections = self.faults.clone();
        let other_kind = stored.filter(|stored| is_of_another_kind(stored, info));
        sections.extend(other_kind.map(|stored| format!("what was saved is {}", stored.title())));
        if prefix_is_wrong {
            sections.push(format!("no name starts with the prefix {}", quoted(prefix)));
        }
        let missing = self.shown[Problem::Missing as usize]
            .iter()
            .map(|(path, _)| path.to_dotted());
        let better_prefix =
            likely_prefix(missing, unclaimed.clone()).filter(|&found| found != prefix);
        sections.extend(better_prefix.map(|found| match found {
            "" => "the names seem to have no prefix".into(),
            _ => format!("the names seem to have the prefix {}", quoted(found)),
        }));
        for (problem, heading) in HEADINGS {
            let entries = self.shown[problem as usize].iter().map(|(path, detail)| {
                let name = full_name(prefix, path);
                let mut note = clip(detail, LONGEST_DETAIL);
                if problem == Problem::Missing && note.is_empty() && better_prefix.is_none() {
                    let near = near_miss(&name, unclaimed.clone());
                    note = near
                        .map(|near| format!("is it {}?", quoted(near)))
                        .unwrap_or_default();
                }
                if note.is_empty() {
                    quoted(&name)
                } else {
                    format!("{} ({note})", quoted(&name))
                }
            });
            sections.extend(section(heading, self.counts[problem as usize], entries));
        }
        if self.unused_count > 0 {
            sections.extend(self.empty_section(prefix, unclaimed));
        }
        sections.extend(section(
            "unused",
            self.unused_count,
            self.unused.iter().map(|name| quoted(name)),
        ));
        // Advice would mislead while the prefix or the type is wrong.
        if !prefix_is_wrong && better_prefix.is_none() && other_kind.is_none() {
            sections.extend(advice);
        }

        let mut error = Error::new(self.kind(prefix_is_wrong), sections.join("; "));
        let has_one_place =
            self.problem_count() == 1 && !prefix_is_wrong && better_prefix.is_none();
        if has_one_place && let Some((path, _)) = self.shown.iter().flatten().next() {
            error = error.at(path);
        }
        if let TypeInfo::Record(record) = info {
            error.in_type(&record.declaration.name)
        } else {
            error
        }
    }

    /// Lists the containers that got no items, each with an unused key that may be meant for it.
    fn empty_section<'a>(
        &self,
        prefix: &str,
        unclaimed: impl Iterator<Item = &'a str> + Clone,
    ) -> Option<String> {
        let mut names = Vec::new();
        for empty in self.empty.iter().take(SHOWN) {
            let name = full_name(prefix, &empty.path);
            if name.is_empty() {
                continue;
            }
            names.push(match near_miss(&name, heads(&name, unclaimed.clone())) {
                Some(near) => format!("{} (is it {}?)", quoted(&name), quoted(near)),
                None => quoted(&name),
            });
        }
        (!names.is_empty()).then(|| format!("no items for {}", names.join(", ")))
    }

    /// The kind that all problems share, if they do, and `Invalid` if only options are wrong.
    fn kind(&self, prefix_is_wrong: bool) -> ErrorKind {
        if self.problem_count() + self.unused_count == 0 && !prefix_is_wrong {
            return ErrorKind::Invalid;
        }
        let mut kinds = self.shown.iter().flatten().map(|(_, detail)| detail.kind());
        match kinds.next() {
            Some(first) if self.unused_count == 0 && kinds.all(|kind| kind == first) => first,
            _ => ErrorKind::Structure,
        }
    }
}

/// One value where a `Vec` of them is wanted, or the reverse. Types of one kind may differ by evolution.
fn is_of_another_kind(stored: &AnySpec, info: TypeInfo) -> bool {
    matches!(
        (&stored.0, info),
        (SpecNode::Items(_), TypeInfo::Record(_) | TypeInfo::Leaf(_))
            | (
                SpecNode::Record(_) | SpecNode::Leaf(..),
                TypeInfo::Sequence { .. }
            )
    )
}

fn section(heading: &str, count: usize, entries: impl Iterator<Item = String>) -> Option<String> {
    let mut text = format!(
        "{count} {heading}: {}",
        entries.collect::<Vec<_>>().join(", ")
    );
    if count > SHOWN {
        // Writing to a string cannot fail.
        let _ = write!(text, " and {} more", count - SHOWN);
    }
    (count > 0).then_some(text)
}
