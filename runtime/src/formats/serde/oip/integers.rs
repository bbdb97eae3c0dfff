//! Token ids, read ahead of the parser.
//!
//! serde_json takes four times as long over an array of integers as the loop here, even if it only
//! skips it. So such arrays are cut out of a request before it is parsed:
//!
//! ```text
//! {"name": "ids", "data": [7, 8]}   becomes   {"name": "ids", "data": []}   and   the tensor [7, 8]
//! ```
//!
//! This accepts nothing that the parser would refuse, and leaves every fault for the parser to name.

use extype::Tensor;

const KEY: &str = r#""data""#;

/// No number of so few digits overflows an `i64`.
const MOST_DIGITS: usize = 18;

/// The text with each `data` emptied, and what each held. `None` unless all are integers, flat or in rows.
pub fn lift(json: &str) -> Option<(String, Vec<Tensor<i64>>)> {
    let mut emptied = String::new();
    let mut tensors = Vec::new();
    let mut rest = json;
    while let Some((before, after)) = rest.split_once(KEY) {
        emptied.extend([before, KEY]);
        rest = after;
        // Before one of these, it is a name and no key.
        if !after.starts_with([',', '}']) {
            let array = after.strip_prefix(':')?.trim_start_matches(' ');
            let (tensor, left) = parse_tensor(array.as_bytes())?;
            tensors.push(tensor);
            emptied.push_str(":[]");
            rest = &after[after.len() - left.len()..];
        }
    }
    if tensors.is_empty() {
        return None;
    }
    emptied.push_str(rest);
    // With escapes, a string could hold what looks like the key, or the key be spelled otherwise.
    (!emptied.contains('\\')).then_some((emptied, tensors))
}

/// The tensor at the start, and the text after it.
fn parse_tensor(text: &[u8]) -> Option<(Tensor<i64>, &[u8])> {
    let mut items = Vec::new();
    if !text.starts_with(b"[[") {
        let (_, rest) = parse_row(text, &mut items)?;
        return Some((items.into(), rest));
    }
    let mut width = None;
    let (rows, rest) = parse_array(text, |row| {
        let (length, rest) = parse_row(row, &mut items)?;
        (*width.get_or_insert(length) == length).then_some(rest)
    })?;
    Some((Tensor::from_vec(items, [rows, width?]).ok()?, rest))
}

fn parse_row<'a>(text: &'a [u8], items: &mut Vec<i64>) -> Option<(usize, &'a [u8])> {
    parse_array(text, |item| {
        let (integer, rest) = parse_integer(item)?;
        items.push(integer);
        Some(rest)
    })
}

/// The length of the array at the start, and the text after it. `parse_item` gives the text after an item.
#[inline]
fn parse_array<'a>(
    text: &'a [u8],
    mut parse_item: impl FnMut(&'a [u8]) -> Option<&'a [u8]>,
) -> Option<(usize, &'a [u8])> {
    let mut text = text.strip_prefix(b"[")?;
    let mut length = 1;
    loop {
        text = match parse_item(text)? {
            [b',', b' ', rest @ ..] | [b',', rest @ ..] => rest,
            [b']', rest @ ..] => return Some((length, rest)),
            _ => return None,
        };
        length += 1;
    }
}

/// The integer at the start, and the text after it.
#[inline]
fn parse_integer(text: &[u8]) -> Option<(i64, &[u8])> {
    let (sign, digits) = match text {
        [b'0', rest @ ..] => return Some((0, rest)),
        [b'1'..=b'9', ..] => (1, text),
        [b'-', b'1'..=b'9', ..] => (-1, &text[1..]),
        _ => return None,
    };
    let mut magnitude = 0;
    let mut count = 0;
    while count < MOST_DIGITS
        && let Some(digit @ b'0'..=b'9') = digits.get(count)
    {
        magnitude = magnitude * 10 + i64::from(digit - b'0');
        count += 1;
    }
    Some((sign * magnitude, &digits[count..]))
}
