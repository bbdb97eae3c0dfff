//! A template with fewer items than the value must not configure some of them only.
//!
//! A template of one layer with `eps = 1e-5` leaves a file's second layer at the default. Defaults are
//! known only once the value is built, so this runs after the build.

use std::collections::{BTreeSet, HashSet};

use super::guide::{self, Guides};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::Path;
use crate::base::text::brief;
use crate::field::{Node, Order, Step, exact_spec};
use crate::spec::AnySpec;

/// `decided` has the keys of the places that owe nothing to the template or to a default.
pub(super) fn check(value: Node<'_>, guides: Guides<'_>, decided: &BTreeSet<String>) -> Result<()> {
    Check {
        decided,
        path: Path::default(),
    }
    .visit(value, guides, false)
}

struct Check<'a> {
    decided: &'a BTreeSet<String>,
    path: Path,
}

impl Check<'_> {
    /// `is_borrowed` says that the template here is that of an earlier item, and so gave this one nothing.
    fn visit(&mut self, node: Node<'_>, guides: Guides<'_>, is_borrowed: bool) -> Result<()> {
        let Some(template) = guides.template else {
            return Ok(());
        };
        let key = if self.decided.is_empty() {
            String::new()
        } else {
            self.path.to_dotted()
        };
        if self.decided.contains(&key) {
            return Ok(());
        }
        let is_open = guides.stored.is_none() && !self.has_decided_below(&key);
        if is_borrowed && is_open && !guide::holds_tensors(template) {
            return compare(&exact_spec(node), template);
        }
        let guides = guides.map(guide::inner);
        let mut earlier_items = None;
        let depth = self.path.depth();
        node.try_children(Order::ByKey, |step, child| {
            if let Some(segment) = step.segment() {
                self.path.push(segment);
            }
            let below = guides.below(step);
            let outcome = if below.template.is_some() {
                self.visit(child, below, is_borrowed)
            } else {
                let mut items = earlier_items
                    .get_or_insert_with(|| distinct_items(guides.template))
                    .iter();
                items.try_for_each(|&item| {
                    self.visit(
                        child,
                        Guides {
                            template: Some(item),
                            ..below
                        },
                        true,
                    )
                })
            };
            self.path.truncate(depth);
            outcome.map_err(|error| step.locate(error))
        })
    }

    fn has_decided_below(&self, key: &str) -> bool {
        let start = format!("{key}.");
        self.decided
            .range(start.clone()..)
            .next()
            .is_some_and(|next| next.starts_with(&start))
    }
}

fn distinct_items(template: Option<&AnySpec>) -> Vec<&AnySpec> {
    let items = template.and_then(guide::items).unwrap_or_default();
    let entries = template.and_then(guide::entries).unwrap_or_default();
    let mut seen = HashSet::new();
    let all = items.iter().chain(entries.iter().map(|entry| &entry.spec));
    all.filter(|&item| seen.insert(item)).collect()
}

fn compare(found: &AnySpec, template: &AnySpec) -> Result<()> {
    // The names decide whatever holds a tensor, whatever the template has there.
    if found == template || guide::holds_tensors(found) {
        return Ok(());
    }
    let expected = format!("{}, as in the template's own items", brief(template));
    let found = format!("{}, since the template lacks this item", brief(found));
    Err(Error::mismatch(ErrorKind::Invalid, expected, found).hint("give the template every item"))
}

impl Guides<'_> {
    fn below(self, step: Step<'_>) -> Self {
        match step {
            Step::Field(record, index) => self.field(record.info, record.variant, index),
            Step::Index(index) => self.item(index),
            Step::Key(key) => self.map(|spec| guide::entry(spec, key)),
            Step::Inner => self,
        }
    }
}
