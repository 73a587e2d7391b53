//! Converts a still image to a stream's code values, once, on the host.

use image::{DynamicImage, Rgba32FImage};

use crate::filters::colour::light::sdr_within_hdr;
use crate::filters::{Samples, colour};
use crate::format::VideoInfo;

/// The part of the image that is blended into one component.
pub struct Layer {
    pub colour: Samples,
    /// The image's alpha at this component's resolution, and at the stream's depth.
    pub alpha_mask: Samples,
}

/// Returns a layer for each of the stream's components. The alpha component's `colour` is fully
/// opaque.
pub fn layers(image: DynamicImage, is_premultiplied: bool, info: &VideoInfo) -> Vec<Layer> {
    let mut pixels = image.into_rgba32f();
    let (to_hdr, to_codes) = (sdr_within_hdr(info.colour), colour::from_rgb(info));
    for pixel in pixels.pixels_mut() {
        let [red, green, blue, alpha] = pixel.0.map(f64::from);
        let scale = if is_premultiplied && alpha > 0.0 { alpha.recip() } else { 1.0 };
        let rgb = [red, green, blue].map(|part| (part * scale).min(1.0));
        let rgb = to_hdr.as_ref().map_or(rgb, |to_hdr| to_hdr(rgb));
        pixel.0[..3].copy_from_slice(&to_codes.apply(rgb).map(|code| code as f32));
    }
    (0..info.format.components.len()).map(|component| layer(&pixels, info, component)).collect()
}

/// Chroma is weighted by alpha, so the colour of transparent pixels leaves no fringe.
fn layer(pixels: &Rgba32FImage, info: &VideoInfo, component: usize) -> Layer {
    let (hsub, vsub) = info.format.subsampling_of(component);
    let length = |pixels: u32, step| (pixels as usize).div_ceil(step);
    let (width, height) = (length(pixels.width(), hsub), length(pixels.height(), vsub));
    let block = |x: i32, y: i32| {
        colour::block_at((hsub, vsub), x, y)
            .filter_map(|(x, y)| pixels.get_pixel_checked(x.try_into().ok()?, y.try_into().ok()?))
    };
    let colour = Samples::from_fn(width, height, |x, y| {
        if component == 3 {
            return info.format.peak() as i32;
        }
        let add =
            |(sum, weight), it: &image::Rgba<f32>| (sum + it[component] * it[3], weight + it[3]);
        let (sum, weight): (f32, f32) = block(x, y).fold((0.0, 0.0), add);
        colour::nearest_code(info, (sum / weight.max(f32::MIN_POSITIVE)).into())
    });
    let alpha_mask = Samples::from_fn(width, height, |x, y| {
        block(x, y).map(|pixel| (pixel[3] * info.format.peak() as f32).round() as i32).sum::<i32>()
            / (hsub * vsub) as i32
    });
    Layer { colour, alpha_mask }
}
