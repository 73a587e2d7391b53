//! Finding a filter by its name, and advice for when there is none.

use super::error::shorten;
use super::lacking;
use crate::error::did_you_mean;
use crate::filters::Filter;

const MISSING_COMMA: &str = " Filters are separated by `,`.";

/// The suffixes of FFmpeg's hardware variants of a filter, as in `scale_cuda`.
const HARDWARE_SUFFIXES: [&str; 8] =
    ["cuda", "npp", "vaapi", "qsv", "vulkan", "vt", "amf", "opencl"];

/// Finds a filter by name among `known`. If there is none, the error says what to use instead.
pub fn find_filter(name: &str, known: &[&'static Filter]) -> Result<&'static Filter, String> {
    let named = |name| known.iter().copied().find(|filter| filter.name == name);
    if let Some(filter) = named(name) {
        return Ok(filter);
    }
    let plain = name.rsplit_once('_').filter(|(_, suffix)| HARDWARE_SUFFIXES.contains(suffix));
    let plain = plain.map(|(plain, _)| plain);
    let advice = if let Some(instead) = lacking::advice(name).or(plain.and_then(lacking::advice)) {
        format!(" {instead}")
    } else if let Some(filter) = plain.and_then(named) {
        format!(" Use `{}`, which runs on the device.", filter.name)
    } else if name.split_whitespace().next().and_then(named).is_some() && !name.contains('#') {
        MISSING_COMMA.to_owned()
    } else if !syntax_hint(name).is_empty() {
        syntax_hint(name).to_owned()
    } else {
        let near = did_you_mean(name, known.iter().map(|filter| filter.name));
        format!("{near} `clstream filters` lists them all.")
    };
    Err(format!("there is no filter `{}`.{advice}", shorten(name)))
}

/// Guesses which syntax mistake produced this rejected text, and returns a sentence about it with a
/// leading space. The result is empty if there is no likely mistake.
pub(super) fn syntax_hint(text: &str) -> &'static str {
    let starts_a_word = |line: &str| line.trim_start().starts_with(char::is_alphabetic);
    if text.matches('(').count() != text.matches(')').count() {
        " A comma ends a filter even inside brackets: quote the value, as in 'min(iw,48)'."
    } else if text.contains('"') {
        " Double quotes are ordinary characters here: use single quotes."
    } else if text.starts_with("# ") || text.contains(" #") {
        " A comment needs a line of its own, in a file for `--filter-file`."
    } else if text.lines().skip(1).any(starts_a_word) {
        MISSING_COMMA
    } else {
        ""
    }
}
