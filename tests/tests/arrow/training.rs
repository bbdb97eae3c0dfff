//! `Reader::padded`, `Reader::shard`, and decoding on several threads.

use std::fmt::Debug;
use std::path::Path;
use std::sync::{Arc, mpsc};

use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{ArrayRef, Int64Array, ListArray};
use extype::arrow::{Columns, Reader};
use extype::{ErrorKind, ExtensionType, Field, Pad, Padder, Result, Tensor, batch};
use extype_tests::alloc::allocations;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tempfile::{NamedTempFile, TempDir, tempdir};

use crate::shuffle::{FORMATS, Format, counting, write_groups};
use crate::types::*;

pub fn pool(threads: usize) -> ThreadPool {
    let builder = ThreadPoolBuilder::new().num_threads(threads);
    builder.build().unwrap()
}

fn two_files<T: Field>(format: Format, rows: &[T]) -> TempDir {
    let folder = tempdir().unwrap();
    let columns = Columns::new(&extype::infer_spec(rows).unwrap()).unwrap();
    let (first, second) = rows.split_at(rows.len() / 3);
    write_groups(&folder.path().join("a"), format, 7, &columns, first);
    write_groups(&folder.path().join("b"), format, 7, &columns, second);
    folder
}

/// Compares both routes in several orders and sizes. Gives how many batches were good, and how many bad.
#[track_caller]
fn compare<T: Field + PartialEq + Debug>(
    open: impl Fn() -> Reader<'static, T>,
    padder: &Padder,
) -> [usize; 2] {
    let shown = |batch: Result<_>| batch.map_err(|error| (error.kind(), error.to_string()));
    let mut counts = [0; 2];
    for (size, buffer) in [(1, None), (4, None), (4, Some(10)), (9, Some(2))] {
        let reader = || buffer.map_or_else(&open, |rows| open().shuffle(rows, 5));
        let by_rows = batch::batches(reader().rows().unwrap(), size).padded(padder.clone());
        let direct = reader().batch_size(size).padded(padder.clone()).unwrap();
        let direct = Vec::from_iter(direct.map(shown));
        assert_eq!(direct, Vec::from_iter(by_rows.map(shown)));
        for batch in direct {
            counts[usize::from(batch.is_err())] += 1;
        }
    }
    counts
}

fn open<T: Field>(path: &Path) -> impl Fn() -> Reader<'static, T> {
    move || Reader::open(path).unwrap()
}

fn along_seq() -> Padder {
    Padder::new().pad("seq", Pad::right())
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Utterance {
    #[extype(dims(batch, seq))]
    tokens: Tokens,
    #[extype(shape = [batch @ .., frames, 2], pad = -1.0)]
    sound: Option<Tensor<f32>>,
    #[extype(shape = [batch @ .., seq])]
    words: Tensor<String>,
    #[extype(shape = [batch @ ..], values = 0..100)]
    label: Tensor<u8>,
    language: String,
}

/// The language changes at row 20, and the sound ends at row 30.
fn utterance(row: usize) -> Utterance {
    let sound = Vec::from_iter((0..row % 3 * 2).map(|at| (row + at) as f32));
    Utterance::new(
        tokens(row % 5),
        (row < 30).then(|| Tensor::from_vec(sound, [row % 3, 2]).unwrap()),
        (0..row % 5).map(|at| format!("{row}.{at}")).collect(),
        Tensor::scalar(row as u8),
        if row < 20 { "en" } else { "de" }.into(),
    )
    .unwrap()
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct TimeMajor {
    #[extype(shape = [seq, batch @ ..])]
    steps: Tensor<i64>,
    #[extype(len = batch)]
    names: Vec<String>,
}

#[test]
fn padded_batches_are_those_of_the_rows() {
    let padders = [
        Padder::new().pad_all(Pad::right()),
        (Padder::new().pad("seq", Pad::left().multiple_of(4)))
            .pad("frames", Pad::right())
            .fill("tokens.ids", 9),
        along_seq(),
    ];
    for format in FORMATS {
        let folder = two_files(format, &Vec::from_iter((0..40).map(utterance)));
        for padder in &padders {
            let [good, bad] = compare(open::<Utterance>(folder.path()), padder);
            assert!(good > 40 && bad > 0, "{good}, {bad}");
        }
        let misspelled = Padder::new().pad("sequence", Pad::right());
        assert_eq!(compare(open::<Utterance>(folder.path()), &misspelled)[0], 0);

        let row = |row: i64| TimeMajor::new((0..row % 4).collect(), vec![row.to_string()]).unwrap();
        let folder = two_files(format, &Vec::from_iter((0..20).map(row)));
        assert_eq!(
            compare(open::<TimeMajor>(folder.path()), &along_seq())[1],
            0
        );
    }
}

/// Lists as other tools write them.
fn lists_file(columns: [(&'static str, Vec<Vec<i64>>); 2]) -> NamedTempFile {
    let lists = |rows: Vec<Vec<i64>>| -> ArrayRef {
        let rows = rows.into_iter().map(|row| Some(row.into_iter().map(Some)));
        Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(rows))
    };
    let file = NamedTempFile::new().unwrap();
    let columns = columns.map(|(name, rows)| (name, lists(rows)));
    write_table(file.path(), &table(columns), Stored::Ipc);
    file
}

#[derive(Clone, Debug, ExtensionType)]
struct Tagged<T: extype::Element> {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<T>,
    #[extype(shape = [batch @ .., seq])]
    tags: Tensor<i64>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Pointing {
    #[extype(shape = [batch @ .., seq], values = 0..seq)]
    ids: Tensor<i64>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Bounded {
    #[extype(shape = [batch @ .., seq], values = 0..3)]
    ids: Tensor<i64>,
}

#[derive(Clone, Debug, ExtensionType)]
#[extype(validate = Self::has_a_zero)]
struct Validated {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
}

impl Validated {
    fn has_a_zero(&self) -> Result<(), &'static str> {
        let has_one = self.ids.as_slice().contains(&0);
        has_one.then_some(()).ok_or("no zero")
    }
}

#[test]
fn padding_hides_no_fault_of_a_row() {
    /// The second row is a good one of the third's shape, and the first makes the batch longer.
    #[track_caller]
    fn refuses_third<T: Field + PartialEq + Debug>(ids: [i64; 2], tags: usize, casts: bool) {
        let file = lists_file([
            ("ids", vec![vec![0; 5], vec![0, 1], ids.into()]),
            ("tags", vec![vec![0; 5], vec![0; 2], vec![0; tags]]),
        ]);
        let plain = open::<T>(file.path());
        let reader = || if casts { plain().cast() } else { plain() };
        assert_eq!(compare(reader, &along_seq()), [2, 4]);
        let error = reader().padded(along_seq()).unwrap().next().unwrap();
        assert!(error.unwrap_err().to_string().contains(": row 2: "));
    }
    refuses_third::<Tagged<i64>>([0, 1], 3, false);
    refuses_third::<Tagged<u8>>([0, 256], 2, true);
    refuses_third::<Pointing>([0, 2], 2, false);
    refuses_third::<Bounded>([0, 3], 2, false);
    refuses_third::<Validated>([1, 1], 2, false);
}

#[derive(Clone, Debug, ExtensionType)]
struct Limited {
    #[extype(shape = [batch @ .., seq @ ..={self.most}])]
    ids: Tensor<i32>,
    most: usize,
}

#[test]
fn nulls_and_changing_statics_are_seen_in_every_row() {
    let mut ids = vec![Some(vec![Some(1), Some(2)]); 12];
    (ids[1], ids[6]) = (None, Some(vec![Some(1), None]));
    let ids = ListArray::from_iter_primitive::<Int32Type, _, _>(ids);
    let most = Int64Array::from_iter_values((0..12).map(|row| if row < 9 { 2 } else { 1 }));
    let file = NamedTempFile::new().unwrap();
    let columns = [("ids", Arc::new(ids) as ArrayRef), ("most", Arc::new(most))];
    write_table(file.path(), &table(columns), Stored::Ipc);
    let [good, bad] = compare(open::<Limited>(file.path()), &along_seq());
    assert!(good >= 7 && bad >= 8, "{good}, {bad}");
}

#[test]
fn no_value_is_made_for_each_row() {
    #[derive(Clone, Debug, ExtensionType)]
    struct Named {
        #[extype(shape = [batch @ .., seq])]
        ids: Tensor<i64>,
        /// Each value would allocate it.
        name: String,
    }
    let row = |row: i64| Named::new((0..row % 4).collect(), "name".into()).unwrap();
    let file = NamedTempFile::new().unwrap();
    let rows = Vec::from_iter((0..4096).map(row));
    let columns = Columns::declared().unwrap();
    write_groups(file.path(), Format::IpcFile, 1024, &columns, &rows);
    let batches = open::<Named>(file.path())().padded(along_seq()).unwrap();
    assert!(allocations(|| assert_eq!(batches.flatten().count(), 4)) < 1024);
}

fn numbers(reader: Reader<'static, Tensor<i64>>) -> Vec<Result<i64, String>> {
    let number = |row: Tensor<i64>| row.as_slice()[0];
    let rows = reader.rows().unwrap();
    Vec::from_iter(rows.map(|row| row.map(number).map_err(|error| error.to_string())))
}

#[test]
fn rows_and_errors_come_in_one_order_on_any_number_of_threads() {
    for format in FORMATS {
        let folder = counting(format, 3, 2000, 90);
        let damaged = folder.path().join("1");
        let mut bytes = std::fs::read(&damaged).unwrap();
        bytes[4000..6000].fill(0xFF);
        std::fs::write(damaged, bytes).unwrap();
        let read = || numbers(open(folder.path())().shuffle(200, 3));
        let alone = pool(1).install(read);
        assert!(alone.iter().flatten().count() >= 4000);
        assert!(alone.iter().any(Result::is_err), "{format:?}");
        for threads in [2, 2, 5] {
            assert_eq!(pool(threads).install(read), alone, "{format:?}");
        }
    }
}

#[test]
fn a_read_needs_no_other_thread_and_may_be_dropped_at_any_time() {
    let folder = counting(Format::Parquet, 2, 500, 20);
    let reader = || open::<Tensor<i64>>(folder.path())().shuffle(100, 1);
    let pool = pool(2);
    let (release, released) = mpsc::channel::<()>();
    let (begin, begun) = mpsc::channel();
    pool.spawn(move || {
        begin.send(()).unwrap();
        _ = released.recv();
    });
    begun.recv().unwrap();
    let read = || {
        for rows in [0, 1, 150, 1000] {
            assert_eq!(reader().rows().unwrap().take(rows).flatten().count(), rows);
        }
    };
    pool.install(read);
    drop(release);
    pool.install(read);
}

#[test]
fn workers_read_each_row_once() {
    for format in FORMATS {
        for (files, workers) in [(1, 1), (1, 3), (2, 8), (5, 2), (3, 20)] {
            let folder = counting(format, files, 20, 5);
            let share = |worker| open(folder.path())().shard(worker, workers);
            let mut all = Vec::new();
            for worker in 0..workers {
                let stored = numbers(share(worker));
                let mut shuffled = numbers(share(worker).shuffle(8, worker as u64));
                shuffled.sort_unstable();
                assert_eq!(shuffled, stored);
                let batches = share(worker).batch_size(3).batches().unwrap();
                let rows: usize = batches.map(|batch| batch.unwrap().len()).sum();
                assert_eq!(rows, stored.len());
                if workers == 8 && !matches!(format, Format::IpcStream) {
                    assert_eq!(rows, 5);
                }
                all.extend(stored.into_iter().map(Result::unwrap));
            }
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(0..files as i64 * 20), "{format:?}");
        }
    }
}

#[test]
fn a_workers_error_has_the_rows_number_in_its_file() {
    let file = NamedTempFile::new().unwrap();
    let rows = Vec::from_iter((0..8).map(|row| (row != 6).then_some(row as i64)));
    let columns = Columns::declared().unwrap();
    write_groups(file.path(), Format::Parquet, 2, &columns, &rows);
    let share = numbers(open(file.path())().shard(1, 2));
    assert!(
        matches!(&share[..], [Ok(2), Ok(3), Err(error), Ok(7)] if error.contains(": row 6: ")),
        "{share:?}"
    );
}

#[test]
fn a_share_that_cannot_be_is_refused() {
    let folder = counting(Format::Parquet, 1, 2, 1);
    let files = open::<Tensor<i64>>(folder.path());
    for (reader, phrase) in [
        (files().shard(2, 2), "workers, 2, found 2"),
        (files().shard(0, 0), "workers, 0, found 0"),
        (Reader::ipc_stream(std::io::empty()).shard(0, 2), "no file"),
    ] {
        assert_says(&reader.rows().unwrap_err(), ErrorKind::Invalid, &[phrase]);
    }
}
