//! Kernels that take OpenCL image objects, as those written for FFmpeg do.

use super::packing::PackedComponent;
use super::{Action, Author, Image, Plane, Planner, Program, Sample, UserCode};
use crate::format::{Component, Family, PixelFormat, VideoInfo};

/// A launch of `entry(output image, frame number, input image)`, with a work-item for each pixel of
/// the output.
#[derive(Clone)]
pub struct ImagePass {
    pub program: Program,
    pub entry: String,
    /// The input and the output. Each must be a whole store, with `channels` samples for each
    /// pixel.
    pub from: Plane,
    pub to: Plane,
    /// 1 or 4, since not every driver has images of two channels.
    pub channels: usize,
}

/// Groups a format's components into the images that a kernel for FFmpeg expects.
pub fn image_groups(format: PixelFormat) -> Vec<Vec<usize>> {
    let all = 0..format.components.len();
    match (format.family, format.planes()) {
        (Family::Rgb, _) => vec![all.collect()],
        (Family::Yuv, 2) => vec![vec![0], vec![1, 2]],
        _ => all.map(|component| vec![component]).collect(),
    }
}

impl Planner {
    /// Runs a user's kernel once for each of the picture's `image_groups`. Samples fill the high
    /// bits of their images.
    pub fn image_passes(
        &mut self,
        code: &UserCode,
        entry: &str,
        input: &Image,
        info: VideoInfo,
    ) -> Image {
        self.may_scatter();
        let (sample, mut found) = (Sample::of(info.format), Vec::new());
        let shift = 8 * sample.bytes() as u32 - info.format.depth;
        for group in image_groups(info.format) {
            let channels = if group.len() == 1 { 1 } else { 4 };
            let from = self.image_plane(input, &group, channels, shift);
            let (width, height) = info.component_size(group[0]);
            let to = self.plane(width * channels, height, sample);
            let (program, entry) = (Program::users(code, Author::UserForFfmpeg), entry.to_owned());
            self.add(Action::Images(ImagePass { program, entry, from, to, channels }));
            self.deinterleave(to, members(group, channels), shift, &mut found);
        }
        Image { info, planes: found.into_iter().map(|(_, plane)| plane).collect() }
    }

    /// Interleaves a group's components into one whole store. A group of two is padded with 0 and
    /// 1, which is how OpenCL reads the missing channels of a two-channel image.
    fn image_plane(
        &mut self,
        input: &Image,
        group: &[usize],
        channels: usize,
        shift: u32,
    ) -> Plane {
        let mut planes: Vec<Plane> =
            group.iter().map(|&component| input.planes[component]).collect();
        if let [first, _] = planes[..] {
            let zeros = self.plane_like(first);
            self.fill(zeros, 0);
            planes.push(zeros);
        }
        let (members, width) = (members(0..planes.len(), channels), planes[0].width * channels);
        let interleaved =
            self.interleave(&Image { info: input.info, planes }, members, width, shift);
        if self.is_whole(interleaved) {
            return interleaved;
        }
        let whole = self.plane_like(interleaved);
        self.copy(interleaved, whole);
        whole
    }
}

fn members(components: impl IntoIterator<Item = usize>, step: usize) -> Vec<PackedComponent> {
    components.into_iter().zip((0..).map(|offset| Component { plane: 0, offset, step })).collect()
}
