//! `extype diff`.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;

use extype::reflect::{Content, Deviation, Entry};
use extype::{DType, Result};

use crate::source::checkpoint::{Contents, Layout, bytes_of, describe};
use crate::source::open_checkpoint;
use crate::terminal::{self, counted, grouped, rounded};
use crate::{Report, elements};

/// Compares two checkpoints of any formats; exits with 0 if they agree, 1 if they differ, and 2 on trouble
///
/// Integers, bools and strings must be equal, and NaN equals NaN. Another dtype is a
/// difference whatever the tolerance. Statics, Nones, empty containers and metadata are
/// compared too, but not the metadata `format`, which only names the writer. Variants
/// are compared if extype saved both files.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  extype diff model.safetensors pytorch_model.bin --atol 1e-6")]
pub struct Arguments {
    /// A checkpoint, an index of shards, or a folder
    a: PathBuf,
    /// The one to compare it with
    b: PathBuf,
    /// Floats agree if |a - b| <= atol + rtol * |b|
    #[arg(long, default_value_t = 0.0, value_parser = tolerance)]
    rtol: f64,
    /// The absolute part of that tolerance
    #[arg(long, default_value_t = 0.0, value_parser = tolerance)]
    atol: f64,
    /// Pass over the objects of a PyTorch or NumPy file that extype cannot read
    #[arg(long)]
    skip_unreadable: bool,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or("expected a finite number of at least 0")
}

/// What is to be said of one key.
struct Finding {
    words: String,
    is_tolerated: bool,
}

impl From<String> for Finding {
    fn from(words: String) -> Self {
        Self {
            words,
            is_tolerated: false,
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let comparison = Comparison {
        a: Contents::of(open_checkpoint(&arguments.a)?),
        b: Contents::of(open_checkpoint(&arguments.b)?),
        arguments,
    };
    let metadata = comparison.other_metadata();
    let mut findings = comparison.findings()?;
    findings.extend(
        metadata
            .iter()
            .map(|(label, words)| (label.as_str(), words.clone().into())),
    );
    let differing = findings
        .iter()
        .filter(|(_, finding)| !finding.is_tolerated)
        .count();
    let rows = findings
        .into_iter()
        .map(|(key, finding)| vec![terminal::label(key).into(), finding.words]);
    let mut text = terminal::table(rows.collect(), &[]);
    if differing > 0 {
        text += &format!("{}\n", counted(differing as u64, "difference"));
    }
    Ok(Report {
        text,
        status: (differing > 0).into(),
    })
}

struct Comparison<'a> {
    a: Contents,
    b: Contents,
    arguments: &'a Arguments,
}

impl Comparison<'_> {
    fn findings(&self) -> Result<Vec<(&str, Finding)>> {
        let ours = self.a.readable(self.arguments.skip_unreadable)?;
        let theirs = self.b.readable(self.arguments.skip_unreadable)?;
        // A static can have the key of another entry. Those are paired in turn.
        let mut positions = HashMap::<&str, VecDeque<usize>>::new();
        for (position, entry) in theirs.iter().enumerate() {
            positions.entry(&entry.key).or_default().push_back(position);
        }
        let mut unmatched: Vec<_> = theirs.into_iter().map(Some).collect();
        let only_in = |side: &str, entry: &Entry| {
            format!("only in {side}: {}", describe(&entry.content)).into()
        };

        let mut findings = Vec::new();
        let progress = terminal::progress(ours.iter().copied().map(bytes_of));
        for a in ours {
            let position = positions.get_mut(&*a.key).and_then(VecDeque::pop_front);
            let finding = match position.and_then(|position| unmatched[position].take()) {
                Some(b) => self.compare(a, b)?,
                None => Some(only_in("A", a)),
            };
            findings.extend(finding.map(|finding| (&*a.key, finding)));
            progress.inc(bytes_of(a));
        }
        findings.extend(
            unmatched
                .into_iter()
                .flatten()
                .map(|b| (&*b.key, only_in("B", b))),
        );
        findings.extend(self.other_variants());
        Ok(findings)
    }

    /// A label and words for each key of the metadata that differs. `format` only names the writer.
    fn other_metadata(&self) -> Vec<(String, String)> {
        let [ours, theirs] = [&self.a, &self.b].map(|side| side.checkpoint.metadata());
        let keys = BTreeSet::from_iter(
            ours.keys()
                .chain(theirs.keys())
                .filter(|key| *key != "format"),
        );
        let words = |key| match (ours.get(key), theirs.get(key)) {
            (Some(a), Some(b)) if a != b => Some(format!("{} in A, {} in B", quoted(a), quoted(b))),
            (Some(a), None) => Some(format!("only in A: {}", quoted(a))),
            (None, Some(b)) => Some(format!("only in B: {}", quoted(b))),
            _ => None,
        };
        keys.into_iter()
            .filter_map(|key| Some((format!("metadata {key}"), words(key)?)))
            .collect()
    }

    /// Two variants may hold the same tensors. Only our own files say which it is.
    fn other_variants(&self) -> impl Iterator<Item = (&str, Finding)> {
        self.a.variants.iter().filter_map(|(key, a)| {
            let b = self.b.variants.get(key).filter(|b| a != *b)?;
            let words = format!("variant {} in A, {} in B", a.join(" "), b.join(" "));
            Some((key.as_str(), words.into()))
        })
    }

    fn compare(&self, a: &Entry, b: &Entry) -> Result<Option<Finding>> {
        let (Some(ours), Some(theirs)) = (Layout::of(&a.content), Layout::of(&b.content)) else {
            return Ok((a.content != b.content).then(|| both(a, b).into()));
        };
        let mut notes = Vec::new();
        if ours != theirs {
            notes.push(format!("{ours} in A, {theirs} in B"));
        }
        let gap = if ours.dims == theirs.dims {
            self.gap(a, b, ours == theirs)?
        } else {
            None
        };
        let is_tolerated = notes.is_empty() && gap.as_ref().is_some_and(|gap| gap.is_tolerated);
        notes.extend(gap.map(|gap| gap.words));
        Ok((!notes.is_empty()).then(|| Finding {
            words: notes.join("; "),
            is_tolerated,
        }))
    }

    /// `None` if the elements are equal, or cannot be compared because the dtypes differ.
    fn gap(&self, a: &Entry, b: &Entry, is_one_dtype: bool) -> Result<Option<Finding>> {
        let (Some(ours), Some(theirs)) =
            (elements::values(&self.a, a)?, elements::values(&self.b, b)?)
        else {
            let differ = is_one_dtype && self.a.read(a)? != self.b.read(b)?;
            return Ok(differ.then(|| "the bytes differ".to_owned().into()));
        };
        if (ours.dtype() == DType::String) != (theirs.dtype() == DType::String) {
            return Ok(None);
        }
        let Arguments { rtol, atol, .. } = *self.arguments;
        let gaps = elements::by_piece([&ours, &theirs], |pieces| {
            Deviation::between(&pieces[0], &pieces[1], rtol, atol)
        })?;
        let beyond: u64 = gaps.iter().map(|gap| gap.count as u64).sum();
        // A distance has no sign, so in this order a NaN is the largest.
        let largest = gaps
            .iter()
            .filter_map(|gap| gap.largest)
            .map(f64::abs)
            .max_by(f64::total_cmp);
        let share = format!(
            "{} of {} differ",
            grouped(beyond),
            grouped(ours.len() as u64)
        );
        let words = match (&a.content, &b.content, largest.map(rounded)) {
            (.., None) if beyond == 0 => return Ok(None),
            (.., Some(error)) if beyond == 0 => {
                format!("largest error {error}, within the tolerance")
            }
            (Content::Scalar(_), Content::Scalar(_), _) => both(a, b),
            (.., None) => share,
            (.., Some(error)) => format!("largest error {error}, {share}"),
        };
        Ok(Some(Finding {
            words,
            is_tolerated: beyond == 0,
        }))
    }
}

fn both(a: &Entry, b: &Entry) -> String {
    format!(
        "{} in A, {} in B",
        describe(&a.content),
        describe(&b.content)
    )
}

fn quoted(text: &str) -> String {
    format!("{:?}", terminal::shortened(text))
}
