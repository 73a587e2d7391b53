use rayon::prelude::*;

use super::*;
use crate::filters::ALL;
use crate::format::{PixelFormat, VideoInfo};
use crate::param::Args;
use crate::plan::{Image, KernelSource, Planner, Stencil};

/// `FILTERS=gblur,median cargo test --lib every_filter` checks only those filters, and in full.
#[test]
fn every_filter_matches_its_reference() {
    match std::env::var("FILTERS") {
        Ok(names) => check_filters(|name| names.split(',').any(|it| it == name), Coverage::Full),
        Err(_) => check_filters(|_| true, Coverage::Quick),
    }
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn all_trials_match_in_all_formats_and_sizes() {
    check_filters(|_| true, Coverage::Full);
}

fn check_filters(is_wanted: impl Fn(&str) -> bool, coverage: Coverage) {
    let device = Device::open(None).unwrap();
    let filters: Vec<_> = ALL.iter().filter(|filter| is_wanted(filter.name)).collect();
    assert!(!filters.is_empty(), "FILTERS names no filter");
    let failure = |filter: &&Filter| check(filter, &device, device.dialects(), coverage).err();
    let failures: Vec<_> =
        filters.into_par_iter().filter_map(failure).map(|e| format!("{e:#}")).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn filters_switch_on_and_off_by_frame() {
    let trials = &["erosion=enable='between(n,1,2)',dilation=threshold1=0:enable='gte(t,0.08)'"];
    let device = Device::open(None).unwrap();
    assert!(
        check(&Filter { trials, ..Filter::PLAIN }, &device, device.dialects(), Coverage::Quick)
            .unwrap()
            > 0
    );
}

/// The references convert RGB for each filter, so these chains keep every colour within the gamut.
#[test]
fn fused_filters_match_their_references() {
    let device = Device::open(None).unwrap();
    let trials: [&[&str]; 2] = [
        &["eq=0.4:0:0.2+n/10:eval=frame,hue=h=40*n:s=0.6,negate"],
        &["eq=0.4:0:0.2,split[a][b];[a]hue=h=40:s=0.6:enable='eq(n,1)',hue=s=0.6;[b]negate"],
    ];
    for trials in trials {
        check(&Filter { trials, ..Filter::PLAIN }, &device, device.dialects(), Coverage::Quick)
            .unwrap();
    }
}

fn failure_of(plan: fn(&Args, &Image, &mut Planner) -> Result<Image>) -> String {
    let mut chain = Chain::parse("null").unwrap();
    chain.links[0].filter = Box::leak(Box::new(Filter { plan, ..Filter::PLAIN }));
    let info = VideoInfo::new(PixelFormat::GRAY8, 20, 6);
    let pictures = [clip::generate(&info, 2, 0)];
    let expected = expectation::of(&chain, &pictures).unwrap();
    let actual = run(&Device::open(None).unwrap(), &chain.plan(&info).unwrap(), &pictures, 0);
    actual.and_then(|actual| actual.compare_with(&expected, 0)).unwrap_err().to_string()
}

#[test]
fn a_wrong_sample_is_found() {
    const SHIFTED: &str = "INLINE vsample STENCIL(const Window w) { return AT(1, 0); }";
    let message = failure_of(|_, input, planner| {
        Ok(input.map(|_, plane| {
            planner.stencil(Stencil::new(&KernelSource::new("shifted.cl", SHIFTED), (1, 0)), plane)
        }))
    });
    assert!(message.contains("component 0 has"), "{message}");
}

#[test]
fn a_write_outside_the_frame_is_found() {
    const SPILL: &str =
        "kernel void spill(PLANE(out)) { OPEN(out); ROW(uchar, out, 0)[out.width] = 1; }";
    let message = failure_of(|_, input, planner| {
        let output = planner.image(input.info);
        planner.pass(&KernelSource::new("spill.cl", SPILL), "spill").outputs(&output.planes).run();
        Ok(output)
    });
    assert!(message.contains("outside the frame"), "{message}");
}

#[test]
fn an_argument_of_another_type_or_number_is_found() {
    let check = |parameters: &str| {
        let source = KernelSource::new("typed.cl", format!("kernel void typed({parameters}) {{}}"));
        let mut planner = Planner::default();
        let input = planner.input(0, VideoInfo::new(PixelFormat::GRAY8, 20, 6).into());
        let output = planner.image(input.info);
        planner.pass(&source, "typed").outputs(&output.planes).float(1.0).table(&[0u16; 4]).run();
        signature::check(&Device::open(None).unwrap(), &planner.finish(&[output]))
    };
    check("PLANE(out), float gain, global const ushort4 *table").unwrap();
    for wrong in [
        "PLANE(out), int gain, global const ushort *table",
        "PLANE(out), float gain, global const float *table",
        "PLANE(out), float gain",
    ] {
        let message = format!("{:#}", check(wrong).unwrap_err());
        assert!(message.contains("is given (uchar*, int4, float, ushort*)"), "{message}");
    }
}
