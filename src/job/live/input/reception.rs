//! One connection's decoded frames, from its sinks to the intake.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use gst::prelude::*;

use super::Receiver;
use super::intake::frame_time;
use super::pacer::Pacer;
use crate::job::live::feed::{self, Flow};
use crate::job::live::output::sound_caps;
use crate::job::live::stream::{Frame, Nature, now};
use crate::job::parts::{self, lock};
use crate::job::stillness::TICK;
use crate::job::time::{SECOND, nanos};

/// How far a file's sound is decoded ahead of its picture. Nothing else would hold it back.
const LONGEST_SOUND_LEAD: i64 = 15 * SECOND;

/// What a connection's streaming threads share with the thread that watches it.
pub struct Reception {
    receiver: Arc<Receiver>,
    pipeline: gst::glib::WeakRef<gst::Pipeline>,
    pub has_sound: AtomicBool,
    /// Rises when a frame comes and again when it has been passed on, so it is odd in between.
    pub pulse: AtomicU64,
    /// How late the latest frame came.
    pub lateness: AtomicI64,
    pub is_over: AtomicBool,
    /// The latest frame's stamp; 0 before the first, and the greatest when no more will come.
    picture_reached: AtomicI64,
    gate: Mutex<Gate>,
}

#[derive(Default)]
struct Gate {
    /// The stamp before which frames are not wanted; `None` until the first frame.
    opens_at: Option<i64>,
    /// `None` until the first wanted frame.
    nature: Option<Nature>,
    pacer: Pacer,
    /// The last frame's stamp plus its duration.
    expected: i64,
}

impl Reception {
    pub fn new(receiver: &Arc<Receiver>, pipeline: &gst::Pipeline) -> Arc<Self> {
        let (has_sound, pulse, lateness, is_over, picture_reached, gate) = Default::default();
        let (receiver, pipeline) = (receiver.clone(), pipeline.downgrade());
        Arc::new(Self {
            receiver,
            pipeline,
            has_sound,
            pulse,
            lateness,
            is_over,
            picture_reached,
            gate,
        })
    }

    pub fn video_sink(self: &Arc<Self>) -> Result<gst::Element> {
        let this = self.clone();
        let sink = feed::tap(&feed::raw_video(), move |_, sample| {
            this.pulse.fetch_add(1, Relaxed);
            let flow = this.take_frame(sample);
            this.pulse.fetch_add(1, Relaxed);
            flow
        })?;
        let this = self.clone();
        parts::pad(&sink, "sink")?.add_probe(
            gst::PadProbeType::EVENT_DOWNSTREAM,
            move |_, probed| {
                if probed.event().is_some_and(|event| event.type_() == gst::EventType::Eos) {
                    this.picture_reached.store(i64::MAX, Relaxed);
                }
                gst::PadProbeReturn::Ok
            },
        );
        Ok(sink)
    }

    /// The row of elements that takes any raw sound, which is stamped `ahead` of the picture.
    pub fn sound_row(self: &Arc<Self>, ahead: i64) -> Result<[gst::Element; 3]> {
        self.has_sound.store(true, Relaxed);
        let this = self.clone();
        let sink = feed::tap(&sound_caps(), move |_, sample| {
            if let Some((buffer, stamp)) = sample.buffer_owned().zip(this.stamp(sample)) {
                this.take_sound(buffer, stamp - ahead);
            }
            Ok(gst::FlowSuccess::Ok)
        })?;
        Ok([parts::make("audioconvert")?, parts::make("audioresample")?, sink])
    }

    fn take_sound(&self, buffer: gst::Buffer, stamp: i64) {
        let start = self.base_time().unwrap_or(0);
        let is_early =
            || stamp - LONGEST_SOUND_LEAD > self.picture_reached.load(Relaxed).max(start);
        while self.receiver.source.is_pulled() && is_early() && !self.is_over.load(Relaxed) {
            std::thread::sleep(TICK / 10);
        }
        if !self.is_over.load(Relaxed) {
            self.receiver.intake.take_sound(buffer, stamp);
        }
    }

    fn take_frame(&self, sample: &gst::Sample) -> Flow {
        let parts = sample.buffer_owned().zip(sample.caps_owned());
        let (buffer, caps) = parts.ok_or(gst::FlowError::NotNegotiated)?;
        let (frame, stamp) = (Frame { buffer, caps }, self.stamp(sample));
        self.picture_reached.store(stamp.unwrap_or(i64::MAX), Relaxed);
        if self.admits(&frame, stamp) && !self.is_over.load(Relaxed) {
            self.lateness.store(self.receiver.intake.take_frame(frame, stamp), Relaxed);
        }
        Ok(gst::FlowSuccess::Ok)
    }

    /// Whether a frame is wanted. If so, this returns when it is due.
    fn admits(&self, frame: &Frame, stamp: Option<i64>) -> bool {
        let (mut gate, receiver) = (lock(&self.gate), &self.receiver);
        let time = stamp.unwrap_or(gate.expected);
        gate.expected = time + frame_time(frame);
        let opens_at = *gate.opens_at.get_or_insert_with(|| time + self.lead_in(&frame.caps));
        if gate.nature.is_none() && time < opens_at {
            return false;
        }
        let Nature { is_stored, .. } = *gate.nature.get_or_insert_with(|| {
            let nature =
                Nature { has_sound: self.has_sound.load(Relaxed), is_stored: self.is_stored() };
            receiver.begin(nature, &frame.caps);
            nature
        });
        let is_paced = if is_stored { receiver.paces_files } else { stamp.is_some() };
        if is_paced && receiver.source.is_pulled() {
            self.sleep_until(gate.pacer.due(time, is_stored, now()));
        }
        true
    }

    /// How much of this connection is passed over: `--start`, and the time in which the kernels
    /// are compiled for a camera. A network's frames cannot be held up, and wait in the backlog.
    fn lead_in(&self, caps: &gst::Caps) -> i64 {
        let Receiver { intake, source, prepare, start, .. } = &*self.receiver;
        if intake.nature().is_some() {
            return 0;
        }
        if !source.is_camera() {
            return *start;
        }
        let began = now();
        prepare(caps);
        start + (now() - began)
    }

    fn sleep_until(&self, due: i64) {
        while let Ok(left @ 1..) = u64::try_from(due - now())
            && !self.is_over.load(Relaxed)
        {
            std::thread::sleep(Duration::from_nanos(left).min(TICK));
        }
    }

    /// The clock time that the source gives a sample.
    fn stamp(&self, sample: &gst::Sample) -> Option<i64> {
        let segment = sample.segment()?.downcast_ref::<gst::ClockTime>()?;
        let running_time = segment.to_running_time(sample.buffer()?.pts())?;
        Some(self.base_time()? + nanos(running_time))
    }

    fn base_time(&self) -> Option<i64> {
        self.pipeline.upgrade()?.base_time().map(nanos)
    }

    /// Whether this is a file. That is known once its first frame has been decoded.
    fn is_stored(&self) -> bool {
        let pipeline = self.pipeline.upgrade();
        pipeline.is_some_and(|pipeline| self.receiver.source.is_stored(&pipeline))
    }
}
