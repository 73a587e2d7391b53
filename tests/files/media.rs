//! Real videos, from the folder that `CLSTREAM_MEDIA` names.

use super::folder::{Folder, assert_says};
use super::probe::assert_same_times;
use crate::support::Run;

#[test]
fn every_real_video_transcodes() {
    let Some(media) = std::env::var_os("CLSTREAM_MEDIA") else { return };
    let mut count = 0;
    for entry in std::path::absolute(media).unwrap().read_dir().unwrap() {
        let path = entry.unwrap().path();
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        if path.is_file() && !["tsv", "txt", "md"].contains(&&*extension) {
            println!("{}", path.display());
            let (folder, input) = (Folder::new(), format!("in.{extension}"));
            std::os::unix::fs::symlink(&path, folder.path(&input)).unwrap();
            check(&folder, &input);
            count += 1;
        }
    }
    assert!(count > 0, "CLSTREAM_MEDIA holds no video");
}

fn check(folder: &Folder, input: &str) {
    let mut command =
        folder.command(&format!("-i {input} --preset ultrafast -o out.mp4 -o out.mkv"));
    if !folder.streams(input, "codec_type disposition/attached_pic").contains(&"video 0".into()) {
        return assert_says(&command.message(1), "no video track");
    }
    let message = command.message(0);
    assert!(!message.contains("could not be decoded"), "{message}");
    let mut times = folder.times(input, "v:0");
    if !times.iter().filter(|time| !time.is_nan()).is_sorted_by(|a, b| a < b) {
        times.fill(f64::NAN);
    }
    for output in ["out.mp4", "out.mkv"] {
        let ours = folder.times(output, "v:0");
        assert_same_times(&ours, &times);
        let small = "crop=2*trunc(iw/2):2*trunc(ih/2):0:0,scale=64:48:flags=area,format=yuv420p";
        folder.assert_alike(output, input, small);
        assert_eq!(other_tracks(folder, output), other_tracks(folder, input));
        if let Some((theirs, mine)) = common_packet(folder, input, output) {
            let error = (mine - ours[0]) - (theirs - times[0]);
            assert!(
                error.is_nan() || error.abs() < ours[1] - ours[0],
                "the audio of {output} is off by {error} s"
            );
        }
    }
}

/// The kinds of the audio and subtitle tracks that are not empty.
fn other_tracks(folder: &Folder, name: &str) -> Vec<String> {
    let mut kinds = folder.streams(name, "codec_type channels");
    kinds.retain(|it| it.starts_with("subtitle") || (it.starts_with("audio") && it != "audio 0"));
    kinds.sort();
    kinds
}

/// The times in both files of an audio packet that the input has only once.
fn common_packet(folder: &Folder, input: &str, output: &str) -> Option<(f64, f64)> {
    let (theirs, ours) = (folder.packets(input, "a:0"), folder.packets(output, "a:0"));
    ours.iter().rev().find_map(|(digest, time)| {
        let same: Vec<_> = theirs.iter().filter(|(other, _)| other == digest).collect();
        (same.len() == 1).then(|| (same[0].1, *time))
    })
}
