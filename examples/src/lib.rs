//! The examples are in `examples/`; run one with `cargo run --example NAME`.
