//! Shaping plain text with Pango, and painting its glyphs.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use cairo::{Context, Format, ImageSurface};
use pango::prelude::*;
use pango::{Font, GlyphString, SCALE};

use super::fonts::Face;
use super::{Canvas, Colour, Rect};

const LINE_BREAKS: [char; 7] = ['\n', '\r', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'];

/// Sets text in one font, and in others for the characters that it lacks.
pub struct Typesetter {
    layout: pango::Layout,
    description: pango::FontDescription,
    tab_spaces: i32,
    /// The font's ascent, descent and line height, at its current size.
    metrics: [i32; 3],
    glyphs: Vec<Glyph>,
    /// Stroking is slow, so each glyph's outline is kept as a mask. The key ends with the border.
    outlines: HashMap<(Font, u32, i32), ImageSurface>,
}

// It has a font map of its own and hands out no Pango object, so one thread uses them at a time.
unsafe impl Send for Typesetter {}

/// The measures of a text, in pixels. It has at least one line.
pub struct TextLayout {
    pub lines: Vec<Line>,
    pub font_ascent: i32,
    pub font_descent: i32,
    pub line_height: i32,
    pub widest_glyph: i32,
}

pub struct Line {
    /// How far the pen moves.
    pub width: i32,
    /// What the glyphs cover, from the start of the baseline.
    pub ink: Rect,
}

struct Glyph {
    font: Font,
    id: u32,
    line: usize,
    /// Where its origin is, from the start of its line's baseline.
    origin: [i32; 2],
    /// What it covers, from its origin.
    ink: Rect,
}

fn pixels(units: i32) -> i32 {
    (units + SCALE / 2).div_euclid(SCALE)
}

impl Typesetter {
    pub fn new(Face { context, description, .. }: Face, tab_spaces: i32) -> Result<Self> {
        // The desktop's settings are for its screen, and must not colour the edges of a video's text.
        let mut options = cairo::FontOptions::new()?;
        options.set_antialias(cairo::Antialias::Gray);
        options.set_hint_style(cairo::HintStyle::Full);
        pangocairo::functions::context_set_font_options(&context, Some(&options));
        let (layout, glyphs, outlines) = (pango::Layout::new(&context), Vec::new(), HashMap::new());
        Ok(Self { layout, description, tab_spaces, metrics: [0; 3], glyphs, outlines })
    }

    fn set_size(&mut self, size: i32) {
        self.description.set_absolute_size((size * SCALE).into());
        self.layout.set_font_description(Some(&self.description));
        self.outlines.clear();
        let metrics = self.layout.context().load_font(&self.description).map(|it| it.metrics(None));
        self.metrics = metrics
            .map_or([size, 0, size], |it| [it.ascent(), it.descent(), it.height()].map(pixels));
        self.layout.set_text(" ");
        let mut tabs = pango::TabArray::new(1, true);
        tabs.set_tab(
            0,
            pango::TabAlign::Left,
            (self.layout.pixel_size().0 * self.tab_spaces).max(1),
        );
        self.layout.set_tabs(Some(&tabs));
    }

    /// Shapes `text`, for the paint calls that follow. `size` is that of the em square.
    pub fn set(&mut self, text: &str, size: i32) -> TextLayout {
        if self.description.size() != size * SCALE || !self.description.is_size_absolute() {
            self.set_size(size);
        }
        self.glyphs.clear();
        let mut lines = Vec::new();
        // Pango's time grows with the square of the number of lines that it is given at once.
        for (line, words) in
            text.replace('\0', "").replace("\r\n", "\n").split(LINE_BREAKS).enumerate()
        {
            self.layout.set_text(words);
            let (first, mut pen) = (self.glyphs.len(), 0i32);
            for run in self.layout.lines_readonly().iter().flat_map(|it| it.runs()) {
                let font = run.item().analysis().font();
                for glyph in run.glyph_string().glyph_info() {
                    let (id, place) = (glyph.glyph(), glyph.geometry());
                    let (mut ink, _) = font.glyph_extents(id);
                    pango::extents_to_pixels(Some(&mut ink), None);
                    let ink = Rect::new([ink.x(), ink.y()], [ink.width(), ink.height()]);
                    let origin = [pen + pixels(place.x_offset()), pixels(place.y_offset())];
                    self.glyphs.push(Glyph { font: font.clone(), id, line, origin, ink });
                    pen = (pen + pixels(place.width())).min(i32::MAX / 8);
                }
            }
            let ink = Rect::around(self.glyphs[first..].iter().map(|it| it.ink.moved(it.origin)));
            lines.push(Line { width: pen, ink });
        }
        let widest_glyph = Rect::around(self.glyphs.iter().map(|it| it.ink)).size()[0];
        let [font_ascent, font_descent, line_height] = self.metrics;
        TextLayout { lines, font_ascent, font_descent, line_height, widest_glyph }
    }

    /// Paints the glyphs, with each line's baseline starting at its place in `starts`.
    pub fn fill(&self, canvas: &Canvas, starts: &[[i32; 2]], colour: Colour) -> Result<()> {
        // Emoji have colours of their own, so opacity is applied to the whole text.
        let ([red, green, blue, alpha], context) = (colour, &canvas.context);
        if alpha < u8::MAX {
            context.push_group();
        }
        canvas.set_colour([red, green, blue, u8::MAX]);
        for (glyph, [x, y]) in visible(&self.glyphs, canvas.area, starts) {
            context.move_to(x.into(), y.into());
            pangocairo::functions::show_glyph_string(context, &glyph.font, &mut glyph.alone());
        }
        if alpha < u8::MAX {
            context.pop_group_to_source()?;
            context.paint_with_alpha(f64::from(alpha) / 255.0)?;
        }
        Ok(())
    }

    /// As `fill`, for the glyphs' shapes with `border` pixels added all around.
    pub fn outline(
        &mut self,
        canvas: &Canvas,
        starts: &[[i32; 2]],
        border: i32,
        colour: Colour,
    ) -> Result<()> {
        for (glyph, origin) in visible(&self.glyphs, canvas.area.grown(border + 1), starts) {
            let area = glyph.ink.grown(border + 1);
            let mask = match self.outlines.entry((glyph.font.clone(), glyph.id, border)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(glyph.outline(area, border)?),
            };
            let Rect { left, top, .. } = area.moved(origin);
            canvas.stencil(mask, [left, top], colour)?;
        }
        Ok(())
    }
}

/// The glyphs that reach into `area`, each with its origin.
fn visible<'a>(
    glyphs: &'a [Glyph],
    area: Rect,
    starts: &'a [[i32; 2]],
) -> impl Iterator<Item = (&'a Glyph, [i32; 2])> {
    let placed =
        glyphs.iter().map(|it| (it, [0, 1].map(|axis| starts[it.line][axis] + it.origin[axis])));
    placed.filter(move |(glyph, origin)| !glyph.ink.moved(*origin).intersection(area).is_empty())
}

impl Glyph {
    fn alone(&self) -> GlyphString {
        let mut string = GlyphString::new();
        string.set_size(1);
        // A new string's glyph is uninitialised, and all zeros is a valid one.
        let info = &mut string.glyph_info_mut()[0];
        *info = unsafe { std::mem::zeroed() };
        info.set_glyph(self.id);
        string
    }

    fn outline(&self, area: Rect, border: i32) -> Result<ImageSurface> {
        let mask = ImageSurface::create(Format::A8, area.size()[0], area.size()[1])?;
        let context = Context::new(&mask)?;
        context.move_to((-area.left).into(), (-area.top).into());
        pangocairo::functions::glyph_string_path(&context, &self.font, &mut self.alone());
        context.set_line_width((2 * border).into());
        context.set_line_join(cairo::LineJoin::Round);
        context.stroke_preserve()?;
        context.fill()?;
        Ok(mask)
    }
}
