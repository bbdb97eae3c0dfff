mod compile;
mod llama;
mod rows;
mod samples;

use std::fs;
use std::time::{Duration, Instant};

use extype::{ExtensionType, safetensors};
use tempfile::tempdir;

use crate::{extype, fixture, write, zeros};

#[test]
fn a_small_transformer_reads_like_the_manual() {
    let folder = tempdir().unwrap();
    samples::transformer(folder.path().join("model.safetensors"), 8);
    fs::write(
        folder.path().join("config.json"),
        r#"{"hidden_size": 8, "vocab_size": 50, "pad_token_id": 8}"#,
    )
    .unwrap();
    let module = extype(&[&"generate", &folder.path()]).exits(0);
    assert!(
        include_str!("../../../../docs/cli.md").contains(&format!("```rust\n{module}```")),
        "{module}"
    );
}

#[test]
fn exact_writes_numbers() {
    let folder = tempdir().unwrap();
    let path = samples::transformer(folder.path().join("model.safetensors"), 8);
    let module = extype(&[&"generate", &path, &"--exact", &"--name", &"Tiny"]).exits(0);
    for expected in [
        "pub struct Tiny {",
        "shape = [50, 8]",
        "len = 3",
        "dims(output = 32, input = 8)",
    ] {
        assert!(module.contains(expected), "{module}");
    }
    assert!(
        !module.contains("hidden") && !module.contains("guess"),
        "{module}"
    );
}

#[test]
fn long_lists_stay_lists_though_ranks_or_number_types_differ() {
    let folder = tempdir().unwrap();
    let module = extype(&[
        &"generate",
        &samples::optimizer(folder.path().join("states")),
    ])
    .exits(0);
    assert!(
        module.contains("state: Vec<State>,") && module.lines().count() < 25,
        "{module}"
    );
    let module = extype(&[&"generate", &fixture("arrays/training.pt")]).exits(0);
    assert!(module.contains("val_loss: Vec<f64>,"), "{module}");
}

#[test]
fn parts_that_no_layer_has_together_share_their_width() {
    let folder = tempdir().unwrap();
    let module = extype(&[
        &"generate",
        &samples::experts(folder.path().join("model"), 8),
    ])
    .exits(0);
    assert!(
        module.contains("shape = [2, hidden]") && !module.contains("hidden_2"),
        "{module}"
    );
}

#[test]
fn a_step_that_repeats_is_not_repeated_in_a_name() {
    let folder = tempdir().unwrap();
    let keys = [
        "attention.attention.q",
        "attention.attention.k",
        "attention.out",
        "stem.stem.weight",
    ];
    let path = write(
        folder.path().join("model"),
        &keys.map(|key| (key, zeros(&[2]))),
    );
    let module = extype(&[&"generate", &path]).exits(0);
    for expected in [
        " attention: Attention,",
        " attention: InnerAttention,",
        " stem: Tensor<f32>,",
    ] {
        assert!(module.contains(expected), "{module}");
    }
}

#[test]
fn a_name_must_be_one_that_compiles() {
    for name in ["model", "My Model", "Tensor", "Self", "", "A{}"] {
        assert_eq!(
            extype(&[&"generate", &fixture("arrays/views.pt"), &"--name", &name]).status,
            2,
            "{name}"
        );
    }
}

#[test]
fn a_variant_is_written_just_if_rust_allows_its_name() {
    #[derive(Clone, ExtensionType)]
    enum Script {
        // The mark at its end is no letter.
        தமிழ்,
    }
    let folder = tempdir().unwrap();
    let path = folder.path().join("script");
    let mut bytes = safetensors::to_bytes(&(Script::தமிழ், zeros(&[1]))).unwrap();
    fs::write(&path, &bytes).unwrap();
    assert!(extype(&[&"generate", &path]).exits(0).contains("    தமிழ்,"));

    // This letter has as many bytes as the first, and starts no identifier.
    while let Some(at) = bytes.windows(3).position(|found| found == "த".as_bytes()) {
        bytes[at..at + 3].copy_from_slice("ⓩ".as_bytes());
    }
    fs::write(&path, &bytes).unwrap();
    extype(&[&"generate", &path]).fails_with("a variant with a name that Rust allows");
}

#[test]
fn an_unreadable_key_is_not_ignored_as_a_pattern() {
    let folder = tempdir().unwrap();
    let module = extype(&[&"generate", &samples::starred(folder.path().join("x.pt"))]).exits(0);
    assert!(
        module.contains("Loader::new().ignore_unused().load") && module.contains("step: i64"),
        "{module}"
    );
}

#[test]
fn many_keys_that_want_one_name_take_linear_time() {
    let folder = tempdir().unwrap();
    let sibling = |index: usize| {
        let letter = char::from_u32(0x4e00 + index as u32).unwrap();
        (letter.to_string(), zeros(&[0, 2 + index / 2]))
    };
    let path = write(
        folder.path().join("model"),
        &Vec::from_iter((0..20_000).map(sibling)),
    );
    let start = Instant::now();
    assert!(
        extype(&[&"generate", &path])
            .exits(0)
            .contains(" item_20000: ")
    );
    // Quadratic time would be minutes.
    assert!(start.elapsed() < Duration::from_secs(30));
}

#[test]
fn a_column_is_optional_only_where_it_has_a_null() {
    let folder = tempdir().unwrap();
    let module = extype(&[&"generate", &samples::partitioned(folder.path())]).exits(0);
    let expected = [
        "#[extype(rows = batch)]\npub struct Row {",
        "    full: Tensor<i64>,",
        "    holes: Option<Tensor<i64>>,",
        "    tokens: Tensor<i64>,",
        "    sparse_tokens: Vec<Option<Tensor<i64>>>,",
        "    year: Tensor<i64>,",
        "// Left out: \"price\", since extype cannot read Decimal",
        "// Left out: \"late\", on which the files differ.",
    ];
    assert!(
        expected.iter().all(|line| module.contains(line)),
        "{module}"
    );
}

#[test]
fn rows_keep_the_axis_that_they_were_cut_from() {
    let folder = tempdir().unwrap();
    let module = extype(&[
        &"generate",
        &samples::late_rows(folder.path().join("rows"), false),
    ])
    .exits(0);
    let expected = [
        "#[extype(rows = batch)]",
        "shape = [5, batch @ .., 4]",
        "// Left out: \"late\", since its rows were cut from axis -2",
    ];
    assert!(
        expected.iter().all(|line| module.contains(line)),
        "{module}"
    );
}
