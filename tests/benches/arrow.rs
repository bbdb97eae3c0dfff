//! Arrow and Parquet, as ratios within one run: `cargo bench -p extype-tests --features arrow --bench arrow`.
//!
//! `-- ratios` runs only the cases in Rust, and `-- training` only the one beside `arrow_training.py`.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use cpu_time::ProcessTime;
use extype::arrow::{self, Columns, Reader, Writer};
use extype::{ExtensionType, Field, Pad, Padder, Padding, Tensor, batch};
use extype_tests::alloc::{Counting, measure};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const BATCH: usize = 1024;

#[derive(Clone, Debug, ExtensionType)]
struct Embedded {
    #[extype(shape = [batch @ ..])]
    id: Tensor<i64>,
    #[extype(shape = [batch @ .., 64])]
    vector: Tensor<f32>,
}

/// Everything that costs more than a pointer: variable shapes, bools and a static.
#[derive(Clone, Debug, ExtensionType)]
struct Tokens {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i64>,
    #[extype(shape = [batch @ .., seq])]
    mask: Tensor<bool>,
    language: String,
}

const PIXELS: usize = 128 * 128 * 3;

#[derive(Clone, Debug, ExtensionType)]
struct Photos {
    #[extype(shape = [batch @ .., 128, 128, 3])]
    pixels: Tensor<u8>,
}

fn photos(first: usize, rows: usize) -> Photos {
    let pixels = (first * PIXELS..(first + rows) * PIXELS)
        .map(|at| noise(at) as u8)
        .collect();
    Photos::new(Tensor::from_vec(pixels, [rows, 128, 128, 3]).unwrap()).unwrap()
}

fn mebibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

fn noise(at: usize) -> usize {
    at.wrapping_mul(0x9E37_79B9) >> 8
}

fn embedded(first: usize, rows: usize) -> Embedded {
    let vector = (first * 64..(first + rows) * 64)
        .map(|at| (noise(at) % 1_000_003) as f32)
        .collect();
    Embedded::new(
        (first as i64..).take(rows).collect(),
        Tensor::from_vec(vector, [rows, 64]).unwrap(),
    )
    .unwrap()
}

fn tokens(first: usize, rows: usize) -> Tokens {
    let ids = (first * 64..(first + rows) * 64)
        .map(|at| (noise(at) % 30_000) as i64)
        .collect();
    let ids = Tensor::from_vec(ids, [rows, 64]).unwrap();
    Tokens::new(ids.clone(), ids.map(|id| id % 7 > 0), "en".into()).unwrap()
}

/// Prints the best time of each side. They take turns, so that a busy machine slows both.
fn compare(what: &str, goal: &str, calls: u32, mut sides: [&mut dyn FnMut(); 2]) {
    let mut best = [f64::MAX; 2];
    for _ in 0..15 {
        for (side, best) in sides.iter_mut().zip(&mut best) {
            let start = Instant::now();
            (0..calls).for_each(|_| side());
            *best = best.min(start.elapsed().as_secs_f64() * 1e6 / f64::from(calls));
        }
    }
    println!(
        "| {what} | {:.1} µs | {:.1} µs | {:.2} | {goal} |",
        best[0],
        best[1],
        best[0] / best[1]
    );
}

fn write<T: Field>(path: &Path, batches: usize, make: fn(usize, usize) -> T) {
    let mut writer = Writer::parquet(path, &Columns::declared().unwrap()).unwrap();
    (0..batches).for_each(|at| writer.write_batch(&make(at * BATCH, BATCH)).unwrap());
    writer.finish().unwrap();
}

fn read<T: Field>(path: &Path) {
    drain(Reader::<T>::open(path).unwrap().batches().unwrap());
}

fn drain<T>(values: impl Iterator<Item = extype::Result<T>>) {
    values.for_each(|value| drop(black_box(value.unwrap())));
}

fn reading<T: Field>(what: &str, path: &Path, make: fn(usize, usize) -> T) {
    write(path, 200, make);
    let mut plain = || {
        let reader = ParquetRecordBatchReader::try_new(File::open(path).unwrap(), BATCH).unwrap();
        reader.for_each(|table| drop(black_box(table.unwrap())));
    };
    compare(
        &format!("read 204,800 {what}: ours, the parquet crate"),
        "1.2",
        1,
        [&mut || read::<T>(path), &mut plain],
    );
}

const SHUFFLE_ROWS: usize = 16 * BATCH;

/// Reads the file that [`reading`] wrote.
fn shuffling<T: Field>(what: &str, path: &Path) {
    let plain = || Reader::<T>::open(path).unwrap();
    let shuffled = || plain().shuffle(SHUFFLE_ROWS, 7);
    let case = |how: &str| format!("read 204,800 {what} {how}: shuffled, plain");
    for size in [BATCH, 32] {
        let read = |reader: Reader<T>| drain(reader.batch_size(size).batches().unwrap());
        compare(
            &case(&format!("in batches of {size}")),
            "1.5",
            1,
            [&mut || read(shuffled()), &mut || read(plain())],
        );
    }
    let read = |reader: Reader<T>| drain(reader.rows().unwrap());
    compare(
        &case("one by one"),
        "1.5",
        1,
        [&mut || read(shuffled()), &mut || read(plain())],
    );
}

#[derive(Clone, Debug, ExtensionType)]
struct Sentence {
    #[extype(shape = [batch @ .., seq])]
    ids: Tensor<i32>,
}

/// Python, which runs the loop that each line of its input names.
fn python(path: &Path, action: &str) -> Command {
    let venv = std::env::var_os("EXTYPE_VENV").map(|venv| Path::new(&venv).join("bin/python"));
    let mut command = Command::new(venv.unwrap_or("python".into()));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/arrow_training.py");
    command.arg(script).arg(path).arg(action);
    command
}

/// The wall time and the CPU time of an epoch. Each batch gets its mask, as in Python.
fn epoch<I: Iterator<Item = extype::Result<(Sentence, Padding)>>>(
    start: impl Fn() -> I,
) -> [f64; 2] {
    let (wall, cpu) = (Instant::now(), ProcessTime::now());
    drain(
        start().map(|padded| padded.and_then(|(batch, padding)| Ok((batch, padding.mask("ids")?)))),
    );
    [wall.elapsed(), cpu.elapsed()].map(|time| time.as_secs_f64())
}

/// 200,000 rows of 8 to 256 tokens, shuffled and padded in batches of 32.
fn training() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tokens.parquet");
    assert!(python(&path, "write").status().unwrap().success());
    let mut peer = python(&path, "time")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut questions = peer.stdin.take().unwrap();
    let mut answers = BufReader::new(peer.stdout.take().unwrap()).lines();
    let mut answer = || -> [f64; 2] {
        let line = answers.next().unwrap().unwrap();
        let (first, second) = line.split_once(' ').unwrap();
        [first, second].map(|number| number.parse().unwrap())
    };

    let reader = || Reader::<Sentence>::open(&path).unwrap().shuffle(10_000, 7);
    let padder = || Padder::new().pad("seq", Pad::right());
    let padded = || reader().batch_size(32).padded(padder()).unwrap();
    let by_rows = || batch::batches(reader().rows().unwrap(), 32).padded(padder());
    let (mut rows, mut sum) = (0.0, 0.0);
    for (batch, _) in padded().map(Result::unwrap) {
        rows += batch.ids().dims()[0] as f64;
        sum += batch
            .ids()
            .as_slice()
            .iter()
            .map(|&id| i64::from(id))
            .sum::<i64>() as f64;
    }
    assert_eq!([rows, sum], answer());

    let names = [
        "pyarrow and NumPy",
        "pyarrow and NumPy, with a reader thread",
        "`Reader::padded`",
        "`Reader::padded`, one thread",
        "`rows`, then `batch::batches`, one thread",
    ];
    let (alone, mut best) = (one_thread(), [[f64::MAX; 2]; 5]);
    for _ in 0..5 {
        let [plain, threaded] = ["plain", "thread"].map(|name| {
            writeln!(questions, "{name}").unwrap();
            answer()
        });
        let times = [
            plain,
            threaded,
            epoch(padded),
            alone.install(|| epoch(padded)),
            alone.install(|| epoch(by_rows)),
        ];
        for (best, time) in best.iter_mut().zip(times) {
            if time[0] < best[0] {
                *best = time;
            }
        }
    }
    drop(questions);
    assert!(peer.wait().unwrap().success());

    println!(
        "\n| loop | wall | CPU | rows a second | times the best Python |\n|---|---|---|---|---|"
    );
    let rival = best[0][0].min(best[1][0]);
    for (name, [wall, cpu]) in names.into_iter().zip(best) {
        println!(
            "| {name} | {:.0} ms | {:.0} ms | {:.0} | {:.2} |",
            wall * 1e3,
            cpu * 1e3,
            rows / wall,
            rival / wall
        );
    }
}

fn one_thread() -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap()
}

fn main() {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let is_chosen = |case: &str| filter.as_ref().is_none_or(|filter| case.contains(filter));
    if is_chosen("ratios") {
        // The parquet crate has one thread, and only one thread's memory is counted.
        one_thread().install(ratios);
    }
    if is_chosen("training") {
        training();
    }
}

fn ratios() {
    println!("| case: a, b | a | b | a / b | goal |\n|---|---|---|---|---|");
    let batches = [embedded(0, 1_000_000), embedded(0, 100)];
    let [mut many, mut few] = batches
        .each_ref()
        .map(|batch| move || drop(black_box(arrow::batch_to_record_batch(batch).unwrap())));
    compare(
        "batch to record batch: 1,000,000 rows, 100 rows",
        "1",
        2000,
        [&mut many, &mut few],
    );
    let [mut many, mut few] = batches.map(|batch| {
        let table = arrow::batch_to_record_batch(&batch).unwrap();
        move || {
            drop(black_box(
                arrow::batch_from_record_batch::<Embedded>(&table).unwrap(),
            ))
        }
    });
    compare(
        "record batch to batch: 1,000,000 rows, 100 rows",
        "1",
        2000,
        [&mut many, &mut few],
    );

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data.parquet");
    reading("embeddings", &path, embedded);
    shuffling::<Embedded>("embeddings", &path);
    reading("token rows", &path, tokens);
    shuffling::<Tokens>("token rows", &path);

    let [many, few] = [1000, 100].map(|batches| {
        [
            measure(|| write(&path, batches, embedded)),
            measure(|| read::<Embedded>(&path)),
        ]
        .map(|((), usage)| mebibytes(usage.peak))
    });
    for ((what, many), few) in ["writing", "reading"].into_iter().zip(many).zip(few) {
        let case = format!("peak memory {what}: 1,024,000 rows, 102,400 rows");
        println!(
            "| {case} | {many:.2} MiB | {few:.2} MiB | {:.2} | 1 |",
            many / few
        );
    }

    // The smaller file still has more row groups than a shuffle reads side by side.
    let [many, few] = [2000, 200].map(|batches| {
        write(&path, batches, embedded);
        let shuffled = Reader::<Embedded>::open(&path)
            .unwrap()
            .shuffle(SHUFFLE_ROWS, 7);
        mebibytes(measure(|| drain(shuffled.batches().unwrap())).1.peak)
    });
    let case = "peak memory shuffling: 2,048,000 rows, 204,800 rows";
    println!(
        "| {case} | {many:.2} MiB | {few:.2} MiB | {:.2} | 1 |",
        many / few
    );

    write(&path, 2, photos);
    let [peak, batch] = [measure(|| read::<Photos>(&path)).1.peak, BATCH * PIXELS].map(mebibytes);
    let case = "peak memory reading images of 128 × 128 × 3, the batch's own";
    println!(
        "| {case} | {peak:.2} MiB | {batch:.2} MiB | {:.2} | 3 |",
        peak / batch
    );
}
