//! Timing two sides, and printing their ratios.

use std::fmt::Debug;
use std::hint::black_box;
use std::time::Duration;

use cpu_time::ThreadTime;
use extype::{DynTensor, Field, tree};

/// Reading the clock takes about a microsecond, so a sample is far longer.
const SAMPLE: Duration = Duration::from_micros(300);
const EACH_ROW: Duration = Duration::from_millis(60);
const FEWEST_SAMPLES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Small,
    Large,
}

impl Size {
    pub const BOTH: [Self; 2] = [Self::Small, Self::Large];

    pub fn pick<T>(self, small: T, large: T) -> T {
        if self == Self::Small { small } else { large }
    }
}

/// What a rival made, in the order of `tree::flatten`.
pub trait Tensors {
    fn tensors(&self) -> Vec<DynTensor>;
}

impl<T: Tensors> Tensors for Vec<T> {
    fn tensors(&self) -> Vec<DynTensor> {
        self.iter().flat_map(T::tensors).collect()
    }
}

impl Tensors for DynTensor {
    fn tensors(&self) -> Vec<DynTensor> {
        vec![self.clone()]
    }
}

struct Row {
    group: &'static str,
    size: Size,
    name: String,
    seconds: [f64; 2],
}

impl Row {
    fn ratio(&self) -> f64 {
        self.seconds[0] / self.seconds[1]
    }
}

pub struct Table {
    filters: Vec<String>,
    rows: Vec<Row>,
    group: &'static str,
    size: Size,
}

impl Table {
    pub fn new(filters: impl Iterator<Item = String>) -> Self {
        Self {
            filters: filters.collect(),
            rows: Vec::new(),
            group: "",
            size: Size::Small,
        }
    }

    /// Says where the next rows belong.
    pub fn start(&mut self, group: &'static str, size: Size) {
        (self.group, self.size) = (group, size);
    }

    /// A row whose sides make the same tensors.
    pub fn row<A: Field, B: Tensors>(
        &mut self,
        what: &str,
        ours: impl FnMut() -> A,
        rival: impl FnMut() -> B,
    ) {
        self.row_by(what, ours, rival, |ours, rival| {
            (tree::flatten(&ours).unwrap(), rival.tensors())
        });
    }

    /// A row whose sides give equal results.
    pub fn row_eq<R: PartialEq + Debug>(
        &mut self,
        what: &str,
        ours: impl FnMut() -> R,
        rival: impl FnMut() -> R,
    ) {
        self.row_by(what, ours, rival, |ours, rival| (ours, rival));
    }

    /// `comparable` turns the two results into a pair that must be equal.
    pub fn row_by<A, B, C: PartialEq + Debug>(
        &mut self,
        what: &str,
        mut ours: impl FnMut() -> A,
        mut rival: impl FnMut() -> B,
        comparable: impl FnOnce(A, B) -> (C, C),
    ) {
        let name = format!(
            "{} {what}, {}",
            self.group,
            self.size.pick("small", "large")
        );
        if !self.filters.iter().all(|filter| name.contains(filter)) {
            return;
        }
        let (made, expected) = comparable(ours(), rival());
        assert!(made == expected, "the sides of `{name}` disagree");
        let seconds = best_times([
            &mut |calls| (0..calls).for_each(|_| drop(black_box(black_box(&mut ours)()))),
            &mut |calls| (0..calls).for_each(|_| drop(black_box(black_box(&mut rival)()))),
        ]);
        self.rows.push(Row {
            group: self.group,
            size: self.size,
            name,
            seconds,
        });
    }

    pub fn print(mut self) {
        let mut groups = Vec::from_iter(self.rows.iter().map(|row| row.group));
        groups.dedup();
        self.rows.sort_by(|a, b| b.ratio().total_cmp(&a.ratio()));
        println!("| ratio | row | extype | by hand |\n|---|---|---|---|");
        for row in &self.rows {
            let [ours, rival] = row.seconds.map(Duration::from_secs_f64);
            println!(
                "| {:.2} | {} | {ours:.1?} | {rival:.1?} |",
                row.ratio(),
                row.name
            );
        }
        println!(
            "\n| group | rows | geometric mean | worst small | worst large |\n|---|---|---|---|---|"
        );
        for group in groups {
            summarise(group, self.rows.iter().filter(|row| row.group == group));
        }
        summarise("all", self.rows.iter());
        println!(
            "\nThe targets are a geometric mean of at most 1.3, no row over 4, and no large row over 1.5."
        );
    }
}

/// The rows come worst first.
fn summarise<'a>(title: &str, rows: impl Iterator<Item = &'a Row> + Clone) {
    let count = rows.clone().count();
    let mean = (rows.clone().map(|row| row.ratio().ln()).sum::<f64>() / count as f64).exp();
    let [small, large] = Size::BOTH.map(|size| {
        let worst = rows.clone().find(|row| row.size == size);
        worst.map_or(String::new(), |row| format!("{:.2}", row.ratio()))
    });
    println!("| {title} | {count} | {mean:.2} | {small} | {large} |");
}

/// The least processor time for a call of each side. They take turns, so that a busy machine slows both.
fn best_times(mut sides: [&mut dyn FnMut(u32); 2]) -> [f64; 2] {
    let time = |side: &mut dyn FnMut(u32), calls| {
        let start = ThreadTime::now();
        side(calls);
        start.elapsed()
    };
    let calls = sides.each_mut().map(|side| {
        let mut counts = std::iter::successors(Some(1), |calls| Some(calls * 2));
        counts.find(|&calls| time(*side, calls) >= SAMPLE).unwrap()
    });
    let (start, mut samples, mut best) = (ThreadTime::now(), 0, [f64::MAX; 2]);
    while samples < FEWEST_SAMPLES || start.elapsed() < EACH_ROW {
        for ((side, calls), best) in sides.iter_mut().zip(calls).zip(&mut best) {
            *best = best.min(time(*side, calls).as_secs_f64() / f64::from(calls));
        }
        samples += 1;
    }
    best
}
