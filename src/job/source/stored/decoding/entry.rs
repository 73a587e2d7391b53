//! Entry points: the key frames from which a new decoder gives exactly what the old one would have.
//!
//! A container's flag is not enough. It is also set on pictures that only begin a gradual refresh,
//! and on every picture of an MP4 without a table of key frames.

use crate::av::{Packet, SideData, Track};
use crate::job::time::Nanos;

/// H.264 allows this many parameter sets at once, and HEVC fewer.
const MAX_PARAMETER_SETS: usize = 288;

pub struct Entry {
    /// The key frame, with the parameter sets that came before it.
    pub packet: Packet,
    /// Whether pictures may follow that are shown before it, and need earlier ones.
    pub is_open: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Codec {
    H264,
    Hevc,
    Vp9,
    Av1,
}

/// It must be shown every packet of a track, in order.
#[derive(Clone)]
pub struct EntryPoints {
    /// `None` if the track has no entry point that can be trusted.
    codec: Option<Codec>,
    /// The bytes of each NAL unit's length, or `None` where start codes part the units.
    length_size: Option<usize>,
    /// Those from within the stream, in the order in which each last came.
    parameter_sets: Vec<Vec<u8>>,
    extradata: Option<SideData>,
    /// The highest time so far.
    reached: Option<Nanos>,
    /// Whether the packets' times are known to be those at which their frames are shown. A bare
    /// stream with B-frames that was put into a container has them in the order of decoding.
    has_true_times: bool,
}

impl EntryPoints {
    pub fn new(track: &Track) -> Self {
        let (codec, length_at) = match track.codec().as_str() {
            // How 4:4:4 is decoded depends on the encoder's version, which only the first frame has.
            "h264" if !track.pixel_format().contains("444") => (Some(Codec::H264), 4),
            "hevc" => (Some(Codec::Hevc), 21),
            "vp9" if track.tag("alpha_mode").is_none() => (Some(Codec::Vp9), 0),
            "av1" => (Some(Codec::Av1), 0),
            _ => (None, 0),
        };
        // MP4's configuration record starts with its version, and a byte stream with zeros.
        let record = Some(track.extradata()).filter(|header| header.first() == Some(&1));
        let length_size = record.and_then(|it| it.get(length_at)).map(|it| usize::from(it & 3) + 1);
        Self {
            codec,
            length_size,
            parameter_sets: Vec::new(),
            extradata: None,
            reached: None,
            has_true_times: !track.may_reorder(),
        }
    }

    pub fn may_come(&self) -> bool {
        self.codec.is_some()
    }

    pub fn inspect(&mut self, packet: &Packet) -> Option<Entry> {
        // A decoder guesses a missing time from the packets before it.
        self.codec.take_if(|_| packet.pts.is_none());
        if let Some(extradata) = packet.new_extradata() {
            (self.extradata, self.parameter_sets) = (Some(extradata.clone()), Vec::new());
        }
        let is_open = match self.codec? {
            Codec::Vp9 => is_vp9_key_frame(&packet.data).then_some(false),
            Codec::Av1 => has_sequence_header(&packet.data).then_some(false),
            codec => self.inspect_units(codec, &packet.data),
        };
        self.has_true_times |= packet.pts < self.reached;
        let is_in_order =
            self.reached.is_none() || (self.has_true_times && packet.pts > self.reached);
        self.reached = self.reached.max(packet.pts);
        let is_open = is_open.filter(|_| packet.is_key && is_in_order)?;
        let mut entry = Packet { data: Vec::new(), ..packet.clone() };
        for set in &self.parameter_sets {
            match self.length_size {
                Some(size) => entry.data.extend(&(set.len() as u32).to_be_bytes()[4 - size..]),
                None => entry.data.extend([0, 0, 0, 1]),
            }
            entry.data.extend(set);
        }
        entry.data.extend(&packet.data);
        entry.side_data.extend(self.extradata.clone().filter(|_| packet.new_extradata().is_none()));
        Some(Entry { packet: entry, is_open })
    }

    /// Reads up to the first slice. Returns whether its entry point is open, if it is one.
    fn inspect_units(&mut self, codec: Codec, data: &[u8]) -> Option<bool> {
        let mut recovers = false;
        for (start, unit) in units(data, self.length_size) {
            let kind = if codec == Codec::Hevc { start >> 1 & 63 } else { start & 31 };
            match (codec, kind) {
                (Codec::H264, 5) | (Codec::Hevc, 19 | 20) => return Some(false),
                (Codec::Hevc, 21) => return Some(true),
                (Codec::H264, 1..=4) | (Codec::Hevc, ..32) => return recovers.then_some(true),
                (Codec::H264, 6) => recovers |= is_exact_recovery_point(unit()),
                (Codec::H264, 7 | 8) | (Codec::Hevc, 32..=34) => self.remember(unit()),
                _ => {}
            }
        }
        None
    }

    fn remember(&mut self, set: &[u8]) {
        self.parameter_sets.retain(|known| known != set);
        self.parameter_sets.push(set.to_vec());
        if self.parameter_sets.len() > MAX_PARAMETER_SETS {
            self.parameter_sets.remove(0);
        }
    }
}

/// Each NAL unit's first byte, and a function that gives all of it. A slice's end is never sought.
fn units<'a>(
    data: &'a [u8],
    length_size: Option<usize>,
) -> impl Iterator<Item = (u8, impl Fn() -> &'a [u8])> {
    let start_code = |bytes: &[u8]| bytes.windows(3).position(|it| it == [0, 0, 1]);
    let mut rest = data;
    std::iter::from_fn(move || {
        let unit;
        if let Some(size) = length_size {
            let (length, after) = rest.split_at_checked(size)?;
            let length = length.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
            (unit, rest) = after.split_at_checked(length)?;
        } else {
            rest = &rest[start_code(rest)? + 3..];
            unit = rest;
        }
        let end = move || length_size.map_or_else(|| start_code(unit), |_| None);
        Some((*unit.first()?, move || &unit[..end().unwrap_or(unit.len())]))
    })
}

/// Whether an SEI unit of H.264 promises exact pictures from this one on.
fn is_exact_recovery_point(unit: &[u8]) -> bool {
    const RECOVERY_POINT: usize = 6;
    /// `recovery_frame_cnt` is 0, and `exact_match_flag` is set.
    const AT_ONCE_AND_EXACT: u8 = 0b1100_0000;
    let is_escape = |at: usize| unit[..=at].ends_with(&[0, 0, 3]);
    let mut bytes = (1..unit.len()).filter(|&at| !is_escape(at)).map(|at| unit[at]);
    let number = |bytes: &mut dyn Iterator<Item = u8>| {
        let mut sum = 0;
        bytes.inspect(|&byte| sum += usize::from(byte)).find(|&byte| byte != 255).map(|_| sum)
    };
    while let Some((kind, size)) = number(&mut bytes).zip(number(&mut bytes)) {
        if kind == RECOVERY_POINT {
            return bytes.next().is_some_and(|first| first >= AT_ONCE_AND_EXACT);
        }
        bytes.by_ref().take(size).for_each(drop);
    }
    false
}

/// After the marker and the profile come `show_existing_frame` and `frame_type`, which are 0.
fn is_vp9_key_frame(data: &[u8]) -> bool {
    data.first()
        .is_some_and(|&first| first & if first >> 4 == 0b1011 { 0b0110 } else { 0b1100 } == 0)
}

/// It is the first unit, but for a temporal delimiter.
fn has_sequence_header(data: &[u8]) -> bool {
    data.strip_prefix(&[0x12, 0]).unwrap_or(data).first().is_some_and(|header| header >> 3 == 1)
}
