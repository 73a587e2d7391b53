//! Placing and painting `drawtext`'s text.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};

use super::caption::Caption;
use super::expansion::Template;
use super::*;
use crate::filters::ratio::as_float;
use crate::filters::text::drawing::Drawing;
use crate::format::{Moment, VideoInfo};
use crate::param::{Args, parse_colour};
use crate::text::{Canvas, Face, Fonts, Line, Rect, Sprite, TextLayout, Typesetter};

/// A text that is larger than the frame is painted this far past the frame's edges, so that it can
/// scroll for a while before it is painted again.
const SCROLL_MARGIN: i32 = 256;

/// Positions are kept within this, so that sums of them do not overflow.
const OUT_OF_SIGHT: i32 = 1 << 28;

struct TextPainter {
    args: Args,
    frame: Rect,
    caption: Caption,
    colour: Option<Template>,
    typesetter: Typesetter,
    /// The variables. The text's measures and position are those of the latest frame.
    values: Vec<(&'static str, f64)>,
    /// The text and the size that `block` was set for.
    shaped: Option<(String, i32)>,
    block: Block,
    painted: Option<Painted>,
}

/// Where the parts of a text lie, from the point (`x`, `y`).
#[derive(Default)]
struct Block {
    /// The start of each line's baseline.
    starts: Vec<[i32; 2]>,
    /// The box with its margin. It is empty if none is drawn.
    background: Rect,
    /// What `fix_bounds` keeps within the frame.
    bounds: Rect,
    /// All that is drawn.
    extent: Rect,
}

struct Painted {
    sprite: Sprite,
    colour: Colour,
    /// The part of the block that it shows.
    area: Rect,
}

pub fn drawing(args: &Args, info: &VideoInfo) -> Result<Drawing> {
    let (caption, face) = (Caption::new(args, info)?, face(args)?);
    let notices = face
        .substitution
        .clone()
        .into_iter()
        .chain(face.missing_characters(caption.source.chars()));
    let notices = notices.map(|notice| format!("drawtext: {notice}")).collect();
    let colour = args.given(&COLOUR_TEMPLATE).filter(|it| !it.is_empty());
    let colour = colour
        .map(|it| Template::parse(&it, VARIABLES).map_err(|error| COLOUR_TEMPLATE.reject(error)));
    let mut painter = TextPainter {
        args: args.clone(),
        frame: Rect::new([0; 2], [info.width as i32, info.height as i32]),
        caption,
        colour: colour.transpose()?,
        typesetter: Typesetter::new(face, args.get(&TAB_SIZE) as i32)?,
        values: VARIABLES.iter().map(|&name| (name, 0.0)).collect(),
        shaped: None,
        block: Block::default(),
        painted: None,
    };
    let (width, height, aspect) =
        (info.width as f64, info.height as f64, as_float(info.pixel_aspect));
    let (hsub, vsub) = info.format.subsampling;
    painter.set("w W main_w", width);
    painter.set("h H main_h", height);
    painter.set("sar", aspect);
    painter.set("dar", width / height * aspect);
    painter.set("hsub", hsub as f64);
    painter.set("vsub", vsub as f64);
    painter.check()?;
    Ok(Drawing {
        painter: Box::new(move |it| painter.paint(it)),
        matrix: None,
        covers_alpha: true,
        notices,
    })
}

fn face(args: &Args) -> Result<Face> {
    // FFmpeg also takes a font's name for its file.
    let is_name =
        |path: &PathBuf| !path.exists() && !path.to_string_lossy().contains(['/', '\\', '.']);
    match args.get(&FONT_FILE) {
        None => Fonts::new(None)?.find(&args.get(&FONT), None).map_err(|error| FONT.reject(error)),
        Some(name) if is_name(&name) => Fonts::new(None)?.find(&name.to_string_lossy(), None),
        Some(path) if path.is_dir() => {
            Err(FONT_FILE.reject("this is a folder; name a font file in it."))
        }
        Some(path) => {
            Fonts::new(Some(&path)).and_then(|it| it.find("", Some(&path))).map_err(|error| {
                FONT_FILE.reject(format!(
                    "{error:#}. `font=NAME` takes an installed font, and `fc-list` shows them."
                ))
            })
        }
    }
}

impl TextPainter {
    /// `names` are separated by spaces.
    fn set(&mut self, names: &str, value: impl Into<f64>) {
        let value = value.into();
        for name in names.split(' ') {
            self.values.iter_mut().filter(|it| it.0 == name).for_each(|it| it.1 = value);
        }
    }

    fn eval(&self, option: &Param<Expr>) -> f64 {
        self.args.get(option).eval(&self.values)
    }

    /// Refuses the options that cannot give a picture on any frame.
    fn check(&mut self) -> Result<()> {
        let is_fixed = |option: &Param<Expr>| {
            !["n", "t", "x", "y", "duration"].iter().any(|it| self.args.get(option).uses(it))
        };
        let ([size_is_fixed, x_is_fixed, y_is_fixed], size) =
            ([&SIZE, &X, &Y].map(is_fixed), self.eval(&SIZE));
        ensure!(
            !size_is_fixed || size > 0.0 && size <= MAX_FONT_SIZE,
            SIZE.reject(format!(
                "this comes to {size}, and must be above 0 and at most {MAX_FONT_SIZE}."
            ))
        );
        let mut first = Moment::default();
        first.timing.pts = Some(0);
        self.paint(&first)?;
        for (option, is_fixed) in [(&X, x_is_fixed), (&Y, y_is_fixed)] {
            let value = self.eval(option);
            ensure!(
                !is_fixed || value.is_finite(),
                option.reject(format!("this comes to {value}."))
            );
        }
        self.set("x y", 0);
        Ok(())
    }

    fn paint(&mut self, moment: &Moment) -> Result<Sprite> {
        self.set("n", moment.number as f64 + self.args.get(&START_NUMBER) as f64);
        self.set("t", moment.seconds());
        self.set("duration", moment.timing.duration.map_or(f64::NAN, |it| it as f64 / 1e9));
        self.set("pict_type", moment.timing.picture_type as u8);
        let size = self.eval(&SIZE).min(MAX_FONT_SIZE).round() as i32;
        let text = self.caption.at(moment, &self.values)?;
        let (is_blank, wanted) = (text.is_empty(), Some((text, size.max(1))));
        if let Some((text, size)) = wanted.as_ref().filter(|_| wanted != self.shaped) {
            let layout = self.typesetter.set(text, *size);
            (self.block, self.shaped, self.painted) = (self.arrange(&layout), wanted, None);
        }
        let colour = match &self.colour {
            Some(template) => {
                let text = template.expand(moment, &self.values)?;
                parse_colour(&text)
                    .map_err(|reason| COLOUR_TEMPLATE.reject(anyhow!("`{text:.40}`: {reason}")))?
            }
            None => self.args.get(&COLOUR),
        };

        let origin = self.position();
        let opacity = self.eval(&OPACITY);
        let opacity = if opacity.is_nan() { 1.0 } else { opacity.clamp(0.0, 1.0) as f32 };
        let visible = self.frame.moved(origin.map(|it| -it));
        let needed = self.block.extent.intersection(visible);
        if needed.is_empty() || is_blank || opacity == 0.0 || size < 1 {
            return Ok(Sprite::default());
        }
        let painted = match self.painted.take() {
            Some(it) if it.colour == colour && it.area.intersection(needed) == needed => it,
            _ => self
                .rasterise(self.block.extent.intersection(visible.grown(SCROLL_MARGIN)), colour)?,
        };
        let Sprite { pixels, corner, .. } = self.painted.insert(painted).sprite.clone();
        Ok(Sprite { pixels, corner: [corner[0] + origin[0], corner[1] + origin[1]], opacity })
    }

    /// Places the lines, and sets the variables that measure them.
    fn arrange(&mut self, layout: &TextLayout) -> Block {
        let (args, lines) = (&self.args, &layout.lines);
        let (top, bottom) = (-lines[0].ink.top, lines[lines.len() - 1].ink.bottom);
        let (ascent, descent) = match args.get(&ANCHOR) {
            Anchor::Font => (layout.font_ascent, layout.font_descent),
            Anchor::Text | Anchor::Baseline => (top, bottom),
        };
        let pitch = layout.line_height + args.get(&LINE_SPACING) as i32;
        let below =
            |line: usize| (line as i32).saturating_mul(pitch).clamp(-OUT_OF_SIGHT, OUT_OF_SIGHT);
        let size = [
            lines.iter().map(|it| it.width).max().unwrap_or(0),
            ascent + below(lines.len() - 1) + descent,
        ];

        let own_size = [&BOX_WIDTH, &BOX_HEIGHT].map(|it| args.get(it) as i32);
        let room = [0, 1].map(|axis| if own_size[axis] > 0 { own_size[axis] } else { size[axis] });
        let area =
            Rect::new([0, if args.get(&ANCHOR) == Anchor::Baseline { -top } else { 0 }], room);
        let [across, down] = args.get(&ALIGNMENT);
        let baseline = area.top + ascent + (room[1] - size[1]) * down / 2;
        let start = |(index, line): (usize, &Line)| {
            [(room[0] - line.width) * across / 2, baseline + below(index)]
        };
        let starts = Vec::from_iter(lines.iter().enumerate().map(start));

        let (border, shadow) = (args.get(&BORDER) as i32, self.shadow());
        let with_effects =
            |it: Rect| Rect::around([it.grown(border), it.grown(border).moved(shadow)]);
        let background =
            if args.get(&BOX) { area.padded(args.get(&PADDING)) } else { Rect::default() };
        let ink = lines.iter().zip(&starts).map(|(line, &start)| line.ink.moved(start));
        let bounds = Rect::around([with_effects(area), background]);
        let extent = Rect::around([with_effects(Rect::around(ink).grown(1)), background]);
        // A box of a given size cuts off the text that does not fit.
        let extent = if own_size == [0; 2] { extent } else { extent.intersection(bounds) };

        let glyphs = Rect::around(lines.iter().map(|line| line.ink));
        for (names, value) in [
            ("tw text_w", size[0]),
            ("th text_h", size[1]),
            ("lh line_h", layout.line_height),
            ("ascent max_glyph_a", -glyphs.top),
            ("descent max_glyph_d", -glyphs.bottom),
            ("max_glyph_w", layout.widest_glyph),
            ("max_glyph_h", glyphs.size()[1]),
            ("font_a", layout.font_ascent),
            ("font_d", layout.font_descent),
            ("top_a", top),
            ("bottom_d", bottom),
        ] {
            self.set(names, value);
        }
        Block { starts, background, bounds, extent }
    }

    fn shadow(&self) -> [i32; 2] {
        [&SHADOW_X, &SHADOW_Y].map(|it| self.args.get(it) as i32)
    }

    fn position(&mut self) -> [i32; 2] {
        // x is evaluated twice, since either expression may refer to the other.
        let [_, y, x] = [&X, &Y, &X].map(|option| {
            let value = self.eval(option);
            self.set(option.name(), value);
            if value.is_nan() {
                OUT_OF_SIGHT
            } else {
                (value as i32).clamp(-OUT_OF_SIGHT, OUT_OF_SIGHT)
            }
        });
        let (Rect { left, top, right, bottom }, [width, height]) =
            (self.block.bounds, self.frame.size());
        match self.args.get(&FIX_BOUNDS) {
            true => [x.min(width - right).max(-left), y.min(height - bottom).max(-top)],
            false => [x, y],
        }
    }

    fn rasterise(&mut self, area: Rect, colour: Colour) -> Result<Painted> {
        let (canvas, border, shadow) =
            (Canvas::new(area)?, self.args.get(&BORDER) as i32, self.shadow());
        let Self { args, typesetter, block: Block { starts, background, .. }, .. } = self;
        canvas.fill(*background, args.get(&BOX_COLOUR))?;
        if shadow != [0; 2] {
            let starts = Vec::from_iter(starts.iter().map(|[x, y]| [x + shadow[0], y + shadow[1]]));
            typesetter.outline(&canvas, &starts, border, args.get(&SHADOW_COLOUR))?;
        }
        if border > 0 {
            typesetter.outline(&canvas, starts, border, args.get(&BORDER_COLOUR))?;
        }
        typesetter.fill(&canvas, starts, colour)?;
        Ok(Painted { sprite: canvas.finish()?, colour, area })
    }
}
