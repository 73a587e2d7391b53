//! One of the input's tracks, and what its first packets have shown of it.

use std::fmt;

use super::timeline::running_time;
use crate::job::encode::TrackKind;
use crate::job::time::Nanos;

/// How many of a track's first packets are timed.
pub const SAMPLED_PACKETS: usize = 120;

#[derive(Clone)]
pub struct Track {
    /// The queue that holds the track's packets.
    pub queue: gst::Element,
    pub caps: Option<gst::Caps>,
    pub stream_id: Option<String>,
    pub tags: gst::TagList,
    pub segment: gst::FormattedSegment<gst::ClockTime>,
    pub packets: usize,
    /// The packets that are due to be shown, and not only decoded.
    pub shown_packets: u64,
    /// The running times at which the first packets are shown, where they say.
    pub shown_at: Vec<Nanos>,
    /// The same for decoding, or else for showing.
    pub decoded_at: Vec<Nanos>,
    pub first_duration: Option<gst::ClockTime>,
    /// The running time at which the latest packet ends.
    pub reached: Nanos,
    pub is_over: bool,
}

impl Track {
    pub fn new(queue: gst::Element, caps: Option<gst::Caps>) -> Self {
        Self {
            queue,
            caps,
            stream_id: None,
            tags: gst::TagList::new(),
            segment: gst::FormattedSegment::new(),
            packets: 0,
            shown_packets: 0,
            shown_at: Vec::new(),
            decoded_at: Vec::new(),
            first_duration: None,
            reached: 0,
            is_over: false,
        }
    }

    pub fn note_event(&mut self, event: &gst::Event) {
        match event.view() {
            gst::EventView::Caps(caps) if self.packets == 0 => self.caps = Some(caps.caps_owned()),
            gst::EventView::Segment(segment) => {
                self.segment = segment.segment().downcast_ref().cloned().unwrap_or_default();
            }
            gst::EventView::Tag(tag) => {
                self.tags.make_mut().insert(tag.tag(), gst::TagMergeMode::Keep);
            }
            gst::EventView::FlushStop(_) => self.reached = 0,
            gst::EventView::Eos(_) => self.is_over = true,
            _ => {}
        }
    }

    pub fn note_packet(&mut self, packet: &gst::BufferRef) {
        let shown = running_time(&self.segment, packet.pts());
        let decoded = running_time(&self.segment, packet.dts()).or(shown);
        self.packets += 1;
        let is_hidden =
            packet.pts().is_some_and(|time| self.segment.to_running_time(time).is_none())
                || packet.pts().is_some_and(|time| Some(time) == self.segment.stop())
                || packet.flags().contains(gst::BufferFlags::HEADER)
                    && packet.pts().is_none()
                    && packet.dts().is_none()
                || packet.size() == 0;
        self.shown_packets += u64::from(!is_hidden);
        if self.packets <= SAMPLED_PACKETS {
            self.shown_at.extend(shown);
            self.decoded_at.extend(decoded);
            self.first_duration = self.first_duration.or(packet.duration());
        }
        let duration = packet.duration().map_or(0, |it| it.nseconds() as Nanos);
        self.reached = self.reached.max(shown.or(decoded).map_or(0, |time| time + duration));
    }

    pub fn structure(&self) -> Option<&gst::StructureRef> {
        self.caps.as_ref()?.structure(0)
    }

    pub fn field<T: for<'a> gst::glib::value::FromValue<'a>>(&self, name: &str) -> Option<T> {
        self.structure()?.get(name).ok()
    }

    pub fn media_type(&self) -> &str {
        self.structure().map_or("", |structure| structure.name())
    }

    /// `None` for data, such as a phone's sensor readings.
    pub fn kind(&self) -> Option<TrackKind> {
        let is_one_of =
            |starts: &str| starts.split(' ').any(|it| self.media_type().starts_with(it));
        let subtitles = "text/ subtitle/ subpicture/ closedcaption/ application/x-ssa \
                         application/x-ass application/x-usf application/x-subtitle \
                         application/x-teletext application/ttml";
        [
            ("video/ image/", TrackKind::Video),
            ("audio/", TrackKind::Audio),
            (subtitles, TrackKind::Subtitle),
        ]
        .into_iter()
        .find_map(|(starts, kind)| is_one_of(starts).then_some(kind))
    }

    /// Whether each packet should give a frame. It may hold one field, or a hidden VP8 frame.
    pub fn has_a_frame_a_packet(&self) -> bool {
        let text = |name| self.field::<String>(name);
        self.media_type() != "video/x-vp8"
            && text("coded-picture-structure").is_none_or(|it| it == "frame")
            && text("interlace-mode").is_none_or(|it| it == "progressive")
    }

    /// When the first packet is shown. An edit list may put that before 0.
    pub fn begins(&self) -> Option<Nanos> {
        self.shown_at.iter().min().copied()
    }

    /// The usual time from one packet to the next.
    pub fn interval(&self) -> Option<Nanos> {
        let mut times = self.decoded_at.clone();
        times.sort_unstable();
        let mut steps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
        steps.sort_unstable();
        let median = *steps.get(steps.len() / 2).filter(|&&step| step > 0)?;
        // Times that a container has rounded scatter about the true step.
        steps.retain(|step| (step - median).abs() <= median / 4);
        Some(steps.iter().sum::<Nanos>() / steps.len() as Nanos)
    }
}

pub fn codec_name(caps: &gst::Caps) -> String {
    let mut caps = caps.clone();
    if caps.is_empty() || caps.is_any() {
        return "unknown".into();
    }
    caps.fixate();
    gst_pbutils::pb_utils_get_codec_description(&caps).into()
}

impl fmt::Display for Track {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.caps.as_ref().map(codec_name).unwrap_or_default())?;
        match self.tags.get::<gst::tags::LanguageCode>() {
            Some(language) => write!(f, ", {}", language.get()),
            None => Ok(()),
        }
    }
}
