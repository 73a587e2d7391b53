//! Values with their variables put in, and quoted so that GStreamer's parser reads them unchanged.

use anyhow::{Context, Result, bail, ensure};
use gst::prelude::*;

use super::letters::{Letter, plain, template};
use crate::chain::{Chain, fill_blanks};

/// The fields of raw video that people type. A misspelt one would be ignored without a word.
const VIDEO_FIELDS: [&str; 8] = [
    "format",
    "width",
    "height",
    "framerate",
    "pixel-aspect-ratio",
    "interlace-mode",
    "colorimetry",
    "chroma-site",
];

/// The text of a chain, with its variables put in.
pub fn chain_text(letters: &[Letter]) -> Result<String> {
    let values: Vec<_> = letters.iter().filter_map(|it| Some(it.variable?.value())).collect();
    fill_blanks(&template(letters), &values)
}

/// The text of a chain that parses, and whose files are there.
pub fn chain(letters: &[Letter]) -> Result<String> {
    let text = chain_text(letters)?;
    for file in Chain::parse(&text)?.files() {
        file.metadata().with_context(|| format!("cannot read {}", file.display()))?;
    }
    Ok(text)
}

/// The text of caps or of a structure. A variable is all of it, or else part of one field's value.
pub fn fields(letters: &[Letter]) -> Result<String> {
    if letters.len() == 1 {
        return Ok(plain(letters));
    }
    let (mut text, mut is_quoted, mut is_escaped) = (String::new(), false, false);
    for letter in letters {
        match letter.variable.map(|variable| string(variable.value())).transpose()? {
            Some(value) if is_quoted => {
                let inside = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                text += inside.unwrap_or(&value);
            }
            Some(value) => text += &value,
            None => text.push(letter.symbol),
        }
        is_quoted ^= letter.symbol == '"' && !is_escaped;
        is_escaped = letter.symbol == '\\' && !is_escaped;
    }
    Ok(text)
}

pub fn caps(letters: &[Letter]) -> Result<gst::Caps> {
    let text = fields(letters)?;
    let Ok(caps) = text.parse::<gst::Caps>() else {
        bail!("`{text}` is not caps, such as `video/x-raw,width=640,framerate=30/1`");
    };
    let raw_video = caps.iter().filter(|structure| structure.name() == "video/x-raw");
    for field in raw_video.flat_map(|structure| structure.fields()) {
        let is_slip = |known: &&str| (1..=2).contains(&strsim::osa_distance(field, known));
        if let Some(known) = VIDEO_FIELDS.into_iter().find(is_slip) {
            bail!("video/x-raw has no field `{field}`. Did you mean `{known}`?");
        }
    }
    Ok(caps)
}

/// Any text, in the form from which GStreamer makes a string again.
pub fn string(text: &str) -> Result<String> {
    Ok(text.to_value().serialize()?.into())
}

/// Writes text so that GStreamer's parser takes it as one word, and hands it on unchanged.
pub fn word(text: &str) -> Result<String> {
    // However it is quoted, the parser lets a last backslash take the next word along.
    ensure!(!text.ends_with('\\'), "only a property that takes text may end with a backslash");
    let mut word = String::from(if text.is_empty() { "\"\"" } else { "" });
    for symbol in text.chars().map(|symbol| if symbol == '\n' { ' ' } else { symbol }) {
        word.extend((symbol.is_ascii() && !symbol.is_alphanumeric()).then_some('\\'));
        word.push(symbol);
    }
    Ok(word)
}
