//! Writing a container.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result};
use ffmpeg::format::context::Output;
use ffmpeg::{Rational, ffi};

use super::{
    Contents, Io, Kind, Options, Packet, Track, c_string, check, dictionary, log, rational,
};

pub struct Muxer {
    output: Output,
    /// Each track's latest decoding time, in its own time base.
    latest_dts: Vec<Option<i64>>,
}

/// Whether a muxer is known to take a codec. FFmpeg does not say for MPEG-TS.
pub fn can_hold(muxer: &str, codec: &str) -> bool {
    let format = unsafe { ffi::av_guess_format(c_string(muxer).as_ptr(), null(), null()) };
    super::track::descriptor(codec).is_some_and(|codec| unsafe {
        ffi::avformat_query_codec(format, codec.id, ffi::FF_COMPLIANCE_NORMAL) == 1
    })
}

/// Whether FFmpeg has a format that it writes to files with this extension.
pub fn is_known_extension(extension: &str) -> bool {
    let name = c_string(format!("name.{extension}"));
    !unsafe { ffi::av_guess_format(null(), name.as_ptr(), null()) }.is_null()
}

impl Muxer {
    /// Writes the header. Packets name their track by its position in `contents`. `path` is the
    /// file behind `io`, which the MP4 muxer reads to move the index to the front.
    pub fn open(
        muxer: &str,
        io: Io,
        path: Option<&Path>,
        contents: &Contents,
        options: &Options,
    ) -> Result<Self> {
        let mut output = ffmpeg::format::output_to_stream(io, None, Some(muxer))?;
        if let Some(path) = path {
            let url = [b"file:", path.as_os_str().as_bytes()].concat();
            unsafe { (*output.as_mut_ptr()).url = super::padded_copy(&url).cast() };
        }
        output.set_metadata(dictionary(&contents.tags));
        contents.tracks.iter().try_for_each(|track| add_track(&mut output, track, muxer))?;
        for (id, chapter) in (1..).zip(&contents.chapters) {
            let [start, end] = [chapter.start, chapter.end].map(|time| time / 1_000_000);
            let mut added = output.add_chapter(id, (1, 1000), start, end, "")?;
            unsafe { ffi::av_dict_free(&mut (*added.as_mut_ptr()).metadata) };
            chapter.tags.iter().for_each(|(key, value)| added.set_metadata(key, value));
        }
        log::explained(|| output.write_header_with(dictionary(options)).map(drop))?;
        let mut muxer = Self { output, latest_dts: vec![None; contents.tracks.len()] };
        for (track, cover) in contents.tracks.iter().enumerate() {
            if let Some(cover) = cover.cover.clone() {
                let packet = Packet { track, pts: Some(0), dts: Some(0), is_key: true, ..cover };
                log::explained(|| packet.to_av(Rational(1, 1)).write(&mut muxer.output))?;
            }
        }
        Ok(muxer)
    }

    /// Takes the packets of each track in order, and interleaves the tracks.
    pub fn write(&mut self, packet: &Packet) -> Result<()> {
        let stream = self.output.stream(packet.track).context("the muxer lacks a track")?;
        let mut raw = packet.to_av(stream.time_base());
        // Rounding, or a damaged input, may give a time twice. Most muxers refuse that.
        let flags = unsafe { (*(*self.output.as_ptr()).oformat).flags };
        let step = i64::from(flags & ffi::AVFMT_TS_NONSTRICT == 0);
        let latest = &mut self.latest_dts[packet.track];
        *latest = raw.dts().or(raw.pts()).max(latest.map(|dts| dts + step));
        raw.set_dts(*latest);
        raw.set_pts(raw.pts().max(*latest));
        log::explained(|| raw.write_interleaved(&mut self.output))
    }

    /// Writes out all that has been taken, so that an MPEG-TS can go on in another file.
    pub fn start_segment(&mut self) -> Result<()> {
        unsafe {
            let context = self.output.as_mut_ptr();
            check(ffi::av_interleaved_write_frame(context, null_mut()))?;
            check(ffi::av_write_frame(context, null_mut()))?;
            ffi::avio_flush((*context).pb);
            let (key, value) = (c"mpegts_flags".as_ptr(), c"+resend_headers".as_ptr());
            check(ffi::av_opt_set((*context).priv_data, key, value, 0))?;
            Ok(check((*(*context).pb).error).map(drop)?)
        }
    }

    pub fn finish(mut self) -> Result<()> {
        log::explained(|| unsafe {
            let context = self.output.as_mut_ptr();
            let status = ffi::av_write_trailer(context);
            ffi::avio_flush((*context).pb);
            check((*(*context).pb).error).and(check(status)).map(drop)
        })
    }
}

fn add_track(output: &mut Output, track: &Track, muxer: &str) -> Result<()> {
    let stream = unsafe { ffi::avformat_new_stream(output.as_mut_ptr(), null()).as_mut() };
    let stream = stream.context("too many tracks")?;
    check(unsafe { ffi::avcodec_parameters_copy(stream.codecpar, track.raw()) })?;
    let parameters = unsafe { &mut *stream.codecpar };
    // A tag from the input's container may mean nothing in this one.
    parameters.codec_tag = match (muxer, track.codec().as_str()) {
        // Apple's players take HEVC under no other tag.
        ("mp4" | "mov", "hevc") => u32::from_le_bytes(*b"hvc1"),
        (_, "prores") => parameters.codec_tag,
        _ => 0,
    };
    stream.sample_aspect_ratio = parameters.sample_aspect_ratio;
    stream.disposition = track.disposition;
    stream.metadata = unsafe { dictionary(&track.tags).disown() };
    let rate = track.rate.filter(|_| track.kind == Kind::Video);
    let time_scale = match (track.kind, rate) {
        // This makes a frame a whole number of units, and holds uneven times closely too.
        (_, Some(rate)) => 30_000_u32.next_multiple_of(rate.numer() as u32) as i32,
        (Kind::Audio, _) => track.sample_rate(),
        (Kind::Subtitle, _) => 1000,
        _ => 90_000,
    };
    stream.time_base = Rational(1, time_scale).into();
    stream.avg_frame_rate = rate.map_or(Rational(0, 1), rational).into();
    for side in &track.side_data {
        let (kind, bytes, size) = (side.kind(), super::padded_copy(&side.bytes), side.bytes.len());
        #[cfg(ffmpeg_6_1)]
        unsafe {
            let (list, count) =
                (&mut parameters.coded_side_data, &mut parameters.nb_coded_side_data);
            ffi::av_packet_side_data_add(list, count, kind, bytes.cast(), size, 0)
        };
        #[cfg(not(ffmpeg_6_1))]
        check(unsafe { ffi::av_stream_add_side_data(stream, kind, bytes, size) })?;
    }
    Ok(())
}
