//! One size in each instance of a type.

use std::collections::{BTreeMap, HashSet};

use crate::generate::types::Size;

/// An instance is one of the type's places, and a position in each `Vec` or map around that place.
/// Where the tensor is absent from an instance, so is the instance from the column.
#[derive(Default)]
pub struct SizeColumn(BTreeMap<(usize, Vec<usize>), Size>);

impl SizeColumn {
    /// The last `depth` positions of `trail` lie within the instance. If the items there differ, it has no one size.
    pub fn add(&mut self, place: usize, trail: &[usize], depth: usize, size: &Size) {
        let known = self
            .0
            .entry((place, trail[..trail.len() - depth].to_vec()))
            .or_insert_with(|| size.clone());
        if known != size {
            *known = Size::Any;
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn at(&self, place: usize) -> impl Iterator<Item = (&[usize], &Size)> {
        self.0
            .range((place, Vec::new())..(place + 1, Vec::new()))
            .map(|((_, trail), size)| (&**trail, size))
    }

    /// Those that could agree with another column's.
    pub fn sizes(&self) -> HashSet<Size> {
        if self.is_free() {
            return HashSet::new();
        }
        self.0.values().cloned().collect()
    }

    pub fn first(&self) -> Option<&Size> {
        self.0.values().next()
    }

    pub fn constant(&self) -> Option<&Size> {
        self.first()
            .filter(|&first| self.0.values().all(|size| size == first))
    }

    /// Whether nothing can be said of it.
    pub fn is_free(&self) -> bool {
        self.0.is_empty() || self.0.values().any(|size| *size == Size::Any)
    }

    pub fn is_at_most(&self, most: usize) -> bool {
        self.0
            .values()
            .all(|size| matches!(size, Size::Fixed(size) if *size <= most))
    }

    /// Whether the two have one size in each instance that they share. If they share none, as the parts of
    /// two kinds of layer do, each must have that size throughout.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let mut common = other
            .0
            .iter()
            .filter_map(|(instance, size)| Some(self.0.get(instance)? == size))
            .peekable();
        let is_equal = match common.peek() {
            Some(_) => common.all(|is_equal| is_equal),
            None => self
                .constant()
                .is_some_and(|size| other.constant() == Some(size)),
        };
        is_equal && !self.is_free() && !other.is_free()
    }
}
