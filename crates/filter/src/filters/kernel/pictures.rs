//! The pragmas that declare a picture for a kernel to read: a pass, feedback, a texture or a video.

use super::header::settings;
use crate::format::{MAX_SIDE, VideoInfo};
use crate::param::Expr;

const WRAPS: [&str; 3] = ["clamp", "repeat", "mirror"];
const PRECISIONS: [&str; 2] = ["float", "half"];

#[derive(Clone, Debug, PartialEq)]
pub struct DeclaredPicture {
    pub name: String,
    pub kind: Kind,
    /// What a read outside it gives: one of `WRAPS`.
    pub wrap: &'static str,
    pub line: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Pass(PassShape),
    /// The previous frame's result of the pass with this name, or else the previous output.
    Feedback(Option<String>),
    /// An image, and its file unless the chain must name that.
    Texture(Option<String>),
    /// A further input of the filter.
    Input,
    /// The video that a transition leads to.
    Transition,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PassShape {
    size: [Expr; 2],
    /// The type that each channel is stored in: one of `PRECISIONS`.
    pub precision: &'static str,
}

impl DeclaredPicture {
    /// Reads the words that follow `#pragma clstream KEYWORD NAME`.
    pub fn parse(keyword: &str, name: &str, words: &[&str], line: usize) -> Result<Self, String> {
        let form = form(keyword);
        let (kind, wrap) = match keyword {
            "pass" => {
                let [width, height, precision, wrap] =
                    settings(words, ["width", "height", "precision", "wrap"], &form)?;
                let size = [side(width.unwrap_or("w"))?, side(height.unwrap_or("h"))?];
                (Kind::Pass(PassShape { size, precision: choice(precision, &PRECISIONS)? }), wrap)
            }
            "feedback" => {
                let [of, wrap] = settings(words, ["of", "wrap"], &form)?;
                (Kind::Feedback(of.map(String::from)), wrap)
            }
            "texture" => {
                let [file, wrap] = settings(words, ["file", "wrap"], &form)?;
                (Kind::Texture(file.map(String::from)), wrap)
            }
            _ => {
                let [wrap] = settings(words, ["wrap"], &form)?;
                (if keyword == "input" { Kind::Input } else { Kind::Transition }, wrap)
            }
        };
        Ok(Self { name: name.into(), kind, wrap: choice(wrap, &WRAPS)?, line })
    }

    pub fn is_pass(&self) -> bool {
        matches!(self.kind, Kind::Pass(_))
    }

    pub fn is_video(&self) -> bool {
        matches!(self.kind, Kind::Input | Kind::Transition)
    }

    /// The user's function that computes a pass.
    pub fn function(&self) -> String {
        format!("{}_pixel", self.name)
    }
}

/// Advice on how to write the pragma.
pub fn form(keyword: &str) -> String {
    let settings = match keyword {
        "pass" => " width=w/2 height=\"h / 2\" precision=half",
        "feedback" => " of=PASS",
        "texture" => " file=\"my image.png\" wrap=repeat",
        _ => "",
    };
    format!("write `#pragma clstream {keyword} NAME{settings}`")
}

fn side(text: &str) -> Result<Expr, String> {
    Expr::parse(text, &["w", "h", "iw", "ih"]).map_err(|reason| format!("`{text}`: {reason}"))
}

/// The first choice is the default.
fn choice(text: Option<&str>, choices: &[&'static str]) -> Result<&'static str, String> {
    let text = text.unwrap_or(choices[0]);
    let found = choices.iter().copied().find(|&choice| choice == text);
    found.ok_or_else(|| format!("`{text}` is not one of `{}`", choices.join("`, `")))
}

impl PassShape {
    pub fn size(&self, input: &VideoInfo) -> Result<(usize, usize), String> {
        let (width, height) = (input.width as f64, input.height as f64);
        let [width, height] = self.size.each_ref().map(|side| {
            let value = side.eval(&[("w", width), ("h", height), ("iw", width), ("ih", height)]);
            if !(f64::MIN_POSITIVE..=MAX_SIDE as f64).contains(&value) {
                return Err(format!("`{side}` gives {value}, and a side is from 1 to {MAX_SIDE}"));
            }
            // A product such as 1.1 * 100 is a little above the whole number that it means.
            Ok(((value - 1e-6).ceil() as usize).max(1))
        });
        Ok((width?, height?))
    }
}
