//! What a kernel file declares in its `#pragma clstream` lines, and what its code mentions.

use super::lines::{Line, is_name_letter, lines};
use super::pictures::{self, DeclaredPicture, Kind};
use crate::error::did_you_mean;

const MAX_PARAMS: usize = 256;

/// Each picture takes some of a kernel's arguments, of which a device allows only so many.
const MAX_PICTURES: usize = 16;
const MAX_FURTHER_VIDEOS: usize = 3;

/// Nothing can have these names, which are options of the filter itself.
const RESERVED_NAMES: [&str; 2] = ["file", "enable"];
const RESERVED_IN_TRANSITIONS: [&str; 2] = ["duration", "offset"];

const KEYWORDS: [&str; 7] =
    ["param", "space", "pass", "feedback", "texture", "input", "transition"];
const PARAM_FORM: &str = "write `#pragma clstream param NAME default=1 min=0 max=2`";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ColourSpace {
    #[default]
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

#[derive(Debug, Default, PartialEq)]
pub struct KernelHeader {
    pub space: ColourSpace,
    pub params: Vec<KernelParam>,
    pub pictures: Vec<DeclaredPicture>,
    pub reads_previous: bool,
}

#[derive(Debug, PartialEq)]
pub struct HeaderError {
    /// Lines count from 1.
    pub line: usize,
    pub reason: String,
}

type Token<'a> = (&'a str, usize);

impl KernelHeader {
    /// Only the kernel file's own pragmas count, but its functions may be in the `included` texts.
    pub fn parse(text: &str, included: &[&str]) -> Result<Self, HeaderError> {
        let own_lines = lines(text);
        let (mut header, mut space) = (Self::default(), None);
        for line in &own_lines {
            let Some(words) = line.pragma() else { continue };
            let outcome = header.declare(&words, &mut space, line.number());
            outcome.map_err(|reason| HeaderError { line: line.number(), reason })?;
        }
        header.space = space.unwrap_or_default();
        header.check_relations()?;

        let other_lines = Vec::from_iter(included.iter().flat_map(|text| lines(text)));
        let own = Vec::from_iter(own_lines.iter().flat_map(Line::tokens));
        let all = own.iter().copied().chain(other_lines.iter().flat_map(Line::tokens));
        let words = Vec::from_iter(all.map(|(word, _)| word).filter(|&word| word != "const"));
        check_signature("pixel", 1, &own, &words)?;
        for pass in header.pictures.iter().filter(|picture| picture.is_pass()) {
            check_signature(&pass.function(), pass.line, &own, &words)?;
        }
        header.check_reads(&own)?;
        header.check_clashes(&words)?;
        header.reads_previous = words.contains(&"read_previous");
        Ok(header)
    }

    pub fn is_transition(&self) -> bool {
        self.pictures.iter().any(|picture| picture.kind == Kind::Transition)
    }

    /// The name and the line of each parameter and picture.
    fn names(&self) -> impl Iterator<Item = (&str, usize)> {
        let params = self.params.iter().map(|it| (&*it.name, it.line));
        params.chain(self.pictures.iter().map(|it| (&*it.name, it.line)))
    }

    fn declare(
        &mut self,
        words: &[&str],
        space: &mut Option<ColourSpace>,
        line: usize,
    ) -> Result<(), String> {
        // These two take no string, so one may stand there as a remark.
        let unquoted = Vec::from_iter(words.iter().copied().filter(|it| !it.starts_with('"')));
        match (words, &unquoted[..]) {
            (_, ["space", rest @ ..]) => set_space(space, rest),
            (_, ["param", name, rest @ ..]) => self.add_param(name, rest, line),
            (_, ["param"]) => Err(PARAM_FORM.into()),
            ([keyword], _) if KEYWORDS.contains(keyword) => Err(pictures::form(keyword)),
            ([keyword, name, rest @ ..], _) if KEYWORDS.contains(keyword) => {
                self.check_name(name)?;
                self.add_picture(DeclaredPicture::parse(keyword, name, rest, line)?)
            }
            _ => {
                let hint = did_you_mean(words.first().unwrap_or(&""), KEYWORDS);
                Err(format!("`#pragma clstream` takes one of `{}`.{hint}", KEYWORDS.join("`, `")))
            }
        }
    }

    fn check_name(&self, name: &str) -> Result<(), String> {
        let starts_with_digit = name.starts_with(|first: char| first.is_ascii_digit());
        if starts_with_digit || !name.chars().all(is_name_letter) {
            Err(format!("`{name}` is not a name: use letters, digits and `_`"))
        } else if RESERVED_NAMES.contains(&name) {
            Err(is_an_option(name))
        } else if self.names().any(|(known, _)| known == name) {
            Err(format!("`{name}` is declared twice"))
        } else {
            Ok(())
        }
    }

    fn add_param(&mut self, name: &str, words: &[&str], line: usize) -> Result<(), String> {
        self.check_name(name)?;
        if self.params.len() == MAX_PARAMS {
            return Err(format!("this is over the limit of {MAX_PARAMS} parameters"));
        }
        let texts = settings(words, ["default", "min", "max"], PARAM_FORM)?;
        let [default, min, max] = texts.map(|text| {
            number(text.ok_or(format!("a parameter needs all three numbers; {PARAM_FORM}"))?)
        });
        let (default, min, max) = (default?, min?, max?);
        if !(min..=max).contains(&default) {
            return Err(format!("the default, {default}, is not from {min} to {max}"));
        }
        self.params.push(KernelParam { name: name.to_owned(), default, min, max, line });
        Ok(())
    }

    fn add_picture(&mut self, picture: DeclaredPicture) -> Result<(), String> {
        let name = picture.name.clone();
        let is_twice = matches!(picture.kind, Kind::Feedback(_))
            && self.pictures.iter().any(|other| other.kind == picture.kind);
        self.pictures.push(picture);
        let videos = self.pictures.iter().filter(|picture| picture.is_video()).count();
        if matches!(&*name, "pixel" | "Frame" | "read" | "clstream")
            || name.starts_with("read_")
            || name.starts_with("clstream_")
        {
            Err(format!("`{name}` is taken; choose another name"))
        } else if is_twice {
            Err("this feedback is already declared under another name".into())
        } else if self.pictures.len() > MAX_PICTURES {
            Err(format!("this is over the limit of {MAX_PICTURES} pictures"))
        } else if videos > 1 && self.is_transition() {
            Err("a transition has two videos, and takes no further input".into())
        } else if videos > MAX_FURTHER_VIDEOS {
            Err(format!("this is over the limit of {MAX_FURTHER_VIDEOS} further inputs"))
        } else {
            Ok(())
        }
    }

    fn check_relations(&self) -> Result<(), HeaderError> {
        let passes = || self.pictures.iter().filter(|it| it.is_pass()).map(|it| &*it.name);
        for picture in &self.pictures {
            if let Kind::Feedback(Some(of)) = &picture.kind
                && !passes().any(|pass| pass == of)
            {
                let reason = format!("there is no pass `{of}`.{}", did_you_mean(of, passes()));
                return Err(HeaderError { line: picture.line, reason });
            }
        }
        let taken = self.names().find(|(name, _)| RESERVED_IN_TRANSITIONS.contains(name));
        match taken.filter(|_| self.is_transition()) {
            Some((name, line)) => Err(HeaderError { line, reason: is_an_option(name) }),
            None => Ok(()),
        }
    }

    /// A picture's name is a macro, so the compiler would blame a function of that name, and not the pragma.
    fn check_clashes(&self, words: &[&str]) -> Result<(), HeaderError> {
        let has_comma = |arguments: &[&str]| {
            let mut depth = 0;
            let mut within = arguments.iter().map_while(|&word| {
                depth += i32::from(word == "(") - i32::from(word == ")");
                (depth > 0).then_some((depth, word))
            });
            within.any(|it| it == (1, ","))
        };
        let is_function = |name: &str| {
            (0..words.len()).any(|at| words[at] == name && has_comma(&words[at + 1..]))
        };
        self.pictures.iter().find(|picture| is_function(&picture.name)).map_or(Ok(()), |picture| {
            let reason =
                format!("`{}` is a function too; give the picture another name", picture.name);
            Err(HeaderError { line: picture.line, reason })
        })
    }

    /// Finds the plain forms of two reads that would compile, and not give what the user means.
    fn check_reads(&self, tokens: &[Token]) -> Result<(), HeaderError> {
        const ADVICE: &str =
            "For an earlier frame, declare `#pragma clstream feedback NAME of=PASS`";
        let position = |name: &str| self.pictures.iter().position(|it| it.name == name);
        let pass_named = |name: &str| position(name).filter(|&it| self.pictures[it].is_pass());
        // The depth of braces, and the pass whose function the tokens are in.
        let (mut depth, mut within) = (0, None);
        for window in tokens.windows(5) {
            let [word, next, argument, after, last] = std::array::from_fn(|index| window[index].0);
            depth += i32::from(word == "{") - i32::from(word == "}");
            if depth == 0 && (next == "(" || matches!(word, "}" | ";")) {
                within = word.strip_suffix("_pixel").and_then(pass_named);
            }
            let is_too_early = within.is_some() && depth > 0 && pass_named(word) >= within;
            let reason = match (word, next, after) {
                ("read_previous", "(", "(") if position(argument).is_some() => {
                    "`read_previous` reads only the first input".into()
                }
                (_, "(", ")") if is_too_early && last != "." => {
                    format!("passes run in their pragmas' order, so `{word}` is not ready here")
                }
                _ => continue,
            };
            return Err(HeaderError { line: window[0].1, reason: format!("{reason}. {ADVICE}") });
        }
        Ok(())
    }
}

fn is_an_option(name: &str) -> String {
    format!("`{name}` is one of the filter's own options; choose another name")
}

fn set_space(space: &mut Option<ColourSpace>, words: &[&str]) -> Result<(), String> {
    let named = match words {
        ["rgb"] => ColourSpace::Rgb,
        ["yuv"] => ColourSpace::Yuv,
        _ => return Err("the space must be `rgb` or `yuv`".into()),
    };
    space.replace(named).map_or(Ok(()), |_| Err("the space is declared twice".into()))
}

/// Reads `KEY=VALUE` settings, and gives the value of each of `keys` without its quotes.
pub fn settings<'a, const N: usize>(
    words: &[&'a str],
    keys: [&str; N],
    form: &str,
) -> Result<[Option<&'a str>; N], String> {
    let mut values = [None; N];
    for setting in words.chunks(3) {
        let &[key, "=", text] = setting else { return Err(form.into()) };
        let unknown = || format!("there is no setting `{key}`; {form}.{}", did_you_mean(key, keys));
        let index = keys.iter().position(|&known| known == key).ok_or_else(unknown)?;
        let text = text.strip_prefix('"').map_or(Some(text), |rest| rest.strip_suffix('"'));
        if values[index].replace(text.ok_or("a `\"` is not closed")?).is_some() {
            return Err(format!("`{key}` is given twice"));
        }
    }
    Ok(values)
}

fn number(text: &str) -> Result<f64, String> {
    let value = text.strip_suffix('f').unwrap_or(text).parse().ok();
    let value = value.filter(|&value: &f64| (value as f32).is_finite());
    value.ok_or_else(|| format!("`{text}` is not a number that a `float` holds"))
}

/// Checks that `words` define the function, because drivers explain a missing or different one
/// poorly, if at all. The error is at an attempt in the `own` tokens, or else at `line`.
fn check_signature(
    function: &str,
    line: usize,
    own: &[Token],
    words: &[&str],
) -> Result<(), HeaderError> {
    let is_definition = |words: &[&str]| {
        matches!(
            words,
            ["float4", name, "(", "Frame", _, ",", "int", _, ",", "int", _, ")", "{"] if *name == function
        )
    };
    if words.windows(13).any(is_definition) {
        return Ok(());
    }
    let attempt = own.windows(2).find(|pair| (pair[0].0, pair[1].0) == (function, "("));
    let hint = match words.contains(&"image2d_t") {
        true => ". For a kernel written for FFmpeg, use `program_opencl=FILE:NAME`",
        false => "",
    };
    let reason =
        format!("the file must define `float4 {function}(Frame frame, int x, int y)`{hint}");
    Err(HeaderError { line: attempt.map_or(line, |pair| pair[0].1), reason })
}
