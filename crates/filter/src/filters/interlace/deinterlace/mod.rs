//! `yadif` and `bwdif`.

mod reference;

use anyhow::Result;

use crate::filters::{Aspect, Filter, Reference};
use crate::format::{Field, Moment, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Fields, Grid, Image, KernelSource, Lanes, Planner};

const SOURCE: KernelSource = KernelSource::File("interlace/deinterlace.cl");

#[derive(Clone, Copy)]
struct DeinterlaceMode {
    each_field: bool,
    checks_combing: bool,
}

const MODES: &[(&str, DeinterlaceMode)] = &[
    ("send_frame", DeinterlaceMode { each_field: false, checks_combing: true }),
    ("send_field", DeinterlaceMode { each_field: true, checks_combing: true }),
    ("send_frame_nospatial", DeinterlaceMode { each_field: false, checks_combing: false }),
    ("send_field_nospatial", DeinterlaceMode { each_field: true, checks_combing: false }),
];

const MODE_HELP: &str = "A frame for each frame, or one for each field, which doubles the rate";
const MODE: Param<DeinterlaceMode> = Param::choice("mode", MODE_HELP, "send_frame", MODES);
const BWDIF_MODE: Param<DeinterlaceMode> =
    Param::choice("mode", MODE_HELP, "send_field", MODES.split_at(2).0);

const PARITY: Param<Option<Field>> = Param::choice(
    "parity",
    "The field that comes first; `auto` follows each frame's mark, else takes the top",
    "auto",
    &[("tff", Some(Field::Top)), ("bff", Some(Field::Bottom)), ("auto", None)],
)
.numbered(&[0, 1, -1]);

const MARKED_ONLY: Param<bool> = Param::choice(
    "deint",
    "Whether to deinterlace all frames, or only those marked as interlaced",
    "all",
    &[("all", false), ("interlaced", true)],
);

pub static YADIF: Filter = Filter {
    name: "yadif",
    about: "Deinterlaces, following edges where the picture moves.",
    details: "It holds each frame until the next has come. With `deint=interlaced`, a progressive \
        stream passes untouched and keeps its rate. The `_nospatial` modes leave out the check \
        for combing.",
    params: &[&MODE, &PARITY, &MARKED_ONLY],
    examples: &["yadif", "yadif=send_field:bff", "yadif=deint=interlaced"],
    trials: &["yadif=1", "yadif=2:bff:interlaced"],
    ..variant::<false>()
};

pub static BWDIF: Filter = Filter {
    name: "bwdif",
    about: "Deinterlaces with cubic filters, more sharply than `yadif`.",
    details: "It holds each frame until the next has come, and by default doubles the rate. With \
        `deint=interlaced`, a progressive stream passes untouched and keeps its rate.",
    params: &[&BWDIF_MODE, &PARITY, &MARKED_ONLY],
    examples: &["bwdif", "bwdif=send_frame"],
    trials: &["bwdif", "bwdif=0:tff:1"],
    ..variant::<true>()
};

const fn variant<const BWDIF: bool>() -> Filter {
    Filter {
        changes: &[Aspect::Rate],
        plan: plan::<BWDIF>,
        reference: Reference::Clip(reference::clip::<BWDIF>),
        ..Filter::PLAIN
    }
}

#[derive(Clone, Copy)]
struct DeinterlaceOptions {
    mode: DeinterlaceMode,
    parity: Option<Field>,
    marked_only: bool,
}

impl DeinterlaceOptions {
    /// `None` when the stream has nothing to deinterlace.
    fn new(args: &Args, input: &VideoInfo) -> Option<Self> {
        let marked_only = args.get(&MARKED_ONLY);
        let settings = Self { mode: args.get(&MODE), parity: args.get(&PARITY), marked_only };
        (input.may_be_interlaced() || !marked_only).then_some(settings)
    }

    fn output(&self, input: &VideoInfo) -> VideoInfo {
        let rate = input.rate.map(|rate| if self.mode.each_field { rate * 2 } else { rate });
        VideoInfo { rate, ..input.progressive() }
    }

    /// Returns the parity of the rows to interpolate, or `None` if the frame is left alone.
    fn missing_rows(&self, moment: &Moment) -> Option<i32> {
        let marked = moment.timing.first_field;
        let is_top_first = self.parity.or(marked) != Some(Field::Bottom);
        (marked.is_some() || !self.marked_only)
            .then_some((is_top_first != moment.second_field).into())
    }
}

fn plan<const BWDIF: bool>(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let Some(settings) = DeinterlaceOptions::new(args, &input.info) else {
        return Ok(input.clone());
    };
    let fields = match (settings.mode.each_field, settings.marked_only) {
        (false, _) => Fields::Never,
        (true, false) => Fields::Always,
        (true, true) => Fields::WhenInterlaced,
    };
    let window = planner.window(input, fields);
    let output = planner.image(settings.output(&input.info));
    let field = move |moment: &Moment| {
        [settings.missing_rows(moment).unwrap_or(-1), moment.second_field.into()]
    };
    for (component, &to) in output.planes.iter().enumerate() {
        planner
            .pass(&SOURCE, "deinterlace")
            .lanes(Lanes::Wide)
            .define("BWDIF", u8::from(BWDIF))
            .grid(Grid::Covering(to.width, to.height.div_ceil(2)))
            .output(to)
            .inputs(&window.planes(component))
            .per_frame(field)
            .int(settings.mode.checks_combing)
            .run();
    }
    Ok(output)
}
