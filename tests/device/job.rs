//! A job of two tiny frames through the shim, and how it ended.

use std::process::Output;

use tempfile::TempDir;

use super::through_shim;

pub const FRAMES: usize = 2;

/// Erosion spreads each frame's one dark sample over all of it.
const INPUT_FRAME: [u8; 4] = [200, 200, 200, 7];
const OUTPUT_FRAME: &[u8] = b"FRAME\n\x07\x07\x07\x07";

const COPY: &str = "kernel void copy(write_only image2d_t out, uint n, read_only image2d_t in) {
    const int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, at));
}";

pub struct Job {
    pub folder: TempDir,
    chain: &'static str,
}

pub struct Ending {
    pub output: Output,
    pub message: String,
    /// The failed call, the objects that last as long as the process, all others, and the counts.
    pub log: Vec<String>,
    /// Each filter has one program.
    filters: usize,
}

impl Job {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let frames = [&b"FRAME\n"[..], &INPUT_FRAME].concat().repeat(FRAMES);
        let clip = [&b"YUV4MPEG2 W2 H2 F25:1 Ip Cmono\n"[..], &frames].concat();
        std::fs::write(folder.path().join("in.y4m"), clip).unwrap();
        std::fs::write(folder.path().join("copy.cl"), COPY).unwrap();
        Self { folder, chain: "erosion" }
    }

    /// The same job, with a kernel for FFmpeg that changes nothing.
    pub fn with_images() -> Self {
        Self::of("erosion,program_opencl=copy.cl:copy")
    }

    /// The same job, with another chain that has the same result.
    pub fn of(chain: &'static str) -> Self {
        Self { chain, ..Self::new() }
    }

    pub fn run(&self, settings: &[(&str, &str)]) -> Ending {
        let mut command = through_shim();
        command.current_dir(&self.folder).env("SHIM_LOG", "log").envs(settings.iter().copied());
        let output =
            command.args(["run", "-i", "in.y4m", "-f", self.chain, "-o", "-"]).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(
            output.status.code().is_some() && !message.contains("panick"),
            "{settings:?}: {message}"
        );
        let log = std::fs::read_to_string(self.folder.path().join("log")).unwrap();
        Ending {
            output,
            message,
            log: log.lines().map(str::to_owned).collect(),
            filters: self.chain.split(',').count(),
        }
    }
}

impl Ending {
    /// The frames that came out, all of which must be filtered.
    pub fn frames(&self) -> usize {
        let body = self.output.stdout.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
        assert!(body.chunks(OUTPUT_FRAME.len()).all(|frame| frame == OUTPUT_FRAME), "{body:?}");
        body.len() / OUTPUT_FRAME.len()
    }

    pub fn assert_failed_with(&self, text: &str) {
        assert_eq!(self.output.status.code(), Some(1), "{:?}\n{}", self.log, self.message);
        assert!(self.message.contains(text), "no `{text}` in: {}", self.message);
    }

    pub fn assert_nothing_leaked(&self) {
        let lasting = self.log[1].split(' ').filter_map(|word| word.parse::<usize>().ok());
        let allowed = [1, 1, self.filters];
        assert!(lasting.zip(allowed).all(|(alive, allowed)| alive <= allowed), "{:?}", self.log);
        assert_eq!(self.log[2], "memory 0 kernels 0 events 0", "{:?}\n{}", self.log, self.message);
    }
}

/// The number after `name` in the shim's counts: `sources`, `binaries`, `unmaps`, `blocked`, `uploads`
/// or `downloads`.
pub fn count(log: &[String], name: &str) -> usize {
    log[3].split(' ').skip_while(|word| *word != name).nth(1).unwrap().parse().unwrap()
}
