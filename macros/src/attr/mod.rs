//! `#[extype(..)]`: which keys go where, and what each holds.

mod field;
mod item;

pub use field::{FieldAttrs, FieldDefault};
pub use item::TypeAttrs;
use proc_macro2::{Delimiter, Group, Ident, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::visit_mut::VisitMut;
use syn::{Attribute, Expr, LitStr, MacroDelimiter, Meta, Token};

use crate::errors::{Errors, fail};
use crate::tokens::{KeepPrecedence, ungroup};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Struct,
    Enum,
    Variant,
    StructField,
    VariantField,
    /// An argument of a checked function, or its result.
    Argument,
}

struct Key {
    name: &'static str,
    places: &'static [Place],
    example: &'static str,
}

const TYPES: &[Place] = &[Place::Struct, Place::Enum];
const STRUCTS: &[Place] = &[Place::Struct];
const FIELDS: &[Place] = &[Place::StructField, Place::VariantField];
const STRUCT_FIELDS: &[Place] = &[Place::StructField];
const CHECKED: &[Place] = &[Place::StructField, Place::Argument];

const KEYS: &[Key] = &[
    Key {
        name: "shape",
        places: CHECKED,
        example: "shape = [batch, 3]",
    },
    Key {
        name: "dtype",
        places: CHECKED,
        example: "dtype = f32",
    },
    Key {
        name: "dims",
        places: CHECKED,
        example: "dims(input = hidden)",
    },
    Key {
        name: "len",
        places: CHECKED,
        example: "len = batch",
    },
    Key {
        name: "values",
        places: CHECKED,
        example: "values = 0..vocabulary",
    },
    Key {
        name: "shared",
        places: FIELDS,
        example: "shared",
    },
    Key {
        name: "getter",
        places: STRUCT_FIELDS,
        example: "getter = name",
    },
    Key {
        name: "rename",
        places: FIELDS,
        example: "rename = \"LayerNorm\"",
    },
    Key {
        name: "alias",
        places: FIELDS,
        example: "alias = \"gamma\"",
    },
    Key {
        name: "flatten",
        places: FIELDS,
        example: "flatten",
    },
    Key {
        name: "default",
        places: FIELDS,
        example: "default = 1",
    },
    Key {
        name: "pad",
        places: FIELDS,
        example: "pad = -100",
    },
    Key {
        name: "opaque",
        places: FIELDS,
        example: "opaque",
    },
    Key {
        name: "rows",
        places: STRUCTS,
        example: "rows = batch",
    },
    Key {
        name: "validate",
        places: STRUCTS,
        example: "validate = Self::validate",
    },
    Key {
        name: "constructor",
        places: STRUCTS,
        example: "constructor = from_parts",
    },
    Key {
        name: "fields",
        places: STRUCTS,
        example: "fields = Name",
    },
    Key {
        name: "custom_batch",
        places: STRUCTS,
        example: "custom_batch",
    },
    Key {
        name: "spec",
        places: TYPES,
        example: "spec = Name",
    },
    Key {
        name: "name",
        places: TYPES,
        example: "name = \"package.Name\"",
    },
    Key {
        name: "no_eq",
        places: TYPES,
        example: "no_eq",
    },
    Key {
        name: "serde",
        places: TYPES,
        example: "serde",
    },
    Key {
        name: "vis",
        places: TYPES,
        example: "vis = pub(crate)",
    },
    Key {
        name: "bound",
        places: TYPES,
        example: "bound = \"T: Field\"",
    },
    Key {
        name: "crate",
        places: TYPES,
        example: "crate = path::to::extype",
    },
];

/// One key that is known, new and in its place, and the input after it.
struct Entry<'a> {
    key: Ident,
    known: &'static Key,
    input: ParseStream<'a>,
}

impl Entry<'_> {
    /// The tokens after the key, which stay to be parsed.
    fn rest(&self) -> proc_macro2::TokenStream {
        let trees = self.input.cursor().token_stream().into_iter();
        trees
            .take_while(|tree| !crate::tokens::is_punct(tree, ','))
            .collect()
    }

    fn malformed<T>(&self) -> syn::Result<T> {
        fail(
            &self.key,
            format!(
                "malformed `{}`; write it as in `{}`",
                self.key, self.known.example
            ),
        )
    }

    fn is_at_end(&self) -> bool {
        self.input.is_empty() || self.input.peek(Token![,])
    }

    /// A key without a value.
    fn flag(&self) -> syn::Result<Ident> {
        if self.is_at_end() {
            Ok(self.key.clone())
        } else {
            fail(
                &self.key,
                format!("`{0}` takes no value; write just `{0}`", self.key),
            )
        }
    }

    /// Skips the `=`, which something must follow.
    fn skip_equals(&self) -> syn::Result<()> {
        let equals: Option<Token![=]> = self.input.parse()?;
        if equals.is_none() || self.is_at_end() {
            self.malformed()
        } else {
            Ok(())
        }
    }

    /// `= value`, up to the next comma.
    fn value<T: Parse>(&self) -> syn::Result<T> {
        self.skip_equals()?;
        let start = self.input.cursor();
        let Ok(value) = self.input.parse() else {
            return self.malformed();
        };
        // A visibility parses from no tokens at all.
        let took_tokens = self.input.cursor() != start;
        let took_all = self.is_at_end() || self.starts_key();
        if took_tokens && took_all {
            Ok(value)
        } else {
            self.malformed()
        }
    }

    /// `= tokens`, up to the next comma. There is at least one.
    fn tokens(&self) -> syn::Result<Vec<TokenTree>> {
        self.skip_equals()?;
        let mut trees = Vec::new();
        while !self.is_at_end() {
            trees.push(self.input.parse()?);
        }
        Ok(trees)
    }

    /// Whether a key follows, in which case the mistake is a missing comma.
    fn starts_key(&self) -> bool {
        let Some((next, _)) = self.input.cursor().ident() else {
            return false;
        };
        KEYS.iter().any(|key| next == key.name)
    }

    fn expression(&self) -> syn::Result<Expr> {
        let mut expression = self.value()?;
        KeepPrecedence.visit_expr_mut(&mut expression);
        Ok(expression)
    }

    /// `= "text"`.
    fn name(&self) -> syn::Result<LitStr> {
        let name: LitStr = self.value()?;
        if name.value().is_empty() {
            fail(name, "a name cannot be empty")
        } else {
            Ok(name)
        }
    }

    fn group(&self, tree: Option<TokenTree>, delimiter: Delimiter) -> syn::Result<Group> {
        match ungroup(Vec::from_iter(tree)).as_slice() {
            [TokenTree::Group(group)] if group.delimiter() == delimiter => Ok(group.clone()),
            _ => self.malformed(),
        }
    }
}

/// Calls `each` for every entry of every `#[extype(..)]`. After a mistake it goes on at the next comma.
fn visit(
    attrs: &[Attribute],
    place: Place,
    errors: &mut Errors,
    mut each: impl FnMut(&Entry<'_>, &mut Errors) -> syn::Result<()>,
) {
    let mut seen = Vec::new();
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("extype")) {
        if !matches!(&attr.meta, Meta::List(list) if matches!(list.delimiter, MacroDelimiter::Paren(_)))
        {
            errors.at(&attr.meta, "expected parentheses, as in `#[extype(..)]`");
            continue;
        }
        let outcome = attr.parse_args_with(|input: ParseStream<'_>| {
            while !input.is_empty() {
                let outcome = entry(input, place, &mut seen).and_then(|entry| each(&entry, errors));
                if errors.keep(outcome).is_none() {
                    skip_to_comma(input)?;
                }
                if !input.is_empty() {
                    errors.keep(input.parse::<Token![,]>());
                }
            }
            Ok(())
        });
        errors.keep(outcome);
    }
}

fn skip_to_comma(input: ParseStream<'_>) -> syn::Result<()> {
    while !input.is_empty() && !input.peek(Token![,]) {
        input.parse::<TokenTree>()?;
    }
    Ok(())
}

/// The part of a message that lists the keys of a place.
fn keys_of(place: Place) -> String {
    let keys = KEYS.iter().filter(|key| key.places.contains(&place));
    let names: Vec<&str> = keys.map(|key| key.name).collect();
    if names.is_empty() {
        return "a variant takes no attributes, but its fields do".to_owned();
    }
    format!("the attributes here are {}", names.join(", "))
}

fn entry<'a>(
    input: ParseStream<'a>,
    place: Place,
    seen: &mut Vec<&'static str>,
) -> syn::Result<Entry<'a>> {
    let span = input.span();
    let Ok(key) = Ident::parse_any(input) else {
        let message = format!("expected the name of an attribute; {}", keys_of(place));
        return Err(syn::Error::new(span, message));
    };
    let Some(known) = KEYS.iter().find(|known| key == known.name) else {
        return fail(
            &key,
            format!("unknown attribute `{key}`; {}", keys_of(place)),
        );
    };
    if !known.places.contains(&place) {
        return fail(&key, misplaced(known, place));
    }
    if seen.contains(&known.name) && known.name != "alias" {
        return fail(&key, format!("`{key}` is given twice; remove one"));
    }
    seen.push(known.name);
    Ok(Entry { key, known, input })
}

fn misplaced(key: &Key, place: Place) -> String {
    let name = key.name;
    let in_enum = matches!(place, Place::Enum | Place::Variant | Place::VariantField);
    let of_field = key.places.contains(&Place::StructField);
    match name {
        _ if place == Place::Argument => {
            format!(
                "`{name}` is for the derive; a checked function takes shape, dtype, dims, len and values"
            )
        }
        "shape" | "dtype" | "dims" | "len" | "values" | "validate" if in_enum => format!(
            "an enum takes no `{name}`, as anyone can build or change a variant; \
             move the fields to a struct and hold that in the variant"
        ),
        "getter" | "constructor" | "fields" if in_enum => {
            format!("an enum takes no `{name}`, as it has no constructor or getters; remove it")
        }
        _ if place == Place::Variant && of_field => {
            format!("a variant takes no attributes; `{name}` goes on a field")
        }
        "rows" if in_enum => {
            "`rows` is for structs; declare it on each struct that the enum holds".into()
        }
        "custom_batch" if in_enum => format!("`{name}` is for structs; wrap the enum in one"),
        "rename" if TYPES.contains(&place) => {
            "`rename` goes on a field; for a type, write `name = \"..\"`".into()
        }
        "name" if FIELDS.contains(&place) => {
            "`name` goes on the type; for a field, write `rename = \"..\"`".into()
        }
        _ if of_field => format!("`{name}` goes on a field; move it there"),
        _ => format!("`{name}` goes on the type; move it below the `#[derive(..)]`"),
    }
}

/// A variant takes no attributes: this reports any that it has.
pub fn refuse_on_variant(attrs: &[Attribute], errors: &mut Errors) {
    visit(attrs, Place::Variant, errors, |_, _| Ok(()));
}
