//! What else is at work on the machine, as far as that decides how many decoders a job may use.

use std::fs::File;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use nix::fcntl::{FcntlArg, fcntl};

use crate::sync::CORES;

/// CPU time is counted too coarsely for shorter samples.
const SAMPLE_TIME: Duration = Duration::from_millis(100);

pub struct Load {
    /// Inputs that are being decoded find each other by the read lock that each has on one byte of
    /// the program's own file. That needs no shared folder, and ends with the process.
    program: Option<File>,
    sample: (Instant, ProcessTime),
    /// How many stored inputs are being decoded, in this job and others.
    pub inputs: usize,
    /// The cores that this process left unused during the latest sample.
    pub spare_cores: f64,
}

fn range(kind: i32, start: i64, end: i64) -> libc::flock {
    let (l_type, l_whence) = (kind as _, libc::SEEK_SET as _);
    libc::flock { l_type, l_whence, l_start: start, l_len: end - start, l_pid: 0 }
}

/// Counts the others' locks on these bytes.
fn count_locks(file: &File, start: i64, end: i64) -> usize {
    let mut found = range(libc::F_WRLCK, start, end);
    let is_found = start < end
        && fcntl(file, FcntlArg::F_OFD_GETLK(&mut found)).is_ok()
        && i32::from(found.l_type) != libc::F_UNLCK
        && found.l_len == 1;
    if !is_found {
        return 0;
    }
    1 + count_locks(file, start, found.l_start) + count_locks(file, found.l_start + 1, end)
}

impl Load {
    /// Makes this input known to the others, for as long as the value lives.
    pub fn join() -> Self {
        let (program, byte) =
            (std::env::current_exe().and_then(File::open), fastrand::i64(0..1 << 62));
        let own = FcntlArg::F_OFD_SETLK(&range(libc::F_RDLCK, byte, byte + 1));
        let program = program.ok().filter(|file| fcntl(file, own).is_ok());
        Self { program, sample: (Instant::now(), ProcessTime::now()), inputs: 1, spare_cores: 0.0 }
    }

    /// Forgets the latest sample, which a new decoder makes wrong, and counts the inputs.
    pub fn restart(&mut self) {
        (self.sample, self.spare_cores) = ((Instant::now(), ProcessTime::now()), 0.0);
        self.inputs = 1 + self.program.as_ref().map_or(0, |file| count_locks(file, 0, i64::MAX));
    }

    pub fn update(&mut self) {
        let (wall, cpu) = self.sample;
        if wall.elapsed() >= SAMPLE_TIME {
            let used = cpu.elapsed().div_duration_f64(wall.elapsed());
            self.restart();
            self.spare_cores = *CORES as f64 - used;
        }
    }
}
