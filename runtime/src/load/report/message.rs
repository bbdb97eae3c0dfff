//! The text of the error.

use super::hints::{is_misspelling, near_miss, quoted};
use super::moved::MovedKeys;
use crate::base::error::{Error, ErrorKind};
use crate::base::path::Path;
use crate::base::text::clip;
use crate::field::TypeInfo;
use crate::load::loader::Loader;
use crate::load::matching::Problem;

/// How many problems of each kind are spelled out. The others are only counted.
const SHOWN: usize = 6;

/// What is said of one problem is cut to this many characters.
const LONGEST_DETAIL: usize = 160;

const HEADINGS: [(Problem, &str); 3] = [
    (Problem::Missing, "missing"),
    (Problem::Mismatched, "mismatched"),
    (Problem::Undecided, "in need of a `default` or a template"),
];

pub(super) struct MatchReport<'a> {
    pub(super) loader: &'a Loader,
    /// What is wrong with the options.
    pub(super) faults: Vec<String>,
    pub(super) has_wrong_prefix: bool,
    /// What was saved, if that is another kind of thing than the type.
    pub(super) other_kind: Option<String>,
    pub(super) problems: Vec<(Problem, &'a Path, &'a Error)>,
    pub(super) unused: Vec<&'a str>,
    /// The containers that no key reaches. That is no fault, but it may be why keys are unused.
    pub(super) empty: Vec<&'a Path>,
    /// Every key that nothing has claimed, also outside the prefix.
    pub(super) open: Vec<&'a str>,
    /// The keys that the type takes.
    pub(super) used: Vec<&'a str>,
    /// Whether the caller can follow advice that names the loader's options.
    pub(super) has_options: bool,
}

impl<'a> MatchReport<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.faults.is_empty()
            && !self.has_wrong_prefix
            && self.problems.is_empty()
            && self.unused.is_empty()
    }

    fn of(&self, wanted: Problem) -> impl Iterator<Item = (&'a Path, &'a Error)> + Clone {
        let problems = self
            .problems
            .iter()
            .filter(move |(problem, ..)| *problem == wanted);
        problems.map(|&(_, path, detail)| (path, detail))
    }

    /// The whole keys of some problems.
    pub(super) fn keys(&self, problem: Problem, kind: ErrorKind) -> Vec<String> {
        let wanted = self.of(problem).filter(|(_, detail)| detail.kind() == kind);
        wanted
            .map(|(path, _)| self.loader.whole_key(path))
            .collect()
    }

    /// The error has the kind and the path of its problem, if there is just one.
    pub(super) fn into_error(self, info: TypeInfo, advice: Vec<String>) -> Error {
        let prefix = &self.loader.prefix;
        let open = || self.open.iter().copied();
        let moved = MovedKeys::find(&self.absent_paths(), prefix, &self.open, &self.used);
        let is_misplaced = self.has_wrong_prefix || moved.is_some();

        let mut sections = self.faults.clone();
        sections.extend(
            self.other_kind
                .iter()
                .map(|saved| format!("what was saved is {saved}")),
        );
        if self.has_wrong_prefix {
            sections.push(format!("no name starts with the prefix {}", quoted(prefix)));
        }
        sections.extend(moved.as_ref().map(MovedKeys::finding));
        for (problem, heading) in HEADINGS {
            let described = self.of(problem).map(|(path, detail)| {
                let key = self.loader.whole_key(path);
                match clip(detail, LONGEST_DETAIL) {
                    detail if problem == Problem::Undecided => {
                        let alike = open().filter(|open| is_misspelling(&key, open));
                        format!("{} ({detail})", with_guess(&key, alike))
                    }
                    detail if !detail.is_empty() => format!("{} ({detail})", quoted(&key)),
                    _ => with_guess(&key, open().filter(|_| moved.is_none())),
                }
            });
            sections.extend(section(heading, self.of(problem).count(), described));
        }
        if !self.unused.is_empty() {
            sections.extend(self.empty_section());
        }
        sections.extend(section(
            "unused",
            self.unused.len(),
            self.unused.iter().map(|key| quoted(key)),
        ));
        // Advice would mislead while the prefix or the type is wrong.
        if !is_misplaced && self.other_kind.is_none() {
            sections.extend(advice);
        } else if self.has_options {
            sections.extend(moved.as_ref().map(MovedKeys::advice));
        }

        let mut error = Error::new(self.kind(), sections.join("; "));
        if let ([(_, path, _)], false) = (&self.problems[..], is_misplaced) {
            error = error.at(path);
        }
        match info {
            TypeInfo::Record(record) => error.in_type(&record.declaration.name),
            _ => error,
        }
    }

    /// The first few tensors that are missing, or if none is, the containers that got no items.
    fn absent_paths(&self) -> Vec<String> {
        let missing = self
            .of(Problem::Missing)
            .filter(|(_, detail)| detail.to_string().is_empty());
        let mut paths: Vec<&Path> = missing.map(|(path, _)| path).take(SHOWN).collect();
        if paths.is_empty() && self.other_kind.is_none() {
            paths.extend(
                self.empty
                    .iter()
                    .filter(|path| !path.is_empty())
                    .take(SHOWN),
            );
        }
        paths.into_iter().map(Path::to_dotted).collect()
    }

    /// Lists the containers that got no items, each with the start of a key that may be meant for
    /// it.
    fn empty_section(&self) -> Option<String> {
        let keys = self
            .empty
            .iter()
            .take(SHOWN)
            .map(|path| self.loader.whole_key(path));
        let described = keys.filter(|key| !key.is_empty()).map(|key| {
            let dots = key.matches('.').count();
            let starts = self
                .open
                .iter()
                .filter_map(|open| Some(&open[..open.match_indices('.').nth(dots)?.0]));
            with_guess(&key, starts.filter(|&start| start != key))
        });
        let described = described.collect::<Vec<_>>().join(", ");
        (!described.is_empty()).then(|| format!("no items for {described}"))
    }

    /// The kind that all problems share, if they do, and `Invalid` if only options are wrong.
    fn kind(&self) -> ErrorKind {
        let mut kinds = self.problems.iter().map(|(.., detail)| detail.kind());
        match kinds.next() {
            _ if !self.unused.is_empty() => ErrorKind::Structure,
            None if !self.has_wrong_prefix => ErrorKind::Invalid,
            Some(first) if kinds.all(|kind| kind == first) => first,
            _ => ErrorKind::Structure,
        }
    }
}

fn with_guess<'a>(key: &str, offered: impl Iterator<Item = &'a str>) -> String {
    match near_miss(key, offered) {
        Some(near) => format!("{} (is it {}?)", quoted(key), quoted(near)),
        None => quoted(key),
    }
}

fn section(heading: &str, count: usize, entries: impl Iterator<Item = String>) -> Option<String> {
    let shown = entries.take(SHOWN).collect::<Vec<_>>().join(", ");
    match count {
        0 => None,
        1..=SHOWN => Some(format!("{count} {heading}: {shown}")),
        _ => Some(format!(
            "{count} {heading}: {shown} and {} more",
            count - SHOWN
        )),
    }
}
