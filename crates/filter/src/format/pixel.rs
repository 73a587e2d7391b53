//! The table of pixel formats.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Gray,
    Yuv,
    Rgb,
}

/// Where one component's samples lie in memory. `offset` and `step` count samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Component {
    pub plane: usize,
    pub offset: usize,
    pub step: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PixelFormat {
    /// GStreamer's name.
    pub name: &'static str,
    /// FFmpeg's name, where it has the same layout.
    pub ffmpeg_name: Option<&'static str>,
    pub family: Family,
    pub depth: u32,
    /// Unused low bits in each stored sample.
    pub shift: u32,
    /// The horizontal and vertical chroma subsampling factors: (2, 1) for 4:2:2.
    pub subsampling: (usize, usize),
    /// The components in the order Y, U, V, A or R, G, B, A, whatever their order in memory.
    pub components: &'static [Component],
}

const fn at(plane: usize, offset: usize, step: usize) -> Component {
    Component { plane, offset, step }
}

const PLANAR: &[Component] = &[at(0, 0, 1), at(1, 0, 1), at(2, 0, 1)];
const SEMI_PLANAR: &[Component] = &[at(0, 0, 1), at(1, 0, 2), at(1, 1, 2)];

impl PixelFormat {
    pub const I420: Self = Self::yuv("I420", "yuv420p", (2, 2), PLANAR);
    pub const YV12: Self = Self {
        name: "YV12",
        ffmpeg_name: None,
        components: &[at(0, 0, 1), at(2, 0, 1), at(1, 0, 1)],
        ..Self::I420
    };
    pub const NV12: Self = Self::yuv("NV12", "nv12", (2, 2), SEMI_PLANAR);
    pub const NV21: Self =
        Self::yuv("NV21", "nv21", (2, 2), &[at(0, 0, 1), at(1, 1, 2), at(1, 0, 2)]);
    pub const Y42B: Self = Self::yuv("Y42B", "yuv422p", (2, 1), PLANAR);
    pub const Y444: Self = Self::yuv("Y444", "yuv444p", (1, 1), PLANAR);
    pub const A420: Self = Self::yuv(
        "A420",
        "yuva420p",
        (2, 2),
        &[at(0, 0, 1), at(1, 0, 1), at(2, 0, 1), at(3, 0, 1)],
    );
    pub const YUY2: Self =
        Self::yuv("YUY2", "yuyv422", (2, 1), &[at(0, 0, 2), at(0, 1, 4), at(0, 3, 4)]);
    pub const UYVY: Self =
        Self::yuv("UYVY", "uyvy422", (2, 1), &[at(0, 1, 2), at(0, 0, 4), at(0, 2, 4)]);
    pub const GRAY8: Self =
        Self { family: Family::Gray, ..Self::yuv("GRAY8", "gray", (1, 1), &[at(0, 0, 1)]) };
    pub const GRAY16: Self = Self::GRAY8.with_depth("GRAY16_LE", "gray16le", 16);
    pub const RGB: Self = Self::rgb("RGB", "rgb24", &[at(0, 0, 3), at(0, 1, 3), at(0, 2, 3)]);
    pub const BGR: Self = Self::rgb("BGR", "bgr24", &[at(0, 2, 3), at(0, 1, 3), at(0, 0, 3)]);
    pub const RGBA: Self =
        Self::rgb("RGBA", "rgba", &[at(0, 0, 4), at(0, 1, 4), at(0, 2, 4), at(0, 3, 4)]);
    pub const BGRA: Self =
        Self::rgb("BGRA", "bgra", &[at(0, 2, 4), at(0, 1, 4), at(0, 0, 4), at(0, 3, 4)]);
    pub const RGBX: Self = Self::rgb("RGBx", "rgb0", &[at(0, 0, 4), at(0, 1, 4), at(0, 2, 4)]);
    pub const BGRX: Self = Self::rgb("BGRx", "bgr0", &[at(0, 2, 4), at(0, 1, 4), at(0, 0, 4)]);
    pub const P010: Self = Self { shift: 6, ..Self::NV12.with_depth("P010_10LE", "p010le", 10) };
    pub const I420_10: Self = Self::I420.with_depth("I420_10LE", "yuv420p10le", 10);
    pub const I422_10: Self = Self::Y42B.with_depth("I422_10LE", "yuv422p10le", 10);
    pub const Y444_10: Self = Self::Y444.with_depth("Y444_10LE", "yuv444p10le", 10);
    pub const A420_10: Self = Self::A420.with_depth("A420_10LE", "yuva420p10le", 10);
    pub const A422_10: Self =
        Self { subsampling: (2, 1), ..Self::A420.with_depth("A422_10LE", "yuva422p10le", 10) };
    pub const A444_10: Self =
        Self { subsampling: (1, 1), ..Self::A420.with_depth("A444_10LE", "yuva444p10le", 10) };
    pub const ARGB: Self =
        Self::rgb("ARGB", "argb", &[at(0, 1, 4), at(0, 2, 4), at(0, 3, 4), at(0, 0, 4)]);
    pub const ABGR: Self =
        Self::rgb("ABGR", "abgr", &[at(0, 3, 4), at(0, 2, 4), at(0, 1, 4), at(0, 0, 4)]);
    pub const GBR: Self = Self::rgb("GBR", "gbrp", &[at(2, 0, 1), at(0, 0, 1), at(1, 0, 1)]);
    pub const GBRA: Self =
        Self::rgb("GBRA", "gbrap", &[at(2, 0, 1), at(0, 0, 1), at(1, 0, 1), at(3, 0, 1)]);
    pub const GBR_10: Self = Self::GBR.with_depth("GBR_10LE", "gbrp10le", 10);
    pub const GBRA_10: Self = Self::GBRA.with_depth("GBRA_10LE", "gbrap10le", 10);
    pub const RGBA64: Self = Self::RGBA.with_depth("RGBA64_LE", "rgba64le", 16);
    pub const AYUV64: Self = Self {
        components: Self::ARGB.components,
        ..Self::Y444.with_depth("AYUV64", "ayuv64le", 16)
    };

    /// The formats from which a source that offers several must choose, if it can. Sources take
    /// the deepest format that they are allowed, so a longer list would change what pipelines carry.
    /// New formats go at the end of `ALL`.
    pub const PREFERRED: &[Self] = Self::ALL.split_at(22).0;

    pub const ALL: [Self; 32] = [
        Self::I420,
        Self::YV12,
        Self::NV12,
        Self::NV21,
        Self::Y42B,
        Self::Y444,
        Self::A420,
        Self::YUY2,
        Self::UYVY,
        Self::GRAY8,
        Self::GRAY16,
        Self::RGB,
        Self::BGR,
        Self::RGBA,
        Self::BGRA,
        Self::RGBX,
        Self::BGRX,
        Self::P010,
        Self::I420_10,
        Self::I422_10,
        Self::Y444_10,
        Self::A444_10,
        Self::A420_10,
        Self::A422_10,
        Self::ARGB,
        Self::ABGR,
        Self::GBR,
        Self::GBRA,
        Self::GBR_10,
        Self::GBRA_10,
        Self::RGBA64,
        Self::AYUV64,
    ];

    const fn yuv(
        name: &'static str,
        ffmpeg_name: &'static str,
        subsampling: (usize, usize),
        components: &'static [Component],
    ) -> Self {
        Self {
            name,
            ffmpeg_name: Some(ffmpeg_name),
            family: Family::Yuv,
            depth: 8,
            shift: 0,
            subsampling,
            components,
        }
    }

    const fn rgb(
        name: &'static str,
        ffmpeg_name: &'static str,
        components: &'static [Component],
    ) -> Self {
        Self { family: Family::Rgb, ..Self::yuv(name, ffmpeg_name, (1, 1), components) }
    }

    const fn with_depth(self, name: &'static str, ffmpeg_name: &'static str, depth: u32) -> Self {
        Self { name, ffmpeg_name: Some(ffmpeg_name), depth, ..self }
    }

    /// The format that loses least of one that is not in the table. `is_subsampled` is for the
    /// horizontal and the vertical axis.
    pub fn nearest(
        family: Family,
        depth: u32,
        has_alpha: bool,
        is_subsampled: (bool, bool),
    ) -> Self {
        let (shallow, deep) = match (family, is_subsampled) {
            (Family::Yuv, (true, true)) if has_alpha => (Self::RGBA, Self::A420_10),
            (Family::Yuv, (true, false)) if has_alpha => (Self::RGBA, Self::A422_10),
            (Family::Yuv, _) if has_alpha && depth > 10 => (Self::RGBA, Self::AYUV64),
            (Family::Yuv, _) if has_alpha => (Self::RGBA, Self::A444_10),
            _ if has_alpha => (Self::RGBA, Self::RGBA64),
            (Family::Gray, _) => (Self::GRAY8, Self::GRAY16),
            (Family::Rgb, _) => (Self::RGB, Self::GBR_10),
            (Family::Yuv, (true, true)) => (Self::I420, Self::I420_10),
            (Family::Yuv, (true, false)) => (Self::Y42B, Self::I422_10),
            (Family::Yuv, (false, _)) => (Self::Y444, Self::Y444_10),
        };
        if depth > 8 { deep } else { shallow }
    }

    /// Finds a format by GStreamer's name or FFmpeg's. The final `le` of FFmpeg's name is optional.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| {
            format.name == name
                || format
                    .ffmpeg_name
                    .is_some_and(|full| full == name || full.strip_suffix("le") == Some(name))
        })
    }

    /// Planar 4:4:4 YUV with this depth and alpha. It is for use inside a filter, since it may not
    /// be the format that its name says.
    pub fn as_planar_444(self) -> Self {
        Self { depth: self.depth, ..if self.has_alpha() { Self::A444_10 } else { Self::Y444 } }
    }

    /// The largest code value.
    pub fn peak(self) -> u32 {
        (1 << self.depth) - 1
    }

    pub fn bytes_per_sample(self) -> usize {
        self.depth.div_ceil(8) as usize
    }

    pub fn has_alpha(self) -> bool {
        self.components.len() == 4
    }

    pub fn is_chroma(self, component: usize) -> bool {
        self.family == Family::Yuv && matches!(component, 1 | 2)
    }

    /// The horizontal and vertical subsampling factors of a component: (1, 1) unless it is chroma.
    pub fn subsampling_of(self, component: usize) -> (usize, usize) {
        if self.is_chroma(component) { self.subsampling } else { (1, 1) }
    }

    /// The number of planes in memory.
    pub fn planes(self) -> usize {
        self.components.iter().map(|component| component.plane + 1).max().unwrap_or(0)
    }

    /// The components that a plane in memory holds, with their indices.
    pub fn components_in(self, plane: usize) -> impl Iterator<Item = (usize, Component)> {
        self.components
            .iter()
            .copied()
            .enumerate()
            .filter(move |(_, component)| component.plane == plane)
    }
}

impl fmt::Display for PixelFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl fmt::Debug for PixelFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
