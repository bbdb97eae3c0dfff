pub(super) use crate::base::dotted::matches;

/// A wider pattern that matches one of `keys`, as advice for a pattern that matches none.
pub(super) fn widened<'a>(
    pattern: &str,
    keys: impl Iterator<Item = &'a str> + Clone,
) -> Option<String> {
    let wider = [format!("{pattern}.**"), format!("**.{pattern}")];
    wider
        .into_iter()
        .find(|wider| keys.clone().any(|key| matches(wider, key)))
}
