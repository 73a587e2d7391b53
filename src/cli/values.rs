//! Parsers for the values of command-line flags.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::error::did_you_mean;
use crate::format::{MAX_SIDE, PixelFormat};
use crate::job::{Keep, check_rate};

/// Parses seconds or `[HH:]MM:SS`, with or without a fraction.
pub fn time(text: &str) -> Result<Duration> {
    const YEAR: f64 = 366.0 * 24.0 * 3600.0;
    let seconds = text.splitn(3, ':').try_fold(0.0, |sum, part| {
        part.parse().ok().filter(|part: &f64| *part >= 0.0).map(|part| sum * 60.0 + part)
    });
    let seconds = seconds.filter(|&seconds| seconds <= 100.0 * YEAR);
    seconds.map(Duration::from_secs_f64).context("give seconds, such as 90, 1.5 or 1:30")
}

pub fn positive_time(text: &str) -> Result<Duration> {
    let time = time(text)?;
    ensure!(!time.is_zero(), "it must be more than 0");
    Ok(time)
}

/// Parses an age such as `7d`, or a size such as `50G`. A bare number could be either.
pub fn keep(text: &str) -> Result<Keep> {
    const HINT: &str =
        "give an age in s, m, h, d or w, such as 7d, or a size in K, M, G or T, such as 50G";
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).context(HINT)?);
    let number = number.trim().parse().ok().filter(|&it: &f64| it > 0.0).context(HINT)?;
    let age =
        |seconds: f64| Duration::try_from_secs_f64(number * seconds).map(Keep::Age).context(HINT);
    let size = |bytes: f64| Ok(Keep::Bytes((number * bytes) as u64));
    match unit {
        "s" => age(1.0),
        "m" | "min" => age(60.0),
        "h" => age(3600.0),
        "d" => age(86400.0),
        "w" => age(7.0 * 86400.0),
        "k" | "K" | "kB" | "KB" => size(1e3),
        "M" | "MB" => size(1e6),
        "g" | "G" | "GB" => size(1e9),
        "t" | "T" | "TB" => size(1e12),
        _ => bail!(HINT),
    }
}

pub fn size(text: &str) -> Result<(u32, u32)> {
    let sides = text.split_once(['x', 'X']);
    let sides = sides.and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
    let (width, height): (u32, u32) = sides.context("give WIDTHxHEIGHT, such as 1280x720")?;
    let allowed = 1..=MAX_SIDE as u32;
    ensure!(
        allowed.contains(&width) && allowed.contains(&height),
        "the limit is 1 to {MAX_SIDE} pixels a side"
    );
    Ok((width, height))
}

/// Parses a pixel format, given by GStreamer's name or FFmpeg's.
pub fn pixel_format(text: &str) -> Result<PixelFormat> {
    PixelFormat::from_name(text).with_context(|| {
        let names = PixelFormat::ALL.map(|format| format.name);
        format!("give one of {}.{}", names.join(", "), did_you_mean(text, names))
    })
}

/// Parses a frame rate, given as a number or a fraction. 23.976, 29.97 and 59.94 stand for the
/// exact NTSC rates.
pub fn rate(text: &str) -> Result<gst::Fraction> {
    let rate = match text {
        "23.976" | "23.98" => Some((24000, 1001)),
        "29.97" => Some((30000, 1001)),
        "59.94" => Some((60000, 1001)),
        _ => match text.split_once('/') {
            Some((frames, seconds)) => frames.parse().ok().zip(seconds.parse().ok()),
            None => text.parse().ok().map(|rate: f64| ((rate * 1000.0).round() as i32, 1000)),
        },
    };
    let rate = rate.filter(|&(frames, seconds)| (1..i32::MAX).contains(&frames) && seconds > 0);
    let (frames, seconds) = rate.context("give frames a second, such as 25 or 30000/1001")?;
    check_rate(gst::Fraction::new(frames, seconds))
}

/// Parses a bitrate in bit/s with an optional `k` or `M`, and returns it in kbit/s.
pub fn kilobits(text: &str) -> Result<u32> {
    let (number, scale) = match (text.strip_suffix(['k', 'K']), text.strip_suffix(['m', 'M'])) {
        (Some(number), _) => (number, 1.0),
        (_, Some(number)) => (number, 1000.0),
        _ => (text, 0.001),
    };
    let kilobits = number.parse().ok().map(|number: f64| number * scale);
    let kilobits = kilobits.filter(|kilobits| (10.0..=1e6).contains(kilobits));
    Ok(kilobits.context("give bits a second from 10k to 1000M, such as 800k or 2.5M")? as u32)
}
