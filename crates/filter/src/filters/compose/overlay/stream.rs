//! Makes layers of a second video, in that video's own section, so once for each of its frames.

use super::still::Layer;
use super::{LayerPlanes, coverage};
use crate::filters::format::convert_picture_dithered;
use crate::filters::scale::conform;
use crate::filters::{Picture, Samples, colour};
use crate::format::VideoInfo;
use crate::plan::{Image, Matching, Planner};

/// Returns the video and a layer for each of its components, all in one section.
pub(super) fn plan(
    video: &Image,
    image: &Image,
    matching: Matching,
    planner: &mut Planner,
) -> (Image, Vec<LayerPlanes>) {
    let (format, depth) = (video.info.format, image.info.format.depth);
    let mut parts = conform(image, &video.info, planner);
    if let Some(alpha) = parts.planes.get_mut(3) {
        *alpha = planner.plane_like(*alpha);
        planner.fill(*alpha, format.peak());
    }
    // The masks travel as further planes of the picture: one of full size, and one for chroma.
    let count = parts.planes.len();
    for (hsub, vsub) in [(1, 1), format.subsampling]
        .into_iter()
        .take(if format.subsampling == (1, 1) { 1 } else { 2 })
    {
        let Some(&alpha) = image.planes.get(3) else { break };
        let gain =
            f64::from(format.peak()) / (image.info.format.peak() as usize * hsub * vsub) as f64;
        parts.planes.push(coverage(planner, alpha, (hsub, vsub), (depth, format.depth), gain));
    }
    let [video, parts] =
        planner.matched(&[video.clone(), parts], matching).try_into().expect("two are matched");
    let layer = |component: usize| LayerPlanes {
        colour: parts.planes[component],
        alpha_mask: parts
            .planes
            .get(count + usize::from(format.subsampling_of(component) != (1, 1)))
            .copied(),
    };
    (video, (0..count).map(layer).collect())
}

/// The reference, for an image whose matrix is the video's.
pub fn layers(image: &Picture, video: &VideoInfo) -> Vec<Layer> {
    let converted = convert_picture_dithered(
        image,
        VideoInfo { format: video.format, colour: video.colour, ..image.info },
    );
    let peak = video.format.peak();
    let layer = |(component, mut colour): (usize, Samples)| {
        let step = video.format.subsampling_of(component);
        let alpha_mask = Samples::from_fn(colour.width, colour.height, |x, y| {
            let Some(alpha) = image.planes.get(3) else { return peak as i32 };
            let sum: i32 = colour::block_at(step, x, y).map(|(x, y)| alpha.at(x, y)).sum();
            (f64::from(sum) * f64::from(peak)
                / (image.info.format.peak() as usize * step.0 * step.1) as f64)
                .round() as i32
        });
        if component == 3 {
            colour.values.fill(peak as i32);
        }
        Layer { colour, alpha_mask }
    };
    converted.planes.into_iter().enumerate().map(layer).collect()
}
