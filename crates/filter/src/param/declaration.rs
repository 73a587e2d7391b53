//! Option declarations, and the parsing and help text that are derived from them.

use std::any::{Any, TypeId};
use std::convert::identity;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Expr, colour, values};
use crate::error::did_you_mean;

type Name = &'static str;

/// An option's value, whatever its type.
pub(super) type Value = Arc<dyn Any + Send + Sync>;

/// One option of a filter, whose value is a `T`.
pub struct Param<T: 'static> {
    name: Name,
    aliases: &'static [Name],
    help: &'static str,
    file_use: Option<FileUse>,
    kind: ParamKind<T>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileUse {
    Read,
    Written,
}

/// The kind of value that an option takes, for an interface that has types.
#[derive(Clone, Copy)]
pub enum Form {
    Float { min: f64, max: f64 },
    Integer { min: f64, max: f64 },
    Flag,
    Expression,
    Text,
}

enum ParamKind<T: 'static> {
    Number { default: f64, min: f64, max: f64, noun: Name, make: fn(f64) -> T },
    Choice { default: Name, choices: &'static [(Name, T)], numbers: Option<&'static [i64]> },
    Expression { default: Name, variables: &'static [Name], make: fn(Expr) -> T },
    Text { default: Name, allowed: Name, parse: fn(&str) -> Result<T, String> },
    Unsupported { tolerated: &'static [Name] },
}

impl<T> Param<T> {
    const fn new(name: Name, help: &'static str, kind: ParamKind<T>) -> Self {
        Self { name, aliases: &[], help, file_use: None, kind }
    }

    /// One of `choices`, given by its name or its index.
    pub const fn choice(
        name: Name,
        help: &'static str,
        default: Name,
        choices: &'static [(Name, T)],
    ) -> Self {
        Self::new(name, help, ParamKind::Choice { default, choices, numbers: None })
    }

    /// An option with its own parser. `allowed` is a noun phrase such as "a frame rate". Errors
    /// show it after the reason from `parse`, which may be empty.
    pub const fn custom(
        name: Name,
        help: &'static str,
        default: &'static str,
        allowed: &'static str,
        parse: fn(&str) -> Result<T, String>,
    ) -> Self {
        Self::new(name, help, ParamKind::Text { default, allowed, parse })
    }

    pub const fn aliases(mut self, aliases: &'static [Name]) -> Self {
        self.aliases = aliases;
        self
    }

    /// Gives each choice its number, where FFmpeg's are not 0, 1, 2...
    pub const fn numbered(mut self, list: &'static [i64]) -> Self {
        match &mut self.kind {
            ParamKind::Choice { choices, numbers, .. } if choices.len() == list.len() => {
                *numbers = Some(list);
            }
            _ => panic!("`numbered` takes one number for each choice"),
        }
        self
    }

    pub const fn name(&self) -> Name {
        self.name
    }

    /// Makes the error that a filter's plan returns to reject this option's value. The chain adds
    /// the filter's name, the value and its position in the chain's text.
    pub fn reject(&self, reason: impl fmt::Display) -> anyhow::Error {
        super::reject(self.name, reason)
    }
}

impl Param<f64> {
    pub const fn float(
        name: Name,
        help: &'static str,
        default: f64,
        range: RangeInclusive<f64>,
    ) -> Self {
        let (min, max) = (*range.start(), *range.end());
        let kind = ParamKind::Number { default, min, max, noun: "a number", make: identity };
        Self::new(name, help, kind)
    }
}

impl Param<i64> {
    /// An integer option. A fractional value is rounded half to even.
    pub const fn int(
        name: Name,
        help: &'static str,
        default: i64,
        range: RangeInclusive<i64>,
    ) -> Self {
        let kind = ParamKind::Number {
            default: default as f64,
            min: *range.start() as f64,
            max: *range.end() as f64,
            noun: "an integer",
            make: |value| value.round_ties_even() as i64,
        };
        Self::new(name, help, kind)
    }
}

impl Param<i64> {
    /// A time in nanoseconds.
    pub const fn duration(name: Name, help: &'static str, default: &'static str) -> Self {
        Self::custom(
            name,
            help,
            default,
            "a time such as `2.5`, `1:02:03` or `40ms`",
            values::duration,
        )
    }
}

impl Param<bool> {
    pub const fn flag(name: Name, help: &'static str, default: bool) -> Self {
        let default = if default { "1" } else { "0" };
        Self::custom(name, help, default, "0 or 1 (false or true)", values::flag)
    }
}

impl Param<String> {
    pub const fn text(name: Name, help: &'static str, default: &'static str) -> Self {
        Self::custom(name, help, default, "text", |text| Ok(text.to_owned()))
    }
}

impl Param<Option<PathBuf>> {
    /// A file that the filter reads. A running job watches it for changes.
    pub const fn file(name: Name, help: &'static str) -> Self {
        Self::path(name, help, FileUse::Read)
    }

    /// A file that the filter writes.
    pub const fn output_file(name: Name, help: &'static str) -> Self {
        Self::path(name, help, FileUse::Written)
    }

    const fn path(name: Name, help: &'static str, file_use: FileUse) -> Self {
        let parse = |text: &str| Ok((!text.is_empty()).then(|| PathBuf::from(text)));
        Self { file_use: Some(file_use), ..Self::custom(name, help, "", "a path", parse) }
    }
}

impl Param<Expr> {
    pub const fn expr(
        name: Name,
        help: &'static str,
        default: &'static str,
        variables: &'static [Name],
    ) -> Self {
        Self::new(name, help, ParamKind::Expression { default, variables, make: identity })
    }
}

impl Param<Vec<f64>> {
    pub const fn numbers(name: Name, help: &'static str, default: &'static str) -> Self {
        Self::custom(name, help, default, "numbers separated by spaces or `|`", values::numbers)
    }
}

impl Param<[u8; 4]> {
    /// A colour option, whose value is red, green, blue and alpha.
    pub const fn colour(name: Name, help: &'static str, default: &'static str) -> Self {
        let allowed = "a colour name, `0xRRGGBB[AA]` or `#RRGGBB[AA]`, with an optional `@alpha`";
        Self::custom(name, help, default, allowed, colour::parse)
    }
}

impl Param<()> {
    /// An FFmpeg option that we do not support. It is declared so that later options keep their
    /// positions. Giving it is an error, whose message ends with the advice in `instead`.
    pub const fn unsupported(name: Name, instead: &'static str) -> Self {
        Self::new(name, instead, ParamKind::Unsupported { tolerated: &[] })
    }

    /// Accepts these values of an unsupported option, because they ask for what the filter does
    /// anyway.
    pub const fn accepting(mut self, tolerated: &'static [Name]) -> Self {
        assert!(matches!(self.kind, ParamKind::Unsupported { .. }));
        self.kind = ParamKind::Unsupported { tolerated };
        self
    }
}

/// An option, whatever the type of its value.
pub trait AnyParam: Sync {
    fn name(&self) -> Name;

    fn other_names(&self) -> &'static [Name];

    /// What the option does or, if it is unsupported, what to do instead.
    fn help(&self) -> &'static str;

    fn is_supported(&self) -> bool;

    fn file_use(&self) -> Option<FileUse>;

    fn form(&self) -> Form;

    /// The default as a user would write it; empty when there is none.
    fn default_text(&self) -> String;

    /// The allowed values, as a noun phrase. It is empty if no value is allowed.
    fn allowed(&self) -> String;

    /// Parses a value. An error says in whole sentences what is wrong and what is allowed.
    fn parse(&self, text: &str) -> Result<Value, String>;

    fn names(&self) -> Vec<Name> {
        [&[self.name()], self.other_names()].concat()
    }
}

impl<T: Clone + Send + Sync> AnyParam for Param<T> {
    fn name(&self) -> Name {
        self.name
    }

    fn other_names(&self) -> &'static [Name] {
        self.aliases
    }

    fn help(&self) -> &'static str {
        self.help
    }

    fn is_supported(&self) -> bool {
        !matches!(self.kind, ParamKind::Unsupported { .. })
    }

    fn file_use(&self) -> Option<FileUse> {
        self.file_use
    }

    fn form(&self) -> Form {
        let is = |kind| TypeId::of::<T>() == kind;
        match self.kind {
            ParamKind::Number { min, max, .. } if is(TypeId::of::<i64>()) => {
                Form::Integer { min, max }
            }
            ParamKind::Number { min, max, .. } => Form::Float { min, max },
            ParamKind::Expression { .. } => Form::Expression,
            ParamKind::Text { .. } if is(TypeId::of::<bool>()) => Form::Flag,
            _ => Form::Text,
        }
    }

    fn default_text(&self) -> String {
        match self.kind {
            ParamKind::Number { default, .. } => default.to_string(),
            ParamKind::Choice { default, .. }
            | ParamKind::Expression { default, .. }
            | ParamKind::Text { default, .. } => default.to_owned(),
            ParamKind::Unsupported { .. } => String::new(),
        }
    }

    fn allowed(&self) -> String {
        match self.kind {
            ParamKind::Number { min, max, noun, .. } => describe_range(noun, min, max),
            ParamKind::Choice { choices, numbers, .. } => {
                let describe = |(name, number, _)| format!("`{name}` ({number})");
                numbered(choices, numbers).map(describe).collect::<Vec<_>>().join(", ")
            }
            ParamKind::Expression { variables: [], .. } => "an expression".to_owned(),
            ParamKind::Expression { variables, .. } => {
                format!("an expression of `{}`", variables.join("`, `"))
            }
            ParamKind::Text { allowed, .. } => allowed.to_owned(),
            ParamKind::Unsupported { tolerated: [] } => String::new(),
            ParamKind::Unsupported { tolerated } => format!("only `{}`", tolerated.join("` or `")),
        }
    }

    fn parse(&self, text: &str) -> Result<Value, String> {
        let value = match self.kind {
            ParamKind::Number { min, max, make, .. } => {
                values::number_in_range(text, min..=max).map(make)
            }
            ParamKind::Choice { choices, numbers, .. } => choose(text, choices, numbers),
            ParamKind::Expression { variables, make, .. } => Expr::parse(text, variables).map(make),
            ParamKind::Text { parse, .. } => parse(text),
            ParamKind::Unsupported { tolerated } => {
                if tolerated.iter().any(|value| values::same_value(value, text)) {
                    return Ok(Arc::new(()));
                }
                Err(format!(
                    "clstream does not support this FFmpeg option. {}",
                    capitalise(self.help)
                ))
            }
        };
        match value {
            Ok(value) => Ok(Arc::new(value)),
            Err(reason) => Err(explain(&reason, &self.allowed())),
        }
    }
}

fn numbered<T>(
    choices: &'static [(Name, T)],
    numbers: Option<&'static [i64]>,
) -> impl Iterator<Item = (Name, i64, &'static T)> {
    choices.iter().enumerate().map(move |(index, (name, value))| {
        (*name, numbers.map_or(index as i64, |numbers| numbers[index]), value)
    })
}

fn choose<T: Clone>(
    text: &str,
    choices: &'static [(Name, T)],
    numbers: Option<&'static [i64]>,
) -> Result<T, String> {
    let wanted = values::number(text).map(f64::round_ties_even);
    let all = || numbered(choices, numbers);
    let found = all()
        .find(|&(name, ..)| name == text)
        .or_else(|| all().find(|&(_, number, _)| wanted == Ok(number as f64)));
    found.map(|(.., value)| value.clone()).ok_or_else(|| {
        format!("there is no such choice.{}", did_you_mean(text, all().map(|(name, ..)| name)))
    })
}

/// Describes a range for help and errors. A bound as large as `INT_MAX` is left out, because FFmpeg
/// uses `INT_MAX` and `FLT_MAX` to mean "unbounded".
fn describe_range(noun: &str, min: f64, max: f64) -> String {
    let is_unbounded = |end: f64| end.abs() >= f64::from(i32::MAX);
    match (is_unbounded(min), is_unbounded(max)) {
        (false, false) => format!("{noun} from {min} to {max}"),
        (false, true) => format!("{noun} from {min} up"),
        (true, false) => format!("{noun} up to {max}"),
        (true, true) => noun.to_owned(),
    }
}

fn explain(reason: &str, allowed: &str) -> String {
    let reason = if reason.trim().is_empty() { "this is not valid" } else { reason.trim() };
    let stop = if reason.ends_with(['.', '?']) { "" } else { "." };
    match allowed {
        "" => format!("{reason}{stop}"),
        _ => format!("{reason}{stop} Allowed: {allowed}."),
    }
}

fn capitalise(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}
