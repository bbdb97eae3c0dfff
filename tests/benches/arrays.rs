//! Loading 256 MB in 200 tensors from the files of PyTorch and NumPy, beside their own loaders:
//! `bash tests/benches/run_arrays`.
//!
//! The two sides take turns, and each keeps its best time, which includes dropping the result. The files are
//! in the page cache.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use extype::{Checkpoint, Loader, Tensor};
use extype_tests::alloc::{Counting, measure};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const BYTES: f64 = 256e6;
const ROUNDS: usize = 9;

/// The title, the file, and the targets for the ratio of times and for the peak.
const ROWS: [(&str, &str, &str); 5] = [
    ("`.pt`", "zip.pt", "3x, 1.1"),
    ("`.pt` from before 1.6", "legacy.pt", ""),
    ("`.npz`", "stored.npz", "2x, 1.1"),
    ("`.npz`, compressed", "compressed.npz", ""),
    ("`.npz`, Fortran order", "fortran.npz", ""),
];

fn seconds<R>(run: impl FnOnce() -> R) -> f64 {
    let start = Instant::now();
    drop(std::hint::black_box(run()));
    start.elapsed().as_secs_f64()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let python = |action| {
        let mut command = Command::new("python");
        command
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/arrays.py"))
            .arg(folder.path())
            .arg(action);
        command
    };
    assert!(python("write").status()?.success());

    println!(
        "\n| file | extype | Python | ratio | peak / data | target | listing |\n|---|---|---|---|---|---|---|"
    );
    for (title, name, target) in ROWS {
        let path = folder.path().join(name);
        let load = || {
            Loader::new()
                .load::<BTreeMap<String, Tensor<f32>>>(&path)
                .unwrap()
        };
        // Python's times depend on what its process has freed before.
        let mut peer = python("time")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut answers = BufReader::new(peer.stdout.take().unwrap()).lines();
        let [mut ours, mut theirs, mut listing] = [f64::INFINITY; 3];
        for _ in 0..ROUNDS {
            writeln!(peer.stdin.as_mut().unwrap(), "{name}")?;
            theirs = theirs.min(answers.next().ok_or("Python stopped")??.parse()?);
            ours = ours.min(seconds(load));
            listing = listing.min(seconds(|| Checkpoint::open(&path).unwrap()));
        }
        peer.wait()?;
        let peak = measure(load).1.peak as f64 / BYTES;
        let ratio = theirs / ours;
        let [ours, theirs, listing] =
            [ours, theirs, listing].map(|time| format!("{:.1} ms", time * 1e3));
        println!(
            "| {title} | {ours} | {theirs} | {ratio:.1}x | {peak:.2} | {target} | {listing} |"
        );
    }
    Ok(())
}
