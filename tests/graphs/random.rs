//! A random graph gives what its filters give when they are run one at a time.

use fastrand::Rng;
use rayon::prelude::*;

use crate::files::folder::Folder;

/// Each keeps the size and the rate, and leaves frames from time 0 on without a gap.
const SINGLE: [&str; 12] = [
    "hflip",
    "vflip",
    "negate",
    "erosion=enable='mod(n,2)'",
    "crop=24:12:n:2,pad=32:16",
    "trim=start_frame=2,setpts=PTS-STARTPTS",
    "trim=end_frame=5",
    "reverse",
    "tpad=start=1:stop=2:stop_mode=clone",
    "loop=1:3",
    "yadif",
    "select='lt(mod(n,3),2)',setpts=N/FRAME_RATE/TB",
];

const DOUBLE: [&str; 7] = [
    "overlay=8:4",
    "overlay=-6:2:eof_action=pass",
    "blend=all_mode=difference:shortest=1",
    "hstack,crop=32:16:16:0",
    "vstack=shortest=1,crop=32:16:0:8",
    "concat",
    "xfade=offset=0.04:duration=0.08",
];

fn check(seed: u64) {
    let (folder, mut random) = (Folder::new(), Rng::with_seed(seed));
    for (name, frames) in [("0", 12), ("1", 9)] {
        let mut clip = b"YUV4MPEG2 W32 H16 F25:1 Ip A1:1 C420jpeg\n".to_vec();
        for _ in 0..frames {
            clip.extend(b"FRAME\n".iter().copied().chain((0..32 * 24).map(|_| random.u8(..))));
        }
        folder.write(&format!("{name}.y4m"), clip);
    }
    let (mut labels, mut unread, mut graph) =
        (vec!["0".to_owned(), "1".to_owned()], Vec::new(), Vec::new());
    for step in 0..6 {
        let (filters, count) = if random.bool() { (&SINGLE[..], 1) } else { (&DOUBLE[..], 2) };
        let (filter, own) = (filters[random.usize(..filters.len())], format!("s{step}"));
        let inputs =
            Vec::from_iter((0..count).map(|_| {
                labels[random.usize(labels.len().saturating_sub(3)..labels.len())].clone()
            }));
        let flags: String = inputs.iter().map(|input| format!("-i {input}.y4m ")).collect();
        let message =
            folder.command(&format!("{flags} -f \"{filter}\" -o {own}.y4m")).output().unwrap();
        if String::from_utf8_lossy(&message.stderr).contains("has left none") {
            continue;
        }
        graph.push(format!("[{}]{filter}[{own}]", inputs.join("][")));
        unread.retain(|label| !inputs.contains(label));
        unread.push(own.clone());
        labels.push(own);
    }
    let (graph, maps) =
        (graph.join(";"), unread.iter().map(|it| format!("--map {it} -o whole-{it}.y4m ")));
    folder.run(&format!("-i 0.y4m -i 1.y4m -f \"{graph}\" {}", maps.collect::<String>()));
    for label in unread {
        assert!(
            folder.read(&format!("{label}.y4m")) == folder.read(&format!("whole-{label}.y4m")),
            "[{label}] of {graph}"
        );
    }
}

#[test]
fn a_few_graphs_equal_their_filters() {
    (0..4).into_par_iter().for_each(check);
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn many_graphs_equal_their_filters() {
    (4..40).into_par_iter().for_each(check);
}
