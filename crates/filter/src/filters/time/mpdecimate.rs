//! `mpdecimate`.

use std::sync::Arc;

use anyhow::Result;

use crate::filters::measure::change::Kept;
use crate::filters::measure::{compare, fields, keep_if};
use crate::filters::reduction::{BANDS, Bands};
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::VideoInfo;
use crate::param::{Args, Param};
use crate::plan::{Grid, Image, KernelSource, Lanes, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("time/mpdecimate.cl");

const MAX: Param<i64> = Param::int(
    "max",
    "The most frames to drop in a row, or if negative the least distance between drops; 0 is no limit",
    0,
    -1_000_000..=1_000_000,
);
const HIGH: Param<i64> = Param::int(
    "hi",
    "A frame is kept if one 8x8 block differs by more than this in all",
    768,
    0..=1 << 20,
);
const LOW: Param<i64> = Param::int(
    "lo",
    "A block has changed if it differs by more than this in all",
    320,
    0..=1 << 20,
);
const FRACTION: Param<f64> = Param::float(
    "frac",
    "A frame is kept if more than this share of it has changed",
    0.33,
    0.0..=1.0,
);

pub static MPDECIMATE: Filter = Filter {
    name: "mpdecimate",
    about: "Drops frames that hardly differ from the last one kept.",
    details: "The others keep their times; `setpts=N/FRAME_RATE/TB` closes the gaps. Differences count \
        in 8-bit steps at any depth.",
    params: &[&MAX, &HIGH, &LOW, &FRACTION],
    examples: &["mpdecimate", "mpdecimate=hi=2000:frac=0.5,setpts=N/FRAME_RATE/TB"],
    trials: &["mpdecimate", "mpdecimate=1:9000:400", "mpdecimate=-2:99999:99999"],
    changes: &[Aspect::Time],
    plan,
    reference: Reference::Clip(reference),
    ..Filter::PLAIN
};

/// The two limits for a block, and how many blocks of each component may pass the lower.
fn limits(args: &Args, info: &VideoInfo) -> ([i32; 2], [i32; 4]) {
    let allowed = |(width, height): (usize, usize)| {
        (((width / 16) * (height / 16)) as f64 * args.get(&FRACTION)) as i32
    };
    (
        [LOW, HIGH].map(|limit| (args.get(&limit) as i32) << (info.format.depth - 8)),
        [0, 1, 2, 3].map(|component| allowed(info.component_size(component))),
    )
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let ([low, high], allowed) = limits(args, &input.info);
    let kept = Kept::new(planner, &input.planes);
    let (changes, run) =
        (Bands::of_totals(planner, input.planes.len()), planner.state(1, 1, Sample::I32));
    for (component, pair) in kept.pairs().iter().enumerate() {
        changes.fill(planner, (&compare::SOURCE, "changed_windows"), component, |pass| {
            pass.inputs(pair).int(low)
        });
    }
    let judge = planner.pass(&SOURCE, "judge").lanes(Lanes::Wide).grid(Grid::Items(1, 1));
    let judge = judge.output(run.next).inputs(&[run.previous, changes.plane]).int(BANDS);
    judge.value(allowed).int(high).int(args.get(&MAX)).fresh(run).run();
    kept.replace_if(planner, run.next);
    let describe =
        |bytes: &[u8], _: &_| fields!("is_kept": bytemuck::cast_slice::<u8, i32>(bytes)[0] < 0);
    let pace = keep_if("is_kept", planner.length(input));
    Ok(planner.pace_by_measures(input, run.next, Arc::new(describe), pace))
}

fn reference(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let (([low, high], allowed), max) = (limits(args, &input[0].info), args.get(&MAX));
    let (mut output, mut dropped, mut kept) = (vec![input[0].clone()], 0, 1);
    for picture in &input[1..] {
        let differs = |component: usize| {
            let (now, before) =
                (&picture.planes[component], &output[output.len() - 1].planes[component]);
            let windows = compare::windows(now, before).filter(|&(column, _)| column >= 2);
            let gaps =
                Vec::from_iter(windows.map(|(_, pairs)| {
                    pairs.iter().map(|(a, b)| (a - b).abs() as i32).sum::<i32>()
                }));
            gaps.iter().any(|&gap| gap > high)
                || gaps.iter().filter(|&&gap| gap > low).count() as i32 > allowed[component]
        };
        let is_forced =
            (max > 0 && dropped >= max) || (max < 0 && kept + 1 < -max) || (max < 0 && dropped > 0);
        (dropped, kept) = if is_forced || (0..picture.planes.len()).any(differs) {
            (0, kept + 1)
        } else {
            (dropped + 1, 0)
        };
        output.extend((kept > 0).then(|| picture.clone()));
    }
    Ok(output)
}
