//! The examples are in `examples/`; run one with `cargo run --example NAME`.

#[cfg(feature = "hub")]
pub mod hub;
#[cfg(feature = "onnx")]
pub mod onnx;

/// The result of an example, whose errors come from several libraries.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Ends an example, with its error as a plain message.
pub fn finish(outcome: Outcome) -> std::process::ExitCode {
    let Err(error) = outcome else {
        return std::process::ExitCode::SUCCESS;
    };
    eprintln!("error: {error}");
    std::process::ExitCode::FAILURE
}
