//! The passes of `normalize.cl`. The measures never leave the device.

use super::{Measured, Method, Norm, Normalize};
use crate::filters::reduction;
use crate::plan::{Image, KernelSource, PassBuilder, Plane, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("adjust/normalize.cl");

/// The number of floats in the kernel's `mapping`.
const MAPPING_FIELDS: usize = 4;

impl Normalize {
    pub(super) fn plan(&self, input: &Image, planner: &mut Planner) -> Image {
        let planes = &input.planes[..self.components];
        let mask = self.mask.as_ref().map(|mask| mask_plane(planner, mask, planes[0]));
        let mapping = match self.method {
            Method::Measured(measured) => self.fitted_mapping(planner, measured, planes, mask),
            Method::Given { scale, delta } => planner.constant(
                MAPPING_FIELDS,
                1,
                Sample::F32,
                &[0.0, scale as f32, delta as f32, 0.0],
            ),
        };
        let mut output = Image { info: self.output, ..input.clone() };
        for (index, &from) in planes.iter().enumerate() {
            let to = planner.plane(from.width, from.height, Sample::of(self.output.format));
            masked(self.pass(planner, "apply_mapping").output(to), from, mask).input(mapping).run();
            output.planes[index] = to;
        }
        output
    }

    fn fitted_mapping(
        &self,
        planner: &mut Planner,
        Measured { norm, target, smoothing }: Measured,
        planes: &[Plane],
        mask: Option<Plane>,
    ) -> Plane {
        let mapping = planner.plane(MAPPING_FIELDS, 1, Sample::F32);
        let history = planner.state(reduction::FIELDS, 1 + smoothing, Sample::U64);
        let entry = if matches!(norm, Norm::L1 | Norm::L2) { "find_sums" } else { "find_extremes" };
        planner.by_schedule(|planner, schedule| {
            let parts = measure(planner, schedule, entry, self.output.format.depth, planes, mask);
            self.pass(planner, "fit_mapping")
                .grid(reduction::groups(schedule, 1, 1))
                .outputs(&[mapping, history.next])
                .input(history.previous)
                .fresh(history)
                .input(parts)
                .int(norm as i32)
                .value(target.map(|end| end as f32))
                .run();
        });
        mapping
    }

    fn pass<'a>(&self, planner: &'a mut Planner, entry: &str) -> PassBuilder<'a> {
        pass(planner, entry, self.output.format.depth)
    }
}

/// Plans a plane of totals, with the minimum and the maximum of each component in its row.
pub fn find_extremes(image: &Image, planner: &mut Planner) -> Plane {
    let (planes, depth) = (&image.planes, image.info.format.depth);
    let totals = reduction::totals(planner, planes.len());
    planner.by_schedule(|planner, schedule| {
        let parts = measure(planner, schedule, "find_extremes", depth, planes, None);
        let grid = reduction::groups(schedule, 1, planes.len());
        pass(planner, "fold_parts", depth).grid(grid).output(totals).input(parts).run();
    });
    totals
}

/// Plans the totals of each band of rows, with one plane's after another's.
fn measure(
    planner: &mut Planner,
    schedule: Schedule,
    entry: &str,
    out_depth: u32,
    planes: &[Plane],
    mask: Option<Plane>,
) -> Plane {
    let bands = planes[0].height.div_ceil(if schedule == Schedule::Cpu { 64 } else { 2 });
    let parts = reduction::totals(planner, bands * planes.len());
    for (index, &plane) in planes.iter().enumerate() {
        let own = parts.cropped(0, index * bands, parts.width, bands);
        let pass = pass(planner, entry, out_depth).grid(reduction::groups(schedule, 1, bands));
        masked(pass.output(own), plane, mask).run();
    }
    parts
}

fn pass<'a>(planner: &'a mut Planner, entry: &str, out_depth: u32) -> PassBuilder<'a> {
    planner.pass(&SOURCE, entry).define("OUT_DEPTH", out_depth)
}

fn mask_plane(planner: &mut Planner, mask: &[bool], like: Plane) -> Plane {
    let bytes =
        |&counts| std::iter::repeat_n(if counts { u8::MAX } else { 0 }, like.sample.bytes());
    let bytes: Vec<u8> = mask.iter().flat_map(bytes).collect();
    planner.constant(like.width, like.height, like.sample, &bytes)
}

fn masked(pass: PassBuilder<'_>, plane: Plane, mask: Option<Plane>) -> PassBuilder<'_> {
    pass.input(plane).input(mask.unwrap_or(plane)).int(mask.is_some())
}
