//! Finding ONNX Runtime on the user's machine.

use std::path::{Path, PathBuf};
use std::process::Command;

use ort::session::Session;

use crate::Outcome;

/// Prints where the Python package `onnxruntime` keeps the library.
const LOCATE: &str = "
import importlib.util, pathlib
folder = pathlib.Path(importlib.util.find_spec('onnxruntime').origin).with_name('capi')
print(next(path for path in folder.iterdir() if path.name.split('.')[0] in ('libonnxruntime', 'onnxruntime')))
";

/// A session on `model`. A process may call this once, as it makes the one environment.
///
/// The library is the one that `ORT_DYLIB_PATH` names, else that of the Python package `onnxruntime`,
/// else the system's.
pub fn open(model: &Path) -> Outcome<Session> {
    let library = std::env::var_os("ORT_DYLIB_PATH")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from);
    let library = library.or_else(from_python).unwrap_or_else(|| {
        format!(
            "{}onnxruntime{}",
            std::env::consts::DLL_PREFIX,
            std::env::consts::DLL_SUFFIX
        )
        .into()
    });
    let environment = ort::init_from(library).map_err(|error| {
        format!("ONNX Runtime: {error}; run `pip install onnxruntime`, or set ORT_DYLIB_PATH to the library")
    })?;
    Ok(Session::builder(&environment.with_telemetry(false).build()?)?.commit_from_file(model)?)
}

fn from_python() -> Option<PathBuf> {
    ["python3", "python"].into_iter().find_map(|python| {
        let output = Command::new(python).args(["-c", LOCATE]).output().ok()?;
        Some(String::from_utf8(output.stdout).ok()?.trim().into())
            .filter(|_| output.status.success())
    })
}
