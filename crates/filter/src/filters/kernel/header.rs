//! What a kernel file declares in its `#pragma clstream` lines, and what its code mentions.

use crate::error::did_you_mean;

const MAX_PARAMS: usize = 256;

/// A parameter cannot have these names, which are options of the filter itself.
const RESERVED_NAMES: [&str; 2] = ["file", "enable"];

const SIGNATURE: &str = "float4 pixel(Frame frame, int x, int y)";
const PARAM_FORM: &str = "write `#pragma clstream param NAME default=1 min=0 max=2`";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColourSpace {
    Rgb,
    Yuv,
}

#[derive(Clone, Debug, PartialEq)]
pub struct KernelParam {
    pub name: String,
    pub default: f64,
    pub min: f64,
    pub max: f64,
    pub line: usize,
}

#[derive(Debug, PartialEq)]
pub struct KernelHeader {
    pub space: ColourSpace,
    pub params: Vec<KernelParam>,
    pub reads_previous: bool,
}

#[derive(Debug, PartialEq)]
pub struct HeaderError {
    /// Lines count from 1.
    pub line: usize,
    pub reason: String,
}

impl KernelHeader {
    pub fn parse(text: &str) -> Result<Self, HeaderError> {
        let code = without_comments(text);
        let (mut space, mut params) = (None, Vec::new());
        for (content, line) in code.lines().zip(1..) {
            let spaced = content.replace('=', " = ");
            let directive = spaced.trim_start().strip_prefix('#').unwrap_or_default();
            let words: Vec<&str> = directive.split_whitespace().collect();
            let outcome = match words[..] {
                ["pragma", "clstream", "space", ref rest @ ..] => set_space(&mut space, rest),
                ["pragma", "clstream", "param", ref rest @ ..] => {
                    add_param(&mut params, rest, line)
                }
                ["pragma", "clstream", ..] => {
                    Err("`#pragma clstream` takes `param` or `space`".into())
                }
                _ => Ok(()),
            };
            outcome.map_err(|reason| HeaderError { line, reason })?;
        }
        let tokens = tokens(&code);
        check_signature(&tokens)?;
        let reads_previous = tokens.iter().any(|&(token, _)| token == "read_previous");
        Ok(Self { space: space.unwrap_or(ColourSpace::Rgb), params, reads_previous })
    }
}

fn set_space(space: &mut Option<ColourSpace>, words: &[&str]) -> Result<(), String> {
    let named = match words {
        ["rgb"] => ColourSpace::Rgb,
        ["yuv"] => ColourSpace::Yuv,
        _ => return Err("the space must be `rgb` or `yuv`".into()),
    };
    space.replace(named).map_or(Ok(()), |_| Err("the space is declared twice".into()))
}

fn add_param(params: &mut Vec<KernelParam>, words: &[&str], line: usize) -> Result<(), String> {
    let Some((&name, settings)) = words.split_first() else { return Err(PARAM_FORM.into()) };
    if name.starts_with(|first: char| first.is_ascii_digit()) || !name.chars().all(is_name_letter) {
        return Err(format!("`{name}` is not a name: use letters, digits and `_`"));
    } else if RESERVED_NAMES.contains(&name) {
        return Err(format!("`{name}` is one of the filter's own options; choose another name"));
    } else if params.iter().any(|param| param.name == name) {
        return Err(format!("`{name}` is declared twice"));
    } else if params.len() == MAX_PARAMS {
        return Err(format!("this is over the limit of {MAX_PARAMS} parameters"));
    }
    let [default, min, max] = numbers(settings)?;
    if !(min..=max).contains(&default) {
        return Err(format!("the default, {default}, is not from {min} to {max}"));
    }
    params.push(KernelParam { name: name.to_owned(), default, min, max, line });
    Ok(())
}

fn numbers(settings: &[&str]) -> Result<[f64; 3], String> {
    const KEYS: [&str; 3] = ["default", "min", "max"];
    let mut values = [None; 3];
    for setting in settings.chunks(3) {
        let &[key, "=", text] = setting else { return Err(PARAM_FORM.into()) };
        let unknown =
            || format!("there is no setting `{key}`; {PARAM_FORM}.{}", did_you_mean(key, KEYS));
        let index = KEYS.iter().position(|&known| known == key).ok_or_else(unknown)?;
        let value = text.strip_suffix('f').unwrap_or(text).parse().ok();
        let value = value.filter(|&value: &f64| (value as f32).is_finite());
        let value =
            value.ok_or_else(|| format!("`{text}` is not a number that a `float` holds"))?;
        if values[index].replace(value).is_some() {
            return Err(format!("`{key}` is given twice"));
        }
    }
    match values {
        [Some(default), Some(min), Some(max)] => Ok([default, min, max]),
        _ => Err(format!("a parameter needs all three numbers; {PARAM_FORM}")),
    }
}

/// Checks that the file defines `pixel`, because drivers explain a missing or different one poorly,
/// if at all.
fn check_signature(tokens: &[(&str, usize)]) -> Result<(), HeaderError> {
    let words: Vec<&str> =
        tokens.iter().map(|&(word, _)| word).filter(|&word| word != "const").collect();
    let is_definition = |words: &[&str]| {
        matches!(
            words,
            ["float4", "pixel", "(", "Frame", _, ",", "int", _, ",", "int", _, ")", "{"]
        )
    };
    if words.windows(13).any(is_definition) {
        return Ok(());
    }
    let attempt = tokens.windows(2).find(|pair| (pair[0].0, pair[1].0) == ("pixel", "("));
    let hint = match words.contains(&"image2d_t") {
        true => ". For a kernel written for FFmpeg, use `program_opencl=FILE:NAME`",
        false => "",
    };
    let reason = format!("the file must define `{SIGNATURE}`{hint}");
    Err(HeaderError { line: attempt.map_or(1, |pair| pair[0].1), reason })
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Splits code into names, numbers and single punctuation marks, each with its line number.
fn tokens(code: &str) -> Vec<(&str, usize)> {
    let mut tokens = Vec::new();
    for (content, line) in code.lines().zip(1..) {
        let mut rest = content.trim_start();
        while let Some(first) = rest.chars().next() {
            let length = rest.find(|letter| !is_name_letter(letter)).unwrap_or(rest.len());
            let (token, after) = rest.split_at(length.max(first.len_utf8()));
            tokens.push((token, line));
            rest = after.trim_start();
        }
    }
    tokens
}

/// Replaces each comment and string by a space, but keeps its newlines so that line numbers hold.
fn without_comments(text: &str) -> String {
    let (mut code, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(inside) = rest.strip_prefix("/*") {
            inside.find("*/").map_or(rest.len(), |end| end + 4)
        } else if let Some(inside) = rest.strip_prefix('"') {
            inside.find(['"', '\n']).map_or(rest.len(), |end| end + 2)
        } else {
            code.push(first);
            rest = &rest[first.len_utf8()..];
            continue;
        };
        code.push(' ');
        code.extend(rest[..length].matches('\n'));
        rest = &rest[length..];
    }
    code
}
