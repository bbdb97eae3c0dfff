//! The small models of `fixtures/onnx`, on the library that `ORT_DYLIB_PATH` names.

use std::sync::LazyLock;

use ort::environment::Environment;
use ort::session::Session;

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let library =
        std::env::var_os("ORT_DYLIB_PATH").expect("ORT_DYLIB_PATH should name libonnxruntime");
    ort::init_from(library).unwrap().build().unwrap()
});

/// A session on the model of this name.
pub fn model(name: &str) -> Session {
    let path = format!("{}/fixtures/onnx/{name}.onnx", env!("CARGO_MANIFEST_DIR"));
    Session::builder(&ENVIRONMENT)
        .unwrap()
        .with_intra_threads(1)
        .unwrap()
        .commit_from_file(path)
        .unwrap()
}
