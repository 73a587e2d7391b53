//! Filter chains and graphs: parsing their text, checking it against the filters' declarations, and planning.

mod ends;
mod error;
mod lacking;
mod link;
mod plan;
mod quoting;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod unknown;
mod wiring;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::error::{ChainError, shorten};
pub use self::link::Link;
pub use self::plan::Fixed;
use self::quoting::Token;
pub use self::quoting::quote;
use self::syntax::ParsedFilter;
pub use self::template::{BLANK, fill_blanks};
pub use self::unknown::find_filter;
pub use self::wiring::{FIRST_MOVIE, Media, Node, Pad, Source, Wiring, stream_specifier};
use crate::assets::read_text;
use crate::error::{did_you_mean, usage};
use crate::filters::{self, Filter};
use crate::param::{FileUse, reject};

/// A graph of filters, with checked options. An empty one passes frames unchanged.
///
/// It prints as text that parses back to the same chain.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// The video filters, in the order in which they were written.
    pub links: Vec<Link>,
    pub wiring: Wiring,
    /// The chain's original text, which errors quote.
    text: String,
}

impl Chain {
    /// Reads FFmpeg's syntax for filter graphs. Every error is a usage error.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_among(text, &filters::ALL)
    }

    fn parse_among(text: &str, known: &[&'static Filter]) -> Result<Self> {
        syntax::check_text(text).map_err(usage)?;
        let (wiring, links) = bind(text, known).map_err(|error| error.in_text(text))?;
        let chain = Self { links, wiring, text: text.to_owned() };
        if chain.inputs(Media::Video).is_empty() {
            return Err(usage("no filter of the graph takes an input's video"));
        }
        if chain.outputs(Media::Video).is_empty() {
            return Err(usage(
                "the graph has no video output: its last filter must not be `nullsink`",
            ));
        }
        Ok(chain)
    }

    /// The text that it was parsed from.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The files that the chain reads.
    pub fn files(&self) -> Vec<PathBuf> {
        self.named_files().chain(self.indirect_files().filter(|path| path.exists())).collect()
    }

    /// The files whose change can alter the chain. They include those that a kernel does not find.
    pub fn watched_files(&self) -> Vec<PathBuf> {
        self.named_files().chain(self.indirect_files()).collect()
    }

    fn named_files(&self) -> impl Iterator<Item = PathBuf> {
        self.links.iter().flat_map(|link| link.args.files(FileUse::Read))
    }

    fn indirect_files(&self) -> impl Iterator<Item = PathBuf> {
        self.links.iter().flat_map(|link| (link.filter.indirect_files)(&link.args))
    }

    /// The files that the chain writes.
    pub fn written_files(&self) -> Vec<PathBuf> {
        self.links.iter().flat_map(|link| link.args.files(FileUse::Written)).collect()
    }

    pub fn has_users_kernel(&self) -> bool {
        self.links.iter().any(|link| filters::runs_users_kernel(link.filter))
    }

    pub fn hides(&self) -> bool {
        self.links.iter().any(|link| link.filter.hides)
    }

    /// Refuses a filter that follows boxes, for a caller whose frames never have any.
    pub fn refuse_boxes(&self) -> Result<()> {
        let follows =
            |link: &Link| link.text_of("roi").is_some_and(|labels| labels.trim() != "none");
        let reason = "these frames carry no boxes, so it would hide nothing. Use `clstream launch`, with a \
            detector before `clfilter`.";
        let found = self.links.iter().position(|link| link.filter.hides && follows(link));
        found.map_or(Ok(()), |index| Err(self.locate(index, reject("roi", reason))))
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

    /// As [`with_options`](Self::with_options), but it returns a chain, whose filters keep the contents
    /// of their files.
    pub fn edited(&self, instance: &str, changes: &[impl AsRef<str>]) -> Result<Self> {
        let mut edited = Self::parse(&self.with_options(instance, changes)?)?;
        for (new, old) in edited.links.iter_mut().zip(&self.links) {
            new.args.kept = old.args.kept.fork();
        }
        Ok(edited)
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
        let nodes = &self.wiring.nodes;
        let follows = |(index, node): (usize, &Node)| {
            let before =
                index.checked_sub(1).map_or(Source::Input { number: 0, track: 0 }, |node| {
                    Source::Node { node, pad: 0 }
                });
            node.link.is_some()
                && node.outputs.len() == 1
                && node.inputs.iter().map(|it| it.source).eq([before])
        };
        // A plain row of filters needs no labels.
        let is_row = nodes.iter().enumerate().all(follows);
        let labels = |pads: &[Pad]| -> String {
            let names = pads.iter().filter_map(|pad| pad.label.as_ref().filter(|_| !is_row));
            names.map(|name| format!("[{}]", quoting::quote_once(name, "]"))).collect()
        };
        for (index, node) in nodes.iter().enumerate() {
            let separator = if node.is_chained || is_row { "," } else { ";" };
            let filter = node.link.map_or(node.text.clone(), |link| self.links[link].to_string());
            let separator = if index == 0 { "" } else { separator };
            write!(f, "{separator}{}{filter}{}", labels(&node.inputs), labels(&node.outputs))?;
        }
        Ok(())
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

fn bind(text: &str, known: &[&'static Filter]) -> Result<(Wiring, Vec<Link>), ChainError> {
    let mut parsed = syntax::parse(text)?;
    add_subtitle_sources(&mut parsed.filters)?;
    let (wiring, mut links) = Wiring::new(&parsed.filters, known)?;
    if let Some(flags) = &parsed.scaler_flags {
        apply_scaler_flags(&mut links, flags)?;
    }
    Ok((wiring, links))
}

/// Gives each label such as `[0:s:1]` a `sub2video` that writes it, unless some filter does.
fn add_subtitle_sources(filters: &mut Vec<ParsedFilter>) -> Result<(), ChainError> {
    let labels = Vec::from_iter(filters.iter().flat_map(|it| it.inputs.clone()));
    for label in labels {
        let (input, track) = match *Vec::from_iter(label.name.split(':')) {
            [input, "s"] => (input.parse::<u8>(), Ok(0u8)),
            [input, "s", track] => (input.parse(), track.parse()),
            _ => continue,
        };
        let is_written = filters.iter().flat_map(|it| &it.outputs).any(|it| it.name == label.name);
        if let (Ok(input), Ok(track), false) = (input, track, is_written) {
            let mut source =
                syntax::parse(&format!("sub2video=input={input}:si={track}"))?.filters.remove(0);
            source.options.iter_mut().for_each(|option| option.value.span = label.span.clone());
            filters.push(ParsedFilter { span: label.span.clone(), outputs: vec![label], ..source });
        }
    }
    Ok(())
}

/// Applies a leading `sws_flags=` to each `scale` that does not choose its own algorithm.
fn apply_scaler_flags(links: &mut [Link], flags: &Token) -> Result<(), ChainError> {
    let scales = links.iter_mut().filter(|link| link.filter.name == "scale");
    scales
        .filter(|link| !link.is_given("flags") && !link.is_given("algo"))
        .try_for_each(|link| link.bind_value("flags", flags))
}
