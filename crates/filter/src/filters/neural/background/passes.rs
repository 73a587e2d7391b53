//! The passes of `background`.

use anyhow::Result;

use super::{
    Backdrop, CERTAINTY_WEIGHT, EPSILON, HYSTERESIS, MIN_AREA, MIN_MASK, MOTION, Settings, output,
};
use crate::filters::compose::coverage;
use crate::filters::format::convert;
use crate::filters::{colour, reduction};
use crate::param::Args;
use crate::plan::{Grid, Image, KernelSource, PassBuilder, Plane, Planner, Sample, float_literal};

const SOURCE: KernelSource = KernelSource::File("neural/background.cl");
const MATTE: KernelSource = KernelSource::File("neural/matte.cl");
const COMPOSITE: KernelSource = KernelSource::File("neural/composite.cl");

pub fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let mut picture = convert(input, output(args, &input.info), planner);
    let (settings, format) = (Settings::new(args, &picture.info)?, picture.info.format);
    let [moments, surroundings] = steadied(&settings, &picture, planner);
    let matte = matte(&settings, &picture, moments, planner);
    // The second is for chroma.
    let mut mattes = [matte; 2];
    if let (hsub @ 2.., vsub) = format.subsampling {
        mattes[1] = coverage(
            planner,
            matte,
            (hsub, vsub),
            (format.depth, format.depth),
            1.0 / (hsub * vsub) as f64,
        );
    }
    let flat = |planner: &mut Planner, value: i32| {
        let row = planner.plane(matte.width, 1, matte.sample);
        planner.fill(row, value as u32);
        row
    };
    let colours = 0..picture.planes.len().min(3);
    let mut backdrops: Vec<(usize, Plane)> = match &settings.backdrop {
        Backdrop::Blur(weights) => {
            let blurred = blur(planner, surroundings, 4, weights);
            let mut widened = [widen(planner, blurred, matte.width, true); 2];
            if mattes[1] != matte {
                widened[1] = widen(planner, blurred, mattes[1].width, true);
            }
            colours.map(|it| (it, widened[it.min(1)])).collect()
        }
        Backdrop::Image(planes) => {
            colours.map(|it| (it, colour::constant(planner, &planes[it], format.depth))).collect()
        }
        Backdrop::Colour(codes) => colours.map(|it| (it, flat(planner, codes[it]))).collect(),
    };
    if format.has_alpha() {
        backdrops.push((3, flat(planner, settings.alpha(&picture.info))));
    }
    for (component, backdrop) in backdrops {
        let person = picture.planes[component];
        picture.planes[component] = planner
            .pass(&COMPOSITE, "composite")
            .depth(format.depth)
            .define("IS_WIDENED", u8::from(backdrop.sample == Sample::F32))
            .input(backdrop)
            .int(component)
            .float(settings.gain(component))
            .float(moments.height as f64 / person.height as f64)
            .map(&[person, mattes[usize::from(matches!(component, 1 | 2))]]);
    }
    Ok(picture)
}

/// Runs the network. Returns the moments and the surroundings, which `steady` in background.cl describes.
fn steadied(settings: &Settings, picture: &Image, planner: &mut Planner) -> [Plane; 2] {
    let [tensor, colours] = settings.thumbnail.plan(picture, planner);
    let masks = settings.networks.output_planes(planner);
    settings.networks.run(planner, tensor, &masks);

    let presence = planner.state(2, 1, Sample::F32);
    planner.by_schedule(|planner, schedule| {
        small_pass(planner, "presence")
            .grid(reduction::groups(schedule, 1, 1))
            .output(presence.next)
            .input(presence.previous)
            .fresh(presence)
            .input(masks[0])
            .float(settings.certainty)
            .run();
    });
    let history = planner.state(colours.width, colours.height, Sample::F32);
    let moments = planner.plane(4 * colours.width, colours.height, Sample::F32);
    let surroundings = planner.plane_like(colours);
    small_pass(planner, "steady")
        .outputs(&[history.next, moments, surroundings])
        .inputs(&[history.previous, colours, masks[0], presence.next])
        .fresh(history)
        .float(settings.steady)
        .float(settings.ramp[0])
        .run();
    [moments, surroundings]
}

/// The guided filter. Returns how much of each of the picture's pixels is the person's.
fn matte(settings: &Settings, picture: &Image, moments: Plane, planner: &mut Planner) -> Plane {
    let means = blur(planner, moments, 16, &settings.window);
    let fits = planner.plane(means.width / 4, means.height, Sample::F32);
    small_pass(planner, "fit").output(fits).input(means).run();
    let fits = blur(planner, fits, 4, &settings.window);
    let (fits, format) = (widen(planner, fits, picture.info.width, false), picture.info.format);
    planner
        .pass(&MATTE, "matte")
        .depth(format.depth)
        .define("HSUB", format.subsampling.0)
        .input(fits)
        .inputs(&[1, 2].map(|component| picture.planes[component % picture.planes.len()]))
        .int(format.subsampling.1.ilog2())
        .float(moments.height as f64 / picture.info.height as f64)
        .value(settings.ramp.map(|it| it as f32))
        .map(&picture.planes[..1])
}

fn small_pass<'a>(planner: &'a mut Planner, entry: &str) -> PassBuilder<'a> {
    let constants = [
        ("EPSILON", EPSILON),
        ("MOTION", MOTION),
        ("MIN_AREA", MIN_AREA),
        ("MIN_MASK", MIN_MASK),
        ("CERTAINTY_WEIGHT", CERTAINTY_WEIGHT),
        ("HYSTERESIS", HYSTERESIS),
    ];
    let pass = planner.pass(&SOURCE, entry).depth(8);
    constants.into_iter().fold(pass, |pass, (name, value)| pass.define(name, float_literal(value)))
}

/// Blurs a plane whose pixels each have this many floats.
fn blur(planner: &mut Planner, from: Plane, floats: usize, weights: &[Vec<f32>; 2]) -> Plane {
    [[1, 0], [0, 1]].into_iter().zip(weights).fold(from, |from, (step, weights): ([i32; 2], _)| {
        let to = planner.plane_like(from);
        let pass = small_pass(planner, "blur").output(to).input(from).int(floats).value(step);
        pass.table(weights).int(weights.len()).run();
        to
    })
}

fn widen(planner: &mut Planner, from: Plane, width: usize, is_weighted: bool) -> Plane {
    let to = planner.plane(width, 4 * from.height, Sample::F32);
    let pass = small_pass(planner, "widen").grid(Grid::Covering(width, from.height));
    pass.output(to).input(from).int(is_weighted).run();
    to
}
