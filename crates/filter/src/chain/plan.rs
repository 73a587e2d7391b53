//! The whole chain's plan.

use std::sync::Arc;

use anyhow::Result;

use super::{Chain, Link};
use crate::filters::Aspect;
use crate::format::{Moment, VideoInfo};
use crate::param::{Expr, FileUse, reject};
use crate::plan::{Image, Plan, Planner};

impl Chain {
    /// Whether some filter may change this aspect of a stream.
    pub fn changes(&self, aspect: Aspect) -> bool {
        self.links.iter().any(|link| link.changes(aspect))
    }

    /// Plans the work for a stream. It reads the files that the filters name, and needs no device.
    pub fn plan(&self, input: &VideoInfo) -> Result<Plan> {
        input.check_size()?;
        let (mut planner, mut image) = Planner::new(input);
        for (index, link) in self.links.iter().enumerate() {
            image = link.plan(&image, &mut planner).map_err(|error| self.locate(index, error))?;
        }
        Ok(planner.finish(&image))
    }

    /// Variations of this chain that between them need every program that tuning its named filters
    /// can need. Building them at the start keeps a slider from waiting for the compiler.
    pub fn warm_up_chains(&self) -> Vec<Self> {
        let named = self.links.iter().filter(|link| link.instance.is_some());
        let variations = named.flat_map(|link| {
            link.filter.warm_up.iter().map(|options| self.with_options(&link.title(), options))
        });
        variations.filter_map(|text| Self::parse(&text.ok()?).ok()).collect()
    }
}

impl Link {
    fn changes(&self, aspect: Aspect) -> bool {
        let is_asked_for =
            |&(option, changed): &(&str, _)| changed == aspect && self.is_given(option);
        self.filter.changes.contains(&aspect) || self.filter.changes_with.iter().any(is_asked_for)
    }

    /// Whether `enable=` has the filter on for this frame.
    pub fn is_enabled(&self, input: &VideoInfo, moment: &Moment) -> bool {
        self.enable.as_ref().is_none_or(|test| passes(test, input, moment))
    }

    fn plan(&self, input: &Image, planner: &mut Planner) -> Result<Image> {
        // Two `kernel`s are different filters if they read different files.
        let files = Vec::from_iter(self.args.files(FileUse::Read));
        let identity = format!("{} {files:?}", self.title());
        planner.begin_filter(&self.title(), identity, self.to_string(), &input.info);
        let filter = |planner: &mut Planner| {
            let output = (self.filter.plan)(&self.args, input, planner)?;
            output.info.check_size().map(|()| output)
        };
        let Some(test) = self.enable.clone() else { return filter(planner) };

        let before = input.info;
        let test = Arc::new(move |moment: &Moment| passes(&test, &before, moment));
        planner.enabled(input, test, |planner| {
            let output = filter(planner)?;
            let after = output.info;
            if (VideoInfo { interlaced: before.interlaced, ..after }) == before {
                return Ok(output);
            }
            let rule = "only a filter that keeps the stream's size, format, colour and rate can \
                        be switched on and off";
            Err(reject("enable", format!("{rule}. Here {before} comes in and {after} leaves.")))
        })
    }
}

fn passes(test: &Expr, input: &VideoInfo, moment: &Moment) -> bool {
    let (width, height) = (input.width as f64, input.height as f64);
    let values =
        [("t", moment.seconds()), ("n", moment.number as f64), ("w", width), ("h", height)];
    test.eval(&values).abs() >= 0.5
}
