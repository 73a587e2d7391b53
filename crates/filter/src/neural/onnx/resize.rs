//! `Resize`, and its old name `Upsample`.

use anyhow::{Context, Result, bail, ensure};
use num_rational::Ratio;

use super::call::{Call, LENGTHS, Value, planar};
use crate::neural::graph::Shape;
use crate::neural::operator::{Mapping, Operator, Resize};

pub fn resize(call: &mut Call) -> Result<Vec<Value>> {
    call.require("antialias", 0)?;
    call.require("exclude_outside", 0)?;
    call.attribute("extrapolation_value");
    ensure!(call.attribute("axes").is_none(), "its attribute \"axes\" is not supported");
    let policy = call.text("keep_aspect_ratio_policy", "stretch");
    ensure!(policy == "stretch", "the aspect ratio policy {policy:?} is not supported");
    let (input, is_old) = (call.picture()?, call.opset < 11);
    let shape = call.graph.shape(input);
    let taps = match call.text("mode", "nearest") {
        "nearest" => 1,
        "linear" | "bilinear" => 2,
        "cubic" => 4,
        other => bail!("the mode {other:?} is not supported"),
    };
    let coordinates = call
        .text("coordinate_transformation_mode", if is_old { "asymmetric" } else { "half_pixel" });
    let rounding = call.text("nearest_mode", "round_prefer_floor");
    let targets = targets(call, shape, is_old)?;
    let mapping = |axis: usize| {
        let (from, (to, scale)) = (shape.size[axis] as i64, targets[axis]);
        let (up, down) = (*scale.numer(), *scale.denom());
        let (step, offset, unit) = match coordinates {
            "align_corners" | "pytorch_half_pixel" if to == 1 => (2, 0, 2),
            "align_corners" => (2 * (from - 1), 0, 2 * (to as i64 - 1)),
            "asymmetric" => (2 * down, 0, 2 * up),
            "half_pixel" | "pytorch_half_pixel" => (2 * down, down - up, 2 * up),
            other => bail!("the coordinate transformation {other:?} is not supported"),
        };
        let rounded = match rounding {
            _ if taps > 1 || is_old && up >= down => 0,
            _ if is_old => unit - 1,
            "floor" => 0,
            "ceil" => unit - 1,
            "round_prefer_ceil" => unit / 2,
            "round_prefer_floor" => unit / 2 - 1,
            other => bail!("the rounding {other:?} is not supported"),
        };
        let furthest = step.saturating_mul(to as i64).saturating_add(2 * (unit + step));
        ensure!(
            furthest <= i64::from(i32::MAX),
            "a scale of {scale} is not supported; give it sizes"
        );
        Ok(Mapping { step, offset: offset + rounded, unit })
    };
    let (axes, cubic_a) = ([mapping(0)?, mapping(1)?], call.float("cubic_coeff_a", -0.75));
    ensure!(cubic_a.is_finite(), "its cubic coefficient is not a number");
    let resize = Resize { taps, cubic_a, axes, aligns_corners: coordinates == "align_corners" };
    let size = targets.map(|(length, _)| length);
    call.graph.add(Operator::Resize(resize), &[input], Shape { size, ..shape }).map(planar)
}

/// The output's length and scale along each axis.
fn targets(call: &mut Call, shape: Shape, is_old: bool) -> Result<[(usize, Ratio<i64>); 2]> {
    let given = call.constant(if is_old { 1 } else { 2 })?.map(|it| it.values.to_vec());
    let scales = call.attribute("scales").map(|it| it.floats.clone()).or(given);
    let sizes = call.constant(3)?.map(|it| it.ints());
    let by_scale = |axis: usize, scale: f32| {
        let ratio = Ratio::<i32>::approximate_float(scale).filter(|it| *it.numer() > 0)?;
        let length = (shape.size[axis] as f32 * scale) as usize;
        Some((length, Ratio::new((*ratio.numer()).into(), (*ratio.denom()).into())))
    };
    let by_size = |axis: usize, length: i64| {
        LENGTHS
            .contains(&length)
            .then(|| (length as usize, Ratio::new(length, shape.size[axis] as i64)))
    };
    let targets = match (scales.as_deref(), sizes.as_deref()) {
        (Some(&[1.0, 1.0, y, x]), None) => by_scale(0, x).zip(by_scale(1, y)),
        (None, Some(&[1, channels, y, x])) if channels == shape.channels as i64 => {
            by_size(0, x).zip(by_size(1, y))
        }
        _ => None,
    };
    targets
        .map(Into::into)
        .context("it must have scales or sizes above 0 that change only the height and the width")
}
