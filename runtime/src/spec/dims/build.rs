//! Making the [`DimMap`] of a type.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::map::{DimMap, DimPlace, LooseVec, PatternDims, RowPlace};
use super::refusals;
use super::rows::{Outline, OwnRows, telling_name};
use super::ties::{Dependence, Meanings, Relation};
use super::type_tree::{RecordType, TypeNode, TypeTree, holdings, structs_within};
use crate::base::error::Result;
use crate::base::text::Name;
use crate::spec::{Declaration, FieldDeclaration, Pattern, Shared, Term};

/// What the attributes above say of one place in a type.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Above {
    /// The struct and the position of the field whose attributes reach here.
    field: Option<(Shared<Declaration>, usize)>,
    /// Of that struct's names.
    meanings: Meanings,
    /// Whether the field's `len` belongs to a container above this place.
    is_past_len: bool,
    treatment: Treatment,
    /// The names that the enclosing structs declare. A nested struct's own are hidden by them.
    declared: BTreeSet<Name>,
    /// What a call by name calls the nearest rows.
    row_names: BTreeSet<Name>,
}

/// What a call on rows does with a part of a value.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Treatment {
    #[default]
    Cut,
    KeptWhole,
    /// It never gets there: the struct has no rows, or batches its own way.
    Unreached,
}

impl Above {
    fn field(&self) -> Option<&FieldDeclaration> {
        self.field
            .as_ref()
            .map(|(owner, index)| &owner.struct_fields()[*index])
    }

    /// What holds inside a container, a tuple or a variant.
    fn inside(&self, is_whole: bool) -> Self {
        let treatment = if is_whole {
            Treatment::KeptWhole
        } else {
            self.treatment
        };
        Self {
            is_past_len: true,
            treatment,
            ..self.clone()
        }
    }
}

struct MapBuilder<T: TypeTree> {
    map: DimMap,
    /// Records that were met before, under the same attributes. That is what ends a recursive type.
    known: HashMap<(T::Id, Above), usize>,
}

impl DimMap {
    pub(crate) fn new<T: TypeTree>(root: &T) -> Self {
        let mut builder = MapBuilder {
            map: Self::default(),
            known: HashMap::new(),
        };
        builder.add(root, &Above::default());
        builder.map.find_partial_names();
        builder.map
    }

    /// Finds each name of a nested type that reaches only some of the axes that a tie gives its size.
    fn find_partial_names(&mut self) {
        let sizes: Vec<&Dependence> = self.places.iter().flat_map(DimPlace::sizes).collect();
        let is_partial = |(inner, outer): &(Name, Name)| {
            sizes
                .iter()
                .any(|size| size.on(outer).is_some() && size.on(inner).is_none())
        };
        self.partial_names.retain(is_partial);
    }
}

impl<T: TypeTree> MapBuilder<T> {
    /// Adds the place of a type and of all within it, and gives its position.
    fn add(&mut self, tree: &T, above: &Above) -> usize {
        let node = tree.node();
        let position = self.map.places.len();
        if let TypeNode::Record(record) = &node {
            let first = *self
                .known
                .entry((record.id, above.clone()))
                .or_insert(position);
            if first != position {
                return first;
            }
        }
        let is_whole = above.treatment == Treatment::KeptWhole;
        let mut place = DimPlace::new(if is_whole {
            RowPlace::Whole
        } else {
            RowPlace::FirstAxis
        });
        self.map.places.push(DimPlace::new(RowPlace::Whole));
        match &node {
            TypeNode::Static => {}
            TypeNode::Tensor => place_tensor(&mut place, above),
            TypeNode::Option(inner) => place.children = vec![vec![self.add(inner, above)]],
            TypeNode::Vec(item) | TypeNode::Array(item) | TypeNode::Map(item) => {
                place_container(&mut place, &node, above);
                let inside = above.inside(matches!(place.rows, RowPlace::Entries));
                place.children = vec![vec![self.add(item, &inside)]];
            }
            TypeNode::Record(record) if record.declaration.passes_ties_on() => {
                place.children = self.add_fields(record, |_, field| above.inside(field.is_shared));
            }
            TypeNode::Record(record) => self.place_struct(&mut place, record, above),
        }
        self.map.has_loose_vecs |= place.loose.is_some();
        self.map.places[position] = place;
        position
    }

    fn add_fields(
        &mut self,
        record: &RecordType<T>,
        above: impl Fn(usize, &FieldDeclaration) -> Above,
    ) -> Vec<Vec<usize>> {
        let mut variants = Vec::new();
        for (variant, trees) in record.declaration.variants.iter().zip(&record.fields) {
            let fields = variant.fields.iter().zip(trees).enumerate();
            variants.push(
                fields
                    .map(|(index, (field, tree))| self.add(tree, &above(index, field)))
                    .collect(),
            );
        }
        variants
    }

    fn place_struct(&mut self, place: &mut DimPlace, record: &RecordType<T>, above: &Above) {
        let declaration = &record.declaration;
        let outline = Outline::of(record);
        let mut inner = Above {
            is_past_len: false,
            ..above.clone()
        };
        inner.meanings = above.meanings.tied(above.field(), declaration);
        for (meaning, name) in inner
            .meanings
            .0
            .iter_mut()
            .zip(declaration.dim_names.iter())
        {
            meaning.is_measured |= outline.has_axis(name);
            if inner.declared.insert(name.clone()) {
                self.map.partial_names.extend(
                    meaning
                        .names
                        .keys()
                        .map(|outer| (name.clone(), outer.clone())),
                );
                meaning.names.insert(name.clone(), Relation::Same);
                self.map.names.insert(name.clone());
            }
        }
        if above.treatment == Treatment::KeptWhole || declaration.custom_batch {
            inner
                .meanings
                .0
                .iter_mut()
                .for_each(|meaning| meaning.rows = None);
            if above.treatment != Treatment::KeptWhole {
                inner.treatment = Treatment::Unreached;
            }
        } else {
            place.starts_rows = inner.meanings.rows_slot().is_none();
            place.refusal = settle_rows(record, &outline, above, &mut inner).err();
        }
        place.meanings = inner.meanings.clone();
        place.children = self.add_fields(record, |index, field| Above {
            field: Some((declaration.clone(), index)),
            treatment: if field.is_shared {
                Treatment::KeptWhole
            } else {
                inner.treatment
            },
            ..inner.clone()
        });
    }
}

/// Marks the name of the struct's rows in `inner`. It fails if no call on rows may take the struct.
fn settle_rows<T: TypeTree>(
    record: &RecordType<T>,
    outline: &Outline,
    above: &Above,
    inner: &mut Above,
) -> Result<()> {
    let declaration = &*record.declaration;
    let mut outcome = Ok(());
    inner.treatment = Treatment::Cut;
    match (inner.meanings.rows_slot(), outline.rows(declaration)) {
        (Some(tied), _) => {
            if let Some(own) = declaration
                .rows
                .filter(|&own| !inner.meanings.0[own].is_rows())
            {
                inner.meanings.0[own].rows = Some(Relation::Same);
                outcome = Err(refusals::other_rows(declaration, tied, own));
            }
        }
        (None, OwnRows::Named(own)) => {
            inner.meanings.0[own].rows = Some(Relation::Same);
            if let Some(outer) = above
                .field()
                .and_then(|field| field.tie_of(&declaration.dim_names[own]))
            {
                let owner = above.field.as_ref().map_or(declaration, |(owner, _)| owner);
                outcome = Err(refusals::tied_elsewhere(declaration, own, outer, owner));
            }
        }
        (None, OwnRows::FirstAxis) => {}
        (None, OwnRows::InDoubt) => {
            inner.treatment = Treatment::Unreached;
            return Err(refusals::in_doubt(declaration, above.field.is_some()));
        }
    }
    if let Some(slot) = inner.meanings.rows_slot() {
        inner.row_names = inner.meanings.0[slot].names.keys().cloned().collect();
        for (index, field) in declaration.struct_fields().iter().enumerate() {
            let checked = check_field(field, declaration, &inner.meanings, slot);
            outcome = outcome.and(checked.map_err(|error| declaration.locate(0, index, error)));
        }
    }
    outcome.and_then(|()| check_nested_rows(record, &inner.meanings))
}

/// Fails unless the field has the rows, which are the name in `slot`, in a way that can be cut.
fn check_field(
    field: &FieldDeclaration,
    owner: &Declaration,
    meanings: &Meanings,
    slot: usize,
) -> Result<()> {
    let name = &owner.dim_names[slot];
    let on_rows = |term: &Term| meanings.of_term(term).rows;
    let group = field
        .pattern
        .as_ref()
        .and_then(|pattern| on_rows(&Term::Slot(pattern.rest?.slot?)));
    let axes: Vec<Relation> = field
        .pattern
        .iter()
        .flat_map(|pattern| pattern.axes.iter())
        .filter_map(on_rows)
        .collect();
    let ties: Vec<Relation> = field
        .ties
        .iter()
        .filter_map(|tie| on_rows(&tie.outer))
        .collect();
    let length = field.len.as_ref().and_then(|length| on_rows(&length.size));

    let is_in_pattern = group.is_some() || !axes.is_empty();
    let is_in_content = is_in_pattern || !ties.is_empty();
    let is_computed = axes
        .iter()
        .chain(&ties)
        .chain(&length)
        .any(|relation| *relation != Relation::Same);
    match &field.pattern {
        _ if field.is_shared && (is_in_content || length.is_some()) => {
            Err(refusals::shared_with_rows(name))
        }
        _ if is_computed => Err(refusals::computed_from_rows(name)),
        _ if (length.is_some() && is_in_content) || (group.is_some() && !axes.is_empty()) => {
            Err(refusals::rows_twice(name))
        }
        Some(pattern) if !is_in_pattern && !field.is_shared && length.is_none() => {
            Err(refusals::pattern_without_rows(name, pattern, owner))
        }
        _ => Ok(()),
    }
}

/// Fails if `dims(batch = _)` says that rows which would be cut together are unrelated.
fn check_nested_rows<T: TypeTree>(record: &RecordType<T>, meanings: &Meanings) -> Result<()> {
    let owner = &*record.declaration;
    let own_name = meanings.rows_slot().map(|slot| &owner.dim_names[slot]);
    let mut first_with: BTreeMap<Name, usize> = BTreeMap::new();
    for (index, (field, tree)) in owner
        .struct_fields()
        .iter()
        .zip(&record.fields[0])
        .enumerate()
    {
        let is_entries = field
            .len
            .as_ref()
            .is_some_and(|length| meanings.of_term(&length.size).is_rows());
        for (nested, is_shared) in structs_within(tree) {
            let is_tied = meanings
                .tied(Some(field), &nested.declaration)
                .rows_slot()
                .is_some();
            if field.is_shared || is_shared || is_entries || is_tied || nested.id == record.id {
                continue;
            }
            let OwnRows::Named(slot) = Outline::of(&nested).rows(&nested.declaration) else {
                continue;
            };
            let name = &nested.declaration.dim_names[slot];
            let has_twin = telling_name(&nested.declaration, slot)
                .is_some_and(|name| *first_with.entry(name.clone()).or_insert(index) != index);
            if field.tie_of(name).is_none() && (has_twin || own_name == Some(name)) {
                return Err(owner.locate(0, index, refusals::rows_kept_apart(name)));
            }
        }
    }
    Ok(())
}

fn place_tensor(place: &mut DimPlace, above: &Above) {
    let (Some((owner, field)), Some(pattern)) = (
        &above.field,
        above.field().and_then(|own| own.pattern.as_ref()),
    ) else {
        return;
    };
    let axes: Vec<Dependence> = pattern
        .axes
        .iter()
        .map(|term| above.meanings.of_term(term))
        .collect();
    let group = above.meanings.of_term(
        &pattern
            .rest
            .and_then(|rest| rest.slot)
            .map_or(Term::Any, Term::Slot),
    );
    if above.treatment == Treatment::Cut {
        place.rows = rows_in(pattern, &axes, &group, above.meanings.rows_slot().is_some());
    }
    place.pattern = Some(PatternDims {
        owner: owner.clone(),
        field: *field,
        axes,
        group,
    });
}

fn rows_in(
    pattern: &Pattern,
    axes: &[Dependence],
    group: &Dependence,
    rows_have_name: bool,
) -> RowPlace {
    let other_axes = axes.len();
    let named: Vec<usize> = (0..other_axes)
        .filter(|&index| axes[index].is_rows())
        .collect();
    match pattern.rest {
        Some(rest) if group.is_rows() || (!rows_have_name && rest.position == 0) => {
            RowPlace::Group {
                position: rest.position,
                other_axes,
            }
        }
        _ if !named.is_empty() => RowPlace::Axes(named),
        // `[_, 3]` has no room for another axis, and `[_, ..]` has.
        None if other_axes > 0 => RowPlace::Axes(vec![0]),
        _ => RowPlace::FirstAxis,
    }
}

fn place_container<T: TypeTree>(place: &mut DimPlace, node: &TypeNode<T>, above: &Above) {
    let declared = above
        .field()
        .and_then(|field| field.len.as_ref())
        .filter(|_| !above.is_past_len);
    place.length = declared.map(|length| above.meanings.of_term(&length.size));
    if above.treatment != Treatment::Cut {
        return;
    }
    match (node, &place.length) {
        (TypeNode::Map(_), Some(length)) if length.is_rows() => {
            place.refusal = Some(refusals::map_as_dim())
        }
        (_, Some(length)) if length.is_rows() => place.rows = RowPlace::Entries,
        (_, Some(length)) if length.is_measured => {}
        (TypeNode::Vec(item), _) => {
            let held = holdings(item);
            let owner = above
                .field
                .as_ref()
                .filter(|_| !above.is_past_len)
                .map(|(owner, _)| &**owner);
            place.loose = (held.statics || !held.tensors).then(|| LooseVec {
                may_hold_tensors: held.tensors,
                row_names: above.row_names.clone(),
                refusal: refusals::loose_vec(owner, above.meanings.rows_slot()),
            });
        }
        _ => {}
    }
}
