//! Running a filter in RGB or in YUV, whichever it needs, on video of any format.
//!
//! The picture keeps its depth, which is what code values in a filter's options refer to. Chroma is
//! repeated on the way in and averaged on the way out, so colours that the filter leaves alone stay
//! as they were. All but the averaging is pointwise, and fuses with a pointwise filter.

use anyhow::Result;

use crate::filters::colour::{self, Affine};
use crate::filters::format::{as_yuv, in_format};
use crate::filters::{Picture, Samples};
use crate::format::{Family, PixelFormat, VideoInfo};
use crate::plan::{Image, KernelSource, Plane, Planner};

const REPEAT: KernelSource = KernelSource::File("adjust/repeat_chroma.cl");
const AVERAGE: KernelSource = KernelSource::File("adjust/average_chroma.cl");

/// Returns the stream as the filter sees it, or `None` if it needs no conversion. Gray counts as YUV.
fn working_info(family: Family, info: &VideoInfo) -> Option<VideoInfo> {
    let format = PixelFormat { family, ..info.format.as_planar_444() };
    match (info.format.family == Family::Rgb, family == Family::Rgb) {
        (false, true) => Some(in_format(info, format)),
        (true, false) => Some(VideoInfo { format, ..as_yuv(info) }),
        _ => None,
    }
}

fn matrix(from: &VideoInfo, to: &VideoInfo) -> Affine {
    colour::to_rgb(from).then(&colour::from_rgb(to))
}

/// Plans `filter` on the picture in this `family`. A row of such filters shares one round trip.
pub fn through(
    family: Family,
    input: &Image,
    planner: &mut Planner,
    filter: impl FnOnce(&Image, &mut Planner) -> Result<Image>,
) -> Result<Image> {
    let Some(info) = working_info(family, &input.info) else { return filter(input, planner) };
    let original = planner.original(input).filter(|original| original.info == info);
    let filtered = filter(&original.unwrap_or_else(|| convert(input, info, planner)), planner)?;
    let output = convert(&filtered, input.info, planner);
    if input.info.format.family == Family::Gray {
        planner.notice("gray video stays gray; to tint it, put `format=rgb24` first");
    } else {
        planner.offer_original(&output, filtered);
    }
    Ok(output)
}

fn convert(input: &Image, to: VideoInfo, planner: &mut Planner) -> Image {
    let resampled = |plane: Plane, (width, height), planner: &mut Planner| {
        if (plane.width, plane.height) == (width, height) {
            return plane;
        }
        let result = planner.plane(width, height, plane.sample);
        let (source, name) = if width * height > plane.width * plane.height {
            (&REPEAT, "repeat_chroma")
        } else {
            (&AVERAGE, "average_chroma")
        };
        planner
            .pass(source, name)
            .depth(to.format.depth)
            .input(plane)
            .int(height != plane.height)
            .pointwise(&[], &[result]);
        result
    };
    let colours = input.planes.iter().take(3);
    let colours = Vec::from_iter(colours.map(|&it| resampled(it, (to.width, to.height), planner)));
    let rows = matrix(&input.info, &to).0.into_iter().take(to.format.components.len());
    let mut planes = Vec::from_iter(
        rows.map(|row| colour::weighted_sum(planner, "matrix", &colours, row, to.format.depth)),
    );
    planes.extend(input.planes.get(3));
    Image { info: to, planes }
        .map(|component, plane| resampled(plane, to.component_size(component), planner))
}

/// The reference for [`through`].
pub fn picture_through(
    family: Family,
    input: &Picture,
    filter: impl FnOnce(&Picture) -> Result<Picture>,
) -> Result<Picture> {
    let Some(info) = working_info(family, &input.info) else { return filter(input) };
    Ok(convert_picture(&filter(&convert_picture(input, info))?, input.info))
}

fn convert_picture(input: &Picture, to: VideoInfo) -> Picture {
    let matrix = matrix(&input.info, &to);
    Picture::from_fn(to, input.moment, |component, x, y| {
        if component == 3 {
            return input.planes[3].at(x, y);
        }
        let code = |(x, y)| input.rounded(matrix.apply(colour::pixel_at(input, x, y))[component]);
        let (hsub, vsub) = to.format.subsampling_of(component);
        let sum: i32 = colour::block_at((hsub, vsub), x, y).map(code).sum();
        input.rounded(f64::from(sum) / (hsub * vsub) as f64)
    })
}

/// The reference for a filter that changes each pixel's R, G, B and A, which are in code values.
/// Alpha is 0 if the picture has none.
pub fn with_pixels(rgb: &Picture, change: impl Fn([f64; 4]) -> [f64; 4]) -> Picture {
    Picture::from_fn(rgb.info, rgb.moment, |component, x, y| {
        let at = |index| rgb.planes.get(index).map_or(0.0, |it: &Samples| it.at(x, y).into());
        rgb.rounded(change(std::array::from_fn(at))[component])
    })
}
