//! FFmpeg's quoting, which is removed twice: once to find the filters, and once to find the options.

use std::ops::Range;

/// A character that keeps its position through unquoting, so that errors can point at it.
#[derive(Clone, Copy)]
pub(super) struct SourceChar {
    /// The byte offset in the chain's text.
    pub offset: usize,
    pub value: char,
}

/// The characters that end a filter's arguments in the first pass.
pub(super) const ARGUMENTS_END: &str = ",;[]";
pub(super) const NAME_END: &str = "=,;[]";
const SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

/// Text with one layer of quoting removed.
#[derive(Default)]
pub(super) struct Token {
    pub chars: Vec<SourceChar>,
    /// The token's byte range in the chain's text.
    pub span: Range<usize>,
}

impl Token {
    pub fn text(&self) -> String {
        self.chars.iter().map(|c| c.value).collect()
    }
}

#[derive(Clone)]
pub(super) struct ChainScanner<'a> {
    rest: &'a [SourceChar],
    /// The byte offset just after the last character that was read.
    end: usize,
}

impl<'a> ChainScanner<'a> {
    pub fn new(chars: &'a [SourceChar]) -> Self {
        Self { rest: chars, end: chars.first().map_or(0, |c| c.offset) }
    }

    /// Skips white space, and returns the next character without consuming it.
    pub fn peek(&mut self) -> Option<char> {
        while self.next_if(|c| SPACE.contains(&c)).is_some() {}
        self.rest.first().map(|c| c.value)
    }

    pub fn eat(&mut self, symbol: char) -> bool {
        self.peek() == Some(symbol) && self.next().is_some()
    }

    /// Skips white space, and returns an empty span at the next character.
    pub fn here(&mut self) -> Range<usize> {
        self.peek();
        let start = self.rest.first().map_or(self.end, |c| c.offset);
        start..start
    }

    /// Reads up to the first of `ends` that is not quoted. Unquoted space at either end is dropped.
    pub fn token(&mut self, ends: &str) -> Token {
        let mut token = Token { chars: Vec::new(), span: self.here() };
        let mut kept = 0;
        while let Some(c) = self.next_if(|c| !ends.contains(c)) {
            match c.value {
                '\\' => token.chars.push(self.next().unwrap_or(c)),
                '\'' => token.chars.extend(self.by_ref().take_while(|inner| inner.value != '\'')),
                _ => token.chars.push(c),
            }
            if !SPACE.contains(&c.value) {
                kept = token.chars.len();
                token.span.end = self.end;
            }
        }
        token.chars.truncate(kept);
        token
    }

    /// Reads `key=`, if that comes next.
    pub fn key(&mut self) -> Option<Token> {
        let mut ahead = self.clone();
        let start = ahead.here().start;
        let chars: Vec<_> = std::iter::from_fn(|| ahead.next_if(is_key_char)).collect();
        let key = Token { chars, span: start..ahead.end };
        (!key.chars.is_empty() && ahead.eat('=')).then(|| {
            *self = ahead;
            key
        })
    }

    fn next_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<SourceChar> {
        self.rest.first().filter(|c| wanted(c.value))?;
        self.next()
    }
}

impl Iterator for ChainScanner<'_> {
    type Item = SourceChar;

    fn next(&mut self) -> Option<SourceChar> {
        let &next = self.rest.split_off_first()?;
        self.end = next.offset + next.value.len_utf8();
        Some(next)
    }
}

pub(super) fn is_key_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_/.".contains(c)
}

/// Quotes any text, such as a path, so that a chain reads it back as one option value.
pub fn quote(value: &str) -> String {
    let mut escaped = String::new();
    for (offset, c) in value.char_indices() {
        let at_an_end = offset == 0 || offset + c.len_utf8() == value.len();
        if "\\':=\"".contains(c) || (at_an_end && SPACE.contains(&c)) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    quote_once(&escaped, ARGUMENTS_END)
}

/// Adds one layer of quoting if `text` needs it. This is the inverse of [`ChainScanner::token`].
pub(super) fn quote_once(text: &str, ends: &str) -> String {
    let is_special = |c| "\\'".contains(c) || ends.contains(c);
    if text.contains(is_special) || text.trim_matches(SPACE) != text {
        format!("'{}'", text.replace('\'', r"'\''"))
    } else {
        text.to_owned()
    }
}
