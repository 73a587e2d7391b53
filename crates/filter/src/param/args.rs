//! The checked values of one filter's options, and the error for a value that a filter rejects.

use std::any::Any;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::declaration::Value;
use super::{AnyParam, FileUse, Kept, Param};

/// The values of one filter's options. Every one has been checked, so reading cannot fail.
#[derive(Clone)]
pub struct Args {
    declared: Vec<BoundOption>,
    extra: Vec<(String, String)>,
    pub kept: Kept,
}

#[derive(Clone)]
struct BoundOption {
    param: &'static dyn AnyParam,
    /// The text that the user gave, unquoted, or `None` if the option is at its default.
    text: Option<String>,
    /// The parsed value, or `None` if the option was not given and has no default.
    value: Option<Value>,
}

impl Args {
    /// Starts with every option at its default.
    pub fn new(params: &[&'static dyn AnyParam]) -> Self {
        let arg = |&param| BoundOption { param, text: None, value: default_of(param) };
        Self {
            declared: params.iter().map(arg).collect(),
            extra: Vec::new(),
            kept: Kept::default(),
        }
    }

    /// Parses `text` as the value of option `name`, or returns the reason why it is invalid. An
    /// option that the filter does not declare is stored unchecked in [`extra`](Self::extra).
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

    /// Returns the value that the user gave, or else the default.
    ///
    /// Options are matched by name, so that variants of a filter (`unsharp` and `unsharp_opencl`)
    /// can share code. The default and range come from the variant that the user named, and an
    /// option that it declares as an integer can be read as a float. If that variant does not
    /// declare the option, `param`'s own default is used. This panics if there is no value and no
    /// default: read such an option with [`given`](Self::given).
    pub fn get<T: Clone + Send + Sync>(&self, param: &Param<T>) -> T {
        let declared = self.find(param.name()).and_then(BoundOption::read);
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

    /// Reads the file that an option names, once for all plans. An error rejects the option.
    pub fn read_file<T: Clone + Send + Sync + 'static>(
        &self,
        param: &Param<Option<PathBuf>>,
        read: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<Option<T>> {
        let contents = self.get(param).map(|path| self.kept.get(param.name(), path, |it| read(it)));
        contents.transpose().map_err(|error| param.reject(error))
    }

    pub fn files(&self, file_use: FileUse) -> impl Iterator<Item = PathBuf> {
        let args = self.declared.iter().filter(move |arg| arg.param.file_use() == Some(file_use));
        args.filter_map(|arg| arg.read::<Option<PathBuf>>()?)
    }

    fn find(&self, name: &str) -> Option<&BoundOption> {
        self.declared.iter().find(|arg| arg.param.name() == name)
    }
}

impl BoundOption {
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

/// An option value that parsed, but that the filter rejected while planning.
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

/// Makes the error that a filter's plan returns to reject an option's value. The chain adds the
/// filter's name, the value and its position in the chain's text.
pub fn reject(option: &str, reason: impl fmt::Display) -> anyhow::Error {
    Rejection { option: option.to_owned(), reason: format!("{reason:#}") }.into()
}
