//! `extype inspect`.

mod json;
mod outline;
mod stats;
mod text;

use std::path::PathBuf;

use extype::Result;
use extype::reflect::{Content, Entry};

use self::outline::Size;
use self::stats::Stats;
use crate::source::checkpoint::{Contents, Layout, bytes_of};
use crate::source::{Source, open_checkpoint};
use crate::{elements, terminal};

/// Shows what a checkpoint, an ONNX model or a data set holds, from its header alone
///
/// Statics, Nones and Python's numbers show their values. A tied tensor adds nothing to
/// the counts, and strings add no bytes. Control characters in a file's text are printed
/// as escapes.
///
/// With --stats, the minimum, maximum and mean leave NaNs out. Strings and complex
/// numbers have no statistics.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  extype inspect model.safetensors --stats")]
pub struct Arguments {
    /// A file, an index of shards, or a folder
    file: PathBuf,
    /// Read a checkpoint's tensors, and add the minimum, maximum, mean and count of NaNs of each
    #[arg(long)]
    stats: bool,
    /// Print JSON, with nothing folded
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let source = match arguments.stats {
        true => Source::Checkpoint(open_checkpoint(&arguments.file)?.into()),
        false => Source::open(&arguments.file)?,
    };
    Ok(match source {
        Source::Checkpoint(checkpoint) => {
            let contents = Contents::of(*checkpoint);
            let stats = arguments.stats.then(|| all_stats(&contents)).transpose()?;
            let show = if arguments.json {
                json::checkpoint
            } else {
                text::checkpoint
            };
            show(&contents, stats.as_deref())
        }
        Source::Model(model) if arguments.json => json::model(&model),
        Source::Model(model) => text::model(&model),
        Source::Dataset(dataset) if arguments.json => json::dataset(&dataset),
        Source::Dataset(dataset) => text::dataset(&dataset),
    })
}

/// One for each entry.
fn all_stats(contents: &Contents) -> Result<Vec<Option<Stats>>> {
    let progress = terminal::progress(contents.entries.iter().map(bytes_of));
    let stats_of = |entry| {
        let stats =
            elements::values(contents, entry)?.map_or(Ok(None), |tensor| Stats::of(&tensor));
        progress.inc(bytes_of(entry));
        stats
    };
    contents.entries.iter().map(stats_of).collect()
}

/// The count of tensors and their size. A tensor that is tied to another adds nothing to the size.
fn totals(contents: &Contents) -> (u64, Size) {
    let tensors = contents.entries.iter().filter_map(tensor_layout);
    let sizes = contents.entries.iter().map(own_size);
    let size = sizes.fold(Size::default(), |total, size| total.plus(size, 1));
    (tensors.count() as u64, size)
}

fn tensor_layout(entry: &Entry) -> Option<Layout<'_>> {
    let is_scalar = matches!(entry.content, Content::Scalar(_));
    Layout::of(&entry.content).filter(|_| !is_scalar)
}

fn own_size(entry: &Entry) -> Size {
    let layout = tensor_layout(entry).filter(|_| entry.tied_to.is_none());
    layout.map_or_else(Default::default, |layout| Size {
        elements: layout.elements(),
        bytes: layout.bytes(),
    })
}
