//! The dataclasses that stand for records and composite tensors, and their names in Python.

use std::collections::{BTreeMap, HashSet};
use std::sync::{LazyLock, Mutex, PoisonError};

use extype::reflect::{Record, Type, TypeView};
use extype::{Error, ErrorKind, Field, LeafSpec, Result};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyDict, PyTuple, PyType};
use smallvec::SmallVec;

/// The classes of one type: a dataclass for a struct, or for an enum a base class with a dataclass for each variant.
/// Types that are declared alike, such as those of one generic struct, share theirs.
pub struct Classes {
    pub name: String,
    pub is_enum: bool,
    pub variants: Vec<DataClass>,
    objects: PyOnceLock<ClassObjects>,
}

pub struct DataClass {
    pub name: String,
    pub attributes: Vec<String>,
}

struct ClassObjects {
    outermost: Py<PyAny>,
    variants: Vec<Py<PyAny>>,
}

/// In the order of `Value::tensors`. All row splits are one list.
pub static RAGGED: LazyLock<Classes> =
    LazyLock::new(|| Classes::of_parts("Ragged", &["values", "row_splits"]));
pub static SPARSE: LazyLock<Classes> =
    LazyLock::new(|| Classes::of_parts("Sparse", &["indices", "values", "dense_shape"]));

impl Classes {
    /// `None` for a tuple, which stays one.
    pub fn of(record: Record<'static>) -> Option<&'static Self> {
        type ByNames = foldhash::HashMap<Vec<&'static str>, &'static Classes>;
        static KNOWN: LazyLock<Mutex<ByNames>> = LazyLock::new(Mutex::default);

        let mut names = SmallVec::<[_; 16]>::new();
        names.push(Some(record.name()).filter(|name| !name.is_empty())?);
        for variant in record.variants() {
            names.extend(["|", variant.name()]);
            names.extend(variant.members().map(|member| member.name()));
        }
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(classes) = known.get(&names[..]) {
            return Some(classes);
        }
        let classes = Box::leak(Box::new(Self::of_record(record)));
        known.insert(names.into_vec(), classes);
        Some(classes)
    }

    fn of_record(record: Record<'_>) -> Self {
        let variants = record.variants().map(|variant| DataClass {
            name: identifier(variant.name()),
            attributes: Vec::from_iter(variant.members().map(|member| identifier(member.name()))),
        });
        Self {
            name: identifier(record.name().rsplit('.').next().unwrap_or_default()),
            is_enum: record.is_enum(),
            variants: variants.collect(),
            objects: PyOnceLock::new(),
        }
    }

    fn of_parts(name: &str, parts: &[&str]) -> Self {
        let attributes = parts.iter().map(|&part| part.into()).collect();
        Self {
            name: name.into(),
            is_enum: false,
            variants: vec![DataClass {
                name: name.into(),
                attributes,
            }],
            objects: PyOnceLock::new(),
        }
    }

    pub fn dataclass<'a, 'py>(
        &'a self,
        py: Python<'py>,
        variant: usize,
    ) -> PyResult<&'a Bound<'py, PyAny>> {
        Ok(self.objects(py)?.variants[variant].bind(py))
    }

    fn objects(&self, py: Python<'_>) -> PyResult<&ClassObjects> {
        self.objects.get_or_try_init(py, || {
            let make = py.import("dataclasses")?.getattr("make_dataclass")?;
            let options = [("frozen", true)].into_py_dict(py)?;
            if !self.is_enum {
                let class =
                    make.call((&self.name, &self.variants[0].attributes), Some(&options))?;
                let variants = vec![class.clone().unbind()];
                return Ok(ClassObjects {
                    outermost: class.unbind(),
                    variants,
                });
            }
            let base =
                py.get_type::<PyType>()
                    .call1((&self.name, PyTuple::empty(py), PyDict::new(py)))?;
            options.set_item("bases", (&base,))?;
            let mut variants = Vec::new();
            for variant in &self.variants {
                let class = make.call((&variant.name, &variant.attributes), Some(&options))?;
                class.setattr("__qualname__", format!("{}.{}", self.name, variant.name))?;
                base.setattr(&variant.name, &class)?;
                variants.push(class.unbind());
            }
            Ok(ClassObjects {
                outermost: base.unbind(),
                variants,
            })
        })
    }
}

/// A Rust name as Python can spell it: a field without a name is `_0`, and a keyword ends in `_`.
fn identifier(name: &str) -> String {
    const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
        finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";
    let name = name.replace(
        |character: char| character.is_ascii() && !character.is_alphanumeric(),
        "_",
    );
    match name.chars().next() {
        None => "_0".into(),
        Some('0'..='9') => format!("_{name}"),
        _ if KEYWORDS.split(' ').any(|keyword| keyword == name) => name + "_",
        _ => name,
    }
}

/// The classes that a type needs, by name, each with the types that it stands for.
pub type NeededClasses = BTreeMap<&'static str, (&'static Classes, Vec<Type>)>;

pub fn needed_classes(root: Type) -> Result<NeededClasses> {
    let mut needed = NeededClasses::new();
    let (mut pending, mut seen) = (vec![root], HashSet::new());
    while let Some(ty) = pending.pop() {
        let classes = match ty.view() {
            TypeView::Leaf(LeafSpec::Ragged(_)) => Some(&*RAGGED),
            TypeView::Leaf(LeafSpec::Sparse(_)) => Some(&*SPARSE),
            TypeView::Optional(inner)
            | TypeView::Sequence { item: inner, .. }
            | TypeView::Map { value: inner, .. } => {
                pending.push(inner);
                None
            }
            TypeView::Record { record, id } if seen.insert(id) => {
                let fields = record
                    .variants()
                    .flat_map(|variant| ty.fields(variant.index()));
                pending.extend(fields.map(|(_, field)| field));
                Classes::of(record)
            }
            _ => None,
        };
        let Some(classes) = classes else { continue };
        let (first, types) = needed.entry(&classes.name).or_insert((classes, Vec::new()));
        if !std::ptr::eq(*first, classes) {
            return Err(name_is_taken(&classes.name));
        }
        types.push(ty);
    }
    Ok(needed)
}

fn name_is_taken(name: &str) -> Error {
    let advice = "give the type another with `#[extype(name = \"..\")]`";
    Error::new(
        ErrorKind::Invalid,
        format_args!("the name `{name}` is taken in Python; {advice}"),
    )
}

/// Puts the class of `T`, and those of all types inside it, into a module. Python code can then name them, and
/// `pickle` can find them, as the workers of PyTorch's `DataLoader` need. A tuple of types adds each.
///
/// # Errors
///
/// If two types have one name, or the module has something else by that name.
pub fn add_classes<T: Field>(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    for (name, (classes, _)) in needed_classes(Type::of::<T>())? {
        let ClassObjects {
            outermost,
            variants,
        } = classes.objects(py)?;
        if module
            .getattr_opt(name)?
            .is_some_and(|other| !other.is(outermost))
        {
            return Err(name_is_taken(name).into());
        }
        for class in variants.iter().chain([outermost]) {
            class.setattr(py, "__module__", module.name()?)?;
        }
        module.add(name, outermost)?;
    }
    Ok(())
}
