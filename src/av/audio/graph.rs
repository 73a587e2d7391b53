//! libavfilter's graphs.

use anyhow::{Context, Result, ensure};
use ffmpeg::format::Sample;
use ffmpeg::frame::Audio as Samples;
use ffmpeg::{ChannelLayout, Error, Rational, Rescale, ffi, filter};

use crate::av::{c_string, check, log};

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub samples: Sample,
    pub rate: i32,
    pub layout: ChannelLayout,
}

// `new` keeps only native layouts, which have no pointer.
unsafe impl Send for Format {}

impl Format {
    /// A layout that the stream does not state is taken to be the usual one.
    pub fn new(samples: Sample, rate: u32, layout: ChannelLayout, channels: u16) -> Self {
        #[cfg(ffmpeg_7_0)]
        let is_stated = layout.0.order == ffi::AVChannelOrder::AV_CHANNEL_ORDER_NATIVE;
        #[cfg(not(ffmpeg_7_0))]
        let is_stated = layout.channels() == i32::from(channels);
        let layout = if is_stated { layout } else { ChannelLayout::default(channels.into()) };
        Self { samples, rate: rate as i32, layout }
    }

    pub fn text(&self, [samples, rate, layout]: [&str; 3]) -> String {
        let (name, mask) = (self.samples.name(), self.layout.bits());
        format!("{samples}={name}:{rate}={}:{layout}=0x{mask:x}", self.rate)
    }

    fn source_options(&self) -> String {
        format!(
            "{}:time_base=1/{}",
            self.text(["sample_fmt", "sample_rate", "channel_layout"]),
            self.rate
        )
    }
}

/// Refuses a chain that names an unknown filter or option, whatever audio it is to get.
pub fn check_audio_filters(chain: &str) -> Result<()> {
    // It empties the file that it is given as soon as it is parsed.
    let writes_files = chain.replace(['\'', '\\'], "").contains("ametadata");
    ensure!(!writes_files, "`ametadata` is not available, since it could overwrite any file");
    parse(&mut filter::Graph::new(), chain)
}

/// Adds the filters in `text`, and leaves their open pads as they are.
fn parse(graph: &mut filter::Graph, text: &str) -> Result<()> {
    let text = c_string(text);
    let (mut inputs, mut outputs) = (std::ptr::null_mut(), std::ptr::null_mut());
    log::explained(|| unsafe {
        let status = ffi::avfilter_graph_parse2(
            graph.as_mut_ptr(),
            text.as_ptr(),
            &mut inputs,
            &mut outputs,
        );
        ffi::avfilter_inout_free(&mut inputs);
        ffi::avfilter_inout_free(&mut outputs);
        check(status).map(drop)
    })
}

pub struct Graph {
    pub inputs: Vec<Format>,
    sources: Vec<filter::Context>,
    sinks: Vec<filter::Context>,
    _graph: filter::Graph,
}

// The contexts point into the graph that goes with them.
unsafe impl Send for Graph {}

pub enum Pulled {
    Frame(Samples),
    Starved,
    End,
}

impl Graph {
    /// One filter of ours, then a chain in FFmpeg's syntax, then a conversion to one of `formats`.
    pub fn chain(input: Format, first: (&str, String), chain: &str, formats: &str) -> Result<Self> {
        let mut graph = filter::Graph::new();
        let mut add = |filter: &str, name: &str, options: &str| {
            log::explained(|| {
                graph.add(&filter::find(filter).ok_or(Error::FilterNotFound)?, name, options)
            })
        };
        let mut source = add("abuffer", "source", &input.source_options())?;
        source.link(0, &mut add(first.0, "in", &first.1)?, 0);
        let mut sink = add("abuffersink", "sink", "")?;
        add("aformat", "out", formats)?.link(0, &mut sink, 0);
        log::explained(|| {
            graph.output("in", 0)?.input("out", 0)?.parse(chain)?;
            graph.validate()
        })?;
        Ok(Self { inputs: vec![input], sources: vec![source], sinks: vec![sink], _graph: graph })
    }

    /// A graph in FFmpeg's syntax that reads `[in0]`, `[in1]`... and writes `[out0]`, `[out1]`... Each
    /// output is converted as its entry of `outputs` says, in the options of `aformat`.
    pub fn labelled(inputs: Vec<Format>, text: &str, outputs: &[String]) -> Result<Self> {
        let sources = inputs
            .iter()
            .enumerate()
            .map(|(index, it)| format!("abuffer@{index}={}[in{index}];", it.source_options()));
        let sinks = outputs
            .iter()
            .enumerate()
            .map(|(index, formats)| format!(";[out{index}]aformat={formats},abuffersink@{index}"));
        let mut graph = filter::Graph::new();
        parse(&mut graph, &sources.chain([text.into()]).chain(sinks).collect::<String>())?;
        log::explained(|| graph.validate())?;
        let mut find = |name: &str, count| {
            (0..count).map(|index| graph.get(&format!("{name}@{index}"))).collect::<Option<_>>()
        };
        let (sources, sinks) = find("abuffer", inputs.len())
            .zip(find("abuffersink", outputs.len()))
            .context("a filter is missing")?;
        Ok(Self { inputs, sources, sinks, _graph: graph })
    }

    pub fn output(&self, index: usize) -> Result<Format> {
        unsafe {
            let sink = self.sinks[index].as_ptr();
            let samples = std::mem::transmute::<i32, ffi::AVSampleFormat>(
                ffi::av_buffersink_get_format(sink),
            )
            .into();
            #[cfg(ffmpeg_7_0)]
            let layout = {
                let mut layout = ChannelLayout::MONO;
                check(ffi::av_buffersink_get_ch_layout(sink, &mut layout.0))?;
                layout
            };
            #[cfg(not(ffmpeg_7_0))]
            let layout =
                ChannelLayout::from_bits_truncate(ffi::av_buffersink_get_channel_layout(sink));
            let rate = check(ffi::av_buffersink_get_sample_rate(sink))?;
            Ok(Format::new(
                samples,
                rate as u32,
                layout,
                ffi::av_buffersink_get_channels(sink) as u16,
            ))
        }
    }

    pub fn set_frame_size(&mut self, samples: u32) {
        self.sinks[0].sink().set_frame_size(samples);
    }

    /// Takes a frame, or the end. A filter such as `atrim` may end the stream early, which is no error.
    pub fn add(&mut self, input: usize, frame: Option<&Samples>) -> Result<()> {
        let frame = frame.map_or(std::ptr::null(), |frame| unsafe { frame.as_ptr() });
        let status =
            unsafe { ffi::av_buffersrc_write_frame(self.sources[input].as_mut_ptr(), frame) };
        check(status)
            .map(drop)
            .or_else(|error| if error == Error::Eof { Ok(()) } else { Err(error.into()) })
    }

    /// The frame's time is in units of `time_base`.
    pub fn pull(&mut self, output: usize, time_base: Rational) -> Result<Pulled> {
        let (mut frame, mut sink) = (Samples::empty(), self.sinks[output].sink());
        match sink.frame(&mut frame) {
            Err(Error::Eof) => return Ok(Pulled::End),
            Err(Error::Other { errno: libc::EAGAIN }) => return Ok(Pulled::Starved),
            outcome => outcome.context("an audio filter has failed")?,
        }
        let pts = frame.pts().map(|pts| pts.rescale(sink.time_base(), time_base));
        frame.set_pts(pts);
        Ok(Pulled::Frame(frame))
    }

    /// The inputs that have been asked for a frame that they did not have.
    pub fn starved(&mut self) -> Vec<usize> {
        (0..self.sources.len())
            .filter(|&index| self.sources[index].source().failed_requests() > 0)
            .collect()
    }

    /// Gives a chain a frame, or the end, and returns all that comes of it.
    pub fn filter(&mut self, frame: Option<&Samples>) -> Result<Vec<Samples>> {
        self.add(0, frame)?;
        let (mut frames, time_base) = (Vec::new(), Rational(1, self.output(0)?.rate));
        while let Pulled::Frame(frame) = self.pull(0, time_base)? {
            frames.push(frame);
        }
        Ok(frames)
    }
}
