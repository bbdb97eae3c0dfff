//! A struct literal skips the checks, so every way out runs them again.

use std::fmt::Debug;

use extype::oip::Codec;
use extype::reflect::Value;
use extype::{ErrorKind, ExtensionType, Field, Result, Tensor, json, safetensors, tree};

#[derive(Clone, Debug, ExtensionType)]
#[extype(serde, validate = Self::has_language)]
struct Tokens {
    #[extype(shape = [batch, seq], values = 0..10)]
    ids: Tensor<i64>,
    #[extype(shape = [batch, seq])]
    mask: Tensor<bool>,
    language: String,
}

impl Tokens {
    fn has_language(&self) -> Result<(), &'static str> {
        if self.language.is_empty() {
            Err("no language")
        } else {
            Ok(())
        }
    }
}

fn good() -> Tokens {
    Tokens::new([[1], [2]].into(), [[true], [true]].into(), "en".into()).unwrap()
}

fn literals() -> [(Tokens, ErrorKind); 3] {
    [
        (
            Tokens {
                mask: [[true]].into(),
                ..good()
            },
            ErrorKind::Shape,
        ),
        (
            Tokens {
                ids: [[1], [10]].into(),
                ..good()
            },
            ErrorKind::Validation,
        ),
        (
            Tokens {
                language: String::new(),
                ..good()
            },
            ErrorKind::Validation,
        ),
    ]
}

#[track_caller]
fn stays_in<T: Field + Debug + PartialEq>(bad: &T, good: &T, kind: ErrorKind) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("value.safetensors");
    safetensors::save(good, &path)?;
    let codec = Codec::<(), T>::new("model");
    let (_, reply) = codec.decode(br#"{"inputs": []}"#, None)?;
    let outcomes = [
        safetensors::save(bad, &path),
        safetensors::to_bytes(bad).map(drop),
        json::to_string(bad).map(drop),
        codec.encode(bad, &reply).map(drop),
        tree::to_named(bad).map(drop),
        Value::checked(bad).map(drop),
    ];
    assert_eq!(
        outcomes.map(|outcome| outcome.map_err(|error| error.kind())),
        [Err(kind); 6]
    );
    assert_eq!(&safetensors::load::<T>(&path)?, good);
    Ok(())
}

#[test]
fn a_literal_that_breaks_a_pattern_a_range_or_validate_does_not_get_out() -> Result<()> {
    for (bad, kind) in literals() {
        stays_in(&bad, &good(), kind)?;
        assert!(serde_json::to_string(&bad).is_err());
        stays_in(&vec![Some((1u8, bad))], &vec![Some((1u8, good()))], kind)?;
    }
    Ok(())
}

#[test]
fn a_value_that_is_nested_thousands_deep_is_refused() -> Result<()> {
    #[derive(Clone, Debug, ExtensionType)]
    struct Link(Option<Box<Link>>);

    let deep = (0..5000).fold(Link(None), |inner, _| Link(Some(inner.into())));
    stays_in(&deep, &Link(None), ErrorKind::Limit)
}
