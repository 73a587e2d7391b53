//! Converts any pixel format to any other, for `format` and for filters that work in another format
//! than their input's.

use super::colourimetry::{Upsampling, conversion_matrix, in_format, siting_offsets};
use super::packed;
use crate::filters::colour::{self, Dither, GainOffset};
use crate::filters::{Picture, Samples};
use crate::format::{Family, Matrix, PixelFormat, VideoInfo};
use crate::plan::{Image, KernelSource, PassBuilder, Plane, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("format/format.cl");
const DITHERED_SUM: KernelSource = KernelSource::File("format/dithered_sum.cl");

/// Converts to the format and range of `to`, which also gives the matrix when the input is RGB.
/// Components that stay as they are cost nothing, and a new alpha is opaque. It rounds, so that a
/// filter loses nothing on the way back from a deeper format of its own.
pub fn convert(input: &Image, to: VideoInfo, planner: &mut Planner) -> Image {
    convert_by(input, to, Upsampling::Bilinear, Dither::None, planner)
}

/// As [`convert`], but with dither if the depth falls. This is for video that stays in the new format.
pub fn convert_dithered(input: &Image, to: VideoInfo, planner: &mut Planner) -> Image {
    convert_by(input, to, Upsampling::Bilinear, Dither::Ordered, planner)
}

/// As [`convert`], with a choice of methods. Alpha is never dithered.
pub fn convert_by(
    input: &Image,
    to: VideoInfo,
    upsampling: Upsampling,
    dither: Dither,
    planner: &mut Planner,
) -> Image {
    let dither = dither.between(&input.info, &to);
    let mut conversion = Conversion { input, to, upsampling, dither, planner };
    let mut planes = match (input.info.format.family, to.format.family) {
        (Family::Yuv, Family::Rgb) => conversion.yuv_to_rgb(),
        (Family::Rgb, Family::Yuv | Family::Gray) => conversion.rgb_to_yuv(),
        (Family::Gray, Family::Rgb) => vec![conversion.component(0); 3],
        (_, Family::Gray) => vec![conversion.component(0)],
        _ => (0..3).map(|component| conversion.component(component)).collect(),
    };
    planes.extend(convert_alpha(input, to, planner));
    let output = Image { info: to, planes };
    packed::offer(input, &output, upsampling, planner);
    output
}

/// Returns the alpha plane of `input` converted to `to`, unless `to` has none.
pub fn convert_alpha(input: &Image, to: VideoInfo, planner: &mut Planner) -> Option<Plane> {
    let (upsampling, dither) = (Upsampling::Bilinear, Dither::None);
    let mut conversion = Conversion { input, to, upsampling, dither, planner };
    to.format.has_alpha().then(|| conversion.component(3))
}

/// Plans a filter that works on YUV or gray. RGB is converted for it to BT.601 YUV, as in FFmpeg,
/// and back. The YUV has two more bits, up to 16, so that the round trip loses nothing. A row of
/// such filters shares one round trip.
pub fn through_yuv(
    input: &Image,
    planner: &mut Planner,
    filter: impl FnOnce(&Image, &mut Planner) -> Image,
) -> Image {
    if input.info.format.family != Family::Rgb {
        return filter(input, planner);
    }
    let yuv =
        planner.original(input).unwrap_or_else(|| convert(input, as_yuv(&input.info), planner));
    let filtered = filter(&yuv, planner);
    let mut output = convert(&filtered, input.info, planner);
    output.planes.splice(3.., input.planes.get(3).copied());
    planner.offer_original(&output, filtered);
    output
}

/// The reference for [`through_yuv`].
pub fn picture_through_yuv(input: &Picture, filter: impl FnOnce(&Picture) -> Picture) -> Picture {
    if input.info.format.family != Family::Rgb {
        return filter(input);
    }
    let mut output =
        convert_picture(&filter(&convert_picture(input, as_yuv(&input.info))), input.info);
    output.planes.splice(3.., input.planes.get(3).cloned());
    output
}

/// The YUV in which FFmpeg's filters see an RGB stream, with two more bits.
pub fn as_yuv(info: &VideoInfo) -> VideoInfo {
    let depth = (info.format.depth + 2).min(16);
    let mut yuv = in_format(info, PixelFormat { depth, ..PixelFormat::Y444_10 });
    yuv.colour.matrix = Matrix::Bt601;
    yuv
}

struct Conversion<'a> {
    input: &'a Image,
    to: VideoInfo,
    upsampling: Upsampling,
    dither: Dither,
    planner: &'a mut Planner,
}

impl Conversion<'_> {
    /// Converts a component that depends on no other.
    fn component(&mut self, index: usize) -> Plane {
        let (from, to) = (self.input.info, self.to);
        let Some(&source) = self.input.planes.get(index) else {
            let plane = self.new_plane(index);
            self.planner.fill(plane, absent(&to, index) as u32);
            return plane;
        };
        let gain_offset = recoding(&from, &to, index);
        let (old, new) = (from.format.subsampling_of(index), to.format.subsampling_of(index));
        if old == new {
            let GainOffset { gain, offset } = gain_offset;
            let is_kept =
                gain_offset == GainOffset::IDENTITY && from.format.depth == to.format.depth;
            return if is_kept {
                source
            } else {
                self.sum("levels", &[source], [gain, 0.0, 0.0, offset])
            };
        }
        let plane = self.new_plane(index);
        let pass = if old > new {
            let weights = self.upsampling.weights(from.colour.siting);
            let pass = self.pass("upsample_chroma", (old.0 / new.0, old.1 / new.1));
            pass.grid(colour::covering(source)).output(plane).input(source).value(weights)
        } else {
            let pass = self.pass("downsample_chroma", (new.0 / old.0, new.1 / old.1));
            pass.output(plane).input(source).value(siting_offsets(to.colour.siting))
        };
        pass.value(gain_offset.argument()).run();
        plane
    }

    /// Converts a component that depends on all three of the input's, which are of its size.
    fn mixed(&mut self, name: &str, component: usize) -> Plane {
        let row = conversion_matrix(&self.input.info, &self.to).0[component];
        self.sum(name, &self.input.planes[..3], row)
    }

    fn sum(&mut self, name: &str, planes: &[Plane], weights: [f64; 4]) -> Plane {
        let depth = self.to.format.depth;
        if self.dither == Dither::None {
            return colour::weighted_sum(self.planner, name, planes, weights, depth);
        }
        let pass = self.planner.pass(&DITHERED_SUM, name).depth(depth);
        pass.value(weights.map(|it| it as f32)).map(planes)
    }

    fn yuv_to_rgb(&mut self) -> Vec<Plane> {
        if self.input.info.format.subsampling == (1, 1) {
            return (0..3).map(|component| self.mixed("to_rgb", component)).collect();
        }
        if let Some(planes) = packed::to_planar(self.input, self.to, self.upsampling, self.planner)
        {
            return planes;
        }
        let (input, map) = (self.input, conversion_matrix(&self.input.info, &self.to));
        let output = self.planner.image(self.to);
        colour::block_pass(self.planner, (&SOURCE, "to_rgb"), input, &output)
            .define("DITHER", self.dither.flag())
            .value(self.upsampling.weights(input.info.colour.siting))
            .value(map.argument())
            .run();
        output.planes[..3].to_vec()
    }

    fn rgb_to_yuv(&mut self) -> Vec<Plane> {
        if let Some(planes) = packed::to_yuv(self.input, self.to, self.planner) {
            return planes;
        }
        let (rgb, to) = (&self.input.planes[..3], self.to);
        let map = conversion_matrix(&self.input.info, &to).argument();
        let mut planes = vec![self.mixed("to_yuv", 0)];
        if to.format.family == Family::Yuv && to.format.subsampling == (1, 1) {
            planes.extend([1, 2].map(|component| self.mixed("to_yuv", component)));
        } else if to.format.family == Family::Yuv {
            planes.extend([self.new_plane(1), self.new_plane(2)]);
            let pass = self.pass("rgb_to_chroma", to.format.subsampling).outputs(&planes[1..]);
            pass.inputs(rgb).value(siting_offsets(to.colour.siting)).value(map).run();
        }
        planes
    }

    fn new_plane(&mut self, component: usize) -> Plane {
        let (width, height) = self.to.component_size(component);
        self.planner.plane(width, height, Sample::of(self.to.format))
    }

    fn pass(&mut self, entry: &str, ratio: (usize, usize)) -> PassBuilder<'_> {
        let depths = (self.input.info.format.depth, self.to.format.depth);
        colour::pass(self.planner, (&SOURCE, entry), ratio, depths)
            .define("DITHER", self.dither.flag())
    }
}

/// Returns the code value of a component that the input lacks: neutral chroma, or opaque alpha.
fn absent(to: &VideoInfo, component: usize) -> f64 {
    colour::coding(to, component).apply(f64::from(component == 3))
}

fn recoding(from: &VideoInfo, to: &VideoInfo, component: usize) -> GainOffset {
    colour::coding(from, component).onto(colour::coding(to, component))
}

/// The reference for [`convert`].
pub fn convert_picture(input: &Picture, to: VideoInfo) -> Picture {
    convert_picture_by(input, to, Upsampling::Bilinear, Dither::None)
}

/// The reference for [`convert_dithered`].
pub fn convert_picture_dithered(input: &Picture, to: VideoInfo) -> Picture {
    convert_picture_by(input, to, Upsampling::Bilinear, Dither::Ordered)
}

/// The reference for [`convert_by`].
pub fn convert_picture_by(
    input: &Picture,
    to: VideoInfo,
    upsampling: Upsampling,
    dither: Dither,
) -> Picture {
    let (from, dither) = (input.info, dither.between(&input.info, &to));
    let is_mixed = (from.format.family == Family::Rgb) != (to.format.family == Family::Rgb);
    let map = conversion_matrix(&from, &to);
    Picture::from_fn(to, input.moment, |component, x, y| {
        let under = |source: usize| {
            let grids = [SampleGrid::of(&from, source), SampleGrid::of(&to, component)];
            input.planes.get(source).map(|plane| resampled(plane, grids, upsampling, x, y))
        };
        let value = if is_mixed && component < 3 {
            map.apply([0, 1, 2].map(|source| under(source).unwrap_or(0.0)))[component]
        } else {
            let gain_offset = recoding(&from, &to, component);
            under(component).map_or(absent(&to, component), |value| gain_offset.apply(value))
        };
        colour::nearest_code(&to, value + if component < 3 { dither.offset(x, y) } else { 0.0 })
    })
}

/// Maps a component's sample indices to positions in pixels, horizontally and vertically.
struct SampleGrid([GainOffset; 2]);

impl SampleGrid {
    fn of(info: &VideoInfo, component: usize) -> Self {
        let (hsub, vsub) = info.format.subsampling_of(component);
        let [left, top] = siting_offsets(info.colour.siting).map(f64::from);
        Self(
            [(hsub as f64, left), (vsub as f64, top)]
                .map(|(gain, distance)| GainOffset { gain, offset: (gain - 1.0) * distance }),
        )
    }
}

/// Resamples `plane`, whose grid is `from`, at the position of the sample (x, y) of the grid `to`.
fn resampled(
    plane: &Samples,
    [from, to]: [SampleGrid; 2],
    upsampling: Upsampling,
    x: i32,
    y: i32,
) -> f64 {
    let taps = |axis: usize, index: i32| {
        let (from, to) = (from.0[axis], to.0[axis]);
        let centre = if upsampling == Upsampling::Neighbor && from.gain > to.gain {
            f64::from(index / 2)
        } else {
            (to.apply(f64::from(index)) - from.offset) / from.gain
        };
        let radius = (to.gain / from.gain).max(1.0);
        let near = (centre - radius).floor() as i32 + 1..(centre + radius).ceil() as i32;
        near.map(move |i| (i, (1.0 - (f64::from(i) - centre).abs() / radius) / radius))
    };
    let row = |j| taps(0, x).map(|(i, weight)| weight * f64::from(plane.at(i, j))).sum::<f64>();
    taps(1, y).map(|(j, weight)| weight * row(j)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Action, Schedule};

    fn kernels(from: PixelFormat, to: PixelFormat) -> Vec<String> {
        let mut planner = Planner::default();
        let input = planner.input(0, VideoInfo::new(from, 64, 48).into());
        let output = convert(&input, in_format(&input.info, to), &mut planner);
        let plan = planner.finish(&[output]).lowered(Schedule::Cpu);
        let entries = plan.sections[0].steps.iter().filter_map(|step| match &step.action {
            Action::Pass(pass) => Some(pass.name.clone()),
            _ => None,
        });
        entries.collect()
    }

    #[test]
    fn common_conversions_take_one_pass() {
        assert_eq!(kernels(PixelFormat::I420, PixelFormat::RGBA), ["yuv_to_packed"]);
        assert_eq!(kernels(PixelFormat::BGRX, PixelFormat::I420), ["packed_to_yuv"]);
        assert_eq!(kernels(PixelFormat::I420, PixelFormat::NV12), ["copy, interleave"]);
    }
}
