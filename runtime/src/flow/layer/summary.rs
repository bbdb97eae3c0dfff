use std::fmt::{self, Display};

use crate::base::text::{brief, display};
use crate::spec::AnySpec;

/// The output spec of each layer of a chain, from [`Layer::summary`](crate::Layer::summary).
///
/// It displays as a table:
///
/// ```text
/// #  layer    output
///    (input)  f32[batch, 4]
/// 0  Dense    f32[batch, 8]
/// 1  Dense    f32[batch, 2]
/// ```
#[derive(Clone, Debug)]
pub struct LayerSummary {
    pub(super) input: AnySpec,
    pub(super) rows: Vec<PlannedLayer>,
}

#[derive(Clone, Debug)]
pub struct PlannedLayer {
    pub(super) position: usize,
    pub(super) name: String,
    pub(super) output: AnySpec,
}

pub(super) type PlannedLayers<'a> = std::slice::Iter<'a, PlannedLayer>;

impl LayerSummary {
    /// The name and the output spec of each layer, in order.
    pub fn layers(&self) -> impl ExactSizeIterator<Item = (&str, &AnySpec)> {
        self.rows.iter().map(|row| (row.name.as_str(), &row.output))
    }
}

/// A layer in a message.
pub(super) fn place(position: usize, name: &str) -> impl Display + '_ {
    display(move |f| write!(f, "layer {position} ({})", brief(name)))
}

impl Display for LayerSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const INPUT: &str = "(input)";
        let digits = self.rows.len().saturating_sub(1).to_string().len();
        let name_widths = self.rows.iter().map(|row| brief(&row.name).chars().count());
        let width = name_widths.fold(INPUT.len(), usize::max);
        writeln!(f, "{:>digits$}  {:width$}  output", "#", "layer")?;
        write!(f, "{:digits$}  {INPUT:width$}  {}", "", self.input)?;
        self.rows.iter().try_for_each(
            |PlannedLayer {
                 position,
                 name,
                 output,
             }| {
                write!(f, "\n{position:>digits$}  {:width$}  {output}", brief(name))
            },
        )
    }
}
