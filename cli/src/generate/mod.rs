//! `extype generate`, as a pipeline.
//!
//! `read` turns a file into a `types::Type`, a tree in which repeated layers are one. `definitions` makes one
//! definition of each set of equal structures. `names` names them and their fields. `sizes` finds which
//! of their sizes agree, and gives the `attributes` that say so, unless `declared` finds those of saved
//! types. `render` writes the module.

mod attention;
mod attributes;
mod backend;
mod config;
mod declared;
mod definitions;
mod names;
mod read;
mod render;
mod sizes;
mod types;

use std::path::{Path, PathBuf};

use extype::Result;

use self::backend::TensorCrate;
use self::definitions::Definitions;
use self::sizes::Guesses;
use self::types::Type;
use crate::source::{Source, invalid};

/// Prints a Rust module with types that load a checkpoint, bind an ONNX model, or read a data set
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  extype generate gpt2/model.safetensors --name Gpt2 > src/gpt2.rs"
)]
pub struct Arguments {
    /// A file, an index of shards, or a folder
    file: PathBuf,
    /// The name of the root type [default: Model; Row for a data set]. An ONNX model gets NAMEInput and NAMEOutput
    #[arg(long, value_parser = names::root_name)]
    name: Option<String>,
    /// Write sizes as numbers, and guess no ties between them
    #[arg(long)]
    exact: bool,
    /// Give the fields another crate's tensors, where it has their dtype
    #[arg(long, value_name = "CRATE")]
    tensor: Option<TensorCrate>,
}

/// What was read from a file.
struct Plan {
    roots: Vec<(String, Type)>,
    /// The lines of the opening comment, after the first.
    notes: Vec<String>,
    /// `None` where fixed sizes are written as numbers.
    guesses: Option<Guesses>,
}

pub fn run(
    Arguments {
        file,
        name,
        exact,
        tensor,
    }: &Arguments,
) -> Result<String> {
    let named = |default| name.as_deref().unwrap_or(default);
    let (path, plan) = match Source::open(file)? {
        Source::Checkpoint(checkpoint) => {
            let plan = read::checkpoint(&checkpoint, named("Model"), *exact, *tensor);
            (checkpoint.path().to_owned(), plan)
        }
        Source::Model(model) => (model.path.clone(), Ok(read::model(&model, named("")))),
        Source::Dataset(_) if tensor.is_some() => {
            return Err(invalid(
                "`--tensor` is for a checkpoint or an ONNX model, and this is a data set",
            )
            .context(file.display()));
        }
        Source::Dataset(dataset) => (dataset.path.clone(), read::dataset(&dataset, named("Row"))),
    };
    plan.map(|plan| module(&path, plan, *tensor))
}

fn module(
    path: &Path,
    Plan {
        roots,
        mut notes,
        guesses,
    }: Plan,
    tensor: Option<TensorCrate>,
) -> String {
    let definitions = Definitions::of(roots);
    let names = names::Names::of(&definitions);
    // `--exact` asks for numbers, whatever was declared.
    let declared = guesses
        .as_ref()
        .and_then(|_| declared::attributes(&definitions, &names));
    let is_guessed = guesses.is_some() && declared.is_none();
    let mut attributes =
        declared.unwrap_or_else(|| sizes::infer(&definitions, &names, guesses.as_ref()));
    attributes::keep_untied_names_apart(&mut attributes, &definitions);
    let file_name = path
        .file_name()
        .unwrap_or(path.as_os_str())
        .to_string_lossy();
    notes.insert(
        0,
        format!(
            "Written by `extype generate` from {}.",
            render::literal(&file_name)
        ),
    );
    if is_guessed {
        notes.push(
            "Sizes with one name are tied. Each tie is a guess, since two sizes may agree by chance:".into(),
        );
        notes.push("check them, or pass `--exact` for numbers in place of names.".into());
    }
    render::module(&notes, &definitions, &names, &attributes, tensor)
}
