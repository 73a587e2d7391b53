//! The host's side of `compare.cl`.

use crate::filters::Samples;
use crate::filters::reduction::{self, FIELDS, Totals};
use crate::plan::{KernelSource, PassBuilder, Plane, Planner};

const SOURCE: KernelSource = KernelSource::File("measure/compare.cl");

/// The bands of rows into which a plane is cut. Each takes one work-group.
pub const BANDS: usize = 64;

/// Totals for the bands of some components.
pub struct Comparison {
    pub totals: Plane,
}

impl Comparison {
    pub fn new(planner: &mut Planner, components: usize) -> Self {
        Self { totals: reduction::totals(planner, components * BANDS) }
    }

    /// Plans a kernel on one component's planes. `finish` adds its further arguments.
    pub fn plan(
        &self,
        planner: &mut Planner,
        entry: &str,
        component: usize,
        planes: [Plane; 2],
        finish: impl Fn(PassBuilder) -> PassBuilder,
    ) {
        let own = self.totals.cropped(0, component * BANDS, FIELDS, BANDS);
        planner.by_schedule(|planner, schedule| {
            let pass = planner.pass(&SOURCE, entry).grid(reduction::groups(schedule, 1, BANDS));
            finish(pass.output(own).inputs(&planes)).run();
        });
    }
}

/// Each component's sums, from a comparison's totals as they are read back.
pub fn totals(bytes: &[u8]) -> Vec<Totals> {
    let add = |all: Totals, &band: &[i64; FIELDS]| {
        let band = Totals::from(band);
        Totals { sum: all.sum + band.sum, squares: all.squares + band.squares, ..all }
    };
    bytemuck::cast_slice(bytes)
        .chunks(BANDS)
        .map(|bands| bands.iter().fold(Totals::default(), add))
        .collect()
}

/// How many windows of 8 samples fit a side, if one starts at every fourth.
pub fn windows_in(length: usize) -> usize {
    (length / 4).saturating_sub(1)
}

/// For the references: each window's column among the windows, and its pairs of samples.
pub fn windows<'a>(
    a: &'a Samples,
    b: &'a Samples,
) -> impl Iterator<Item = (i32, Vec<(i64, i64)>)> + 'a {
    let [columns, rows] = [a.width, a.height].map(|side| windows_in(side) as i32);
    (0..columns * rows).map(move |index| {
        let (column, row) = (index % columns, index / columns);
        let places = (0..64).map(|it| (4 * column + it % 8, 4 * row + it / 8));
        (column, places.map(|(x, y)| (a.at(x, y).into(), b.at(x, y).into())).collect())
    })
}
