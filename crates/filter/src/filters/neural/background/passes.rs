//! The passes of `background`.

use anyhow::Result;

use super::{AGILITY, Backdrop, EPSILON, HYSTERESIS, MIN_AREA, MOTION, Settings};
use crate::filters::compose::coverage;
use crate::filters::format::{convert, with_alpha};
use crate::filters::{colour, reduction};
use crate::param::Args;
use crate::plan::{Grid, Image, KernelSource, PassBuilder, Plane, Planner, Sample, float_literal};

const SOURCE: KernelSource = KernelSource::File("neural/background.cl");
const MATTE: KernelSource = KernelSource::File("neural/matte.cl");
const COMPOSITE: KernelSource = KernelSource::File("neural/composite.cl");

pub fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let settings = Settings::new(args, &input.info)?;
    let (size, format) = (settings.thumbnail.size, input.info.format);
    let [tensor, colours] = settings.thumbnail.plan(input, planner);
    let masks = settings.networks.output_planes(planner);
    settings.networks.run(planner, tensor, &masks);

    let presence = planner.state(2, 1, Sample::F32);
    planner.by_schedule(|planner, schedule| {
        let pass = small_pass(planner, "presence")
            .grid(reduction::groups(schedule, 1, 1))
            .output(presence.next);
        pass.input(presence.previous)
            .fresh(presence)
            .input(masks[0])
            .float(settings.certainty)
            .run();
    });
    let history = planner.state(colours.width, colours.height, Sample::F32);
    let (moments, surroundings) =
        (planner.plane(16 * size[0], size[1], Sample::F32), planner.plane_like(colours));
    small_pass(planner, "steady")
        .outputs(&[history.next, moments, surroundings])
        .inputs(&[history.previous, colours, masks[0], presence.next])
        .fresh(history)
        .float(settings.steady)
        .float(settings.ramp[0])
        .run();
    let (moments, fits) =
        (blur(planner, moments, 16, &settings.window), planner.plane_like(colours));
    small_pass(planner, "fit").output(fits).input(moments).run();
    let fits = blur(planner, fits, 4, &settings.window);
    let fits = widen(planner, fits, input.info.width, false);

    let chroma = [1, 2].map(|component| input.planes[component % input.planes.len()]);
    let matte = planner
        .pass(&MATTE, "matte")
        .define("HSUB", format.subsampling.0)
        .input(fits)
        .inputs(&chroma)
        .int(format.subsampling.1.ilog2())
        .float(size[1] as f64 / input.info.height as f64)
        .value(settings.ramp.map(|it| it as f32))
        .map(&input.planes[..1]);
    let composite = |planner: &mut Planner,
                     [person, matte]: [Plane; 2],
                     backdrop: Plane,
                     lane: Option<usize>| {
        let pass =
            planner.pass(&COMPOSITE, "composite").define("IS_WIDENED", u8::from(lane.is_some()));
        pass.input(backdrop)
            .int(lane.unwrap_or(0))
            .float(size[1] as f64 / person.height as f64)
            .map(&[person, matte])
    };
    let flat = |planner: &mut Planner, value: i32| {
        let row = planner.plane(input.info.width, 1, matte.sample);
        planner.fill(row, value as u32);
        row
    };

    let (hsub, vsub) = format.subsampling;
    let chroma_matte = match hsub * vsub {
        1 => matte,
        area => {
            coverage(planner, matte, (hsub, vsub), (format.depth, format.depth), 1.0 / area as f64)
        }
    };
    let blurred = match &settings.backdrop {
        Backdrop::Blur(weights) => {
            let blurred = blur(planner, surroundings, 4, weights);
            let full = widen(planner, blurred, input.info.width, true);
            [full, if hsub == 1 { full } else { widen(planner, blurred, chroma[0].width, true) }]
        }
        _ => [fits; 2],
    };
    let mut output = input.clone();
    for (component, plane) in output.planes.iter_mut().enumerate().take(3) {
        let (backdrop, lane) = match &settings.backdrop {
            Backdrop::Blur(_) => (blurred[component.min(1)], Some(component)),
            Backdrop::Image(planes) => {
                (colour::constant(planner, &planes[component], format.depth), None)
            }
            Backdrop::Colour(codes) => (flat(planner, codes[component]), None),
            Backdrop::Transparent => continue,
        };
        *plane = composite(
            planner,
            [*plane, if component == 0 { matte } else { chroma_matte }],
            backdrop,
            lane,
        );
    }
    if let Backdrop::Transparent = settings.backdrop {
        let zeros = flat(planner, 0);
        let alpha =
            input.planes.get(3).map_or(matte, |&own| composite(planner, [own, matte], zeros, None));
        output = convert(input, with_alpha(&input.info), planner);
        let depths = (format.depth, output.info.format.depth);
        output.planes[3] = coverage(
            planner,
            alpha,
            (1, 1),
            depths,
            f64::from(output.info.format.peak()) / f64::from(format.peak()),
        );
    }
    Ok(output)
}

fn small_pass<'a>(planner: &'a mut Planner, entry: &str) -> PassBuilder<'a> {
    let constants = [
        ("EPSILON", EPSILON),
        ("MOTION", MOTION),
        ("MIN_AREA", MIN_AREA),
        ("AGILITY", AGILITY),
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
