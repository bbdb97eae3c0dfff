//! Bodies that tritonclient writes and parses, through `python/oip/peer.py`.

use std::fs;
use std::path::Path;
use std::process::Command;

use extype::oip::{Codec, JSON_LENGTH};
use extype::{Field, json};
use extype_tests::random::bits;

use crate::types::{Prompt, Tensors};

#[track_caller]
fn peer(action: &str, folder: &Path) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/python/oip/peer.py");
    let output = Command::new("python")
        .args([script, action])
        .arg(folder)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Decodes a case's request, compares it with the value that Python meant, and writes it as the response.
fn echo<T: Field>(case: &Path) {
    let codec = Codec::<T, T>::new("echo");
    let json_length = fs::read(case.join("request.length")).ok();
    let (value, reply) = codec
        .decode(
            &fs::read(case.join("request")).unwrap(),
            json_length.as_deref(),
        )
        .unwrap();
    let meant: T = json::from_slice(&fs::read(case.join("meant.json")).unwrap()).unwrap();
    assert_eq!(bits(&value), bits(&meant), "{case:?}");

    let response = codec.encode(&value, &reply).unwrap();
    fs::write(case.join("response"), response.body).unwrap();
    if let Some((_, length)) = response
        .headers
        .iter()
        .find(|(name, _)| *name == JSON_LENGTH)
    {
        fs::write(case.join("response.length"), length).unwrap();
    }
}

#[test]
fn tritonclient_gets_back_what_it_sent() {
    let folder = tempfile::tempdir().unwrap();
    peer("write-requests", folder.path());
    for case in fs::read_dir(folder.path()).unwrap() {
        let case = case.unwrap().path();
        if case.ends_with("prompt") {
            echo::<Prompt>(&case)
        } else {
            echo::<Tensors>(&case)
        }
    }
    peer("check-responses", folder.path());
}
