//! Declarations in the stored form.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::is_false;
use super::shapes::{StoredAxis, Token};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::path::Segment;
use crate::spec::{Declaration, FieldDeclaration, Operator, Pattern, Rest, Shared, Term, Tie, Variant};
use crate::tensor::check_rank;
use crate::text::{Name, brief, first_repeated};

/// Terms are evaluated recursively, so their size is bounded.
const LONGEST_TERM: usize = 255;

/// Each use of a type gets a variable for each of its names, so their number is bounded too.
const MOST_NAMES: usize = 256;

fn check_tokens(count: usize) -> Result<()> {
    if count > LONGEST_TERM {
        bail!(
            Limit,
            "expected at most {LONGEST_TERM} operands and operators in a stored size, found {count}"
        );
    }
    Ok(())
}

fn check_names(dim_names: usize, own_sizes: usize) -> Result<()> {
    let count = dim_names.max(own_sizes);
    if count > MOST_NAMES {
        bail!(Limit, "expected at most {MOST_NAMES} dim names or own sizes in a stored type, found {count}");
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
    #[serde(default, skip_serializing_if = "is_false")]
    custom_batch: bool,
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
    #[serde(default, skip_serializing_if = "is_false")]
    flatten: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    default: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dtype: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shape: Option<Vec<StoredAxis>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dims: Vec<(String, StoredAxis)>,
}

impl StoredType {
    pub(super) fn store(owner: &Declaration) -> Self {
        let fields = |fields: &[FieldDeclaration]| {
            fields.iter().map(|field| StoredField::store(field, owner)).collect()
        };
        let variant = |variant: &Variant| StoredVariant {
            name: variant.name.to_string(),
            fields: fields(&variant.fields),
        };
        Self {
            name: owner.name.to_string(),
            fields: (!owner.is_enum).then(|| fields(owner.struct_fields())),
            variants: owner.is_enum.then(|| owner.variants.iter().map(variant).collect()),
            dim_names: owner.dim_names.iter().map(Name::to_string).collect(),
            own_sizes: owner.own_sizes.iter().map(Name::to_string).collect(),
            custom_batch: owner.custom_batch,
        }
    }

    /// Refuses to write what [`restore`](Self::restore) would not read.
    pub(super) fn check_limits(&self) -> Result<()> {
        check_names(self.dim_names.len(), self.own_sizes.len())?;
        let terms =
            self.fields.iter().flatten().flat_map(|field| {
                field.shape.iter().flatten().chain(field.dims.iter().map(|(_, outer)| outer))
            });
        for term in terms {
            if let StoredAxis::Postfix(tokens) = term {
                check_tokens(tokens.len())?;
            }
        }
        Ok(())
    }

    pub(super) fn restore(self) -> Result<Declaration> {
        let name = Name::from(self.name);
        let located = |error: Error| error.in_type(&name);
        check_names(self.dim_names.len(), self.own_sizes.len()).map_err(located)?;
        let slots = self.dim_names.iter().enumerate().map(|(slot, name)| (name.clone(), (slot, false)));
        let own =
            self.own_sizes.iter().enumerate().map(|(index, text)| (format!("{{{text}}}"), (index, true)));
        let words = Words(slots.chain(own).collect());
        let (is_enum, variants) = match (self.fields, self.variants) {
            (Some(fields), None) => (false, vec![StoredVariant { name: String::new(), fields }]),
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
                let segment = Segment::field(&field.name);
                field.restore(&words, is_enum).map_err(|error| error.under(segment))
            });
            Ok(Variant { name: name.into(), fields: fields.collect::<Result<_>>()? })
        });
        let variants: Shared<[Variant]> = variants.collect::<Result<_>>().map_err(located)?;
        Ok(Declaration {
            has_rules: variants
                .iter()
                .flat_map(|variant| variant.fields.iter())
                .any(FieldDeclaration::has_rules),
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
        Some(name) => bail!(Format, "expected each {what} once, found `{}` twice", brief(name)),
        None => Ok(()),
    }
}

impl StoredField {
    fn store(field: &FieldDeclaration, owner: &Declaration) -> Self {
        let shape = field.pattern.as_ref().map(|pattern| {
            let mut axes: Vec<_> = pattern.axes.iter().map(|term| store_term(term, owner)).collect();
            if let Some(Rest { position, slot }) = pattern.rest {
                let rest = slot.map_or(String::new(), |slot| owner.dim_names[slot].to_string());
                axes.insert(position, StoredAxis::Rest { rest });
            }
            axes
        });
        Self {
            name: field.name.to_string(),
            rename: field.stored.as_ref().filter(|&stored| *stored != field.name).map(Name::to_string),
            flatten: field.stored.is_none() && !field.name.is_empty(),
            default: field.has_default,
            dtype: field.dtype.map(|dtype| dtype.name().into()),
            shape,
            dims: field
                .ties
                .iter()
                .map(|tie| (tie.inner.to_string(), store_term(&tie.outer, owner)))
                .collect(),
        }
    }

    fn restore(self, words: &Words, in_enum: bool) -> Result<FieldDeclaration> {
        let nameless = self.flatten || self.name.is_empty();
        let ties = self
            .dims
            .into_iter()
            .map(|(inner, outer)| Ok(Tie { inner: inner.into(), outer: words.term(outer, 0)? }));
        let field = FieldDeclaration {
            stored: (!nameless).then(|| self.rename.as_ref().unwrap_or(&self.name).into()),
            name: self.name.into(),
            has_default: self.default,
            dtype: self.dtype.map(|dtype| dtype.parse()).transpose()?,
            pattern: self.shape.map(|axes| words.pattern(axes)).transpose()?,
            ties: ties.collect::<Result<_>>()?,
        };
        if in_enum && field.has_rules() {
            bail!(Format, "expected no `shape`, `dtype` or `dims` in an enum, found one");
        }
        Ok(field)
    }
}

fn store_term(term: &Term, owner: &Declaration) -> StoredAxis {
    fn postfix(term: &Term, owner: &Declaration, tokens: &mut Vec<Token>) {
        let token = match term {
            Term::Size(size) => Token::Size(*size),
            Term::Binary(operator, operands) => {
                operands.iter().for_each(|operand| postfix(operand, owner, tokens));
                Token::Word(operator.symbol().into())
            }
            _ => Token::Word(term.show(owner).to_string()),
        };
        tokens.push(token);
    }
    match term {
        Term::Any => StoredAxis::Any,
        Term::Size(size) => StoredAxis::Size(*size),
        Term::Slot(_) | Term::Own(_) => StoredAxis::Name(term.show(owner).to_string()),
        Term::Binary(..) => {
            let mut tokens = Vec::new();
            postfix(term, owner, &mut tokens);
            StoredAxis::Postfix(tokens)
        }
    }
}

/// The dim names and `{self...}` sizes of one type: each one's position, and whether it is the latter.
struct Words(HashMap<String, (usize, bool)>);

impl Words {
    fn atom(&self, word: &str) -> Result<Term> {
        match self.0.get(word) {
            Some(&(slot, false)) => Ok(Term::Slot(slot)),
            Some(&(index, true)) => Ok(Term::Own(index)),
            None => bail!(Format, "expected a name from `dim_names` or `own_sizes`, found `{}`", brief(word)),
        }
    }

    fn pattern(&self, stored: Vec<StoredAxis>) -> Result<Pattern> {
        let (mut axes, mut rest) = (Vec::new(), None);
        for (position, axis) in stored.into_iter().enumerate() {
            match axis {
                StoredAxis::Rest { rest: name } if rest.is_none() => {
                    let slot = match (!name.is_empty()).then(|| self.atom(&name)).transpose()? {
                        None => None,
                        Some(Term::Slot(slot)) => Some(slot),
                        Some(_) => bail!(Format, "expected a dim name for `rest`, found `{}`", brief(name)),
                    };
                    rest = Some(Rest { position, slot });
                }
                axis => axes.push(self.term(axis, position)?),
            }
            check_rank(axes.len())?;
        }
        Ok(Pattern { axes: axes.into_iter().collect(), rest })
    }

    fn term(&self, stored: StoredAxis, position: usize) -> Result<Term> {
        let tokens = match stored {
            StoredAxis::Any => return Ok(Term::Any),
            StoredAxis::Size(size) => return Ok(Term::Size(size)),
            StoredAxis::Name(word) => return self.atom(&word),
            StoredAxis::Postfix(tokens) => check_tokens(tokens.len()).map(|()| tokens)?,
            wrong => return Err(wrong.refusal(position)),
        };
        let malformed =
            || Error::mismatch(ErrorKind::Format, "arithmetic in postfix order", "unbalanced operands");
        let mut stack = Vec::new();
        for token in tokens {
            let term = match token {
                Token::Size(size) => Term::Size(size),
                Token::Word(word) => {
                    let operators = [Operator::Add, Operator::Sub, Operator::Mul, Operator::Div];
                    match operators.into_iter().find(|operator| word.chars().eq([operator.symbol()])) {
                        None => self.atom(&word)?,
                        Some(operator) => {
                            let (right, left) = stack.pop().zip(stack.pop()).ok_or_else(malformed)?;
                            Term::Binary(operator, Shared::Owned(Arc::new([left, right])))
                        }
                    }
                }
            };
            stack.push(term);
        }
        stack.pop().filter(|_| stack.is_empty()).ok_or_else(malformed)
    }
}
