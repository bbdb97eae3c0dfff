//! Token ids, read ahead of the parser.
//!
//! serde_json takes four times as long over a flat array of integers as the loop here, even if it only
//! skips it. So such arrays are cut out of a request before it is parsed:
//!
//! ```text
//! {"name": "ids", "data": [7, 8]}   becomes   {"name": "ids", "data": []}   and   vec![7, 8]
//! ```
//!
//! This accepts nothing that the parser would refuse, and leaves every fault for the parser to name.

const KEY: &str = r#""data":"#;

/// No number of so few digits overflows an `i64`.
const MOST_DIGITS: usize = 18;

/// The text with each `data` emptied, and what each held. `None` unless all are flat arrays of integers.
pub fn lift(json: &str) -> Option<(String, Vec<Vec<i64>>)> {
    let mut emptied = String::new();
    let mut arrays = Vec::new();
    let mut rest = json;
    while let Some((before, after)) = rest.split_once(KEY) {
        let (items, after) = after.trim_start_matches(' ').strip_prefix('[')?.split_once(']')?;
        arrays.push(parse_items(items.as_bytes())?);
        emptied.extend([before, KEY, "[]"]);
        rest = after;
    }
    emptied.push_str(rest);
    // With escapes, a string could hold what looks like the key, or the key be spelled otherwise.
    (!arrays.is_empty() && !emptied.contains('\\')).then_some((emptied, arrays))
}

/// Integers with `,` or `, ` between them.
fn parse_items(mut text: &[u8]) -> Option<Vec<i64>> {
    let mut items = Vec::new();
    loop {
        let (item, rest) = parse_integer(text)?;
        items.push(item);
        text = match rest {
            [] => return Some(items),
            [b',', b' ', rest @ ..] | [b',', rest @ ..] => rest,
            _ => return None,
        };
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
