//! Which of the source's tags, chapters and attachments a container gets.

use anyhow::Result;

use crate::av::{self, Chapter, Contents, Kind, Tags, Track};
use crate::job::encode::Container;
use crate::job::sink::state::Sink;
use crate::job::stream::Extras;

/// The starts of the tags that describe the old file's encoding, and are untrue of the new one.
const TECHNICAL: &str = "encoder major_brand minor_version compatible_brands vendor_id duration bps \
    number_of_ _statistics_ variant_bitrate alpha_mode rotate itunsmpb software wmfsdk isvbr \
    deviceconformance id3v2_priv handler_name";

/// The tags that MP4 and MOV have a place for, in the file and in a track.
const MP4_TAGS: &str =
    "title artist album date comment genre copyright description keywords creation_time timecode";
const MP4_ONLY_TAGS: &str = "album_artist composer grouping lyrics synopsis show episode_id episode_sort \
    season_number network media_type hd_video compilation gapless_playback track disc";
const MOV_ONLY_TAGS: &str = "make model author";
const MP4_TRACK_TAGS: &str = "language title name creation_time timecode";

/// Adds all but the timed tracks to `contents`, whose first track is the video.
pub fn add(
    contents: &mut Contents,
    extras: &Extras,
    container: Container,
    sink: &Sink,
) -> Result<()> {
    let cannot = format!("it cannot be written to {}", container.name());
    let lose = |thing: &str| sink.mention_loss(&format!("{thing} is"), &cannot);
    let video = &mut contents.tracks[0];
    (video.tags, video.disposition) = (extras.video.tags.clone(), extras.video.disposition);
    video.inherit(&extras.video, |name, muxers| {
        let is_held = muxers.split(' ').any(|muxer| muxer == container.muxer());
        is_held || (lose(name), false).1
    });
    contents.tags = extras.contents.tags.clone();
    move_timecode(contents, extras, &lose);

    let mut lost = keep_tags(&mut contents.tags, container, false);
    lost.extend(
        contents.tracks.iter_mut().flat_map(|track| keep_tags(&mut track.tags, container, true)),
    );
    lost.sort();
    lost.dedup();
    if lost.iter().any(|key| is_location(key)) {
        sink.mention_loss("the location is", "it is private");
        lost.retain(|key| !is_location(key));
    }
    if !lost.is_empty() {
        lose(&format!("some metadata ({})", lost.join(", ")));
    }

    let end = extras.cut.end.unwrap_or(av::Nanos::MAX);
    let moved = |time: av::Nanos| (time - extras.cut.zero).clamp(0, end);
    let chapters = extras.contents.chapters.iter().map(|it| Chapter {
        start: moved(it.start),
        end: moved(it.end),
        tags: it.tags.clone(),
    });
    let is_shown = |(new, old): &(Chapter, &Chapter)| {
        new.start < new.end || (old.start == old.end && (1..end).contains(&new.start))
    };
    contents.chapters =
        chapters.zip(&extras.contents.chapters).filter(is_shown).map(|(new, _)| new).collect();
    if container == Container::MpegTs && !std::mem::take(&mut contents.chapters).is_empty() {
        lose("the list of chapters");
    }

    for (track, number) in extras.contents.tracks.iter().zip(&extras.numbers) {
        let name = track.tag("filename").map_or(track.codec(), Into::into);
        match (track.kind, container, &track.cover) {
            (Kind::Attachment, Container::Matroska, _) => contents.tracks.push(track.clone()),
            (Kind::Cover, Container::Matroska, Some(picture)) => {
                contents.tracks.push(attached(track, &picture.data, *number)?)
            }
            (Kind::Cover, Container::Mp4, _)
                if matches!(track.codec().as_str(), "mjpeg" | "png" | "bmp") =>
            {
                contents.tracks.push(track.clone());
            }
            (Kind::Cover, ..) => lose(&format!("the cover picture ({name})")),
            (Kind::Attachment, ..) => lose(&format!("the attachment {name}")),
            // The muxer makes a timecode's track anew.
            (Kind::Data, ..) if track.tag("timecode").is_none() => {
                sink.mention_loss(
                    &format!("data track {number} is"),
                    "it is not audio, video or subtitles",
                );
            }
            _ => {}
        }
    }
    Ok(())
}

/// In Matroska a cover is an attachment, which players know by its name.
fn attached(cover: &Track, picture: &[u8], number: usize) -> Result<Track> {
    let kind = cover.codec().replace("mjpeg", "jpeg");
    let stem = if number == 0 { "cover".into() } else { format!("cover{number}") };
    let mut track = Track::new(Kind::Attachment, &cover.codec(), picture)?;
    let name =
        cover.tag("filename").map_or(format!("{stem}.{}", kind.replace("jpeg", "jpg")), Into::into);
    track.tags = vec![("filename".into(), name), ("mimetype".into(), format!("image/{kind}"))];
    Ok(track)
}

/// Gives the video the timecode of the cut's start.
fn move_timecode(contents: &mut Contents, extras: &Extras, lose: &dyn Fn(&str)) {
    let take = |tags: &mut Tags| {
        tags.extract_if(.., |(key, _)| key.eq_ignore_ascii_case("timecode")).last()
    };
    let video = &mut contents.tracks[0];
    let Some((_, timecode)) = take(&mut video.tags).or(take(&mut contents.tags)) else { return };
    let skipped = (extras.cut.zero - extras.video.start.unwrap_or(0)).max(0);
    match video.rate.and_then(|rate| av::shift_timecode(&timecode, rate, skipped)) {
        Some(timecode) => video.tags.push(("timecode".into(), timecode)),
        None => lose("the timecode, which does not suit the frame rate,"),
    }
}

fn is_location(key: &str) -> bool {
    ["location", "gps", "xyz"].iter().any(|word| key.contains(word))
}

/// Removes the tags that are not to be written, and returns the keys of those that are a loss.
fn keep_tags(tags: &mut Tags, container: Container, is_of_track: bool) -> Vec<String> {
    let lists: &[&str] = match (container, is_of_track) {
        (Container::Mp4 | Container::Mov, true) => &[MP4_TRACK_TAGS],
        (Container::Mp4, false) => &[MP4_TAGS, MP4_ONLY_TAGS],
        (Container::Mov, false) => &[MP4_TAGS, MOV_ONLY_TAGS],
        (Container::MpegTs, true) => &["language"],
        (Container::MpegTs, false) => &["title"],
        _ => &[],
    };
    let mut lost = Vec::new();
    tags.retain(|(key, _)| {
        let key = key.to_lowercase();
        let is_listed = lists.iter().flat_map(|list| list.split_whitespace()).any(|it| it == key);
        let is_held = (lists.is_empty() || is_listed) && !is_location(&key);
        let is_technical = TECHNICAL.split_whitespace().any(|start| key.starts_with(start));
        lost.extend((!is_held && !is_technical).then_some(key));
        is_held && !is_technical
    });
    lost
}
