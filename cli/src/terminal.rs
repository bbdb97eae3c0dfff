//! Text for people: nothing from a file may steer their terminal.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Control characters, and those that break a line or turn its direction.
pub fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with escapes in place of what is unsafe.
pub fn printable(text: impl Display) -> String {
    let mut line = String::new();
    for letter in text.to_string().chars() {
        if is_unsafe(letter) {
            line.extend(letter.escape_default());
        } else {
            line.push(letter);
        }
    }
    line
}

/// A key as a column shows it. That of a file's only tensor may be empty.
pub fn label(key: &str) -> &str {
    if key.is_empty() { "\"\"" } else { key }
}

/// A value of the metadata, which may be a whole configuration. `inspect --json` has it whole.
pub fn shortened(text: &str) -> String {
    const LONGEST: usize = 200;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

pub fn warn(message: impl Display) {
    // If this stream is closed too, there is no one left to tell.
    let _ = writeln!(io::stderr(), "extype: {}", printable(message));
}

/// A bar over the sum of these sizes in bytes. It is drawn only on a terminal, and leaves nothing behind.
pub fn progress(sizes: impl Iterator<Item = u64>) -> ProgressBar {
    let style = ProgressStyle::with_template(
        "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
    );
    ProgressBar::new(sizes.fold(0, u64::saturating_add))
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}

/// `1234567` as `1,234,567`.
pub fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

pub fn counted(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        grouped(count),
        if count == 1 { "" } else { "s" }
    )
}

pub fn bytes(count: u64) -> String {
    indicatif::DecimalBytes(count).to_string()
}

/// A float with five digits.
pub fn rounded(number: f64) -> String {
    let short: f64 = format!("{number:.4e}").parse().unwrap_or(number);
    format!("{short:?}")
}

/// Rows of cells in aligned columns. Those at the positions `numeric` are set to the right.
pub fn table(rows: Vec<Vec<String>>, numeric: &[usize]) -> String {
    /// One long cell should not push a whole column off the screen.
    const WIDEST: usize = 72;
    let rows: Vec<Vec<String>> = rows
        .iter()
        .map(|row| row.iter().map(printable).collect())
        .collect();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().min(WIDEST).max(*width);
        }
    }
    let mut text = String::new();
    for row in rows {
        let mut line = String::new();
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            line += &match numeric.contains(&column) {
                true => format!("{cell:>width$}  "),
                false => format!("{cell:width$}  "),
            };
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}
