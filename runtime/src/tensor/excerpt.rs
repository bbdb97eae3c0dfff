//! Printing a tensor's elements by axis, with the middle of long axes left out.

use std::fmt::{self, Display, Write};

use super::{DimVec, DynTensor, Output, Tensor};
use crate::base::dtype::{DType, Element, with_element};
use crate::base::text::brief;

/// A tensor of at most this many elements is printed whole.
const MOST_WHOLE: usize = 1000;
/// Of a longer axis, this many positions are kept at each end.
const AT_EACH_END: usize = 3;
const LINE_WIDTH: usize = 80;

/// A copy of the elements that are printed.
#[derive(Clone)]
pub(crate) struct Excerpt {
    /// `None` if there is no memory for them.
    kept: Option<DynTensor>,
    whole_dims: DimVec,
}

/// The positions to print of an axis of this size.
pub(crate) fn kept_positions(size: usize, is_cut: bool) -> impl Iterator<Item = usize> + Clone {
    let head = if is_cut && size > 2 * AT_EACH_END {
        AT_EACH_END
    } else {
        size
    };
    (0..head).chain(size.saturating_sub(AT_EACH_END).max(head)..size)
}

pub(crate) fn is_too_long_to_print(elements: usize) -> bool {
    elements > MOST_WHOLE
}

impl Excerpt {
    pub(crate) fn of(tensor: &DynTensor) -> Self {
        let whole_dims = tensor.dim_vec().clone();
        if !is_too_long_to_print(tensor.len()) {
            return Self {
                kept: Some(tensor.clone()),
                whole_dims,
            };
        }
        let mut positions = vec![0];
        for &size in tensor.dims() {
            let within =
                |start: usize| kept_positions(size, true).map(move |index| start * size + index);
            positions = positions.into_iter().flat_map(within).collect();
        }
        let dims = DimVec::from_fn(whole_dims.len(), |axis| {
            kept_positions(whole_dims[axis], true).count()
        });
        let kept = Output::new(tensor.dtype(), dims).and_then(|mut output| {
            output.copy_runs(tensor, 1, positions.into_iter());
            output.finish()
        });
        Self {
            kept: kept.ok(),
            whole_dims,
        }
    }

    /// Writes the part that has the axes from `axis` on, whose elements are `texts`.
    fn write_part(
        &self,
        f: &mut fmt::Formatter<'_>,
        dims: &[usize],
        axis: usize,
        texts: &[String],
    ) -> fmt::Result {
        let Some(&size) = dims.get(axis) else {
            return f.write_str(&texts[0]);
        };
        let inner_axes = dims.len() - axis - 1;
        let on_a_line =
            (LINE_WIDTH.saturating_sub(axis + 1) / (texts[0].chars().count() + 2)).max(1);
        let mut parts = Vec::from_iter(texts.chunks(texts.len() / size).map(Some));
        if size < self.whole_dims[axis] {
            parts.insert(AT_EACH_END, None);
        }
        f.write_char('[')?;
        for (position, part) in parts.into_iter().enumerate() {
            match inner_axes
                .min(2)
                .max(usize::from(position % on_a_line == 0))
            {
                _ if position == 0 => {}
                0 => f.write_str(", ")?,
                lines => write!(f, ",{}{}", "\n".repeat(lines), " ".repeat(axis + 1))?,
            }
            match part {
                Some(part) => self.write_part(f, dims, axis + 1, part)?,
                None => f.write_str("...")?,
            }
        }
        f.write_char(']')
    }
}

impl Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kept = self.kept.as_ref().ok_or(fmt::Error)?;
        if kept.is_empty() {
            return f.write_str("[]");
        }
        let precision = f.precision().filter(|_| kept.dtype().is_float());
        let mut texts: Vec<String> = with_element!(kept.dtype(), T => {
            kept.elements::<T>().unwrap_or_default().iter().map(|element| show(element, precision)).collect()
        });
        let width = texts
            .iter()
            .map(|text| text.chars().count())
            .max()
            .unwrap_or(0);
        texts
            .iter_mut()
            .for_each(|text| *text = format!("{text:>width$}"));
        self.write_part(f, kept.dims(), 0, &texts)
    }
}

fn show<T: Element>(element: &T, precision: Option<usize>) -> String {
    match (
        precision,
        element.__to_number().map(|number| number.to_complex()),
    ) {
        (Some(precision), Some(number)) => format!("{:.precision$}", number.re),
        (_, Some(number)) if matches!(T::DTYPE, DType::C64 | DType::C128) => number.to_string(),
        _ => brief(format_args!("{element:?}")),
    }
}

/// The elements, laid out by axis. Past 1,000 of them, each long axis shows its first and last three positions.
/// A precision applies to floats.
///
/// ```
/// let matrix = extype::Tensor::from([[1.0, 2.5], [-30.0, 4.0]]);
/// assert_eq!(format!("{matrix:.1}"), "[[  1.0,   2.5],\n [-30.0,   4.0]]");
/// ```
impl<T: Element> Display for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_dyn().fmt(f)
    }
}

/// As for a [`Tensor`].
impl Display for DynTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Excerpt::of(self).fmt(f)
    }
}
