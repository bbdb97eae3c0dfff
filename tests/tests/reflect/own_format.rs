//! The example `own_format`, on every kind of field and on files that lie.

#[path = "../../../examples/examples/own_format/format.rs"]
mod format;
#[allow(dead_code)]
#[path = "../json/types.rs"]
mod types;

use extype::{ExtensionType, TypeSpec};
use extype_tests::random::{bits, random};
use extype_tests::strategies::seeded;
use proptest::prelude::*;

use self::types::{Everything, Expr};
use crate::{Model, model};

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn every_kind_of_field_survives(seed: u64) {
        let value: Everything = random(seed);
        let back: Everything = format::from_bytes(&format::to_bytes(&value).unwrap()).unwrap();
        prop_assert_eq!(bits(&back), bits(&value));
    }
}

#[test]
fn each_changed_byte_gives_an_error_or_a_value_that_passes_its_checks() {
    let sound = format::to_bytes(&model()).unwrap();
    let mut refused = 0;
    for place in 0..sound.len() {
        assert!(format::from_bytes::<Model>(&sound[..place]).is_err());
        for byte in [0, 1, b'0', b'1', b'2', b'9', b'u', 0xff] {
            let mut bytes = sound.clone();
            bytes[place] = byte;
            match format::from_bytes::<Model>(&bytes) {
                Ok(value) => assert!(Model::declared_spec().accepts(&value)),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 4 * sound.len(), "{refused}");
}

#[test]
fn a_file_that_nests_without_end_is_an_error() {
    let not = b"\x01\0\0\x002";
    assert!(
        format::from_bytes::<Expr>(&not.repeat(100_000))
            .unwrap_err()
            .to_string()
            .ends_with("too deep")
    );
}

#[test]
fn an_opaque_field_is_stored_only_at_its_default() {
    assert_eq!(
        format::to_bytes(&model().with_cache(vec![1]).unwrap())
            .unwrap_err()
            .key(),
        "cache"
    );
}
