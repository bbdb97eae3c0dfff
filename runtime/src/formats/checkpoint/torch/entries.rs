//! The dicts and lists of a pickle as dotted keys.

use std::collections::{HashMap, HashSet};

use extype::reflect::{Content, Entry};
use extype::{Error, ErrorKind, Result, Tensor};

use super::super::arrays::{malformed, naming};
use super::objects::ObjectMeaning;
use super::pickle::{ObjectId, Pickle, PickleObject};
use super::storages::Storages;
use super::view::{GREATEST_EXPANSION, StorageView};

/// As for every other way into a value.
const MOST_LEVELS: usize = 128;

// A list that holds another twice, which holds another twice, soon has more keys than memory. So
// keys and text are paid for in bytes, from a budget that grows with the pickle.
const BASE_BUDGET: usize = 4 << 20;
const BUDGET_PER_INSTRUCTION: usize = 256;
const GREATEST_BUDGET: usize = 256 << 20;
const COST_OF_AN_ITEM: usize = 64;

/// A view that is not row-major is copied, and many views can share a few bytes. All such copies
/// may take this many bytes, or [`GREATEST_EXPANSION`] times the file's.
const FREE_COPIES: u128 = 1 << 30;

/// A view, and the archive's member that is its storage.
pub(super) type LocatedView = (usize, StorageView);

struct KeyLister<'a> {
    pickle: &'a Pickle,
    storages: &'a Storages<'a>,
    budget: usize,
    /// The bytes that the views which are copied may still take.
    room_for_copies: u128,
    listed: Vec<(Entry, Option<LocatedView>)>,
    /// The position of the first entry with each view.
    firsts: HashMap<LocatedView, usize>,
}

/// Each entry, with where its tensor is if it is one.
pub(super) fn list(
    pickle: &Pickle,
    storages: &Storages<'_>,
) -> Result<Vec<(Entry, Option<LocatedView>)>> {
    if let ObjectMeaning::Unknown(what) = pickle.meaning(pickle.root)? {
        let advice = "of a model, save the `state_dict()`";
        return Err(malformed(format_args!(
            "expected tensors in dicts and lists, found {what}; {advice}"
        )));
    }
    // Each text may be listed once for free.
    let text_len = |object: &PickleObject| {
        if let PickleObject::Text(text) = object {
            text.len()
        } else {
            0
        }
    };
    let budget = GREATEST_BUDGET.min(BASE_BUDGET + BUDGET_PER_INSTRUCTION * pickle.instructions)
        + pickle.objects.iter().map(text_len).sum::<usize>();
    let mut walk = KeyLister {
        pickle,
        storages,
        budget,
        room_for_copies: FREE_COPIES
            .max(GREATEST_EXPANSION * u128::from(storages.archive.input.size())),
        listed: Vec::new(),
        firsts: HashMap::new(),
    };
    walk.visit(pickle.root, None, 1)?;
    Ok(with_distinct_keys(walk.listed))
}

/// `{"a.b": x}` and `{"a": {"b": y}}` give one key. That is then listed once, and cannot be read.
fn with_distinct_keys(
    mut listed: Vec<(Entry, Option<LocatedView>)>,
) -> Vec<(Entry, Option<LocatedView>)> {
    let mut seen = HashSet::new();
    let keys = listed.iter().map(|(entry, _)| &entry.key);
    let shared: HashSet<String> = keys.filter(|&key| !seen.insert(key)).cloned().collect();
    let mut unlisted = shared.clone();
    listed.retain_mut(|(entry, view)| {
        entry.tied_to.take_if(|source| shared.contains(source));
        if !shared.contains(&entry.key) {
            return true;
        }
        let what = "several objects whose paths spell this one key";
        (entry.content, entry.tied_to, *view) = (Content::Unreadable(what.into()), None, None);
        unlisted.remove(&entry.key)
    });
    listed
}

impl KeyLister<'_> {
    /// `key` is `None` at the root, which differs from an empty key in a dict.
    fn visit(&mut self, id: ObjectId, key: Option<&str>, level: usize) -> Result<()> {
        let own_key = key.unwrap_or_default();
        if level > MOST_LEVELS {
            let message = format_args!(
                "expected at most {MOST_LEVELS} levels of nesting, found more, or a cycle"
            );
            return Err(naming("key", own_key)(Error::new(
                ErrorKind::Limit,
                message,
            )));
        }
        let content = match self.pickle.meaning(id).map_err(naming("key", own_key))? {
            ObjectMeaning::Tensor(storage, view) => {
                return self
                    .tensor(own_key, storage, view)
                    .map_err(naming("tensor", own_key));
            }
            ObjectMeaning::Sequence(items) if !items.is_empty() => {
                let mut items = items.iter().enumerate();
                return items.try_for_each(|(index, &item)| {
                    self.child(item, key, &index.to_string(), level)
                });
            }
            ObjectMeaning::Dict(items) if !items.is_empty() => {
                return self.dict(&items, key, level);
            }
            ObjectMeaning::Sequence(_) | ObjectMeaning::Dict(_) if key.is_none() => return Ok(()),
            ObjectMeaning::Sequence(_) | ObjectMeaning::Dict(_) => Content::Empty,
            ObjectMeaning::None => Content::None,
            ObjectMeaning::Scalar(value) => Content::Scalar(value),
            ObjectMeaning::Text(text) => {
                self.pay(text.len())?;
                Content::Scalar(Tensor::scalar(text.to_owned()).into())
            }
            ObjectMeaning::Unknown(what) => Content::Unreadable(what),
        };
        self.listed.push((Entry::new(own_key, content), None));
        Ok(())
    }

    fn dict(&mut self, items: &[ObjectId], key: Option<&str>, level: usize) -> Result<()> {
        self.pay(size_of_val(items))?;
        let pickle = self.pickle;
        let pairs = items.as_chunks().0;
        let is_name = |id| {
            matches!(
                pickle.get(id),
                PickleObject::Text(_) | PickleObject::Int(_) | PickleObject::Unsigned(_)
            )
        };
        if !pairs.iter().all(|&[name, _]| is_name(name)) {
            let what = "a dict with a key that is neither a string nor an integer";
            self.listed.push((
                Entry::new(key.unwrap_or_default(), Content::Unreadable(what.into())),
                None,
            ));
            return Ok(());
        }
        pairs
            .iter()
            .try_for_each(|&[name, value]| match pickle.get(name) {
                PickleObject::Int(number) => self.child(value, key, &number.to_string(), level),
                PickleObject::Unsigned(number) => {
                    self.child(value, key, &number.to_string(), level)
                }
                _ => self.child(value, key, pickle.text(name).unwrap_or_default(), level),
            })
    }

    fn child(
        &mut self,
        id: ObjectId,
        parent: Option<&str>,
        name: &str,
        level: usize,
    ) -> Result<()> {
        self.pay(COST_OF_AN_ITEM + parent.map_or(0, str::len) + name.len())?;
        let key = parent.map_or_else(|| name.to_owned(), |parent| format!("{parent}.{name}"));
        self.visit(id, Some(&key), level + 1)
    }

    fn tensor(&mut self, key: &str, storage: &str, mut view: StorageView) -> Result<()> {
        self.pay(storage.len() + 4 * size_of_val(view.dims.as_slice()))?;
        let storage = self.storages.find(storage, view.storage_size)?;
        let mut entry = Entry::new(key, view.check()?);
        if !view.is_contiguous() && !matches!(entry.content, Content::Unreadable(_)) {
            match self.room_for_copies.checked_sub(view.size()?) {
                Some(room) => self.room_for_copies = room,
                None => {
                    let what = "one of many views that expand to far more than the file; save their `.contiguous()`";
                    entry.content = Content::Unreadable(what.into());
                }
            }
        }
        if !view.is_empty() && !matches!(entry.content, Content::Unreadable(_)) {
            let first = *self
                .firsts
                .entry((storage, view.clone()))
                .or_insert(self.listed.len());
            entry.tied_to = self.listed.get(first).map(|(first, _)| first.key.clone());
        }
        self.pay(entry.tied_to.as_ref().map_or(0, String::len))?;
        self.listed.push((entry, Some((storage, view))));
        Ok(())
    }

    fn pay(&mut self, bytes: usize) -> Result<()> {
        self.budget = self.budget.checked_sub(bytes).ok_or_else(|| {
            let message =
                "expected keys in proportion to the pickle, found shared objects that expand to far more";
            Error::new(ErrorKind::Limit, message)
        })?;
        Ok(())
    }
}
