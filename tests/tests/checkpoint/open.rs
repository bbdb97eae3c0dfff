//! `Checkpoint`, and folders.

use std::fs;

use extype::reflect::{Content, Entry};
use extype::safetensors::{self, Saver};
use extype::{Checkpoint, DType, ErrorKind, Result, Tensor, TensorSpec, TypeSpec, spec_of};

use crate::memory::largest_allocation;
use crate::{Scratch, T, assert_fails, numbered, one};

#[test]
fn a_checkpoint_lists_its_header_and_reads_one_tensor() -> Result<()> {
    let scratch = Scratch::new();
    let value = (
        Tensor::<f32>::zeros([1 << 20])?,
        Tensor::from([3i8]),
        Tensor::from([3i8]),
        7u8,
    );
    Saver::new()
        .metadata("run", "7")
        .tie("2", "1")
        .save(&value, &scratch.path)?;

    let (checkpoint, largest) = largest_allocation(|| Checkpoint::open(&scratch.path).unwrap());
    assert!(largest < 1 << 16);
    let tensor = |key, dtype, len| Entry::new(key, Content::Tensor(TensorSpec::new(dtype, [len])));
    let mut tied = tensor("2", DType::I8, 1);
    tied.tied_to = Some("1".into());
    assert_eq!(
        checkpoint.entries(),
        [
            tensor("0", DType::F32, 1 << 20),
            tensor("1", DType::I8, 1),
            tied
        ]
    );
    assert_eq!(
        checkpoint.metadata().keys().collect::<Vec<_>>(),
        ["format", "run"]
    );
    assert_eq!(checkpoint.spec(), Some(spec_of(&value).erase()));

    let (small, largest) = largest_allocation(|| checkpoint.read("2"));
    assert!(small? == Tensor::from([3i8]).into() && largest < 1 << 16);
    assert_eq!(
        checkpoint.read_as("1", DType::F32)?,
        Tensor::from([3f32]).into()
    );
    assert_fails(
        checkpoint.read("3"),
        ErrorKind::Structure,
        "model.safetensors: expected the key `3`, found none",
    );
    Ok(())
}

#[test]
fn threads_read_from_one_checkpoint() -> Result<()> {
    let scratch = Scratch::holding(&numbered(&["0", "1", "2", "3"]));
    let checkpoint = &Checkpoint::open(&scratch.path)?;
    assert_eq!(checkpoint.spec(), None);
    std::thread::scope(|scope| {
        for key in 0..4u8 {
            scope.spawn(move || {
                assert_eq!(
                    checkpoint.read(&key.to_string()).unwrap(),
                    one(key.into()).into()
                )
            });
        }
    });
    Ok(())
}

/// The name that is opened in a folder with these files.
fn found_among(names: &[&str]) -> Result<String> {
    let folder = tempfile::tempdir()?;
    for name in names {
        let index = br#"{"weight_map": {}}"#.to_vec();
        fs::write(
            folder.path().join(name),
            if name.to_lowercase().ends_with(".json") {
                index
            } else {
                numbered(&[""])
            },
        )?;
    }
    let checkpoint = Checkpoint::open(folder.path())?;
    Ok(checkpoint
        .path()
        .strip_prefix(folder.path())
        .unwrap()
        .display()
        .to_string())
}

#[test]
fn a_folder_stands_for_its_one_checkpoint() -> Result<()> {
    for names in [
        &[
            "model.safetensors",
            "pytorch_model.bin",
            "optimizer.safetensors",
            "config.json",
        ][..],
        &[
            "model.safetensors.index.json",
            "model-00001-of-00001.safetensors",
            "consolidated.safetensors",
        ],
        &["pytorch_model.bin", "training_args.bin"],
        &["unet.safetensors", "unet.bin", ".extype-abc.safetensors"],
        &["w.bin.index.json", "w-00001-of-00002.bin"],
        &["last.pt", "notes.txt"],
        &["model.safetensors", "model.safetensors.index.json"],
        &["model.safetensors.INDEX.JSON", "other.pt"],
        &[
            "unet.safetensors",
            "unet.fp16.safetensors",
            "unet.safetensors.index.v2.json",
        ],
        &["unet.fp16.safetensors", "unet.safetensors.index.fp16.json"],
        &["model.safetensors.index.fp16.json", "rng_state.pth"],
        &[
            "adapter_model.bin",
            "training_args.bin",
            "optimizer.pt",
            "scheduler.pt",
            "rng_state_1.pth",
        ],
        &["optimizer.pt"],
    ] {
        assert_eq!(found_among(names)?, names[0]);
    }
    let scratch = Scratch::holding(&numbered(&[""]));
    assert_eq!(safetensors::load::<T>(scratch.folder.path())?, one(0.0));
    Ok(())
}

#[test]
fn a_folder_that_leaves_doubt_is_an_error() {
    assert_fails(
        found_among(&["b.pt", "a.pt"]),
        ErrorKind::Io,
        "found `a.pt`, `b.pt`; name the one to open",
    );
    let variants = found_among(&["unet.fp16.bin", "unet.bf16.bin"]);
    assert_fails(
        variants,
        ErrorKind::Io,
        "expected one checkpoint in the folder",
    );
    assert_fails(
        found_among(&["model-00001-of-00002.safetensors", "rng_state.pth"]),
        ErrorKind::NotFound,
        "an index for the shard `model-00001-of-00002.safetensors`, found none",
    );
    assert_fails(
        found_among(&["model.h5", "training_args.bin"]),
        ErrorKind::NotFound,
        "found none",
    );
}
