use std::collections::BTreeMap;

use extype::ExtensionType;

#[derive(Clone, ExtensionType)]
struct Votes {
    counts: BTreeMap<bool, u32>,
}

fn main() {}
