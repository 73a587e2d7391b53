//! `lut`, `curves`, `colorlevels`, `colorbalance`, `colorchannelmixer`, `despill` and `geq`.

use super::video::Video;
use crate::support::{Run, clstream};

/// Each case is a chain and its largest difference from FFmpeg's result.
fn assert_match(input: &Video, cases: &[(&str, i32)]) {
    let mismatches = cases.iter().filter_map(|&(chain, tolerance)| {
        let difference = input.ours(chain).difference(&input.ffmpegs(chain), 0);
        (difference > tolerance).then_some((chain, difference))
    });
    assert_eq!(Vec::from_iter(mismatches), []);
}

/// Tests many chains in one run, each on its own copy of the picture.
fn assert_all_match(input: &Video, chains: &[String], tolerance: i32) {
    let labels = |prefix| String::from_iter((0..chains.len()).map(|i| format!("[{prefix}{i}]")));
    let branches = chains.iter().enumerate().map(|(i, chain)| format!("[a{i}]{chain}[b{i}];"));
    let (count, branches) = (chains.len(), String::from_iter(branches));
    let graph = format!("split={count}{};{branches}{}vstack={count}", labels("a"), labels("b"));
    let shape = (input.shape.0, input.shape.1, input.shape.2 * count);
    let difference =
        input.ours_as(shape, &graph, &[]).difference(&input.ffmpegs_as(shape, &graph), 0);
    assert!(difference <= tolerance, "{graph}: {difference}");
}

fn every_level() -> Video {
    Video::from_fn(("rgba", 256, 1), 1, |_, _, x, _| x as i32)
}

#[test]
fn tables_of_expressions_match_ffmpeg() {
    let yuv =
        [("lutyuv=y=gammaval(0.6):u=negval", 0), ("lut=gammaval709(2.2):val*2-w:maxval-minval", 0)];
    assert_match(&Video::noise(("yuv420p", 64, 48), 1, 0..=255), &yuv);
    assert_match(&Video::noise(("yuv420p10le", 64, 48), 1, 0..=1023), &yuv[..1]);
    assert_match(&every_level(), &[("lutrgb=r=negval:b='if(gt(val,99),h,val)':a=val/3", 0)]);
}

#[test]
fn curves_match_ffmpeg() {
    let presets = (0..=10).map(|preset| format!("curves={preset}"));
    let own = [
        "curves=vintage:g='.2/.9 .3/.1 .8/.7':m='0/.1 .5/.6 1/1'",
        "curves=all=.5/.5:r='0/1 .9/0'",
    ];
    assert_all_match(&every_level(), &Vec::from_iter(presets.chain(own.map(String::from))), 1);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("look.acv");
    let numbers: [u16; 15] = [4, 3, 2, 20, 0, 255, 240, 0, 3, 0, 0, 160, 128, 255, 255];
    std::fs::write(&path, numbers.map(u16::to_be_bytes).concat()).unwrap();
    assert_match(&every_level(), &[(&format!("curves=psfile={}", path.display()), 1)]);
}

/// The values are FFmpeg 9's, since 5.1 has no `interp`.
#[test]
fn pchip_curves_do_not_overshoot() {
    let output =
        every_level().ours("curves=r='0/0 .3/.81 .6/.81 1/.2':g='.1/.1 .5/.2 .9/1':interp=pchip");
    let levels = |component: usize| {
        [16, 48, 100, 140, 200, 250].map(|x| output.frames[0][component].at(x, 0))
    };
    assert_eq!([levels(0), levels(1)], [[63, 168, 206, 206, 165, 62], [25, 26, 39, 59, 173, 255]]);
}

#[test]
fn adjustments_of_rgb_match_ffmpeg() {
    let cases = [
        ("colorlevels=0.1:0.2:aimax=0.7:gimax=0.9:bomin=0.8:bomax=0.1", 1),
        ("colorbalance=.3:-.2:.1:-.4:.2:.5:.1:-.3:-1", 1),
        ("colorchannelmixer=.393:.769:.189:.1:.349:.686:.168:0:.272:.534:-.131:0:.2:0:0:.6", 2),
        ("despill", 1),
        ("despill=blue:0.3:0.2:0.5:0.2:-1.5:0.3:1", 1),
    ];
    assert_match(&Video::noise(("rgba", 64, 48), 1, 0..=255), &cases);
    let cases = [
        ("colorlevels=-1:gimax=-1:aimin=-1:aimax=-1", 1),
        ("colorbalance=.1:gm=-.1:bh=.2:pl=1", 1),
    ];
    assert_match(&Video::noise(("rgba", 64, 48), 1, 30..=200), &cases);
}

#[test]
fn brightness_is_preserved_as_in_ffmpeg() {
    let chains = ["lum", "max", "avg", "sum", "nrm", "pwr"].map(|measure| {
        [
            format!("colorlevels=0.1:gomax=0.8:bomin=0.2:preserve={measure}"),
            format!("colorchannelmixer=.7:.4:gg=.8:br=.3:pc={measure}:pa=.8"),
        ]
    });
    assert_all_match(&Video::noise(("rgba", 32, 8), 1, 40..=255), chains.as_flattened(), 2);
}

#[test]
fn yuv_is_graded_in_rgb_and_keeps_its_format() {
    let input = Video::generated("mandelbrot", ("yuv444p", 96, 64), 1);
    let chain = "curves=vintage,colorbalance=rh=0.2,lutrgb=g=val*0.9";
    let psnr = input.ours(chain).psnr(&input.ffmpegs(chain));
    assert!(psnr > 48.0, "{psnr}");

    let input = Video::noise(("yuv420p10le", 65, 33), 1, 430..=600);
    assert_eq!(input.ours("curves,colorlevels,colorbalance,lutrgb"), input);
}

#[test]
fn mixing_channels_keeps_ten_bits() {
    let ramp = Video::from_fn(("yuv444p10le", 64, 2), 1, |_, component, x, _| {
        if component == 0 { 400 + x as i32 } else { 512 }
    });
    assert_eq!(ramp.ours("colorchannelmixer=rr=0:rb=1,format=yuv444p10le"), ramp);
}

#[test]
fn geq_matches_ffmpeg() {
    // FFmpeg 5.1 cannot interpolate in the last row and column, which 9 and we can.
    let yuv = [
        ("geq='p(W-X,Y)+cb(X/2,Y/2)-lum(X+1,Y-1)*N':cr='X*Y*SW-floor(X/3)+T*50':i=n", 0),
        ("geq='st(0,sin(X/9));clip(p(X*.8+ld(0),Y*.7)+ld(0)^2*40,0,255)'", 1),
    ];
    assert_match(&Video::noise(("yuv420p", 64, 48), 2, 0..=255), &yuv);
    // FFmpeg 5.1's own conversion to planar RGBA is off by one.
    let rgb = [("geq=r='X/W*r(X,Y)':b='g(Y,X)':a='if(lt(hypot(X-9,Y-9),8.5),alpha(X,Y))':i=n", 1)];
    assert_match(&Video::noise(("rgba", 32, 24), 1, 0..=255), &rgb);
}

#[test]
fn geq_makes_even_noise_that_changes_with_each_frame() {
    let noise = Video::noise(("gray", 64, 64), 2, 0..=0).ours("geq=random(1)*4");
    let mut counts = [[0; 4]; 4];
    for (&first, &second) in noise.frames[0][0].values.iter().zip(&noise.frames[1][0].values) {
        counts[first as usize][second as usize] += 1;
    }
    assert!(counts.as_flattened().iter().all(|count| (200..312).contains(count)), "{counts:?}");
}

#[test]
fn mistakes_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let input = Video::noise(("gray", 8, 8), 1, 0..=255).save(folder.path());
    std::fs::write(folder.path().join("short.acv"), [0, 4, 0, 1, 0, 2, 0]).unwrap();
    for (chain, cause) in [
        ("geq='lumm(X,Y)'", "no function `lumm` here. Did you mean `lum`?"),
        ("geq='p(X)'", "`p` takes 2 arguments, not 1"),
        ("geq=x", "`x` is not a number or a variable here"),
        ("geq='r(X,Y)'", "read with `lum`, `cb`, `cr`, `alpha` and `p`, not `r`"),
        ("geq=cb=1", "give `lum`, or one of"),
        ("geq=lum=1:r=1", "not both"),
        ("lut=sqrt(val-9)", "not a number when `val` is 0"),
        ("curves=r='0/0 .5'", "`.5` is not a point"),
        ("curves=r='.5/0 .5/1'", "the inputs must rise"),
        ("curves=r=0/255", "outside 0 to 1"),
        ("curves=psfile=short.acv", "short.acv is not a whole .acv file"),
        ("curves=psfile=in.y4m", "in.y4m is not a Photoshop curves file"),
    ] {
        let mut command = clstream();
        command.current_dir(&folder).args(["run", "-f", chain, "-o", "null", "-i"]).arg(&input);
        let message = command.message(2);
        assert!(message.contains(cause), "{message}");
    }
}
