//! Frames stay in a discrete device's memory until someone reads them on the host.

use super::job::count;
use super::through_shim;
use crate::files::folder::Folder;
use crate::support::Run;

const FRAMES: usize = 50;

/// Returns the number of uploads and of downloads.
fn transfers(folder: &Folder, arguments: &str) -> [usize; 2] {
    let mut command = through_shim();
    command.current_dir(folder.path("")).envs([("SHIM_DISCRETE", "1"), ("SHIM_LOG", "log")]);
    command.env("G_DEBUG", "fatal-warnings").args(shlex::split(arguments).unwrap()).succeeds();
    let log =
        Vec::from_iter(String::from_utf8(folder.read("log")).unwrap().lines().map(String::from));
    ["uploads", "downloads"].map(|name| count(&log, name))
}

fn clip() -> Folder {
    let folder = Folder::new();
    folder.ffmpeg(&format!("-f lavfi -i testsrc2=64x64 -frames {FRAMES} in.y4m"));
    folder
}

#[test]
fn two_elements_make_one_trip_and_a_branch_may_still_read_between_them() {
    let folder = clip();
    let source = "filesrc location=in.y4m ! y4mdec ! clfilter chain=hflip";
    let sink = "clfilter chain=vflip ! filesink location=out.raw";
    let [uploads, downloads] =
        transfers(&folder, &format!("launch '{source} ! identity ! {sink}'"));
    assert_eq!(uploads, FRAMES);
    assert!((FRAMES..FRAMES + 15).contains(&downloads), "{downloads}");
    assert!(folder.read("out.raw") == folder.pixels("in.y4m", "hflip,vflip"));

    // The branch reads every 10th frame, which has then been left on the device.
    let rare = "videorate drop-only=true ! video/x-raw,framerate=5/2 ! filesink async=false location=rare.raw";
    transfers(&folder, &format!("launch '{source} ! tee name=t ! {sink} async=false t. ! {rare}'"));
    let (all, rare) = (folder.pixels("in.y4m", "hflip"), folder.read("rare.raw"));
    let size = all.len() / FRAMES;
    assert!(
        rare.len() >= 4 * size && rare.chunks(size).all(|it| all.chunks(size).any(|own| own == it))
    );
    assert!(folder.read("out.raw") == folder.pixels("in.y4m", "hflip,vflip"));
}

#[test]
fn an_outputs_conversion_makes_no_second_trip_and_null_takes_no_frame() {
    let folder = clip();
    let [uploads, downloads] = transfers(&folder, "run -i in.y4m -f hflip -o %d.png");
    assert_eq!(uploads, FRAMES);
    assert!((FRAMES..FRAMES + 15).contains(&downloads), "{downloads}");
    assert!(transfers(&folder, "run -i in.y4m -f hflip -o null")[1] < 15);
}
