//! A `default` stands in for a missing column, and must not hide a misspelled one.

use arrow_schema::Schema;

use super::leaves::structs;
use super::plan::Column;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::brief;
use crate::load::near_miss;

/// Refuses an unused column whose name is a near miss of one that a default would stand in for.
/// `keys` are the columns that folders add to the table.
pub(super) fn check_spelling<'s>(
    schema: &'s Schema,
    mut keys: impl Iterator<Item = &'s str>,
    root: &'s Column,
) -> Result<()> {
    if !root.any_within(&|column| column.members().iter().any(|member| member.has_default)) {
        return Ok(());
    }
    for stored in structs(schema, root) {
        // The table comes first, and takes all the keys.
        let names = stored
            .fields
            .iter()
            .map(|field| field.name().as_str())
            .chain(&mut keys);
        let (used, unused): (Vec<_>, Vec<_>) =
            names.partition(|name| stored.column.member(name).is_some());
        check_members(stored.column, false, &used, &unused)?;
    }
    Ok(())
}

/// `in_default` says that `column` is a flattened struct that has a default as a whole.
fn check_members(column: &Column, in_default: bool, used: &[&str], unused: &[&str]) -> Result<()> {
    let Column::Struct(group) = column else {
        return Ok(());
    };
    for (index, member) in group.members.iter().enumerate() {
        let has_default = in_default || member.has_default;
        let locate = |error| group.declaration.locate(group.variant, index, error);
        let Some(own) = &member.name else {
            check_members(&member.column, has_default, used, unused).map_err(locate)?;
            continue;
        };
        let names = || member.aliases.iter().copied().chain([own.as_str()]);
        if has_default
            && !names().any(|name| used.contains(&name))
            && let Some(near) = unused
                .iter()
                .find(|other| names().any(|name| is_near(name, other)))
        {
            let near = brief(near);
            let message = format_args!(
                "expected a column {own:?}, found the unused column {near:?}; if that is the same, \
                 add `alias = {near:?}`, and if not, give it a field of its own"
            );
            return Err(locate(Error::new(ErrorKind::Structure, message)));
        }
    }
    Ok(())
}

/// Another number is another column, as with `lag_1` and `lag_2`. A dot in a column's name is a
/// character like any other, and starts no path.
fn is_near(name: &str, other: &str) -> bool {
    let digits = |name: &str| String::from_iter(name.matches(char::is_numeric));
    let undotted = |name: &str| name.replace('.', "_");
    digits(name) == digits(other) && near_miss(&undotted(name), [&*undotted(other)]).is_some()
}
