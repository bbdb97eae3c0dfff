use std::fs;
use std::path::Path;

use extype::safetensors::{self, Saver};
use extype::{Checkpoint, DType, DynTensor, Loader, Tensor, bf16};
use tempfile::tempdir;

use crate::{extype, fixture, vector, write, zeros};

fn listing(folder: &Path) -> Vec<String> {
    let mut names = Vec::from_iter(
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().file_name()),
    );
    names.sort();
    names
        .into_iter()
        .map(|name| name.into_string().unwrap())
        .collect()
}

#[test]
fn each_format_converts_without_loss() {
    let folder = tempdir().unwrap();
    let arrays = [
        "training.pt",
        "training-legacy.pt",
        "views.pt",
        "numbers-compressed.npz",
        "matrix.npy",
        "sharded",
    ];
    for input in arrays.map(|name| fixture("arrays").join(name)) {
        for output in ["out.safetensors", "out.npz"].map(|name| folder.path().join(name)) {
            extype(&[
                &"convert",
                &input,
                &output,
                &"--force",
                &"--skip-unreadable",
            ])
            .exits(0);
            // Neither format holds Python's `None` or its empty containers.
            let lost = extype(&[&"diff", &input, &output, &"--skip-unreadable"]).out;
            let is_nothing = |line: &str| {
                line.ends_with("only in A: None") || line.ends_with("only in A: empty")
            };
            let mut others = lost.lines().filter(|line| !is_nothing(line));
            assert!(
                others.all(|line| line.ends_with(" differences")),
                "{input:?}: {lost}"
            );
        }
    }
    let output = folder.path().join("packed.safetensors");
    extype(&[
        &"convert",
        &fixture("arrays/packed.pt"),
        &output,
        &"--dtype=f16",
    ])
    .exits(0);
    extype(&[&"diff", &fixture("arrays/packed.safetensors"), &output]).exits(0);
}

#[test]
fn a_file_of_ours_keeps_its_statics_ties_and_metadata() {
    let folder = tempdir().unwrap();
    let [input, output, arrays] =
        ["in.safetensors", "small/", "out.npz"].map(|name| folder.path().join(name));
    let weights = Tensor::from([1.5f32; 100]);
    let value = (weights.clone(), weights, Tensor::from([7i64; 20]), 0.1f64);
    Saver::new()
        .metadata("run", "7")
        .tie("1", "0")
        .save(&value, &input)
        .unwrap();

    extype(&[
        &"convert",
        &input,
        &output,
        &"--dtype",
        &"bf16",
        &"--max-shard-size",
        &"0.2kB",
    ])
    .exits(0);
    let shards = [
        "model-00001-of-00002.safetensors",
        "model-00002-of-00002.safetensors",
    ];
    assert_eq!(
        listing(&output),
        [shards[0], shards[1], "model.safetensors.index.json"]
    );
    let halves = Tensor::from([bf16::from_f32(1.5); 100]);
    assert_eq!(
        (halves.clone(), halves, value.2.clone(), 0.1),
        safetensors::load(&output).unwrap()
    );
    let checkpoint = Checkpoint::open(&output).unwrap();
    assert_eq!(checkpoint.metadata()["run"], "7");
    assert!(
        checkpoint
            .entries()
            .iter()
            .any(|entry| entry.tied_to.is_some())
    );

    extype(&[&"convert", &output, &arrays, &"--dtype=f32"]).exits(0);
    assert_eq!(value, Loader::new().load(&arrays).unwrap());
}

#[test]
fn the_output_is_whole_or_absent_and_replaces_only_by_force() {
    let folder = tempdir().unwrap();
    let tensors = [("fits", zeros(&[4])), ("large", vector([1e30f32]))];
    let input = write(folder.path().join("in.safetensors"), &tensors);
    let [old, new, shards] =
        ["old.safetensors", "new.npz", "shards/"].map(|name| folder.path().join(name));
    fs::write(&old, "precious").unwrap();

    extype(&[&"convert", &input, &old]).fails_with("`--force` replaces it");
    extype(&[&"convert", &input, &old, &"--force", &"--dtype=f16"]).fails_with("to fit f16");
    extype(&[&"convert", &input, &new, &"--dtype=f16"]).fails_with("to fit f16");
    extype(&[
        &"convert",
        &input,
        &shards,
        &"--dtype=f16",
        &"--max-shard-size=8",
    ])
    .fails_with("to fit f16");
    assert_eq!(
        listing(folder.path()),
        ["in.safetensors", "old.safetensors"]
    );
    assert_eq!(fs::read(&old).unwrap(), b"precious");

    extype(&[&"convert", &input, &old, &"--force"]).exits(0);
    extype(&[&"convert", &old, &old, &"--force", &"--dtype=f64"]).exits(0);
    assert_eq!(
        Checkpoint::open(&old).unwrap().read("large").unwrap(),
        DynTensor::from(Tensor::from([1e30f32 as f64]))
    );
    extype(&[&"convert", &input, &shards, &"--max-shard-size=8"]).exits(0);
    extype(&[&"convert", &input, &shards, &"--max-shard-size=8"])
        .fails_with("`--force` replaces it");
    extype(&[&"convert", &input, &shards]).fails_with("would hide the shards");
    assert!(!shards.join("model.safetensors").exists());
    extype(&[&"convert", &input, &shards, &"--force"]).exits(0);
}

#[test]
fn an_option_that_cannot_apply_is_refused() {
    let folder = tempdir().unwrap();
    let input = fixture("arrays/views.pt");
    let output = |name| folder.path().join(name);
    extype(&[&"convert", &input, &output("a.pt")]).fails_with("ends in `.safetensors`");
    extype(&[
        &"convert",
        &input,
        &output("a.npz"),
        &"--max-shard-size=1GB",
    ])
    .fails_with("needs safetensors");
    extype(&[&"convert", &input, &output("a.npz"), &"--dtype=bf16"]).fails_with("bf16");
    extype(&[&"convert", &input, &output("a.index.json")]).fails_with("needs `--max-shard-size`");
    extype(&[&"convert", &fixture("onnx/cache.onnx"), &output("a.npz")])
        .fails_with("found an ONNX model");
    extype(&[
        &"convert",
        &fixture("arrays/unreadable.pt"),
        &output("a.npz"),
    ])
    .fails_with("`--skip-unreadable`");
    for option in [
        "--dtype=i8",
        "--max-shard-size=0",
        "--max-shard-size=2XB",
        "--max-shard-size=GB",
    ] {
        assert_eq!(
            extype(&[&"convert", &input, &output("a.safetensors"), &option]).status,
            2,
            "{option}"
        );
    }
    assert_eq!(listing(folder.path()), [""; 0]);
    extype(&[
        &"convert",
        &fixture("arrays/unreadable.pt"),
        &output("a.npz"),
        &"--skip-unreadable",
    ])
    .exits(0);
}

/// The limit is on the address space, so it is well above what two tensors take.
#[test]
#[cfg(target_os = "linux")]
fn a_checkpoint_may_be_larger_than_memory() {
    let folder = tempdir().unwrap();
    let tensor = zeros(&[1 << 20]);
    let tensors = Vec::from_iter((0..64).map(|layer| (layer.to_string(), tensor.clone())));
    write(folder.path().join("in.safetensors"), &tensors);
    for arguments in [
        "convert in.safetensors out.npz",
        "diff in.safetensors out.npz",
        "inspect out.npz --stats",
    ] {
        let mut shell = std::process::Command::new("sh");
        shell.args([
            "-c",
            &format!("ulimit -v 150000 && exec \"$0\" {arguments}"),
            env!("CARGO_BIN_EXE_extype"),
        ]);
        shell
            .current_dir(&folder)
            .env("RAYON_NUM_THREADS", "2")
            .env("MALLOC_ARENA_MAX", "1");
        let output = shell.output().unwrap();
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

#[test]
fn an_npz_is_the_same_file_from_the_library_and_from_the_command() {
    let folder = tempdir().unwrap();
    let [input, saved, converted] =
        ["in.safetensors", "a.npz", "b.npz"].map(|name| folder.path().join(name));
    let ragged = extype::RaggedTensor::from_row_splits(Tensor::from([1u8, 2]), [0i64, 2]).unwrap();
    let value = (
        Tensor::from([1u8]),
        'é',
        None::<u8>,
        Tensor::from([0.5]),
        ragged,
        vec![7u32],
    );
    safetensors::save(&value, &input).unwrap();
    extype::npz::save(&value, &saved).unwrap();
    extype(&[&"convert", &input, &converted]).exits(0);
    assert!(fs::read(saved).unwrap() == fs::read(converted).unwrap());
}

#[test]
fn a_tensor_whose_meaning_a_cast_would_change_keeps_its_dtype() {
    let folder = tempdir().unwrap();
    let tensors = [
        ("exp_avg", vector([0.1f32])),
        ("exp_avg_sq", vector([1e-10f32])),
        ("step", vector([2049f32])),
        ("weight_scale", vector([0.5f32])),
        ("weight", vector([2f32]).cast(DType::F8E4M3).unwrap()),
    ];
    let input = write(folder.path().join("in.safetensors"), &tensors);
    let output = folder.path().join("out.safetensors");
    let rows = extype(&[&"convert", &input, &output, &"--dtype=f16"]).rows(0);
    assert_eq!(
        rows[1],
        "step stays f32[1], as f16 would change its meaning"
    );
    assert_eq!(rows.len(), 3);
    let converted = Checkpoint::open(&output).unwrap();
    for (key, tensor) in tensors {
        let expected = match key {
            "exp_avg" | "weight_scale" => tensor.cast(DType::F16).unwrap(),
            _ => tensor,
        };
        assert_eq!(converted.read(key).unwrap(), expected, "{key}");
    }
}

#[test]
fn one_shard_is_not_taken_for_the_model() {
    let folder = tempdir().unwrap();
    let shard = fixture("arrays/sharded/pytorch_model-00001-of-00002.bin");
    extype(&[&"convert", &shard, &folder.path()]).fails_with("found one shard of it");
    extype(&[&"generate", &shard]).fails_with("found one shard of it");
    let alike = folder
        .path()
        .join("pytorch_model-00001-of-00002.safetensors");
    extype(&[&"convert", &shard, &alike]).exits(0);
    extype(&[&"diff", &shard, &alike]).exits(0);
    extype(&[&"inspect", &alike]).exits(0);
}

#[test]
fn an_npz_that_may_load_as_another_value_is_written_only_on_request() {
    #[derive(Clone, extype::ExtensionType)]
    struct Fit {
        #[extype(default = Some(1.0))]
        clip: Option<f64>,
        layers: Vec<Option<u8>>,
    }
    let folder = tempdir().unwrap();
    let [input, output] = ["in.safetensors", "out.npz"].map(|name| folder.path().join(name));
    for (clip, layers, place) in [
        (
            None,
            vec![],
            "Fit.clip: expected something that leaves an array",
        ),
        (Some(0.5), vec![Some(1), None], "Fit.layers[1]: "),
    ] {
        safetensors::save(&Fit { clip, layers }, &input).unwrap();
        extype(&[&"convert", &input, &output]).fails_with(place);
        extype(&[&"convert", &input, &output, &"--lossy"]).exits(0);
        fs::remove_file(&output).unwrap();
    }
    let fit = Fit {
        clip: Some(0.5),
        layers: vec![None, Some(1)],
    };
    safetensors::save(&fit, &input).unwrap();
    extype(&[&"convert", &input, &output]).exits(0);
    assert!(Loader::new().load::<Fit>(&output).unwrap() == fit);
    extype(&[&"convert", &output, &input, &"--lossy"]).fails_with("`--lossy` is for `.npz`");
}
