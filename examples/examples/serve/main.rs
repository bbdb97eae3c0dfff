//! Serves a sentence encoder over HTTP. The two structs in `contract.rs` are the whole contract.
//!
//! `POST /v2/models/minilm/infer` speaks the Open Inference Protocol. Beside it are the protocol's
//! routes for metadata and health, and Triton's `/config`. The model's routes are also under
//! `/versions/1`. Health answers 503 once the model has panicked. `POST /json` is the same model in
//! plain JSON, with its schemas at `/json/request-schema` and `/json/response-schema`. `/stats` counts
//! requests and runs, and times each step.
//!
//! Only `input_ids` is required. Without a mask every token counts, and without `token_type_ids` each
//! is 0. A request's body may be compressed with gzip or deflate. Responses are not compressed.
//!
//! A request may have `labels`, a string for each row, and gets its own back. They are a `Vec<String>`
//! with `len = batch`, so they are joined and split with the rows.
//!
//! Requests whose lengths round up to different powers of two are not joined, so padding never doubles a
//! request's length. A padded token's mask is 0, and the input type refuses a row that is all masked.

mod batcher;
mod body;
mod contract;
mod refusal;
mod routes;
mod stats;
#[cfg(test)]
mod tests;

use std::io;
use std::net::IpAddr;
use std::process::ExitCode;
use std::sync::Arc;

use axum::serve::ListenerExt;
use clap::Parser;
use clap::builder::RangedU64ValueParser;
use extype::onnx::Binder;
use extype_examples::{Outcome, finish, hub, onnx};
use tokio::net::TcpListener;

use crate::batcher::{Batcher, Options};
use crate::contract::{Encoded, MOST_ROWS, Tokens};
use crate::stats::Stats;

/// Serves all-MiniLM-L6-v2 as the model `minilm`, to KServe and Triton clients and in plain JSON.
#[derive(Parser)]
struct Arguments {
    /// The address to listen on; 0.0.0.0 lets other machines in, with no authentication
    #[arg(long, default_value = "127.0.0.1")]
    host: IpAddr,
    /// 0 takes any free port
    #[arg(long, default_value_t = 8000)]
    port: u16,
    /// A name on the Hugging Face Hub, or a folder with onnx/model.onnx
    #[arg(long, default_value = "Xenova/all-MiniLM-L6-v2")]
    model: String,
    /// The most rows that requests are joined to; 1 runs each alone
    #[arg(long, default_value_t = MOST_ROWS, value_parser = from_one_to(MOST_ROWS))]
    batch_rows: usize,
    /// The most requests that wait or run; any more get status 503
    #[arg(long, default_value_t = 256, value_parser = from_one_to(1 << 20))]
    queue: usize,
}

fn from_one_to(most: usize) -> RangedU64ValueParser<usize> {
    (1..=most as u64).into()
}

async fn serve(arguments: Arguments, model: ort::session::Session) -> Outcome {
    let mut session = Binder::new()
        .tie_dim("seq")
        .bind::<Tokens, Encoded>(model)?;
    let stats = Arc::new(Stats::default());
    let options = Options {
        dim: "seq",
        most_rows: arguments.batch_rows,
        most_requests: arguments.queue,
    };
    let batcher = Batcher::start(options, {
        let stats = stats.clone();
        move |tokens: &Tokens| stats.model.time(|| session.run(tokens))?.answering(tokens)
    });
    let router = routes::router(batcher, stats)?;

    let Arguments { host, port, .. } = arguments;
    let listener = TcpListener::bind((host, port)).await;
    let listener =
        listener.map_err(|error| format!("cannot listen on {host}, port {port}: {error}"))?;
    let stop = stop_signal()?;
    let first_signal = stop_signal()?;
    println!("listening on http://{}", listener.local_addr()?);
    // Without this, the end of an answer can wait 40 ms for an acknowledgement.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    tokio::select! {
        served = axum::serve(listener, router).with_graceful_shutdown(stop) => Ok(served?),
        error = second_stop_signal(first_signal) => error,
    }
}

/// The first signal waits for every request, even one whose client has stalled. The second does not.
async fn second_stop_signal(first: impl Future<Output = ()>) -> Outcome {
    first.await;
    let second = stop_signal()?;
    println!("finishing the running requests; a second signal drops them");
    second.await;
    Err("stopped before all requests were answered".into())
}

/// Ends at Ctrl-C or SIGTERM.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}

fn run(arguments: Arguments) -> Outcome {
    let model = onnx::open(&hub::model_file(&arguments.model, "onnx/model.onnx")?)?;
    tokio::runtime::Runtime::new()?.block_on(serve(arguments, model))
}

fn main() -> ExitCode {
    finish(run(Arguments::parse()))
}
