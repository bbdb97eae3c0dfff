//! Damaged archives and arrays.

use extype::ErrorKind::{Format, Limit};
use extype::{Loader, Tensor};
use extype_tests::alloc::measure_capped;
use zip::CompressionMethod;

use crate::{MIB, Named, archive, assert_refused, bytes_of, position};

const STORED: CompressionMethod = CompressionMethod::STORE;
const DEFLATED: CompressionMethod = CompressionMethod::DEFLATE;

fn npy_with(header: &str, data: &[u8]) -> Vec<u8> {
    [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
        data,
    ]
    .concat()
}

fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy_with(
        &format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}"),
        data,
    )
}

/// Sets a 32-bit field of the first member's entry in the archive's directory.
fn with_field(mut archive: Vec<u8>, offset: usize, value: usize) -> Vec<u8> {
    let at = position(&archive, b"PK\x01\x02") + offset;
    archive[at..at + 4].copy_from_slice(&(value as u32).to_le_bytes());
    archive
}

const COMPRESSED_SIZE: usize = 20;
const SIZE: usize = 24;

#[test]
fn a_file_cut_anywhere_is_an_error() {
    for name in ["matrix.npy", "fit.npz", "bare.pt", "training-legacy.pt"] {
        let bytes = bytes_of(name);
        for len in 0..bytes.len() {
            let error = Loader::new()
                .ignore_unused()
                .from_bytes::<()>(&bytes[..len])
                .unwrap_err();
            assert_eq!(error.kind(), Format, "{name} at {len}: {error}");
            assert!(
                len < 16 || error.to_string().contains("truncated"),
                "{name} at {len}: {error}"
            );
        }
    }
}

#[test]
fn no_change_of_a_byte_panics_and_none_in_an_archive_goes_unseen() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in [
        "fit.npz",
        "numbers-compressed.npz",
        "views.pt",
        "views-legacy.pt",
        "unreadable.pt",
    ] {
        let sound = bytes_of(name);
        let expected = Loader::new().from_bytes::<Named>(&sound);
        for _ in 0..200 {
            let mut bytes = sound.clone();
            bytes[random.usize(..sound.len())] ^= 1 << random.u8(..8);
            let (loaded, _) =
                measure_capped(32 * MIB, || Loader::new().from_bytes::<Named>(&bytes));
            // An archive has no checksum of its names, and the older format has none at all.
            if let (Ok(loaded), Ok(expected), true) = (loaded, &expected, !name.contains("legacy"))
            {
                assert!(
                    loaded
                        .iter()
                        .all(|(key, tensor)| expected.get(key).is_none_or(|sound| sound == tensor))
                );
                assert_eq!(loaded.len(), expected.len());
            }
        }
    }
}

#[test]
fn a_header_that_lies_or_is_malformed() {
    assert_refused(
        &npy("<f4", "(1099511627776,)", &[0; 4]),
        Format,
        "truncated: expected 4398046511",
    );
    assert_refused(
        &npy("|u1", "(1,)", &[0; 2]),
        Format,
        "bytes for |u1[1], found",
    );
    assert_refused(
        &npy("|u1", "(0, 4611686018427387904, 4)", &[]),
        Format,
        "overflows",
    );
    assert_refused(
        &npy("<U4611686018427387904", "(4,)", &[]),
        Format,
        "truncated",
    );
    assert_refused(
        &npy("|u1", &format!("({})", "1,".repeat(1000)), &[0]),
        Format,
        "at most 64 axes",
    );
    assert_refused(
        &npy("<U0", "(1099511627776,)", &[]),
        extype::ErrorKind::Unsupported,
        "`U0`",
    );
    assert_refused(
        &npy("<U1", "()", &[0xff; 4]),
        Format,
        "expected Unicode text in string 0",
    );
    assert_refused(
        &npy("|S1", "(1,)", &[0xff]),
        Format,
        "expected Unicode text in string 0",
    );
    for shape in [
        "(-1,)",
        "(1.0,)",
        "[1]",
        "(,)",
        &"(".repeat(50_000),
        "(1,), 'shape': (1,)",
        "(1,), 'more': 1",
    ] {
        assert_refused(
            &npy("|u1", shape, &[0]),
            Format,
            "expected `descr`, `fortran_order` and `shape`",
        );
    }
    let endless = npy("|u1", &"(".repeat(50_000), &[0]);
    let error = extype::Loader::new()
        .from_bytes::<()>(&endless)
        .unwrap_err();
    assert!(error.to_string().len() < 200, "{error}");
    assert_refused(
        b"\x93NUMPY\x04\x00\0\0\0\0",
        Format,
        "version 1, 2 or 3, found 4.0",
    );
    assert_refused(
        b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
        Format,
        "at most 65535 bytes, found 4294967295",
    );

    let python_2 = npy_with(
        r#"{"shape": (1L, 1L), "fortran_order": True, "descr": "|u1"}"#,
        &[7],
    );
    assert_eq!(
        Loader::new().from_bytes::<Tensor<u8>>(&python_2).unwrap(),
        Tensor::from([[7]])
    );
}

#[test]
fn an_archive_that_lies() {
    let array = npy("|u1", "(4,)", b"data");
    let stored = archive(STORED, &[("a.npy", &array), ("b.npy", &array)]);
    assert_refused(
        &with_field(stored.clone(), SIZE, 1 << 30),
        Format,
        "member `a.npy`: expected a size that",
    );
    assert_refused(
        &with_field(stored.clone(), COMPRESSED_SIZE, array.len() + 40),
        Format,
        "found an overlap",
    );
    assert_refused(
        &with_field(stored.clone(), COMPRESSED_SIZE, 1 << 30),
        Format,
        "inside the archive",
    );

    let mut damaged = stored.clone();
    damaged[position(&stored, b"data")] ^= 1;
    assert_refused(
        &damaged,
        Format,
        "[\"a\"]: the data is damaged: expected the checksum",
    );
    let directory = position(&stored, b"PK\x01\x02");
    let mut twice = stored.clone();
    twice[directory + position(&stored[directory..], b"b.npy")] = b'a';
    assert_refused(&twice, Format, "found a duplicate");
    assert_refused(
        &archive(STORED, &[("config.json", b"{}")]),
        Format,
        "found one with `config.json`",
    );
    assert_refused(
        &archive(STORED, &[("a.npy", b"not an array")]),
        Format,
        "array `a`: expected a NumPy array",
    );
}

#[test]
fn compression_bombs() {
    let zeros = vec![0; 40 * MIB];
    let bomb = archive(
        DEFLATED,
        &[("a.npy", &npy("|u1", &format!("({},)", zeros.len()), &zeros))],
    );
    assert!(bomb.len() < MIB / 10);
    assert_refused(&bomb, Limit, "cannot allocate");
    assert_refused(
        &with_field(bomb, SIZE, 4_000_000_000),
        Format,
        "expected a size that",
    );

    // It inflates to more than it says.
    let small = npy("|u1", "(1,)", &[0]);
    let hidden = archive(DEFLATED, &[("a.npy", &[&small, &zeros[..MIB]].concat())]);
    assert_refused(&with_field(hidden, SIZE, small.len()), Format, "[\"a\"]: ");

    let pickle = [&vec![b'N'; 4 * MIB][..], b"."].concat();
    assert_refused(
        &archive(DEFLATED, &[("a/data.pkl", &pickle)]),
        Limit,
        "found one that inflates to 4194305",
    );
}

#[test]
fn any_byte_but_0_is_a_true_bool() {
    let mask = npy("|b1", "(3,)", &[255, 0, 2]);
    let expected = Tensor::from([true, false, true]);
    assert_eq!(
        Loader::new().from_bytes::<Tensor<bool>>(&mask).unwrap(),
        expected
    );
    for method in [STORED, DEFLATED] {
        let loaded: Named = Loader::new()
            .from_bytes(&archive(method, &[("mask.npy", &mask)]))
            .unwrap();
        assert_eq!(loaded["mask"], expected.clone().into());
    }
}

#[test]
fn an_archive_gives_all_its_members_or_none() {
    let array = npy("|u1", "(1,)", &[7]);
    let sound = archive(STORED, &[("a.npy", &array), ("b.npy", &array)]);
    for count in [0, 1] {
        let mut bytes = sound.clone();
        let end = position(&bytes, b"PK\x05\x06");
        (bytes[end + 8], bytes[end + 10]) = (count, count);
        assert_refused(&bytes, Format, "damaged");
    }
    for (first, second) in [
        ("bare.pt", "bare.pt"),
        ("bare.pt", "views.pt"),
        ("views.pt", "bare.pt"),
        ("fit.npz", "fit.npz"),
    ] {
        assert_refused(
            &[bytes_of(first), bytes_of(second)].concat(),
            Format,
            "found several end to end",
        );
    }
    // A copy by blocks pads the file.
    let padded = [sound, vec![0; 100]].concat();
    assert_eq!(Loader::new().from_bytes::<Named>(&padded).unwrap().len(), 2);
}
