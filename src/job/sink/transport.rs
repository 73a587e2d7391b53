//! Sending a muxer's bytes through one of GStreamer's network sinks.

use std::io::{self, Write};

use anyhow::Result;
use gst::prelude::*;
use url::Url;

use super::mux::Destination;
use crate::av;
use crate::job::address;
use crate::job::encode::Container;
use crate::job::feed::Feed;

/// Seven packets of MPEG-TS, which fit one datagram.
const DATAGRAM_BYTES: usize = 1316;

pub fn open(
    pipeline: &gst::Pipeline,
    url: &Url,
    container: Container,
    verifies_tls: bool,
) -> Result<Destination> {
    let sink = address::sink(url, verifies_tls)?;
    pipeline.add(&sink)?;
    let is_flv = container == Container::Flv;
    let caps = if is_flv { "video/x-flv" } else { "video/mpegts, systemstream=true" }.parse()?;
    let sender =
        Sender { feed: Feed::new(&sink, gst::ClockTime::ZERO)?, caps, is_flv, unsent: Vec::new() };
    Ok(Destination::Container(av::Io::from_write(sender)?, None))
}

/// Ends the sink's stream when the muxer drops it.
struct Sender {
    feed: Feed,
    caps: gst::Caps,
    is_flv: bool,
    unsent: Vec<u8>,
}

impl Sender {
    /// The length of the next message. The RTMP sink takes FLV's header, and then a tag at a time.
    fn next_length(&self) -> Option<usize> {
        const FLV_HEADER_BYTES: usize = 13;
        const TAG_FRAMING_BYTES: usize = 15;
        let length = match self.unsent.first_chunk()? {
            _ if !self.is_flv => DATAGRAM_BYTES,
            [b'F', b'L', b'V', _] => FLV_HEADER_BYTES,
            &[_, high, middle, low] => {
                u32::from_be_bytes([0, high, middle, low]) as usize + TAG_FRAMING_BYTES
            }
        };
        Some(length).filter(|&length| length <= self.unsent.len())
    }

    fn send(&mut self, length: usize) -> io::Result<()> {
        let message = gst::Buffer::from_slice(Vec::from_iter(self.unsent.drain(..length)));
        // The sink has posted the reason for a refusal.
        self.feed.push(message, &self.caps).map(drop).map_err(io::Error::other)
    }
}

impl Write for Sender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unsent.extend(bytes);
        while let Some(length) = self.next_length() {
            self.send(length)?;
        }
        Ok(bytes.len())
    }

    /// FFmpeg's wrapper calls this only when it is dropped.
    fn flush(&mut self) -> io::Result<()> {
        let sent = if self.unsent.is_empty() { Ok(()) } else { self.send(self.unsent.len()) };
        self.feed.end();
        sent
    }
}
