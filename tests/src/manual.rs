//! Compiles and runs the Rust snippets of the README and the manual as doctests.

macro_rules! page {
    ($name:ident, $path:literal) => {
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    };
}

// `build/guide.rs` makes one program of the guide's snippets.
#[cfg(doctest)]
#[doc = include_str!(concat!(env!("OUT_DIR"), "/guide.md"))]
mod guide {}

/// The release lane writes this list of the last release's pages.
#[cfg(all(doctest, released_manual))]
mod released {
    include!(env!("RELEASED_PAGES"));
}

page!(readme, "README.md");
page!(attributes, "docs/attributes.md");
page!(shapes, "docs/shapes.md");
page!(specs, "docs/specs.md");
page!(tensors, "docs/tensors.md");
page!(tensorflow, "docs/tensorflow.md");
page!(ragged_sparse, "docs/ragged-sparse.md");
page!(tree, "docs/tree.md");
page!(checkpoints, "docs/checkpoints.md");
page!(cli, "docs/cli.md");
page!(json, "docs/json.md");
page!(loading, "docs/loading.md");
#[cfg(feature = "npz")]
page!(numpy_pytorch, "docs/numpy-pytorch.md");
page!(serving, "docs/serving.md");
page!(control, "docs/control.md");
page!(function, "docs/function.md");
page!(layer, "docs/layer.md");
#[cfg(feature = "candle")]
page!(candle, "docs/candle.md");
#[cfg(feature = "candle")]
page!(candle_gguf, "docs/gguf.md");
#[cfg(feature = "ort")]
page!(onnx, "docs/onnx.md");
page!(batch, "docs/batch.md");
page!(buffers, "docs/buffers.md");
#[cfg(feature = "burn")]
page!(burn, "docs/burn.md");
page!(padding, "docs/padding.md");
#[cfg(feature = "arrow")]
page!(arrow, "docs/arrow.md");
#[cfg(feature = "pyo3")]
page!(python, "docs/python.md");
page!(reflect, "docs/reflect.md");
page!(testing, "docs/testing.md");
page!(limits, "docs/limits.md");
page!(maintainers, "docs/maintainers.md");
