//! Rendering a subtitle track, of text or of bitmaps.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use anyhow::Result;

use super::ass::AssRenderer;
use super::{AssSettings, Canvas, Fonts, Rect, Sprite};
use crate::assets::subtitles::{Bitmap, Content, Subtitles};
use crate::plan::MAX_TIME;
use crate::sync::lock;

/// Paints a track only when it changes, and paints the next change on another thread meanwhile.
pub struct SubtitleRenderer {
    painter: Arc<Mutex<TrackPainter>>,
    /// The times at which something comes or goes.
    pub changes: BTreeSet<i64>,
    /// A notice, if some of the script cannot be read.
    pub loss: Option<String>,
    moving: Vec<Range<i64>>,
    /// These have the time for which the sprite was painted.
    shown: Option<(i64, Sprite)>,
    upcoming: Option<(i64, JoinHandle<Result<Sprite>>)>,
}

pub(super) struct Span {
    pub time: Range<i64>,
    /// Whether it may look different on each frame.
    pub moves: bool,
}

struct TrackPainter {
    /// Held for text too, so that a live change finds the track already read.
    subtitles: Arc<Subtitles>,
    text: Option<AssRenderer>,
    size: [i32; 2],
}

impl SubtitleRenderer {
    pub fn new(subtitles: Arc<Subtitles>, settings: &AssSettings) -> Result<Self> {
        let text = (!subtitles.script.is_empty())
            .then(|| AssRenderer::new(&subtitles, settings))
            .transpose()?;
        let spans = match &text {
            Some(text) => text.spans(),
            None => subtitles
                .cues
                .iter()
                .map(|cue| Span { time: cue.start..cue.end, moves: false })
                .collect(),
        };
        let written =
            subtitles.script.lines().filter(|it| it.trim_start().starts_with("Dialogue:")).count();
        let lost = written.saturating_sub(spans.iter().filter(|it| !it.time.is_empty()).count());
        Ok(Self {
            loss: (lost > 0).then(|| format!("{lost} of the {written} `Dialogue` lines are left out, as their times are not like `0:01:02.50`, or do not rise")),
            painter: Mutex::new(TrackPainter { subtitles, text, size: settings.size }).into(),
            changes: spans.iter().flat_map(|it| [it.time.start, it.time.end]).collect(),
            moving: spans.into_iter().filter(|it| it.moves).map(|it| it.time).collect(),
            shown: None,
            upcoming: None,
        })
    }

    /// What is on screen at `time`, in nanoseconds. The pixels are shared until they change.
    pub fn render(&mut self, time: i64) -> Result<Sprite> {
        let moves = self.moving.iter().any(|span| span.contains(&time));
        let due = if moves {
            time
        } else {
            self.changes.range(..=time).next_back().map_or(-MAX_TIME, |it| *it)
        };
        if let Some((_, sprite)) = self.shown.as_ref().filter(|it| it.0 == due) {
            return Ok(sprite.clone());
        }
        let sprite = match self.upcoming.take().map(|(time, thread)| (time, thread.join())) {
            Some((time, Ok(sprite))) if time == due => sprite,
            _ => lock(&self.painter).paint(due),
        }?;
        if let Some(&next) = self.changes.range(time + 1..).next().filter(|_| !moves) {
            let painter = self.painter.clone();
            self.upcoming =
                Some((next, thread::Builder::new().spawn(move || lock(&painter).paint(next))?));
        }
        Ok(self.shown.insert((due, sprite)).1.clone())
    }
}

impl TrackPainter {
    fn paint(&mut self, time: i64) -> Result<Sprite> {
        if let Some(text) = &mut self.text {
            return text.render(time);
        }
        let due = self.subtitles.cues.iter().filter(|cue| (cue.start..cue.end).contains(&time));
        let bitmaps = due.flat_map(|cue| match &cue.content {
            Content::Bitmaps(bitmaps) => &bitmaps[..],
            Content::Event(_) => &[],
        });
        let area = Rect::around(bitmaps.clone().map(|it| self.place(it)));
        let canvas = Canvas::new(area.intersection(Rect::new([0; 2], self.size)))?;
        for bitmap in bitmaps {
            canvas.stretch(bitmap, self.place(bitmap))?;
        }
        canvas.finish()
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
