//! One path of the RTSP server. All its clients get the packets of one encoder, each through a
//! queue and a payloader of its own, so that a stalled one holds up nobody else.

use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use gst::glib::WeakRef;
use gst_app::AppSrc;
use gst_rtsp_server::gst_rtsp::RTSPLowerTrans;
use gst_rtsp_server::prelude::*;
use gst_rtsp_server::{
    RTSP_PERM_MEDIA_FACTORY_ACCESS, RTSP_PERM_MEDIA_FACTORY_CONSTRUCT, RTSPAddressPool, RTSPMedia,
    RTSPMediaFactory, RTSPMountPoints,
};

use super::{Awaited, ROLE};
use crate::av::{Packet, Track};
use crate::job::parts::{self, lock};
use crate::job::time::{Nanos, clock_time, nanos};

/// A client that is this many packets behind, about three seconds, loses what comes meanwhile.
const MAX_QUEUED_PACKETS: u64 = 150;

#[derive(Clone)]
pub struct Mount {
    pub(super) paths: RTSPMountPoints,
    pub(super) path: String,
    pub(super) ports: RTSPAddressPool,
    pub(super) awaited: Awaited,
}

/// The clients of one run of an encoder. Dropping it ends their streams.
pub struct Broadcast(Arc<Mutex<Vec<Viewer>>>);

struct Viewer {
    /// One for each track. They go when the client does.
    sources: Vec<WeakRef<AppSrc>>,
    /// From a packet's time to the running time of the client's pipeline.
    offset: Option<Nanos>,
    /// It is false until a key frame finds the client ready.
    is_fed: bool,
}

impl Mount {
    /// Offers these tracks to the clients that come from now on.
    pub fn start(&self, tracks: &[Track]) -> Result<Broadcast> {
        let (mut launch, mut all_caps) = (String::new(), Vec::new());
        for (index, track) in tracks.iter().enumerate() {
            let (payloader, caps) = payloading(track)?;
            parts::make(payloader)?;
            let kind = 96 + index;
            launch += &format!("appsrc name=track{index} ! {payloader} name=pay{index} pt={kind} ");
            all_caps.push(caps);
        }
        let factory = RTSPMediaFactory::new();
        factory.set_launch(&format!("( {launch})"));
        factory.set_protocols(RTSPLowerTrans::UDP | RTSPLowerTrans::TCP);
        factory.set_address_pool(Some(&self.ports));
        let permissions = gst::Structure::builder(ROLE)
            .field(RTSP_PERM_MEDIA_FACTORY_ACCESS, true)
            .field(RTSP_PERM_MEDIA_FACTORY_CONSTRUCT, true);
        factory.add_role_from_structure(&permissions.build());
        let broadcast = Broadcast(Arc::default());
        let viewers = Arc::downgrade(&broadcast.0);
        factory.connect_media_configure(move |_, media| {
            if let Some((viewers, viewer)) = viewers.upgrade().zip(Viewer::of(media, &all_caps)) {
                lock(&viewers).push(viewer);
            }
        });
        self.paths.add_factory(&self.path, factory);
        lock(&self.awaited).remove(&self.path);
        Ok(broadcast)
    }
}

fn payloading(track: &Track) -> Result<(&'static str, gst::Caps)> {
    let video = |kind| {
        gst::Caps::builder(kind).field("stream-format", "byte-stream").field("alignment", "au")
    };
    let audio = |kind| {
        gst::Caps::builder(kind)
            .field("rate", track.sample_rate())
            .field("channels", track.channels())
    };
    let (payloader, caps) = match track.codec().as_str() {
        "h264" => ("rtph264pay", video("video/x-h264")),
        "hevc" => ("rtph265pay", video("video/x-h265")),
        "opus" => ("rtpopuspay", audio("audio/x-opus").field("channel-mapping-family", 0)),
        "aac" => {
            let header = gst::Buffer::from_slice(track.extradata().to_vec());
            let caps = audio("audio/mpeg").field("mpegversion", 4).field("stream-format", "raw");
            ("rtpmp4gpay", caps.field("codec_data", header))
        }
        codec => bail!("RTSP cannot hold {codec}"),
    };
    Ok((payloader, caps.build()))
}

impl Broadcast {
    pub fn send(&self, packet: Packet) {
        let (track, time) = (packet.track, packet.time().unwrap_or(0));
        let mut buffer = gst::Buffer::from_slice(packet.data);
        buffer.make_mut().set_duration(clock_time(packet.duration));
        if !packet.is_key {
            buffer.make_mut().set_flags(gst::BufferFlags::DELTA_UNIT);
        }
        lock(&self.0).retain_mut(|viewer| viewer.send(track, time, &buffer).is_some());
    }
}

impl Drop for Broadcast {
    fn drop(&mut self) {
        let viewers = std::mem::take(&mut *lock(&self.0));
        for source in viewers.iter().flat_map(|it| &it.sources).filter_map(WeakRef::upgrade) {
            let _ = source.end_of_stream();
        }
    }
}

impl Viewer {
    fn of(media: &RTSPMedia, all_caps: &[gst::Caps]) -> Option<Self> {
        let bin: gst::Bin = media.element().downcast().ok()?;
        // A sink that waited for each packet's time would turn a camera's fast clock into delay.
        bin.parent()?.downcast_ref::<gst::Bin>()?.connect_deep_element_added(|_, _, element| {
            let _ = parts::set_known(element, &[("sync", "false")]);
        });
        let source = |(index, caps): (usize, &gst::Caps)| {
            let source: AppSrc = bin.by_name(&format!("track{index}"))?.downcast().ok()?;
            source.set_caps(Some(caps));
            source.set_format(gst::Format::Time);
            source.set_is_live(true);
            Some(source.downgrade())
        };
        let sources = all_caps.iter().enumerate().map(source).collect::<Option<_>>()?;
        Some(Self { sources, offset: None, is_fed: false })
    }

    /// Returns `None` once the client has gone.
    fn send(&mut self, track: usize, time: Nanos, buffer: &gst::Buffer) -> Option<()> {
        let source = self.sources[track].upgrade()?;
        let queued = source.current_level_buffers();
        if queued >= MAX_QUEUED_PACKETS {
            self.is_fed = false;
        } else if track == 0
            && queued == 0
            && !buffer.flags().contains(gst::BufferFlags::DELTA_UNIT)
            && let Some(now) = source.current_running_time()
        {
            self.offset.get_or_insert(nanos(now) - time);
            self.is_fed = true;
        }
        if let Some(pts @ 0..) = self.offset.filter(|_| self.is_fed).map(|offset| time + offset) {
            // The copy shares its bytes.
            let mut own = buffer.copy();
            own.make_mut().set_pts(clock_time(pts));
            // A pipeline that is being paused refuses it.
            self.is_fed = source.push_buffer(own).is_ok();
        }
        Some(())
    }
}
