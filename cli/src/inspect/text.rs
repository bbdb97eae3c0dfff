//! What `inspect` prints for people.

use extype::reflect::Entry;

use super::outline::{self, Size};
use super::stats::{Number, Stats};
use super::{own_size, totals};
use crate::source::checkpoint::{Contents, describe};
use crate::source::dataset::Dataset;
use crate::source::onnx::{Model, Slot};
use crate::terminal::{bytes, counted, grouped, printable, rounded, shortened, table};

pub fn checkpoint(contents: &Contents, stats: Option<&[Option<Stats>]>) -> String {
    // Entries fold if they have the same words. With statistics, their positions keep them apart.
    let items = contents
        .entries
        .iter()
        .enumerate()
        .map(|(position, entry)| {
            let leaf = (words(entry), stats.map(|_| position));
            (&*entry.key, (leaf, own_size(entry)))
        });

    let headings = [
        "key", "holds", "elements", "bytes", "min", "max", "mean", "NaNs",
    ];
    let mut rows = vec![headings.map(String::from)[..if stats.is_some() { 8 } else { 4 }].to_vec()];
    for line in outline::lines(items) {
        let (holds, position) = line.leaf.unwrap_or_default();
        let stats = stats
            .zip(position)
            .and_then(|(all, position)| all[position]);
        let size = match line.size {
            Size { elements: 0, .. } => Default::default(),
            size => [grouped(size.elements), bytes(size.bytes)],
        };
        rows.push(
            [line.label, holds]
                .into_iter()
                .chain(size)
                .chain(stats.into_iter().flat_map(cells))
                .collect(),
        );
    }
    format!(
        "{}\n{}",
        heading(contents),
        table(rows, &[2, 3, 4, 5, 6, 7])
    )
}

fn heading(contents: &Contents) -> String {
    let (count, size) = totals(contents);
    let path = printable(contents.checkpoint.path().display());
    let counts = [
        counted(count, "tensor"),
        counted(size.elements, "element"),
        bytes(size.bytes),
    ];
    let mut text = format!("{path}: {}\n", counts.join(", "));
    for (key, value) in contents.checkpoint.metadata() {
        text += &printable(format_args!("metadata {key}: {}", shortened(value)));
        text.push('\n');
    }
    text
}

fn words(entry: &Entry) -> String {
    match &entry.tied_to {
        Some(source) => format!("{}, tied to {source}", describe(&entry.content)),
        None => describe(&entry.content),
    }
}

fn cells(stats: Stats) -> [String; 4] {
    let show = |number| match number {
        Some(Number::Whole(number)) => i128::to_string(&number),
        Some(Number::Float(number)) => rounded(number),
        None => "-".into(),
    };
    [
        show(stats.min),
        show(stats.max),
        show(stats.mean.map(Number::Float)),
        grouped(stats.nans),
    ]
}

pub fn model(model: &Model) -> String {
    let mut rows = Vec::new();
    for (heading, slots) in [("inputs", &model.inputs), ("outputs", &model.outputs)] {
        rows.push(vec![heading.into()]);
        let items = slots
            .iter()
            .map(|Slot { name, kind }| (name.as_str(), (kind.to_string(), Size::default())));
        let lines = outline::lines(items).into_iter();
        rows.extend(
            lines.map(|line| vec![format!("  {}", line.label), line.leaf.unwrap_or_default()]),
        );
    }
    format!(
        "{}: an ONNX model\n\n{}",
        printable(model.path.display()),
        table(rows, &[])
    )
}

pub fn dataset(dataset: &Dataset) -> String {
    let mut counts = vec![counted(dataset.parts.len() as u64, "file")];
    counts.extend(dataset.rows().map(|rows| counted(rows, "row")));
    let columns = dataset
        .columns()
        .map(|(name, ty)| vec![name.to_owned(), ty]);
    format!(
        "{}: {}\n\n{}",
        printable(dataset.path.display()),
        counts.join(", "),
        table(columns.collect(), &[])
    )
}
