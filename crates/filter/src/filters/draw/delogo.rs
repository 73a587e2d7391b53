//! `delogo`.

use anyhow::{Result, ensure};

use crate::filters::geometry::{Variables, depends_on_time};
use crate::filters::ratio::as_float;
use crate::filters::{Filter, Picture, Reference};
use crate::format::{Moment, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{Image, KernelSource, Lanes, Planner};

const SOURCE: KernelSource = KernelSource::File("draw/delogo.cl");

const VARIABLES: &[&str] = &["n", "t", "iw", "ih"];

const X: Param<Expr> = Param::expr("x", "The logo's left edge", "", VARIABLES);
const Y: Param<Expr> = Param::expr("y", "The logo's top edge", "", VARIABLES);
const WIDTH: Param<Expr> = Param::expr("w", "The logo's width", "", VARIABLES);
const HEIGHT: Param<Expr> = Param::expr("h", "The logo's height", "", VARIABLES);
const SHOW: Param<bool> = Param::flag("show", "Outlines the area, to help in placing it", false);

pub static DELOGO: Filter = Filter {
    name: "delogo",
    about: "Hides a logo by interpolating from the pixels around it.",
    details: "The area may touch or cross the picture's edge, which FFmpeg refuses; it is then \
        filled from the other sides. Expressions also have `iw` and `ih`.",
    params: &[&X, &Y, &WIDTH, &HEIGHT, &SHOW],
    examples: &["delogo=x=20:y=10:w=100:h=40", "delogo=iw-90:0:90:30:show=1"],
    trials: &["delogo=3-7*n:2:iw*0.9:ih*0.6+n*9", "delogo=5:0:iw:4:1"],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

#[derive(Clone)]
struct Logo {
    info: VideoInfo,
    /// The left, the top, the width and the height.
    area: Vec<Expr>,
}

/// The columns and rows around the logo, in the order left, top, right, bottom.
struct Sides {
    positions: [i32; 4],
    /// A side outside the picture has no weight, unless all four are outside.
    weights: [f32; 4],
}

impl Logo {
    fn new(args: &Args, info: &VideoInfo) -> Result<Self> {
        let given = |param: &Param<Expr>| {
            let reason = "give the logo's place and size, as in `delogo=x=20:y=10:w=100:h=40`.";
            args.given(param).ok_or_else(|| param.reject(reason))
        };
        let area = [X, Y, WIDTH, HEIGHT].iter().map(given).collect::<Result<_>>()?;
        let logo = Self { info: *info, area };
        let [left, top, right, bottom] = logo.sides(0, &Moment::default()).positions;
        ensure!(
            right - left > 1 && bottom - top > 1 || logo.moves(),
            "the area of `x`, `y`, `w` and `h` is empty, or outside the picture of {info}."
        );
        Ok(logo)
    }

    fn moves(&self) -> bool {
        self.area.iter().any(depends_on_time)
    }

    fn sides(&self, component: usize, moment: &Moment) -> Sides {
        let variables = Variables::of(&self.info).at(moment);
        let [x, y, width, height] = [0, 1, 2, 3].map(|it| variables.eval(&self.area[it]).trunc());
        let (hsub, vsub) = self.info.format.subsampling_of(component);
        let axes = [
            (self.info.width as i32, hsub as i32, as_float(self.info.pixel_aspect).recip()),
            (self.info.height as i32, vsub as i32, 1.0),
        ];
        let mut sides = Sides { positions: [0; 4], weights: [0.0; 4] };
        for (side, position) in [x - 1.0, y - 1.0, x + width, y + height].into_iter().enumerate() {
            let ((size, step, weight), position) = (axes[side % 2], position as i32);
            (sides.positions[side], sides.weights[side]) = match position {
                ..0 => (-1, 0.0),
                _ if position >= size => ((size + step - 1) / step, 0.0),
                _ => (position / step, weight as f32),
            };
        }
        if sides.weights == [0.0; 4] {
            sides.weights = [1.0; 4];
        }
        sides
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let logo = Logo::new(args, &input.info)?;
    Ok(input.map(|component, plane| {
        let (first, second) = (logo.clone(), logo.clone());
        (planner.pass(&SOURCE, "delogo").lanes(Lanes::Wide).input(plane))
            .per_frame_if(logo.moves(), move |moment| first.sides(component, moment).positions)
            .per_frame_if(logo.moves(), move |moment| second.sides(component, moment).weights)
            .int(args.get(&SHOW))
            .map(&[plane])
    }))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let logo = Logo::new(args, &input.info)?;
    let all_sides = [0, 1, 2, 3].map(|component| logo.sides(component, &input.moment));
    Ok(Picture::from_fn(input.info, input.moment, |component, x, y| {
        let (plane, sides) = (&input.planes[component], &all_sides[component]);
        let [left, top, right, bottom] = sides.positions;
        let distances = [x - left, y - top, right - x, bottom - y];
        let column = |x| (-1..=1).map(|step| plane.at(x, y + step)).sum::<i32>();
        let row = |y| (-1..=1).map(|step| plane.at(x + step, y)).sum::<i32>();
        let sums = [column(left), row(top), column(right), row(bottom)];
        let weight = |side: usize| f64::from(sides.weights[side]) / f64::from(distances[side]);
        let sum: f64 = (0..4).map(|side| f64::from(sums[side]) * weight(side)).sum();
        match distances.into_iter().min() {
            Some(..=0) => plane.at(x, y),
            Some(1) if args.get(&SHOW) => 0,
            _ => input.rounded(sum / (3.0 * (0..4).map(weight).sum::<f64>())),
        }
    }))
}
