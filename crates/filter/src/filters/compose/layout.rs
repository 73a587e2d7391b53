//! Pictures side by side on a canvas, for the stacks and `tile`.

use std::ops::Range;

use anyhow::Result;

use crate::filters::Picture;
use crate::filters::geometry::{OUT_OF_SIGHT, code_values, placing_pass};
use crate::format::{Moment, Motion, VideoInfo};
use crate::plan::{Image, Planner};

pub struct Layout {
    pub canvas: VideoInfo,
    /// The column and row of each picture's top left pixel.
    pub corners: Vec<[usize; 2]>,
    /// The colour where there is no picture; `None` if the pictures cover the canvas.
    pub fill: Option<[u8; 4]>,
}

impl Layout {
    /// The columns and rows of a component that a picture takes. A chroma sample goes to the picture
    /// that has its first pixel, so neighbours of odd sizes do not overlap.
    fn cell(&self, index: usize, picture: &VideoInfo, component: usize) -> [Range<usize>; 2] {
        let ([x, y], (hsub, vsub)) =
            (self.corners[index], self.canvas.format.subsampling_of(component));
        [
            x.div_ceil(hsub)..(x + picture.width).div_ceil(hsub),
            y.div_ceil(vsub)..(y + picture.height).div_ceil(vsub),
        ]
    }

    /// With `may_be_absent`, a picture that a frame lacks is filled in too.
    pub fn plan(
        &self,
        images: &[Image],
        may_be_absent: bool,
        planner: &mut Planner,
    ) -> Result<Image> {
        self.canvas.check_size()?;
        for (index, (image, corner)) in images.iter().zip(&self.corners).enumerate() {
            planner
                .moves(index, Motion::shift(&image.info, &self.canvas, corner.map(|it| it as f64)));
        }
        let (output, fill) =
            (planner.image(self.canvas), code_values(&self.canvas, self.fill.unwrap_or_default()));
        for (&canvas, code) in output.planes.iter().zip(fill).filter(|_| self.fill.is_some()) {
            planner.fill(canvas, code as u32);
        }
        for (component, &canvas) in output.planes.iter().enumerate() {
            for (index, image) in images.iter().enumerate() {
                let [columns, rows] = self.cell(index, &image.info, component);
                if !columns.is_empty() && !rows.is_empty() {
                    let to = canvas.cropped(columns.start, rows.start, columns.len(), rows.len());
                    let corner = move |moment: &Moment| {
                        if moment.has(index) { [0; 2] } else { OUT_OF_SIGHT }
                    };
                    placing_pass(planner, image.planes[component])
                        .per_frame_if(may_be_absent, corner)
                        .int(fill[component])
                        .pointwise(&[], &[to]);
                }
            }
        }
        Ok(output)
    }

    pub fn reference(&self, pictures: &[Option<&Picture>], moment: Moment) -> Picture {
        let fill = code_values(&self.canvas, self.fill.unwrap_or_default());
        Picture::from_fn(self.canvas, moment, |component, x, y| {
            let sample = |(index, picture): (usize, &Option<&Picture>)| {
                let Picture { info, planes, .. } = (*picture)?;
                let [columns, rows] = self.cell(index, info, component);
                (columns.contains(&(x as usize)) && rows.contains(&(y as usize)))
                    .then(|| planes[component].at(x - columns.start as i32, y - rows.start as i32))
            };
            pictures.iter().enumerate().rev().find_map(sample).unwrap_or(fill[component])
        })
    }
}
