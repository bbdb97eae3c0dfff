//! Some rows of a view, as the source that a value is built from.

use std::ops::Range;

use super::arrays::{Offsets, Plain};
use super::rows::{Rows, count_nulls, no_nulls};
use super::view::{Kind, View};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::field::{Build, BuildEntry, Describe, LeafInfo, OwnedLeaf, RecordInfo, Source, Start};
use crate::scalar::{KeyRef, StaticRef, StaticType};
use crate::spec::TensorShape;
use crate::tensor::check_rank;
use crate::text::{brief, few};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) view: &'a View,
    pub(super) rows: Rows<'a>,
    /// Whether the plan's shapes are a spec that rows must fit.
    pub(super) strict: bool,
}

impl<'a> Cursor<'a> {
    fn at(self, view: &'a View) -> Self {
        Self { view, ..self }
    }

    /// Runs `build` on one item of each row's list.
    fn with_items<R>(
        self,
        view: &View,
        items: impl Iterator<Item = usize>,
        build: impl FnOnce(&mut dyn Source) -> R,
    ) -> R {
        let mut runs = smallvec::SmallVec::<[Range<usize>; 1]>::new();
        for item in items {
            match runs.last_mut() {
                Some(run) if run.end == item => run.end += 1,
                _ => runs.push(item..item + 1),
            }
        }
        build(&mut Cursor { view, rows: Rows { runs: &runs, ..self.rows }, strict: self.strict })
    }

    /// The column, once no row is null.
    fn present(self) -> Result<&'a Kind> {
        no_nulls(self.view.nulls.as_ref(), self.rows.runs).map(|()| &self.view.kind)
    }

    #[cold]
    fn unusable(self) -> Error {
        match &self.view.kind {
            Kind::Unfit(error) => Error::new(error.kind(), error),
            Kind::Missing(name) => {
                Error::mismatch(ErrorKind::Structure, format_args!("a column {:?}", brief(name)), "none")
            }
            _ => Error::new(ErrorKind::Structure, "the column belongs to another type"),
        }
    }

    /// The scalar that all rows share.
    fn shared(self, plain: &'a Plain, kind: ErrorKind, expected: &str) -> Result<StaticRef<'a>> {
        let read = |index| plain.scalar(index).ok_or_else(|| plain.unexpected(kind, expected));
        // Each entry against the next, as whole buffers: much quicker than one at a time.
        if let [run] = self.rows.runs
            && run.len() > 1
            && *plain.array.slice(run.start, run.len() - 1)
                == *plain.array.slice(run.start + 1, run.len() - 1)
        {
            return read(run.start);
        }
        self.rows.agreed(kind, read, |value| brief(value))?.ok_or_else(|| {
            Error::new(ErrorKind::Invalid, "a batch of no rows does not hold this value; read it as rows")
        })
    }

    fn length(self, offsets: &Offsets, unit: &str) -> Result<usize> {
        if let &Offsets::Fixed(length) = offsets {
            return Ok(if self.rows.count() == 0 { 0 } else { length });
        }
        let length = |index| Ok(offsets.at(index).len());
        Ok(self.rows.agreed(ErrorKind::Structure, length, |length| format!("{length} {unit}"))?.unwrap_or(0))
    }
}

/// The keys of one map in ascending order, each with the position of its value.
fn sorted_keys(keys: &Plain, entries: Range<usize>) -> Result<Vec<(KeyRef<'_>, usize)>> {
    let key = |index| match keys.scalar(index) {
        _ if keys.is_null(index) => bail!(Structure, "expected a key, found null"),
        Some(StaticRef::Int(number)) => Ok((KeyRef::Int(number), index)),
        Some(StaticRef::Str(text)) => Ok((KeyRef::Str(text), index)),
        _ => Err(keys.unexpected(ErrorKind::Structure, "string or integer keys")),
    };
    let mut sorted = entries.map(key).collect::<Result<Vec<_>>>()?;
    sorted.sort_unstable();
    match sorted.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => bail!(Structure, "expected each key once, found {} twice", brief(pair[0].0)),
        None => Ok(sorted),
    }
}

impl Source for Cursor<'_> {
    fn leaf(&mut self, _: LeafInfo) -> Result<OwnedLeaf> {
        let Kind::Tensor(tensor) = self.present()? else { return Err(self.unusable()) };
        tensor.read(self.rows, self.strict)
    }

    fn scalar(&mut self, ty: StaticType) -> Result<StaticRef<'_>> {
        let plain = match self.present()? {
            Kind::Nothing if ty == StaticType::Opaque => return Ok(StaticRef::Default),
            Kind::Nothing => return Ok(StaticRef::Unit),
            Kind::Static(plain) => plain,
            _ => return Err(self.unusable()),
        };
        // The type refuses what is not one of its values, such as an integer out of its range.
        Ok(match (ty, self.shared(plain, ErrorKind::Static, ty.name())?) {
            (StaticType::DType, StaticRef::Str(name)) => StaticRef::DType(name.parse()?),
            (StaticType::Char, found @ StaticRef::Str(text)) => text.parse().map_or(found, StaticRef::Char),
            (StaticType::F32, StaticRef::F64(_)) | (StaticType::F64, StaticRef::F32(_)) => {
                return Err(plain.unexpected(ErrorKind::Static, ty.name()));
            }
            (_, found) => found,
        })
    }

    fn shape(&mut self) -> Result<TensorShape> {
        let Kind::Shape { unknown, offsets, sizes } = self.present()? else { return Err(self.unusable()) };
        let read = |index| {
            if unknown.as_ref().is_some_and(|unknown| unknown.is_null(index)) {
                return Ok(TensorShape::unknown());
            }
            check_rank(offsets.at(index).len())?;
            TensorShape::new(offsets.at(index).map(|at| sizes.size(at)).collect::<Result<Vec<_>>>()?)
        };
        let shape = self.rows.agreed(ErrorKind::Shape, read, ToString::to_string)?.unwrap_or_default();
        if self.rows.batched { shape.batched(Some(self.rows.count())) } else { Ok(shape) }
    }

    fn record(&mut self, info: &'static RecordInfo) -> Result<Start> {
        let (tags, views) = match self.present()? {
            Kind::Struct(_) => return Ok(Start::Variant(0)),
            Kind::Union { tags, variants } => (tags, variants),
            _ => return Err(self.unusable()),
        };
        no_nulls(tags.nulls().as_ref(), self.rows.runs)?;
        let tag = self.shared(tags, ErrorKind::Structure, "the name of a variant")?;
        let names = info.declaration.variants.iter().map(|variant| &variant.name);
        let Some(variant) = names.clone().position(|name| tag == StaticRef::Str(name)) else {
            bail!(Structure, "expected one of the variants {}, found {}", few(names), brief(tag));
        };
        self.at(&views[variant]).present().map(|_| Start::Variant(variant))
    }

    fn field(
        &mut self,
        info: &'static RecordInfo,
        variant: usize,
        index: usize,
        build: Build<'_>,
    ) -> Result<()> {
        let group = match &self.view.kind {
            Kind::Union { variants, .. } => &variants[variant],
            _ => self.view,
        };
        let Kind::Struct(members) = &group.kind else { return Err(self.at(group).unusable()) };
        let (field, member) = (&info.declaration.variants[variant].fields[index], &members[index]);
        let is_void = matches!(member.kind, Kind::Nothing);
        if field.has_default && !is_void && member.is_absent(field.stored.is_none()) {
            return Ok(());
        }
        build(&mut self.at(member))
    }

    fn sequence(&mut self, _: Describe, _: Option<usize>) -> Result<usize> {
        let Kind::List(offsets, _) = self.present()? else { return Err(self.unusable()) };
        self.length(offsets, "items")
    }

    fn item(&mut self, index: usize, build: Build<'_>) -> Result<()> {
        let Kind::List(offsets, items) = &self.view.kind else { return Err(self.unusable()) };
        self.with_items(items, self.rows.indices().map(|row| offsets.at(row).start + index), build)
    }

    fn entries(&mut self, _: StaticType, _: Describe, build: BuildEntry<'_>) -> Result<()> {
        let Kind::Map { offsets, keys, values } = self.present()? else { return Err(self.unusable()) };
        let count = self.length(offsets, "keys")?;
        let maps = self.rows.indices().map(|row| sorted_keys(keys, offsets.at(row)));
        let maps = maps.collect::<Result<Vec<_>>>()?;
        (0..count).try_for_each(|at| {
            let key = maps[0][at].0;
            if let Some(row) = maps.iter().position(|map| map[at].0 != key) {
                let expected = format!("the key {}", brief(key));
                return Err(self.rows.differs(row, ErrorKind::Structure, expected, brief(maps[row][at].0)));
            }
            self.with_items(values, maps.iter().map(|map| map[at].1), |source| build(key, source))
        })
    }

    fn option(&mut self, _: Describe, build: Build<'_>) -> Result<()> {
        let Kind::Option(inner) = &self.view.kind else { return Err(self.unusable()) };
        let nulls = self.view.nulls.as_ref();
        match count_nulls(nulls, self.rows.runs) {
            0 => build(&mut self.at(inner)),
            all if all == self.rows.count() => Ok(()),
            _ => {
                let is_null = |index| Ok(nulls.is_some_and(|nulls| nulls.is_null(index)));
                let show = |&null: &bool| if null { "null" } else { "a value" }.to_owned();
                self.rows.agreed(ErrorKind::Structure, is_null, show).map(drop)
            }
        }
    }
}
