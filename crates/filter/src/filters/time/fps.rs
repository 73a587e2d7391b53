//! `fps`.

use anyhow::Result;

use crate::filters::ratio::{as_float, nearest_fraction};
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Fraction, Timing, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{Image, Planner, RateRule, Rounding};

const NTSC: f64 = 30_000.0 / 1001.0;
const NAMED_RATES: [(&str, f64); 4] =
    [("ntsc", NTSC), ("pal", 25.0), ("film", 24.0), ("ntsc_film", NTSC * 0.8)];

const RATES: std::ops::RangeInclusive<f64> = 1e-6..=1e4;

/// The largest numerator or denominator of a rate. It is enough for 1000/1001 of any rate up to
/// 1000.
const MAX_TERM: i64 = 1_001_000;

const RATE: Param<Expr> = Param::expr(
    "fps",
    "Frames a second, such as `30`, `30000/1001` or `1/60`",
    "25",
    &["source_fps", "ntsc", "pal", "film", "ntsc_film"],
);
const START_TIME: Param<()> =
    Param::unsupported("start_time", "the first frame sets the start; use `--start` to skip ahead");

// Timestamps are never negative, so towards zero is down.
const ROUND: Param<Rounding> = Param::choice(
    "round",
    "How a frame's time is rounded to a time of the new rate",
    "near",
    &[
        ("zero", Rounding::Down),
        ("inf", Rounding::Up),
        ("down", Rounding::Down),
        ("up", Rounding::Up),
        ("near", Rounding::Nearest),
    ],
)
.numbered(&[0, 1, 2, 3, 5]);

const FINAL_ROUND: Param<Option<Rounding>> = Param::choice(
    "eof_action",
    "Whether the stream's end is rounded in the same way, or always up",
    "round",
    &[("round", None), ("pass", Some(Rounding::Up))],
);

pub static FPS: Filter = Filter {
    name: "fps",
    about: "Drops and repeats frames to reach a constant rate.",
    details: "It holds each frame until the next has come. Dropped frames are never uploaded, \
        unless an earlier filter depends on time or on other frames.",
    params: &[&RATE, &START_TIME, &ROUND, &FINAL_ROUND],
    examples: &["fps=30", "fps=source_fps/2", "fps=1/10:round=up"],
    trials: &["fps=15", "vflip,fps=60:round=down", "fps=6:eof_action=pass", "yadif=1,fps=20"],
    changes: &[Aspect::Rate],
    plan,
    reference: Reference::Clip(reference),
    ..Filter::PLAIN
};

/// Evaluates an option that gives a frame rate.
pub fn frame_rate(option: &Param<Expr>, args: &Args, source: Option<Fraction>) -> Result<Fraction> {
    let expression = args.get(option);
    let source = source.map(|rate| ("source_fps", as_float(rate)));
    if source.is_none() && expression.uses("source_fps") {
        return Err(option.reject("this stream states no rate; give a number."));
    }
    let rate = expression.eval(&NAMED_RATES.into_iter().chain(source).collect::<Vec<_>>());
    if !RATES.contains(&rate) {
        let (min, max) = RATES.into_inner();
        return Err(
            option.reject(format!("this comes to {rate}, and must be from {min} to {max}."))
        );
    }
    Ok(nearest_fraction(rate, MAX_TERM))
}

fn rule(args: &Args, input: &VideoInfo) -> Result<RateRule> {
    let rounding = args.get(&ROUND);
    let final_rounding = args.get(&FINAL_ROUND).unwrap_or(rounding);
    Ok(RateRule { rate: frame_rate(&RATE, args, input.rate)?, rounding, final_rounding })
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    Ok(planner.retime(input, rule(args, &input.info)?))
}

fn reference(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let RateRule { rate, rounding, final_rounding } = rule(args, &input[0].info)?;
    let period = rate.recip() * 1_000_000_000;
    let tick = |time: i64, rounding| match (Fraction::from(time) / period, rounding) {
        (ticks, Rounding::Down) => ticks.floor().to_integer(),
        (ticks, Rounding::Nearest) => ticks.round().to_integer(),
        (ticks, Rounding::Up) => ticks.ceil().to_integer(),
    };
    let start = |picture: &Picture| picture.moment.timing.pts.unwrap_or(0);
    let last = &input[input.len() - 1];
    let end = tick(start(last) + last.moment.timing.duration.unwrap_or(0), final_rounding);
    let shown_at = |now: i64| {
        let mut picture = input.iter().rfind(|it| tick(start(it), rounding) <= now)?.clone();
        let [from, to] = [now, now + 1].map(|tick| (period * tick).to_integer());
        picture.info.rate = Some(rate);
        picture.moment.timing =
            Timing { pts: Some(from), duration: Some(to - from), ..picture.moment.timing };
        Some(picture)
    };
    Ok((0..end).filter_map(shown_at).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::Chain;
    use crate::format::PixelFormat;

    fn planned(chain: &str) -> Result<crate::plan::Plan> {
        let rate = Some(Fraction::new(60_000, 1001));
        Chain::parse(chain)?.plan(&VideoInfo { rate, ..VideoInfo::new(PixelFormat::GRAY8, 8, 8) })
    }

    #[test]
    fn rates_are_exact_fractions() {
        for (text, rate) in [
            ("30", (30, 1)),
            ("29.97", (2997, 100)),
            ("source_fps/2", (30_000, 1001)),
            ("ntsc_film", (24_000, 1001)),
            ("1/3600", (1, 3600)),
            ("1e-6", (1, 1_000_000)),
        ] {
            assert_eq!(planned(&format!("fps={text}")).unwrap().output().rate, Some(rate.into()));
        }
        for text in ["0", "-5", "0/0", "1e9"] {
            assert!(planned(&format!("fps={text}")).is_err(), "{text}");
        }
    }

    #[test]
    fn frames_are_dropped_before_the_upload_unless_a_filter_could_tell() {
        assert_eq!(planned("erosion,fps=10").unwrap().sections.len(), 1);
        assert_eq!(planned("crop=4:4:n,fps=10").unwrap().sections.len(), 2);
    }
}
