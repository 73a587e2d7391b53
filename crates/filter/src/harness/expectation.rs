//! What the references make of a clip, and whether the device agrees.

use anyhow::{Result, bail, ensure};

use crate::chain::{Chain, Link};
use crate::filters::{Picture, Reference};
use crate::plan::ReportFields;

#[derive(Default)]
pub struct FilterOutput {
    pub pictures: Vec<Picture>,
    pub reports: Vec<ReportFields>,
}

pub fn of(chain: &Chain, input: &[Picture]) -> Result<FilterOutput> {
    let mut outcome = FilterOutput { pictures: input.to_vec(), reports: Vec::new() };
    for link in &chain.links {
        outcome.apply(link)?;
    }
    Ok(outcome)
}

impl FilterOutput {
    fn apply(&mut self, link: &Link) -> Result<()> {
        let is_enabled = |picture: &Picture| link.is_enabled(&picture.info, &picture.moment);
        match link.filter.reference {
            Reference::Frame(filter) => {
                for picture in self.pictures.iter_mut().filter(|picture| is_enabled(picture)) {
                    *picture = filter(&link.args, picture)?;
                }
            }
            Reference::Report(describe) => {
                for picture in self.pictures.iter().filter(|picture| is_enabled(picture)) {
                    self.reports.push(describe(&link.args, picture)?);
                }
            }
            Reference::Clip(filter) => {
                // Each run of enabled frames is a clip of its own.
                let mut output = Vec::new();
                for run in self.pictures.chunk_by(|a, b| is_enabled(a) == is_enabled(b)) {
                    output.extend(if is_enabled(&run[0]) {
                        filter(&link.args, run)?
                    } else {
                        run.to_vec()
                    });
                }
                output
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(picture, number)| picture.moment.number = number);
                self.pictures = output;
            }
        }
        Ok(())
    }

    pub fn compare_with(&self, expected: &Self, tolerance: u32) -> Result<()> {
        let counts = (self.pictures.len(), expected.pictures.len());
        ensure!(counts.0 == counts.1, "{} frames came out, not {}", counts.0, counts.1);
        ensure!(
            self.reports == expected.reports,
            "it reports {:?}, not {:?}",
            self.reports,
            expected.reports
        );
        for (number, (actual, expected)) in self.pictures.iter().zip(&expected.pictures).enumerate()
        {
            ensure!(
                actual.info == expected.info,
                "the stream is {:?}, not {:?}",
                actual.info,
                expected.info
            );
            let timings = (actual.moment.timing, expected.moment.timing);
            ensure!(
                timings.0 == timings.1,
                "frame {number} has {:?}, not {:?}",
                timings.0,
                timings.1
            );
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
}
