//! The `extype` command. Each subcommand is a module with its `Arguments` and a `run`.

mod convert;
mod diff;
mod elements;
mod generate;
mod inspect;
mod keys;
mod source;
mod terminal;

use std::io::{self, Write};
use std::panic;
use std::process::ExitCode;

use clap::Parser;
use extype::{Error, ErrorKind, Result};

/// As for `diff`, and for clap's own errors.
const TROUBLE: u8 = 2;

/// Works on checkpoints, ONNX models and data sets. A folder stands for the one in it.
#[derive(Parser)]
#[command(
    name = "extype",
    version,
    after_help = "Example:\n  extype inspect model.safetensors"
)]
enum Command {
    Generate(generate::Arguments),
    Inspect(inspect::Arguments),
    Diff(diff::Arguments),
    Convert(convert::Arguments),
}

/// What a subcommand prints, and the status that it exits with.
struct Report {
    text: String,
    status: u8,
}

impl From<String> for Report {
    fn from(text: String) -> Self {
        Self { text, status: 0 }
    }
}

fn run(command: Command) -> Result<u8> {
    let report: Report = match command {
        Command::Generate(arguments) => generate::run(&arguments)?.into(),
        Command::Inspect(arguments) => inspect::run(&arguments)?.into(),
        Command::Diff(arguments) => diff::run(&arguments)?,
        Command::Convert(arguments) => convert::run(&arguments)?.into(),
    };
    let mut out = io::stdout().lock();
    match out
        .write_all(report.text.as_bytes())
        .and_then(|()| out.flush())
    {
        // A reader such as `head` may leave early.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::new(
            ErrorKind::Io,
            format_args!("cannot write the output: {error}"),
        )),
        _ => Ok(report.status),
    }
}

fn main() -> ExitCode {
    let command = Command::parse();
    // Other crates' decoders panic on some damaged files. That is reported below, like any error.
    panic::set_hook(Box::new(|_| {}));
    let outcome = source::guarded("a bug in extype", || run(command));
    ExitCode::from(outcome.unwrap_or_else(|error| {
        terminal::warn(error);
        TROUBLE
    }))
}
