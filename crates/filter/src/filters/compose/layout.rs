//! Pictures side by side on a canvas, for the stacks and `tile`.

use anyhow::Result;

use crate::filters::Picture;
use crate::filters::geometry::{OUT_OF_SIGHT, code_values, placing_pass};
use crate::format::{Moment, VideoInfo};
use crate::plan::{Image, Planner};

pub struct Layout {
    pub canvas: VideoInfo,
    /// The column and row of each picture's top left pixel.
    pub corners: Vec<[usize; 2]>,
    /// The colour where there is no picture; `None` if the pictures cover the canvas.
    pub fill: Option<[u8; 4]>,
}

impl Layout {
    /// A picture at an odd place starts at the next chroma sample.
    fn corner(&self, index: usize, component: usize) -> [usize; 2] {
        let ([x, y], (hsub, vsub)) =
            (self.corners[index], self.canvas.format.subsampling_of(component));
        [x.div_ceil(hsub), y.div_ceil(vsub)]
    }

    /// With `may_be_absent`, a picture that a frame lacks is filled in too.
    pub fn plan(
        &self,
        images: &[Image],
        may_be_absent: bool,
        planner: &mut Planner,
    ) -> Result<Image> {
        self.canvas.check_size()?;
        let (output, fill) =
            (planner.image(self.canvas), code_values(&self.canvas, self.fill.unwrap_or_default()));
        for (component, &canvas) in output.planes.iter().enumerate() {
            if self.fill.is_some() {
                planner.fill(canvas, fill[component] as u32);
            }
            for (index, image) in images.iter().enumerate() {
                let (from, [x, y]) = (image.planes[component], self.corner(index, component));
                let to = canvas.cropped(
                    x,
                    y,
                    from.width.min(canvas.width - x),
                    from.height.min(canvas.height - y),
                );
                if to.width > 0 && to.height > 0 {
                    let corner = move |moment: &Moment| {
                        if moment.has(index) { [0; 2] } else { OUT_OF_SIGHT }
                    };
                    placing_pass(planner, to, from)
                        .per_frame_if(may_be_absent, corner)
                        .int(fill[component])
                        .run();
                }
            }
        }
        Ok(output)
    }

    pub fn reference(&self, pictures: &[Option<&Picture>], moment: Moment) -> Picture {
        let fill = code_values(&self.canvas, self.fill.unwrap_or_default());
        Picture::from_fn(self.canvas, moment, |component, x, y| {
            let sample = |(index, picture): (usize, &Option<&Picture>)| {
                let (plane, [left, top]) =
                    (&(*picture)?.planes[component], self.corner(index, component));
                let (x, y) = (x - left as i32, y - top as i32);
                ((0..plane.width as i32).contains(&x) && (0..plane.height as i32).contains(&y))
                    .then(|| plane.at(x, y))
            };
            pictures.iter().enumerate().rev().find_map(sample).unwrap_or(fill[component])
        })
    }
}
