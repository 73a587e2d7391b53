//! One filter of a chain, with its options checked against the filter's declaration.

use std::fmt;
use std::ops::Range;

use super::Media;
use super::error::{ChainError, shorten};
use super::quoting::{NAME_END, Token, is_key_char, quote, quote_once};
use super::syntax::{ParsedFilter, ParsedOption};
use super::unknown::syntax_hint;
use crate::error::did_you_mean;
use crate::filters::{Filter, Pads};
use crate::param::{AnyParam, Args, Expr, Param, Rejection};

/// The option that every filter has.
const ENABLE: Param<Expr> =
    Param::expr("enable", "Whether the filter is on", "1", &["t", "n", "w", "h", "pos"]);

#[derive(Clone)]
pub struct Link {
    pub filter: &'static Filter,
    /// The name after `@`.
    pub instance: Option<String>,
    pub args: Args,
    /// The `enable=` expression, which may use `t`, `n`, `w`, `h` and `pos`.
    pub enable: Option<Expr>,
    input_labels: usize,
    /// Where the filter's name is in the chain's text.
    span: Range<usize>,
    /// The span of each value in the chain's text, with its option's declared name. If an option
    /// was given more than once, the last entry counts.
    value_spans: Vec<(String, Range<usize>)>,
}

impl Link {
    pub(super) fn bind(filter: &'static Filter, parsed: &ParsedFilter) -> Result<Self, ChainError> {
        let mut link = Self {
            filter,
            instance: parsed.instance.clone(),
            args: Args::new(filter.params),
            enable: None,
            input_labels: parsed.inputs.len(),
            span: parsed.span.clone(),
            value_spans: Vec::new(),
        };
        let mut after_named = false;
        for (index, ParsedOption { key, value }) in parsed.options.iter().enumerate() {
            after_named |= key.is_some();
            let name = match key {
                Some(key) => {
                    link.option_named(&key.text()).map_err(|e| ChainError::new(&key.span, e))
                }
                None => link.option_at(index, after_named, value),
            };
            let name = name?;
            // Elsewhere the last value counts, as in FFmpeg. Here that could leave a region showing.
            if link.filter.hides && link.value_spans.iter().any(|(given, _)| *given == name) {
                let advice = if ["regions", "roi"].contains(&&*name) {
                    "Put `|` between regions."
                } else {
                    "Give it once."
                };
                let reason = format!("`{name}` is given twice. {advice}");
                return Err(ChainError::new(&value.span, reason));
            }
            link.bind_value(&name, value)?;
        }
        Ok(link)
    }

    pub(super) fn bind_value(&mut self, name: &str, value: &Token) -> Result<(), ChainError> {
        let text = value.text();
        self.value_spans.push((name.to_owned(), value.span.clone()));
        self.set(name, &text).map_err(|e| ChainError::new(&value.span, e + syntax_hint(&text)))
    }

    /// Sets the option whose declared name is `name`.
    pub(super) fn set(&mut self, name: &str, text: &str) -> Result<(), String> {
        let outcome = if name == ENABLE.name() {
            let mut args = Args::new(&[&ENABLE]);
            args.set(name, text).map(|()| self.enable = args.given(&ENABLE))
        } else {
            self.args.set(name, text)
        };
        outcome.map_err(|reason| self.value_error(name, text, &reason))
    }

    /// The filter's declared options, and `enable`.
    pub fn options(&self) -> impl Iterator<Item = &'static dyn AnyParam> + use<> {
        self.filter.params.iter().copied().chain([&ENABLE as &dyn AnyParam])
    }

    /// The value of the option with this declared name, as it was given or else as its default.
    pub fn text_of(&self, name: &str) -> Option<String> {
        let given = self.texts().find(|(given, _)| *given == name).map(|(_, text)| text.to_owned());
        given.or_else(|| Some(self.options().find(|it| it.name() == name)?.default_text()))
    }

    /// The declared name of the option that the user calls `key`.
    pub(super) fn option_named(&self, key: &str) -> Result<String, String> {
        if let Some(param) = self.options().find(|param| param.names().contains(&key)) {
            return Ok(param.name().to_owned());
        }
        if self.filter.open_options && !key.is_empty() && key.chars().all(is_key_char) {
            return Ok(key.to_owned());
        }
        let hint = did_you_mean(key, self.options().flat_map(|param| param.names()));
        let (title, key) = (self.title(), shorten(key));
        Err(format!("{title}: there is no option `{key}`.{hint} {}", self.list_options()))
    }

    fn option_at(
        &self,
        index: usize,
        after_named: bool,
        value: &Token,
    ) -> Result<String, ChainError> {
        let problem = match self.filter.params.get(index) {
            _ if after_named => "follows a named option, so it needs a name too",
            Some(param) => return Ok(param.name().to_owned()),
            None => "is one too many",
        };
        let (title, text, options) = (self.title(), shorten(&value.text()), self.list_options());
        Err(ChainError::new(
            &value.span,
            format!("{title}: the value `{text}` {problem}. {options}"),
        ))
    }

    /// The kind of each input pad, and of each output pad.
    pub(super) fn pads(&self) -> [Vec<Media>; 2] {
        let Pads { inputs, outputs, video, audio } = self.filter.pads(&self.args);
        let inputs = if self.filter.open_inputs { inputs.max(self.input_labels) } else { inputs };
        let group = [vec![Media::Video; video], vec![Media::Audio; audio]].concat();
        [group.repeat(inputs), group.repeat(outputs)]
    }

    pub(super) fn is_given(&self, name: &str) -> bool {
        self.texts().any(|(given, _)| given == name)
    }

    /// Points an error from this filter's plan at the value of the option that it rejects, or else
    /// at the filter's name.
    pub(super) fn locate_error(&self, error: &anyhow::Error) -> ChainError {
        let Some(Rejection { option, reason }) = error.downcast_ref() else {
            return ChainError::new(&self.span, format!("{}: {error:#}", self.title()));
        };
        let span = self.value_spans.iter().rfind(|(name, _)| name == option);
        let message = match self.texts().find(|(name, _)| name == option) {
            Some((name, text)) => self.value_error(name, text, reason),
            None => format!("{}: option `{option}`: {reason}", self.title()),
        };
        ChainError::new(span.map_or(&self.span, |(_, span)| span), message)
    }

    /// The filter as messages name it: `name` or `name@instance`.
    pub fn title(&self) -> String {
        match &self.instance {
            Some(instance) => format!("{}@{instance}", self.filter.name),
            None => self.filter.name.to_owned(),
        }
    }

    /// Whether `instance` is this filter's `INSTANCE` or `name@INSTANCE`.
    pub fn matches_instance(&self, instance: &str) -> bool {
        self.instance.as_ref().is_some_and(|own| own == instance || self.title() == instance)
    }

    fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.args.texts().chain(self.enable.iter().map(|enable| (ENABLE.name(), enable.text())))
    }

    fn value_error(&self, name: &str, text: &str, reason: &str) -> String {
        format!("{}: `{name}={}`: {reason}", self.title(), shorten(text))
    }

    fn list_options(&self) -> String {
        let supported = self.filter.params.iter().filter(|param| param.is_supported());
        match supported.map(|param| param.name()).collect::<Vec<_>>().as_slice() {
            [] => "It has no options of its own.".to_owned(),
            names => format!("Its options are `{}`.", names.join("`, `")),
        }
    }
}

/// Links are equal when they do the same work, wherever they are in their chains.
impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        self.title() == other.title() && self.args == other.args && self.enable == other.enable
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote_once(&self.title(), NAME_END))?;
        self.texts().enumerate().try_for_each(|(index, (name, text))| {
            write!(f, "{}{name}={}", if index == 0 { '=' } else { ':' }, quote(text))
        })
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
