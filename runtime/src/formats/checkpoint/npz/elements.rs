//! The elements of an array that cannot be used as they lie.

use std::io::{self, Read, Write};

use extype::reflect::write_tensor;
use extype::{DType, DynTensor, Error, ErrorKind, Result, Tensor};

use super::super::arrays::{element_count, gather, malformed, swap_bytes, unreadable};
use super::header::{Element, Header};

/// Reads the elements, which are all that is left in `from`.
pub(super) fn read(header: &Header, from: &mut dyn Read) -> Result<DynTensor> {
    let tensor = match header.element {
        Element::Number(dtype) => {
            write_tensor(dtype, &header.dims, |bytes| fill(header, from, bytes))?
        }
        Element::Text(_) | Element::Bytes(_) => {
            let len = element_count(&header.dims)? * header.element.width();
            let padded = write_tensor(DType::U8, &[len], |bytes| fill(header, from, bytes))?;
            strings(header, padded.as_slice()?)?
        }
    };
    // An archive verifies a member's checksum on this read.
    match from.read(&mut [0]).map_err(unreadable)? {
        0 => Ok(tensor),
        _ => Err(malformed(
            "expected the bytes to end with the array, found more",
        )),
    }
}

fn fill(header: &Header, from: &mut dyn Read, bytes: &mut [u8]) -> Result<()> {
    if header.is_fortran {
        let by_column = write_tensor(DType::U8, &[bytes.len()], |all| {
            from.read_exact(all).map_err(unreadable)
        })?;
        let Header { dims, element, .. } = header;
        let strides = Vec::from_iter((0..dims.len()).map(|axis| dims[..axis].iter().product()));
        gather(
            by_column.as_slice()?,
            element.width(),
            dims,
            &strides,
            bytes,
        );
    } else {
        from.read_exact(bytes).map_err(unreadable)?;
    }
    match header.element {
        Element::Number(dtype) if header.is_big_endian => swap_bytes(bytes, dtype),
        Element::Text(_) if header.is_big_endian => swap_bytes(bytes, DType::U32),
        _ => {}
    }
    Ok(())
}

fn strings(header: &Header, bytes: &[u8]) -> Result<DynTensor> {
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

fn decode(element: Element, padded: &[u8]) -> Option<String> {
    let len = padded
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |last| last + 1);
    if let Element::Bytes(_) = element {
        return String::from_utf8(padded[..len].to_vec()).ok();
    }
    let units = &padded.as_chunks::<4>().0[..len.div_ceil(4)];
    units
        .iter()
        .map(|&unit| char::from_u32(u32::from_le_bytes(unit)))
        .collect()
}

/// How a tensor's elements are written. Every string gets the room of the longest.
pub(super) fn element_of(tensor: &DynTensor) -> Result<Element> {
    let Ok(strings) = tensor.as_slice::<String>() else {
        return Ok(Element::Number(tensor.dtype()));
    };
    if let Some(index) = strings.iter().position(|text| text.ends_with('\0')) {
        let message = format_args!(
            "expected no NUL at the end of string {index}, found one, which NumPy would drop"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok(Element::Text(
        strings
            .iter()
            .map(|text| text.chars().count())
            .fold(1, usize::max),
    ))
}

pub(super) fn write(tensor: &DynTensor, element: Element, to: &mut impl Write) -> io::Result<()> {
    let Ok(strings) = tensor.as_slice::<String>() else {
        return to.write_all(tensor.as_bytes().unwrap_or_default());
    };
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
