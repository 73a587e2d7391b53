//! Decoding a whole subtitle track, for the filters that burn it in.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, ensure};
use ffmpeg::packet::Mut;
use ffmpeg::{decoder, ffi};

use super::{Demuxer, Io, Kind, NANOSECONDS, Nanos, Packet, SECOND, Track, array, text};
use crate::assets::subtitles::{Bitmap, Content, Cue, Request, Subtitles, wrong_encoding};

const MILLISECOND: Nanos = SECOND / 1000;

/// The length of a cue that states none, unless another follows.
const UNTIL_THE_END: Nanos = 24 * 3600 * SECOND;

pub fn read_subtitles(Request { path, track, encoding }: &Request) -> Result<Subtitles> {
    super::init()?;
    let (name, url) = (path.display(), [b"file:", path.as_os_str().as_bytes()].concat());
    let open = || Demuxer::open(Io::from_read_seek(File::open(path)?)?, &url, None, &Vec::new());
    let mut demuxer =
        open().with_context(|| format!("cannot read {name} as subtitles or as a video"))?;
    let tracks = demuxer.contents().tracks;
    let of_kind = |kind| tracks.iter().filter(move |it| it.kind == kind);
    let (own, count) = (of_kind(Kind::Subtitle), of_kind(Kind::Subtitle).count());
    let chosen = match *track {
        Some(number) => own.clone().nth(number),
        None => own.min_by_key(|it| it.disposition & ffi::AV_DISPOSITION_DEFAULT == 0),
    };
    let chosen = chosen.with_context(|| match count {
        0 => format!("{name} has no subtitles"),
        _ => format!("the subtitle tracks of {name} are numbered from 0 to {}", count - 1),
    })?;

    let charset = (encoding.name() != "UTF-8").then(|| ("sub_charenc", encoding.name().to_owned()));
    let mut decoder = chosen.open_decoder(None, charset.as_slice(), None)?;
    let origin = of_kind(Kind::Video).chain(of_kind(Kind::Audio)).filter_map(|it| it.start).min();
    let mut subtitles = Subtitles {
        script: unsafe { text((*decoder.as_ptr()).subtitle_header.cast()) },
        is_styled: matches!(&*chosen.codec(), "ass" | "ssa"),
        fonts: of_kind(Kind::Attachment)
            .filter(|it| is_font(it))
            .map(|it| it.extradata().into())
            .collect(),
        ..Subtitles::default()
    };
    let mut errors = 0;
    demuxer.keep_only(chosen.index);
    while let Some(mut packet) = demuxer.read()? {
        packet.shift(-origin.unwrap_or(0));
        if packet.track == chosen.index && !decode(&mut decoder, &packet, &mut subtitles.cues) {
            let is_text_file = origin.is_none() && !subtitles.script.is_empty();
            ensure!(
                !is_text_file || str::from_utf8(&packet.data).is_ok(),
                wrong_encoding(path, encoding)
            );
            errors += 1;
        }
    }
    if errors > 0 {
        subtitles
            .losses
            .push(format!("{errors} subtitles in {name} are damaged, and are left out"));
    }
    let raw = unsafe { &*decoder.as_ptr() };
    subtitles.screen =
        Some([raw.width, raw.height]).filter(|size| size.iter().all(|&side| side > 0));
    ensure!(
        !subtitles.cues.is_empty(),
        "that subtitle track of {name} is empty; `si` chooses another"
    );
    Ok(subtitles)
}

fn is_font(attachment: &Track) -> bool {
    let kind = attachment.tag("mimetype").unwrap_or_default();
    ["font", "truetype", "opentype"].iter().any(|it| kind.contains(it))
        || matches!(&*attachment.codec(), "ttf" | "otf")
}

/// Adds a packet's cues, and tells whether it was sound.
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
