//! Where the pictures that a kernel declares lie on the device, and the arguments that describe them.

use std::path::PathBuf;

use anyhow::Result;
use image::DynamicImage;

use super::pictures::{DeclaredPicture, Kind, PassShape};
use super::{UserKernel, all_four};
use crate::assets::read_image;
use crate::filters::colour::{self, Affine};
use crate::format::{PixelFormat, VideoInfo};
use crate::plan::{Image, PassBuilder, Plane, Planner, Sample, State};

#[derive(Clone)]
pub struct StoredPicture {
    pub layout: Layout,
    pub size: (usize, usize),
    /// The map from the stored values to the kernel's colour space.
    decode: Affine,
    /// The stored value of full opacity.
    peak: f32,
    emptiness: Emptiness,
}

#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "a kernel has 16 at most")]
pub enum Layout {
    /// Four channels of this OpenCL type for each pixel. All rows are one row of `memory`, so that a
    /// pointer is the only argument.
    Packed {
        channel: &'static str,
        memory: Plane,
    },
    Planar {
        format: PixelFormat,
        planes: [Plane; 4],
    },
}

#[derive(Clone, Copy)]
enum Emptiness {
    Never,
    /// A pass is empty for itself, and for the passes before it.
    UntilComputed,
    WhileFresh(State),
    /// While the filter has no frame in this slot.
    WhileAbsent(usize),
}

pub struct Storage {
    /// The pictures, in the order of their pragmas.
    pub pictures: Vec<StoredPicture>,
    /// A state for each plane of the output, if it has feedback.
    pub kept_output: Vec<State>,
}

impl Storage {
    /// `videos` are the filter's inputs, all in the current section.
    pub fn new(kernel: &UserKernel, videos: &[Image], planner: &mut Planner) -> Result<Self> {
        let (info, header) = (videos[0].info, &kernel.header);
        let from_rgb = header.space.conversion(&info);
        let video = |image: &Image, emptiness| StoredPicture {
            layout: Layout::Planar { format: image.info.format, planes: all_four(&image.planes) },
            size: (image.info.width, image.info.height),
            decode: colour::to_rgb(&image.info).then(&from_rgb),
            peak: image.info.format.peak() as f32,
            emptiness,
        };
        let (mut pictures, mut kept_output) = (vec![None; header.pictures.len()], Vec::new());
        let mut slot = 0;
        for (index, declared) in header.pictures.iter().enumerate() {
            pictures[index] = Some(match &declared.kind {
                Kind::Feedback(Some(_)) => continue,
                Kind::Feedback(None) => {
                    let state = |(component, plane): (usize, &Plane)| {
                        let name = format!("output {} {component}", info.format);
                        planner.named_state(&name, plane.width, plane.height, plane.sample)
                    };
                    kept_output = videos[0].planes.iter().enumerate().map(state).collect();
                    let planes = kept_output.iter().map(|state| state.previous).collect();
                    video(&Image { info, planes }, Emptiness::WhileFresh(kept_output[0]))
                }
                Kind::Pass(shape) => {
                    let of_this = Kind::Feedback(Some(declared.name.clone()));
                    let feedback = header.pictures.iter().position(|it| it.kind == of_this);
                    let (pass, previous) =
                        pass(kernel, (declared, shape), feedback.is_some(), &info, planner)?;
                    feedback.inspect(|&feedback| pictures[feedback] = previous);
                    pass
                }
                Kind::Texture(_) => {
                    let read =
                        |path| kernel.kept.get(&declared.name, path, |it: &PathBuf| read_image(it));
                    let image = kernel.texture_path(declared).and_then(read);
                    let at_line = |error| kernel.error_at(declared.line, format!("{error:#}"));
                    texture(image.map_err(at_line)?, &from_rgb, planner)
                }
                Kind::Input | Kind::Transition => {
                    slot += 1;
                    let may_be_absent = planner.has_matched();
                    let absent = Emptiness::WhileAbsent(slot);
                    video(&videos[slot], if may_be_absent { absent } else { Emptiness::Never })
                }
            });
        }
        let pictures = pictures.into_iter().map(|it| it.expect("each feedback has its pass"));
        Ok(Self { pictures: pictures.collect(), kept_output })
    }

    /// Adds what `PICTURE_PARAMETERS` in user.cl declares, for the pass that computes the picture of
    /// index `computed`. `spare` is any table, which stands in for the passes that have not run.
    pub fn add_arguments<'a>(
        &self,
        pass: PassBuilder<'a>,
        computed: usize,
        spare: Plane,
    ) -> PassBuilder<'a> {
        let descriptions = Vec::from_iter(self.pictures.iter().map(StoredPicture::description));
        let mut pass = pass.table(descriptions.as_flattened());
        for (index, picture) in self.pictures.iter().enumerate() {
            let is_due = matches!(picture.emptiness, Emptiness::UntilComputed) && index >= computed;
            pass = match picture.layout {
                Layout::Packed { memory, .. } => {
                    pass.table_in::<u8>(if is_due { spare } else { memory })
                }
                Layout::Planar { planes, .. } => pass.inputs(&planes),
            };
            pass = match picture.emptiness {
                Emptiness::Never | Emptiness::UntilComputed => pass.int(is_due),
                Emptiness::WhileFresh(state) => pass.fresh(state),
                Emptiness::WhileAbsent(slot) => {
                    pass.per_frame(move |moment| i32::from(!moment.has(slot)))
                }
            };
        }
        pass
    }
}

impl StoredPicture {
    /// The `description` of a `clstream_Stored` in user.cl.
    fn description(&self) -> [f32; 16] {
        let mut description = self.decode.argument();
        let (width, height) = self.size;
        description[12..15].copy_from_slice(&[width as f32, height as f32, self.peak.recip()]);
        description
    }
}

/// Gives a pass's picture, and that of the previous frame if it `has_feedback`.
fn pass(
    kernel: &UserKernel,
    (declared, shape): (&DeclaredPicture, &PassShape),
    has_feedback: bool,
    input: &VideoInfo,
    planner: &mut Planner,
) -> Result<(StoredPicture, Option<StoredPicture>)> {
    let size = shape.size(input).map_err(|reason| kernel.error_at(declared.line, reason))?;
    let (channel, length) = (shape.precision, 4 * size.0 * size.1);
    let sample = if channel == "half" { Sample::U16 } else { Sample::F32 };
    let stored = |memory, emptiness| StoredPicture {
        layout: Layout::Packed { channel, memory },
        size,
        decode: Affine::IDENTITY,
        peak: 1.0,
        emptiness,
    };
    if !has_feedback {
        return Ok((stored(planner.plane(length, 1, sample), Emptiness::UntilComputed), None));
    }
    // Feedback starts afresh if a live change alters what its values mean.
    let stream = (input.width, input.height, input.format.to_string(), kernel.header.space);
    let name = format!("pass {} {size:?} {stream:?}", declared.name);
    let state = planner.named_state(&name, length, 1, sample);
    let previous = stored(state.previous, Emptiness::WhileFresh(state));
    Ok((stored(state.next, Emptiness::UntilComputed), Some(previous)))
}

fn texture(image: DynamicImage, from_rgb: &Affine, planner: &mut Planner) -> StoredPicture {
    let size = (image.width() as usize, image.height() as usize);
    let is_deep = image.color().bytes_per_pixel() > image.color().channel_count();
    let length = 4 * size.0 * size.1;
    let (memory, peak) = if is_deep {
        (planner.constant(length, 1, Sample::U16, image.into_rgba16().as_raw()), 65535.0)
    } else {
        (planner.constant(length, 1, Sample::U8, image.into_rgba8().as_raw()), 255.0)
    };
    StoredPicture {
        layout: Layout::Packed { channel: memory.sample.name(), memory },
        size,
        decode: Affine::diagonal([1.0 / peak; 3]).then(from_rgb),
        peak: peak as f32,
        emptiness: Emptiness::Never,
    }
}
