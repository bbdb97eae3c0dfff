//! Saves that die or fail. Each test runs itself again as the child process that saves.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use extype::{DType, Dims, DynTensor, ErrorKind, Leaf, Result, Tensor, impl_leaf, safetensors};

use crate::{Scratch, T, one};

const TARGET: &str = "EXTYPE_TEST_SAVE_TO";

/// The file to save to, if this process is the child.
pub fn target() -> Option<PathBuf> {
    std::env::var_os(TARGET).map(PathBuf::from)
}

pub fn child(test: &str, setup: &str, path: &Path) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("{setup}; exec \"$@\""), "sh"])
        .arg(std::env::current_exe().unwrap());
    command
        .args(["--exact", test, "--nocapture"])
        .env(TARGET, path);
    command
}

#[track_caller]
pub fn run(mut child: Command) {
    let output = child.output().unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"),
        "{output:?}"
    );
}

fn old_file() -> Scratch {
    Scratch::holding(&safetensors::to_bytes(&one(1.0)).unwrap())
}

fn sizes(scratch: &Scratch) -> Vec<u64> {
    fs::read_dir(scratch.folder.path())
        .unwrap()
        .map(|entry| entry.unwrap().metadata().unwrap().len())
        .collect()
}

fn megabyte() -> T {
    Tensor::zeros([1 << 18]).unwrap()
}

/// A leaf that runs a function when the save reaches it.
#[derive(Clone)]
struct Hook(fn() -> Result<DynTensor>);

impl Leaf for Hook {
    const DTYPE: Option<DType> = Some(DType::F32);

    fn dtype(&self) -> DType {
        DType::F32
    }

    fn dims(&self) -> Dims<'_> {
        [1, 1].into()
    }

    fn to_dyn(&self) -> Result<DynTensor> {
        self.0()
    }

    fn from_dyn(_: DynTensor) -> Result<Self> {
        Err(extype::Error::new(
            ErrorKind::Unsupported,
            "a hook is only saved",
        ))
    }
}
impl_leaf!(Hook);

#[test]
fn a_killed_save_leaves_the_old_file() {
    if let Some(path) = target() {
        let wait = Hook(|| {
            println!("halfway");
            let _ = std::io::stdin().read(&mut [0]);
            Ok(one(0.0).into())
        });
        return safetensors::save(&(megabyte(), wait), path).unwrap();
    }
    let scratch = old_file();
    let mut command = child(
        "durability::a_killed_save_leaves_the_old_file",
        ":",
        &scratch.path,
    );
    let mut saver = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(saver.stdout.take().unwrap()).lines();
    let got_halfway = lines.any(|line| line.unwrap().ends_with("halfway"));
    saver.kill().unwrap();
    saver.wait().unwrap();
    assert!(got_halfway && sizes(&scratch).iter().any(|&size| size > 1 << 20));
    assert_eq!(safetensors::load::<T>(&scratch.path).unwrap(), one(1.0));
    safetensors::save(&one(2.0), &scratch.path).unwrap();
    assert_eq!(safetensors::load::<T>(&scratch.path).unwrap(), one(2.0));
}

#[test]
fn running_out_of_space_leaves_the_old_file_and_no_other() {
    if let Some(path) = target() {
        // One fails while it streams, the other when its buffer is flushed.
        for value in [megabyte(), Tensor::zeros([1 << 15]).unwrap()] {
            let error = safetensors::save(&value, &path).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Io);
            assert!(
                error
                    .to_string()
                    .contains("model.safetensors: cannot write the file"),
                "{error}"
            );
        }
        return;
    }
    let scratch = old_file();
    run(child(
        "durability::running_out_of_space_leaves_the_old_file_and_no_other",
        "trap '' XFSZ; ulimit -f 64",
        &scratch.path,
    ));
    assert_eq!(safetensors::load::<T>(&scratch.path).unwrap(), one(1.0));
    assert_eq!(sizes(&scratch).len(), 1);
}

#[test]
fn a_leaf_that_fails_or_lies_leaves_the_old_file() {
    let scratch = old_file();
    for hook in [
        Hook(|| Err(extype::Error::new(ErrorKind::Backend, "lost"))),
        Hook(|| Ok(megabyte().into())),
    ] {
        let error = safetensors::save(&(megabyte(), hook), &scratch.path).unwrap_err();
        assert!(error.to_string().contains("tensor `1`"), "{error}");
    }
    assert_eq!(safetensors::load::<T>(&scratch.path).unwrap(), one(1.0));
    assert_eq!(sizes(&scratch).len(), 1);
}

#[test]
fn a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode() {
    if let Some(path) = target() {
        return safetensors::save(&one(1.0), path).unwrap();
    }
    let scratch = Scratch::new();
    let mode_after_saving = || {
        run(child(
            "durability::a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode",
            "umask 027",
            &scratch.path,
        ));
        fs::metadata(&scratch.path).unwrap().permissions().mode() & 0o777
    };
    assert_eq!(mode_after_saving(), 0o640);
    fs::set_permissions(&scratch.path, Permissions::from_mode(0o604)).unwrap();
    assert_eq!(mode_after_saving(), 0o604);
}

#[test]
fn links_long_names_and_folders() {
    let scratch = old_file();
    let beside = |name: &str| scratch.folder.path().join(name);
    symlink(&scratch.path, beside("latest")).unwrap();
    safetensors::save(&one(2.0), beside("latest")).unwrap();
    assert_eq!(safetensors::load::<T>(&scratch.path).unwrap(), one(2.0));
    safetensors::save(&one(2.0), beside(&"n".repeat(255))).unwrap();
    for (path, kind) in [("", ErrorKind::Io), ("no/such/folder", ErrorKind::NotFound)] {
        let error = safetensors::save(&one(2.0), beside(path)).unwrap_err();
        assert_eq!(error.kind(), kind);
    }
    assert_eq!(sizes(&scratch).len(), 3);
}

#[test]
fn a_save_through_links_creates_their_target_and_keeps_them() {
    let folder = tempfile::tempdir().unwrap();
    let inside = |name: &str| folder.path().join(name);
    fs::create_dir_all(inside("runs/7")).unwrap();
    // Each link is relative to its own folder, and `..` leaves the real one, not `current`.
    let links = [
        ("latest", "current/best"),
        ("current", "runs/7"),
        ("runs/7/best", "../step"),
    ];
    for (link, target) in links {
        symlink(target, inside(link)).unwrap();
    }
    for value in [one(1.0), one(2.0)] {
        safetensors::save(&value, inside("latest")).unwrap();
        assert_eq!(safetensors::load::<T>(inside("runs/step")).unwrap(), value);
    }
    for (link, target) in links {
        assert_eq!(fs::read_link(inside(link)).unwrap(), Path::new(target));
    }
}

#[test]
fn a_link_that_leads_nowhere_is_an_error_and_stays() {
    let folder = tempfile::tempdir().unwrap();
    let inside = |name: &str| folder.path().join(name);
    let links = [
        ("itself", "itself"),
        ("a", "b"),
        ("b", "a"),
        ("lost", "gone/file"),
        ("slash", "gone/"),
    ];
    for (link, target) in links {
        symlink(target, inside(link)).unwrap();
    }
    for (link, target) in links {
        let error = safetensors::save(&one(1.0), inside(link)).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Io | ErrorKind::NotFound));
        assert_eq!(fs::read_link(inside(link)).unwrap(), Path::new(target));
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), links.len());
}

#[test]
fn a_save_never_writes_through_a_link_into_a_cache() {
    let hash = "0123456789abcdef".repeat(4);
    for (target, is_cache) in [
        (format!("models--a--b/blobs/{hash}"), true),
        (format!("blobs/sha256-{hash}"), true),
        (
            format!(".git/annex/objects/Xx/Yy/SHA256E-s3--{hash}.pt/SHA256E-s3--{hash}.pt"),
            true,
        ),
        (format!(".dvc/cache/files/md5/01/{}", &hash[2..32]), true),
        (format!("runs/{}.safetensors", &hash[..32]), false),
        (format!("cache/{hash}/model.safetensors"), false),
    ] {
        let scratch = Scratch::new();
        let inside = |name: &str| scratch.folder.path().join(name);
        fs::create_dir_all(inside(&target).parent().unwrap()).unwrap();
        fs::write(inside(&target), "old").unwrap();
        symlink(&target, inside("snapshot")).unwrap();
        symlink("snapshot", &scratch.path).unwrap();

        let saved = safetensors::save(&one(1.0), &scratch.path);
        assert_eq!(
            fs::read(inside(&target)).unwrap() == b"old",
            is_cache,
            "{target}"
        );
        if is_cache {
            crate::assert_fails(saved, ErrorKind::Io, "or remove the link first");
            fs::remove_file(&scratch.path).unwrap();
            safetensors::save(&one(1.0), &scratch.path).unwrap();
        }
        assert_eq!(safetensors::load::<T>(&scratch.path).unwrap(), one(1.0));
    }
}
