//! `background`.
//!
//! All but the last steps work at the network's size, on planes with a vector of floats for each
//! pixel. The mask's edge is refined by a fast guided filter (He and Sun, 2015): it fits the mask as
//! a linear function of the colours near each pixel, and applies that function to the full picture.

mod passes;
mod reference;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use image::imageops::FilterType;

use super::thumbnail::{self, Thumbnail};
use super::{MODEL, fixtures, with_model};
use crate::assets::read_image;
use crate::filters::blur::gaussian;
use crate::filters::colour::{Affine, GainOffset};
use crate::filters::compose::still_layers;
use crate::filters::format::with_alpha;
use crate::filters::{Aspect, Filter, Fixture, Reference, Samples, code_values, ratio};
use crate::format::VideoInfo;
use crate::neural::{Networks, Shape};
use crate::param::{Args, Param};

/// MediaPipe's landscape model is smaller, but takes far more of an empty scene for a person.
const DEFAULT_MODEL: &str = "selfie_segmentation.tflite";

/// A mask below this is 0. Tiny values would become denormal numbers, which slow a CPU down.
const MIN_MASK: f64 = 1e-4;

/// The ramp starts no lower, so that some of the picture is clearly background.
const MIN_RAMP: f64 = 0.02;

/// Under a transparent background the colours are blurred too, since an output may drop the alpha. Their
/// matte is this many times as strong, so that the outline keeps the person's own colours.
const TRANSPARENT_GAIN: f64 = 16.0;

/// A mask that covers less of the picture than this is less certain in proportion.
const MIN_AREA: f64 = 0.02;

/// The weight of each new frame in the mask's certainty.
const CERTAINTY_WEIGHT: f64 = 0.5;

/// A person who has been seen stays until the certainty falls below this part of what was needed.
const HYSTERESIS: f64 = 0.8;

/// The guided filter's window is a Gaussian with this sigma, as a fraction of the picture's height.
const WINDOW: f64 = 0.014;

/// The guided filter follows no edge whose contrast is far below the root of this.
const EPSILON: f64 = 1e-3;

/// Where a pixel's components have changed by this much, its mask keeps half as much of the last one.
const MOTION: f64 = 0.03;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Blur,
    Image,
    Colour,
    Alpha,
}

const MODE: Param<Option<Mode>> = Param::choice(
    "mode",
    "What the background becomes; `auto` is `image` or `color` if that option is given, and otherwise `blur`",
    "auto",
    &[
        ("auto", None),
        ("blur", Some(Mode::Blur)),
        ("image", Some(Mode::Image)),
        ("color", Some(Mode::Colour)),
        ("alpha", Some(Mode::Alpha)),
    ],
);
const STRENGTH: Param<f64> = Param::float(
    "strength",
    "The blur's sigma, in percent of the picture's height",
    2.5,
    0.5..=20.0,
);
const IMAGE: Param<Option<PathBuf>> =
    Param::file("image", "A PNG or JPEG file, which is cropped and scaled to fill the picture");
const COLOUR: Param<[u8; 4]> =
    Param::colour("color", "The colour for the mode `color`", "0x00b140");
const THRESHOLD: Param<f64> = Param::float(
    "threshold",
    "How sure the model must be of a person; more gives a tighter outline",
    0.5,
    0.1..=0.9,
);
const FEATHER: Param<f64> = Param::float("feather", "How soft the outline is", 0.5, 0.05..=1.0);
const STEADY: Param<f64> = Param::float(
    "steady",
    "How much of the last frame's mask is kept where the picture is still",
    0.8,
    0.0..=0.95,
);

const CERTAINTY: Param<f64> = Param::float(
    "certainty",
    "How clear the whole mask must be to count as a person; 0 trusts every mask",
    0.8,
    0.0..=0.95,
);

pub static BACKGROUND: Filter = Filter {
    name: "background",
    about: "Blurs or replaces what is behind the people at a camera.",
    details: "With nobody in view, the whole picture is background. The mode `alpha` makes the \
        background transparent, for `overlay`, and blurs it too, in case an output drops the alpha. \
        In the other modes it is opaque. The input's cover picture is left out of the output. \
        It needs the [default models](install.md#models), or `model`. \
        [Neural filters](models.md#background) has what the model gets wrong. FFmpeg has no such filter.",
    params: &[&MODE, &STRENGTH, &IMAGE, &COLOUR, &THRESHOLD, &FEATHER, &STEADY, &CERTAINTY, &MODEL],
    examples: &[
        "background",
        "background@room=strength=5",
        "background=image=office.jpg",
        "background=alpha",
    ],
    changes_with: &[("mode", Aspect::Format)],
    warm_up: &[&["mode=color"]],
    hides: true,
    plan: passes::plan,
    reference: Reference::Clip(reference::reference),
    max_error: 1,
    trials: &[
        "background=model=segmenter.onnx:strength=12:certainty=0.1",
        "background=alpha:model=segmenter.onnx:threshold=0.4:feather=1:steady=0.5:certainty=0",
        "background=color=orange:model=segmenter.onnx:certainty=0.3",
        "background=image=room.ppm:model=segmenter.onnx:certainty=0",
    ],
    fixtures: &[
        fixtures::SEGMENTER,
        Fixture { name: "room.ppm", contents: |_| b"P3 2 1 9 9 0 3 1 8 2".into() },
    ],
    ..Filter::PLAIN
};

/// The stream that the filter works on and gives.
fn output(args: &Args, input: &VideoInfo) -> VideoInfo {
    if args.get(&MODE) == Some(Mode::Alpha) { with_alpha(input) } else { *input }
}

enum Backdrop {
    /// The weights of the horizontal and of the vertical blur.
    Blur([Vec<f32>; 2]),
    Image(Arc<Vec<Samples>>),
    Colour([i32; 4]),
}

struct Settings {
    networks: Arc<Networks>,
    thumbnail: Thumbnail,
    /// The weights of the guided filter's window along each axis.
    window: [Vec<f32>; 2],
    backdrop: Backdrop,
    is_transparent: bool,
    /// The values of the refined mask between which a pixel fades from background to person.
    ramp: [f64; 2],
    steady: f64,
    certainty: f64,
}

impl Settings {
    fn new(args: &Args, info: &VideoInfo) -> Result<Self> {
        let aspect = ratio::display_aspect(info);

        let networks = with_model(args, Some(DEFAULT_MODEL), (), |model| {
            let networks = thumbnail::networks(model)?;
            let mask = Shape { channels: 1, ..networks.graph.shape(0) };
            let is_mask = matches!(&networks.graph.outputs[..], [output] if output.parts == [mask]);
            ensure!(is_mask, "the model must have one output, which is a mask of {mask}");
            Ok(networks)
        })?;
        let size = networks.graph.shape(0).size;
        // Takes a fraction of the picture's height.
        let gaussians =
            |sigma: f64| [size[0] as f64 / aspect, size[1] as f64].map(|it| weights(sigma * it));
        let given =
            args.get(&IMAGE).map(|_| Mode::Image).or(args.given(&COLOUR).map(|_| Mode::Colour));
        let backdrop = match args.get(&MODE).or(given).unwrap_or(Mode::Blur) {
            Mode::Blur | Mode::Alpha => Backdrop::Blur(gaussians(args.get(&STRENGTH) / 100.0)),
            Mode::Image => Backdrop::Image(image(args, info, aspect)?),
            Mode::Colour => {
                let reason = "it must be opaque; for a transparent background use `mode=alpha`.";
                ensure!(args.get(&COLOUR)[3] == u8::MAX, COLOUR.reject(reason));
                Backdrop::Colour(code_values(info, args.get(&COLOUR)))
            }
        };
        let threshold = args.get(&THRESHOLD);
        let half_width = args.get(&FEATHER) * threshold.min(1.0 - threshold);
        Ok(Self {
            thumbnail: Thumbnail {
                size,
                filled: size,
                values: Affine::from([GainOffset::IDENTITY; 3]),
            },
            window: gaussians(WINDOW),
            networks,
            backdrop,
            is_transparent: args.get(&MODE) == Some(Mode::Alpha),
            ramp: [(threshold - half_width).max(MIN_RAMP), threshold + half_width],
            steady: args.get(&STEADY),
            certainty: args.get(&CERTAINTY),
        })
    }

    /// What the matte is multiplied by, for a component.
    fn gain(&self, component: usize) -> f64 {
        if self.is_transparent && component < 3 { TRANSPARENT_GAIN } else { 1.0 }
    }

    /// The background's alpha, for a stream that has any.
    fn alpha(&self, info: &VideoInfo) -> i32 {
        if self.is_transparent { 0 } else { info.format.peak() as i32 }
    }
}

/// A Gaussian's weights from its centre outward. Both sides together add up to 1.
fn weights(sigma: f64) -> Vec<f32> {
    // The thumbnail of a frame that is a few pixels wide must not get a blur of any length.
    let sigma = sigma.min(256.0);
    let half = gaussian::half_kernel(sigma, gaussian::radius(sigma, 0.01));
    let total = 2.0 * half.iter().sum::<f64>() - half[0];
    half.iter().map(|weight| (weight / total) as f32).collect()
}

/// The image's planes in the stream's size and code values. It is cropped to the picture's `aspect`.
fn image(args: &Args, info: &VideoInfo, aspect: f64) -> Result<Arc<Vec<Samples>>> {
    let image = args.read_file(&IMAGE, |path| read_image(path).map(Arc::new))?;
    let image = image.ok_or_else(|| IMAGE.reject("name a file."))?;
    args.kept.get("backdrop", (args.get(&IMAGE), *info), |_| {
        let (width, height) = (f64::from(image.width()), f64::from(image.height()));
        let [width, height] =
            [width.min(height * aspect), height.min(width / aspect)].map(|it| it.ceil() as u32);
        let middle = image.crop_imm(
            (image.width() - width) / 2,
            (image.height() - height) / 2,
            width,
            height,
        );
        let scaled =
            middle.resize_exact(info.width as u32, info.height as u32, FilterType::CatmullRom);
        let layers = still_layers(scaled.into_rgb16().into(), false, info);
        Ok(Arc::new(layers.into_iter().map(|layer| layer.colour).collect()))
    })
}
