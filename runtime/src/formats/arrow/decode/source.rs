//! Some rows of a view, as the source that a value is built from.

use std::cell::Cell;
use std::ops::Range;

use smallvec::SmallVec;

use super::arrays::{Offsets, Plain};
use super::dtypes::{OtherDtype, cast_static, static_target};
use super::rows::{Rows, count_nulls, no_nulls, no_rows};
use super::view::{Kind, View};
use crate::base::error::{Error, ErrorKind, Result, bail};
use crate::base::scalar::{KeyRef, StaticRef, StaticType};
use crate::base::text::{brief, few};
use crate::field::{Describe, RecordInfo, RecordStart, Source, TypedLeaf};
use crate::spec::TensorShape;
use crate::tensor::{check_rank, wrong_dtype};

/// The source itself knows only what holds for a whole value.
pub(super) struct Table<'a> {
    pub(super) batched: bool,
    pub(super) odd_row: &'a Cell<Option<usize>>,
    /// Whether the plan's shapes are a spec that rows must fit.
    pub(super) strict: bool,
    pub(super) other_dtype: OtherDtype,
}

/// A column, and the entries of it that make up the value.
pub(super) struct Place<'a> {
    view: &'a View,
    runs: SmallVec<[Range<usize>; 1]>,
}

impl<'a> Place<'a> {
    pub(super) fn root(view: &'a View, run: Range<usize>) -> Self {
        Self {
            view,
            runs: SmallVec::from_buf([run]),
        }
    }

    /// One item of each row's list.
    fn of_items(view: &'a View, items: impl Iterator<Item = usize>) -> Self {
        let mut runs = SmallVec::<[Range<usize>; 1]>::new();
        for item in items {
            match runs.last_mut() {
                Some(run) if run.end == item => run.end += 1,
                _ => runs.push(item..item + 1),
            }
        }
        Self { view, runs }
    }

    fn in_column(&self, view: &'a View) -> Self {
        Self {
            view,
            runs: self.runs.clone(),
        }
    }
}

impl<'a> Table<'a> {
    fn cursor<'r>(&self, at: &'r Place<'a>) -> Cursor<'a, 'r> {
        Cursor {
            view: at.view,
            rows: Rows {
                runs: &at.runs,
                batched: self.batched,
                odd_row: self.odd_row,
            },
        }
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a, 'r> {
    view: &'a View,
    rows: Rows<'r>,
}

impl<'a> Cursor<'a, '_> {
    fn at(self, view: &'a View) -> Self {
        Self { view, ..self }
    }

    /// The column, once no row is null.
    fn present(self) -> Result<&'a Kind> {
        no_nulls(self.view.nulls.as_ref(), self.rows.runs).map(|()| &self.view.kind)
    }

    #[cold]
    fn unusable(self) -> Error {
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
    fn shared(self, plain: &'a Plain, kind: ErrorKind, expected: &str) -> Result<StaticRef<'a>> {
        let read = |index| {
            plain
                .scalar(index)
                .ok_or_else(|| plain.unexpected(kind, expected))
        };
        // Each entry against the next, as whole buffers: much quicker than one at a time.
        if let [run] = self.rows.runs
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

    fn length(self, offsets: &Offsets, unit: &str) -> Result<usize> {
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

impl<'a> Source for Table<'a> {
    type Place = Place<'a>;

    fn leaf<L: TypedLeaf>(&mut self, at: &Self::Place) -> Result<L> {
        let cursor = self.cursor(at);
        let Kind::Tensor(tensor) = cursor.present()? else {
            return Err(cursor.unusable());
        };
        let read = || tensor.read(cursor.rows, self.strict);
        L::from_owned(match tensor.dtype_mismatch() {
            None => read(),
            Some((expected, found)) => self
                .other_dtype
                .settle(read, || wrong_dtype(expected, found)),
        }?)
    }

    fn scalar<'s>(&'s mut self, at: &'s Self::Place, ty: StaticType) -> Result<StaticRef<'s>> {
        let cursor = self.cursor(at);
        let plain = match cursor.present()? {
            Kind::Nothing if ty == StaticType::Opaque => return Ok(StaticRef::Default),
            Kind::Nothing => return Ok(StaticRef::Unit),
            Kind::Static(plain) => plain,
            _ => return Err(cursor.unusable()),
        };
        let found = cursor.shared(plain, ErrorKind::Static, ty.name())?;
        if let Some(target) = static_target(found, ty) {
            let refusal = || plain.unexpected(ErrorKind::Static, ty.name());
            return self
                .other_dtype
                .settle(|| cast_static(found, ty, target), refusal);
        }
        // The type refuses what is not one of its values, such as an integer out of its range.
        Ok(match (ty, found) {
            (StaticType::DType, StaticRef::Str(name)) => StaticRef::DType(name.parse()?),
            (StaticType::Char, found @ StaticRef::Str(text)) => {
                text.parse().map_or(found, StaticRef::Char)
            }
            (_, found) => found,
        })
    }

    fn shape(&mut self, at: &Self::Place) -> Result<TensorShape> {
        let cursor = self.cursor(at);
        let Kind::Shape {
            axis,
            unknown,
            offsets,
            sizes,
        } = cursor.present()?
        else {
            return Err(cursor.unusable());
        };
        let read = |index| {
            if unknown
                .as_ref()
                .is_some_and(|unknown| unknown.is_null(index))
            {
                return Ok(TensorShape::unknown());
            }
            check_rank(offsets.at(index).len())?;
            TensorShape::new(
                offsets
                    .at(index)
                    .map(|at| sizes.size(at))
                    .collect::<Result<Vec<_>>>()?,
            )
        };
        let shape = cursor
            .rows
            .agreed(ErrorKind::Shape, read, ToString::to_string)?
            .unwrap_or_default();
        if cursor.rows.batched && !axis.is_whole() {
            shape.batched(Some(cursor.rows.count()))
        } else {
            Ok(shape)
        }
    }

    fn record(&mut self, at: &Self::Place, info: &'static RecordInfo) -> Result<RecordStart> {
        let cursor = self.cursor(at);
        let (tags, views) = match cursor.present()? {
            Kind::Struct(_) => return Ok(RecordStart::Variant(0)),
            Kind::Union { tags, variants } => (tags, variants),
            _ => return Err(cursor.unusable()),
        };
        no_nulls(tags.nulls().as_ref(), cursor.rows.runs)?;
        let tag = cursor.shared(tags, ErrorKind::Structure, "the name of a variant")?;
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
        cursor
            .at(&views[variant])
            .present()
            .map(|_| RecordStart::Variant(variant))
    }

    fn enter_field(
        &mut self,
        at: &Self::Place,
        info: &'static RecordInfo,
        variant: usize,
        index: usize,
    ) -> Result<Option<Self::Place>> {
        let cursor = self.cursor(at);
        let group = match &cursor.view.kind {
            Kind::Union { variants, .. } => &variants[variant],
            _ => cursor.view,
        };
        let Kind::Struct(members) = &group.kind else {
            return Err(cursor.at(group).unusable());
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
        let cursor = self.cursor(at);
        let Kind::List {
            offsets, is_rows, ..
        } = cursor.present()?
        else {
            return Err(cursor.unusable());
        };
        let per_row = cursor.length(offsets, "items")?;
        Ok(if *is_rows {
            per_row * cursor.rows.count()
        } else {
            per_row
        })
    }

    fn enter_item(&mut self, at: &Self::Place, index: usize) -> Result<Self::Place> {
        let cursor = self.cursor(at);
        let Kind::List {
            offsets,
            items,
            is_rows,
        } = &cursor.view.kind
        else {
            return Err(cursor.unusable());
        };
        let mut lists = cursor.rows.indices();
        if !is_rows {
            return Ok(Place::of_items(
                items,
                lists.map(|list| offsets.at(list).start + index),
            ));
        }
        // The rows' entries lie end to end, and `sequence` has seen that each row has as many.
        let per_row = lists
            .clone()
            .next()
            .map_or(1, |first| offsets.at(first).len());
        let entry = lists
            .nth(index / per_row)
            .map(|list| offsets.at(list).start + index % per_row);
        Ok(Place::of_items(items, entry.into_iter()))
    }

    fn entries(
        &mut self,
        at: &Self::Place,
        mut build: impl FnMut(&mut Self, &KeyRef<'_>, &Self::Place) -> Result<()>,
    ) -> Result<()> {
        let cursor = self.cursor(at);
        let Kind::Map {
            offsets,
            keys,
            values,
        } = cursor.present()?
        else {
            return Err(cursor.unusable());
        };
        let count = cursor.length(offsets, "keys")?;
        let maps = cursor
            .rows
            .indices()
            .map(|row| sorted_keys(keys, offsets.at(row)));
        let maps = maps.collect::<Result<Vec<_>>>()?;
        (0..count).try_for_each(|position| {
            let key = maps[0][position].0;
            if let Some(row) = maps.iter().position(|map| map[position].0 != key) {
                let expected = format!("the key {}", brief(key));
                return Err(cursor.rows.differs(
                    row,
                    ErrorKind::Structure,
                    expected,
                    brief(maps[row][position].0),
                ));
            }
            build(
                self,
                &key,
                &Place::of_items(values, maps.iter().map(|map| map[position].1)),
            )
        })
    }

    fn enter_some(&mut self, at: &Self::Place) -> Result<Option<Self::Place>> {
        let cursor = self.cursor(at);
        let Kind::Option(inner) = &cursor.view.kind else {
            return Err(cursor.unusable());
        };
        let nulls = cursor.view.nulls.as_ref();
        match count_nulls(nulls, cursor.rows.runs) {
            0 => Ok(Some(at.in_column(inner))),
            all if all == cursor.rows.count() => Ok(None),
            _ => {
                let is_null = |index| Ok(nulls.is_some_and(|nulls| nulls.is_null(index)));
                let show = |&null: &bool| if null { "null" } else { "a value" }.to_owned();
                cursor
                    .rows
                    .agreed(ErrorKind::Structure, is_null, show)
                    .map(|_| None)
            }
        }
    }
}
