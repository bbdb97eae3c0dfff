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

use self::column::SizeColumn;
use super::attributes::StructAttributes;
use super::definitions::{Definition, Definitions, Member, MemberContent};
use super::names::Names;
use super::types::{Container, FieldAttributes, Size};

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

/// An axis of a member's tensor, or a dim of its nested type.
#[derive(Clone, Copy)]
struct DimSite {
    member: usize,
    /// The position of the nested definition.
    nested: Option<usize>,
    /// Of the axis or the nested dim.
    position: usize,
}

struct Dim {
    column: SizeColumn,
    sites: Vec<DimSite>,
    /// A kernel of 3 has nothing to do with 3 channels, nor with another layer's kernel.
    is_kernel: bool,
    spelling: Spelling,
    name: naming::DimName,
    /// Whether an outer type ties it, it ties layers, or another dim is a multiple of it.
    is_needed: bool,
}

impl Dim {
    /// Its size, if that is one number throughout.
    fn fixed(&self) -> Option<usize> {
        match self.column.constant()? {
            &Size::Fixed(size) => Some(size),
            _ => None,
        }
    }

    fn is_label(&self) -> bool {
        matches!(self.column.constant(), Some(Size::Label(_)))
    }

    fn is_batch(&self) -> bool {
        self.column.constant() == Some(&Size::Batch)
    }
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
) -> Vec<StructAttributes> {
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
        // The labels of a checkpoint are sizes of attention, and never rows.
        let own_rows = find_rows(dims, definition, &rows)
            .filter(|&dim| guesses.is_none() || dims[dim].is_batch());
        rows.push(own_rows);
        let named = dims.iter().filter(|dim| dim.spelling == Spelling::Name);
        attributes.push(StructAttributes {
            rows: own_rows.map(|dim| dims[dim].name.text.clone()),
            names: named.map(|dim| dim.name.text.clone()).collect(),
            fields: declare(definition, dims, &all),
        });
    }
    attributes
}

/// The dim that every member has as its rows: those of a data set, or a model's label. That is `batch` or
/// `batch_size` if there is one, and else one that comes first. `nested_rows` holds the answer for each
/// definition before this one.
fn find_rows(
    dims: &[Dim],
    definition: &Definition,
    nested_rows: &[Option<usize>],
) -> Option<usize> {
    let says_batch = |dim: &Dim| matches!(&*dim.name.text, "batch" | "batch_size");
    let has_batch = dims.iter().any(says_batch);
    let has_pattern = |member: &&Member| member.nested().or(member.rank()).is_some();
    let patterns = definition.members.iter().filter(has_pattern).count();
    let is_rows = |dim: &Dim| {
        let leads = |site: &DimSite| match site.nested {
            Some(nested) => nested_rows[nested] == Some(site.position),
            None => site.position == 0 || has_batch,
        };
        let members = BTreeSet::from_iter(dim.sites.iter().map(|site| site.member));
        let is_once_in_each = members.len() == patterns && dim.sites.len() == patterns;
        says_batch(dim) == has_batch && is_once_in_each && dim.sites.iter().all(leads)
    };
    dims.iter()
        .position(|dim| dim.is_batch() || (dim.is_label() && is_rows(dim)))
}

fn tied(definition: &Definition, inner: &[Vec<Dim>], is_guessing: bool) -> Vec<Dim> {
    let mut dims: Vec<Dim> = Vec::new();
    // Only dims that have a size in common are compared.
    let mut by_size = HashMap::<Size, BTreeSet<usize>>::new();
    let members = definition.members.iter().enumerate();
    for new in members.flat_map(|(position, member)| untied(position, member, inner)) {
        let may_tie = |dim: &Dim| match (dim.is_kernel, new.is_kernel) {
            (true, true) => dim.sites[0].member == new.sites[0].member,
            (ours, theirs) => ours == theirs,
        };
        let agrees = |&&at: &&usize| may_tie(&dims[at]) && dims[at].column.agrees_with(&new.column);
        let sizes = new.column.sizes();
        let first_with = |size| by_size.get(size)?.iter().find(agrees).copied();
        let position = sizes
            .iter()
            .filter_map(first_with)
            .min()
            .unwrap_or(dims.len());
        for size in sizes {
            by_size.entry(size).or_default().insert(position);
        }
        match dims.get_mut(position) {
            Some(dim) => {
                dim.column.extend(new.column);
                dim.sites.extend(new.sites);
            }
            None => dims.push(new),
        }
    }
    for dim in &mut dims {
        dim.spelling = match dim.fixed() {
            _ if dim.column.is_free() => Spelling::Free,
            Some(size) if size <= 1 || dim.is_kernel || !is_guessing => Spelling::Number(size),
            _ => Spelling::Name,
        };
    }
    dims
}

/// A dim for each site of one member.
fn untied(position: usize, member: &Member, inner: &[Vec<Dim>]) -> Vec<Dim> {
    let nested = member.nested();
    let dim = |within, column, is_kernel| Dim {
        column,
        sites: vec![DimSite {
            member: position,
            nested,
            position: within,
        }],
        is_kernel,
        spelling: Spelling::Name,
        name: naming::DimName::default(),
        is_needed: false,
    };
    let column = |position: usize| {
        let mut column = SizeColumn::default();
        for (place, content) in member.contents.iter().enumerate() {
            let mut add = |trail: &[usize], size| column.add(place, trail, member.ty.depth(), size);
            match (content, nested) {
                (MemberContent::Axes(axes), _) => {
                    axes[position]
                        .iter()
                        .for_each(|(trail, size)| add(trail, size));
                }
                (&MemberContent::Place(inner_place), Some(nested)) => {
                    let sightings = inner[nested][position].column.at(inner_place);
                    sightings.for_each(|(trail, size)| add(trail, size));
                }
                _ => {}
            }
        }
        column
    };
    let Some(nested) = nested else {
        let axis = |axis| {
            let column = column(axis);
            let is_kernel = is_weight(member) && axis >= 2 && column.is_at_most(LARGEST_KERNEL);
            dim(axis, column, is_kernel)
        };
        return (0..member.rank().unwrap_or(0)).map(axis).collect();
    };
    let dims = inner[nested].iter().enumerate();
    dims.filter(|(_, inner)| inner.spelling == Spelling::Name)
        .map(|(within, inner)| dim(within, column(within), inner.is_kernel))
        .collect()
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
    let size_of = |dim: &Dim| dim.fixed().filter(|_| dim.spelling == Spelling::Name);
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
        |site: &DimSite| site.nested.is_some() && definition.members[site.member].ty.depth() > 0;
    for dim in dims.iter_mut().filter(|dim| dim.fixed() == Some(width)) {
        dim.is_needed |= dim.sites.iter().any(is_of_layers);
    }
}

/// Drops a name that says nothing, and marks the nested dims that this one then ties.
fn settle(dim: &mut Dim, inner: &mut [Vec<Dim>]) {
    let first = dim.sites[0];
    let is_said_within = first
        .nested
        .is_some_and(|nested| inner[nested][first.position].column.constant().is_some());
    let says_something =
        dim.is_needed || dim.sites.len() > 1 || (dim.name.is_given && !is_said_within);
    if dim.spelling == Spelling::Name && !says_something && !dim.is_batch() && !dim.is_label() {
        dim.spelling = dim.fixed().map_or(Spelling::Free, Spelling::Number);
    }
    for site in &dim.sites {
        if let Some(nested) = site.nested {
            let inner = &mut inner[nested][site.position];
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

fn declare(definition: &Definition, dims: &[Dim], all: &[Vec<Dim>]) -> Vec<FieldAttributes> {
    let mut sites = Vec::from_iter(
        dims.iter()
            .flat_map(|dim| dim.sites.iter().map(move |site| (site, dim))),
    );
    sites.sort_by_key(|(site, _)| site.position);
    let mut fields = vec![FieldAttributes::default(); definition.members.len()];
    for (field, member) in fields.iter_mut().zip(&definition.members) {
        // An enum takes no checks.
        if !definition.is_enum() {
            field.shape = member.rank().map(Vec::with_capacity);
            field.len = exact_len(member).map(|len| len.to_string());
        }
    }
    for (site, dim) in sites {
        let text = match dim.spelling {
            Spelling::Name if site.nested.is_none() && dim.is_batch() => ROWS.into(),
            Spelling::Name => dim.name.text.clone(),
            Spelling::Number(size) => size.to_string(),
            Spelling::Multiple { factor, of } => format!("{factor} * {}", dims[of].name.text),
            Spelling::Free => "_".into(),
        };
        let field = &mut fields[site.member];
        match site.nested.map(|nested| &all[nested][site.position]) {
            None => field.shape.get_or_insert_default().push(text),
            Some(inner) if ties(dim, inner) => field.dims.push((inner.name.text.clone(), text)),
            Some(_) => {}
        }
    }
    fields
}

fn exact_len(member: &Member) -> Option<usize> {
    match *member.ty.containers {
        [Container::Vec(len), ..] | [Container::Option, Container::Vec(len), ..] => len,
        _ => None,
    }
}
