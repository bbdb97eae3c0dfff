//! The quantised types of GGML, which store each row as blocks of a fixed size.

use super::{element_count, show_dims};
use crate::base::error::{Result, bail};

/// The number in a GGUF file, the name, and the elements and bytes of one block.
const ALL: [(u32, &str, usize, usize); 25] = [
    (2, "Q4_0", 32, 18),
    (3, "Q4_1", 32, 20),
    (6, "Q5_0", 32, 22),
    (7, "Q5_1", 32, 24),
    (8, "Q8_0", 32, 34),
    (10, "Q2_K", 256, 84),
    (11, "Q3_K", 256, 110),
    (12, "Q4_K", 256, 144),
    (13, "Q5_K", 256, 176),
    (14, "Q6_K", 256, 210),
    (15, "Q8_K", 256, 292),
    (16, "IQ2_XXS", 256, 66),
    (17, "IQ2_XS", 256, 74),
    (18, "IQ3_XXS", 256, 98),
    (19, "IQ1_S", 256, 50),
    (20, "IQ4_NL", 32, 18),
    (21, "IQ3_S", 256, 110),
    (22, "IQ2_S", 256, 82),
    (23, "IQ4_XS", 256, 136),
    (29, "IQ1_M", 256, 56),
    (34, "TQ1_0", 256, 54),
    (35, "TQ2_0", 256, 66),
    (39, "MXFP4", 32, 17),
    (40, "NVFP4", 64, 36),
    (41, "Q1_0", 128, 18),
];

pub(crate) struct BlockType {
    pub(crate) name: &'static str,
    elements: usize,
    bytes: usize,
}

impl BlockType {
    pub(crate) fn with_id(id: u32) -> Option<Self> {
        let &(_, name, elements, bytes) = ALL.iter().find(|row| row.0 == id)?;
        Some(Self {
            name,
            elements,
            bytes,
        })
    }

    pub(crate) fn byte_count(&self, dims: &[usize]) -> Result<usize> {
        let Self {
            name,
            elements,
            bytes,
        } = *self;
        if !dims.last().is_some_and(|row| row.is_multiple_of(elements)) {
            bail!(
                Shape,
                "expected rows of whole {name} blocks, of {elements} elements each, found shape {}",
                show_dims(dims)
            );
        }
        Ok((element_count(dims)? / elements).saturating_mul(bytes))
    }
}
