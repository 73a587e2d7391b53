//! `xfade_kernel`: a transition that a user's kernel draws.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{FILE, KERNEL, UserKernel, passes, trial};
use crate::filters::time::xfade::{self, DURATION, OFFSET};
use crate::filters::{Aspect, Filter, Junction, Pads, Reference};
use crate::format::Moment;
use crate::param::Args;
use crate::plan::{Image, Planner};

pub static XFADE_KERNEL: Filter = Filter {
    name: "xfade_kernel",
    about: "Goes from one video to another of the same size, through your own transition.",
    details: "It joins the videos as `xfade` does. The file is one for `kernel`, with a line \
        `#pragma clstream transition NAME`, and runs only during the transition. The file is trusted \
        code. docs/kernels.md is the guide.",
    params: &[&FILE, &DURATION, &OFFSET],
    examples: &["[0][1]xfade_kernel=ripple.cl:duration=1:offset=4"],
    trials: &["xfade_kernel=trial_transition.cl:0.08:0.04"],
    changes: &[Aspect::Time],
    open_inputs: false,
    junction: Some(Junction { pads: |_| Pads::video(2, 1), plan }),
    reference: Reference::Clips(trial::transition_reference),
    ..KERNEL
};

fn plan(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    let kernel = UserKernel::read(args)?;
    ensure!(
        kernel.header.is_transition(),
        FILE.reject("a transition needs a line `#pragma clstream transition NAME`.")
    );
    let videos = xfade::cross(args, inputs, true, planner)?;
    // Before and after the transition only one video has a frame, and that goes by untouched.
    let has_first = Arc::new(|moment: &Moment| moment.has(0));
    let shown = planner.enabled(&videos[1], has_first, |_| anyhow::Ok(videos[0].clone()))?;
    let has_both = Arc::new(|moment: &Moment| moment.has(0) && moment.has(1));
    let output = planner.enabled(&shown, has_both, |planner| {
        passes::plan(&kernel, &videos, Some(args.get(&DURATION)), planner)
    })?;
    Ok(vec![output])
}
