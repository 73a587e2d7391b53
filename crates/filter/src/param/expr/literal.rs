//! Numbers in an expression: decimal or hexadecimal, with an optional unit.

/// The SI prefixes and their powers of ten.
#[rustfmt::skip]
const PREFIXES: [(char, i32); 20] = [
    ('y', -24), ('z', -21), ('a', -18), ('f', -15), ('p', -12), ('n', -9), ('u', -6), ('m', -3),
    ('c', -2), ('d', -1), ('h', 2), ('k', 3), ('K', 3), ('M', 6), ('G', 9), ('T', 12), ('P', 15),
    ('E', 18), ('Z', 21), ('Y', 24),
];

/// The number that `text` starts with, and the text after it. A minus sign is part of the number
/// only before decibels: `-6dB` is about a half, not about minus two.
pub(super) fn read(text: &str) -> Option<(f64, &str)> {
    if let Some(positive) = text.strip_prefix('-') {
        let (value, rest) = decimal(positive)?;
        return Some((from_decibels(-value), rest.strip_prefix("dB")?));
    }
    let (value, rest) = hexadecimal(text).or_else(|| decimal(text))?;
    if let Some(rest) = rest.strip_prefix("dB") {
        return Some((from_decibels(value), rest));
    }
    let (factor, rest) = si_prefix(rest).unwrap_or((1.0, rest));
    let (bits, rest) = rest.strip_prefix('B').map_or((1.0, rest), |rest| (8.0, rest));
    Some((value * factor * bits, rest))
}

fn from_decibels(level: f64) -> f64 {
    10f64.powf(level / 20.0)
}

fn hexadecimal(text: &str) -> Option<(f64, &str)> {
    let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))?;
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_hexdigit());
    let value = u64::from_str_radix(&digits[..digits.len() - rest.len()], 16).ok()?;
    Some((value as f64, rest))
}

fn decimal(text: &str) -> Option<(f64, &str)> {
    let mut rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    if let Some(exponent) = rest.strip_prefix(['e', 'E']) {
        let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        let after = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        if after.len() < digits.len() {
            rest = after;
        }
    }
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// Parses an SI or binary prefix into its factor and the remaining text: `k` is 1000 and `ki` is
/// 1024.
fn si_prefix(text: &str) -> Option<(f64, &str)> {
    let (power, rest) =
        PREFIXES.iter().find_map(|&(symbol, power)| Some((power, text.strip_prefix(symbol)?)))?;
    Some(match rest.strip_prefix('i') {
        Some(rest) => (1024f64.powf(f64::from(power) / 3.0), rest),
        None => (10f64.powi(power), rest),
    })
}
