//! The range and the mean of a tensor.

use extype::{DType, DynTensor, Result};

use crate::elements::{by_piece, is_whole};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Number {
    Whole(i128),
    Float(f64),
}

/// NaNs are counted, and have no part in the rest.
#[derive(Clone, Copy, Default)]
pub struct Stats {
    pub min: Option<Number>,
    pub max: Option<Number>,
    pub mean: Option<f64>,
    pub nans: u64,
    count: u64,
}

impl Stats {
    /// `None` for strings and complex numbers, which have no order or no mean.
    pub fn of(tensor: &DynTensor) -> Result<Option<Self>> {
        let of_piece: fn(&DynTensor) -> Result<Self> = match tensor.dtype() {
            DType::U64 => |piece| Ok(of_integers(piece.as_slice::<u64>()?)),
            DType::F64 => |piece| Ok(of_floats(piece.as_slice::<f64>()?)),
            dtype if is_whole(dtype) => {
                |piece| Ok(of_integers(piece.cast(DType::I64)?.as_slice::<i64>()?))
            }
            dtype if dtype.is_float() => {
                |piece| Ok(of_floats(piece.cast(DType::F32)?.as_slice::<f32>()?))
            }
            _ => return Ok(None),
        };
        Ok(Some(joined(&by_piece([tensor], |piece| {
            of_piece(&piece[0])
        })?)))
    }
}

fn joined(pieces: &[Stats]) -> Stats {
    let count: u64 = pieces.iter().map(|piece| piece.count).sum();
    let shares = pieces
        .iter()
        .filter_map(|piece| Some(piece.mean? * (piece.count as f64 / count as f64)));
    Stats {
        min: pieces
            .iter()
            .filter_map(|piece| piece.min)
            .reduce(|a, b| if b < a { b } else { a }),
        max: pieces
            .iter()
            .filter_map(|piece| piece.max)
            .reduce(|a, b| if b > a { b } else { a }),
        mean: shares.reduce(|a, b| a + b),
        nans: pieces.iter().map(|piece| piece.nans).sum(),
        count,
    }
}

/// Past 2^53, neighbours would be one float.
fn of_integers(numbers: &[impl Copy + Into<i128>]) -> Stats {
    let wide = || numbers.iter().map(|&number| number.into());
    Stats {
        min: wide().min().map(Number::Whole),
        max: wide().max().map(Number::Whole),
        mean: Some(wide().sum::<i128>() as f64 / numbers.len() as f64),
        nans: 0,
        count: numbers.len() as u64,
    }
}

fn of_floats(numbers: &[impl Copy + Into<f64>]) -> Stats {
    let others = || {
        numbers
            .iter()
            .map(|&number| number.into())
            .filter(|number: &f64| !number.is_nan())
    };
    let mut min = f64::INFINITY;
    let mut max = f64::NEG_INFINITY;
    let mut sum = 0.0;
    let mut count = 0;
    for number in others() {
        min = if number < min { number } else { min };
        max = if number > max { number } else { max };
        sum += number;
        count += 1;
    }
    let nans = numbers.len() as u64 - count;
    if count == 0 {
        return Stats {
            nans,
            ..Stats::default()
        };
    }
    // The sum of large numbers can overflow where their mean does not.
    let mean = if sum.is_finite() {
        sum / count as f64
    } else {
        others().map(|x| x / count as f64).sum()
    };
    Stats {
        min: Some(Number::Float(min)),
        max: Some(Number::Float(max)),
        mean: Some(mean),
        nans,
        count,
    }
}
