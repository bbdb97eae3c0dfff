//! Refusing a template that has too few items.
//!
//! Say a file has three layers, and the template has one, with `eps = 1e-5`. The first layer would
//! get that `eps`, and the others their field's default. Nobody means that, unless the default is
//! `1e-5` too. A default is known only once the value is built, so this check comes last.

use std::collections::{HashMap, HashSet};

use super::list::{KeyList, holds_tensors};
use super::matching::{Fact, Finding};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::{OwnedSegment, Path};
use crate::base::text::brief;
use crate::field::{Node, exact_spec};
use crate::spec::AnySpec;

pub(super) struct ShortTemplate {
    template: AnySpec,
    /// The paths that neither the file nor the template has.
    unconfigured: HashSet<String>,
}

impl ShortTemplate {
    /// It is `None` if the template reaches every place.
    pub(super) fn new(template: &AnySpec, findings: &[Finding]) -> Option<Self> {
        let beyond = findings.iter().filter(|finding| {
            matches!(
                finding.fact,
                Fact::Unsaid {
                    in_template: false,
                    ..
                }
            )
        });
        let unconfigured: HashSet<_> = beyond.map(|finding| finding.path.to_string()).collect();
        let template = template.clone();
        (!unconfigured.is_empty()).then_some(Self {
            template,
            unconfigured,
        })
    }

    /// Holds each of those places to what the template has there in all its own items.
    pub(super) fn check(&self, value: Node<'_>) -> Result<()> {
        let mut configured = HashMap::<String, Vec<&AnySpec>>::new();
        for (path, spec) in static_parts(&self.template) {
            let specs = configured.entry(in_any_item(&path)).or_default();
            // Of two that differ, one differs from any value.
            if specs.len() < 2 && !specs.contains(&spec) {
                specs.push(spec);
            }
        }
        let value = exact_spec(value);
        for (path, found) in static_parts(&value) {
            if self.unconfigured.contains(&path.to_string())
                && let Some(specs) = configured.get(&in_any_item(&path))
                && let Some(expected) = specs.iter().find(|&&spec| spec != found)
            {
                let expected = format!("{}, as in the template's own items", brief(expected));
                let found = format!("{}, since the template lacks this item", brief(found));
                let error = Error::mismatch(ErrorKind::Invalid, expected, found);
                return Err(error.hint("give the template every item").at(&path));
            }
        }
        Ok(())
    }
}

/// Each field and item that holds no tensor.
fn static_parts(spec: &AnySpec) -> Vec<(Path, &AnySpec)> {
    let list = KeyList::of_value(spec);
    let parts = list.items.iter().enumerate().filter_map(|(index, item)| {
        // The content of a `Some` has no path of its own.
        item.step?.segment()?;
        let part = item.part().filter(|part| !holds_tensors(part))?;
        Some((list.path_of(index), part))
    });
    parts.collect()
}

/// `layers[*].eps` for `layers[2].eps`.
fn in_any_item(path: &Path) -> String {
    let general = path.steps().map(|segment| match segment {
        OwnedSegment::Field { .. } => segment.clone(),
        _ => OwnedSegment::Every,
    });
    Path::default().with(general, |path| path.to_string())
}
