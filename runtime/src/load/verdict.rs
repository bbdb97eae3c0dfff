//! After the walk: what is left over, the options that matched nothing, and the error for it all.

use std::collections::{BTreeSet, HashSet};

use super::advice::{Keys, advise};
use super::bind::Walk;
use super::guide;
use super::listing::Origin;
use super::pattern;
use super::report::{Note, Problem, full_name, join, quoted};
use super::scope::is_within;
use crate::base::error::Result;
use crate::base::path::Path;
use crate::field::TypeInfo;
use crate::spec::AnySpec;

impl Walk<'_> {
    /// Fails with the whole report, unless the type and the names fit.
    pub(super) fn conclude(&mut self, info: TypeInfo, stored: Option<&AnySpec>) -> Result<()> {
        let options = self.options;
        if options.never_built {
            self.report.forget(Problem::Undecided);
        }
        let unused = if options.ignore_unused {
            Vec::new()
        } else {
            self.unused_keys(stored)
        };
        for key in &unused {
            self.report.add_unused(|| key.clone());
        }
        let refuses_empty = options.ignore_unused && !options.allow_empty;
        let mut is_misnamed = false;
        if refuses_empty && self.report.is_empty() {
            is_misnamed = self.report_misnamed();
        }
        self.report_idle_options();

        let is_outside = self.names.at(options.prefix).is_empty() && stored.is_none();
        let prefix_is_wrong = !options.prefix.is_empty() && is_outside;
        if !prefix_is_wrong && self.report.is_empty() {
            return Ok(());
        }
        let mut advice = if options.advises {
            self.advice(&unused)
        } else {
            Vec::new()
        };
        if is_misnamed {
            advice.push("a field that may be empty needs a `default`".into());
        }
        let report = std::mem::take(&mut self.report);
        Err(report.into_error(
            info,
            stored,
            options.prefix,
            prefix_is_wrong,
            self.names.unclaimed(),
            advice,
        ))
    }

    fn unused_keys(&self, stored: Option<&AnySpec>) -> Vec<String> {
        let prefix = self.options.prefix;
        let set_places: HashSet<String> = self
            .report
            .set_places()
            .map(|(_, key)| join(prefix, key))
            .collect();
        let is_replaced = |slot: usize, key: &str| {
            let mut owners = key.match_indices('.').map(|(at, _)| &key[..at]).chain([""]);
            !set_places.is_empty()
                && !self.is_tensor(slot)
                && owners.any(|owner| set_places.contains(owner))
        };
        let mut unused = Vec::new();
        for (slot, key) in self.names.left_over() {
            if is_within(key, prefix) && !is_replaced(slot, key) {
                unused.push(key.to_owned());
            }
        }
        if let Some(stored) = stored {
            self.list_unused_statics(stored, prefix, &mut unused);
        }
        for (slot, origin) in self.options.origins.iter().enumerate() {
            let key = self.names.slots[slot].name();
            if let Origin::Saved(spec) = origin
                && self.names.is_claimed(slot)
                && !set_places.contains(key)
            {
                self.list_unused_statics(spec, key, &mut unused);
            }
        }
        unused
    }

    fn list_unused_statics(&self, stored: &AnySpec, prefix: &str, unused: &mut Vec<String>) {
        stored.visit_ends(&mut Path::default(), true, &mut |path, end, _| {
            if guide::says_something(end) && !self.taken.contains(&std::ptr::from_ref(end)) {
                unused.push(full_name(prefix, path));
            }
        });
    }

    /// Reports the names beside each container of tensors that got none, and says whether there are any.
    fn report_misnamed(&mut self) -> bool {
        let names = &self.names;
        let prefix = self.options.prefix;
        let mut beside = BTreeSet::new();
        let found = self.report.retain_empty(|path| {
            let mut owner = path.clone();
            owner.pop();
            let owner = names.at(&full_name(prefix, &owner));
            beside.extend(names.open_slots(owner));
            names.open_slots(owner).next().is_some()
        });
        for slot in beside {
            self.report.add_unused(|| names.slots[slot].name().into());
        }
        found
    }

    fn report_idle_options(&mut self) {
        let options = self.options;
        for fault in options.faults {
            self.report.add_fault(fault.clone());
        }
        for key in options.added {
            if self
                .names
                .at(key)
                .own
                .is_some_and(|slot| !self.names.is_claimed(slot))
            {
                self.report.add_fault(format!(
                    "`tie` adds {}, for which the type has no place",
                    quoted(key)
                ));
            }
        }
        let applied: HashSet<usize> = self.report.set_places().map(|(index, _)| index).collect();
        for (index, setting) in options.settings.iter().enumerate() {
            if applied.contains(&index) {
                continue;
            }
            let undecided: Vec<String> = self.report.undecided_keys(options.prefix).collect();
            let wider = pattern::widened(&setting.pattern, undecided.iter().map(String::as_str));
            let advice = wider
                .map(|wider| format!(" (is it {wider:?}?)"))
                .unwrap_or_default();
            let value = setting.value.title();
            self.report.add_fault(format!(
                "`set({:?}, ..)` matches no place for {value}{advice}",
                setting.pattern
            ));
        }
        if options.fill.is_some() {
            self.report_needless_fills();
        }
    }

    fn advice(&self, unused: &[String]) -> Vec<String> {
        let prefix = self.options.prefix;
        let missing = self.report.notes().iter().filter_map(|note| match note {
            Note::Missing(key) => Some(join(prefix, key)),
            _ => None,
        });
        let missing: Vec<String> = missing.collect();
        let undecided: Vec<String> = self.report.undecided_keys(prefix).collect();
        let unused_set: HashSet<&str> = unused.iter().map(String::as_str).collect();
        let mut used: Vec<String> = self.names.claimed().map(String::from).collect();
        if let Some(stored) = self.options.stored {
            stored.visit_ends(&mut Path::default(), true, &mut |path, end, _| {
                let key = path.to_dotted();
                if guide::says_something(end) && !unused_set.contains(&*key) {
                    used.push(key);
                }
            });
        }
        let [missing, undecided, unused, used] = [&missing, &undecided, unused, &used]
            .map(|keys| keys.iter().map(String::as_str).collect());
        let unused = if self.report.lacks_items() {
            Vec::new()
        } else {
            unused
        };
        let mut advice = advise(Keys {
            missing,
            undecided,
            unused,
            used,
        });
        if self.report.notes().contains(&Note::Castable) {
            advice.push("floats are converted by `cast_floats()`".into());
        }
        advice
    }
}
