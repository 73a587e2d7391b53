//! Choosing and setting up encoders.

mod audio;
mod container;
mod cuts;
pub mod delivery;
mod encoders;
mod hardware;
mod packets;
mod parallel;
pub mod picture;
mod settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, bail};
use gst::prelude::*;
use gst_video::{ForceKeyUnitEvent, VideoColorMatrix, VideoFormatInfo, VideoInfo};

pub use self::audio::{AudioCodec, AudioEncoding};
pub use self::container::Container;
use self::encoders::{Encoder, Tuning};
pub use self::hardware::trials as hardware_trials;
use self::parallel::Parallel;
pub use self::settings::{Codec, CustomEncoder, Encoding, Pace, Preset};
use super::stream::Stream;
use super::time::running_time;
use super::{Observer, feed, fitting, parts};
use crate::av::{self, Packet, Track};

/// Takes each packet, with a function that describes the track, and then `None`.
pub trait Take: FnMut(Option<(Packet, Describe)>) -> Result<()> + Send + 'static {}
impl<T: FnMut(Option<(Packet, Describe)>) -> Result<()> + Send + 'static> Take for T {}

type Describe<'a> = &'a dyn Fn(&Packet) -> Result<Track>;

/// A video encoder that has been chosen for a stream.
pub struct VideoEncoder {
    encoder: Encoder,
    /// Set if several like `encoder` take its place.
    parallel: Option<Parallel>,
    pub name: String,
    pub is_hardware: bool,
    /// The elements that fit the stream to the encoder.
    row: Vec<gst::Element>,
}

impl VideoEncoder {
    /// Chooses an encoder for frames with these caps, and says what it cannot keep of them.
    pub fn choose(
        encoding: &Encoding,
        container: Container,
        pace: Pace,
        caps: &gst::Caps,
        may_use_hardware: bool,
        stream: &Stream,
    ) -> Result<Self> {
        let (video, observer) = (VideoInfo::from_caps(caps)?, stream.observer.as_ref());
        let codec = encoding.codec_for(container, picture::is_deep(&video));
        let tuning = Tuning::new(codec, encoding, pace, &video);
        let hardware = || hardware::choose(codec, encoding, &tuning, &video);
        let encoder = match &encoding.custom {
            Some(custom) => Encoder::Element(custom.make()?),
            None => match may_use_hardware.then(hardware).flatten() {
                Some(element) => Encoder::Element(element),
                None => encoders::choose(codec, &tuning, &video)?,
            },
        };
        let (name, format) = match &encoder {
            Encoder::Element(element) => {
                (parts::factory_name(element), picture::format_for(element, &video))
            }
            Encoder::Library { name, format, .. } => (name.to_string(), *format),
        };
        let (made, codec) = (
            VideoFormatInfo::from_format(format),
            Some(codec).filter(|_| encoding.custom.is_none()),
        );
        let label = codec.map_or(name.as_str(), |codec| codec.name());
        name_losses(&video, &made, label, observer);

        let (mut row, device) = (Vec::new(), stream.job.filtering.device.as_deref());
        if let Some(codec @ (Codec::Prores | Codec::Dnxhr)) = codec {
            // Neither can say that it is full range, and DNxHR is always read as BT.709.
            let matrix = (codec == Codec::Dnxhr).then_some((VideoColorMatrix::Bt709, "bt709"));
            row.extend(delivery::limiter(caps, matrix, device)?);
        }
        row.push(delivery::element(device, move |_| format)?);
        let is_subsampled =
            |shifts: &[u32]| made.is_yuv() && shifts[1] > 0 && codec != Some(Codec::Ffv1);
        let even = (is_subsampled(made.w_sub()), is_subsampled(made.h_sub()));
        let (cropper, size) =
            picture::even_cropper(&video, even, &format!("{label} video"), observer)?;
        row.extend(cropper);
        if video.is_interlaced()
            && matches!(codec, Some(Codec::Hevc | Codec::Vp9 | Codec::Av1 | Codec::Dnxhr))
        {
            observer.notice(&format!(
                "{label} cannot flag interlacing, so players will not deinterlace it"
            ));
            row.push(fitting::passage(|pad| parts::edit_caps(pad, picture::mark_progressive))?);
        }
        let mut is_hardware = false;
        if let Encoder::Element(element) = &encoder {
            check_size(&name, &picture::accepted_by(element), size)?;
            is_hardware = parts::is_of_class(element, "Hardware") && encoding.custom.is_none();
        }
        if container.has_edit_lists() {
            // GStreamer, which many players are built on, takes no smaller video in these containers.
            check_size(
                container.name(),
                &gst_video::VideoCapsBuilder::new().width_range(16..).height_range(16..).build(),
                size,
            )?;
        }
        let parallel = match codec.filter(|_| !is_hardware) {
            Some(codec) => {
                let fitted = VideoInfo::builder(format, size.0, size.1).build()?;
                let outputs = stream.job.outputs().filter(|it| it.container().is_some()).count();
                Parallel::new(
                    encoding.encoders,
                    codec,
                    tuning,
                    fitted,
                    outputs,
                    stream.observer.clone(),
                )
            }
            None => None,
        };
        Ok(Self { encoder, parallel, name, is_hardware, row })
    }

    /// The elements for `pipeline`, ending in a sink, that encode its frames for `take`. Frames
    /// that wait for one of several encoders are counted in `waiting`. Once `is_stopped`, they may
    /// be left out of the end.
    pub fn into_row(
        self,
        pipeline: &gst::Pipeline,
        repeats_headers: bool,
        waiting: Arc<AtomicU64>,
        is_stopped: impl Fn() -> bool + Send + Sync + 'static,
        take: impl Take,
    ) -> Result<Vec<gst::Element>> {
        let encoding = match self.parallel {
            Some(it) => vec![it.into_sink(pipeline, repeats_headers, waiting, is_stopped, take)?],
            None => self.encoder.into_row(repeats_headers, take)?,
        };
        Ok([self.row, encoding].concat())
    }
}

impl Encoder {
    fn into_row(self, repeats_headers: bool, mut take: impl Take) -> Result<Vec<gst::Element>> {
        let mut row = Vec::new();
        let sink = match self {
            Encoder::Element(element) => {
                let (codec, caps) = packets::codec_of(&element)?;
                let times = packets::FrameTimes::of(&element)?;
                row.push(element.clone());
                if matches!(codec.as_str(), "h264" | "hevc" | "av1") {
                    let parser = parts::parser_for(&caps)
                        .with_context(|| parts::install_hint("h264parse"))?;
                    parts::set_known(
                        &parser,
                        &[("config-interval", if repeats_headers { "-1" } else { "0" })],
                    )?;
                    row.push(parser);
                }
                feed::consumer(&caps, move |sample| {
                    let Some(sample) = sample else { return take(None) };
                    let track = |first: &Packet| packets::track_of(&element, &codec, first);
                    let packet = packets::packet_of(sample, &mut parts::lock(&times))?;
                    packet.map_or(Ok(()), |packet| take(Some((packet, &track))))
                })
            }
            Encoder::Library { name, options, .. } => {
                let mut opened: Option<av::VideoEncoder> = None;
                let wants_key = Arc::new(AtomicBool::new(false));
                let asked = wants_key.clone();
                let sink = feed::consumer(&feed::raw_video(), move |sample| {
                    let encoder = match (&mut opened, sample.and_then(|sample| sample.caps_owned()))
                    {
                        (Some(encoder), _) => encoder,
                        (unset, Some(caps)) => {
                            unset.insert(av::VideoEncoder::open(name, &caps, &options)?)
                        }
                        (None, None) => return take(None),
                    };
                    let packets = match sample.and_then(|it| it.buffer().zip(it.segment())) {
                        Some((frame, segment)) => {
                            let pts = running_time(segment, frame.pts()).unwrap_or(0);
                            encoder.encode(frame, pts, wants_key.swap(false, Relaxed))
                        }
                        None => encoder.finish(),
                    };
                    let track = |_: &Packet| Ok(encoder.track.clone());
                    packets?.into_iter().try_for_each(|packet| take(Some((packet, &track))))?;
                    if sample.is_none() { take(None) } else { Ok(()) }
                })?;
                let events = gst::PadProbeType::EVENT_DOWNSTREAM;
                parts::pad(&sink, "sink")?.add_probe(events, move |_, probed| {
                    asked.fetch_or(
                        probed.event().is_some_and(|it| ForceKeyUnitEvent::is(it)),
                        Relaxed,
                    );
                    gst::PadProbeReturn::Ok
                });
                Ok(sink)
            }
        };
        row.push(sink?);
        Ok(row)
    }
}

fn name_losses(video: &VideoInfo, made: &VideoFormatInfo, codec: &str, observer: &dyn Observer) {
    if video.has_alpha() && !made.has_alpha() {
        observer.notice(&format!("{codec} holds no alpha, {}", picture::ALPHA_LOST));
    }
    let (have, kept) = (video.format_info().depth()[0], made.depth()[0]);
    if have > kept {
        observer.notice(&format!("{codec} keeps {kept} of the video's {have} bits"));
    }
}

/// Encoders refuse a size outside their range with no word of why.
fn check_size(taker: &str, accepted: &gst::Caps, (width, height): (u32, u32)) -> Result<()> {
    let nearest = |offer: &gst::StructureRef, side, wanted: u32| {
        let mut offer = offer.to_owned();
        if offer.has_field(side) {
            offer.fixate_field_nearest_int(side, wanted as i32);
        }
        offer.get(side).map_or(wanted, i32::unsigned_abs)
    };
    let sizes =
        accepted.iter().map(|it| (nearest(it, "width", width), nearest(it, "height", height)));
    match sizes.min_by_key(|size| size.0.abs_diff(width) + size.1.abs_diff(height)) {
        Some((near_width, near_height)) if (near_width, near_height) != (width, height) => bail!(
            "{taker} takes no video of {width}x{height}, and its nearest size is \
             {near_width}x{near_height}: add `scale` or `pad` to the chain"
        ),
        _ => Ok(()),
    }
}
