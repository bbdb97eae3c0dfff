//! The time for each leaf at three sizes: `cargo bench -p extype-tests --bench scaling`.
//!
//! Linear time gives ratios near 1, and a few times that once the value outgrows the caches.
//! Quadratic time gives 10 and 312.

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
        println!("\n{:<34}{a:>9}{b:>9}{c:>9}{:>18}", format!("{title}, ns a leaf"), "ratios");
        for (((name, a), (_, b)), (_, c)) in usual.into_iter().zip(tenfold).zip(largest) {
            println!("{name:<34}{a:>9.1}{b:>9.1}{c:>9.1}{:>9.1}{:>9.1}", b / a, c / a);
        }
    }
}
