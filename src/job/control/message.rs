//! What `clstream ctl` and a job say to each other: one line of JSON each way.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::usage;
use crate::job::snapshot::PictureFormat;

/// Room for the longest chain, however much of it JSON has to escape.
pub const MAX_CALL_BYTES: u64 = 512 << 10;
/// Room for the largest frame as a picture.
const MAX_REPLY_BYTES: u64 = 2 << 30;

/// A change waits for its kernels to compile, and for the changes before it.
const REPLY_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Call {
    Change(Request),
    Ask(Question),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    /// The name of the `clfilter` that is meant.
    pub element: Option<String>,
    pub subject: Subject,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Status,
    Snapshot(PictureFormat),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The name of the `clfilter` that is meant.
    pub element: Option<String>,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "lowercase")]
pub enum Change {
    Chain(String),
    /// `KEY=VALUE`s for the filters written as `name@instance`.
    Options {
        instance: String,
        options: Vec<String>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    Done,
    /// The change is made, but may not have been meant.
    Warned(String),
    Status(serde_json::Value),
    /// `age` is how long ago the frame came.
    Picture {
        base64: String,
        age: Duration,
    },
    Refused(String),
    Failed(String),
}

impl Request {
    /// Returns once the job has taken the change, with the job's warning if it has one.
    pub fn send(self, socket: &Path) -> Result<Option<String>> {
        match Call::Change(self).send(socket)? {
            Reply::Warned(warning) => Ok(Some(warning)),
            _ => Ok(None),
        }
    }
}

impl Question {
    /// Returns the bytes of the answer, which are JSON or a picture, and how old it is.
    pub fn ask(self, socket: &Path) -> Result<(Vec<u8>, Duration)> {
        match Call::Ask(self).send(socket)? {
            Reply::Status(status) => Ok((format!("{status:#}\n").into(), Duration::ZERO)),
            Reply::Picture { base64, age } => Ok((gst::glib::base64_decode(&base64), age)),
            _ => bail!("the job at {} did not answer the question", socket.display()),
        }
    }
}

impl Call {
    /// A refusal is a usage error.
    fn send(&self, socket: &Path) -> Result<Reply> {
        let shown = socket.display();
        let stream = UnixStream::connect(socket)
            .with_context(|| format!("cannot reach a job that has `--control {shown}`"))?;
        stream.set_read_timeout(Some(REPLY_LIMIT))?;
        stream.set_write_timeout(Some(REPLY_LIMIT))?;
        // A job hangs up on a message that is too long, and its reply says so.
        let _ = write(&stream, self);
        match read(&stream, MAX_REPLY_BYTES)
            .with_context(|| format!("the job at {shown} did not answer"))?
        {
            Reply::Refused(reason) => Err(usage(reason)),
            Reply::Failed(reason) => Err(anyhow!(reason)),
            reply => Ok(reply),
        }
    }
}

pub fn write(mut stream: impl Write, message: &impl Serialize) -> Result<()> {
    Ok(stream.write_all((serde_json::to_string(message)? + "\n").as_bytes())?)
}

pub fn read<T: DeserializeOwned>(stream: impl Read, max_bytes: u64) -> Result<T> {
    let mut line = Vec::new();
    BufReader::new(stream.take(max_bytes + 1)).read_until(b'\n', &mut line)?;
    ensure!(
        line.len() as u64 <= max_bytes,
        "the message is past the limit of {} KiB",
        max_bytes >> 10
    );
    ensure!(line.ends_with(b"\n"), "the connection was closed");
    serde_json::from_slice(&line).context("the message is not one of clstream's")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn any_request() -> impl Strategy<Value = Request> {
        let text = || r#"(["\\\n\r\x00{}]|\PC){0,12}"#;
        let options = (text(), prop::collection::vec(text(), 0..3))
            .prop_map(|(instance, options)| Change::Options { instance, options });
        (prop::option::of(text()), prop_oneof![text().prop_map(Change::Chain), options])
            .prop_map(|(element, change)| Request { element, change })
    }

    fn read_call(stream: impl Read) -> Result<Call> {
        read(stream, MAX_CALL_BYTES)
    }

    fn bytes_of(request: &Request) -> Vec<u8> {
        let mut bytes = Vec::new();
        write(&mut bytes, request).unwrap();
        bytes
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_request_arrives_as_it_was_sent(request in any_request()) {
            prop_assert_eq!(read_call(&bytes_of(&request)[..]).unwrap(), Call::Change(request));
        }

        #[test]
        fn part_of_a_request_is_never_taken(request in any_request(), cut: prop::sample::Index) {
            let bytes = bytes_of(&request);
            prop_assert!(read_call(&bytes[..cut.index(bytes.len())]).is_err());
        }

        #[test]
        fn stray_bytes_are_no_request(bytes: Vec<u8>) {
            prop_assert!(read_call(bytes.chain(&b"\n"[..])).is_err());
        }
    }

    #[test]
    fn the_longest_chain_fits_and_an_endless_message_ends() {
        let request = Request { element: None, change: Change::Chain("\u{1}".repeat(64 << 10)) };
        assert_eq!(read_call(&bytes_of(&request)[..]).unwrap(), Call::Change(request));
        let error = read_call(std::io::repeat(b'[')).unwrap_err();
        assert!(error.to_string().contains("limit of 512 KiB"), "{error}");
    }
}
