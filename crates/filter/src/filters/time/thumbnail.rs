//! `thumbnail`.

use std::sync::Arc;

use anyhow::Result;

use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::param::{Args, Param};
use crate::plan::{
    Edit, FrameSet, Grid, Image, KernelSource, Lanes, Pace, Pacer, Planner, Pull, Queue,
    ReportFields, Sample,
};

const SOURCE: KernelSource = KernelSource::File("time/histogram.cl");

const BINS: usize = 256;
const MAX_BANDS: usize = 256;

const COUNT: Param<i64> = Param::int("n", "The frames in a batch", 100, 2..=100_000);

pub static THUMBNAIL: Filter = Filter {
    name: "thumbnail",
    about: "Keeps the most typical frame of each batch.",
    details: "That is the one whose histogram is nearest to the batch's mean. It stores a batch, within \
        the [memory limit](graphs.md#memory).",
    params: &[&COUNT],
    examples: &["thumbnail=50,scale=320:-2"],
    trials: &["thumbnail=3"],
    changes: &[Aspect::Time],
    plan,
    reference: Reference::Clip(reference),
    ..Filter::PLAIN
};

#[derive(Clone, Debug)]
struct Batches {
    count: usize,
    held: Vec<FrameSet>,
    histograms: Vec<Vec<f64>>,
}

impl Pacer for Batches {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        while self.held.len() < self.count
            && let Some(mut set) = inputs[0].take()?
        {
            let counts = set.measures()?["histogram"].take();
            self.histograms.push(serde_json::from_value(counts).map_err(anyhow::Error::from)?);
            self.held.push(set);
        }
        let best = most_typical(&std::mem::take(&mut self.histograms));
        Ok(best.and_then(|index| self.held.drain(..).nth(index)))
    }
}

fn most_typical(histograms: &[Vec<f64>]) -> Option<usize> {
    let mean =
        |bin: usize| histograms.iter().map(|it| it[bin]).sum::<f64>() / histograms.len() as f64;
    let means = Vec::from_iter((0..histograms.first()?.len()).map(mean));
    let distance = |index: usize| {
        histograms[index].iter().zip(&means).map(|(own, mean)| (own - mean).powi(2)).sum::<f64>()
    };
    (0..histograms.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let colours = &input.planes[..input.planes.len().min(3)];
    let histogram = planner.plane(BINS, colours.len(), Sample::U32);
    for (component, &plane) in colours.iter().enumerate() {
        let bands = planner.plane(BINS, plane.height.min(MAX_BANDS), Sample::U32);
        let row = histogram.cropped(0, component, BINS, 1);
        for (entry, items, to, from) in
            [("count_bands", bands.height, bands, plane), ("sum_bands", BINS, row, bands)]
        {
            planner
                .pass(&SOURCE, entry)
                .lanes(Lanes::One)
                .grid(Grid::Items(items, 1))
                .output(to)
                .input(from)
                .run();
        }
    }
    let describe = |bytes: &[u8], _: &_| {
        ReportFields::from_iter([(
            "histogram".into(),
            bytemuck::cast_slice::<u8, u32>(bytes).into(),
        )])
    };
    let count = args.get(&COUNT) as usize;
    let stored = planner.frame_count(input).map_or(count, |frames| frames.min(count));
    let pace = Pace::new(Batches { count, held: Vec::new(), histograms: Vec::new() }, Edit::Thin);
    let pace =
        pace.storing(stored).delaying(count - 1).lasting(planner.length(input).map(|_| None));
    Ok(planner.pace_by_measures(input, histogram, Arc::new(describe), pace))
}

fn reference(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let histogram = |picture: &Picture| {
        let mut counts = vec![0.0; 3 * BINS];
        for (component, plane) in picture.planes.iter().take(3).enumerate() {
            plane.values.iter().for_each(|it| {
                counts[component * BINS + (it >> (picture.info.format.depth - 8)) as usize] += 1.0
            });
        }
        counts
    };
    let best = |batch: &[Picture]| {
        Some(batch[most_typical(&Vec::from_iter(batch.iter().map(histogram)))?].clone())
    };
    Ok(input.chunks(args.get(&COUNT) as usize).filter_map(best).collect())
}
