//! `lut3d`.

use std::array::from_fn;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;

use crate::assets::{Lut, Table, read_cube};
use crate::filters::colour::{self, Affine, GainOffset};
use crate::filters::{Filter, Fixture, Picture, Reference};
use crate::format::Family;
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Planner, float_literal};

const SOURCE: KernelSource = KernelSource::File("adjust/lut3d.cl");

/// An input's excess over 0..1 is kept where the LUT maps that limit to itself. This is how fast it
/// fades as the LUT's result moves away from the limit.
const FADE: f64 = 8.0;

/// The cube is stored in 16 bits, which suits a GPU's cache. Its points are clamped to this range,
/// so that one step stays well below a 10-bit one. Results are clipped to 0..1 anyway.
const POINT_LIMITS: RangeInclusive<f32> = -4.0..=12.0;

/// Each variant's value is the number of a cell's corners that it blends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Interpolation {
    Nearest = 1,
    Tetrahedral = 4,
    Trilinear = 8,
}

const FILE: Param<Option<PathBuf>> = Param::file("file", "The .cube file");
const CLUT: Param<()> = Param::unsupported("clut", "the table always comes from `file`")
    .accepting(&["all", "first", "0", "1"]);
const INTERP: Param<Interpolation> = Param::choice(
    "interp",
    "How the points are blended",
    "tetrahedral",
    &[
        ("nearest", Interpolation::Nearest),
        ("trilinear", Interpolation::Trilinear),
        ("tetrahedral", Interpolation::Tetrahedral),
    ],
);

pub static LUT3D: Filter = Filter {
    name: "lut3d",
    about: "Grades the colours with a look-up table.",
    details: "It reads Adobe's and Resolve's .cube files of up to 256 points a side, with their \
        input ranges and video-range flags, and with a 1D table before the cube or in its place. \
        FFmpeg's other file types, and its `pyramid` and `prism`, are missing.\n\n\
        The output has the input's format and tags, where FFmpeg converts to RGB. YUV that lies \
        outside the RGB cube is kept wherever the table leaves that limit in place, so an \
        identity table changes nothing. The 3D table is held in 16 bits.",
    params: &[&FILE, &CLUT, &INTERP],
    examples: &["lut3d=look.cube", "lut3d=file=look.cube:interp=trilinear"],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    trials: &[
        "lut3d=look.cube",
        "lut3d=shaped.cube:interp=trilinear",
        "lut3d=look.cube:interp=nearest",
    ],
    fixtures: &[
        Fixture { name: "look.cube", contents: |_| random_file("DOMAIN_MAX 1 0.93 1.1", 0) },
        Fixture { name: "shaped.cube", contents: |_| random_file("LUT_1D_SIZE 7", 7) },
    ],
    ..Filter::PLAIN
};

fn random_file(header: &str, curve_points: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut value = || random.f32() * 1.2 - 0.1;
    let points = (0..curve_points + 125).map(|_| format!("{} {} {}\n", value(), value(), value()));
    format!("{header}\nLUT_3D_SIZE 5\n{}", points.collect::<String>()).into_bytes()
}

struct Grade {
    curves: Option<Table>,
    cube: Table,
    interpolation: Interpolation,
}

impl Grade {
    fn new(args: &Args) -> Result<Self> {
        let missing = || FILE.reject("name a .cube file, as in `lut3d=look.cube`.");
        let Lut { curves, cube } = args.read_file(&FILE, read_cube)?.ok_or_else(missing)?;
        let Some(mut cube) = cube else {
            let points = (0..8).map(|corner| from_fn(|axis| (corner >> axis & 1) as f32)).collect();
            let cube = Table { side: 2, domain: [[0.0; 3], [1.0; 3]], points };
            return Ok(Self { curves, cube, interpolation: Interpolation::Tetrahedral });
        };
        cube.points
            .iter_mut()
            .flatten()
            .for_each(|it| *it = it.clamp(*POINT_LIMITS.start(), *POINT_LIMITS.end()));
        Ok(Self { curves, cube, interpolation: args.get(&INTERP) })
    }

    /// Quantises the cube's points to 16 bits. Also returns the map that restores their values.
    fn packed_points(&self) -> (Vec<[u16; 4]>, GainOffset) {
        let values = self.cube.points.iter().flatten().map(|&value| f64::from(value));
        let (min, max) = values.fold((0.0, 1.0), |(a, b), it| (it.min(a), it.max(b)));
        let gain_offset = GainOffset { gain: (max - min) / f64::from(u16::MAX), offset: min };
        let packed = |value: f32| ((f64::from(value) - min) / gain_offset.gain).round() as u16;
        let points = self.cube.points.iter().map(|&[r, g, b]| [packed(r), packed(g), packed(b), 0]);
        (points.collect(), gain_offset)
    }

    /// Returns the three 1D LUTs one after another, with their entries converted to coordinates in
    /// the cube.
    fn packed_curves(&self) -> Vec<f32> {
        let points = self.curves.as_ref().map_or(&[[0.0; 3]][..], |curves| &curves.points);
        let curve = |(axis, gain_offset): (usize, GainOffset)| {
            points.iter().map(move |point| gain_offset.apply(point[axis].into()) as f32)
        };
        to_table_coords(&self.cube).into_iter().enumerate().flat_map(curve).collect()
    }

    fn apply(&self, rgb: [f64; 3]) -> [f64; 3] {
        let shaped = self.curves.as_ref().map_or(rgb, |curves| {
            from_fn(|axis| {
                let (before, fraction) = cell(curves, axis, rgb[axis]);
                let [low, high] = [0, 1].map(|step| f64::from(curves.points[before + step][axis]));
                low + (high - low) * fraction
            })
        });
        let graded = self.in_cube(shaped).map(|value| value.clamp(0.0, 1.0));
        from_fn(|axis| {
            let (graded, original) = (graded[axis], rgb[axis]);
            graded
                + (original + graded * FADE).min(0.0)
                + (original - 1.0 - (1.0 - graded) * FADE).max(0.0)
        })
    }

    fn in_cube(&self, rgb: [f64; 3]) -> [f64; 3] {
        let cells: [_; 3] = from_fn(|axis| cell(&self.cube, axis, rgb[axis]));
        let mut sum = [0.0; 3];
        for corner in 0..8 {
            let steps: [usize; 3] = from_fn(|axis| corner >> axis & 1);
            let weight = self.interpolation.weight(steps, cells.map(|(_, fraction)| fraction));
            let index =
                (0..3).rfold(0, |index, axis| index * self.cube.side + cells[axis].0 + steps[axis]);
            sum = from_fn(|axis| sum[axis] + weight * f64::from(self.cube.points[index][axis]));
        }
        sum
    }
}

impl Interpolation {
    /// Returns the weight of a cell's corner. `steps` is the corner, as 0 or 1 on each axis, and
    /// `fractions` is the position within the cell.
    fn weight(self, steps: [usize; 3], fractions: [f64; 3]) -> f64 {
        let along =
            |step| (0..3).filter(move |&axis| steps[axis] == step).map(|axis| fractions[axis]);
        match self {
            Self::Nearest => {
                f64::from(steps == fractions.map(|fraction| usize::from(fraction >= 0.5)))
            }
            Self::Tetrahedral => {
                (along(1).fold(1.0, f64::min) - along(0).fold(0.0, f64::max)).max(0.0)
            }
            Self::Trilinear => along(1).chain(along(0).map(|fraction| 1.0 - fraction)).product(),
        }
    }
}

/// Returns, for each axis, the map from an input value to its coordinate among a table's points.
fn to_table_coords(table: &Table) -> [GainOffset; 3] {
    from_fn(|axis| {
        let [min, max] = table.domain.map(|end| end[axis]);
        let gain = (table.side - 1) as f64 / (max - min);
        GainOffset { gain, offset: -min * gain }
    })
}

/// Returns the index of the point before `value` on an axis, and the fraction of the way to the
/// next.
fn cell(table: &Table, axis: usize, value: f64) -> (usize, f64) {
    let coord = to_table_coords(table)[axis].apply(value).clamp(0.0, (table.side - 1) as f64);
    let before = (coord as usize).min(table.side - 2);
    (before, coord - before as f64)
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let grade = Grade::new(args)?;
    if input.info.format.family == Family::Gray {
        return Ok(colour::recolour_gray(planner, input, input.info, |rgb| grade.apply(rgb)));
    }
    let output =
        input.map(|index, plane| if index < 3 { planner.plane_like(plane) } else { plane });
    let ((points, gain_offset), curves) = (grade.packed_points(), grade.packed_curves());
    colour::block_pass(planner, (&SOURCE, "lut3d"), input, &output)
        .define("CORNERS", grade.interpolation as u8)
        .define("CURVES", u8::from(grade.curves.is_some()))
        .define("FADE", float_literal(FADE))
        .value(colour::to_rgb(&input.info).argument())
        .value(
            Affine::from(to_table_coords(grade.curves.as_ref().unwrap_or(&grade.cube))).argument(),
        )
        .value(colour::from_rgb(&input.info).argument())
        .table(&points)
        .int(grade.cube.side)
        .value(gain_offset.argument())
        .table(&curves)
        .int(curves.len() / 3)
        .run();
    Ok(output)
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let grade = Grade::new(args)?;
    Ok(colour::recoloured(input, input.info, |rgb| grade.apply(rgb)))
}
