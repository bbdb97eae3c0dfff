//! Runs files of cases recorded from TensorFlow: `conformance FILE...`.

use std::path::Path;
use std::process::ExitCode;

use extype_tests::conformance::Report;

fn main() -> ExitCode {
    let files: Vec<_> = std::env::args_os().skip(1).collect();
    if files.is_empty() {
        eprintln!("usage: conformance FILE...");
        return ExitCode::from(2);
    }
    let mut report = Report::default();
    files
        .iter()
        .for_each(|file| report.run_file(Path::new(file)));
    println!("{report}");
    if report.failures.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
