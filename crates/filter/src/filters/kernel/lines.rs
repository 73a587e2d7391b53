//! Splits OpenCL C into lines as the preprocessor does, and into tokens.

/// A logical line, which goes on past a newline that is escaped or inside a comment.
#[derive(Default)]
pub struct Line<'a> {
    /// As it was written, without the newline that ends it.
    pub raw: &'a str,
    /// The number of its first line in the file, from 1.
    first: usize,
    /// The text with a space for each comment. It keeps every newline, so that line numbers hold.
    code: String,
    /// As `code`, with a space for each string too.
    bare: String,
}

pub fn lines(text: &str) -> Vec<Line<'_>> {
    let (mut lines, mut start, mut at) = (Vec::new(), 0, 0);
    let mut line = Line { first: 1, ..Line::default() };
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        if first == '\n' {
            line.raw = &text[start..at];
            let next = Line { first: line.next_number(), ..Line::default() };
            lines.push(std::mem::replace(&mut line, next));
            (start, at) = (at + 1, at + 1);
            continue;
        }
        let blank = blank_length(rest);
        let piece = &rest[..blank.unwrap_or_else(|| literal_length(rest, first))];
        let is_string = first == '"';
        for (kept, is_blank) in
            [(&mut line.code, blank.is_some()), (&mut line.bare, blank.is_some() || is_string)]
        {
            if is_blank {
                kept.push(' ');
                kept.extend(piece.matches('\n'));
            } else {
                kept.push_str(piece);
            }
        }
        at += piece.len();
    }
    lines.push(Line { raw: &text[start..], ..line });
    lines
}

/// The length of the comment or the escaped newline that `text` starts with.
fn blank_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        Some(text.find('\n').unwrap_or(text.len()))
    } else if let Some(inside) = text.strip_prefix("/*") {
        Some(inside.find("*/").map_or(text.len(), |end| end + 4))
    } else {
        text.starts_with("\\\n").then_some(2)
    }
}

/// The length of the string or character literal that `text` starts with, or else of `first`.
fn literal_length(text: &str, first: char) -> usize {
    if !matches!(first, '"' | '\'') {
        return first.len_utf8();
    }
    let mut letters = text.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' => _ = letters.next(),
            '\n' => return at,
            _ if letter == first => return at + 1,
            _ => {}
        }
    }
    text.len()
}

impl Line<'_> {
    /// The number of the line on which its code starts.
    pub fn number(&self) -> usize {
        let indent = self.code.len() - self.code.trim_start().len();
        self.first + self.code[..indent].matches('\n').count()
    }

    pub fn next_number(&self) -> usize {
        self.first + self.raw.matches('\n').count() + 1
    }

    /// A directive's name, such as `include`, and the text after that.
    pub fn directive(&self) -> Option<(&str, &str)> {
        let text = self.code.trim().strip_prefix('#')?.trim_start();
        let (name, rest) = text.split_at(name_length(text));
        Some((name, rest.trim_start()))
    }

    /// The words after `#pragma clstream`. Each `=` is a word, and a string keeps its quotes.
    pub fn pragma(&self) -> Option<Vec<&str>> {
        let ("pragma", mut rest) = self.directive()? else { return None };
        let mut words = Vec::new();
        while let Some(first) = rest.chars().next() {
            let ends_word = |letter: char| letter.is_whitespace() || matches!(letter, '=' | '"');
            let length = match first {
                '=' | '"' => literal_length(rest, first),
                _ => rest.find(ends_word).unwrap_or(rest.len()),
            };
            words.push(&rest[..length]);
            rest = rest[length..].trim_start();
        }
        (words.first() == Some(&"clstream")).then(|| words.split_off(1))
    }

    /// The names, numbers and single punctuation marks outside strings, each with its line number.
    pub fn tokens(&self) -> Vec<(&str, usize)> {
        let mut tokens = Vec::new();
        for (content, number) in self.bare.lines().zip(self.first..) {
            let mut rest = content.trim_start();
            while let Some(first) = rest.chars().next() {
                let (token, after) = rest.split_at(name_length(rest).max(first.len_utf8()));
                tokens.push((token, number));
                rest = after.trim_start();
            }
        }
        tokens
    }
}

pub fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn name_length(text: &str) -> usize {
    text.find(|letter| !is_name_letter(letter)).unwrap_or(text.len())
}
