//! Where something is inside a value.

use std::collections::VecDeque;
use std::fmt::{self, Display, Write};

use crate::base::dotted;
use crate::base::key::{Key, KeyRef};
use crate::base::text::{Name, brief, display};

/// A position inside a value or a spec.
///
/// It displays as you would write the access, `toys[3].features["size"]`. In a spec, `[*]` stands
/// for every element of a sequence of any length, or of a map with any keys.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Path(VecDeque<OwnedSegment>);

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OwnedSegment {
    /// A field, with its name in files; a flattened field has none.
    Field {
        name: Name,
        stored: Option<Name>,
    },
    Index(usize),
    Key(Key),
    Every,
}

impl Path {
    /// Whether this is the root.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The name in files and models, `toys.3.features.size`. It honours `rename` and `flatten`.
    pub fn to_dotted(&self) -> String {
        let mut out = String::new();
        let named = self
            .0
            .iter()
            .filter(|segment| !matches!(segment, OwnedSegment::Field { stored: None, .. }));
        for (position, segment) in named.enumerate() {
            if position > 0 {
                out.push('.');
            }
            // Writing to a string cannot fail.
            let _ = match segment {
                OwnedSegment::Field { stored, .. } => {
                    out.write_str(stored.as_deref().unwrap_or(""))
                }
                OwnedSegment::Index(index) => write!(out, "{index}"),
                OwnedSegment::Key(key) => match key.as_ref() {
                    KeyRef::Int(number) => write!(out, "{number}"),
                    KeyRef::Str(text) => out.write_str(text),
                },
                OwnedSegment::Every => out.write_str("*"),
            };
        }
        out
    }

    /// Whether the [dotted](Self::to_dotted) path fits a pattern, in which `*` stands for one segment
    /// and `**` for any number or none. [`Loader`](crate::Loader) takes the same patterns.
    ///
    /// ```
    /// use extype::{Tensor, tree};
    ///
    /// let layers = vec![(Tensor::from([1f32]), Tensor::from([2f32])); 3];
    /// let leaves = tree::leaves_with_paths::<Tensor<f32>>(&layers)?;
    /// assert_eq!(leaves.iter().filter(|(path, _)| path.matches("**.1")).count(), 3);
    /// # Ok::<(), extype::Error>(())
    /// ```
    pub fn matches(&self, pattern: &str) -> bool {
        dotted::matches(pattern, &self.to_dotted())
    }

    /// How many steps `text` spells, if it is this path or leads to it. It is written as in messages or as in
    /// files, and `*` on either side stands for any index or key.
    pub(crate) fn depth_of(&self, text: &str) -> Option<usize> {
        let spellings: [fn(&Self) -> String; 2] =
            [Self::to_dotted, |path| dotted_access(&path.to_string())];
        let wanted = dotted_access(text);
        let leads_here = spellings
            .iter()
            .any(|spell| starts_with_steps(&spell(self), &wanted));
        leads_here.then(|| wanted.split_terminator('.').count())
    }

    pub(crate) fn steps(
        &self,
    ) -> impl DoubleEndedIterator<Item = &OwnedSegment> + ExactSizeIterator {
        self.0.iter()
    }

    pub(crate) fn push_front(&mut self, segment: OwnedSegment) {
        self.0.push_front(segment);
    }

    pub(crate) fn push(&mut self, segment: OwnedSegment) {
        self.0.push_back(segment);
    }

    pub(crate) fn last(&self) -> Option<&OwnedSegment> {
        self.0.back()
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn truncate(&mut self, depth: usize) {
        self.0.truncate(depth);
    }

    pub(crate) fn pop(&mut self) {
        self.0.pop_back();
    }

    /// Runs `visit` with `segments` added to the path.
    pub(crate) fn with<R>(
        &mut self,
        segments: impl IntoIterator<Item = OwnedSegment>,
        visit: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let depth = self.0.len();
        self.0.extend(segments);
        let result = visit(self);
        self.0.truncate(depth);
        result
    }

    /// The path after `root`, with long keys cut and the middle of a deep path left out.
    pub(crate) fn brief<'a>(&'a self, root: &'a str) -> impl Display + 'a {
        const KEPT_AT_EACH_END: usize = 8;
        display(move |f| {
            f.write_str(&brief(root))?;
            let hidden = KEPT_AT_EACH_END..self.0.len().saturating_sub(KEPT_AT_EACH_END);
            for (position, segment) in self.0.iter().enumerate() {
                if !hidden.contains(&position) {
                    f.write_str(&brief(segment.access(position == 0 && root.is_empty())))?;
                } else if position == hidden.start {
                    f.write_str("…")?;
                }
            }
            Ok(())
        })
    }
}

/// `toys[3].features["size"]` as `toys.3.features.size`.
fn dotted_access(text: &str) -> String {
    text.replace('[', ".")
        .replace([']', '"'], "")
        .trim_start_matches('.')
        .to_owned()
}

/// Whether one dotted path starts with another. A `*` in either stands for any one step.
fn starts_with_steps(path: &str, start: &str) -> bool {
    if start.is_empty() {
        return true;
    }
    let mut steps = path.split('.');
    start.split('.').all(|wanted| {
        steps
            .next()
            .is_some_and(|step| step == wanted || step == "*" || wanted == "*")
    })
}

impl OwnedSegment {
    /// A field that has the same name in files.
    pub(crate) fn field(name: impl Into<Name>) -> Self {
        let name = name.into();
        Self::Field {
            stored: Some(name.clone()),
            name,
        }
    }

    fn access(&self, first: bool) -> impl Display + '_ {
        display(move |f| match self {
            Self::Field { name, .. } => write!(f, "{}{name}", if first { "" } else { "." }),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Key(key) => write!(f, "[{}]", key.as_ref()),
            Self::Every => f.write_str("[*]"),
        })
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut segments = self.0.iter().enumerate();
        segments.try_for_each(|(position, segment)| write!(f, "{}", segment.access(position == 0)))
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{self}`")
    }
}
