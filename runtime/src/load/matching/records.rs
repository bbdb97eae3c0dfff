//! Structs, tuples and enums: which variant it is, and which name the file has for each field.

use std::cmp::Reverse;

use super::findings::{Fact, Problem, Stand};
use super::matcher::{FILE, FILL, FoundItems, MatchPlace, Matcher, TEMPLATE};
use super::spelling::can_start;
use super::table::KeyCursor;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::OwnedSegment;
use crate::base::text::{Name, brief, few};
use crate::field::{FieldInfo, RecordInfo, TypeInfo};
use crate::load::list::variant_of;
use crate::load::plan::Plan;
use crate::spec::FieldDeclaration;

impl Matcher<'_> {
    pub(super) fn record(
        &mut self,
        place: &MatchPlace,
        record: &'static RecordInfo,
        found: FoundItems,
    ) -> Result<Plan> {
        let visit = ((record.id)(), place.cursors);
        if self.entered.contains(&visit) {
            // The type recurs and no key is used up on the way, so going on would never end.
            return Ok(self.missing());
        }
        self.entered.push(visit);
        let plan = if record.declaration.is_enum {
            self.union(place, record, found)
        } else {
            self.fields(place, record, 0)
        };
        self.entered.pop();
        plan
    }

    fn union(
        &mut self,
        place: &MatchPlace,
        record: &'static RecordInfo,
        found: FoundItems,
    ) -> Result<Plan> {
        let variants = &record.declaration.variants;
        let names = found.map(|index| {
            let item = self.table.item(index?);
            item.part()
                .map_or_else(|| item.content()?.text(), variant_of)
        });
        if let Some(name) = names[FILE].or(names[TEMPLATE]) {
            let Some(variant) = variants.iter().position(|variant| variant.name == name) else {
                return Ok(self.mismatch(
                    ErrorKind::Structure,
                    record.declaration.brief_title(),
                    brief(name),
                ));
            };
            // The fields of another variant have nothing to lend to this one.
            let mut place = *place;
            for source in [TEMPLATE, FILL]
                .into_iter()
                .filter(|&source| names[source] != Some(name))
            {
                place.cursors[source] = KeyCursor::default();
            }
            return self.fields(&place, record, variant);
        }
        let candidates = self.best_variants(place, record)?;
        let Some(&variant) = candidates.first() else {
            return Ok(self.mismatch(
                ErrorKind::Structure,
                record.declaration.brief_title(),
                "none",
            ));
        };
        let start = self.start_trial();
        let plan = self.fields(place, record, variant)?;
        if candidates.len() > 1 {
            self.forget_findings(start);
            let names = few(candidates.iter().map(|&variant| &variants[variant].name));
            let detail = format!("which {} of {names}", record.declaration.name);
            self.problem(Problem::Undecided, Error::new(ErrorKind::Structure, detail));
        }
        Ok(plan)
    }

    /// The variants that claim the most keys. There are several only if each fits without a fault.
    fn best_variants(
        &mut self,
        place: &MatchPlace,
        record: &'static RecordInfo,
    ) -> Result<Vec<usize>> {
        let visit = ((record.id)(), place.cursors);
        if let Some(known) = self.choices.get(&visit) {
            return Ok(known.clone());
        }
        // A variant that is merely undecided may still be the right one.
        let is_fault = |fact: &&Fact| {
            matches!(
                fact,
                Fact::Problem(Problem::Missing | Problem::Mismatched, _)
            )
        };
        let start = self.start_trial();
        let mut scores = Vec::new();
        for variant in 0..record.declaration.variants.len() {
            self.fields(place, record, variant)?;
            scores.push((
                self.table.claim_count(),
                Reverse(self.facts_since(start).filter(is_fault).count()),
            ));
            self.undo(start);
        }
        let top = scores.iter().max();
        let mut best: Vec<_> = (0..scores.len())
            .filter(|&at| Some(&scores[at]) == top)
            .collect();
        if top.is_some_and(|(_, faults)| faults.0 > 0) {
            best.truncate(1);
        }
        self.choices.insert(visit, best.clone());
        Ok(best)
    }

    fn fields(
        &mut self,
        place: &MatchPlace,
        record: &'static RecordInfo,
        variant: usize,
    ) -> Result<Plan> {
        let fields = record.declaration.variants[variant]
            .fields
            .iter()
            .zip(record.fields[variant]);
        let mut plans: Vec<Plan> = fields.clone().map(|_| Plan::Absent).collect();
        // A flattened map takes any key, so it comes last and gets what the other fields leave.
        for takes_any_key in [false, true] {
            for ((field, info), plan) in fields.clone().zip(&mut plans) {
                if takes_any_key
                    == (field.stored.is_none() && can_start((info.describe)(), Some("")))
                {
                    *plan = self.field(place, field, info)?;
                }
            }
        }
        Ok(Plan::Record(variant, plans))
    }

    fn field(
        &mut self,
        owner: &MatchPlace,
        field: &'static FieldDeclaration,
        info: &FieldInfo,
    ) -> Result<Plan> {
        let mut place = owner.holding((info.describe)());
        place.field = Some(field);
        let Some(declared) = field.segment() else {
            return self.plan(place);
        };
        let mut names = Vec::new();
        if !info.aliases.is_empty() {
            let is_used = |name: &&str| {
                self.has_keys_for(place.info, self.table.step(place.cursors[FILE], name))
            };
            names.extend(field.names_in_files(info.aliases).filter(is_used));
        }
        let mut in_file = declared.clone();
        if let (Some(&name), OwnedSegment::Field { stored, .. }) = (names.first(), &mut in_file) {
            place.is_aliased |= stored.as_deref() != Some(name);
            *stored = Some(Name::new(name));
        }
        self.under(&place, [in_file, declared], |matcher, mut place| {
            place.flattened = field.stored.is_none().then_some(&field.name);
            if names.len() > 1 {
                let found = few(names.iter().map(|name| format!("`{name}`")));
                matcher.mismatch(ErrorKind::Structure, "one name for the field", found);
            }
            if !field.has_default {
                return matcher.plan(place);
            }
            let may_be_set = !matcher.loader.settings.is_empty();
            Ok(matcher.if_present(&place, may_be_set)?.unwrap_or_else(|| {
                matcher.note_unsaid(&place, Stand::Default);
                Plan::Absent
            }))
        })
    }

    /// Whether some key at the cursor could belong to the type. The key `norm.weight` does not show
    /// that a tensor is stored under the alias `norm`.
    fn has_keys_for(&self, info: TypeInfo, cursor: KeyCursor) -> bool {
        let mut own = self.table.own(cursor).map(|index| self.table.item(index));
        own.any(|item| item.is_end() && (!item.holds_tensors() || can_start(info, None)))
            || self
                .table
                .open_rests(cursor)
                .any(|(rest, _)| can_start(info, Some(rest)))
    }
}
