//! `split` and `nullsink`.

use super::MAX_PADS;
use crate::filters::{Filter, Junction, Pads, Reference};
use crate::param::Param;

const OUTPUTS: Param<i64> = Param::int("outputs", "The number of outputs", 2, 1..=MAX_PADS);

pub static SPLIT: Filter = Filter {
    name: "split",
    about: "Gives its input to several outputs.",
    details: "It copies nothing. Using a label twice does the same.",
    params: &[&OUTPUTS],
    examples: &["split[a][b];[b]hflip[mirror];[a][mirror]hstack"],
    trials: &["split=3"],
    junction: Some(Junction {
        pads: |args| Pads::video(1, args.get(&OUTPUTS) as usize),
        plan: |args, inputs, _| Ok(vec![inputs[0].clone(); args.get(&OUTPUTS) as usize]),
    }),
    reference: Reference::Clips(|args, clips| {
        Ok(vec![clips[0].clone(); args.get(&OUTPUTS) as usize])
    }),
    ..Filter::PLAIN
};

pub static NULLSINK: Filter = Filter {
    name: "nullsink",
    about: "Ends a branch whose picture is not wanted.",
    examples: &["split[out][small];[small]scale=64:36,focus,nullsink"],
    trials: &["split[out][rest];[rest]hflip,nullsink"],
    junction: Some(Junction { pads: |_| Pads::video(1, 0), plan: |_, _, _| Ok(Vec::new()) }),
    reference: Reference::Clips(|_, _| Ok(Vec::new())),
    ..Filter::PLAIN
};
