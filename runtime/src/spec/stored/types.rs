//! Declarations in the stored form.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::shapes::StoredAxis;
use super::terms::{self, Words, store_pattern, store_ranged, store_term};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::path::OwnedSegment;
use crate::base::text::{Name, brief, first_repeated};
use crate::spec::{DTypeRule, Declaration, FieldDeclaration, Shared, Tie, VariantDeclaration};

/// Each use of a type gets a variable for each of its names, so their number is bounded too.
const MOST_NAMES: usize = 256;

fn check_names(dim_names: usize, own_sizes: usize) -> Result<()> {
    let count = dim_names.max(own_sizes);
    if count > MOST_NAMES {
        bail!(
            Limit,
            "expected at most {MOST_NAMES} dim names or own sizes in a stored type, found {count}"
        );
    }
    Ok(())
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoredType {
    name: String,
    /// A struct or a tuple has `fields`, an enum `variants`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fields: Option<Vec<StoredField>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    variants: Option<Vec<StoredVariant>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dim_names: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    own_sizes: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    custom_batch: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rows: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredVariant {
    name: String,
    fields: Vec<StoredField>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredField {
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rename: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    flatten: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    default: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dtype: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shape: Option<Vec<StoredAxis>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dims: Vec<(String, StoredAxis)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    len: Option<StoredAxis>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    shared: bool,
}

impl StoredType {
    pub(super) fn store(owner: &Declaration) -> Self {
        let fields = |fields: &[FieldDeclaration]| {
            fields
                .iter()
                .map(|field| StoredField::store(field, owner))
                .collect()
        };
        let variant = |variant: &VariantDeclaration| StoredVariant {
            name: variant.name.to_string(),
            fields: fields(&variant.fields),
        };
        Self {
            name: owner.name.to_string(),
            fields: (!owner.is_enum).then(|| fields(owner.struct_fields())),
            variants: owner
                .is_enum
                .then(|| owner.variants.iter().map(variant).collect()),
            dim_names: owner.dim_names.iter().map(Name::to_string).collect(),
            own_sizes: owner.own_sizes.iter().map(Name::to_string).collect(),
            custom_batch: owner.custom_batch,
            rows: owner.rows.map(|slot| owner.dim_names[slot].to_string()),
        }
    }

    /// Refuses to write what [`restore`](Self::restore) would not read.
    pub(super) fn check_limits(&self) -> Result<()> {
        check_names(self.dim_names.len(), self.own_sizes.len())?;
        self.fields
            .iter()
            .flatten()
            .flat_map(StoredField::sizes)
            .try_for_each(terms::check_limits)
    }

    pub(super) fn restore(self) -> Result<Declaration> {
        let name = Name::from(self.name);
        let located = |error: Error| error.in_type(&name);
        check_names(self.dim_names.len(), self.own_sizes.len()).map_err(located)?;
        let words = Words::new(&self.dim_names, &self.own_sizes);
        let rows = self
            .rows
            .map(|name| words.slot("rows", &name))
            .transpose()
            .map_err(located)?;
        let (is_enum, variants) = match (self.fields, self.variants) {
            (Some(fields), None) => (
                false,
                vec![StoredVariant {
                    name: String::new(),
                    fields,
                }],
            ),
            (None, Some(variants)) => (true, variants),
            _ => {
                return Err(located(Error::mismatch(
                    ErrorKind::Format,
                    "`fields` or `variants`",
                    "both or neither",
                )));
            }
        };
        distinct("dim name", self.dim_names.iter()).map_err(located)?;
        distinct("variant", variants.iter().map(|variant| &variant.name)).map_err(located)?;
        let variants = variants.into_iter().map(|StoredVariant { name, fields }| {
            distinct("field", fields.iter().map(|field| &field.name))?;
            let fields = fields.into_iter().map(|field| {
                let segment = OwnedSegment::field(&field.name);
                field
                    .restore(&words, is_enum)
                    .map_err(|error| error.under(segment))
            });
            Ok(VariantDeclaration {
                name: name.into(),
                fields: fields.collect::<Result<_>>()?,
            })
        });
        let variants: Shared<[VariantDeclaration]> =
            variants.collect::<Result<_>>().map_err(located)?;
        let fields = || variants.iter().flat_map(|variant| variant.fields.iter());
        Ok(Declaration {
            has_rules: fields().any(FieldDeclaration::has_rules),
            rows,
            variants,
            name,
            is_enum,
            dim_names: self.dim_names.into_iter().map(Name::from).collect(),
            own_sizes: self.own_sizes.into_iter().map(Name::from).collect(),
            custom_batch: self.custom_batch,
        })
    }
}

fn distinct<'a>(what: &str, names: impl Iterator<Item = &'a String>) -> Result<()> {
    match first_repeated(names.map(String::as_str)) {
        Some(name) => bail!(
            Format,
            "expected each {what} once, found `{}` twice",
            brief(name)
        ),
        None => Ok(()),
    }
}

impl StoredField {
    fn store(field: &FieldDeclaration, owner: &Declaration) -> Self {
        let store_tie = |tie: &Tie| (tie.inner.to_string(), store_term(&tie.outer, owner));
        Self {
            name: field.name.to_string(),
            rename: field
                .stored
                .as_ref()
                .filter(|&stored| *stored != field.name)
                .map(Name::to_string),
            flatten: field.stored.is_none() && !field.name.is_empty(),
            default: field.has_default,
            dtype: field.dtype.map(|dtype| dtype.name().into()),
            shape: field
                .pattern
                .as_ref()
                .map(|pattern| store_pattern(pattern, owner)),
            len: field
                .len
                .as_ref()
                .map(|len| store_ranged(&len.size, len.range.as_ref(), owner)),
            shared: field.is_shared,
            dims: field.ties.iter().map(store_tie).collect(),
        }
    }

    fn sizes(&self) -> impl Iterator<Item = &StoredAxis> {
        self.shape
            .iter()
            .flatten()
            .chain(self.dims.iter().map(|(_, outer)| outer))
            .chain(&self.len)
    }

    fn restore(self, words: &Words, in_enum: bool) -> Result<FieldDeclaration> {
        let nameless = self.flatten || self.name.is_empty();
        let restore_tie = |(inner, outer): (String, _)| {
            Ok(Tie {
                inner: inner.into(),
                outer: words.term(outer, 0)?,
            })
        };
        let ties = self.dims.into_iter().map(restore_tie);
        let len = self.len.map(|len| words.ranged(len, 0)).transpose()?;
        let field = FieldDeclaration {
            stored: (!nameless).then(|| self.rename.as_ref().unwrap_or(&self.name).into()),
            name: self.name.into(),
            has_default: self.default,
            is_shared: self.shared,
            len: len.map(|len| Shared::Owned(Arc::new(len))),
            dtype: self.dtype.as_deref().map(dtype_rule).transpose()?,
            pattern: self.shape.map(|axes| words.pattern(axes)).transpose()?,
            ties: ties.collect::<Result<_>>()?,
        };
        if in_enum && field.has_rules() {
            bail!(
                Format,
                "expected no `shape`, `dtype`, `len` or `dims` in an enum, found one"
            );
        }
        Ok(field)
    }
}

fn dtype_rule(text: &str) -> Result<DTypeRule> {
    let class = [DTypeRule::Float, DTypeRule::Int]
        .into_iter()
        .find(|class| class.name() == text);
    class.map_or_else(|| text.parse().map(DTypeRule::Exactly), Ok)
}
