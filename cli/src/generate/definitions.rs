//! The structs and enums of the module: one for each set of equal structures in the file.

use std::collections::HashMap;

use extype::DType;

use super::types::{Container, Field, FieldId, LeafKind, Record, Sightings, Size, Type};

#[derive(Default)]
pub struct Definitions {
    /// Each comes after those that it holds.
    pub all: Vec<Definition>,
    pub roots: Vec<(String, FieldType)>,
    positions: HashMap<Signature, usize>,
}

pub struct Definition {
    pub saved_name: Option<String>,
    /// Its `rows` attribute, in a file that extype saved.
    pub rows: Option<String>,
    /// Empty for a struct.
    pub variants: Vec<String>,
    pub members: Vec<Member>,
    /// For each place that has this type, the steps of its key.
    pub places: Vec<Vec<Step>>,
}

#[derive(Clone)]
pub struct Step {
    pub text: String,
    /// Whether it leads to a `Vec` or a map.
    pub is_plural: bool,
}

pub struct Member {
    pub id: FieldId,
    pub ty: FieldType,
    /// One for each of the definition's places.
    pub contents: Vec<MemberContent>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FieldType {
    /// Outermost first.
    pub containers: Vec<Container>,
    pub item: Item,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Item {
    Tensor {
        layout: LeafKind,
        dtype: Option<DType>,
        rank: Option<usize>,
        /// It keeps the type from being one with another whose sizes have names.
        has_free_axis: bool,
    },
    Static(&'static str),
    /// By its position.
    Definition(usize),
}

/// What a member holds at one place.
pub enum MemberContent {
    Axes(Vec<Sightings>),
    /// Which of the nested definition's places.
    Place(usize),
    Nothing,
}

/// The saved name and rows, the variants, and the fields in sorted order.
type Signature = ([Option<String>; 2], Vec<String>, Vec<(FieldId, FieldType)>);

impl Definition {
    pub fn is_enum(&self) -> bool {
        !self.variants.is_empty()
    }

    pub fn member(&self, key: &str) -> Option<usize> {
        self.members
            .iter()
            .position(|member| member.id.key.as_deref() == Some(key))
    }

    /// Of the tensor under this key.
    pub fn rank_of(&self, key: &str) -> Option<usize> {
        self.members[self.member(key)?].rank()
    }
}

impl Member {
    /// If it holds tensors of one rank.
    pub fn rank(&self) -> Option<usize> {
        match self.ty.item {
            Item::Tensor { rank, .. } => rank,
            _ => None,
        }
    }

    /// The position of the definition that it holds.
    pub fn nested(&self) -> Option<usize> {
        match self.ty.item {
            Item::Definition(position) => Some(position),
            _ => None,
        }
    }
}

impl FieldType {
    /// The count of its `Vec`s and maps.
    pub fn depth(&self) -> usize {
        self.containers
            .iter()
            .filter(|container| **container != Container::Option)
            .count()
    }
}

impl Definitions {
    pub fn of(roots: Vec<(String, Type)>) -> Self {
        let mut definitions = Self::default();
        for (name, root) in roots {
            let (ty, _) = definitions.lower(root, Vec::new());
            definitions.roots.push((name, ty));
        }
        definitions
    }

    fn lower(&mut self, mut ty: Type, mut path: Vec<Step>) -> (FieldType, MemberContent) {
        let mut containers = Vec::new();
        let (item, content) = loop {
            match ty {
                Type::Container(container, inner) => {
                    if let Some(last) = path.last_mut() {
                        last.is_plural |= container != Container::Option;
                    }
                    containers.push(container);
                    ty = *inner;
                }
                Type::Tensor(tensor) => {
                    let rank = tensor.axes.as_ref().map(Vec::len);
                    let mut sightings = tensor.axes.iter().flatten().flatten();
                    let item = Item::Tensor {
                        has_free_axis: sightings.any(|(_, size)| *size == Size::Any),
                        layout: tensor.layout,
                        dtype: tensor.dtype,
                        rank,
                    };
                    break (
                        item,
                        tensor
                            .axes
                            .map_or(MemberContent::Nothing, MemberContent::Axes),
                    );
                }
                Type::Record(record) => break self.define(record, path),
                Type::Static(name) => break (Item::Static(name), MemberContent::Nothing),
                Type::Unknown => break (Item::Static("()"), MemberContent::Nothing),
            }
        };
        (FieldType { containers, item }, content)
    }

    fn define(&mut self, record: Record, path: Vec<Step>) -> (Item, MemberContent) {
        let mut members = Vec::new();
        for Field { id, ty } in record.fields.into_iter().map(shortened) {
            let key = id.key.as_deref().or(id.name.as_deref()).unwrap_or_default();
            let steps = key.split('.').map(|text| Step {
                text: text.into(),
                is_plural: false,
            });
            let (ty, content) = self.lower(ty, path.iter().cloned().chain(steps).collect());
            members.push(Member {
                id,
                ty,
                contents: vec![content],
            });
        }
        let mut fields = Vec::from_iter(
            members
                .iter()
                .map(|member| (member.id.clone(), member.ty.clone())),
        );
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        let signature = (
            [record.name.clone(), record.rows.clone()],
            record.variants.clone(),
            fields,
        );
        let position = *self.positions.entry(signature).or_insert(self.all.len());
        if let Some(known) = self.all.get_mut(position) {
            let mut contents: HashMap<_, _> = members
                .into_iter()
                .map(|member| (member.id, member.contents))
                .collect();
            for member in &mut known.members {
                member
                    .contents
                    .extend(contents.remove(&member.id).into_iter().flatten());
            }
        } else {
            let Record {
                name: saved_name,
                rows,
                variants,
                ..
            } = record;
            self.all.push(Definition {
                saved_name,
                rows,
                variants,
                members,
                places: Vec::new(),
            });
        }
        let places = &mut self.all[position].places;
        places.push(path);
        (
            Item::Definition(position),
            MemberContent::Place(places.len() - 1),
        )
    }
}

/// A chain of single fields, as one field with a dotted key.
fn shortened(Field { id, ty }: Field) -> Field {
    match (&id.key, ty) {
        (Some(key), Type::Record(mut record)) if is_link(&record) => {
            let only = record.fields.remove(0);
            let key = format!("{key}.{}", only.id.key.unwrap_or_default());
            shortened(Field::keyed(&key, only.ty))
        }
        (Some(_), Type::Container(Container::Option, inner)) if matches!(&*inner, Type::Record(record) if is_link(record)) =>
        {
            let Field { id, ty } = shortened(Field { id, ty: *inner });
            Field {
                id,
                ty: ty.or_absent(),
            }
        }
        (_, ty) => Field { id, ty },
    }
}

fn is_link(record: &Record) -> bool {
    record.is_implied && matches!(&*record.fields, [only] if only.id.key.is_some())
}
