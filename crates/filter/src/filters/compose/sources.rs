//! Filters without an input: `color`, `nullsrc` and `movie`.

use std::path::PathBuf;

use anyhow::Result;
use image::ImageFormat;

use crate::assets::read_image;
use crate::filters::format::{in_format, with_alpha};
use crate::filters::geometry::code_values;
use crate::filters::ratio::{MAX_TERM, nearest_fraction};
use crate::filters::scale::parse_size;
use crate::filters::time::frame_rate;
use crate::filters::{Filter, Fixture, Junction, Pads, Picture, Reference, colour};
use crate::format::{Family, Fraction, Moment, PixelFormat, VideoInfo};
use crate::param::{Args, Expr, Param, number, parse_duration};
use crate::plan::{
    DEFAULT_RATE, Edit, FrameSet, Image, Length, Pace, Pacer, Planner, Pull, Queue, frames_time,
    frames_within,
};

const COLOUR: Param<[u8; 4]> = Param::colour("color", "The colour", "black").aliases(&["c"]);
const SIZE: Param<(usize, usize)> = Param::custom(
    "size",
    "The size",
    "320x240",
    "a size such as `1280x720` or `hd720`",
    parse_size,
)
.aliases(&["s"]);
const RATE: Param<Expr> =
    Param::expr("rate", "Frames a second", "25", &["ntsc", "pal", "film", "ntsc_film"])
        .aliases(&["r"]);
const DURATION: Param<Option<i64>> = Param::custom(
    "duration",
    "How long it lasts",
    "-1",
    "a time, or -1 for as long as it is needed",
    |text| (!text.starts_with('-')).then(|| parse_duration(text)).transpose(),
)
.aliases(&["d"]);
const ASPECT: Param<f64> =
    Param::custom("sar", "The pixel aspect ratio", "1", "a ratio such as `4/3`", |text| {
        number(&text.replace(':', "/"))
    });

const PLAIN: Filter = Filter {
    junction: Some(Junction { pads: |_| Pads::video(0, 1), plan: plain }),
    reference: Reference::Source(plain_clip),
    ..Filter::PLAIN
};

pub static COLOR: Filter = Filter {
    name: "color",
    about: "Makes a video of one colour.",
    details: "It has the format and the colour tags of the graph's first input, with alpha if the colour \
        is translucent. Without a duration it ends with the videos that it is combined with.",
    params: &[&COLOUR, &SIZE, &RATE, &DURATION, &ASPECT],
    examples: &["color=navy:1280x720:30[canvas];[canvas][0]overlay=(W-w)/2:(H-h)/2"],
    trials: &["null[main];color=orange:17x5:50:0.05", "null[main];color=red@0.5:4x4:d=0.1"],
    ..PLAIN
};

pub static NULLSRC: Filter = Filter {
    name: "nullsrc",
    about: "Makes an empty canvas.",
    details: "It is `color` in black, where FFmpeg's picture is undefined.",
    params: &[&SIZE, &RATE, &DURATION, &ASPECT],
    examples: &["nullsrc=size=640x480[canvas];[canvas][0]overlay=shortest=1"],
    trials: &["null[main];nullsrc=8x6:d=0.08"],
    ..PLAIN
};

const FILE: Param<Option<PathBuf>> = Param::file("filename", "The picture or video");
const FORMAT: Param<String> =
    Param::text("format_name", "Has no effect: the format is found from the file", "")
        .aliases(&["f"]);
const LOOP: Param<i64> = Param::int(
    "loop",
    "Has no effect on a picture; for a video it must be 1",
    1,
    0..=i32::MAX as i64,
);

pub static MOVIE: Filter = Filter {
    name: "movie",
    about: "Reads a picture or a video from a file.",
    details: "A PNG, JPEG, PGM or PPM picture is read once, and again when it is saved. Any other file \
        is one more input of `clstream run`, which gives only its picture.",
    params: &[&FILE, &FORMAT, &LOOP],
    examples: &["movie=logo.png,scale=96:-1[mark];[in][mark]overlay=8:8"],
    trials: &["null[main];movie=logo.png"],
    fixtures: &[Fixture { name: "logo.png", contents: super::overlay::random_logo }],
    junction: Some(Junction { pads: |_| Pads::video(0, 1), plan: movie }),
    reference: Reference::Source(|args, _| Ok(vec![still(args)?])),
    ..Filter::PLAIN
};

/// The file that a `movie` filter names, if it must be decoded as an input.
pub fn video_of_movie(filter: &Filter, args: &Args) -> Option<PathBuf> {
    let is_picture =
        |path: &PathBuf| ImageFormat::from_path(path).is_ok_and(|it| it.reading_enabled());
    (filter.name == MOVIE.name).then(|| args.get(&FILE))?.filter(|path| !is_picture(path))
}

/// Makes sets without frames at a constant rate.
#[derive(Clone, Debug)]
struct Ticker {
    rate: Fraction,
    count: Option<i64>,
    next: i64,
}

impl Pacer for Ticker {
    fn next(&mut self, _: &mut [Queue]) -> Pull<FrameSet> {
        let [from, to] = [self.next, self.next + 1].map(|tick| frames_time(tick, self.rate));
        self.next += 1;
        Ok(self
            .count
            .is_none_or(|count| self.next <= count)
            .then(|| FrameSet::default().at(from).lasting(to - from)))
    }

    /// An endless source starts where the input does, as after a seek.
    fn begin(&mut self, time: i64) {
        if self.count.is_none() {
            self.next = (frames_within(time - frames_time(1, self.rate) / 2, self.rate)).max(0);
        }
    }
}

fn prepare(args: &Args, first_input: &VideoInfo) -> Result<(VideoInfo, Ticker)> {
    let (rate, (width, height)) = (frame_rate(&RATE, args, None)?, args.get(&SIZE));
    let mut info = *first_input;
    if info.format.family == Family::Gray {
        info = in_format(&info, PixelFormat::I420);
    }
    if args.get(&COLOUR)[3] < 255 {
        info = with_alpha(&info);
    }
    let pixel_aspect = nearest_fraction(args.get(&ASPECT), MAX_TERM);
    let info =
        VideoInfo { width, height, pixel_aspect, rate: Some(rate), interlaced: false, ..info };
    info.check_size()?;
    Ok((
        info,
        Ticker { rate, count: args.get(&DURATION).map(|time| frames_within(time, rate)), next: 0 },
    ))
}

fn plain(args: &Args, _: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    let (info, ticker) = prepare(args, &planner.first_input())?;
    let length = args.get(&DURATION).map_or(Length::Endless, Length::About);
    planner.pace(&[], Pace::new(ticker, Edit::None).lasting(length));
    let (image, codes) = (planner.image(info), code_values(&info, args.get(&COLOUR)));
    image.planes.iter().zip(codes).for_each(|(&plane, code)| planner.fill(plane, code as u32));
    Ok(vec![image])
}

fn moment_at(tick: i64, rate: Fraction) -> Moment {
    let (mut moment, from) = (Moment::default(), frames_time(tick, rate));
    (moment.timing.pts, moment.timing.duration) =
        (Some(from), Some(frames_time(tick + 1, rate) - from));
    moment
}

fn plain_clip(args: &Args, first_input: &VideoInfo) -> Result<Vec<Picture>> {
    let (info, Ticker { rate, count, .. }) = prepare(args, first_input)?;
    let codes = code_values(&info, args.get(&COLOUR));
    let picture =
        |tick| Picture::from_fn(info, moment_at(tick, rate), |component, _, _| codes[component]);
    Ok((0..count.unwrap_or(0)).map(picture).collect())
}

fn still(args: &Args) -> Result<Picture> {
    let missing = || FILE.reject("name a file, as in `movie=logo.png`.");
    let image = args.read_file(&FILE, read_image)?.ok_or_else(missing)?;
    let format = if image.has_alpha() { PixelFormat::RGBA } else { PixelFormat::RGB };
    let (info, pixels) = (
        VideoInfo::new(format, image.width() as usize, image.height() as usize),
        image.into_rgba8(),
    );
    Ok(Picture::from_fn(info, moment_at(0, DEFAULT_RATE), |component, x, y| {
        pixels[(x as u32, y as u32)][component].into()
    }))
}

fn movie(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    if !inputs.is_empty() {
        anyhow::ensure!(
            args.get(&LOOP) == 1,
            LOOP.reject("a video is read once; put the `loop` filter after it.")
        );
        return Ok(inputs.to_vec());
    }
    let Picture { info, planes, .. } = still(args)?;
    let once = Ticker { rate: DEFAULT_RATE, count: Some(1), next: 0 };
    planner.pace(&[], Pace::new(once, Edit::None).lasting(Length::Still));
    Ok(vec![Image {
        info,
        planes: planes.iter().map(|plane| colour::constant(planner, plane, 8)).collect(),
    }])
}
