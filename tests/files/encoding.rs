//! Codecs, their flags, and what a run tells the user.

use serde_json::Value;

use super::folder::{Folder, assert_says};
use crate::support::{Run, core_plugins};

#[test]
fn each_container_takes_its_codecs() {
    let folder = Folder::with_clip();
    for (codec, outputs) in
        [("hevc", "mp4 mov mkv ts"), ("vp9", "mp4 mkv webm"), ("av1", "mp4 mkv webm")]
    {
        let outputs: Vec<_> = outputs.split(' ').map(|it| format!("{codec}.{it}")).collect();
        folder.run(&format!(
            "-i in.mp4 --duration 0.2 --codec {codec} --preset ultrafast -o {}",
            outputs.join(" -o ")
        ));
        for output in &outputs {
            assert_eq!(folder.video(output, "codec_name nb_read_packets"), format!("{codec} 5"));
            folder.assert_alike(output, "in.mp4", "trim=end_frame=5");
        }
    }
    // Apple's players take no other tag.
    assert_eq!(folder.video("hevc.mp4", "codec_tag_string"), "hvc1");
    folder.refuses("-i in.mp4 --codec h264 -o out.webm", 2, "WebM cannot hold H.264");
}

#[test]
fn quality_and_bitrate_set_the_size() {
    let folder = Folder::with_clip();
    for (output, lean, rich) in [
        ("out.mp4", "--quality 40", "--quality 10"),
        ("out.mp4", "--bitrate 20k", "--bitrate 1M"),
        ("out.webm", "--quality 60", "--quality 10"),
    ] {
        let size = |flags| {
            folder.run(&format!("-y -i in.mp4 --no-audio {flags} -o {output}"));
            folder.read(output).len()
        };
        assert!(2 * size(lean) < size(rich), "{output} {lean}");
    }
    folder.refuses("-i in.mp4 --quality 60 -o bad.mp4", 2, "to 51");
}

#[test]
fn a_named_encoder_is_used_or_refused() {
    let folder = Folder::with_clip();
    assert_says(&folder.run("-i in.mp4 --encoder 'vp8enc deadline=1' -o out.webm"), "vp8enc");
    assert_eq!(folder.video("out.webm", "codec_name nb_read_packets"), "vp8 25");
    folder.refuses("-i in.mp4 --encoder x246enc -o out.mp4", 2, "`x264enc`?");
    folder.refuses("-i in.mp4 --encoder 'x264enc bitrat=5' -o out.mp4", 2, "`bitrate`?");
    folder.refuses("-i in.mp4 --encoder vp8enc -o out.mp4", 2, "MP4 cannot hold");
}

#[test]
fn a_missing_codec_names_its_package_unless_that_is_installed() {
    let folder = Folder::with_clip();
    let mut command = folder.command("-i in.mp4 -o out.mp4");
    command.env("GST_PLUGIN_SYSTEM_PATH", core_plugins(&folder.path("")));
    let message = command.env("GST_REGISTRY", "core/registry").message(1);
    assert_says(&message, "apt install gstreamer1.0-plugins-ugly");
    assert_eq!(folder.names(), ["core", "in.mp4"]);
    let message = folder.command("-i in.mp4 --encoder avenc_none -o out.mp4").message(2);
    assert!(message.contains("gstreamer1.0-libav is installed") && !message.contains("apt"));
}

#[test]
fn a_run_says_what_it_chose_and_did() {
    let folder = Folder::with_clip();
    let output = folder.command("-i in.mp4 -o out.mp4 -o null --report report.json").succeeds();
    let report: Value = serde_json::from_slice(&folder.read("report.json")).unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    let [choices, summary] = message.lines().collect::<Vec<_>>()[..] else { panic!("{message}") };
    let device = report["device"].as_str().unwrap();
    assert_eq!(
        choices,
        format!("in.mp4 (avdec_h264) -> {device} -> out.mp4 (x264enc, 1 audio copied), null")
    );
    assert_says(summary, "25 frames in, 25 out");
    assert_says(summary, &format!("the bottleneck was {}", report["bottleneck"].as_str().unwrap()));
    assert!(output.stdout.is_empty());
    assert_eq!(
        [&report["frames_in"], &report["frames_out"], &report["frames_dropped"]],
        [25, 25, 0]
    );
    assert!(report["fps"].as_f64() > Some(0.0) && report["latency_ms"]["max"].as_f64() > Some(0.0));
}

#[test]
fn a_chain_sets_the_size_and_leaves_the_rest() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i smptehdbars=128x720:d=0.2 -f lavfi -i sine=d=0.2 -aspect 1 -colorspace unknown in.mp4");
    folder.write("chain.txt", "# Half the size\nerosion,\nscale=64:-2:flags=lanczos\n");
    folder.run("-i in.mp4 --filter-file chain.txt -o out.mp4");
    let keys = "width height nb_read_packets display_aspect_ratio color_space";
    assert_eq!(folder.video("out.mp4", keys), "64 360 5 1:1 bt709");
    assert_eq!(folder.packets("out.mp4", "a:0"), folder.packets("in.mp4", "a:0"));
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let folder = Folder::with_clip();
    let slow = r#"'$RUN -i in.mp4 -o - | (head -c 99 > /dev/null; sleep 0.5; cat > /dev/null)'"#;
    let screen =
        folder.shell(&format!("TERM=xterm script -qec {slow} /dev/null")).succeeds().stdout;
    assert_says(&String::from_utf8_lossy(&screen), " fps, ");
    assert_says(&String::from_utf8_lossy(&screen), " left");
}
