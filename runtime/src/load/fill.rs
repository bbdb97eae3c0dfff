//! The tensors of [`Loader::fill_from`](super::Loader::fill_from), which stand in for those a file lacks.

use std::collections::HashMap;

use super::bind::Walk;
use super::hints::{likely_prefix, near_miss};
use super::plan::Plan;
use super::report::{Note, join, quoted};
use super::scope::is_within;
use crate::base::error::Result;
use crate::base::path::Path;
use crate::field::{Read, exact_spec};
use crate::spec::{AnySpec, SpecNode};
use crate::tensor::DynTensor;

/// How many of the filled keys are searched for under another name. Each search reads every key.
const MOST_SEARCHED: usize = 64;

#[derive(Debug)]
pub(crate) struct Fill {
    pub(super) spec: AnySpec,
    /// The parts of each leaf, in order. They are on the host, as a `Field` need not be `Sync`.
    leaves: Vec<Vec<DynTensor>>,
}

/// The parts of each leaf, by the address of its spec.
pub(super) type Leaves<'a> = HashMap<*const AnySpec, &'a [DynTensor]>;

impl Fill {
    pub(super) fn of(value: &dyn Read) -> Result<Self> {
        let mut leaves = Vec::new();
        value.try_leaves(&mut |leaf| {
            leaves.push(leaf.parts()?);
            Ok(())
        })?;
        Ok(Self {
            spec: exact_spec(value.__node()),
            leaves,
        })
    }

    pub(super) fn leaves(&self) -> Leaves<'_> {
        let mut specs = Vec::new();
        self.spec
            .visit_ends(&mut Path::default(), true, &mut |_, end, _| {
                if let SpecNode::Leaf(..) = end.0 {
                    specs.push(std::ptr::from_ref(end));
                }
            });
        specs
            .into_iter()
            .zip(self.leaves.iter().map(Vec::as_slice))
            .collect()
    }
}

impl Walk<'_> {
    /// The plan of a leaf that the file lacks, if the value has it.
    pub(super) fn filled(&mut self, guide: Option<&AnySpec>) -> Option<Plan> {
        let parts = *self.fill.get(&std::ptr::from_ref(guide?))?;
        self.report.note(Note::Filled(
            self.path.to_dotted(),
            parts.first()?.dim_vec().clone(),
        ));
        Some(Plan::Given(parts.to_vec()))
    }

    /// Reports a `fill_from` that fills nothing, everything, or a tensor that seems misnamed.
    /// The model would otherwise run with the value's numbers in place of the file's.
    pub(super) fn report_needless_fills(&mut self) {
        if let Some(fault) = self.needless_fill() {
            self.report.add_fault(fault);
        }
    }

    fn needless_fill(&self) -> Option<String> {
        let filled = self.report.notes().iter().filter_map(|note| match note {
            Note::Filled(key, dims) => Some((key, dims)),
            _ => None,
        });
        let filled: Vec<_> = filled.take(MOST_SEARCHED).collect();
        if filled.is_empty() {
            return Some("`fill_from` finds no absent tensor to fill".into());
        }
        if self.names.claim_count() == 0 {
            let keys = filled.iter().map(|(key, _)| key.to_string());
            let advice = match likely_prefix(keys, self.names.unclaimed()) {
                Some(prefix) => format!(" (is the prefix {}?)", quoted(prefix)),
                None => String::new(),
            };
            return Some(format!(
                "`fill_from` would give every tensor, and the file none{advice}"
            ));
        }
        filled
            .iter()
            .find_map(|(key, dims)| self.misnamed_fill(key, dims))
    }

    /// The fault to report if the file has an unused tensor of these dims, under a similar key.
    fn misnamed_fill(&self, key: &str, dims: &[usize]) -> Option<String> {
        let prefix = self.options.prefix;
        let key = join(prefix, key);
        let open = self.names.open_slots(self.names.root());
        let alike = open
            .map(|slot| &self.names.slots[slot])
            .filter(|slot| slot.shape.as_fully_defined() == Some(dims))
            .map(|slot| slot.name())
            .filter(|name| is_within(name, prefix));
        let near = quoted(near_miss(&key, alike)?);
        let key = quoted(&key);
        Some(format!(
            "`fill_from` would give {key} (is it {near}?): \
             map that key with `rename_keys`, or `ignore` it"
        ))
    }
}
