//! Decoding subtitles into cues.

use anyhow::Result;
use ffmpeg::packet::Mut;
use ffmpeg::{decoder, ffi};

use super::{Contents, Kind, NANOSECONDS, Nanos, Packet, SECOND, Track, array, text};
use crate::assets::subtitles::{Bitmap, Content, Cue, Subtitles};

const MILLISECOND: Nanos = SECOND / 1000;

/// The length of a cue that states none, unless another follows.
const UNTIL_THE_END: Nanos = 24 * 3600 * SECOND;

pub struct SubtitleDecoder {
    decoder: decoder::Opened,
    subtitles: Subtitles,
}

impl SubtitleDecoder {
    /// `track` is one of the `contents`, whose fonts it gets.
    pub fn new(track: &Track, contents: &Contents, encoding: &str) -> Result<Self> {
        let charset = (encoding != "UTF-8").then(|| ("sub_charenc", encoding.to_owned()));
        let decoder = track.open_decoder(None, charset.as_slice(), None)?;
        let fonts = contents.tracks.iter().filter(|it| it.kind == Kind::Attachment && is_font(it));
        let subtitles = Subtitles {
            script: unsafe { text((*decoder.as_ptr()).subtitle_header.cast()) },
            is_styled: matches!(&*track.codec(), "ass" | "ssa"),
            fonts: fonts.map(|it| it.extradata().into()).collect(),
            ..Subtitles::default()
        };
        Ok(Self { decoder, subtitles })
    }

    pub fn is_for_text(&self) -> bool {
        !self.subtitles.script.is_empty()
    }

    /// Adds a packet's cues. Returns false if the packet is damaged.
    pub fn decode(&mut self, packet: &Packet) -> bool {
        decode(&mut self.decoder, packet, &mut self.subtitles.cues)
    }

    pub fn finish(self) -> Subtitles {
        let raw = unsafe { &*self.decoder.as_ptr() };
        let screen = (raw.width > 0 && raw.height > 0).then_some([raw.width, raw.height]);
        Subtitles { screen, ..self.subtitles }
    }
}

fn is_font(attachment: &Track) -> bool {
    let kind = attachment.tag("mimetype").unwrap_or_default();
    ["font", "truetype", "opentype"].iter().any(|it| kind.contains(it))
        || matches!(&*attachment.codec(), "ttf" | "otf")
}

fn decode(decoder: &mut decoder::Opened, packet: &Packet, cues: &mut Vec<Cue>) -> bool {
    let (mut decoded, mut is_complete) = (unsafe { std::mem::zeroed::<ffi::AVSubtitle>() }, 0);
    let status = unsafe {
        let mut packet = packet.to_av(NANOSECONDS);
        ffi::avcodec_decode_subtitle2(
            decoder.as_mut_ptr(),
            &mut decoded,
            &mut is_complete,
            packet.as_mut_ptr(),
        )
    };
    let time = super::to_nanos(decoded.pts, ffmpeg::rescale::TIME_BASE).or(packet.time());
    if let Some(time) = time.filter(|_| status >= 0 && is_complete != 0) {
        let start = time + Nanos::from(decoded.start_display_time) * MILLISECOND;
        let end = match decoded.end_display_time {
            0 | u32::MAX => time + UNTIL_THE_END,
            length => time + Nanos::from(length) * MILLISECOND,
        };
        // Bitmaps, and text without a length, stay until the next packet replaces or clears them.
        for cue in cues.iter_mut().rev().take_while(|it| it.end > start) {
            if matches!(cue.content, Content::Bitmaps(_)) || cue.end - cue.start > UNTIL_THE_END / 2
            {
                cue.end = start.max(cue.start);
            }
        }
        let rects =
            unsafe { array(decoded.rects, decoded.num_rects) }.iter().map(|&it| unsafe { &*it });
        let events = rects
            .clone()
            .filter(|it| !it.ass.is_null())
            .map(|it| Content::Event(unsafe { text(it.ass) }));
        let bitmaps = Some(Vec::from_iter(rects.filter_map(bitmap))).filter(|it| !it.is_empty());
        cues.extend(events.chain(bitmaps.map(Content::Bitmaps)).map(|content| Cue {
            start,
            end,
            content,
        }));
    }
    unsafe { ffi::avsubtitle_free(&mut decoded) };
    status >= 0
}

fn bitmap(rect: &ffi::AVSubtitleRect) -> Option<Bitmap> {
    let row = |y: i32| unsafe {
        array(rect.data[0].offset(y as isize * rect.linesize[0] as isize), rect.w)
    };
    let runs =
        (0..rect.h).flat_map(|y| row(y).chunk_by(|a, b| a == b).flat_map(|run| run.chunks(255)));
    (rect.w > 0 && rect.h > 0 && !rect.data[0].is_null()).then(|| Bitmap {
        corner: [rect.x, rect.y],
        size: [rect.w, rect.h],
        runs: runs.map(|run| [run[0], run.len() as u8]).collect(),
        palette: unsafe { array(rect.data[1].cast::<u32>(), rect.nb_colors) }.into(),
    })
}
