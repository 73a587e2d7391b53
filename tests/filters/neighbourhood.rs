//! `convolution`, `erosion` and `dilation`.

use super::video::Video;

const SHARPEN: &str = "0 -1 0 -1 5 -1 0 -1 0";

#[test]
fn convolution_matches_ffmpeg_inside_the_border() {
    let dense = (1..=49).map(|i| (i * 7 % 11 - 3).to_string()).collect::<Vec<_>>();
    let (five, seven) = (dense[..25].join(" "), dense.join(" "));
    let chains = [
        format!("convolution={SHARPEN}:{five}:{seven}:1bias=20"),
        "convolution=0m=1 2 3 2 1:0mode=row:1m=1 -2 4:1mode=column".to_owned(),
    ];
    for (format, peak) in [("yuv420p", 255), ("yuv420p10le", 1023)] {
        let input = Video::noise((format, 97, 65), 1, 0..=peak);
        for chain in &chains {
            assert!(
                input.ours(chain).difference(&input.ffmpegs(chain), 3) <= 1,
                "{format} {chain}"
            );
        }
    }
}

#[test]
fn morphology_matches_ffmpeg() {
    let input = Video::noise(("yuv420p", 97, 65), 1, 0..=255);
    for (chain, margin) in [("erosion,dilation=90", 0), ("erosion=147:20:0:3,dilation=44:9", 2)] {
        assert_eq!(input.ours(chain).difference(&input.ffmpegs(chain), margin), 0, "{chain}");
    }
}

#[test]
fn opencl_names_match_ffmpegs_opencl_filters_up_to_the_border() {
    let filters = [
        ("convolution_opencl=0m=1 2 1 .5 4 2 1 -2 1:0rdiv=1/9:0bias=10", 1),
        ("erosion_opencl=20", 0),
        ("dilation_opencl=threshold0=40", 0),
    ];
    for (format, peak) in [("gray", 255), ("gray16le", 65535)] {
        let input = Video::noise((format, 97, 65), 1, 0..=peak);
        for (filter, tolerance) in filters {
            let pasted = format!("format={format},hwupload,{filter},hwdownload,format={format}");
            assert!(
                input.ours(&pasted).difference(&input.ffmpegs_opencl(filter), 0) <= tolerance,
                "{pasted}"
            );
        }
    }
}

#[test]
fn enable_picks_the_same_frames_as_ffmpeg() {
    let input = Video::noise(("gray", 32, 16), 8, 0..=255);
    let chain = "erosion=enable='between(n,1,2)',dilation=enable='gte(t,0.19)'";
    let ours = input.ours(chain);
    assert_eq!(ours.difference(&input.ffmpegs(chain), 0), 0);
    assert_eq!(ours.frames[0], input.frames[0]);
    assert_ne!(ours.frames[1], input.frames[1]);
}
