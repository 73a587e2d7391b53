//! `overlay`.

mod still;

use std::io::Cursor;
use std::path::PathBuf;

use anyhow::Result;
use image::{ImageFormat, Rgba, RgbaImage};

use self::still::{BORDER, Layer};
use super::{Filter, Fixture, Picture, Reference, colour, setting};
use crate::assets::read_image;
use crate::format::{MAX_SIDE, Moment, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{Image, KernelSource, Lanes, Planner};

const SOURCE: KernelSource = KernelSource::File("overlay.cl");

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
const FILE: Param<Option<PathBuf>> = Param::file("file", "The image: PNG, JPEG, PGM or PPM");
const BEHIND: Param<bool> =
    Param::flag("behind", "Shows the image only where the video is transparent", false);
const EVAL: Param<bool> = setting::eval("frame");
const PREMULTIPLIED: Param<bool> = Param::choice(
    "alpha",
    "Whether the image's colours are already multiplied by its alpha",
    "straight",
    &[("straight", false), ("premultiplied", true)],
);

const LASTS: &str = "a still image lasts as long as the video; `enable` limits it";
const EOF_ACTION: Param<()> = Param::unsupported("eof_action", LASTS).accepting(&["repeat", "0"]);
const SHORTEST: Param<()> = Param::unsupported("shortest", LASTS).accepting(&["0", "1"]);
const REPEATLAST: Param<()> = Param::unsupported("repeatlast", LASTS).accepting(&["1"]);
const FORMAT: Param<()> =
    Param::unsupported("format", "the video keeps its format; use the `format` filter")
        .accepting(&["auto"]);

pub static OVERLAY: Filter = Filter {
    name: "overlay",
    about: "Puts a still image over the video, or behind it.",
    details: "The image comes from `file`, where FFmpeg takes a second input. `W` and `H` are the \
        video's size, `w` and `h` the image's, and `n` and `t` the frame's number and time. The \
        image may lie partly or wholly outside the frame, and is hidden while its position is \
        `NAN`. On subsampled YUV the position is rounded down to a chroma sample.\n\n\
        The video keeps its format. The image is converted with the video's matrix and range, \
        where FFmpeg takes BT.601; on HDR video its white is 203 nits. `behind=1` needs video \
        with alpha, as `colorkey` and `chromakey` give.",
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
        "overlay=file=logo.png:x=W-w-10:y=10",
        "overlay=file=logo.png:x='W-mod(t*100,W+w)':y=H-h",
        "chromakey=0x00ff00:0.15:0.05,overlay=file=beach.jpg:behind=1",
    ],
    trials: &[
        "overlay=file=logo.png:x='if(n,W-w/2,-5)':y=(H-h)/2",
        "format=yuva420p|rgba,overlay=3:-2:file=logo.png:behind=1",
    ],
    ..COMMON
};

pub static OVERLAY_OPENCL: Filter = Filter {
    name: "overlay_opencl",
    about: "`overlay`, under the name of FFmpeg's OpenCL filter.",
    details: "Its result is that of `overlay`, and it too takes its image from `file`.",
    params: &[&X, &Y, &FILE, &BEHIND],
    examples: &["overlay_opencl=8:4:file=logo.png"],
    ..COMMON
};

const COMMON: Filter = Filter {
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    fixtures: &[Fixture { name: "logo.png", contents: random_logo }],
    ..Filter::PLAIN
};

fn random_logo(_: &VideoInfo) -> Vec<u8> {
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
    /// Returns the position of a component's layer, border included, in that component's samples.
    fn corner(&self, component: usize, moment: &Moment) -> [i32; 2] {
        const OUT_OF_SIGHT: f64 = 4.0 * MAX_SIDE as f64;
        let format = self.video.format;
        let in_samples = |pixels: f64, block: usize, step: usize| {
            let pixels = if pixels.is_nan() { OUT_OF_SIGHT } else { pixels };
            let blocks =
                (pixels.clamp(-OUT_OF_SIGHT, OUT_OF_SIGHT) as i32).div_euclid(block as i32);
            blocks * (block / step) as i32 - BORDER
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

fn prepare(args: &Args, video: &VideoInfo) -> Result<(Vec<Layer>, OverlayPosition)> {
    let path = args
        .get(&FILE)
        .ok_or_else(|| FILE.reject("name an image, as in `overlay=file=logo.png`."))?;
    if args.get(&BEHIND) && !video.format.has_alpha() {
        let cause = format!("{} video is opaque, so the image would never show", video.format);
        return Err(BEHIND.reject(format!("{cause}. Put `chromakey` or `colorkey` first.")));
    }
    let image = read_image(&path).map_err(|error| FILE.reject(error))?;
    let (x, y) = (args.get(&X), args.get(&Y));
    let varies = args.get(&EVAL) && [&x, &y].iter().any(|it| it.uses("n") || it.uses("t"));
    let image_size = [image.width(), image.height()].map(f64::from);
    let layers = still::layers(image, args.get(&PREMULTIPLIED), video);
    Ok((layers, OverlayPosition { x, y, varies, video: *video, image_size }))
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (layers, position) = prepare(args, &input.info)?;
    let (format, [width, height]) = (input.info.format, position.image_size);
    if args.get(&BEHIND) && (width < input.info.width as f64 || height < input.info.height as f64) {
        planner.notice(format!(
            "overlay: the {width}x{height} image does not fill the background of {} video",
            input.info
        ));
    }
    Ok(input.map(|component, plane| {
        let (Layer { colour, alpha_mask }, result) =
            (&layers[component], planner.plane_like(plane));
        let still = [
            colour::constant(planner, colour, format.depth),
            colour::constant(planner, alpha_mask, 8),
        ];
        let (entry, ratio, alpha) = match input.planes.get(3) {
            Some(&alpha) if component < 3 => {
                ("with_translucent", format.subsampling_of(component), Some(alpha))
            }
            _ => ("over_opaque", (1, 1), None),
        };
        let position = position.clone();
        let pass = colour::pass(planner, (&SOURCE, entry), ratio, (format.depth, format.depth))
            .lanes(Lanes::Wide)
            .output(result)
            .input(plane)
            .inputs(&still)
            .per_frame_if(position.varies, move |moment| position.corner(component, moment));
        match alpha {
            Some(alpha) => pass.input(alpha).int(args.get(&BEHIND)).run(),
            None => pass.run(),
        }
        result
    }))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (layers, position) = prepare(args, &input.info)?;
    let corners = [0, 1, 2, 3].map(|component| position.corner(component, &input.moment));
    let is_behind = args.get(&BEHIND);
    Ok(Picture::from_fn(input.info, input.moment, |component, x, y| {
        let (Layer { colour, alpha_mask }, [left, top]) = (&layers[component], corners[component]);
        let image = f64::from(alpha_mask.at(x - left, y - top)) / 255.0;
        let weight = match input.planes.get(3) {
            Some(alpha) if component < 3 && image > 0.0 => {
                let (hsub, vsub) = input.info.format.subsampling_of(component);
                let block = colour::block_at((hsub, vsub), x, y);
                let sum: i32 = block.map(|(x, y)| alpha.at(x, y)).sum();
                let video = f64::from(sum) / (255 * hsub * vsub) as f64;
                let seen = if is_behind { image * (1.0 - video) } else { image };
                seen / (image + video - image * video)
            }
            _ => image,
        };
        let video = f64::from(input.planes[component].at(x, y));
        input.rounded(video + (f64::from(colour.at(x - left, y - top)) - video) * weight)
    }))
}
