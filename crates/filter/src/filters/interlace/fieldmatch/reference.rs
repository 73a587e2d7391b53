//! The scalar reference of `fieldmatch`.

use anyhow::Result;

use super::{CombCheck, Compared, Match, Options, compared_rows, output};
use crate::filters::interlace::largest_block;
use crate::filters::measure::change::gap_between;
use crate::filters::picture::window_offsets;
use crate::filters::{Picture, Samples};
use crate::format::Field;
use crate::param::Args;

pub fn clips(args: &Args, inputs: &[Vec<Picture>]) -> Result<Vec<Vec<Picture>>> {
    let options = Options::new(args, &inputs[0][0].info)?;
    let matched = |index: usize| {
        let [measured, clean] =
            [0, inputs.len() - 1].map(|it| Window::new(&inputs[it], index, &options));
        let (chosen, is_combed) = measured.choose();
        let Picture { info, mut moment, .. } = *clean.frames[1];
        moment.timing.first_field = is_combed.then_some(clean.kept);
        Picture::from_fn(output(info), moment, |component, x, y| {
            clean.woven(chosen, component, x, y)
        })
    };
    Ok(vec![(0..inputs[0].len()).map(matched).collect()])
}

struct Window<'a> {
    /// The frames from which P, C and N take a field.
    frames: [&'a Picture; 3],
    kept: Field,
    options: &'a Options,
}

impl<'a> Window<'a> {
    fn new(clip: &'a [Picture], index: usize, options: &'a Options) -> Self {
        let (kept, is_reversed) = options.parity.at(&clip[index].moment);
        let mut frames = [index.saturating_sub(1), index, (index + 1).min(clip.len() - 1)];
        if is_reversed {
            frames.reverse();
        }
        Self { frames: frames.map(|it| &clip[it]), kept, options }
    }

    fn woven(&self, candidate: Match, component: usize, x: i32, y: i32) -> i32 {
        let is_kept_row = (y & 1 == 0) == (self.kept == Field::Top);
        let frame = match (candidate, is_kept_row) {
            (Match::P, false) | (Match::B, true) => 0,
            (Match::N, false) | (Match::U, true) => 2,
            _ => 1,
        };
        self.frames[frame].planes[component].at(x, y)
    }

    fn level(&self, candidate: Match, component: usize, x: i32, y: i32) -> i32 {
        self.woven(candidate, component, x, y) >> (self.frames[1].info.format.depth - 8)
    }

    /// Returns the match, and whether it is found to be combed.
    fn choose(&self) -> (Match, bool) {
        let Options { strategy, comb_check, combed, comb_pixels: limit, .. } = *self.options;
        let better =
            |own, &rival| if rival_fits_better(self.misfits([own, rival])) { rival } else { own };
        let mut chosen = strategy.by_fit.iter().fold(Match::C, better);
        let luma = self.frames.map(|frame| &frame.planes[combed[0]..][..1]);
        let is_at_cut =
            luma.windows(2).any(|it| gap_between(it[0], it[1]) > self.options.scene_limit);
        if comb_check == CombCheck::Never || (comb_check == CombCheck::AtCuts && !is_at_cut) {
            return (chosen, false);
        }
        let mut own = self.combing(chosen);
        for &rival in strategy.by_combing {
            let rival = match (rival, chosen) {
                (Match::OtherOfPAndC, Match::P) => Match::C,
                (Match::OtherOfPAndC, _) => Match::P,
                _ => rival,
            };
            let other = self.combing(rival);
            if other < limit && own >= other + 30 && own > other * if own > limit { 2 } else { 3 } {
                (chosen, own) = (rival, other);
            }
        }
        (
            if own >= limit && comb_check == CombCheck::Always { Match::C } else { chosen },
            own >= limit,
        )
    }

    /// For the moving, the tall and the flat areas: how badly each of two matches fits there.
    fn misfits(&self, pair: [Match; 2]) -> [[i64; 2]; 3] {
        let (mut sums, replaced) = ([[0; 2]; 3], i32::from(self.kept == Field::Top));
        for &Compared { component, margin, band: [top, bottom] } in &self.options.compared {
            let Samples { width, height, .. } = self.frames[1].planes[component];
            let level = |candidate, x, y| self.level(candidate, component, x, y);
            let gaps = Samples::from_fn(width, height / 2, |x, row| {
                (level(pair[0], x, 2 * row + replaced) - level(pair[1], x, 2 * row + replaced))
                    .abs()
            });
            let rows = compared_rows(height) as i32;
            let areas = Samples::from_fn(width, rows as usize + 2, |x, row| {
                if (1..=rows).contains(&row) { areas_at(&gaps, x, row) } else { 0 }
            });
            let steps =
                (0..rows).filter(|step| top == bottom || !(top..=bottom).contains(&(2 * step + 2)));
            for (x, step) in
                steps.flat_map(|step| (margin..width as i32 - margin).map(move |x| (x, step)))
            {
                let (y, row) = (2 * step + 2 - replaced, step + 1 - replaced);
                for (side, candidate) in pair.into_iter().enumerate() {
                    let taps = [1, -3, 4, -3, 1].into_iter().zip(y - 1..);
                    let misfit =
                        taps.map(|(weight, y)| weight * level(candidate, x, y)).sum::<i32>().abs();
                    for (kind, least) in [23, 42, 42].into_iter().enumerate() {
                        let is_inside = (areas.at(x, row) | areas.at(x, row + 1)) >> kind & 1 == 1;
                        sums[kind][side] +=
                            i64::from(misfit) * i64::from(is_inside && misfit > least);
                    }
                }
            }
        }
        sums
    }

    /// The most combed pixels in any block.
    fn combing(&self, candidate: Match) -> i64 {
        let marks = Vec::from_iter(self.options.combed.iter().map(|&component| {
            let (Samples { width, height, .. }, step) =
                (&self.frames[1].planes[component], self.options.comb_step);
            Samples::from_fn(*width, *height, |x, y| {
                let row =
                    |dy: i32| if (0..*height as i32).contains(&(y + dy)) { y + dy } else { y - dy };
                let [a, b, own, c, d] =
                    [-2, -1, 0, 1, 2].map(|dy| self.level(candidate, component, x, row(dy)));
                let stands_out = (own - b).abs() > step && (own - c).abs() > step;
                (stands_out && (a - 3 * b + 4 * own - 3 * c + d).abs() > 6 * step).into()
            })
        }));
        let (across, down) = self.frames[1].info.format.subsampling;
        let is_marked = |x: i32, y: i32| {
            let (column, row) = (x / across as i32, y / down as i32);
            let rows = [row, row + [0, 1, -1, 0][y as usize % 4] * (down as i32 - 1)];
            let in_chroma = |marks| rows.iter().any(|&row| is_supported(marks, column, row));
            marks[0].at(x, y) == 1 || marks[1..].iter().any(in_chroma)
        };
        let Samples { width, height, .. } = marks[0];
        let combed = Samples::from_fn(width, height, |x, y| {
            (y > 0 && y < height as i32 - 1 && (y - 1..=y + 1).all(|y| is_marked(x, y))).into()
        });
        largest_block(&[(combed, self.options.cell)])
    }
}

/// Returns a bit each for whether a place is in a moving, a tall and a flat area.
fn areas_at(gaps: &Samples, x: i32, y: i32) -> i32 {
    let is_over = |limit, dx, dy| {
        (0..gaps.height as i32).contains(&(y + dy)) && gaps.at(x + dx, y + dy) > limit
    };
    let count = |limit| {
        if is_over(limit, 0, 0) {
            window_offsets(1).filter(|&(dx, dy)| is_over(limit, dx, dy)).count()
        } else {
            0
        }
    };
    let (strong, has_strong) = (count(19), |dy| (-4..=4).any(|dx| is_over(19, dx, dy)));
    let is_tall = strong > 3
        && [[-2, -1], [-1, 1], [1, 2]].iter().any(|rows| rows.iter().all(|&dy| has_strong(dy)));
    i32::from(count(3) > 1) | i32::from(is_tall) << 1 | i32::from(strong > 5 && !is_tall) << 2
}

fn rival_fits_better([moving, tall, flat]: [[i64; 2]; 3]) -> bool {
    let sorted = |[a, b]: [i64; 2]| (a.min(b), a.max(b));
    let is_flat =
        sorted(tall).1 < 500 && sorted(flat).1 >= 500 && sorted(flat).1 > 3 * sorted(flat).0;
    let [moving, strong] =
        [moving, if is_flat { flat } else { tall }].map(|it| it.map(|sum| (sum + 3) / 6));
    let ((least, most), (least_moving, most_moving)) = (sorted(strong), sorted(moving));
    let is_clear = (most > 2 * least && (most >= 500 || (most > 150 && 200 * most > most_moving)))
        || (most >= 1000 && 2 * most > 3 * least)
        || (most >= 2000 && 4 * most > 5 * least)
        || (most >= 4000 && most * least_moving.max(1) > most_moving * least.max(1));
    let [own, rival] = if is_clear { strong } else { moving };
    own > rival
}

/// Whether an inner sample and one of its neighbours are marked.
fn is_supported(marks: &Samples, x: i32, y: i32) -> bool {
    let is_inner =
        (1..marks.width as i32 - 1).contains(&x) && (1..marks.height as i32 - 1).contains(&y);
    is_inner
        && marks.at(x, y) == 1
        && window_offsets(1).map(|(dx, dy)| marks.at(x + dx, y + dy)).sum::<i32>() > 1
}
