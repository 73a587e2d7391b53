//! What someone who is used to FFmpeg types.

use super::folder::{Folder, assert_says};
use crate::support::Run;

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

#[test]
fn a_near_name_is_offered_only_for_a_slip() {
    let folder = Folder::with_clip();
    for arguments in ["-o out.mp3", "-o out.m4a", "--enc x264enc", "--audio 1", "--codec av2"] {
        let message = folder.command(&format!("-i in.mp4 -o null {arguments}")).message(2);
        assert!(!message.contains("Did you mean") && !message.contains("similar"), "{message}");
    }
    folder.refuses("-i in.mp4 -o null --duraton 1", 2, "'--duration'");
}

#[test]
fn a_chain_that_leaves_no_frame_says_so() {
    Folder::with_clip().refuses("-i in.mp4 -f fps=1/100 -o out.mp4", 1, "the chain has left none");
}
