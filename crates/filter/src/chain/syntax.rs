//! Splits a graph's text into filters, with their labels and options. Names are not looked up here.

use std::ops::Range;

use super::error::ChainError;
use super::quoting::{ARGUMENTS_END, ChainScanner, NAME_END, SourceChar, Token};

pub(super) const MAX_BYTES: usize = 64 << 10;
const MAX_FILTERS: usize = 256;

#[derive(Default)]
pub(super) struct ParsedChain {
    /// The value of a leading `sws_flags=...;`.
    pub scaler_flags: Option<Token>,
    pub filters: Vec<ParsedFilter>,
}

pub(super) struct ParsedFilter {
    pub name: String,
    pub instance: Option<String>,
    pub span: Range<usize>,
    pub options: Vec<ParsedOption>,
    /// The name and the options, as they were written.
    pub text: String,
    pub inputs: Vec<Label>,
    pub outputs: Vec<Label>,
    /// Whether a `,` joins it to the filter before.
    pub is_chained: bool,
}

#[derive(Clone)]
pub(super) struct Label {
    pub name: String,
    pub span: Range<usize>,
}

pub(super) struct ParsedOption {
    pub key: Option<Token>,
    pub value: Token,
}

/// Rejects text that is over the size limit, or that has a NUL and so cannot be a GStreamer
/// property.
pub(super) fn check_text(text: &str) -> Result<(), String> {
    if text.len() > MAX_BYTES {
        Err(format!("the chain is {} bytes long, past the limit of 64 KiB", text.len()))
    } else if text.contains('\0') {
        Err("the chain contains a NUL character: it must be UTF-8 text".to_owned())
    } else {
        Ok(())
    }
}

pub(super) fn parse(text: &str) -> Result<ParsedChain, ChainError> {
    let chars: Vec<_> =
        text.char_indices().map(|(offset, value)| SourceChar { offset, value }).collect();
    let mut scanner = ChainScanner::new(&chars);
    let mut chain = ParsedChain::default();
    if scanner.peek().is_none() {
        return Ok(chain);
    }
    chain.scaler_flags = scaler_flags(&mut scanner)?;
    let mut is_chained = false;
    loop {
        let filter = filter(&mut scanner, text, is_chained)?;
        if chain.filters.len() == MAX_FILTERS {
            let reason = format!("the chain is past the limit of {MAX_FILTERS} filters");
            return Err(ChainError::new(&filter.span, reason));
        }
        chain.filters.push(filter);
        let Some(separator) = filter_separator(&mut scanner)? else { return Ok(chain) };
        is_chained = separator == ',';
    }
}

fn scaler_flags(scanner: &mut ChainScanner) -> Result<Option<Token>, ChainError> {
    let mut ahead = scanner.clone();
    if ahead.key().is_none_or(|key| key.text() != "sws_flags") {
        return Ok(None);
    }
    let flags = ahead.token(ARGUMENTS_END);
    if !ahead.eat(';') {
        return Err(ChainError::new(&ahead.here(), "`sws_flags=...` must end with `;`"));
    }
    *scanner = ahead;
    Ok(Some(flags))
}

/// Reads the `,` or `;` between two filters, if another filter follows.
fn filter_separator(scanner: &mut ChainScanner) -> Result<Option<char>, ChainError> {
    let span = scanner.here();
    let separator = match scanner.next().map(|c| c.value) {
        None => return Ok(None),
        Some(separator @ (',' | ';')) => separator,
        Some(other) => {
            let reason = format!(
                "expected `,` or the end of the chain, not `{other}`. \
                 A value that contains `[` or `]` needs single quotes."
            );
            return Err(ChainError::new(&span, reason));
        }
    };
    match (scanner.peek(), separator) {
        (Some(_), _) => Ok(Some(separator)),
        (None, ';') => Ok(None),
        (None, _) => Err(ChainError::new(&span, "a filter is missing after the last `,`")),
    }
}

/// Reads the `[labels]` on one side of a filter.
fn labels(scanner: &mut ChainScanner) -> Result<Vec<Label>, ChainError> {
    let mut labels = Vec::new();
    while let (start, true) = (scanner.here(), scanner.eat('[')) {
        let token = scanner.token("]");
        if token.chars.is_empty() || !scanner.eat(']') {
            let reason = "a label is a name between `[` and `]`. \
                A value that contains `[` or `]` needs single quotes.";
            return Err(ChainError::new(&start, reason));
        }
        labels.push(Label { name: token.text(), span: token.span });
    }
    Ok(labels)
}

fn filter(
    scanner: &mut ChainScanner,
    graph: &str,
    is_chained: bool,
) -> Result<ParsedFilter, ChainError> {
    let inputs = labels(scanner)?;
    let token = scanner.token(NAME_END);
    let text = token.text();
    let (name, instance) = text.split_once('@').map_or((&*text, None), |(n, i)| (n, Some(i)));
    // A line break that is escaped, as in a pasted shell command, is not part of the name.
    let name = name.trim().to_owned();
    if name.is_empty() {
        return Err(ChainError::new(&token.span, "a filter's name is missing"));
    }
    if instance == Some("") {
        return Err(ChainError::new(&token.span, "an instance name is missing after `@`"));
    }
    let arguments = if scanner.eat('=') { scanner.token(ARGUMENTS_END) } else { Token::default() };
    let options = options(without_double_quotes(&arguments.chars));
    let (instance, span) = (instance.map(str::to_owned), token.span);
    let text = graph[span.start..span.end.max(arguments.span.end)].to_owned();
    Ok(ParsedFilter {
        name,
        instance,
        span,
        options,
        text,
        inputs,
        outputs: labels(scanner)?,
        is_chained,
    })
}

/// Removes one pair of double quotes around all of a filter's arguments. Published FFmpeg commands
/// have them and rely on the shell to remove them.
fn without_double_quotes(arguments: &[SourceChar]) -> &[SourceChar] {
    let is_quote = |c: &SourceChar| c.value == '"';
    match arguments {
        [first, inner @ .., last]
            if is_quote(first) && is_quote(last) && !inner.iter().any(is_quote) =>
        {
            inner
        }
        _ => arguments,
    }
}

fn options(arguments: &[SourceChar]) -> Vec<ParsedOption> {
    let mut scanner = ChainScanner::new(arguments);
    let mut options = Vec::new();
    while scanner.peek().is_some() {
        options.push(ParsedOption { key: scanner.key(), value: scanner.token(":") });
        scanner.eat(':');
    }
    options
}
