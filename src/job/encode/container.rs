//! Containers: their muxers, and what they hold.

use super::{Codec, Pace};
use crate::av;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Mp4,
    Mov,
    Matroska,
    WebM,
    MpegTs,
    Flv,
    /// No container, but what the RTSP server can put in packets.
    Rtp,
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
            Self::Rtp => "RTSP",
        }
    }

    /// FFmpeg's name for the muxer.
    pub fn muxer(self) -> String {
        self.name().to_lowercase().replace('-', "")
    }

    /// The default for 8 bits comes first.
    pub fn codecs(self) -> &'static [Codec] {
        use Codec::*;
        match self {
            Self::Mp4 => &[H264, Hevc, Vp9, Av1],
            Self::Mov => &[H264, Hevc, Prores, Dnxhr],
            Self::Matroska => &[H264, Hevc, Vp9, Av1, Prores, Dnxhr, Ffv1],
            Self::WebM => &[Vp9, Av1],
            Self::MpegTs | Self::Rtp => &[H264, Hevc],
            Self::Flv => &[H264],
        }
    }

    /// Whether a track with FFmpeg's name for its codec can be written as it is.
    pub fn holds(self, codec: &str) -> bool {
        let listed = match self {
            Self::MpegTs => {
                "h264 hevc mpeg1video mpeg2video mpeg4 aac aac_latm ac3 eac3 dts mp2 mp3 opus \
                 dvb_subtitle dvb_teletext"
            }
            Self::Flv => "h264 flv1 aac mp3",
            Self::Rtp => "h264 hevc aac opus",
            // FFmpeg's answer for these says what its tables can name, not what it can write.
            Self::WebM => "vp8 vp9 av1 opus vorbis webvtt",
            Self::Mov if matches!(codec, "vp8" | "vp9" | "av1" | "flac" | "opus" | "vorbis") => "",
            _ if codec == "aac_latm" => "",
            _ => return av::can_hold(&self.muxer(), codec),
        };
        listed.split_whitespace().any(|name| name == codec)
    }

    /// Whether audio is copied without being asked for, which it is if the usual players take it.
    pub fn suits_audio(self, codec: &str) -> bool {
        let is_common = match self {
            Self::Mp4 | Self::Mov if codec.starts_with("pcm_") => self == Self::Mov,
            Self::Mp4 | Self::Mov => {
                matches!(codec, "aac" | "ac3" | "alac" | "mp2" | "mp3" | "opus")
            }
            Self::MpegTs => codec != "eac3",
            _ => true,
        };
        is_common && self.holds(codec)
    }

    /// A live muxer writes as it goes, so that what it has written plays without an ending.
    pub fn options(self, pace: Pace, is_seekable: bool) -> av::Options {
        const FRAGMENTS: (&str, &str) =
            ("movflags", "empty_moov+delay_moov+default_base_moof+write_colr");
        let own: &[_] = match (self, pace) {
            (Self::Mp4 | Self::Mov, Pace::File) if is_seekable => {
                // The default of 1000 would round an edit list to a millisecond.
                &[("movflags", "faststart+write_colr"), ("movie_timescale", "90000")]
            }
            (Self::Mp4 | Self::Mov, _) => &[FRAGMENTS, ("frag_duration", "500000")],
            (Self::Matroska | Self::WebM, Pace::Live) => &[("cluster_time_limit", "500")],
            (Self::MpegTs, Pace::File) => &[("max_delay", "700000")],
            (Self::MpegTs, Pace::Live) => &[("max_delay", "100000")],
            (Self::Flv, _) => &[("flvflags", "no_duration_filesize")],
            _ => &[],
        };
        let common = [
            // Without this, MP4 gets no projection, and before FFmpeg 6 no FLAC.
            ("strict", "experimental"),
            ("default_mode", "passthrough"),
            // A track with a pause, such as subtitles, holds up the others for this long at most.
            ("max_interleave_delta", "3000000"),
        ];
        own.iter().chain(&common).map(|&(name, value)| (name, value.into())).collect()
    }
}
