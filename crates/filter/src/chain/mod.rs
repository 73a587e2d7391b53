//! Filter chains: parsing their text, checking it against the filters' declarations, and planning.

mod error;
mod link;
mod plan;
mod quoting;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod unknown;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::error::{ChainError, shorten};
pub use self::link::Link;
use self::quoting::Token;
pub use self::quoting::quote;
use self::syntax::ParsedFilter;
pub use self::template::{BLANK, fill_blanks};
pub use self::unknown::find_filter;
use crate::assets::read_text;
use crate::error::{did_you_mean, usage};
use crate::filters::{self, Filter};
use crate::param::FileUse;

/// Filters in the order that they run, with checked options. An empty chain passes frames
/// unchanged.
///
/// It prints as text that parses back to the same chain.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    pub links: Vec<Link>,
    /// The chain's original text, which errors quote.
    text: String,
}

impl Chain {
    /// Reads FFmpeg's linear `-vf` syntax. Every error is a usage error.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_among(text, filters::ALL)
    }

    fn parse_among(text: &str, known: &[&'static Filter]) -> Result<Self> {
        syntax::check_text(text).map_err(usage)?;
        let links = bind(text, known).map_err(|error| error.in_text(text))?;
        Ok(Self { links, text: text.to_owned() })
    }

    /// The files that the chain reads.
    pub fn files(&self) -> Vec<PathBuf> {
        self.links.iter().flat_map(|link| link.args.files(FileUse::Read)).collect()
    }

    /// The files that the chain writes.
    pub fn written_files(&self) -> Vec<PathBuf> {
        self.links.iter().flat_map(|link| link.args.files(FileUse::Written)).collect()
    }

    /// Turns an error from planning `links[index]` into a usage error that names the filter and
    /// points into the chain's text. A [`Rejection`](crate::param::Rejection) also shows the option
    /// and its value.
    pub fn locate(&self, index: usize, error: anyhow::Error) -> anyhow::Error {
        self.links[index].locate_error(&error).in_text(&self.text)
    }

    /// Returns this chain's text after applying the `KEY=VALUE` changes to each filter that is
    /// written as `name@instance`. The values are literal: no quoting is removed from them.
    pub fn with_options(&self, instance: &str, changes: &[impl AsRef<str>]) -> Result<String> {
        let is_target = |link: &Link| link.matches_instance(instance);
        if !self.links.iter().any(is_target) {
            return Err(self.no_such_instance(instance));
        }
        let mut changed = self.clone();
        for link in changed.links.iter_mut().filter(|link| is_target(link)) {
            for change in changes.iter().map(AsRef::as_ref) {
                let malformed = || usage(format!("`{}` is not KEY=VALUE", shorten(change)));
                let (key, value) = change.split_once('=').ok_or_else(malformed)?;
                link.option_named(key).and_then(|name| link.set(&name, value)).map_err(usage)?;
            }
        }
        let text = changed.to_string();
        syntax::check_text(&text).map_err(usage)?;
        Ok(text)
    }

    pub fn no_such_instance(&self, instance: &str) -> anyhow::Error {
        let known: Vec<_> = self.links.iter().filter_map(|link| link.instance.as_deref()).collect();
        let advice = if known.is_empty() {
            " Give a filter a name by writing it as `name@INSTANCE`.".to_owned()
        } else {
            let hint = did_you_mean(instance, known.iter().copied());
            format!("{hint} It has `{}`.", known.join("`, `"))
        };
        usage(format!("the chain has no instance `{}`.{advice}", shorten(instance)))
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.links.iter().map(Link::to_string).collect::<Vec<_>>().join(","))
    }
}

/// Reads a chain's text from a file. Comment lines become empty lines, so that errors give the
/// file's line numbers.
pub fn read_filter_file(path: &Path) -> Result<String> {
    let text = read_text(path, syntax::MAX_BYTES as u64).map_err(|e| usage(format!("{e:#}")))?;
    let lines = text.lines().map(|line| if line.trim_start().starts_with('#') { "" } else { line });
    let text = lines.collect::<Vec<_>>().join("\n");
    syntax::check_text(&text).map_err(|reason| usage(format!("{}: {reason}", path.display())))?;
    Ok(text)
}

fn bind(text: &str, known: &[&'static Filter]) -> Result<Vec<Link>, ChainError> {
    let parsed = syntax::parse(text)?;
    let bind_one = |parsed: &ParsedFilter| {
        let filter =
            find_filter(&parsed.name, known).map_err(|e| ChainError::new(&parsed.span, e))?;
        Link::bind(filter, parsed)
    };
    let mut links = parsed.filters.iter().map(bind_one).collect::<Result<Vec<_>, _>>()?;
    if let Some(flags) = &parsed.scaler_flags {
        apply_scaler_flags(&mut links, flags)?;
    }
    Ok(links)
}

/// Applies a leading `sws_flags=` to each `scale` that does not choose its own algorithm.
fn apply_scaler_flags(links: &mut [Link], flags: &Token) -> Result<(), ChainError> {
    let scales = links.iter_mut().filter(|link| link.filter.name == "scale");
    scales
        .filter(|link| !link.is_given("flags") && !link.is_given("algo"))
        .try_for_each(|link| link.bind_value("flags", flags))
}
