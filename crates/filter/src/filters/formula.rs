//! The host's side of `formula.cl`: planes that are combined by an expression.

use std::fmt::Write;

use super::Samples;
use crate::format::Moment;
use crate::param::Expr;
use crate::plan::{KernelSource, Plane, Planner};

const SOURCE: KernelSource = KernelSource::File("formula.cl");

/// The names of the planes' samples, and of a sample's position.
const PER_SAMPLE: [&str; 8] = ["A", "B", "C", "D", "TOP", "BOTTOM", "X", "Y"];

/// The other variables, which are the same for a whole plane. There may be up to 16.
pub type Values = Vec<(&'static str, f64)>;

pub struct Formula {
    pub value: Expr,
    /// The column and row at which `A` and `B` are read, where that is not the sample's own.
    pub places: [Option<[Expr; 2]>; 2],
    /// How far `X` and `Y` advance from one sample to the next: 1 or 2.
    pub step: (usize, usize),
}

impl Formula {
    pub fn new(value: Expr) -> Self {
        Self { value, places: [None, None], step: (1, 1) }
    }

    /// Parses an expression of our own, which may use the names in `values` too.
    pub fn parse(text: &str, values: &Values) -> Expr {
        let names = Vec::from_iter(values.iter().map(|&(name, _)| name).chain(PER_SAMPLE));
        Expr::parse(text, &names).unwrap_or_else(|reason| panic!("`{text}`: {reason}"))
    }

    /// `planes` are of one size. If the first or the second is absent, the other is the result.
    pub fn plan(
        &self,
        planner: &mut Planner,
        planes: &[Plane],
        values: impl Fn(&Moment) -> Values + Send + Sync + 'static,
    ) -> Plane {
        let mut text = format!("#define FIND_VALUE {}\n", self.value.to_opencl("value"));
        for (index, (name, _)) in values(&Moment::default()).into_iter().enumerate() {
            let _ = writeln!(text, "#define var_{name} ((vfloat)(values.s{index:x}))");
        }
        for (name, [column, row]) in
            ["A", "B"].iter().zip(&self.places).filter_map(|(name, it)| Some((name, it.as_ref()?)))
        {
            let (column, row) = (column.to_opencl("column"), row.to_opencl("row"));
            let _ = writeln!(text, "#define FIND_PLACE_{name} {column} {row}");
        }
        let result = planner.plane_like(planes[0]);
        let padded = Vec::from_iter(planes.iter().copied().cycle().take(4));
        let packed = move |moment: &Moment| {
            let mut packed = [0.0f32; 16];
            packed
                .iter_mut()
                .zip(values(moment))
                .for_each(|(slot, (_, value))| *slot = value as f32);
            packed
        };
        let is_mix = planes.len() == 2 && planner.has_matched();
        (planner.pass(&SOURCE, "formula").include(&KernelSource::new("expression", text)))
            .output(result)
            .inputs(&padded)
            .value([self.step.0 as i32, self.step.1 as i32])
            .per_frame(packed)
            .per_frame(move |moment| [0, 1].map(|slot| i32::from(!is_mix || moment.has(slot))))
            .run();
        result
    }

    pub fn reference(&self, planes: &[&Samples], values: &Values, peak: u32) -> Samples {
        let (step_x, step_y) = (self.step.0 as i32, self.step.1 as i32);
        Samples::from_fn(planes[0].width, planes[0].height, |x, y| {
            let mut values =
                [values, &[("X", f64::from(x * step_x)), ("Y", f64::from(y * step_y))][..]]
                    .concat();
            let sample = |index: usize| match self.places.get(index).and_then(Option::as_ref) {
                Some([column, row]) => planes[index]
                    .at(column.eval(&values) as i32 / step_x, row.eval(&values) as i32 / step_y),
                None => planes[index % planes.len()].at(x, y),
            };
            let samples = [0, 1, 2, 3, 0, 1].map(|index| f64::from(sample(index)));
            values.extend(PER_SAMPLE.into_iter().zip(samples));
            (self.value.eval(&values).clamp(0.0, peak.into()) + 0.5) as i32
        })
    }
}
