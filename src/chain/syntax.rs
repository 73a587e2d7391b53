//! From a chain's text to the filters and options written in it. Names are not looked up here.

use std::ops::Range;

use super::fault::Fault;
use super::quoting::{ARGUMENTS_END, Letter, NAME_END, Scanner, Token};

pub(super) const MAX_BYTES: usize = 64 << 10;
const MAX_FILTERS: usize = 256;

pub(super) const ONLY_LINEAR: &str = "only linear chains are supported: each filter takes the \
    output of the one before it, and `,` joins them. To add an image, use `overlay=file=IMAGE`; \
    to branch, use a `tee` in a pipeline for `clstream launch`.";

#[derive(Default)]
pub(super) struct WrittenChain {
    /// The value of a leading `sws_flags=...;`.
    pub scaler_flags: Option<Token>,
    pub filters: Vec<WrittenFilter>,
}

pub(super) struct WrittenFilter {
    pub name: String,
    pub instance: Option<String>,
    pub place: Range<usize>,
    pub options: Vec<WrittenOption>,
}

pub(super) struct WrittenOption {
    pub key: Option<Token>,
    pub value: Token,
}

/// Refuses text that is too long to read, or that cannot be a GStreamer property.
pub(super) fn check_text(text: &str) -> Result<(), String> {
    if text.len() > MAX_BYTES {
        Err(format!("the chain is {} bytes long, past the limit of 64 KiB", text.len()))
    } else if text.contains('\0') {
        Err("the chain contains a NUL character: it must be UTF-8 text".to_owned())
    } else {
        Ok(())
    }
}

pub(super) fn parse(text: &str) -> Result<WrittenChain, Fault> {
    let letters: Vec<Letter> = text.char_indices().collect();
    let mut scanner = Scanner::new(&letters);
    let mut chain = WrittenChain::default();
    if scanner.peek().is_none() {
        return Ok(chain);
    }
    chain.scaler_flags = scaler_flags(&mut scanner)?;
    label(&mut scanner)?;
    loop {
        let filter = filter(&mut scanner)?;
        if chain.filters.len() == MAX_FILTERS {
            let reason = format!("the chain is past the limit of {MAX_FILTERS} filters");
            return Err(Fault::new(&filter.place, reason));
        }
        chain.filters.push(filter);
        if !joint(&mut scanner)? {
            return Ok(chain);
        }
    }
}

fn scaler_flags(scanner: &mut Scanner) -> Result<Option<Token>, Fault> {
    let mut ahead = scanner.clone();
    if ahead.key().is_none_or(|key| key.text() != "sws_flags") {
        return Ok(None);
    }
    let flags = ahead.token(ARGUMENTS_END);
    if !ahead.eat(';') {
        return Err(Fault::new(&ahead.here(), "`sws_flags=...` must end with `;`"));
    }
    *scanner = ahead;
    Ok(Some(flags))
}

/// Reads what lies between two filters, and tells whether another filter follows.
fn joint(scanner: &mut Scanner) -> Result<bool, Fault> {
    let output = label(scanner)?;
    let place = scanner.here();
    let separator = match scanner.next() {
        None => return Ok(false),
        Some((_, separator @ (',' | ';'))) => separator,
        Some((_, other)) => {
            let reason = format!(
                "expected `,` or the end of the chain, not `{other}`. \
                 A value that contains `[` or `]` needs single quotes."
            );
            return Err(Fault::new(&place, reason));
        }
    };
    if scanner.peek().is_none() {
        let reason = format!("a filter is missing after the last `{separator}`");
        return Err(Fault::new(&place, reason));
    }
    let input = label(scanner)?;
    if input != output || (separator == ';' && input.is_none()) {
        return Err(Fault::new(&place, ONLY_LINEAR));
    }
    Ok(true)
}

/// Reads the label on one side of a filter. A second one would be a branch.
fn label(scanner: &mut Scanner) -> Result<Option<String>, Fault> {
    let place = scanner.here();
    if !scanner.eat('[') {
        return Ok(None);
    }
    let name = scanner.token("]").text();
    if name.is_empty() || !scanner.eat(']') {
        let reason = "a label is a name between `[` and `]`. \
            A value that contains `[` or `]` needs single quotes.";
        return Err(Fault::new(&place, reason));
    }
    if scanner.peek() == Some('[') {
        return Err(Fault::new(&scanner.here(), ONLY_LINEAR));
    }
    Ok(Some(name))
}

fn filter(scanner: &mut Scanner) -> Result<WrittenFilter, Fault> {
    let token = scanner.token(NAME_END);
    let text = token.text();
    let (name, instance) = text.split_once('@').map_or((&*text, None), |(n, i)| (n, Some(i)));
    // A line break that is escaped, as in a pasted shell command, is not part of the name.
    let name = name.trim().to_owned();
    if name.is_empty() {
        return Err(Fault::new(&token.place, "a filter's name is missing"));
    }
    if instance == Some("") {
        return Err(Fault::new(&token.place, "an instance name is missing after `@`"));
    }
    let arguments = if scanner.eat('=') { scanner.token(ARGUMENTS_END) } else { Token::default() };
    let options = options(without_double_quotes(&arguments.letters));
    Ok(WrittenFilter { name, instance: instance.map(str::to_owned), place: token.place, options })
}

/// Published lines rely on a shell to remove these.
fn without_double_quotes(arguments: &[Letter]) -> &[Letter] {
    match arguments {
        [(_, '"'), inner @ .., (_, '"')] if inner.iter().all(|letter| letter.1 != '"') => inner,
        _ => arguments,
    }
}

fn options(arguments: &[Letter]) -> Vec<WrittenOption> {
    let mut scanner = Scanner::new(arguments);
    let mut options = Vec::new();
    while scanner.peek().is_some() {
        options.push(WrittenOption { key: scanner.key(), value: scanner.token(":") });
        scanner.eat(':');
    }
    options
}
