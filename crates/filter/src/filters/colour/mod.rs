//! Helpers for filters that work on whole pixels: what code values mean, and the host's side of
//! colour.cl.

mod affine;
mod dither;
pub mod light;
pub mod primaries;
mod relight;
pub mod tone;

use std::array::from_fn;

pub use affine::{Affine, GainOffset};
pub use dither::{DITHER, Dither};
pub use relight::Relight;

use super::{Picture, Samples};
use crate::format::{Family, Moment, Range, VideoInfo};
use crate::plan::{Grid, Image, KernelSource, PassBuilder, Plane, Planner, Sample};

const WEIGHTED_SUM: KernelSource = KernelSource::File("weighted_sum.cl");
const LOOK_UP: KernelSource = KernelSource::File("look_up.cl");

/// Returns the map from a component's signal to its code values. Signals run from 0 to 1, or from
/// -0.5 to 0.5 for chroma.
pub fn coding(info: &VideoInfo, component: usize) -> GainOffset {
    let (peak, step) = (f64::from(info.format.peak()), f64::from(1 << (info.format.depth - 8)));
    let is_limited = info.colour.range == Range::Limited && component < 3;
    match (info.format.is_chroma(component), is_limited) {
        (false, false) => GainOffset { gain: peak, offset: 0.0 },
        (false, true) => GainOffset { gain: 219.0 * step, offset: 16.0 * step },
        (true, false) => GainOffset { gain: peak, offset: 128.0 * step },
        (true, true) => GainOffset { gain: 224.0 * step, offset: 128.0 * step },
    }
}

/// Returns the map from R'G'B' in 0..1 to a stream's code values. For gray, only the first result
/// is used.
pub fn from_rgb(info: &VideoInfo) -> Affine {
    let codes = Affine::from(from_fn(|component| coding(info, component)));
    if info.format.family == Family::Rgb {
        return codes;
    }
    let (red, blue) = info.colour.matrix.kr_kb();
    let luma = [red, 1.0 - red - blue, blue];
    let difference = |primary: usize| {
        from_fn(|index| (f64::from(index == primary) - luma[index]) / (2.0 - 2.0 * luma[primary]))
    };
    Affine::linear([luma, difference(2), difference(0)]).then(&codes)
}

/// Returns the map from a stream's code values to R'G'B' in 0..1. For gray, it reads only the first
/// value.
pub fn to_rgb(info: &VideoInfo) -> Affine {
    if info.format.family == Family::Gray {
        let GainOffset { gain, offset } = coding(info, 0).onto(GainOffset::IDENTITY);
        return Affine([[gain, 0.0, 0.0, offset]; 3]);
    }
    from_rgb(info).inverse()
}

/// Starts a pass whose source includes colour.cl. `depths` are the bit depths of its input and its
/// output.
pub fn pass<'a>(
    planner: &'a mut Planner,
    (source, entry): (&KernelSource, &str),
    (hsub, vsub): (usize, usize),
    depths: (u32, u32),
) -> PassBuilder<'a> {
    let pass = planner.pass(source, entry).depth(depths.0);
    pass.define("OUT_DEPTH", depths.1).define("HSUB", hsub).define("VSUB", vsub)
}

/// A pass over blocks, for a kernel that starts with `PICTURE(out), PICTURE(in)`. The two images
/// have the same size and subsampling, and are not gray.
pub fn block_pass<'a>(
    planner: &'a mut Planner,
    kernel: (&KernelSource, &str),
    input: &Image,
    output: &Image,
) -> PassBuilder<'a> {
    let (from, to) = (input.info.format, output.info.format);
    pass(planner, kernel, from.subsampling, (from.depth, to.depth))
        .grid(covering(input.planes[1]))
        .outputs(&output.planes[..3])
        .inputs(&input.planes[..3])
}

pub fn covering(plane: Plane) -> Grid {
    Grid::Covering(plane.width, plane.height)
}

/// Plans a weighted sum of up to four `planes`, as code values of `depth` bits. With fewer than four
/// planes, the last weight is an offset. `name` is its label in the plan.
pub fn weighted_sum(
    planner: &mut Planner,
    name: &str,
    planes: &[Plane],
    weights: [f64; 4],
    depth: u32,
) -> Plane {
    planner.pass(&WEIGHTED_SUM, name).depth(depth).value(weights.map(|it| it as f32)).map(planes)
}

/// Applies `gain_offset` to a plane's code values. `depths` are the bit depths before and after.
pub fn apply_levels(
    planner: &mut Planner,
    plane: Plane,
    gain_offset: GainOffset,
    depths: (u32, u32),
) -> Plane {
    if gain_offset == GainOffset::IDENTITY && depths.0 == depths.1 {
        return plane;
    }
    let GainOffset { gain, offset } = gain_offset;
    weighted_sum(planner, "levels", &[plane], [gain, 0.0, 0.0, offset], depths.1)
}

/// Plans [`recoloured`] for a gray picture, as a look-up table that the host computes.
pub fn recolour_gray(
    planner: &mut Planner,
    input: &Image,
    output: VideoInfo,
    change: impl Fn([f64; 3]) -> [f64; 3],
) -> Image {
    let (from, to) = (input.info.format, output.format);
    let (width, height) = (1 << from.depth, 1);
    let ramp = VideoInfo { width, height, ..input.info };
    let ramp = Picture::from_fn(ramp, Moment::default(), |_, x, _| x);
    let results = recoloured(&ramp, VideoInfo { width, height, ..output }, change);
    let table = Vec::from_iter(results.planes[0].values.iter().map(|&code| code as u16));
    let pass = planner.pass(&LOOK_UP, "look_up").depth(to.depth).define("MAX_CODE", from.peak());
    let plane = pass.table(&table).map(&input.planes);
    Image { info: output, planes: vec![plane] }
}

/// Makes a constant plane of `samples`, which is uploaded once.
pub fn constant(planner: &mut Planner, samples: &Samples, depth: u32) -> Plane {
    let (Samples { width, height, values }, sample) = (samples, Sample::with_depth(depth));
    let bytes =
        values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(sample.bytes()));
    planner.constant(*width, *height, sample, &bytes.collect::<Vec<u8>>())
}

/// Returns a pixel's code values, with chroma repeated as `load_block` does. For gray, all three
/// are the same.
pub fn pixel_at(picture: &Picture, x: i32, y: i32) -> [f64; 3] {
    from_fn(|component| {
        let (hsub, vsub) = picture.info.format.subsampling_of(component);
        let plane = picture.planes.get(component).unwrap_or(&picture.planes[0]);
        f64::from(plane.at(x.div_euclid(hsub as i32), y.div_euclid(vsub as i32)))
    })
}

/// The reference for a block pass that changes each pixel's R'G'B'. Alpha is kept.
pub fn recoloured(
    input: &Picture,
    output: VideoInfo,
    change: impl Fn([f64; 3]) -> [f64; 3],
) -> Picture {
    recoloured_by(input, output, Dither::None, change)
}

/// As [`recoloured`], for a pass that may dither.
pub fn recoloured_by(
    input: &Picture,
    output: VideoInfo,
    dither: Dither,
    change: impl Fn([f64; 3]) -> [f64; 3],
) -> Picture {
    let (decode, encode) = (to_rgb(&input.info), from_rgb(&output));
    let changed = |x, y| encode.apply(change(decode.apply(pixel_at(input, x, y))));
    Picture::from_fn(output, input.moment, |component, x, y| {
        if component == 3 {
            let recoding = coding(&input.info, 3).onto(coding(&output, 3));
            return nearest_code(&output, recoding.apply(input.planes[3].at(x, y).into()));
        }
        let (hsub, vsub) = output.format.subsampling_of(component);
        let sum: f64 = block_at((hsub, vsub), x, y).map(|(x, y)| changed(x, y)[component]).sum();
        nearest_code(&output, sum / (hsub * vsub) as f64 + dither.offset(x, y))
    })
}

/// Returns the positions of the pixels that the sample (x, y) of a subsampled plane covers.
pub fn block_at(subsampling: (usize, usize), x: i32, y: i32) -> impl Iterator<Item = (i32, i32)> {
    let (hsub, vsub) = (subsampling.0 as i32, subsampling.1 as i32);
    (0..hsub * vsub).map(move |i| (x * hsub + i % hsub, y * vsub + i / hsub))
}

/// Rounds half up, and clamps to the format's code values.
pub fn nearest_code(info: &VideoInfo, value: f64) -> i32 {
    (value + 0.5).floor().clamp(0.0, f64::from(info.format.peak())) as i32
}
