//! `kernel`: a function of the user's that gives each pixel.

mod header;
mod lines;
mod passes;
mod pictures;
mod program;
mod program_opencl;
mod source;
mod storage;
#[cfg(test)]
mod tests;
mod trial;
mod xfade_kernel;

use std::array::from_fn;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};

use self::header::{ColourSpace, HeaderError, KernelHeader, KernelParam};
use self::pictures::{DeclaredPicture, Kind};
use self::source::Source;
use super::colour::light::Hdr;
use super::colour::{self, Affine};
use super::{Filter, Junction, Pads, Reference};
use crate::error::did_you_mean;
use crate::format::{Colour, Family, Matrix, Moment, PixelFormat, VideoInfo};
use crate::param::{Args, Kept, Param, number, reject};
use crate::plan::{Image, Matching, Plane, Planner, WhenEnded};

pub static FILTERS: &[&Filter] =
    &[&KERNEL, &program_opencl::PROGRAM_OPENCL, &xfade_kernel::XFADE_KERNEL];

const FILE: Param<Option<PathBuf>> = Param::file("file", "The OpenCL C file that defines `pixel`");

pub static KERNEL: Filter = Filter {
    name: "kernel",
    about: "Runs your own function for each pixel, in any pixel format.",
    details: "The file declares its own parameters and textures, which are set by name after it. If \
        it declares further inputs, give each input a label. The file is trusted code. \
        docs/kernels.md is the guide.",
    params: &[&FILE],
    open_options: true,
    open_inputs: true,
    indirect_files,
    examples: &["kernel=vignette.cl", "kernel=pixelate.cl:size=24", "[0][1]kernel=difference.cl"],
    trials: &[
        "kernel=trial_rgb.cl:gain=1.25",
        "vflip,kernel=trial_yuv.cl",
        "[1]vflip[other];[0][other]kernel=trial_pictures.cl:tile=trial_tile.ppm",
    ],
    fixtures: trial::FIXTURES,
    junction: Some(Junction { pads: |_| Pads::video(1, 1), plan }),
    reference: Reference::Clips(trial::reference),
    max_error: 1,
    ..Filter::PLAIN
};

pub fn runs_users_kernel(filter: &Filter) -> bool {
    FILTERS.iter().any(|own| own.name == filter.name)
}

/// Reads the file that an option names, and what it includes.
fn read_source(args: &Args, param: &Param<Option<PathBuf>>) -> Result<Arc<Source>> {
    let source = args.read_file(param, |path| Source::read(path).map(Arc::new))?;
    source.ok_or_else(|| param.reject("name the file that holds the kernel."))
}

/// Reads the files as they are now. It leaves a pipe alone, which can be read only once.
fn peek_source(args: &Args, param: &Param<Option<PathBuf>>) -> Option<Source> {
    Source::read(&args.get(param).filter(|path| path.is_file())?).ok()
}

fn indirect_files(args: &Args) -> Vec<PathBuf> {
    let Some(source) = peek_source(args, &FILE) else { return Vec::new() };
    let mut files = source.searched.clone();
    // A job asks this many times a second, so a long file is parsed only if that may find something.
    if source.files[0].text.contains("texture")
        && let Ok(kernel) = UserKernel::new(source.into(), args)
    {
        files.extend(kernel.textures().flat_map(|texture| kernel.texture_path(texture)));
    }
    files
}

struct UserKernel {
    source: Arc<Source>,
    header: KernelHeader,
    /// The parameters' values, in the order in which the header declares them.
    values: Vec<f32>,
    /// The name and the file of each texture that the chain sets.
    texture_files: Vec<(String, PathBuf)>,
    kept: Kept,
}

impl UserKernel {
    fn read(args: &Args) -> Result<Self> {
        Self::new(read_source(args, &FILE)?, args)
    }

    fn new(source: Arc<Source>, args: &Args) -> Result<Self> {
        let texts = Vec::from_iter(source.files.iter().map(|file| &*file.text));
        let header = KernelHeader::parse(texts[0], &texts[1..]);
        let (values, texture_files, kept) = (Vec::new(), Vec::new(), args.kept.clone());
        let mut kernel =
            Self { source, header: KernelHeader::default(), values, texture_files, kept };
        kernel.header =
            header.map_err(|HeaderError { line, reason }| kernel.error_at(line, reason))?;
        kernel.values = kernel.header.params.iter().map(|param| param.default as f32).collect();
        for (name, text) in args.extra() {
            kernel.set(name, text)?;
        }
        Ok(kernel)
    }

    fn set(&mut self, name: &str, text: &str) -> Result<()> {
        if let Some(index) = self.header.params.iter().position(|param| param.name == name) {
            self.values[index] = value(&self.header.params[index], text)?;
        } else if self.textures().any(|texture| texture.name == name) {
            self.texture_files.push((name.into(), text.into()));
        } else {
            return Err(reject(name, self.no_such_parameter(name)));
        }
        Ok(())
    }

    fn path(&self) -> impl Display {
        self.source.files[0].path.display()
    }

    fn error_at(&self, line: usize, reason: String) -> anyhow::Error {
        anyhow!("{}:{line}: {reason}", self.path())
    }

    fn no_such_parameter(&self, name: &str) -> String {
        let params = self.header.params.iter().map(|param| &*param.name);
        let names = Vec::from_iter(params.chain(self.textures().map(|texture| &*texture.name)));
        if names.is_empty() {
            return format!("{} has no `#pragma clstream param` line.", self.path());
        }
        let (hint, list) = (did_you_mean(name, names.iter().copied()), names.join("`, `"));
        format!("{} has no such parameter.{hint} Its parameters are `{list}`.", self.path())
    }

    fn textures(&self) -> impl Iterator<Item = &DeclaredPicture> {
        self.header.pictures.iter().filter(|picture| matches!(picture.kind, Kind::Texture(_)))
    }

    fn texture_path(
        &self,
        DeclaredPicture { name, kind, .. }: &DeclaredPicture,
    ) -> Result<PathBuf> {
        match (self.texture_files.iter().find(|(given, _)| given == name), kind) {
            (Some((_, path)), _) => Ok(path.clone()),
            (_, Kind::Texture(Some(file))) => Ok(source::beside(&self.source.files[0].path, file)),
            _ => bail!("the texture has no `file`, so name one in the chain: `{name}=IMAGE.png`"),
        }
    }

    /// A notice for the first `#pragma clstream` of each included file.
    fn ignored_pragmas(&self) -> Vec<String> {
        let notice = |file: &source::SourceFile| {
            let line = lines::lines(&file.text).iter().find(|it| it.pragma().is_some())?.number();
            let path = file.path.display();
            Some(format!("{path}:{line}: `#pragma clstream` counts only in the kernel file itself"))
        };
        self.source.files[1..].iter().filter_map(notice).collect()
    }
}

fn value(param: &KernelParam, text: &str) -> Result<f32> {
    let KernelParam { name, min, max, .. } = param;
    match number(text) {
        Ok(value) if (*min..=*max).contains(&value) => Ok(value as f32),
        _ => Err(reject(name, format!("it must be a number from {min} to {max}."))),
    }
}

impl ColourSpace {
    /// Returns the maps from a stream's code values to this colour space, and back.
    fn maps(self, info: &VideoInfo) -> (Affine, Affine) {
        let from_rgb = self.conversion(info);
        (colour::to_rgb(info).then(&from_rgb), from_rgb.inverse().then(&colour::from_rgb(info)))
    }

    /// Returns the map from RGB to this colour space, for a kernel on this stream.
    fn conversion(self, info: &VideoInfo) -> Affine {
        if self == Self::Rgb {
            return Affine::IDENTITY;
        }
        let is_rgb = info.format.family == Family::Rgb;
        let matrix = if is_rgb { Matrix::Bt709 } else { info.colour.matrix };
        let yuv = VideoInfo {
            format: PixelFormat::Y444,
            colour: Colour { matrix, ..info.colour },
            ..*info
        };
        let coding = Affine::from(from_fn(|index| colour::coding(&yuv, index)));
        coding.then(&colour::to_rgb(&yuv)).inverse()
    }

    /// Returns each channel's minimum. Its maximum is 1 higher.
    fn min(self) -> [f32; 4] {
        match self {
            Self::Rgb => [0.0; 4],
            Self::Yuv => [0.0, -0.5, -0.5, 0.0],
        }
    }
}

fn plan(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    let kernel = UserKernel::read(args)?;
    ensure!(
        !kernel.header.is_transition(),
        FILE.reject("it is a transition: run it as `[0][1]xfade_kernel=FILE:duration=1:offset=4`.")
    );
    let declared = 1 + kernel.header.pictures.iter().filter(|it| it.is_video()).count();
    let advice = if inputs.len() < declared {
        let labels: String = (0..declared).map(|number| format!("[{number}]")).collect();
        format!("Give each a label, as in `{labels}kernel=FILE`")
    } else {
        "Declare each further one by `#pragma clstream input NAME`".into()
    };
    ensure!(
        inputs.len() == declared,
        "{} has {declared} input{}, and is given {}. {advice}.",
        kernel.path(),
        if declared == 1 { "" } else { "s" },
        inputs.len()
    );
    let hdr = |image: &Image| Hdr::of(image.info.colour.transfer);
    if inputs.iter().any(|image| hdr(image) != hdr(&inputs[0])) {
        planner
            .notice("a kernel reads HDR video beside video of another kind, each as it is coded");
    }
    let videos =
        planner.matched(inputs, Matching { has_main: true, when_ended: WhenEnded::Repeat });
    Ok(vec![passes::plan(&kernel, &videos, None, planner)?])
}

/// Repeats planes, since the kernel takes four even if the format has fewer components.
fn all_four(planes: &[Plane]) -> [Plane; 4] {
    from_fn(|component| planes[component % planes.len()])
}

fn seconds(moment: &Moment) -> f32 {
    moment.timing.pts.map_or(0.0, |_| moment.seconds() as f32)
}
