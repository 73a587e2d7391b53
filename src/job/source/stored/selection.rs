//! Which of a container's tracks a job takes, and how its picture is to be shown.

use anyhow::{Result, bail};

use crate::av::{Contents, Demuxer, Kind, Track};
use crate::job::source::{Permanent, check_track_number};
use crate::job::stream::{Extras, Stream};

/// Chooses the tracks, and has the demuxer skip those of other programs. The cut is left to be set.
pub fn select(demuxer: &mut Demuxer, stream: &Stream) -> Result<Extras> {
    let (wanted, all) = (&stream.job.tracks, demuxer.contents().tracks);
    let mut videos: Vec<_> = all.iter().filter(|track| track.kind == Kind::Video).collect();
    if videos.is_empty() {
        let has_cover = all.iter().any(|track| track.kind == Kind::Cover);
        bail!(Permanent(if has_cover {
            "it has no video track, only cover art"
        } else {
            "it has no video track"
        }));
    }
    check_track_number("video", wanted.video, videos.len())?;
    if demuxer.format() == "hls" {
        videos.sort_by_key(|variant| std::cmp::Reverse(variant.size()));
    }
    if videos.len() > 1 && stream.info.get().is_none() {
        let (chosen, count) = (wanted.video, videos.len());
        stream.observer.notice(&format!(
            "video track {chosen} of {count} is filtered, and the rest left out; --video-track chooses"
        ));
    }
    let video = videos[wanted.video].clone();
    demuxer.keep_program_of(video.index);

    Ok(Extras { video, ..others(demuxer.contents(), stream)? })
}

/// Chooses among the tracks that are not video.
pub fn others(mut contents: Contents, stream: &Stream) -> Result<Extras> {
    let wanted = &stream.job.tracks;
    let of_kind = |kind| contents.tracks.iter().filter(move |it| it.kind == kind).enumerate();
    let audio: Vec<_> = of_kind(Kind::Audio).collect();
    let mut chosen = Vec::new();
    // Of several inputs, some may be silent.
    let is_chosen = |_: &_| !audio.is_empty() || stream.job.inputs.len() == 1;
    for number in wanted.audio.clone().filter(is_chosen).unwrap_or((0..audio.len()).collect()) {
        check_track_number("audio", number, audio.len())?;
        chosen.push(audio[number]);
    }
    chosen.extend(of_kind(Kind::Subtitle).filter(|_| wanted.subtitles));
    if of_kind(Kind::Cover).next().is_some() && stream.job.filtering.hides() {
        stream
            .observer
            .notice("the cover picture is left out, as it may show what the chain hides");
    } else {
        chosen.extend(of_kind(Kind::Cover));
    }
    chosen.extend([Kind::Attachment, Kind::Data].into_iter().flat_map(of_kind));
    let (numbers, tracks): (_, Vec<Track>) =
        chosen.into_iter().map(|(number, it)| (number, it.clone())).unzip();
    contents.tracks = tracks;
    Ok(Extras { contents, numbers, ..Extras::default() })
}

/// The chain that crops a track's frames and turns them upright, if they need it.
pub fn orientation(video: &Track, matrix: Option<[i32; 4]>, stream: &Stream) -> Option<String> {
    let crop = video.cropping().map(|[top, bottom, left, right]| {
        format!("crop=iw-{left}-{right}:ih-{top}-{bottom}:{left}:{top}")
    });
    // The entries have 16 bits of fraction, and a quarter turn may leave a rounding error.
    let turn = match matrix.map(|matrix| matrix.map(|entry| (entry / 256).signum())) {
        None | Some([1, 0, 0, 1]) => None,
        Some([0, 1, -1, 0]) => Some("transpose=clock"),
        Some([-1, 0, 0, -1]) => Some("hflip,vflip"),
        Some([0, -1, 1, 0]) => Some("transpose=cclock"),
        Some([-1, 0, 0, 1]) => Some("hflip"),
        Some([1, 0, 0, -1]) => Some("vflip"),
        Some([0, 1, 1, 0]) => Some("transpose=cclock_flip"),
        Some([0, -1, -1, 0]) => Some("transpose=clock_flip"),
        Some(_) => {
            stream.observer.notice("the rotation is left out, since it is not by a right angle");
            None
        }
    };
    let filters: Vec<_> = crop.as_deref().into_iter().chain(turn).collect();
    Some(filters.join(",")).filter(|chain| !chain.is_empty())
}
