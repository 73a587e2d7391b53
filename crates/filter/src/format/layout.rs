//! Where a frame's planes lie in a block of memory.

use super::VideoInfo;

/// The position of one plane. Both fields are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PlaneLayout {
    pub offset: usize,
    pub stride: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub planes: Vec<PlaneLayout>,
    pub size: usize,
}

impl Layout {
    /// Lays the planes out one after another, with each stride rounded up to a multiple of
    /// `alignment` bytes.
    pub fn aligned(info: &VideoInfo, alignment: usize) -> Self {
        let mut size = 0;
        let planes = (0..info.format.planes()).map(|plane| {
            let offset = size;
            let stride = info.row_bytes(plane).next_multiple_of(alignment);
            size += stride * info.plane_size(plane).1;
            PlaneLayout { offset, stride }
        });
        Self { planes: planes.collect(), size }
    }
}
