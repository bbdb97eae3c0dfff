//! Mistakes in `rows` and `shared`.

use proc_macro2::Ident;

use crate::dims::{self, Role};
use crate::errors::Errors;
use crate::model::{Field, Model};
use crate::names;

/// Reports them, and takes out a `rows` that is wrong. `is_complete` says that every attribute parsed.
pub fn check(model: &mut Model, is_complete: bool, errors: &mut Errors) {
    if model.attrs.custom_batch.is_some() {
        let shared = model
            .fields()
            .filter_map(|field| field.attrs.shared.as_ref());
        for key in shared.chain(&model.attrs.rows) {
            errors.at(
                key,
                "a `custom_batch` type decides for itself what has rows; remove this",
            );
        }
        model.attrs.rows = None;
    }
    let Some(rows) = model.attrs.rows.clone() else {
        return;
    };
    let name = names::text(&rows);
    let bound = dims::names_with(&dims::uses(&model.field_attrs()), Role::binds);
    if !bound.contains(&name) {
        if is_complete {
            errors.at(&rows, no_such_dim(&name, bound.into_iter().collect()));
        }
        model.attrs.rows = None;
        return;
    }
    for field in model.fields() {
        check_field(field, &name, is_complete, errors);
    }
}

fn no_such_dim(name: &str, mut known: Vec<String>) -> String {
    known.sort();
    let choice = if known.is_empty() {
        String::new()
    } else {
        format!(", or choose one of {}", known.join(", "))
    };
    format!(
        "no axis or length here is named `{name}`; write it in a pattern, as in `[{name} @ .., 3]`{choice}"
    )
}

fn check_field(field: &Field, rows: &str, is_complete: bool, errors: &mut Errors) {
    let attrs = &field.attrs;
    let is_rows = |&(name, role): &(&Ident, Role)| names::is(name, rows) && role != Role::Bound;
    let uses: Vec<(&Ident, Role)> = dims::uses_in(attrs).into_iter().filter(is_rows).collect();
    if let Some((name, _)) = uses.iter().find(|(_, role)| *role == Role::Operand) {
        errors.at(
            name,
            format!("a size that is computed from the rows could not be cut with them; write `{rows}` alone"),
        );
    } else if let (Some(shared), Some(_)) = (&attrs.shared, uses.first()) {
        errors.at(
            shared,
            format!(
                "a `shared` field has no rows, but this one has `{rows}`; remove one of the two"
            ),
        );
    } else if attrs.has_len(rows) && uses.len() > 1 {
        let message = format!(
            "each entry belongs to one row, so it has no `{rows}` of its own; keep it in `len` alone"
        );
        errors.at(uses[0].0, message);
    } else if let Some(shape) = &attrs.shape
        && is_complete
        && attrs.shared.is_none()
        && !attrs.has_len(rows)
        && !attrs.has_axis(rows)
    {
        let message = format!(
            "the rows are `{rows}`, which this pattern lacks; add it or, if the field is the same for every row, \
             mark it `shared`"
        );
        errors.at(Ident::new("shape", shape.key), message);
    }
}
