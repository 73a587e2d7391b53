//! Pictures in host memory, as the scalar references see them.

use crate::format::{Moment, VideoInfo};

/// One component's code values, row by row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Samples {
    pub width: usize,
    pub height: usize,
    pub values: Vec<i32>,
}

impl Samples {
    pub fn from_fn(width: usize, height: usize, mut value: impl FnMut(i32, i32) -> i32) -> Self {
        let positions = (0..height as i32).flat_map(|y| (0..width as i32).map(move |x| (x, y)));
        Self { width, height, values: positions.map(|(x, y)| value(x, y)).collect() }
    }

    /// Returns the sample at (x, y), or the nearest one if that lies outside the plane.
    pub fn at(&self, x: i32, y: i32) -> i32 {
        let x = x.clamp(0, self.width as i32 - 1) as usize;
        let y = y.clamp(0, self.height as i32 - 1) as usize;
        self.values[y * self.width + x]
    }
}

/// A frame with a plane for each component, in the order of an [`Image`](crate::plan::Image).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub info: VideoInfo,
    pub moment: Moment,
    pub planes: Vec<Samples>,
}

impl Picture {
    /// `value` gets the component, the column and the row.
    pub fn from_fn(
        info: VideoInfo,
        moment: Moment,
        mut value: impl FnMut(usize, i32, i32) -> i32,
    ) -> Self {
        let planes = (0..info.format.components.len()).map(|component| {
            let (width, height) = info.component_size(component);
            Samples::from_fn(width, height, |x, y| value(component, x, y))
        });
        Self { info, moment, planes: planes.collect() }
    }

    /// The same frame with each plane replaced by `change(component, plane)`.
    pub fn map(&self, mut change: impl FnMut(usize, &Samples) -> Samples) -> Self {
        let planes = self.planes.iter().enumerate().map(|(index, plane)| change(index, plane));
        Self { planes: planes.collect(), ..*self }
    }

    /// The same frame with only the chosen components changed.
    pub fn map_chosen(&self, chosen: [bool; 4], change: impl Fn(&Samples) -> Samples) -> Self {
        self.map(|component, plane| if chosen[component] { change(plane) } else { plane.clone() })
    }

    /// The nearest code value, with halves rounded up.
    pub fn rounded(&self, value: f64) -> i32 {
        (value + 0.5).floor().clamp(0.0, f64::from(self.info.format.peak())) as i32
    }
}

/// Returns every offset (dx, dy) in a square window of this radius.
pub fn window_offsets(radius: usize) -> impl Iterator<Item = (i32, i32)> {
    let radius = radius as i32;
    (-radius..=radius).flat_map(move |dy| (-radius..=radius).map(move |dx| (dx, dy)))
}
