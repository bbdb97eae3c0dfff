//! Every feature beside what a competent user would write in Rust, with the same checks:
//! `cargo bench -p extype-tests --features burn,candle --bench wide [FILTER..]`.
//!
//! A row runs if its name has every filter. The table comes worst first, and then a summary by group.

mod checkpoints;
mod composites;
mod containers;
mod dense;
mod elements;
mod native;
mod pairs;
mod plain;
mod requests;
mod table;

use extype::{DynTensor, Tensor};
use ndarray::ArrayD;

use table::Table;

fn main() {
    // The rivals have one thread, and the clock counts only this one.
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread()
        .build_global()
        .unwrap();
    let mut table = Table::new(std::env::args().skip(1).filter(|word| word != "--bench"));
    dense::rows::<Tensor<f32>>(&mut table);
    dense::rows::<DynTensor>(&mut table);
    dense::rows::<ArrayD<f32>>(&mut table);
    #[cfg(feature = "candle")]
    dense::rows::<candle_core::Tensor>(&mut table);
    #[cfg(feature = "burn")]
    dense::rows::<burn_tensor::Tensor<3>>(&mut table);
    elements::rows(&mut table);
    composites::rows(&mut table);
    containers::rows(&mut table);
    requests::rows(&mut table);
    checkpoints::rows(&mut table);
    table.print();
}
