//! Reading a container. A demuxer stays on the thread that opened it, which counts its errors.

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;
use std::sync::OnceLock;

use anyhow::Result;
use ffmpeg::ffi::{self, AVDictionary, AVFormatContext, AVIOContext, AVMediaType::*};
use ffmpeg::format::context::Input;
use ffmpeg::{Dictionary, Error, Rescale};

use super::log::{self, DEMUXER_ERRORS, LACKS_SEGMENT};
use super::track::Parameters;
use super::{
    Chapter, Contents, Io, Kind, NANOSECONDS, Nanos, Options, Packet, SideData, Tags, Track,
};
use super::{array, c_string, check, dictionary, fraction, text, to_nanos};

pub struct Demuxer {
    input: Input,
    /// The options for a playlist's segments, which `input` points to.
    _options: Dictionary<'static>,
}

impl Demuxer {
    /// `url` hints at the format, and is what a playlist's entries are relative to.
    pub fn open(mut io: Io, url: &[u8], format: Option<&str>, options: &Options) -> Result<Self> {
        LACKS_SEGMENT.set(false);
        let (url, kept_options) = (c_string(url), dictionary(options));
        let mut input = log::explained(|| unsafe {
            let mut context = ffi::avformat_alloc_context();
            let raw = context.as_mut().ok_or(Error::Bug)?;
            DEFAULT_OPEN.get_or_init(|| raw.io_open);
            (raw.pb, raw.io_open) = (io.as_mut_ptr(), Some(open_segment as Open));
            raw.opaque = kept_options.as_ptr().cast_mut().cast();
            let format = ffi::av_find_input_format(c_string(format.unwrap_or_default()).as_ptr());
            let mut options = dictionary(options).disown();
            let status = ffi::avformat_open_input(&mut context, url.as_ptr(), format, &mut options);
            Dictionary::own(options);
            check(status).map(|_| Input::wrap_with_custom_io(context, io))
        })?;
        // Demuxers complain of harmless oddities in headers.
        DEMUXER_ERRORS.set(0);
        log::explained(|| {
            check(unsafe { ffi::avformat_find_stream_info(input.as_mut_ptr(), null_mut()) })
        })?;
        Ok(Self { input, _options: kept_options })
    }

    fn raw(&self) -> &AVFormatContext {
        unsafe { &*self.input.as_ptr() }
    }

    fn streams(&self) -> &[*mut ffi::AVStream] {
        unsafe { array(self.raw().streams, self.raw().nb_streams) }
    }

    /// FFmpeg's first name for the format, such as `mov` or `matroska`.
    pub fn format(&self) -> String {
        self.input.format().name().split(',').next().unwrap_or_default().into()
    }

    /// Whether this is a bare stream, whose frames have no times of their own.
    pub fn is_bare(&self) -> bool {
        // Before FFmpeg 6, these lack the flag.
        const UNFLAGGED: &str = "h261 h263 h264 hevc m4v mpegvideo mjpeg vc1 dirac dnxhd obu av1";
        let format = self.format();
        self.flags() & ffi::AVFMT_NOTIMESTAMPS != 0
            || format.ends_with("_pipe")
            || UNFLAGGED.split(' ').any(|name| name == format)
    }

    /// Whether the clock may start again within the stream, as in MPEG-TS.
    pub fn has_discontinuities(&self) -> bool {
        self.flags() & ffi::AVFMT_TS_DISCONT != 0 || self.format() == "hls"
    }

    fn flags(&self) -> c_int {
        unsafe { (*self.raw().iformat).flags }
    }

    /// The length, which may be an estimate.
    pub fn duration(&self) -> Option<Nanos> {
        to_nanos(self.raw().duration, ffmpeg::rescale::TIME_BASE).filter(|&it| it > 0)
    }

    /// The length that the header states.
    pub fn declared_duration(&self) -> Option<Nanos> {
        use ffi::AVDurationEstimationMethod::AVFMT_DURATION_FROM_STREAM;
        self.duration()
            .filter(|_| self.raw().duration_estimation_method == AVFMT_DURATION_FROM_STREAM)
    }

    /// Whether a track's header lists its packets. That of a fragmented MP4 does not.
    pub fn is_indexed(&self, track: usize) -> bool {
        self.input.stream(track).is_some_and(|stream| stream.frames() > 0)
    }

    /// How many bytes have been read or skipped.
    pub fn position(&self) -> i64 {
        unsafe { (*self.raw().pb).pos }
    }

    /// How often the demuxer has met damage so far.
    pub fn errors(&self) -> u64 {
        DEMUXER_ERRORS.get()
    }

    /// Whether a segment of the playlist could not be opened.
    pub fn lacks_segment(&self) -> bool {
        LACKS_SEGMENT.get()
    }

    /// The tracks so far, without an MP4's own track of chapter names.
    pub fn contents(&self) -> Contents {
        let is_read = |&&stream: &&*mut ffi::AVStream| unsafe {
            (*stream).discard != ffi::AVDiscard::AVDISCARD_ALL
        };
        let chapter = |&chapter: &*mut ffi::AVChapter| {
            let raw = unsafe { &*chapter };
            let time = |time| to_nanos(time, raw.time_base.into()).unwrap_or(0);
            Chapter { start: time(raw.start), end: time(raw.end), tags: tags(raw.metadata) }
        };
        Contents {
            tracks: self.streams().iter().filter(is_read).map(|&it| self.track(it)).collect(),
            tags: tags(self.raw().metadata),
            chapters: unsafe { array(self.raw().chapters, self.raw().nb_chapters) }
                .iter()
                .map(chapter)
                .collect(),
        }
    }

    fn track(&self, stream: *mut ffi::AVStream) -> Track {
        let (context, raw) = (std::ptr::from_ref(self.raw()).cast_mut(), unsafe { &*stream });
        let mut parameters = Parameters::default();
        let copy = unsafe { &mut *parameters.0.as_mut_ptr() };
        unsafe { ffi::avcodec_parameters_copy(copy, raw.codecpar) };
        let is_cover = raw.disposition & ffi::AV_DISPOSITION_ATTACHED_PIC != 0;
        let kind = match copy.codec_type {
            _ if is_cover => Kind::Cover,
            AVMEDIA_TYPE_VIDEO => Kind::Video,
            AVMEDIA_TYPE_AUDIO => Kind::Audio,
            AVMEDIA_TYPE_SUBTITLE => Kind::Subtitle,
            AVMEDIA_TYPE_ATTACHMENT => Kind::Attachment,
            _ => Kind::Data,
        };
        copy.sample_aspect_ratio = raw.sample_aspect_ratio;
        #[cfg(ffmpeg_6_1)]
        let side_data = unsafe { array(copy.coded_side_data, copy.nb_coded_side_data) };
        #[cfg(not(ffmpeg_6_1))]
        let side_data = unsafe { array(raw.side_data, raw.nb_side_data) };
        let picture = unsafe { array(raw.attached_pic.data, raw.attached_pic.size) };
        // A rate above this is a time base or a mistake.
        let is_likely = |rate: &gst::Fraction| *rate <= gst::Fraction::from(240);
        let guessed = unsafe { ffi::av_guess_frame_rate(context, stream, null_mut()) };
        Track {
            index: raw.index as usize,
            kind,
            tags: tags(raw.metadata),
            disposition: raw.disposition,
            start: to_nanos(raw.start_time, raw.time_base.into()),
            duration: to_nanos(raw.duration, raw.time_base.into()),
            rate: [guessed, raw.avg_frame_rate].into_iter().filter_map(fraction).find(is_likely),
            cover: is_cover.then(|| Packet { data: picture.into(), ..Packet::default() }),
            side_data: side_data.iter().map(SideData::from_av).collect(),
            parameters: parameters.into(),
        }
    }

    /// Stops reading the programs, or the variants of a playlist, that do not hold `track`.
    pub fn keep_program_of(&mut self, track: usize) {
        let programs = unsafe { array(self.raw().programs, self.raw().nb_programs) };
        let members = |&it: &*mut ffi::AVProgram| unsafe {
            array((*it).stream_index, (*it).nb_stream_indexes)
        };
        let Some(own) = programs.iter().map(members).find(|it| it.contains(&(track as u32))) else {
            return;
        };
        for &index in programs.iter().flat_map(members).filter(|index| !own.contains(index)) {
            unsafe { (*self.streams()[index as usize]).discard = ffi::AVDiscard::AVDISCARD_ALL };
        }
    }

    /// Stops reading all other tracks.
    pub fn keep_only(&mut self, track: usize) {
        for (_, &stream) in self.streams().iter().enumerate().filter(|&(index, _)| index != track) {
            unsafe { (*stream).discard = ffi::AVDiscard::AVDISCARD_ALL };
        }
    }

    /// Goes back to the last key frame of `track` before `time`. Returns whether that worked.
    pub fn seek(&mut self, track: usize, time: Nanos) -> bool {
        let time = time.rescale(NANOSECONDS, unsafe { (*self.streams()[track]).time_base });
        let context = unsafe { self.input.as_mut_ptr() };
        unsafe { ffi::av_seek_frame(context, track as c_int, time, ffi::AVSEEK_FLAG_BACKWARD) >= 0 }
    }

    /// The next packet, past any damage. It fails only if the bytes cannot be read.
    pub fn read(&mut self) -> Result<Option<Packet>> {
        const MAX_ERRORS_IN_A_ROW: usize = 1000;
        for _ in 0..MAX_ERRORS_IN_A_ROW {
            let mut packet = ffmpeg::Packet::empty();
            let outcome = packet.read(&mut self.input);
            if outcome.is_err() {
                check(unsafe { (*self.raw().pb).error })?;
            }
            if packet.is_corrupt() || outcome.is_err_and(|error| error != Error::Eof) {
                DEMUXER_ERRORS.set(DEMUXER_ERRORS.get() + 1);
            }
            match outcome {
                Ok(()) => {
                    let base = unsafe { (*self.streams()[packet.stream()]).time_base };
                    return Ok(Some(Packet::from_av(&packet, base.into())));
                }
                Err(Error::Eof) => break,
                Err(_) => {}
            }
        }
        Ok(None)
    }
}

fn tags(dictionary: *mut AVDictionary) -> Tags {
    let mut entry = null_mut();
    std::iter::from_fn(|| unsafe {
        entry = ffi::av_dict_get(dictionary, c"".as_ptr(), entry, ffi::AV_DICT_IGNORE_SUFFIX);
        entry.as_ref().map(|entry| (text(entry.key), text(entry.value)))
    })
    .collect()
}

type Open = unsafe extern "C" fn(
    *mut AVFormatContext,
    *mut *mut AVIOContext,
    *const c_char,
    c_int,
    *mut *mut AVDictionary,
) -> c_int;

static DEFAULT_OPEN: OnceLock<Option<Open>> = OnceLock::new();

/// A playlist's demuxer would open its segments without our options, such as the one that verifies
/// certificates, and would skip a missing segment without an error.
unsafe extern "C" fn open_segment(
    context: *mut AVFormatContext,
    io: *mut *mut AVIOContext,
    url: *const c_char,
    flags: c_int,
    options: *mut *mut AVDictionary,
) -> c_int {
    let Some(Some(open)) = DEFAULT_OPEN.get() else { return ffi::AVERROR_BUG };
    let mut own = null_mut();
    let status = unsafe {
        let options = if options.is_null() { &raw mut own } else { options };
        ffi::av_dict_copy(options, (*context).opaque.cast(), ffi::AV_DICT_DONT_OVERWRITE);
        let status = open(context, io, url, flags, options);
        ffi::av_dict_free(&mut own);
        status
    };
    DEMUXER_ERRORS.set(DEMUXER_ERRORS.get() + u64::from(status < 0));
    LACKS_SEGMENT.set(LACKS_SEGMENT.get() || status < 0);
    status
}
