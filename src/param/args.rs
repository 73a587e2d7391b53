//! The checked values of one filter's options, and the error that blames one of them.

use std::any::Any;
use std::fmt;
use std::path::PathBuf;

use super::declaration::Value;
use super::{AnyParam, FileUse, Param};

/// The values of one filter's options. Every one has been checked, so reading cannot fail.
#[derive(Clone)]
pub struct Args {
    declared: Vec<Arg>,
    extra: Vec<(String, String)>,
}

#[derive(Clone)]
struct Arg {
    param: &'static dyn AnyParam,
    /// What the user wrote, unquoted. `None` leaves the default.
    text: Option<String>,
    /// `None` when the default is not a value: the option has none.
    value: Option<Value>,
}

impl Args {
    /// Every option at its default.
    pub fn new(params: &[&'static dyn AnyParam]) -> Self {
        let arg = |&param| Arg { param, text: None, value: default_of(param) };
        Self { declared: params.iter().map(arg).collect(), extra: Vec::new() }
    }

    /// Gives an option a value, or says why not. A name that is not declared joins
    /// [`extra`](Self::extra).
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), String> {
        if let Some(arg) = self.declared.iter_mut().find(|arg| arg.param.name() == name) {
            arg.value = Some(arg.param.parse(text)?);
            arg.text = Some(text.to_owned());
        } else {
            self.extra.retain(|(key, _)| key != name);
            self.extra.push((name.to_owned(), text.to_owned()));
        }
        Ok(())
    }

    /// The value given, else the default.
    ///
    /// Options are matched by name, so twins can share code: the default and range are those in
    /// the list of the filter that the user named, and one twin's integer can be read as the
    /// other's float. An option that the list lacks has `param`'s own default. Read an option that
    /// has no default with [`given`](Self::given).
    pub fn get<T: Clone + Send + Sync>(&self, param: &Param<T>) -> T {
        let declared = self.find(param.name()).and_then(Arg::read);
        declared
            .or_else(|| cast(&default_of(param)?))
            .unwrap_or_else(|| panic!("option `{}` has no default", param.name()))
    }

    /// The value, if the user gave one.
    pub fn given<T: Clone + Send + Sync>(&self, param: &Param<T>) -> Option<T> {
        self.find(param.name()).filter(|arg| arg.text.is_some())?.read()
    }

    /// The named options that the filter does not declare, if it has `open_options`.
    /// [`number`](super::number) evaluates their text.
    pub fn extra(&self) -> &[(String, String)] {
        &self.extra
    }

    /// The name and text of each option that the user gave.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let declared = self.declared.iter();
        let declared = declared.filter_map(|arg| Some((arg.param.name(), arg.text.as_deref()?)));
        declared.chain(self.extra.iter().map(|(name, text)| (name.as_str(), text.as_str())))
    }

    pub fn files(&self, file_use: FileUse) -> impl Iterator<Item = PathBuf> {
        let args = self.declared.iter().filter(move |arg| arg.param.file_use() == Some(file_use));
        args.filter_map(|arg| arg.read::<Option<PathBuf>>()?)
    }

    fn find(&self, name: &str) -> Option<&Arg> {
        self.declared.iter().find(|arg| arg.param.name() == name)
    }
}

impl Arg {
    fn read<T: Clone + 'static>(&self) -> Option<T> {
        let value = cast(self.value.as_ref().filter(|_| self.param.is_supported())?);
        Some(value.unwrap_or_else(|| panic!("option `{}` has another type", self.param.name())))
    }
}

fn default_of(param: &dyn AnyParam) -> Option<Value> {
    param.parse(&param.default_text()).ok()
}

fn cast<T: Clone + 'static>(value: &Value) -> Option<T> {
    value.downcast_ref().cloned().or_else(|| {
        let widened = *value.downcast_ref::<i64>()? as f64;
        (&widened as &dyn Any).downcast_ref().cloned()
    })
}

impl PartialEq for Args {
    fn eq(&self, other: &Self) -> bool {
        self.texts().eq(other.texts())
    }
}

impl fmt::Debug for Args {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.texts()).finish()
    }
}

/// A filter's refusal of one option's value.
#[derive(Debug)]
pub struct Rejection {
    pub option: String,
    pub reason: String,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "option `{}`: {}", self.option, self.reason)
    }
}

impl std::error::Error for Rejection {}

/// The error by which a filter's plan blames an option. The chain adds the filter, the place and
/// the value.
pub fn reject(option: &str, reason: impl fmt::Display) -> anyhow::Error {
    Rejection { option: option.to_owned(), reason: format!("{reason:#}") }.into()
}
