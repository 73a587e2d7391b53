//! The host's side of `compare.cl`.

use crate::filters::Samples;
use crate::plan::KernelSource;

pub const SOURCE: KernelSource = KernelSource::File("measure/compare.cl");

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
