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
///
/// Checkpoints: numbered layers are a Vec, or a BTreeMap if the numbers have gaps.
/// Numbered parts that are not alike are fields `item_0`, `item_1` and so on, but 32 or
/// more that differ only in their ranks are a Vec with no `shape`. A dtype that differs
/// between layers is a DynTensor. A chain of single fields, or a key that is no Rust
/// name, gets a `rename`.
///
/// A number or a string in a .pt or .npz is a static. A None or an empty container is
/// `Option<()>` or `Vec<()>`. Floats of 4 and 8 bits that have no DType are bytes. A
/// quantised GGUF file has f32 for all its floats, and no fields for its metadata. A
/// Python object that extype cannot read gets no field. The opening comment has the
/// options that the load then needs.
///
/// Sizes: one that agrees with another, or with a setting in config.json, is a name. A
/// setting for positions, heads, experts or labels names a size only if a tensor of that
/// size has a key to match. The heads of an attention are `heads_times_head_dim` or
/// `kv_heads_times_head_dim`, and are not tied to the model's width. A size without a
/// setting that is 2, 3 or 4 times that width is a product. A size of 0 or 1, of a
/// kernel, or that agrees with nothing is a number. One that differs between the items
/// of a Vec is an untied name, or `_`.
///
/// With --exact, the length of each Vec is a number too, and layers of different sizes
/// are separate fields. A shared type keeps its names, and each use of it gives their
/// numbers. With --tensor candle or burn, floats are `dtype = float`, so that the load
/// can choose.
///
/// Files that extype saved: an enum has only the variants that occur, a tuple becomes a
/// struct, and a recursive type is unrolled. The items of a saved Vec or map stay
/// together, so their sizes may keep names under --exact. Otherwise declared sizes are
/// kept, and nothing is guessed. An attribute is dropped if it needs a type that the
/// file hides, as a None does, or if it reached through a tuple. A dim name that a
/// nested type has too, with no tie, gets `dims(name = _)`.
///
/// ONNX models: `batch` or `batch_size` is a type's `rows` if each of its tensors has
/// it, and else the name that they all start with. An output that a branch gives as an
/// empty constant has `_` for each free size. What extype cannot hold is left out, and
/// named in the comment.
///
/// Data sets: lists of lists are ragged, and a key=value folder gives a field. The rows
/// come first, unless extype wrote them on a later axis. To find nulls, the command
/// reads an Arrow file whole, and the Parquet columns whose statistics do not rule them
/// out. A column that extype cannot read, or on which the files differ, is left out and
/// named in the comment.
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
