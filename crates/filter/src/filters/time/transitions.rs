//! The transitions of `xfade`, as expressions. `A` is the first video's sample and `B` the second's,
//! at (`X`, `Y`) of a picture of `W` by `H`. `P` falls from 1 to 0.

use self::Transition::{Custom, Hard, Moved, Slices, Soft, Through, Value};
use crate::filters::formula::{Formula, Values};

#[derive(Clone, Copy)]
pub enum Transition {
    Custom,
    Value(&'static str),
    /// The second video is shown where this is not 0.
    Hard(&'static str),
    /// The second video fades in as this rises from 0 to 1.
    Soft(&'static str),
    /// A fade out to this value, and in from it.
    Through(&'static str),
    /// Ten blinds along this position, which runs from 0 to 1.
    Slices(&'static str),
    /// A value, and the places at which the two videos are read.
    Moved(&'static str, [&'static str; 2], [&'static str; 2]),
}

const HERE: [&str; 2] = ["X", "Y"];
const LEFT: [&str; 2] = ["mod(X-trunc(P*W),W)", "Y"];
const RIGHT: [&str; 2] = ["mod(X+trunc(P*W),W)", "Y"];
const UP: [&str; 2] = ["X", "mod(Y-trunc(P*H),H)"];
const DOWN: [&str; 2] = ["X", "mod(Y+trunc(P*H),H)"];
const FROM_RIGHT: &str = "if(gte(X,trunc(P*W)),B,A)";
const FROM_LEFT: &str = "if(lt(X+trunc(P*W),W),B,A)";
const FROM_BELOW: &str = "if(gte(Y,trunc(P*H)),B,A)";
const FROM_ABOVE: &str = "if(lt(Y+trunc(P*H),H),B,A)";

/// Squares grow to a twentieth of the picture and shrink again, in 25 steps each way.
const SQUARES: [&str; 2] =
    ["if(SIDE,(floor(X/SIDE)+0.5)*SIDE,X)", "if(SIDE,(floor(Y/SIDE)+0.5)*SIDE,Y)"];
const SIDE: &str = "(ceil(min(P,1-P)*50)*min(W,H)/500)";

const ZOOMED: [&str; 2] = ["ceil((0.5+(X/W-0.5)*ZOOM)*(W-1))", "ceil((0.5+(Y/H-0.5)*ZOOM)*(H-1))"];

/// A number from 0 to 1 that looks random, from two rounds of a polynomial that permutes 0 to 288.
/// All of it is exact in 32-bit floats.
const NOISE: &str = "(mod((34*mod(SCRAMBLED+Y,289)+1)*mod(SCRAMBLED+Y,289),289)+0.3)/289";
const SCRAMBLED: &str = "mod((34*mod(X+7*Y,289)+1)*mod(X+7*Y,289),289)";

pub const TRANSITIONS: &[(&str, Transition)] = &[
    ("custom", Custom),
    ("fade", Value("lerp(B,A,P)")),
    ("wipeleft", Hard("gt(X,P*W)")),
    ("wiperight", Hard("lte(X,(1-P)*W)")),
    ("wipeup", Hard("gt(Y,P*H)")),
    ("wipedown", Hard("lte(Y,(1-P)*H)")),
    ("slideleft", Moved(FROM_RIGHT, LEFT, LEFT)),
    ("slideright", Moved(FROM_LEFT, RIGHT, RIGHT)),
    ("slideup", Moved(FROM_BELOW, UP, UP)),
    ("slidedown", Moved(FROM_ABOVE, DOWN, DOWN)),
    ("circlecrop", Value("if(gt(RADIUS,pow(abs(2*P-1),3)),BLACK,if(lt(P,0.5),B,A))")),
    (
        "rectcrop",
        Value(
            "if(lt(abs(X-W/2),trunc(abs(P-0.5)*W))*lt(abs(Y-H/2),trunc(abs(P-0.5)*H)),if(lt(P,0.5),B,A),BLACK)",
        ),
    ),
    ("fadeblack", Through("BLACK")),
    ("fadewhite", Through("WHITE")),
    ("radial", Soft("atan2(X-W/2,Y-H/2)-(P-0.5)*2.5*PI")),
    ("smoothleft", Soft("1+X/W-2*P")),
    ("smoothright", Soft("1+(W-1-X)/W-2*P")),
    ("smoothup", Soft("1+Y/H-2*P")),
    ("smoothdown", Soft("1+(H-1-Y)/H-2*P")),
    ("circleopen", Soft("2.5-RADIUS-3*P")),
    ("circleclose", Soft("1.5+RADIUS-3*P")),
    ("vertopen", Soft("2-abs(2*X/W-1)-2*P")),
    ("vertclose", Soft("1+abs(2*X/W-1)-2*P")),
    ("horzopen", Soft("2-abs(2*Y/H-1)-2*P")),
    ("horzclose", Soft("1+abs(2*Y/H-1)-2*P")),
    ("dissolve", Hard("gt(NOISE,P)")),
    ("pixelize", Moved("lerp(B,A,P)", SQUARES, SQUARES)),
    ("diagtl", Soft("1+X/W*Y/H-2*P")),
    ("diagtr", Soft("1+(W-1-X)/W*Y/H-2*P")),
    ("diagbl", Soft("1+X/W*(H-1-Y)/H-2*P")),
    ("diagbr", Soft("1+(W-1-X)/W*(H-1-Y)/H-2*P")),
    ("hlslice", Slices("X/W")),
    ("hrslice", Slices("(W-1-X)/W")),
    ("vuslice", Slices("Y/H")),
    ("vdslice", Slices("(H-1-Y)/H")),
    ("wipetl", Hard("gt(X,P*W)+gt(Y,P*H)")),
    ("wipetr", Hard("lte(X,(1-P)*W)+gt(Y,P*H)")),
    ("wipebl", Hard("gt(X,P*W)+lte(Y,(1-P)*H)")),
    ("wipebr", Hard("lte(X,(1-P)*W)+lte(Y,(1-P)*H)")),
    (
        "squeezeh",
        Moved("if(lte(abs(Y/H-0.5),P/2),A,B)", ["X", "round((0.5+(Y/H-0.5)/P)*(H-1))"], HERE),
    ),
    (
        "squeezev",
        Moved("if(lte(abs(X/W-0.5),P/2),A,B)", ["round((0.5+(X/W-0.5)/P)*(W-1))", "Y"], HERE),
    ),
    ("zoomin", Moved("lerp(B,A,FADING)", ZOOMED, HERE)),
    ("fadefast", Value("lerp(B,A,pow(P,1+log(1+abs(A-B)/MAX)))")),
    ("fadeslow", Value("lerp(B,A,pow(P,1+log(2-abs(A-B)/MAX)))")),
    ("coverleft", Moved(FROM_RIGHT, HERE, LEFT)),
    ("coverright", Moved(FROM_LEFT, HERE, RIGHT)),
    ("coverup", Moved(FROM_BELOW, HERE, UP)),
    ("coverdown", Moved(FROM_ABOVE, HERE, DOWN)),
    ("revealleft", Moved(FROM_RIGHT, LEFT, HERE)),
    ("revealright", Moved(FROM_LEFT, RIGHT, HERE)),
    ("revealup", Moved(FROM_BELOW, UP, HERE)),
    ("revealdown", Moved(FROM_ABOVE, DOWN, HERE)),
];

/// FFmpeg's number for each transition. It has some that we lack.
pub const NUMBERS: &[i64] = &[
    -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,
    26, 27, 28, 29, 30, 31, 32, 33, 34, 37, 38, 39, 40, 41, 42, 43, 44, 45, 50, 51, 52, 53, 54, 55,
    56, 57,
];

/// Rises smoothly from 0 to 1 as the expression does.
fn smooth(text: &str) -> String {
    let step = format!("clip({text},0,1)");
    format!("({step}*{step}*(3-2*{step}))")
}

impl Transition {
    /// `None` for the user's own.
    pub fn formula(self, values: &Values) -> Option<Formula> {
        let shorthands = [
            ("NOISE", NOISE.into()),
            ("SCRAMBLED", SCRAMBLED.into()),
            ("SIDE", SIDE.into()),
            ("RADIUS", "(hypot(X-W/2,Y-H/2)/hypot(W/2,H/2))".into()),
            ("ZOOM", smooth("2*P-1")),
            ("FADING", smooth("2*P")),
        ];
        let parse = |text: &str| {
            let expand =
                |text: String, (name, meaning): &(&str, String)| text.replace(name, meaning);
            Formula::parse(&shorthands.iter().fold(text.into(), expand), values)
        };
        let value = match self {
            Custom => return None,
            Value(value) | Moved(value, ..) => value.into(),
            Hard(test) => format!("if({test},B,A)"),
            Soft(rise) => format!("lerp(A,B,{})", smooth(rise)),
            Through(colour) => format!(
                "lerp(lerp(B,{colour},{}),lerp({colour},A,{}),P)",
                smooth("(P-0.2)/0.8"),
                smooth("(P-0.8)/0.2")
            ),
            Slices(place) => {
                format!("if(gt({},mod(10*{place},1)),B,A)", smooth(&format!("2*({place}-1.5*P)+1")))
            }
        };
        let places = if let Moved(_, first, second) = self { [first, second] } else { [HERE; 2] };
        let places = places.map(|place| (place != HERE).then(|| place.map(parse)));
        Some(Formula { places, ..Formula::new(parse(&value)) })
    }
}
