//! Where the server's time goes.

use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Counts the calls of one step, and adds up their time.
#[derive(Default)]
pub struct Stopwatch(Mutex<Total>);

#[derive(Clone, Copy, Default)]
pub struct Total {
    /// Those that have begun.
    pub calls: u64,
    pub time: Duration,
}

impl Stopwatch {
    pub fn time<R>(&self, step: impl FnOnce() -> R) -> R {
        self.0.lock().unwrap().calls += 1;
        let start = Instant::now();
        let result = step();
        self.0.lock().unwrap().time += start.elapsed();
        result
    }

    pub fn total(&self) -> Total {
        *self.0.lock().unwrap()
    }
}

#[derive(Default)]
pub struct Stats {
    pub decode: Stopwatch,
    pub model: Stopwatch,
    pub encode: Stopwatch,
}
