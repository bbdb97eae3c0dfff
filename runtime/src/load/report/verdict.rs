//! What the walk leaves to judge: the keys that are left over, and the options that matched
//! nothing.

use std::collections::HashSet;

use super::advice::advise;
use super::hints::{is_misspelling, likely_prefix, near_miss, quoted, wider_pattern};
use super::message::MatchReport;
use crate::base::dotted::is_within;
use crate::base::error::{ErrorKind, Result};
use crate::base::path::{OwnedSegment, Path};
use crate::field::TypeInfo;
use crate::load::list::Keyed;
use crate::load::matching::{Fact, Finding, Matcher, Problem, Stand};
use crate::spec::SpecNode;

/// How many of the filled keys are searched for under another name. Each search reads every key.
const MOST_SEARCHED: usize = 64;

/// What the keys are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MatchPurpose {
    /// A checkpoint's. An error names the options that would settle it.
    Checkpoint,
    /// Those of tensors that the caller has.
    Named,
    /// A model's inputs. No value is built, so statics and variants need no source.
    ModelInputs,
    /// A model's outputs. The type may take only some.
    ModelOutputs,
}

/// Fails with the whole report, unless the type and the keys fit. `faults` are those of the rename
/// step.
pub(in crate::load) fn conclude(
    matcher: &Matcher<'_>,
    info: TypeInfo,
    purpose: MatchPurpose,
    faults: Vec<String>,
) -> Result<()> {
    let Matcher {
        loader,
        table,
        findings,
        ..
    } = matcher;
    let problems = findings.iter().filter_map(|finding| {
        let (problem, detail) = finding.problem()?;
        let is_needed = problem != Problem::Undecided || purpose != MatchPurpose::ModelInputs;
        is_needed.then_some((problem, &finding.path, detail))
    });
    let mut report = MatchReport {
        loader,
        faults,
        has_wrong_prefix: !loader.prefix.is_empty() && table.at(&loader.prefix).is_empty(),
        problems: problems.collect(),
        other_kind: None,
        unused: Vec::new(),
        empty: Vec::new(),
        open: Vec::new(),
        used: Vec::new(),
        has_options: purpose == MatchPurpose::Checkpoint,
    };
    let mut advice = Vec::new();
    if loader.ignore_unused && report.problems.is_empty() {
        (report.empty, report.unused) = matcher.misnamed_containers();
        if !report.empty.is_empty() {
            advice.push("a field that may be empty needs a `default`".into());
        }
    } else if !loader.ignore_unused && purpose != MatchPurpose::ModelOutputs {
        report.unused = matcher.unused_keys();
        report.empty = matcher.empty_containers().map(|(path, _)| path).collect();
    }
    if report.problems.is_empty()
        && report.has_options
        && let Some((field, key)) = matcher.misspelled_field()
    {
        if !report.unused.contains(&key) {
            report.unused.push(key);
        }
        advice = vec![format!(
            "the file lacks {}, and that key may be meant for it: \
             map it with `rename_keys`, or `ignore` it",
            quoted(&field)
        )];
    }
    // In the other cases such a key is unused, or the model's binder refuses it.
    if report.has_options {
        report.faults.extend(matcher.key_of_another_kind());
    }
    matcher.add_idle_options(&mut report);
    if report.is_empty() {
        return Ok(());
    }

    report.open = matcher.keys(true).map(|item| &*item.key).collect();
    report.used = matcher.keys(false).map(|item| &*item.key).collect();
    report.other_kind = matcher.other_kind(info);
    if report.has_options && advice.is_empty() {
        // Keys beside an empty container of tensors may be its items, under a wrong name.
        let may_ignore = !matcher
            .empty_containers()
            .any(|(_, item)| has_tensors(item));
        advice = advise(&report, may_ignore);
        if findings
            .iter()
            .any(|finding| matches!(finding.fact, Fact::Castable))
        {
            advice.push("floats are converted by `cast_floats()`".into());
        }
    } else if purpose == MatchPurpose::ModelInputs && !report.unused.is_empty() {
        advice.push("each needs a field, which can take its name with `rename`".into());
    }
    Err(report.into_error(info, advice))
}

fn has_tensors(info: TypeInfo) -> bool {
    info.any_within(|info| matches!(info, TypeInfo::Leaf(_)))
}

impl<'a> Matcher<'a> {
    /// The file's open keys or its claimed ones, in its own order.
    fn keys(&self, are_open: bool) -> impl Iterator<Item = &'a Keyed<'a>> + Clone {
        let wanted = self
            .table
            .file_items()
            .filter(move |&index| self.table.is_open(index) == are_open);
        wanted
            .map(|index| self.table.item(index))
            .filter(|item| item.is_end())
    }

    fn unused_keys(&self) -> Vec<&'a str> {
        let mut replaced = HashSet::new();
        for finding in &self.findings {
            if let Fact::Set(_, cursor) = finding.fact {
                let items = self
                    .table
                    .within(cursor)
                    .map(|index| self.table.item(index));
                replaced.extend(
                    items
                        .filter(|item| !item.holds_tensors())
                        .map(|item| &item.key),
                );
            }
        }
        let needed = self
            .keys(true)
            .filter(|item| !item.is_optional && !replaced.contains(&item.key));
        needed
            .map(|item| &*item.key)
            .filter(|key| is_within(key, &self.loader.prefix))
            .collect()
    }

    /// Each `Vec` and map that no key reaches, with the type of its items.
    fn empty_containers(&self) -> impl Iterator<Item = (&Path, TypeInfo)> {
        self.findings
            .iter()
            .filter_map(|finding| match (&finding.fact, finding.path.last()) {
                // A flattened field has the key of its owner, which may well have items.
                (_, Some(OwnedSegment::Field { stored: None, .. })) => None,
                (
                    &Fact::Unsaid {
                        stand: Stand::NoItems(item),
                        ..
                    },
                    _,
                ) => Some((&finding.path, item)),
                _ => None,
            })
    }

    /// The empty containers of tensors that have open keys beside them, and those keys.
    fn misnamed_containers(&self) -> (Vec<&Path>, Vec<&'a str>) {
        let mut misnamed = Vec::new();
        let mut beside = std::collections::BTreeSet::new();
        for (path, item) in self.empty_containers() {
            let mut owner = path.clone();
            owner.pop();
            let siblings = self
                .table
                .within(self.table.at(&self.loader.whole_key(&owner)));
            let open = siblings.filter(|&index| {
                self.table.is_open(index) && self.table.item(index).content().is_some()
            });
            if open.clone().next().is_some() && has_tensors(item) {
                misnamed.push(path);
                beside.extend(open);
            }
        }
        (
            misnamed,
            beside
                .into_iter()
                .map(|index| &*self.table.item(index).key)
                .collect(),
        )
    }

    /// Each field that is left to its stand-in: its whole key, and its own name at the end of that.
    fn absent_fields(&self) -> impl Iterator<Item = (String, &str)> {
        self.findings
            .iter()
            .filter_map(|Finding { path, fact }| match (fact, path.last()?) {
                (Fact::Unsaid { .. }, OwnedSegment::Field { stored, .. }) => {
                    let name = stored.as_deref()?;
                    Some((self.loader.whole_key(path), name))
                }
                _ => None,
            })
    }

    /// The fault to report if the file has the very key of an absent field.
    fn key_of_another_kind(&self) -> Option<String> {
        self.absent_fields().find_map(|(key, _)| {
            let mut own = self.table.own(self.table.at(&key));
            let index = own.find(|&index| self.table.is_open(index))?;
            let content = self
                .table
                .item(index)
                .content()
                .filter(|content| content.dtype().is_some())?;
            Some(format!(
                "{} is {content}, which its field cannot hold: make that a `Tensor`",
                quoted(&key)
            ))
        })
    }

    /// A field that the file lacks and may lack, with an open key that looks like its misspelling.
    fn misspelled_field(&self) -> Option<(String, &'a str)> {
        self.absent_fields().find_map(|(field, name)| {
            let owner = &field[..field.len() - name.len()];
            let dots = name.matches('.').count();
            let beside = self
                .table
                .within(self.table.at(owner.trim_end_matches('.')));
            let open = beside
                .filter(|&index| self.table.is_open(index))
                .map(|index| self.table.item(index));
            let misspelled = open
                .filter(|item| !item.is_optional || item.is_metadata())
                .find(|item| {
                    let rest = item.key.strip_prefix(owner).unwrap_or_default();
                    let end = rest
                        .match_indices('.')
                        .nth(dots)
                        .map_or(rest.len(), |(at, _)| at);
                    is_misspelling(name, &rest[..end])
                })?;
            Some((field.clone(), &*misspelled.key))
        })
    }

    /// What was saved, if that is one value where a `Vec` of them is wanted, or the reverse.
    fn other_kind(&self, info: TypeInfo) -> Option<String> {
        let root = self.table.own(self.table.at(&self.loader.prefix)).next()?;
        let saved = self.table.item(root).part()?;
        let differs = matches!(
            (&saved.0, info),
            (SpecNode::Items(_), TypeInfo::Record(_) | TypeInfo::Leaf(_))
                | (SpecNode::Record(_), TypeInfo::Sequence { .. })
        );
        differs.then(|| saved.title())
    }

    fn add_idle_options(&self, report: &mut MatchReport<'_>) {
        for tie in &self.loader.ties {
            let is_added = |item: &Keyed<'_>| {
                item.key == tie.key && item.is_optional && item.content().is_some()
            };
            if self.keys(true).any(is_added) {
                report.faults.push(format!(
                    "`tie` adds {}, for which the type has no place",
                    quoted(&tie.key)
                ));
            }
        }
        for (position, setting) in self.loader.settings.iter().enumerate() {
            if !self
                .findings
                .iter()
                .any(|finding| matches!(finding.fact, Fact::Set(at, _) if at == position))
            {
                let undecided = report.keys(Problem::Undecided, ErrorKind::Static);
                let wider = wider_pattern(&setting.pattern, undecided.iter().map(String::as_str));
                let (pattern, value) = (&setting.pattern, setting.value.title());
                report.faults.push(format!(
                    "`set({pattern:?}, ..)` matches no place for {value}{wider}"
                ));
            }
        }
        let is_open_float = |finding: &Finding| matches!(finding.fact, Fact::OpenFloat);
        if self.loader.floats.is_some() && !self.findings.iter().any(is_open_float) {
            report
                .faults
                .push("`floats` finds no float tensor whose field leaves its dtype open".into());
        }
        if let Ok(Some(fill)) = self.loader.fill() {
            report.faults.extend(self.needless_fill(fill.is_updated()));
        }
    }

    /// Refuses a `fill_from` that fills nothing, everything, or a tensor that seems misnamed. The
    /// model would otherwise run with the value's numbers in place of the file's.
    fn needless_fill(&self, is_update: bool) -> Option<String> {
        let option = if is_update {
            "the value of `update` would give"
        } else {
            "`fill_from` would give"
        };
        let filled = self
            .findings
            .iter()
            .filter_map(|finding| match &finding.fact {
                Fact::Filled(dims) => Some((&finding.path, dims)),
                _ => None,
            });
        let filled: Vec<_> = filled.take(MOST_SEARCHED).collect();
        if filled.is_empty() {
            return (!is_update).then(|| "`fill_from` finds no absent tensor to fill".into());
        }
        if !self.keys(false).any(|item| item.content().is_some()) {
            let keys = filled.iter().map(|(path, _)| path.to_dotted());
            let prefix = likely_prefix(keys, self.keys(true).map(|item| &*item.key));
            let advice = prefix.map(|prefix| format!(" (is the prefix {}?)", quoted(prefix)));
            return Some(format!(
                "{option} every tensor, and the file none{}",
                advice.unwrap_or_default()
            ));
        }
        filled
            .into_iter()
            .find_map(|(path, dims)| self.misnamed_fill(option, path, dims))
    }

    /// The fault to report if the file has an unused tensor of these dims, under a similar key.
    fn misnamed_fill(&self, option: &str, path: &Path, dims: &[usize]) -> Option<String> {
        let alike = self.keys(true).filter_map(|item| {
            let (_, own_dims) = item.content()?.layout()?;
            (own_dims == dims && is_within(&item.key, &self.loader.prefix)).then_some(&*item.key)
        });
        let key = self.loader.whole_key(path);
        let [key, near] = [&key, near_miss(&key, alike)?].map(quoted);
        Some(format!(
            "{option} {key} (is it {near}?): \
             map that key with `rename_keys`, or `ignore` it"
        ))
    }
}
