//! `overlay`.

mod still;
mod stream;

use std::io::Cursor;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use image::{ImageFormat, Rgba, RgbaImage};

use self::still::Layer;
pub use self::still::layers as still_layers;
use super::{EOF_ACTION, REPEATLAST, SHORTEST, matching};
use crate::assets::read_image;
use crate::filters::format::{convert_dithered, convert_picture_dithered, in_format, with_alpha};
use crate::filters::geometry::OUT_OF_SIGHT;
use crate::filters::{
    Aspect, Filter, Fixture, Junction, Pads, Picture, Reference, colour, setting,
};
use crate::format::{MAX_SIDE, Moment, Motion, PixelFormat, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{Image, KernelSource, Lanes, Plane, Planner, Sample, WhenEnded};

const SOURCE: KernelSource = KernelSource::File("compose/overlay.cl");
const COVERAGE: KernelSource = KernelSource::File("compose/coverage.cl");

const VARIABLES: &[&str] = &[
    "W",
    "H",
    "w",
    "h",
    "main_w",
    "main_h",
    "overlay_w",
    "overlay_h",
    "x",
    "y",
    "hsub",
    "vsub",
    "n",
    "t",
];

const X: Param<Expr> = Param::expr("x", "The column of the image's left edge", "0", VARIABLES);
const Y: Param<Expr> = Param::expr("y", "The row of its top edge", "0", VARIABLES);
const FILE: Param<Option<PathBuf>> =
    Param::file("file", "A PNG, JPEG, PGM or PPM picture, in place of the second input");
const BEHIND: Param<bool> =
    Param::flag("behind", "Shows the image only where the video is transparent", false);
const EVAL: Param<bool> = setting::eval("frame");
const PREMULTIPLIED: Param<bool> = Param::choice(
    "alpha",
    "Whether the colours of `file` are already multiplied by its alpha",
    "straight",
    &[("straight", false), ("premultiplied", true)],
);

const FORMAT: Param<Option<PixelFormat>> = Param::choice(
    "format",
    "The format to convert the video to, with its alpha if it has any",
    "auto",
    &[
        ("yuv420", Some(PixelFormat::I420)),
        ("yuv420p10", Some(PixelFormat::I420_10)),
        ("yuv422", Some(PixelFormat::Y42B)),
        ("yuv422p10", Some(PixelFormat::I422_10)),
        ("yuv444", Some(PixelFormat::Y444)),
        ("rgb", Some(PixelFormat::RGB)),
        ("gbrp", Some(PixelFormat::GBR)),
        ("auto", None),
    ],
);

pub static OVERLAY: Filter = Filter {
    name: "overlay",
    about: "Puts a second video or a still image over the video, or behind it.",
    details: "`W` and `H` are the video's size, `w` and `h` the image's, and `n` and `t` the frame's \
        number and time. The image may lie partly or wholly outside the frame, and is hidden while its \
        position is `NAN`. On subsampled YUV the position is rounded down to a chroma sample.\n\n\
        The video keeps its format, where FFmpeg's default is `yuv420`. The image is converted with the \
        video's matrix and range. On HDR video the white of `file` is 203 nits. `behind=1` needs video \
        with alpha, as `colorkey` and `chromakey` give.",
    changes_with: &[(FORMAT.name(), Aspect::Format)],
    params: &[
        &X,
        &Y,
        &EOF_ACTION,
        &EVAL,
        &SHORTEST,
        &FORMAT,
        &REPEATLAST,
        &PREMULTIPLIED,
        &FILE,
        &BEHIND,
    ],
    examples: &[
        "[1]scale=iw/4:-2[small];[0][small]overlay=W-w-16:16",
        "overlay=file=logo.png:x=W-w-10:y=10",
        "overlay=file=logo.png:x='W-mod(t*100,W+w)':y=H-h",
        "chromakey=0x00ff00:0.15:0.05,overlay=file=beach.jpg:behind=1",
    ],
    trials: &[
        "overlay=file=logo.png:x='if(n,W-w/2,-5)':y=(H-h)/2",
        "format=yuva420p|rgba,overlay=3:-2:file=logo.png:behind=1",
        "overlay=x='if(n,W/3,-5)':y=-2",
        "[1]format=rgba,vflip[logo];[0][logo]overlay=70-W:4:format=yuv444",
    ],
    ..COMMON
};

pub static OVERLAY_OPENCL: Filter = Filter {
    name: "overlay_opencl",
    about: "`overlay`, under the name of FFmpeg's OpenCL filter.",
    details: "Its result is that of `overlay`.",
    params: &[&X, &Y, &FILE, &BEHIND],
    examples: &["overlay_opencl=8:4:file=logo.png", "[0][1]overlay_opencl=8:4"],
    ..COMMON
};

const COMMON: Filter = Filter {
    junction: Some(Junction {
        pads: |args| Pads::video(if args.get(&FILE).is_some() { 1 } else { 2 }, 1),
        plan,
    }),
    reference: Reference::Frames(reference),
    max_error: 1,
    fixtures: &[Fixture { name: "logo.png", contents: random_logo }],
    ..Filter::PLAIN
};

pub fn random_logo(_: &VideoInfo) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let logo = RgbaImage::from_fn(77, 13, |x, _| {
        let alpha = [255, random.u8(..), 0][x as usize / 5 % 3];
        Rgba([random.u8(..), random.u8(..), random.u8(..), alpha])
    });
    let mut file = Cursor::new(Vec::new());
    logo.write_to(&mut file, ImageFormat::Png).expect("writing to memory succeeds");
    file.into_inner()
}

#[derive(Clone)]
struct OverlayPosition {
    x: Expr,
    y: Expr,
    varies: bool,
    video: VideoInfo,
    image_size: [f64; 2],
}

impl OverlayPosition {
    fn new(args: &Args, video: &VideoInfo, (width, height): (usize, usize)) -> Result<Self> {
        if args.get(&BEHIND) && !video.format.has_alpha() {
            let cause = format!("{} video is opaque, so the image would never show", video.format);
            return Err(BEHIND.reject(format!("{cause}. Put `chromakey` or `colorkey` first.")));
        }
        let (x, y) = (args.get(&X), args.get(&Y));
        let varies = args.get(&EVAL) && [&x, &y].iter().any(|it| it.uses("n") || it.uses("t"));
        Ok(Self { x, y, varies, video: *video, image_size: [width as f64, height as f64] })
    }

    /// Returns the position of a component's layer, in that component's samples.
    fn corner(&self, component: usize, moment: &Moment) -> [i32; 2] {
        const FAR: f64 = 4.0 * MAX_SIDE as f64;
        let format = self.video.format;
        let in_samples = |pixels: f64, block: usize, step: usize| {
            let pixels = if pixels.is_nan() { FAR } else { pixels };
            let blocks = (pixels.clamp(-FAR, FAR) as i32).div_euclid(block as i32);
            blocks * (block / step) as i32
        };
        let ([x, y], (hsub, vsub)) = (self.in_pixels(moment), format.subsampling_of(component));
        [in_samples(x, format.subsampling.0, hsub), in_samples(y, format.subsampling.1, vsub)]
    }

    fn in_pixels(&self, moment: &Moment) -> [f64; 2] {
        let (n, t) =
            if self.varies { (moment.number as f64, moment.seconds()) } else { (0.0, 0.0) };
        let (width, height) = (self.video.width as f64, self.video.height as f64);
        let ([w, h], (hsub, vsub)) = (self.image_size, self.video.format.subsampling);
        let value = |expression: &Expr, x, y| {
            let values =
                [width, height, w, h, width, height, w, h, x, y, hsub as f64, vsub as f64, n, t];
            expression.eval(&VARIABLES.iter().copied().zip(values).collect::<Vec<_>>())
        };
        // x is evaluated twice, since either expression may refer to the other.
        let y = value(&self.y, value(&self.x, f64::NAN, f64::NAN), f64::NAN);
        [value(&self.x, f64::NAN, y), y]
    }
}

/// The part of the image that is blended into one component, on the device.
struct LayerPlanes {
    colour: Plane,
    /// It has the video's depth. An opaque image has none.
    alpha_mask: Option<Plane>,
}

/// The video in the format that it is blended in.
fn blended_in(args: &Args, video: &VideoInfo) -> VideoInfo {
    let wanted = args.get(&FORMAT).map_or(*video, |format| in_format(video, format));
    if video.format.has_alpha() { with_alpha(&wanted) } else { wanted }
}

fn file_layers(args: &Args, video: &VideoInfo) -> Result<Vec<Layer>> {
    let leaves = matching(args, true).when_ended == WhenEnded::Leave;
    ensure!(!leaves, FILE.reject("a still image lasts as long as the video; `enable` limits it."));
    let image = args.read_file(&FILE, read_image)?.ok_or_else(|| FILE.reject("name a file."))?;
    Ok(still_layers(image, args.get(&PREMULTIPLIED), video))
}

/// Sums `alpha`, of `depths.0` bits, over the pixels of each subsampled sample, times `gain`.
pub fn coverage(
    planner: &mut Planner,
    alpha: Plane,
    (hsub, vsub): (usize, usize),
    depths: (u32, u32),
    gain: f64,
) -> Plane {
    let sums = planner.plane(
        alpha.width.div_ceil(hsub),
        alpha.height.div_ceil(vsub),
        Sample::with_depth(depths.1),
    );
    let pass = colour::pass(planner, (&COVERAGE, "coverage"), (hsub, vsub), depths);
    pass.lanes(Lanes::Wide).output(sums).input(alpha).float(gain).run();
    sums
}

/// For each colour of a video with alpha, that alpha summed over the pixels of each sample.
pub fn alpha_of_components(video: &Image, planner: &mut Planner) -> [Option<Plane>; 4] {
    let (alpha, format) = (video.planes.get(3).copied(), video.info.format);
    let for_chroma = alpha.map(|alpha| match format.subsampling {
        (1, 1) => alpha,
        subsampling => coverage(planner, alpha, subsampling, (format.depth, 16), 1.0),
    });
    [alpha, for_chroma, for_chroma, None]
}

fn plan(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    let video = convert_dithered(&inputs[0], blended_in(args, &inputs[0].info), planner);
    let (video, layers) = if let Some(image) = inputs.get(1) {
        ensure!(!args.get(&PREMULTIPLIED), PREMULTIPLIED.reject("this works only with `file`."));
        stream::plan(&video, image, matching(args, true), planner)
    } else {
        let upload = |layer: Layer| LayerPlanes {
            colour: colour::constant(planner, &layer.colour, video.info.format.depth),
            alpha_mask: Some(colour::constant(planner, &layer.alpha_mask, video.info.format.depth)),
        };
        let layers = file_layers(args, &video.info)?.into_iter().map(upload).collect();
        (video, layers)
    };
    let Plane { width, height, .. } = layers[0].colour;
    let (position, format) =
        (OverlayPosition::new(args, &video.info, (width, height))?, video.info.format);
    if args.get(&BEHIND) && (width < video.info.width || height < video.info.height) {
        planner.notice(format!(
            "overlay: the {width}x{height} image does not fill the background of {} video",
            video.info
        ));
    }
    if let Some(&Image { info: inset, .. }) = inputs.get(1) {
        let position = position.clone();
        planner.moves(0, Motion::NONE);
        planner.moves_each_frame(1, move |moment| {
            Some(Motion::shift(&inset, &position.video, position.corner(0, moment).map(f64::from)))
        });
    }
    let may_be_absent = planner.has_matched();
    let needs_alpha = layers[0].alpha_mask.is_some() || args.get(&BEHIND);
    let alphas = if needs_alpha { alpha_of_components(&video, planner) } else { [None; 4] };
    Ok(vec![video.map(|component, plane| {
        let LayerPlanes { colour, alpha_mask } = layers[component];
        let (hsub, vsub) = format.subsampling_of(component);
        let (position, varies) = (position.clone(), position.varies || may_be_absent);
        let corner = move |moment: &Moment| {
            if may_be_absent && !moment.has(1) {
                OUT_OF_SIGHT
            } else {
                position.corner(component, moment)
            }
        };
        planner
            .pass(&SOURCE, "overlay")
            .depth(format.depth)
            .lanes(Lanes::Wide)
            .define("IS_OPAQUE", u8::from(alpha_mask.is_none()))
            .inputs(&[colour, alpha_mask.unwrap_or(colour)])
            .per_frame_if(varies, corner)
            .int(format.peak() as usize * hsub * vsub)
            .int(args.get(&BEHIND))
            .map(&Vec::from_iter([plane].into_iter().chain(alphas[component])))
    })])
}

fn reference(args: &Args, inputs: &[Picture]) -> Result<Picture> {
    let input = &convert_picture_dithered(&inputs[0], blended_in(args, &inputs[0].info));
    let layers = inputs
        .get(1)
        .map_or_else(|| file_layers(args, &input.info), |it| Ok(stream::layers(it, &input.info)))?;
    let position =
        OverlayPosition::new(args, &input.info, (layers[0].colour.width, layers[0].colour.height))?;
    let corners = [0, 1, 2, 3].map(|component| position.corner(component, &input.moment));
    let (is_behind, peak) = (args.get(&BEHIND), f64::from(input.info.format.peak()));
    Ok(Picture::from_fn(input.info, input.moment, |component, x, y| {
        let (Layer { colour, alpha_mask }, [left, top]) = (&layers[component], corners[component]);
        let is_inside = (0..colour.width as i32).contains(&(x - left))
            && (0..colour.height as i32).contains(&(y - top));
        let image =
            if is_inside { f64::from(alpha_mask.at(x - left, y - top)) / peak } else { 0.0 };
        let weight = match input.planes.get(3) {
            Some(alpha) if component < 3 && image > 0.0 => {
                let (hsub, vsub) = input.info.format.subsampling_of(component);
                let block = colour::block_at((hsub, vsub), x, y);
                let sum: i32 = block.map(|(x, y)| alpha.at(x, y)).sum();
                let video = f64::from(sum) / (peak * (hsub * vsub) as f64);
                let seen = if is_behind { image * (1.0 - video) } else { image };
                seen / (image + video - image * video)
            }
            _ => image,
        };
        let video = f64::from(input.planes[component].at(x, y));
        input.rounded(video + (f64::from(colour.at(x - left, y - top)) - video) * weight)
    }))
}
