//! Whether `nlmeans`, `bilateral` and `tdenoise` remove noise and keep detail.

use super::video::Video;

/// Adds Gaussian noise with the standard deviation `sigma` to 8-bit video.
fn noisy(clean: &Video, sigma: f64) -> Video {
    let mut random = fastrand::Rng::with_seed(7);
    Video::from_fn(clean.shape, clean.frames.len(), |frame, component, x, y| {
        let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        (clean.frames[frame][component].at(x, y) + (sigma * normal).round() as i32).clamp(0, 255)
    })
}

fn scene(format: &'static str, frames: usize) -> Video {
    let still = Video::generated("mandelbrot", (format, 160, 120), 1);
    Video { frames: vec![still.frames[0].clone(); frames], ..still }
}

#[test]
fn nlmeans_gains_as_much_as_ffmpeg() {
    let clean = scene("yuv420p", 1);
    let input = noisy(&clean, 8.0);
    let chain = "nlmeans=s=8";
    let (ours, theirs) = (input.ours(chain), input.ffmpegs(chain));
    assert!(ours.psnr(&clean) > input.psnr(&clean) + 3.0);
    assert!(ours.psnr(&clean) > theirs.psnr(&clean) - 0.3);
    assert!(ours.difference(&theirs, 7) <= 1);

    let filter = "nlmeans_opencl=10:3:0:5";
    assert!(input.ours(filter).psnr(&clean) > input.ffmpegs_opencl(filter).psnr(&clean) - 0.3);
}

fn textbook_bilateral(input: &Video, space: f64, range: f64) -> Video {
    let plane = &input.frames[0][0];
    let radius = (5.0 * space) as i32;
    let inside = |place: usize, by: i32, size: usize| (place as i32 + by).clamp(0, size as i32 - 1);
    Video::from_fn(input.shape, 1, |_, _, x, y| {
        let (mut weights, mut values) = (0.0, 0.0);
        for dy in -radius..=radius {
            for dx in -radius..=radius {
                let (i, j) = (inside(x, dx, plane.width), inside(y, dy, plane.height));
                let value = f64::from(plane.at(i as usize, j as usize));
                let difference = (value - f64::from(plane.at(x, y))) / (255.0 * range);
                let distance = f64::from(dx * dx + dy * dy) / (space * space);
                let weight = (-0.5 * (distance + difference * difference)).exp();
                weights += weight;
                values += weight * value;
            }
        }
        (values / weights).round() as i32
    })
}

#[test]
fn bilateral_follows_the_textbook_even_for_lone_specks() {
    let specks_and_an_edge = |_, _, x: usize, y: usize| match (x, y) {
        _ if x % 11 == 3 && y % 9 == 4 => (7 * x + y) as i32 % 256,
        (..20, _) => 60,
        _ => 150,
    };
    let input = noisy(&Video::from_fn(("gray", 40, 24), 1, specks_and_an_edge), 6.0);
    for (space, range) in [(1.5, 0.1), (2.0, 0.125), (4.0, 0.1), (7.0, 0.03), (5.0, 1.0)] {
        let ours = input.ours(&format!("bilateral={space}:{range}"));
        let difference = ours.difference(&textbook_bilateral(&input, space, range), 0);
        assert!(difference <= 1, "sigmas {space} and {range}: off by {difference}");
    }
}

#[test]
fn the_recursive_bilateral_is_ffmpegs() {
    let input = noisy(&scene("yuv420p", 1), 8.0);
    for chain in ["bilateral=2:0.1:7", "bilateral=40:0.03"] {
        let ours = input.ours(&format!("{chain}:method=recursive"));
        let difference = ours.difference(&input.ffmpegs(chain), 0);
        assert!(difference <= 1, "{chain} is off by {difference}");
    }
}

#[test]
fn tdenoise_gains_on_a_still_scene_at_any_level_of_noise() {
    let clean = scene("yuv420p", 10);
    for sigma in [1.5, 6.0, 25.0] {
        let input = noisy(&clean, sigma);
        let gain = input.ours("tdenoise").psnr(&clean) - input.psnr(&clean);
        assert!(gain >= 3.0, "{gain} dB at sigma {sigma}");
    }
}

const SIDE: usize = 24;
const SPEED: usize = 6;

fn moving_square(contrast: i32) -> Video {
    Video::from_fn(("gray", 128, 64), 14, |frame, _, x, y| {
        let is_inside =
            (SPEED * frame..SPEED * frame + SIDE).contains(&x) && (20..20 + SIDE).contains(&y);
        100 + if is_inside { contrast } else { 0 }
    })
}

#[test]
fn tdenoise_leaves_no_trail() {
    for contrast in [120, 12, -12] {
        let output = noisy(&moving_square(contrast), 6.0).ours("tdenoise");
        let mut just_uncovered = Vec::new();
        for (frame, planes) in output.frames.iter().enumerate().skip(1) {
            for x in SPEED * (frame - 1)..SPEED * frame {
                just_uncovered.extend((20..20 + SIDE).map(|y| f64::from(planes[0].at(x, y) - 100)));
            }
        }
        let trail = just_uncovered.iter().sum::<f64>() / just_uncovered.len() as f64;
        assert!(trail.abs() < 1.0, "a trail of {trail} behind a contrast of {contrast}");
    }
}

#[test]
fn tdenoise_does_not_take_a_pan_over_texture_for_noise() {
    let grain = Video::noise(("gray", 136, 96), 1, -40..=40);
    // The texture is faint at the top and strong at the bottom.
    let input = Video::from_fn(("gray", 128, 96), 8, |frame, _, x, y| {
        128 + grain.frames[0][0].at(x + frame, y) * y as i32 / 96
    });
    assert!(input.ours("tdenoise").psnr(&input) > 40.0);
}

#[test]
fn tdenoise_sees_past_black_bars() {
    let with_bars = |video: &Video| {
        Video::from_fn(video.shape, video.frames.len(), |frame, _, x, y| match y {
            16..104 => video.frames[frame][0].at(x, y),
            _ => 16,
        })
    };
    let clean = with_bars(&scene("gray", 10));
    let input = with_bars(&noisy(&clean, 6.0));
    assert!(input.ours("tdenoise").psnr(&clean) > input.psnr(&clean) + 3.0);
}

#[test]
fn tdenoise_leaves_clean_video_alone() {
    let input = moving_square(3);
    assert_eq!(input.ours("tdenoise"), input);
}
