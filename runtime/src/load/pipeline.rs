//! The steps of a load, in order.

use super::lazy::LazyTensor;
use super::list::{Holding, KeyList, holds_tensors};
use super::loader::Loader;
use super::matching::{Fact, KeyTable, Matcher, is_meant_for};
use super::plan::{Plan, PlanSupplies, build_plan};
use super::read::{Fetch, TensorRead};
use super::recipes::{Recipes, TensorMaker};
use super::report::{MatchPurpose, conclude};
use super::reshape::Reshaped;
use super::short_template::ShortTemplate;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::field::{Field, TypeInfo, declared_spec};

/// A type matched to a list of keys. It builds any number of values, with no more lookups by name.
pub(crate) struct Matched {
    pub(super) plan: Plan,
    pub(super) reads: Vec<TensorRead>,
    /// The positions of the entries that a build fetches, ascending.
    pub(crate) used: Vec<usize>,
    /// The positions that have an alias in their key, each after the key that the value has for it.
    #[cfg_attr(not(feature = "ort"), expect(dead_code))]
    pub(crate) aliased: Vec<(String, usize)>,
    short_template: Option<ShortTemplate>,
    recipes: Recipes,
    /// A build needs their device, and the tensors of `fill_from`.
    options: Loader,
}

impl Loader {
    /// Renames the keys of a file and matches them to a type. Nothing is read.
    pub(crate) fn match_type<'a>(
        &'a self,
        info: TypeInfo,
        list: KeyList<'a>,
        purpose: MatchPurpose,
    ) -> Result<Matched> {
        self.check_options(info)?;
        let fill = self.fill()?;

        // The list will borrow from what is made below.
        let mut list = KeyList { items: list.items };
        let scaled = if self.cast_floats || self.floats.is_some() {
            list.scaled_weights()
        } else {
            Vec::new()
        };
        let mut faults = Vec::new();
        for mapping in &self.renames {
            faults.extend(list.rename(mapping)?);
        }
        let mut reshaped = Reshaped::new(&list, &self.reshapes);
        faults.append(&mut reshaped.faults);
        list.reshape(&reshaped);
        let recipes = reshaped.recipes.clone();
        faults.extend(list.ignore(&self.ignored));
        faults.extend(list.tie(&self.ties));

        // The values of the other options follow the file in the same list.
        let file = 0..list.items.len();
        let mut add_value = |spec| {
            let start = list.items.len();
            list.add_value(spec);
            start..list.items.len()
        };
        let settings: Vec<_> = self
            .settings
            .iter()
            .map(|setting| add_value(&setting.value))
            .collect();
        let filled = fill.map_or(0..0, |fill| add_value(&fill.spec));
        let template = self.template.as_ref().map_or(filled.clone(), add_value);
        let mut positions = 0..;
        for item in &mut list.items[filled.clone()] {
            if let Holding::Tensor(_, whole, _) = item.holds {
                item.holds = Holding::Given(positions.next().unwrap_or_default(), whole);
            }
        }

        let table = KeyTable::new(&list, file)?;
        let mut matcher = Matcher::new(self, table, settings);
        let plan = matcher.plan_root(info, [template, filled])?;
        faults.extend(matcher.unscaled_cast(&scaled, &recipes));
        conclude(&matcher, info, purpose, faults)?;

        let template = self.template.as_ref().or(fill.map(|fill| &fill.spec));
        let short_template =
            template.and_then(|template| ShortTemplate::new(template, &matcher.findings));
        let aliased = matcher
            .findings
            .into_iter()
            .filter_map(|finding| match finding.fact {
                Fact::Aliased(key, position) => Some((key, position)),
                _ => None,
            });
        let mut reads = matcher.reads;
        let mut used = mark_ties(&mut reads);
        if !recipes.is_empty() {
            used = recipes.with_inputs(used.into_iter()).into_iter().collect();
            used.retain(|&position| recipes.get(position).is_none());
        }
        Ok(Matched {
            plan,
            reads,
            used,
            aliased: aliased.collect(),
            short_template,
            recipes,
            options: self.clone(),
        })
    }

    fn check_options(&self, info: TypeInfo) -> Result<()> {
        if let Some(dtype) = self.floats.filter(|dtype| !dtype.is_float()) {
            bail!(
                Invalid,
                "expected a float dtype for `floats`, found {dtype}"
            );
        }
        #[cfg(feature = "candle")]
        if self
            .device
            .as_ref()
            .is_some_and(|device| !device.suits(info))
        {
            bail!(
                Invalid,
                "expected a type with candle's tensors for `device`, found none in it"
            );
        }
        if let Some(setting) = self
            .settings
            .iter()
            .find(|setting| holds_tensors(&setting.value))
        {
            let pattern = &setting.pattern;
            bail!(
                Invalid,
                "expected only statics for `set({pattern:?}, ..)`, found a tensor; use `fill_from`"
            );
        }
        match &self.template {
            Some(template) if !is_meant_for(template, info) => {
                let expected = format!(
                    "a template of the type that is loaded, {}",
                    declared_spec(info).title()
                );
                Err(Error::mismatch(
                    ErrorKind::Invalid,
                    expected,
                    template.title(),
                ))
            }
            _ => Ok(()),
        }
    }
}

/// Marks the reads that share a position, and gives each position once.
fn mark_ties(reads: &mut [TensorRead]) -> Vec<usize> {
    let len = reads.iter().map(|read| read.position + 1).max();
    let mut counts = vec![0; len.unwrap_or(0)];
    reads.iter().for_each(|read| counts[read.position] += 1);
    for read in reads {
        read.is_tied = counts[read.position] > 1;
    }
    (0..counts.len())
        .filter(|&position| counts[position] > 0)
        .collect()
}

impl Matched {
    /// Reads the tensors, builds the type that was matched, and runs its checks. `fetch` is asked
    /// for each tensor once, or for a tied one once for each type that it becomes.
    pub(crate) fn build<T: Field>(&self, fetch: &mut Fetch<'_>) -> Result<T> {
        let filling = self.options.fill()?.map(|fill| fill.tensors());
        self.build_filled(&filling.unwrap_or_default(), fetch)
    }

    /// [`build`](Self::build), with the tensors of the value that fills.
    pub(crate) fn build_filled<T: Field>(
        &self,
        filling: &[LazyTensor<'_>],
        fetch: &mut Fetch<'_>,
    ) -> Result<T> {
        let supplies = PlanSupplies {
            reads: &self.reads,
            filling,
            #[cfg(feature = "candle")]
            device: self.options.device.as_ref(),
        };
        let value: T = if self.recipes.is_empty() {
            build_plan(&self.plan, supplies, fetch)?
        } else {
            let wanted = self.reads.iter().map(|read| read.position);
            let mut maker = TensorMaker::new(&self.recipes, wanted, fetch);
            build_plan(&self.plan, supplies, &mut |position| maker.get(position))?
        };
        if let Some(short_template) = &self.short_template {
            short_template.check(value.__node())?;
        }
        Ok(value)
    }

    /// Whether a build is sure to give a value of this structure. A `default` is not known till
    /// then.
    #[cfg(feature = "npz")]
    pub(crate) fn is_sure_to_give(&self, spec: &crate::AnySpec) -> bool {
        self.plan.has_structure_of(spec)
    }

    /// The positions whose memory the value will hold on to, ascending.
    pub(crate) fn kept(&self) -> Vec<usize> {
        let kept = self
            .reads
            .iter()
            .filter(|read| read.is_kept && self.recipes.get(read.position).is_none());
        let mut positions: Vec<usize> = kept.map(|read| read.position).collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}

/// Matches a type to a model's inputs. Its values are only taken apart, so its statics need no
/// source.
#[cfg(feature = "ort")]
pub(crate) fn match_inputs(info: TypeInfo, slots: &[crate::TensorSpec]) -> Result<Matched> {
    match_slots(info, slots, MatchPurpose::ModelInputs)
}

/// Matches a type to a model's outputs, of which it may take only some.
#[cfg(feature = "ort")]
pub(crate) fn match_outputs(info: TypeInfo, slots: &[crate::TensorSpec]) -> Result<Matched> {
    match_slots(info, slots, MatchPurpose::ModelOutputs)
}

#[cfg(feature = "ort")]
fn match_slots(
    info: TypeInfo,
    slots: &[crate::TensorSpec],
    purpose: MatchPurpose,
) -> Result<Matched> {
    let entries: Vec<super::Entry> = slots.iter().cloned().map(Into::into).collect();
    Loader::new().match_type(info, KeyList::of_file(&entries, None)?, purpose)
}
