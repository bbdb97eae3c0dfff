//! Keys as an indented tree, with repeated layers folded.

use std::collections::HashMap;
use std::hash::Hash;

use crate::keys::{self, Tree};

/// A tree in which siblings that differ only in their number are one.
#[derive(PartialEq, Eq, Hash)]
enum Folded<T> {
    Leaf(T, Size),
    Branch(Vec<Child<T>>),
}

#[derive(PartialEq, Eq, Hash)]
struct Child<T> {
    label: String,
    copies: u64,
    tree: Folded<T>,
}

pub struct Line<T> {
    /// With its indent.
    pub label: String,
    /// `None` for a branch.
    pub leaf: Option<T>,
    /// Of all that the line stands for.
    pub size: Size,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Size {
    pub elements: u64,
    pub bytes: u64,
}

impl Size {
    pub fn plus(self, other: Self, times: u64) -> Self {
        Self {
            elements: self
                .elements
                .saturating_add(other.elements.saturating_mul(times)),
            bytes: self.bytes.saturating_add(other.bytes.saturating_mul(times)),
        }
    }
}

/// Layers fold if their leaves are equal.
pub fn lines<'a, T: Eq + Hash>(
    items: impl IntoIterator<Item = (&'a str, (T, Size))>,
) -> Vec<Line<T>> {
    let mut lines = Vec::new();
    if let Folded::Branch(children) = fold(Tree::of(items)) {
        for child in children {
            add_lines(&mut lines, child, 0, 1);
        }
    }
    lines
}

fn fold<T: Eq + Hash>(tree: Tree<'_, (T, Size)>) -> Folded<T> {
    let branches = match tree {
        Tree::Leaf((leaf, size)) => return Folded::Leaf(leaf, size),
        Tree::Branch(branches) => branches,
    };
    let mut named = Vec::new();
    let mut numbered = HashMap::<Folded<T>, Vec<usize>>::new();
    for (step, branch) in branches {
        match keys::index(step) {
            Some(number) => numbered.entry(fold(branch)).or_default().push(number),
            None => named.push(Child {
                label: crate::terminal::label(step).into(),
                copies: 1,
                tree: fold(branch),
            }),
        }
    }
    let mut numbered: Vec<_> = numbered.into_iter().collect();
    numbered
        .iter_mut()
        .for_each(|(_, numbers)| numbers.sort_unstable());
    numbered.sort_by_key(|(_, numbers)| numbers[0]);
    // A layer that is split between shards lists its keys in another order.
    named.sort_by(|a, b| a.label.cmp(&b.label));
    let layers = numbered.into_iter();
    let layers = layers.map(|(tree, numbers)| Child {
        label: ranges(&numbers),
        copies: numbers.len() as u64,
        tree,
    });
    Folded::Branch(layers.chain(named).collect())
}

/// `3`, or `{0..5,7}` with both ends included, as in a shell.
fn ranges(numbers: &[usize]) -> String {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}..{last}"),
        _ => run[0].to_string(),
    });
    let text = runs.collect::<Vec<_>>().join(",");
    if numbers.len() == 1 {
        text
    } else {
        format!("{{{text}}}")
    }
}

/// Gives the size of the child. `copies` counts the layers around it.
fn add_lines<T>(lines: &mut Vec<Line<T>>, child: Child<T>, depth: usize, copies: u64) -> Size {
    let copies = copies * child.copies;
    let (leaf, own_size, below) = match child.tree {
        // A chain of only children takes one line.
        Folded::Branch(mut below) if below.len() == 1 => {
            let mut only = below.remove(0);
            only.label = format!("{}.{}", child.label, only.label);
            return add_lines(lines, only, depth, copies);
        }
        Folded::Branch(below) => (None, Size::default(), below),
        Folded::Leaf(leaf, size) => (Some(leaf), size, Vec::new()),
    };
    let position = lines.len();
    let label = format!("{}{}", "  ".repeat(depth), child.label);
    let mut size = Size::default().plus(own_size, copies);
    lines.push(Line { label, leaf, size });
    for child in below {
        size = size.plus(add_lines(lines, child, depth + 1, copies), 1);
    }
    lines[position].size = size;
    size
}
