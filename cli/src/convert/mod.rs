//! `extype convert`.

mod target;
mod traceless;

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use extype::reflect::{Content, Entry};
use extype::safetensors::Saver;
use extype::{Checkpoint, DType, Error, ErrorKind, Result, TensorShape, TensorSpec, npz};

use self::target::Target;
use crate::source::checkpoint::{Contents, bytes_of};
use crate::source::{invalid, open_checkpoint, refuse_shard};
use crate::terminal;

const UNITS: [(&str, u64); 10] = [
    ("", 1),
    ("B", 1),
    ("kB", 1_000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
    ("TB", 1_000_000_000_000),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
    ("TiB", 1 << 40),
];

/// Writes a checkpoint of any format as safetensors or .npz, a tensor at a time
///
/// With --dtype, an element that would overflow is an error. Scalars, packed floats and
/// tensors of other dtypes stay as they are. So does a tensor whose meaning the cast
/// would change, and a line names it. A quantised GGUF file needs --dtype. GB is 10^9
/// bytes, and GiB is 2^30.
///
/// Python's numbers become tensors of rank 0, and its Nones and empty containers are
/// dropped. Tensors that PyTorch shared are each written, so that any program finds
/// them. Safetensors keep the ties of a file that extype saved.
///
/// One shard of a checkpoint is refused. To convert shard by shard, keep each one's name
/// and change only its extension or folder. Shards of the output's name need --force
/// too. A killed run may leave hidden `.extype-*` files beside the output.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  extype convert last.pt small/ --dtype bf16 --max-shard-size 2GB"
)]
pub struct Arguments {
    /// A checkpoint, an index of shards, or a folder
    input: PathBuf,
    /// NAME.safetensors, NAME.npz, or a folder to put model.safetensors in
    output: PathBuf,
    /// Cast the tensors of floats to this dtype, such as bf16, f16 or f32
    #[arg(long, value_parser = float_dtype)]
    dtype: Option<DType>,
    /// Write shards of at most this size, such as 2GB or 500MiB, and NAME.safetensors.index.json
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_shard_size: Option<u64>,
    /// Replace the output if it exists
    #[arg(long)]
    force: bool,
    /// Pass over the objects of a PyTorch or NumPy file that extype cannot read
    #[arg(long)]
    skip_unreadable: bool,
    /// Write an .npz that lacks a None, an empty container or a variant, and may load as another value
    #[arg(long)]
    lossy: bool,
}

fn float_dtype(text: &str) -> Result<DType, String> {
    text.parse()
        .ok()
        .filter(|dtype: &DType| dtype.is_float())
        .ok_or_else(|| {
            let floats = DType::ALL
                .iter()
                .filter(|dtype| dtype.is_float())
                .map(|dtype| dtype.name());
            format!("expected one of {}", Vec::from_iter(floats).join(", "))
        })
}

fn size(text: &str) -> Result<u64, &'static str> {
    const EXPECTED: &str = "expected a size such as 2GB or 500MiB";
    let digits = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = &text[digits.len()..];
    let (_, factor) = UNITS
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(unit))
        .ok_or(EXPECTED)?;
    let count: f64 = digits.trim().parse().map_err(|_| EXPECTED)?;
    match (count * *factor as f64).round() as u64 {
        0 => Err(EXPECTED),
        bytes => Ok(bytes),
    }
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let target = Target::of(&arguments.output, arguments.max_shard_size)
        .map_err(|error| error.context(arguments.output.display()))?;
    if arguments.lossy && !target.is_npz {
        return Err(invalid(
            "`--lossy` is for `.npz`, as safetensors keeps all of a saved value",
        ));
    }
    if !arguments.force {
        target
            .check_is_free()
            .map_err(|error| error.context(target.path.display()))?;
    }
    let contents = Contents::of(open_checkpoint(&arguments.input)?);
    // Under its own name, a shard still says what it is.
    if target.path.file_stem() != contents.checkpoint.path().file_stem() {
        refuse_shard(&contents.checkpoint)?;
    }
    if target.is_npz
        && !arguments.lossy
        && let Some(spec) = contents.checkpoint.spec()
    {
        traceless::check(&spec).map_err(|error| error.context(arguments.input.display()))?;
    }
    if let Some(folder) = &target.new_folder {
        fs::create_dir(folder).map_err(|error| Error::other(error).context(folder.display()))?;
    }
    let written = convert(&contents, &target, arguments);
    if let (Err(_), Some(folder)) = (&written, &target.new_folder) {
        // The first error is the one to report.
        let _ = fs::remove_dir(folder);
    }
    written
}

/// Gives a line for each tensor that keeps its dtype, since a cast would change its meaning.
fn convert(contents: &Contents, target: &Target, arguments: &Arguments) -> Result<String> {
    // A header comes before its tensors. Most files have no such tensor, so none is looked for at first.
    let (error, dtype) = match (
        write(contents, target, arguments, &HashSet::new()),
        arguments.dtype,
    ) {
        (Err(error), Some(dtype)) if error.kind() == ErrorKind::Unsupported => (error, dtype),
        (written, _) => return written.map(|()| String::new()),
    };
    let mut kept = HashSet::new();
    let mut lines = Vec::new();
    let progress = terminal::progress(contents.entries.iter().map(bytes_of));
    for entry in contents
        .entries
        .iter()
        .inspect(|entry| progress.inc(bytes_of(entry)))
    {
        if with_dtype(entry, Some(dtype)).content != entry.content
            && let Err(refusal) = contents.checkpoint.read_as(&entry.key, dtype)
            && refusal.kind() == ErrorKind::Unsupported
        {
            kept.insert(entry.key.as_str());
            let words = format!(
                "stays {}, as {dtype} would change its meaning",
                entry.content
            );
            lines.push(vec![terminal::label(&entry.key).into(), words]);
        }
    }
    drop(progress);
    if kept.is_empty() {
        return Err(error);
    }
    write(contents, target, arguments, &kept)?;
    Ok(terminal::table(lines, &[]))
}

/// The tensors under the `kept` keys are not cast.
fn write(
    contents: &Contents,
    target: &Target,
    arguments: &Arguments,
    kept: &HashSet<&str>,
) -> Result<()> {
    let checkpoint = &contents.checkpoint;
    let spec = checkpoint.spec();
    let mut sources = contents.readable(arguments.skip_unreadable)?;
    sources.retain(|entry| match entry.content {
        Content::None | Content::Empty => false,
        // A spec carries its own statics.
        Content::Scalar(_) | Content::Literal(_) => target.is_npz || spec.is_none(),
        _ => true,
    });
    let entries: Vec<Entry> = sources
        .iter()
        .map(|entry| {
            with_dtype(
                entry,
                arguments.dtype.filter(|_| !kept.contains(&*entry.key)),
            )
        })
        .collect();
    if let Some(entry) = entries
        .iter()
        .find(|entry| matches!(entry.content, Content::Quantized { .. }))
    {
        return Err(invalid(format_args!(
            "expected a tensor that the output can hold, found `{}` ({}); `--dtype` dequantises all but the IQ, TQ and FP4 types, \
             if the command was installed with `--features gguf`",
            terminal::label(&entry.key),
            entry.content
        )));
    }
    let progress = terminal::progress(sources.iter().copied().map(bytes_of));
    let read = |position: usize| {
        let source = sources[position];
        progress.inc(bytes_of(source));
        match arguments.dtype {
            Some(dtype) if source.content != entries[position].content => {
                checkpoint.read_as(&source.key, dtype)
            }
            _ => contents.read(source),
        }
    };
    if target.is_npz {
        return npz::save_entries(&entries, read, &target.path);
    }
    saver(checkpoint, arguments.max_shard_size).save_entries(
        &entries,
        spec.as_ref(),
        read,
        &target.path,
    )
}

fn with_dtype(entry: &Entry, dtype: Option<DType>) -> Entry {
    match (&entry.content, dtype) {
        (Content::Tensor(spec), Some(dtype)) if spec.dtype().is_some_and(DType::is_float) => {
            Entry::new(&entry.key, Content::Tensor(spec.clone().with_dtype(dtype)))
        }
        (Content::Quantized { dims, .. }, Some(dtype)) => match TensorShape::try_from(&dims[..]) {
            Ok(shape) => Entry::new(&entry.key, Content::Tensor(TensorSpec::new(dtype, shape))),
            Err(_) => entry.clone(),
        },
        _ => entry.clone(),
    }
}

fn saver(checkpoint: &Checkpoint, max_shard_size: Option<u64>) -> Saver {
    let mut saver =
        max_shard_size.map_or_else(Saver::new, |bytes| Saver::new().max_shard_bytes(bytes));
    // An index of shards has its own `total_size`.
    for (key, value) in checkpoint
        .metadata()
        .iter()
        .filter(|(key, _)| *key != "total_size")
    {
        saver = saver.metadata(key, value);
    }
    // Other programs do not know our ties, so tensors that PyTorch shared are each written.
    if checkpoint.spec().is_some() {
        let ties = checkpoint
            .entries()
            .iter()
            .filter_map(|entry| Some((&entry.key, entry.tied_to.as_ref()?)));
        saver = ties.fold(saver, |saver, (key, source)| saver.tie(key, source));
    }
    saver
}
