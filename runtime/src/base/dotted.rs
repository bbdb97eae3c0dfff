//! Dotted keys, such as `layers.0.weight`, and patterns of them.

/// Whether `key` is `path` or lies below it.
pub(crate) fn is_under(key: &str, path: &str) -> bool {
    key.strip_prefix(path)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// [`is_under`], where the empty prefix holds every key.
pub(crate) fn is_within(key: &str, prefix: &str) -> bool {
    prefix.is_empty() || is_under(key, prefix)
}

/// The empty key has no segments.
fn segments(key: &str) -> impl Iterator<Item = &str> + Clone {
    (!key.is_empty())
        .then(|| key.split('.'))
        .into_iter()
        .flatten()
}

/// In a pattern, `*` stands for one segment and `**` for any number.
pub(crate) fn matches(pattern: &str, key: &str) -> bool {
    let mut wanted = segments(pattern);
    let mut found = segments(key);
    // Where both stood after the last `**`. On a mismatch, that `**` takes one more segment.
    let mut retry = None;
    loop {
        let next = wanted.next();
        if next == Some("**") {
            retry = Some((wanted.clone(), found.clone()));
            continue;
        }
        match (next, found.next()) {
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == "*" || wanted == found => {}
            _ => {
                let Some((after_stars, rest)) = &mut retry else {
                    return false;
                };
                if rest.next().is_none() {
                    return false;
                }
                wanted = after_stars.clone();
                found = rest.clone();
            }
        }
    }
}

/// The `*` and `**` of a pattern, in order.
pub(crate) fn wildcards(pattern: &str) -> impl Iterator<Item = &str> {
    segments(pattern).filter(|segment| matches!(*segment, "*" | "**"))
}

/// What each wildcard stands for, with a dot before each segment. A `**` takes as few as it can.
pub(crate) fn captures(pattern: &str, key: &str) -> Option<Vec<String>> {
    if !matches(pattern, key) {
        return None;
    }
    let [wanted, found] = [pattern, key].map(|text| Vec::from_iter(segments(text)));
    let (mut rest, mut captured) = (&found[..], Vec::new());
    for (index, &segment) in wanted.iter().enumerate() {
        let fits =
            |&count: &usize| matches(&wanted[index + 1..].join("."), &rest[count..].join("."));
        let count = if segment == "**" {
            (0..=rest.len()).find(fits)?
        } else {
            1
        };
        let (taken, after) = rest.split_at_checked(count)?;
        if matches!(segment, "*" | "**") {
            captured.push(taken.iter().flat_map(|segment| [".", segment]).collect());
        }
        rest = after;
    }
    Some(captured)
}

/// The key that has these [`captures`].
pub(crate) fn fill(pattern: &str, captures: &[String]) -> String {
    let mut captures = captures.iter();
    let mut key = String::new();
    for segment in segments(pattern) {
        match segment {
            "*" | "**" => key.extend(captures.next().map(String::as_str)),
            name => key.extend([".", name]),
        }
    }
    key.get(1..).unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_is_one_segment_and_two_are_any_number() {
        let cases = [
            ("a.*.c", "a.b.c", true),
            ("a.*.c", "a.c", false),
            ("a.*", "a.b.c", false),
            ("a*", "ab", false),
            ("**.c", "c", true),
            ("**.c", "a.c.b.c", true),
            ("**.c", "a.c.b", false),
            ("a.**", "a", true),
            ("a.**", "ab.c", false),
            ("**.a.*.**.z", "a.a.a.z", true),
            ("**.a.*.**.z", "b.a.z", false),
            ("**", "", true),
            ("*", "", false),
        ];
        for (pattern, key, expected) in cases {
            assert_eq!(matches(pattern, key), expected, "{pattern} on {key}");
        }
    }
}
