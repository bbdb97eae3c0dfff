//! `Reader::shuffle`: each row once, well mixed, the same for a seed, and in bounded memory.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{
    ArrayRef, DictionaryArray, Int32Array, Int64Array, LargeStringArray, StringArray,
};
use extype::arrow::{Columns, Reader, WriteOptions};
use extype::{ExtensionType, Field, RaggedTensor, Result, SparseTensor, Tensor, batch};
use extype_tests::alloc::measure;
use tempfile::{TempDir, tempdir};

use crate::training::pool;
use crate::types::*;

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Parquet,
    IpcFile,
    IpcStream,
}

pub const FORMATS: [Format; 3] = [Format::Parquet, Format::IpcFile, Format::IpcStream];

/// Each row group or record batch has `group` rows.
pub fn write_groups<T: Field>(
    path: &Path,
    format: Format,
    group: usize,
    columns: &Columns<T>,
    rows: &[T],
) {
    let options = WriteOptions::new().batch_size(group).row_group_bytes(1);
    let writer = match format {
        Format::Parquet => options.parquet(path, columns),
        Format::IpcFile => options.ipc_file(path, columns),
        Format::IpcStream => options.ipc_stream(File::create(path).unwrap(), columns),
    };
    write_all(writer.unwrap(), rows);
}

/// Files named by their numbers, whose rows count up from 0.
pub fn counting(format: Format, files: usize, file_rows: usize, group: usize) -> TempDir {
    let folder = tempdir().unwrap();
    let columns = Columns::new(&extype::spec_of(&Tensor::scalar(0i64))).unwrap();
    for file in 0..files {
        let rows = Vec::from_iter(
            (0..file_rows).map(|row| Tensor::scalar((file * file_rows + row) as i64)),
        );
        write_groups(
            &folder.path().join(file.to_string()),
            format,
            group,
            &columns,
            &rows,
        );
    }
    folder
}

fn shuffled<T: Field>(folder: &TempDir, rows: usize, seed: u64) -> Reader<'static, T> {
    Reader::open(folder.path()).unwrap().shuffle(rows, seed)
}

fn numbers(values: impl Iterator<Item = Result<Tensor<i64>>>) -> Vec<i64> {
    values
        .flat_map(|value| value.unwrap().as_slice().to_vec())
        .collect()
}

fn order(folder: &TempDir, rows: usize, seed: u64) -> Vec<i64> {
    numbers(shuffled(folder, rows, seed).rows().unwrap())
}

fn sorted(mut numbers: Vec<i64>) -> Vec<i64> {
    numbers.sort_unstable();
    numbers
}

/// How many files or groups of `size` rows the numbers come from.
fn sources(numbers: &[i64], size: i64) -> usize {
    BTreeSet::from_iter(numbers.iter().map(|number| number / size)).len()
}

#[test]
fn each_row_comes_once_whatever_the_sizes() {
    for format in FORMATS {
        for (files, file_rows, group) in
            [(1, 0, 1), (1, 1, 1), (1, 101, 7), (3, 40, 40), (45, 5, 2)]
        {
            let folder = counting(format, files, file_rows, group);
            let all = Vec::from_iter(0..(files * file_rows) as i64);
            for buffer in [1, 2, 9, 100, usize::MAX] {
                assert_eq!(
                    sorted(order(&folder, buffer, 3)),
                    all,
                    "{format:?}, {files} files, {buffer}"
                );
                for size in [1, 8, usize::MAX] {
                    let batches: Vec<_> = shuffled(&folder, buffer, 3)
                        .batch_size(size)
                        .batches()
                        .unwrap()
                        .collect();
                    assert_eq!(
                        batches.len(),
                        all.len().div_ceil(size),
                        "only the last batch is short"
                    );
                    assert_eq!(sorted(numbers(batches.into_iter())), all);
                }
            }
        }
    }
}

#[test]
fn a_seed_gives_one_order_everywhere() {
    let expected = [
        22, 16, 6, 17, 7, 8, 11, 23, 9, 19, 20, 12, 2, 18, 21, 4, 0, 5, 10, 14, 13, 1, 3, 15,
    ];
    for format in [Format::Parquet, Format::IpcFile] {
        let folder = counting(format, 3, 8, 3);
        assert_eq!(order(&folder, 12, 2024), expected);
        assert_ne!(order(&folder, 12, 2025), expected);
        for threads in [1, 3] {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            let batches = shuffled(&folder, 12, 2024).batch_size(4).batches().unwrap();
            assert_eq!(pool.install(|| numbers(batches)), expected);
        }
    }
}

#[test]
fn a_small_buffer_mixes_files_that_are_far_larger() {
    for format in FORMATS {
        let folder = counting(format, 6, 600, 600);
        for stretch in order(&folder, 48, 1).chunks(48) {
            assert_eq!(sources(stretch, 600), 6, "{format:?}");
        }
    }
}

#[test]
fn it_mixes_the_row_groups_of_one_file_and_the_rows_of_each() {
    for format in [Format::Parquet, Format::IpcFile] {
        let folder = counting(format, 1, 4000, 100);
        let mut first_groups = BTreeSet::new();
        for seed in 0..12 {
            let order = order(&folder, 200, seed);
            assert!(order.chunks(200).all(|stretch| sources(stretch, 100) >= 8));
            first_groups.extend(order[..200].iter().map(|number| number / 100));
            // A buffer of 200 holds 25 adjacent rows of each group, so 1 pair in 200 follows on by chance.
            let following = order
                .windows(2)
                .filter(|pair| pair[1] == pair[0] + 1)
                .count();
            assert!(following < 40, "{following}");
        }
        assert!(first_groups.len() >= 33, "{first_groups:?}");
    }
}

#[test]
fn any_file_may_come_at_any_time() {
    // More files than are open at once.
    let folder = counting(Format::IpcFile, 100, 4, 2);
    let mut early = [0; 4];
    for seed in 0..20 {
        order(&folder, 16, seed)[..100]
            .iter()
            .for_each(|number| early[*number as usize / 100] += 1);
    }
    assert!(
        early.iter().all(|count| (400..600).contains(count)),
        "{early:?}"
    );
}

#[test]
fn a_buffer_that_holds_all_gives_each_order_alike() {
    let folder = counting(Format::IpcFile, 1, 3, 3);
    let orders = Vec::from_iter((0..1200).map(|seed| order(&folder, 3, seed)));
    let distinct = BTreeSet::from_iter(&orders);
    let counts = Vec::from_iter(
        distinct
            .iter()
            .map(|&one| orders.iter().filter(|&other| other == one).count()),
    );
    assert!(
        counts.len() == 6 && counts.iter().all(|count| (160..240).contains(count)),
        "{counts:?}"
    );
}

#[test]
fn a_stream_is_mixed_within_its_buffer() {
    let bytes = fs::read(counting(Format::IpcStream, 1, 100, 30).path().join("0")).unwrap();
    let order = numbers(
        Reader::ipc_stream(&bytes[..])
            .shuffle(50, 1)
            .rows()
            .unwrap(),
    );
    assert!(!order[..50].is_sorted());
    assert_eq!(sorted(order[..50].to_vec()), Vec::from_iter(0..50));
    assert_eq!(sorted(order), Vec::from_iter(0..100));
}

/// The batches are the rows, stacked.
#[track_caller]
fn assert_batches_are_rows<T: Field + PartialEq + std::fmt::Debug>(folder: &TempDir) -> Vec<T> {
    let rows: Vec<T> = shuffled(folder, 24, 5)
        .cast()
        .rows()
        .unwrap()
        .map(Result::unwrap)
        .collect();
    let batches = shuffled::<T>(folder, 24, 5)
        .cast()
        .batch_size(8)
        .batches()
        .unwrap();
    let expected = rows.chunks(8).map(|rows| batch::stack(rows).unwrap());
    assert_eq!(
        Vec::from_iter(batches.map(Result::unwrap)),
        Vec::from_iter(expected)
    );
    rows
}

#[test]
fn the_columns_of_a_row_stay_together() {
    let alike = |id: i64| {
        let hits = SparseTensor::new([[id % 3]], Tensor::from([id]), [3]).unwrap();
        let mut fields = everything(4).into_fields();
        fields.image = image(id);
        (fields.build().unwrap(), hits)
    };
    for format in FORMATS {
        let folder = tempdir().unwrap();
        let path = folder.path().join("data");
        let rows = Vec::from_iter((0..30).map(everything));
        write_groups(&path, format, 4, &Columns::declared().unwrap(), &rows);
        let mut found: Vec<Everything> = shuffled(&folder, 9, 1)
            .rows()
            .unwrap()
            .map(Result::unwrap)
            .collect();
        found.sort_by_key(|row| row.image().id().as_slice()[0]);
        assert_eq!(found, rows);

        write_groups(
            &path,
            format,
            4,
            &Columns::declared().unwrap(),
            &Vec::from_iter((0..30).map(alike)),
        );
        for row in assert_batches_are_rows::<(Everything, SparseTensor<i64>)>(&folder) {
            assert_eq!(row, alike(row.1.values().as_slice()[0]));
        }
    }
}

#[test]
fn bits_lists_and_nulls_follow_their_rows() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Row {
        #[extype(shape = [batch @ .., 3, 3])]
        bits: Tensor<bool>,
        #[extype(shape = [batch @ .., _, _])]
        lines: RaggedTensor<String>,
        #[extype(shape = [batch @ ..])]
        gaps: Vec<Option<Tensor<u16>>>,
    }
    let row = |id: u16| {
        let bits =
            Tensor::from_vec((0..9).map(|bit| id >> bit & 1 == 1).collect(), [3, 3]).unwrap();
        let lines =
            (0..id % 4).map(|length| vec![format!("a long line of row {id}"); length.into()]);
        Row::new(
            bits,
            RaggedTensor::from_rows(lines).unwrap(),
            vec![None, Some(Tensor::scalar(id))],
        )
        .unwrap()
    };
    let columns = Columns::declared().unwrap();
    for format in FORMATS {
        for columns in [columns.clone(), columns.clone().portable().unwrap()] {
            let folder = tempdir().unwrap();
            write_groups(
                &folder.path().join("data"),
                format,
                11,
                &columns,
                &Vec::from_iter((0..70).map(row)),
            );
            for found in assert_batches_are_rows::<Row>(&folder) {
                assert_eq!(found, row(found.gaps()[1].as_ref().unwrap().as_slice()[0]));
            }
        }
    }
}

#[test]
fn files_that_store_their_rows_in_other_types_share_batches() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Row {
        id: Tensor<i64>,
        word: Tensor<String>,
        site: Tensor<u8>,
    }
    let folder = tempdir().unwrap();
    for file in 0..5 {
        let ids = file * 100..(file + 1) * 100;
        let words = Vec::from_iter(ids.clone().map(|id| id.to_string()));
        // The two dictionaries together would outgrow their keys.
        let words: ArrayRef = match file {
            0 | 1 => Arc::new(DictionaryArray::<Int8Type>::from_iter(
                words.iter().map(String::as_str),
            )),
            2 => Arc::new(LargeStringArray::from(words)),
            _ => Arc::new(StringArray::from(words)),
        };
        let ids: ArrayRef = match file {
            3 => Arc::new(Int32Array::from_iter_values(ids)),
            _ => Arc::new(Int64Array::from_iter_values(ids.map(i64::from))),
        };
        let site = folder.path().join(format!("site={file}"));
        fs::create_dir(&site).unwrap();
        let stored = if file == 4 {
            Stored::Parquet
        } else {
            Stored::Ipc
        };
        write_table(
            &site.join("data"),
            &table([("id", ids), ("word", words)]),
            stored,
        );
    }
    let row = |id: i64| {
        Row::new(
            Tensor::scalar(id),
            Tensor::scalar(id.to_string()),
            Tensor::scalar((id / 100) as u8),
        )
    };
    let mut rows = assert_batches_are_rows::<Row>(&folder);
    rows.sort_by_key(|row| row.id().as_slice()[0]);
    assert_eq!(rows, (0..500).map(row).collect::<Result<Vec<_>>>().unwrap());
}

#[test]
fn a_type_that_is_always_a_batch_is_shuffled_too() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Four {
        #[extype(shape = [4..=4])]
        value: Tensor<i64>,
    }
    let folder = counting(Format::Parquet, 2, 10, 5);
    let paths = ["0", "1"].map(|name| folder.path().join(name));
    let batches = Reader::<Four>::open_files(paths)
        .unwrap()
        .shuffle(8, 1)
        .batch_size(4)
        .batches()
        .unwrap();
    assert_eq!(
        numbers(batches.map(|four| Ok(four?.value().clone()))),
        order(&folder, 8, 1)
    );
}

#[test]
fn rows_without_columns_are_counted() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Absent {
        #[extype(default)]
        other: u8,
    }
    for format in FORMATS {
        let folder = counting(format, 2, 10, 4);
        assert_eq!(
            shuffled::<Absent>(&folder, 8, 1)
                .rows()
                .unwrap()
                .map(Result::unwrap)
                .count(),
            20
        );
        let batches = shuffled::<Absent>(&folder, 8, 1)
            .batch_size(4)
            .batches()
            .unwrap();
        assert_eq!(batches.map(Result::unwrap).count(), 5);
    }
}

#[test]
fn memory_follows_the_buffer_and_not_the_data_set() {
    const ROW_BYTES: usize = 4096;
    const GROUP: usize = 16;
    let row = |number: usize| {
        Tensor::from(Vec::from_iter(
            (0..ROW_BYTES / 8).map(|at| (number + at % 2) as f64),
        ))
    };
    let columns = Columns::<Tensor<f64>>::new(&extype::spec_of(&row(0))).unwrap();
    for format in FORMATS {
        let folder = tempdir().unwrap();
        let paths = Vec::from_iter((0..400).map(|file| folder.path().join(file.to_string())));
        write_groups(
            &paths[0],
            format,
            GROUP,
            &columns,
            &Vec::from_iter((0..2 * GROUP).map(row)),
        );
        for path in &paths[1..] {
            fs::copy(&paths[0], path).unwrap();
        }

        let peak = |buffer: usize| {
            let reader = || {
                Reader::<Tensor<f64>>::open_files(&paths)
                    .unwrap()
                    .shuffle(buffer, 1)
            };
            let (rows, by_rows) = measure(|| reader().rows().unwrap().flatten().count());
            let (_, by_batches) =
                measure(|| reader().batch_size(24).batches().unwrap().flatten().count());
            assert_eq!(rows, paths.len() * 2 * GROUP);
            by_rows.peak.max(by_batches.peak)
        };
        // The data set has 12,800 rows. Each of the 8 groups being read holds itself, and in Parquet its pages.
        for buffer in [256, 2048] {
            // Only this thread's memory is counted.
            let rows_held = pool(1).install(|| peak(buffer)) / ROW_BYTES;
            assert!(
                rows_held <= buffer + buffer / 10 + 8 * 3 * GROUP,
                "{format:?}: {rows_held} rows for {buffer}"
            );
        }
    }
}
