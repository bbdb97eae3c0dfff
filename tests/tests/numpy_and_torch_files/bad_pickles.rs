//! Pickles that no PyTorch wrote, spelled out by hand.

use extype::ErrorKind::{Format, Limit, Unsupported};
use extype::{Loader, Tensor};
use zip::CompressionMethod;

use crate::{MIB, Named, archive, assert_refused, bytes_of, position};

fn int(number: i32) -> Vec<u8> {
    [&b"J"[..], &number.to_le_bytes()].concat()
}

fn tuple(numbers: &[i32]) -> Vec<u8> {
    [
        &b"("[..],
        &numbers.iter().copied().flat_map(int).collect::<Vec<_>>(),
        b"t",
    ]
    .concat()
}

fn text(text: &str) -> Vec<u8> {
    [
        b"X",
        &(text.len() as u32).to_le_bytes()[..],
        text.as_bytes(),
    ]
    .concat()
}

/// The storage `0`, of this many bytes.
pub fn storage(len: usize) -> Vec<u8> {
    [
        &b"(U\x07storagectorch\nByteStorage\nU\x010U\x03cpu"[..],
        &int(len as i32),
        b"tQ",
    ]
    .concat()
}

pub fn tensor(storage: &[u8], offset: i32, sizes: &[i32], strides: &[i32]) -> Vec<u8> {
    [
        b"ctorch._utils\n_rebuild_tensor_v2\n(",
        storage,
        &int(offset),
        &tuple(sizes),
        &tuple(strides),
        b"\x89NtR",
    ]
    .concat()
}

/// A file with this pickle, less its end, and a storage of 4 bytes.
fn file(pickle: &[u8]) -> Vec<u8> {
    let pickle = [b"\x80\x02", pickle, b"."].concat();
    archive(
        CompressionMethod::STORE,
        &[("a/data.pkl", &pickle), ("a/data/0", &[1, 2, 3, 4])],
    )
}

#[test]
fn a_view_must_lie_inside_its_storage() {
    let view =
        |offset, sizes: &[i32], strides: &[i32]| file(&tensor(&storage(4), offset, sizes, strides));
    assert_eq!(
        Loader::new()
            .from_bytes::<Tensor<u8>>(&view(1, &[2], &[2]))
            .unwrap(),
        Tensor::from([2, 4])
    );
    let outside = "expected a view inside its storage of 4 bytes";
    assert_refused(&view(2, &[2], &[2]), Format, outside);
    assert_refused(&view(4, &[], &[]), Format, outside);
    assert_refused(&view(0, &[5], &[1]), Format, outside);
    assert_refused(&view(0, &[2; 8], &[i32::MAX; 8]), Format, outside);
    assert_refused(&view(0, &[i32::MAX; 3], &[0; 3]), Format, "overflows");
    for bytes in [
        view(3, &[2], &[-1]),
        view(-1, &[], &[]),
        view(0, &[2], &[]),
        view(0, &[1; 65], &[1; 65]),
    ] {
        assert_refused(
            &bytes,
            Format,
            "expected a storage, an offset, and up to 64 sizes",
        );
    }
    assert_refused(&view(0, &[100_000_000], &[0]), Limit, "cannot allocate");
}

#[test]
fn a_size_that_lies() {
    let lying = file(&tensor(&storage(1 << 30), 0, &[1 << 30], &[1]));
    assert_refused(
        &lying,
        Format,
        "expected 1073741824 bytes in the storage `0`, found 4",
    );
    let pickle = [&tensor(&storage(4), 0, &[4], &[1])[..], b"."].concat();
    let absent = archive(CompressionMethod::STORE, &[("a/data.pkl", &pickle)]);
    assert_refused(&absent, Format, "expected the storage `0`, found none");
    for code in [0x8d, 0x8e] {
        assert_refused(
            &file(&[&[code][..], &[0xff; 8]].concat()),
            Format,
            "expected 18446744073709551615 more bytes",
        );
    }

    // In the older format, the count of the first storage follows the list of keys.
    let mut legacy = bytes_of("views-legacy.pt");
    assert_refused(
        &[&legacy[..], &[0]].concat(),
        Format,
        "to end with its last storage",
    );
    let count = position(&legacy, b"\x80\x02]q\x00");
    let count = count + position(&legacy[count..], b"e.") + 2;
    legacy[count..count + 8].fill(0xff);
    assert_refused(&legacy, Format, "the file is truncated");
}

#[test]
fn nesting_that_would_expand_without_bound() {
    let deep = [&b"N"[..], &[0x85; 100_000]].concat();
    assert_refused(&file(&deep), Limit, "at most 128 levels of nesting");
    assert_refused(&file(b"]q\x00h\x00a"), Limit, "or a cycle");

    let doubling = b"q\x00h\x00\x86".repeat(100);
    let much = "found shared objects that expand to far more";
    for innermost in [
        b"N".to_vec(),
        b"}".to_vec(),
        text(&"x".repeat(MIB)),
        tensor(&storage(4), 0, &[1; 64], &[1; 64]),
    ] {
        assert_refused(&file(&[innermost, doubling.clone()].concat()), Limit, much);
    }
    let under_a_long_key = [
        &b"}"[..],
        &text(&"k".repeat(MIB)),
        b"(",
        &[b'N'; 1000],
        b"ts",
    ]
    .concat();
    assert_refused(&file(&under_a_long_key), Limit, much);
    assert_refused(&file(&vec![b'N'; 2 * MIB]), Limit, "cannot hold the pickle");
    assert_refused(
        &file(&b"(1".repeat(4 * MIB)),
        Limit,
        "at most 8388608 instructions",
    );
}

#[test]
fn depth_inside_an_object_that_is_ignored_is_harmless() {
    let object = [&b"}U\x01acm\nf\nN"[..], &[0x85; 100_000], b"Rs"].concat();
    assert_eq!(
        Loader::new()
            .ignore("a")
            .from_bytes::<Named>(&file(&object))
            .unwrap(),
        Named::new()
    );
}

#[test]
fn malformed_pickles() {
    for (pickle, words) in [
        (&b""[..], "expected an object, found an empty stack"),
        (b"N(\x85", "an empty stack"),
        (b"Nt", "expected a mark"),
        (b"h\x07", "an empty slot"),
        (b"NNa", "expected a list or a dict"),
        (b"}(Nu", "expected a list or a dict"),
        (b"NN\x93", "the names of a module"),
        (b"S'text'\n", "protocols 1 to 5, found 0x53"),
        (
            b"ccollections\nOrderedDict\nN\x85R",
            "expected the items of a dict",
        ),
    ] {
        assert_refused(&file(pickle), Format, words);
    }
    assert_refused(
        b"\x80\x04\x95\x05\0\0\0\0\0\0\0}\x94.",
        Format,
        "a Python pickle, which is never run",
    );
}

#[test]
fn a_state_dict_as_python_2_wrote_it() {
    let pair = [&b"](U\x01w"[..], &tensor(&storage(4), 0, &[1], &[1]), b"e"].concat();
    let pickle = [
        &b"ccollections\nOrderedDict\n]("[..],
        &pair,
        b"](U\x01nI4294967296\nee\x85R",
    ]
    .concat();
    let expected = [
        ("w".into(), Tensor::from([1u8]).into()),
        ("n".into(), Tensor::scalar(1i64 << 32).into()),
    ];
    assert_eq!(
        Loader::new().from_bytes::<Named>(&file(&pickle)).unwrap(),
        Named::from(expected)
    );
}

#[test]
fn keys_that_meet_are_in_error_and_no_others() {
    let weight = tensor(&storage(4), 0, &[1], &[1]);
    let pickle = [
        b"}(U\x03a.b",
        &*weight,
        b"U\x01a}U\x01bK\x07sU\x01c",
        &weight,
        b"u",
    ]
    .concat();
    assert_refused(
        &file(&pickle),
        Unsupported,
        "1 mismatched: `a.b` (expected a tensor, found several objects",
    );
    let rest: Named = Loader::new()
        .ignore("a.b")
        .from_bytes(&file(&pickle))
        .unwrap();
    assert_eq!(rest, [("c".into(), Tensor::from([1u8]).into())].into());
}

#[test]
fn many_views_cannot_expand_what_one_may() {
    let views = (0..100).map(|less| tensor(&storage(4), 0, &[(1 << 28) - less], &[0]));
    let bytes = file(&[b"](", &*views.collect::<Vec<_>>().concat(), b"e"].concat());
    assert_refused(
        &bytes,
        Unsupported,
        "96 mismatched: `10` (expected a tensor, found one of many views",
    );
}

#[test]
fn a_storage_is_verified_whichever_part_of_it_is_read() {
    let (_folder, path) = crate::saving::scratch();
    // The first is large enough for several threads to read it.
    for (method, len) in [
        (CompressionMethod::STORE, 9 * MIB),
        (CompressionMethod::DEFLATE, 64),
    ] {
        let data: Vec<u8> = (0..len).map(|at| (at % 251) as u8).collect();
        for (offset, size, stride) in [(0, len as i32, 1), (3, 5, 1), (1, 4, 2)] {
            let pickle = [&tensor(&storage(len), offset, &[size], &[stride])[..], b"."].concat();
            let mut bytes = archive(method, &[("a/data.pkl", &pickle), ("a/data/0", &data)]);
            let load_all = |bytes: &[u8]| {
                std::fs::write(&path, bytes).unwrap();
                let loader = Loader::new();
                let first = |tensor: Tensor<u8>| tensor.as_slice()[0];
                // SAFETY: the mapping is gone before the file is written again.
                let mapped = unsafe { loader.load_mapped(&path) }.map(first);
                [
                    mapped,
                    loader.load(&path).map(first),
                    loader.from_bytes(bytes).map(first),
                ]
            };
            assert_eq!(load_all(&bytes).map(Result::unwrap), [offset as u8; 3]);

            let directory = bytes.len() - 200;
            // The checksum in the directory, or the storage's last byte.
            let damaged = match method {
                CompressionMethod::STORE => {
                    directory + position(&bytes[directory..], b"PK\x01\x02") - 1
                }
                _ => directory + position(&bytes[directory..], b"a/data/0PK") - 30,
            };
            bytes[damaged] ^= 1;
            for outcome in load_all(&bytes) {
                crate::assert_fails(outcome, Format, "expected the checksum");
            }
        }
    }
}

#[test]
fn a_damaged_pickle_fails_its_checksum() {
    let mut bytes = file(b"}U\x04stepK\x07s");
    let step = position(&bytes, b"K\x07s") + 1;
    bytes[step] = 6;
    assert_refused(&bytes, Format, "expected the checksum");
}
