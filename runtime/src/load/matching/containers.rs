//! `Option`s, sequences and maps: what they hold follows from the keys.

use std::ops::Range;

use super::findings::{Fact, Problem, Stand};
use super::matcher::{FILE, FILL, FoundItems, MatchPlace, Matcher, TEMPLATE};
use super::spelling::{first_segment, leading_number, string_key};
use super::table::KeyCursor;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::key::{Integer, Key};
use crate::base::path::OwnedSegment;
use crate::base::scalar::StaticType;
use crate::field::{TypeInfo, wrong_length};
use crate::load::list::{Holding, Keyed};
use crate::load::plan::Plan;
use crate::spec::SpecStep;

/// The most items of one value that are made for gaps in the numbers. A huge number must cost
/// nothing.
const MOST_GAP_ITEMS: usize = 1 << 16;

/// Whether an item that a source has must be in the value too.
fn insists(source: usize, item: &Keyed<'_>) -> bool {
    source == FILE || item.holds_tensors() == (source == FILL)
}

impl Matcher<'_> {
    /// The plan of something that may be left out. It is there if a source insists on it, or if it
    /// claims a key. With `may_be_set`, it is also there if a setting matches something in it.
    pub(super) fn if_present(
        &mut self,
        place: &MatchPlace,
        may_be_set: bool,
    ) -> Result<Option<Plan>> {
        let is_insisted = place.cursors.iter().enumerate().any(|(source, &cursor)| {
            self.table.own(cursor).any(|index| {
                let item = self.table.item(index);
                let is_saved = item.parent.is_some() || item.part().is_some();
                let is_here = item.parent == cursor.parent && item.flattened == place.flattened;
                is_saved && is_here && self.table.is_open(index) && insists(source, item)
            })
        });
        if !is_insisted && !may_be_set && place.cursors[FILE].is_empty() {
            return Ok(None);
        }
        let start = self.start_trial();
        let plan = self.plan(*place)?;
        if is_insisted || self.table.claim_count() > start.claims {
            return Ok(Some(plan));
        }
        if may_be_set
            && self
                .facts_since(start)
                .any(|fact| matches!(fact, Fact::Set(..)))
        {
            // The parts that are not set would take the defaults of their own fields. Those may
            // differ from the default of the whole, so a partial setting is refused.
            let is_default = |fact: &Fact| {
                matches!(
                    fact,
                    Fact::Unsaid {
                        stand: Stand::Default,
                        ..
                    }
                )
            };
            if self.facts_since(start).any(is_default) && !self.has_problems_since(start) {
                self.problem(
                    Problem::Undecided,
                    Error::new(ErrorKind::Static, "`set` gives only a part of it"),
                );
            }
            return Ok(Some(plan));
        }
        self.undo(start);
        Ok(None)
    }

    pub(super) fn option(&mut self, inner: &MatchPlace, found: FoundItems) -> Result<Plan> {
        let table = &self.table;
        let is_none = found.map(|index| index.is_some_and(|index| table.item(index).is_end()));
        if is_none[FILE] {
            // A saved `None` gives way to the tensors that an option adds.
            let is_added = |index| table.item(index).parent.is_none() && table.is_open(index);
            let is_saved = found[FILE]
                .is_some_and(|index| table.is_in_file(index) && table.item(index).part().is_some());
            let is_filled = !is_none[FILL] && !inner.cursors[FILL].is_empty();
            let has_more = is_filled
                || (self.loader.adds_keys() && table.within(inner.cursors[FILE]).any(is_added));
            if !is_saved || !has_more {
                return Ok(Plan::None);
            }
        }
        let mut content = *inner;
        for source in [TEMPLATE, FILL] {
            if is_none[source]
                || (is_none[FILE]
                    && source == TEMPLATE
                    && found[TEMPLATE].is_some_and(|index| !table.item(index).holds_tensors()))
            {
                content.cursors[source] = KeyCursor::default();
            }
        }
        let plan = self.if_present(&content, false)?;
        if plan.is_none() && !is_none[FILE] {
            self.note_unsaid(inner, Stand::None);
        }
        Ok(plan.map_or(Plan::None, |plan| Plan::Some(plan.into())))
    }

    pub(super) fn sequence(
        &mut self,
        element: &MatchPlace,
        len: Option<usize>,
        found: FoundItems,
    ) -> Result<Plan> {
        let keys = self.keys_of_items(element, StaticType::Usize, found);
        let mut indices: Vec<usize> = keys
            .iter()
            .filter_map(|key| match key {
                Key::Int(number) => number.to(),
                Key::Str(_) => None,
            })
            .collect();
        if let Some(len) = len {
            let saved_len = indices.last().map_or(0, |last| last.saturating_add(1));
            if saved_len != len && self.is_saved(found[FILE]) {
                self.problem(Problem::Mismatched, wrong_length(len, saved_len));
            }
            indices = (0..len).collect();
        } else if indices.is_empty() && found[FILE].is_none() {
            self.note_unsaid(element, Stand::NoItems(element.info));
        }
        let mut items = Vec::with_capacity(indices.len());
        let mut expected = 0;
        for index in indices {
            self.fill_gap(element, expected..index, &mut items)?;
            expected = index.saturating_add(1);
            items.push(self.item(element, OwnedSegment::Index(index))?);
        }
        Ok(Plan::Items(items))
    }

    pub(super) fn map(
        &mut self,
        value: &MatchPlace,
        key_type: StaticType,
        found: FoundItems,
    ) -> Result<Plan> {
        let keys = self.keys_of_items(value, key_type, found);
        if keys.is_empty() && found[FILE].is_none() {
            self.note_unsaid(value, Stand::NoItems(value.info));
        }
        let mut entries = Vec::with_capacity(keys.len());
        for key in keys {
            entries.push((key.clone(), self.item(value, OwnedSegment::Key(key))?));
        }
        Ok(Plan::Map(entries))
    }

    fn item(&mut self, element: &MatchPlace, segment: OwnedSegment) -> Result<Plan> {
        self.under(element, [segment.clone(), segment], Self::plan)
    }

    fn is_saved(&self, found: Option<usize>) -> bool {
        found.is_some_and(|index| self.table.item(index).part().is_some())
    }

    /// The indices of a sequence or the keys of a map, ascending.
    fn keys_of_items(
        &self,
        element: &MatchPlace,
        key_type: StaticType,
        found: FoundItems,
    ) -> Vec<Key> {
        let table = &self.table;
        let fits = |key: &Key| match key {
            Key::Str(_) => key_type == StaticType::String,
            Key::Int(number) => key_type.holds(*number),
        };
        let saved_keys = |source: usize| {
            let children = found[source]
                .into_iter()
                .flat_map(|index| table.list.children(index));
            let open = children
                .filter(|&child| table.is_open(child))
                .map(|child| table.item(child));
            let wanted = open.filter(move |item| {
                !matches!(item.holds, Holding::Nothing) && insists(source, item)
            });
            wanted.filter_map(|item| match item.step? {
                SpecStep::Index(index) => Some(Key::Int(Integer::unsigned(index as u128))),
                SpecStep::Key(entry) => Some(entry.key.clone()),
                _ => None,
            })
        };
        let spelled_key = |(rest, item): (&str, &Keyed<'_>)| {
            // A saved static makes no item of a container that has no place for it.
            let is_static = item.part().is_some();
            match key_type {
                _ if is_static && matches!(element.info, TypeInfo::Leaf(_)) => None,
                StaticType::String => {
                    let key = string_key(rest, element.info)
                        .or((!is_static).then(|| first_segment(rest)));
                    key.map(|key| Key::Str(key.into()))
                }
                _ => leading_number(rest).map(Key::Int).filter(fits),
            }
        };

        // Metadata would put a name and a licence among the tensors of a map.
        let rests = || {
            table
                .open_rests(element.cursors[FILE])
                .filter(|(_, item)| !item.is_metadata())
        };
        let mut keys: Vec<Key> = saved_keys(FILE).collect();
        if !self.is_saved(found[FILE]) || !keys.iter().all(fits) {
            keys = rests().filter_map(spelled_key).collect();
        } else if self.loader.adds_keys() {
            // The keys that options have added.
            keys.extend(
                rests()
                    .filter(|(_, item)| item.parent.is_none())
                    .filter_map(spelled_key),
            );
        }
        // A container of statics that the file has itself takes no more from the template.
        if let (None, Some(template)) = (found[FILE], found[TEMPLATE])
            && (table.item(template).holds_tensors()
                || rests().all(|(_, item)| item.holds_tensors()))
        {
            keys.extend(saved_keys(TEMPLATE));
        }
        keys.extend(saved_keys(FILL));
        keys.sort();
        keys.dedup();
        keys
    }

    /// Plans the items that no key reaches. Each must be a value without tensors, such as `None`.
    fn fill_gap(
        &mut self,
        element: &MatchPlace,
        gap: Range<usize>,
        items: &mut Vec<Plan>,
    ) -> Result<()> {
        let start = self.start_trial();
        for index in gap.clone() {
            let before_item = self.start_trial();
            items.push(self.item(element, OwnedSegment::Index(index))?);
            let limit = if self.has_problems_since(before_item) {
                String::new()
            } else if gap.end - index > MOST_GAP_ITEMS - self.gap_items {
                format!("; gaps may total {MOST_GAP_ITEMS} items")
            } else {
                self.gap_items += 1;
                continue;
            };
            self.forget_findings(start);
            let detail = format!("a gap: the next number is {}{limit}", gap.end);
            self.path.push(OwnedSegment::Index(gap.start));
            self.problem(Problem::Missing, Error::new(ErrorKind::Structure, detail));
            self.path.pop();
            break;
        }
        Ok(())
    }
}
