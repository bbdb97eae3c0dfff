//! A load gives a whole checkpoint of one save, or the part that a prefix names.

use std::fs;
use std::path::{Path, PathBuf};

use extype::safetensors::{self, Saver};
use extype::{Checkpoint, ErrorKind, Loader, Result};
use serde_json::json;

use crate::{Scratch, T, assert_fails, foreign_file, one};

type Halves = [Vec<T>; 2];

fn shard(scratch: &Scratch, number: usize) -> PathBuf {
    scratch
        .path
        .with_file_name(format!("model-0000{number}-of-00004.safetensors"))
}

/// Four shards, of which the last holds `last`.
fn saved(last: f32) -> Result<Scratch> {
    let scratch = Scratch::new();
    let value: Halves = [vec![one(1.0), one(2.0)], vec![one(3.0), one(last)]];
    Saver::new()
        .max_shard_bytes(4)
        .save(&value, scratch.index())?;
    Ok(scratch)
}

#[test]
fn shards_of_two_saves_do_not_mix() -> Result<()> {
    let [old, same, new] = [saved(4.0)?, saved(4.0)?, saved(5.0)?];
    for number in 1..=4 {
        assert!(fs::read(shard(&old, number))? == fs::read(shard(&same, number))?);
    }
    fs::copy(shard(&old, 4), shard(&new, 4))?;
    let words = "`model-00004-of-00004.safetensors`: expected a shard of the same save";
    assert_fails(
        safetensors::load::<Halves>(new.index()),
        ErrorKind::Format,
        words,
    );
    assert_eq!(
        Loader::new().prefix("0").load::<Vec<T>>(new.index())?.len(),
        2
    );

    // Nor under an index that another program wrote again.
    for scratch in [&new, &same] {
        let mut index: serde_json::Value =
            serde_json::from_slice(&fs::read(scratch.index())?).unwrap();
        index["metadata"] = json!({});
        fs::write(scratch.index(), index.to_string())?;
    }
    assert_fails(Checkpoint::open(new.index()), ErrorKind::Format, words);
    assert_eq!(safetensors::load::<Halves>(same.index())?[1][1], one(4.0));
    Ok(())
}

#[test]
fn shards_of_versions_2_and_3_do_not_mix() -> Result<()> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/checkpoints");
    for [own, other] in [["v2", "v3"], ["v3", "v2"]] {
        let folder = tempfile::tempdir()?;
        for (version, name) in [
            (own, ".safetensors.index.json"),
            (own, "-00001-of-00002.safetensors"),
            (other, "-00002-of-00002.safetensors"),
        ] {
            let from = fixtures.join(format!("{version}-sharded{name}"));
            fs::copy(from, folder.path().join(format!("{own}-sharded{name}")))?;
        }
        assert_fails(
            Checkpoint::open(folder.path()),
            ErrorKind::Format,
            "found one of another",
        );
    }
    Ok(())
}

#[test]
fn one_shard_of_ours_is_no_checkpoint_under_any_name() -> Result<()> {
    let scratch = saved(4.0)?;
    let bytes = fs::read(shard(&scratch, 1))?;
    let renamed = Scratch::holding(&bytes);
    let words = "found one shard of it";
    assert_fails(
        safetensors::load::<Vec<Vec<T>>>(&renamed.path),
        ErrorKind::Format,
        words,
    );
    assert_fails(
        safetensors::from_bytes::<Vec<Vec<T>>>(&bytes),
        ErrorKind::Format,
        words,
    );
    assert_eq!(
        Checkpoint::open(&renamed.path)?.read("0.0")?,
        one(1.0).into()
    );

    // With a prefix, the index says what else belongs to the part.
    let first_half = || Loader::new().prefix("0").load::<Vec<T>>(shard(&scratch, 1));
    fs::remove_file(shard(&scratch, 3))?;
    assert_eq!(first_half()?, [one(1.0), one(2.0)]);
    fs::remove_file(shard(&scratch, 2))?;
    assert_fails(first_half(), ErrorKind::NotFound, "model-00002-of-00004");
    Ok(())
}

#[test]
fn another_programs_shard_is_known_by_its_name_or_its_index() -> Result<()> {
    for (name, is_listed, is_shard) in [
        ("model-00001-of-00002.safetensors", false, true),
        ("pytorch_model_00001-of-000072.bin", false, true),
        ("layers-0.safetensors", true, true),
        ("model.safetensors", true, true),
        ("model-00001-of-00001.safetensors", false, false),
        ("fold-1-of-5.safetensors", false, false),
    ] {
        let scratch = Scratch::new();
        let path = scratch.path.with_file_name(name);
        fs::write(&path, foreign_file([("0", one(1.0))]))?;
        if is_listed {
            fs::write(path.with_file_name("rest"), foreign_file([("1", one(2.0))]))?;
            fs::write(
                scratch.index(),
                json!({"weight_map": {"0": name, "1": "rest"}}).to_string(),
            )?;
            assert_eq!(safetensors::load::<Vec<T>>(scratch.folder.path())?.len(), 2);
        }
        assert_eq!(Checkpoint::open(&path)?.is_shard(), is_shard, "{name}");
        assert_eq!(
            safetensors::load::<Vec<T>>(&path).is_err(),
            is_shard,
            "{name}"
        );
        assert_eq!(Loader::new().prefix("0").load::<T>(&path)?, one(1.0));
    }
    Ok(())
}

#[test]
fn an_index_loads_as_an_editor_saves_it() -> Result<()> {
    let scratch = saved(4.0)?;
    let text = fs::read_to_string(scratch.index())?;
    let upper = scratch.index().with_extension("JSON");
    fs::write(&upper, format!("\u{feff}{}", text.replace('\n', "\r\n")))?;
    assert_eq!(safetensors::load::<Halves>(&upper)?[1][1], one(4.0));

    fs::write(&upper, text.replace(": 16", r#": "16""#))?;
    assert_ne!(fs::read_to_string(&upper)?, text);
    assert!(safetensors::read_metadata(&upper)?.keys().eq(["format"]));

    let wide = format!("\u{feff}{text}");
    fs::write(
        &upper,
        Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)),
    )?;
    assert_fails(Checkpoint::open(&upper), ErrorKind::Format, "found UTF-16");
    Ok(())
}

#[test]
fn a_read_only_checkpoint_is_replaced_by_another() -> Result<()> {
    let scratch = saved(4.0)?;
    let mut permissions = fs::metadata(scratch.index())?.permissions();
    permissions.set_readonly(true);
    fs::set_permissions(scratch.index(), permissions)?;
    Saver::new()
        .max_shard_bytes(4)
        .save(&vec![one(7.0); 4], scratch.index())?;
    assert_eq!(
        safetensors::load::<Vec<T>>(scratch.index())?,
        vec![one(7.0); 4]
    );
    assert!(fs::metadata(shard(&scratch, 1))?.permissions().readonly());
    Ok(())
}
