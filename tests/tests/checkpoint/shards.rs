use std::path::PathBuf;

use extype::{ErrorKind, TypeSpec};
use extype::{Loader, safetensors};
use serde_json::json;

use crate::{Scratch, T, assert_fails, foreign_file, one};

fn sharded(weight_map: impl ToString) -> (Scratch, PathBuf) {
    let scratch = Scratch::holding(&foreign_file([("0", one(9.0))]));
    let folder = scratch.folder.path().join("model");
    std::fs::create_dir_all(folder.join("more")).unwrap();
    std::fs::write(
        folder.join("a"),
        foreign_file([("0", one(0.0)), ("2", one(2.0))]),
    )
    .unwrap();
    std::fs::write(folder.join("more/b"), foreign_file([("1", one(1.0))])).unwrap();
    std::fs::write(
        folder.join("again"),
        foreign_file([("0", one(5.0)), ("1", one(5.0))]),
    )
    .unwrap();
    std::fs::write(folder.join("cut"), [1, 2]).unwrap();
    let index = folder.join("model.safetensors.index.json");
    let text = format!(
        r#"{{"metadata": {{"total_size": 12}}, "weight_map": {}}}"#,
        weight_map.to_string()
    );
    std::fs::write(&index, text).unwrap();
    (scratch, index)
}

#[track_caller]
fn assert_refused(weight_map: impl ToString, kind: ErrorKind, cause: &str) {
    let (_scratch, index) = sharded(weight_map);
    let error = safetensors::load::<Vec<T>>(&index).unwrap_err();
    assert!(
        error.to_string().contains(&format!("index.json: {cause}")),
        "{error}"
    );
    assert_eq!(error.kind(), kind);
}

#[test]
fn shards_load_by_their_index() {
    let (_scratch, index) = sharded(json!({"0": "a", "1": "more/b", "2": "a"}));
    let expected = [one(0.0), one(1.0), one(2.0)];
    assert_eq!(safetensors::load::<Vec<T>>(&index).unwrap(), expected);
    assert_eq!(
        // SAFETY: nothing else knows the files.
        unsafe { safetensors::load_mapped::<Vec<T>>(&index) }.unwrap(),
        expected
    );
    assert_eq!(
        safetensors::read_spec(&index).unwrap().tensor_specs().len(),
        3
    );
}

#[test]
fn the_index_settles_a_key_that_two_shards_hold() {
    for (owner, value) in [("a", 0.0), ("again", 5.0)] {
        let (_scratch, index) = sharded(json!({"0": owner, "1": "again", "2": "a"}));
        let expected = [one(value), one(5.0), one(2.0)];
        assert_eq!(safetensors::load::<Vec<T>>(&index).unwrap(), expected);
        assert_eq!(
            // SAFETY: nothing else knows the files.
            unsafe { safetensors::load_mapped::<Vec<T>>(&index) }.unwrap(),
            expected
        );
        assert_eq!(
            safetensors::read_spec(&index).unwrap().tensor_specs().len(),
            3
        );
    }
}

#[test]
fn a_prefix_needs_only_its_own_shards() {
    let (_scratch, index) = sharded(json!({"0": "gone", "1": "more/b", "10": "cut", "2": "a"}));
    let load = |prefix: &str| Loader::new().prefix(prefix).load::<T>(&index);
    assert_eq!(load("1").unwrap(), one(1.0));

    // `a` has a `0` too, which must not stand in for the one that the index names.
    let error = load("0").unwrap_err();
    assert!(
        error
            .to_string()
            .contains("shard `gone`: cannot open the file"),
        "{error}"
    );
    assert_eq!(load("10").unwrap_err().kind(), ErrorKind::Format);
    let error = load("3").unwrap_err();
    assert!(
        error
            .to_string()
            .contains("no name starts with the prefix `3`"),
        "{error}"
    );
    assert!(safetensors::read_spec(&index).is_err());
}

#[test]
fn a_prefix_reaches_tensors_that_the_index_omits() {
    let (_scratch, index) = sharded(json!({"0": "a"}));
    assert_eq!(
        Loader::new().prefix("2").load::<T>(&index).unwrap(),
        one(2.0)
    );
}

#[test]
fn shard_names_stay_inside_the_folder() {
    let outside = Scratch::holding(&foreign_file([("0", one(9.0))]));
    for name in [
        "../model.safetensors",
        "more/../../model.safetensors",
        outside.path.to_str().unwrap(),
    ] {
        assert_refused(
            json!({"0": name}),
            ErrorKind::Format,
            "expected a shard inside the index's folder",
        );
    }
}

#[test]
fn an_index_must_agree_with_its_shards() {
    assert_refused(
        json!({"0": "gone"}),
        ErrorKind::NotFound,
        "shard `gone`: cannot open the file",
    );
    assert_refused(
        json!({"0": "cut"}),
        ErrorKind::Format,
        "shard `cut`: the file is truncated",
    );
    assert_refused(
        json!({"1": "a"}),
        ErrorKind::Format,
        "shard `a`: expected the tensor `1`",
    );
    assert_refused(
        json!({"2": "a", "1": "again"}),
        ErrorKind::Format,
        "expected each key once",
    );
    assert_refused(
        r#"{"0": "a", "0": "again"}"#,
        ErrorKind::Format,
        "malformed index: expected each key once",
    );
    assert_refused("[]", ErrorKind::Format, "malformed index");
}

#[test]
fn a_save_never_takes_the_name_of_an_index() {
    let (_scratch, index) = sharded(json!({"0": "a"}));
    let before = std::fs::read(&index).unwrap();
    let error = safetensors::save(&one(1.0), &index).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(
        error
            .to_string()
            .ends_with("ends in `.json`, which loads as an index of shards"),
        "{error}"
    );
    assert_eq!(std::fs::read(&index).unwrap(), before);
}

#[test]
fn a_config_is_told_from_the_weights() {
    let (_scratch, index) = sharded(json!({"0": "a"}));
    let config = index.with_file_name("config.json");
    std::fs::write(&config, r#"{"hidden_size": 384}"#).unwrap();
    let error = safetensors::load::<T>(config).unwrap_err().to_string();
    assert!(
        error.ends_with("; a `.json` path is read as an index of shards"),
        "{error}"
    );
}

#[test]
fn a_prefix_needs_the_shards_of_renamed_keys_and_of_ties() {
    let (_scratch, index) = sharded(json!({"0": "gone", "1": "more/b"}));
    let renamed = Loader::new()
        .rename_keys(|key| Ok(key.replace('0', "head")))
        .prefix("head");
    for loader in [renamed, Loader::new().tie("head", "0").prefix("head")] {
        assert_fails(
            loader.load::<T>(&index),
            ErrorKind::NotFound,
            "shard `gone`",
        );
    }
    assert_eq!(
        Loader::new()
            .tie("head", "1")
            .prefix("head")
            .load::<T>(&index)
            .unwrap(),
        one(1.0)
    );
}
