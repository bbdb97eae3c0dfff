//! The leaves of a schema, in the order of Parquet's columns, and what a type needs of each.

use arrow_schema::{DataType, Fields, Schema};

use crate::formats::arrow::plan::{Child, Column};

pub(super) struct Leaf<'s> {
    /// The names of the struct fields that lead to it, each as the type has it and not as an alias.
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

pub(super) fn leaves<'s>(schema: &'s Schema, root: &'s Column) -> Vec<Leaf<'s>> {
    let mut walk = Walk {
        names: Vec::new(),
        leaves: Vec::new(),
    };
    walk.children(schema.fields(), Child::Column(root), &|name| {
        root.top_level(name)
    });
    walk.leaves
}

fn own_name<'s>(parent: Child<'s>, name: &str) -> Option<&'s str> {
    let (Child::Variant(group) | Child::Column(Column::Struct(group))) = parent else {
        return None;
    };
    group.member(name)?.name.as_deref()
}

struct Walk<'s> {
    names: Vec<&'s str>,
    leaves: Vec<Leaf<'s>>,
}

impl<'s> Walk<'s> {
    fn children(
        &mut self,
        fields: &'s Fields,
        parent: Child<'s>,
        child: &dyn Fn(&str) -> Option<Child<'s>>,
    ) {
        for field in fields {
            self.names
                .push(own_name(parent, field.name()).unwrap_or(field.name()));
            match child(field.name()) {
                Some(child) => self.part(field.data_type(), child),
                None => self.whole(field.data_type(), Need::Nothing),
            }
            self.names.pop();
        }
    }

    fn part(&mut self, data_type: &'s DataType, part: Child<'s>) {
        let start = self.leaves.len();
        match (part, data_type) {
            (Child::Variant(group), DataType::Struct(fields)) => {
                self.children(fields, part, &|name| group.find(name).map(Child::Column));
            }
            (Child::Column(Column::Option(inner)), _) if !matches!(**inner, Column::Option(_)) => {
                self.part(data_type, Child::Column(inner));
            }
            (
                Child::Column(column @ (Column::Struct(_) | Column::Union(_) | Column::Option(_))),
                DataType::Struct(fields),
            ) => self.children(fields, part, &|name| column.child(name)),
            (
                Child::Column(Column::List { item, .. }),
                DataType::List(field) | DataType::LargeList(field),
            ) => {
                self.part(field.data_type(), Child::Column(item));
            }
            _ => self.whole(data_type, Need::Values),
        }
        let own = &mut self.leaves[start..];
        if own.iter().all(|leaf| leaf.need == Need::Nothing)
            && let Some(first) = own.first_mut()
        {
            first.need = Need::Nulls;
        }
    }

    fn whole(&mut self, data_type: &'s DataType, need: Need) {
        match data_type {
            DataType::Struct(fields) => {
                for field in fields {
                    self.names.push(field.name());
                    self.whole(field.data_type(), need);
                    self.names.pop();
                }
            }
            DataType::List(item)
            | DataType::LargeList(item)
            | DataType::FixedSizeList(item, _)
            | DataType::ListView(item)
            | DataType::LargeListView(item)
            | DataType::Map(item, _)
            | DataType::RunEndEncoded(_, item) => self.whole(item.data_type(), need),
            DataType::Dictionary(_, values) => self.whole(values, need),
            _ => self.leaves.push(Leaf {
                names: self.names.clone(),
                data_type,
                need,
            }),
        }
    }
}
