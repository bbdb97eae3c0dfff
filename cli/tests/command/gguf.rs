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

#[test]
fn a_file_of_16_bit_floats_is_loaded_into_one_dtype_for_candle() {
    let (zero, one) = (0u64.to_le_bytes(), 1u64.to_le_bytes());
    let counts = [&b"GGUF\x03\0\0\0"[..], &one, &one].concat();
    let byte_of_metadata = [&one[..], b"m", &zero[..5]].concat();
    let one_f16 = [&one[..], b"w", &one[..4], &one, &one[..4], &zero].concat();
    let mut bytes = [counts, byte_of_metadata, one_f16].concat();
    bytes.resize(128, 0);
    let folder = tempdir().unwrap();
    let path = folder.path().join("f16.gguf");
    std::fs::write(&path, bytes).unwrap();
    let module = extype(&[&"generate", &path, &"--tensor", &"candle"]).exits(0);
    assert!(module.contains(".floats(extype::DType::F32)"), "{module}");
}
