//! The modes that a camera offers, and the choice among them.

use std::cmp::Reverse;
use std::fmt;

use anyhow::{Result, ensure};

use crate::error::usage;
use crate::format::PixelFormat;
use crate::job::time::as_f64;

/// What the user asked for with `--size` and `--fps`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted {
    pub size: Option<(u32, u32)>,
    pub rate: Option<gst::Fraction>,
}

const DEFAULT_SIZE: (u32, u32) = (1920, 1080);
const DEFAULT_RATE: i32 = 30;
/// A picture is worth making smaller to reach this rate.
const SMOOTH_RATE: f64 = 23.9;
/// Lets 29.97 stand for 30.
const RATE_TOLERANCE: f64 = 0.002;

/// In order of preference, between modes of one size and rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Encoding {
    /// A format that the filters take as it is.
    Native,
    Mjpeg,
    OtherRaw,
    H264,
}

#[derive(Clone, Debug)]
pub struct Mode {
    encoding: Encoding,
    name: String,
    size: (u32, u32),
    rate: gst::Fraction,
    pub caps: gst::Caps,
}

impl Mode {
    /// The mode of `offer` nearest to the wanted one; `None` for a kind that we cannot decode.
    fn nearest(offer: &gst::StructureRef, wanted: Wanted) -> Option<Self> {
        let (encoding, name) = match offer.name().as_str() {
            "image/jpeg" => (Encoding::Mjpeg, "MJPEG"),
            "video/x-h264" => (Encoding::H264, "H.264"),
            "video/x-raw" => {
                let format = offer.get::<&str>("format").ok()?;
                let native = PixelFormat::ALL.iter().any(|known| known.name == format);
                (if native { Encoding::Native } else { Encoding::OtherRaw }, format)
            }
            _ => return None,
        };
        let (width, height) = wanted.size.unwrap_or(DEFAULT_SIZE);
        let mut fixed = offer.to_owned();
        fixed.fixate_field_nearest_int("width", width as i32);
        fixed.fixate_field_nearest_int("height", height as i32);
        fixed
            .fixate_field_nearest_fraction("framerate", wanted.rate.unwrap_or(DEFAULT_RATE.into()));
        let side = |name| fixed.get::<i32>(name).ok().map(i32::unsigned_abs);
        Some(Self {
            encoding,
            name: name.into(),
            size: (side("width")?, side("height")?),
            rate: fixed.get("framerate").ok()?,
            caps: fixed.into(),
        })
    }

    pub fn is_compressed(&self) -> bool {
        matches!(self.encoding, Encoding::Mjpeg | Encoding::H264)
    }

    fn delivers(&self, wanted: Wanted) -> bool {
        let near = |rate| (as_f64(self.rate) / as_f64(rate) - 1.0).abs() <= RATE_TOLERANCE;
        wanted.size.is_none_or(|size| size == self.size) && wanted.rate.is_none_or(near)
    }

    /// Lower is better: smooth motion, then the most pixels up to the usual size, then the rate.
    fn rank(&self, wanted: Wanted) -> impl Ord + use<> {
        let area = |(width, height): (u32, u32)| i64::from(width) * i64::from(height);
        let thousandths = |fps: f64| (fps * 1000.0) as i64;
        let rate = as_f64(self.rate);
        let target = wanted.rate.map_or(f64::from(DEFAULT_RATE), as_f64);
        (
            thousandths((SMOOTH_RATE.min(target) * (1.0 - RATE_TOLERANCE) - rate).max(0.0)),
            (area(self.size) - area(DEFAULT_SIZE)).max(0),
            Reverse(area(self.size)),
            rate < target * (1.0 - RATE_TOLERANCE),
            thousandths((rate - target).abs()),
            self.encoding,
        )
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}x{} at {} fps", self.name, self.size.0, self.size.1, rounded(self.rate))
    }
}

pub fn rounded(rate: gst::Fraction) -> f64 {
    (as_f64(rate) * 100.0).round() / 100.0
}

fn modes(offered: &gst::Caps, wanted: Wanted) -> Vec<Mode> {
    let mut offered = offered.clone();
    offered.normalize();
    offered
        .iter_with_features()
        .filter(|(_, features)| features.is_equal(&gst::CAPS_FEATURES_MEMORY_SYSTEM_MEMORY))
        .filter_map(|(offer, _)| Mode::nearest(offer, wanted))
        .collect()
}

/// The best of the offered modes that really delivers the wanted size and rate.
pub fn choose(offered: &gst::Caps, wanted: Wanted) -> Result<Mode> {
    let modes = modes(offered, wanted);
    ensure!(!modes.is_empty(), "it offers no raw, MJPEG or H.264 video");
    let fitting = modes.into_iter().filter(|mode| mode.delivers(wanted));
    fitting.min_by_key(|mode| mode.rank(wanted)).ok_or_else(|| {
        let size = wanted.size.map(|(width, height)| format!(" of {width}x{height}"));
        let rate = wanted.rate.map(|rate| format!(" at {} fps", rounded(rate)));
        usage(format!(
            "it has no mode{}{}. Give --size and --fps from these:\n  {}",
            size.unwrap_or_default(),
            rate.unwrap_or_default(),
            summary(offered).join("\n  ")
        ))
    })
}

/// A line for each size, the largest first, with its formats and their rates.
pub fn summary(offered: &gst::Caps) -> Vec<String> {
    let mut modes = modes(offered, Wanted::default());
    modes.sort_by_key(|mode| {
        (Reverse(mode.size), mode.encoding, mode.name.clone(), Reverse(mode.rate))
    });
    modes.dedup_by(|a, b| (a.size, &a.name, a.rate) == (b.size, &b.name, b.rate));
    let rates = |modes: &[Mode]| {
        let rates: Vec<_> = modes.iter().map(|mode| rounded(mode.rate).to_string()).collect();
        format!("{} at {} fps", modes[0].name, rates.join(", "))
    };
    let line = |modes: &[Mode]| {
        let formats: Vec<_> = modes.chunk_by(|a, b| a.name == b.name).map(rates).collect();
        format!("{}x{}: {}", modes[0].size.0, modes[0].size.1, formats.join("; "))
    };
    modes.chunk_by(|a, b| a.size == b.size).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::is_usage;

    /// A Logitech C920, with its smaller sizes left out.
    const C920: &str = "
        video/x-raw, format=YUY2, width=2304, height=1536, pixel-aspect-ratio=1/1, framerate=2/1;
        video/x-raw, format=YUY2, width=1920, height=1080, pixel-aspect-ratio=1/1, framerate=5/1;
        video/x-raw, format=YUY2, width=1280, height=720, framerate={10/1, 15/2, 5/1};
        video/x-raw, format=YUY2, width=640, height=480, framerate={30/1, 24/1, 20/1, 15/1, 10/1, 15/2, 5/1};
        video/x-h264, stream-format=byte-stream, alignment=au, width=1920, height=1080, framerate={30/1, 24/1, 15/1};
        image/jpeg, width=1920, height=1080, framerate={30/1, 24/1, 20/1, 15/1, 10/1, 15/2, 5/1};
        image/jpeg, width=1280, height=720, framerate={30/1, 24/1, 20/1, 15/1, 10/1, 15/2, 5/1};
        image/jpeg, width=640, height=480, framerate={30/1, 24/1, 20/1, 15/1, 10/1, 15/2, 5/1}";
    /// A 4K webcam on USB 3, with a mode in device memory as GStreamer 1.24 lists it.
    const WEBCAM_4K: &str = "
        video/x-raw(memory:DMABuf), format=DMA_DRM, drm-format=YUYV, width=1920, height=1080, framerate=30/1;
        video/x-raw, format=YUY2, width=1920, height=1080, framerate={30/1, 24/1, 15/1};
        image/jpeg, width=4096, height=2160, framerate={30/1, 24/1, 15/1};
        image/jpeg, width=1920, height=1080, framerate={60/1, 30/1, 24/1, 15/1};
        image/jpeg, width=1280, height=720, framerate={90/1, 60/1, 30/1}";
    /// A sensor behind a scaler, which offers ranges.
    const RANGES: &str = "
        video/x-raw, format={I420, YUY2}, width=[32, 2592, 2], height=[32, 1944, 2], framerate=[1/1, 90/1];
        image/jpeg, width=[32, 2592, 2], height=[32, 1944, 2], framerate=[1/1, 90/1]";
    const CAPTURE_CARD: &str = "
        video/x-raw, format=UYVY, width=1920, height=1080, framerate={60000/1001, 30000/1001, 25/1}";
    const USB_2_WITHOUT_MJPEG: &str = "
        video/x-raw, format=YUY2, width=1280, height=720, framerate=10/1;
        video/x-raw, format=YUY2, width=640, height=480, framerate=30/1";

    fn chosen(caps: &str, size: Option<(u32, u32)>, rate: Option<i32>) -> Result<Mode> {
        gst::init().unwrap();
        choose(&caps.trim().parse().unwrap(), Wanted { size, rate: rate.map(Into::into) })
    }

    #[test]
    fn picks_the_mode_that_delivers() {
        for (camera, size, rate, expected) in [
            (C920, None, None, "MJPEG 1920x1080 at 30 fps"),
            (C920, Some((1280, 720)), None, "MJPEG 1280x720 at 30 fps"),
            (C920, Some((640, 480)), None, "YUY2 640x480 at 30 fps"),
            (C920, Some((1920, 1080)), Some(5), "YUY2 1920x1080 at 5 fps"),
            (C920, Some((2304, 1536)), None, "YUY2 2304x1536 at 2 fps"),
            (C920, None, Some(15), "MJPEG 1920x1080 at 15 fps"),
            (WEBCAM_4K, None, None, "YUY2 1920x1080 at 30 fps"),
            (WEBCAM_4K, None, Some(60), "MJPEG 1920x1080 at 60 fps"),
            (WEBCAM_4K, None, Some(90), "MJPEG 1280x720 at 90 fps"),
            (WEBCAM_4K, Some((4096, 2160)), None, "MJPEG 4096x2160 at 30 fps"),
            (RANGES, Some((800, 600)), Some(48), "I420 800x600 at 48 fps"),
            (CAPTURE_CARD, None, None, "UYVY 1920x1080 at 29.97 fps"),
            (CAPTURE_CARD, None, Some(60), "UYVY 1920x1080 at 59.94 fps"),
            (USB_2_WITHOUT_MJPEG, None, None, "YUY2 640x480 at 30 fps"),
        ] {
            let mode = chosen(camera, size, rate).unwrap();
            assert_eq!(mode.to_string(), expected, "{size:?} at {rate:?}");
            assert!(mode.caps.is_fixed(), "{}", mode.caps);
        }
    }

    #[test]
    fn a_mode_that_is_not_offered_is_refused_with_the_list() {
        let error = chosen(C920, Some((1920, 1080)), Some(60)).unwrap_err();
        assert!(is_usage(&error));
        let message = error.to_string();
        assert!(message.contains("no mode of 1920x1080 at 60 fps"), "{message}");
        assert!(
            message.contains("1280x720: YUY2 at 10, 7.5, 5 fps; MJPEG at 30, 24,"),
            "{message}"
        );
        assert!(chosen(RANGES, Some((801, 600)), None).is_err());
    }

    #[test]
    fn a_sensor_with_nothing_that_we_decode_is_refused() {
        let bayer = "video/x-bayer, format=rggb, width=640, height=480, framerate=30/1";
        assert!(chosen(bayer, None, None).unwrap_err().to_string().contains("offers no raw"));
    }
}
