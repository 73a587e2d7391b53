//! Rendering a subtitle track, of text or of bitmaps.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::ass::AssRenderer;
use super::{AssSettings, Canvas, Fonts, Rect, Sprite};
use crate::assets::subtitles::{Bitmap, Content, Subtitles};

pub struct SubtitleRenderer {
    /// Held for text too, so that a live change finds the track already read.
    subtitles: Arc<Subtitles>,
    text: Option<AssRenderer>,
    size: [i32; 2],
    /// The indices of the bitmap cues in `sprite`.
    shown: Vec<usize>,
    sprite: Sprite,
}

impl SubtitleRenderer {
    pub fn new(subtitles: Arc<Subtitles>, settings: &AssSettings) -> Result<Self> {
        let text = (!subtitles.script.is_empty())
            .then(|| AssRenderer::new(&subtitles, settings))
            .transpose()?;
        Ok(Self {
            subtitles,
            text,
            size: settings.size,
            shown: Vec::new(),
            sprite: Sprite::default(),
        })
    }

    /// What is on screen at `time`, in nanoseconds. The pixels are shared until they change.
    pub fn render(&mut self, time: i64) -> Result<Sprite> {
        if let Some(text) = &mut self.text {
            return text.render(time);
        }
        let cues = &self.subtitles.cues;
        let due = Vec::from_iter(
            (0..cues.len()).filter(|&it| (cues[it].start..cues[it].end).contains(&time)),
        );
        if due != self.shown {
            let bitmaps = due.iter().flat_map(|&index| match &cues[index].content {
                Content::Bitmaps(bitmaps) => &bitmaps[..],
                Content::Event(_) => &[],
            });
            let frame = Rect::new([0; 2], self.size);
            let canvas = Canvas::new(
                Rect::around(bitmaps.clone().map(|it| self.place(it))).intersection(frame),
            )?;
            bitmaps
                .into_iter()
                .try_for_each(|bitmap| canvas.stretch(bitmap, self.place(bitmap)))?;
            (self.sprite, self.shown) = (canvas.finish()?, due);
        }
        Ok(self.sprite.clone())
    }

    /// Bitmaps are scaled with the picture's width. A picture of another shape has lost its black bars,
    /// so a bitmap keeps its share of the way down, but stays whole.
    fn place(&self, bitmap: &Bitmap) -> Rect {
        let screen = self.subtitles.screen.unwrap_or(self.size);
        let scaled = |length: i32, axis: usize| {
            (f64::from(length) * f64::from(self.size[axis]) / f64::from(screen[axis])).round()
                as i32
        };
        let size = bitmap.size.map(|length| scaled(length, 0));
        let middle = scaled(2 * bitmap.corner[1] + bitmap.size[1], 1);
        let top = ((middle - size[1]) / 2).min(self.size[1] - size[1]).max(0);
        Rect::new([scaled(bitmap.corner[0], 0), top], size)
    }
}

/// Names the fonts that the track asks for and that are missing, and the characters that no font has.
pub fn font_notices(subtitles: &Subtitles, settings: &AssSettings) -> Result<Vec<String>> {
    // Only libass looks into the fonts that come with a track.
    if subtitles.script.is_empty()
        || !subtitles.fonts.is_empty()
        || subtitles.script.contains("\nfontname:")
    {
        return Ok(Vec::new());
    }
    let is_font = |key: &str| key.to_ascii_lowercase().ends_with("fontname");
    let forced = settings
        .overrides
        .iter()
        .filter_map(|it| it.split_once('=').filter(|(key, _)| is_font(key)));
    let mut names = BTreeSet::from_iter(forced.map(|(_, name)| name));
    if names.is_empty() && subtitles.is_styled {
        let styles = subtitles.script.lines().filter_map(|line| line.strip_prefix("Style:"));
        names.extend(
            styles.filter_map(|fields| {
                Some(fields.split(',').nth(1)?.trim().trim_start_matches('@'))
            }),
        );
    }
    let (fonts, mut notices) = (Fonts::new(settings.fonts_folder.as_deref())?, Vec::new());
    for name in names {
        let pattern = name.replace('\\', "\\\\").replace('-', "\\-").replace(':', "\\:");
        notices.extend(fonts.find(&pattern, None)?.substitution);
    }
    let events = subtitles.cues.iter().filter_map(|cue| match &cue.content {
        Content::Event(event) => Some(event.as_str()),
        Content::Bitmaps(_) => None,
    });
    let text = subtitles.script.lines().filter(|line| line.starts_with("Dialogue:")).chain(events);
    notices.extend(fonts.find("Sans", None)?.missing_characters(text.flat_map(str::chars)));
    Ok(notices)
}
