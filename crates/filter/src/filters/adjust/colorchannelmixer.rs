//! `colorchannelmixer`.

use anyhow::Result;

use super::intensity::{self, Intensity};
use super::round_trip::with_pixels;
use crate::filters::colour::{self, GainOffset};
use crate::filters::format::{convert, convert_picture, in_format};
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Family, PixelFormat, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Planner};

const SOURCE: KernelSource = KernelSource::File("adjust/colorchannelmixer.cl");

const fn gain(name: &'static str, default: f64) -> Param<f64> {
    Param::float(
        name,
        "How much of the second letter's channel goes into the first's",
        default,
        -2.0..=2.0,
    )
}

static GAINS: [[Param<f64>; 4]; 4] = [
    [gain("rr", 1.0), gain("rg", 0.0), gain("rb", 0.0), gain("ra", 0.0)],
    [gain("gr", 0.0), gain("gg", 1.0), gain("gb", 0.0), gain("ga", 0.0)],
    [gain("br", 0.0), gain("bg", 0.0), gain("bb", 1.0), gain("ba", 0.0)],
    [gain("ar", 0.0), gain("ag", 0.0), gain("ab", 0.0), gain("aa", 1.0)],
];
const PRESERVE: Param<Intensity> = intensity::option("pc");
const AMOUNT: Param<f64> = Param::float("pa", "How far `pc` applies", 0.0, 0.0..=1.0);

pub static COLORCHANNELMIXER: Filter = Filter {
    name: "colorchannelmixer",
    about: "Makes each of red, green, blue and alpha a weighted sum of all four.",
    details: "The picture becomes RGB, of 10 bits if it has more than 8, unless only `aa` is given. \
        One without alpha gets none.",
    #[rustfmt::skip]
    params: &[
        &GAINS[0][0], &GAINS[0][1], &GAINS[0][2], &GAINS[0][3],
        &GAINS[1][0], &GAINS[1][1], &GAINS[1][2], &GAINS[1][3],
        &GAINS[2][0], &GAINS[2][1], &GAINS[2][2], &GAINS[2][3],
        &GAINS[3][0], &GAINS[3][1], &GAINS[3][2], &GAINS[3][3],
        &PRESERVE, &AMOUNT,
    ],
    examples: &[
        "colorchannelmixer=.393:.769:.189:0:.349:.686:.168:0:.272:.534:.131",
        "format=rgba,colorchannelmixer=aa=0.5",
    ],
    trials: &[
        "colorchannelmixer=rr=.5:rg=.25:ba=.25:ar=.5:aa=.5:pc=avg:pa=.1",
        "colorchannelmixer=aa=0.4",
    ],
    changes: &[Aspect::Format],
    plan,
    reference: Reference::Frame(reference),
    max_error: 2,
    ..Filter::PLAIN
};

/// The RGB in which the channels are mixed; `None` if only alpha is scaled.
fn mixed_in(args: &Args, input: &VideoInfo) -> Option<VideoInfo> {
    let rgb = match (input.format.depth > 8, input.format.has_alpha()) {
        (false, false) => PixelFormat::RGB,
        (false, true) => PixelFormat::RGBA,
        (true, false) => PixelFormat::GBR_10,
        (true, true) => PixelFormat::GBRA_10,
    };
    let info = if input.format.family == Family::Rgb { *input } else { in_format(input, rgb) };
    args.texts().any(|(name, _)| name != "aa").then_some(info)
}

fn gains(args: &Args) -> [[f64; 4]; 4] {
    GAINS.each_ref().map(|row| row.each_ref().map(|gain| args.get(gain)))
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let depth = input.info.format.depth;
    if args.get(&GAINS[3][3]) != 1.0 && !input.info.format.has_alpha() {
        planner.notice(
            "colorchannelmixer: the video has no alpha, so `aa` does nothing; put `format=rgba` first",
        );
    }
    let Some(info) = mixed_in(args, &input.info) else {
        let gain = GainOffset { gain: args.get(&GAINS[3][3]), offset: 0.0 };
        return Ok(input.map_chosen([false, false, false, true], |it| {
            colour::apply_levels(planner, it, gain, (depth, depth))
        }));
    };
    if depth > info.format.depth {
        planner.notice(format!("colorchannelmixer keeps 10 of the video's {depth} bits"));
    }
    let rgb = convert(input, info, planner);
    let output = planner.image(info);
    (planner.pass(&SOURCE, "mix").depth(info.format.depth))
        .value(gains(args).map(|row| row.map(|gain| gain as f32)))
        .int(args.get(&PRESERVE) as i32)
        .float(args.get(&AMOUNT))
        .pointwise(&rgb.planes, &output.planes);
    Ok(output)
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let Some(info) = mixed_in(args, &input.info) else {
        return Ok(Picture::from_fn(input.info, input.moment, |component, x, y| {
            let gain = if component == 3 { args.get(&GAINS[3][3]) } else { 1.0 };
            input.rounded(f64::from(input.planes[component].at(x, y)) * gain)
        }));
    };
    let (gains, measure, amount) = (gains(args), args.get(&PRESERVE), args.get(&AMOUNT));
    Ok(with_pixels(&convert_picture(input, info), |pixel| {
        let mut mixed = gains.map(|row| (0..4).map(|i| row[i] * pixel[i]).sum::<f64>());
        let gain = measure.preserving_gain(pixel, mixed);
        for value in &mut mixed[..3] {
            *value += (value.clamp(0.0, info.format.peak().into()) * gain - *value) * amount;
        }
        mixed
    }))
}
