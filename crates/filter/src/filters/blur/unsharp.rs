//! `unsharp`.

use anyhow::Result;

use super::gaussian;
use super::separable::{Finish, Weights};
use crate::filters::{Filter, Picture, Reference, components};
use crate::format::PixelFormat;
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Plane, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("blur/unsharp.cl");

type NameAndAlias = &'static [&'static str; 2];

const fn size(names: NameAndAlias, help: &'static str) -> Param<i64> {
    Param::int(names[0], help, 5, 3..=23).aliases(names.split_at(1).1)
}

const fn diameter(names: NameAndAlias, help: &'static str) -> Param<f64> {
    Param::float(names[0], help, 5.0, 1.0..=23.0).aliases(names.split_at(1).1)
}

const fn amounts(min: f64, max: f64) -> [Param<f64>; 3] {
    let help = "How much of the detail to add to luma or RGB; below 0 it blurs";
    [
        Param::float("luma_amount", help, 1.0, min..=max).aliases(&["la"]),
        Param::float("chroma_amount", "The same for chroma", 0.0, min..=max).aliases(&["ca"]),
        Param::float("alpha_amount", "The same for alpha", 0.0, min..=max).aliases(&["aa"]),
    ]
}

const WIDTHS: [Param<i64>; 3] = [
    size(&["luma_msize_x", "lx"], "The blur's width for luma or RGB, an odd number"),
    size(&["chroma_msize_x", "cx"], "The blur's width for chroma"),
    size(&["alpha_msize_x", "ax"], "The blur's width for alpha"),
];
const HEIGHTS: [Param<i64>; 3] = [
    size(&["luma_msize_y", "ly"], "Its height"),
    size(&["chroma_msize_y", "cy"], "Its height"),
    size(&["alpha_msize_y", "ay"], "Its height"),
];
const AMOUNTS: [Param<f64>; 3] = amounts(-2.0, 5.0);

const OPENCL_WIDTHS: [Param<f64>; 2] = [
    diameter(&["luma_msize_x", "lx"], "The blur's width for luma or RGB"),
    diameter(&["chroma_msize_x", "cx"], "The blur's width for chroma"),
];
const OPENCL_HEIGHTS: [Param<f64>; 2] = [
    diameter(&["luma_msize_y", "ly"], "Its height"),
    diameter(&["chroma_msize_y", "cy"], "Its height"),
];
const OPENCL_AMOUNTS: [Param<f64>; 3] = amounts(-10.0, 10.0);

#[rustfmt::skip]
pub static UNSHARP: Filter = Filter {
    name: "unsharp",
    about: "Sharpens or softens, by adding each sample's difference from a binomial blur.",
    details: "R, G and B each take the luma options, where FFmpeg converts to YUV. Sizes that \
        FFmpeg refuses as too big, such as 15x15, work. So does video deeper than 8 bits, which \
        FFmpeg 5.1 hardly changes.",
    params: &[
        &WIDTHS[0], &HEIGHTS[0], &AMOUNTS[0],
        &WIDTHS[1], &HEIGHTS[1], &AMOUNTS[1],
        &WIDTHS[2], &HEIGHTS[2], &AMOUNTS[2],
    ],
    examples: &["unsharp", "unsharp=7:7:2.5", "unsharp=la=-1:ca=-1"],
    trials: &["unsharp=la=1.7:ca=-0.6", "unsharp=3:9:5:23:13:-2:aa=1"],
    ..variant::<false>()
};

#[rustfmt::skip]
pub static UNSHARP_OPENCL: Filter = Filter {
    name: "unsharp_opencl",
    about: "`unsharp`, with the options and the Gaussian blur of FFmpeg's OpenCL filter.",
    details: "Alpha is left alone.",
    params: &[
        &OPENCL_WIDTHS[0], &OPENCL_HEIGHTS[0], &OPENCL_AMOUNTS[0],
        &OPENCL_WIDTHS[1], &OPENCL_HEIGHTS[1], &OPENCL_AMOUNTS[1],
    ],
    examples: &["unsharp_opencl=lx=7.5:ly=7.5:la=1.5"],
    ..variant::<true>()
};

const fn variant<const OPENCL: bool>() -> Filter {
    let reference = Reference::Frame(reference::<OPENCL>);
    let warm_up: &[&[&str]] = &[
        &["luma_amount=1", "chroma_amount=1"],
        &["luma_amount=1", "chroma_amount=0"],
        &["luma_amount=0", "chroma_amount=1"],
    ];
    Filter { plan: plan::<OPENCL>, reference, warm_up, max_error: 1, ..Filter::PLAIN }
}

/// What is done to one component.
struct UnsharpMask {
    weights: Weights,
    /// If 32 bits can hold the sums, the weights are integers that add up to 2^`shift`, which gives
    /// exactly FFmpeg's result. Otherwise this is `None`, and they add up to 1.
    shift: Option<u32>,
    amount: f64,
}

impl UnsharpMask {
    fn binomial(args: &Args, role: usize, depth: u32) -> Result<Self> {
        let odd = |param: &Param<i64>| match args.get(param) {
            size if size % 2 == 1 => Ok(size as u32),
            size => Err(param.reject(format!("it must be odd, such as {}.", size + 1))),
        };
        let (width, height) = (odd(&WIDTHS[role])?, odd(&HEIGHTS[role])?);
        let weights = Weights { horizontal: binomial(width), vertical: binomial(height) };
        let shift = Some(width + height - 2).filter(|shift| shift + depth <= 32);
        let weights = if shift.is_some() { weights } else { weights.normalised() };
        Ok(Self { weights, shift, amount: args.get(&AMOUNTS[role]) })
    }

    fn gaussian(args: &Args, role: usize) -> Self {
        let half_kernel = |params: &[Param<f64>; 2]| {
            let diameter = args.get(&params[role.min(1)]);
            gaussian::half_kernel(diameter / 32f64.sqrt(), diameter.ceil() as usize / 2)
        };
        let weights = Weights {
            horizontal: half_kernel(&OPENCL_WIDTHS),
            vertical: half_kernel(&OPENCL_HEIGHTS),
        };
        Self { weights: weights.normalised(), shift: None, amount: args.get(&OPENCL_AMOUNTS[role]) }
    }

    /// The amount in 65536ths.
    fn fixed_amount(&self) -> i32 {
        (self.amount * 65536.0) as i32
    }

    fn plan(&self, plane: Plane, depth: u32, planner: &mut Planner) -> Plane {
        let Some(shift) = self.shift else {
            let args = self.amount as f32;
            let finish = Finish { sum: Sample::F32, source: SOURCE, define: None, args };
            return self.weights.plan(&finish, plane, planner);
        };
        let whole = (self.fixed_amount() + 32768) >> 16;
        let finish = Finish {
            sum: if shift + depth <= 16 { Sample::U16 } else { Sample::U32 },
            source: SOURCE,
            define: Some(("SHIFT", shift)),
            args: [whole, self.fixed_amount() - (whole << 16)],
        };
        self.weights.plan(&finish, plane, planner)
    }

    fn sharpened(&self, sum: f64, centre: f64) -> f64 {
        let Some(shift) = self.shift else { return centre + (centre - sum) * self.amount };
        let blur = (sum / f64::from(1 << shift)).round();
        (centre + (centre - blur) * f64::from(self.fixed_amount()) / 65536.0).floor()
    }
}

/// A row of Pascal's triangle, from its centre outward.
fn binomial(size: u32) -> Vec<f64> {
    let choose = |k| (1..=k).fold(1.0, |ways, i| ways * f64::from(size - i) / f64::from(i));
    (0..=size / 2).rev().map(choose).collect()
}

/// Returns the masks for luma, chroma and alpha.
fn masks<const OPENCL: bool>(args: &Args, format: PixelFormat) -> Result<[UnsharpMask; 3]> {
    let mask = |role| {
        if OPENCL {
            Ok(UnsharpMask::gaussian(args, role))
        } else {
            UnsharpMask::binomial(args, role, format.depth)
        }
    };
    Ok([mask(0)?, mask(1)?, mask(2)?])
}

fn plan<const OPENCL: bool>(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let format = input.info.format;
    let masks = masks::<OPENCL>(args, format)?;
    Ok(input.map(|component, plane| {
        let mask = components::by_role(masks.each_ref(), format, component);
        if mask.amount == 0.0 { plane } else { mask.plan(plane, format.depth, planner) }
    }))
}

fn reference<const OPENCL: bool>(args: &Args, input: &Picture) -> Result<Picture> {
    let masks = masks::<OPENCL>(args, input.info.format)?;
    Ok(input.map(|component, plane| {
        let mask = components::by_role(masks.each_ref(), input.info.format, component);
        mask.weights.apply(plane, |sum, centre| input.rounded(mask.sharpened(sum, centre.into())))
    }))
}
