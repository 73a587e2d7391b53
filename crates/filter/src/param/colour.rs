//! Colours as FFmpeg writes them.

use csscolorparser::NAMED_COLORS;

use crate::error::did_you_mean;

/// FFmpeg uses the CSS colour names, but its values for these two differ from those of CSS.
const UNLIKE_CSS: [(&str, [u8; 3]); 2] =
    [("mediumpurple", [0x93, 0x70, 0xd8]), ("palevioletred", [0xd8, 0x70, 0x93])];

/// Parses a colour into red, green, blue and alpha.
pub fn parse(text: &str) -> Result<[u8; 4], String> {
    let text = text.to_ascii_lowercase();
    let (colour, alpha) = text.split_once('@').map_or((&*text, None), |(c, a)| (c, Some(a)));
    let mut rgba = named(colour).or_else(|| hexadecimal(colour)).ok_or_else(|| {
        let names = NAMED_COLORS.keys().map(|name| name.as_str());
        format!("there is no such colour.{}", did_you_mean(colour, names))
    })?;
    if let Some(alpha) = alpha {
        rgba[3] = opacity(alpha).ok_or("alpha runs from 0 to 1, or from 0x00 to 0xff")?;
    }
    Ok(rgba)
}

fn named(name: &str) -> Option<[u8; 4]> {
    let css = NAMED_COLORS.entries().map(|(name, rgb)| (name.as_str(), *rgb));
    let (_, [r, g, b]) = UNLIKE_CSS.into_iter().chain(css).find(|&(known, _)| known == name)?;
    Some([r, g, b, u8::MAX])
}

fn hexadecimal(text: &str) -> Option<[u8; 4]> {
    let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix('#')).unwrap_or(text);
    let value = u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
    match digits.len() {
        6 => Some((value << 8 | 0xff).to_be_bytes()),
        8 => Some(value.to_be_bytes()),
        _ => None,
    }
}

fn opacity(text: &str) -> Option<u8> {
    if let Some(digits) = text.strip_prefix("0x") {
        return u8::from_str_radix(digits, 16).ok();
    }
    let fraction = text.parse::<f64>().ok().filter(|value| (0.0..=1.0).contains(value))?;
    // The product is truncated, as in FFmpeg: `@0.5` is 127.
    Some((fraction * 255.0) as u8)
}
