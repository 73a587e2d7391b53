//! `crop`.

use anyhow::Result;

use super::{
    HEIGHT_NAMES, SIZE_VARIABLES, Variables, WIDTH_NAMES, depends_on_time, in_component,
    placing_pass,
};
use crate::filters::ratio::resized;
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Moment, Motion, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{Image, Planner};

const POSITION_VARIABLES: &[&str] = &[
    "iw", "ih", "ow", "oh", "in_w", "in_h", "out_w", "out_h", "a", "sar", "dar", "hsub", "vsub",
    "x", "y", "n", "t",
];

const WIDTH: Param<Expr> =
    Param::expr("out_w", "The width to keep", "iw", SIZE_VARIABLES).aliases(&["w"]);
const HEIGHT: Param<Expr> =
    Param::expr("out_h", "The height to keep", "ih", SIZE_VARIABLES).aliases(&["h"]);
const X: Param<Expr> =
    Param::expr("x", "The left edge, for each frame", "(in_w-out_w)/2", POSITION_VARIABLES);
const Y: Param<Expr> =
    Param::expr("y", "The top edge, for each frame", "(in_h-out_h)/2", POSITION_VARIABLES);
const KEEP_ASPECT: Param<bool> = Param::flag(
    "keep_aspect",
    "Whether to change the pixel aspect ratio so that the picture keeps its displayed shape",
    false,
);
const EXACT: Param<bool> = Param::flag(
    "exact",
    "Whether to keep odd numbers, which are otherwise rounded down to whole chroma samples",
    false,
);

pub static CROP: Filter = Filter {
    name: "crop",
    about: "Keeps a rectangle of the picture.",
    details: "The rectangle is moved back inside the picture where it would stick out. It costs \
        nothing unless `x` or `y` uses `t` or `n`. `x` may use `y`, or `y` may use `x`, but unlike \
        in FFmpeg neither sees its own value from the frame before.",
    params: &[&WIDTH, &HEIGHT, &X, &Y, &KEEP_ASPECT, &EXACT],
    examples: &["crop=iw/2:ih/2", "crop=ih:ih", "crop=iw/2:ih/2:x='(iw-ow)*(1+sin(t))/2':y=0"],
    trials: &[
        "crop=ceil(iw*0.7):ceil(ih*0.6)",
        "vflip,crop=iw-2:ih-4:1:3:1:1",
        "crop=iw-8:ih-6:x=3+n*70:y=x/3+t*50:exact=1",
    ],
    changes: &[Aspect::Size],
    plan,
    reference: Reference::Frame(reference),
    ..Filter::PLAIN
};

#[derive(Clone)]
struct Rectangle {
    output: VideoInfo,
    /// The largest x and y of its top left corner, which must be multiples of `steps`.
    slack: [usize; 2],
    steps: [usize; 2],
    position: [Expr; 2],
    variables: Variables,
}

impl Rectangle {
    fn new(args: &Args, input: &VideoInfo) -> Result<Self> {
        let mut variables = Variables::of(input);
        let size_expressions =
            [(&args.get(&WIDTH), WIDTH_NAMES), (&args.get(&HEIGHT), HEIGHT_NAMES)];
        let wanted = variables.solve(size_expressions, |_, value| value);
        let steps = if args.get(&EXACT) { [1, 1] } else { input.format.subsampling.into() };
        let width = length(&WIDTH, wanted[0], input.width, steps[0])?;
        let height = length(&HEIGHT, wanted[1], input.height, steps[1])?;

        let output = match args.get(&KEEP_ASPECT) {
            true => resized(input, (width, height)),
            false => VideoInfo { width, height, ..*input },
        };
        if let Some(param) = [&X, &Y].into_iter().find(|it| args.get(it).uses(it.name())) {
            return Err(param.reject("it cannot use its own value; use `n` or `t` to move."));
        }
        let slack = [input.width - width, input.height - height];
        Ok(Self { output, slack, steps, position: [args.get(&X), args.get(&Y)], variables })
    }

    fn moves(&self) -> bool {
        self.position.iter().any(depends_on_time)
    }

    fn corner(&self, moment: &Moment) -> [usize; 2] {
        let mut variables = self.variables.at(moment);
        let [x, y] = &self.position;
        let wanted = variables.solve([(x, &["x"]), (y, &["y"])], |_, value| value);
        [0, 1].map(|axis| {
            let position = match wanted[axis] {
                value if value.is_nan() => self.slack[axis] / 2,
                value => (value.round_ties_even() as usize).min(self.slack[axis]),
            };
            position - position % self.steps[axis]
        })
    }
}

fn length(param: &Param<Expr>, wanted: f64, available: usize, step: usize) -> Result<usize> {
    let whole = wanted.round_ties_even() as usize;
    let length = (whole - whole % step).max(1);
    if whole == 0 || length > available {
        return Err(param.reject(format!(
            "this comes to {wanted}, and the picture here has room for 1 to {available}."
        )));
    }
    Ok(length)
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let rectangle = Rectangle::new(args, &input.info)?;
    let (info, from, kept) = (rectangle.output, input.info, rectangle.clone());
    planner.moves_each_frame(0, move |moment| {
        Some(Motion::shift(&from, &info, kept.corner(moment).map(|it| -(it as f64))))
    });
    let output = input.map(|component, from| {
        let (width, height) = info.component_size(component);
        if !rectangle.moves() {
            let [x, y] = in_component(&info, component, rectangle.corner(&Moment::default()));
            return from.cropped(x as usize, y as usize, width, height);
        }
        let (to, rectangle) = (planner.plane(width, height, from.sample), rectangle.clone());
        let shift = move |moment: &Moment| {
            in_component(&info, component, rectangle.corner(moment)).map(|position| -position)
        };
        placing_pass(planner, from).per_frame(shift).int(0).pointwise(&[], &[to]);
        to
    });
    Ok(Image { info, ..output })
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let rectangle = Rectangle::new(args, &input.info)?;
    let corner = rectangle.corner(&input.moment);
    Ok(Picture::from_fn(rectangle.output, input.moment, |component, x, y| {
        let [left, top] = in_component(&input.info, component, corner);
        input.planes[component].at(left + x, top + y)
    }))
}

#[cfg(test)]
mod tests {
    use crate::chain::Chain;
    use crate::format::{PixelFormat, VideoInfo};
    use crate::plan::Schedule;

    #[test]
    fn cropping_and_flipping_are_one_copy_in_any_layout() {
        let chain = Chain::parse("crop=40:20:6:2,vflip,crop=30:10:2:4").unwrap();
        for format in PixelFormat::ALL {
            let plan = chain.plan(&VideoInfo::new(format, 64, 48)).unwrap().lowered(Schedule::Cpu);
            assert_eq!(plan.to_string(), "output: copy\n", "{format}");
        }
    }
}
