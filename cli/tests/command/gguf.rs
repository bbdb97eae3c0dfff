use tempfile::tempdir;

use crate::{extype, fixture};

#[test]
fn it_is_inspected_compared_and_typed() {
    let (whole, split) = (
        fixture("gguf/types.gguf"),
        fixture("gguf/split-00001-of-00003.gguf"),
    );
    let listing = extype(&[&"inspect", &whole]).exits(0);
    assert!(
        listing.contains("Q4_K[2, 256]") && listing.contains("llama.block_count"),
        "{listing}"
    );
    extype(&[&"diff", &whole, &split]).exits(0);
    let module = extype(&[&"generate", &whole]).exits(0);
    assert!(
        module.contains(".cast_floats()") && !module.contains("tokenizer"),
        "{module}"
    );
}

#[test]
fn quantised_tensors_are_converted_only_to_their_values() {
    let folder = tempdir().unwrap();
    let (input, output) = (
        fixture("gguf/types.gguf"),
        folder.path().join("out.safetensors"),
    );
    extype(&[&"convert", &input, &output]).fails_with("`Q4_0` (Q4_0[2, 256])");
    let converted = extype(&[&"convert", &input, &output, &"--dtype", &"f32"]);
    if !cfg!(feature = "gguf") {
        return converted.fails_with("`--features gguf`");
    }
    converted.exits(0);
    let read = |path| {
        extype::Checkpoint::open(path)
            .unwrap()
            .read("Q6_K")
            .unwrap()
    };
    assert_eq!(read(output), read(fixture("gguf/types.safetensors")));
}
