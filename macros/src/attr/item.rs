//! Attributes of a struct or an enum.

use proc_macro2::Ident;
use syn::punctuated::Punctuated;
use syn::{Attribute, ExprPath, LitStr, Path, Token, Visibility, WherePredicate};

use super::{Place, visit};
use crate::errors::{Errors, fail};

#[derive(Default)]
pub struct TypeAttrs {
    pub validate: Option<ExprPath>,
    pub constructor: Option<Ident>,
    pub fields: Option<Ident>,
    pub custom_batch: Option<Ident>,
    pub rows: Option<Ident>,
    pub spec: Option<Ident>,
    pub name: Option<LitStr>,
    pub no_eq: Option<Ident>,
    pub serde: Option<Ident>,
    pub vis: Option<Visibility>,
    pub bound: Option<Vec<WherePredicate>>,
    pub krate: Option<Path>,
}

impl TypeAttrs {
    pub fn parse(attrs: &[Attribute], place: Place, errors: &mut Errors) -> Self {
        let mut this = Self::default();
        visit(attrs, place, errors, |entry, _| {
            match entry.known.name {
                "validate" => this.validate = Some(entry.value()?),
                "constructor" => this.constructor = Some(entry.value()?),
                "fields" => this.fields = Some(entry.value()?),
                "custom_batch" => this.custom_batch = Some(entry.flag()?),
                "rows" => this.rows = Some(entry.value()?),
                "spec" => this.spec = Some(entry.value()?),
                "name" => this.name = Some(entry.name()?),
                "no_eq" => this.no_eq = Some(entry.flag()?),
                "serde" => this.serde = Some(entry.flag()?),
                "vis" => this.vis = Some(entry.value()?),
                "bound" => this.bound = Some(predicates(&entry.value()?)?),
                _ => this.krate = Some(entry.value()?),
            }
            Ok(())
        });
        this
    }
}

fn predicates(text: &LitStr) -> syn::Result<Vec<WherePredicate>> {
    match text.parse_with(Punctuated::<WherePredicate, Token![,]>::parse_terminated) {
        Ok(predicates) => Ok(predicates.into_iter().collect()),
        Err(_) => fail(
            text,
            "expected the predicates of a where clause, as in `bound = \"T: Field\"`",
        ),
    }
}
