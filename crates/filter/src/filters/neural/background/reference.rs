//! The scalar reference of `background`.

use std::array::from_fn;

use anyhow::Result;

use super::{
    Backdrop, CERTAINTY_WEIGHT, EPSILON, HYSTERESIS, MIN_AREA, MIN_MASK, MOTION, Settings, output,
};
use crate::filters::colour::{self, Affine};
use crate::filters::format::convert_picture;
use crate::filters::{Picture, Samples};
use crate::param::Args;

/// A picture of the network's size with `N` values in each pixel.
struct Small<const N: usize> {
    size: [usize; 2],
    pixels: Vec<[f64; N]>,
}

impl<const N: usize> Small<N> {
    fn at(&self, x: i32, y: i32) -> [f64; N] {
        let [width, height] = self.size.map(|it| it as i32);
        self.pixels[(y.clamp(0, height - 1) * width + x.clamp(0, width - 1)) as usize]
    }

    fn map<const M: usize>(&self, change: impl Fn([f64; N]) -> [f64; M]) -> Small<M> {
        Small { size: self.size, pixels: self.pixels.iter().copied().map(change).collect() }
    }

    fn blurred(self, weights: &[Vec<f32>; 2]) -> Self {
        [(1, 0), (0, 1)].into_iter().zip(weights).fold(self, |from, ((dx, dy), weights)| {
            let (width, radius) = (from.size[0] as i32, weights.len() as i32 - 1);
            let mean = |index: i32, lane: usize| {
                let term = |tap: i32| {
                    from.at(index % width + tap * dx, index / width + tap * dy)[lane]
                        * f64::from(weights[tap.unsigned_abs() as usize])
                };
                (-radius..=radius).map(term).sum()
            };
            Self {
                pixels: (0..from.pixels.len() as i32)
                    .map(|it| from_fn(|lane| mean(it, lane)))
                    .collect(),
                ..from
            }
        })
    }

    /// Interpolates at a sample of `plane`. `finish` is applied between the two axes.
    fn enlarged(
        &self,
        plane: &Samples,
        x: i32,
        y: i32,
        finish: impl Fn([f64; N]) -> [f64; N],
    ) -> [f64; N] {
        let between = |position: i32, scale: f64, at: &dyn Fn(i32) -> [f64; N]| {
            let place = (f64::from(position) + 0.5) * scale - 0.5;
            let [before, after] = [0, 1].map(|it| at(place.floor() as i32 + it));
            from_fn(|lane| before[lane] + (after[lane] - before[lane]) * (place - place.floor()))
        };
        let along = |row| {
            finish(between(x, self.size[0] as f64 / plane.width as f64, &|column| {
                self.at(column, row)
            }))
        };
        between(y, self.size[1] as f64 / plane.height as f64, &along)
    }
}

pub fn reference(args: &Args, clip: &[Picture]) -> Result<Vec<Picture>> {
    let info = output(args, &clip[0].info);
    let settings = Settings::new(args, &info)?;
    let (mut history, mut seen) = (None, None);
    let frame = |input: &Picture| {
        let input = &convert_picture(input, info);
        let (values, colours) = settings.thumbnail.reference(input);
        let masks = settings.networks.graph.reference(&values).remove(0);
        let mut masks = Vec::from_iter(masks.into_iter().map(|it| as_mask(it.into())));
        let (certainty, is_person) = presence(&masks, seen, settings.certainty);
        seen = Some((certainty, is_person));
        if !is_person {
            masks.fill(0.0);
        }
        let steadied = steadied(&settings, &colours, &masks, history.take());
        let output = composite(&settings, input, &steadied);
        history = Some(steadied);
        output
    };
    Ok(clip.iter().map(frame).collect())
}

fn as_mask(value: f64) -> f64 {
    if value > MIN_MASK { value.min(1.0) } else { 0.0 }
}

/// Returns the mask's certainty, and whether it shows a person. In an empty room the model often marks
/// something, but with values between 0 and 1, where most of a person's mask is near 1. So the certainty
/// is the share of the mask that is left in its eighth power.
fn presence(masks: &[f64], before: Option<(f64, bool)>, needed: f64) -> (f64, bool) {
    let area = masks.iter().sum::<f64>().max(MIN_AREA * masks.len() as f64);
    let now = masks.iter().map(|mask| mask.powi(8)).sum::<f64>() / area;
    let (earlier, was_seen) = before.unwrap_or((now, false));
    let certainty = earlier + (now - earlier) * CERTAINTY_WEIGHT;
    (certainty, certainty >= needed * if was_seen { HYSTERESIS } else { 1.0 })
}

/// Returns each pixel's three components and its mask.
fn steadied(
    settings: &Settings,
    colours: &[[f64; 3]],
    masks: &[f64],
    history: Option<Small<4>>,
) -> Small<4> {
    let pixel = |(index, [a, b, c]): (usize, [f64; 3])| {
        let mask = masks[index];
        let Some(before) = history.as_ref().map(|it| it.pixels[index]) else {
            return [a, b, c, mask];
        };
        let change: f64 = [a, b, c].iter().zip(before).map(|(now, was)| (now - was).powi(2)).sum();
        [
            a,
            b,
            c,
            as_mask(mask + (before[3] - mask) * settings.steady / (1.0 + change / MOTION.powi(2))),
        ]
    };
    Small {
        size: settings.thumbnail.size,
        pixels: colours.iter().copied().enumerate().map(pixel).collect(),
    }
}

/// Takes the means of a pixel's four values, and then of each component times each of those.
/// Returns the gain for each component, and the offset, that best give the mask.
fn fit(means: [f64; 16]) -> [f64; 4] {
    let covariance = |i: usize, j: usize| means[4 + 4 * i + j] - means[i] * means[j];
    let matrix =
        Affine::linear(from_fn(|i| from_fn(|j| covariance(i, j) + EPSILON * f64::from(i == j))));
    let [a, b, c] = matrix.inverse().apply(from_fn(|i| covariance(i, 3)));
    [a, b, c, means[3] - a * means[0] - b * means[1] - c * means[2]]
}

fn composite(settings: &Settings, input: &Picture, steadied: &Small<4>) -> Picture {
    let (format, [low, high]) = (input.info.format, settings.ramp);
    let (peak, full) = (f64::from(format.peak()), &input.planes[0]);
    let moments = steadied.map::<16>(|it| {
        from_fn(|lane| it[lane % 4] * if lane < 4 { 1.0 } else { it[lane / 4 - 1] })
    });
    let fits = moments.blurred(&settings.window).map(fit).blurred(&settings.window);
    let matte = Samples::from_fn(full.width, full.height, |x, y| {
        let (fit, pixel) = (fits.enlarged(full, x, y, |it| it), colour::pixel_at(input, x, y));
        let mask = fit[3] + (0..3).map(|it| fit[it] * pixel[it] / peak).sum::<f64>();
        let part = ((mask - low) / (high - low)).clamp(0.0, 1.0);
        input.rounded(part * part * (3.0 - 2.0 * part) * peak)
    });
    let weighted = steadied.map(|[a, b, c, mask]| {
        let weight = (1.0 - mask / low).max(0.0).powi(2) + 1e-4;
        [a, b, c, 1.0].map(|it| it * weight)
    });
    let blurred = match &settings.backdrop {
        Backdrop::Blur(weights) => weighted.blurred(weights),
        _ => weighted,
    };
    input.map(|component, plane| {
        Samples::from_fn(plane.width, plane.height, |x, y| {
            let backdrop = match (&settings.backdrop, component) {
                (_, 3) => settings.alpha(&input.info).into(),
                (Backdrop::Blur(_), _) => {
                    blurred.enlarged(plane, x, y, |it| it.map(|sum| sum / it[3]))[component] * peak
                }
                (Backdrop::Image(planes), _) => planes[component].at(x, y).into(),
                (Backdrop::Colour(codes), _) => codes[component].into(),
            };
            let step = format.subsampling_of(component);
            let sum: i32 = colour::block_at(step, x, y).map(|(x, y)| matte.at(x, y)).sum();
            let share = f64::from(input.rounded(f64::from(sum) / (step.0 * step.1) as f64)) / peak;
            input.rounded(
                backdrop
                    + (f64::from(plane.at(x, y)) - backdrop)
                        * (share * settings.gain(component)).min(1.0),
            )
        })
    })
}
