//! The time for each leaf at three sizes: `cargo bench -p extype-tests --bench scaling`.
//!
//! Linear time gives ratios near 1, and a few times that once the value outgrows the caches.
//! Quadratic time gives 10 and 312. With `--features arrow`, it also prints the time for each row of the
//! Arrow readers, at two sizes.

use std::time::{Duration, Instant};

use extype_tests::scaling::{SIZES, WORKLOADS};

/// The quickest of at least two runs.
fn quickest(run: &dyn Fn()) -> Duration {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 2 || start.elapsed() < Duration::from_millis(10) {
        let before = Instant::now();
        run();
        (best, runs) = (best.min(before.elapsed()), runs + 1);
    }
    best
}

fn main() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (title, workload) in WORKLOADS {
        let [usual, tenfold, largest] = SIZES.map(|leaves| {
            let mut rows = Vec::new();
            workload(leaves, folder.path(), &mut |name, run| {
                rows.push((name, quickest(run).as_secs_f64() * 1e9 / leaves as f64));
            });
            rows
        });
        let [a, b, c] = SIZES;
        println!(
            "\n{:<34}{a:>9}{b:>9}{c:>9}{:>18}",
            format!("{title}, ns a leaf"),
            "ratios"
        );
        for (((name, a), (_, b)), (_, c)) in usual.into_iter().zip(tenfold).zip(largest) {
            println!(
                "{name:<34}{a:>9.1}{b:>9.1}{c:>9.1}{:>9.1}{:>9.1}",
                b / a,
                c / a
            );
        }
    }
    #[cfg(feature = "arrow")]
    arrow_readers(folder.path());
}

#[cfg(feature = "arrow")]
fn arrow_readers(folder: &std::path::Path) {
    const ROWS: [usize; 2] = [20_000, 200_000];
    let [usual, tenfold] = ROWS.map(|rows| {
        let mut times = Vec::new();
        extype_tests::arrow_scaling::readers(rows, folder, &mut |kind, format, read| {
            times.push((
                format!("{kind}, {format}"),
                quickest(read).as_secs_f64() * 1e9 / rows as f64,
            ));
        });
        times
    });
    println!(
        "\n{:<34}{:>9}{:>9}{:>9}",
        "Arrow readers, ns a row", ROWS[0], ROWS[1], "ratio"
    );
    for ((name, a), (_, b)) in usual.into_iter().zip(tenfold) {
        println!("{name:<34}{a:>9.1}{b:>9.1}{:>9.1}", b / a);
    }
}
