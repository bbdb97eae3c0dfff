//! The Rust side of `docs/performance.md`: the workloads of `peers.py`, with hand-written baselines.
//!
//! A benchmark's name is `ROW::WORKLOAD`; one that ends in `_by_hand` is the baseline of that row. As in
//! `peers.py`, leaves exist before timing starts, and the time includes dropping the result.

mod batching;
mod by_hand;
mod declarations;
mod files;
#[cfg(feature = "kv-cache")]
mod kv_cache;
mod structure;
mod training;
mod workloads;

fn main() {
    divan::main();
}

/// Times `run`, and the drop of its result.
fn time<R>(bencher: divan::Bencher<'_, '_>, mut run: impl FnMut() -> R) {
    bencher.bench_local(|| drop(divan::black_box(run())));
}
