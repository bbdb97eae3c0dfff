//! Dotted keys, one a line, through `from_named` and as someone else's file.

#![no_main]

use std::collections::{BTreeMap, HashMap};

use extype::{
    DynRaggedTensor, DynTensor, ExtensionType, Field, Tensor, TypeSpec, safetensors, tree,
};
use extype_fuzz::laws::{self, outcome};
use extype_fuzz::{file, seed};
use libfuzzer_sys::fuzz_target;
use serde_json::json;

type T = Tensor<i64>;

#[derive(Clone, Debug, ExtensionType)]
pub enum Expr {
    Leaf(T),
    Not { x: Box<Expr> },
    Both(Box<Expr>, Box<Expr>),
    Named { m: BTreeMap<String, Expr> },
}

#[derive(Clone, Debug, ExtensionType)]
pub struct Net {
    w: Option<T>,
    #[extype(rename = "h.0")]
    first: Option<(T, [T; 2])>,
    l: Vec<Net>,
    i: HashMap<i8, Vec<Option<T>>>,
    e: Option<Expr>,
    r: Option<DynRaggedTensor>,
    #[extype(flatten)]
    rest: BTreeMap<u8, T>,
}

const SEEDS: [&str; 5] = [
    "w\nl.0.w\nl.1.l.0.w\n7",
    "h.0.0\nh.0.1.0\nh.0.1.1\ni.-1.0\ni.2.1",
    "e.x.0\ne.x.1.m.a\ne.x.1.m.b.x",
    "r.values\nr.row_splits.0",
    "a.b.0\na.c.0\na.c.1\nd.e.0",
];

fn bind<V: Field>(named: &[(&str, DynTensor)], bytes: &[u8]) {
    let value = outcome(tree::from_named::<V>(named.iter().cloned()));
    let loaded = outcome(safetensors::from_bytes::<V>(bytes));
    assert_eq!(value.is_some(), loaded.is_some());
    let (Some(value), Some(loaded)) = (value, loaded) else {
        return;
    };
    assert!(tree::diff(&value, &loaded).is_empty());
    // Nothing is lost or renamed.
    let back: BTreeMap<_, _> = tree::to_named(&value).unwrap().into_iter().collect();
    assert_eq!(
        back,
        named
            .iter()
            .map(|(key, tensor)| (key.to_string(), tensor.clone()))
            .collect()
    );
    if outcome(safetensors::to_bytes(&value)).is_some() {
        laws::value(&value);
    }
}

fuzz_target!(init: seed("keys", SEEDS), |text: &str| {
    let mut keys: Vec<_> = text.split('\n').filter(|&key| key != "__metadata__").collect();
    keys.sort_unstable();
    keys.dedup();
    let (mut header, mut data, mut named) = (json!({}), Vec::new(), Vec::new());
    for (index, key) in keys.into_iter().enumerate() {
        let tensor = DynTensor::from(Tensor::from([0, if key.contains("splits") { 2 } else { index as i64 }]));
        header[key] = json!({ "dtype": "I64", "shape": [2], "data_offsets": [data.len(), data.len() + 16] });
        data.extend(tensor.as_bytes().unwrap());
        named.push((key, tensor));
    }
    let bytes = file(&header, &data);
    bind::<Net>(&named, &bytes);
    bind::<Expr>(&named, &bytes);
    bind::<BTreeMap<String, BTreeMap<String, Vec<T>>>>(&named, &bytes);
    let mut read: Vec<_> = laws::with_file(&bytes, |path| safetensors::read_spec(path)).unwrap().tensor_specs();
    read.sort_by(|a, b| a.name().cmp(b.name()));
    assert!(read.iter().map(|spec| spec.name()).eq(named.iter().map(|(key, _)| *key)), "{read:?}");
});
