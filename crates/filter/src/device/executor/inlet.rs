//! An input's frames, which stay on the host until a section reads them.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::frame::DeviceFrame;
use super::host_frame::HostFrame;
use super::spill::SpilledFrame;
use super::upload::{Uploaded, Uploader};
use crate::device::Device;
use crate::device::work::Work;
use crate::format::{Layout, Sighting, VideoInfo};
use crate::plan::FrameSet;

/// What the pacers pass around.
pub struct Frame<T> {
    pub pixels: Pixels,
    /// The tag of the input frame that it was made from.
    pub tag: Option<T>,
    pub sightings: Vec<Sighting>,
}

pub enum Pixels {
    Host(Arc<Incoming>),
    Device(DeviceFrame),
    Spilled(SpilledFrame),
}

pub struct Incoming {
    pub input: usize,
    frame: Arc<dyn HostFrame>,
    uploaded: OnceLock<Uploaded>,
    _count: Arc<()>,
}

pub struct Inlet {
    pub info: VideoInfo,
    pub uploader: Uploader,
    /// The latest frames, which a plan that mixes streams must show its successor. One may be on
    /// screen, and one waiting for its time.
    pub recent: VecDeque<FrameSet>,
    pub has_ended: bool,
    /// Each frame that is still in use holds a reference.
    count: Arc<()>,
}

impl Inlet {
    pub fn new(device: &Device, info: VideoInfo) -> Self {
        Self {
            info,
            uploader: Uploader::new(device, info),
            recent: VecDeque::new(),
            has_ended: false,
            count: Arc::default(),
        }
    }

    /// A frame that is the same as the one before shares its upload.
    pub fn receive<T: 'static>(&self, input: usize, frame: Arc<dyn HostFrame>) -> Pixels {
        let latest =
            self.recent.back().and_then(|set| set.frames[0].as_ref()?.downcast_ref::<Frame<T>>());
        Pixels::Host(match latest {
            Some(Frame { pixels: Pixels::Host(same), .. }) if Arc::ptr_eq(&same.frame, &frame) => {
                same.clone()
            }
            _ => Arc::new(Incoming {
                input,
                frame,
                uploaded: OnceLock::new(),
                _count: self.count.clone(),
            }),
        })
    }

    pub fn remember(&mut self, set: &FrameSet) {
        self.recent.drain(..self.recent.len().saturating_sub(1));
        self.recent.push_back(set.clone());
    }

    pub fn bytes_in_use(&self) -> usize {
        (Arc::strong_count(&self.count) - 1) * Layout::aligned(&self.info, 4).size
    }

    /// A frame is transferred once, however often it is read. A device that works in host memory
    /// borrows it each time.
    pub fn upload(
        &self,
        incoming: &Incoming,
        device: &Device,
        work: &mut Work,
    ) -> Result<Uploaded> {
        if let Some(uploaded) = incoming.uploaded.get() {
            work.keep(uploaded.frame.clone());
            return Ok(uploaded.clone());
        }
        let uploaded = self.uploader.upload(&incoming.frame, work)?;
        if !device.is_zero_copy {
            incoming.uploaded.get_or_init(|| uploaded.clone());
        }
        Ok(uploaded)
    }
}
