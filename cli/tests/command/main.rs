//! The `extype` binary, run as a user would.

mod convert;
mod diff;
mod generate;
mod gguf;
mod inspect;
mod trouble;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use extype::safetensors::Saver;
use extype::{DType, DynTensor, Element, Tensor, TensorSpec};

struct Outcome {
    status: i32,
    out: String,
    err: String,
}

fn command(arguments: &[&dyn AsRef<OsStr>]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_extype"));
    command.args(arguments).env("RUST_BACKTRACE", "1");
    command
}

fn extype(arguments: &[&dyn AsRef<OsStr>]) -> Outcome {
    let output = command(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

impl Outcome {
    #[track_caller]
    fn exits(self, status: i32) -> String {
        assert_eq!((self.status, &*self.err), (status, ""), "{}", self.out);
        self.out
    }

    /// The lines of the output, with single spaces between their cells.
    #[track_caller]
    fn rows(self, status: i32) -> Vec<String> {
        self.exits(status)
            .lines()
            .map(|line| Vec::from_iter(line.split_whitespace()).join(" "))
            .collect()
    }

    #[track_caller]
    fn fails_with(self, words: &str) {
        assert_eq!(
            (self.status, &*self.out, self.err.lines().count()),
            (2, "", 1),
            "{}",
            self.err
        );
        assert!(self.err.contains(words), "{}", self.err);
    }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../tests/fixtures")
        .join(name)
}

fn vector<T: Element, const N: usize>(elements: [T; N]) -> DynTensor {
    Tensor::from_vec(elements.to_vec(), [N]).unwrap().into()
}

fn zeros(dims: &[usize]) -> DynTensor {
    DynTensor::zeros(DType::F32, dims).unwrap()
}

/// Writes a file with no spec, as another program would.
fn write(path: PathBuf, tensors: &[(impl AsRef<str>, DynTensor)]) -> PathBuf {
    let specs = Vec::from_iter(
        tensors
            .iter()
            .map(|(key, tensor)| TensorSpec::from_tensor(tensor).with_name(key)),
    );
    Saver::new()
        .save_entries(
            &specs,
            None,
            |position| Ok(tensors[position].1.clone()),
            &path,
        )
        .unwrap();
    path
}
