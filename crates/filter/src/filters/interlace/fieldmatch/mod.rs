//! `fieldmatch`: its options, and what its passes and its reference have in common.

mod passes;
mod reference;

use anyhow::{Result, ensure};

use super::{CLEAN_SOURCE, cell_size, pads};
use crate::filters::{Aspect, Filter, Junction, Reference};
use crate::format::{Family, Field, FieldMarks, Moment, VideoInfo};
use crate::param::{Args, Param};

/// A way to weave a frame. The order must be that of `fieldmatch.cl`.
#[derive(Clone, Copy, PartialEq)]
enum Match {
    /// The chosen field of the current frame, with the other field of the previous, the current or
    /// the next frame.
    P,
    C,
    N,
    /// The other field of the current frame, with the chosen field of the previous or the next frame.
    B,
    U,
    /// As a rival: C if the match so far is P, and otherwise P.
    OtherOfPAndC,
}

/// The rivals that challenge C in turn: first by how well they fit, and then by their combing.
#[derive(Clone, Copy)]
struct Strategy {
    by_fit: &'static [Match],
    by_combing: &'static [Match],
}

const STRATEGIES: &[(&str, Strategy)] = {
    use Match::{B, N, OtherOfPAndC, P, U};
    &[
        ("pc", Strategy { by_fit: &[P], by_combing: &[OtherOfPAndC] }),
        ("pc_n", Strategy { by_fit: &[P], by_combing: &[N] }),
        ("pc_u", Strategy { by_fit: &[P], by_combing: &[U] }),
        ("pc_n_ub", Strategy { by_fit: &[P], by_combing: &[N, U, B] }),
        ("pcn", Strategy { by_fit: &[P, N], by_combing: &[OtherOfPAndC] }),
        ("pcn_ub", Strategy { by_fit: &[P, N], by_combing: &[U, B] }),
    ]
};

#[derive(Clone, Copy, PartialEq)]
enum CombCheck {
    Never,
    AtCuts,
    Always,
}

const MAX: i64 = i32::MAX as i64;

const ORDER: Param<Option<Field>> = Param::choice(
    "order",
    "The field that comes first; `auto` follows each frame's mark, else takes the top",
    "auto",
    &[("auto", None), ("bff", Some(Field::Bottom)), ("tff", Some(Field::Top))],
)
.numbered(&[-1, 0, 1]);
const MODE: Param<Strategy> = Param::choice(
    "mode",
    "The matches to try; those after `_` only where combing is checked",
    "pc_n",
    STRATEGIES,
);
const FIELD: Param<Option<Field>> = Param::choice(
    "field",
    "The field for which a partner is found; `auto` is the first",
    "auto",
    &[("auto", None), ("bottom", Some(Field::Bottom)), ("top", Some(Field::Top))],
)
.numbered(&[-1, 0, 1]);
const MATCH_CHROMA: Param<bool> = Param::flag("mchroma", "Whether chroma counts in matching", true);
const BAND_TOP: Param<i64> =
    Param::int("y0", "The first row of a band that matching ignores, as for a ticker", 0, 0..=MAX);
const BAND_BOTTOM: Param<i64> = Param::int("y1", "The last row of that band", 0, 0..=MAX);
const SCENE: Param<f64> =
    Param::float("scthresh", "Luma differs by more percent than this at a cut", 12.0, 0.0..=100.0);
const COMB_CHECK: Param<CombCheck> = Param::choice(
    "combmatch",
    "Where combing is checked: nowhere, beside cuts, or in every frame",
    "sc",
    &[("none", CombCheck::Never), ("sc", CombCheck::AtCuts), ("full", CombCheck::Always)],
);
const COMB_DEBUG: Param<()> =
    Param::unsupported("combdbg", "put `showinfo` after it to see which frames stay combed")
        .accepting(&["none", "0"]);
const COMB_STEP: Param<i64> = Param::int(
    "cthresh",
    "A combed pixel differs from the rows beside it by more than this",
    9,
    -1..=255,
);
const COMB_CHROMA: Param<bool> = Param::flag("chroma", "Whether chroma counts in combing", false);
const BLOCK_WIDTH: Param<i64> =
    Param::int("blockx", "A block's width, a power of two", 16, 4..=512);
const BLOCK_HEIGHT: Param<i64> =
    Param::int("blocky", "A block's height, a power of two", 16, 4..=512);
const COMB_PIXELS: Param<i64> = Param::int(
    "combpel",
    "A frame is combed if one block has this many combed pixels",
    80,
    0..=MAX,
);

pub static FIELDMATCH: Filter = Filter {
    name: "fieldmatch",
    about: "Puts the fields of telecined film back together.",
    details: "It gives one field of each frame the partner that fits it best: from the previous (`p`), \
        the current (`c`) or the next frame (`n`). `b` and `u` do that for the other field. One frame \
        in five is then a duplicate, for `decimate` to drop.\n\n\
        The output is progressive. A frame that is found to be still combed is marked for a following \
        `yadif=deint=interlaced`; use `combmatch=full` if the film is mixed with true video. It holds \
        two frames back. Thresholds count in 8-bit steps at any depth.",
    params: &[
        &ORDER,
        &MODE,
        &CLEAN_SOURCE,
        &FIELD,
        &MATCH_CHROMA,
        &BAND_TOP,
        &BAND_BOTTOM,
        &SCENE,
        &COMB_CHECK,
        &COMB_DEBUG,
        &COMB_STEP,
        &COMB_CHROMA,
        &BLOCK_WIDTH,
        &BLOCK_HEIGHT,
        &COMB_PIXELS,
    ],
    examples: &[
        "fieldmatch,yadif=deint=interlaced,decimate",
        "fieldmatch=order=tff:combmatch=full",
    ],
    trials: &[
        "fieldmatch",
        "fieldmatch=tff:pcn_ub:1:bottom:0:4:9:combmatch=full:cthresh=4:chroma=1:blocky=8:combpel=70",
    ],
    changes: &[Aspect::Rate],
    junction: Some(Junction { pads, plan: passes::plan }),
    reference: Reference::Clips(reference::clips),
    ..Filter::PLAIN
};

#[derive(Clone, Copy)]
struct Parity {
    order: Option<Field>,
    field: Option<Field>,
}

impl Parity {
    /// Returns the field that P, C and N keep, and whether it comes second. The neighbours then
    /// change places.
    fn at(self, moment: &Moment) -> (Field, bool) {
        let order = self.order.or(moment.timing.first_field).unwrap_or(Field::Top);
        let field = self.field.unwrap_or(order);
        (field, field != order)
    }
}

/// A component, and the part of it in which matches are compared.
struct Compared {
    component: usize,
    /// The columns that are left out at each side.
    margin: i32,
    /// The first and the last row that are left out, unless they are the same.
    band: [i32; 2],
}

struct Options {
    parity: Parity,
    strategy: Strategy,
    compared: Vec<Compared>,
    comb_check: CombCheck,
    /// The components in which combing is looked for. The first is luma, or green in its place.
    combed: &'static [usize],
    /// The largest sum of luma's differences within a scene.
    scene_limit: i64,
    comb_step: i32,
    cell: [usize; 2],
    comb_pixels: i64,
}

impl Options {
    fn new(args: &Args, input: &VideoInfo) -> Result<Self> {
        let (cell, comb_pixels) =
            (cell_size(args, [&BLOCK_WIDTH, &BLOCK_HEIGHT])?, args.get(&COMB_PIXELS));
        let block = 4 * cell[0] * cell[1];
        ensure!(
            comb_pixels <= block as i64,
            COMB_PIXELS.reject(format!("it must be at most the {block} pixels of a block"))
        );
        let components = |with_chroma| -> &[usize] {
            match (input.format.family, with_chroma) {
                (Family::Yuv, true) => &[0, 1, 2],
                (Family::Rgb, true) => &[1, 0, 2],
                (Family::Rgb, false) => &[1],
                _ => &[0],
            }
        };
        let compared = components(args.get(&MATCH_CHROMA)).iter().map(|&component| {
            let (across, down) = input.format.subsampling_of(component);
            let band = [BAND_TOP, BAND_BOTTOM].map(|row| args.get(&row) as i32 / down as i32);
            Compared { component, margin: 8 / across as i32, band }
        });
        let full_range = (input.width * input.height) as f64 * f64::from(input.format.peak());
        Ok(Self {
            parity: Parity { order: args.get(&ORDER), field: args.get(&FIELD) },
            strategy: args.get(&MODE),
            compared: compared.collect(),
            comb_check: args.get(&COMB_CHECK),
            combed: components(args.get(&COMB_CHROMA)),
            scene_limit: (full_range * args.get(&SCENE) / 100.0) as i64,
            comb_step: args.get(&COMB_STEP) as i32,
            cell,
            comb_pixels,
        })
    }
}

fn output(input: VideoInfo) -> VideoInfo {
    VideoInfo { interlaced: false, field_marks: FieldMarks::Detected, ..input }
}

/// How many pairs of a plane's rows are compared. The outermost rows lack neighbours.
fn compared_rows(height: usize) -> usize {
    height.saturating_sub(3) / 2
}
