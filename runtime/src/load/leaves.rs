//! Matching a type to named tensors: the leaves.

use std::any::TypeId;

use super::bind::{Place, Walk};
use super::entry::Content;
use super::listing::Origin;
use super::plan::{Part, Plan};
use super::report::{Note, Problem};
use super::scope::Scope;
use crate::base::dtype::{DType, with_element};
use crate::base::error::ErrorKind;
use crate::base::path::Segment;
use crate::field::{LeafInfo, wrong_shape};
use crate::spec::{
    AnySpec, FieldDeclaration, Layout, Pattern, SpecNode, TensorShape, TensorSpec, Term,
    Unevaluated,
};
use crate::tensor::{DimVec, DynTensor, MAX_RANK, PackedFloat, Tensor, wrong_dtype};

impl<'a> Walk<'a> {
    pub(super) fn leaf(&mut self, place: Place<'a>, leaf: LeafInfo) -> Plan {
        let dtype = leaf
            .dtype
            .or(place.reach.and_then(|field| field.dtype?.exact()));
        let mut scope = place.scope;
        let mut layout = leaf.layout;
        if let Some(AnySpec(SpecNode::Leaf(stored_layout, stored))) = place.guides.stored {
            if !stored.name.is_empty() {
                scope = self.names.child(self.names.root(), &stored.name);
            }
            if let (Layout::Ragged(None), Layout::Ragged(_)) = (layout, stored_layout) {
                layout = *stored_layout;
            }
        }
        let is_absent = if layout == Layout::Dense {
            scope.own.is_none()
        } else {
            scope.is_empty()
        };
        if is_absent && let Some(plan) = self.filled(place.guides.fill) {
            return plan;
        }
        if layout == Layout::Dense {
            let part = self.part(scope, dtype, leaf);
            if let Some(part) = &part {
                self.check_class(part, place.reach);
                self.check_shape(part, leaf.rank, place.reach);
            }
            return part.map_or(Plan::Absent, Plan::Dense);
        }
        if layout == Layout::Ragged(None) {
            let splits = self.names.child(scope, "row_splits");
            let has_level =
                |&level: &usize| self.step(splits, &Segment::Index(level)).own.is_some();
            layout = Layout::Ragged(Some((1..MAX_RANK).take_while(has_level).count() + 1));
        }
        let mut parts = Vec::new();
        let depth = self.path.depth();
        for (segments, spec) in layout.parts(&TensorSpec::any()) {
            let mut part_scope = scope;
            for segment in segments {
                part_scope = self.step(part_scope, &segment);
                self.path.push(segment);
            }
            if let Some(part) = self.part(part_scope, spec.dtype.or(dtype), leaf) {
                // Only the values have an open dtype. The other parts are indices.
                if spec.dtype.is_none() {
                    self.check_class(&part, place.reach);
                }
                parts.push(part);
            }
            self.path.truncate(depth);
        }
        Plan::Composite(parts)
    }

    /// Claims the tensor that has the scope's own name.
    fn part(&mut self, scope: Scope, expected: Option<DType>, leaf: LeafInfo) -> Option<Part> {
        let Some(slot) = scope.own else {
            self.missing();
            if self.options.advises {
                self.report.note(Note::Missing(self.path.to_dotted()));
            }
            return None;
        };
        if !self.names.claim(slot) {
            self.mismatch(
                ErrorKind::Structure,
                "a name of its own",
                "one that another field has too",
            );
            return None;
        }
        if !self.aliased.is_empty() {
            self.report
                .note(Note::Aliased(self.declared_path().to_dotted(), slot));
        }
        let typed = leaf
            .dtype
            .map(|dtype| with_element!(dtype, T => TypeId::of::<Tensor<T>>()));
        let is_ours = (leaf.values)() == typed.unwrap_or(TypeId::of::<DynTensor>());
        let found = self.names.slots[slot].dtype;
        let mut part = Part {
            slot,
            position: slot,
            is_tied: false,
            is_shared: false,
            cast: None,
            packed: None,
        };
        if let Some(&Origin::Entry {
            content,
            position,
            is_tied,
        }) = self.options.origins.get(slot)
        {
            part = Part {
                position,
                is_tied,
                ..part
            };
            if let Content::Packed { dtype, dims, .. } = content
                && expected != Some(DType::U8)
            {
                let packed = self
                    .decoder(dtype, expected)
                    .map(|float| (float, DimVec::new(dims)));
                return Some(Part {
                    cast: expected.or(Some(DType::F32)),
                    packed,
                    ..part
                });
            }
        }
        if let Some((expected, found)) = expected
            .zip(found)
            .filter(|(expected, found)| expected != found)
        {
            part.cast = Some(expected);
            if !self.may_cast(expected.is_float() && found.is_float()) {
                self.report.add(Problem::Mismatched, &self.path, || {
                    wrong_dtype(expected, found)
                });
            }
        }
        part.is_shared = is_ours && part.cast.is_none() && found != Some(DType::String);
        Some(part)
    }

    /// Whether a conversion is allowed. If only `cast_floats` is missing, the report will say so.
    fn may_cast(&mut self, are_floats: bool) -> bool {
        if are_floats && !self.options.cast_floats {
            self.report.note(Note::Castable);
        }
        are_floats && self.options.cast_floats
    }

    /// How packed floats become a field's, which does not ask for their bytes.
    fn decoder(&mut self, packed: &str, expected: Option<DType>) -> Option<PackedFloat> {
        let decoder = PackedFloat::named(packed);
        if self.may_cast(decoder.is_some() && expected.is_some_and(DType::is_float)) {
            return decoder;
        }
        let expected = expected.map_or("a dtype that extype has".into(), |dtype| {
            format!("dtype {dtype}")
        });
        let floats = if decoder.is_some() {
            ", or one of floats with `cast_floats()`"
        } else {
            ""
        };
        let found = format!("{packed}, which loads into a field of u8 as bytes{floats}");
        self.mismatch(ErrorKind::Unsupported, expected, found);
        None
    }

    /// Checks `dtype = float` and `dtype = int`. `part` has checked an exact dtype.
    fn check_class(&mut self, part: &Part, reach: Option<&FieldDeclaration>) {
        let class = reach
            .and_then(|field| field.dtype)
            .filter(|rule| rule.exact().is_none());
        let found = part.cast.or(self.names.slots[part.slot].dtype);
        if let Some((class, found)) = class
            .zip(found)
            .filter(|&(class, found)| !class.admits(found))
        {
            self.report
                .add(Problem::Mismatched, &self.path, || class.refusal(found));
        }
    }

    /// Checks ranks, constant sizes and constant ranges. Named sizes are left to the type's own checks.
    fn check_shape(&mut self, part: &Part, rank: Option<usize>, reach: Option<&FieldDeclaration>) {
        let found = &match self.options.origins.get(part.slot) {
            Some(Origin::Entry { content, .. }) => part.shape_in(content),
            _ => self.names.slots[part.slot].shape.clone(),
        };
        let pattern = reach.and_then(|field| field.pattern.as_ref());
        let outline = pattern.map(Pattern::outline);
        if let Some(outline) = outline.filter(|outline| outline.intersect(found).is_none()) {
            self.report.add(Problem::Mismatched, &self.path, || {
                wrong_shape(&outline, found)
            });
        } else if let Some(rank) =
            rank.filter(|&rank| found.rank().is_some_and(|found| found != rank))
        {
            self.mismatch(
                ErrorKind::Shape,
                format_args!("rank {rank}"),
                format_args!("shape {found}"),
            );
        } else if let Some(expected) = pattern.and_then(|pattern| broken_range(pattern, found)) {
            self.mismatch(ErrorKind::Shape, expected, format_args!("shape {found}"));
        }
    }
}

/// What the first constant range that `found` lies outside of asks for.
fn broken_range(pattern: &Pattern, found: &TensorShape) -> Option<String> {
    let spare = pattern.spare_axes(found.rank()?)?;
    let only_constants = |_: &Term| Err(Unevaluated::Unbound);
    pattern.ranges.iter().find_map(|(index, range)| {
        let axis = pattern.axis_of(*index, spare);
        let bounds =
            range.show_with(|bound| bound.constant().map_or("_".into(), |size| size.to_string()));
        (!range.admits(found.size(axis)?, &only_constants))
            .then(|| format!("a size in {bounds} on axis {axis}"))
    })
}
