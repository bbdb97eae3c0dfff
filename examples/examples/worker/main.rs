//! A worker for Spark, or any engine that speaks Arrow: it maps a stream of photos on standard input to
//! a stream of prepared ones on standard output. `job.py` runs it on each partition of a data set.
//!
//! `worker sample FOLDER` writes a small data set to try it on.

mod model;

use std::error::Error;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use extype::arrow::{Columns, Reader, Writer};

use crate::model::{Photo, photo, prepare};

fn map(input: impl Read + Send, output: impl Write + Send) -> extype::Result<()> {
    let mut writer = Writer::ipc_stream(output, &Columns::declared()?)?;
    for photos in Reader::<Photo>::ipc_stream(input).batches()? {
        writer.write_batch(&prepare(&photos?)?)?;
    }
    writer.finish()
}

fn sample(folder: &Path) -> Result<(), Box<dyn Error>> {
    const PARTS: usize = 4;
    const ROWS: usize = 1500;
    std::fs::create_dir_all(folder)?;
    for part in 0..PARTS {
        let mut writer = Writer::parquet(
            folder.join(format!("part-{part}.parquet")),
            &Columns::declared()?,
        )?;
        (part * ROWS..(part + 1) * ROWS).try_for_each(|id| writer.write(&photo(id)?))?;
        writer.finish()?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let outcome = match &*Vec::from_iter(std::env::args_os().skip(1)) {
        [] => map(io::stdin(), io::stdout()).map_err(Into::into),
        [command, folder] if command == "sample" => sample(folder.as_ref()),
        _ => Err("usage: worker < PHOTOS > PREPARED, or worker sample FOLDER".into()),
    };
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("worker: {error}");
        ExitCode::FAILURE
    })
}

#[test]
fn maps_a_stream() -> extype::Result<()> {
    let (mut input, mut output) = (Vec::new(), Vec::new());
    let mut writer = Writer::ipc_stream(&mut input, &Columns::declared()?)?;
    (0..3).try_for_each(|id| writer.write(&photo(id)?))?;
    writer.finish()?;
    map(&input[..], &mut output)?;

    let rows: Vec<model::Prepared> = Reader::ipc_stream(&output[..])
        .rows()?
        .collect::<Result<_, _>>()?;
    // No region, one, and the mean of `[2, 3, 4, 5]` and `[6, 7, 8, 9]`.
    let pooled = Vec::from_iter(rows.iter().map(|row| row.pooled().as_slice()));
    assert_eq!(
        pooled,
        [[0.0; 4], [1.0, 2.0, 3.0, 4.0], [4.0, 5.0, 6.0, 7.0]]
    );
    assert_eq!(rows[0].image().as_slice()[1], (7.0 / 255.0 - 0.456) / 0.224);
    Ok(())
}
