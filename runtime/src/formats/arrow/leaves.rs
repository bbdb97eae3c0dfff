//! The leaves of a schema, in the order of Parquet's columns, and what a type needs of each.

use arrow_schema::{DataType, Fields, Schema};

use super::nested::{item_field, key_position};
use super::plan::Column;

pub(super) struct SchemaLeaf<'s> {
    /// The struct fields that lead to it, each under the type's name for it and not an alias.
    pub(super) names: Vec<&'s str>,
    pub(super) data_type: &'s DataType,
    pub(super) need: Need,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Nothing,
    /// Whether a struct is null, which Parquet stores only in its leaves.
    Nulls,
    Values,
}

/// Without a `root`, all the values are needed.
pub(super) fn leaves<'s>(schema: &'s Schema, root: Option<&'s Column>) -> Vec<SchemaLeaf<'s>> {
    let mut search = LeafSearch::default();
    search.fields(schema.fields(), root, Need::Values);
    search.leaves
}

/// The table, or an Arrow struct in it, that holds the members of `column`.
pub(super) struct StoredStruct<'s> {
    pub(super) fields: &'s Fields,
    pub(super) column: &'s Column,
}

/// The table comes first.
pub(super) fn structs<'s>(schema: &'s Schema, root: &'s Column) -> Vec<StoredStruct<'s>> {
    let mut search = LeafSearch::default();
    search.fields(schema.fields(), Some(root), Need::Values);
    search.structs
}

#[derive(Default)]
struct LeafSearch<'s> {
    names: Vec<&'s str>,
    structs: Vec<StoredStruct<'s>>,
    leaves: Vec<SchemaLeaf<'s>>,
}

impl<'s> LeafSearch<'s> {
    fn fields(&mut self, fields: &'s Fields, parent: Option<&'s Column>, need: Need) {
        // A tensor may be stored as a struct too, and needs all of it.
        let parent = parent.filter(|parent| {
            matches!(
                parent,
                Column::Struct(_) | Column::Union(_) | Column::Wrapped(_)
            )
        });
        self.structs
            .extend(parent.map(|column| StoredStruct { fields, column }));
        for field in fields {
            let member = parent.and_then(|parent| parent.member(field.name()));
            let is_unused = parent.is_some() && member.is_none();
            let own_name = member.and_then(|member| member.name.as_deref());
            self.names.push(own_name.unwrap_or(field.name()));
            let need = if is_unused { Need::Nothing } else { need };
            self.visit(field.data_type(), member.map(|member| &member.column), need);
            self.names.pop();
        }
    }

    fn visit(&mut self, data_type: &'s DataType, column: Option<&'s Column>, need: Need) {
        let start = self.leaves.len();
        match (column, data_type, item_field(data_type)) {
            (Some(Column::Option(inner)), ..) => self.visit(data_type, Some(inner), need),
            (_, DataType::Dictionary(_, values), _) => self.visit(values, column, need),
            (_, DataType::RunEndEncoded(_, values), _) => {
                self.visit(values.data_type(), column, need)
            }
            (Some(Column::List { item, .. }), _, Some(field)) => {
                self.visit(field.data_type(), Some(item), need)
            }
            // A column that is no list gives each row one entry.
            (Some(Column::List { item, .. }), _, None) => self.visit(data_type, Some(item), need),
            (Some(Column::Map(_, value)), DataType::Struct(pair), _) if pair.len() == 2 => {
                for (position, field) in pair.iter().enumerate() {
                    let is_key = position == key_position(pair);
                    self.names.push(if is_key { "key" } else { "value" });
                    self.visit(field.data_type(), (!is_key).then_some(value), need);
                    self.names.pop();
                }
            }
            (_, DataType::Struct(fields), _) => self.fields(fields, column, need),
            (Some(Column::Map(..)), _, Some(pairs)) => self.visit(pairs.data_type(), column, need),
            (.., Some(item)) => self.visit(item.data_type(), None, need),
            (.., None) => self.leaves.push(SchemaLeaf {
                names: self.names.clone(),
                data_type,
                need,
            }),
        }
        let own = &mut self.leaves[start..];
        if need == Need::Values
            && own.iter().all(|leaf| leaf.need == Need::Nothing)
            && let Some(first) = own.first_mut()
        {
            first.need = Need::Nulls;
        }
    }
}
