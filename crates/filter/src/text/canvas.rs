//! The pictures that text is painted into.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use cairo::{Context, Format, ImageSurface, Operator};

use crate::assets::subtitles::Bitmap;
use crate::plan::Raster;

/// Red, green, blue and alpha.
pub type Colour = [u8; 4];

/// The pixels from `left` and `top` on, and before `right` and `bottom`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl Rect {
    pub fn new([left, top]: [i32; 2], [width, height]: [i32; 2]) -> Self {
        Self { left, top, right: left + width, bottom: top + height }
    }

    pub fn size(self) -> [i32; 2] {
        [self.right - self.left, self.bottom - self.top]
    }

    pub fn is_empty(self) -> bool {
        self.right <= self.left || self.bottom <= self.top
    }

    pub fn moved(self, [x, y]: [i32; 2]) -> Self {
        Self::new([self.left + x, self.top + y], self.size())
    }

    pub fn grown(self, margin: i32) -> Self {
        self.padded([margin; 4])
    }

    pub fn padded(self, [top, right, bottom, left]: [i32; 4]) -> Self {
        Self {
            left: self.left - left,
            top: self.top - top,
            right: self.right + right,
            bottom: self.bottom + bottom,
        }
    }

    pub fn intersection(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    /// The smallest rectangle that holds all those that are not empty.
    pub fn around(parts: impl IntoIterator<Item = Self>) -> Self {
        let union = |a: Self, b: Self| Self {
            left: a.left.min(b.left),
            top: a.top.min(b.top),
            right: a.right.max(b.right),
            bottom: a.bottom.max(b.bottom),
        };
        parts.into_iter().filter(|it| !it.is_empty()).reduce(union).unwrap_or_default()
    }
}

/// A picture to blend into the video. Each pixel is a `u32` of premultiplied `0xAARRGGBB`.
///
/// The outermost pixels are transparent, so a kernel may read the nearest pixel for any position.
#[derive(Clone)]
pub struct Sprite {
    pub pixels: Arc<Raster>,
    pub corner: [i32; 2],
    pub opacity: f32,
}

impl Default for Sprite {
    fn default() -> Self {
        static EMPTY: LazyLock<Arc<Raster>> =
            LazyLock::new(|| Raster { width: 1, height: 1, words: vec![0] }.into());
        Self { pixels: EMPTY.clone(), corner: [0; 2], opacity: 0.0 }
    }
}

impl Sprite {
    /// The premultiplied red, green, blue and alpha, from 0 to 1, that it puts at a pixel of the frame.
    pub fn at(&self, x: i32, y: i32) -> [f64; 4] {
        let Raster { width, height, words } = &*self.pixels;
        let x = (x - self.corner[0]).clamp(0, *width as i32 - 1) as usize;
        let y = (y - self.corner[1]).clamp(0, *height as i32 - 1) as usize;
        let channels = words[y * width + x].rotate_left(8).to_be_bytes();
        channels.map(|it| f64::from(it) / 255.0 * f64::from(self.opacity))
    }
}

/// A sprite while it is painted.
pub struct Canvas {
    pub(super) context: Context,
    /// The memory that `context` paints into, which is therefore dropped after it.
    raster: Raster,
    /// What lies outside is not kept.
    pub area: Rect,
}

impl Canvas {
    pub fn new(area: Rect) -> Result<Self> {
        let area = Rect::around([area]);
        let ([width, height], Rect { left, top, .. }) = (area.size(), area.grown(1));
        let (columns, rows) = (width + 2, height + 2);
        let mut words = vec![0u32; columns as usize * rows as usize];
        let surface = unsafe {
            ImageSurface::create_for_data_unsafe(
                words.as_mut_ptr().cast(),
                Format::ARgb32,
                columns,
                rows,
                4 * columns,
            )?
        };
        let context = Context::new(&surface)?;
        context.rectangle(1.0, 1.0, width.into(), height.into());
        context.clip();
        context.translate((-left).into(), (-top).into());
        Ok(Self {
            context,
            raster: Raster { width: columns as usize, height: rows as usize, words },
            area,
        })
    }

    pub(super) fn set_colour(&self, colour: Colour) {
        let [red, green, blue, alpha] = colour.map(|it| f64::from(it) / 255.0);
        self.context.set_source_rgba(red, green, blue, alpha);
    }

    /// Replaces what is in `area`.
    pub fn fill(&self, area: Rect, colour: Colour) -> Result<()> {
        let area = Rect::around([area.intersection(self.area)]);
        let [width, height] = area.size();
        self.set_colour(colour);
        self.context.rectangle(area.left.into(), area.top.into(), width.into(), height.into());
        self.context.set_operator(Operator::Source);
        self.context.fill()?;
        self.context.set_operator(Operator::Over);
        Ok(())
    }

    /// Paints `colour` through `mask`, whose top left is at `corner`.
    pub(super) fn stencil(
        &self,
        mask: &ImageSurface,
        corner: [i32; 2],
        colour: Colour,
    ) -> Result<()> {
        self.set_colour(colour);
        Ok(self.context.mask_surface(mask, corner[0].into(), corner[1].into())?)
    }

    /// Paints a subtitle's picture, stretched to fill `area`.
    pub fn stretch(&self, bitmap: &Bitmap, area: Rect) -> Result<()> {
        let premultiplied = |&[index, count]: &[u8; 2]| {
            let colour = bitmap.palette.get(usize::from(index)).copied().unwrap_or(0);
            let [alpha, parts @ ..] = colour.to_be_bytes();
            let [red, green, blue] =
                parts.map(|it| ((u32::from(it) * u32::from(alpha) + 127) / 255) as u8);
            u32::from_be_bytes([alpha, red, green, blue]).to_ne_bytes().repeat(count.into())
        };
        let (bytes, [width, height]) =
            (Vec::from_iter(bitmap.runs.iter().flat_map(premultiplied)), bitmap.size);
        let picture =
            ImageSurface::create_for_data(bytes, Format::ARgb32, width, height, 4 * width)?;
        let [x_scale, y_scale] =
            [0, 1].map(|axis| f64::from(area.size()[axis].max(1)) / f64::from(bitmap.size[axis]));
        self.context.save()?;
        self.context.translate(area.left.into(), area.top.into());
        self.context.scale(x_scale, y_scale);
        self.context.set_source_surface(&picture, 0.0, 0.0)?;
        self.context.paint()?;
        Ok(self.context.restore()?)
    }

    pub fn finish(self) -> Result<Sprite> {
        let Self { context, raster, area } = self;
        context.status()?;
        context.target().finish();
        Ok(Sprite { pixels: raster.into(), corner: [area.left - 1, area.top - 1], opacity: 1.0 })
    }
}
