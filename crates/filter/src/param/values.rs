//! Parsers for plain option values. Their errors give only the reason; the caller adds the option's
//! name.

use std::ops::RangeInclusive;

use super::Expr;

/// Evaluates an expression without variables, such as `1/9` or `0x7f`. The result must be finite.
pub fn number(text: &str) -> Result<f64, String> {
    let value = Expr::parse(text, &[])?.eval(&[]);
    if value.is_finite() { Ok(value) } else { Err("the value is not finite".to_owned()) }
}

/// Parses a list of numbers separated by white space or `|`.
pub(super) fn numbers(text: &str) -> Result<Vec<f64>, String> {
    text.split(|c: char| c.is_whitespace() || c == '|')
        .filter(|item| !item.is_empty())
        .enumerate()
        .map(|(index, item)| {
            number(item).map_err(|_| format!("item {} is not a finite number", index + 1))
        })
        .collect()
}

pub(super) fn number_in_range(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
    match number(text)? {
        value if range.contains(&value) => Ok(value),
        value if value < *range.start() => Err("the value is too small".to_owned()),
        _ => Err("the value is too large".to_owned()),
    }
}

/// Reads `[[HH:]MM:]SS[.m]`, or a number with `s`, `ms` or `us`, as nanoseconds.
pub fn duration(text: &str) -> Result<i64, String> {
    let mut units = [("ms", 1e6), ("us", 1e3), ("s", 1e9), ("", 1e9)].into_iter();
    let (digits, unit) = units
        .find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))
        .unwrap_or_default();
    let parts: Result<Vec<f64>, _> = digits.split(':').map(str::parse).collect();
    let parts =
        parts.ok().filter(|parts| parts.len() <= 3 && parts.iter().all(|part| *part >= 0.0));
    let time =
        parts.ok_or("this is not a time")?.iter().fold(0.0, |sum, part| sum * 60.0 + part) * unit;
    if time <= 3e16 { Ok(time.round() as i64) } else { Err("the time is too long".into()) }
}

pub fn flag(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "y" | "yes" | "on" | "enable" | "enabled" => Ok(true),
        "0" | "false" | "n" | "no" | "off" | "disable" | "disabled" => Ok(false),
        _ => Err("this is neither on nor off".to_owned()),
    }
}

/// Whether two texts are spellings of one value, as `1` and `1.0` or `0` and `false` are.
pub(super) fn same_value(a: &str, b: &str) -> bool {
    let value = |text| number(text).or_else(|_| flag(text).map(f64::from)).ok();
    a == b || value(a).is_some_and(|a| value(b) == Some(a))
}
