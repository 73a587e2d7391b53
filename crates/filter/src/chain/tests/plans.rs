//! Tests of the plans that chains produce. No pixels are processed.

use std::collections::HashSet;

use crate::chain::Chain;
use crate::format::{PixelFormat, VideoInfo};
use crate::plan::{Action, Program, Schedule};

const SHARPEN: &str = "0 -1 0 -1 5 -1 0 -1 0";

fn steps(chain: &str, format: PixelFormat) -> String {
    let plan = Chain::parse(chain).unwrap().plan(&VideoInfo::new(format, 64, 32)).unwrap();
    let [cpu, gpu] =
        [Schedule::Cpu, Schedule::Gpu].map(|schedule| plan.lowered(schedule).to_string());
    assert_eq!(cpu, gpu);
    cpu
}

#[test]
fn a_row_of_stencils_is_one_pass_in_any_layout() {
    let chain = format!(
        "convolution={SHARPEN}:{SHARPEN}:{SHARPEN},erosion=threshold3=0,dilation=threshold3=0"
    );
    for format in [
        PixelFormat::I420,
        PixelFormat::NV12,
        PixelFormat::P010,
        PixelFormat::RGB,
        PixelFormat::BGRA,
    ] {
        assert_eq!(steps(&chain, format), "convolution+erosion+dilation: stencil\n", "{format}");
    }
}

#[test]
fn a_component_that_is_left_alone_is_only_copied() {
    let luma_only = format!("convolution={SHARPEN}");
    assert_eq!(steps(&luma_only, PixelFormat::NV12), "convolution: stencil\noutput: copy\n");
    assert_eq!(steps("erosion=0", PixelFormat::YUY2), "output: copy\n");
}

#[test]
fn components_that_differ_are_split_and_woven() {
    let expected =
        "input: deinterleave\nerosion: stencil\nerosion: stencil\noutput: copy, interleave\n";
    assert_eq!(steps("erosion=255:0:1:2", PixelFormat::NV12), expected);
}

const ADJUSTMENTS: &str = "eq=1.2:0.05:1.3,hue=h=30,negate";

#[test]
fn a_row_of_pointwise_filters_is_one_pass_and_converts_once() {
    let cases = [
        (PixelFormat::I420, "eq+hue+negate: eq, hue, negate\n"),
        (
            PixelFormat::NV12,
            "input+eq+hue+negate+output: deinterleave, eq, hue, negate, interleave\n",
        ),
        (
            PixelFormat::RGBA,
            "input+eq+hue+negate+output: deinterleave, to_yuv, eq, hue, to_rgb, negate, interleave\n",
        ),
    ];
    for (format, expected) in cases {
        assert_eq!(steps(ADJUSTMENTS, format), expected);
    }
}

#[test]
fn fusion_passes_over_other_work_but_not_over_a_reader_or_a_switch() {
    let cases = [
        ("negate,eq=gamma=2", "eq: gamma_table\nnegate+eq: negate, eq\n"),
        ("negate,erosion,negate", "negate: negate\nerosion: stencil\nnegate: negate\n"),
        ("negate,vflip,negate", "negate: negate\nnegate: negate\n"),
        ("negate,eq=enable=n", "negate: negate\neq: eq if enabled\neq: copy if disabled\n"),
    ];
    for (chain, expected) in cases {
        assert_eq!(steps(chain, PixelFormat::GRAY8), expected);
    }
}

#[test]
fn tiles_share_a_pass_unless_one_covers_another() {
    let stacked = |layout| steps(&format!("split,xstack=layout={layout}"), PixelFormat::GRAY8);
    assert_eq!(stacked("0_0|w0_0").matches("place").count(), 1);
    assert_eq!(stacked("0_0|8_0").matches("place").count(), 2);
}

#[test]
fn a_pass_ends_before_its_arguments_outgrow_a_device() {
    assert_eq!(steps(&["eq"; 20].join(","), PixelFormat::GRAY8), "eq: eq\neq: eq\n");
}

fn programs(chain: &Chain, format: PixelFormat) -> HashSet<(Program, Schedule)> {
    let plan = chain.plan(&VideoInfo::new(format, 64, 32)).unwrap();
    let mut programs = HashSet::new();
    for schedule in [Schedule::Cpu, Schedule::Gpu] {
        for step in plan.lowered(schedule).steps() {
            if let Action::Pass(pass) = &step.action {
                programs.insert((pass.program.clone(), schedule));
            }
        }
    }
    programs
}

#[test]
fn no_number_of_a_neural_filter_changes_a_program() {
    let programs = |text| programs(&Chain::parse(text).unwrap(), PixelFormat::NV12);
    let changed = "background=strength=17:threshold=0.2:feather=1:steady=0:certainty=0,\
        faceblur=fill:margin=2:cells=2:threshold=0.9:hold=0";
    assert!(programs(changed) == programs("background,faceblur"));
}

#[test]
fn a_slider_needs_no_program_that_the_start_has_not_built() {
    let sliders = [
        ("gblur@it=sigma=1", "sigma", 0.0, 0.25),
        ("gblur@it=sigma=30", "sigmaV", 0.0, 0.25),
        ("sobel@it", "scale", 0.1, 0.1),
        ("sobel@it", "delta", -20.0, 1.0),
        ("erosion@it", "threshold0", 1.0, 1.0),
        ("eq@it", "contrast", 0.52, 0.05),
        ("eq@it", "saturation", 0.02, 0.05),
        ("eq@it", "gamma", 0.52, 0.05),
        ("eq@it,hue@other=h=9,negate", "gamma_r", 0.5, 0.05),
        ("eq@it,hue@other=h=9,negate", "contrast", 0.0, 0.25),
        ("hue@it", "h", 1.0, 3.0),
        ("hue@it", "b", 0.1, 0.1),
        ("tdenoise@it=0", "strength", 0.1, 0.01),
        ("convolution@it=1 1 1 1 1 1 1 1 1:0rdiv=0.11", "0bias", 0.0, 1.0),
        ("unsharp@it=5:5:0", "luma_amount", 0.01, 0.02),
    ];
    for (text, option, first, step) in sliders {
        for format in [PixelFormat::NV12, PixelFormat::P010, PixelFormat::RGBA] {
            let chain = Chain::parse(text).unwrap();
            let mut built = programs(&chain, format);
            built.extend(chain.warm_up_chains().iter().flat_map(|it| programs(it, format)));
            for position in 0..60 {
                let change = format!("{option}={}", first + step * f64::from(position));
                let changed = Chain::parse(&chain.with_options("it", &[&change]).unwrap()).unwrap();
                assert!(programs(&changed, format).is_subset(&built), "{text}, {change}, {format}");
            }
        }
    }
}
