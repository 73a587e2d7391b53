//! A frame at the size of a network's input, for the networks that look at it as a whole.

use anyhow::{Context, Result, ensure};

use crate::filters::colour::{self, Affine, GainOffset};
use crate::filters::{Picture, Samples};
use crate::format::{Family, VideoInfo};
use crate::neural::{Model, Networks, input_plane};
use crate::plan::{Image, KernelSource, Plane, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("neural/thumbnail.cl");

/// No such network needs more, and the filters' own work grows with it.
const MAX_INPUT_SIDE: usize = 2048;

/// Prepares a model that takes RGB at a fixed size.
pub fn networks(model: &Model) -> Result<Networks> {
    let [width, height] = model.input.size;
    let size = width.zip(height).context("the model must have a fixed input size")?;
    ensure!(
        model.input.channels == 3 && size.0.max(size.1) <= MAX_INPUT_SIDE,
        "the model must take three channels, of at most {MAX_INPUT_SIDE} pixels a side"
    );
    Networks::new(model.graph(size.into())?)
}

pub struct Thumbnail {
    /// The size of the network's input.
    pub size: [usize; 2],
    /// The part that the frame fills, from the top left corner. The rest is black.
    pub filled: [usize; 2],
    /// The map from R'G'B' in 0..1 to the network's channels.
    pub values: Affine,
}

/// The three components that give a picture its colours. For gray, they are all the same.
fn components(info: &VideoInfo) -> [usize; 3] {
    if info.format.family == Family::Gray { [0; 3] } else { [0, 1, 2] }
}

impl Thumbnail {
    /// The map from a stream's components, as fractions of the peak, to the network's channels.
    fn matrix(&self, info: &VideoInfo) -> Affine {
        let codes = GainOffset { gain: info.format.peak().into(), offset: 0.0 };
        Affine::from([codes; 3]).then(&colour::to_rgb(info)).then(&self.values)
    }

    /// Returns the network's input, and a plane like it with the components as fractions of the peak.
    pub fn plan(&self, input: &Image, planner: &mut Planner) -> [Plane; 2] {
        let planes = components(&input.info).map(|component| input.planes[component]);
        let rows = planes.map(|plane| planner.plane(plane.width, self.filled[1], Sample::F32));
        let depth = input.info.format.depth;
        planner.pass(&SOURCE, "thumbnail_rows").depth(depth).outputs(&rows).inputs(&planes).run();
        let outputs = [(); 2].map(|()| input_plane(planner, self.size));
        let [red, green, blue] = self.values.apply([0.0; 3]).map(|it| it as f32);
        planner
            .pass(&SOURCE, "thumbnail")
            .depth(depth)
            .outputs(&outputs)
            .inputs(&rows)
            .int(self.filled[0])
            .value(self.matrix(&input.info).argument())
            .value([red, green, blue, 0.0])
            .run();
        outputs
    }

    /// Returns the network's input, and the components of each pixel.
    pub fn reference(&self, input: &Picture) -> (Vec<f32>, Vec<[f64; 3]>) {
        let (matrix, peak) = (self.matrix(&input.info), f64::from(input.info.format.peak()));
        let (mut values, mut pixels) = (Vec::new(), Vec::new());
        for (x, y) in (0..self.size[1]).flat_map(|y| (0..self.size[0]).map(move |x| (x, y))) {
            let mean = |plane: &Samples| {
                let along = |row| {
                    tent_mean(x, self.filled[0], plane.width, |column| plane.at(column, row).into())
                };
                tent_mean(y, self.filled[1], plane.height, along) / peak
            };
            let is_filled = x < self.filled[0] && y < self.filled[1];
            let pixel =
                is_filled.then(|| components(&input.info).map(|it| mean(&input.planes[it])));
            let channels = pixel.map_or(self.values.apply([0.0; 3]), |it| matrix.apply(it));
            values.extend(channels.map(|it| it as f32));
            pixels.push(pixel.unwrap_or_default());
        }
        (values, pixels)
    }
}

/// Output `index` of `to`, from a line of `from` samples: bilinear, and antialiased when it shrinks.
fn tent_mean(index: usize, to: usize, from: usize, sample: impl Fn(i32) -> f64) -> f64 {
    let scale = from as f64 / to as f64;
    let (centre, radius) = ((index as f64 + 0.5) * scale - 0.5, scale.max(1.0));
    let taps = (centre - radius).ceil() as i32..=(centre + radius).floor() as i32;
    let weight = |tap: i32| radius - (f64::from(tap) - centre).abs();
    taps.clone().map(|tap| weight(tap) * sample(tap)).sum::<f64>() / taps.map(weight).sum::<f64>()
}
