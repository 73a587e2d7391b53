//! The errors that `scale`, `setsar` and `normalize` give for options that they cannot honour.

use crate::chain::Chain;
use crate::filters::Aspect;
use crate::format::{PixelFormat, VideoInfo};

#[test]
fn a_refusal_names_the_cause_or_the_fix() {
    for (text, advice) in [
        ("scale=48", "`:h=-2`"),
        ("scale=hd720:32", "leave `h` out"),
        ("scale=w=9:h=9:s=vga", "not both"),
        ("scale=s=0x9", "not a size"),
        ("scale=oh:ow", "each depend on the other"),
        ("scale=iw/0:9", "division by 0"),
        ("scale=-1:12000", "18000x12000, over the limit of 16384"),
        ("scale=9:9:lanczos+bicubic", "two algorithms"),
        ("scale=9:9:lanzcos+bitexact", "Did you mean `lanczos`?"),
        ("scale=9:9:lanczos:algo=area", "only one"),
        ("scale=9:9:lanczos:param0=0", "from 1 to 10"),
        ("scale=9:9:area:param1=1", "no such parameter"),
        ("scale=9:9:enable=1", "switched on and off"),
        ("setsar=16:9", "`16/9`"),
        ("setdar=-1", "from 1/100 to 100"),
        ("normalize=blackpt=black", "FFmpeg's RGB filter"),
        ("normalize=black:white", "FFmpeg's RGB filter"),
        ("normalize=min_max", "Did you mean `minmax`?"),
        ("normalize=depth=16", "`format=gray`"),
        ("normalize=scale=2", "`norm=none`"),
        ("normalize=none:3", "`scale` and `delta`"),
        ("normalize=mask=absent.png", "cannot read the image absent.png"),
        ("grayconv=1 2 3", "9, 25 or 49"),
    ] {
        let info = VideoInfo::new(PixelFormat::I420, 96, 64);
        let outcome = Chain::parse(text).and_then(|chain| chain.plan(&info));
        let message = format!("{:#}", outcome.err().unwrap_or_else(|| panic!("{text} passes")));
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn only_the_options_that_convert_hide_the_format_from_negotiation() {
    let converts = |text| Chain::parse(text).unwrap().changes(Aspect::Format);
    assert!(!converts("scale=9:9,scale_opencl=9:9,normalize"));
    assert!(
        ["scale=out_range=pc", "scale_opencl=format=nv12", "normalize=depth=8"]
            .into_iter()
            .all(converts)
    );
}
