//! Dither, which keeps smooth gradients from banding where the depth falls.

use crate::format::VideoInfo;
use crate::param::Param;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dither {
    None,
    /// By the 8x8 Bayer matrix. It is the same in every frame, so it costs an encoder little.
    Ordered,
}

pub const DITHER: Param<Dither> = Dither::param("dither");

impl Dither {
    /// An option that takes the names that FFmpeg's filters have for their methods.
    pub const fn param(name: &'static str) -> Param<Self> {
        const METHODS: &[(&str, Dither)] = &[
            ("none", Dither::None),
            ("auto", Dither::Ordered),
            ("bayer", Dither::Ordered),
            ("ed", Dither::Ordered),
            ("a_dither", Dither::Ordered),
            ("x_dither", Dither::Ordered),
            ("ordered", Dither::Ordered),
            ("random", Dither::Ordered),
            ("error_diffusion", Dither::Ordered),
            ("fsb", Dither::Ordered),
        ];
        let help = "Whether to dither where the depth falls; every method is ordered dither";
        Param::choice(name, help, "auto", METHODS)
    }

    /// Returns this if the depth falls between two streams, and otherwise none.
    pub fn between(self, from: &VideoInfo, to: &VideoInfo) -> Self {
        if to.format.depth < from.format.depth { self } else { Self::None }
    }

    /// The value of the kernels' define `DITHER`.
    pub fn flag(self) -> u8 {
        u8::from(self == Self::Ordered)
    }

    /// What dither.cl adds to the sample (x, y) before it is rounded.
    pub fn offset(self, x: i32, y: i32) -> f64 {
        const QUARTERS: [[i32; 2]; 2] = [[0, 2], [3, 1]];
        let quarter = |bit: i32| QUARTERS[(y >> bit & 1) as usize][(x >> bit & 1) as usize];
        let rank = (0..3).fold(0, |rank, bit| 4 * rank + quarter(bit));
        f64::from(self.flag()) * (f64::from(rank) - 31.5) / 64.0
    }
}
