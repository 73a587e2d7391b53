//! Tests of the plans that chains produce. No pixels are processed.

use crate::chain::Chain;
use crate::format::{PixelFormat, VideoInfo};
use crate::plan::Schedule;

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
fn a_component_that_is_left_alone_costs_no_kernel() {
    let luma_only = format!("convolution={SHARPEN}");
    assert_eq!(steps(&luma_only, PixelFormat::NV12), "convolution: stencil\noutput: driver copy\n");
    assert_eq!(steps("erosion=0", PixelFormat::YUY2), "output: driver copy\n");
}

#[test]
fn components_that_differ_are_split_and_woven() {
    let expected = "input: deinterleave\nerosion: stencil\nerosion: stencil\noutput: driver copy\noutput: interleave\n";
    assert_eq!(steps("erosion=255:0:1:2", PixelFormat::NV12), expected);
}
