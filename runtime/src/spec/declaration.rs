//! What a type declares about itself: its fields, their stored names, patterns and ties.
//!
//! The derive writes these tables as constants, and a spec read from JSON owns a copy.

use std::fmt::Display;
use std::hash::{Hash, Hasher};

use super::{Length, Pattern, Shared, SizeRange, Term};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind};
use crate::base::path::OwnedSegment;
use crate::base::text::{Name, display, list};
use crate::tensor::wrong_dtype;

/// A struct, an enum or a tuple.
#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct Declaration {
    /// Empty for a tuple.
    pub name: Name,
    pub is_enum: bool,
    /// A struct or a tuple has one, with an empty name.
    pub variants: Shared<[VariantDeclaration]>,
    /// Every name in the patterns and on the right of the ties; a position here is a *slot*.
    pub dim_names: Shared<[Name]>,
    /// The text of each `{self...}` size, such as `self.heads`.
    pub own_sizes: Shared<[Name]>,
    pub custom_batch: bool,
    /// The slot of `rows = name`, if that is written.
    pub rows: Option<usize>,
    /// Whether any field has a pattern, a length, a tie or a dtype to check.
    pub has_rules: bool,
}

#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct VariantDeclaration {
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
    pub is_shared: bool,
    pub dtype: Option<DTypeRule>,
    pub pattern: Option<Pattern>,
    pub len: Option<Shared<Length>>,
    pub ties: Shared<[Tie]>,
}

/// `inner = outer` in `dims(..)`.
#[derive(PartialEq, Eq)]
#[doc(hidden)]
pub struct Tie {
    pub inner: Name,
    pub outer: Term,
}

/// `dtype = ..`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum DTypeRule {
    Exactly(DType),
    Float,
    /// Signed or unsigned, and not `bool`.
    Int,
}

impl Declaration {
    /// The fields of a struct. Only structs have patterns and ties.
    #[inline(always)]
    pub fn struct_fields(&self) -> &[FieldDeclaration] {
        self.variants
            .first()
            .filter(|_| !self.is_enum)
            .map_or(&[], |variant| &variant.fields)
    }

    #[inline]
    pub(crate) fn fields_with_rules(&self) -> impl Iterator<Item = (usize, &FieldDeclaration)> {
        self.struct_fields()
            .iter()
            .enumerate()
            .filter(|(_, field)| field.has_rules())
    }

    /// `==`, which is mostly asked of one table and itself.
    #[inline(always)]
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self == other
    }

    /// Whether the two have the same name, variants and fields, whatever their attributes.
    #[inline(always)]
    pub(crate) fn has_layout_of(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self.name == other.name && self.has_names_of(other))
    }

    /// [`has_layout_of`](Self::has_layout_of), whatever the two types are called.
    #[inline(always)]
    pub(crate) fn has_fields_of(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.has_names_of(other)
    }

    fn has_names_of(&self, other: &Self) -> bool {
        fn names(variant: &VariantDeclaration) -> impl Iterator<Item = &Name> {
            std::iter::once(&variant.name).chain(variant.fields.iter().map(|field| &field.name))
        }
        self.is_enum == other.is_enum
            && self.variants.len() == other.variants.len()
            && self
                .variants
                .iter()
                .zip(other.variants.iter())
                .all(|(a, b)| names(a).eq(names(b)))
    }

    /// Whether this is an enum or a tuple. They have no dim names, so `dims` reaches through them.
    #[inline]
    pub(crate) fn passes_ties_on(&self) -> bool {
        self.is_enum || self.name.is_empty()
    }

    pub(crate) fn slot_of(&self, name: &str) -> Option<usize> {
        self.dim_names.iter().position(|own| own == name)
    }

    /// The position of the field that one step of a size such as `self.config.heads` reads.
    pub(crate) fn field_in_size(&self, step: &str) -> Option<usize> {
        let name = step.trim_start_matches("r#");
        self.struct_fields()
            .iter()
            .position(|field| field.name == name)
    }

    /// Whether the name appears only in arithmetic, and is solved for.
    pub(crate) fn is_solved(&self, slot: usize) -> bool {
        !self.struct_fields().iter().any(|field| field.binds(slot))
    }

    /// The type in a message: its name, and its fields where the name says too little.
    pub(crate) fn title(&self) -> impl Display + '_ {
        display(|f| match self.struct_fields() {
            fields if self.name.is_empty() => write!(f, "a tuple of {}", fields.len()),
            _ if self.is_enum => {
                write!(
                    f,
                    "{}::{{{}}}",
                    self.name,
                    list(self.variants.iter().map(|variant| &variant.name))
                )
            }
            fields => write!(
                f,
                "{} {{ {} }}",
                self.name,
                list(fields.iter().map(|field| &field.name))
            ),
        })
    }

    #[cold]
    pub(crate) fn brief_title(&self) -> String {
        crate::base::text::brief(self.title())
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
        self.pattern.is_some()
            || self.dtype.is_some()
            || !self.ties.is_empty()
            || self.len.is_some()
    }

    /// The slot of `len = name`.
    #[inline]
    pub(crate) fn len_slot(&self) -> Option<usize> {
        self.len.as_ref()?.size.as_slot()
    }

    /// The size that `dims` gives this name of the nested type.
    pub(crate) fn tie_of(&self, inner: &str) -> Option<&Term> {
        self.ties
            .iter()
            .find(|tie| tie.inner == inner)
            .map(|tie| &tie.outer)
    }

    /// Whether the name stands alone somewhere in the attributes, and so can get its size here.
    pub(crate) fn binds(&self, slot: usize) -> bool {
        self.pattern
            .as_ref()
            .is_some_and(|pattern| pattern.carries(slot))
            || self.len_slot() == Some(slot)
            || self.ties.iter().any(|tie| tie.outer == Term::Slot(slot))
    }

    /// Each range of the pattern and of the length, with the name or the `_` that it limits.
    pub(crate) fn ranges(&self) -> impl Iterator<Item = (&Term, &SizeRange)> {
        let of_axes = self.pattern.iter().flat_map(Pattern::ranged_terms);
        let of_len = self
            .len
            .iter()
            .filter_map(|len| Some((&len.size, len.range.as_ref()?)));
        of_axes.chain(of_len)
    }

    /// Its own name in files, then its aliases.
    pub(crate) fn names_in_files<'a>(
        &'a self,
        aliases: &'a [&'a str],
    ) -> impl Iterator<Item = &'a str> {
        self.stored
            .as_deref()
            .into_iter()
            .chain(aliases.iter().copied())
    }

    pub(crate) fn segment(&self) -> Option<OwnedSegment> {
        (!self.name.is_empty()).then(|| OwnedSegment::Field {
            name: self.name.clone(),
            stored: self.stored.clone(),
        })
    }
}

impl DTypeRule {
    #[inline]
    pub(crate) fn admits(self, dtype: DType) -> bool {
        use DType as D;
        match self {
            Self::Exactly(expected) => dtype == expected,
            Self::Float => dtype.is_float(),
            Self::Int => matches!(
                dtype,
                D::I8 | D::I16 | D::I32 | D::I64 | D::U8 | D::U16 | D::U32 | D::U64
            ),
        }
    }

    pub(crate) fn exact(self) -> Option<DType> {
        if let Self::Exactly(dtype) = self {
            Some(dtype)
        } else {
            None
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Exactly(dtype) => dtype.name(),
            Self::Float => "float",
            Self::Int => "int",
        }
    }

    #[cold]
    pub(crate) fn refusal(self, found: DType) -> Error {
        match self {
            Self::Exactly(expected) => wrong_dtype(expected, found),
            Self::Float => Error::mismatch(ErrorKind::DType, "a float dtype", found),
            Self::Int => Error::mismatch(ErrorKind::DType, "an integer dtype", found),
        }
    }
}

// Equal declarations have equal names, and the name alone is quick.
impl Hash for Declaration {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.name.hash(hasher);
    }
}
