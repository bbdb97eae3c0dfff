//! Strings as NumPy holds them: each is padded with NULs to the length of the longest.

use std::io::{self, Write};

use extype::{DynTensor, Error, ErrorKind, Result, Tensor};

use super::super::arrays::malformed;
use super::header::{NpyElement, NpyHeader};

pub(super) fn read(header: &NpyHeader, bytes: &[u8]) -> Result<DynTensor> {
    let padded = bytes.chunks_exact(header.element.width());
    let no_memory = |error| {
        Error::new(
            ErrorKind::Limit,
            format_args!("cannot allocate the strings: {error}"),
        )
    };
    let mut strings = Vec::new();
    strings.try_reserve_exact(padded.len()).map_err(no_memory)?;
    for (index, padded) in padded.enumerate() {
        let Some(text) = decode(header.element, padded) else {
            return Err(malformed(format_args!(
                "expected Unicode text in string {index}, found other bytes"
            )));
        };
        // The many small allocations must not abort either.
        let mut owned = String::new();
        owned.try_reserve_exact(text.len()).map_err(no_memory)?;
        strings.push(owned + &text);
    }
    Tensor::from_vec(strings, &header.dims).map(DynTensor::from)
}

fn decode(element: NpyElement, padded: &[u8]) -> Option<String> {
    let len = padded
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |last| last + 1);
    if let NpyElement::Bytes(_) = element {
        return String::from_utf8(padded[..len].to_vec()).ok();
    }
    let units = &padded.as_chunks::<4>().0[..len.div_ceil(4)];
    units
        .iter()
        .map(|&unit| char::from_u32(u32::from_le_bytes(unit)))
        .collect()
}

/// The element that has room for each of the strings.
pub(super) fn element_for(strings: &[String]) -> Result<NpyElement> {
    if let Some(index) = strings.iter().position(|text| text.ends_with('\0')) {
        let message = format_args!(
            "expected no NUL at the end of string {index}, found one, which NumPy would drop"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok(NpyElement::Text(
        strings
            .iter()
            .map(|text| text.chars().count())
            .fold(1, usize::max),
    ))
}

pub(super) fn write(
    strings: &[String],
    element: NpyElement,
    to: &mut impl Write,
) -> io::Result<()> {
    let mut padded = Vec::new();
    strings.iter().try_for_each(|text| {
        padded.clear();
        padded.extend(
            text.chars()
                .flat_map(|letter| u32::from(letter).to_le_bytes()),
        );
        padded.resize(element.width(), 0);
        to.write_all(&padded)
    })
}
