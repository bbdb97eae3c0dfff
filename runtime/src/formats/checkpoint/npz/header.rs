//! The header of an array: `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }`.

// The npy crates parse any Python literal, by recursion, and a header needs only three flat
// members.

use std::io::Read;

use extype::{DType, Error, ErrorKind, MAX_RANK, Result};

use super::super::arrays::{NUMPY_CODES, element_count, malformed, unreadable};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// The elements start at a multiple of this.
pub(super) const ALIGNMENT: usize = 64;

/// The most that version 1 can hold. Only a structured dtype needs more.
const LONGEST: usize = u16::MAX as usize;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum NpyElement {
    Number(DType),
    /// This many UTF-32 characters, padded with NULs.
    Text(usize),
    /// This many bytes, padded with NULs.
    Bytes(usize),
}

pub(super) struct NpyHeader {
    pub(super) element: NpyElement,
    pub(super) is_big_endian: bool,
    pub(super) is_fortran: bool,
    pub(super) dims: Vec<usize>,
    /// The bytes before the elements.
    pub(super) len: u64,
}

/// A header, or words for an array that cannot be read.
pub(super) type ParsedHeader = Result<NpyHeader, String>;

impl NpyElement {
    pub(super) fn dtype(self) -> DType {
        if let Self::Number(dtype) = self {
            dtype
        } else {
            DType::String
        }
    }

    pub(super) fn width(self) -> usize {
        match self {
            Self::Number(dtype) => dtype.size_in_bytes().unwrap_or_default(),
            Self::Text(len) => len.saturating_mul(4),
            Self::Bytes(len) => len,
        }
    }

    fn named(code: &str) -> Result<Self, String> {
        // A width of 0 would let a few bytes claim any number of strings. NumPy gives empty strings
        // 1.
        let len = |kind| code.strip_prefix(kind)?.parse().ok().filter(|&len| len > 0);
        let number = NUMPY_CODES
            .iter()
            .find(|(known, _)| *known == code)
            .map(|&(_, dtype)| Self::Number(dtype));
        let element = number
            .or(len('U').map(Self::Text))
            .or(len('S').map(Self::Bytes));
        element.ok_or_else(|| match code {
            "O" => "an object array, which is a pickle and is never run".into(),
            "V2" => {
                "an array of raw bytes, as NumPy saves bfloat16; save it with `.astype('float32')`"
                    .into()
            }
            _ => format!("an array of NumPy's dtype `{code:.20}`"),
        })
    }
}

/// Reads the header of an array that has `size` bytes in all, and holds it to that size.
pub(super) fn read(from: &mut dyn Read, size: u64) -> Result<ParsedHeader> {
    let mut bytes = vec![0; MAGIC.len() + 2];
    from.read_exact(&mut bytes).map_err(unreadable)?;
    let length_width = match bytes.strip_prefix(MAGIC) {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        Some([major, minor]) => {
            return Err(malformed(format_args!(
                "expected .npy version 1, 2 or 3, found {major}.{minor}"
            )));
        }
        _ => return Err(malformed("expected a NumPy array, found other bytes")),
    };
    let mut length = [0; 4];
    from.read_exact(&mut length[..length_width])
        .map_err(unreadable)?;
    bytes.extend(&length[..length_width]);
    let text_start = bytes.len();
    let length = u32::from_le_bytes(length) as usize;
    if length > LONGEST {
        return Err(malformed(format_args!(
            "expected a header of at most {LONGEST} bytes, found {length}"
        )));
    }
    bytes.resize(text_start + length, 0);
    from.read_exact(&mut bytes[text_start..])
        .map_err(unreadable)?;

    let text = String::from_utf8_lossy(&bytes[text_start..]);
    let Some(members) = HeaderParser(&text).members() else {
        let start = format!("{:.80}", text.trim());
        return Err(malformed(format_args!(
            "expected `descr`, `fortran_order` and `shape`, found {start:?}"
        )));
    };
    let HeaderMembers::Plain {
        descr,
        is_fortran,
        dims,
    } = members
    else {
        return Ok(Err("a structured array".into()));
    };
    let element = match NpyElement::named(descr.trim_start_matches(['<', '>', '|', '='])) {
        Ok(element) => element,
        Err(what) => return Ok(Err(what)),
    };
    let expected = bytes.len() as u128 + element_count(&dims)? as u128 * element.width() as u128;
    if expected != u128::from(size) {
        let cause = if expected > size.into() {
            "the array is truncated: "
        } else {
            ""
        };
        return Err(malformed(format_args!(
            "{cause}expected {expected} bytes for {descr:.20}{dims:?}, found {size}"
        )));
    }
    Ok(Ok(NpyHeader {
        element,
        is_big_endian: descr.starts_with('>'),
        is_fortran: is_fortran && dims.len() > 1,
        dims,
        len: bytes.len() as u64,
    }))
}

enum HeaderMembers<'a> {
    Plain {
        descr: &'a str,
        is_fortran: bool,
        dims: Vec<usize>,
    },
    Structured,
}

/// What is left of the text. Each method gives `None` where that is not as expected.
struct HeaderParser<'a>(&'a str);

impl<'a> HeaderParser<'a> {
    fn members(mut self) -> Option<HeaderMembers<'a>> {
        let mut descr = None;
        let mut is_fortran = None;
        let mut dims = None;
        self.require("{")?;
        while !self.eat("}") {
            let key = self.string()?;
            self.require(":")?;
            match key {
                "descr" if self.eat("[") => return Some(HeaderMembers::Structured),
                "descr" if descr.is_none() => descr = Some(self.string()?),
                "fortran_order" if is_fortran.is_none() => is_fortran = Some(self.flag()?),
                "shape" if dims.is_none() => dims = Some(self.sizes()?),
                _ => return None,
            }
            self.eat(",");
        }
        self.0.trim().is_empty().then_some(HeaderMembers::Plain {
            descr: descr?,
            is_fortran: is_fortran?,
            dims: dims?,
        })
    }

    fn require(&mut self, token: &str) -> Option<()> {
        self.0 = self.0.trim_start().strip_prefix(token)?;
        Some(())
    }

    /// Passes over the token, if it is next.
    fn eat(&mut self, token: &str) -> bool {
        self.require(token).is_some()
    }

    fn string(&mut self) -> Option<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote))?;
        let (text, rest) = self.0.split_once(quote)?;
        self.0 = rest;
        Some(text)
    }

    fn flag(&mut self) -> Option<bool> {
        if self.eat("True") {
            Some(true)
        } else {
            self.eat("False").then_some(false)
        }
    }

    fn sizes(&mut self) -> Option<Vec<usize>> {
        self.require("(")?;
        let (inside, rest) = self.0.split_once(')')?;
        self.0 = rest;
        // Python 2 wrote `3L`.
        let size = |text: &str| text.trim().trim_end_matches('L').parse().ok();
        inside
            .trim()
            .split_terminator(',')
            .take(MAX_RANK + 1)
            .map(size)
            .collect()
    }
}

/// NumPy's code for a dtype. That of strings still lacks their length.
pub(super) fn code_of(dtype: DType) -> Result<&'static str> {
    let number = NUMPY_CODES
        .iter()
        .find(|(_, known)| *known == dtype)
        .map(|(code, _)| *code);
    number
        .or((dtype == DType::String).then_some("U"))
        .ok_or_else(|| {
            let message =
                format_args!("expected a dtype that NumPy has, found {dtype}; cast it to f32");
            Error::new(ErrorKind::Unsupported, message)
        })
}

/// All the bytes before the elements, in version 1.
pub(super) fn write(element: NpyElement, dims: &[usize]) -> Result<Vec<u8>> {
    let code = code_of(element.dtype())?;
    let descr = match element {
        NpyElement::Text(len) => format!("<{code}{len}"),
        _ if element.width() == 1 => format!("|{code}"),
        _ => format!("<{code}"),
    };
    let sizes: String = dims.iter().map(|size| format!("{size}, ")).collect();
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({sizes}), }}");
    let start = MAGIC.len() + 4;
    let length = (start + text.len() + 1).next_multiple_of(ALIGNMENT) - start;
    let padded = format!("{text:0$}\n", length - 1);
    Ok([
        MAGIC,
        &[1, 0],
        &(length as u16).to_le_bytes(),
        padded.as_bytes(),
    ]
    .concat())
}
