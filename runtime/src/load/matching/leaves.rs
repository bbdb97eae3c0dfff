//! Tensors: which entry each one is, and whether its dtype and shape fit the field.

use std::any::TypeId;

use super::findings::{Fact, Problem};
use super::matcher::{FILE, FILL, FoundItems, MatchPlace, Matcher};
use crate::base::dtype::{DType, with_element};
use crate::base::error::ErrorKind;
use crate::base::path::OwnedSegment;
use crate::field::{LeafInfo, TypeInfo, wrong_shape};
use crate::load::entry::Content;
use crate::load::list::Holding;
use crate::load::plan::Plan;
use crate::load::read::TensorRead;
use crate::spec::{AnySpec, Layout, Pattern, SpecNode, TensorShape, TensorSpec, Term, Unevaluated};
use crate::tensor::{DimVec, DynTensor, MAX_RANK, Tensor, wrong_dtype};

impl Matcher<'_> {
    pub(super) fn leaf(&mut self, place: &MatchPlace, leaf: LeafInfo, found: FoundItems) -> Plan {
        let mut place = place.holding(TypeInfo::Leaf(LeafInfo {
            layout: Layout::Dense,
            ..leaf
        }));
        let mut layout = leaf.layout;
        let mut own = found[FILE];
        if let Some(AnySpec(SpecNode::Leaf(saved_layout, saved))) =
            own.and_then(|index| self.table.item(index).part())
        {
            if !saved.name.is_empty() {
                place.cursors[FILE] = self.table.at(&saved.name);
            }
            if let (Layout::Ragged(None), Layout::Ragged(_)) = (layout, saved_layout) {
                layout = *saved_layout;
            }
            own = None;
            if layout == Layout::Dense {
                own = self.enter(&mut place, FILE);
            }
        }
        let is_absent = if layout == Layout::Dense {
            own.is_none()
        } else {
            place.cursors[FILE].is_empty()
        };
        if let Some(fill) = found[FILL].filter(|_| is_absent) {
            return self.filled(fill);
        }

        let first_read = self.reads.len();
        if layout == Layout::Dense {
            if let Some(shape) = self.tensor(&place, leaf, own, None) {
                self.check_shape(&place, leaf.rank, &shape);
            }
            return Plan::Read(first_read..self.reads.len());
        }
        if layout == Layout::Ragged(None) {
            let splits = self.table.step(place.cursors[FILE], "row_splits");
            let has_level =
                |&level: &usize| !self.step(splits, &OwnedSegment::Index(level)).is_empty();
            layout = Layout::Ragged(Some((1..MAX_RANK).take_while(has_level).count() + 1));
        }
        let depth = self.path.depth();
        for (segments, spec) in layout.parts(&TensorSpec::any()) {
            let mut part = place;
            for segment in segments {
                part.cursors[FILE] = self.step(part.cursors[FILE], &segment);
                self.path.push(segment.clone());
                self.declared_path.push(segment);
            }
            let own = self.enter(&mut part, FILE);
            if !self.is_misfit(own, part.info) {
                self.tensor(&part, leaf, own, spec.dtype);
            }
            self.path.truncate(depth);
            self.declared_path.truncate(depth);
        }
        Plan::Read(first_read..self.reads.len())
    }

    /// The leaf that `fill_from` has at this position.
    fn filled(&mut self, index: usize) -> Plan {
        let items = &self.table.list.items[index..=index + self.table.item(index).descendants];
        let given = items.iter().filter_map(|item| match item.holds {
            Holding::Given(position, whole) => Some((position, whole)),
            _ => None,
        });
        let given: Vec<_> = given.collect();
        let (first, whole) = given[0];
        let dims = whole.shape.as_fully_defined().unwrap_or_default();
        self.note(Fact::Filled(DimVec::new(dims)));
        Plan::Filled(first..first + given.len())
    }

    /// Adds the read of one tensor, and gives the shape that the value will get. The row splits and
    /// coordinates of a leaf have an `index_dtype`, whatever its values have.
    fn tensor(
        &mut self,
        place: &MatchPlace,
        leaf: LeafInfo,
        found: Option<usize>,
        index_dtype: Option<DType>,
    ) -> Option<TensorShape> {
        let Some(Holding::Entry(entry, position)) = found.map(|index| self.table.item(index).holds)
        else {
            let is_claimed_tensor = |index| self.table.item(index).content().is_some();
            if self.table.own(place.cursors[FILE]).any(is_claimed_tensor) {
                self.mismatch(
                    ErrorKind::Structure,
                    "a name of its own",
                    "one that another field has too",
                );
            } else {
                self.missing();
            }
            return None;
        };
        if place.is_aliased {
            self.note(Fact::Aliased(self.declared_path.to_dotted(), position));
        }
        let content = &entry.content;
        #[cfg(feature = "gguf")]
        if content.stays_in_blocks(leaf) {
            self.reads.push(TensorRead {
                position,
                shape: content.shape(true),
                cast: None,
                blocks: Some(content.clone().into()),
                is_kept: false,
                is_tied: false,
            });
            return Some(content.shape(true));
        }
        let rule = place
            .field
            .and_then(|field| field.dtype)
            .filter(|_| index_dtype.is_none());
        let expected = index_dtype
            .or(leaf.dtype)
            .or(rule.and_then(|rule| rule.exact()));
        let is_open = expected.is_none() && content.has_floats();
        let cast = match self.loader.floats.filter(|_| is_open) {
            Some(dtype) => {
                self.note(Fact::OpenFloat);
                Some(dtype).filter(|&dtype| content.dtype() != Some(dtype))
            }
            None => self.cast(content, expected),
        };
        let dtype = cast.or(content.dtype());
        if let (Some(class), Some(dtype)) = (rule.filter(|rule| rule.exact().is_none()), dtype)
            && !class.admits(dtype)
        {
            self.problem(Problem::Mismatched, class.refusal(dtype));
        }
        let typed = leaf
            .dtype
            .map(|dtype| with_element!(dtype, T => TypeId::of::<Tensor<T>>()));
        let is_ours = (leaf.values)() == typed.unwrap_or(TypeId::of::<DynTensor>());
        self.reads.push(TensorRead {
            position,
            shape: content.shape(cast.is_some()),
            cast: cast.map(|dtype| Box::new((content.clone(), dtype))),
            #[cfg(feature = "gguf")]
            blocks: None,
            is_kept: is_ours && cast.is_none() && dtype != Some(DType::String),
            is_tied: false,
        });
        Some(content.shape(cast.is_some()))
    }

    /// The dtype that an entry must be converted to, if any. A conversion that is not allowed is
    /// noted.
    fn cast(&mut self, content: &Content, expected: Option<DType>) -> Option<DType> {
        let wants_floats = expected.is_some_and(DType::is_float);
        let (has_floats, refusal) = match content {
            Content::Packed { dtype, .. } | Content::Quantized { dtype, .. }
                if expected != Some(DType::U8) =>
            {
                let has_values = content.has_floats();
                let floats = match expected {
                    _ if !has_values => "",
                    Some(_) => ", or one of floats with `cast_floats()`",
                    None => ", or here with `floats(DType::F32)`",
                };
                let found = format!("{dtype}, which loads into a field of u8 as bytes{floats}");
                let expected = expected.map_or("a dtype that extype has".into(), |dtype| {
                    format!("dtype {dtype}")
                });
                (
                    has_values,
                    crate::Error::mismatch(ErrorKind::Unsupported, expected, found),
                )
            }
            _ => {
                let (expected, found) = expected
                    .zip(content.dtype())
                    .filter(|(expected, found)| expected != found)?;
                if self.loader.cast_floats && wants_floats && found.is_float() {
                    return Some(expected);
                }
                (found.is_float(), wrong_dtype(expected, found))
            }
        };
        let is_castable = has_floats && wants_floats;
        if !(is_castable && self.loader.cast_floats) {
            self.problem(Problem::Mismatched, refusal);
            if is_castable {
                self.note(Fact::Castable);
            }
        }
        expected.or(Some(DType::F32))
    }

    /// Checks ranks, constant sizes and constant ranges. Named sizes are left to the type's own
    /// checks.
    fn check_shape(&mut self, place: &MatchPlace, rank: Option<usize>, found: &TensorShape) {
        let pattern = place.field.and_then(|field| field.pattern.as_ref());
        let outline = pattern.map(Pattern::outline);
        let wrong_rank = rank.filter(|&rank| found.rank().is_some_and(|found| found != rank));
        if let Some(outline) = outline.filter(|outline| outline.intersect(found).is_none()) {
            self.problem(Problem::Mismatched, wrong_shape(&outline, found));
        } else if let Some(expected) = wrong_rank
            .map(|rank| format!("rank {rank}"))
            .or_else(|| broken_range(pattern?, found))
        {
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
