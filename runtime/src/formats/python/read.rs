//! Python's objects as a draft of a value, led by its type.

use extype::reflect::{Draft, Member, Record, Segment, Static, StaticType, Type, TypeView};
use extype::{DType, DynTensor, ErrorKind, LeafSpec, Result};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyDict, PyList, PyMapping, PyString, PyTuple};

use super::super::refusals::{check_levels, mismatch, quoted, unknown, unsupported};
use super::classes::{Classes, RAGGED, SPARSE};
use super::statics::wrong_type;
use super::{arrays, statics};

type Object<'py> = Bound<'py, PyAny>;

pub fn draft(object: &Object<'_>, ty: Type, level: usize) -> Result<Draft> {
    check_levels(level)?;
    match ty.view() {
        TypeView::Leaf(spec) => leaf(object, &spec).map(Draft::leaf),
        TypeView::Static(ty) => statics::read(object, ty, Draft::value),
        TypeView::Shape => statics::read_shape(items(object)?).map(Draft::shape),
        TypeView::Sequence { item, .. } => {
            each_item(object, |object| draft(object, item, level + 1)).map(Draft::sequence)
        }
        TypeView::Map { key, value } => map(object, key, value, level),
        TypeView::Optional(_) if object.is_none() => Ok(Draft::option(None)),
        TypeView::Optional(inner) if is_nullable(inner) => {
            match &items(object).unwrap_or_default()[..] {
                [only] => Ok(Draft::option(Some(draft(only, inner, level + 1)?))),
                _ => Err(wrong_type(
                    "`None`, or a tuple of one item for a `Some`",
                    object,
                )),
            }
        }
        TypeView::Optional(inner) => Ok(Draft::option(Some(draft(object, inner, level + 1)?))),
        TypeView::Record { record, .. } if record.is_enum() => variant(object, ty, record, level),
        TypeView::Record { record, .. } => fields(object, ty, record, 0, level),
        #[allow(unreachable_patterns, reason = "not exhaustive outside this crate")]
        _ => Err(unsupported(ty)),
    }
}

/// Whether a value can be `None` in Python. A `Some` of such a value is a tuple of one item.
pub fn is_nullable(ty: Type) -> bool {
    matches!(
        ty.view(),
        TypeView::Optional(_) | TypeView::Static(StaticType::Unit | StaticType::Opaque)
    )
}

fn leaf(object: &Object<'_>, spec: &LeafSpec) -> Result<Vec<DynTensor>> {
    let may_be_text = |dtype: Option<DType>| dtype == Some(DType::String);
    let (classes, dtype) = match spec {
        LeafSpec::Tensor(spec) => {
            return Ok(vec![arrays::read(object, may_be_text(spec.dtype()))?]);
        }
        LeafSpec::Ragged(spec) => (&*RAGGED, spec.dtype()),
        LeafSpec::Sparse(spec) => (&*SPARSE, spec.dtype()),
        other => return Err(unsupported(other)),
    };
    let names = &classes.variants[0].attributes;
    let expected = || format!("a dict or a dataclass of the arrays {}", names.join(", "));
    let found = named_parts(object)?.ok_or_else(|| wrong_type(&expected(), object))?;
    let mut tensors = Vec::new();
    for (name, part) in names.iter().zip(by_position(found, names, |_| None)?) {
        let lacks = || {
            mismatch(
                ErrorKind::Structure,
                expected(),
                format_args!("no `{name}`"),
            )
        };
        let part = part.ok_or_else(lacks)?;
        let read = match name.as_str() {
            "row_splits" => each_item(&part, |splits| arrays::read(splits, false)),
            _ => arrays::read(&part, may_be_text(dtype)).map(|tensor| vec![tensor]),
        };
        let key = Some(name.as_str());
        tensors.extend(read.map_err(|error| error.within(Segment::Field { name, key }))?);
    }
    Ok(tensors)
}

fn map(object: &Object<'_>, key_type: StaticType, value_type: Type, level: usize) -> Result<Draft> {
    let entries = entries(object)?.ok_or_else(|| wrong_type("a dict", object))?;
    let (mut keys, mut values) = (Vec::new(), Vec::new());
    for (key, value) in entries {
        statics::read(&key, key_type, |key| {
            let value = draft(&value, value_type, level + 1);
            values.push(value.map_err(|error| error.within(Segment::Key(key)))?);
            keys.push(key.to_string());
            Ok(())
        })?;
    }
    // A key is lent only to the closure, so it is kept as its text.
    let keys = keys.iter().flat_map(|key| Static::parse(key, key_type));
    Draft::map(keys.zip(values))
}

/// An object whose class has a variant's name; or as in JSON, a dict with that name as its one key, or the name alone.
fn variant(object: &Object<'_>, ty: Type, record: Record<'static>, level: usize) -> Result<Draft> {
    let classes = Classes::of(record).ok_or_else(|| unsupported(ty))?;
    let find = |name: &Object<'_>| {
        let name: PyBackedStr = name
            .extract()
            .map_err(|_| wrong_type("a variant's name", name))?;
        let known = Vec::from_iter(classes.variants.iter().map(|variant| variant.name.as_str()));
        let is_named = |index: &usize| known[*index] == &*name;
        let in_rust = || {
            record
                .variants()
                .position(|variant| variant.name() == &*name)
        };
        let index = (0..known.len()).find(is_named).or_else(in_rust);
        index.ok_or_else(|| unknown("variant", &name, &known))
    };
    let nothing = || PyDict::new(object.py()).into_any();
    if object.is_instance_of::<PyString>() {
        return fields(&nothing(), ty, record, find(object)?, level);
    }
    let expected = || {
        format!(
            "a variant of {}, or a dict with its name as the one key",
            classes.name
        )
    };
    match entries(object)?.as_deref() {
        Some([(name, content)]) => {
            let index = find(name)?;
            let content = match &ty.fields(index)[..] {
                [] if content.is_none() => nothing(),
                [(lone, _)] if lone.name().is_empty() => {
                    PyTuple::new(object.py(), [content])?.into_any()
                }
                _ => content.clone(),
            };
            fields(&content, ty, record, index, level)
        }
        None if named_parts(object)?.is_some() => fields(
            object,
            ty,
            record,
            find(object.get_type().name()?.as_any())?,
            level,
        ),
        _ => Err(wrong_type(&expected(), object)),
    }
}

fn fields(
    object: &Object<'_>,
    ty: Type,
    record: Record<'static>,
    variant: usize,
    level: usize,
) -> Result<Draft> {
    let fields = ty.fields(variant);
    let is_positional = |(member, _): &(Member<'_>, Type)| {
        !member
            .name()
            .starts_with(|first: char| !first.is_ascii_digit())
    };
    let classes = Classes::of(record);
    let named = classes.map(|_| named_parts(object)).transpose()?.flatten();
    let found = match (named, classes) {
        (Some(named), Some(classes)) => {
            let has_key = |name: &str, (member, ty): &(Member<'_>, Type)| {
                member.key() == Some(name) || ty.aliases().contains(&name)
            };
            let by_key = |name: &str| fields.iter().position(|field| has_key(name, field));
            by_position(named, &classes.variants[variant].attributes, by_key)?
        }
        _ if fields.iter().all(is_positional) => {
            let items = items(object)?;
            if items.len() != fields.len() {
                let expected = format!("a tuple of {}", fields.len());
                return Err(mismatch(
                    ErrorKind::Structure,
                    expected,
                    format_args!("one of {}", items.len()),
                ));
            }
            items.into_iter().map(Some).collect()
        }
        _ => {
            return Err(wrong_type(
                &format!("a dict or a dataclass for {}", record.name()),
                object,
            ));
        }
    };
    let mut drafts = Vec::with_capacity(fields.len());
    for ((member, ty), part) in fields.into_iter().zip(found) {
        let is_none = || !member.has_default() && is_nullable(ty);
        let part = part.or_else(|| is_none().then(|| object.py().None().into_bound(object.py())));
        let field = part.map(|part| draft(&part, ty, level + 1)).transpose();
        drafts.push(field.map_err(|error| member.locate(error))?);
    }
    Ok(Draft::record(variant, drafts))
}

/// What was found for each of `names`. `by_other_name` gives the position for a name that is not among them.
fn by_position<'py>(
    found: Vec<(Object<'py>, Object<'py>)>,
    names: &[String],
    by_other_name: impl Fn(&str) -> Option<usize>,
) -> Result<Vec<Option<Object<'py>>>> {
    let mut parts = vec![None; names.len()];
    for (name, part) in found {
        let name: PyBackedStr = name
            .extract()
            .map_err(|_| wrong_type("a `str` as a field's name", &name))?;
        let position = names.iter().position(|known| known == &*name);
        let Some(position) = position.or_else(|| by_other_name(&name)) else {
            return Err(unknown(
                "field",
                &name,
                &Vec::from_iter(names.iter().map(String::as_str)),
            ));
        };
        if parts[position].replace(part).is_some() {
            let expected = format_args!("the field `{}` under one name", names[position]);
            return Err(mismatch(
                ErrorKind::Structure,
                expected,
                quoted(&name) + " as a second",
            ));
        }
    }
    Ok(parts)
}

/// The names and values in a mapping, a dataclass or a named tuple. `None` for any other object.
fn named_parts<'py>(object: &Object<'py>) -> PyResult<Option<Vec<(Object<'py>, Object<'py>)>>> {
    if let Ok(dict) = object.cast_exact::<PyDict>() {
        return Ok(Some(dict.iter().collect()));
    }
    let (py, class) = (object.py(), object.get_type());
    let names = if class.hasattr(intern!(py, "__dataclass_fields__"))? {
        let fields = py
            .import(intern!(py, "dataclasses"))?
            .call_method1(intern!(py, "fields"), (class,))?;
        let names = fields
            .try_iter()?
            .map(|field| field?.getattr(intern!(py, "name")));
        names.collect::<PyResult<Vec<_>>>()?
    } else if object.is_instance_of::<PyTuple>() && class.hasattr("_fields")? {
        class.getattr("_fields")?.extract()?
    } else {
        return entries(object);
    };
    let part = |name: Object<'py>| Ok((name.clone(), object.getattr(name.cast::<PyString>()?)?));
    names
        .into_iter()
        .map(part)
        .collect::<PyResult<_>>()
        .map(Some)
}

/// The keys and values of a mapping. A TensorDict unwraps a value only when it is asked by key.
fn entries<'py>(object: &Object<'py>) -> PyResult<Option<Vec<(Object<'py>, Object<'py>)>>> {
    let Ok(mapping) = object.cast::<PyMapping>() else {
        return Ok(None);
    };
    let entry = |key: Object<'py>| Ok((key.clone(), mapping.get_item(key)?));
    mapping
        .keys()?
        .iter()
        .map(entry)
        .collect::<PyResult<_>>()
        .map(Some)
}

fn items<'py>(object: &Object<'py>) -> Result<Vec<Object<'py>>> {
    match (object.cast::<PyList>(), object.cast::<PyTuple>()) {
        (Ok(list), _) => Ok(list.iter().collect()),
        (_, Ok(tuple)) => Ok(tuple.iter().collect()),
        _ => Err(wrong_type("a list or a tuple", object)),
    }
}

fn each_item<R>(object: &Object<'_>, read: impl Fn(&Object<'_>) -> Result<R>) -> Result<Vec<R>> {
    let located = |(index, item)| read(item).map_err(|error| error.within(Segment::Index(index)));
    items(object)?.iter().enumerate().map(located).collect()
}
