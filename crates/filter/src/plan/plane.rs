//! Planes of samples, and the memory behind them.

use std::sync::Arc;

use crate::format::{PixelFormat, VideoInfo};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sample {
    U8,
    U16,
    I32,
    U32,
    U64,
    F32,
}

impl Sample {
    pub fn of(format: PixelFormat) -> Self {
        Self::with_depth(format.depth)
    }

    pub fn with_depth(depth: u32) -> Self {
        if depth > 8 { Self::U16 } else { Self::U8 }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::U64 => 8,
        }
    }

    /// The type's name in OpenCL C.
    pub fn name(self) -> &'static str {
        match self {
            Self::U8 => "uchar",
            Self::U16 => "ushort",
            Self::I32 => "int",
            Self::U32 => "uint",
            Self::U64 => "ulong",
            Self::F32 => "float",
        }
    }
}

/// A rectangle of a `Store`. Cropping and flipping one costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plane {
    pub store: usize,
    /// The store's column and row at this plane's top left.
    pub origin: (usize, usize),
    pub width: usize,
    pub height: usize,
    /// Whether its rows run upward through the store.
    pub flipped: bool,
    pub sample: Sample,
}

impl Plane {
    /// The rectangle must lie inside the plane.
    pub fn cropped(self, x: usize, y: usize, width: usize, height: usize) -> Self {
        assert!(x + width <= self.width && y + height <= self.height, "crop outside the plane");
        let row = if self.flipped { self.origin.1 - y } else { self.origin.1 + y };
        Self { origin: (self.origin.0 + x, row), width, height, ..self }
    }

    pub fn upside_down(self) -> Self {
        let last_row = self.cropped(0, self.height - 1, self.width, 1);
        Self { origin: last_row.origin, flipped: !self.flipped, ..self }
    }

    pub fn row_bytes(self) -> usize {
        self.width * self.sample.bytes()
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        let [a, b] = [self, other].map(|it| if it.flipped { it.upside_down() } else { it });
        let starts_before_end = |a: Self, b: Self| {
            a.origin.0 < b.origin.0 + b.width && a.origin.1 < b.origin.1 + b.height
        };
        a.store == b.store && starts_before_end(a, b) && starts_before_end(b, a)
    }
}

/// A picture on the device: a plane for each component, in the order Y, U, V, A or R, G, B, A,
/// with the code values in the low bits. `info.format` is the layout that it would leave in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub info: VideoInfo,
    pub planes: Vec<Plane>,
}

impl Image {
    /// The same stream with each plane replaced by `change(component, plane)`.
    pub fn map(&self, mut change: impl FnMut(usize, Plane) -> Plane) -> Self {
        let planes = self.planes.iter().enumerate().map(|(index, &plane)| change(index, plane));
        Self { info: self.info, planes: planes.collect() }
    }

    /// The same stream with only the chosen components changed.
    pub fn map_chosen(&self, chosen: [bool; 4], mut change: impl FnMut(Plane) -> Plane) -> Self {
        self.map(|component, plane| if chosen[component] { change(plane) } else { plane })
    }
}

/// A plane that a filter writes for one frame and reads for the next. The contents of `previous` are
/// undefined while the state is fresh.
#[derive(Clone, Copy, Debug)]
pub struct State {
    pub previous: Plane,
    pub next: Plane,
    pub(super) slot: usize,
}

#[derive(Clone)]
pub struct Store {
    pub storage: Storage,
    pub(super) section: usize,
    pub width: usize,
    pub height: usize,
    pub sample: Sample,
}

impl Store {
    pub fn row_bytes(&self) -> usize {
        self.width * self.sample.bytes()
    }

    pub(super) fn whole(&self, store: usize) -> Plane {
        let Self { width, height, sample, .. } = *self;
        Plane { store, origin: (0, 0), width, height, flipped: false, sample }
    }
}

#[derive(Clone, PartialEq)]
pub enum Storage {
    /// The store lives within one run of a section. Its memory is reused after its last reader.
    Scratch,
    /// Tightly packed rows, uploaded once.
    Constant(Arc<[u8]>),
    /// A plane of a frame that enters the section.
    Input {
        slot: usize,
        plane: usize,
    },
    /// A plane of a frame that leaves the section.
    Output {
        outlet: usize,
        plane: usize,
    },
    State {
        slot: usize,
        position: Position,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Previous,
    Next,
}
