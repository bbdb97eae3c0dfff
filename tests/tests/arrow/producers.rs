//! Files that other tools wrote. tests/python/data/make_fixtures.py makes them.

use std::fs;
use std::path::{Path, PathBuf};

use extype::arrow::Reader;
use extype::{ErrorKind, ExtensionType, Field, Tensor};
use tempfile::{TempDir, tempdir};

use crate::types::*;

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "fixtures/arrow/producers", name]
        .iter()
        .collect()
}

fn copy_of(name: &str) -> TempDir {
    fn copy(from: &Path, to: &Path) {
        if from.is_file() {
            fs::copy(from, to).unwrap();
            return;
        }
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy(&entry.path(), &to.join(entry.file_name()));
        }
    }
    let folder = tempdir().unwrap();
    copy(&fixture(name), folder.path());
    folder
}

fn first_batch<T: Field>(name: &str) -> extype::Result<T> {
    Reader::open(fixture(name))?.batches()?.next().unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
struct ChannelsLast {
    #[extype(shape = [batch @ .., h, w, 3])]
    x: Tensor<u8>,
}

#[test]
fn rays_tensors_have_the_shape_that_their_column_states() {
    #[derive(Clone, Debug, ExtensionType)]
    struct ChannelsFirst {
        #[extype(shape = [batch @ .., 3, 2, 4])]
        x: Tensor<u8>,
    }
    let pixels = Tensor::from_vec((0..48u8).collect(), [2, 2, 4, 3]).unwrap();
    let second = extype::batch::index(&pixels, 1).unwrap();
    for name in ["ray-v1.parquet", "ray-v2.parquet"] {
        assert_eq!(column::<Tensor<u8>>(fixture(name)).unwrap()[1], second);
        assert_eq!(first_batch::<ChannelsLast>(name).unwrap().x(), &pixels);
        for error in [
            read::<ChannelsFirst>(fixture(name)).err(),
            first_batch::<ChannelsFirst>(name).err(),
        ] {
            let error = error.unwrap();
            assert_eq!(
                (error.kind(), &*error.path().to_string()),
                (ErrorKind::Shape, "x")
            );
        }
    }
    let rows = read::<ChannelsLast>(fixture("ray-variable.parquet")).unwrap();
    assert_eq!(rows[0].x().dims(), [2, 4, 3]);
    assert_eq!(rows[1].x(), &extype::batch::slice(&second, 0..1).unwrap());
    assert!(read::<ChannelsFirst>(fixture("ray-variable.parquet")).is_err());
}

#[test]
fn a_shape_that_is_pickled_is_not_guessed() {
    let error = read::<ChannelsLast>(fixture("pyarrow-pickled-shape.parquet")).unwrap_err();
    assert_says(&error, ErrorKind::Format, &["pickled", "Ray"]);
}

#[test]
fn an_overwritten_delta_table_is_refused_until_it_is_vacuumed() {
    let table = copy_of("delta-overwritten");
    let partition = table.path().join("site=a%20b");
    let mut files = fs::read_dir(&partition)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let old = files
        .find(|file| column::<i64>(file).unwrap() == [1, 2])
        .unwrap();
    for folder in [table.path(), &partition] {
        let error = column::<i64>(folder).unwrap_err();
        assert_says(
            &error,
            ErrorKind::Format,
            &["_delta_log: ", old.file_name().unwrap().to_str().unwrap()],
        );
    }
    fs::remove_file(old).unwrap();
    assert_eq!(column::<i64>(table.path()).unwrap(), [9]);
    assert_eq!(column::<i64>(&partition).unwrap(), [9]);
}

#[test]
fn a_delta_table_that_was_appended_to_reads_from_its_checkpoint() {
    let table = copy_of("delta-checkpoint");
    let mut numbers = column::<i64>(table.path()).unwrap();
    numbers.sort_unstable();
    assert_eq!(numbers, [1, 2, 3]);

    let checkpoint = table
        .path()
        .join("_delta_log/00000000000000000001.checkpoint.parquet");
    fs::write(&checkpoint, "PAR1").unwrap();
    assert_says(
        &column::<i64>(table.path()).unwrap_err(),
        ErrorKind::Format,
        &["checkpoint.parquet: "],
    );
    fs::remove_file(checkpoint).unwrap();
    let error = column::<i64>(table.path()).unwrap_err();
    assert_says(
        &error,
        ErrorKind::Format,
        &["expected version 0 of the Delta log, found 1"],
    );
}

#[test]
fn a_saved_data_set_is_the_files_that_its_state_lists() {
    let saved = fixture("datasets-saved");
    let names = fs::read_dir(saved.join("train"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    assert_eq!(
        names
            .filter(|name| name.to_str().unwrap().starts_with("cache-"))
            .count(),
        1
    );
    assert_eq!(column::<i64>(saved.join("train")).unwrap(), [1, 2]);
    assert_eq!(column::<i64>(saved.join("test")).unwrap(), [3]);

    let advice = "give the files of one to `Reader::open_files`, or open one by its path, such as";
    let advice = format!("{advice} {}", saved.join("test").display());
    let message = format!(
        "{}: expected one split, found test, train; {advice}",
        saved.display()
    );
    assert_fails(column::<i64>(&saved), ErrorKind::Invalid, &message);

    let copy = copy_of("datasets-saved");
    fs::remove_dir_all(copy.path().join("test")).unwrap();
    assert_eq!(column::<i64>(copy.path()).unwrap(), [1, 2]);
    fs::remove_file(copy.path().join("train/data-00001-of-00002.arrow")).unwrap();
    assert_says(
        &column::<i64>(copy.path()).unwrap_err(),
        ErrorKind::NotFound,
        &["data-00001-of-00002.arrow"],
    );
}

#[test]
fn an_image_of_datasets_is_its_bytes() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Encoded<B: Field> {
        bytes: B,
    }
    #[derive(Clone, Debug, ExtensionType)]
    struct Example<B: Field> {
        image: Encoded<B>,
        grid: Tensor<i32>,
    }
    let path = fixture("datasets-image.parquet");
    assert_eq!(
        read::<Example<Vec<u8>>>(&path).unwrap()[0].image().bytes(),
        b"\x89PNG"
    );
    let example = read::<Example<Tensor<u8>>>(&path).unwrap().remove(0);
    assert_eq!(example.image().bytes(), &Tensor::from(*b"\x89PNG"));
    assert_eq!(example.grid(), &Tensor::from([[0, 1, 2], [3, 4, 5]]));
}

#[test]
fn times_are_their_integers_and_binary_is_bytes() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Event {
        day: Tensor<i32>,
        time: u64,
        moment: Tensor<i64>,
        #[extype(default = 2_000_000)]
        wait: i64,
        blob: Tensor<u8>,
        blobs: Vec<Vec<u8>>,
    }
    const MICRO: u64 = 1_000_000;
    const NANO: u64 = 1_000_000_000;
    for (name, time_unit) in [
        ("pandas.parquet", MICRO),
        ("duckdb.parquet", MICRO),
        ("polars.parquet", NANO),
        ("polars.arrow", NANO),
    ] {
        let expected = EventFields {
            day: Tensor::scalar(19_675),
            time: 80_000 * time_unit,
            moment: Tensor::scalar(1_700_000_000_000_000),
            wait: 2_000_000,
            blob: Tensor::from(*b"\x89PNG"),
            blobs: vec![b"ab".into(), vec![]],
        };
        assert_eq!(
            read::<Event>(fixture(name)).unwrap(),
            [expected.build().unwrap()],
            "{name}"
        );
    }
}

#[test]
fn an_int96_timestamp_does_not_wrap_around() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Id {
        id: i64,
    }
    assert_eq!(
        column::<i64>(fixture("pyarrow-int96.parquet")).unwrap(),
        [1_700_000_000_000_000_000]
    );
    let far = fixture("pyarrow-int96-far.parquet");
    assert_says(
        &column::<i64>(&far).unwrap_err(),
        ErrorKind::Limit,
        &["INT96 timestamps of \"x\""],
    );
    assert_eq!(read::<Id>(&far).unwrap(), [Id::new(7).unwrap()]);
}

#[test]
fn a_page_is_held_to_its_checksum() {
    const ELEMENT: i64 = 0x0102_0304_0506_0708;
    let whole = fixture("pyarrow-checksums.parquet");
    assert_eq!(column::<i64>(&whole).unwrap(), [ELEMENT]);

    let mut bytes = fs::read(whole).unwrap();
    let start = bytes
        .windows(8)
        .position(|bytes| bytes == ELEMENT.to_le_bytes());
    bytes[start.unwrap()] ^= 1;
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), bytes).unwrap();
    assert_says(
        &column::<i64>(file.path()).unwrap_err(),
        ErrorKind::Format,
        &["checksum"],
    );
    let files = extype::arrow::DataFile::list(file.path()).unwrap();
    assert!(files[0].record_batches().next().unwrap().is_err());
}
