//! Opening a path as whatever it holds.

pub mod checkpoint;
pub mod dataset;
pub mod onnx;

use std::fs;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use extype::reflect::Input;
use extype::{Checkpoint, Error, ErrorKind, Result};

use self::dataset::Dataset;
use self::onnx::Model;

pub enum Source {
    Checkpoint(Box<Checkpoint>),
    Model(Model),
    Dataset(Dataset),
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let no_checkpoint = match Checkpoint::open(path) {
            Ok(checkpoint) => return Ok(Self::Checkpoint(checkpoint.into())),
            Err(error) => error,
        };
        // A folder may hold a damaged checkpoint, or several, beside other things. That is then the news.
        let has_none = no_checkpoint.kind() == ErrorKind::NotFound;
        if path.is_dir() && !has_none {
            return Err(no_checkpoint);
        }
        if holds_data(path) {
            return Dataset::open(path).map(Self::Dataset);
        }
        match model_at(path)? {
            Some(path) => Model::open(&path).map(Self::Model),
            None => Err(no_checkpoint),
        }
    }
}

pub fn open_checkpoint(path: &Path) -> Result<Checkpoint> {
    let found = match Source::open(path)? {
        Source::Checkpoint(checkpoint) => return Ok(*checkpoint),
        Source::Model(_) => "an ONNX model",
        Source::Dataset(_) => "a data set",
    };
    Err(invalid(format_args!("expected a checkpoint, found {found}")).context(path.display()))
}

/// For what would take one shard for the whole model.
pub fn refuse_shard(checkpoint: &Checkpoint) -> Result<()> {
    if checkpoint.is_shard() {
        let message =
            "expected a whole checkpoint, found one shard of it; give its index or its folder";
        return Err(invalid(message).context(checkpoint.path().display()));
    }
    Ok(())
}

pub fn invalid(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

/// Turns a panic into an error that blames `cause`.
pub fn guarded<T>(cause: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let reason = panic.downcast_ref::<String>().map(String::as_str);
        let reason = reason
            .or_else(|| panic.downcast_ref::<&str>().copied())
            .unwrap_or_default();
        Err(Error::new(
            ErrorKind::Other,
            format_args!("{cause}: {reason}"),
        ))
    })
}

/// Enough to tell a format; nothing, of what cannot be read.
fn first_bytes(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if let Ok(input) = Input::open(path) {
        let _ = input.take(8).read_to_end(&mut start);
    }
    start
}

fn visible_entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
}

fn holds_data(path: &Path) -> bool {
    if !path.is_dir() {
        return dataset::starts_like_data(&first_bytes(path));
    }
    // A link to a folder could lead in a circle.
    visible_entries(path).any(|entry| !(entry.is_symlink() && entry.is_dir()) && holds_data(&entry))
}

/// The file, if it seems to be an ONNX model, or the one model in a folder.
fn model_at(path: &Path) -> Result<Option<PathBuf>> {
    let is_named = |path: &Path| {
        path.extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("onnx"))
    };
    if !path.is_dir() {
        let is_model =
            path.is_file() && (is_named(path) || onnx::starts_like_a_model(&first_bytes(path)));
        return Ok(is_model.then(|| path.to_owned()));
    }
    let mut models: Vec<PathBuf> = visible_entries(path)
        .filter(|entry| is_named(entry))
        .collect();
    if models.len() > 1 {
        let message = format!(
            "expected one ONNX model in the folder, found {}; name one",
            models.len()
        );
        return Err(invalid(message).context(path.display()));
    }
    Ok(models.pop())
}
