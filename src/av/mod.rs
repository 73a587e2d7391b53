//! FFmpeg's libraries, from 4.4 on, behind plain data. All times are in nanoseconds.
//!
//! Each `unsafe` block here uses objects that FFmpeg made, while the wrapper that owns them lives.

mod audio;
mod colour;
mod cuda;
mod demuxer;
mod frame_store;
mod hardware;
mod http;
mod log;
mod muxer;
mod packet;
mod pixels;
mod subtitles;
mod track;
mod video_decoder;
mod video_encoder;

use std::ffi::{CStr, CString, c_char, c_int};

use anyhow::Result;
use ffmpeg::{Dictionary, Rational, Rescale, ffi};

pub use self::audio::{AudioMixer, AudioTarget, AudioTranscoder, Mixed, check_audio_filters};
pub use self::demuxer::Demuxer;
pub use self::frame_store::FrameStore;
pub use self::hardware::Hardware;
pub use self::http::Http;
pub use self::muxer::{Muxer, can_hold, is_known_extension};
pub use self::packet::{Packet, SideData};
pub use self::subtitles::SubtitleDecoder;
pub use self::track::{Chapter, Contents, Kind, Tags, Track, encoders_codec, shift_timecode};
pub use self::video_decoder::{Decoded, Findings, Threading, VideoDecoder};
pub use self::video_encoder::VideoEncoder;
pub use ffmpeg::Error;
pub use ffmpeg::format::context::StreamIo as Io;

/// A time that may lie before the start of its timeline.
pub type Nanos = i64;

pub const SECOND: Nanos = 1_000_000_000;

const NANOSECONDS: Rational = Rational(1, SECOND as i32);

/// Options for FFmpeg, by name.
pub type Options = Vec<(&'static str, String)>;

pub fn init() -> Result<()> {
    ffmpeg::init()?;
    ffmpeg::format::network::init();
    log::capture();
    Ok(())
}

fn check(status: c_int) -> Result<c_int, Error> {
    if status < 0 { Err(status.into()) } else { Ok(status) }
}

fn to_nanos(time: i64, base: Rational) -> Option<Nanos> {
    // Rescaling gives the same value as a missing time if it overflows.
    const MAX: Nanos = Nanos::MAX / 4;
    let nanos = (time != ffi::AV_NOPTS_VALUE).then(|| time.rescale(base, NANOSECONDS));
    nanos.filter(|nanos| (-MAX..MAX).contains(nanos))
}

fn fraction(ratio: impl Into<Rational>) -> Option<gst::Fraction> {
    let Rational(numer, denom) = ratio.into();
    (numer > 0 && denom > 0).then(|| gst::Fraction::new(numer, denom))
}

fn rational(fraction: gst::Fraction) -> Rational {
    Rational(fraction.numer(), fraction.denom())
}

fn dictionary(pairs: &[(impl AsRef<str>, String)]) -> Dictionary<'static> {
    let mut dictionary = Dictionary::new();
    pairs.iter().for_each(|(key, value)| dictionary.set(key.as_ref(), value));
    dictionary
}

/// Text from a C string, which may be null.
unsafe fn text(pointer: *const c_char) -> String {
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    text.unwrap_or_default().to_string_lossy().into_owned()
}

/// A C array, which may be null if it is empty.
unsafe fn array<'a, T>(pointer: *const T, length: impl TryInto<usize>) -> &'a [T] {
    let length = length.try_into().unwrap_or(0);
    if pointer.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(pointer, length) } }
}

/// Copies bytes into FFmpeg's memory, with the padding that its parsers read past the end.
fn padded_copy(bytes: &[u8]) -> *mut u8 {
    let size = bytes.len() + ffi::AV_INPUT_BUFFER_PADDING_SIZE as usize;
    let copy = unsafe { ffi::av_mallocz(size) }.cast::<u8>();
    assert!(!copy.is_null(), "out of memory");
    unsafe { copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    copy
}

fn c_string(bytes: impl Into<Vec<u8>>) -> CString {
    CString::new(bytes).unwrap_or_default()
}

/// Sends a packet, or the end, to a decoder. Returns the frames that it gives, and counts in
/// `errors` the packets that it could not decode.
fn decode<F: From<ffmpeg::Frame>>(
    decoder: &mut ffmpeg::decoder::Opened,
    packet: Option<&Packet>,
    errors: &mut u64,
) -> Vec<F> {
    /// A decoder with a thread for each frame may have this many errors to report in a row.
    const MAX_ERRORS_IN_A_ROW: u64 = 64;
    let sent = match packet {
        Some(packet) => decoder.send_packet(&packet.to_av(NANOSECONDS)),
        None => decoder.send_eof(),
    };
    *errors += u64::from(sent.is_err());
    let (mut frames, limit) = (Vec::new(), *errors + MAX_ERRORS_IN_A_ROW);
    while *errors < limit {
        let mut frame = unsafe { ffmpeg::Frame::empty() };
        match decoder.receive_frame(&mut frame) {
            Ok(()) => frames.push(frame.into()),
            Err(Error::Eof | Error::Other { errno: libc::EAGAIN }) => break,
            Err(_) => *errors += 1,
        }
    }
    frames
}

/// Sends a frame, or the end, to an encoder, and returns the packets that it gives.
fn encode(
    encoder: &mut ffmpeg::encoder::Encoder,
    frame: Option<&ffmpeg::Frame>,
) -> Result<Vec<Packet>> {
    log::explained(|| match frame {
        Some(frame) => encoder.send_frame(frame),
        None => encoder.send_eof(),
    })?;
    let mut packets = Vec::new();
    loop {
        let mut packet = ffmpeg::Packet::empty();
        match encoder.receive_packet(&mut packet) {
            Ok(()) => packets.push(Packet::from_av(&packet, encoder.time_base())),
            Err(Error::Eof | Error::Other { errno: libc::EAGAIN }) => return Ok(packets),
            Err(error) => return Err(error.into()),
        }
    }
}
