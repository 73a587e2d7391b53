//! `kernel`: a function of the user's that gives each pixel.

mod header;
mod program;
mod program_opencl;
#[cfg(test)]
mod tests;
mod trial;

use std::array::from_fn;
use std::path::PathBuf;

use anyhow::{Result, anyhow};

use self::header::{ColourSpace, HeaderError, KernelHeader, KernelParam};
use super::colour::{self, Affine};
use super::{Filter, Reference};
use crate::assets::{MAX_SOURCE_BYTES, read_text};
use crate::error::did_you_mean;
use crate::format::{Colour, Family, Matrix, Moment, PixelFormat, VideoInfo};
use crate::param::{Args, Param, number, reject};
use crate::plan::{Image, KernelSource, Plane, Planner, State};

pub static FILTERS: &[&Filter] = &[&KERNEL, &program_opencl::PROGRAM_OPENCL];

const FILE: Param<Option<PathBuf>> = Param::file("file", "The OpenCL C file that defines `pixel`");

pub static KERNEL: Filter = Filter {
    name: "kernel",
    about: "Runs your own function for each pixel, in any pixel format.",
    details: "The file declares its own parameters, which are set by name after it. The file is \
        trusted code. docs/kernels.md is the guide.",
    params: &[&FILE],
    open_options: true,
    examples: &["kernel=vignette.cl", "kernel=pixelate.cl:size=24"],
    trials: &["kernel=trial_rgb.cl:gain=1.25", "vflip,kernel=trial_yuv.cl"],
    fixtures: trial::FIXTURES,
    plan,
    reference: Reference::Clip(trial::reference),
    max_error: 1,
    ..Filter::PLAIN
};

/// Reads the file that an option names. Compiler messages will refer to it by that path.
pub fn read_source(args: &Args, param: &Param<Option<PathBuf>>) -> Result<KernelSource> {
    let path =
        args.get(param).ok_or_else(|| param.reject("name the file that holds the kernel."))?;
    let text = read_text(&path, MAX_SOURCE_BYTES).map_err(|error| param.reject(error))?;
    Ok(KernelSource::new(path.display().to_string(), text))
}

struct UserKernel {
    source: KernelSource,
    header: KernelHeader,
    /// The parameters' values, in the order in which the header declares them.
    values: Vec<f32>,
}

impl UserKernel {
    fn read(args: &Args) -> Result<Self> {
        let source = read_source(args, &FILE)?;
        let header =
            KernelHeader::parse(source.text()).map_err(|HeaderError { line, reason }| {
                anyhow!("{}:{line}: {reason}", source.name())
            })?;
        let mut values: Vec<f32> = header.params.iter().map(|param| param.default as f32).collect();
        for (name, text) in args.extra() {
            let unknown = || reject(name, no_such_parameter(name, &source, &header.params));
            let index = header.params.iter().position(|it| it.name == *name).ok_or_else(unknown)?;
            values[index] = value(&header.params[index], text)?;
        }
        Ok(Self { source, header, values })
    }
}

fn no_such_parameter(name: &str, source: &KernelSource, params: &[KernelParam]) -> String {
    let names: Vec<&str> = params.iter().map(|param| &*param.name).collect();
    if names.is_empty() {
        return format!("{} has no `#pragma clstream param` line.", source.name());
    }
    let (hint, list) = (did_you_mean(name, names.iter().copied()), names.join("`, `"));
    format!("{} has no such parameter.{hint} Its parameters are `{list}`.", source.name())
}

fn value(param: &KernelParam, text: &str) -> Result<f32> {
    let KernelParam { name, min, max, .. } = param;
    match number(text) {
        Ok(value) if (*min..=*max).contains(&value) => Ok(value as f32),
        _ => Err(reject(name, format!("it must be a number from {min} to {max}."))),
    }
}

impl ColourSpace {
    /// Returns the maps from a stream's code values to this colour space, and back.
    fn maps(self, info: &VideoInfo) -> (Affine, Affine) {
        let (decode, encode) = (colour::to_rgb(info), colour::from_rgb(info));
        if self == Self::Rgb {
            return (decode, encode);
        }
        let is_rgb = info.format.family == Family::Rgb;
        let matrix = if is_rgb { Matrix::Bt709 } else { info.colour.matrix };
        let yuv = VideoInfo {
            format: PixelFormat::Y444,
            colour: Colour { matrix, ..info.colour },
            ..*info
        };
        let to_rgb =
            Affine::from(from_fn(|index| colour::coding(&yuv, index))).then(&colour::to_rgb(&yuv));
        (decode.then(&to_rgb.inverse()), to_rgb.then(&encode))
    }

    /// Returns each channel's minimum. Its maximum is 1 higher.
    fn min(self) -> [f32; 4] {
        match self {
            Self::Rgb => [0.0; 4],
            Self::Yuv => [0.0, -0.5, -0.5, 0.0],
        }
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let UserKernel { source, header, mut values } = UserKernel::read(args)?;
    values.resize(values.len().max(1), 0.0);
    let states = if header.reads_previous { remember(input, planner) } else { Vec::new() };
    let previous: Vec<Plane> = states.iter().map(|state| state.previous).collect();
    let (decode, encode) = header.space.maps(&input.info);
    let output = planner.image(input.info);
    planner.by_schedule(|planner, schedule| {
        let pass = program::pass(planner, (&source, &header), &input.info, schedule)
            .outputs(&all_four(&output.planes))
            .inputs(&all_four(&input.planes));
        let pass = match states.first() {
            Some(&state) => pass.inputs(&all_four(&previous)).fresh(state),
            None => pass.inputs(&all_four(&input.planes)).int(1),
        };
        pass.value(decode.argument())
            .value(encode.argument())
            .value(header.space.min())
            .float(input.info.format.peak().into())
            .table(&values)
            .per_frame(|moment| moment.number as i32)
            .per_frame(seconds)
            .run();
    });
    Ok(output)
}

/// Copies this frame into state, for `read_previous` in the next frame.
fn remember(input: &Image, planner: &mut Planner) -> Vec<State> {
    let keep = |&plane: &Plane| {
        let state = planner.state(plane.width, plane.height, plane.sample);
        planner.copy(plane, state.next);
        state
    };
    input.planes.iter().map(keep).collect()
}

/// Repeats planes, since the kernel takes four even if the format has fewer components.
fn all_four(planes: &[Plane]) -> [Plane; 4] {
    from_fn(|component| planes[component % planes.len()])
}

fn seconds(moment: &Moment) -> f32 {
    moment.timing.pts.map_or(0.0, |_| moment.seconds() as f32)
}
