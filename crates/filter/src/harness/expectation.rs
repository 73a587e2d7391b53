//! What the references make of some clips, and whether the device agrees.

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use crate::chain::{Chain, Link, Media, Source};
use crate::filters::{Picture, Reference};
use crate::plan::ReportFields;

pub type Clip = Vec<Picture>;

#[derive(Default)]
pub struct FilterOutput {
    /// A clip for each output.
    pub clips: Vec<Clip>,
    pub reports: Vec<ReportFields>,
}

/// The clips that a filter matches must have frames at the same times.
pub fn of(chain: &Chain, inputs: &[Clip]) -> Result<FilterOutput> {
    let (mut made, mut reports) = (vec![Vec::<Clip>::new(); chain.wiring.nodes.len()], Vec::new());
    let clip_at = |source: Source, made: &[Vec<Clip>]| match source {
        Source::Input { number, .. } => inputs[number].clone(),
        Source::Node { node, pad } => made[node][pad].clone(),
    };
    for &index in &chain.wiring.order {
        let node = &chain.wiring.nodes[index];
        let clips = Vec::from_iter(node.inputs.iter().map(|pad| clip_at(pad.source, &made)));
        let Some(link) = node.link else { continue };
        made[index] = apply(&chain.links[link], clips, &inputs[0][0], &mut reports)?;
        for clip in &mut made[index] {
            clip.iter_mut().zip(0..).for_each(|(picture, number)| picture.moment.number = number);
        }
    }
    let clips = chain.outputs(Media::Video).iter().map(|pad| clip_at(pad.source, &made)).collect();
    Ok(FilterOutput { clips, reports })
}

fn apply(
    link: &Link,
    clips: Vec<Clip>,
    first_input: &Picture,
    reports: &mut Vec<ReportFields>,
) -> Result<Vec<Clip>> {
    let is_enabled = |picture: &Picture| link.is_enabled(&picture.info, &picture.moment);
    let mut output = Vec::new();
    match link.filter.reference {
        Reference::Source(source) => output = source(&link.args, &first_input.info)?,
        Reference::Clips(filter) => return filter(&link.args, &clips),
        Reference::Reports(filter) => {
            let (clip, own) = filter(&link.args, &clips[0])?;
            reports.extend(own);
            output = clip;
        }
        Reference::Clip(filter) => {
            // Each run of enabled frames is a clip of its own.
            for run in clips[0].chunk_by(|a, b| is_enabled(a) == is_enabled(b)) {
                output.extend(if is_enabled(&run[0]) {
                    filter(&link.args, run)?
                } else {
                    run.to_vec()
                });
            }
        }
        reference => {
            for (index, first) in clips[0].iter().enumerate() {
                let pictures = Vec::from_iter(clips.iter().map(|clip| clip[index].clone()));
                output.push(match reference {
                    Reference::Frame(filter) if is_enabled(first) => filter(&link.args, first)?,
                    Reference::Frames(filter) if is_enabled(first) => {
                        filter(&link.args, &pictures)?
                    }
                    Reference::Report(describe) if is_enabled(first) => {
                        reports.push(describe(&link.args, &pictures)?);
                        first.clone()
                    }
                    _ => first.clone(),
                });
            }
        }
    }
    Ok(vec![output])
}

/// Fractions may differ by what 32-bit floats lose.
fn agree(actual: &ReportFields, expected: &ReportFields) -> bool {
    let is_near = |a: &Value, b: &Value| {
        a.is_f64() && a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-5)
    };
    actual.keys().eq(expected.keys())
        && actual.values().zip(expected.values()).all(|(a, b)| a == b || is_near(a, b))
}

impl FilterOutput {
    pub fn compare_with(&self, expected: &Self, tolerance: u32) -> Result<()> {
        let (own, wanted) = (&self.reports, &expected.reports);
        ensure!(
            own.len() == wanted.len() && own.iter().zip(wanted).all(|(a, b)| agree(a, b)),
            "it reports {own:?}, not {wanted:?}"
        );
        self.clips
            .iter()
            .zip(&expected.clips)
            .try_for_each(|(actual, expected)| compare(actual, expected, tolerance))
    }
}

fn compare(actual: &Clip, expected: &Clip, tolerance: u32) -> Result<()> {
    ensure!(
        actual.len() == expected.len(),
        "{} frames came out, not {}",
        actual.len(),
        expected.len()
    );
    for (number, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        ensure!(
            actual.info == expected.info,
            "the stream is {:?}, not {:?}",
            actual.info,
            expected.info
        );
        let timings = (actual.moment.timing, expected.moment.timing);
        ensure!(timings.0 == timings.1, "frame {number} has {:?}, not {:?}", timings.0, timings.1);
        for (component, (actual, expected)) in
            actual.planes.iter().zip(&expected.planes).enumerate()
        {
            let mut pairs = actual.values.iter().zip(&expected.values).enumerate();
            if let Some((index, (got, wanted))) =
                pairs.find(|(_, (a, b))| a.abs_diff(**b) > tolerance)
            {
                let (x, y) = (index % actual.width, index / actual.width);
                bail!(
                    "frame {number}, component {component} has {got} at ({x}, {y}), not {wanted}"
                );
            }
        }
    }
    Ok(())
}
