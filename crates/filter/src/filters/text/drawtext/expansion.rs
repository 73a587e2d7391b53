//! Text with `%{...}` in it, and its value for a frame.

use std::fmt::Write;

use anyhow::{Context, Result, anyhow, bail};
use gst::glib;

use crate::error::did_you_mean;
use crate::format::Moment;
use crate::param::{Expr, parse_duration};
use crate::plan::SECOND;
use crate::text::strftime;

const FUNCTIONS: [&str; 10] = [
    "n",
    "frame_num",
    "pts",
    "localtime",
    "gmtime",
    "e",
    "expr",
    "eif",
    "expr_int_format",
    "pict_type",
];
const DATE_AND_TIME: &str = "%Y-%m-%d %H:%M:%S";
const MAX_DIGITS: usize = 100;

#[derive(Default)]
pub struct Template(Vec<Part>);

enum Part {
    Text(String),
    FrameNumber,
    PictureType,
    Number(Expr),
    Integer {
        value: Expr,
        base: char,
        digits: usize,
    },
    /// The frame's time plus `offset`.
    Seconds {
        offset: i64,
    },
    Clock {
        offset: i64,
        wraps: bool,
    },
    /// The date at which the frame's time is 0 is `epoch`. Without one, it is the present date.
    Date {
        format: String,
        is_local: bool,
        epoch: Option<i64>,
    },
}

impl Template {
    pub fn literal(text: &str) -> Self {
        Self(vec![Part::Text(text.into())])
    }

    pub fn date(format: &str, epoch: Option<i64>) -> Self {
        Self(vec![date(Some(format), true, epoch)])
    }

    /// Expressions may use `variables`. A `%` that no `{` follows is text.
    pub fn parse(text: &str, variables: &[&'static str]) -> Result<Self> {
        let (mut parts, mut plain, mut chars) = (Vec::new(), String::new(), text.chars());
        while let Some(next) = chars.next() {
            match next {
                '\\' => plain.push(chars.next().unwrap_or(next)),
                '%' if chars.as_str().starts_with('{') => {
                    chars.next();
                    let words = words(&mut chars)?;
                    let call =
                        function(&Vec::from_iter(words.iter().map(String::as_str)), variables);
                    let call =
                        call.with_context(|| format!("in `%{{{:.40}}}`", words.join(":")))?;
                    parts.extend([Part::Text(std::mem::take(&mut plain)), call]);
                }
                _ => plain.push(next),
            }
        }
        parts.push(Part::Text(plain));
        Ok(Self(parts))
    }

    /// `values` are those of the expressions' variables, among them `n`.
    pub fn expand(&self, moment: &Moment, values: &[(&str, f64)]) -> Result<String> {
        let (mut text, time) = (String::new(), moment.timing.pts.unwrap_or(0));
        for part in &self.0 {
            match *part {
                Part::Text(ref own) => text.write_str(own),
                Part::FrameNumber => {
                    write!(text, "{}", values.iter().find(|it| it.0 == "n").map_or(0.0, |it| it.1))
                }
                Part::PictureType => write!(text, "{:?}", moment.timing.picture_type),
                Part::Number(ref value) => write!(text, "{:.6}", value.eval(values)),
                Part::Integer { ref value, base, digits } => {
                    match (value.eval(values) as i64, base) {
                        (value, 'x') => write!(text, "{:0digits$x}", value as u32),
                        (value, 'X') => write!(text, "{:0digits$X}", value as u32),
                        (value, 'u') => write!(text, "{:0digits$}", value as u32),
                        (value, _) => write!(text, "{value:0digits$}"),
                    }
                }
                Part::Seconds { offset } => {
                    write!(text, "{:.6}", (time + offset) as f64 / SECOND as f64)
                }
                Part::Clock { offset, wraps } => text.write_str(&clock(time + offset, wraps)),
                Part::Date { ref format, is_local, epoch } => {
                    let time = epoch
                        .map_or_else(|| glib::real_time() * 1000, |it| it.saturating_add(time));
                    text.write_str(&date_text(format, time, is_local))
                }
            }?;
        }
        Ok(text)
    }
}

/// Reads a function's name and arguments, and the `}` after them.
fn words(chars: &mut std::str::Chars) -> Result<Vec<String>> {
    let (mut words, mut word) = (Vec::new(), String::new());
    loop {
        match chars.next().context(
            "`%{` has no `}`. A colon ends the option unless it is escaped, as in text='%{pts\\:hms}'",
        )? {
            '\\' => word.extend(chars.next()),
            '\'' => word.extend(chars.by_ref().take_while(|&it| it != '\'')),
            end @ (':' | '}') => {
                words.push(std::mem::take(&mut word).trim().to_owned());
                if end == '}' {
                    return Ok(words);
                }
            }
            other => word.push(other),
        }
    }
}

fn function(words: &[&str], variables: &[&'static str]) -> Result<Part> {
    let expression = |text| Expr::parse(text, variables).map_err(|reason| anyhow!(reason));
    Ok(match *words {
        ["n" | "frame_num"] => Part::FrameNumber,
        ["pict_type"] => Part::PictureType,
        ["e" | "expr", value] => Part::Number(expression(value)?),
        ["eif" | "expr_int_format", value, base @ ("d" | "u" | "x" | "X"), ref digits @ ..] => {
            let digits = digits.first().map_or(Some(0), |it| it.parse().ok());
            let digits = digits.filter(|&it| it <= MAX_DIGITS);
            let digits =
                digits.with_context(|| format!("the width must be from 0 to {MAX_DIGITS}"))?;
            Part::Integer { value: expression(value)?, base: base.parse()?, digits }
        }
        ["eif" | "expr_int_format", ..] => {
            bail!("give an expression, and then `d`, `u`, `x` or `X`")
        }
        // A format's own colons need no escape, where FFmpeg would refuse them.
        [zone @ ("localtime" | "gmtime"), ref format @ ..] => date(
            (!format.is_empty()).then(|| format.join(":")).as_deref(),
            zone == "localtime",
            None,
        ),
        ["pts", ref rest @ ..] => {
            let offset = rest.get(1).map_or(Ok(0), |it| offset(it))?;
            let last = rest.get(2..).filter(|it| !it.is_empty()).map(|it| it.join(":"));
            match (rest.first().copied().unwrap_or("flt"), last.as_deref()) {
                ("flt", None) => Part::Seconds { offset },
                ("hms", day @ (None | Some("24HH"))) => {
                    Part::Clock { offset, wraps: day.is_some() }
                }
                (zone @ ("localtime" | "gmtime"), format) => {
                    date(format, zone == "localtime", Some(offset))
                }
                _ => bail!(
                    "the forms are `flt:OFFSET`, `hms:OFFSET:24HH`, and `gmtime` or `localtime` with `:OFFSET:FORMAT`"
                ),
            }
        }
        ["metadata", ..] => {
            bail!("frames carry no metadata here; measuring filters write reports instead")
        }
        [name, ..] if FUNCTIONS.contains(&name) => {
            bail!("`{name}` takes another number of arguments")
        }
        _ => {
            let hint = did_you_mean(words[0], FUNCTIONS);
            bail!("there is no such function.{hint} With `expansion=none` the text stays as it is")
        }
    })
}

/// Reads a time that may be negative, or as large as a date in seconds since 1970.
fn offset(text: &str) -> Result<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |it| (-1, it));
    let seconds = digits.parse::<f64>().ok().filter(|it| (0.0..8e9).contains(it));
    let time = seconds.map(|it| (it * 1e6).round() as i64 * 1000).or(parse_duration(digits).ok());
    Ok(sign * time.with_context(|| format!("`{text:.40}` is not a time"))?)
}

fn date(format: Option<&str>, is_local: bool, epoch: Option<i64>) -> Part {
    Part::Date { format: format.unwrap_or(DATE_AND_TIME).to_owned(), is_local, epoch }
}

fn clock(time: i64, wraps: bool) -> String {
    let ms = (time.abs() + 500_000) / 1_000_000;
    let hours = if wraps { ms / 3_600_000 % 24 } else { ms / 3_600_000 };
    let sign = if time < 0 && ms > 0 { '-' } else { ' ' };
    format!("{sign}{hours:02}:{:02}:{:02}.{:03}", ms / 60_000 % 60, ms / 1000 % 60, ms % 1000)
}

/// As `strftime`, and `%N` or `%1N` to `%6N` are the digits of the second's fraction.
fn date_text(format: &str, time: i64, is_local: bool) -> String {
    let fraction = format!("{:09}", time.rem_euclid(SECOND));
    let with_fraction = |piece: &str| {
        let replace = |it: String, digits| it.replace(&format!("%{digits}N"), &fraction[..digits]);
        if piece.contains('N') {
            (1..=6).fold(piece.replace("%N", "%3N"), replace)
        } else {
            piece.into()
        }
    };
    let plain = Vec::from_iter(format.split("%%").map(with_fraction)).join("%%");
    strftime(&plain, time.div_euclid(SECOND), is_local)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str, seconds: f64) -> Result<String> {
        let mut moment = Moment::default();
        moment.timing.pts = Some((seconds * 1e9) as i64);
        Template::parse(text, &["n", "t"])?.expand(&moment, &[("n", 7.0), ("t", seconds)])
    }

    #[test]
    fn functions_give_their_values() {
        for (text, expected) in [
            (r"%{n} %{frame_num} %{pict_type} 100% \%{n} \\", r"7 7 I 100% %{n} \"),
            ("%{pts} %{pts:flt:-1}", "3723.250000 3722.250000"),
            ("%{pts:hms}|%{pts:hms:-3724}", " 01:02:03.250|-00:00:00.750"),
            (r"%{pts:hms:23\:00\:00:24HH}", " 00:02:03.250"),
            ("%{pts:gmtime:1700000000}", "2023-11-14 23:15:23"),
            ("%{pts:gmtime:0:%H:%M.%N %1N %%N}", "01:02.250 2 %N"),
            ("%{pts:gmtime:0:%D %U %^a}", "01/01/70 00 THU"),
            ("%{e:n/2} %{eif:n*2:d:3} %{eif:255:X} %{eif:-n/2:d}", "3.500000 014 FF -3"),
        ] {
            assert_eq!(at(text, 3723.25).unwrap(), expected);
        }
    }

    #[test]
    fn the_wall_clock_is_the_present() {
        let before = glib::real_time() / 1_000_000;
        let shown: i64 = at("%{localtime:%s}", 0.0).unwrap().parse().unwrap();
        assert!((before..=glib::real_time() / 1_000_000).contains(&shown));
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("%{pts", "has no `}`"),
            ("%{ptss}", "`pts`"),
            ("%{e:n+}", "missing"),
            ("%{eif:n}", "`d`"),
            ("%{eif:n:d:9999}", "width"),
            ("%{pts:hms:soon}", "not a time"),
            ("%{n:1}", "arguments"),
        ] {
            let message = format!("{:#}", at(text, 0.0).unwrap_err());
            assert!(message.contains(cause), "{text}: {message}");
        }
    }
}
