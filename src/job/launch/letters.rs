//! A description as letters that know their line. A variable is one letter, so that no later step
//! can find syntax in its value.

use std::collections::BTreeMap;

use crate::chain::BLANK;
use crate::error::did_you_mean;

/// The `NAME=VALUE` arguments.
pub type Variables = BTreeMap<String, String>;

/// What is wrong with a description, and where.
#[derive(Debug)]
pub struct Fault {
    pub line: Option<usize>,
    pub reason: String,
}

impl Fault {
    pub fn at(line: usize, reason: impl ToString) -> Self {
        Self { line: Some(line), reason: reason.to_string() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Letter<'a> {
    pub line: usize,
    /// [`BLANK`] for a variable.
    pub symbol: char,
    pub variable: Option<Variable<'a>>,
}

impl Letter<'_> {
    /// Another character on the same line.
    pub fn with(self, symbol: char) -> Self {
        Self { symbol, variable: None, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Variable<'a> {
    /// Empty if what follows `${` is malformed, which is no fault in a comment.
    name: &'a str,
    value: Option<&'a str>,
}

impl<'a> Variable<'a> {
    /// Reads what follows `${`, and moves `rest` past it.
    fn read(rest: &mut &'a str, given: &'a Variables) -> Self {
        let inside = &rest[..rest.find(['}', '{', '\n']).unwrap_or(rest.len())];
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
        let Some(after) = rest[inside.len()..].strip_prefix('}').filter(|_| is_name(name)) else {
            return Self { name: "", value: None };
        };
        *rest = after;
        let value = given.get(name).map(String::as_str);
        Self { name, value: value.filter(|value| !value.is_empty()).or(default).or(value) }
    }

    pub fn value(self) -> &'a str {
        self.value.unwrap_or_default()
    }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// Finds the variables, and joins the lines that end with a backslash.
pub fn read<'a>(text: &'a str, given: &'a Variables) -> Result<Vec<Letter<'a>>, Fault> {
    let (mut letters, mut rest, mut line, mut is_escaped) = (Vec::new(), text, 1, false);
    while let Some(symbol) = rest.chars().next() {
        rest = &rest[symbol.len_utf8()..];
        let letter = Letter { line, symbol, variable: None };
        if symbol == '\\'
            && !is_escaped
            && let Some(next_line) = past_line_end(rest)
        {
            (rest, line) = (next_line, line + 1);
            continue;
        }
        match symbol {
            BLANK => return Err(Fault::at(line, "this is not text: it has a NUL character")),
            '$' if !is_escaped && rest.starts_with('{') => {
                rest = &rest[1..];
                let variable = Some(Variable::read(&mut rest, given));
                letters.push(Letter { symbol: BLANK, variable, ..letter });
            }
            _ => letters.push(letter),
        }
        line += usize::from(symbol == '\n');
        is_escaped = symbol == '\\' && !is_escaped;
    }
    Ok(letters)
}

/// The lines after this one, if only blanks are left of it.
fn past_line_end(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches([' ', '\t', '\r']);
    rest.strip_prefix('\n').or(rest.is_empty().then_some(rest))
}

/// Checks that every variable among `letters` has a value, and that every value has a variable.
pub fn check_variables<'a>(
    letters: impl Iterator<Item = Letter<'a>>,
    given: &Variables,
) -> Result<(), Fault> {
    let used: Vec<_> = letters.filter_map(|letter| Some((letter.line, letter.variable?))).collect();
    if let Some((line, _)) = used.iter().find(|(_, variable)| variable.name.is_empty()) {
        let reason =
            r"a variable is `${NAME}` or `${NAME:-default}`; for the text `${` write `\${`";
        return Err(Fault::at(*line, reason));
    }
    let names: BTreeMap<_, _> = used.iter().map(|(line, it)| (it.name, line)).collect();
    if let Some(unused) = given.keys().find(|name| !names.contains_key(name.as_str())) {
        let hint = did_you_mean(unused, names.keys().copied());
        let known = match names.into_keys().collect::<Vec<_>>().as_slice() {
            [] => "It has none.".to_owned(),
            names => format!("It has {}.", names.join(", ")),
        };
        let reason = format!("the pipeline has no variable `{unused}`.{hint} {known}");
        return Err(Fault { line: None, reason });
    }
    match used.iter().find(|(_, variable)| variable.value.is_none()) {
        Some((line, Variable { name, .. })) => {
            Err(Fault::at(*line, format!("`${{{name}}}` has no value; add {name}=VALUE")))
        }
        None => Ok(()),
    }
}

/// The text with a [`BLANK`] for each variable.
pub fn template(letters: &[Letter]) -> String {
    letters.iter().map(|letter| letter.symbol).collect()
}

/// The text with each variable's value as it is.
pub fn plain(letters: &[Letter]) -> String {
    let mut text = String::new();
    for letter in letters {
        match letter.variable {
            Some(variable) => text += variable.value(),
            None => text.push(letter.symbol),
        }
    }
    text
}

/// A cursor over letters.
#[derive(Clone, Copy)]
pub struct Scanner<'s, 'a>(pub &'s [Letter<'a>]);

impl<'s, 'a> Scanner<'s, 'a> {
    pub fn peek(&self) -> Option<char> {
        self.0.first().map(|letter| letter.symbol)
    }

    pub fn take(&mut self) -> Option<Letter<'a>> {
        self.0.split_off_first().copied()
    }

    pub fn take_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<Letter<'a>> {
        self.peek().filter(|&symbol| wanted(symbol)).and_then(|_| self.take())
    }

    pub fn take_until(&mut self, ends: impl Fn(&Letter) -> bool) -> &'s [Letter<'a>] {
        let (taken, rest) = self.0.split_at(self.0.iter().position(ends).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    /// Skips white space and comments, and gives the letter that follows them.
    pub fn skip_space(&mut self) -> Option<Letter<'a>> {
        loop {
            self.take_until(|letter| !letter.symbol.is_whitespace());
            let Some(comment) = self.take_if(|symbol| symbol == '#') else {
                return self.0.first().copied();
            };
            self.take_until(|letter| letter.line != comment.line);
        }
    }
}
