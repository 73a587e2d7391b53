//! FFmpeg's filters that we lack, and what does their job.

/// The usual ones of FFmpeg's audio filters, to which `[0]` means an input's sound.
pub(super) const AUDIO_FILTERS: &str = "acompressor acrossfade adelay aecho afade aformat alimiter aloop \
    amerge amix anull apad aresample areverse aselect asetpts asetrate asplit atempo atrim channelsplit \
    dynaudnorm highpass join loudnorm lowpass pan sidechaincompress silenceremove volume";

/// Names, and the advice for them. It names a filter only if that does the same job.
#[rustfmt::skip]
pub(super) const ADVICE: &[(&str, &str)] = &[
    ("libplacebo vpp_qsv", "Use `scale` to resize, `deband`, and `tonemap` to go from HDR to SDR."),
    ("scale2ref", "Use `scale` with the size in pixels, since it cannot see another input."),
    ("atadenoise denoise_vaapi", "Use `tdenoise` or `hqdn3d`."),
    ("bm3d dctdnoiz fftdnoiz owdenoise vaguedenoiser removegrain chromanr", "Use `nlmeans`, `bilateral` or `median`."),
    ("smartblur sab yaepblur", "Use `bilateral`."),
    ("blur", "Use `gblur`, `avgblur` or `boxblur`."),
    ("sharpen sharpness_vaapi", "Use `unsharp` or `cas`."),
    ("gradfun", "Use `deband`."),
    ("edgedetect kirsch scharr", "Use `sobel`, `prewitt` or `roberts`."),
    ("morpho", "Use `erosion` and `dilation`."),
    ("blurdetect", "Use `focus`."),
    ("blackframe", "Use `blackdetect`."),
    ("metadata", "Frames carry none. Use `showinfo`, or a measuring filter's file, as in `scdet=file=cuts.jsonl`."),
    ("flip", "Use `hflip,vflip`."),
    ("bbox", "Use `cropdetect`."),
    ("removelogo", "Use `delogo`, which takes a rectangle."),
    ("lenscorrection lensfun perspective v360 shear", "Use `remap` with maps that you make, or your own `kernel`."),
    ("exposure vibrance huesaturation procamp_vaapi", "Use `eq` or `hue`."),
    ("colortemperature colorcorrect", "Use `colorbalance` or `colorchannelmixer`."),
    ("lut1d haldclut", "Use `lut3d`, with the table as a .cube file."),
    ("limiter", "Use `lutyuv=y='clip(val,16,235)'`."),
    ("monochrome", "Use `hue=s=0` or `format=gray`."),
    ("swapuv", "Use `geq='lum(X,Y)':'cr(X,Y)':'cb(X,Y)'`."),
    ("hsvkey", "Use `chromakey` or `colorkey`."),
    ("mix", "Use `blend`, for two videos at a time."),
    ("w3fdif estdif nnedi kerndeint mcdeint deinterlace_vaapi deinterlace_qsv", "Use `yadif` or `bwdif`."),
    ("pullup detelecine", "Use `fieldmatch,decimate`."),
    ("dnn_processing sr derain", "Use `dnn=model.onnx`, with the model as an ONNX file."),
    ("framestep", "Use `select='not(mod(n,STEP))'`."),
    ("sendcmd zmq", "Use `--control` and `clstream ctl`."),
    ("testsrc testsrc2 smptebars smptehdbars pal75bars pal100bars", "Use `-i test`."),
    ("hwmap hwupload_cuda perms", "Leave it out: frames go to the device and back by themselves."),
    (AUDIO_FILTERS, "It is for audio: give it an input such as `[0:a]`, or use `-af`."),
    ("framerate minterpolate", "There is no substitute: `fps` only drops and repeats frames."),
    (
        "chromahold chromashift colorcontrast colorhold colorize dblur deflate fillborders inflate lumakey \
         premultiply pseudocolor rgbashift scroll selectivecolor shuffleplanes swaprect unpremultiply",
        "There is no substitute, but `geq` or your own `kernel` can compute it.",
    ),
    (
        "a3dscope abitscope addroi adrawgraph agraphmonitor ahistogram allrgb allyuv amplify avectorscope \
         avsynctest backgroundkey bench bitplanenoise blockdetect ccrepack cellauto chromaber ciescope codecview \
         colorchart colordetect colormap colorspectrum convolve corr cover_rect cue datascope deblock deconvolve \
         dedot deflicker dejudder deshake displace dnn_classify dnn_detect doubleweave \
         drawgraph elbg entropy epx feedback fftfilt field fieldhint find_rect floodfill framepack \
         freezeframes frei0r frei0r_src fspp fsync gradients graphmonitor grayworld greyedge guided haldclutsrc \
         histeq histogram hqx hsvhold hysteresis identity il interlace interleave lagfun latency libvmaf life \
         limitdiff lut2 mandelbrot maskedclamp maskedmax maskedmin maskedthreshold maskfun mergeplanes mestimate \
         midequalizer mptestsrc msad multiply noformat ocr openclsrc oscilloscope perlin phase \
         photosensitivity pixdesctest pixscope pp pp7 premultiply_dynamic qp qrencode random readeia608 readvitc \
         realtime repeatfields rgbtestsrc segment separatefields showcqt showcwt showfreqs showpalette showspatial \
         showspectrum showspectrumpic showvolume showwaves showwavespic shuffleframes shufflepixels sidedata \
         sierpinski signalstats signature siti spectrumsynth spp ssim360 stereo3d streamselect super2xsai tblend \
         telecine thistogram threshold tiltandshift tinterlace tlut2 tmedian tmidequalizer tmix untile uspp varblur \
         vectorscope vfrdet vidstabdetect vidstabtransform vif vmafmotion waveform weave xbr xcorrelate xmedian \
         xpsnr yuvtestsrc zoneplate",
        "There is no substitute. FFmpeg can apply it, with Y4M piped to `-i -` or from `-o -`.",
    ),
];

pub(super) fn advice(name: &str) -> Option<&'static str> {
    ADVICE.iter().find(|(names, _)| names.split(' ').any(|it| it == name)).map(|it| it.1)
}
