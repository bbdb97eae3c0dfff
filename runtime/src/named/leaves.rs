//! Matching a type to named tensors: the leaves.

use std::any::TypeId;

use super::bind::{Place, Walk};
use super::entry::Content;
use super::listing::Origin;
use super::plan::{Part, Plan};
use super::report::{Note, Problem};
use super::scope::Scope;
use crate::dtype::{DType, with_element};
use crate::error::ErrorKind;
use crate::field::{LeafInfo, wrong_shape};
use crate::path::Segment;
use crate::spec::{AnySpec, FieldDeclaration, Layout, SpecNode, TensorShape, TensorSpec};
use crate::tensor::{DimVec, DynTensor, MAX_RANK, PackedFloat, Tensor, dims_of_bytes, wrong_dtype};

impl<'a> Walk<'a> {
    pub(super) fn leaf(&mut self, place: Place<'a>, leaf: LeafInfo) -> Plan {
        let dtype = leaf.dtype.or(place.reach.and_then(|field| field.dtype?.exact()));
        let (mut scope, mut layout) = (place.scope, leaf.layout);
        if let Some(AnySpec(SpecNode::Leaf(stored_layout, stored))) = place.guides.stored {
            if !stored.name.is_empty() {
                scope = self.names.child(self.names.root(), &stored.name);
            }
            if let (Layout::Ragged(None), Layout::Ragged(_)) = (layout, stored_layout) {
                layout = *stored_layout;
            }
        }
        let is_absent = if layout == Layout::Dense { scope.own.is_none() } else { scope.is_empty() };
        if is_absent && let Some(plan) = self.filled(place.guides.fill) {
            return plan;
        }
        if layout == Layout::Dense {
            let part = self.part(scope, dtype, leaf);
            part.iter().for_each(|part| self.check_shape(part, leaf.rank, place.reach));
            return part.map_or(Plan::Absent, Plan::Dense);
        }
        if layout == Layout::Ragged(None) {
            let splits = self.names.child(scope, "row_splits");
            let has_level = |&level: &usize| self.step(splits, &Segment::Index(level)).own.is_some();
            layout = Layout::Ragged(Some((1..MAX_RANK).take_while(has_level).count() + 1));
        }
        let parts = layout.parts(&TensorSpec::any()).into_iter().filter_map(|(segments, spec)| {
            let (scope, count) =
                (segments.iter().fold(scope, |scope, segment| self.step(scope, segment)), segments.len());
            segments.into_iter().for_each(|segment| self.path.push(segment));
            let part = self.part(scope, spec.dtype.or(dtype), leaf);
            (0..count).for_each(|_| self.path.pop());
            part
        });
        Plan::Composite(parts.collect())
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
            self.mismatch(ErrorKind::Structure, "a name of its own", "one that another field has too");
            return None;
        }
        let typed = leaf.dtype.map(|dtype| with_element!(dtype, T => TypeId::of::<Tensor<T>>()));
        let is_ours = (leaf.values)() == typed.unwrap_or(TypeId::of::<DynTensor>());
        let found = self.names.slots[slot].dtype;
        let mut part =
            Part { slot, position: slot, is_tied: false, is_shared: false, cast: None, packed: None };
        if let Some(&Origin::Entry { content, position, is_tied }) = self.options.origins.get(slot) {
            part = Part { position, is_tied, ..part };
            if let Content::Packed { dtype, dims, .. } = content
                && expected != Some(DType::U8)
            {
                let packed = self.decoder(dtype, expected).map(|float| (float, DimVec::new(dims)));
                return Some(Part { cast: expected.or(Some(DType::F32)), packed, ..part });
            }
        }
        if let Some((expected, found)) = expected.zip(found).filter(|(expected, found)| expected != found) {
            part.cast = Some(expected);
            if !self.may_cast(expected.is_float() && found.is_float()) {
                self.report.add(Problem::Mismatched, &self.path, || wrong_dtype(expected, found));
            }
        }
        part.is_shared = is_ours && part.cast.is_none() && found != Some(DType::String);
        Some(part)
    }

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
        let expected = expected.map_or("a dtype that extype has".into(), |dtype| format!("dtype {dtype}"));
        let floats = if decoder.is_some() { ", or one of floats with `cast_floats()`" } else { "" };
        let found = format!("{packed}, which loads into a field of u8 as bytes{floats}");
        self.mismatch(ErrorKind::Unsupported, expected, found);
        None
    }

    /// Checks ranks and constant sizes. Named sizes are left to the type's own checks.
    fn check_shape(&mut self, part: &Part, rank: Option<usize>, reach: Option<&FieldDeclaration>) {
        let found = &match self.options.origins.get(part.slot) {
            Some(Origin::Entry { content: Content::Packed { bits, dims, .. }, .. })
                if part.cast.is_none() =>
            {
                TensorShape::of_dims(&dims_of_bytes(*bits, dims))
            }
            _ => self.names.slots[part.slot].shape.clone(),
        };
        let outline = reach.and_then(|field| Some(field.pattern.as_ref()?.outline()));
        if let Some(outline) = outline.filter(|outline| outline.intersect(found).is_none()) {
            self.report.add(Problem::Mismatched, &self.path, || wrong_shape(&outline, found));
        } else if let Some(rank) = rank.filter(|&rank| found.rank().is_some_and(|found| found != rank)) {
            self.mismatch(ErrorKind::Shape, format_args!("rank {rank}"), format_args!("shape {found}"));
        }
    }
}
