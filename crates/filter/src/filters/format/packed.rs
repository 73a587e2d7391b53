//! The commonest conversions, between 8-bit YUV and RGB of four bytes a pixel, in one pass that
//! works on the interleaved frame. They take about half of the general passes' time on a CPU.

use super::colourimetry::{Upsampling, conversion_matrix};
use crate::filters::colour;
use crate::format::{Family, PixelFormat, Siting, VideoInfo};
use crate::plan::{Image, KernelSource, Lanes, Plane, Planner, Sample};

const TO_PACKED: KernelSource = KernelSource::File("format/yuv_to_packed.cl");
const FROM_PACKED: KernelSource = KernelSource::File("format/packed_to_yuv.cl");

/// Returns the components in a pixel's first and third byte, or `None` if these passes cannot
/// convert the two formats.
fn outer_bytes(yuv: PixelFormat, rgb: PixelFormat) -> Option<[usize; 2]> {
    let suits = (yuv.family, yuv.depth, yuv.subsampling.0) == (Family::Yuv, 8, 2)
        && (rgb.family, rgb.depth, rgb.components[0].step) == (Family::Rgb, 8, 4);
    match rgb.components[0].offset {
        0 if suits => Some([0, 2]),
        2 if suits => Some([2, 0]),
        _ => None,
    }
}

fn fixed(value: f64, bits: u32) -> i32 {
    (value * f64::from(1 << bits)).round() as i32
}

/// Plans the conversion to `output` a second time, directly to packed RGB. Lowering drops whichever
/// version nothing reads.
pub fn offer(input: &Image, output: &Image, upsampling: Upsampling, planner: &mut Planner) {
    let (from, to) = (input.info, output.info);
    let is_opaque = !(from.format.has_alpha() && to.format.has_alpha());
    let Some(outer) = outer_bytes(from.format, to.format).filter(|_| is_opaque) else { return };
    let packed = planner.plane(4 * to.width, to.height, Sample::U8);
    to_rgb(input, &to, outer, upsampling, &[packed], planner);
    planner.offer_interleaved(output, packed);
}

/// Plans R, G and B with the same arithmetic. Returns `None` if the formats do not suit.
pub fn to_planar(
    input: &Image,
    to: VideoInfo,
    upsampling: Upsampling,
    planner: &mut Planner,
) -> Option<Vec<Plane>> {
    let outer = outer_bytes(input.info.format, PixelFormat::RGBA)
        .filter(|_| to.format.depth == 8 && to.format.planes() > 1)?;
    let planes = planner.image(to).planes[..3].to_vec();
    to_rgb(input, &to, outer, upsampling, &planes, planner);
    Some(planes)
}

/// `outputs` is one packed plane, or one for each component.
fn to_rgb(
    input: &Image,
    to: &VideoInfo,
    [first, third]: [usize; 2],
    upsampling: Upsampling,
    outputs: &[Plane],
    planner: &mut Planner,
) {
    let (from, is_planar) = (input.info, outputs.len() > 1);
    // Red comes from V, and blue from U.
    let (map, chroma) = (conversion_matrix(&from, to), |primary: usize| 2 - primary / 2);
    // The offset is in 32nds. 16 of them round to the nearest, and one more makes up for the
    // products being rounded down.
    let offset = fixed(map.apply([128.0; 3])[1], 5) + 17;
    let [left, right, above, below] = upsampling.weights(from.colour.siting).map(|it| it * 4.0);
    planner
        .pass(&TO_PACKED, if is_planar { "yuv_to_planar" } else { "yuv_to_packed" })
        .define("PLANAR", u8::from(is_planar))
        .depth(8)
        .lanes(Lanes::Wide)
        .define("VSUB", from.format.subsampling.1)
        .define("LEFT", left)
        .define("RIGHT", right)
        .define("ABOVE", above)
        .define("BELOW", below)
        .define("OFFSET", offset)
        .define("LUMA_GAIN", fixed(map.0[1][0], 13))
        .define("FIRST_GAIN", fixed(map.0[first][chroma(first)], 13))
        .define("THIRD_GAIN", fixed(map.0[third][chroma(third)], 13))
        .define("FIRST_IN_GREEN", fixed(map.0[1][chroma(first)], 13))
        .define("THIRD_IN_GREEN", fixed(map.0[1][chroma(third)], 13))
        .grid(colour::covering(input.planes[1]))
        .outputs(outputs)
        .inputs(&[0, chroma(first), chroma(third)].map(|component| input.planes[component]))
        .run();
}

/// Plans Y, U and V directly from packed RGB. Returns `None` if `input` is not available packed, or
/// the formats do not suit.
pub fn to_yuv(input: &Image, to: VideoInfo, planner: &mut Planner) -> Option<Vec<Plane>> {
    let [first, third] =
        outer_bytes(to.format, input.info.format).filter(|_| to.colour.siting == Siting::LEFT)?;
    let (packed, map) = (planner.interleaved(input)?, conversion_matrix(&input.info, &to));
    let gains = |row: [f64; 4], shift| {
        let outer = fixed(row[first], 15) & 0xffff | fixed(row[third], 15) << 16;
        [outer, fixed(row[1], 15), fixed(row[3] + 0.5, shift), 0]
    };
    let planes = planner.image(to).planes[..3].to_vec();
    planner
        .pass(&FROM_PACKED, "packed_to_yuv")
        .depth(8)
        .define("VSUB", to.format.subsampling.1)
        .grid(colour::covering(planes[1]))
        .outputs(&planes)
        .input(packed)
        .value(gains(map.0[0], 15))
        .value(gains(map.0[1], 20))
        .value(gains(map.0[2], 20))
        .run();
    Some(planes)
}
