//! The input type and the output type of an ONNX model.

use extype::reflect::Axis;

use super::{dotted, primitive};
use crate::generate::Plan;
use crate::generate::render::literal;
use crate::generate::types::{Container, LeafKind, Sightings, Size, Type};
use crate::source::onnx::{Kind, Model, Slot};

pub(in crate::generate) fn model(model: &Model, name: &str) -> Plan {
    let mut notes = vec![format!(
        "Bind it with `extype::onnx::TypedSession::<{name}Input, {name}Output>::new(session)`."
    )];
    let mut side = |suffix: &str, slots: &[Slot], type_of: fn(&Kind) -> Option<Type>| {
        let leaves = slots.iter().filter_map(|Slot { name, kind }| {
            let mut ty = type_of(kind);
            if let Some(ty) = ty.as_mut().filter(|_| model.may_be_empty.contains(name)) {
                ty.visit_axes(&mut drop_labels);
            }
            if ty.is_none() {
                notes.push(format!(
                    "Left out: {}, since extype cannot bind its type, {kind}.",
                    literal(name)
                ));
            }
            Some((name.as_str(), ty?))
        });
        let mut root = dotted::KeyReader { exact: false }.structure(leaves);
        // The two are distinct types even if they have the same fields.
        if let Type::Record(record) = &mut root {
            record.name = Some(suffix.into());
        }
        (format!("{name}{suffix}"), root)
    };
    let roots = vec![
        side("Input", &model.inputs, input),
        side("Output", &model.outputs, output),
    ];
    Plan {
        roots,
        notes,
        guesses: None,
    }
}

/// An empty placeholder has other sizes than the model's labels say.
fn drop_labels(axis: &mut Sightings) {
    for (_, size) in axis {
        if matches!(size, Size::Label(_)) {
            *size = Size::Any;
        }
    }
}

fn input(kind: &Kind) -> Option<Type> {
    match kind {
        Kind::Tensor(spec) => {
            let sizes = Axis::list(spec.shape()).into_iter().map(|axis| match axis {
                Axis::One {
                    size: Some(size), ..
                } => Some(Size::Fixed(size)),
                Axis::One { name, .. } => {
                    Some(name.map_or(Size::Any, |name| Size::Label(name.into())))
                }
                _ => None,
            });
            Some(Type::tensor(LeafKind::Dense, spec.dtype(), sizes.collect()))
        }
        Kind::Optional(inner) => input(inner).map(Type::or_absent),
        _ => None,
    }
}

fn output(kind: &Kind) -> Option<Type> {
    match kind {
        Kind::Sequence(item) => Some(output(item)?.repeated(Container::Vec(None))),
        Kind::Map(key, value) => Some(output(value)?.repeated(Container::Map(primitive(*key)?))),
        _ => input(kind),
    }
}
