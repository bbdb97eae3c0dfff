//! Why a request missed: how it differs from the nearest specialisation.

use std::fmt::Display;

use crate::base::path::Path;
use crate::base::text::{brief, display};
use crate::spec::{AnySpec, SpecNode, SpecStep};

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
        let goes_down = match (&old.0, &new.0) {
            (N::Record(ours), N::Record(theirs)) => {
                let is_allowed = |(variant, _): &(usize, _)| ours.fields(*variant).is_some();
                ours.declaration.has_layout_of(&theirs.declaration)
                    && theirs.variants.iter().all(is_allowed)
            }
            (N::Items(ours), N::Items(theirs)) => ours.len() == theirs.len(),
            (N::Repeated(_), N::Items(_) | N::Repeated(_)) | (N::Map(_), N::Map(_)) => true,
            (N::Option { some, .. }, N::Option { none, .. }) => some.is_some() && !none,
            _ => false,
        };
        if goes_down {
            return self.compare_children(path, old, new);
        }
        match (&old.0, &new.0) {
            _ if new.is_subtype(old) => {}
            (N::Leaf(layout, ours), N::Leaf(other_layout, theirs))
                if layout == other_layout && ours.dtype == theirs.dtype =>
            {
                self.note(path, &ours.shape, &theirs.shape);
            }
            _ => self.note(path, title(old), title(new)),
        }
    }

    fn compare_children(&mut self, path: &mut Path, old: &AnySpec, new: &AnySpec) {
        new.for_each_child(|step, child| {
            path.with(step.segment(), |path| match old.child(step) {
                Some(before) => self.compare(path, before, child),
                None => self.note(path, "absent", title(child)),
            });
        });
        old.for_each_child(|step, child| {
            if matches!(step, SpecStep::Key(_)) && step.is_certain() && new.child(step).is_none() {
                path.with(step.segment(), |path| {
                    self.note(path, title(child), "absent")
                });
            }
        });
    }
}

/// Costs nothing unless it is shown.
fn title(spec: &AnySpec) -> impl Display + '_ {
    display(move |f| f.write_str(&spec.title()))
}
