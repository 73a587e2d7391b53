//! `--control` and `clstream ctl`.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};

use super::command;
use super::levels::{Job, SOURCE, flat, raise};
use crate::files::folder::{Folder, assert_says};
use crate::live::running::{Live, count};
use crate::support::Run;

fn one_filter(folder: &Folder, level: u8) -> Job<'_> {
    Job::launch(folder, &format!("clfilter drop=never chain='{},{}'", flat(level), raise(0)))
}

#[test]
fn a_hundred_changes_lose_no_frame_and_mix_no_two_chains() {
    const WRONG: [(&str, &str); 4] = [
        ("convolutoin", "Did you mean `convolution`?"),
        ("flat 0bias=x", "`0bias=x`"),
        ("format=rgba", "GRAY8"),
        ("flta 0bias=1", "Did you mean `flat`?"),
    ];
    let folder = Folder::new();
    let (job, mut expected) = (one_filter(&folder, 10), vec![10]);
    for turn in 0..100 {
        // Half of one chain and half of another would give a level that is not expected.
        let step = (turn / 3 % 2 + 1) as u8;
        let (arguments, level) = match turn % 3 {
            0 => (format!("'{},{}'", flat(50 * step), raise(step)), 51 * step),
            1 => ("raise 0bias=10".into(), 50 * step + 10),
            _ => {
                let (arguments, complaint) = WRONG[turn / 3 % WRONG.len()];
                assert_says(&job.ctl(arguments, 2), complaint);
                continue;
            }
        };
        job.ctl(&arguments, 0);
        job.wait_for_level(level);
        expected.push(level);
    }
    let (report, mut levels) = job.stop(0);
    let counts = ["frames_in", "frames_out"].map(|key| count(&report, key));
    assert_eq!(counts, [levels.len() as u64; 2], "{report}");
    levels.dedup();
    assert_eq!(levels, expected);
}

#[test]
fn several_filters_change_by_name_or_by_instance() {
    let folder = Folder::new();
    let (first, second) = (flat(10) + "," + &raise(1), raise(1));
    let job = Job::launch(
        &folder,
        &format!("clfilter name=a chain='{first}' ! clfilter chain='{second}'"),
    );
    assert_says(&job.ctl("null", 2), "--element: `a`, `clfilter0`");
    assert_says(&job.ctl("--element b null", 2), "no clfilter is named `b`");
    for (arguments, level) in [
        ("flat 0bias=50", 52),
        ("raise 0bias=10", 70),
        ("--element a raise 0bias=1", 61),
        ("--element clfilter0 null", 51),
    ] {
        job.ctl(arguments, 0);
        job.wait_for_level(level);
    }
}

#[test]
fn a_change_that_one_filter_refuses_is_undone_in_the_others() {
    // A filter that changes the size cannot be turned off. The job may ask either element first.
    let (willing, unwilling) =
        (flat(10) + ",convolution@both=0bias=1", "scale@both=8:8,scale=16:16");
    for [first, second] in [[willing.as_str(), unwilling], [unwilling, &willing]] {
        let folder = Folder::new();
        let mut job =
            Job::launch(&folder, &format!("clfilter chain='{first}' ! clfilter chain='{second}'"));
        assert_says(&job.ctl("both enable=0", 2), "scale@both");
        job.live.wait_for_more("/frames_out", 100);
        assert_eq!(job.history().last(), Some(&11));
    }
}

#[test]
fn a_file_job_takes_changes_too() {
    let folder = Folder::new();
    folder.shell("mkfifo in.y4m").succeeds();
    let source = "-re -f lavfi -i testsrc2=16x16:r=100 in.y4m";
    let _source = crate::live::peers::ffmpeg_peer(folder.path(""), source);
    let job = Job::run(&folder, &format!("-i in.y4m -f '{}'", flat(10)));
    job.ctl("flat 0bias=50", 0);
    job.wait_for_level(50);
    let (report, levels) = job.stop(130);
    assert!(levels.is_sorted() && levels[0] == 10, "{levels:?}");
    assert_eq!(count(&report, "frames_in"), levels.len() as u64);
}

#[test]
fn slow_and_rude_clients_harm_nothing() {
    let folder = Folder::new();
    let job = one_filter(&folder, 10);
    let sending = |bytes: &[u8]| {
        let mut client = UnixStream::connect(folder.path("job.sock")).unwrap();
        let _ = client.write_all(bytes);
        client
    };
    let _slow = [sending(b""), sending(br#"{"change":{"chain":"null"}}"#)];
    drop(sending(b"{\"change\":{\"chain\":\"hangs up\"}}\n"));
    drop(sending(&vec![b'['; 1 << 20]));
    for (bytes, complaint) in [
        (&b"GET / HTTP/1.0\r\n"[..], "not one of clstream's"),
        (b"{\"change\":{\"chain\":\"\\u0000\"}}\n", "NUL"),
    ] {
        let mut reply = String::new();
        sending(bytes).read_to_string(&mut reply).unwrap();
        assert_says(&reply, complaint);
    }
    assert_says(&job.ctl(&"null,".repeat(14_000), 2), "limit of 64 KiB");
    job.ctl("flat 0bias=50", 0);
    job.wait_for_level(50);
    assert_eq!(job.history(), [10, 50]);
}

#[test]
fn the_socket_is_private_and_replaces_only_a_stale_one() {
    let folder = Folder::new();
    let path = folder.path("job.sock");
    let launch = format!("launch '{SOURCE} ! fakesink' --control job.sock");
    assert_says(&command(&folder, "ctl job.sock null").message(1), "cannot reach a job");

    folder.write("job.sock", "precious");
    assert_says(&command(&folder, &launch).message(2), "is not a socket");
    assert_eq!(folder.read("job.sock"), b"precious");
    std::fs::remove_file(&path).unwrap();
    assert_says(&command(&folder, &(launch.clone() + &"x".repeat(108))).message(2), "shorter path");

    // Python makes the stale socket. If this process did, a child that another test has just
    // forked could inherit the listener and keep it open.
    folder
        .shell("python3 -c 'from socket import *; socket(AF_UNIX).bind(\"job.sock\")'")
        .succeeds();
    let script = format!("umask 0; exec \"$CLSTREAM\" {launch} \"$@\"");
    let mut live = Live::of(folder.shell(&script).arg("bash"));
    live.wait_for_start();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_says(&command(&folder, &launch).message(2), "a running job listens on it");
    assert_says(&command(&folder, "ctl job.sock null").message(2), "has no clfilter");

    // Another job has taken the path, so this one must leave it.
    std::fs::remove_file(&path).unwrap();
    let _other = UnixListener::bind(&path).unwrap();
    live.process.signal("TERM");
    live.exits_with(0);
    assert!(path.exists());
}
