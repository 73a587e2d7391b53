//! Smooth curves through key points.

use crate::filters::adjust::lut::Table;
use crate::param::number;

/// An input level and its output level, from 0 to 1.
pub type Point = [f64; 2];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interpolation {
    /// The cubic spline that bends least.
    Natural,
    /// Fritsch and Carlson's cubic, which never overshoots a point.
    Pchip,
}

/// Parses points such as `0/0 0.5/0.6 1/1`.
pub fn parse_points(text: &str) -> Result<Vec<Point>, String> {
    let point = |item: &str| {
        let (x, y) = item.split_once('/')?;
        Some([number(x).ok()?, number(y).ok()?])
    };
    let items =
        text.split(|c: char| c.is_whitespace() || ",|".contains(c)).filter(|it| !it.is_empty());
    let points = items.map(|item| point(item).ok_or(format!("`{item:.40}` is not a point")));
    checked(points.collect::<Result<_, _>>()?)
}

pub fn checked(points: Vec<Point>) -> Result<Vec<Point>, String> {
    if let Some([x, y]) = points.iter().find(|it| it.iter().any(|it| !(0.0..=1.0).contains(it))) {
        return Err(format!("the point {x}/{y} lies outside 0 to 1"));
    }
    match points.windows(2).find(|pair| pair[1][0] - pair[0][0] < 1e-6) {
        Some(pair) => {
            Err(format!("the inputs must rise, but {} follows {}", pair[1][0], pair[0][0]))
        }
        None => Ok(points),
    }
}

/// Tabulates the curve for code values up to `peak`. It is level outside its points.
pub fn table(points: &[Point], interpolation: Interpolation, peak: u32) -> Table {
    let scale = f64::from(peak);
    let widths = Vec::from_iter(points.windows(2).map(|pair| pair[1][0] - pair[0][0]));
    let rises = points.windows(2).map(|pair| pair[1][1] - pair[0][1]);
    let chords = Vec::from_iter(rises.zip(&widths).map(|(rise, width)| rise / width));
    let slopes = match (interpolation, &chords[..]) {
        (_, []) => Vec::new(),
        (_, &[chord]) => vec![chord; 2],
        (Interpolation::Natural, _) => natural_slopes(&widths, &chords),
        (Interpolation::Pchip, _) => pchip_slopes(&widths, &chords),
    };
    // As in FFmpeg, each piece of a natural spline starts at the code value below its point, and
    // `pchip` makes a whole line of two points.
    let is_pchip = interpolation == Interpolation::Pchip;
    let start = |[x, _]: Point| if is_pchip { x * scale } else { (x * scale).floor() };
    let level = |code: f64| {
        let begun = points.partition_point(|&point| start(point) <= code);
        match *points {
            [] => code / scale,
            [[x, y], _] if is_pchip => y + (code / scale - x) * chords[0],
            _ if begun == 0 => points[0][1],
            [.., [_, last]] if begun == points.len() => last,
            _ => {
                let piece = begun - 1;
                let along = (code - start(points[piece])) / scale;
                let (t, chord) = (along / widths[piece], chords[piece]);
                let [first, second] = [piece, begun].map(|end| slopes[end] - chord);
                points[piece][1] + along * (chord + (1.0 - t) * (first * (1.0 - t) - second * t))
            }
        }
    };
    // The small addition keeps a level that is a whole code value from being rounded down.
    (0..=peak).map(|code| (level(code.into()) * scale + 1e-9).min(scale) as u16).collect()
}

/// Solves the tridiagonal system that makes the second derivative continuous, and 0 at the ends.
fn natural_slopes(widths: &[f64], chords: &[f64]) -> Vec<f64> {
    let side = |piece: Option<usize>| {
        piece
            .filter(|&it| it < widths.len())
            .map_or((0.0, 0.0), |it| (widths[it].recip(), chords[it]))
    };
    // Each slope is `value - factor * next slope`.
    let (mut factor, mut value, mut rows) = (0.0, 0.0, Vec::new());
    for point in 0..=widths.len() {
        let ((left, before), (right, after)) = (side(point.checked_sub(1)), side(Some(point)));
        let pivot = 2.0 * (left + right) - left * factor;
        value = (3.0 * (left * before + right * after) - left * value) / pivot;
        factor = right / pivot;
        rows.push((factor, value));
    }
    let mut slopes = vec![0.0; rows.len() + 1];
    for (point, (factor, value)) in rows.into_iter().enumerate().rev() {
        slopes[point] = value - factor * slopes[point + 1];
    }
    slopes
}

/// Inside, a weighted harmonic mean of the chords. At an end, a parabola's slope, within the limits
/// that keep the piece monotonic.
fn pchip_slopes(widths: &[f64], chords: &[f64]) -> Vec<f64> {
    let end = |outer: usize, inner: usize| {
        let (chord, share) = (chords[outer], widths[outer] / (widths[outer] + widths[inner]));
        let slope = chord + (chord - chords[inner]) * share;
        slope.clamp(3.0 * chord.min(0.0), 3.0 * chord.max(0.0))
    };
    let inside = widths.windows(2).zip(chords.windows(2)).map(|(width, chord)| {
        let weights = [width[0] + 2.0 * width[1], 2.0 * width[0] + width[1]];
        let mean = (weights[0] + weights[1]) / (weights[0] / chord[0] + weights[1] / chord[1]);
        if chord[0] * chord[1] > 0.0 { mean } else { 0.0 }
    });
    let last = chords.len() - 1;
    [end(0, 1)].into_iter().chain(inside).chain([end(last, last - 1)]).collect()
}
