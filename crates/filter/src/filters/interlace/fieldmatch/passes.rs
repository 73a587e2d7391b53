//! The passes of `fieldmatch.cl`.

use std::sync::Arc;

use anyhow::Result;

use super::{CombCheck, Compared, Match, Options, compared_rows, output};
use crate::filters::interlace::marks::{MarkAsMeasured, name_of};
use crate::filters::interlace::{measured_and_clean, refuse_enable};
use crate::filters::measure::{change, fields};
use crate::filters::reduction::{self, Bands};
use crate::format::{Field, Moment};
use crate::param::Args;
use crate::plan::{
    Edit, Fields, Grid, Image, KernelSource, Lanes, Pace, PassBuilder, Plane, Planner, Sample,
    Window,
};

const SOURCE: KernelSource = KernelSource::File("interlace/fieldmatch.cl");

const MATCHES: usize = Match::OtherOfPAndC as usize;

pub fn plan(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    refuse_enable(planner)?;
    let [mut both, clean] = measured_and_clean(inputs, planner);
    let options = Options::new(args, &both.info)?;
    // A clean source's planes follow the others through one window.
    both.planes.extend(clean.planes.iter().filter(|_| inputs.len() > 1));
    let matcher = Matcher { window: planner.window(&both, Fields::Never), options };

    let mut verdict = planner.constant(2, 1, Sample::I32, &[Match::C as i32, 0]);
    for &rival in matcher.options.strategy.by_fit {
        verdict = matcher.choose_by_fit(planner, verdict, rival);
    }
    if matcher.options.comb_check != CombCheck::Never {
        verdict = matcher.choose_by_combing(planner, verdict);
    }
    let woven = planner.image(output(clean.info));
    for (component, &to) in (both.planes.len() - clean.planes.len()..).zip(&woven.planes) {
        let pass = pass(planner, "weave").depth(clean.info.format.depth).output(to);
        matcher.with_window(pass, component).input(verdict).run();
    }

    let parity = matcher.options.parity;
    let describe = move |verdict: &[u8], moment: &Moment| {
        let is_combed = bytemuck::cast_slice::<u8, i32>(verdict)[1] != 0;
        fields!("marked": name_of(is_combed.then_some(parity.at(moment).0)))
    };
    let pace = Pace::new(MarkAsMeasured, Edit::None);
    Ok(vec![planner.pace_by_measures(&woven, verdict, Arc::new(describe), pace)])
}

fn pass<'a>(planner: &'a mut Planner, entry: &str) -> PassBuilder<'a> {
    planner.pass(&SOURCE, entry).lanes(Lanes::Wide)
}

struct Matcher {
    window: Window,
    options: Options,
}

impl Matcher {
    /// Adds the arguments that the kernel declares as `WINDOW`.
    fn with_window<'a>(&self, pass: PassBuilder<'a>, component: usize) -> PassBuilder<'a> {
        let parity = self.options.parity;
        pass.inputs(&self.window.planes(component)).per_frame(move |moment| {
            let (kept, is_reversed) = parity.at(moment);
            [kept == Field::Top, is_reversed].map(i32::from)
        })
    }

    fn choose_by_fit(&self, planner: &mut Planner, verdict: Plane, rival: Match) -> Plane {
        let misfits = Bands::of_sums(planner, self.options.compared.len());
        for (part, &Compared { component, margin, band }) in
            self.options.compared.iter().enumerate()
        {
            let Plane { width, height, .. } = self.window.current.planes[component];
            let [marks, areas] = [height / 2, compared_rows(height)]
                .map(|rows| planner.plane(width, rows + 2, Sample::U8));
            let marking = self.with_window(pass(planner, "mark_motion").output(marks), component);
            marking.input(verdict).int(rival as i32).run();
            pass(planner, "find_areas").output(areas).input(marks).run();
            misfits.fill(planner, (&SOURCE, "sum_misfits"), part, |pass| {
                let pass = self.with_window(pass.lanes(Lanes::Wide), component);
                pass.input(verdict).int(rival as i32).input(areas).int(margin).value(band)
            });
        }
        let chosen = planner.plane_like(verdict);
        let choice = pass(planner, "choose_by_fit").grid(Grid::Items(1, 1)).output(chosen);
        choice.input(verdict).int(rival as i32).input(misfits.plane).run();
        chosen
    }

    fn choose_by_combing(&self, planner: &mut Planner, verdict: Plane) -> Plane {
        let Options { strategy, combed, cell: [cell_width, rows], .. } = self.options;
        let checks_all = self.options.comb_check == CombCheck::Always;
        let [previous, current, next] = self.window.planes(combed[0]);
        let gaps = change::gaps(planner, &[[previous, current], [current, next]], None);
        let is_checked = planner.plane(1, 1, Sample::I32);
        change::exceeds(planner, is_checked, (gaps, 2), self.options.scene_limit)
            .int(checks_all)
            .run();

        let tried = [&[Match::C], strategy.by_fit, strategy.by_combing].concat();
        let tried = Vec::from_iter(tried.iter().map(|&it| it as usize).filter(|&it| it < MATCHES));
        let marks = self.mark_combing(planner, is_checked, tried.iter().map(|it| 1 << it).sum());
        let (strips, blocks) =
            (reduction::strips(planner, marks, rows), Bands::of_totals(planner, MATCHES));
        for candidate in tried {
            reduction::sum_strips(planner, (&SOURCE, "combing_in_strips"), strips, |pass| {
                pass.inputs(&[is_checked, marks]).int(candidate).int(rows)
            });
            blocks.fill(planner, (&SOURCE, "combing_in_blocks"), candidate, |pass| {
                pass.lanes(Lanes::Wide).inputs(&[is_checked, strips]).int(cell_width)
            });
        }
        let chosen = planner.plane_like(verdict);
        let rivals = Vec::from_iter(strategy.by_combing.iter().map(|&it| it as i32));
        let choice = pass(planner, "choose_by_combing").grid(Grid::Items(1, 1)).output(chosen);
        let choice =
            choice.inputs(&[is_checked, verdict, blocks.plane]).table(&rivals).int(rivals.len());
        choice.int(self.options.comb_pixels).int(checks_all).run();
        chosen
    }

    /// Returns a plane with a bit for each of the `matches`, which is set where that is combed.
    fn mark_combing(&self, planner: &mut Planner, is_checked: Plane, matches: i32) -> Plane {
        let marks = Vec::from_iter(self.options.combed.iter().map(|&component| {
            let Plane { width, height, .. } = self.window.current.planes[component];
            let marks = planner.plane(width, height, Sample::U8);
            let pass = pass(planner, "mark_combing").output(marks).input(is_checked);
            self.with_window(pass, component).int(matches).int(self.options.comb_step).run();
            marks
        }));
        if let [only] = marks[..] {
            return only;
        }
        let (all, (across, down)) =
            (planner.plane_like(marks[0]), self.window.current.info.format.subsampling);
        let pass = pass(planner, "add_chroma").lanes(Lanes::One).output(all).input(is_checked);
        pass.inputs(&marks).value([across, down].map(|step| step.ilog2() as i32)).run();
        all
    }
}
