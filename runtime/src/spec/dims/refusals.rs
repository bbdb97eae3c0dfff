//! Why a call on rows refuses a type. Each error names the attribute that settles it.

use super::rows::BATCH;
use crate::base::error::{Error, ErrorKind};
use crate::base::text::few;
use crate::spec::{Declaration, Pattern, Term};

fn refusal(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Shape, message)
}

pub(super) fn in_doubt(declaration: &Declaration, is_nested: bool) -> Error {
    let own = &declaration.name;
    let cut = || {
        declaration
            .struct_fields()
            .iter()
            .filter(|field| !field.is_shared)
    };
    let patterns =
        few(cut().filter_map(|field| Some(field.pattern.as_ref()?.show(declaration).to_string())));
    let patterns = if patterns.is_empty() {
        patterns
    } else {
        format!(" ({patterns})")
    };
    let declare = match (declaration.slot_of(BATCH), &*declaration.dim_names) {
        (Some(_), _) => {
            format!("if `{BATCH}` counts them, declare `#[extype(rows = {BATCH})]` on it")
        }
        (None, []) => format!("start its patterns with `{BATCH} @ ..`"),
        (None, names) => format!(
            "declare `#[extype(rows = NAME)]` on it with the dim that counts them ({}), or start its patterns \
             with `{BATCH} @ ..`",
            few(names)
        ),
    };
    let whole = if is_nested {
        "; if all of it is the same for every row, mark this field `shared`"
    } else {
        ""
    };
    let message = format!(
        "expected a type with rows, found `{own}`, whose attributes{patterns} do not say where they are; \
         {declare}, and mark each field that has no rows `shared`{whole}"
    );
    refusal(message).in_type(own)
}

pub(super) fn other_rows(nested: &Declaration, tied: usize, own: usize) -> Error {
    let (tied, own) = (&nested.dim_names[tied], &nested.dim_names[own]);
    refusal(format_args!(
        "expected its rows to be `{tied}`, which `dims` ties to its owner's, found `rows = {own}`; \
         let both types name the same dim in `rows`"
    ))
}

pub(super) fn tied_elsewhere(
    nested: &Declaration,
    slot: usize,
    outer: &Term,
    owner: &Declaration,
) -> Error {
    refusal(format_args!(
        "expected its rows, `{}`, to be those of `{}`, found them tied to `{}`; if the field is the same for \
         every row, mark it `shared`",
        nested.dim_names[slot],
        owner.name,
        outer.show(owner),
    ))
}

pub(super) fn rows_kept_apart(name: &str) -> Error {
    refusal(format_args!(
        "its rows, `{name}`, would be cut together with others of that name, but are not tied to them; write \
         `dims({name})` on each such field or, if this one is the same for every row, mark it `shared`"
    ))
}

pub(super) fn shared_with_rows(name: &str) -> Error {
    refusal(format_args!(
        "a `shared` field has no rows, but this one has `{name}`; remove one of the two"
    ))
}

pub(super) fn computed_from_rows(name: &str) -> Error {
    refusal(format_args!(
        "a size that is computed from the rows cannot be cut with them; write `{name}` alone"
    ))
}

pub(super) fn rows_twice(name: &str) -> Error {
    refusal(format_args!(
        "each row has no `{name}` of its own, but this field has it twice; keep the first"
    ))
}

pub(super) fn pattern_without_rows(name: &str, pattern: &Pattern, owner: &Declaration) -> Error {
    let expected = format!("the rows, `{name}`, in the declared shape");
    Error::mismatch(ErrorKind::Shape, expected, pattern.show(owner))
        .hint("add the name, or mark the field `shared`")
}

/// `owner` is the struct whose field the `Vec` is, if a `len` there would be its length.
pub(super) fn loose_vec(owner: Option<&Declaration>, rows: Option<usize>) -> Error {
    let for_each_row = match (owner, rows) {
        (Some(owner), Some(rows)) => format!("declare `len = {}` on it", owner.dim_names[rows]),
        (Some(owner), None) => {
            format!(
                "declare `len = {BATCH}` on it, and `rows = {BATCH}` on `{}`",
                owner.name
            )
        }
        (None, _) => {
            format!("make it a field with `len = {BATCH}`, in a struct with `rows = {BATCH}`")
        }
    };
    let message = format!(
        "a `Vec` without tensors must say whether its entries belong to the rows; if it has one for each row, \
         {for_each_row}; if it is the same for all, mark its field `shared`; if each row has a list of its own, make \
         it a tensor"
    );
    Error::new(ErrorKind::Structure, message)
}

pub(crate) fn map_as_dim() -> Error {
    let message = "a map has no order, so it cannot be cut or joined by its length; hold the entries in a `Vec`";
    Error::new(ErrorKind::Unsupported, message)
}
