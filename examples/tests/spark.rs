//! The worker under Spark, in local mode and on loopback. Build the example first, as its lane does.

#[path = "../examples/worker/model.rs"]
mod model;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use extype::arrow::{Columns, Reader, Writer};
use extype::{ExtensionType, Field, Result, Tensor};
use tempfile::tempdir;

use crate::model::{Photo, Prepared, Regions, photo, prepare};

fn worker() -> PathBuf {
    let worker = std::env::current_exe()
        .unwrap()
        .ancestors()
        .nth(2)
        .unwrap()
        .join("examples/worker");
    assert!(
        worker.exists(),
        "run `cargo build -p extype-examples --features spark --example worker`"
    );
    worker
}

/// Runs the job from `photos` to `prepared` within `folder`.
fn submit(folder: &Path) -> Output {
    let settings = [
        "spark.driver.host=127.0.0.1",
        "spark.driver.bindAddress=127.0.0.1",
        "spark.ui.enabled=false",
        // Several batches in a partition, and not the size of the worker's own.
        "spark.sql.execution.arrow.maxRecordsPerBatch=1100",
    ];
    Command::new("spark-submit")
        .current_dir(folder)
        .envs([
            ("SPARK_LOCAL_IP", "127.0.0.1"),
            ("SPARK_LOCAL_HOSTNAME", "localhost"),
        ])
        .args(["--master", "local[2]"])
        .args(settings.iter().flat_map(|setting| ["--conf", setting]))
        .arg("--files")
        .arg(worker())
        .args([
            concat!(env!("CARGO_MANIFEST_DIR"), "/examples/worker/job.py"),
            "photos",
            "prepared",
        ])
        .output()
        .expect("spark-submit on the PATH")
}

fn log(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

fn read<T: Field>(path: PathBuf) -> Result<Vec<T>> {
    Reader::open(path)?.rows()?.collect()
}

#[test]
fn the_job_equals_a_run_in_one_process() -> Result<()> {
    let folder = tempdir().unwrap();
    let photos = folder.path().join("photos");
    assert!(
        Command::new(worker())
            .arg("sample")
            .arg(&photos)
            .status()
            .unwrap()
            .success()
    );
    let output = submit(folder.path());
    assert!(output.status.success(), "{}", log(&output));

    let expected = read::<Photo>(photos)?
        .iter()
        .map(prepare)
        .collect::<Result<Vec<_>>>()?;
    let mut found = read::<Prepared>(folder.path().join("prepared"))?;
    found.sort_by_key(|row| row.id().as_slice()[0]);
    assert_eq!((found.len(), expected.len()), (6000, 6000));
    found
        .iter()
        .zip(&expected)
        .for_each(|(found, expected)| assert_eq!(found, expected));
    Ok(())
}

#[test]
fn a_bad_row_fails_the_job_with_our_message() -> Result<()> {
    /// What another tool might write: a list of any length where the image belongs.
    #[derive(Clone, Debug, ExtensionType)]
    struct Loose {
        #[extype(shape = [])]
        id: Tensor<i64>,
        image: Vec<u8>,
        regions: Regions,
    }
    let folder = tempdir().unwrap();
    let mut writer = Writer::parquet(folder.path().join("photos"), &Columns::declared()?)?;
    for id in 0..5000 {
        let photo = photo(id)?;
        let image = photo.image().as_slice()[usize::from(id == 1207)..].to_vec();
        writer.write(&Loose::new(
            photo.id().clone(),
            image,
            photo.regions().clone(),
        )?)?;
    }
    writer.finish()?;

    let output = submit(folder.path());
    let message =
        "worker: row 1207: Photo.image: expected 192 elements for shape [8, 8, 3], found 191";
    assert!(
        !output.status.success() && log(&output).contains(message),
        "{}",
        log(&output)
    );
    assert!(!folder.path().join("prepared/_SUCCESS").exists());
    Ok(())
}
