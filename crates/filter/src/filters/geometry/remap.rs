//! `remap`.

use std::path::PathBuf;

use anyhow::Result;
use image::{DynamicImage, ImageBuffer, Luma};

use super::code_values;
use crate::assets::read_image;
use crate::filters::{Aspect, Filter, Fixture, Picture, Reference};
use crate::format::VideoInfo;
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Lanes, Plane, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("geometry/remap.cl");

/// The kernel's entry for a sample that comes from outside the picture.
const OUTSIDE: u32 = u32::MAX;

const FORMAT: Param<()> =
    Param::unsupported("format", "add `format=gray` to the chain").accepting(&["color", "0"]);
const INTERPOLATION: Param<()> = Param::choice(
    "interp",
    "Both give the same picture, because the maps name whole pixels",
    "linear",
    &[("near", ()), ("linear", ())],
);
const FILL: Param<[u8; 4]> =
    Param::colour("fill", "The colour where a map points outside the picture", "black");
const X_MAP: Param<Option<PathBuf>> =
    Param::file("xmap", "A 16-bit gray PNG or PGM of the column that each pixel comes from");
const Y_MAP: Param<Option<PathBuf>> = Param::file("ymap", "The same for rows");

const COMMON: Filter = Filter {
    changes: &[Aspect::Size],
    plan,
    reference: Reference::Frame(reference),
    fixtures: &[
        Fixture { name: "x.pgm", contents: |info| scrambled_map(info, info.width) },
        Fixture { name: "y.pgm", contents: |info| scrambled_map(info, info.height) },
    ],
    ..Filter::PLAIN
};

pub static REMAP: Filter = Filter {
    name: "remap",
    about: "Takes each pixel from the place that two map images name.",
    details: "The maps are files, where FFmpeg takes two more inputs, and the output has their \
        size. Subsampled chroma follows the first of its pixels, where FFmpeg converts to 4:4:4. \
        `fill` is converted by the stream's own matrix and range. For places between pixels, write \
        a `kernel` with `read_smooth`.",
    params: &[&FORMAT, &FILL, &X_MAP, &Y_MAP],
    examples: &["remap=xmap=x.pgm:ymap=y.pgm:fill=gray"],
    ..COMMON
};

pub static REMAP_OPENCL: Filter = Filter {
    name: "remap_opencl",
    about: "`remap`, with the options of FFmpeg's OpenCL filter.",
    details: "FFmpeg's `linear` samples half a pixel off, and so blurs even an identity map. This \
        does not.",
    params: &[&INTERPOLATION, &FILL, &X_MAP, &Y_MAP],
    examples: &["remap_opencl=near:red:xmap=x.pgm:ymap=y.pgm"],
    ..COMMON
};

type Map = ImageBuffer<Luma<u16>, Vec<u16>>;

struct Maps {
    columns: Map,
    rows: Map,
    input: VideoInfo,
    output: VideoInfo,
}

impl Maps {
    fn read(args: &Args, input: &VideoInfo) -> Result<Self> {
        let (columns, rows) = (read_map(args, &X_MAP)?, read_map(args, &Y_MAP)?);
        let (width, height) = (columns.width() as usize, columns.height() as usize);
        if rows.dimensions() != columns.dimensions() {
            let (y_width, y_height) = rows.dimensions();
            return Err(Y_MAP
                .reject(format!("it is {y_width}x{y_height}, and `xmap` is {width}x{height}.")));
        }
        Ok(Self { columns, rows, input: *input, output: VideoInfo { width, height, ..*input } })
    }

    /// Returns the input position of a component's sample, or `None` if it lies outside the
    /// picture.
    fn origin(&self, component: usize, x: usize, y: usize) -> Option<(usize, usize)> {
        let (hsub, vsub) = self.input.format.subsampling_of(component);
        let pixel = y * vsub * self.output.width + x * hsub;
        let [x, y] = [&self.columns, &self.rows].map(|map| usize::from(map.as_raw()[pixel]));
        (x < self.input.width && y < self.input.height).then_some((x / hsub, y / vsub))
    }

    fn upload(&self, component: usize, planner: &mut Planner) -> Plane {
        let (width, height) = self.output.component_size(component);
        let entry = |index| match self.origin(component, index % width, index / width) {
            Some((x, y)) => (y << 16 | x) as u32,
            None => OUTSIDE,
        };
        planner.constant(
            width,
            height,
            Sample::U32,
            &(0..width * height).map(entry).collect::<Vec<_>>(),
        )
    }
}

fn read_map(args: &Args, param: &Param<Option<PathBuf>>) -> Result<Map> {
    let missing = || param.reject("name both maps, as in `remap=xmap=x.pgm:ymap=y.pgm`.");
    match args.read_file(param, read_image)?.ok_or_else(missing)? {
        DynamicImage::ImageLuma16(map) => Ok(map),
        _ => {
            Err(param.reject("a map must be 16-bit gray: a PNG, or a PGM whose maximum is 65535."))
        }
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let maps = Maps::read(args, &input.info)?;
    let (output, fill) = (planner.image(maps.output), code_values(&input.info, args.get(&FILL)));
    planner.scatters();
    let full = maps.upload(0, planner);
    // The second and third components always have one size, and so share a pass.
    for group in [0..1, 1..3, 3..4].into_iter().filter(|group| group.end <= input.planes.len()) {
        let is_subsampled = input.info.format.subsampling_of(group.start) != (1, 1);
        let map = if is_subsampled { maps.upload(group.start, planner) } else { full };
        planner.by_schedule(|planner, schedule| {
            let pass = planner
                .pass(&SOURCE, if group.len() == 1 { "remap_one" } else { "remap_two" })
                .depth(8 * input.planes[0].sample.bytes() as u32)
                .lanes(if schedule == Schedule::Cpu { Lanes::Standard } else { Lanes::One })
                .outputs(&output.planes[group.clone()])
                .inputs(&input.planes[group.clone()])
                .input(map);
            fill[group.clone()].iter().fold(pass, |pass, &value| pass.int(value)).run();
        });
    }
    Ok(output)
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (maps, fill) = (Maps::read(args, &input.info)?, code_values(&input.info, args.get(&FILL)));
    Ok(Picture::from_fn(maps.output, input.moment, |component, x, y| {
        let origin = maps.origin(component, x as usize, y as usize);
        origin.map_or(fill[component], |(x, y)| input.planes[component].at(x as i32, y as i32))
    }))
}

/// Makes a random PGM map for the trials. It is a little larger than the picture, and some entries
/// are out of range.
fn scrambled_map(info: &VideoInfo, length: usize) -> Vec<u8> {
    let (width, height) = (info.width + 3, info.height + 2);
    let mut random = fastrand::Rng::with_seed(length as u64);
    let entries = (0..width * height).flat_map(|_| random.u16(..=length as u16).to_be_bytes());
    format!("P5 {width} {height} 65535\n").bytes().chain(entries).collect()
}
