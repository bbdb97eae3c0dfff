//! What a struct, an enum or a tuple declares. Values, types and specs all lead here.

use std::fmt;

use crate::base::dtype::DType;
use crate::base::error::Error;
use crate::spec::{Declaration, FieldDeclaration, TensorShape};

/// The declaration of a struct, an enum or a tuple.
#[derive(Clone, Copy)]
pub struct Record<'a>(pub(super) &'a Declaration);

/// One variant of an enum. A struct or a tuple has one too, with an empty name.
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    pub(super) record: Record<'a>,
    pub(super) index: usize,
}

/// The declaration of one field.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub(super) variant: Variant<'a>,
    pub(super) index: usize,
}

impl<'a> Record<'a> {
    /// The name of the type; empty for a tuple.
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// Whether it is an enum.
    pub fn is_enum(self) -> bool {
        self.0.is_enum
    }

    /// The dim name of its `rows` attribute.
    pub fn rows(self) -> Option<&'a str> {
        Some(&self.0.dim_names[self.0.rows?])
    }

    /// The variants, as declared.
    pub fn variants(self) -> impl ExactSizeIterator<Item = Variant<'a>> + Clone {
        (0..self.0.variants.len()).map(move |index| Variant {
            record: self,
            index,
        })
    }
}

impl<'a> Variant<'a> {
    /// The type that it belongs to.
    pub fn record(self) -> Record<'a> {
        self.record
    }

    /// Its position among the variants.
    pub fn index(self) -> usize {
        self.index
    }

    /// Its name; empty for a struct or a tuple.
    pub fn name(self) -> &'a str {
        &self.record.0.variants[self.index].name
    }

    /// Its fields, as declared.
    pub fn members(self) -> impl ExactSizeIterator<Item = Member<'a>> + Clone {
        (0..self.record.0.variants[self.index].fields.len()).map(move |index| Member {
            variant: self,
            index,
        })
    }
}

impl<'a> Member<'a> {
    pub(super) fn declared(self) -> &'a FieldDeclaration {
        &self.variant.record.0.variants[self.variant.index].fields[self.index]
    }

    /// Its name in Rust: a position in a tuple, and empty for the only field of a tuple variant.
    pub fn name(self) -> &'a str {
        &self.declared().name
    }

    /// Its name in files and requests, which `rename` sets. A flattened field has none, and neither has the
    /// only field of a tuple variant.
    pub fn key(self) -> Option<&'a str> {
        self.declared().stored.as_deref()
    }

    /// Whether it has a `default`.
    pub fn has_default(self) -> bool {
        self.declared().has_default
    }

    /// Whether it is `shared`.
    pub fn is_shared(self) -> bool {
        self.declared().is_shared
    }

    /// The `len` attribute as it is written, such as `layers @ 1..=48`.
    pub fn length(self) -> Option<String> {
        Some(self.declared().len.as_ref()?.show(self.variant.record.0))
    }

    /// The `dtype` attribute, if it is one dtype. [`Type::dtypes`](super::Type::dtypes) also knows classes.
    pub fn dtype(self) -> Option<DType> {
        self.declared().dtype?.exact()
    }

    /// The `shape` attribute. Each axis of no fixed size is labelled as it is written, as in `2 * seq`.
    /// [`Type::sizes`](super::Type::sizes) gives its range.
    pub fn shape(self) -> Option<TensorShape> {
        Some(
            self.declared()
                .pattern
                .as_ref()?
                .labelled(self.variant.record.0),
        )
    }

    /// The `shape` attribute as it is written, such as `[batch @ .., seq @ 1..=512]`.
    pub fn pattern(self) -> Option<String> {
        let pattern = self.declared().pattern.as_ref()?;
        Some(pattern.show(self.variant.record.0).to_string())
    }

    /// The `dims` attribute: each name of the nested type, with what it is tied to, as that is written.
    pub fn dims(self) -> Vec<(&'a str, String)> {
        let owner = self.variant.record.0;
        self.declared()
            .ties
            .iter()
            .map(|tie| (tie.inner.as_str(), tie.outer.show(owner).to_string()))
            .collect()
    }

    /// Moves an error from inside this field out to its type: `ids[3]` becomes `Tokens.ids[3]`.
    pub fn locate(self, error: Error) -> Error {
        self.variant
            .record
            .0
            .locate(self.variant.index, self.index, error)
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.title())
    }
}

impl fmt::Debug for Variant<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.record.is_enum() {
            write!(f, "{}::{}", self.record.name(), self.name())
        } else {
            self.record.fmt(f)
        }
    }
}

impl fmt::Debug for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.variant.record.name(), self.name())
    }
}
