//! NVDEC, which `nvdec.c` imitates below FFmpeg, beside a device with memory of its own.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::job::count;
use super::through_shim;
use crate::files::folder::{Folder, assert_says};
use crate::support::{Run, c_library};

const FRAMES: usize = 400;

struct Decoded {
    frames: Vec<Vec<u8>>,
    message: String,
    uploads: usize,
}

fn run(folder: &Folder, arguments: &str, settings: &[(&str, &str)]) -> Decoded {
    static DRIVER: LazyLock<PathBuf> = LazyLock::new(|| {
        let library = c_library("device/nvdec.c", "nvdec", &[]);
        for name in ["libcuda.so.1", "libnvcuvid.so.1"] {
            let _ = std::os::unix::fs::symlink(&library, library.with_file_name(name));
        }
        library.parent().unwrap().into()
    });
    let mut command = through_shim();
    command.current_dir(folder.path("")).env("LD_LIBRARY_PATH", &*DRIVER);
    command.envs([("SHIM_DISCRETE", "1"), ("SHIM_LOG", "log")]).envs(settings.iter().copied());
    let message = command.args(format!("run -y {arguments} -o out.y4m").split(' ')).message(0);
    let log =
        Vec::from_iter(String::from_utf8(folder.read("log")).unwrap().lines().map(String::from));
    let pixels = folder.pixels("out.y4m", "null");
    let frames = pixels.chunks(64 * 64 * 3 / 2).map(Vec::from).collect();
    Decoded { frames, message, uploads: count(&log, "uploads") }
}

fn is_flat(frame: &[u8]) -> bool {
    frame.iter().all(|&sample| sample == frame[0])
}

fn clip(options: &str) -> Folder {
    let folder = Folder::new();
    folder.ffmpeg(&format!("-f lavfi -i testsrc2=64x64 -frames {FRAMES} -g 30 {options} in.mkv"));
    folder
}

#[test]
fn sessions_share_a_file_and_their_frames_stay_on_the_device() {
    let folder = clip("");
    let serial = run(&folder, "-i in.mkv --decoders 1", &[]);
    assert_says(&serial.message, "(nvdec_h264)");
    assert!(serial.frames.len() == FRAMES && serial.frames.iter().all(|it| is_flat(it)));
    assert!(serial.frames.windows(2).filter(|it| it[0] != it[1]).count() > FRAMES / 2);
    assert_eq!(serial.uploads, FRAMES, "without the extension, each frame passes through the host");

    let parallel = run(&folder, "-i in.mkv --decoders 2", &[("SHIM_IMPORT", "1")]);
    assert!(parallel.frames == serial.frames);
    assert_eq!(parallel.uploads, 0);
    assert_says(&parallel.message, "sessions 2\n");
}

#[test]
fn software_takes_over_where_the_hardware_fails() {
    let folder = clip("-x264-params open-gop=1:bframes=3:b-adapt=0");
    let hardware = run(&folder, "-i in.mkv --decoders 1", &[]).frames;
    let software = folder.pixels("in.mkv", "null");
    for decoders in [1, 3] {
        let settings = [("NVDEC_FAIL", "200"), ("SHIM_IMPORT", "1")];
        let Decoded { frames, message, .. } =
            run(&folder, &format!("-i in.mkv --decoders {decoders}"), &settings);
        assert!(message.contains("software goes on") && !message.contains("warning"), "{message}");
        assert_eq!(frames.len(), FRAMES);
        assert!((100..200).contains(&frames.iter().filter(|it| is_flat(it)).count()));
        let true_frames = hardware.iter().zip(software.chunks(frames[0].len()));
        assert!(frames.iter().zip(true_frames).all(|(it, (one, other))| it == one || it == other));
    }
}

#[test]
fn hardware_is_for_long_jobs_and_its_refusal_changes_no_frame() {
    let folder = Folder::new();
    // With its last frame a month late, the clip seems to be much work.
    let late = "-vf setpts=PTS+eq(N\\\\,9)*3e6/TB -vsync vfr";
    folder.ffmpeg(&format!("-f lavfi -i testsrc2=64x64 -frames 10 {late} long.mkv"));
    folder.ffmpeg("-f lavfi -i testsrc2=64x64 -frames 10 -pix_fmt yuv420p10le short.mkv");
    assert_says(&run(&folder, "-i long.mkv", &[]).message, "(nvdec_h264)");
    assert_says(&run(&folder, "-i short.mkv", &[]).message, "sessions 0\n");
    let refused = run(&folder, "-i short.mkv --decoders 1", &[("NVDEC_FAIL", "1")]);
    assert!(refused.message.contains("(avdec_h264)") && !refused.message.contains("note"));
    assert_eq!(refused.frames.concat(), folder.pixels("short.mkv", "null"));
}

#[test]
fn frames_whose_times_do_not_increase_are_neither_lost_nor_repeated() {
    for options in ["-bf 0 -bsf:v setts=ts=floor(N/4)*40", "-bsf:v setts=ts=N*40"] {
        let decoded = run(&clip(options), "-i in.mkv --decoders 2", &[("NVDEC_FAIL", "123")]);
        assert_eq!(decoded.frames.len(), FRAMES, "{options}");
    }
}

#[test]
fn a_change_of_size_gives_the_frames_that_software_gives() {
    let folder = Folder::new();
    for (size, name) in [("64x64", "a.ts"), ("86x48", "b.ts")] {
        folder.ffmpeg(&format!("-f lavfi -i testsrc2={size} -frames 5 -c:v h264 {name}"));
    }
    folder.write("in.ts", [folder.read("a.ts"), folder.read("b.ts")].concat());
    let software = run(&folder, "-i in.ts --no-hwaccel", &[]).frames;
    let mixed = run(&folder, "-i in.ts --decoders 1", &[]).frames;
    assert!(mixed.len() == 10 && is_flat(&mixed[0]) && mixed[5..] == software[5..]);
}
