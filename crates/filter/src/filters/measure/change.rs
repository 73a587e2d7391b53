//! The host's side of `change.cl`, and the scene score that `scdet` and `select` share.

use crate::filters::reduction::{self, Bands};
use crate::filters::{Picture, Samples};
use crate::format::{Family, VideoInfo};
use crate::plan::{Grid, Image, KernelSource, Lanes, PassBuilder, Plane, Planner, State};

const SOURCE: KernelSource = KernelSource::File("measure/change.cl");

/// Plans the summed differences of each pair of planes. They are 0 while `state` is fresh.
pub fn gaps(planner: &mut Planner, pairs: &[[Plane; 2]], state: Option<State>) -> Plane {
    let bands = Bands::of_sums(planner, pairs.len());
    for (part, pair) in pairs.iter().enumerate() {
        bands.fill(planner, (&SOURCE, "sum_gaps"), part, |pass| {
            let pass = pass.lanes(Lanes::Wide).inputs(pair);
            if let Some(state) = state { pass.fresh(state) } else { pass.int(0) }
        });
    }
    bands.plane
}

/// Starts the pass that sets `flag` if any of the `parts` of `gaps` sums to more than `limit`. Its
/// last argument, which is left to the caller, sets the flag in any case.
pub fn exceeds(
    planner: &mut Planner,
    flag: Plane,
    (gaps, parts): (Plane, usize),
    limit: i64,
) -> PassBuilder<'_> {
    let pass = planner.pass(&SOURCE, "exceeds").lanes(Lanes::Wide).grid(Grid::Items(1, 1));
    pass.output(flag).input(gaps).int(parts).value([limit as u32, (limit >> 32) as u32])
}

/// Planes of an earlier frame, for later ones to be compared with.
pub struct Kept(Vec<(Plane, State)>);

impl Kept {
    pub fn new(planner: &mut Planner, planes: &[Plane]) -> Self {
        Self(planes.iter().map(|&it| (it, planner.state(it.width, it.height, it.sample))).collect())
    }

    /// Each plane of this frame, with the one that is kept.
    pub fn pairs(&self) -> Vec<[Plane; 2]> {
        self.0.iter().map(|(plane, state)| [*plane, state.previous]).collect()
    }

    /// A state that is fresh while nothing is kept.
    pub fn state(&self) -> State {
        self.0[0].1
    }

    /// Keeps this frame's planes.
    pub fn replace(&self, planner: &mut Planner) {
        self.0.iter().for_each(|(plane, state)| planner.copy(*plane, state.next));
    }

    pub fn replace_if(&self, planner: &mut Planner, flag: Plane) {
        for &(plane, state) in &self.0 {
            let pass = planner.pass(&SOURCE, "remember").lanes(Lanes::Wide);
            pass.output(state.next).inputs(&[plane, state.previous, flag]).run();
        }
    }
}

/// For the references: the sum of the absolute differences.
pub fn gap_between(a: &[Samples], b: &[Samples]) -> i64 {
    let pairs = a.iter().zip(b).flat_map(|(a, b)| a.values.iter().zip(&b.values));
    pairs.map(|(a, b)| i64::from(a.abs_diff(*b))).sum()
}

/// Measures each frame's change from the one before, in luma or in all of RGB.
#[derive(Clone, Copy)]
pub struct SceneChange(pub VideoInfo);

impl SceneChange {
    fn components(self) -> usize {
        if self.0.format.family == Family::Rgb { self.0.format.components.len() } else { 1 }
    }

    /// Returns the measures that [`mean`](Self::mean) takes.
    pub fn plan(self, input: &Image, planner: &mut Planner) -> Plane {
        let kept = Kept::new(planner, &input.planes[..self.components()]);
        let gaps = gaps(planner, &kept.pairs(), Some(kept.state()));
        kept.replace(planner);
        gaps
    }

    /// For the references: the measures of a clip's frame.
    pub fn measure(self, clip: &[Picture], index: usize) -> Vec<i64> {
        let planes = &clip[index].planes[..self.components()];
        vec![gap_between(planes, &clip[index.saturating_sub(1)].planes), 0, 0, 0, 0, 0, 0, 0]
    }

    /// The mean absolute difference, in 8-bit steps.
    pub fn mean(self, measures: &[u8]) -> f64 {
        let VideoInfo { width, height, format, .. } = self.0;
        let steps = (self.components() * width * height) << (format.depth - 8);
        reduction::sums(measures)[0] as f64 / steps as f64
    }
}

/// In steady motion the change is steady too, so only a jump in it is a cut.
pub fn scene_score(change: f64, previous_change: f64) -> f64 {
    change.min((change - previous_change).abs())
}
