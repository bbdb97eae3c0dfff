//! A shape as the items between its brackets, which is how it is written, printed and stored.

use std::fmt;

use super::{Axes, Dim, TensorShape};
use crate::base::error::{Result, bail};
use crate::base::text::{Name, brief, display, list};

/// One item of a [`TensorShape`], as it is written between the brackets.
///
/// ```
/// use extype::reflect::Axis;
/// use extype::{TensorShape, shape};
///
/// let shape = shape![batch @ .., 3];
/// let axes = Axis::list(&shape);
/// assert_eq!(axes, [Axis::Rest { name: Some("batch") }, Axis::One { size: Some(3), name: None }]);
/// assert_eq!(Axis::join(axes)?, shape);
/// # Ok::<(), extype::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Axis<'a> {
    /// One axis.
    One {
        /// Its size, if that is fixed.
        size: Option<usize>,
        /// Its dim name.
        name: Option<&'a str>,
    },
    /// The `..`, which stands for any number of axes.
    Rest {
        /// The name of the group.
        name: Option<&'a str>,
    },
}

impl<'a> Axis<'a> {
    /// The items of a shape, in order.
    pub fn list(shape: &'a TensorShape) -> Vec<Self> {
        let one = |index| Self::One {
            size: shape.size(index),
            name: shape.name(index).map(Name::as_str),
        };
        let mut axes: Vec<Self> = (0..shape.len()).map(one).collect();
        if let Some(position) = shape.rest() {
            axes.insert(
                position,
                Self::Rest {
                    name: shape.rest_name().map(Name::as_str),
                },
            );
        }
        axes
    }

    /// The shape that has these items.
    ///
    /// # Errors
    ///
    /// For an empty name, a second `..`, or more than [`MAX_RANK`](crate::MAX_RANK) axes.
    pub fn join(items: impl IntoIterator<Item = Self>) -> Result<TensorShape> {
        let mut axes = Axes::default();
        for item in items {
            match item {
                Self::One { name: Some(""), .. } | Self::Rest { name: Some("") } => {
                    bail!(Shape, "expected a dim name, found \"\"")
                }
                Self::One { size, name } => axes.dims.push(Dim {
                    size,
                    name: name.map(Name::new),
                }),
                Self::Rest { .. } if axes.rest.is_some() => {
                    bail!(Shape, "expected one `..`, found two")
                }
                Self::Rest { name } => {
                    axes.rest = Some(axes.dims.len());
                    axes.rest_name = name.map(Name::new);
                }
            }
        }
        axes.try_finish()
    }
}

/// The body of `shape!`.
pub fn build_shape(items: &[Axis<'_>]) -> TensorShape {
    Axis::join(items.iter().copied()).expect("the macro has checked the items")
}

impl fmt::Display for TensorShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A label may hold anything, and a spec prints on one line.
        let label = |name: &str| brief(name.escape_debug());
        let show = |item| {
            display(move |f| match item {
                Axis::One { size, name } => match (name.map(label), size) {
                    (Some(name), Some(size)) => write!(f, "{name} = {size}"),
                    (Some(name), None) => f.write_str(&name),
                    (None, Some(size)) => write!(f, "{size}"),
                    (None, None) => f.write_str("_"),
                },
                Axis::Rest { name: Some(name) } => write!(f, "{} @ ..", label(name)),
                Axis::Rest { name: None } => f.write_str(".."),
            })
        };
        write!(f, "[{}]", list(Axis::list(self).into_iter().map(show)))
    }
}

impl fmt::Debug for TensorShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
