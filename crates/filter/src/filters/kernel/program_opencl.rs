//! `program_opencl`: kernels written for FFmpeg.

use std::path::PathBuf;

use anyhow::Result;

use super::{peek_source, read_source};
use crate::filters::scale::parse_size;
use crate::filters::{Aspect, Filter, Fixture, Picture, Reference};
use crate::format::VideoInfo;
use crate::param::{Args, Param};
use crate::plan::{Image, Planner, image_groups};

const ONE_INPUT: &str = "a chain has one input";

const SOURCE: Param<Option<PathBuf>> = Param::file("source", "The OpenCL C file");
const KERNEL: Param<String> = Param::text("kernel", "The name of the kernel in it", "");
const INPUTS: Param<()> = Param::unsupported("inputs", ONE_INPUT).accepting(&["1"]);
const SIZE: Param<(usize, usize)> = Param::custom(
    "size",
    "The output's size, if not the input's",
    "",
    "a size such as `1280x720`",
    parse_size,
)
.aliases(&["s"]);
const EOF_ACTION: Param<()> = Param::unsupported("eof_action", ONE_INPUT);
const SHORTEST: Param<()> = Param::unsupported("shortest", ONE_INPUT);
const REPEAT_LAST: Param<()> = Param::unsupported("repeatlast", ONE_INPUT);

/// The trial kernel mixes two input channels into each output channel, which shows whether the
/// right components share an image.
const TRIAL: &str = "
kernel void trial(write_only image2d_t out, unsigned int index, read_only image2d_t in) {
    const sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    const int2 at = (int2)(get_global_id(0), get_global_id(1));
    const float4 v = read_imagef(in, nearest, (int2)(get_image_width(out) - at.x, at.y + (int)index));
    write_imagef(out, at, 0.75f * v + 0.25f * v.yzxw);
}";

pub static PROGRAM_OPENCL: Filter = Filter {
    name: "program_opencl",
    about: "Runs an OpenCL kernel written for FFmpeg's filter of this name.",
    details: "The kernel takes `(write_only image2d_t dst, unsigned int index, read_only image2d_t \
        src)` and runs once for each plane. It also runs in the formats that FFmpeg refuses, as \
        docs/kernels.md describes. The file is trusted code.",
    params: &[&SOURCE, &KERNEL, &INPUTS, &SIZE, &EOF_ACTION, &SHORTEST, &REPEAT_LAST],
    examples: &["program_opencl=rotate.cl:rotate_image"],
    trials: &["program_opencl=trial.cl:trial", "vflip,program_opencl=trial.cl:trial:s=21x10"],
    fixtures: &[Fixture { name: "trial.cl", contents: |_| TRIAL.into() }],
    indirect_files: |args| peek_source(args, &SOURCE).map_or(Vec::new(), |it| it.searched),
    changes: &[Aspect::Size],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

fn output(args: &Args, input: &VideoInfo) -> VideoInfo {
    let (width, height) = args.given(&SIZE).unwrap_or((input.width, input.height));
    VideoInfo { width, height, ..*input }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (source, entry) = (read_source(args, &SOURCE)?, args.get(&KERNEL));
    if entry.is_empty() {
        return Err(KERNEL.reject("name the kernel too, as in `program_opencl=FILE.cl:NAME`."));
    }
    let info = output(args, &input.info);
    info.check_size()?;
    Ok(planner.image_passes(&source.code(), &entry, input, info))
}

/// Computes what `TRIAL` does, whatever code the file holds.
fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (info, groups) = (output(args, &input.info), image_groups(input.info.format));
    Ok(Picture::from_fn(info, input.moment, |component, x, y| {
        let group =
            groups.iter().find(|group| group.contains(&component)).expect("each has a group");
        let (x, y) = (info.component_size(component).0 as i32 - x, y + input.moment.number as i32);
        let read = |channel| group.get(channel).map_or(0, |&it: &usize| input.planes[it].at(x, y));
        let channel = component - group[0];
        input.rounded(
            0.75 * f64::from(read(channel)) + 0.25 * f64::from(read([1, 2, 0, 3][channel])),
        )
    }))
}
