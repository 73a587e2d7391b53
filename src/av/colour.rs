//! Colour tags and HDR10's static metadata, between FFmpeg's structs and GStreamer's caps.

use bytemuck::{bytes_of, try_pod_read_unaligned};
use ffmpeg::ffi::{self, AVPacketSideDataType::*};
use gst::glib::translate::IntoGlib;
use gst_video::{
    VideoColorMatrix, VideoColorPrimaries, VideoContentLightLevel, VideoMasteringDisplayInfo,
    VideoTransferFunction,
};

use super::{SideData, Track, fraction};

/// The units of a mastering display's eight colour coordinates and two luminances, in caps.
const MASTERING_UNITS: [i32; 10] =
    [50_000, 50_000, 50_000, 50_000, 50_000, 50_000, 50_000, 50_000, 10_000, 10_000];

impl Track {
    /// Gives a frame's caps what the container says and a decoder may not: the pixel aspect ratio,
    /// and any colour tags and HDR metadata that the bitstream lacks.
    pub fn complete(&self, caps: &mut gst::Caps) {
        let raw = self.raw();
        caps.make_mut().iter_mut().for_each(|fields| {
            fields.set_if_some("pixel-aspect-ratio", fraction(raw.sample_aspect_ratio));
            if !fields.has_field("colorimetry") {
                fields.set(
                    "colorimetry",
                    colorimetry(
                        raw.color_range,
                        raw.color_space,
                        raw.color_trc,
                        raw.color_primaries,
                    ),
                );
            }
        });
        let display = self.side(AV_PKT_DATA_MASTERING_DISPLAY_METADATA);
        add_hdr(caps, display, self.side(AV_PKT_DATA_CONTENT_LIGHT_LEVEL));
    }
}

/// FFmpeg's colour tags, as caps have them. Those that it does not know stay unknown.
pub fn colorimetry(
    range: ffi::AVColorRange,
    matrix: ffi::AVColorSpace,
    transfer: ffi::AVColorTransferCharacteristic,
    primaries: ffi::AVColorPrimaries,
) -> String {
    // The two libraries number full and limited range the other way round.
    let range = (3 - range as u32) % 3;
    let matrix = VideoColorMatrix::from_iso(matrix as u32).into_glib();
    let transfer = VideoTransferFunction::from_iso(transfer as u32).into_glib();
    let primaries = VideoColorPrimaries::from_iso(primaries as u32).into_glib();
    format!("{range}:{matrix}:{transfer}:{primaries}")
}

/// FFmpeg's mastering display is ten fractions and two flags. It has the least luminance first, and
/// GStreamer the greatest.
pub fn add_hdr(caps: &mut gst::Caps, display: Option<&[u8]>, level: Option<&[u8]>) {
    let display = display.and_then(|it| try_pod_read_unaligned::<[[i32; 2]; 11]>(it).ok());
    if let Some(mut display) =
        display.filter(|_| VideoMasteringDisplayInfo::from_caps(caps).is_err())
    {
        display.swap(8, 9);
        let scaled = |(&[numer, denom], unit): (&[i32; 2], i32)| {
            (f64::from(numer) * f64::from(unit) / f64::from(denom.max(1))).round().to_string()
        };
        let numbers: Vec<_> = display.iter().zip(MASTERING_UNITS).map(scaled).collect();
        caps.make_mut().set("mastering-display-info", numbers.join(":"));
    }
    let level = level.and_then(|it| try_pod_read_unaligned::<[u32; 2]>(it).ok());
    if let Some([max, average]) = level.filter(|_| VideoContentLightLevel::from_caps(caps).is_err())
    {
        caps.make_mut().set("content-light-level", format!("{max}:{average}"));
    }
}

pub fn hdr_side_data(caps: &gst::Caps) -> Vec<SideData> {
    let numbers = |field| -> Option<Vec<i32>> {
        let text = caps.structure(0)?.get::<&str>(field).ok()?;
        text.split(':').map(|number| number.parse().ok()).collect()
    };
    let display = numbers("mastering-display-info").filter(|it| it.len() == 10).map(|numbers| {
        let mut display = [[1; 2]; 11];
        for (fraction, (number, unit)) in
            display.iter_mut().zip(numbers.into_iter().zip(MASTERING_UNITS))
        {
            *fraction = [number, unit];
        }
        display.swap(8, 9);
        SideData::new(AV_PKT_DATA_MASTERING_DISPLAY_METADATA, bytes_of(&display))
    });
    let level = numbers("content-light-level").filter(|it| it.len() == 2);
    let level =
        level.map(|it| SideData::new(AV_PKT_DATA_CONTENT_LIGHT_LEVEL, bytemuck::cast_slice(&it)));
    display.into_iter().chain(level).collect()
}
