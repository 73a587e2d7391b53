//! Where a source's audio and other packets go.

use std::sync::Arc;

use anyhow::Result;

use super::element::Outlet;
use crate::av::Packet;
use crate::job::Input;
use crate::job::backlog::Overflow;
use crate::job::sink::Sinks;
use crate::job::sound::Spools;
use crate::job::stream::Stream;

/// Live sound waits for the graph's next frame, which may never come. This is several minutes of it.
const MAX_LIVE_PACKETS: usize = 16384;

pub enum Audience {
    /// The job's only source feeds the sinks itself, and sets their pace.
    Sinks(Sinks),
    /// The packets wait for each output's relay. A live source's are its decoded audio.
    Relays(Vec<Spools>),
    /// The source is a `clsource`'s, in someone else's pipeline.
    Element(Arc<Outlet>),
}

impl Audience {
    pub fn wants_decoded_audio(&self, stream: &Stream) -> bool {
        match self {
            Self::Sinks(sinks) => sinks.want_audio(),
            Self::Relays(_) => !stream.is_stored(),
            Self::Element(_) => true,
        }
    }

    /// What a stored source is to do when the graph is behind.
    pub fn overflow(&self) -> Overflow {
        if let Self::Sinks(sinks) = self { sinks.overflow_of_source() } else { Overflow::Wait }
    }

    /// Tells that a live connection has given its first frame, or has been lost after that.
    pub fn note_connection(&self, input: &Input, is_connected: bool) {
        if let Self::Element(outlet) = self {
            outlet.note_connection(input, is_connected);
        }
    }

    pub fn offer_audio(&self, samples: &Packet) {
        match self {
            Self::Sinks(sinks) => sinks.offer_audio(samples),
            Self::Element(outlet) => outlet.offer_audio(samples),
            // Silence takes the place of what a full disk has no room for.
            Self::Relays(relays) => relays.iter().for_each(|it| {
                _ = it
                    .rendered
                    .push_within(&Packet { track: 0, ..samples.clone() }, MAX_LIVE_PACKETS)
            }),
        }
    }

    pub fn offer_packet(&self, packet: &Packet, stream: &Stream) -> Result<()> {
        match self {
            Self::Sinks(sinks) => sinks.offer_packet(packet),
            Self::Element(_) => Ok(()),
            Self::Relays(_) if !stream.is_stored() => Ok(()),
            Self::Relays(relays) => relays
                .iter()
                .try_for_each(|it| it.copied.push(packet).and_then(|()| it.rendered.push(packet))),
        }
    }
}
