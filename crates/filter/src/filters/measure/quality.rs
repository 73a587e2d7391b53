//! `psnr` and `ssim`.

use std::path::PathBuf;

use anyhow::Result;

use super::compare::{self, SOURCE, windows_in};
use crate::filters::compose::{EOF_ACTION, REPEATLAST, SHORTEST, check_sizes, matching};
use crate::filters::reduction::{self, Bands, Totals};
use crate::filters::scale::conform;
use crate::filters::{Filter, Junction, Pads, Picture, Reference, Samples};
use crate::format::{Family, Moment, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, Planner, ReportFields};

/// The kernel's similarities are whole multiples of this.
const SSIM_UNIT: f64 = 1.0 / (1 << 24) as f64;

const FILE: Param<Option<PathBuf>> =
    Param::output_file("stats_file", "Where to write a line of JSON for each frame")
        .aliases(&["f"]);

pub static PSNR: Filter = Filter {
    name: "psnr",
    about: "Measures the first video's peak signal-to-noise ratio against the second, and passes the first on.",
    details: "The command prints the result at the end. Each frame gives an element message named `psnr` \
        and, with `stats_file`, a line with `pts`, `peak`, and the mean squared errors `mse_y`, `mse_u`, \
        `mse_v` and `mse_avg`; `psnr_y` and so on have them in decibels, or `null` if nothing differs. \
        The second video is converted to the first's format.",
    params: &[&FILE, &EOF_ACTION, &SHORTEST, &REPEATLAST],
    examples: &["[0][1]psnr", "psnr=stats_file=psnr.jsonl"],
    trials: &["psnr"],
    junction: Some(Junction { pads: |_| Pads::video(2, 1), plan: plan_psnr }),
    reference: Reference::Report(|_, inputs| {
        let squares = |a: &Samples, b: &Samples| {
            a.values.iter().zip(&b.values).map(|(a, b)| f64::from(a - b).powi(2)).sum()
        };
        Ok(psnr(&inputs[0].info, &each_component(inputs, squares), &inputs[0].moment))
    }),
    ..Filter::PLAIN
};

pub static SSIM: Filter = Filter {
    name: "ssim",
    about: "Measures the first video's structural similarity to the second, and passes the first on.",
    details: "The command prints the result at the end. Each frame gives an element message named `ssim` \
        and, with `stats_file`, a line with `pts`, `ssim_y`, `ssim_u`, `ssim_v` and `ssim_avg`. The second \
        video is converted to the first's format.",
    examples: &["[0][1]ssim"],
    trials: &["ssim"],
    junction: Some(Junction { pads: |_| Pads::video(2, 1), plan: plan_ssim }),
    reference: Reference::Report(|_, inputs| {
        let (info, moment) = (&inputs[0].info, &inputs[0].moment);
        let sum = |a: &Samples, b: &Samples| {
            compare::windows(a, b).map(|(_, pairs)| similarity(&pairs, info)).sum()
        };
        Ok(ssim(info, &each_component(inputs, sum), moment))
    }),
    ..PSNR
};

fn each_component(inputs: &[Picture], measure: impl Fn(&Samples, &Samples) -> f64) -> Vec<f64> {
    inputs[0].planes.iter().zip(&inputs[1].planes).map(|(a, b)| measure(a, b)).collect()
}

/// Each component's value under its letter, and then their mean by area under `avg`.
fn named(info: &VideoInfo, values: impl Iterator<Item = f64>) -> Vec<(&'static str, f64)> {
    let letters =
        if info.format.family == Family::Rgb { ["r", "g", "b", "a"] } else { ["y", "u", "v", "a"] };
    let mut named = Vec::from_iter(letters.into_iter().zip(values));
    let areas = (0..named.len()).map(|component| area(info, component));
    let mean = named.iter().zip(areas.clone()).map(|((_, value), area)| value * area).sum::<f64>()
        / areas.sum::<f64>();
    named.push(("avg", mean));
    named
}

fn area(info: &VideoInfo, component: usize) -> f64 {
    let (width, height) = info.component_size(component);
    (width * height) as f64
}

fn psnr(info: &VideoInfo, squares: &[f64], moment: &Moment) -> ReportFields {
    let errors =
        named(info, squares.iter().enumerate().map(|(component, sum)| sum / area(info, component)));
    let peak = f64::from(info.format.peak());
    let mut fields = ReportFields::from_iter([
        ("pts".into(), moment.timing.pts.into()),
        ("peak".into(), peak.into()),
    ]);
    fields.extend(errors.iter().map(|&(name, error)| (format!("mse_{name}"), error.into())));
    fields.extend(errors.iter().map(|(name, error)| {
        (format!("psnr_{name}"), (10.0 * (peak * peak / error).log10()).into())
    }));
    fields
}

/// A plane that is too small for a window counts as the same.
fn ssim(info: &VideoInfo, sums: &[f64], moment: &Moment) -> ReportFields {
    let mean = |(component, sum): (usize, &f64)| match info.component_size(component) {
        (width @ 8.., height @ 8..) => sum / (windows_in(width) * windows_in(height)) as f64,
        _ => 1.0,
    };
    let means = named(info, sums.iter().enumerate().map(mean)).into_iter();
    let mut fields = ReportFields::from_iter([("pts".into(), moment.timing.pts.into())]);
    fields.extend(means.map(|(name, mean)| (format!("ssim_{name}"), mean.into())));
    fields
}

/// The two constants of SSIM, scaled for sums over a window.
fn ssim_constants(info: &VideoInfo) -> [f64; 2] {
    let peak = f64::from(info.format.peak());
    [(0.01 * peak).powi(2) * 64.0, (0.03 * peak).powi(2) * 64.0 * 63.0]
}

fn similarity(pairs: &[(i64, i64)], info: &VideoInfo) -> f64 {
    let sum =
        |term: fn(i64, i64) -> i64| pairs.iter().map(|&(a, b)| term(a, b)).sum::<i64>() as f64;
    let ([of_means, of_spread], first, second) =
        (ssim_constants(info), sum(|a, _| a), sum(|_, b| b));
    let variances = 64.0 * sum(|a, b| a * a + b * b) - first * first - second * second;
    let covariance = 64.0 * sum(|a, b| a * b) - first * second;
    (2.0 * first * second + of_means) * (2.0 * covariance + of_spread)
        / ((first * first + second * second + of_means) * (variances + of_spread))
}

/// Each component's totals, from what is read back.
fn totals(info: &VideoInfo, bytes: &[u8]) -> impl Iterator<Item = Totals> {
    bytes.chunks(bytes.len() / info.format.components.len()).map(reduction::combined)
}

/// Returns the two pictures in one section and format.
fn paired(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    check_sizes(inputs)?;
    let second = conform(&inputs[1], &inputs[0].info, planner);
    Ok(planner.matched(&[inputs[0].clone(), second], matching(args, true)))
}

fn plan_psnr(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    let images = paired(args, inputs, planner)?;
    let (info, comparison) = (images[0].info, Bands::of_totals(planner, images[0].planes.len()));
    for (component, (&a, &b)) in images[0].planes.iter().zip(&images[1].planes).enumerate() {
        comparison
            .fill(planner, (&SOURCE, "squared_errors"), component, |pass| pass.inputs(&[a, b]));
    }
    let has_both = !planner.has_matched();
    planner.read_back(comparison.plane, PSNR.name, args.get(&FILE), move |bytes, moment| {
        let squares = Vec::from_iter(totals(&info, bytes).map(|it| it.squares as f64));
        if has_both || moment.has(1) { psnr(&info, &squares, moment) } else { ReportFields::new() }
    });
    Ok(images[..1].to_vec())
}

fn plan_ssim(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    let images = paired(args, inputs, planner)?;
    let (info, comparison) = (images[0].info, Bands::of_totals(planner, images[0].planes.len()));
    let constants = ssim_constants(&info).map(|it| it as f32);
    for (component, (&a, &b)) in images[0].planes.iter().zip(&images[1].planes).enumerate() {
        comparison.fill(planner, (&SOURCE, "similarities"), component, |pass| {
            pass.inputs(&[a, b]).value(constants)
        });
    }
    let has_both = !planner.has_matched();
    planner.read_back(comparison.plane, SSIM.name, args.get(&FILE), move |bytes, moment| {
        let sums = Vec::from_iter(totals(&info, bytes).map(|it| it.sum as f64 * SSIM_UNIT));
        if has_both || moment.has(1) { ssim(&info, &sums, moment) } else { ReportFields::new() }
    });
    Ok(images[..1].to_vec())
}
