//! The type of what a file holds, with the size of each axis of each tensor that it stands for.

use std::collections::HashMap;

use extype::DType;

#[derive(Clone, PartialEq)]
pub enum Type {
    Tensor(Tensor),
    /// By its name in Rust.
    Static(&'static str),
    Record(Record),
    Container(Container, Box<Type>),
    /// What a `None` or an empty container would hold.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Container {
    Option,
    /// With its length, if that is to be declared.
    Vec(Option<usize>),
    /// With the type of its keys.
    Map(&'static str),
}

#[derive(Clone, PartialEq)]
pub struct Tensor {
    pub layout: LeafKind,
    /// `None` where it varies.
    pub dtype: Option<DType>,
    /// `None` where the rank is unknown or varies.
    pub axes: Option<Vec<Sightings>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LeafKind {
    Dense,
    Ragged,
    Sparse,
}

/// One axis's size in each tensor, with that tensor's position in each `Vec` or map around it, outermost first.
pub type Sightings = Vec<(Vec<usize>, Size)>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Size {
    Fixed(usize),
    /// A dim name of an ONNX model, or a size of attention.
    Label(String),
    /// The `batch @ ..` in each pattern of a data set.
    Batch,
    Any,
}

#[derive(Clone, PartialEq)]
pub struct Record {
    /// The name that it had in Rust, in a file that extype saved.
    pub name: Option<String>,
    /// Its `rows` attribute, in such a file.
    pub rows: Option<String>,
    /// Those that were seen, if it is an enum.
    pub variants: Vec<String>,
    pub fields: Vec<Field>,
    /// Whether only dotted keys show it, so that a dotted `rename` can pass through it.
    pub is_implied: bool,
}

#[derive(Clone, PartialEq)]
pub struct Field {
    pub id: FieldId,
    pub ty: Type,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldId {
    /// Empty in a struct.
    pub variant: String,
    /// The name in files. A flattened field has none, and neither has the only field of a tuple variant.
    pub key: Option<String>,
    /// A name for it in Rust, if there is a better one than the key.
    pub name: Option<String>,
    /// Those that it had, in a file that extype saved.
    pub saved: FieldAttributes,
}

/// What a field's `#[extype(..)]` says about sizes and rows, as it is written.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldAttributes {
    pub shape: Option<Vec<String>>,
    /// Each name of the nested type, and what it is tied to.
    pub dims: Vec<(String, String)>,
    pub len: Option<String>,
    pub is_shared: bool,
}

impl Field {
    pub fn keyed(key: &str, ty: Type) -> Self {
        Self {
            id: FieldId {
                key: Some(key.into()),
                ..FieldId::default()
            },
            ty,
        }
    }

    pub fn flattened(name: &str, ty: Type) -> Self {
        Self {
            id: FieldId {
                name: Some(name.into()),
                ..FieldId::default()
            },
            ty,
        }
    }
}

/// Whether tensors of different ranks may share a field.
#[derive(Clone, Copy, PartialEq)]
pub enum Ranks {
    MustAgree,
    MayDiffer,
}

impl Type {
    pub fn tensor(layout: LeafKind, dtype: Option<DType>, sizes: Option<Vec<Size>>) -> Self {
        let axes = sizes.map(|sizes| {
            sizes
                .into_iter()
                .map(|size| vec![(Vec::new(), size)])
                .collect()
        });
        Self::Tensor(Tensor {
            layout,
            dtype,
            axes,
        })
    }

    pub fn structure(fields: Vec<Field>, is_implied: bool) -> Self {
        Self::Record(Record {
            name: None,
            rows: None,
            variants: Vec::new(),
            fields,
            is_implied,
        })
    }

    pub fn optional(self) -> Self {
        Self::Container(Container::Option, self.into())
    }

    /// This type, which a file may also lack.
    pub fn or_absent(self) -> Self {
        self.present().optional()
    }

    /// Without an `Option` around it.
    fn present(self) -> Self {
        match self {
            Self::Container(Container::Option, inner) => *inner,
            other => other,
        }
    }

    /// A `Vec` or a map of one item, which stands for them all.
    pub fn repeated(mut self, container: Container) -> Self {
        self.place_at(0);
        Self::Container(container, self.into())
    }

    /// A `Vec` or a map of these items, if one type can hold each.
    pub fn of_items(container: Container, items: Vec<Self>, ranks: Ranks) -> Option<Self> {
        let mut merged = Self::Unknown;
        for (position, mut item) in items.into_iter().enumerate() {
            item.place_at(position);
            merged = merged.merge(item, ranks)?;
        }
        Some(Self::Container(container, merged.into()))
    }

    fn place_at(&mut self, position: usize) {
        self.visit_axes(&mut |axis| {
            axis.iter_mut()
                .for_each(|(trail, _)| trail.insert(0, position))
        });
    }

    pub fn visit_axes(&mut self, each: &mut impl FnMut(&mut Sightings)) {
        match self {
            Self::Tensor(tensor) => tensor.axes.iter_mut().flatten().for_each(each),
            Self::Record(record) => record
                .fields
                .iter_mut()
                .for_each(|field| field.ty.visit_axes(each)),
            Self::Container(_, inner) => inner.visit_axes(each),
            Self::Static(_) | Self::Unknown => {}
        }
    }

    /// One type for the values of both. A field that only one has becomes an `Option`.
    pub fn merge(self, other: Self, ranks: Ranks) -> Option<Self> {
        match (self, other) {
            (Self::Unknown, known) | (known, Self::Unknown) => Some(known),
            (Self::Container(Container::Option, a), b) => {
                Some(a.merge(b.present(), ranks)?.optional())
            }
            (a, Self::Container(Container::Option, b)) => Some(a.merge(*b, ranks)?.optional()),
            (Self::Container(a, ours), Self::Container(b, theirs)) => Some(Self::Container(
                a.merge(b)?,
                ours.merge(*theirs, ranks)?.into(),
            )),
            (Self::Tensor(a), Self::Tensor(b)) => a.merge(b, ranks).map(Self::Tensor),
            (Self::Static(a), Self::Static(b)) if a == b => Some(Self::Static(a)),
            // Python's lists mix them, and an integer loads as a float.
            (Self::Static("i64"), Self::Static("f64"))
            | (Self::Static("f64"), Self::Static("i64")) => Some(Self::Static("f64")),
            (Self::Record(a), Self::Record(b)) => a.merge(b, ranks).map(Self::Record),
            _ => None,
        }
    }
}

impl Container {
    /// For numbered items with gaps.
    pub const NUMBERED: Self = Self::Map("usize");

    fn merge(self, other: Self) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self),
            (Self::Vec(_), Self::Vec(_)) => Some(Self::Vec(None)),
            (Self::Vec(_), Self::NUMBERED) | (Self::NUMBERED, Self::Vec(_)) => Some(Self::NUMBERED),
            _ => None,
        }
    }
}

impl Tensor {
    fn merge(self, other: Self, ranks: Ranks) -> Option<Self> {
        let is_one_rank = self.axes.as_ref().map(Vec::len) == other.axes.as_ref().map(Vec::len);
        if self.layout != other.layout || (!is_one_rank && ranks == Ranks::MustAgree) {
            return None;
        }
        let mut axes = self.axes.filter(|_| is_one_rank);
        for (ours, theirs) in axes
            .iter_mut()
            .flatten()
            .zip(other.axes.into_iter().flatten())
        {
            ours.extend(theirs);
        }
        Some(Self {
            layout: self.layout,
            dtype: self.dtype.filter(|_| self.dtype == other.dtype),
            axes,
        })
    }
}

impl Record {
    fn merge(mut self, other: Self, ranks: Ranks) -> Option<Self> {
        let is_enum = !self.variants.is_empty();
        if is_enum == other.variants.is_empty() {
            return None;
        }
        // The fields of a variant are not absent from another one.
        let lone = |ty: Type| if is_enum { ty } else { ty.or_absent() };
        let order: Vec<FieldId> = other.fields.iter().map(|field| field.id.clone()).collect();
        let mut theirs: HashMap<FieldId, Type> = other
            .fields
            .into_iter()
            .map(|field| (field.id, field.ty))
            .collect();
        let mut fields = Vec::new();
        for Field { id, ty } in self.fields {
            let ty = match theirs.remove(&id) {
                Some(other) => ty.merge(other, ranks)?,
                None => lone(ty),
            };
            fields.push(Field { id, ty });
        }
        fields.extend(order.into_iter().filter_map(|id| {
            Some(Field {
                ty: lone(theirs.remove(&id)?),
                id,
            })
        }));
        for variant in other.variants {
            if !self.variants.contains(&variant) {
                self.variants.push(variant);
            }
        }
        Some(Self { fields, ..self })
    }
}
