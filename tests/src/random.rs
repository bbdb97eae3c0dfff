//! A random value of any type whose fields share no dim name, and a text that tells any two values apart.

use extype::reflect::{Axis, Draft, Static, StaticType, Type, TypeView, Value, ValueView};
use extype::{Complex, DType, DynTensor, Field, LeafSpec, Tensor, TensorShape, shape};
use fastrand::Rng;

const TEXTS: [&str; 7] = ["", "NaN", "null", "a.b", "7", "é\"\n\\", "日本語"];

pub fn random<T: Field>(seed: u64) -> T {
    draft(Type::of::<T>(), 0, &mut Rng::with_seed(seed))
        .build()
        .unwrap()
}

fn draft(ty: Type, depth: usize, rng: &mut Rng) -> Draft {
    // A recursive type ends with its first variant.
    let few = if depth < 6 { rng.usize(..3) } else { 0 };
    let child = |ty, rng: &mut Rng| draft(ty, depth + 1, rng);
    match ty.view() {
        TypeView::Leaf(spec) => Draft::leaf(leaf(&spec, rng)),
        TypeView::Static(ty) => Draft::value(scalar(ty, rng)).unwrap(),
        TypeView::Shape => {
            let shapes = [
                shape![],
                shape![..],
                shape![_, 3, "a b"],
                shape![2, group @ .., n],
            ];
            Draft::shape(rng.choice(shapes).unwrap())
        }
        TypeView::Record { record, .. } => {
            let variant = if few == 0 {
                0
            } else {
                rng.usize(..record.variants().len())
            };
            Draft::record(
                variant,
                ty.fields(variant)
                    .into_iter()
                    .map(|(_, ty)| Some(child(ty, rng))),
            )
        }
        TypeView::Sequence { item, len } => {
            Draft::sequence((0..len.unwrap_or(few)).map(|_| child(item, rng)))
        }
        TypeView::Map { key, value } => {
            let mut keys: Vec<_> = (0..few).map(|_| scalar(key, rng)).collect();
            keys.dedup();
            Draft::map(keys.into_iter().map(|key| (key, child(value, rng)))).unwrap()
        }
        TypeView::Optional(inner) => Draft::option((few > 0).then(|| child(inner, rng))),
        other => panic!("{other:?}"),
    }
}

/// Bytes of which many are the edge cases of a number: zeros, limits, infinities and NaN.
fn bytes<const N: usize>(rng: &mut Rng) -> [u8; N] {
    let is_edge = rng.bool();
    std::array::from_fn(|_| {
        if is_edge {
            rng.choice([0, 0, 0, 0x7f, 0x80, 0xf0, 0xff]).unwrap()
        } else {
            rng.u8(..)
        }
    })
}

fn scalar(ty: StaticType, rng: &mut Rng) -> Static<'static> {
    let bits = i128::from_le_bytes(bytes(rng));
    match ty {
        StaticType::Unit => Static::Unit,
        StaticType::Opaque => Static::Opaque { is_default: true },
        StaticType::Bool => Static::Bool(rng.bool()),
        StaticType::Char => Static::Char(rng.char(..)),
        StaticType::String => Static::Str(rng.choice(TEXTS).unwrap()),
        StaticType::DType => Static::DType(*rng.choice(DType::ALL).unwrap()),
        StaticType::F32 => Static::F32(f32::from_le_bytes(bytes(rng))),
        StaticType::F64 => Static::F64(f64::from_le_bytes(bytes(rng))),
        StaticType::U128 => Static::LargeInt(bits as u128),
        _ => {
            let width = ty.name()[1..].parse().unwrap_or(usize::BITS);
            let is_signed = ty.name().starts_with('i');
            Static::Int(if is_signed {
                bits >> (128 - width)
            } else {
                (bits as u128 >> (128 - width)) as i128
            })
        }
    }
}

fn leaf(spec: &LeafSpec, rng: &mut Rng) -> Vec<DynTensor> {
    let integers =
        |integers: &[i64], dims: &[usize]| Tensor::from(integers).reshape(dims).unwrap().into();
    match spec {
        LeafSpec::Tensor(spec) => vec![tensor(spec.dtype(), &dims(spec.shape(), rng), rng)],
        LeafSpec::Ragged(spec) => {
            let count = rng.usize(..4);
            let values = tensor(
                spec.dtype(),
                &[&[count], &dims(&shape![..], rng)[..]].concat(),
                rng,
            );
            let inner = integers(&[0, rng.usize(..=count) as i64, count as i64], &[3]);
            if rng.bool() {
                vec![values, inner]
            } else {
                vec![values, integers(&[0, 0, 2], &[3]), inner]
            }
        }
        LeafSpec::Sparse(spec) => {
            let count = rng.usize(..3);
            let indices = integers(&[0, 5, 1, 0][..2 * count], &[count, 2]);
            vec![
                indices,
                tensor(spec.dtype(), &[count], rng),
                integers(&[2, i64::MAX], &[2]),
            ]
        }
        other => panic!("{other:?}"),
    }
}

fn dims(shape: &TensorShape, rng: &mut Rng) -> Vec<usize> {
    let mut dims = Vec::new();
    for axis in Axis::list(shape) {
        match axis {
            Axis::One { size, .. } => dims.push(size.unwrap_or(rng.usize(..3))),
            _ => dims.extend((0..rng.usize(..4)).map(|_| rng.choice([0, 1, 2, 2, 3]).unwrap())),
        }
    }
    dims
}

fn tensor(dtype: Option<DType>, dims: &[usize], rng: &mut Rng) -> DynTensor {
    let dtype = dtype.unwrap_or(*rng.choice(DType::ALL).unwrap());
    let count = dims.iter().product();
    let Some(size) = dtype.size_in_bytes() else {
        let texts = (0..count).map(|_| rng.choice(TEXTS).unwrap().to_string());
        return Tensor::from_vec(texts.collect(), dims).unwrap().into();
    };
    let mask = if dtype == DType::Bool { 1 } else { u8::MAX };
    let elements = (0..count)
        .flat_map(|_| bytes::<16>(rng).into_iter().take(size))
        .map(|byte| byte & mask);
    DynTensor::from_bytes(dtype, dims, &Vec::from_iter(elements)).unwrap()
}

/// `Debug` of a float gives each number its own text, -0.0 too, and all NaNs one.
pub fn bits<T: Field>(value: &T) -> String {
    dump(Value::of(value))
}

fn dump(value: Value<'_>) -> String {
    let all = |values: Vec<Value<'_>>| values.into_iter().map(dump).collect::<Vec<_>>().join(", ");
    match value.view() {
        ValueView::Leaf(_) => value.tensors().unwrap().iter().map(dump_tensor).collect(),
        ValueView::Record { variant, fields } => format!("{variant:?}({})", all(fields)),
        ValueView::Sequence(items) => format!("[{}]", all(items)),
        ValueView::Map(entries) => {
            let (keys, values): (Vec<_>, _) = entries.into_iter().unzip();
            format!("{keys:?}: [{}]", all(values))
        }
        ValueView::Optional(inner) => format!("Option({})", all(Vec::from_iter(inner))),
        other => format!("{other:?}"),
    }
}

fn dump_tensor(tensor: &DynTensor) -> String {
    let elements = match tensor.dtype() {
        DType::String => format!("{:?}", tensor.as_slice::<String>()),
        dtype if dtype.is_float() || matches!(dtype, DType::C64 | DType::C128) => {
            format!(
                "{:?}",
                tensor.cast(DType::C128).unwrap().as_slice::<Complex<f64>>()
            )
        }
        _ => format!("{:?}", tensor.as_bytes()),
    };
    format!("{}{:?} {elements}", tensor.dtype(), tensor.dims())
}
