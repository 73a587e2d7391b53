//! Options whose value is an expression of the frame's number and time.

use crate::format::{Moment, VideoInfo};
use crate::param::{Args, Expr, Param};

pub const VARIABLES: &[&str] = &["n", "t", "r"];

/// FFmpeg's `eval` option: whether expressions are evaluated for each frame.
pub const fn eval(default: &'static str) -> Param<bool> {
    const CHOICES: &[(&str, bool)] = &[("init", false), ("frame", true)];
    Param::choice(
        "eval",
        "Whether expressions are evaluated once, or for each frame",
        default,
        CHOICES,
    )
}

#[derive(Clone)]
pub struct FrameExpr {
    expression: Expr,
    /// The option's default, which is also used when the expression gives NaN.
    default: f64,
    rate: f64,
    pub varies: bool,
}

impl FrameExpr {
    /// Without `for_each_frame`, the expression sees `n` and `t` as 0.
    pub fn new(args: &Args, param: &Param<Expr>, info: &VideoInfo, for_each_frame: bool) -> Self {
        let expression = args.get(param);
        Self {
            default: Args::new(&[]).get(param).eval(&[]),
            rate: info.rate.map_or(f64::NAN, super::ratio::as_float),
            varies: for_each_frame && (expression.uses("n") || expression.uses("t")),
            expression,
        }
    }

    pub fn at(&self, moment: &Moment) -> f64 {
        let (n, t) =
            if self.varies { (moment.number as f64, moment.seconds()) } else { (0.0, 0.0) };
        let value = self.expression.eval(&[("n", n), ("t", t), ("r", self.rate)]);
        if value.is_nan() { self.default } else { value }
    }
}
