//! GGUF files that `python/checkpoints/make_gguf.py` wrote, beside the values that Python read from them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use candle_core::quantized::QTensor;
use extype::{
    Checkpoint, DType, ErrorKind, ExtensionType, Loader, Result, Tensor, batch, safetensors,
    spec_of,
};

use crate::DEVICE;

type Values = BTreeMap<String, Tensor<f32>>;
type Blocks = BTreeMap<String, Arc<QTensor>>;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/gguf")
        .join(name)
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, words: &str) {
    let error = outcome.err().expect("an error");
    assert!(error.to_string().contains(words), "{error}");
}

/// Compares each tensor that Python's file has.
fn assert_values(gguf: &Path, python: &Path) -> Result<usize> {
    let expected: Values = safetensors::load(python)?;
    let checkpoint = Checkpoint::open(gguf)?;
    for (key, values) in &expected {
        assert!(
            checkpoint.read_as(key, DType::F32)? == values.clone().into(),
            "{key}"
        );
    }
    Ok(expected.len())
}

#[test]
fn every_type_has_the_values_that_python_gives() -> Result<()> {
    let (path, python) = (fixture("types.gguf"), fixture("types.safetensors"));
    assert_eq!(assert_values(&path, &python)?, 13);
    let expected: Values = safetensors::load(python)?;
    let loader = Loader::new().cast_floats();
    assert_eq!(loader.load::<Values>(&path)?, expected);
    // SAFETY: no test writes to a fixture.
    assert_eq!(unsafe { loader.load_mapped::<Values>(&path) }?, expected);
    let halves: BTreeMap<String, candle_core::Tensor> =
        Loader::new().floats(DType::F16).load(&path)?;
    assert_eq!(spec_of(&halves["Q4_K"]).to_string(), "f16[2, 256]");
    assert_fails(Loader::new().load::<Values>(&path), "`cast_floats()`");
    Ok(())
}

#[test]
fn a_field_of_blocks_gets_them_as_they_are() -> Result<()> {
    let blocks: Blocks = Loader::new()
        .device(&*DEVICE)
        .tie("copy", "Q4_0")
        .load(fixture("types.gguf"))?;
    assert!(Arc::ptr_eq(&blocks["copy"], &blocks["Q4_0"]));
    for (key, values) in safetensors::load::<Values>(fixture("types.safetensors"))? {
        assert_eq!(
            format!("{:?}", blocks[&key].dtype()),
            key.replace("_K", "K")
        );
        assert_eq!(
            blocks[&key]
                .dequantize(&DEVICE)?
                .flatten_all()?
                .to_vec1::<f32>()?,
            values.as_slice()
        );
    }
    assert_eq!(spec_of(&blocks["Q4_0"]).to_string(), "f32[2, 256]");
    assert_fails(safetensors::to_bytes(&blocks), "`QTensor`");
    assert_fails(batch::gather(&blocks, &[0]), "`QTensor`");
    Ok(())
}

#[derive(Clone, Debug, ExtensionType)]
struct Described {
    #[extype(rename = "general.architecture")]
    architecture: String,
    #[extype(rename = "llama.block_count")]
    layers: usize,
    #[extype(rename = "llama.rope.freq_base")]
    theta: f64,
    #[extype(rename = "tokenizer.ggml.tokens", shape = [vocab])]
    tokens: Tensor<String>,
    #[extype(rename = "Q6_K", shape = [vocab, 256])]
    embedding: Arc<QTensor>,
}

#[test]
fn metadata_fill_fields() -> Result<()> {
    let model: Described = Loader::new().ignore_unused().load(fixture("types.gguf"))?;
    assert_eq!(
        (&*model.architecture, model.layers, model.theta),
        ("llama", 30, 1e5)
    );
    assert_eq!(model.tokens.as_slice(), ["a", "é"]);
    assert_fails(
        Loader::new().load::<Described>(fixture("types.gguf")),
        "12 unused",
    );
    assert_eq!(
        Checkpoint::open(fixture("types.gguf"))?.metadata()["llama.block_count"],
        "30"
    );
    Ok(())
}

/// The fixture with other bytes, `skip` bytes after the first place that has `text`.
fn edited(name: &str, text: &str, skip: usize, new: &[u8]) -> Vec<u8> {
    let mut bytes = fs::read(fixture(name)).unwrap();
    let at = bytes
        .windows(text.len())
        .position(|found| found == text.as_bytes());
    bytes[at.unwrap() + skip..][..new.len()].copy_from_slice(new);
    bytes
}

#[test]
fn a_type_that_cannot_be_read_is_named_and_spoils_no_other_tensor() -> Result<()> {
    let known = fs::read(fixture("unusual.gguf")).unwrap();
    let unknown = edited("unusual.gguf", "IQ4_NL", 26, &[99]);
    for (bytes, words) in [(known, "found IQ4_NL"), (unknown, "GGML type 99")] {
        let loader = Loader::new().prefix("IQ4_NL").cast_floats();
        assert_fails(loader.from_bytes::<Tensor<f32>>(&bytes), words);
        assert_fails(loader.from_bytes::<Arc<QTensor>>(&bytes), words);
        let rest: BTreeMap<String, Tensor<i32>> =
            Loader::new().ignore("IQ4_NL").from_bytes(&bytes)?;
        assert_eq!(rest["ids"], Tensor::from([[[0, 1, 2], [3, 4, 5]]]));
    }
    Ok(())
}

#[test]
fn a_damaged_header_is_refused() {
    let huge = &(1u64 << 60).to_le_bytes()[..];
    for (name, text, skip, new, words) in [
        ("types.gguf", "GGUF", 4, &[1][..], "version 2 or 3"),
        ("types.gguf", "GGUF", 4, &[0, 0, 0, 3], "big-endian"),
        ("types.gguf", "GGUF", 8, huge, "tensor keys"),
        ("types.gguf", "GGUF", 16, huge, "metadata keys"),
        ("types.gguf", "GGUF", 24, huge, "truncated"),
        ("types.gguf", "tokens", 14, huge, "truncated"),
        ("types.gguf", "block_count", 11, &[13], "a type of value"),
        ("types.gguf", "Q4_1", 3, b"0", "duplicate `Q4_0`"),
        ("types.gguf", "Q4_1", 4, &[9], "at most 8 dims"),
        ("types.gguf", "Q4_1", 8, &[1], "whole Q4_1 blocks"),
        ("types.gguf", "Q4_1", 28, &[1], "a multiple of 32"),
        ("types.gguf", "Q4_1", 28, &[0, 0], "overlap"),
        ("types.gguf", "Q4_1", 28, huge, "truncated"),
        ("unusual.gguf", "alignment", 13, &[0], "a power of two"),
    ] {
        let outcome = Loader::new().from_bytes::<Blocks>(&edited(name, text, skip, new));
        assert_eq!(
            outcome.as_ref().err().map(extype::Error::kind),
            Some(ErrorKind::Format),
            "{words}"
        );
        assert_fails(outcome, words);
    }
}

#[test]
fn no_cut_loads_and_no_changed_byte_panics() {
    let whole = fs::read(fixture("types.gguf")).unwrap();
    let loader = Loader::new().cast_floats();
    for len in (0..900).chain([whole.len() - 1]) {
        assert!(loader.from_bytes::<Values>(&whole[..len]).is_err());
        for byte in [0, 0xff] {
            let mut bytes = whole.clone();
            bytes[len] = byte;
            let _ = loader.from_bytes::<Values>(&bytes);
        }
    }
}

#[test]
fn a_split_file_loads_whole_or_is_refused() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let name = |number| format!("split-0000{number}-of-00003.gguf");
    let copy = |from, to: &str| fs::copy(fixture(&name(from)), folder.path().join(to)).unwrap();
    let loader = Loader::new().cast_floats();
    let load = |name: &str| loader.load::<Values>(folder.path().join(name));
    copy(1, &name(1));
    copy(3, &name(3));
    assert_fails(load(&name(1)), &name(2));
    copy(3, &name(2));
    assert_fails(load(&name(1)), "found another file");
    copy(2, &name(2));
    for start in [&name(1), &name(3), ""] {
        assert_eq!(
            load(start)?,
            safetensors::load(fixture("types.safetensors"))?
        );
    }
    copy(1, "renamed.gguf");
    assert_fails(load("renamed.gguf"), "a name that ends in");
    assert_fails(
        loader.from_bytes::<Values>(&fs::read(fixture(&name(1))).unwrap()),
        "one part",
    );
    Ok(())
}

#[test]
#[ignore = "needs EXTYPE_GGUF, a folder that `make_gguf.py smollm2` wrote"]
fn smollm2_loads_as_llama_cpp_quantised_it() -> Result<()> {
    let folder = PathBuf::from(std::env::var_os("EXTYPE_GGUF").unwrap());
    let whole = ["F16", "Q8_0", "Q4_0", "Q4_K_M"].map(|kind| (kind, kind));
    for (stem, kind) in whole.into_iter().chain([("split-00001-of-00003", "Q4_0")]) {
        let path = folder.join(format!("{stem}.gguf"));
        assert_eq!(
            assert_values(&path, &folder.join(format!("{kind}.safetensors")))?,
            18
        );
        let blocks: Blocks = Loader::new().load(&path)?;
        assert_eq!(blocks.len(), 272);
        assert_eq!(blocks["token_embd.weight"].shape().dims(), [49152, 576]);
    }
    Ok(())
}

#[test]
fn metadata_that_a_field_misses_is_never_left_to_its_stand_in() {
    fn load<T: extype::Field>() -> Result<T> {
        Loader::new().ignore_unused().load(fixture("types.gguf"))
    }
    #[derive(Clone, ExtensionType)]
    struct Listed(#[extype(rename = "tokenizer.ggml.tokens")] Option<Vec<String>>);
    assert_fails(load::<Listed>(), "make that a `Tensor`");

    #[derive(Clone, ExtensionType)]
    struct Misspelled(
        #[extype(rename = "llama.rope.freq_bas", default)] f32,
        Values,
    );
    assert_fails(load::<Misspelled>(), "that key may be meant for it");

    #[derive(Clone, ExtensionType)]
    struct Needed(#[extype(rename = "llama.blocks_count")] usize);
    assert_fails(load::<Needed>(), "is it `llama.block_count`?");
}

#[test]
fn the_advice_for_blocks_in_a_field_of_any_dtype_works() -> Result<()> {
    type Open = BTreeMap<String, candle_core::Tensor>;
    let path = fixture("types.gguf");
    assert_fails(Loader::new().load::<Open>(&path), "`floats(DType::F32)`");
    assert_eq!(
        Loader::new().floats(DType::F32).load::<Open>(&path)?.len(),
        13
    );
    Ok(())
}
