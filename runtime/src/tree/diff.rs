//! Where two values differ.

use std::fmt::{self, Display};

use super::closeness::{Deviation, Tolerance};
use super::elements::values_position;
use crate::base::path::Path;
use crate::base::scalar::StaticRef;
use crate::field::{Field, LeafRef, Mapping, Node, Order, Step};
use crate::spec::{TensorShape, TensorSpec};
use crate::tensor::{DynTensor, show_dims, unravel};

/// One place where two values differ, as [`tree::diff`](diff) finds it. It displays on one line.
#[derive(Clone, PartialEq)]
pub struct Difference {
    path: Path,
    kind: DifferenceKind,
    message: String,
    first_index: Option<Vec<usize>>,
    /// The two elements at that index.
    first_elements: Option<[String; 2]>,
    largest_error: Option<f64>,
}

/// What differs at the path of a [`Difference`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DifferenceKind {
    /// A length, a key, a variant, `None` and `Some`, or a tensor's row splits or coordinates.
    Structure,
    /// A static value.
    Static,
    /// A tensor's dtype.
    DType,
    /// A tensor's dims, or a shape field.
    Shape,
    /// A tensor's elements.
    Elements,
    /// A foreign tensor could not be copied to the host, so its elements were not compared.
    Unreadable,
}

impl Difference {
    /// Where the values differ.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What differs.
    pub fn kind(&self) -> DifferenceKind {
        self.kind
    }

    /// The first element that differs, by its index on each axis.
    pub fn first_index(&self) -> Option<&[usize]> {
        self.first_index.as_deref()
    }

    /// The largest distance between two numbers that differ. It is NaN if one of them is.
    pub fn largest_error(&self) -> Option<f64> {
        self.largest_error
    }
}

#[cfg(feature = "testing")]
impl Difference {
    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn first_elements(&self) -> Option<&[String; 2]> {
        self.first_elements.as_ref()
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.brief(""))?;
        }
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.kind)
    }
}

/// Each place where two values differ, in the order of leaves. As for `==`, NaN differs from NaN.
///
/// ```
/// use extype::{Tensor, tree};
///
/// let a = (Tensor::from([1.0f32, 2.0, 3.0]), "en".to_string());
/// let b = (Tensor::from([1.0f32, 2.5, 4.0]), "fr".to_string());
/// let lines: Vec<String> = tree::diff(&a, &b).iter().map(|found| found.to_string()).collect();
/// assert_eq!(lines[0], "0: 2 of 3 elements differ, first at [1]: 2.0 vs 2.5; largest error 1.0");
/// assert_eq!(lines[1], r#"1: "en" vs "fr""#);
/// ```
pub fn diff<T: Field>(a: &T, b: &T) -> Vec<Difference> {
    differences(a.__node(), b.__node(), Tolerance::EXACT, usize::MAX)
}

/// Whether two values are equal but for numbers with `|a - b| <= atol + rtol * |b|`.
///
/// That holds for floats, static ones too. The integers of a tensor get `atol` alone. Structure, other statics,
/// dtypes, dims, bools, strings, row splits and coordinates must be equal. NaN is close to nothing,
/// and an infinity only to itself.
pub fn allclose<T: Field>(a: &T, b: &T, rtol: f64, atol: f64) -> bool {
    differences(
        a.__node(),
        b.__node(),
        Tolerance {
            rtol,
            atol,
            for_integers: true,
            nans_are_equal: false,
        },
        1,
    )
    .is_empty()
}

pub(crate) fn differences(
    a: Node<'_>,
    b: Node<'_>,
    tolerance: Tolerance,
    limit: usize,
) -> Vec<Difference> {
    let mut walk = DiffWalk {
        tolerance,
        limit,
        found: Vec::new(),
    };
    walk.nodes(&mut Path::default(), a, b);
    walk.found
}

struct DiffWalk {
    tolerance: Tolerance,
    /// The walk ends once it has found this many.
    limit: usize,
    found: Vec<Difference>,
}

impl DiffWalk {
    fn report(&mut self, path: &Path, kind: DifferenceKind, message: String) {
        self.found.push(Difference {
            path: path.clone(),
            kind,
            message,
            first_index: None,
            first_elements: None,
            largest_error: None,
        });
    }

    fn versus(&mut self, path: &Path, kind: DifferenceKind, a: impl Display, b: impl Display) {
        self.report(path, kind, format!("{a} vs {b}"));
    }

    fn child(&mut self, path: &mut Path, step: Step<'_>, a: Node<'_>, b: Node<'_>) {
        if self.found.len() < self.limit {
            path.with(step.segment(), |path| self.nodes(path, a, b));
        }
    }

    fn nodes(&mut self, path: &mut Path, a: Node<'_>, b: Node<'_>) {
        let kind = match (a, b) {
            (Node::Leaf(a), Node::Leaf(b)) => return self.leaves(path, a, b),
            (Node::Static(_, a), Node::Static(_, b)) if self.are_close(a, b) => return,
            (Node::Static(..), _) => DifferenceKind::Static,
            (Node::Shape(a), Node::Shape(b)) if a == b => return,
            (Node::Shape(_), _) => DifferenceKind::Shape,
            (Node::Record(a), Node::Record(b)) if a.variant == b.variant => {
                return (0..a.fields().len())
                    .for_each(|at| self.child(path, Step::Field(a, at), a.field(at), b.field(at)));
            }
            (Node::Sequence(ours), Node::Sequence(theirs)) => {
                if ours.count() != theirs.count() {
                    self.versus(path, DifferenceKind::Structure, a.title(), b.title());
                }
                let shared = 0..ours.count().min(theirs.count());
                return shared.for_each(|at| {
                    self.child(path, Step::Index(at), ours.item(at), theirs.item(at))
                });
            }
            (Node::Map(a), Node::Map(b)) => return self.maps(path, a, b),
            (Node::Option(Some(a)), Node::Option(Some(b))) => {
                return self.nodes(path, a.__node(), b.__node());
            }
            (Node::Option(None), Node::Option(None)) => return,
            _ => DifferenceKind::Structure,
        };
        self.versus(path, kind, a.title(), b.title());
    }

    fn are_close(&self, a: StaticRef<'_>, b: StaticRef<'_>) -> bool {
        match (a, b) {
            (StaticRef::F32(a), StaticRef::F32(b)) => self.tolerance.admits(a.into(), b.into()),
            (StaticRef::F64(a), StaticRef::F64(b)) => self.tolerance.admits(a, b),
            _ => a.equals_as_value(&b),
        }
    }

    fn maps(&mut self, path: &mut Path, a: &dyn Mapping, b: &dyn Mapping) {
        let mut theirs = b.entries().into_iter().peekable();
        let lone = |walk: &mut Self, path: &mut Path, key, side| {
            let message = format!("only the {side} value has this key");
            path.with(Step::Key(key).segment(), |path| {
                walk.report(path, DifferenceKind::Structure, message)
            });
        };
        let Ok(()) = a.try_each::<std::convert::Infallible>(Order::ByKey, |key, ours| {
            while let Some((earlier, _)) = theirs.next_if(|entry| entry.0 < key) {
                lone(self, path, earlier, "second");
            }
            match theirs.next_if(|entry| entry.0 == key) {
                Some((_, other)) => self.child(path, Step::Key(key), ours, other),
                None => lone(self, path, key, "first"),
            }
            Ok(())
        });
        theirs.for_each(|(key, _)| lone(self, path, key, "second"));
    }

    fn leaves(&mut self, path: &mut Path, a: LeafRef<'_>, b: LeafRef<'_>) {
        let (before, dims) = (self.found.len(), [a.dims(), b.dims()]);
        if a.dtype() != b.dtype() {
            self.versus(
                path,
                DifferenceKind::DType,
                format_args!("dtype {}", a.dtype()),
                b.dtype(),
            );
        }
        if *dims[0] != *dims[1] {
            let [a, b] = dims.map(|dims| TensorShape::of_dims(&dims));
            self.versus(path, DifferenceKind::Shape, format_args!("dims {a}"), b);
        }
        if self.found.len() > before {
            return;
        }
        if let (Some(a), Some(b)) = (a.host, b.host) {
            return self.tensors(path, DifferenceKind::Elements, a, b);
        }
        if let (Some(a), Some(b)) = (a.any.lent(), b.any.lent()) {
            return self.tensors(path, DifferenceKind::Elements, &a, &b);
        }
        let (ours, theirs) = match (a.parts(), b.parts()) {
            (Ok(ours), Ok(theirs)) => (ours, theirs),
            (Err(error), _) | (_, Err(error)) => {
                return self.report(path, DifferenceKind::Unreadable, error.to_string());
            }
        };
        // Values are paired only if their row splits or coordinates agree, so those go first.
        let (names, values) = (
            a.layout().parts(&TensorSpec::any()),
            values_position(a.layout()),
        );
        for at in (0..names.len()).filter(|&at| at != values).chain([values]) {
            let kind = if at == values {
                DifferenceKind::Elements
            } else {
                DifferenceKind::Structure
            };
            path.with(names[at].0.iter().cloned(), |path| {
                self.tensors(path, kind, &ours[at], &theirs[at])
            });
            if self.found.len() > before {
                return;
            }
        }
    }

    fn tensors(&mut self, path: &Path, kind: DifferenceKind, a: &DynTensor, b: &DynTensor) {
        if a.dims() != b.dims() {
            return self.versus(
                path,
                kind,
                format_args!("dims {}", show_dims(a.dims())),
                show_dims(b.dims()),
            );
        }
        let tolerance = if kind == DifferenceKind::Elements {
            self.tolerance
        } else {
            Tolerance::EXACT
        };
        if tolerance.admits_floats(a, b) {
            return;
        }
        let Deviation {
            count,
            first,
            largest,
        } = Deviation::of(a, b, tolerance);
        if count == 0 {
            return;
        }
        let index = unravel(first, a.dims());
        let message = format!(
            "{count} of {} elements differ, first at {}: {} vs {}{}",
            a.len(),
            show_dims(&index),
            a.show_element(first),
            b.show_element(first),
            largest.map_or_else(String::new, |error| format!("; largest error {error:?}")),
        );
        self.found.push(Difference {
            path: path.clone(),
            kind,
            message,
            first_index: Some(index),
            first_elements: Some([a, b].map(|side| side.show_element(first))),
            largest_error: largest,
        });
    }
}
