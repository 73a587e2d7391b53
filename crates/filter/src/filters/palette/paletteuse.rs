//! `paletteuse`.

use anyhow::{Context, Result, ensure};

use super::dither::{Dither, Dithering};
use super::{ENTRIES, pixels};
use crate::filters::format::in_format;
use crate::filters::{Aspect, Filter, Junction, Pads, Picture, Reference};
use crate::format::{PixelFormat, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Edit, FrameSet, Image, Pace, Pacer, Planner, Pull, Queue, TIMESTAMP_SLACK};

const DITHER: Param<Dither> = Param::choice(
    "dither",
    "None, an ordered pattern, or a kind of error diffusion",
    "sierra2_4a",
    &[
        ("none", Dither::None),
        ("bayer", Dither::Bayer),
        ("heckbert", Dither::Diffusion(8, [[0, 0, 0, 3, 0], [0, 0, 3, 2, 0], [0; 5]])),
        ("floyd_steinberg", Dither::Diffusion(16, [[0, 0, 0, 7, 0], [0, 3, 5, 1, 0], [0; 5]])),
        ("sierra2", Dither::Diffusion(16, [[0, 0, 0, 4, 3], [1, 2, 3, 2, 1], [0; 5]])),
        ("sierra2_4a", Dither::Diffusion(4, [[0, 0, 0, 2, 0], [0, 1, 1, 0, 0], [0; 5]])),
        ("sierra3", Dither::Diffusion(32, [[0, 0, 0, 5, 3], [2, 4, 5, 4, 2], [0, 2, 3, 2, 0]])),
        ("burkes", Dither::Diffusion(32, [[0, 0, 0, 8, 4], [2, 4, 8, 4, 2], [0; 5]])),
        ("atkinson", Dither::Diffusion(8, [[0, 0, 0, 1, 1], [0, 1, 1, 1, 0], [0, 0, 1, 0, 0]])),
    ],
);
const BAYER_SCALE: Param<i64> =
    Param::int("bayer_scale", "Each step halves the ordered pattern's contrast", 2, 0..=5);
const DIFF_MODE: Param<bool> = Param::choice(
    "diff_mode",
    "`rectangle` dithers only the rectangle that has changed, which keeps the rest still",
    "none",
    &[("none", false), ("rectangle", true)],
);
const NEW: Param<bool> =
    Param::flag("new", "Takes each palette as its time comes, and not only the first", false);
const ALPHA_THRESHOLD: Param<i64> =
    Param::int("alpha_threshold", "A pixel with less alpha is transparent", 128, 0..=255);
pub(super) const USE_ALPHA: Param<()> =
    Param::unsupported("use_alpha", "A pixel is opaque or transparent, by `alpha_threshold`.")
        .accepting(&["0", "false"]);
const STRENGTH: Param<f64> =
    Param::float("strength", "How much of the dithering is applied", 1.0, 0.0..=1.0);
const HOLD: Param<f64> = Param::float(
    "hold",
    "Above 0, a pixel keeps its colour unless another is clearly nearer, and by about this many levels; that makes a GIF smaller",
    0.0,
    0.0..=255.0,
);

pub static PALETTEUSE: Filter = Filter {
    name: "paletteuse",
    about: "Reduces the first video to the colours of the second, a palette of 256 pixels.",
    details: "It gives RGB, with alpha if the video has any, and a [GIF](transcoding.md#gif) holds \
        exactly those colours. The nearest colour is found in RGB, as in FFmpeg 5; later versions \
        use Oklab. Frames that wait for `palettegen` go to a temporary file if there are many. \
        `strength` and `hold` are not FFmpeg's.",
    params: &[
        &DITHER,
        &BAYER_SCALE,
        &DIFF_MODE,
        &NEW,
        &ALPHA_THRESHOLD,
        &USE_ALPHA,
        &STRENGTH,
        &HOLD,
    ],
    examples: &[
        "split[a][b];[a]palettegen[p];[b][p]paletteuse",
        "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=bayer:3:new=1",
    ],
    trials: &[
        "split[a][b];[a]palettegen=40[p];[b][p]paletteuse",
        "split[a][b];[a]palettegen=20:stats_mode=single[p];[b][p]paletteuse=bayer:new=1:hold=20",
        "pad=iw+8:ih+8:4:4,split[a][b];[a]palettegen=20[p];[b][p]paletteuse=sierra3:diff_mode=1:strength=0.7:hold=20",
    ],
    changes: &[Aspect::Format],
    junction: Some(Junction { pads: |_| Pads::video(2, 1), plan }),
    reference: Reference::Clips(reference),
    ..Filter::PLAIN
};

fn dithering(args: &Args) -> Dithering {
    Dithering {
        dither: args.get(&DITHER),
        bayer_scale: args.get(&BAYER_SCALE) as i32,
        strength: args.get(&STRENGTH),
        skips_unchanged: args.get(&DIFF_MODE) && !args.get(&NEW),
        alpha_threshold: args.get(&ALPHA_THRESHOLD) as i32,
        hold: (3.0 * args.get(&HOLD).powi(2)).ceil() as i32,
    }
}

fn output(input: &VideoInfo) -> VideoInfo {
    in_format(input, if input.format.has_alpha() { PixelFormat::RGBA } else { PixelFormat::RGBX })
}

/// Gives each frame a palette. The first serves from the start, whatever its time.
#[derive(Clone, Debug)]
struct Pairs {
    takes_new: bool,
    palette: Option<FrameSet>,
}

impl Pacer for Pairs {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        let Some(time) = inputs[0].peek()?.map(FrameSet::time) else { return Ok(None) };
        while self.palette.as_ref().is_none_or(|it| it.time() + TIMESTAMP_SLACK < time)
            && let Some(next) = inputs[1].peek()?
            && (self.palette.is_none() || next.time() <= time + TIMESTAMP_SLACK)
        {
            self.palette = inputs[1].take()?;
            if !self.takes_new {
                inputs[1].close();
            }
        }
        let palette = self.palette.as_ref().context("its second input has given no palette")?;
        let frames = |set: &FrameSet| [&set.frames[..1], &palette.frames[..1]].concat();
        Ok(inputs[0].take()?.map(|set| FrameSet { frames: frames(&set), ..set }))
    }
}

fn plan(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    let (dithering, info @ VideoInfo { width, height, .. }) = (dithering(args), inputs[1].info);
    ensure!(
        width * height == ENTRIES,
        "its second input must be a palette of {ENTRIES} pixels, such as `palettegen` makes, \
         but is {width}x{height}"
    );
    planner.work_on(&inputs[1]);
    let sorted = Image { info, planes: vec![dithering.sort(&inputs[1], planner)] };
    let pairs = Pairs { takes_new: args.get(&NEW), palette: None };
    let pace = Pace::new(pairs, Edit::Mix { ends_early: false });
    let paired = planner.pace(&[inputs[0].clone(), sorted], pace);
    planner.allow_spilling();
    let pixels = dithering.plan(&paired[0], paired[1].planes[0], planner);
    Ok(vec![pixels::unpack(pixels, output(&inputs[0].info), planner)])
}

fn reference(args: &Args, clips: &[Vec<Picture>]) -> Result<Vec<Vec<Picture>>> {
    let (dithering, mut last) = (dithering(args), None);
    let reduced = clips[0].iter().map(|picture| {
        let newest = clips[1]
            .iter()
            .rfind(|it| args.get(&NEW) && it.moment.timing.pts <= picture.moment.timing.pts);
        let (input, palette) =
            (pixels::packed(picture), pixels::packed(newest.unwrap_or(&clips[1][0])));
        let result = dithering.apply(&input, &palette.values, last.as_ref());
        pixels::unpacked(&last.insert([input, result])[1], output(&picture.info), picture.moment)
    });
    Ok(vec![reduced.collect()])
}
