//! Headless Chromium, driven through its DevTools protocol on a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::running::Process;

/// The browser resolves no name, and so reaches nothing but loopback.
const FLAGS: [&str; 8] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    process: Process,
    replies: BufReader<ChildStdout>,
    page: Option<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn open(url: &str) -> Self {
        let (profile, mut command) = (TempDir::new().unwrap(), Command::new("sh"));
        command.args(["-c", "exec chromium \"$@\" 3<&0 4>&1 >&2", "sh"]).args(FLAGS);
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        // Chromium does not start as root with its sandbox.
        command.args((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        let mut process = Process::start(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()),
        );
        let replies = BufReader::new(process.0.stdout.take().unwrap());
        let mut browser = Self { process, replies, page: None, _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": url}))["targetId"].take();
        let mut session =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.page = Some(session["sessionId"].take());
        browser
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": expression}))["result"]["value"].take()
    }

    /// What the window shows. It is black while a page is being loaded.
    pub fn screenshot(&mut self) -> image::RgbImage {
        let reply = self.call("Page.captureScreenshot", json!({"format": "jpeg"}));
        let picture = gst::glib::base64_decode(reply["data"].as_str().unwrap_or_default());
        image::load_from_memory(&picture).map_or(image::RgbImage::new(1, 1), |it| it.into_rgb8())
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut call = json!({"id": 1, "method": method, "params": parameters});
        self.page.clone().into_iter().for_each(|page| call["sessionId"] = page);
        let missing = "Chromium has ended; `scripts/setup test` installs it";
        write!(self.process.0.stdin.as_mut().unwrap(), "{call}\0").expect(missing);
        let messages = (&mut self.replies).split(0);
        let mut messages =
            messages.map(|it| serde_json::from_slice::<Value>(&it.unwrap()).unwrap());
        messages.find(|message| message["id"] == 1).expect(missing)["result"].take()
    }
}

impl Drop for Browser {
    /// At the end of its pipe the browser ends its own children, which a kill would leave.
    fn drop(&mut self) {
        self.process.0.stdin = None;
        self.process.wait();
    }
}
