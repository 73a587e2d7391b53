//! Packets that wait for the video of their time.
//!
//! A decoder and an encoder hold the last frames until the input ends, so audio that outlasts the
//! video must all wait. Past a limit it waits in a temporary file, so that memory stays flat.

use std::collections::{HashMap, HashSet};
use std::io::Seek;
use std::sync::Mutex;

use anyhow::{Context, Result};
use borsh::BorshDeserialize;
use tempfile::SpooledTempFile;

use crate::av::Packet;
use crate::job::parts::lock;

const MAX_BYTES_IN_MEMORY: usize = 4 << 20;

#[derive(Default)]
pub struct Spool(Mutex<Queues>);

#[derive(Default)]
struct Queues {
    /// A queue for each track, or `None` for one that is ignored.
    tracks: HashMap<usize, Option<[Batch; 2]>>,
    ignores_others: bool,
    has_dropped: bool,
}

/// One batch is read while the next is written, and then its space is given back.
struct Batch {
    bytes: SpooledTempFile,
    packets: usize,
}

impl Default for Batch {
    fn default() -> Self {
        Self { bytes: SpooledTempFile::new(MAX_BYTES_IN_MEMORY), packets: 0 }
    }
}

impl Spool {
    pub fn push(&self, packet: &Packet) -> Result<()> {
        let Queues { tracks, ignores_others, .. } = &mut *lock(&self.0);
        let Some([_, next]) =
            tracks.entry(packet.track).or_insert_with(|| (!*ignores_others).then(Default::default))
        else {
            return Ok(());
        };
        let written = std::io::Write::write_all(&mut next.bytes, &borsh::to_vec(packet)?);
        written.context("cannot keep its audio in a temporary file; TMPDIR names the folder")?;
        next.packets += 1;
        Ok(())
    }

    /// As `push`, but the oldest packet goes if more than `limit` would wait.
    pub fn push_within(&self, packet: &Packet, limit: usize) -> Result<()> {
        self.push(packet)?;
        let waiting = |queues: &Queues| -> usize {
            queues
                .tracks
                .get(&packet.track)
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| it.packets)
                .sum()
        };
        if waiting(&lock(&self.0)) > limit {
            self.pop(packet.track)?;
            lock(&self.0).has_dropped = true;
        }
        Ok(())
    }

    /// Whether a packet has been dropped since the last call, or since `keep_only`.
    pub fn take_dropped(&self) -> bool {
        std::mem::take(&mut lock(&self.0).has_dropped)
    }

    pub fn ignore(&self, track: usize) {
        lock(&self.0).tracks.insert(track, None);
    }

    pub fn keep_only(&self, tracks: impl Iterator<Item = usize>) {
        let mut queues = lock(&self.0);
        let kept = HashSet::<usize>::from_iter(tracks).into_iter();
        let tracks = kept
            .map(|it| (it, queues.tracks.remove(&it).unwrap_or(Some(Default::default()))))
            .collect();
        *queues = Queues { tracks, ignores_others: true, has_dropped: false };
    }

    pub fn pop(&self, track: usize) -> Result<Option<Packet>> {
        let mut queues = lock(&self.0);
        let Some(Some([current, next])) = queues.tracks.get_mut(&track) else { return Ok(None) };
        if current.packets == 0 {
            *current = std::mem::take(next);
            current.bytes.rewind()?;
        }
        let Some(left) = current.packets.checked_sub(1) else { return Ok(None) };
        current.packets = left;
        Ok(Some(Packet::deserialize_reader(&mut current.bytes)?))
    }
}
