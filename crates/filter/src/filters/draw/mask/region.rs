//! Regions of a picture, and the cells of a grid that they touch.

use crate::param::number;

/// A region may reach this far outside the picture. More is likely to be a number of pixels.
const COORDINATES: std::ops::RangeInclusive<f64> = -1.0..=2.0;

/// A polygon, in fractions of the picture's width and height.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub corners: Vec<[f64; 2]>,
}

impl Region {
    pub fn rectangle(x: f64, y: f64, width: f64, height: f64) -> Self {
        Self { corners: vec![[x, y], [x + width, y], [x + width, y + height], [x, y + height]] }
    }

    /// Parses regions that are separated by `|`. An empty text is an error, so that an unset
    /// variable cannot switch a mask off.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, String> {
        if text.trim() == "none" {
            return Ok(Vec::new());
        }
        let parse = |(text, position)| {
            Self::parse(text).map_err(|reason| format!("region {position} {reason}"))
        };
        text.split('|').zip(1..).map(parse).collect()
    }

    fn parse(text: &str) -> Result<Self, String> {
        let items = text.split(|c: char| c.is_whitespace() || c == ',').filter(|it| !it.is_empty());
        let coordinate = |item: &str| match number(item) {
            Ok(value) if COORDINATES.contains(&value) => Ok(value),
            Ok(value) => {
                Err(format!("has {value}, but takes fractions of the picture, not pixels"))
            }
            Err(_) => Err(format!("has `{item:.20}`, which is not a number")),
        };
        let numbers = items.map(coordinate).collect::<Result<Vec<_>, _>>()?;
        let region = match (&numbers[..], numbers.as_chunks()) {
            (&[x, y, width, height], _) => Self::rectangle(x, y, width.max(0.0), height.max(0.0)),
            (_, (corners @ [_, _, _, ..], [])) => Self { corners: corners.to_vec() },
            ([_], _) => return Err("has one number; spaces separate them, not colons".to_owned()),
            _ => return Err(format!("has {} numbers", numbers.len())),
        };
        if (0..2).any(|axis| region.extent(axis)[0] == region.extent(axis)[1]) {
            return Err("needs a width and a height above 0".to_owned());
        }
        if region.is_tangled() {
            return Err("has an outline that meets itself. Put `|` between regions, and give a \
                polygon's corners in their order around it"
                .to_owned());
        }
        Ok(region)
    }

    /// Whether two edges cross or overlap. Such a polygon hides less than its corners suggest.
    fn is_tangled(&self) -> bool {
        let ends = self.corners.iter().zip(self.corners.iter().cycle().skip(1));
        let edges = Vec::from_iter(ends.filter(|(a, b)| a != b).map(|(&a, &b)| [a, b]));
        // The side of an edge's line on which a point lies, or 0 if it lies on that line.
        let side = |[a, b]: [[f64; 2]; 2], p: [f64; 2]| {
            let area = (b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0]);
            i32::from(area > 1e-12) - i32::from(area < -1e-12)
        };
        let along = |[a, b]: [[f64; 2]; 2], p: [f64; 2]| {
            let [x, y] = [b[0] - a[0], b[1] - a[1]];
            (x * (p[0] - a[0]) + y * (p[1] - a[1])) / (x * x + y * y)
        };
        let meet = |one, other: [[f64; 2]; 2]| match other.map(|it| side(one, it)) {
            [0, 0] => {
                let [a, b] = other.map(|it| along(one, it).clamp(0.0, 1.0));
                (a - b).abs() > 1e-9
            }
            [a, b] => a * b < 0 && side(other, one[0]) * side(other, one[1]) < 0,
        };
        (0..edges.len()).any(|index| edges[..index].iter().any(|&it| meet(edges[index], it)))
    }

    /// The least and the greatest coordinate along an axis.
    pub fn extent(&self, axis: usize) -> [f64; 2] {
        let coordinates = || self.corners.iter().map(|corner| corner[axis]);
        [coordinates().fold(f64::MAX, f64::min), coordinates().fold(f64::MIN, f64::max)]
    }

    /// The same region on a grid with `size` cells across the picture. Coordinates are rounded to a
    /// millionth of a cell, so that an edge that is meant to lie between two cells does.
    pub fn on_grid(&self, size: [f64; 2]) -> Self {
        let place = |it: &[f64; 2]| [0, 1].map(|axis| (it[axis] * size[axis] * 1e6).round() / 1e6);
        Self { corners: self.corners.iter().map(place).collect() }
    }

    /// Returns the runs of cells in a row of which the region covers any part, from left to right.
    /// Each is its first cell, and the one after its last.
    pub fn runs(&self, row: i32) -> Vec<[i32; 2]> {
        let (top, middle, bottom) = (f64::from(row), f64::from(row) + 0.5, f64::from(row) + 1.0);
        // A cell is partly covered if an edge passes through it, or else if its centre is inside.
        let (mut stretches, mut crossings) = (Vec::new(), Vec::new());
        for (&[x0, y0], &[x1, y1]) in self.corners.iter().zip(self.corners.iter().cycle().skip(1)) {
            let column_at = |y: f64| x0 + (x1 - x0) * (y - y0) / (y1 - y0);
            if y0.max(y1) > top && y0.min(y1) < bottom {
                let [a, b] = [(x0, y0), (x1, y1)]
                    .map(|(x, y)| if y0 == y1 { x } else { column_at(y.clamp(top, bottom)) });
                stretches.push([a.min(b), a.max(b)]);
            }
            if (y0 <= middle) != (y1 <= middle) {
                crossings.push((column_at(middle), if y0 < y1 { 1 } else { -1 }));
            }
        }
        // By the non-zero rule, a part that the outline circles twice is still inside.
        crossings.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut winding = 0;
        for pair in crossings.windows(2) {
            winding += pair[0].1;
            stretches.extend((winding != 0).then_some([pair[0].0, pair[1].0]));
        }
        let outwards = |[start, end]: [f64; 2]| [start.floor() as i32, end.ceil() as i32];
        let mut runs = Vec::from_iter(stretches.into_iter().map(outwards));
        runs.sort_unstable();
        runs.dedup_by(|next, run| {
            let joins = next[0] <= run[1];
            run[1] = if joins { run[1].max(next[1]) } else { run[1] };
            joins
        });
        runs
    }
}
