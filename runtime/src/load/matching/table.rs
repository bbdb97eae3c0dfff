//! A list of keys, sorted so that those under one path are adjacent, and which of them are claimed.

use std::cmp::Ordering;
use std::ops::Range;

use crate::base::dotted::is_under;
use crate::base::error::{Result, bail};
use crate::base::text::brief;
use crate::load::list::{Holding, KeyList, Keyed};

pub(in crate::load) struct KeyTable<'a> {
    pub(in crate::load) list: &'a KeyList<'a>,
    /// The root of the file's keys.
    pub(in crate::load) file: KeyCursor,
    /// Keys with their positions in the list. The file is one sorted run, and each option's value
    /// another.
    sorted: Vec<(&'a str, usize)>,
    /// One for each of the file's items. Those of options may serve many places, and are never
    /// claimed.
    is_claimed: Vec<bool>,
    /// Oldest first, so that a trial can be undone.
    claims: Vec<usize>,
}

/// The keys at and below one path, as a range of the sorted ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(in crate::load) struct KeyCursor {
    start: usize,
    /// The keys that are the path itself end here.
    own_end: usize,
    end: usize,
    /// The length of the path and its dot.
    offset: usize,
    /// The saved part that the walk entered last, if there is one.
    pub(super) parent: Option<usize>,
}

impl KeyCursor {
    pub(in crate::load) fn is_empty(self) -> bool {
        self.start == self.end
    }

    fn below(self) -> Range<usize> {
        // The empty key is both the root's own and that of a map's key `""`.
        if self.offset == 0 {
            self.start..self.end
        } else {
            self.own_end..self.end
        }
    }
}

/// Orders by segment: `a`, `a.b`, `a-b`.
fn compare(a: &str, b: &str) -> Ordering {
    let common = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let rank = |text: &str| {
        text.as_bytes()
            .get(common)
            .map(|&byte| (byte != b'.', byte))
    };
    rank(a).cmp(&rank(b))
}

/// `partition_point` for a point that is likely to be near the start.
fn leading<T>(items: &[T], test: impl Fn(&T) -> bool) -> usize {
    let mut end = 1;
    while end < items.len() && test(&items[end]) {
        end *= 2;
    }
    end / 2 + items[end / 2..end.min(items.len())].partition_point(test)
}

impl<'a> KeyTable<'a> {
    /// `file` is the start of the list.
    pub(in crate::load) fn new(list: &'a KeyList<'a>, file: Range<usize>) -> Result<Self> {
        let mut table = Self {
            list,
            file: KeyCursor::default(),
            sorted: Vec::with_capacity(list.items.len()),
            is_claimed: vec![false; file.len()],
            claims: Vec::new(),
        };
        table.file = table.add_run(file);
        let is_entry = |&(_, index): &(&str, usize)| list.items[index].content().is_some();
        let is_repeated =
            |pair: &&[(&str, usize)]| pair[0].0 == pair[1].0 && pair.iter().all(is_entry);
        if let Some(pair) = table.sorted.windows(2).find(is_repeated) {
            bail!(
                Structure,
                "expected each name once, found `{}` twice",
                brief(pair[0].0)
            );
        }
        Ok(table)
    }

    /// Sorts a range of the list, and gives its root.
    pub(super) fn add_run(&mut self, items: Range<usize>) -> KeyCursor {
        let start = self.sorted.len();
        let present =
            items.filter(|&index| !matches!(self.list.items[index].holds, Holding::Nothing));
        self.sorted
            .extend(present.map(|index| (&*self.list.items[index].key, index)));
        let run = &mut self.sorted[start..];
        run.sort_by(|a, b| compare(a.0, b.0));
        KeyCursor {
            start,
            own_end: start + leading(run, |(key, _)| key.is_empty()),
            end: start + run.len(),
            ..KeyCursor::default()
        }
    }

    pub(in crate::load) fn item(&self, index: usize) -> &'a Keyed<'a> {
        &self.list.items[index]
    }

    /// The file's keys at and below a dotted path.
    pub(in crate::load) fn at(&self, path: &str) -> KeyCursor {
        if path.is_empty() {
            self.file
        } else {
            self.step(self.file, path)
        }
    }

    /// The keys one step down. `name` may hold dots.
    pub(super) fn step(&self, cursor: KeyCursor, name: &str) -> KeyCursor {
        let rest = |&(key, _): &(&'a str, usize)| &key[cursor.offset..];
        let below = &self.sorted[cursor.below()];
        let skipped = below.partition_point(|key| compare(rest(key), name).is_lt());
        let found = &below[skipped..];
        let found = &found[..leading(found, |key| is_under(rest(key), name))];
        if found.is_empty() {
            return KeyCursor::default();
        }
        let start = cursor.below().start + skipped;
        KeyCursor {
            start,
            own_end: start + leading(found, |key| rest(key).len() == name.len()),
            end: start + found.len(),
            offset: cursor.offset + name.len() + 1,
            parent: cursor.parent,
        }
    }

    fn positions(&self, range: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        self.sorted[range].iter().map(|&(_, index)| index)
    }

    /// The items whose key is the cursor's path.
    pub(in crate::load) fn own(&self, cursor: KeyCursor) -> impl Iterator<Item = usize> {
        self.positions(cursor.start..cursor.own_end)
    }

    /// The items at and below the cursor's path.
    pub(in crate::load) fn within(&self, cursor: KeyCursor) -> impl Iterator<Item = usize> + Clone {
        self.positions(cursor.start..cursor.end)
    }

    /// The unclaimed items below the cursor's path that hold no others, each with the rest of its
    /// key.
    pub(super) fn open_rests(
        &self,
        cursor: KeyCursor,
    ) -> impl Iterator<Item = (&'a str, &'a Keyed<'a>)> {
        let open = self
            .positions(cursor.below())
            .filter(|&index| self.is_open(index));
        let ends = open
            .map(|index| self.item(index))
            .filter(|item| item.is_end());
        ends.map(move |item| (&item.key[cursor.offset..], item))
    }

    pub(in crate::load) fn file_items(&self) -> Range<usize> {
        0..self.is_claimed.len()
    }

    pub(super) fn is_in_file(&self, index: usize) -> bool {
        index < self.is_claimed.len()
    }

    pub(in crate::load) fn is_open(&self, index: usize) -> bool {
        self.is_claimed.get(index) != Some(&true)
    }

    pub(super) fn claim(&mut self, index: usize) {
        if self.is_in_file(index) {
            self.is_claimed[index] = true;
            self.claims.push(index);
        }
    }

    pub(super) fn claim_count(&self) -> usize {
        self.claims.len()
    }

    /// Undoes all but the first `count` claims.
    pub(super) fn release_after(&mut self, count: usize) {
        for index in self.claims.drain(count..) {
            self.is_claimed[index] = false;
        }
    }
}
