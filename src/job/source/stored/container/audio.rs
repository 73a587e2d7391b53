//! Reading a container for its audio alone.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use crate::av::{Demuxer, Kind};
use crate::job::source::Source;
use crate::job::source::stored::{damage, selection, timeline};
use crate::job::stream::SourceInfo;
use crate::job::time::SECOND;

pub fn read(source: &Source, mut demuxer: Demuxer) -> Result<()> {
    let stream = &source.stream;
    if demuxer.contents().tracks.iter().any(|track| track.kind == Kind::Video) {
        source.mention_unused_picture();
    }
    let mut extras = selection::others(demuxer.contents(), stream)?;
    let audio = Vec::from_iter(
        extras
            .contents
            .tracks
            .iter()
            .filter(|it| it.kind == Kind::Audio)
            .map(|it| (it.index, it.start)),
    );
    let start = audio.iter().filter_map(|&(_, start)| start).min().unwrap_or(0);
    let cut = timeline::cut_of(&stream.job, start, None);
    let duration =
        timeline::length(cut, demuxer.duration().map(|it| it + start)).filter(|&it| it > 0);
    extras.cut = cut;
    stream.is_stored.store(true, Relaxed);
    stream.info.get_or_init(|| SourceInfo { extras, duration, ..SourceInfo::default() });
    while !audio.is_empty()
        && !source.frames.is_closed()
        && let Some(packet) = demuxer.read()?
    {
        stream.note_activity();
        let time = packet.time().unwrap_or(cut.zero);
        if timeline::is_past_end(cut, time - SECOND) {
            break;
        }
        if time > cut.zero - SECOND && audio.iter().any(|&(index, _)| index == packet.track) {
            source.audience.offer_packet(&packet, stream)?;
        }
    }
    if demuxer.errors() > 0 {
        stream.observer.warning(&format!("{}: {}", stream.input, damage::WARNING));
    }
    stream.is_whole.store(!source.frames.is_closed(), Relaxed);
    Ok(())
}
