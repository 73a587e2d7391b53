//! Containers, their muxers and the video codecs that they hold.

use anyhow::{Context, Result};
use gst::prelude::*;

use super::{Codec, Pace};
use crate::job::parts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Mp4,
    Mov,
    Matroska,
    WebM,
    MpegTs,
    Flv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrackKind {
    Video,
    Audio,
    Subtitle,
}

impl TrackKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Video => "video",
            Self::Audio => "audio",
            Self::Subtitle => "subtitle",
        }
    }
}

impl Container {
    pub fn has_edit_lists(self) -> bool {
        matches!(self, Self::Mp4 | Self::Mov)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Mp4 => "MP4",
            Self::Mov => "MOV",
            Self::Matroska => "Matroska",
            Self::WebM => "WebM",
            Self::MpegTs => "MPEG-TS",
            Self::Flv => "FLV",
        }
    }

    /// The default for 8 bits comes first.
    pub fn codecs(self) -> &'static [Codec] {
        match self {
            Self::Mp4 | Self::Matroska => &[Codec::H264, Codec::Hevc, Codec::Vp9, Codec::Av1],
            Self::Mov | Self::MpegTs => &[Codec::H264, Codec::Hevc],
            Self::WebM => &[Codec::Vp9, Codec::Av1],
            Self::Flv => &[Codec::H264],
        }
    }

    fn factory(self) -> &'static str {
        match self {
            Self::Mp4 => "mp4mux",
            Self::Mov => "qtmux",
            Self::Matroska => "matroskamux",
            Self::WebM => "webmmux",
            Self::MpegTs => "mpegtsmux",
            Self::Flv => "flvmux",
        }
    }

    /// The formats that the muxer takes for a kind of track.
    pub fn accepted(self, kind: TrackKind) -> gst::Caps {
        // Not from an element: webmmux's templates are floating, and a look would free them.
        let templates =
            gst::ElementFactory::find(self.factory()).map(|it| it.static_pad_templates());
        let template = templates
            .into_iter()
            .flatten()
            .find(|it| it.name_template() == self.pad_template(kind));
        template.map_or_else(gst::Caps::new_empty, |template| template.caps())
    }

    /// A live muxer writes as it goes, so that what it has written plays without an ending.
    pub fn muxer(self, pace: Pace) -> Result<gst::Element> {
        let properties: &[_] = match (self, pace) {
            (Self::Mp4 | Self::Mov, Pace::Live) => &[("fragment-duration", "500")],
            // The default of 1800 would round an edit list to half a millisecond.
            (Self::Mp4 | Self::Mov, Pace::File) => &[("movie-timescale", "90000")],
            (Self::MpegTs, Pace::Live) => &[("alignment", "7")],
            (Self::Flv, _) => &[("streamable", "true")],
            _ => &[],
        };
        parts::make_with(self.factory(), properties)
    }

    /// The name of the muxer's pad template for a kind of track.
    pub fn pad_template(self, kind: TrackKind) -> &'static str {
        match (self, kind) {
            (Self::MpegTs, _) => "sink_%d",
            (Self::Flv, TrackKind::Video) => "video",
            (Self::Flv, _) => "audio",
            (_, TrackKind::Video) => "video_%u",
            (_, TrackKind::Audio) => "audio_%u",
            (_, TrackKind::Subtitle) => "subtitle_%u",
        }
    }

    /// Asks this container's muxer for a new track.
    pub fn request_pad(self, muxer: &gst::Element, kind: TrackKind) -> Result<gst::Pad> {
        let pad = muxer.request_pad_simple(self.pad_template(kind));
        pad.with_context(|| format!("the {} muxer takes no further track", self.name()))
    }
}
