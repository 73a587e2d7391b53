//! The streams on which a filter is tried.

use std::fmt;

use crate::filters::Filter;
use crate::format::{
    Colour, Family, Fraction, Matrix, PixelFormat, Primaries, Range, Siting, Transfer, VideoInfo,
};
use crate::plan::Dialect;

/// Sizes around the vector widths and the heights of strips and work-groups, both odd and even.
const SIZES: [(usize, usize); 12] = [
    (67, 19),
    (1, 1),
    (64, 6),
    (63, 3),
    (2, 2),
    (65, 5),
    (15, 7),
    (17, 1),
    (1, 9),
    (130, 10),
    (5, 67),
    (16, 18),
];

/// A size with whole vectors, a partial one, and more than one strip.
const TYPICAL: (usize, usize) = SIZES[0];

/// A size that is large enough for any trial's options.
const MEDIUM: (usize, usize) = (134, 70);

/// A size past every kernel's tile, in both directions at once. The widest tiles are `median`'s and
/// `boxblur`'s, of 512, and the tallest `transpose`'s and `boxblur`'s, of 128.
const LARGE: (usize, usize) = (531, 135);

/// A size past the 1,024 samples that a reduction's group takes at once and, in RGBA, past a CPU
/// stencil's band.
const WIDE: (usize, usize) = (1100, 5);

/// Between them, these have every depth, family, subsampling and kind of interleaving, and alpha.
const VARIED_FORMATS: [PixelFormat; 5] = [
    PixelFormat::NV12,
    PixelFormat::RGBA,
    PixelFormat::P010,
    PixelFormat::YUY2,
    PixelFormat::GRAY16,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// The first trial, in three formats.
    Quick,
    /// Every trial, on few and small frames, for a slow device such as a simulator.
    Small,
    /// The first trial in every format and size, and the others in a varied few.
    Full,
}

pub struct Case {
    pub trial: &'static str,
    pub info: VideoInfo,
    pub dialects: Vec<Dialect>,
    pub may_be_refused: bool,
    pub seed: u64,
}

pub fn of(filter: &Filter, dialects: &[Dialect], coverage: Coverage) -> Vec<Case> {
    let trials = if filter.trials.is_empty() { filter.examples } else { filter.trials };
    let trials = &trials[..if coverage == Coverage::Quick { 1 } else { trials.len() }];
    let mut cases = Vec::new();
    for (index, &trial) in trials.iter().enumerate() {
        for (format, size) in shapes(coverage, index == 0) {
            let seed = cases.len() as u64;
            // Each dialect and format is another compilation, so some cases take only one dialect, in turn.
            let takes_one_dialect = (index > 0 || coverage == Coverage::Small) && format.depth > 8;
            let is_rare = !VARIED_FORMATS.contains(&format) && format != PixelFormat::I420;
            let dialects = if takes_one_dialect {
                vec![dialects[(index + format.depth as usize) % dialects.len()]]
            } else if index == 0 && is_rare {
                let place = PixelFormat::ALL.iter().position(|&it| it == format).unwrap_or(0);
                vec![dialects[(place + filter.name.len()) % dialects.len()]]
            } else {
                dialects.to_vec()
            };
            cases.push(Case {
                trial,
                info: stream(format, size, seed),
                dialects,
                may_be_refused: index > 0,
                seed,
            });
        }
    }
    cases
}

fn shapes(coverage: Coverage, is_first_trial: bool) -> Vec<(PixelFormat, (usize, usize))> {
    let [nv12, rgba, p010, ..] = VARIED_FORMATS;
    let past_every_tile = [(nv12, LARGE), (rgba, WIDE)];
    match coverage {
        Coverage::Quick => vec![(nv12, LARGE), (rgba, WIDE), (p010, TYPICAL), (nv12, (1, 1))],
        Coverage::Small if is_first_trial => vec![(nv12, (17, 7)), (rgba, (1, 1)), (p010, (3, 3))],
        Coverage::Small => vec![(nv12, (17, 7)), (PixelFormat::GRAY8, (3, 1))],
        Coverage::Full if is_first_trial => {
            let at_an_edge =
                PixelFormat::PREFERRED.iter().copied().zip(SIZES.into_iter().rev().cycle());
            let every_size =
                SIZES.into_iter().chain([MEDIUM]).map(|size| (PixelFormat::I420, size));
            let every_format = PixelFormat::ALL.map(|format| (format, TYPICAL));
            at_an_edge.chain(every_size).chain(every_format).chain(past_every_tile).collect()
        }
        Coverage::Full => {
            let varied = VARIED_FORMATS.map(|format| (format, TYPICAL));
            [
                &varied[..],
                &[(PixelFormat::A420, MEDIUM), (PixelFormat::I420, (1, 1))],
                &past_every_tile,
            ]
            .concat()
        }
    }
}

/// Consecutive seeds go through every range, matrix, siting and transfer.
fn stream(format: PixelFormat, (width, height): (usize, usize), seed: u64) -> VideoInfo {
    let seed = seed as usize;
    let mut colour = Colour::guess(format, height);
    if format.family != Family::Rgb {
        colour.range = [Range::Limited, Range::Full][seed / 2 % 2];
        colour.matrix = [Matrix::Bt2020, Matrix::Bt709, Matrix::Bt601, Matrix::Bt2020][seed % 4];
        colour.siting =
            [Siting::LEFT, Siting::CENTRE, Siting { left: true, top: true }][seed / 3 % 3];
    }
    (colour.transfer, colour.primaries) = [
        (Transfer::Pq, Primaries::Bt2020),
        (colour.transfer, Primaries::Bt709),
        (Transfer::Hlg, Primaries::Bt2020),
    ][seed % 3];
    let (rate, interlaced) = (Some(Fraction::from(25)), seed % 5 != 1);
    VideoInfo { colour, rate, interlaced, ..VideoInfo::new(format, width, height) }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Colour { range, matrix, transfer, .. } = self.info.colour;
        write!(
            f,
            "`{}` on {} ({range:?}, {matrix:?}, {transfer:?}; seed {})",
            self.trial, self.info, self.seed
        )
    }
}
