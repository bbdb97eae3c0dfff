//! A model's files, from a folder or from the Hugging Face Hub.
//!
//! The `hf-hub` crate does the downloads. It shares the cache of the Python client, and reads `HF_HOME`,
//! `HF_HUB_CACHE`, `HF_ENDPOINT` and `HF_TOKEN`. `HF_HUB_OFFLINE` is read here.

use std::path::{Path, PathBuf};
use std::{env, fs};

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFClientSync};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::Outcome;

/// The path of `file` in `model`, which is a folder or a name such as `distilbert/distilgpt2`.
pub fn model_file(model: &str, file: &str) -> Outcome<PathBuf> {
    if Path::new(model).is_dir() {
        let path = Path::new(model).join(file);
        return if path.is_file() {
            Ok(path)
        } else {
            Err(format!("the folder {model} has no {file}").into())
        };
    }
    let flag = env::var("HF_HUB_OFFLINE")
        .unwrap_or_default()
        .to_lowercase();
    let is_offline = ["1", "on", "yes", "true"].contains(&flag.as_str());
    fetch(HFClient::new()?, model, file, is_offline)
        .map_err(|error| format!("{model}: {file}: {error}").into())
}

fn fetch(client: HFClient, model: &str, file: &str, is_offline: bool) -> Outcome<PathBuf> {
    let is_word = |part: &str| part.starts_with(|first: char| first.is_ascii_alphanumeric());
    if model.split('/').count() > 2 || !model.split('/').all(is_word) {
        return Err("expected a folder, or a model's name such as distilbert/distilgpt2".into());
    }
    // A model in the cache stays at its commit, so that all its files are of one version.
    let folder = client
        .cache_dir()
        .join(format!("models--{}", model.replace('/', "--")));
    let commit = fs::read_to_string(folder.join("refs/main")).ok();
    let (owner, name) = hf_hub::split_id(model);
    let repository = HFClientSync::from_inner(client)?.model(owner, name);
    let download = repository
        .download_file()
        .filename(file)
        .maybe_revision(commit.as_deref().map(str::trim));
    Ok(download
        .local_files_only(is_offline)
        .progress(DownloadBar::of(file)?)
        .send()?)
}

/// Says why the example is waiting, and on a terminal how much is left.
struct DownloadBar(ProgressBar);

impl DownloadBar {
    fn of(file: &str) -> Outcome<Self> {
        let style = ProgressStyle::with_template(
            "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
        )?;
        let bar = ProgressBar::hidden()
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        Ok(Self(bar.with_prefix(file.to_owned())))
    }
}

impl ProgressHandler for DownloadBar {
    fn on_progress(&self, event: &ProgressEvent) {
        let (Self(bar), ProgressEvent::Download(event)) = (self, event) else {
            return;
        };
        match event {
            &DownloadEvent::Start { total_bytes, .. } => {
                eprintln!(
                    "downloading {}, {:.1} MB",
                    bar.prefix(),
                    total_bytes as f64 / 1e6
                );
                bar.set_length(total_bytes);
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            DownloadEvent::Progress { files } => files
                .iter()
                .for_each(|file| bar.set_position(file.bytes_completed)),
            &DownloadEvent::AggregateProgress {
                bytes_completed, ..
            } => bar.set_position(bytes_completed),
            DownloadEvent::Complete => bar.finish_and_clear(),
        }
    }
}
