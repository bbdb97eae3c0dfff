//! What is known of a value beyond its tensors' names: the exact spec of a stored value or a template.

use crate::base::path::Path;
use crate::base::scalar::{KeyRef, StaticType};
use crate::field::{FieldInfo, RecordInfo, TypeInfo};
use crate::spec::{AnySpec, Entry, FieldDeclaration, SpecNode};

use super::scope::is_within;

/// Stands in a stored spec for a part that is ignored. No value has this spec.
pub(super) const HOLE: AnySpec = AnySpec(SpecNode::Option {
    none: false,
    some: None,
});

pub(super) fn is_hole(spec: &AnySpec) -> bool {
    matches!(
        spec.0,
        SpecNode::Option {
            none: false,
            some: None
        }
    )
}

/// The parts of the specs that match one place in the type.
#[derive(Clone, Copy, Default)]
pub(super) struct Guides<'a> {
    /// It decides everything that it covers.
    pub(super) stored: Option<&'a AnySpec>,
    /// It decides statics, variants and whatever holds no tensor.
    pub(super) template: Option<&'a AnySpec>,
    /// It has the tensors that stand in for absent ones.
    pub(super) fill: Option<&'a AnySpec>,
}

impl<'a> Guides<'a> {
    pub(super) fn map(self, step: impl Fn(&'a AnySpec) -> Option<&'a AnySpec>) -> Self {
        Self {
            stored: self
                .stored
                .and_then(&step)
                .filter(|stored| !is_hole(stored)),
            template: self.template.and_then(&step),
            fill: self.fill.and_then(&step),
        }
    }

    pub(super) fn item(self, index: usize) -> Self {
        self.map(|spec| items(spec)?.get(index))
    }

    pub(super) fn field(self, record: &RecordInfo, variant: usize, index: usize) -> Self {
        let declared = &record.declaration.variants[variant];
        let wanted = &declared.fields[index];
        let info = &record.fields[variant][index];
        let mut guides = self.map(|spec| field_or_alias(spec, &declared.name, index, wanted, info));
        if guides.stored.is_none() && wanted.stored.is_none() {
            // Stored fields may since have moved into a flattened struct.
            guides.stored = self
                .stored
                .filter(|stored| shares_a_field(stored, (info.describe)()));
        }
        guides
    }

    /// The first answer, asking the stored spec before the template.
    pub(super) fn find<R>(self, ask: impl Fn(&'a AnySpec) -> Option<R>) -> Option<R> {
        self.stored
            .and_then(&ask)
            .or_else(|| self.template.and_then(&ask))
    }

    /// Whether the value has this place even if none of the names lies in it.
    pub(super) fn insist(self) -> bool {
        self.stored.is_some()
            || self
                .template
                .is_some_and(|template| !holds_tensors(template))
            || self.fills()
    }

    /// Whether there are tensors to stand in for absent ones here.
    pub(super) fn fills(self) -> bool {
        self.fill.is_some_and(holds_tensors)
    }

    pub(super) fn addresses(self) -> [usize; 3] {
        [self.stored, self.template, self.fill]
            .map(|spec| spec.map_or(0, |spec| std::ptr::from_ref(spec).addr()))
    }
}

/// Whether the two are one kind of node, and records of one name. Their tensor types may differ.
pub(super) fn is_of_type(spec: &AnySpec, info: TypeInfo) -> bool {
    match (&spec.0, info) {
        (SpecNode::Record(spec), TypeInfo::Record(ty)) => {
            spec.declaration.name == ty.declaration.name
        }
        (SpecNode::Leaf(..), TypeInfo::Leaf(_))
        | (SpecNode::Static(..), TypeInfo::Static(_))
        | (SpecNode::Shape(_), TypeInfo::Shape)
        | (SpecNode::Items(_), TypeInfo::Sequence { .. })
        | (SpecNode::Map(_), TypeInfo::Map { .. }) => true,
        _ => false,
    }
}

/// [`is_of_type`], looking through options on both sides.
pub(super) fn could_guide(spec: &AnySpec, info: TypeInfo) -> bool {
    match (&spec.0, info) {
        (SpecNode::Option { some, .. }, _) => {
            some.as_deref().is_none_or(|inner| could_guide(inner, info))
        }
        (_, TypeInfo::Option(inner)) => could_guide(spec, inner()),
        _ => is_of_type(spec, info),
    }
}

pub(super) fn holds_tensors(spec: &AnySpec) -> bool {
    spec.any_within(&|node| matches!(node, SpecNode::Leaf(..)))
}

/// Whether this part holds a static, a shape or a variant that a load must not drop unasked.
pub(super) fn says_something(spec: &AnySpec) -> bool {
    match spec.0 {
        SpecNode::Static(ty, _) => ty != StaticType::Unit && ty != StaticType::Opaque,
        _ => matches!(spec.0, SpecNode::Shape(_)) || variant(spec).is_some(),
    }
}

/// What a `Some` holds. Anything that is no option stands for itself, so a field may become optional.
pub(super) fn inner(spec: &AnySpec) -> Option<&AnySpec> {
    if let SpecNode::Option { some, .. } = &spec.0 {
        some.as_deref()
    } else {
        Some(spec)
    }
}

pub(super) fn items(spec: &AnySpec) -> Option<&[AnySpec]> {
    if let SpecNode::Items(items) = &spec.0 {
        Some(items)
    } else {
        None
    }
}

pub(super) fn entries(spec: &AnySpec) -> Option<&[Entry]> {
    if let SpecNode::Map(map) = &spec.0 {
        Some(&map.entries)
    } else {
        None
    }
}

pub(super) fn entry<'a>(spec: &'a AnySpec, key: KeyRef<'_>) -> Option<&'a AnySpec> {
    if let SpecNode::Map(map) = &spec.0 {
        map.entry(key).map(|entry| &entry.spec)
    } else {
        None
    }
}

/// The name of an enum's variant.
pub(super) fn variant(spec: &AnySpec) -> Option<&str> {
    let SpecNode::Record(record) = &spec.0 else {
        return None;
    };
    let (index, _) = record
        .variants
        .first()
        .filter(|_| record.declaration.is_enum)?;
    Some(&record.declaration.variants[*index].name)
}

/// The fields of a record and their specs, if it is of this variant.
fn fields_of<'a>(
    spec: &'a AnySpec,
    variant: &str,
) -> Option<(&'a [FieldDeclaration], &'a [AnySpec])> {
    let SpecNode::Record(record) = &spec.0 else {
        return None;
    };
    let (index, specs) = record.variants.first()?;
    let found = &record.declaration.variants[*index];
    (found.name == variant).then_some((&found.fields, specs))
}

/// The field that has this name in files, unless it is ignored.
pub(super) fn field_named<'a>(spec: &'a AnySpec, variant: &str, name: &str) -> Option<&'a AnySpec> {
    let (fields, specs) = fields_of(spec, variant)?;
    let position = fields
        .iter()
        .position(|field| field.stored.as_deref() == Some(name))?;
    specs.get(position).filter(|spec| !is_hole(spec))
}

fn field_or_alias<'a>(
    spec: &'a AnySpec,
    variant: &str,
    position: usize,
    wanted: &FieldDeclaration,
    info: &FieldInfo,
) -> Option<&'a AnySpec> {
    let own = field(spec, variant, position, wanted);
    let aliased = || {
        info.aliases
            .iter()
            .find_map(|alias| field_named(spec, variant, alias))
    };
    own.filter(|own| !is_hole(own)).or_else(aliased).or(own)
}

/// The field that has the same name in files as `wanted`, wherever it stands.
fn field<'a>(
    spec: &'a AnySpec,
    variant: &str,
    position: usize,
    wanted: &FieldDeclaration,
) -> Option<&'a AnySpec> {
    let (fields, specs) = fields_of(spec, variant)?;
    let alike = |field: &FieldDeclaration| field.stored == wanted.stored;
    let same = |field: &FieldDeclaration| alike(field) && field.name == wanted.name;
    if fields.get(position).is_some_and(same) {
        return specs.get(position);
    }
    let mut found = fields.iter().position(same);
    // Flattened fields have no name in files, so only their Rust names can tell them apart.
    if found.is_none() && wanted.stored.is_some() {
        found = fields.iter().position(alike);
    }
    specs.get(found?)
}

fn shares_a_field(stored: &AnySpec, info: TypeInfo) -> bool {
    let TypeInfo::Record(record) = info else {
        return false;
    };
    let mut fields = record
        .declaration
        .struct_fields()
        .iter()
        .zip(record.fields.iter().copied().flatten());
    fields.any(|(wanted, info)| field_or_alias(stored, "", 0, wanted, info).is_some())
}

/// The parts of `spec` whose dotted path is `prefix`, outermost first.
pub(super) fn at_prefix<'a>(
    spec: &'a AnySpec,
    prefix: &str,
    path: &mut Path,
    found: &mut Vec<&'a AnySpec>,
) {
    spec.for_each_child(|step, child| {
        path.with(step.segment(), |path| {
            let dotted = path.to_dotted();
            if dotted == prefix && !is_hole(child) {
                found.push(child);
            }
            if is_within(prefix, &dotted) {
                at_prefix(child, prefix, path, found);
            }
        });
    });
}
