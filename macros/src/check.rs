//! Mistakes that no single attribute shows.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::{Data, DeriveInput, Meta, Visibility};

use crate::errors::Errors;
use crate::model::{Model, Variant};
use crate::names::{self, RESERVED};
use crate::tokens::mentions;
use crate::{dims, rows};

/// Reports the forms that cannot be extension types at all, and says whether the input is free of them.
pub fn form(input: &DeriveInput, errors: &mut Errors) -> bool {
    let mut refusals = Vec::new();
    if let Data::Union(data) = &input.data {
        let message = "a `union` cannot be an extension type, as it does not know which field it holds; use an enum";
        refusals.push((data.union_token.to_token_stream(), message));
    }
    if let Some(parameter) = input.generics.lifetimes().next() {
        let message = "an extension type owns its fields, so it has no lifetime parameters; \
                       hold owned values, such as `Tensor` and `String`";
        refusals.push((parameter.to_token_stream(), message));
    }
    for attr in &input.attrs {
        if let Meta::List(list) = &attr.meta
            && list.path.is_ident("repr")
            && mentions(&list.tokens, &|ident| ident == "packed")
        {
            let message = "an extension type lends references to its fields, so it cannot be packed; remove `packed`";
            refusals.push((list.to_token_stream(), message));
        }
    }
    let is_supported = refusals.is_empty();
    refusals
        .into_iter()
        .for_each(|(tokens, message)| errors.at(tokens, message));
    is_supported
}

/// Reports every other mistake, and takes out of the model what would not compile.
pub fn model(input: &DeriveInput, model: &mut Model, errors: &mut Errors) {
    // An attribute that did not parse may be the one that binds a name.
    let is_complete = errors.is_empty();
    dim_names(model, is_complete, errors);
    rows::check(model, is_complete, errors);
    field_syntax(input, errors);
    model
        .variants
        .iter()
        .for_each(|variant| stored_names(variant, errors));
    companions(model, errors);
    methods(model, errors);
}

fn dim_names(model: &Model, is_complete: bool, errors: &mut Errors) {
    let fields = model.field_attrs();
    dims::check_groups(&fields, errors);
    let namesake = |ident: &Ident| {
        let is_field = model.fields().any(|field| names::is(ident, &field.name));
        is_field.then(|| format!("for the value of the field, write `{{self.{ident}}}`"))
    };
    if is_complete {
        dims::check_sized(&fields, &mut HashSet::new(), namesake, errors);
    }
}

fn field_syntax(input: &DeriveInput, errors: &mut Errors) {
    let fields: Vec<&syn::Field> = match &input.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => data
            .variants
            .iter()
            .flat_map(|variant| &variant.fields)
            .collect(),
        Data::Union(_) => Vec::new(),
    };
    for field in fields {
        errors.keep(field.modifiers.require_empty());
        if !matches!(field.vis, Visibility::Inherited) {
            let message = "the fields of an extension type are private, so that no value skips its checks; \
                           remove this and use the generated getter";
            errors.at(&field.vis, message);
        }
        if let Some((_, value)) = &field.default {
            errors.at(value, "write a default as `#[extype(default = ..)]`");
        }
    }
}

fn stored_names(variant: &Variant, errors: &mut Errors) {
    let mut taken = HashMap::new();
    for field in &variant.fields {
        let rename = field.attrs.rename.as_ref().map(ToTokens::to_token_stream);
        if field.name.is_empty() {
            let flatten = field.attrs.flatten.as_ref().map(ToTokens::to_token_stream);
            let alias = field.attrs.aliases.first().map(ToTokens::to_token_stream);
            if let Some(tokens) = rename.or(flatten).or(alias) {
                errors.at(
                    tokens,
                    "the only field of a tuple variant has no name in files; remove this attribute",
                );
            }
        } else if let Some(stored) = field.stored()
            && let Some(other) = taken.insert(stored.clone(), field)
        {
            let tokens =
                rename.or_else(|| other.attrs.rename.as_ref().map(ToTokens::to_token_stream));
            let message = format!(
                "`{}` and `{}` are both stored as {stored:?}; rename one",
                other.name, field.name
            );
            errors.at(tokens.as_ref().unwrap_or(&field.origin), message);
        }
    }
    for field in &variant.fields {
        for alias in &field.attrs.aliases {
            let name = alias.value();
            if let Some(other) = taken.insert(name.clone(), field) {
                let message = format!("{name:?} already names `{}`; remove this alias", other.name);
                errors.at(alias, message);
            }
        }
    }
}

fn companions(model: &mut Model, errors: &mut Errors) {
    let own = names::text(&model.ident);
    let message = |name: &str| {
        format!("two of the type and its companions are named `{name}`; choose another name")
    };
    let fields = (!model.is_enum).then(|| names::text(&model.fields_ident()));
    let is_taken =
        |spec: &mut Ident| *spec == own || fields.as_ref().is_some_and(|fields| spec == fields);
    if let Some(spec) = model.attrs.spec.take_if(is_taken) {
        errors.at(&spec, message(&names::text(&spec)));
    }
    let spec = names::text(&model.spec_ident());
    if let Some(fields) = model
        .attrs
        .fields
        .take_if(|fields| *fields == own || *fields == spec)
    {
        errors.at(&fields, message(&names::text(&fields)));
    }
}

fn methods(model: &mut Model, errors: &mut Errors) {
    let mut taken: HashMap<String, String> = RESERVED
        .iter()
        .map(|&name| {
            (
                name.to_owned(),
                "a method of every extension type or its spec".into(),
            )
        })
        .collect();
    // Setters come first, so that the error is on the field named `with_a` and not on `a`.
    for field in model.fields() {
        if let Some(setter) = field.setter() {
            taken
                .entry(setter.to_string())
                .or_insert_with(|| format!("the setter of `{}`", field.name));
        }
    }
    if let Some(constructor) = &model.attrs.constructor {
        let name = names::text(constructor);
        match taken.get(&name) {
            Some(owner) if name != "new" => {
                errors.at(
                    constructor,
                    format!("`{name}` is {owner}; choose another name"),
                );
                model.attrs.constructor = None;
            }
            _ => {
                taken.insert(name, "the constructor".into());
            }
        }
    }
    for field in model
        .variants
        .iter_mut()
        .flat_map(|variant| &mut variant.fields)
    {
        let Some(name) = field.getter.as_ref().map(names::text) else {
            continue;
        };
        let Some(owner) = taken.get(&name) else {
            taken.insert(name, format!("the getter of `{}`", field.name));
            continue;
        };
        let (tokens, fix): (TokenStream, _) = match &field.attrs.getter {
            Some(getter) => (getter.to_token_stream(), "choose another name".to_owned()),
            None => (
                field.origin.clone(),
                format!("name the getter with `#[extype(getter = get_{name})]`"),
            ),
        };
        errors.at(
            tokens,
            format!("a getter named `{name}` would clash with {owner}; {fix}"),
        );
        field.getter = None;
    }
}
