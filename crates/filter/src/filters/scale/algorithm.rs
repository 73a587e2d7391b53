//! The options that choose a resampling kernel.

use anyhow::Result;

use crate::error::did_you_mean;
use crate::filters::resample::ResampleKernel;
use crate::param::{Args, Param};

const KERNELS: &[(&str, ResampleKernel)] = &[
    ("area", ResampleKernel::Area),
    ("bicubic", ResampleKernel::BICUBIC),
    ("bilinear", ResampleKernel::Bilinear),
    ("gauss", ResampleKernel::GAUSS),
    ("lanczos", ResampleKernel::LANCZOS),
    ("neighbor", ResampleKernel::Neighbor),
    ("sinc", ResampleKernel::Sinc),
    ("spline", ResampleKernel::Spline),
    ("experimental", ResampleKernel::RaisedCosine),
];

/// FFmpeg's faster approximations, each with the exact kernel that we use for it.
const SHORTCUTS: &[(&str, ResampleKernel)] =
    &[("fast_bilinear", ResampleKernel::Bilinear), ("bicublin", ResampleKernel::BICUBIC)];

/// FFmpeg's flags that choose no algorithm. They are accepted and ignored.
const OTHER_FLAGS: [&str; 6] = [
    "accurate_rnd",
    "bitexact",
    "error_diffusion",
    "full_chroma_inp",
    "full_chroma_int",
    "print_info",
];

/// The values of FFmpeg's `SWS_` constants, in the order of `KERNELS`.
const NUMBERS: &[i64] = &[32, 4, 2, 128, 512, 16, 256, 1024, 8];

pub const ALGO: Param<ResampleKernel> = algo("bicubic");
pub const OPENCL_ALGO: Param<ResampleKernel> = algo("bilinear");

const fn algo(default: &'static str) -> Param<ResampleKernel> {
    Param::choice("algo", "The algorithm", default, KERNELS)
        .numbered(NUMBERS)
        .aliases(&["algorithm"])
}

pub const FLAGS: Param<Option<ResampleKernel>> = Param::custom(
    "flags",
    "The algorithm, as FFmpeg's scaler takes it",
    "",
    "one of `algo`'s names, `fast_bilinear` or `bicublin`, joined by `+` to any of `accurate_rnd`, \
     `bitexact`, `error_diffusion`, `full_chroma_inp`, `full_chroma_int` and `print_info`",
    parse_flags,
)
.aliases(&["sws_flags"]);

pub const PARAM0: Param<f64> = tuning(
    "param0",
    "B for `bicubic` (0), the lobes of `lanczos` (3), or the sharpness of `gauss` (3)",
);
pub const PARAM1: Param<f64> = tuning("param1", "C for `bicubic` (0.6)");

pub const fn tuning(name: &'static str, help: &'static str) -> Param<f64> {
    Param::custom(name, help, "", "a number", crate::param::number)
}

fn parse_flags(text: &str) -> Result<Option<ResampleKernel>, String> {
    let kernels = || KERNELS.iter().chain(SHORTCUTS);
    let mut chosen = None;
    for flag in text.split('+').filter(|flag| !flag.is_empty()) {
        // A flag after `-` is switched off. All are off by default, so its name is only checked.
        for (index, name) in flag.split('-').enumerate().filter(|(_, name)| !name.is_empty()) {
            match kernels().find(|(known, _)| *known == name) {
                Some(_) if index > 0 => {}
                Some(_) if chosen.is_some() => return Err("this names two algorithms".to_owned()),
                Some(&(_, kernel)) => chosen = Some(kernel),
                None if OTHER_FLAGS.contains(&name) => {}
                None => {
                    let known = kernels().map(|(known, _)| *known).chain(OTHER_FLAGS);
                    return Err(format!("there is no such flag.{}", did_you_mean(name, known)));
                }
            }
        }
    }
    Ok(chosen)
}

pub fn kernel(args: &Args) -> Result<ResampleKernel> {
    let plain = match (args.get(&FLAGS), args.given(&ALGO)) {
        (Some(flagged), Some(named)) if flagged != named => {
            return Err(ALGO.reject("`flags` names another algorithm. Give only one of the two."));
        }
        (flagged, _) => flagged.unwrap_or_else(|| args.get(&ALGO)),
    };
    let tuned = |param: &Param<f64>, default: f64, min: f64, max: f64| match args.given(param) {
        Some(value) if !(min..=max).contains(&value) => {
            Err(param.reject(format!("this algorithm takes a number from {min} to {max}.")))
        }
        value => Ok(value.unwrap_or(default)),
    };
    let (kernel, unused): (_, &[_]) = match plain {
        ResampleKernel::Bicubic { b, c } => {
            let (b, c) = (tuned(&PARAM0, b, -2.0, 2.0)?, tuned(&PARAM1, c, -2.0, 2.0)?);
            (ResampleKernel::Bicubic { b, c }, &[])
        }
        ResampleKernel::Lanczos { lobes } => {
            (ResampleKernel::Lanczos { lobes: tuned(&PARAM0, lobes, 1.0, 10.0)? }, &[PARAM1])
        }
        ResampleKernel::Gauss { sharpness } => {
            (ResampleKernel::Gauss { sharpness: tuned(&PARAM0, sharpness, 0.1, 100.0)? }, &[PARAM1])
        }
        _ => (plain, &[PARAM0, PARAM1]),
    };
    match unused.iter().find(|param| args.given(param).is_some()) {
        Some(param) => Err(param.reject("this algorithm has no such parameter. Leave it out.")),
        None => Ok(kernel),
    }
}
