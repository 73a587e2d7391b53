//! The constants and functions that an expression can name.

use std::f64::consts::{E, PI, TAU};
use std::ops::RangeInclusive;

pub(super) const CONSTANTS: [(&str, f64); 5] =
    [("PI", PI), ("E", E), ("PHI", 1.618_033_988_749_895), ("NAN", f64::NAN), ("nan", f64::NAN)];

/// A name, how many arguments it takes, and what it computes from them.
pub(super) type Function = (&'static str, RangeInclusive<usize>, fn(&[f64]) -> f64);

pub(super) const FUNCTIONS: &[Function] = &[
    ("abs", 1..=1, |x| x[0].abs()),
    ("acos", 1..=1, |x| x[0].acos()),
    ("asin", 1..=1, |x| x[0].asin()),
    ("atan", 1..=1, |x| x[0].atan()),
    ("atan2", 2..=2, |x| x[0].atan2(x[1])),
    ("between", 3..=3, |x| f64::from((x[1]..=x[2]).contains(&x[0]))),
    ("bitand", 2..=2, |x| on_integers(x, |a, b| a & b)),
    ("bitor", 2..=2, |x| on_integers(x, |a, b| a | b)),
    ("ceil", 1..=1, |x| x[0].ceil()),
    ("clip", 3..=3, |x| if x[1] <= x[2] { x[0].clamp(x[1], x[2]) } else { f64::NAN }),
    ("cos", 1..=1, |x| x[0].cos()),
    ("cosh", 1..=1, |x| x[0].cosh()),
    ("eq", 2..=2, |x| f64::from(x[0] == x[1])),
    ("exp", 1..=1, |x| x[0].exp()),
    ("floor", 1..=1, |x| x[0].floor()),
    ("gauss", 1..=1, |x| (-x[0] * x[0] / 2.0).exp() / TAU.sqrt()),
    ("gt", 2..=2, |x| f64::from(x[0] > x[1])),
    ("gte", 2..=2, |x| f64::from(x[0] >= x[1])),
    ("hypot", 2..=2, |x| x[0].hypot(x[1])),
    ("if", 2..=3, |x| branch(x[0] != 0.0, x)),
    ("ifnot", 2..=3, |x| branch(x[0] == 0.0, x)),
    ("isinf", 1..=1, |x| f64::from(x[0].is_infinite())),
    ("isnan", 1..=1, |x| f64::from(x[0].is_nan())),
    ("lerp", 3..=3, |x| x[0] + (x[1] - x[0]) * x[2]),
    ("log", 1..=1, |x| x[0].ln()),
    ("lt", 2..=2, |x| f64::from(x[0] < x[1])),
    ("lte", 2..=2, |x| f64::from(x[0] <= x[1])),
    // Unlike `f64::max` and `f64::min`, these give the second argument when either is NaN.
    ("max", 2..=2, |x| if x[0] > x[1] { x[0] } else { x[1] }),
    ("min", 2..=2, |x| if x[0] < x[1] { x[0] } else { x[1] }),
    ("mod", 2..=2, |x| x[0] - (x[0] / x[1]).floor() * x[1]),
    ("not", 1..=1, |x| f64::from(x[0] == 0.0)),
    ("pow", 2..=2, |x| x[0].powf(x[1])),
    ("round", 1..=1, |x| x[0].round()),
    ("sgn", 1..=1, |x| f64::from(x[0] > 0.0) - f64::from(x[0] < 0.0)),
    ("sin", 1..=1, |x| x[0].sin()),
    ("sinh", 1..=1, |x| x[0].sinh()),
    ("sqrt", 1..=1, |x| x[0].sqrt()),
    ("squish", 1..=1, |x| 1.0 / (1.0 + (4.0 * x[0]).exp())),
    ("tan", 1..=1, |x| x[0].tan()),
    ("tanh", 1..=1, |x| x[0].tanh()),
    ("trunc", 1..=1, |x| x[0].trunc()),
];

fn branch(taken: bool, x: &[f64]) -> f64 {
    if taken { x[1] } else { x.get(2).copied().unwrap_or(0.0) }
}

fn on_integers(x: &[f64], operation: fn(i64, i64) -> i64) -> f64 {
    let unknown = x.iter().any(|value| value.is_nan());
    if unknown { f64::NAN } else { operation(x[0] as i64, x[1] as i64) as f64 }
}
