//! A template with fewer items than the file.

use std::collections::BTreeMap;

use extype::{ErrorKind, ExtensionType, Field, Result};
use extype::{Loader, safetensors};

use crate::{T, one};

#[derive(Clone, Debug, ExtensionType)]
struct Norm {
    weight: T,
    #[extype(default = 1e-6)]
    eps: f64,
    #[extype(default)]
    window: Option<usize>,
}

#[derive(Clone, Debug, ExtensionType)]
struct Bare {
    weight: T,
}

fn norm(eps: f64) -> Norm {
    Norm::new(one(0.0)).unwrap().with_eps(eps).unwrap()
}

fn bare() -> Bare {
    Bare::new(one(0.0)).unwrap()
}

fn load<V: Field>(template: &V, saved: &impl Field) -> Result<V> {
    Loader::new()
        .template(template)
        .from_bytes(&safetensors::to_bytes(saved)?)
}

#[test]
fn a_short_template_does_not_configure_some_items_only() -> Result<()> {
    let error = load(&vec![norm(1e-5)], &vec![bare(); 3]).unwrap_err();
    let message = "[1].eps: expected 1e-5, as in the template's own items, found 1e-6, since the template \
                   lacks this item; give the template every item";
    assert_eq!(
        (error.to_string().as_str(), error.kind()),
        (message, ErrorKind::Invalid)
    );
    assert_eq!(
        load(&vec![norm(1e-5); 3], &vec![bare(); 3])?,
        vec![norm(1e-5); 3]
    );

    let path = |error: extype::Error| error.path().to_string();
    let windowed = vec![norm(1e-6).with_window(Some(8))?, norm(1e-6)];
    assert_eq!(
        path(load(&windowed, &vec![bare(); 3]).unwrap_err()),
        "[2].window"
    );
    let by_number = BTreeMap::from([(0u8, norm(1e-5))]);
    assert_eq!(
        path(load(&by_number, &BTreeMap::from([(0u8, bare()), (1, bare())])).unwrap_err()),
        "[1].eps"
    );
    let nested = vec![vec![norm(1e-5)]];
    assert_eq!(
        path(load(&nested, &vec![vec![bare()]; 2]).unwrap_err()),
        "[1][0].eps"
    );
    Ok(())
}

#[test]
fn a_short_template_that_changes_nothing_still_loads() -> Result<()> {
    assert_eq!(
        load(&vec![norm(1e-6)], &vec![bare(); 3])?,
        vec![norm(1e-6); 3]
    );
    assert_eq!(
        load(&Vec::<Norm>::new(), &vec![bare(); 2])?,
        vec![norm(1e-6); 2]
    );
    // The file's own statics come before any template's.
    assert_eq!(
        load(&vec![norm(1e-5)], &vec![norm(1e-3); 2])?,
        vec![norm(1e-3); 2]
    );
    Ok(())
}
