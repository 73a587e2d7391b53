//! `blend` and `maskedmerge`.

use anyhow::Result;

use super::{EOF_ACTION, REPEATLAST, SHORTEST, alike, check_sizes, matching};
use crate::filters::formula::{Formula, Values};
use crate::filters::{Filter, Junction, Pads, Picture, Reference, components};
use crate::format::{Family, Moment, Motion, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{Image, Planner};

/// Each mode as an expression of the top's sample `A` and the bottom's `B`, in FFmpeg's order.
const MODES: &[(&str, &str)] = &[
    ("normal", ""),
    ("addition", "A+B"),
    ("and", "bitand(A,B)"),
    ("average", "(A+B)/2"),
    ("burn", "if(A,MAX-(MAX-B)*(MAX+1)/A)"),
    ("darken", "min(A,B)"),
    ("difference", "abs(A-B)"),
    ("grainextract", "HALF+A-B"),
    ("divide", "if(B,MAX*A/B,MAX)"),
    ("dodge", "if(MAX-A,B*(MAX+1)/(MAX-A),MAX)"),
    ("exclusion", "A+B-2*A*B/MAX"),
    ("hardlight", "if(lt(B,HALF),2*A*B/MAX,MAX-2*(MAX-A)*(MAX-B)/MAX)"),
    ("lighten", "max(A,B)"),
    ("multiply", "A*B/MAX"),
    ("negation", "MAX-abs(MAX-A-B)"),
    ("or", "bitor(A,B)"),
    ("overlay", "if(lt(A,HALF),2*A*B/MAX,MAX-2*(MAX-A)*(MAX-B)/MAX)"),
    ("phoenix", "MAX-abs(A-B)"),
    ("pinlight", "if(lt(B,HALF),min(A,2*B),max(A,2*(B-HALF)))"),
    ("reflect", "if(MAX-B,A*A/(MAX-B),MAX)"),
    ("screen", "MAX-(MAX-A)*(MAX-B)/MAX"),
    ("softlight", "(A*A+2*A*B*(MAX-A)/MAX)/MAX"),
    ("subtract", "A-B"),
    ("vividlight", "if(lt(A,HALF),if(A,MAX-(MAX-B)*HALF/A),B*(MAX+1)/(MAX-2*(A-HALF)))"),
    ("xor", "bitor(A,B)-bitand(A,B)"),
    ("hardmix", "gte(A+B,MAX)*MAX"),
    ("linearlight", "B+2*A-MAX-gte(B,HALF)"),
    ("glow", "if(MAX-A,B*B/(MAX-A),MAX)"),
    ("grainmerge", "A+B-HALF"),
    ("multiply128", "(A-HALF)*B*4/HALF+HALF"),
    ("heat", "if(A,MAX-(MAX-B)*(MAX-B)/A)"),
    ("freeze", "if(B,MAX-(MAX-A)*(MAX-A)/B)"),
    ("extremity", "abs(MAX-A-B)"),
    ("softdifference", "if(gt(A,B),(A-B)*MAX/(MAX-B),if(B,(B-A)*MAX/B))"),
    ("geometric", "sqrt(A*B)"),
    ("harmonic", "if(A+B,2*A*B/(A+B))"),
    ("difference128", "HALF+A-B"),
    ("addition128", "A+B-HALF"),
];

const VARIABLES: &[&str] = &["A", "B", "TOP", "BOTTOM", "X", "Y", "W", "H", "SW", "SH", "T", "N"];

const fn mode(name: &'static str) -> Param<&'static str> {
    let parse = |text: &str| {
        let mode = MODES
            .iter()
            .zip(0..)
            .find(|((name, _), number)| *name == text || text.parse() == Ok(*number));
        mode.map(|((_, formula), _)| *formula).ok_or(String::new())
    };
    Param::custom(name, "The mode of one component", "normal", "one of `all_mode`'s", parse)
}

const fn expr(name: &'static str) -> Param<Expr> {
    Param::expr(name, "An expression in place of the mode and the opacity", "", VARIABLES)
}

const fn opacity(name: &'static str) -> Param<f64> {
    Param::float(
        name,
        "How much of the result is shown, beside the top; for `normal`, beside the bottom",
        1.0,
        0.0..=1.0,
    )
}

static MODE: [Param<&str>; 4] =
    [mode("c0_mode"), mode("c1_mode"), mode("c2_mode"), mode("c3_mode")];
static EXPR: [Param<Expr>; 4] =
    [expr("c0_expr"), expr("c1_expr"), expr("c2_expr"), expr("c3_expr")];
static OPACITY: [Param<f64>; 4] =
    [opacity("c0_opacity"), opacity("c1_opacity"), opacity("c2_opacity"), opacity("c3_opacity")];
const ALL_MODE: Param<&str> =
    Param::choice("all_mode", "The mode of every component", "normal", MODES);
const ALL_EXPR: Param<Expr> = expr("all_expr");
const ALL_OPACITY: Param<f64> = opacity("all_opacity");

pub static BLEND: Filter = Filter {
    name: "blend",
    about: "Blends a top video with a bottom one of the same size.",
    details: "As in FFmpeg, it works on the components as they are, so most modes want `format=rgb24` \
        first; there `c0` to `c2` are green, blue and red. An expression sees the samples `A` and `B` \
        at (`X`, `Y`) of a plane of `W` by `H`, the frame's time `T` and its number `N`. Results are \
        rounded and clipped, where FFmpeg's are truncated.",
    params: &[
        &MODE[0],
        &MODE[1],
        &MODE[2],
        &MODE[3],
        &ALL_MODE,
        &EXPR[0],
        &EXPR[1],
        &EXPR[2],
        &EXPR[3],
        &ALL_EXPR,
        &OPACITY[0],
        &OPACITY[1],
        &OPACITY[2],
        &OPACITY[3],
        &ALL_OPACITY,
        &EOF_ACTION,
        &SHORTEST,
        &REPEATLAST,
    ],
    examples: &[
        "[0][1]blend=all_mode=screen:all_opacity=0.7",
        "[0][1]blend=all_expr='lerp(A,B,min(T/2,1))'",
    ],
    trials: &[
        "blend=all_mode=overlay:all_opacity=0.7",
        "blend=c0_expr='if(mod(X+Y+N,3),A*X/W,B*SW+T)':c1_mode=xor",
    ],
    junction: Some(Junction {
        pads: |_| Pads::video(2, 1),
        plan: |args, inputs, planner| plan(args, inputs, planner, blended),
    }),
    reference: Reference::Frames(|args, inputs| reference(args, inputs, blended)),
    max_error: 1,
    ..Filter::PLAIN
};

const PLANES: Param<i64> = components::planes(15);

pub static MASKEDMERGE: Filter = Filter {
    name: "maskedmerge",
    about: "Shows the second video in place of the first, as far as the third is bright.",
    details: "Each component is merged by the same component of the mask.",
    params: &[&PLANES],
    examples: &["[0][1][2]maskedmerge", "maskedmerge=planes=1"],
    junction: Some(Junction {
        pads: |_| Pads::video(3, 1),
        plan: |args, inputs, planner| plan(args, inputs, planner, merged),
    }),
    reference: Reference::Frames(|args, inputs| reference(args, inputs, merged)),
    max_error: 1,
    ..Filter::PLAIN
};

/// Gives a component's formula and its opacity.
type Recipe = fn(&Args, &VideoInfo, usize) -> (Formula, f64);

fn values(info: &VideoInfo, component: usize, opacity: f64, moment: &Moment) -> Values {
    let ((width, height), peak) = (info.component_size(component), f64::from(info.format.peak()));
    let (width, height) = (width as f64, height as f64);
    vec![
        ("W", width),
        ("H", height),
        ("SW", width / info.width as f64),
        ("SH", height / info.height as f64),
        ("T", moment.seconds()),
        ("N", moment.number as f64),
        ("MAX", peak),
        ("HALF", (peak + 1.0) / 2.0),
        ("OPACITY", opacity),
    ]
}

fn own(text: &str, info: &VideoInfo) -> Expr {
    Formula::parse(text, &values(info, 0, 1.0, &Moment::default()))
}

fn blended(args: &Args, info: &VideoInfo, component: usize) -> (Formula, f64) {
    let index = if info.format.family == Family::Rgb { [2, 0, 1, 3][component] } else { component };
    let value = args.given(&EXPR[index]).or(args.given(&ALL_EXPR)).unwrap_or_else(|| {
        match args.given(&ALL_MODE).unwrap_or(args.get(&MODE[index])) {
            "" => own("lerp(B,A,OPACITY)", info),
            mode => own(&format!("lerp(A,clip({mode},0,MAX),OPACITY)"), info),
        }
    });
    (
        Formula::new(value),
        args.given(&ALL_OPACITY).filter(|&it| it < 1.0).unwrap_or(args.get(&OPACITY[index])),
    )
}

fn merged(args: &Args, info: &VideoInfo, component: usize) -> (Formula, f64) {
    let is_chosen = components::chosen(args, info.format)[component];
    (Formula::new(own("lerp(A,B,OPACITY*C/MAX)", info)), is_chosen.into())
}

fn plan(
    args: &Args,
    inputs: &[Image],
    planner: &mut Planner,
    recipe: Recipe,
) -> Result<Vec<Image>> {
    check_sizes(inputs)?;
    let inputs = alike(inputs, planner);
    let images = planner.matched(&inputs, matching(args, inputs.len() == 2));
    let info = images[0].info;
    (0..2).for_each(|input| planner.moves(input, Motion::NONE));
    Ok(vec![images[0].map(|component, _| {
        let (formula, opacity) = recipe(args, &info, component);
        let planes = Vec::from_iter(images.iter().map(|image| image.planes[component]));
        formula.plan(planner, &planes, move |moment| values(&info, component, opacity, moment))
    })])
}

fn reference(args: &Args, inputs: &[Picture], recipe: Recipe) -> Result<Picture> {
    let Picture { info, moment, .. } = &inputs[0];
    Ok(inputs[0].map(|component, _| {
        let (formula, opacity) = recipe(args, info, component);
        let planes = Vec::from_iter(inputs.iter().map(|picture| &picture.planes[component]));
        formula.reference(&planes, &values(info, component, opacity, moment), info.format.peak())
    }))
}
