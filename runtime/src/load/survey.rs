//! A binding as a spec, for slots that have no tensors yet.

use super::plan::Part;
use super::{Matched, Plan};
use crate::base::path::{Path, Segment};
use crate::field::{TypeInfo, declared_spec};
use crate::spec::{AnySpec, Entry, MapSpec, RecordSpec, Shared, SpecNode, TensorSpec};

struct Survey<'a> {
    tensor: &'a dyn Fn(&Part) -> TensorSpec,
    first_made_up: usize,
    /// Whether a container that no name reaches is known to be empty, as it is in a value that is loaded.
    is_complete: bool,
    absent: Vec<String>,
}

impl Matched {
    /// The spec of the bound type with the slots at its leaves, and the dotted paths of the parts that
    /// could hold tensors and have no slot.
    ///
    /// Each slot from `first_made_up` on stands for any number of items, so it says nothing of a length.
    #[cfg(feature = "ort")]
    pub(crate) fn survey(
        &self,
        info: TypeInfo,
        slots: &[TensorSpec],
        first_made_up: usize,
    ) -> (AnySpec, Vec<String>) {
        let tensor =
            |part: &Part| TensorSpec::of(slots[part.slot].dtype, slots[part.slot].shape.clone());
        let mut survey = Survey {
            tensor: &tensor,
            first_made_up,
            is_complete: false,
            absent: Vec::new(),
        };
        let spec = survey.spec(&self.plan, info, &mut Path::default());
        (spec, survey.absent)
    }

    /// Holds the sizes in a file's header to the type's ranges and lengths, which may depend on other
    /// tensors and on statics. A type with neither leaves its names to the build, which explains them better.
    #[cfg(feature = "safetensors")]
    pub(crate) fn check_limits(
        &self,
        info: TypeInfo,
        entries: &[super::Entry],
    ) -> crate::Result<()> {
        if !info.any_within(has_limits) {
            return Ok(());
        }
        let tensor =
            |part: &Part| TensorSpec::of(None, part.shape_in(&entries[part.position].content));
        let mut survey = Survey {
            tensor: &tensor,
            first_made_up: usize::MAX,
            is_complete: true,
            absent: Vec::new(),
        };
        survey
            .spec(&self.plan, info, &mut Path::default())
            .solved(crate::spec::Labels::None)
            .map(drop)
    }
}

#[cfg(feature = "safetensors")]
fn has_limits(info: TypeInfo) -> bool {
    let TypeInfo::Record(record) = info else {
        return false;
    };
    let mut fields = record.declaration.struct_fields().iter();
    fields.any(|field| field.len.is_some() || field.ranges().next().is_some())
}

impl Survey<'_> {
    fn spec(&mut self, plan: &Plan, info: TypeInfo, path: &mut Path) -> AnySpec {
        let Self {
            tensor,
            first_made_up,
            is_complete,
            ..
        } = *self;
        let is_made_up =
            |plan: &Plan| matches!(plan, Plan::Dense(part) if part.slot >= first_made_up);
        let mut child = |segment: Option<Segment>, plan, info| {
            path.with(segment, |path| self.spec(plan, info, path))
        };
        AnySpec(match (plan, info) {
            (Plan::Dense(part), _) => return AnySpec::dense(tensor(part)),
            (Plan::Static(value), TypeInfo::Static(ty)) => {
                SpecNode::Static(ty, Some(value.clone()))
            }
            (&Plan::Record(variant, ref plans), TypeInfo::Record(record)) => {
                let fields = record.declaration.variants[variant]
                    .fields
                    .iter()
                    .zip(record.fields[variant]);
                let specs = fields
                    .zip(plans)
                    .map(|((field, info), plan)| child(field.segment(), plan, (info.describe)()));
                let declaration = Shared::Static(&record.declaration);
                SpecNode::Record(RecordSpec::single(declaration, variant, specs.collect()))
            }
            (Plan::Items(plans), TypeInfo::Sequence { element, .. })
                if is_complete || !plans.is_empty() =>
            {
                let specs = plans
                    .iter()
                    .enumerate()
                    .map(|(at, plan)| child(Some(Segment::Index(at)), plan, element()));
                match Vec::from_iter(specs).as_slice() {
                    [item] if plan.nodes().any(is_made_up) => {
                        SpecNode::Repeated(item.clone().into())
                    }
                    items => SpecNode::Items(items.into()),
                }
            }
            (Plan::Map(plans), TypeInfo::Map { key, value })
                if is_complete || !plans.is_empty() =>
            {
                let entries = plans.iter().map(|(key, plan)| {
                    let spec = child(Some(Segment::Key(key.clone())), plan, value());
                    Entry {
                        key: key.clone(),
                        spec,
                        optional: false,
                    }
                });
                let others = plan
                    .nodes()
                    .any(is_made_up)
                    .then(|| declared_spec(value()).into());
                SpecNode::Map(MapSpec::new(key, entries.collect(), others))
            }
            (Plan::Some(plan), TypeInfo::Option(inner)) => SpecNode::Option {
                none: false,
                some: Some(child(None, plan, inner()).into()),
            },
            _ => {
                let declared = declared_spec(info);
                if !matches!(plan, Plan::Composite(_)) && !declared.list_tensors().is_empty() {
                    self.absent.push(path.to_dotted());
                }
                match (plan, info) {
                    (Plan::Items(_), TypeInfo::Sequence { element, .. })
                        if needs_a_slot(element()) =>
                    {
                        SpecNode::Items(Default::default())
                    }
                    _ => return declared,
                }
            }
        })
    }
}

/// Whether each value of the type has a tensor, so that a `Vec` of them without slots is surely empty.
fn needs_a_slot(info: TypeInfo) -> bool {
    declared_spec(info)
        .list_tensors()
        .iter()
        .any(|tensor| !tensor.optional)
}
