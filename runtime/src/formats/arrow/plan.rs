//! Which column each part of a type goes to. Writing and reading both follow this one tree.
//!
//! The type gives the structure, so that it is the same for all its values. A spec adds only dtypes
//! and shapes.

use super::row_axis::RowAxis;
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::base::path::Segment;
use crate::base::scalar::StaticType;
use crate::base::text::Name;
use crate::field::{FieldInfo, TypeInfo, declared_spec};
use crate::spec::{
    AnySpec, Axes, Declaration, DimCursor, DimMap, FieldDeclaration, Labels, Layout, RecordSpec,
    Shared, SpecNode, TensorShape,
};
use crate::tensor::wrong_dtype;

/// The column of a union that names each row's variant.
pub(super) const TAG: &str = "_variant";

/// The column of a root that is not a struct, and of an `Option` directly inside another.
pub(super) const VALUE: &str = "value";

pub(super) enum Column {
    /// `()`, or an opaque value that must equal its default.
    Nothing,
    Static(StaticType),
    Shape(RowAxis),
    Tensor(Box<TensorColumn>),
    Struct(Group),
    Union(Vec<Group>),
    List {
        item: Box<Column>,
        /// Whether its `len` is the rows, so that each row has its own entries.
        is_rows: bool,
    },
    Map(StaticType, Box<Column>),
    Option(Box<Column>),
}

/// What is known of the tensor in one row.
#[derive(Clone)]
pub(super) struct TensorColumn {
    pub(super) layout: Layout,
    pub(super) dtype: Option<DType>,
    pub(super) axis: RowAxis,
    pub(super) shape: TensorShape,
    /// `shape` without a `..` that is the batch's axes, of which a row has none.
    pub(super) row_shape: TensorShape,
    /// What the type alone says of `row_shape`, which is all that a reader without a spec knows.
    pub(super) declared_shape: TensorShape,
}

/// The fields of a struct, a tuple or one variant.
pub(super) struct Group {
    pub(super) declaration: Shared<Declaration>,
    pub(super) variant: usize,
    pub(super) members: Vec<Member>,
}

pub(super) struct Member {
    /// `None` if it stores nothing, or is a struct whose columns lie among those of its parent.
    pub(super) name: Option<Name>,
    pub(super) aliases: &'static [&'static str],
    pub(super) column: Column,
}

/// What the specs of a plan describe.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    /// A value, which is stored as one row.
    Row,
    Batch,
    /// One row of a batch. Where the rows have a plain name, that is a batch too.
    RowOfBatch,
}

impl Column {
    /// The columns for values that fit any of `specs`; with none, for what the type declares.
    pub(super) fn plan(
        info: Option<TypeInfo>,
        specs: &[AnySpec],
        subject: Subject,
    ) -> Result<Self> {
        let declared = info.map(|info| declared_spec(info).labelled(Labels::None));
        let given: Vec<&AnySpec> = specs.iter().collect();
        let dims = info.map_or_else(|| DimMap::new(&given), |info| DimMap::new(&info));
        plan(
            Place {
                info,
                declared: declared.as_ref(),
                reach: None,
                rows: dims.root(),
                is_in_entry: false,
                subject,
            },
            &given,
        )
    }

    /// Whether there is nothing to store but that a value is there.
    pub(super) fn is_void(&self) -> bool {
        match self {
            Self::Nothing => true,
            Self::Struct(group) => group.is_void(),
            _ => false,
        }
    }

    /// Whether it is stored as an Arrow struct, whose children can be a table's columns.
    pub(super) fn is_table(&self) -> bool {
        match self {
            Self::Struct(group) => !group.is_void(),
            Self::Union(groups) => !groups.iter().all(Group::is_void),
            _ => false,
        }
    }

    /// Whether a batch holds its rows in a form that only the `batch` functions know.
    pub(super) fn batches_its_own_way(&self) -> bool {
        self.any_within(&|column| match column {
            Self::Tensor(tensor) => tensor.layout == Layout::Sparse,
            Self::Struct(group) => group.declaration.custom_batch,
            _ => false,
        })
    }

    /// Where the rows of a tensor or a shape are.
    pub(super) fn row_axis(&self) -> Option<RowAxis> {
        match self {
            Self::Tensor(tensor) => Some(tensor.axis),
            Self::Shape(axis) => Some(*axis),
            _ => None,
        }
    }

    /// Whether this column or one inside it passes the test.
    pub(super) fn any_within(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        let in_group = |group: &Group| {
            group
                .members
                .iter()
                .any(|member| member.column.any_within(test))
        };
        test(self)
            || match self {
                Self::Struct(group) => in_group(group),
                Self::Union(groups) => groups.iter().any(in_group),
                Self::List { item: inner, .. } | Self::Map(_, inner) | Self::Option(inner) => {
                    inner.any_within(test)
                }
                Self::Nothing | Self::Static(_) | Self::Shape(_) | Self::Tensor(_) => false,
            }
    }

    /// The part of a table's root that the column `name` holds.
    pub(super) fn top_level(&self, name: &str) -> Option<Child<'_>> {
        if self.is_table() {
            self.child(name)
        } else {
            (name == VALUE).then_some(Child::Column(self))
        }
    }

    /// The part that the child `name` of this column's Arrow struct holds.
    pub(super) fn child(&self, name: &str) -> Option<Child<'_>> {
        match self {
            Self::Struct(group) => group.find(name).map(Child::Column),
            Self::Union(_) if name == TAG => Some(Child::Column(&Self::Static(StaticType::String))),
            Self::Union(groups) => groups.iter().find_map(|group| match group.is_newtype() {
                true => group.find(name).map(Child::Column),
                false => (group.name() == name).then_some(Child::Variant(group)),
            }),
            Self::Option(inner) if matches!(**inner, Self::Option(_)) => {
                (name == VALUE).then_some(Child::Column(inner))
            }
            Self::Option(inner) => inner.child(name),
            _ => None,
        }
    }
}

/// What one child of an Arrow struct holds.
#[derive(Clone, Copy)]
pub(super) enum Child<'a> {
    Column(&'a Column),
    Variant(&'a Group),
}

impl Group {
    /// The name of the variant.
    pub(super) fn name(&self) -> &Name {
        &self.declaration.variants[self.variant].name
    }

    pub(super) fn is_void(&self) -> bool {
        self.members
            .iter()
            .all(|member| member.name.is_none() && member.column.is_void())
    }

    /// Whether this is a one-field tuple variant, whose field is the variant's column.
    pub(super) fn is_newtype(&self) -> bool {
        matches!(&*self.declaration.variants[self.variant].fields, [field] if field.name.is_empty())
    }

    pub(super) fn find(&self, name: &str) -> Option<&Column> {
        self.member(name).map(|member| &member.column)
    }

    /// The member that has the name or that alias, perhaps in a flattened struct.
    pub(super) fn member(&self, name: &str) -> Option<&Member> {
        self.members
            .iter()
            .find_map(|member| match (&member.name, &member.column) {
                (Some(own), _) => (own == name || member.aliases.contains(&name)).then_some(member),
                (None, Column::Struct(inner)) => inner.member(name),
                (None, _) => None,
            })
    }
}

/// One place in a type, and what the attributes above say of it.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// Without a type, the specs give the structure.
    info: Option<TypeInfo>,
    declared: Option<&'a AnySpec>,
    reach: Option<&'a FieldDeclaration>,
    rows: DimCursor<'a>,
    /// Inside a `Vec` that has an entry for each row.
    is_in_entry: bool,
    subject: Subject,
}

impl Place<'_> {
    /// The place inside a container.
    fn content(self) -> Self {
        let info = self.info.and_then(|info| match info {
            TypeInfo::Sequence { element: inner, .. }
            | TypeInfo::Map { value: inner, .. }
            | TypeInfo::Option(inner) => Some(inner()),
            _ => None,
        });
        let declared = self
            .declared
            .and_then(|spec| children([spec]).first().copied());
        let is_in_entry = self.is_in_entry || self.rows.has_entries();
        Self {
            info,
            declared,
            rows: self.rows.content(),
            is_in_entry,
            ..self
        }
    }

    fn field_info(self, variant: usize, index: usize) -> Option<&'static FieldInfo> {
        let TypeInfo::Record(record) = self.info? else {
            return None;
        };
        Some(&record.fields[variant][index])
    }
}

/// `given` holds every spec at this place: one for each element of a sequence, say.
fn plan<'a>(place: Place<'a>, given: &[&'a AnySpec]) -> Result<Column> {
    let Some(model) = place.declared.or(given.first().copied()) else {
        bail!(
            Unsupported,
            "expected a spec that says what this holds, found one that allows only nothing"
        )
    };
    if place.subject != Subject::Row {
        place.rows.check_rows_by_type()?;
    }
    let content = || plan(place.content(), &children(given.iter().copied())).map(Box::new);
    let every = || content().map_err(|error| error.under(Segment::Every));
    Ok(match &model.0 {
        SpecNode::Leaf(..) => Column::Tensor(tensor(model, given, place)?.into()),
        SpecNode::Shape(_) => {
            Column::Shape(RowAxis::of(place.rows, place.is_in_entry, place.subject)?)
        }
        SpecNode::Static(StaticType::Opaque, _)
            if !place.reach.is_some_and(|field| field.has_default) =>
        {
            bail!(
                Unsupported,
                "Arrow cannot hold an opaque field; give it a `default`, and it is left out"
            )
        }
        SpecNode::Static(StaticType::Unit | StaticType::Opaque, _) => Column::Nothing,
        SpecNode::Static(ty, _) => Column::Static(*ty),
        SpecNode::Record(record) => {
            let groups = record
                .variants
                .iter()
                .map(|(variant, _)| group(record, *variant, place, given));
            let mut groups = groups.collect::<Result<Vec<_>>>()?;
            match groups.pop_if(|_| !record.declaration.is_enum) {
                Some(only) => Column::Struct(only),
                None => Column::Union(groups),
            }
        }
        SpecNode::Items(_) | SpecNode::Repeated(_) => Column::List {
            item: every()?,
            is_rows: place.rows.has_entries(),
        },
        SpecNode::Map(map) => Column::Map(map.key, every()?),
        SpecNode::Option { .. } => Column::Option(content()?),
        SpecNode::Recursive(name) => {
            bail!(
                Unsupported,
                "Arrow cannot hold {name}, a type that contains itself"
            )
        }
    })
}

fn children<'a>(specs: impl IntoIterator<Item = &'a AnySpec>) -> Vec<&'a AnySpec> {
    let mut children = Vec::new();
    specs
        .into_iter()
        .for_each(|spec| spec.for_each_child(|_, child| children.push(child)));
    children
}

fn group<'a>(
    record: &'a RecordSpec,
    variant: usize,
    owner: Place<'a>,
    given: &[&'a AnySpec],
) -> Result<Group> {
    let declaration = &record.declaration;
    let member = |(index, field): (usize, &'a FieldDeclaration)| {
        let field_of = |spec: &'a AnySpec| match &spec.0 {
            SpecNode::Record(record) => record.fields(variant)?.get(index),
            _ => None,
        };
        let info = owner.field_info(variant, index);
        let place = Place {
            info: info.map(|info| (info.describe)()),
            declared: owner.declared.and_then(field_of),
            reach: Some(field),
            rows: owner.rows.field(variant, index),
            ..owner
        };
        let specs = Vec::from_iter(given.iter().copied().filter_map(field_of));
        let column =
            plan(place, &specs).map_err(|error| declaration.locate(variant, index, error))?;
        let name = match (&field.stored, &column) {
            _ if column.is_void() => None,
            (Some(stored), _) => Some(stored),
            _ if field.name.is_empty() => Some(&declaration.variants[variant].name),
            (None, Column::Struct(_)) => None,
            (None, _) => Some(&field.name),
        };
        Ok(Member {
            name: name.cloned(),
            aliases: info.map_or(&[], |info| info.aliases),
            column,
        })
    };
    let members = declaration.variants[variant]
        .fields
        .iter()
        .enumerate()
        .map(member)
        .collect::<Result<_>>()?;
    Ok(Group {
        declaration: declaration.clone(),
        variant,
        members,
    })
}

/// The layout, the dtype and the shape that all the specs fit.
fn common(leaves: &[&AnySpec]) -> Result<(Layout, Option<DType>, TensorShape)> {
    let mut leaves = leaves.iter().filter_map(|spec| match &spec.0 {
        SpecNode::Leaf(layout, spec) => Some((*layout, spec.dtype, spec.shape.without_names())),
        _ => None,
    });
    let (mut layout, mut dtype, mut shape) =
        leaves
            .next()
            .unwrap_or((Layout::Dense, None, <_>::default()));
    for (other_layout, other_dtype, other_shape) in leaves {
        dtype = match (dtype, other_dtype) {
            (Some(one), Some(other)) if one != other => return Err(wrong_dtype(one, other)),
            (one, other) => one.and(other),
        };
        layout = if layout == other_layout {
            layout
        } else {
            Layout::Ragged(None)
        };
        shape = shape.most_specific_compatible_shape(&other_shape);
    }
    Ok((layout, dtype, shape))
}

fn tensor(model: &AnySpec, given: &[&AnySpec], place: Place<'_>) -> Result<TensorColumn> {
    let (mut layout, dtype, mut shape) = common(if given.is_empty() {
        std::slice::from_ref(&model)
    } else {
        given
    })?;
    let pattern = place.reach.and_then(|field| field.pattern.as_ref());
    let axis = RowAxis::of(place.rows, place.is_in_entry, place.subject)?;
    if layout != Layout::Dense && matches!(axis, RowAxis::At(1..) | RowAxis::FromEnd(_)) {
        bail!(
            Unsupported,
            "expected the rows of a ragged or sparse tensor on axis 0, found them on another"
        );
    }
    // No value lacks the axis of a plain name, so no spec does.
    let is_plain = axis != RowAxis::Uncut && place.rows.stack_axis().is_err();
    let is_as_declared =
        shape.rest().is_some() && pattern.is_some_and(|own| own.axes.len() == shape.len());
    // Whether the `..` is the batch, with none of its axes given.
    let is_open = match axis {
        _ if is_plain => false,
        RowAxis::At(1..) => is_as_declared,
        // A type without rows is stored whole, and then has no axes under a named `..`.
        _ => shape.rest() == Some(0) || (is_as_declared && place.rows.has_group_without_rows()),
    };
    if (is_plain || place.subject == Subject::Batch) && !is_open && !axis.is_whole() {
        shape = axis.remove_from(&shape)?;
        if let Layout::Ragged(Some(rank)) = &mut layout {
            *rank = rank.saturating_sub(1);
        }
    }
    // A bare `[..]` says nothing, unless it is what a pattern such as `[batch @ ..]` leaves.
    let says_something = shape.len() > 0 || pattern.is_some();
    let row_shape = if is_open && says_something {
        Axes {
            rest: None,
            ..shape.axes()
        }
        .finish()
    } else {
        shape.clone()
    };
    let declared_shape = match given {
        [] => row_shape.clone(),
        _ => tensor(model, &[], place)?.row_shape,
    };
    Ok(TensorColumn {
        layout,
        dtype,
        axis,
        shape,
        row_shape,
        declared_shape,
    })
}

/// The size that `hint` gives one of `rank` axes. The two are matched from their last axes.
pub(super) fn declared_size(hint: &TensorShape, axis: usize, rank: usize) -> Option<usize> {
    hint.size((hint.len() + axis).checked_sub(rank)?)
}

impl TensorColumn {
    /// How many of a row's axes are ragged. Where the spec does not say: all up to the last of unknown size.
    pub(super) fn ragged_rank(&self) -> usize {
        match self.layout {
            Layout::Ragged(Some(rank)) => rank,
            _ => (0..self.row_shape.len())
                .rfind(|&axis| self.row_shape.size(axis).is_none())
                .unwrap_or(0),
        }
    }
}
