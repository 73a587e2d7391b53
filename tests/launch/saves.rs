//! Saving the filter file, or a file that the chain reads, in the ways that editors do.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;

use super::levels::{Job, flat, raise};
use crate::files::folder::Folder;

const LIVE: &str = "-i test --size 16x16 --fps 100 --filter-file look.txt";

fn rename(folder: &Folder, from: &str, to: &str) {
    fs::rename(folder.path(from), folder.path(to)).unwrap();
}

#[test]
fn each_way_of_saving_is_taken_up() {
    let folder = Folder::new();
    folder.write("look.txt", flat(10));
    let job = Job::run(&folder, LIVE);

    folder.write("look.txt", format!("\u{feff}# Café\r\n{}\r\n", flat(50)));
    job.wait_for_level(50);

    folder.write("new", flat(100));
    rename(&folder, "new", "look.txt");
    job.wait_for_level(100);

    rename(&folder, "look.txt", "look.txt~");
    folder.write("look.txt", flat(10));
    job.wait_for_level(10);

    fs::create_dir(folder.path("elsewhere")).unwrap();
    folder.write("elsewhere/real", flat(50));
    symlink("elsewhere/real", folder.path("new")).unwrap();
    rename(&folder, "new", "look.txt");
    job.wait_for_level(50);
    folder.write("elsewhere/real", flat(100));
    job.wait_for_level(100);

    assert_eq!(job.history(), [10, 50, 100, 10, 50, 100]);
}

#[test]
fn an_unfinished_empty_wrong_or_missing_file_changes_nothing() {
    let folder = Folder::new();
    folder.write("look.txt", flat(10));
    let mut job = Job::run(&folder, LIVE);
    job.ctl("flat 0bias=50", 0);

    // The first half of the text is a valid chain, which would let the unfiltered picture through.
    let mut file = File::create(folder.path("look.txt")).unwrap();
    write!(file, "{}", raise(1)).unwrap();
    job.live.wait_for_more("/frames_in", 100);
    write!(file, ",{}", flat(100)).unwrap();
    drop(file);
    job.wait_for_level(100);

    folder.write("look.txt", "# Nothing\n");
    job.live.wait_for_message("write `null`");
    folder.write("look.txt", "nul");
    job.live.wait_for_message("Did you mean `null`?");
    fs::remove_file(folder.path("look.txt")).unwrap();
    job.live.wait_for_message("cannot read look.txt");
    folder.write("look.txt", flat(10));
    job.wait_for_level(10);

    assert_eq!(job.history(), [10, 50, 100, 10]);
}

#[test]
fn a_saved_kernel_is_reloaded_with_its_options_and_retried_once_mended() {
    let kernel = |extra: &str| {
        format!(
            "#pragma clstream space yuv\n#pragma clstream param level default=20 min=0 max=255\n\
             float4 pixel(Frame frame, int x, int y) {{\n\
             return (float4)((frame.params.level + {extra} - 16) / 219, 0, 0, 1);\n}}\n"
        )
    };
    let folder = Folder::new();
    folder.write("a.cl", kernel("0"));
    folder.write("look.txt", "kernel@k=a.cl");
    let mut job = Job::run(&folder, LIVE);
    job.ctl("k level=50", 0);
    job.wait_for_level(50);
    folder.write("a.cl", kernel("1"));
    job.wait_for_level(51);

    folder.write("b.cl", kernel("mistake"));
    folder.write("look.txt", "kernel=b.cl");
    job.live.wait_for_message("b.cl:4");
    folder.write("b.cl", kernel("1"));
    job.wait_for_level(21);

    assert_eq!(job.history(), [20, 50, 51, 21]);
}
