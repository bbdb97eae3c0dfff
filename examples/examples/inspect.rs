//! Prints the spec of a safetensors file or an ONNX model, with repeated layers folded.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use extype::onnx::Signature;
use extype::{TensorSpec, TypeSpec, safetensors};
use extype_examples::{Outcome, finish, onnx};

/// Prints the tensors of a safetensors file, or the inputs and outputs of an ONNX model.
#[derive(Parser)]
struct Arguments {
    /// A file named *.onnx or *.ort is a model; any other is read as safetensors
    file: PathBuf,
    /// Print a safetensors file as a tree, unfolded, with the static values that extype stored in it
    #[arg(long)]
    tree: bool,
}

/// A name and what it holds.
type Row = (String, String);

fn row(spec: &TensorSpec) -> Row {
    (spec.name().into(), spec.clone().with_name("").to_string())
}

/// Joins the rows that differ only in one number: `h.0.w` and `h.1.w` give `h.{0..1}.w`.
///
/// It goes from the last segment to the first, so that the experts of a layer fold before the layers do.
fn fold(rows: impl Iterator<Item = Row>) -> Vec<Row> {
    let mut rows: Vec<(Vec<String>, String)> =
        rows.map(|(name, spec)| (name.split('.').map(String::from).collect(), spec)).collect();
    // Deeper than this no model numbers its layers, and the work stays linear whatever the names.
    let depth = rows.iter().map(|(segments, _)| segments.len()).max().unwrap_or(0).min(16);
    for at in (0..depth).rev() {
        let mut groups: BTreeMap<_, (usize, BTreeSet<u64>)> = BTreeMap::new();
        for (position, (mut segments, spec)) in rows.into_iter().enumerate() {
            let number =
                segments.get(at).and_then(|text| text.parse().ok().filter(|n: &u64| n.to_string() == *text));
            number.inspect(|_| segments[at].clear());
            groups
                .entry((segments, spec, number.is_some()))
                .or_insert((position, BTreeSet::new()))
                .1
                .extend(number);
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, (position, _))| *position);
        rows = Vec::new();
        for ((mut segments, spec, numbered), (_, numbers)) in groups {
            if numbered {
                segments[at] = ranges(&numbers);
            }
            rows.push((segments, spec));
        }
    }
    rows.into_iter().map(|(segments, spec)| (segments.join("."), spec)).collect()
}

/// `3`, or `{0..5,7}` with both ends included, as in a shell.
fn ranges(numbers: &BTreeSet<u64>) -> String {
    let numbers: Vec<u64> = numbers.iter().copied().collect();
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}..{last}"),
        _ => run[0].to_string(),
    });
    let text = runs.collect::<Vec<_>>().join(",");
    if numbers.len() == 1 { text } else { format!("{{{text}}}") }
}

fn print(heading: &str, rows: impl Iterator<Item = Row>) -> io::Result<()> {
    let (rows, mut out) = (fold(rows), io::stdout().lock());
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(80);
    writeln!(out, "{heading}")?;
    rows.iter()
        .try_for_each(|(name, spec)| writeln!(out, "  {:width$}  {spec}", name.escape_debug().to_string()))
}

fn run(Arguments { file, tree }: Arguments) -> Outcome {
    if !file.extension().is_some_and(|end| end.eq_ignore_ascii_case("onnx") || end == "ort") {
        let spec = safetensors::read_spec(&file)?;
        if tree {
            return Ok(writeln!(io::stdout(), "{spec:#}")?);
        }
        let tensors = spec.tensor_specs();
        return Ok(print(&format!("{} tensors", tensors.len()), tensors.iter().map(row))?);
    }
    let signature = Signature::of(&onnx::open(&file)?)?;
    let other = |(name, ty): (&str, &str)| (name.into(), ty.into());
    print("inputs", signature.inputs().iter().map(row).chain(signature.unsupported_inputs().map(other)))?;
    Ok(print(
        "outputs",
        signature.outputs().iter().map(row).chain(signature.unsupported_outputs().map(other)),
    )?)
}

fn main() -> ExitCode {
    finish(run(Arguments::parse()))
}

#[test]
fn only_rows_that_are_alike_fold() {
    let names =
        ["h.0.e.0", "h.0.e.1", "out", "h.1.e.0", "h.1.e.1", "h.10.e.0", "h.10.e.1", "h.2.e.0", "h.03"];
    let rows = names.iter().map(|&name| (name, "f32")).chain([("h.2.e.1", "f16")]);
    let folded = fold(rows.map(|(name, spec)| (name.into(), spec.into())));
    let names: Vec<_> = folded.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["h.{0..1,10}.e.{0..1}", "out", "h.2.e.0", "h.03", "h.2.e.1"]);
}
