//! Small clips in memory, filtered by clstream or by FFmpeg.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::support::{Run, cached_ffmpeg, clstream, ffmpeg};

/// An FFmpeg pixel format (planar YUV, gray, `rgb24`, `rgba` or `rgba64le`), a width and a height.
pub type Shape = (&'static str, usize, usize);

#[derive(Clone, Debug, PartialEq)]
pub struct Plane {
    pub width: usize,
    pub height: usize,
    pub values: Vec<i32>,
}

impl Plane {
    pub fn at(&self, x: usize, y: usize) -> i32 {
        self.values[y * self.width + x]
    }
}

/// A clip at 25 frames a second. Each frame has a plane for each component.
#[derive(Clone, Debug, PartialEq)]
pub struct Video {
    pub shape: Shape,
    pub frames: Vec<Vec<Plane>>,
}

impl Video {
    /// `value` gets the frame, the component, the column and the row.
    pub fn from_fn(
        shape: Shape,
        frames: usize,
        mut value: impl FnMut(usize, usize, usize, usize) -> i32,
    ) -> Self {
        let mut plane = |frame, component, (width, height)| {
            let values = (0..width * height).map(|i| value(frame, component, i % width, i / width));
            Plane { width, height, values: values.collect() }
        };
        let sizes = plane_sizes(shape);
        let frames = (0..frames).map(|frame| {
            sizes.iter().enumerate().map(|(c, &size)| plane(frame, c, size)).collect()
        });
        Self { shape, frames: frames.collect() }
    }

    pub fn noise(shape: Shape, frames: usize, values: RangeInclusive<i32>) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        Self::from_fn(shape, frames, |_, _, _, _| random.i32(values.clone()))
    }

    /// Generates a clip with one of FFmpeg's sources, such as `testsrc2` or `mandelbrot`.
    pub fn generated(source: &str, shape: Shape, frames: usize) -> Self {
        let (format, width, height) = shape;
        let arguments = format!(
            "-f lavfi -i {source}=s={width}x{height} -frames:v {frames} -pix_fmt {format} -f rawvideo -"
        );
        let arguments: Vec<_> = arguments.split(' ').collect();
        Self::parse(shape, &cached_ffmpeg(tempfile::tempdir().unwrap(), &arguments))
    }

    pub fn ours(&self, chain: &str) -> Self {
        self.ours_as(self.shape, chain, &[])
    }

    /// Filters the clip with clstream. The output has `shape`, and `arguments` are passed to `run`.
    pub fn ours_as(&self, shape: Shape, chain: &str, arguments: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (input, output) = (self.save(folder.path()), folder.path().join("out.raw"));
        clstream()
            .arg("run")
            .arg("-i")
            .arg(input)
            .args(["-f", chain, "-o"])
            .arg(&output)
            .args(arguments)
            .succeeds();
        Self::parse(shape, &std::fs::read(output).unwrap())
    }

    pub fn ffmpegs(&self, graph: &str) -> Self {
        self.ffmpegs_as(self.shape, graph)
    }

    /// Filters the clip with FFmpeg. A graph that mentions `hwupload` gets an OpenCL device.
    pub fn ffmpegs_as(&self, shape: Shape, graph: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let input = self.save_raw(folder.path());
        let mut arguments: Vec<_> = input.split(' ').collect();
        // On several threads, FFmpeg 5.1's column convolution is wrong above 8 bits.
        arguments.extend(["-filter_threads", "1"]);
        let uses_opencl = graph.contains("hwupload");
        if uses_opencl {
            arguments.extend(
                "-init_hw_device opencl=cl:,device_type=cpu -filter_hw_device cl".split(' '),
            );
        }
        arguments.extend(["-vf", graph, "-vsync", "passthrough"]);
        arguments.extend(["-pix_fmt", shape.0, "-f", "rawvideo", "-"]);
        // The cache's key covers neither the OpenCL driver nor a file that the graph names.
        let output = if uses_opencl || graph.contains("=/") {
            ffmpeg().current_dir(&folder).args(arguments).succeeds().stdout
        } else {
            cached_ffmpeg(&folder, &arguments)
        };
        Self::parse(shape, &output)
    }

    /// Filters the clip with one of FFmpeg's OpenCL filters.
    pub fn ffmpegs_opencl(&self, filter: &str) -> Self {
        self.ffmpegs(&format!("hwupload,{filter},hwdownload,format={}", self.shape.0))
    }

    /// The largest difference, leaving out `margin` samples at each plane's borders.
    pub fn difference(&self, other: &Self, margin: usize) -> i32 {
        self.errors(other, margin)
            .into_iter()
            .map(i32::abs)
            .max()
            .expect("the margin leaves samples")
    }

    /// Returns the PSNR of 8-bit video, over all components.
    pub fn psnr(&self, other: &Self) -> f64 {
        let errors = self.errors(other, 0);
        let mean_square =
            errors.iter().map(|&error| f64::from(error).powi(2)).sum::<f64>() / errors.len() as f64;
        10.0 * (255.0 * 255.0 / mean_square).log10()
    }

    fn errors(&self, other: &Self, margin: usize) -> Vec<i32> {
        assert_eq!((self.shape, self.frames.len()), (other.shape, other.frames.len()));
        let mut errors = Vec::new();
        for (a, b) in self.frames.iter().flatten().zip(other.frames.iter().flatten()) {
            for y in margin..a.height.saturating_sub(margin) {
                errors.extend(
                    (margin..a.width.saturating_sub(margin)).map(|x| a.at(x, y) - b.at(x, y)),
                );
            }
        }
        errors
    }

    /// Saves the clip without loss, as Y4M where possible and otherwise as PNG or Matroska.
    pub fn save(&self, folder: &Path) -> PathBuf {
        let (name, codec) = match self.shape.0 {
            "rgb24" | "rgba" if self.frames.len() == 1 => ("in.png", "png"),
            other if other.starts_with("rgb") || other.starts_with("yuva") => ("in.mkv", "ffv1"),
            // FFmpeg 5.1 gets the chroma rows of Y4M wrong at odd widths above 8 bits.
            deep if deep.starts_with("yuv") && deep.ends_with("le") && self.shape.1 % 2 == 1 => {
                ("in.mkv", "ffv1")
            }
            _ => return self.save_y4m(folder),
        };
        let arguments = format!("{} -c:v {codec} {name}", self.save_raw(folder));
        cached_ffmpeg(folder, &arguments.split(' ').collect::<Vec<_>>());
        folder.join(name)
    }

    fn save_y4m(&self, folder: &Path) -> PathBuf {
        let (format, width, height) = self.shape;
        let layout = match format {
            "gray" => "mono",
            "gray16le" => "mono16",
            "yuv420p" => "420jpeg",
            "yuv420p10le" => "420p10",
            "yuv422p" => "422",
            "yuv422p10le" => "422p10",
            "yuv444p" => "444",
            "yuv444p10le" => "444p10",
            _ => panic!("add the Y4M name of {format}"),
        };
        let mut bytes =
            format!("YUV4MPEG2 W{width} H{height} F25:1 Ip A0:0 C{layout}\n").into_bytes();
        for frame in &self.frames {
            bytes.extend(b"FRAME\n");
            bytes.extend(self.pack(frame));
        }
        let path = folder.join("in.y4m");
        std::fs::write(&path, bytes).unwrap();
        path
    }

    /// Writes the raw frames into `folder`, and returns the arguments with which FFmpeg reads them.
    fn save_raw(&self, folder: &Path) -> String {
        let (format, width, height) = self.shape;
        let bytes: Vec<_> = self.frames.iter().map(|frame| self.pack(frame)).collect();
        std::fs::write(folder.join("frames"), bytes.concat()).unwrap();
        format!("-f rawvideo -pix_fmt {format} -s {width}x{height} -i frames")
    }

    fn pack(&self, frame: &[Plane]) -> Vec<u8> {
        let (mut bytes, size) = (Vec::new(), sample_bytes(self.shape.0));
        for (component, index) in storage_order(self.shape) {
            bytes.extend_from_slice(&frame[component].values[index].to_le_bytes()[..size]);
        }
        bytes
    }

    pub fn parse(shape: Shape, bytes: &[u8]) -> Self {
        let (order, size) = (storage_order(shape), sample_bytes(shape.0));
        let frame_bytes = order.len() * size;
        assert!(
            !bytes.is_empty() && bytes.len().is_multiple_of(frame_bytes),
            "{} bytes of {shape:?}",
            bytes.len()
        );
        let mut video = Self::from_fn(shape, bytes.len() / frame_bytes, |_, _, _, _| 0);
        for (frame, bytes) in video.frames.iter_mut().zip(bytes.chunks(frame_bytes)) {
            for (&(component, index), sample) in order.iter().zip(bytes.chunks(size)) {
                frame[component].values[index] =
                    sample.iter().rfold(0, |value, &byte| value << 8 | i32::from(byte));
            }
        }
        video
    }
}

fn sample_bytes(format: &str) -> usize {
    if format.ends_with("le") { 2 } else { 1 }
}

fn plane_sizes((format, width, height): Shape) -> Vec<(usize, usize)> {
    let second = match format {
        _ if format.contains("420") => (width.div_ceil(2), height.div_ceil(2)),
        _ if format.contains("422") => (width.div_ceil(2), height),
        _ => (width, height),
    };
    let count = match format {
        "gray" | "gray16le" => 1,
        _ if format.starts_with("rgba") || format.starts_with("yuva") => 4,
        _ => 3,
    };
    [(width, height), second, second, (width, height)][..count].to_vec()
}

/// The component and index of each sample of a frame, as they follow in memory.
fn storage_order(shape: Shape) -> Vec<(usize, usize)> {
    let planes = plane_sizes(shape).into_iter().enumerate();
    let mut order: Vec<_> =
        planes.flat_map(|(component, (w, h))| (0..w * h).map(move |i| (component, i))).collect();
    if shape.0.starts_with("rgb") {
        order.sort_by_key(|&(component, index)| (index, component));
    }
    order
}
