//! What someone who is used to FFmpeg types.

use super::folder::{Folder, assert_says};

#[test]
fn ffmpegs_flags_get_a_hint() {
    let folder = Folder::new();
    for (flag, ours) in [
        ("-c:v libx264", "--codec"),
        ("-crf 20", "--quality"),
        ("-b:v 2M", "--bitrate"),
        ("-ss 5", "--start"),
        ("-t 5", "--duration"),
        ("-an", "--no-audio"),
        ("-s 64x64", "-f scale"),
        ("-r 30", "-f fps"),
    ] {
        folder.refuses(&format!("-i in.mp4 {flag} -o out.mp4"), 2, &format!("write {ours}"));
    }
    folder.refuses("-i in.mp4 out.mp4", 2, "needs -o");
}

#[test]
fn yuv_is_raw_and_only_raw_frames_take_a_size() {
    let folder = Folder::with_clip();
    let messages = folder.run("-i in.mp4 --size 48x32 -f hwupload=extra_hw_frames=64 -o out.yuv");
    assert_says(&messages, "`-f scale=48:32` resizes");
    assert!(folder.read("out.yuv") == folder.pixels("in.mp4", "null"));
    assert!(!folder.run("-i out.yuv --size 96x64 -o null").contains("--size"));
}
