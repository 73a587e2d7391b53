//! Substitutes users' values into a chain's text, quoted so that none of them is read as syntax.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;

use super::Chain;
use super::quoting::{NAME_END, Token, quote, quote_once};
use super::syntax::{self, ParsedFilter};

/// The placeholder for a value in a template. It is NUL because no valid chain contains one.
pub const BLANK: char = '\0';

/// Replaces the blanks of `template` with `values`, in order, and returns the chain's text.
///
/// A blank that stands for a whole filter may be replaced by a whole chain. Any other value becomes
/// part of one name or one option's value, whatever it contains and whichever quotes are around its
/// blank.
pub fn fill_blanks(template: &str, values: &[&str]) -> Result<String> {
    match values {
        [] => return Ok(template.to_owned()),
        [chain] if template.trim() == BLANK.to_string() => return Ok((*chain).to_owned()),
        _ => {}
    }
    let parsed = syntax::parse(template).map_err(|error| error.in_text(template))?;
    let offsets = template.match_indices(BLANK).map(|(offset, _)| offset);
    let blanks = Blanks(offsets.zip(values.iter().copied()).collect());
    let mut filters: Vec<_> =
        parsed.filters.iter().map(|filter| blanks.filter(filter)).collect::<Result<_>>()?;
    filters.retain(|filter| !filter.is_empty());
    let flags = parsed.scaler_flags.map(|flags| format!("sws_flags={};", blanks.value(&flags)));
    Ok(flags.unwrap_or_default() + &filters.join(","))
}

/// The values to substitute, keyed by the byte offset of their blanks in the template.
struct Blanks<'a>(BTreeMap<usize, &'a str>);

impl Blanks<'_> {
    fn filter(&self, filter: &ParsedFilter) -> Result<String> {
        let instance = filter.instance.as_ref().map(|instance| format!("@{instance}"));
        let template = filter.name.clone() + &instance.unwrap_or_default();
        let title = self.filled(&template, &filter.span);
        if template == BLANK.to_string() && filter.options.is_empty() {
            return Ok(Chain::parse(&title)?.to_string());
        }
        let mut text = quote_once(&title, NAME_END);
        for (index, option) in filter.options.iter().enumerate() {
            text.push(if index == 0 { '=' } else { ':' });
            text.extend(option.key.as_ref().map(|key| key.text() + "="));
            text += &self.value(&option.value);
        }
        Ok(text)
    }

    fn value(&self, token: &Token) -> String {
        match self.filled(&token.text(), &token.span) {
            // An empty value needs quotes, or the parser would not see it as the last positional
            // value.
            empty if empty.is_empty() => r"\'\'".to_owned(),
            value => quote(&value),
        }
    }

    fn filled(&self, text: &str, span: &Range<usize>) -> String {
        let values = self.0.range(span.clone()).map(|(_, value)| *value);
        text.split(BLANK).zip(values.chain([""])).flat_map(<[&str; 2]>::from).collect()
    }
}
