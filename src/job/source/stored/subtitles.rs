//! Reading a whole subtitle track ahead of the job, for the filters that burn it in.

use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, ensure};

use super::clock::Splicer;
use crate::assets::subtitles::{HOST, Request, Subtitles, wrong_encoding};
use crate::av::{self, Demuxer, Io, Kind, SubtitleDecoder};
use crate::sync::lock;

pub fn read_subtitles(Request { path, track, encoding }: &Request) -> Result<Subtitles> {
    av::init()?;
    let (name, url) = (path.display(), [b"file:", path.as_os_str().as_bytes()].concat());
    let open = || Demuxer::open(Io::from_read_seek(File::open(path)?)?, &url, None, &Vec::new());
    let mut demuxer =
        open().with_context(|| format!("cannot read {name} as subtitles or as a video"))?;
    let contents = demuxer.contents();
    let own = Vec::from_iter(contents.tracks.iter().filter(|it| it.kind == Kind::Subtitle));
    let number = track.or_else(|| own.iter().position(|it| it.is_default()));
    let chosen = own.get(number.unwrap_or(0)).with_context(|| match own.len() {
        0 => format!("{name} has no subtitles"),
        count => format!("the subtitle tracks of {name} are numbered from 0 to {}", count - 1),
    })?;

    // Only the picture and the sound show where a stream's clock jumps.
    let reads_audio = lock(&HOST).reads_audio;
    let (mut splicer, may_jump) = (Splicer::default(), demuxer.has_discontinuities());
    if !may_jump {
        demuxer.keep_only(chosen.index);
    }
    let (mut decoder, mut errors) = (SubtitleDecoder::new(chosen, &contents, encoding.name())?, 0);
    let (mut waiting, mut is_read) = (VecDeque::new(), false);
    while !is_read {
        match demuxer.read()? {
            None => is_read = true,
            Some(packet) if packet.track == chosen.index => {
                waiting.push_back((packet, splicer.reached()));
            }
            Some(mut packet) => {
                let own = contents.timed_tracks().find(|it| it.index == packet.track);
                let is_continuous = own.is_some_and(|it| it.kind == Kind::Video || reads_audio);
                splicer.splice(&mut packet, may_jump && is_continuous);
            }
        }
        while let Some((packet, came)) = waiting.front_mut()
            && (is_read || !may_jump || !splicer.must_wait(packet, splicer.reached() - *came))
        {
            splicer.splice(packet, false);
            packet.shift(-contents.start().unwrap_or(0));
            if !decoder.decode(packet) {
                let is_text_file = contents.start().is_none() && decoder.is_for_text();
                ensure!(
                    !is_text_file || str::from_utf8(&packet.data).is_ok(),
                    wrong_encoding(path, encoding)
                );
                errors += 1;
            }
            waiting.pop_front();
        }
    }
    let losses =
        (errors > 0).then(|| format!("{errors} subtitles in {name} are damaged, and are left out"));
    let subtitles = Subtitles { losses: Vec::from_iter(losses), ..decoder.finish() };
    ensure!(
        !subtitles.cues.is_empty(),
        "that subtitle track of {name} is empty; `si` chooses another"
    );
    Ok(subtitles)
}
