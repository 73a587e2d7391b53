//! Boxes that a detector has put on a frame, and where they are after filters have moved it.
//!
//! Positions are in fractions of a picture's width and height, so scaling moves nothing.

use std::any::Any;
use std::sync::Arc;

use super::VideoInfo;

type Point = [f64; 2];

/// Far less than a pixel, and far more than the error of the arithmetic.
const EPSILON: f64 = 1e-10;

/// An upright rectangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub start: Point,
    pub end: Point,
}

impl Rect {
    pub const WHOLE: Self = Self { start: [0.0; 2], end: [1.0; 2] };

    /// Takes `[x, y, width, height]` in the pixels of a picture of this `size`.
    pub fn from_pixels([x, y, width, height]: [f64; 4], size: [usize; 2]) -> Self {
        let [across, down] = size.map(|side| side as f64);
        Self { start: [x / across, y / down], end: [(x + width) / across, (y + height) / down] }
    }

    /// The `[x, y, width, height]` of the pixels that it touches. It must lie within the picture.
    pub fn to_pixels(self, size: [usize; 2]) -> [u32; 4] {
        let [[x, right], [y, bottom]] = [0, 1].map(|axis| {
            let side = size[axis] as f64;
            let start = ((self.start[axis] + EPSILON) * side).floor();
            [start, ((self.end[axis] - EPSILON) * side).ceil().max(start)].map(|it| it as u32)
        });
        [x, y, right - x, bottom - y]
    }

    /// Adds this fraction of its width or height on each side.
    pub fn grown(self, margin: f64) -> Self {
        let extra = [0, 1].map(|axis| margin * (self.end[axis] - self.start[axis]));
        Self {
            start: [0, 1].map(|axis| self.start[axis] - extra[axis]),
            end: [0, 1].map(|axis| self.end[axis] + extra[axis]),
        }
    }

    fn corners(self) -> [Point; 4] {
        let Self { start, end } = self;
        [start, [end[0], start[1]], end, [start[0], end[1]]]
    }

    fn has_area(self) -> bool {
        (0..2).all(|axis| self.end[axis] - self.start[axis] > EPSILON)
    }
}

/// An affine map from a filter's input to its output. Each row gives one coordinate, from x, y and 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Motion(pub [[f64; 3]; 2]);

impl Motion {
    pub const NONE: Self = Self([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    pub const TRANSPOSE: Self = Self([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]]);
    /// For a picture that does not show.
    pub const AWAY: Self = Self([[0.0, 0.0, -1.0], [0.0, 0.0, -1.0]]);

    /// The picture keeps its size in pixels, and its top left corner goes to the pixel `corner`.
    pub fn shift(from: &VideoInfo, to: &VideoInfo, [x, y]: Point) -> Self {
        Self::in_pixels(from, to, [[1.0, 0.0, x], [0.0, 1.0, y]])
    }

    /// Takes a map of pixels, in which 0 is the picture's edge.
    pub fn in_pixels(from: &VideoInfo, to: &VideoInfo, rows: [[f64; 3]; 2]) -> Self {
        let scales = [from.width as f64, from.height as f64, 1.0];
        let row =
            |row: [f64; 3], side: usize| [0, 1, 2].map(|it| row[it] * scales[it] / side as f64);
        Self([row(rows[0], to.width), row(rows[1], to.height)])
    }

    /// The same, followed by a flip along each axis that is chosen.
    pub fn flipped(self, axes: [bool; 2]) -> Self {
        let flip = |[a, b, c]: [f64; 3]| [-a, -b, 1.0 - c];
        Self([0, 1].map(|axis| if axes[axis] { flip(self.0[axis]) } else { self.0[axis] }))
    }

    fn apply(&self, [x, y]: Point) -> Point {
        self.0.map(|[a, b, c]| a * x + b * y + c)
    }
}

#[derive(Clone)]
pub struct LabelledBox {
    pub rect: Rect,
    /// What it holds, such as `face`. It is empty if that is not known.
    pub labels: Vec<String>,
}

/// A box that one of our own filters has found.
pub struct Detection {
    pub rect: Rect,
    pub label: &'static str,
    pub confidence: f64,
}

/// The `original` of the annotations that a filter makes. It waits for the device, so it is called only
/// once the frame is done. Later filters are enqueued before that, and so do not see its boxes.
pub struct Detections(pub Box<dyn Fn() -> Vec<Detection> + Send + Sync>);

/// What came with an input frame about places in its picture.
pub struct Annotations {
    pub boxes: Vec<LabelledBox>,
    /// The same in the caller's own form, which it gets back with the output frames.
    pub original: Box<dyn Any + Send + Sync>,
}

/// How an annotated input frame shows in a later picture.
#[derive(Clone)]
pub struct Sighting {
    pub annotations: Arc<Annotations>,
    /// Each filter's motion in order, or the name of a filter that cannot tell its own.
    pub motions: Result<Vec<Motion>, Arc<str>>,
}

impl Sighting {
    pub fn new(annotations: Arc<Annotations>) -> Self {
        Self { annotations, motions: Ok(Vec::new()) }
    }

    /// Returns the rectangle around what is left of `rect` in the picture. It is `None` if nothing
    /// is left, or if the motions are not known.
    pub fn locate(&self, rect: Rect) -> Option<Rect> {
        let mut outline = clipped(rect.corners().into());
        for motion in self.motions.as_ref().ok()? {
            outline = clipped(outline.into_iter().map(|it| motion.apply(it)).collect());
        }
        let bound = |pick: fn(f64, f64) -> f64| {
            outline.iter().copied().reduce(|a, b| [pick(a[0], b[0]), pick(a[1], b[1])])
        };
        let found = Rect { start: bound(f64::min)?, end: bound(f64::max)? };
        // A box that only touches the edge has left, but one that was a point or a line has not.
        (found.has_area() || !rect.has_area()).then_some(found)
    }

    /// Whether all of the frame shows, and is at most scaled.
    pub fn is_in_place(&self) -> bool {
        let Ok(motions) = &self.motions else { return false };
        let is_near = |a: Point, b: Point| (0..2).all(|it| (a[it] - b[it]).abs() < EPSILON);
        let moved = |corner| motions.iter().fold(corner, |point, motion| motion.apply(point));
        let is_whole = |it: Rect| is_near(it.start, [0.0; 2]) && is_near(it.end, [1.0; 2]);
        Rect::WHOLE.corners().into_iter().all(|corner| is_near(moved(corner), corner))
            && self.locate(Rect::WHOLE).is_some_and(is_whole)
    }
}

/// The part of a convex polygon that lies within the picture.
fn clipped(mut outline: Vec<Point>) -> Vec<Point> {
    for (axis, edge, sign) in [(0, 0.0, 1.0), (0, 1.0, -1.0), (1, 0.0, 1.0), (1, 1.0, -1.0)] {
        let depth = |point: Point| (point[axis] - edge) * sign;
        let mut kept = Vec::new();
        for (&a, &b) in outline.iter().zip(outline.iter().cycle().skip(1)) {
            kept.extend((depth(a) >= 0.0).then_some(a));
            if depth(a) * depth(b) < 0.0 {
                let part = depth(a) / (depth(a) - depth(b));
                kept.push([0, 1].map(|it| a[it] + part * (b[it] - a[it])));
            }
        }
        outline = kept;
    }
    outline
}
