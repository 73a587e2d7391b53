//! Compares each filter's kernels with its scalar reference. Every filter in `filters::ALL` is
//! covered.

mod cases;
mod clip;
mod expectation;
mod model;
mod signature;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use self::cases::Case;
pub use self::cases::Coverage;
use self::clip::{PaddedFrame, padded_layout};
use self::expectation::{Clip, FilterOutput};
pub use self::model::ModelCase;
use crate::chain::{Chain, Media, quote};
use crate::device::{Device, Executor, OutputFrame};
use crate::filters::{Aspect, Filter};
use crate::format::{Family, Moment, PixelFormat};
use crate::plan::{Dialect, Plan};

/// Gives the number of cases that agreed, or describes the first that did not.
pub fn check(
    filter: &Filter,
    device: &Device,
    dialects: &[Dialect],
    coverage: Coverage,
) -> Result<usize> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let mut agreed = 0;
    let (mut accepted, mut refusals) = (HashSet::new(), Vec::new());
    for case in cases::of(filter, dialects, coverage) {
        let chain = Chain::parse(&with_fixtures(filter, &case, folder.path())?)?;
        let inputs =
            chain.inputs(Media::Video).into_iter().map(|number| (number, case.info.into()));
        let plan = match chain.plan_graph(&inputs.collect()) {
            Ok(plan) => plan,
            Err(error) if case.may_be_refused => {
                refusals.push((case.trial, error));
                continue;
            }
            Err(error) => return Err(error.context(case.to_string())),
        };
        let frames = frames_needed(&chain, &plan, coverage);
        let clip =
            |&number: &usize| clip::generate(&case.info, frames, case.seed + 2 * number as u64);
        let clips = Vec::from_iter(plan.inputs.keys().map(clip));
        let expected = expectation::of(&chain, &clips).with_context(|| case.to_string())?;
        let tolerance = tolerance(&chain, &case);
        for &dialect in &case.dialects {
            let device = device.imitating(dialect);
            // Drivers may spell types in ways of their own, which must not fail a user's quick check.
            let checked =
                if coverage == Coverage::Quick { Ok(()) } else { signature::check(&device, &plan) };
            checked
                .and_then(|()| run(&device, &plan, &clips, case.seed))
                .and_then(|actual| actual.compare_with(&expected, tolerance))
                .with_context(|| format!("{case}, in the {dialect} dialect"))?;
            agreed += 1;
        }
        accepted.insert(case.trial);
    }
    match refusals.into_iter().find(|(trial, _)| !accepted.contains(trial)) {
        Some((trial, error)) => Err(error.context(format!("`{trial}` is refused in every case"))),
        None => Ok(agreed),
    }
}

/// Floats cannot carry 16 bits through a colour matrix and a curve, so errors in such colour count in
/// 12-bit steps.
fn tolerance(chain: &Chain, case: &Case) -> u32 {
    let PixelFormat { family, depth, .. } = case.info.format;
    let step = if family != Family::Gray && depth == 16 { 16 } else { 1 };
    chain.links.iter().map(|link| link.filter.max_error * step).sum()
}

/// The trial's text, with each fixture's name replaced by the path of a file made for this case.
fn with_fixtures(filter: &Filter, case: &Case, folder: &Path) -> Result<String> {
    let mut text = case.trial.to_owned();
    for fixture in filter.fixtures.iter().filter(|fixture| case.trial.contains(fixture.name)) {
        let path = folder.join(fixture.name);
        std::fs::write(&path, (fixture.contents)(&case.info))?;
        let path = path.to_str().ok_or_else(|| anyhow!("{} is not Unicode", path.display()))?;
        text = text.replace(fixture.name, &quote(path));
    }
    Ok(text)
}

fn frames_needed(chain: &Chain, plan: &Plan, coverage: Coverage) -> usize {
    let is_switched = chain.links.iter().any(|link| link.enable.is_some());
    match (
        is_switched
            || chain.changes(Aspect::Time)
            || plan.frames_held > 0
            || !plan.states.is_empty(),
        coverage,
    ) {
        (false, Coverage::Small) => 1,
        (false, _) | (true, Coverage::Small) => 2,
        (true, _) => 5,
    }
}

fn run(device: &Device, plan: &Plan, clips: &[Clip], seed: u64) -> Result<FilterOutput> {
    let layouts =
        Vec::from_iter(plan.outputs.iter().map(|output| padded_layout(&output.info, seed)));
    let mut executor = Executor::new(device, plan, &layouts, false)?;
    let mut unread = Vec::from_iter(clips.iter().map(|clip| clip.iter().enumerate()));
    let mut flights = Vec::new();
    while let Some(&input) = executor.demand().wanted.first() {
        match unread[input].next() {
            Some((index, picture)) => {
                let frame =
                    PaddedFrame::new(picture, index.is_multiple_of(2).then_some(device), seed)?;
                executor.push(input, Arc::new(frame), picture.moment.timing, ())?;
            }
            None => executor.end_input(input),
        }
        while executor.has_due() {
            flights.extend(executor.next()?);
        }
    }

    let mut outcome = FilterOutput { clips: vec![Vec::new(); layouts.len()], reports: Vec::new() };
    for flight in flights {
        let finished = flight.wait()?;
        outcome.reports.extend(finished.reports.into_iter().map(|report| report.fields));
        for OutputFrame { output, surface, timing, .. } in finished.frames {
            let (info, moment) =
                (plan.outputs[output].info, Moment { timing, ..Moment::default() });
            outcome.clips[output].push(clip::unpack(
                surface.read()?,
                &layouts[output],
                info,
                moment,
            )?);
        }
    }
    Ok(outcome)
}
