//! Filters that take a picture's components apart, or add one: `extractplanes`, `alphaextract` and
//! `alphamerge`.

use anyhow::{Result, bail};

use super::{EOF_ACTION, REPEATLAST, SHORTEST, check_sizes, matching};
use crate::filters::colour::{self, GainOffset};
use crate::filters::format::{convert, convert_picture, in_format, with_alpha};
use crate::filters::formula::Formula;
use crate::filters::{Aspect, Filter, Junction, Pads, Picture, Reference};
use crate::format::{Family, Motion, PixelFormat, Range, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, Planner};

const NAMES: &str = "yuvrgba";

const PLANES: Param<Vec<char>> = Param::custom(
    "planes",
    "The components, each of which is an output",
    "r",
    "any of `y`, `u`, `v`, `r`, `g`, `b` and `a`, joined by `+`",
    letters,
);

pub static EXTRACTPLANES: Filter = Filter {
    name: "extractplanes",
    about: "Gives components as gray videos.",
    details: "The outputs are in the order Y, U, V, A or R, G, B, A. Ten bits become sixteen.",
    params: &[&PLANES],
    examples: &["extractplanes=y", "extractplanes=u+v[u][v];[u][v]hstack"],
    trials: &[
        "format=yuv444p,extractplanes=y+v",
        "extractplanes=u",
        "format=rgba,extractplanes=g+a",
    ],
    changes: &[Aspect::Size, Aspect::Format],
    junction: Some(Junction {
        pads: |args| Pads::video(1, args.get(&PLANES).len()),
        plan: |args, inputs, planner| {
            planner.moves(0, Motion::NONE);
            args.get(&PLANES).into_iter().map(|it| extract(&inputs[0], it, planner)).collect()
        },
    }),
    reference: Reference::Clips(|args, clips| {
        let clip = |letter| clips[0].iter().map(|picture| extracted(picture, letter)).collect();
        args.get(&PLANES).into_iter().map(clip).collect()
    }),
    ..Filter::PLAIN
};

pub static ALPHAEXTRACT: Filter = Filter {
    name: "alphaextract",
    about: "Gives the alpha as a gray video.",
    examples: &["format=yuva420p,alphaextract"],
    changes: &[Aspect::Format],
    plan: |_, input, planner| extract(input, 'a', planner),
    reference: Reference::Frame(|_, input| extracted(input, 'a')),
    ..Filter::PLAIN
};

pub static ALPHAMERGE: Filter = Filter {
    name: "alphamerge",
    about: "Gives the first video the second's brightness as its alpha.",
    params: &[&EOF_ACTION, &SHORTEST, &REPEATLAST],
    examples: &["[0][1]alphamerge"],
    junction: Some(Junction { pads: |_| Pads::video(2, 1), plan: merge }),
    reference: Reference::Frames(merged),
    max_error: 1,
    ..Filter::PLAIN
};

fn letters(text: &str) -> Result<Vec<char>, String> {
    let is_name = |name: &str| name.len() == 1 && NAMES.contains(name);
    let letters = NAMES.chars().filter(|&letter| text.contains(letter));
    if text.split('+').all(is_name) { Ok(letters.collect()) } else { Err(String::new()) }
}

/// The component with this letter, the gray stream that it becomes, and the gain for its samples.
fn as_gray(input: &VideoInfo, letter: char) -> Result<(usize, VideoInfo, f64)> {
    let format = input.format;
    let own =
        &(if format.family == Family::Rgb { "rgba" } else { "yuva" })[..format.components.len()];
    let Some(component) = own.find(letter) else {
        bail!("{format} video has no component `{letter}`; put `format` first to convert it");
    };
    let mut info =
        in_format(input, if format.depth > 8 { PixelFormat::GRAY16 } else { PixelFormat::GRAY8 });
    (info.width, info.height) = input.component_size(component);
    info.colour.range = if letter == 'y' { input.colour.range } else { Range::Full };
    let by_peak = f64::from(info.format.peak()) / f64::from(format.peak());
    Ok((component, info, if "yuv".contains(letter) { by_peak.floor() } else { by_peak }))
}

fn extract(input: &Image, letter: char, planner: &mut Planner) -> Result<Image> {
    let (component, info, gain) = as_gray(&input.info, letter)?;
    let depths = (input.info.format.depth, info.format.depth);
    let plane = colour::apply_levels(
        planner,
        input.planes[component],
        GainOffset { gain, offset: 0.0 },
        depths,
    );
    Ok(Image { info, planes: vec![plane] })
}

fn extracted(input: &Picture, letter: char) -> Result<Picture> {
    let (component, info, gain) = as_gray(&input.info, letter)?;
    Ok(Picture::from_fn(info, input.moment, |_, x, y| {
        colour::nearest_code(&info, gain * f64::from(input.planes[component].at(x, y)))
    }))
}

/// The full-range gray, as deep as the main picture, that a stream becomes to serve as its alpha.
fn as_matte(matte: &VideoInfo, main: &VideoInfo) -> VideoInfo {
    let mut info = in_format(matte, PixelFormat { depth: main.format.depth, ..PixelFormat::GRAY8 });
    info.colour.range = Range::Full;
    info
}

fn merge(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    check_sizes(inputs)?;
    let main = convert(&inputs[0], with_alpha(&inputs[0].info), planner);
    planner.work_on(&inputs[1]);
    let matte = convert(&inputs[1], as_matte(&inputs[1].info, &main.info), planner);
    let mut images = planner.matched(&[main, matte], matching(args, true));
    (0..2).for_each(|input| planner.moves(input, Motion::NONE));
    let planes = [images[0].planes[3], images[1].planes[0]];
    images[0].planes[3] =
        Formula::new(Formula::parse("B", &Vec::new())).plan(planner, &planes, |_| Vec::new());
    images.truncate(1);
    Ok(images)
}

fn merged(_: &Args, inputs: &[Picture]) -> Result<Picture> {
    let mut main = convert_picture(&inputs[0], with_alpha(&inputs[0].info));
    main.planes[3] =
        convert_picture(&inputs[1], as_matte(&inputs[1].info, &main.info)).planes.remove(0);
    Ok(main)
}
