//! Which sizes agree, and how each is written.
//!
//! Take `Linear { weight, bias }`, which a file has once as `[8, 4]` and `[8]`, and once as `[4, 8]` and `[4]`.
//! Each axis has a *column*, with its size in each of those instances: 8, 4 for the first axis of `weight` and
//! for `bias`. Axes with equal columns are one *dim*. A struct that holds a `Linear` treats each of that type's
//! dims like an axis of its own, which gives its `dims`. So every tie holds everywhere in the file.
//!
//! That goes from the leaves up. A second pass, from the root down, drops the names that tie nothing.

mod column;
mod naming;

use std::collections::{BTreeSet, HashMap};

use self::column::Column;
use super::definitions::{Content, Definition, Definitions, Item, Member};
use super::names::Names;
use super::types::Size;

/// Larger last axes of a `weight` are not taken for those of a convolution.
const LARGEST_KERNEL: usize = 16;

/// As in `4 * hidden`. A larger factor is too often chance.
const LARGEST_FACTOR: usize = 4;

const ROWS: &str = "batch @ ..";

pub struct Guesses {
    /// By size.
    names: HashMap<usize, String>,
    /// The size that others are likely to be multiples of.
    width: Option<usize>,
}

impl Guesses {
    pub fn new(mut names: HashMap<usize, String>, width: Option<usize>) -> Self {
        if let Some(width) = width {
            names.entry(width).or_insert("hidden".into());
        }
        Self { names, width }
    }
}

/// The items of a field's `shape`, or of its `dims`.
#[derive(Clone, Default)]
pub struct Declared {
    pub shape: Vec<String>,
    pub dims: Vec<String>,
}

/// The attributes of one struct.
pub struct Attributes {
    pub rows: Option<String>,
    pub members: Vec<Declared>,
}

/// An axis of a member's tensor, or a dim of its nested type.
#[derive(Clone, Copy)]
struct Slot {
    member: usize,
    /// The position of the nested definition.
    nested: Option<usize>,
    /// Of the axis or the nested dim.
    position: usize,
}

struct Dim {
    column: Column,
    slots: Vec<Slot>,
    /// A kernel of 3 has nothing to do with 3 channels, nor with another layer's kernel.
    is_kernel: bool,
    spelling: Spelling,
    name: naming::Name,
    /// Whether an outer type ties it, it ties layers, or another dim is a multiple of it.
    is_needed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Name,
    Number(usize),
    /// Of the dim at the position `of`.
    Multiple {
        factor: usize,
        of: usize,
    },
    Free,
}

/// By definition.
pub fn infer(
    definitions: &Definitions,
    names: &Names,
    guesses: Option<&Guesses>,
) -> Vec<Attributes> {
    let mut all: Vec<Vec<Dim>> = Vec::new();
    for (definition, fields) in definitions.all.iter().zip(&names.fields) {
        // An enum takes no checks.
        let mut dims = if definition.is_enum() {
            Vec::new()
        } else {
            tied(definition, &all, guesses.is_some())
        };
        if let Some(guesses) = guesses.filter(|_| definition.member("weight").is_none()) {
            find_multiples(&mut dims, guesses);
        }
        if let Some(width) = guesses.and_then(|guesses| guesses.width) {
            keep_width_of_layers(&mut dims, definition, width);
        }
        naming::name_all(&mut dims, definition, fields, &all, guesses);
        all.push(dims);
    }
    for position in (0..all.len()).rev() {
        let (inner, outer) = all.split_at_mut(position);
        outer[0].iter_mut().for_each(|dim| settle(dim, inner));
    }
    let mut rows = Vec::new();
    let mut attributes = Vec::new();
    for (definition, dims) in definitions.all.iter().zip(&all) {
        let own_rows = dims.iter().position(|dim| is_rows(dim, definition, &rows));
        rows.push(own_rows);
        let members = declare(definition, dims, &all, definitions);
        attributes.push(Attributes {
            rows: own_rows.map(|dim| dims[dim].name.text.clone()),
            members,
        });
    }
    attributes
}

/// Whether every member has the dim as its rows. It is those of a data set, or a model's label that comes first
/// or is `batch`. `nested_rows` holds the answer for each definition before this one.
fn is_rows(dim: &Dim, definition: &Definition, nested_rows: &[Option<usize>]) -> bool {
    let leads = |slot: &Slot| match slot.nested {
        Some(nested) => nested_rows[nested] == Some(slot.position),
        None => slot.position == 0 || dim.name.text == "batch",
    };
    let has_it = |(position, member): (usize, &Member)| {
        let has_no_pattern = matches!(
            member.ty.item,
            Item::Static(_) | Item::Tensor { rank: None, .. }
        );
        has_no_pattern
            || dim
                .slots
                .iter()
                .any(|slot| slot.member == position && leads(slot))
    };
    match dim.column.constant() {
        Some(Size::Batch) => true,
        Some(Size::Label(_)) => {
            dim.spelling == Spelling::Name && definition.members.iter().enumerate().all(has_it)
        }
        _ => false,
    }
}

fn tied(definition: &Definition, inner: &[Vec<Dim>], is_guessing: bool) -> Vec<Dim> {
    let mut dims: Vec<Dim> = Vec::new();
    let members = definition.members.iter().enumerate();
    for new in members.flat_map(|(position, member)| untied(position, member, inner)) {
        let may_tie = |dim: &&mut Dim| match (dim.is_kernel, new.is_kernel) {
            (true, true) => dim.slots[0].member == new.slots[0].member,
            (ours, theirs) => ours == theirs,
        };
        match dims
            .iter_mut()
            .filter(may_tie)
            .find(|dim| dim.column.agrees_with(&new.column))
        {
            Some(dim) => {
                dim.column.extend(new.column);
                dim.slots.extend(new.slots);
            }
            None => dims.push(new),
        }
    }
    for dim in &mut dims {
        dim.spelling = match dim.column.constant() {
            _ if dim.column.is_free() => Spelling::Free,
            Some(&Size::Fixed(size)) if size <= 1 || dim.is_kernel || !is_guessing => {
                Spelling::Number(size)
            }
            _ => Spelling::Name,
        };
    }
    dims
}

/// A dim for each slot of one member.
fn untied(position: usize, member: &Member, inner: &[Vec<Dim>]) -> Vec<Dim> {
    let dim = |nested, within, column, is_kernel| Dim {
        column,
        slots: vec![Slot {
            member: position,
            nested,
            position: within,
        }],
        is_kernel,
        spelling: Spelling::Name,
        name: naming::Name::default(),
        is_needed: false,
    };
    let places = || member.contents.iter().enumerate();
    let depth = member.ty.depth();
    match member.ty.item {
        Item::Tensor {
            rank: Some(rank), ..
        } => Vec::from_iter((0..rank).map(|axis| {
            let mut column = Column::default();
            for (place, content) in places() {
                if let Content::Axes(axes) = content {
                    axes[axis]
                        .iter()
                        .for_each(|(trail, size)| column.add(place, trail, depth, size));
                }
            }
            let is_kernel = is_weight(member) && axis >= 2 && column.is_at_most(LARGEST_KERNEL);
            dim(None, axis, column, is_kernel)
        })),
        Item::Definition(nested) => {
            let named = inner[nested]
                .iter()
                .enumerate()
                .filter(|(_, inner)| inner.spelling == Spelling::Name);
            Vec::from_iter(named.map(|(within, inner)| {
                let mut column = Column::default();
                for (place, content) in places() {
                    if let Content::Place(inner_place) = *content {
                        for (trail, size) in inner.column.at(inner_place) {
                            column.add(place, trail, depth, size);
                        }
                    }
                }
                dim(Some(nested), within, column, inner.is_kernel)
            }))
        }
        _ => Vec::new(),
    }
}

fn is_weight(member: &Member) -> bool {
    member
        .id
        .key
        .as_deref()
        .is_some_and(|key| matches!(key.rsplit('.').next(), Some("weight" | "gamma")))
}

/// Writes a size that has no name as a small multiple of the width, if it is one.
fn find_multiples(dims: &mut [Dim], guesses: &Guesses) {
    let size_of = |dim: &Dim| match dim.column.constant() {
        Some(&Size::Fixed(size)) if dim.spelling == Spelling::Name => Some(size),
        _ => None,
    };
    let Some(width) = guesses.width else { return };
    let Some(of) = dims.iter().position(|dim| size_of(dim) == Some(width)) else {
        return;
    };
    for position in 0..dims.len() {
        let size = size_of(&dims[position]).filter(|size| !guesses.names.contains_key(size));
        let factor = size
            .filter(|size| size.is_multiple_of(width))
            .map(|size| size / width);
        if let Some(factor @ 2..=LARGEST_FACTOR) = factor {
            dims[position].spelling = Spelling::Multiple { factor, of };
            dims[of].is_needed = true;
        }
    }
}

/// On a `Vec` of layers, the width ties them to each other, even if nothing else has it.
fn keep_width_of_layers(dims: &mut [Dim], definition: &Definition, width: usize) {
    let is_of_layers =
        |slot: &Slot| slot.nested.is_some() && definition.members[slot.member].ty.depth() > 0;
    for dim in dims
        .iter_mut()
        .filter(|dim| dim.column.constant() == Some(&Size::Fixed(width)))
    {
        dim.is_needed |= dim.slots.iter().any(is_of_layers);
    }
}

/// Drops a name that says nothing, and marks the nested dims that this one then ties.
fn settle(dim: &mut Dim, inner: &mut [Vec<Dim>]) {
    let first = dim.slots[0];
    let is_said_within = first
        .nested
        .is_some_and(|nested| inner[nested][first.position].column.constant().is_some());
    let says_something =
        dim.is_needed || dim.slots.len() > 1 || (dim.name.is_given && !is_said_within);
    if dim.spelling == Spelling::Name && !says_something {
        dim.spelling = match dim.column.constant() {
            Some(&Size::Fixed(size)) => Spelling::Number(size),
            _ => Spelling::Free,
        };
    }
    if dim.column.constant() == Some(&Size::Batch) {
        dim.spelling = Spelling::Name;
    }
    for slot in &dim.slots {
        if let Some(nested) = slot.nested {
            let inner = &mut inner[nested][slot.position];
            inner.is_needed |= ties(dim, inner);
        }
    }
}

/// A number that is the same in all instances of the nested type is written there.
fn ties(outer: &Dim, inner: &Dim) -> bool {
    match outer.spelling {
        Spelling::Free => false,
        Spelling::Number(_) => inner.column.constant().is_none(),
        _ => true,
    }
}

fn declare(
    definition: &Definition,
    dims: &[Dim],
    all: &[Vec<Dim>],
    definitions: &Definitions,
) -> Vec<Declared> {
    let mut slots = Vec::from_iter(
        dims.iter()
            .flat_map(|dim| dim.slots.iter().map(move |slot| (slot, dim))),
    );
    slots.sort_by_key(|(slot, _)| slot.position);
    let has_name = |name: &str| {
        dims.iter()
            .any(|dim| dim.spelling == Spelling::Name && dim.name.text == name)
    };
    let mut declared = vec![Declared::default(); definition.members.len()];
    for (slot, dim) in slots {
        let text = match dim.spelling {
            Spelling::Name => dim.name.text.clone(),
            Spelling::Number(size) => size.to_string(),
            Spelling::Multiple { factor, of } => format!("{factor} * {}", dims[of].name.text),
            Spelling::Free => "_".into(),
        };
        let Declared { shape, dims } = &mut declared[slot.member];
        match slot.nested.map(|nested| &all[nested][slot.position]) {
            None if dim.column.constant() == Some(&Size::Batch) => shape.push(ROWS.into()),
            None => shape.push(text),
            Some(inner) if ties(dim, inner) && inner.name.text == text => dims.push(text),
            Some(inner) if ties(dim, inner) => dims.push(format!("{} = {text}", inner.name.text)),
            // The derive refuses a name that two types share without a word.
            Some(inner) if inner.spelling == Spelling::Name && has_name(&inner.name.text) => {
                dims.push(format!("{} = _", inner.name.text));
            }
            Some(_) => {}
        }
    }
    for (member, Declared { dims, .. }) in definition.members.iter().zip(&mut declared) {
        let shared = names_in_variants(member, all, definitions)
            .into_iter()
            .filter(|name| has_name(name));
        dims.extend(shared.map(|name| format!("{name} = _")));
    }
    declared
}

/// The dim names of the structs that a member holds through enums.
fn names_in_variants<'a>(
    member: &Member,
    all: &'a [Vec<Dim>],
    definitions: &Definitions,
) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    let Item::Definition(held) = member.ty.item else {
        return names;
    };
    for inner in definitions.all[held]
        .members
        .iter()
        .filter(|_| definitions.all[held].is_enum())
    {
        names.append(&mut names_in_variants(inner, all, definitions));
        if let Item::Definition(nested) = inner.ty.item {
            names.extend(
                all[nested]
                    .iter()
                    .filter(|dim| dim.spelling == Spelling::Name)
                    .map(|dim| &*dim.name.text),
            );
        }
    }
    names
}
