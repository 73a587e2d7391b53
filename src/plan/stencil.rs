//! Stencils: each sample from its near neighbours in one plane, with every option baked in.
//!
//! They are a kind of their own because lowering can join them: several planes into one launch,
//! and on a CPU several filters into one, whose intermediate rows never leave the cache.

use std::fmt::{Display, Write};

use super::program::{Defines, append_defines};
use super::{Arg, Grid, Lanes, Pass, Program, Schedule, Source, StencilPlanes};
use crate::format::MAX_SIDE;

const WINDOW: Source =
    Source::new("stencil_window.cl", include_str!("../../kernels/stencil_window.cl"));
const DRIVER: Source = Source::new("stencil.cl", include_str!("../../kernels/stencil.cl"));

/// The planes that the kernel in `stencil.cl` takes.
pub(super) const MOST_PLANES: usize = 3;
pub(super) const MOST_STAGES: usize = 4;

/// Rows in a CPU work-item's strip. Joined stages repeat a few rows at each strip's edge.
const STRIP_ROWS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stencil {
    source: Source,
    reach: (usize, usize),
    defines: Defines,
    pub(super) depth: u32,
}

impl Stencil {
    /// `source` defines `INLINE vsample STENCIL(const Window w)` and nothing else, since a program
    /// may hold it twice. It reads `AT(dx, dy)` up to `reach` across and down, 32 at most.
    pub fn new(source: &Source, reach: (usize, usize)) -> Self {
        assert!(reach.0.max(reach.1) <= 32, "a stencil reaches too far");
        Self { source: source.clone(), reach, defines: Vec::new(), depth: 0 }
    }

    pub fn define(mut self, name: &'static str, value: impl Display) -> Self {
        self.defines.push((name, value.to_string()));
        self
    }

    /// Whether repeating its rows at a strip's edges costs less than a trip through memory.
    pub(super) fn is_worth_joining(&self) -> bool {
        self.reach.1 <= 3
    }

    fn as_stage(&self, index: usize) -> Source {
        let mut defines = self.defines.clone();
        defines.push(("STENCIL", format!("stage{index}")));
        let mut text = String::new();
        append_defines(&defines, &mut text);
        self.source.append_to(&mut text);
        for (name, _) in defines {
            let _ = writeln!(text, "#undef {}", name.split('(').next().unwrap_or(name));
        }
        Source { name: self.source.name.clone(), text: text.into() }
    }
}

/// The pass that runs `stages` one after another on each of `planes`.
pub(super) fn pass(stages: &[Stencil], planes: &[StencilPlanes], schedule: Schedule) -> Pass {
    let width = planes.iter().map(|pair| pair.to.width).max().unwrap_or(1);
    let height = planes.iter().map(|pair| pair.to.height).max().unwrap_or(1);
    let strips = height.div_ceil(STRIP_ROWS);

    let mut args = Vec::new();
    for pair in planes.iter().cycle().take(MOST_PLANES) {
        args.extend([Arg::Output(pair.to), Arg::Input(pair.from)]);
    }
    args.extend(
        [planes.len(), strips].map(|count| Arg::Value((count as i32).to_ne_bytes().to_vec())),
    );

    let grid = match schedule {
        Schedule::Cpu => Grid::Items(1, strips),
        Schedule::Gpu => Grid::Covering(width, height),
    };
    Pass { program: program(stages, width), entry: "stencil".to_owned(), args, grid }
}

fn program(stages: &[Stencil], width: usize) -> Program {
    // Two sizes of row buffer, so that most changes of size need no new program.
    let most_width = if width <= 4096 { 4096 } else { MAX_SIDE };
    let mut calls = String::new();
    for (index, stage) in stages.iter().enumerate() {
        let (across, down) = stage.reach;
        let ring_rows = (2 * down + 1).next_power_of_two();
        let _ = write!(calls, "X({index}, {across}, {down}, {ring_rows}) ");
    }
    let mut sources = vec![WINDOW];
    sources.extend(stages.iter().enumerate().map(|(index, stage)| stage.as_stage(index)));
    sources.push(DRIVER);
    let defines = vec![
        ("MOST_WIDTH", most_width.to_string()),
        ("STAGES", stages.len().to_string()),
        ("EACH_STAGE(X)", calls),
    ];
    Program { depth: stages[0].depth, lanes: Lanes::Wide, defines, sources }
}
