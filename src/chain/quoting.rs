//! FFmpeg's quoting, which is removed twice: once to find the filters, and once to find the options.

use std::ops::Range;

/// A character, and its byte offset in the chain's text.
pub(super) type Letter = (usize, char);

/// What ends a filter's arguments in the first pass.
pub(super) const ARGUMENTS_END: &str = ",;[]";
pub(super) const NAME_END: &str = "=,;[]";
const SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

/// Text with one layer of quoting removed.
#[derive(Default)]
pub(super) struct Token {
    pub letters: Vec<Letter>,
    /// Where it is in the chain's text.
    pub place: Range<usize>,
}

impl Token {
    pub fn text(&self) -> String {
        self.letters.iter().map(|&(_, letter)| letter).collect()
    }
}

#[derive(Clone)]
pub(super) struct Scanner<'a> {
    rest: &'a [Letter],
    /// The offset just after the last letter read.
    end: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(letters: &'a [Letter]) -> Self {
        Self { rest: letters, end: letters.first().map_or(0, |letter| letter.0) }
    }

    /// The next character that is not white space.
    pub fn peek(&mut self) -> Option<char> {
        while self.next_if(|letter| SPACE.contains(&letter)).is_some() {}
        self.rest.first().map(|letter| letter.1)
    }

    pub fn eat(&mut self, symbol: char) -> bool {
        self.peek() == Some(symbol) && self.next().is_some()
    }

    /// The place of the next character that is not white space.
    pub fn here(&mut self) -> Range<usize> {
        self.peek();
        let start = self.rest.first().map_or(self.end, |letter| letter.0);
        start..start
    }

    /// Reads up to the first of `ends` that is not quoted. Unquoted space at either end is dropped.
    pub fn token(&mut self, ends: &str) -> Token {
        let mut token = Token { letters: Vec::new(), place: self.here() };
        let mut kept = 0;
        while let Some(letter) = self.next_if(|letter| !ends.contains(letter)) {
            match letter.1 {
                '\\' => token.letters.push(self.next().unwrap_or(letter)),
                '\'' => token.letters.extend(self.by_ref().take_while(|inner| inner.1 != '\'')),
                _ => token.letters.push(letter),
            }
            if !SPACE.contains(&letter.1) {
                kept = token.letters.len();
                token.place.end = self.end;
            }
        }
        token.letters.truncate(kept);
        token
    }

    /// Reads `key=`, if that comes next.
    pub fn key(&mut self) -> Option<Token> {
        let mut ahead = self.clone();
        let start = ahead.here().start;
        let letters: Vec<_> = std::iter::from_fn(|| ahead.next_if(is_key_letter)).collect();
        let key = Token { letters, place: start..ahead.end };
        (!key.letters.is_empty() && ahead.eat('=')).then(|| {
            *self = ahead;
            key
        })
    }

    fn next_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<Letter> {
        self.rest.first().filter(|letter| wanted(letter.1))?;
        self.next()
    }
}

impl Iterator for Scanner<'_> {
    type Item = Letter;

    fn next(&mut self) -> Option<Letter> {
        let &(offset, letter) = self.rest.split_off_first()?;
        self.end = offset + letter.len_utf8();
        Some((offset, letter))
    }
}

pub(super) fn is_key_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "-_/.".contains(letter)
}

/// Writes any text, such as a path, so that a chain reads it back as one option value.
pub fn quote(value: &str) -> String {
    let mut escaped = String::new();
    for (offset, letter) in value.char_indices() {
        let at_an_end = offset == 0 || offset + letter.len_utf8() == value.len();
        if "\\':=\"".contains(letter) || (at_an_end && SPACE.contains(&letter)) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    quote_once(&escaped, ARGUMENTS_END)
}

/// The inverse of [`Scanner::token`].
pub(super) fn quote_once(text: &str, ends: &str) -> String {
    let is_special = |letter| "\\'".contains(letter) || ends.contains(letter);
    if text.contains(is_special) || text.trim_matches(SPACE) != text {
        format!("'{}'", text.replace('\'', r"'\''"))
    } else {
        text.to_owned()
    }
}
