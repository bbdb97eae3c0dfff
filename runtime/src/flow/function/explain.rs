//! Why a request missed: how it differs from the nearest specialisation.

use std::fmt::Display;

use crate::base::path::{Path, Segment};
use crate::base::text::{brief, display};
use crate::spec::{AnySpec, MapSpec, SpecNode, SpecStep};

const MOST_SHOWN: usize = 4;

/// Compares `request` with the first of `earlier` that differs from it in the fewest places.
pub(super) fn explain(request: &AnySpec, earlier: &[AnySpec]) -> String {
    let all = earlier.iter().map(|spec| Changes::between(spec, request));
    let Some(Changes { shown, count }) = all.min_by_key(|changes| changes.count) else {
        return "there was no specialisation yet".into();
    };
    match count - shown.len() {
        0 => shown.join("; "),
        more => format!("{}; and {more} more", shown.join("; ")),
    }
}

#[derive(Default)]
pub(super) struct Changes {
    pub(super) shown: Vec<String>,
    count: usize,
}

impl Changes {
    /// The places where `old` does not cover `new`; at least one.
    pub(super) fn between(old: &AnySpec, new: &AnySpec) -> Self {
        let mut changes = Self::default();
        changes.compare(&mut Path::default(), old, new);
        // Each leaf fits on its own, so it is a dim name that ties two of them.
        if changes.count == 0 {
            changes.note(&Path::default(), old, new);
        }
        changes
    }

    fn note(&mut self, path: &Path, old: impl Display, new: impl Display) {
        self.count += 1;
        if self.shown.len() < MOST_SHOWN {
            let place = if path.is_empty() {
                String::new()
            } else {
                format!("`{}`: ", path.brief(""))
            };
            self.shown
                .push(format!("{place}{} -> {}", brief(old), brief(new)));
        }
    }

    fn compare(&mut self, path: &mut Path, old: &AnySpec, new: &AnySpec) {
        use SpecNode as N;
        match (&old.0, &new.0) {
            (N::Record(ours), N::Record(theirs))
                if ours.declaration.has_layout_of(&theirs.declaration)
                    && theirs
                        .variants
                        .iter()
                        .all(|(variant, _)| ours.fields(*variant).is_some()) =>
            {
                new.for_each_child(|step, new| {
                    if let SpecStep::Field { variant, index, .. } = step
                        && let Some(fields) = ours.fields(variant)
                    {
                        path.with(step.segment(), |path| {
                            self.compare(path, &fields[index], new)
                        });
                    }
                });
            }
            (N::Items(ours), N::Items(theirs)) if ours.len() == theirs.len() => {
                for (index, (old, new)) in ours.iter().zip(theirs.iter()).enumerate() {
                    path.with([Segment::Index(index)], |path| self.compare(path, old, new));
                }
            }
            (N::Repeated(old), N::Items(_) | N::Repeated(_)) => {
                new.for_each_child(|step, new| {
                    path.with(step.segment(), |path| self.compare(path, old, new))
                });
            }
            (N::Map(ours), N::Map(theirs)) => self.compare_maps(path, ours, theirs),
            (
                N::Option {
                    some: Some(old), ..
                },
                N::Option {
                    none: false,
                    some: Some(new),
                },
            ) => {
                self.compare(path, old, new);
            }
            _ if new.is_subtype(old) => {}
            (N::Leaf(layout, ours), N::Leaf(other_layout, theirs))
                if layout == other_layout && ours.dtype == theirs.dtype =>
            {
                self.note(path, &ours.shape, &theirs.shape);
            }
            _ => self.note(path, title(old), title(new)),
        }
    }

    fn compare_maps(&mut self, path: &mut Path, old: &MapSpec, new: &MapSpec) {
        for entry in new.entries.iter() {
            let before = old
                .entry(entry.key.as_ref())
                .map(|entry| &entry.spec)
                .or(old.others.as_deref());
            path.with([Segment::Key(entry.key.clone())], |path| match before {
                Some(before) => self.compare(path, before, &entry.spec),
                None => self.note(path, "absent", title(&entry.spec)),
            });
        }
        for entry in old
            .entries
            .iter()
            .filter(|old| !old.optional && new.entry(old.key.as_ref()).is_none())
        {
            path.with([Segment::Key(entry.key.clone())], |path| {
                self.note(path, title(&entry.spec), "absent")
            });
        }
    }
}

/// Costs nothing unless it is shown.
fn title(spec: &AnySpec) -> impl Display + '_ {
    display(move |f| f.write_str(&spec.title()))
}
