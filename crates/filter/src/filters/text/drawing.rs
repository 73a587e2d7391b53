//! Blending a sprite, which may change with each frame, into the video.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::filters::colour::light::{self, Hdr};
use crate::filters::compose::alpha_of_components;
use crate::filters::{Picture, colour};
use crate::format::{Colour, Matrix, Moment, VideoInfo};
use crate::plan::{Image, KernelSource, Lanes, PerFrame, Planner, Raster};
use crate::sync::lock;
use crate::text::Sprite;

const SOURCE: KernelSource = KernelSource::File("text/sprite.cl");

/// Gives the sprite for a frame. While the sprite's pixels stay the same, so must their `Arc`.
pub type Painter = Box<dyn FnMut(&Moment) -> Result<Sprite> + Send>;

pub struct Drawing {
    pub painter: Painter,
    /// The matrix that the sprite's colours were chosen for, if it is not the video's.
    pub matrix: Option<Matrix>,
    /// Whether the sprite also makes transparent video opaque.
    pub covers_alpha: bool,
    pub notices: Vec<String>,
}

impl Drawing {
    pub fn plan(self, input: &Image, planner: &mut Planner) -> Image {
        let (format, weights) = (input.info.format, self.weights(&input.info));
        self.notices.into_iter().for_each(|notice| planner.notice(notice));
        let sprite = once_for_each_frame(for_transfer(self.painter, input.info.colour));
        let source = sprite.clone();
        let pixels: PerFrame<_> = Arc::new(move |moment| Ok(source(moment)?.pixels));
        let alphas =
            if self.covers_alpha { alpha_of_components(input, planner) } else { [None; 4] };
        input.map(|component, plane| {
            if component == 3 && !self.covers_alpha {
                return plane;
            }
            let (hsub, vsub) = format.subsampling_of(component);
            let [for_corner, for_opacity] = [sprite.clone(), sprite.clone()];
            planner
                .pass(&SOURCE, "sprite")
                .depth(format.depth)
                .lanes(Lanes::Wide)
                .define("HSUB", hsub)
                .define("VSUB", vsub)
                .upload(pixels.clone())
                .per_frame(move |moment| for_corner(moment).map_or([0; 2], |it| it.corner))
                .per_frame(move |moment| for_opacity(moment).map_or(0.0, |it| it.opacity))
                .value(weights[component].map(|it| it as f32))
                .int(format.peak() as usize * hsub * vsub)
                .map(&Vec::from_iter([plane].into_iter().chain(alphas[component])))
        })
    }

    pub fn reference(self, clip: &[Picture]) -> Result<Vec<Picture>> {
        let Some(&Picture { info, .. }) = clip.first() else { return Ok(Vec::new()) };
        let (weights, peak) = (self.weights(&info), f64::from(info.format.peak()));
        let mut painter = for_transfer(self.painter, info.colour);
        let drawn = |input: &Picture| {
            let sprite = painter(&input.moment)?;
            Ok(Picture::from_fn(info, input.moment, |component, x, y| {
                let block =
                    Vec::from_iter(colour::block_at(info.format.subsampling_of(component), x, y));
                let mean = |value: &dyn Fn(i32, i32) -> f64| {
                    block.iter().map(|&(x, y)| value(x, y)).sum::<f64>() / block.len() as f64
                };
                let channels = [0, 1, 2, 3].map(|channel| mean(&|x, y| sprite.at(x, y)[channel]));
                let (video, alpha) = (input.planes[component].at(x, y), channels[3]);
                if alpha == 0.0 || component == 3 && !self.covers_alpha {
                    return video;
                }
                let own = input.planes.get(3).filter(|_| self.covers_alpha && component < 3);
                let through =
                    own.map_or(1.0, |own| mean(&|x, y| own.at(x, y).into()) / peak) * (1.0 - alpha);
                let sum: f64 = channels.iter().zip(weights[component]).map(|(a, b)| a * b).sum();
                input.rounded((sum + f64::from(video) * through) / (alpha + through))
            }))
        };
        clip.iter().map(drawn).collect()
    }

    /// For each component, the code values that premultiplied red, green, blue and alpha add to it.
    fn weights(&self, info: &VideoInfo) -> [[f64; 4]; 4] {
        let matrix = self.matrix.filter(|_| Hdr::of(info.colour.transfer).is_none());
        let colour = Colour { matrix: matrix.unwrap_or(info.colour.matrix), ..info.colour };
        let [first, second, third] = colour::from_rgb(&VideoInfo { colour, ..*info }).0;
        [first, second, third, [0.0, 0.0, 0.0, info.format.peak().into()]]
    }
}

/// Lets all of a frame's kernel arguments share one call of the painter.
fn once_for_each_frame(painter: Painter) -> PerFrame<Result<Sprite>> {
    let state = Mutex::new((painter, None::<(Moment, Sprite)>));
    Arc::new(move |moment| {
        let (painter, latest) = &mut *lock(&state);
        match latest {
            Some((painted, sprite)) if painted == moment => Ok(sprite.clone()),
            _ => Ok(latest.insert((*moment, painter(moment)?)).1.clone()),
        }
    })
}

/// On HDR video, turns the painter's SDR colours into the signals that show them.
fn for_transfer(mut painter: Painter, video: Colour) -> Painter {
    let Some(to_signal) = light::sdr_within_hdr(video) else { return painter };
    let (mut latest, mut known) = (None::<[Arc<Raster>; 2]>, HashMap::new());
    let converted = move |pixel: u32| {
        let [alpha, parts @ ..] = pixel.to_be_bytes();
        let gain = f64::from(alpha.max(1));
        let signals = to_signal(parts.map(|it| f64::from(it) / gain));
        let [red, green, blue] = signals.map(|it| (it * f64::from(alpha)).round() as u8);
        u32::from_be_bytes([alpha, red, green, blue])
    };
    Box::new(move |moment| {
        const MAX_KNOWN_COLOURS: usize = 1 << 16;
        let sprite = painter(moment)?;
        latest.take_if(|[sdr, _]| !Arc::ptr_eq(sdr, &sprite.pixels));
        let [_, hdr] = latest.get_or_insert_with(|| {
            if known.len() > MAX_KNOWN_COLOURS {
                known.clear();
            }
            let mut pixels = Raster::clone(&sprite.pixels);
            for run in pixels.words.chunk_by_mut(|a, b| a == b) {
                run.fill(*known.entry(run[0]).or_insert_with(|| converted(run[0])));
            }
            [sprite.pixels.clone(), pixels.into()]
        });
        Ok(Sprite { pixels: hdr.clone(), ..sprite })
    })
}
