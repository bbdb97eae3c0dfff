//! Some rows of a view, as the source that a value is built from.

use std::marker::PhantomData;
use std::ops::Range;

use super::arrays::Plain;
use super::dtypes::{OtherDtype, converted, needs_cast};
use super::entries::{ColumnEntries, count_nulls, no_nulls, no_rows};
use super::view::{ColumnView, Kind};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::base::text::{brief, few};
use crate::field::{Describe, RecordInfo, RecordStart, Source, TypedLeaf};
use crate::formats::arrow::nested::Offsets;
use crate::spec::TensorShape;
use crate::tensor::wrong_dtype;

/// The reader's options. All else is known by the place.
pub(super) struct TableSource<'a> {
    /// Whether the plan's shapes are a spec that rows must fit.
    pub(super) strict: bool,
    pub(super) other_dtype: OtherDtype,
    pub(super) table: PhantomData<&'a ColumnView>,
}

/// A column, and the entries of it that make up the value.
pub(super) struct ViewRows<'a> {
    pub(super) view: &'a ColumnView,
    pub(super) rows: ColumnEntries<'a>,
}

impl<'a> ViewRows<'a> {
    fn in_column(&self, view: &'a ColumnView) -> Self {
        Self {
            view,
            rows: self.rows.clone(),
        }
    }

    /// One item of each row's list.
    fn in_items(&self, view: &'a ColumnView, items: impl IntoIterator<Item = usize>) -> Self {
        Self {
            view,
            rows: self.rows.at(items),
        }
    }

    /// The column, once no row is null.
    fn present(&self) -> Result<&'a Kind> {
        no_nulls(&self.view.nulls, &self.rows.runs).map(|()| &self.view.kind)
    }

    #[cold]
    fn unusable(&self) -> Error {
        match &self.view.kind {
            Kind::Unfit(error) => Error::new(error.kind(), error),
            Kind::Missing(name) => Error::mismatch(
                ErrorKind::Structure,
                format_args!("a column {:?}", brief(name)),
                "none",
            ),
            _ => Error::new(ErrorKind::Structure, "the column belongs to another type"),
        }
    }

    /// The scalar that all rows share.
    fn shared(&self, plain: &'a Plain, kind: ErrorKind, expected: &str) -> Result<StaticRef<'a>> {
        let read = |index| {
            plain
                .scalar(index)
                .ok_or_else(|| plain.unexpected(kind, expected))
        };
        // Each entry against the next, as whole buffers: much quicker than one at a time.
        if let [run] = &*self.rows.runs
            && run.len() > 1
            && *plain.array.slice(run.start, run.len() - 1)
                == *plain.array.slice(run.start + 1, run.len() - 1)
        {
            return read(run.start);
        }
        self.rows
            .agreed(kind, read, |value| brief(value))?
            .ok_or_else(no_rows)
    }

    fn length(&self, offsets: &Offsets, unit: &str) -> Result<usize> {
        if let &Offsets::Fixed(length) = offsets {
            return Ok(if self.rows.count() == 0 { 0 } else { length });
        }
        let length = |index| Ok(offsets.at(index).len());
        Ok(self
            .rows
            .agreed(ErrorKind::Structure, length, |length| {
                format!("{length} {unit}")
            })?
            .unwrap_or(0))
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
        Some(pair) => bail!(
            Structure,
            "expected each key once, found {} twice",
            brief(pair[0].0)
        ),
        None => Ok(sorted),
    }
}

impl<'a> Source for TableSource<'a> {
    type Place = ViewRows<'a>;

    fn leaf<L: TypedLeaf>(&mut self, at: &Self::Place) -> Result<L> {
        let Kind::Tensor(tensor) = at.present()? else {
            return Err(at.unusable());
        };
        let read = || tensor.read(&at.rows, self.strict);
        L::from_owned(match tensor.dtype_mismatch {
            None => read(),
            Some((expected, found)) => self
                .other_dtype
                .settle(read, || wrong_dtype(expected, found)),
        }?)
    }

    fn scalar<'s>(&'s mut self, at: &'s Self::Place, ty: StaticType) -> Result<StaticRef<'s>> {
        let plain = match at.present()? {
            Kind::Nothing if ty == StaticType::Opaque => return Ok(StaticRef::Default),
            Kind::Nothing => return Ok(StaticRef::Unit),
            Kind::Static(plain) => plain,
            _ => return Err(at.unusable()),
        };
        let found = at.shared(plain, ErrorKind::Static, ty.name())?;
        if needs_cast(found, ty) {
            let refusal = || plain.unexpected(ErrorKind::Static, ty.name());
            return self.other_dtype.settle(|| converted(found, ty), refusal);
        }
        match (ty, found) {
            (StaticType::Char | StaticType::DType, StaticRef::Str(_)) => converted(found, ty),
            // The type refuses what is not one of its values, such as an integer out of its range.
            _ => Ok(found),
        }
    }

    fn shape(&mut self, at: &Self::Place) -> Result<TensorShape> {
        let Kind::Shape(axis, shapes) = at.present()? else {
            return Err(at.unusable());
        };
        let read = |index| match shapes.lists.is_null(index) {
            true => Ok(TensorShape::unknown()),
            false => TensorShape::new(shapes.sizes(index)?),
        };
        let shape = at
            .rows
            .agreed(ErrorKind::Shape, read, ToString::to_string)?
            .unwrap_or_default();
        if at.rows.batched && !axis.is_whole() {
            shape.batched(Some(at.rows.count()))
        } else {
            Ok(shape)
        }
    }

    fn record(&mut self, at: &Self::Place, info: &'static RecordInfo) -> Result<RecordStart> {
        let (tags, views) = match at.present()? {
            Kind::Struct(_) => return Ok(RecordStart::Variant(0)),
            Kind::Union { tags, variants } => (tags, variants),
            _ => return Err(at.unusable()),
        };
        no_nulls(&tags.nulls, &at.rows.runs)?;
        let tag = at.shared(tags, ErrorKind::Structure, "the name of a variant")?;
        let names = info
            .declaration
            .variants
            .iter()
            .map(|variant| &variant.name);
        let Some(variant) = names.clone().position(|name| tag == StaticRef::Str(name)) else {
            bail!(
                Structure,
                "expected one of the variants {}, found {}",
                few(names),
                brief(tag)
            );
        };
        no_nulls(&views[variant].nulls, &at.rows.runs).map(|_| RecordStart::Variant(variant))
    }

    fn enter_field(
        &mut self,
        at: &Self::Place,
        info: &'static RecordInfo,
        variant: usize,
        index: usize,
    ) -> Result<Option<Self::Place>> {
        let group = match &at.view.kind {
            Kind::Union { variants, .. } => &variants[variant],
            _ => at.view,
        };
        let Kind::Struct(members) = &group.kind else {
            return Err(at.in_column(group).unusable());
        };
        let (field, member) = (
            &info.declaration.variants[variant].fields[index],
            &members[index],
        );
        let is_void = matches!(member.kind, Kind::Nothing);
        if field.has_default && !is_void && member.is_absent(field.stored.is_none()) {
            return Ok(None);
        }
        Ok(Some(at.in_column(member)))
    }

    fn sequence(&mut self, at: &Self::Place, _: Describe) -> Result<usize> {
        let Kind::List {
            offsets, is_rows, ..
        } = at.present()?
        else {
            return Err(at.unusable());
        };
        let per_row = at.length(offsets, "items")?;
        Ok(if *is_rows {
            per_row * at.rows.count()
        } else {
            per_row
        })
    }

    fn enter_item(&mut self, at: &Self::Place, index: usize) -> Result<Self::Place> {
        let Kind::List {
            offsets,
            items,
            is_rows,
        } = &at.view.kind
        else {
            return Err(at.unusable());
        };
        let mut lists = at.rows.indices();
        if !is_rows {
            return Ok(at.in_items(items, lists.map(|list| offsets.at(list).start + index)));
        }
        // The rows' entries lie end to end, and `sequence` has seen that each row has as many.
        let per_row = lists
            .clone()
            .next()
            .map_or(1, |first| offsets.at(first).len());
        let entry = lists
            .nth(index / per_row)
            .map(|list| offsets.at(list).start + index % per_row);
        Ok(at.in_items(items, entry))
    }

    fn entries(
        &mut self,
        at: &Self::Place,
        mut build: impl FnMut(&mut Self, &KeyRef<'_>, &Self::Place) -> Result<()>,
    ) -> Result<()> {
        let Kind::Map {
            offsets,
            keys,
            values,
        } = at.present()?
        else {
            return Err(at.unusable());
        };
        let count = at.length(offsets, "keys")?;
        let maps = at
            .rows
            .indices()
            .map(|row| sorted_keys(keys, offsets.at(row)));
        let maps = maps.collect::<Result<Vec<_>>>()?;
        (0..count).try_for_each(|position| {
            let key = maps[0][position].0;
            if let Some(row) = maps.iter().position(|map| map[position].0 != key) {
                let expected = format!("the key {}", brief(key));
                return Err(at.rows.differs(
                    row,
                    ErrorKind::Structure,
                    expected,
                    brief(maps[row][position].0),
                ));
            }
            build(
                self,
                &key,
                &at.in_items(values, maps.iter().map(|map| map[position].1)),
            )
        })
    }

    fn enter_some(&mut self, at: &Self::Place) -> Result<Option<Self::Place>> {
        let Kind::Option(inner) = &at.view.kind else {
            return Err(at.unusable());
        };
        let nulls = &at.view.nulls;
        match count_nulls(nulls, &at.rows.runs) {
            0 => Ok(Some(at.in_column(inner))),
            all if all == at.rows.count() => Ok(None),
            _ => {
                let is_null = |index| Ok(nulls.as_ref().is_some_and(|nulls| nulls.is_null(index)));
                let show = |&null: &bool| if null { "null" } else { "a value" }.to_owned();
                at.rows
                    .agreed(ErrorKind::Structure, is_null, show)
                    .map(|_| None)
            }
        }
    }
}
