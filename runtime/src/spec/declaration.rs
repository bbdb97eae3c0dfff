//! What a type declares about itself: its fields, their stored names, patterns and ties.
//!
//! The derive writes these tables as constants, and a spec read from JSON owns a copy.

use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use crate::dtype::DType;
use crate::error::Error;
use crate::path::Segment;
use crate::text::{Name, display, list};

/// Data that is compiled in, or was read at run time.
#[doc(hidden)]
pub enum Shared<T: ?Sized + 'static> {
    Static(&'static T),
    Owned(Arc<T>),
}

/// A struct, an enum or a tuple.
#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct Declaration {
    /// Empty for a tuple.
    pub name: Name,
    pub is_enum: bool,
    /// A struct or a tuple has one, with an empty name.
    pub variants: Shared<[Variant]>,
    /// Every name in the patterns and on the right of the ties; a position here is a *slot*.
    pub dim_names: Shared<[Name]>,
    /// The text of each `{self...}` size, such as `self.heads`.
    pub own_sizes: Shared<[Name]>,
    pub custom_batch: bool,
    /// Whether any field has a pattern, a tie or a dtype to check.
    pub has_rules: bool,
}

#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct Variant {
    pub name: Name,
    pub fields: Shared<[FieldDeclaration]>,
}

#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct FieldDeclaration {
    /// Without `r#`; a position for a tuple field; empty for the field of a one-field tuple variant.
    pub name: Name,
    /// The name in files; `None` if it is flattened or `name` is empty.
    pub stored: Option<Name>,
    pub has_default: bool,
    pub dtype: Option<DType>,
    pub pattern: Option<Pattern>,
    pub ties: Shared<[Tie]>,
}

/// `shape = [..]`.
#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct Pattern {
    /// Every axis but the `..`.
    pub axes: Shared<[Term]>,
    pub rest: Option<Rest>,
}

/// The `..` of a pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub struct Rest {
    /// How many axes come before it.
    pub position: usize,
    pub slot: Option<usize>,
}

/// `inner = outer` in `dims(..)`.
#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct Tie {
    pub inner: Name,
    pub outer: Term,
}

/// One axis of a pattern, or the right side of a tie.
#[derive(PartialEq, Eq)]
#[doc(hidden)]
// A tag of its own is quicker to test than one hidden in the operands.
#[repr(u8)]
pub enum Term {
    Any,
    Size(usize),
    Slot(usize),
    /// A position in [`Declaration::own_sizes`].
    Own(usize),
    Binary(Operator, Shared<[Term; 2]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
}

/// Why a term has no value.
pub(crate) enum Unevaluated {
    /// One of its names is not bound.
    Unbound,
    /// It is negative, too large or divides by zero.
    NotASize,
}

impl Declaration {
    /// The fields of a struct. Only structs have patterns and ties.
    #[inline]
    pub(crate) fn struct_fields(&self) -> &[FieldDeclaration] {
        self.variants.first().filter(|_| !self.is_enum).map_or(&[], |variant| &variant.fields)
    }

    #[inline]
    pub(crate) fn fields_with_rules(&self) -> impl Iterator<Item = (usize, &FieldDeclaration)> {
        self.struct_fields().iter().enumerate().filter(|(_, field)| field.has_rules())
    }

    /// Whether the two have the same name, variants and fields, whatever their attributes.
    #[inline(always)]
    pub(crate) fn has_layout_of(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.has_names_of(other)
    }

    fn has_names_of(&self, other: &Self) -> bool {
        fn names(variant: &Variant) -> impl Iterator<Item = &Name> {
            std::iter::once(&variant.name).chain(variant.fields.iter().map(|field| &field.name))
        }
        self.name == other.name
            && self.is_enum == other.is_enum
            && self.variants.len() == other.variants.len()
            && self.variants.iter().zip(other.variants.iter()).all(|(a, b)| names(a).eq(names(b)))
    }

    pub(crate) fn slot_of(&self, name: &str) -> Option<usize> {
        self.dim_names.iter().position(|own| own == name)
    }

    /// The type in a message: its name, and its fields where the name says too little.
    pub(crate) fn title(&self) -> impl Display + '_ {
        display(|f| match self.struct_fields() {
            fields if self.name.is_empty() => write!(f, "a tuple of {}", fields.len()),
            _ if self.is_enum => {
                write!(f, "{}::{{{}}}", self.name, list(self.variants.iter().map(|variant| &variant.name)))
            }
            fields => write!(f, "{} {{ {} }}", self.name, list(fields.iter().map(|field| &field.name))),
        })
    }

    #[cold]
    pub(crate) fn brief_title(&self) -> String {
        crate::text::brief(self.title())
    }

    /// Moves an error from a field out to this type.
    #[cold]
    pub(crate) fn locate(&self, variant: usize, field: usize, error: Error) -> Error {
        match self.variants[variant].fields[field].segment() {
            Some(segment) => error.under(segment).in_type(&self.name),
            None => error.in_type(&self.name),
        }
    }
}

impl FieldDeclaration {
    #[inline]
    pub(crate) fn has_rules(&self) -> bool {
        self.pattern.is_some() || self.dtype.is_some() || !self.ties.is_empty()
    }

    pub(crate) fn segment(&self) -> Option<Segment> {
        (!self.name.is_empty())
            .then(|| Segment::Field { name: self.name.clone(), stored: self.stored.clone() })
    }
}

impl Pattern {
    /// How many axes the `..` covers in a tensor of this rank, if the rank fits.
    #[inline]
    pub(crate) fn spare_axes(&self, rank: usize) -> Option<usize> {
        rank.checked_sub(self.axes.len()).filter(|&spare| spare == 0 || self.rest.is_some())
    }

    /// The tensor axis that `self.axes[index]` stands for.
    #[inline]
    pub(crate) fn axis_of(&self, index: usize, spare_axes: usize) -> usize {
        super::axis_around(self.rest.map(|rest| rest.position), spare_axes, index)
    }

    /// Whether the name stands alone on an axis, or names the `..`.
    pub(crate) fn carries(&self, slot: usize) -> bool {
        self.rest.is_some_and(|rest| rest.slot == Some(slot)) || self.axes.contains(&Term::Slot(slot))
    }

    /// Each axis that carries a name in a tensor of this rank, ascending, with the name's slot. A named
    /// `..` counts as its first axis.
    #[inline]
    pub(crate) fn named_axes(&self, rank: usize) -> impl Iterator<Item = (usize, usize)> {
        let spare = self.spare_axes(rank);
        (0..rank).filter_map(move |axis| Some((axis, self.slot_on(axis, spare?)?)))
    }

    #[inline]
    fn slot_on(&self, axis: usize, spare_axes: usize) -> Option<usize> {
        let index = match self.rest {
            Some(rest) if axis >= rest.position + spare_axes => axis - spare_axes,
            Some(rest) if axis == rest.position => return rest.slot,
            Some(rest) if axis > rest.position => return None,
            _ => axis,
        };
        if let Term::Slot(slot) = self.axes[index] { Some(slot) } else { None }
    }

    /// What to add to a message about a tensor of this rank that does not fit.
    pub(crate) fn advice(&self, rank: usize) -> &'static str {
        let lacks_room = self.rest.is_none() && rank == self.axes.len() + 1;
        if lacks_room { "; to allow a batch axis, start the pattern with `batch @ ..`" } else { "" }
    }

    /// What the pattern says of a tensor alone: its rank and its constant sizes.
    pub(crate) fn outline(&self) -> super::TensorShape {
        let size = |term: &Term| term.evaluate(&|_| Err(Unevaluated::Unbound)).ok();
        let dims = self.axes.iter().map(|term| super::Dim { size: size(term), name: None }).collect();
        super::Axes { dims, rest: self.rest.map(|rest| rest.position), rest_name: None }.finish()
    }

    /// The [`outline`](Self::outline), with each name or piece of arithmetic as a label.
    pub(crate) fn labelled(&self, owner: &Declaration) -> super::TensorShape {
        let mut axes = self.outline().axes();
        for (dim, term) in axes.dims.iter_mut().zip(self.axes.iter()) {
            if dim.size.is_none() && *term != Term::Any {
                dim.name = Some(term.show(owner).to_string().into());
            }
        }
        axes.rest_name = self.rest.and_then(|rest| Some(owner.dim_names[rest.slot?].clone()));
        axes.finish()
    }

    pub(crate) fn show<'a>(&'a self, owner: &'a Declaration) -> impl Display + 'a {
        display(move |f| {
            let mut axes: Vec<String> = self.axes.iter().map(|term| term.show(owner).to_string()).collect();
            if let Some(Rest { position, slot }) = self.rest {
                axes.insert(
                    position,
                    slot.map_or("..".into(), |slot| format!("{} @ ..", owner.dim_names[slot])),
                );
            }
            write!(f, "[{}]", list(&axes))
        })
    }
}

impl Term {
    /// The size of the term, given those of its names and `{self...}` parts.
    pub(crate) fn evaluate(
        &self,
        lookup: &impl Fn(&Self) -> Result<usize, Unevaluated>,
    ) -> Result<usize, Unevaluated> {
        match self {
            Self::Any => Err(Unevaluated::Unbound),
            Self::Size(size) => Ok(*size),
            Self::Slot(_) | Self::Own(_) => lookup(self),
            Self::Binary(operator, operands) => {
                let (a, b) = (operands[0].evaluate(lookup)?, operands[1].evaluate(lookup)?);
                let result = match operator {
                    Operator::Add => a.checked_add(b),
                    Operator::Sub => a.checked_sub(b),
                    Operator::Mul => a.checked_mul(b),
                    Operator::Div => a.checked_div(b),
                };
                result.ok_or(Unevaluated::NotASize)
            }
        }
    }

    pub(crate) fn show<'a>(&'a self, owner: &'a Declaration) -> impl Display + 'a {
        display(move |f| {
            self.write(f, 0, &|term| match *term {
                Self::Slot(slot) => owner.dim_names[slot].to_string(),
                Self::Own(index) => format!("{{{}}}", owner.own_sizes[index]),
                _ => String::new(),
            })
        })
    }

    /// Writes the term, with `atom` spelling its names and `{self...}` parts.
    pub(crate) fn write(
        &self,
        f: &mut fmt::Formatter<'_>,
        outer_precedence: u8,
        atom: &dyn Fn(&Self) -> String,
    ) -> fmt::Result {
        match self {
            Self::Any => f.write_str("_"),
            Self::Size(size) => write!(f, "{size}"),
            Self::Slot(_) | Self::Own(_) => f.write_str(&atom(self)),
            Self::Binary(operator, operands) => {
                let precedence = if matches!(operator, Operator::Add | Operator::Sub) { 1 } else { 2 };
                let (open, close) = if precedence < outer_precedence { ("(", ")") } else { ("", "") };
                f.write_str(open)?;
                operands[0].write(f, precedence, atom)?;
                write!(f, " {} ", operator.symbol())?;
                operands[1].write(f, precedence + 1, atom)?;
                f.write_str(close)
            }
        }
    }
}

impl Operator {
    pub(crate) fn symbol(self) -> char {
        match self {
            Self::Add => '+',
            Self::Sub => '-',
            Self::Mul => '*',
            Self::Div => '/',
        }
    }
}

// Equal declarations have equal names, and the name alone is quick.
impl Hash for Declaration {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.name.hash(hasher);
    }
}

impl<T: ?Sized> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match self {
            Self::Static(value) => value,
            Self::Owned(value) => value,
        }
    }
}

impl<T: ?Sized> Clone for Shared<T> {
    #[inline]
    fn clone(&self) -> Self {
        match self {
            Self::Static(value) => Self::Static(value),
            Self::Owned(value) => Self::Owned(value.clone()),
        }
    }
}

impl<T: ?Sized + Eq> PartialEq for Shared<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq::<T>(&**self, &**other) || **self == **other
    }
}

impl<T: ?Sized + Eq> Eq for Shared<T> {}

impl<T: ?Sized + Hash> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (**self).hash(hasher);
    }
}

impl<T> FromIterator<T> for Shared<[T]> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Owned(items.into_iter().collect())
    }
}
