//! Packets of any track, as plain data.

use borsh::{BorshDeserialize, BorshSerialize};
use ffmpeg::packet::{Flags, Mut, Ref};
use ffmpeg::{Rational, Rescale, ffi};

use super::{NANOSECONDS, Nanos, array, padded_copy, to_nanos};

#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Packet {
    /// The track's index in its container.
    pub track: usize,
    pub pts: Option<Nanos>,
    pub dts: Option<Nanos>,
    pub duration: Nanos,
    pub is_key: bool,
    /// An edit list hides the packet, which is only there for the decoder.
    pub is_hidden: bool,
    pub data: Vec<u8>,
    pub side_data: Vec<SideData>,
}

/// What FFmpeg attaches to a packet or a track, in its own layout.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct SideData {
    kind: u32,
    pub(super) bytes: Vec<u8>,
}

impl SideData {
    pub(super) fn new(kind: ffi::AVPacketSideDataType, bytes: &[u8]) -> Self {
        Self { kind: kind as u32, bytes: bytes.into() }
    }

    pub(super) fn from_av(side: &ffi::AVPacketSideData) -> Self {
        Self::new(side.type_, unsafe { array(side.data, side.size) })
    }

    pub(super) fn kind(&self) -> ffi::AVPacketSideDataType {
        // The number came from this enum, in `new`.
        unsafe { std::mem::transmute::<u32, ffi::AVPacketSideDataType>(self.kind) }
    }
}

impl Packet {
    /// The codec's header that applies from this packet on, if it changes here.
    pub fn new_extradata(&self) -> Option<&SideData> {
        let kind = ffi::AVPacketSideDataType::AV_PKT_DATA_NEW_EXTRADATA;
        self.side_data.iter().find(|side| side.kind() == kind)
    }

    /// When the packet is shown, or else decoded.
    pub fn time(&self) -> Option<Nanos> {
        self.pts.or(self.dts)
    }

    pub fn shift(&mut self, offset: Nanos) {
        self.pts = self.pts.map(|pts| pts + offset);
        self.dts = self.dts.map(|dts| dts + offset);
    }

    pub(super) fn from_av(packet: &ffmpeg::Packet, base: Rational) -> Self {
        let raw = unsafe { &*packet.as_ptr() };
        let side_data = unsafe { array(raw.side_data, raw.side_data_elems) };
        Self {
            track: packet.stream(),
            pts: to_nanos(raw.pts, base),
            dts: to_nanos(raw.dts, base),
            duration: to_nanos(raw.duration, base).unwrap_or(0).max(0),
            is_key: packet.is_key(),
            is_hidden: raw.flags & ffi::AV_PKT_FLAG_DISCARD != 0,
            data: packet.data().unwrap_or_default().into(),
            side_data: side_data.iter().map(SideData::from_av).collect(),
        }
    }

    pub(super) fn to_av(&self, base: Rational) -> ffmpeg::Packet {
        let scaled = |time: Nanos| time.rescale(NANOSECONDS, base);
        let (mut packet, start) = (ffmpeg::Packet::copy(&self.data), self.time().unwrap_or(0));
        packet.set_stream(self.track);
        packet.set_pts(self.pts.map(scaled));
        packet.set_dts(self.dts.map(scaled));
        packet.set_duration(scaled(start + self.duration) - scaled(start));
        packet.set_flags(if self.is_key { Flags::KEY } else { Flags::empty() });
        let raw = packet.as_mut_ptr();
        unsafe { (*raw).flags |= if self.is_hidden { ffi::AV_PKT_FLAG_DISCARD } else { 0 } };
        for side in &self.side_data {
            let (bytes, size) = (padded_copy(&side.bytes), side.bytes.len());
            unsafe { ffi::av_packet_add_side_data(raw, side.kind(), bytes, size) };
        }
        packet
    }
}
