//! The syntax tests declare their own filters, so that changes to the real ones do not break them.

mod errors;
mod filter_list;
mod plans;
mod properties;
mod refusals;
mod rules;

use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;

use super::Chain;
use crate::error::is_usage;
use crate::filters::Filter;
use crate::param::{AnyParam, Expr, Param};

const WIDTH: Param<Expr> = Param::expr("w", "Width", "iw", &["iw"]).aliases(&["width"]);
const HEIGHT: Param<i64> = Param::int("h", "Height", 0, 0..=1000).aliases(&["height"]);
const INTERLACED: Param<()> = Param::unsupported("interl", "Use `yadif` first").accepting(&["0"]);
const FLAGS: Param<()> =
    Param::choice("flags", "Curve", "bicubic", &[("bicubic", ()), ("lanczos", ())]);
const MODE: Param<String> = Param::text("mode", "Mode", "");
const KEY: Param<String> = Param::text("key", "Key", "");
const VALUE: Param<String> = Param::text("value", "Value", "");
const FILE: Param<Option<PathBuf>> = Param::file("file", "Source");

static KNOWN: LazyLock<[&Filter; 4]> = LazyLock::new(|| {
    let filter = |name, params: &'static [&'static dyn AnyParam], open_options| {
        &*Box::leak(Box::new(Filter { name, params, open_options, ..Filter::PLAIN }))
    };
    [
        filter("hflip", &[], false),
        filter("scale", &[&WIDTH, &HEIGHT, &INTERLACED, &FLAGS], false),
        filter("metadata", &[&MODE, &KEY, &VALUE], false),
        filter("kernel", &[&FILE], true),
    ]
});

fn parse(text: &str) -> Result<Chain> {
    Chain::parse_among(text, &*KNOWN)
}

fn chain(text: &str) -> Chain {
    parse(text).unwrap_or_else(|error| panic!("{error}"))
}

fn usage_message<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    let error = outcome.unwrap_err();
    assert!(is_usage(&error), "{error}");
    error.to_string()
}
