//! Errors that point at a span of the chain's text.

use std::ops::Range;

use textwrap::core::display_width;

use crate::error::usage;

/// An error quotes about this many characters of the line before its span.
const SHOWN_BEFORE: usize = 40;
/// An error quotes at most this many characters of a value, or of the line from its span onwards.
const SHOWN_AFTER: usize = 50;

pub(super) struct ChainError {
    span: Range<usize>,
    reason: String,
}

impl ChainError {
    pub fn new(span: &Range<usize>, reason: impl Into<String>) -> Self {
        Self { span: span.clone(), reason: reason.into() }
    }

    /// Makes a usage error that gives the reason, and then the line of `text` with carets under the
    /// span.
    pub fn in_text(self, text: &str) -> anyhow::Error {
        let (before, after) = text.split_at(self.span.start);
        let line = before.matches('\n').count() + 1;
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after = after.lines().next().unwrap_or_default();
        let column = before.chars().count() + 1;

        let marked = display_width(&shorten(&after[..self.span.len().min(after.len())]));
        let (before, after) = (shorten_from_start(before), shorten(after));
        let (indent, carets) = (" ".repeat(display_width(&before)), "^".repeat(marked.max(1)));
        usage(format!(
            "{}\n  at line {line}, column {column} of the chain:\n    {before}{after}\n    {indent}{carets}",
            self.reason.trim_end()
        ))
    }
}

/// Shortens `text` for an error message, and replaces its control characters with spaces.
pub(super) fn shorten(text: &str) -> String {
    match text.char_indices().nth(SHOWN_AFTER) {
        Some((cut, _)) => printable(&text[..cut]) + "...",
        None => printable(text),
    }
}

fn shorten_from_start(text: &str) -> String {
    match text.char_indices().nth_back(SHOWN_BEFORE) {
        Some((cut, _)) if cut > 0 => format!("...{}", printable(&text[cut..])),
        _ => printable(text),
    }
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
