//! Which column each part of a type goes to. Writing and reading both follow this one tree.
//!
//! The type gives the structure, so that it is the same for all its values. A spec adds only dtypes
//! and shapes.

use std::sync::Arc;

use super::labels::DimLabels;
use super::row_axis::{Described, RowAxis};
use crate::base::dtype::DType;
use crate::base::error::{Result, bail};
use crate::base::path::OwnedSegment;
use crate::base::scalar::StaticType;
use crate::base::text::Name;
use crate::field::{Field, FieldInfo, TypeInfo, declared_spec};
use crate::spec::{
    AnySpec, Axes, Declaration, DimCursor, DimMap, FieldDeclaration, Labels, Layout, RecordSpec,
    Shared, SpecNode, TensorShape,
};
use crate::tensor::wrong_dtype;

/// The column of a union that names each row's variant.
pub(super) const TAG: &str = "_variant";

static TAG_MEMBER: Child = Child::named(TAG, Column::Static(StaticType::String));

pub(super) enum Column {
    /// `()`, or an opaque value that must equal its default.
    Nothing,
    Static(StaticType),
    Shape(RowAxis),
    Tensor(Box<TensorColumn>),
    Struct(Fieldset),
    /// An enum. Each variant is a [`Struct`](Self::Struct).
    Union(Vec<Child>),
    /// An Arrow struct whose one child, `value`, holds the part. A table needs it for a root that
    /// is no struct, and an `Option` directly inside another for its own nulls.
    Wrapped(Box<Child>),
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
    pub(super) is_dtype_declared: bool,
    pub(super) labels: Option<Arc<DimLabels>>,
    /// Whether it lies in a field of a struct, which can have attributes.
    is_in_struct: bool,
}

/// The fields of a struct, a tuple or one variant.
pub(super) struct Fieldset {
    pub(super) declaration: Shared<Declaration>,
    pub(super) variant: usize,
    pub(super) members: Vec<Child>,
}

/// A field or a variant.
pub(super) struct Child {
    /// `None` if it stores nothing, or is a struct whose columns lie among those of its parent.
    pub(super) name: Option<Name>,
    pub(super) aliases: &'static [&'static str],
    pub(super) has_default: bool,
    pub(super) column: Column,
}

impl Child {
    const fn named(name: &'static str, column: Column) -> Self {
        Self {
            name: Some(Name::new_static(name)),
            aliases: &[],
            has_default: false,
            column,
        }
    }

    pub(super) fn is_void(&self) -> bool {
        self.name.is_none() && self.column.is_void()
    }
}

impl Column {
    pub(super) fn of<T: Field>(specs: &[AnySpec], subject: Described) -> Result<Self> {
        Self::plan(Some(T::__describe()), specs, subject)
    }

    /// The columns for values that fit any of `specs`; with none, for what the type declares.
    pub(super) fn plan(
        info: Option<TypeInfo>,
        specs: &[AnySpec],
        subject: Described,
    ) -> Result<Self> {
        let declared = info.map(|info| declared_spec(info).labelled(Labels::None));
        let given: Vec<&AnySpec> = specs.iter().collect();
        let dims = info.map_or_else(|| DimMap::new(&given), |info| DimMap::new(&info));
        let place = ColumnSite {
            info,
            declared: declared.as_ref(),
            field: None,
            owner: None,
            rows: dims.root(),
            is_in_entry: false,
            subject,
        };
        let root = plan(place, &given)?;
        Ok(if root.is_struct() {
            root
        } else {
            root.wrapped()
        })
    }

    fn wrapped(self) -> Self {
        Self::Wrapped(Child::named("value", self).into())
    }

    /// Whether there is nothing to store but that a value is there.
    pub(super) fn is_void(&self) -> bool {
        matches!(self, Self::Nothing | Self::Struct(_)) && !self.is_struct()
    }

    /// Whether it is stored as an Arrow struct of its members.
    pub(super) fn is_struct(&self) -> bool {
        !self.members().iter().all(Child::is_void)
    }

    pub(super) fn members(&self) -> &[Child] {
        match self {
            Self::Struct(Fieldset { members, .. }) | Self::Union(members) => members,
            Self::Wrapped(only) => std::slice::from_ref(only),
            _ => &[],
        }
    }

    /// The member that has this name or alias, perhaps in a flattened struct.
    pub(super) fn member(&self, name: &str) -> Option<&Child> {
        if matches!(self, Self::Union(_)) && name == TAG {
            return Some(&TAG_MEMBER);
        }
        self.members().iter().find_map(|member| match &member.name {
            Some(own) => (own == name || member.aliases.contains(&name)).then_some(member),
            None => member.column.member(name),
        })
    }

    /// What a container holds.
    pub(super) fn content(&self) -> Option<&Self> {
        match self {
            Self::List { item: inner, .. } | Self::Map(_, inner) | Self::Option(inner) => {
                Some(inner)
            }
            _ => None,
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
        let members = self.members().iter().map(|member| &member.column);
        test(self)
            || members
                .chain(self.content())
                .any(|part| part.any_within(test))
    }
}

/// One place in a type, and what the attributes above say of it.
#[derive(Clone, Copy)]
struct ColumnSite<'a> {
    /// Without a type, the specs give the structure.
    info: Option<TypeInfo>,
    declared: Option<&'a AnySpec>,
    /// The innermost field above, whose attributes reach through containers.
    field: Option<&'a FieldDeclaration>,
    /// The type that has that field.
    owner: Option<&'a Declaration>,
    rows: DimCursor<'a>,
    /// Inside a `Vec` that has an entry for each row.
    is_in_entry: bool,
    subject: Described,
}

impl ColumnSite<'_> {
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
fn plan<'a>(place: ColumnSite<'a>, given: &[&'a AnySpec]) -> Result<Column> {
    let Some(model) = place.declared.or(given.first().copied()) else {
        bail!(
            Unsupported,
            "expected a spec that says what this holds, found one that allows only nothing"
        )
    };
    if place.subject != Described::Row {
        place.rows.check_rows_by_type()?;
    }
    let axis = || RowAxis::of(place.rows, place.is_in_entry, place.subject);
    let content = || plan(place.content(), &children(given.iter().copied())).map(Box::new);
    let every = || content().map_err(|error| error.under(OwnedSegment::Every));
    Ok(match &model.0 {
        SpecNode::Leaf(..) => Column::Tensor(tensor(model, given, axis()?, place)?.into()),
        SpecNode::Shape(_) => Column::Shape(axis()?),
        SpecNode::Static(StaticType::Opaque, _)
            if !place.field.is_some_and(|field| field.has_default) =>
        {
            bail!(
                Unsupported,
                "Arrow cannot hold an opaque field; give it a `default`, and it is left out"
            )
        }
        SpecNode::Static(StaticType::Unit | StaticType::Opaque, _) => Column::Nothing,
        SpecNode::Static(ty, _) => Column::Static(*ty),
        SpecNode::Record(record) if record.declaration.is_enum => {
            let variant = |&(index, _): &(usize, _)| variant(record, index, place, given);
            Column::Union(record.variants.iter().map(variant).collect::<Result<_>>()?)
        }
        SpecNode::Record(record) => group(record, 0, place, given)?,
        SpecNode::Items(_) | SpecNode::Repeated(_) => Column::List {
            item: every()?,
            is_rows: place.rows.has_entries(),
        },
        SpecNode::Map(map) => Column::Map(map.key, every()?),
        SpecNode::Option { .. } => Column::Option(match content()? {
            inner if matches!(*inner, Column::Option(_)) => inner.wrapped().into(),
            inner => inner,
        }),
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

fn variant<'a>(
    record: &'a RecordSpec,
    index: usize,
    owner: ColumnSite<'a>,
    given: &[&'a AnySpec],
) -> Result<Child> {
    let column = group(record, index, owner, given)?;
    let declared = &record.declaration.variants[index];
    // The field of a one-field tuple variant has the variant's name, with no struct between.
    let is_newtype = matches!(&*declared.fields, [field] if field.name.is_empty());
    Ok(Child {
        name: (!is_newtype && !column.is_void()).then(|| declared.name.clone()),
        aliases: &[],
        has_default: false,
        column,
    })
}

fn group<'a>(
    record: &'a RecordSpec,
    variant: usize,
    owner: ColumnSite<'a>,
    given: &[&'a AnySpec],
) -> Result<Column> {
    let declaration = &record.declaration;
    let declared = &declaration.variants[variant];
    let member = |(index, field): (usize, &'a FieldDeclaration)| {
        let field_of = |spec: &'a AnySpec| match &spec.0 {
            SpecNode::Record(record) => record.fields(variant)?.get(index),
            _ => None,
        };
        let info = owner.field_info(variant, index);
        let place = ColumnSite {
            info: info.map(|info| (info.describe)()),
            declared: owner.declared.and_then(field_of),
            field: Some(field),
            owner: Some(declaration),
            rows: owner.rows.field(variant, index),
            ..owner
        };
        let specs = Vec::from_iter(given.iter().copied().filter_map(field_of));
        let column =
            plan(place, &specs).map_err(|error| declaration.locate(variant, index, error))?;
        let name = match (&field.stored, &column) {
            _ if column.is_void() => None,
            (Some(stored), _) => Some(stored),
            _ if field.name.is_empty() => Some(&declared.name),
            (None, Column::Struct(_)) => None,
            (None, _) => Some(&field.name),
        };
        Ok(Child {
            name: name.cloned(),
            aliases: info.map_or(&[], |info| info.aliases),
            has_default: field.has_default,
            column,
        })
    };
    let members = declared
        .fields
        .iter()
        .enumerate()
        .map(member)
        .collect::<Result<_>>()?;
    Ok(Column::Struct(Fieldset {
        declaration: declaration.clone(),
        variant,
        members,
    }))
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

/// What a row holds of a tensor that `model` declares, or that the `given` specs describe.
fn tensor(
    model: &AnySpec,
    given: &[&AnySpec],
    axis: RowAxis,
    place: ColumnSite<'_>,
) -> Result<TensorColumn> {
    let (mut layout, dtype, mut shape) = common(if given.is_empty() {
        std::slice::from_ref(&model)
    } else {
        given
    })?;
    let pattern = place.field.and_then(|field| field.pattern.as_ref());
    if layout != Layout::Dense && matches!(axis, RowAxis::At(1..) | RowAxis::FromEnd(_)) {
        bail!(
            Unsupported,
            "expected the rows of a ragged or sparse tensor on axis 0, found them on another"
        );
    }
    // Rows with a plain name, as in `[batch, 3]`, have their axis in every value and spec.
    let is_plain = axis != RowAxis::Uncut && place.rows.stack_axis().is_err();
    let is_as_declared =
        shape.rest().is_some() && pattern.is_some_and(|own| own.axes.len() == shape.len());
    // Whether the shape still has the `..` that stands for the batch, as `[batch @ .., 3]` does.
    let is_open = match axis {
        _ if is_plain => false,
        RowAxis::At(1..) => is_as_declared,
        // A type without rows is stored whole, and then has no axes under a named `..`.
        _ => shape.rest() == Some(0) || (is_as_declared && place.rows.has_group_without_rows()),
    };
    let has_row_axis =
        (is_plain || place.subject == Described::Batch) && !is_open && !axis.is_whole();
    if has_row_axis {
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
        _ => tensor(model, &[], axis, place)?.row_shape,
    };
    let named_in_spec = given.iter().find_map(|spec| match &spec.0 {
        SpecNode::Leaf(_, leaf) if leaf.shape.has_names() => Some(leaf.shape.clone()),
        _ => None,
    });
    let named = named_in_spec.or_else(|| Some(pattern?.labelled(place.owner?)));
    Ok(TensorColumn {
        is_dtype_declared: common(&[model])?.1.is_some(),
        labels: named
            .filter(TensorShape::has_names)
            .map(|shape| DimLabels::new(shape, has_row_axis.then_some(axis)).into()),
        is_in_struct: place
            .owner
            .is_some_and(|owner| !owner.is_enum && !owner.name.is_empty()),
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
    /// What must come before the advice to declare something.
    pub(super) fn before_declaring(&self) -> &'static str {
        match self.is_in_struct {
            true => "",
            false => "hold the tensor in a struct and ",
        }
    }

    /// How many of a row's axes are ragged. Where the spec does not say: all up to the last of
    /// unknown size.
    pub(super) fn ragged_rank(&self) -> usize {
        match self.layout {
            Layout::Ragged(Some(rank)) => rank,
            _ => (0..self.row_shape.len())
                .rfind(|&axis| self.row_shape.size(axis).is_none())
                .unwrap_or(0),
        }
    }
}
