//! Matching a type to named tensors: the structure that the names imply.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use super::bind::{Place, Walk};
use super::guide;
use super::plan::Plan;
use super::report::{Problem, full_name};
use super::scope::is_within;
use super::spelling::{can_start, leading_number, string_key};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::Segment;
use crate::base::scalar::{Key, StaticType};
use crate::base::text::{brief, few};
use crate::field::{RecordInfo, TypeInfo, wrong_length};
use crate::spec::AnySpec;

/// The most items of one value that are made for gaps in the numbers. A huge number must cost nothing.
const MOST_UNNAMED: usize = 1 << 16;

impl<'a> Walk<'a> {
    /// The plan of something that may be left out: it is there if it takes a tensor or a guide insists.
    /// With `may_be_set`, it is also there if a setting matches something in it.
    fn if_present(&mut self, place: Place<'a>, may_be_set: bool) -> Result<Option<Plan>> {
        let insisted = place.guides.insist();
        if !insisted && !may_be_set && place.scope.is_empty() {
            return Ok(None);
        }
        let claims = self.names.claim_count();
        let problems = self.report.mark();
        let plan = self.plan(place)?;
        if insisted || self.names.claim_count() > claims {
            return Ok(Some(plan));
        }
        if may_be_set && self.report.has_set_since(problems) {
            // The parts that are not set would take the defaults of their own fields. Those
            // may differ from the default of the whole, so a partial setting is refused.
            let is_partial = plan.nodes().any(|plan| matches!(plan, Plan::Absent));
            if is_partial && !self.report.has_problems_since(problems) {
                let detail = || Error::new(ErrorKind::Static, "`set` gives only a part of it");
                self.report.add(Problem::Undecided, &self.path, detail);
            }
            return Ok(Some(plan));
        }
        self.report.rewind(problems);
        Ok(None)
    }

    /// What follows the current path in each key at or below it that a tie has added.
    fn added_rests(&self) -> Vec<&'a str> {
        if self.options.added.is_empty() {
            return Vec::new();
        }
        let here = full_name(self.options.prefix, &self.path);
        let below = self
            .options
            .added
            .iter()
            .filter(|key| is_within(key, &here));
        below
            .map(|key| key[here.len()..].trim_start_matches('.'))
            .collect()
    }

    pub(super) fn option(&mut self, inner: Place<'a>) -> Result<Plan> {
        let guides = inner.guides.map(guide::inner);
        let was_none = inner.guides.stored.is_some() && guides.stored.is_none();
        if was_none && !guides.fills() && self.added_rests().is_empty() {
            return Ok(Plan::None);
        }
        let content = self.if_present(Place { guides, ..inner }, false)?;
        Ok(content.map_or(Plan::None, |plan| Plan::Some(plan.into())))
    }

    pub(super) fn sequence(&mut self, element: Place<'a>, len: Option<usize>) -> Result<Plan> {
        let stored_len = element.guides.stored.and_then(guide::items).map(<[_]>::len);
        if let Some((len, found)) = len.zip(stored_len).filter(|(len, found)| len != found) {
            self.report
                .add(Problem::Mismatched, &self.path, || wrong_length(len, found));
        }
        let mut indices: BTreeSet<usize> = match stored_len.or(len) {
            Some(len) => (0..len).collect(),
            None => {
                let lent = 0..self
                    .lender(element)
                    .and_then(guide::items)
                    .map_or(0, <[_]>::len);
                let named = self
                    .names
                    .open_rests(element.scope)
                    .filter_map(leading_number);
                named
                    .chain(lent.filter(|&index| element.guides.item(index).insist()))
                    .collect()
            }
        };
        if len.is_none() {
            let filled = 0..element
                .guides
                .fill
                .and_then(guide::items)
                .map_or(0, <[_]>::len);
            indices.extend(filled.filter(|&index| element.guides.item(index).fills()));
            indices.extend(
                self.added_rests()
                    .into_iter()
                    .filter_map(leading_number::<usize>),
            );
        }
        if indices.is_empty() && stored_len.or(len).is_none() {
            self.note_empty(element);
        }
        let mut items = Vec::with_capacity(indices.len());
        let mut expected = 0;
        for index in indices {
            self.fill_gap(element, expected..index, &mut items)?;
            expected = index.saturating_add(1);
            items.push(self.item(element, index)?);
        }
        Ok(Plan::Items(items))
    }

    /// The template that may add items to a container. A container of statics that the file
    /// has itself takes none.
    fn lender(&self, content: Place<'a>) -> Option<&'a AnySpec> {
        let is_in_file = || {
            self.names
                .open_slots(content.scope)
                .any(|slot| !self.is_tensor(slot))
        };
        content
            .guides
            .template
            .filter(|template| guide::holds_tensors(template) || !is_in_file())
    }

    fn item(&mut self, element: Place<'a>, index: usize) -> Result<Plan> {
        self.child(
            Segment::Index(index),
            Place {
                guides: element.guides.item(index),
                ..element
            },
        )
    }

    /// Plans the items that no name reaches. Each must be a value without tensors, such as `None`.
    fn fill_gap(
        &mut self,
        element: Place<'a>,
        gap: Range<usize>,
        items: &mut Vec<Plan>,
    ) -> Result<()> {
        let problems = self.report.mark();
        let mut limit = String::new();
        for index in gap.clone() {
            items.push(self.item(element, index)?);
            if self.report.has_problems_since(problems) {
                break;
            }
            if gap.end - index > MOST_UNNAMED - self.unnamed_items {
                limit = format!("; gaps may total {MOST_UNNAMED} items");
                break;
            }
            self.unnamed_items += 1;
        }
        if self.report.has_problems_since(problems) || !limit.is_empty() {
            self.report.rewind(problems);
            let detail = format!("a gap: the next number is {}{limit}", gap.end);
            self.path.push(Segment::Index(gap.start));
            self.report.add(Problem::Missing, &self.path, || {
                Error::new(ErrorKind::Structure, detail)
            });
            self.path.pop();
        }
        Ok(())
    }

    pub(super) fn map(&mut self, value: Place<'a>, key_type: StaticType) -> Result<Plan> {
        let guides = |key: &Key| value.guides.map(|spec| guide::entry(spec, key.as_ref()));
        let fits = |key: &Key| match key {
            Key::Str(_) => key_type == StaticType::String,
            Key::Int(number) => key_type.holds(*number),
        };
        let listed = |spec| Some(guide::entries(spec)?.iter().map(|entry| &entry.key));
        let key_in = |rest: &str| match key_type {
            StaticType::String => Some(Key::Str(string_key(rest, value.info).into())),
            _ => leading_number(rest).map(Key::Int).filter(fits),
        };
        let mut keys: BTreeSet<Key> = match value.guides.stored.and_then(listed) {
            Some(stored) if stored.clone().all(fits) => stored.cloned().collect(),
            _ => {
                let named = self.names.open_rests(value.scope).filter_map(key_in);
                let lent = self.lender(value).and_then(listed).into_iter().flatten();
                named
                    .chain(lent.filter(|key| guides(key).insist()).cloned())
                    .collect()
            }
        };
        let filled = value.guides.fill.and_then(listed).into_iter().flatten();
        keys.extend(filled.filter(|key| guides(key).fills()).cloned());
        // A flattened map gets only the keys that the other fields leave.
        let added = self.added_rests();
        if !added.is_empty() {
            let open = self.names.open_rests(value.scope);
            keys.extend(open.filter(|rest| added.contains(rest)).filter_map(key_in));
        }
        if keys.is_empty() && value.guides.stored.is_none() {
            self.note_empty(value);
        }
        let entries = keys.into_iter().map(|key| {
            let plan = self.child(
                Segment::Key(key.clone()),
                Place {
                    guides: guides(&key),
                    ..value
                },
            )?;
            Ok((key, plan))
        });
        entries.collect::<Result<_>>().map(Plan::Map)
    }

    fn note_empty(&mut self, content: Place<'a>) {
        // A flattened field has the name of its owner, which may well have items.
        let is_flattened = matches!(self.path.last(), Some(Segment::Field { stored: None, .. }));
        let file_says_so = content.scope.own.is_some_and(|slot| !self.is_tensor(slot));
        if !is_flattened && !file_says_so {
            let is_for_tensors = content
                .info
                .any_within(|info| matches!(info, TypeInfo::Leaf(_)));
            self.report.add_empty(&self.path, is_for_tensors);
        }
    }

    fn child(&mut self, segment: Segment, place: Place<'a>) -> Result<Plan> {
        self.under(place.scope, Some(segment), |walk, scope| {
            walk.plan(Place { scope, ..place })
        })
    }

    pub(super) fn record(&mut self, place: Place<'a>, record: &'static RecordInfo) -> Result<Plan> {
        let visit = ((record.id)(), place.scope, place.guides.addresses());
        if self.entered.contains(&visit) {
            // The type recurs and no name is used up on the way, so going on would never end.
            self.missing();
            return Ok(Plan::Absent);
        }
        self.entered.push(visit);
        let plan = if record.declaration.is_enum {
            self.union(place, record)
        } else {
            self.fields(place, record, 0)
        };
        self.entered.pop();
        plan
    }

    fn union(&mut self, place: Place<'a>, record: &'static RecordInfo) -> Result<Plan> {
        let ty = &record.declaration.name;
        let variants = &record.declaration.variants;
        let named = self
            .spelled_variant(place, record)
            .or_else(|| place.guides.find(guide::variant));
        if let Some(stored) = place.guides.stored
            && guide::variant(stored).is_some()
        {
            self.taken.insert(stored);
        }
        let candidates = match named {
            Some(name) => variants
                .iter()
                .position(|variant| variant.name == name)
                .into_iter()
                .collect(),
            None => self.best_variants(place, record)?,
        };
        let Some(&variant) = candidates.first() else {
            let expected = record.declaration.brief_title();
            self.mismatch(
                ErrorKind::Structure,
                expected,
                brief(named.unwrap_or("none")),
            );
            return Ok(Plan::Absent);
        };
        let problems = self.report.mark();
        let plan = self.fields(place, record, variant)?;
        if candidates.len() > 1 {
            self.report.rewind(problems);
            self.report.add(Problem::Undecided, &self.path, || {
                let names = few(candidates.iter().map(|&variant| &variants[variant].name));
                Error::new(ErrorKind::Structure, format_args!("which {ty} of {names}"))
            });
        }
        Ok(plan)
    }

    /// The variant's name, where the file has it as a string under the enum's own key. A string
    /// that names no unit variant is left alone if some variant could hold it.
    fn spelled_variant(
        &mut self,
        place: Place<'a>,
        record: &'static RecordInfo,
    ) -> Option<&'a str> {
        let (slot, value) = self.own_scalar(place.scope)?;
        let text = value.elements::<String>()?.first()?;
        let variants = &record.declaration.variants;
        let is_variant = variants
            .iter()
            .any(|variant| variant.name == text && variant.fields.is_empty());
        if !is_variant && can_start(place.info, None) {
            return None;
        }
        self.take(slot);
        Some(text)
    }

    /// The variants that take the most names; several only if each fits them without a fault.
    fn best_variants(
        &mut self,
        place: Place<'a>,
        record: &'static RecordInfo,
    ) -> Result<Vec<usize>> {
        let visit = ((record.id)(), place.scope, place.guides.addresses());
        if let Some(known) = self.choices.get(&visit) {
            return Ok(known.clone());
        }
        let claims = self.names.claim_count();
        let problems = self.report.mark();
        let mut scores = Vec::new();
        for variant in 0..record.declaration.variants.len() {
            self.fields(place, record, variant)?;
            scores.push((
                self.names.claim_count(),
                Reverse(self.report.faults_since(problems)),
            ));
            self.names.release_after(claims);
            self.report.rewind(problems);
        }
        let top = scores.iter().max();
        let count = if top.is_some_and(|(_, faults)| faults.0 == 0) {
            usize::MAX
        } else {
            1
        };
        let best: Vec<_> = (0..scores.len())
            .filter(|&at| Some(&scores[at]) == top)
            .take(count)
            .collect();
        self.choices.insert(visit, best.clone());
        Ok(best)
    }

    fn fields(
        &mut self,
        place: Place<'a>,
        record: &'static RecordInfo,
        variant: usize,
    ) -> Result<Plan> {
        let declared = &record.declaration.variants[variant];
        let info = |index: usize| (record.fields[variant][index].describe)();
        let mut plans: Vec<Plan> = declared.fields.iter().map(|_| Plan::Absent).collect();
        let mut order: Vec<usize> = (0..plans.len()).collect();
        // A flattened map takes any name, so it gets only what the other fields leave.
        order.sort_by_key(|&index| {
            declared.fields[index].stored.is_none() && can_start(info(index), Some(""))
        });
        for index in order {
            let field = &declared.fields[index];
            let guides = place.guides.field(record, variant, index);
            plans[index] = self.under_field(place, (record, variant, index), |walk, scope| {
                let place = Place {
                    info: info(index),
                    scope,
                    guides,
                    reach: Some(field),
                    ..place
                };
                if field.has_default {
                    let may_be_set = !walk.options.settings.is_empty();
                    Ok(walk.if_present(place, may_be_set)?.unwrap_or(Plan::Absent))
                } else {
                    walk.plan(place)
                }
            })?;
        }
        Ok(Plan::Record(variant, plans))
    }
}
