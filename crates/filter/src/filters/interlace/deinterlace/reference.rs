//! The scalar references of `yadif` and `bwdif`.

use anyhow::Result;

use super::DeinterlaceOptions;
use crate::filters::{Picture, Samples};
use crate::format::{Moment, Timing};
use crate::param::Args;

pub fn clip<const BWDIF: bool>(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let Some(settings) = DeinterlaceOptions::new(args, &input[0].info) else {
        return Ok(input.to_vec());
    };
    let mut output = Vec::new();
    for (index, current) in input.iter().enumerate() {
        let (before, after) = (index.saturating_sub(1), (index + 1).min(input.len() - 1));
        let is_doubled =
            settings.mode.each_field && settings.missing_rows(&current.moment).is_some();
        let count = 1 + i64::from(is_doubled);
        for field in 0..count {
            let moment = Moment { second_field: field == 1, ..current.moment };
            let (early, late) = if moment.second_field { (index, after) } else { (before, index) };
            let Timing { pts, duration, .. } = moment.timing;
            let duration = duration.map(|duration| duration / count);
            let pts = pts.zip(duration).map(|(pts, duration)| pts + field * duration);
            let timing = Timing { pts, duration, first_field: None, ..moment.timing };

            let value = |component: usize, x, y| {
                let planes =
                    [before, index, after, early, late].map(|it| &input[it].planes[component]);
                if settings.missing_rows(&moment) != Some(y % 2) || planes[1].height == 1 {
                    return planes[1].at(x, y);
                }
                let site = MissingSample::new(planes, x, y);
                let value = match BWDIF {
                    true if early == late => site.bwdif_alone(),
                    true => site.bwdif(),
                    false => site.yadif(settings.mode.checks_combing),
                };
                current.rounded(value.into())
            };
            output.push(Picture::from_fn(
                settings.output(&current.info),
                Moment { timing, ..moment },
                value,
            ));
        }
    }
    Ok(output)
}

/// A missing sample. `early` and `late` are the frames that hold its field before and after it.
struct MissingSample<'a> {
    previous: &'a Samples,
    current: &'a Samples,
    next: &'a Samples,
    early: &'a Samples,
    late: &'a Samples,
    x: i32,
    y: i32,
    above: i32,
    below: i32,
    height: i32,
}

impl<'a> MissingSample<'a> {
    fn new([previous, current, next, early, late]: [&'a Samples; 5], x: i32, y: i32) -> Self {
        let height = current.height as i32;
        let (above, below) = ((y - 1).abs(), if y + 1 < height { y + 1 } else { y - 1 });
        Self { previous, current, next, early, late, x, y, above, below, height }
    }

    fn shown(&self, y: i32) -> i32 {
        self.current.at(self.x, y)
    }

    fn sum_in_time(&self, y: i32) -> i32 {
        self.early.at(self.x, y) + self.late.at(self.x, y)
    }

    fn own_change(&self) -> i32 {
        (self.early.at(self.x, self.y) - self.late.at(self.x, self.y)).abs()
    }

    fn motion(&self) -> i32 {
        let change = |other: &Samples| -> i32 {
            [self.above, self.below]
                .iter()
                .map(|&y| (other.at(self.x, y) - self.shown(y)).abs())
                .sum()
        };
        self.own_change().max(change(self.previous)).max(change(self.next)) / 2
    }

    fn combing(&self) -> i32 {
        let mean = self.sum_in_time(self.y) / 2;
        let rows = [self.above, self.below];
        let [top, bottom] = rows.map(|y| mean - self.shown(y));
        let [higher, lower] = rows.map(|y| self.sum_in_time(2 * y - self.y) / 2 - self.shown(y));
        let max = top.max(bottom).max(higher.min(lower));
        let min = top.min(bottom).min(higher.max(lower));
        min.max(-max)
    }

    fn limited(&self, estimate: i32, max_deviation: i32) -> i32 {
        let mean = self.sum_in_time(self.y) / 2;
        estimate.clamp(mean - max_deviation, mean + max_deviation)
    }

    fn yadif(&self, checks_combing: bool) -> i32 {
        let ends = |slant: i32, dx: i32| {
            let x = self.x + dx;
            (self.current.at(x + slant, self.above), self.current.at(x - slant, self.below))
        };
        let mismatch = |slant| (-1..=1).map(|dx| ends(slant, dx)).map(|(a, b)| (a - b).abs()).sum();
        let (mut best, mut direction): (i32, i32) = (mismatch(0) - 1, 0);
        if (3..self.current.width as i32 - 3).contains(&self.x) {
            for slants in [[-1, -2], [1, 2]] {
                for slant in slants {
                    if mismatch(slant) >= best {
                        break;
                    }
                    (best, direction) = (mismatch(slant), slant);
                }
            }
        }
        let (top, bottom) = ends(direction, 0);
        let checks = checks_combing && self.y != 1 && self.y + 2 != self.height;
        self.limited((top + bottom) / 2, self.motion().max(if checks { self.combing() } else { 0 }))
    }

    fn cubic(&self, higher: i32, lower: i32) -> i32 {
        let near = self.shown(self.above) + self.shown(self.below);
        (5077 * near - 981 * (self.shown(higher) + self.shown(lower))) >> 13
    }

    fn bwdif_alone(&self) -> i32 {
        let higher = if self.y >= 3 { self.y - 3 } else { self.below };
        self.cubic(higher, if self.y + 3 < self.height { self.y + 3 } else { self.above })
    }

    fn bwdif(&self) -> i32 {
        let (y, top, bottom) = (self.y, self.shown(self.above), self.shown(self.below));
        let is_inside = |margin: i32| (margin..self.height - margin).contains(&y);
        let estimate = if !is_inside(4) {
            (top + bottom) / 2
        } else if (top - bottom).abs() > self.own_change() {
            let pair =
                |distance: i32| self.sum_in_time(y - distance) + self.sum_in_time(y + distance);
            let high = 5570 * self.sum_in_time(y) - 3801 * pair(2) + 1016 * pair(4);
            let low = 4309 * (top + bottom) - 213 * (self.shown(y - 3) + self.shown(y + 3));
            ((high >> 2) + low) >> 13
        } else {
            self.cubic(y - 3, y + 3)
        };
        let max_deviation = match self.motion() {
            motion if motion > 0 && is_inside(2) => motion.max(self.combing()),
            motion => motion,
        };
        self.limited(estimate, max_deviation)
    }
}
