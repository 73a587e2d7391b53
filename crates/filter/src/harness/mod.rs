//! Compares each filter's kernels with its scalar reference. Every filter in `filters::ALL` is
//! covered.

mod cases;
mod clip;
mod expectation;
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
use self::expectation::FilterOutput;
use crate::chain::{Chain, quote};
use crate::device::{Device, Executor};
use crate::filters::{Filter, Picture};
use crate::format::Moment;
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
        let plan = match chain.plan(&case.info) {
            Ok(plan) => plan,
            Err(error) if case.may_be_refused => {
                refusals.push((case.trial, error));
                continue;
            }
            Err(error) => return Err(error.context(case.to_string())),
        };
        let pictures =
            clip::generate(&case.info, frames_needed(&chain, &plan, coverage), case.seed);
        let expected = expectation::of(&chain, &pictures).with_context(|| case.to_string())?;
        let tolerance = chain.links.iter().map(|link| link.filter.max_error).sum();
        for &dialect in &case.dialects {
            let device = device.imitating(dialect);
            // Drivers may spell types in ways of their own, which must not fail a user's quick check.
            let checked =
                if coverage == Coverage::Quick { Ok(()) } else { signature::check(&device, &plan) };
            checked
                .and_then(|()| run(&device, &plan, &pictures, case.seed))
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
    match (is_switched || plan.frames_held > 0 || !plan.states.is_empty(), coverage) {
        (false, Coverage::Small) => 1,
        (false, _) | (true, Coverage::Small) => 2,
        (true, _) => 5,
    }
}

fn run(device: &Device, plan: &Plan, pictures: &[Picture], seed: u64) -> Result<FilterOutput> {
    let layout = padded_layout(&plan.output, seed);
    let mut executor = Executor::new(device, plan, layout.clone(), false)?;
    let mut flights = Vec::new();
    for (index, picture) in pictures.iter().map(Some).chain([None]).enumerate() {
        match picture {
            Some(picture) => {
                let pool = index.is_multiple_of(2).then_some(device);
                executor.push(
                    Arc::new(PaddedFrame::new(picture, pool, seed)?),
                    picture.moment.timing,
                    (),
                );
            }
            None => executor.drain(None),
        }
        while let Some(flight) = executor.next()? {
            flights.push(flight);
        }
    }

    let mut outcome = FilterOutput::default();
    for flight in flights {
        let finished = flight.wait()?;
        outcome.reports.extend(finished.reports.into_iter().map(|report| report.fields));
        if let Some(frame) = finished.frame {
            let moment = Moment { timing: frame.timing, ..Moment::default() };
            outcome.pictures.push(clip::unpack(
                frame.block.as_ref(),
                &layout,
                plan.output,
                moment,
            )?);
        }
    }
    Ok(outcome)
}
