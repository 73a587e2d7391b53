//! Filters that convert to gray and convolve in one pass.

mod focus;
mod grayconv;

pub use self::focus::FOCUS;
pub use self::grayconv::GRAYCONV;
use crate::filters::{Picture, Samples};
use crate::format::{Family, MAX_SIDE, PixelFormat};
use crate::plan::{Image, KernelSource, PassBuilder, Plane, Planner};

const SOURCE: KernelSource = KernelSource::File("neighbourhood/gray.cl");

/// How a pixel's gray value is computed. The order must match the values of GRAY in gray_window.cl.
#[derive(Clone, Copy, PartialEq)]
enum Gray {
    FirstPlane,
    /// BT.601 luma, in OpenCV's fixed point.
    Luma,
    Fast,
}

impl Gray {
    /// Only RGB needs a formula.
    fn for_format(self, format: PixelFormat) -> Self {
        if format.family == Family::Rgb { self } else { Self::FirstPlane }
    }

    /// Adds the defines that `gray_window.cl` needs.
    fn window<'a>(self, pass: PassBuilder<'a>, input: &Image, radius: usize) -> PassBuilder<'a> {
        pass.define("GRAY", self.for_format(input.info.format) as u8)
            .define("RADIUS", radius)
            .define("MAX_WIDTH", if input.info.width <= 4096 { 4096 } else { MAX_SIDE })
    }

    fn of(self, picture: &Picture) -> Samples {
        Samples::from_fn(picture.info.width, picture.info.height, |x, y| {
            let at = |component: usize| picture.planes[component].at(x, y);
            match self.for_format(picture.info.format) {
                Self::FirstPlane => at(0),
                Self::Luma => (at(0) * 9798 + at(1) * 19235 + at(2) * 3735 + (1 << 14)) >> 15,
                Self::Fast => at(0) / 3 + at(1) / 2 + at(2) / 9,
            }
        })
    }
}

/// Returns the plane of luma, which for RGB has to be made.
pub fn luma(input: &Image, planner: &mut Planner) -> Plane {
    if input.info.format.family != Family::Rgb {
        return input.planes[0];
    }
    let output = planner.plane_like(input.planes[0]);
    let pass = Gray::Luma.window(planner.pass(&SOURCE, "gray"), input, 0);
    with_colours(pass.output(output), input).run();
    output
}

/// The reference of [`luma`].
pub fn luma_of(picture: &Picture) -> Samples {
    Gray::Luma.of(picture)
}

/// Adds the three planes that the kernel declares as `COLOURS`.
fn with_colours<'a>(pass: PassBuilder<'a>, input: &Image) -> PassBuilder<'a> {
    let is_rgb = input.info.format.family == Family::Rgb;
    pass.inputs(&[0, 1, 2].map(|component| input.planes[if is_rgb { component } else { 0 }]))
}
