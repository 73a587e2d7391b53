//! Trying a user's new kernel in a child process, before the job runs it.
//!
//! OpenCL cannot stop a kernel. One that never ends would take the device from the job, and one that
//! crashes on a CPU would take the whole process.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use gst::prelude::*;
use serde::{Deserialize, Serialize};

use super::saves::stamp;
use crate::chain::Chain;
use crate::device::{self, Device, Executor};
use crate::element;
use crate::format::Layout;
use crate::job::Observer;
use crate::plan::{Inputs, Plan};

/// The hidden subcommand that runs [`rehearse`].
pub const REHEARSAL_COMMAND: &str = "rehearse-kernels";

/// The child's exit status if the device has stopped answering.
const HUNG: u8 = 3;

const POLL: Duration = Duration::from_millis(10);

/// After this long, the user is told why nothing happens.
const SLOW: Duration = Duration::from_secs(5);

/// What the child is to try. It is one line of JSON on its standard input.
#[derive(Serialize, Deserialize)]
struct Request {
    chain: String,
    device: Option<String>,
    /// The caps of each input, by its number.
    inputs: BTreeMap<usize, String>,
}

impl Request {
    fn plan(&self, chain: &Chain) -> Result<Plan> {
        let stream = |(&number, caps): (&usize, &String)| {
            Ok((number, element::video_info(&caps.parse()?)?.into()))
        };
        let inputs: Inputs = self.inputs.iter().map(stream).collect::<Result<_>>()?;
        chain.plan_graph(&inputs)
    }
}

#[derive(Default)]
pub struct Rehearsals {
    /// The hash of each program that has run to its end. Another value of a parameter leaves a
    /// program as it is, so a slider waits for no child.
    passed: HashSet<u64>,
    hasher: RandomState,
}

impl Rehearsals {
    /// Fails if a new kernel of this chain does not end, or crashes. Any other mistake is left for the
    /// element to report.
    pub fn check(
        &mut self,
        filter: &gst::Element,
        chain: &Chain,
        observer: &dyn Observer,
    ) -> Result<()> {
        let first_plan = || element::plan_of(filter);
        let Some(first) = chain.has_users_kernel().then(first_plan).flatten() else {
            return Ok(());
        };
        self.passed.extend(self.hashes(&first));
        let files = chain.watched_files();
        let stamps = || Vec::from_iter(files.iter().map(|path| stamp(path)));
        let stamps_before = stamps();
        let (device, inputs) = (filter.property("device"), input_caps(filter));
        let request = Request { chain: chain.to_string(), device, inputs };
        let hashes = request.plan(chain).map(|plan| self.hashes(&plan)).unwrap_or_default();
        if hashes.is_subset(&self.passed) {
            return Ok(());
        }

        let mut child = Rehearsal::start(&request).context("cannot try the kernel")?;
        let mut notice_time = Some(Instant::now() + SLOW);
        let status = loop {
            let status = child.0.try_wait()?;
            ensure!(stamps() == stamps_before, "a file was saved again while it was being tried");
            ensure!(filter.current_state() >= gst::State::Paused, "the job is ending");
            if let Some(status) = status {
                break status;
            }
            if notice_time.take_if(|time| *time < Instant::now()).is_some() {
                observer.info("The new kernel is still being tried; saving it again starts over.");
            }
            thread::sleep(POLL);
        };
        verdict(status)?;
        self.passed.extend(hashes.into_iter().filter(|_| status.success()));
        Ok(())
    }

    fn hashes(&self, plan: &Plan) -> HashSet<u64> {
        plan.users_programs().map(|program| self.hasher.hash_one(program)).collect()
    }
}

fn input_caps(filter: &gst::Element) -> BTreeMap<usize, String> {
    let input = |pad: gst::Pad| {
        let number = pad.name().strip_prefix("sink_").map_or(Ok(0), str::parse).ok()?;
        Some((number, pad.current_caps()?.to_string()))
    };
    filter.sink_pads().into_iter().filter_map(input).collect()
}

fn verdict(status: ExitStatus) -> Result<()> {
    if status.signal().is_some() {
        bail!(
            "the kernel crashed in a trial on a blank frame ({status}). Look for an index outside \
             an array, or a loop that never ends"
        );
    }
    ensure!(
        status.code() != Some(HUNG.into()),
        "the kernel did not finish a trial on a blank frame within {} s, and was stopped. Look for \
         a loop that never ends",
        device::timeout()?.as_secs_f64()
    );
    Ok(())
}

/// The child, which is killed when this is dropped.
struct Rehearsal(Child);

impl Rehearsal {
    fn start(request: &Request) -> Result<Self> {
        // Unlike its path, this still leads to our program after an upgrade has replaced the file.
        let child = Command::new("/proc/self/exe")
            .arg0("clstream")
            .arg(REHEARSAL_COMMAND)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C would look like a crash.
            .process_group(0)
            .spawn()?;
        let mut rehearsal = Self(child);
        let pipe = rehearsal.0.stdin.as_mut().context("the process has no input")?;
        writeln!(pipe, "{}", serde_json::to_string(request)?)?;
        Ok(rehearsal)
    }
}

impl Drop for Rehearsal {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The child's part: builds the chain on standard input, and runs its users' kernels once.
pub fn rehearse() -> Result<ExitCode> {
    let line = std::io::stdin().lines().next().context("there is no request")??;
    let request: Request = serde_json::from_str(&line)?;
    // The pipe closes if the job is killed, and a kernel that never ends must not outlast it.
    thread::spawn(|| {
        std::io::stdin().lines().next();
        signal_hook::low_level::exit(1);
    });
    gst::init()?;
    let plan = request.plan(&Chain::parse(&request.chain)?)?;
    let device = Device::open(request.device.as_deref())?;
    let layouts = Vec::from_iter(plan.outputs.iter().map(|it| Layout::aligned(&it.info, 64)));
    let outcome =
        Executor::<()>::new(&device, &plan, &layouts, false).and_then(|mut it| it.rehearse());
    if device::has_hung() {
        // An ordinary exit would wait for the driver.
        signal_hook::low_level::exit(HUNG.into());
    }
    outcome.map(|()| ExitCode::SUCCESS)
}
