//! What `inspect` prints for scripts. `docs/formats.md` lists the members.

use extype::reflect::{Axis, Content, Entry};
use serde_json::{Value, json};

use super::stats::{Number, Stats};
use super::totals;
use crate::source::checkpoint::{Contents, Layout, describe};
use crate::source::dataset::Dataset;
use crate::source::onnx::{Kind, Model, Slot};
use crate::terminal::is_unsafe;

pub fn checkpoint(contents: &Contents, stats: Option<&[Option<Stats>]>) -> String {
    let mut tensors = Vec::new();
    let mut others = Vec::new();
    for (position, entry) in contents.entries.iter().enumerate() {
        let mut object = describe_entry(entry);
        if let Some(stats) = stats {
            object["stats"] = stats[position].map_or(Value::Null, describe_stats);
        }
        match super::tensor_layout(entry) {
            Some(_) => tensors.push(object),
            None => others.push(object),
        }
    }
    let (_, size) = totals(contents);
    let mut all = json!({
        "kind": "checkpoint",
        "path": contents.checkpoint.path().to_string_lossy(),
        "metadata": contents.checkpoint.metadata(),
        "elements": size.elements,
        "bytes": size.bytes,
    });
    all["tensors"] = tensors.into();
    all["others"] = others.into();
    to_text(&all)
}

fn describe_entry(entry: &Entry) -> Value {
    let key = &entry.key;
    match (&entry.content, Layout::of(&entry.content)) {
        (Content::Scalar(_), Some(layout)) => {
            json!({ "key": key, "dtype": layout.dtype, "text": describe(&entry.content) })
        }
        (_, Some(layout)) => json!({
            "key": key,
            "dtype": layout.dtype,
            "shape": layout.dims,
            "elements": layout.elements(),
            "bytes": layout.bytes(),
            "tied_to": entry.tied_to,
        }),
        (other, None) => json!({ "key": key, "dtype": null, "text": describe(other) }),
    }
}

fn describe_stats(stats: Stats) -> Value {
    json!({
        "min": stats.min.map(number),
        "max": stats.max.map(number),
        "mean": stats.mean.map(Number::Float).map(number),
        "nans": stats.nans,
    })
}

/// JSON has no numbers that are not finite, so those are strings, as in the library's JSON.
fn number(number: Number) -> Value {
    match number {
        Number::Whole(whole) => json!(whole),
        Number::Float(f64::INFINITY) => "Infinity".into(),
        Number::Float(f64::NEG_INFINITY) => "-Infinity".into(),
        Number::Float(float) if float.is_nan() => "NaN".into(),
        Number::Float(float) => float.into(),
    }
}

pub fn model(model: &Model) -> String {
    let all = |slots: &[Slot]| Vec::from_iter(slots.iter().map(describe_slot));
    let path = model.path.to_string_lossy();
    to_text(
        &json!({ "kind": "onnx", "path": path, "inputs": all(&model.inputs), "outputs": all(&model.outputs) }),
    )
}

fn describe_slot(Slot { name, kind }: &Slot) -> Value {
    let mut object = json!({ "name": name, "type": kind.to_string() });
    let content = if let Kind::Optional(inner) = kind {
        inner
    } else {
        kind
    };
    if let Kind::Tensor(spec) = content {
        let axes = Axis::list(spec.shape()).into_iter().map(|axis| match axis {
            Axis::One {
                size: Some(size), ..
            } => Some(json!(size)),
            Axis::One { name, .. } => Some(json!(name)),
            _ => None,
        });
        object["dtype"] = spec.dtype().map(|dtype| dtype.name()).into();
        object["shape"] = axes.collect::<Option<Vec<_>>>().into();
    }
    object
}

pub fn dataset(dataset: &Dataset) -> String {
    to_text(&json!({
        "kind": "dataset",
        "path": dataset.path.to_string_lossy(),
        "files": Vec::from_iter(dataset.parts.iter().map(|part| part.file.path().to_string_lossy())),
        "rows": dataset.rows(),
        "columns": Vec::from_iter(dataset.columns().map(|(name, ty)| json!({ "name": name, "type": ty }))),
    }))
}

/// JSON itself escapes only the control characters below the space.
fn to_text(value: &Value) -> String {
    let mut text = String::new();
    for letter in value.to_string().chars() {
        if is_unsafe(letter) {
            text += &format!("\\u{:04x}", u32::from(letter));
        } else {
            text.push(letter);
        }
    }
    text + "\n"
}
