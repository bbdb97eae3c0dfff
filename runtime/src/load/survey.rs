//! A plan as a spec, so that shapes can be checked before there are any tensors.

use super::pipeline::Matched;
use super::plan::Plan;
use super::read::TensorRead;
use crate::base::path::{OwnedSegment, Path};
use crate::field::{TypeInfo, declared_spec};
use crate::spec::{AnySpec, Layout, MapSpec, RecordSpec, Shared, SpecEntry, SpecNode, TensorSpec};

struct Survey<'a> {
    reads: &'a [TensorRead],
    tensor: &'a dyn Fn(&TensorRead) -> TensorSpec,
    /// For a model, the position from which each entry stands for any number of items. A model says
    /// nothing of a container that no name reaches, while in a file that is empty.
    first_made_up: Option<usize>,
    /// How many of the reads so far were of such entries.
    made_up: usize,
    absent: Vec<String>,
}

impl Matched {
    /// The spec of the matched type with a model's slots at its leaves, and the dotted paths of the
    /// parts that could hold tensors and have no slot.
    ///
    /// Each slot from `first_made_up` on stands for any number of items, so it says nothing of a
    /// length.
    #[cfg(feature = "ort")]
    pub(crate) fn survey(
        &self,
        info: TypeInfo,
        slots: &[TensorSpec],
        first_made_up: usize,
    ) -> (AnySpec, Vec<String>) {
        let tensor = |read: &TensorRead| {
            let slot = &slots[read.position];
            TensorSpec::of(slot.dtype, slot.shape.clone())
        };
        self.to_spec(info, &tensor, Some(first_made_up))
    }

    /// Holds the sizes in a file's header to the type's dim names, ranges and lengths. A file of
    /// small tensors leaves mere names to the build, which explains them better and is as quick.
    #[cfg(feature = "safetensors")]
    pub(crate) fn check_sizes(&self, info: TypeInfo) -> crate::Result<()> {
        const FEW_ELEMENTS: usize = 1 << 16;
        let has_limits = |info: TypeInfo| {
            let TypeInfo::Record(record) = info else {
                return false;
            };
            let mut fields = record.declaration.struct_fields().iter();
            fields.any(|field| field.len.is_some() || field.ranges().next().is_some())
        };
        let is_large = |read: &TensorRead| {
            let dims = read.shape.as_fully_defined().unwrap_or_default();
            !crate::tensor::element_count(dims).is_ok_and(|count| count <= FEW_ELEMENTS)
        };
        let tensor = |read: &TensorRead| TensorSpec::of(None, read.shape.clone());
        if self.reads.iter().any(is_large) || info.any_within(has_limits) {
            let (spec, _) = self.to_spec(info, &tensor, None);
            spec.solved(crate::spec::Labels::None)?;
        }
        Ok(())
    }

    fn to_spec(
        &self,
        info: TypeInfo,
        tensor: &dyn Fn(&TensorRead) -> TensorSpec,
        first_made_up: Option<usize>,
    ) -> (AnySpec, Vec<String>) {
        let mut survey = Survey {
            reads: &self.reads,
            tensor,
            first_made_up,
            made_up: 0,
            absent: Vec::new(),
        };
        let spec = survey.spec(&self.plan, info, &mut Path::default());
        (spec, survey.absent)
    }
}

impl Survey<'_> {
    fn spec(&mut self, plan: &Plan, info: TypeInfo, path: &mut Path) -> AnySpec {
        let (is_complete, made_up_before) = (self.first_made_up.is_none(), self.made_up);
        let mut child = |segment: Option<OwnedSegment>, plan, info| {
            path.with(segment, |path| self.spec(plan, info, path))
        };
        AnySpec(match (plan, info) {
            (Plan::Read(reads), TypeInfo::Leaf(leaf)) => {
                let read = &self.reads[reads.start];
                if leaf.layout != Layout::Dense {
                    return declared_spec(info);
                }
                self.made_up += usize::from(
                    self.first_made_up
                        .is_some_and(|first| read.position >= first),
                );
                return AnySpec::dense((self.tensor)(read));
            }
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
                    .map(|(at, plan)| child(Some(OwnedSegment::Index(at)), plan, element()));
                match Vec::from_iter(specs).as_slice() {
                    [item] if self.made_up > made_up_before => {
                        SpecNode::Repeated(item.clone().into())
                    }
                    items => SpecNode::Items(items.into()),
                }
            }
            (Plan::Map(plans), TypeInfo::Map { key, value })
                if is_complete || !plans.is_empty() =>
            {
                let entries = plans.iter().map(|(key, plan)| {
                    let spec = child(Some(OwnedSegment::Key(key.clone())), plan, value());
                    SpecEntry {
                        key: key.clone(),
                        spec,
                        optional: false,
                    }
                });
                let entries = entries.collect();
                let others = (self.made_up > made_up_before).then(|| declared_spec(value()).into());
                SpecNode::Map(MapSpec::new(key, entries, others))
            }
            (Plan::Some(plan), TypeInfo::Option(inner)) => SpecNode::Option {
                none: false,
                some: Some(child(None, plan, inner()).into()),
            },
            _ => {
                let declared = declared_spec(info);
                if !declared.list_tensors().is_empty() {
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

/// Whether each value of the type has a tensor, so that a `Vec` of them without slots is surely
/// empty.
fn needs_a_slot(info: TypeInfo) -> bool {
    declared_spec(info)
        .list_tensors()
        .iter()
        .any(|tensor| !tensor.optional)
}
