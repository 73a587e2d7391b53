//! How an audio or subtitle track gets into a container: copied, converted, or not at all.

use anyhow::{Context, Result, bail};

use super::timeline::Placing;
use super::track::Track;
use super::{decode, subtitles};
use crate::job::encode::{Container, TrackKind};
use crate::job::time::{Nanos, SECOND, nanos};
use crate::job::{fitting, parts};

/// The samples by which the AAC encoder delays its input.
const AAC_DELAY: Nanos = 1024;

const AAC_RATES: [i32; 12] =
    [8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 64000, 88200, 96000];

/// The usual speakers for 3 to 8 channels. Given others, such as 5.1 with side speakers, the Opus
/// encoder falls back to mono, and few players take what the AAC encoder writes.
const SURROUND_LAYOUTS: [u64; 6] = [0x7, 0x33, 0x37, 0x3f, 0xd0f, 0xc3f];

pub struct Carriage {
    /// The elements between the track's queue and the muxer's.
    pub row: Vec<gst::Element>,
    /// The new format's name; `None` for a copy.
    pub converted_to: Option<&'static str>,
    /// Without its shift, which depends on the other tracks.
    pub placing: Placing,
}

/// The error says why the track cannot be carried. `zero` is the running time of the start.
pub fn carry(
    track: &Track,
    kind: TrackKind,
    container: Container,

    zero: Nanos,
) -> Result<Carriage> {
    let accepted = container.accepted(kind);
    match kind {
        TrackKind::Audio => audio(track, container, &accepted, zero),
        _ => text(track, container, &accepted),
    }
}

fn audio(
    track: &Track,
    container: Container,
    accepted: &gst::Caps,
    zero: Nanos,
) -> Result<Carriage> {
    let is_expected = !track.is_over && track.field::<i32>("rate").is_some();
    let Some(caps) = track.caps.as_ref().filter(|_| track.packets > 0 || is_expected) else {
        bail!(if track.is_over { "it is empty" } else { "it is empty, or begins far too late" })
    };
    let is_aac = track.media_type() == "audio/mpeg" && track.field::<i32>("mpegversion") != Some(1);
    let row = if is_aac && track.field::<String>("stream-format").as_deref() != Some("loas") {
        let fits = container != Container::WebM;
        fits.then(|| reframed_aac(caps, accepted)).transpose()?
    } else {
        caps.is_subset(accepted).then(Vec::new)
    };
    let Some(row) = row else { return converted_audio(track, container) };
    let hidden = track.begins().map_or(0, |begins| zero - begins);
    let packet = track.first_duration.map_or(0, nanos);
    let lead =
        if container.has_edit_lists() && hidden < SECOND / 2 { hidden } else { hidden.min(packet) };
    let lead = if zero > 0 && !container.has_edit_lists() { 0 } else { lead.max(0) };
    Ok(Carriage { row, converted_to: None, placing: Placing { lead, ..Placing::default() } })
}

/// A transport stream labels its AAC as MPEG-2, which the MP4 muxer refuses for the label alone.
fn reframed_aac(caps: &gst::Caps, accepted: &gst::Caps) -> Result<Vec<gst::Element>> {
    if caps.is_subset(accepted) {
        return Ok(Vec::new());
    }
    let as_mpeg4 = |caps: &mut gst::Caps| caps.make_mut().set("mpegversion", 4);
    let relabel = fitting::passage(|pad| parts::edit_caps(pad, as_mpeg4))?;
    Ok(vec![relabel, parts::make("aacparse")?])
}

fn converted_audio(track: &Track, container: Container) -> Result<Carriage> {
    let is_opus = container == Container::WebM;
    let channels =
        track.field::<i32>("channels").map(|it| it.clamp(1, if is_opus { 8 } else { 6 }));
    let bitrate = (64_000 * channels.unwrap_or(2)).max(96_000).to_string();
    let rate =
        track.field("rate").filter(|rate| AAC_RATES.contains(rate) && !is_opus).unwrap_or(48_000);
    let layout = channels.and_then(|count| SURROUND_LAYOUTS.get(usize::try_from(count - 3).ok()?));
    let wanted = gst::Caps::builder("audio/x-raw")
        .field("rate", rate)
        .field_if_some("channels", channels)
        .field_if_some("channel-mask", layout.copied().map(gst::Bitmask))
        .build();
    let mut row = Vec::from_iter(decode::decoder_for(track, false)?);
    row.extend([
        parts::make("audioconvert")?,
        parts::make("audioresample")?,
        parts::caps_filter(&wanted)?,
        parts::make_with(if is_opus { "opusenc" } else { "avenc_aac" }, &[("bitrate", &bitrate)])?,
    ]);
    let delay = if is_opus { 0 } else { AAC_DELAY * SECOND / Nanos::from(rate) };
    let placing = Placing { delay, lead: delay, ..Placing::default() };
    Ok(Carriage { row, converted_to: Some(if is_opus { "Opus" } else { "AAC" }), placing })
}

fn text(track: &Track, container: Container, accepted: &gst::Caps) -> Result<Carriage> {
    let caps = track.caps.as_ref().context("it is empty")?;
    let placing = Placing { is_clipped: true, ..Placing::default() };
    let is_styled = matches!(track.media_type(), "application/x-ssa" | "application/x-ass");
    let is_text = is_styled || track.media_type() == "text/x-raw";
    // WebM's muxer offers Matroska's subtitles, which no WebM player reads.
    let is_held = |caps: &gst::Caps| container != Container::WebM && caps.is_subset(accepted);
    let is_copied = is_held(caps) && track.media_type() != "application/x-subtitle-unknown";
    let is_convertible = is_text && is_held(&subtitles::plain_caps());
    if !is_copied && !is_convertible {
        bail!("it cannot be written to {}", container.name());
    }
    let (mut row, is_subrip) = (Vec::new(), container == Container::Matroska);
    if !is_copied {
        row.push(fitting::passage(|pad| subtitles::unmark(pad, is_styled, is_subrip))?);
    }
    if container.has_edit_lists() {
        row.push(fitting::passage(subtitles::fill_pauses)?);
    }
    let converted_to = (!is_copied && !is_subrip).then_some("plain text");
    Ok(Carriage { row, converted_to, placing })
}
