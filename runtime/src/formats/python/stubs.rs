//! The classes as a type checker sees them.

use extype::reflect::{Axis, Member, StaticType, Type, TypeView};
use extype::{DType, Field, LeafSpec, Result, TensorShape};

use super::arrays::ArrayLibrary;
use super::classes::{Classes, DataClass, needed_classes};
use super::read::is_nullable;

/// Writes the `.pyi` of the classes that [`add_classes`](super::add_classes) adds, with jaxtyping's shapes.
///
/// ```
/// use extype::python::Stubs;
/// use extype::{ExtensionType, Tensor};
///
/// #[derive(Clone, ExtensionType)]
/// struct Tokens {
///     #[extype(shape = [batch @ .., seq])]
///     ids: Tensor<i64>,
/// }
///
/// let stubs = Stubs::new().torch().to_pyi::<Tokens>()?;
/// assert!(stubs.contains(r#"ids: jaxtyping.Int64[torch.Tensor, "*batch seq"]"#));
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Stubs {
    library: ArrayLibrary,
}

impl Stubs {
    /// For classes that hold NumPy's arrays.
    pub fn new() -> Self {
        Self::default()
    }

    /// For classes that hold PyTorch's tensors.
    pub fn torch(mut self) -> Self {
        self.library = ArrayLibrary::Torch;
        self
    }

    /// The imports, and the classes of `T` and of all types inside it. Append the stubs of your functions.
    ///
    /// # Errors
    ///
    /// If two types have one name.
    pub fn to_pyi<T: Field>(&self) -> Result<String> {
        let mut body = String::new();
        for (classes, types) in needed_classes(Type::of::<T>())?.into_values() {
            let name = &classes.name;
            if !classes.is_enum {
                body += &format!(
                    "\n{}",
                    self.dataclass(name, &classes.variants[0], &types, 0)
                );
                continue;
            }
            body += &format!("\nclass {name}:\n");
            for (index, variant) in classes.variants.iter().enumerate() {
                let title = format!("{}({name})", variant.name);
                for line in self.dataclass(&title, variant, &types, index).lines() {
                    body += &format!("    {line}\n");
                }
            }
        }
        let imports = [
            "builtins",
            "dataclasses",
            "types",
            "jaxtyping",
            "numpy",
            "torch",
        ];
        let used = imports
            .iter()
            .filter(|module| body.contains(&format!("{module}.")));
        Ok(used
            .map(|module| format!("import {module}\n"))
            .collect::<String>()
            + &body)
    }

    /// A field of a generic struct may have each of the types that it has in `types`.
    fn dataclass(&self, title: &str, class: &DataClass, types: &[Type], variant: usize) -> String {
        const BUILTINS: [&str; 7] = ["bool", "dict", "float", "int", "list", "str", "tuple"];
        let hides_one = class
            .attributes
            .iter()
            .any(|name| BUILTINS.contains(&name.as_str()));
        let annotator = Annotator {
            library: self.library,
            builtins: if hides_one { "builtins." } else { "" },
        };
        let mut text = format!("@dataclasses.dataclass(frozen=True)\nclass {title}:");
        for (index, name) in class.attributes.iter().enumerate() {
            let annotation = |ty: &Type| match ty.view() {
                TypeView::Leaf(_) => annotator.part(name, *ty),
                _ => annotator.field(ty.fields(variant)[index]),
            };
            let mut choices = Vec::from_iter(types.iter().map(annotation));
            choices.sort();
            choices.dedup();
            text += &format!("\n    {name}: {}", choices.join(" | "));
        }
        text + if class.attributes.is_empty() {
            " ...\n"
        } else {
            "\n"
        }
    }
}

struct Annotator {
    library: ArrayLibrary,
    /// What goes before `int` or `list`, since a field may have such a name.
    builtins: &'static str,
}

impl Annotator {
    fn field(&self, (member, ty): (Member<'_>, Type)) -> String {
        self.of(ty, member.shape().as_ref())
    }

    fn of(&self, ty: Type, pattern: Option<&TensorShape>) -> String {
        let (builtins, of) = (self.builtins, |inner| self.of(inner, pattern));
        match ty.view() {
            TypeView::Leaf(LeafSpec::Tensor(spec)) => {
                self.array(&ty.dtypes(), &axes(pattern.unwrap_or(spec.shape())))
            }
            TypeView::Leaf(LeafSpec::Ragged(_)) => "Ragged".into(),
            TypeView::Leaf(LeafSpec::Sparse(_)) => "Sparse".into(),
            TypeView::Static(ty) => self.scalar(ty),
            TypeView::Shape => {
                let size = format!("{builtins}int | None | types.EllipsisType");
                format!("{builtins}tuple[{size} | {builtins}tuple[{builtins}str, {size}], ...]")
            }
            TypeView::Sequence { item, .. } => format!("{builtins}list[{}]", of(item)),
            TypeView::Map { key, value } => {
                format!("{builtins}dict[{}, {}]", self.scalar(key), of(value))
            }
            TypeView::Optional(inner) if is_nullable(inner) => {
                format!("{builtins}tuple[{}] | None", of(inner))
            }
            TypeView::Optional(inner) => format!("{} | None", of(inner)),
            TypeView::Record { record, .. } => match Classes::of(record) {
                Some(classes) => classes.name.clone(),
                None => {
                    let items =
                        Vec::from_iter(ty.fields(0).into_iter().map(|field| self.field(field)));
                    format!("{builtins}tuple[{}]", items.join(", "))
                }
            },
            _ => "object".into(),
        }
    }

    /// A part of a ragged or a sparse tensor.
    fn part(&self, name: &str, ty: Type) -> String {
        let integers = |axes| self.array(&[DType::I64], axes);
        match name {
            "values" => self.array(&ty.dtypes(), "_ ..."),
            "row_splits" => format!("list[{}]", integers("_")),
            "indices" => integers("_ rank"),
            _ => integers("rank"),
        }
    }

    fn scalar(&self, ty: StaticType) -> String {
        let name = match ty {
            StaticType::Unit | StaticType::Opaque => return "None".into(),
            StaticType::Bool => "bool",
            StaticType::F32 | StaticType::F64 => "float",
            _ if ty.integer_range().is_some() => "int",
            _ => "str",
        };
        format!("{}{name}", self.builtins)
    }

    fn array(&self, dtypes: &[DType], axes: &str) -> String {
        let is_integer = |dtype: &DType| dtype.long_name().contains("int");
        let class = match dtypes {
            [DType::String] => "Shaped".into(),
            [DType::BF16] => "BFloat16".into(),
            [only] => {
                let name = only.long_name().replace('_', "").replace("uint", "uInt");
                name[..1].to_uppercase() + &name[1..]
            }
            _ if dtypes.iter().all(|dtype| dtype.is_float()) => "Float".into(),
            _ if dtypes.iter().all(is_integer) => "Integer".into(),
            _ => "Shaped".into(),
        };
        let array = match self.library {
            ArrayLibrary::Torch if dtypes != [DType::String] => "torch.Tensor",
            _ => "numpy.ndarray",
        };
        format!("jaxtyping.{class}[{array}, {axes:?}]")
    }
}

/// jaxtyping separates axes by spaces, and knows no `{self.field}`.
fn axes(shape: &TensorShape) -> String {
    let spelled = Axis::list(shape).into_iter().map(|axis| match axis {
        Axis::One {
            size: Some(size), ..
        } => size.to_string(),
        Axis::One {
            name: Some(name), ..
        } if !name.contains('{') => name.replace(' ', ""),
        Axis::Rest { name: Some(name) } => format!("*{name}"),
        Axis::Rest { name: None } => "...".into(),
        _ => "_".into(),
    });
    Vec::from_iter(spelled).join(" ")
}
