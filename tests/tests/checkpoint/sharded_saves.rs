//! Saving in shards: the files, what a save may remove, and saves that die or meet others.

use std::cell::Cell;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use extype::safetensors::{self, Saver};
use extype::{DType, DynTensor, ErrorKind, Loader, Result, Tensor, TensorSpec};
use serde_json::{Value, json};

use crate::durability::{child, run, target};
use crate::{Scratch, T, assert_fails, keys, names_in, one};

/// Each tensor holds the number beside them.
type Numbered = (Vec<T>, u8);

/// Neighbouring numbers have the same count of shards in half the cases, and so the same names.
fn numbered(number: u8) -> Numbered {
    (
        vec![one(number.into()); 3 + usize::from(number / 2 % 2)],
        number,
    )
}

fn save(number: u8, index: &Path) -> Result<()> {
    Saver::new()
        .max_shard_bytes(4)
        .save(&numbered(number), index)
}

/// The number of the checkpoint, which must be whole.
#[track_caller]
fn number_at(index: &Path) -> u8 {
    let loaded: Numbered = safetensors::load(index).unwrap();
    assert_eq!(loaded, numbered(loaded.1));
    loaded.1
}

fn usual_names(count: usize) -> Vec<String> {
    let shards = (1..=count).map(|number| format!("model-0000{number}-of-0000{count}.safetensors"));
    shards
        .chain(["model.safetensors.index.json".into()])
        .collect()
}

/// Only a save that is killed leaves hidden files.
fn visible_names(scratch: &Scratch) -> Vec<String> {
    names_in(scratch.folder.path())
        .into_iter()
        .filter(|name| !name.starts_with(".extype-"))
        .collect()
}

#[test]
fn shards_fill_in_order_and_the_index_has_the_rest() -> Result<()> {
    let scratch = Scratch::new();
    let value = (
        [1, 1, 1, 5, 1, 1].map(|len| Tensor::<f32>::zeros([len]).unwrap()),
        "text".to_string(),
    );
    Saver::new()
        .max_shard_bytes(8)
        .metadata("run", "7")
        .tie("0.5", "0.0")
        .save(&value, scratch.index())?;

    let names = usual_names(4);
    assert_eq!(names_in(scratch.folder.path()), names);
    let shard_keys = names[..4]
        .iter()
        .map(|name| keys(&fs::read(scratch.folder.path().join(name)).unwrap()));
    assert_eq!(
        json!(shard_keys.collect::<Vec<_>>()),
        json!([["0.0", "0.1"], ["0.2"], ["0.3"], ["0.4"]])
    );
    let index: Value = serde_json::from_slice(&fs::read(scratch.index())?).unwrap();
    assert_eq!(
        (
            &index["metadata"]["total_size"],
            &index["weight_map"]["0.3"]
        ),
        (&json!(36), &json!(names[2]))
    );
    assert_eq!(value, safetensors::load(scratch.index())?);
    assert_eq!(
        safetensors::read_metadata(scratch.index())?
            .keys()
            .collect::<Vec<_>>(),
        ["format", "run"]
    );

    // A part needs its own shards, and those of its ties.
    fs::remove_file(scratch.folder.path().join(&names[0]))?;
    assert_eq!(
        Loader::new()
            .prefix("0.3")
            .load::<T>(scratch.index())?
            .len(),
        5
    );
    assert_eq!(
        Loader::new().prefix("1").load::<String>(scratch.index())?,
        "text"
    );
    assert_fails(
        Loader::new().prefix("0.5").load::<T>(scratch.index()),
        ErrorKind::NotFound,
        &names[0],
    );

    Saver::new()
        .max_shard_bytes(8)
        .save(&7u8, scratch.index())?;
    assert_eq!(
        (
            safetensors::load::<u8>(scratch.index())?,
            names_in(scratch.folder.path())
        ),
        (7, usual_names(0))
    );
    Ok(())
}

#[test]
fn a_save_removes_only_what_the_old_index_lists() -> Result<()> {
    let scratch = Scratch::new();
    let beside = |name: &str| scratch.folder.path().join(name);
    save(2, &scratch.index())?;
    let stranger = "model-00009-of-00009.safetensors";
    fs::write(beside(stranger), "kept")?;
    save(0, &scratch.index())?;
    let mut expected = usual_names(3);
    expected.insert(3, stranger.into());
    assert_eq!(names_in(scratch.folder.path()), expected);

    for (name, words) in [
        (
            "model-00002-of-00004.safetensors",
            "unless the old index lists it",
        ),
        ("model.safetensors", "transformers"),
    ] {
        fs::write(beside(name), "kept")?;
        assert_fails(save(2, &scratch.index()), ErrorKind::Io, words);
        assert_eq!(
            (
                number_at(&scratch.index()),
                fs::read_to_string(beside(name))?
            ),
            (0, "kept".into())
        );
        fs::remove_file(beside(name))?;
    }
    assert_eq!(names_in(scratch.folder.path()), expected);
    Ok(())
}

#[test]
fn a_path_or_an_option_that_cannot_serve_is_refused() -> Result<()> {
    let scratch = Scratch::new();
    let beside = |name: &str| scratch.folder.path().join(name);
    assert_fails(
        save(0, &scratch.path),
        ErrorKind::Invalid,
        "expected the path of an index",
    );
    assert_fails(
        Saver::new().max_shard_bytes(0).save(&(), scratch.index()),
        ErrorKind::Invalid,
        "above 0",
    );
    let sized = Saver::new().max_shard_bytes(1).metadata("total_size", "1");
    assert_fails(
        sized.save(&(), scratch.index()),
        ErrorKind::Invalid,
        "reserves",
    );
    for text in [
        r#"{"hidden_size": 8}"#,
        r#"{"weight_map": {}, "extype_leftovers": ["../other"]}"#,
    ] {
        fs::write(beside("config.json"), text)?;
        assert_fails(
            save(0, &beside("config.json")),
            ErrorKind::Format,
            "the file to replace",
        );
    }
    let elsewhere = Scratch::new();
    save(0, &elsewhere.index())?;
    std::os::unix::fs::symlink(elsewhere.index(), scratch.index())?;
    assert_fails(save(1, &scratch.index()), ErrorKind::Io, "found a link to");
    assert_eq!(number_at(&elsewhere.index()), 0);
    Ok(())
}

#[test]
fn one_tensor_is_held_at_a_time() -> Result<()> {
    thread_local!(static ALIVE: Cell<usize> = const { Cell::new(0) });
    struct Counted([f32; 1]);
    impl AsRef<[f32]> for Counted {
        fn as_ref(&self) -> &[f32] {
            &self.0
        }
    }
    impl Drop for Counted {
        fn drop(&mut self) {
            ALIVE.set(ALIVE.get() - 1);
        }
    }
    let scratch = Scratch::new();
    let specs: Vec<_> = (0..6)
        .map(|at| TensorSpec::new(DType::F32, [1, 1]).with_name(at.to_string()))
        .collect();
    let read = |_| {
        assert_eq!(ALIVE.replace(1), 0);
        Tensor::from_owner(Counted([1.0]), [1, 1]).map(DynTensor::from)
    };
    Saver::new()
        .max_shard_bytes(12)
        .save_entries(&specs, None, read, scratch.index())?;
    assert_eq!(
        safetensors::load::<Vec<T>>(scratch.index())?,
        vec![one(1.0); 6]
    );
    Ok(())
}

#[test]
fn running_out_of_space_in_a_later_shard_leaves_the_old_files_alone() {
    if let Some(index) = target() {
        let value = vec![one(0.0), Tensor::zeros([1 << 18]).unwrap()];
        let saved = Saver::new().max_shard_bytes(4).save(&value, index);
        return assert_fails(saved, ErrorKind::Io, "cannot write the file");
    }
    let scratch = Scratch::new();
    save(1, &scratch.index()).unwrap();
    let test = "sharded_saves::running_out_of_space_in_a_later_shard_leaves_the_old_files_alone";
    run(child(test, "trap '' XFSZ; ulimit -f 64", &scratch.index()));
    assert_eq!(
        (number_at(&scratch.index()), names_in(scratch.folder.path())),
        (1, usual_names(3))
    );
}

#[test]
fn a_save_that_is_killed_leaves_one_whole_checkpoint() {
    if let Some(index) = target() {
        println!("saving");
        return (0..=u8::MAX)
            .cycle()
            .take(100_000)
            .for_each(|number| save(number, &index).unwrap());
    }
    let scratch = Scratch::new();
    save(0, &scratch.index()).unwrap();
    for round in 0..30 {
        let test = "sharded_saves::a_save_that_is_killed_leaves_one_whole_checkpoint";
        let mut saver = child(test, ":", &scratch.index())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(saver.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("saving")));
        std::thread::sleep(Duration::from_micros(round * round * 100));
        assert!(saver.try_wait().unwrap().is_none());
        saver.kill().unwrap();
        saver.wait().unwrap();
        number_at(&scratch.index());
    }
    save(1, &scratch.index()).unwrap();
    assert_eq!(visible_names(&scratch), usual_names(3));
}

/// The test above kills at moments of chance. This one does so at each call that changes the folder.
#[test]
#[ignore = "needs strace"]
fn a_save_that_is_killed_or_fails_at_any_call_leaves_one_whole_checkpoint() {
    if let Some(index) = target() {
        return save(1, &index).unwrap();
    }
    let test =
        "sharded_saves::a_save_that_is_killed_or_fails_at_any_call_leaves_one_whole_checkpoint";
    let mut numbers_left = Vec::new();
    for (old, fault) in [(0, "signal=KILL"), (2, "signal=KILL"), (0, "error=EIO")] {
        for calls in ["fsync", "/^rename", "/^link", "/^unlink"] {
            for count in 1.. {
                let scratch = Scratch::new();
                save(old, &scratch.index()).unwrap();
                let traced = format!(
                    "set -- strace -f -e trace={calls} -e inject={calls}:{fault}:when={count} \"$@\""
                );
                let output = child(test, &traced, &scratch.index())
                    .arg("--ignored")
                    .output()
                    .unwrap();
                let log = String::from_utf8_lossy(&output.stderr);
                if !log.contains("INJECTED") && !log.contains("SIGKILL") {
                    assert!(count > 1 && number_at(&scratch.index()) == 1, "{log}");
                    break;
                }
                numbers_left.push(number_at(&scratch.index()));
                save(3, &scratch.index()).unwrap();
                assert_eq!(visible_names(&scratch), usual_names(4), "{traced}");
            }
        }
    }
    println!("{} faults", numbers_left.len());
    assert!([0, 1, 2].iter().all(|number| numbers_left.contains(number)));
}

#[test]
fn loads_and_other_saves_see_whole_checkpoints() {
    let scratch = Scratch::new();
    let index = &scratch.index();
    save(0, index).unwrap();
    std::thread::scope(|scope| {
        let savers = [0, 100].map(|first| {
            scope.spawn(move || (first..first + 15).for_each(|number| save(number, index).unwrap()))
        });
        while !savers.iter().all(|saver| saver.is_finished()) {
            number_at(index);
        }
    });
    assert_eq!(
        names_in(scratch.folder.path()),
        usual_names(numbered(number_at(index)).0.len())
    );
}
