//! The faces of a frame, as `faces.cl` keeps them and as its scalar reference finds them.

use serde_json::json;

use crate::format::{Detection, Moment, Rect, VideoInfo};
use crate::plan::ReportFields;

/// With more faces than this, the whole picture counts as one.
pub const MAX_FACES: usize = 128;

/// The floats in a row of the plane of faces. The first row has their number.
pub const FACE_FLOATS: usize = 8;

/// Two boxes show the same face if their intersection is more than this part of their union.
pub const SAME_FACE: f64 = 0.3;

/// What a box's margin gains with each frame in which its face is missed, since it may be moving.
pub const GROWTH: f64 = 0.03;

#[derive(Clone, Copy)]
pub struct Face {
    pub rect: Rect,
    pub score: f64,
    /// The frames since it was last detected.
    pub missed: u32,
}

impl Face {
    pub fn hidden(&self, margin: f64) -> Rect {
        self.rect.grown(margin + GROWTH * f64::from(self.missed))
    }

    /// The part of its box that lies in the picture.
    pub fn detection(&self) -> Detection {
        let [start, end] =
            [self.rect.start, self.rect.end].map(|it| it.map(|it| it.clamp(0.0, 1.0)));
        Detection { rect: Rect { start, end }, label: "face", confidence: self.score }
    }
}

/// Reads the plane of faces.
pub fn read(bytes: &[u8]) -> Vec<Face> {
    let rows: &[[f32; FACE_FLOATS]] = bytemuck::cast_slice::<u8, f32>(bytes).as_chunks().0;
    let face = |row: &[f32; FACE_FLOATS]| {
        let [left, top, right, bottom, score, missed, ..] = row.map(f64::from);
        Face {
            rect: Rect { start: [left, top], end: [right, bottom] },
            score,
            missed: missed as u32,
        }
    };
    rows[1..].iter().take(rows[0][0] as usize).map(face).collect()
}

pub fn report(faces: &[Face], info: &VideoInfo, moment: &Moment) -> ReportFields {
    let describe = |face: &Face| {
        let [x, y, width, height] = face.detection().rect.to_pixels([info.width, info.height]);
        let score = (face.score * 100.0).round() / 100.0;
        json!({"x": x, "y": y, "width": width, "height": height, "score": score, "missed": face.missed})
    };
    let faces = faces.iter().map(describe).collect();
    ReportFields::from_iter([
        ("pts".to_owned(), moment.timing.pts.into()),
        ("faces".to_owned(), faces),
    ])
}

fn area(Rect { start, end }: Rect) -> f64 {
    (end[0] - start[0]).max(0.0) * (end[1] - start[1]).max(0.0)
}

fn shared_area(a: Rect, b: Rect) -> f64 {
    area(Rect {
        start: [0, 1].map(|it| a.start[it].max(b.start[it])),
        end: [0, 1].map(|it| a.end[it].min(b.end[it])),
    })
}

fn is_same(a: Rect, b: Rect) -> bool {
    shared_area(a, b) > SAME_FACE * (area(a) + area(b) - shared_area(a, b))
}

/// Merges the candidates for each face into their mean, weighted by score, and adds the `previous`
/// faces that are still held.
pub fn track(
    candidates: impl Iterator<Item = (f64, Rect)>,
    previous: &[Face],
    hold: u32,
) -> Vec<Face> {
    let (mut faces, mut weights) = (Vec::<Face>::new(), Vec::new());
    for (score, rect) in candidates.filter(|&(_, rect)| shared_area(rect, Rect::WHOLE) > 0.0) {
        let Some(index) = faces.iter().position(|face| is_same(face.rect, rect)) else {
            faces.push(Face { rect, score, missed: 0 });
            weights.push(score);
            continue;
        };
        weights[index] += score;
        let Face { rect: old, score: best, .. } = faces[index];
        let mean = |old: [f64; 2], new: [f64; 2]| {
            [0, 1].map(|it| old[it] + (new[it] - old[it]) * score / weights[index])
        };
        let rect = Rect { start: mean(old.start, rect.start), end: mean(old.end, rect.end) };
        faces[index] = Face { rect, score: best.max(score), missed: 0 };
    }
    let is_held =
        |old: &&Face| old.missed < hold && !faces.iter().any(|it| is_same(it.rect, old.rect));
    let held = Vec::from_iter(
        previous.iter().filter(is_held).map(|&old| Face { missed: old.missed + 1, ..old }),
    );
    faces.extend(held);
    if faces.len() > MAX_FACES {
        return vec![Face { rect: Rect::WHOLE, score: 1.0, missed: 0 }];
    }

    faces
}
