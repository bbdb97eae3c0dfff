//! `extype diff`.

mod gap;

use std::collections::HashMap;
use std::path::PathBuf;

use extype::reflect::{Content, Entry};
use extype::{DType, Result};

use self::gap::{Gap, Tolerance};
use crate::source::checkpoint::{Contents, Layout, bytes_of, describe};
use crate::source::{invalid, open_checkpoint};
use crate::terminal::{self, counted, grouped, rounded};
use crate::{Report, elements};

/// Compares two checkpoints of any formats; exits with 0 if they agree, 1 if they differ, and 2 on trouble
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
        tolerance: Tolerance {
            rtol: arguments.rtol,
            atol: arguments.atol,
        },
    };
    let findings = comparison.findings(arguments.skip_unreadable)?;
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

struct Comparison {
    a: Contents,
    b: Contents,
    tolerance: Tolerance,
}

impl Comparison {
    fn findings(&self, skip_unreadable: bool) -> Result<Vec<(&str, Finding)>> {
        let ours = self.a.values(skip_unreadable)?;
        let theirs = self.b.values(skip_unreadable)?;
        let mut unmatched: HashMap<&str, &Entry> =
            theirs.iter().map(|entry| (&*entry.key, *entry)).collect();
        let only_in = |side: &str, entry: &Entry| {
            format!("only in {side}: {}", describe(&entry.content)).into()
        };

        let mut findings = Vec::new();
        let progress = terminal::progress(ours.iter().copied().map(bytes_of));
        for a in ours {
            let finding = match unmatched.remove(&*a.key) {
                Some(b) => self.compare(a, b)?,
                None => Some(only_in("A", a)),
            };
            findings.extend(finding.map(|finding| (&*a.key, finding)));
            progress.inc(bytes_of(a));
        }
        let left_over = theirs
            .into_iter()
            .filter(|b| unmatched.contains_key(&*b.key));
        findings.extend(left_over.map(|b| (&*b.key, only_in("B", b))));
        findings.extend(self.other_variants());
        Ok(findings)
    }

    /// Two variants may hold the same tensors. Only our own files say which it is.
    fn other_variants(&self) -> impl Iterator<Item = (&str, Finding)> {
        self.a.variants.iter().filter_map(|(key, a)| {
            let b = self.b.variants.get(key).filter(|b| a != *b)?;
            Some((key.as_str(), format!("variant {a} in A, {b} in B").into()))
        })
    }

    fn compare(&self, a: &Entry, b: &Entry) -> Result<Option<Finding>> {
        let (Some(ours), Some(theirs)) = (Layout::of(&a.content), Layout::of(&b.content)) else {
            return Err(invalid(format_args!(
                "expected `{}` to be a tensor or a scalar",
                a.key
            )));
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
        let is_text = ours.dtype() == DType::String;
        if is_text != (theirs.dtype() == DType::String) {
            return Ok(None);
        }
        let Gap {
            beyond,
            largest: Some(largest),
        } = Gap::between(&ours, &theirs, self.tolerance)?
        else {
            return Ok(None);
        };
        let share = format!(
            "{} of {} differ",
            grouped(beyond),
            grouped(ours.len() as u64)
        );
        let words = match (&a.content, &b.content) {
            _ if beyond == 0 => format!("largest error {}, within the tolerance", rounded(largest)),
            (Content::Scalar(_), Content::Scalar(_)) => {
                format!(
                    "{} in A, {} in B",
                    describe(&a.content),
                    describe(&b.content)
                )
            }
            _ if is_text => share,
            _ => format!("largest error {}, {share}", rounded(largest)),
        };
        Ok(Some(Finding {
            words,
            is_tolerated: beyond == 0,
        }))
    }
}
