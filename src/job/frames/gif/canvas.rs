//! The picture that a GIF's player shows, and the frames that change it.

use std::ops::Range;

/// Red, green, blue and 255, from the lowest byte, or `TRANSPARENT`.
pub type Pixel = u32;

pub const TRANSPARENT: Pixel = 0;

const MAX_COLOURS: usize = 256;

pub struct Canvas {
    width: usize,
    pixels: Vec<Pixel>,
    /// Players differ in what they show around a first frame that is smaller than the canvas.
    is_new: bool,
}

/// Whether a pixel turns transparent. No frame can do that: the one before it must be disposed of.
pub fn uncovers(before: &[Pixel], after: &[Pixel]) -> bool {
    let pairs = before.iter().zip(after);
    pairs.fold(false, |any, (&old, &new)| any | (old != TRANSPARENT) & (new == TRANSPARENT))
}

impl Canvas {
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, pixels: vec![TRANSPARENT; width * height], is_new: true }
    }

    pub fn pixels(&self) -> &[Pixel] {
        &self.pixels
    }

    /// Returns the frame that makes the canvas show exactly `pixels`, unless that needs too many
    /// colours. With `is_disposed_of`, the canvas is transparent after it.
    pub fn draw(&mut self, pixels: &[Pixel], is_disposed_of: bool) -> Option<gif::Frame<'static>> {
        let (columns, rows) = match self.is_new || is_disposed_of {
            true => (0..self.width, 0..pixels.len() / self.width),
            false => self.changes(pixels).unwrap_or((0..1, 0..1)),
        };
        let indexed = |skips_unchanged| self.indexed(pixels, &columns, &rows, skips_unchanged);
        let (mut table, indices) = indexed(true).or_else(|| indexed(false))?;
        if is_disposed_of {
            // FFmpeg clears to an opaque colour after a frame that has no transparent one.
            table.index(TRANSPARENT);
            self.pixels.fill(TRANSPARENT);
        } else {
            self.pixels.copy_from_slice(pixels);
        }
        self.is_new = false;
        let colours = table.colours.iter();
        Some(gif::Frame {
            left: columns.start as u16,
            top: rows.start as u16,
            width: columns.len() as u16,
            height: rows.len() as u16,
            dispose: match is_disposed_of {
                true => gif::DisposalMethod::Background,
                false => gif::DisposalMethod::Keep,
            },
            transparent: colours.clone().position(|&it| it == TRANSPARENT).map(|it| it as u8),
            palette: Some(colours.flat_map(|it| it.to_le_bytes().into_iter().take(3)).collect()),
            buffer: indices.into(),
            ..gif::Frame::default()
        })
    }

    /// The columns and rows of the smallest rectangle that holds all changes.
    fn changes(&self, pixels: &[Pixel]) -> Option<(Range<usize>, Range<usize>)> {
        let rows = self.pixels.chunks(self.width).zip(pixels.chunks(self.width)).enumerate();
        let changes = rows.filter(|(_, (old, new))| old != new).filter_map(|(y, (old, new))| {
            let differs = |&x: &usize| old[x] != new[x];
            Some(((0..self.width).find(differs)?..(0..self.width).rfind(differs)? + 1, y..y + 1))
        });
        changes.reduce(|(a, upper), (b, lower)| {
            (a.start.min(b.start)..a.end.max(b.end), upper.start..lower.end)
        })
    }

    /// With `skips_unchanged`, a pixel that the canvas has already is left transparent, unless it
    /// continues a run of its own colour.
    fn indexed(
        &self,
        pixels: &[Pixel],
        columns: &Range<usize>,
        rows: &Range<usize>,
        skips_unchanged: bool,
    ) -> Option<(ColourTable, Vec<u8>)> {
        let (mut table, mut indices) = (ColourTable::new(), vec![0; columns.len() * rows.len()]);
        let mut last = TRANSPARENT;
        for (y, indices) in rows.clone().zip(indices.chunks_mut(columns.len())) {
            let [old, new] =
                [&self.pixels, pixels].map(|it| &it[y * self.width..][columns.clone()]);
            for (index, (&old, &new)) in indices.iter_mut().zip(old.iter().zip(new)) {
                let is_skipped = skips_unchanged & (new == old) & (new != last);
                last = std::hint::select_unpredictable(is_skipped, TRANSPARENT, new);
                *index = table.index(last)?;
            }
        }
        Some((table, indices))
    }
}

/// A frame's colours, in the order in which they first appear.
struct ColourTable {
    colours: Vec<Pixel>,
    /// A hash table of their indices, with enough room that few collide.
    slots: Vec<Option<u8>>,
}

impl ColourTable {
    const SLOT_BITS: u32 = 14;

    fn new() -> Self {
        Self { colours: Vec::new(), slots: vec![None; (1 << Self::SLOT_BITS) + MAX_COLOURS] }
    }

    /// Adds the colour if it is new. Returns `None` if there is no room for it.
    fn index(&mut self, colour: Pixel) -> Option<u8> {
        let mut slot = (colour.wrapping_mul(0x9E37_79B1) >> (32 - Self::SLOT_BITS)) as usize;
        while let Some(index) = self.slots[slot] {
            if self.colours[usize::from(index)] == colour {
                return Some(index);
            }
            slot += 1;
        }
        self.slots[slot] = Some(self.colours.len().try_into().ok()?);
        self.colours.push(colour);
        self.slots[slot]
    }
}
