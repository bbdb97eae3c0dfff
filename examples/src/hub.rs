//! A model's files, from a folder or from the Hugging Face Hub.
//!
//! Downloads share the cache of the Python client, and honour its variables: `HF_HOME`, `HF_HUB_CACHE`,
//! `HF_ENDPOINT`, `HF_TOKEN`, `HF_HUB_OFFLINE`, `HF_HUB_DOWNLOAD_TIMEOUT` and
//! `HF_HUB_DISABLE_PROGRESS_BARS`. Certificates are checked against the system's store.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use indicatif::{ProgressBar, ProgressStyle};
use tempfile::NamedTempFile;
use ureq::Agent;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};

use crate::Outcome;

/// The path of `file` in `model`, which is a folder or a name such as `distilbert/distilgpt2`.
pub fn model_file(model: &str, file: &str) -> Outcome<PathBuf> {
    if !Path::new(model).is_dir() {
        return Hub::from_env()?
            .fetch(model, file)
            .map_err(|error| format!("{model}: {file}: {error}").into());
    }
    let path = Path::new(model).join(file);
    if path.is_file() { Ok(path) } else { Err(format!("the folder {model} has no {file}").into()) }
}

struct Hub {
    endpoint: String,
    cache: PathBuf,
    token: Option<String>,
    offline: bool,
    timeout: Duration,
    quiet: bool,
}

impl Hub {
    fn from_env() -> Outcome<Self> {
        let text = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let flag = |name| {
            text(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
        };
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or(caches.map(|caches| caches.join("huggingface")));
        let seconds =
            text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|value| value.parse::<u32>().ok()).unwrap_or(30);
        Ok(Self {
            endpoint: text("HF_ENDPOINT")
                .unwrap_or("https://huggingface.co".into())
                .trim_end_matches('/')
                .into(),
            cache: path("HF_HUB_CACHE")
                .or(home.map(|home| home.join("hub")))
                .ok_or("set HF_HOME to a folder")?,
            token: text("HF_TOKEN"),
            offline: flag("HF_HUB_OFFLINE"),
            timeout: Duration::from_secs(seconds.into()),
            quiet: flag("HF_HUB_DISABLE_PROGRESS_BARS"),
        })
    }

    /// The first download pins the model to a commit, so that all its files are of one version.
    fn fetch(&self, model: &str, file: &str) -> Outcome<PathBuf> {
        let is_word = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
        };
        if model.split('/').count() > 2 || !model.split('/').all(is_word) {
            return Err("expected a folder, or a model's name such as distilbert/distilgpt2".into());
        }
        let folder = self.cache.join(format!("models--{}", model.replace('/', "--")));
        let place = |commit: &str| folder.join("snapshots").join(commit).join(file);
        let pinned = fs::read_to_string(folder.join("refs/main")).ok().filter(|text| is_commit(text));
        if let Some(path) = pinned.as_deref().map(place).filter(|path| path.is_file()) {
            return Ok(path);
        }
        if self.offline {
            return Err("it is not in the cache, and HF_HUB_OFFLINE is set".into());
        }
        let agent = self.agent();
        let commit = pinned.map_or_else(|| self.main_commit(&agent, model, file), Ok)?;
        let url = format!("{}/{model}/resolve/{commit}/{file}", self.endpoint);
        let body = self.authorized(agent.get(url)).call()?.into_body();
        let bar = match body.content_length() {
            _ if self.quiet => ProgressBar::hidden(),
            Some(len) => ProgressBar::new(len),
            None => ProgressBar::no_length(),
        };
        bar.set_style(ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")?);
        bar.set_message(file.to_owned());
        write_whole(&place(&commit), bar.wrap_read(body.into_reader()))?;
        bar.finish();
        write_whole(&folder.join("refs/main"), commit.as_bytes())?;
        Ok(place(&commit))
    }

    fn main_commit(&self, agent: &Agent, model: &str, file: &str) -> Outcome<String> {
        let mut path = format!("/{model}/resolve/main/{file}");
        // The hub names the commit before it sends us to its storage; a renamed model redirects first.
        for _ in 0..5 {
            let request = self.authorized(agent.head(format!("{}{path}", self.endpoint)));
            let response = request.config().max_redirects(0).build().call()?;
            let header = |name| response.headers().get(name)?.to_str().ok();
            match (header("x-repo-commit"), header("location")) {
                (Some(commit), _) if is_commit(commit) => return Ok(commit.into()),
                (None, Some(location)) if location.starts_with('/') => path = location.into(),
                _ => break,
            }
        }
        Err(format!("{} did not say which commit it serves", self.endpoint).into())
    }

    fn agent(&self) -> Agent {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far quicker to build")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider.into());
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(self.timeout))
            .timeout_per_read(Some(self.timeout));
        config.build().into()
    }

    fn authorized<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        }
    }
}

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// The file appears complete or not at all.
fn write_whole(path: &Path, mut content: impl io::Read) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut partial = NamedTempFile::new_in(folder)?;
    io::copy(&mut content, &mut partial)?;
    partial.as_file().sync_all()?;
    partial.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::thread::{self, JoinHandle};

    use super::*;

    const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

    /// A hub on a local server that gives these answers in turn, and then returns the request lines.
    fn hub(cache: &Path, answers: Vec<(&'static str, String)>) -> (Hub, JoinHandle<Vec<String>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let serve = move |(status, rest)| {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let mut request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n{rest}").unwrap();
            request.swap_remove(0)
        };
        let timeout = Duration::from_secs(30);
        let hub = Hub { endpoint, cache: cache.into(), token: None, offline: false, timeout, quiet: true };
        (hub, thread::spawn(|| answers.into_iter().map(serve).collect()))
    }

    #[test]
    fn a_broken_download_leaves_nothing_and_a_whole_one_is_cached() {
        let cache = tempfile::tempdir().unwrap();
        let commit = ("302 Found", format!("x-repo-commit: {COMMIT}\r\nlocation: /storage\r\n\r\n"));
        let answers = vec![
            commit.clone(),
            ("200 OK", "content-length: 4\r\n\r\nab".into()),
            ("307 Temporary Redirect", "location: /new/name/resolve/main/x/f\r\n\r\n".into()),
            commit,
            ("200 OK", "content-length: 4\r\n\r\nabcd".into()),
        ];
        let (hub, server) = hub(cache.path(), answers);
        let expected = cache.path().join(format!("models--a--b/snapshots/{COMMIT}/x/f"));
        assert!(hub.fetch("a/b", "x/f").is_err());
        assert_eq!(fs::read_dir(expected.parent().unwrap()).unwrap().count(), 0);
        assert_eq!(hub.fetch("a/b", "x/f").unwrap(), expected);
        assert_eq!(
            server.join().unwrap()[3..],
            [
                "HEAD /new/name/resolve/main/x/f HTTP/1.1".to_owned(),
                format!("GET /a/b/resolve/{COMMIT}/x/f HTTP/1.1")
            ]
        );

        let offline = Hub { offline: true, ..hub };
        assert_eq!(fs::read(offline.fetch("a/b", "x/f").unwrap()).unwrap(), b"abcd");
        assert!(offline.fetch("a/b", "other").unwrap_err().to_string().contains("HF_HUB_OFFLINE"));
        assert!(offline.fetch("../b", "x/f").unwrap_err().to_string().starts_with("expected a folder"));
    }
}
