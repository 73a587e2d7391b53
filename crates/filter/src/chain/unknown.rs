//! Finding a filter by its name, and advice for when there is none.

use super::error::shorten;
use crate::error::did_you_mean;
use crate::filters::Filter;

const MISSING_COMMA: &str = " Filters are separated by `,`.";

/// The suffixes of FFmpeg's hardware variants of a filter, as in `scale_cuda`.
const HARDWARE_SUFFIXES: [&str; 8] =
    ["cuda", "npp", "vaapi", "qsv", "vulkan", "vt", "amf", "opencl"];

/// The usual ones of FFmpeg's audio filters, to which `[0]` means an input's sound.
pub(super) const AUDIO_FILTERS: &str = "acompressor acrossfade adelay aecho afade aformat alimiter aloop \
    amerge amix anull apad aresample areverse aselect asetpts asetrate asplit atempo atrim channelsplit \
    dynaudnorm highpass join loudnorm lowpass pan sidechaincompress silenceremove volume";

/// Common FFmpeg filters that we lack, and what to do instead.
pub(super) const SUBSTITUTES: &[(&str, &str)] = &[
    (
        "zscale libplacebo",
        "Use `scale` to resize, `format` to convert, and `tonemap` alone to go from HDR to SDR.",
    ),
    ("colorspace colormatrix", "Use `format` to convert, or `tonemap` to go from HDR to SDR."),
    ("setparams setrange", "Use `--input-color` to correct the input's colour tags."),
    ("showwaves showwavespic showspectrum showfreqs avectorscope", "No filter here draws sound."),
    ("scale2ref", "Use `scale` with the size in pixels, since it cannot see another input."),
    ("vpp_qsv sr xbr hqx super2xsai", "Use `scale`."),
    ("hqdn3d atadenoise tmix tmedian denoise_vaapi", "Use `tdenoise`, or `nlmeans`."),
    (
        "bm3d dctdnoiz fftdnoiz owdenoise vaguedenoiser removegrain chromanr",
        "Use `nlmeans`, `bilateral` or `median`.",
    ),
    ("smartblur sab guided yaepblur", "Use `bilateral`."),
    ("blur dblur varblur", "Use `gblur`, `avgblur` or `boxblur`."),
    ("cas sharpen sharpness_vaapi", "Use `unsharp`."),
    ("edgedetect kirsch scharr", "Use `sobel`, `prewitt` or `roberts`."),
    ("morpho inflate deflate", "Use `erosion` and `dilation`."),
    ("blurdetect", "Use `focus`."),
    (
        "rotate",
        "Use `transpose=clock` or `transpose=cclock` for a quarter turn, `hflip,vflip` for a half \
         turn, and `remap` for any other angle.",
    ),
    ("lenscorrection lensfun perspective v360 shear", "Use `remap`, or your own `kernel`."),
    (
        "curves colorbalance colorlevels colortemperature selectivecolor \
         haldclut lut1d",
        "Use `eq` or `hue`, or `lut3d` with a .cube file.",
    ),
    ("exposure vibrance huesaturation procamp_vaapi", "Use `eq` or `hue`."),
    ("monochrome", "Use `hue=s=0` or `format=gray`."),
    ("histeq", "Use `normalize`."),
    ("hsvkey lumakey", "Use `chromakey` or `colorkey`."),
    (
        "geq lut lutrgb lutyuv vignette pixelize noise fade drawbox drawgrid",
        "Write it as your own `kernel`.",
    ),
    (
        "drawtext",
        "Use `overlay=file=IMAGE` for fixed text, or GStreamer's `textoverlay` or `clockoverlay` \
         in a pipeline for `clstream launch`.",
    ),
    ("subtitles ass", "Use GStreamer's `subtitleoverlay` in a pipeline for `clstream launch`."),
    ("mix tblend", "Use `blend`."),
    (
        "deshake deshake_opencl vidstabdetect vidstabtransform",
        "Stabilise the video with FFmpeg first, and pipe it to `-i -` as Y4M.",
    ),
    ("w3fdif estdif nnedi kerndeint deinterlace_vaapi deinterlace_qsv", "Use `yadif` or `bwdif`."),
    ("framerate framestep minterpolate decimate", "Use `fps`, which drops or repeats frames."),
    (AUDIO_FILTERS, "It is for audio: give it an input such as `[0:a]`, or use `-af`."),
    ("sendcmd zmq", "Use `--control` and `clstream ctl`."),
    ("copy fifo hwmap", "Leave it out: frames go to the device and back by themselves."),
];

/// Finds a filter by name among `known`. If there is none, the error says what to use instead.
pub fn find_filter(name: &str, known: &[&'static Filter]) -> Result<&'static Filter, String> {
    let named = |name| known.iter().copied().find(|filter| filter.name == name);
    if let Some(filter) = named(name) {
        return Ok(filter);
    }
    let lists = |names: &str| names.split(' ').any(|listed| listed == name);
    let plain = name.rsplit_once('_').filter(|(_, suffix)| HARDWARE_SUFFIXES.contains(suffix));
    let advice = if let Some((_, instead)) = SUBSTITUTES.iter().find(|(names, _)| lists(names)) {
        format!(" {instead}")
    } else if let Some(filter) = plain.and_then(|(plain, _)| named(plain)) {
        format!(" Use `{}`, which runs on the device.", filter.name)
    } else if name.split_whitespace().next().and_then(named).is_some() && !name.contains('#') {
        MISSING_COMMA.to_owned()
    } else if !syntax_hint(name).is_empty() {
        syntax_hint(name).to_owned()
    } else {
        let near = did_you_mean(name, known.iter().map(|filter| filter.name));
        format!("{near} `clstream filters` lists them all.")
    };
    Err(format!("there is no filter `{}`.{advice}", shorten(name)))
}

/// Guesses which syntax mistake produced this rejected text, and returns a sentence about it with a
/// leading space. The result is empty if there is no likely mistake.
pub(super) fn syntax_hint(text: &str) -> &'static str {
    let starts_a_word = |line: &str| line.trim_start().starts_with(char::is_alphabetic);
    if text.matches('(').count() != text.matches(')').count() {
        " A comma ends a filter even inside brackets: quote the value, as in 'min(iw,48)'."
    } else if text.contains('"') {
        " Double quotes are ordinary characters here: use single quotes."
    } else if text.starts_with("# ") || text.contains(" #") {
        " A comment needs a line of its own, in a file for `--filter-file`."
    } else if text.lines().skip(1).any(starts_a_word) {
        MISSING_COMMA
    } else {
        ""
    }
}
