//! The builds of an attempt, and the choice of each one's structure.

use super::attempt::{Attempt, Measured};
use super::ending::{may_be_empty, shallowest_variants};
use super::place::{AttributeReach, SamplePlace, SampleSource, joined};
use crate::base::dtype::DType;
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::scalar::{Integer, KeyRef, OwnedStatic, StaticRef, StaticType};
use crate::base::text::brief;
use crate::field::{
    Derived, Describe, Field, RecordInfo, RecordStart, Source, TypeInfo, TypedLeaf,
};
use crate::field::{checked, dim_map, lost_step};
use crate::spec::{DTypeRule, Layout, TensorShape};

/// Each draft can show one more level of lengths that depend on statics.
const MOST_DRAFTS: usize = 32;
const MOST_DEPTH: usize = 64;
const MOST_PLACES: usize = 1 << 20;
/// An open dtype is the first of these that the attribute and the backend allow.
const OPEN_DTYPES: [DType; 4] = [DType::F32, DType::I64, DType::I32, DType::Bool];

impl Attempt<'_> {
    pub(super) fn value<T: Field>(&mut self) -> Result<T> {
        let mut random = self.random;
        for _ in 0..MOST_DRAFTS {
            let mut draft = SampleSource::new(self, true);
            draft.build::<T>()?;
            let SampleSource {
                demands,
                has_learned,
                used_values,
                ..
            } = draft;
            self.demands = demands;
            if has_learned {
                continue;
            }
            if self.is_later_item {
                self.demands.groups.clear();
            }
            if self.variables.settle(&self.demands, &mut random)? {
                continue;
            }
            let mut values = self.wishes.values.iter().enumerate();
            if let Some((_, (path, _))) =
                values.find(|(position, _)| !used_values.contains(position))
            {
                bail!(
                    Invalid,
                    "expected the path of a static or a tensor to `set`, found `{}`",
                    brief(path)
                );
            }
            return SampleSource::new(self, false).build();
        }
        bail!(
            Shape,
            "the sizes kept changing through {MOST_DRAFTS} drafts; `dim` and `set` fix them"
        )
    }
}

impl SampleSource<'_, '_> {
    fn build<T: Field>(&mut self) -> Result<T> {
        let root = SamplePlace {
            path: String::new(),
            info: T::__describe(),
            dims: dim_map::<T>().root(),
            reach: None,
            enclosing: [].into(),
            is_shared: false,
            is_entry: false,
        };
        T::__build(self, &root)
    }

    /// The number of entries of a `Vec` or a map.
    fn count(&mut self, at: &SamplePlace, entry: TypeInfo) -> Result<usize> {
        let reach = at.reach.as_ref().filter(|reach| reach.has_length);
        let count = match reach.and_then(|reach| Some((&reach.owner, reach.declared.len.as_ref()?)))
        {
            Some((owner, length)) => self.length(at, owner, length)?,
            None => self.free_length(at),
        };
        if at.must_avoid(entry) && reach.is_none_or(|reach| may_be_empty(reach.declared)) {
            self.require_equal(
                &count,
                0,
                &format!("an end to the recursion at `{}`", at.path).into(),
            );
            return Ok(0);
        }
        let count = self.attempt.variables.size(&count);
        self.places = self.places.saturating_add(count);
        if self.places > MOST_PLACES {
            bail!(
                Limit,
                "expected at most {MOST_PLACES} entries in a sample, found more"
            );
        }
        Ok(count)
    }
}

impl Source for SampleSource<'_, '_> {
    type Place = SamplePlace;

    fn leaf<L: TypedLeaf>(&mut self, at: &SamplePlace) -> Result<L> {
        let info = L::info();
        let axes = self.axes(at, info.rank, matches!(info.layout, Layout::Ragged(_)))?;
        let rule = at.reach.as_ref().and_then(|reach| reach.declared.dtype);
        let dtypes = match info.dtype.or(rule.and_then(DTypeRule::exact)) {
            Some(dtype) => vec![dtype],
            None => Vec::from_iter(
                OPEN_DTYPES
                    .into_iter()
                    .filter(|&dtype| rule.is_none_or(|rule| rule.admits(dtype))),
            ),
        };
        let mut made = Err(lost_step());
        for dtype in dtypes {
            made = L::from_owned(self.tensors(at, info.layout, dtype, &axes)?);
            if !made
                .as_ref()
                .is_err_and(|error| error.kind() == ErrorKind::DType)
            {
                break;
            }
        }
        made
    }

    fn scalar<'r>(&'r mut self, at: &'r SamplePlace, ty: StaticType) -> Result<StaticRef<'r>> {
        let value = self.static_value(at, ty)?;
        Ok(OwnedStatic::as_ref(self.current.insert(value)))
    }

    fn shape(&mut self, at: &SamplePlace) -> Result<TensorShape> {
        let sizes = [self.unnamed_size(at, 0), self.unnamed_size(at, 1)];
        Ok(TensorShape::from(
            sizes.map(|size| self.attempt.variables.size(&size)),
        ))
    }

    fn record(&mut self, at: &SamplePlace, info: &'static RecordInfo) -> Result<RecordStart> {
        if at.enclosing.len() >= MOST_DEPTH {
            bail!(
                Limit,
                "expected a type whose values can end, found one that nests {MOST_DEPTH} deep"
            );
        }
        if !info.declaration.passes_ties_on() {
            let own = self.enter_struct(at, info)?;
            self.structs.insert(at.path.clone(), own);
        }
        let variants = match at.must_avoid(at.info) {
            true => shallowest_variants(info),
            false => Vec::from_iter(0..info.fields.len()),
        };
        let chosen = variants.get(self.choice(at, "variant").below(variants.len()));
        let no_variant = || {
            Error::new(
                ErrorKind::Structure,
                "an enum without variants has no value",
            )
        };
        chosen
            .copied()
            .map(RecordStart::Variant)
            .ok_or_else(no_variant)
    }

    fn enter_field(
        &mut self,
        at: &SamplePlace,
        info: &'static RecordInfo,
        variant: usize,
        index: usize,
    ) -> Result<Option<SamplePlace>> {
        let declared = &info.declaration.variants[variant].fields[index];
        let reach = match info.declaration.passes_ties_on() {
            true => at.reach.clone().map(|reach| AttributeReach {
                has_length: false,
                ..reach
            }),
            false => {
                let owner = self.structs.get(&at.path).ok_or_else(lost_step)?.clone();
                Some(AttributeReach {
                    owner,
                    index,
                    declared,
                    has_length: true,
                })
            }
        };
        let place = SamplePlace {
            path: joined(&at.path, &declared.name),
            info: (info.fields[variant][index].describe)(),
            dims: at.dims.field(variant, index),
            reach,
            enclosing: at.enclosing.iter().copied().chain([(info.id)()]).collect(),
            is_shared: at.is_shared || declared.is_shared,
            is_entry: at.is_entry,
        };
        let keeps_default = match place.info {
            TypeInfo::Static(StaticType::Opaque) => true,
            TypeInfo::Static(_) => {
                !self.attempt.is_unusual
                    && self.attempt.wishes.values_at(&place.path).next().is_none()
            }
            _ => false,
        };
        Ok((!(declared.has_default && keeps_default)).then_some(place))
    }

    fn finish<T: Derived>(&mut self, at: &SamplePlace, value: T) -> Result<T> {
        if !self.is_draft {
            return checked(value);
        }
        let declaration = &T::__info().declaration;
        let own_sizes =
            Vec::from_iter((0..declaration.own_sizes.len()).map(|index| value.__own_size(index)));
        let mut measured = Measured {
            own_sizes,
            ranges: Vec::new(),
        };
        value.__value_ranges(&mut |ranges| {
            measured.ranges.extend_from_slice(ranges);
            Ok(())
        })?;
        let has_any = !(measured.own_sizes.is_empty() && measured.ranges.is_empty());
        if has_any && self.attempt.measured.get(&at.path) != Some(&measured) {
            self.attempt.measured.insert(at.path.clone(), measured);
            self.has_learned = true;
        }
        Ok(value)
    }

    fn sequence(&mut self, at: &SamplePlace, element: Describe) -> Result<usize> {
        match at.info {
            TypeInfo::Sequence { len: Some(len), .. } => Ok(len),
            _ => self.count(at, element()),
        }
    }

    fn enter_item(&mut self, at: &SamplePlace, index: usize) -> Result<SamplePlace> {
        let TypeInfo::Sequence { element, .. } = at.info else {
            return Err(lost_step());
        };
        Ok(at.content(index, element()))
    }

    fn entries(
        &mut self,
        at: &SamplePlace,
        mut build: impl FnMut(&mut Self, &KeyRef<'_>, &SamplePlace) -> Result<()>,
    ) -> Result<()> {
        let TypeInfo::Map { key, value } = at.info else {
            return Err(lost_step());
        };
        let count = self.count(at, value())?;
        for index in 0..count {
            // The zeros in front keep the keys in ascending order.
            let text = format!("key{index:0digits$}", digits = count.ilog10() as usize + 1);
            match key {
                StaticType::String => build(self, &KeyRef::Str(&text), &at.content(&text, value())),
                _ => build(
                    self,
                    &KeyRef::Int(Integer::signed(index as i128)),
                    &at.content(index, value()),
                ),
            }?;
        }
        Ok(())
    }

    fn enter_some(&mut self, at: &SamplePlace) -> Result<Option<SamplePlace>> {
        let TypeInfo::Option(inner) = at.info else {
            return Err(lost_step());
        };
        let is_nested = matches!(inner(), TypeInfo::Option(_));
        let is_some = self
            .choice(at, if is_nested { "outer option" } else { "option" })
            .below(3)
            > 0;
        Ok((is_some && !at.must_avoid(inner())).then(|| at.content("", inner())))
    }
}
