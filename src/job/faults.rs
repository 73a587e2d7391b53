//! Errors on their way to and from a pipeline's bus.

use std::panic::AssertUnwindSafe;

use anyhow::{Context, Result, anyhow};
use gst::prelude::*;

use super::parts;
use crate::error::{is_usage, usage};

/// Fails the pipeline that holds `element`. The error's text and exit status survive the trip.
pub fn post(element: &impl IsA<gst::Element>, error: &anyhow::Error) {
    let kind =
        if is_usage(error) { gst::LibraryError::Settings } else { gst::LibraryError::Failed };
    let text = format!("{error:#}");
    let message = gst::message::Error::builder(kind, &text)
        .details(gst::Structure::new_empty(OURS))
        .src(element.upcast_ref::<gst::Element>());
    let _ = element.post_message(message.build());
}

/// Runs work on a thread of its own, and hands `done` its outcome, also if it panics.
pub fn spawn(
    name: &'static str,
    work: impl FnOnce() -> Result<()> + Send + 'static,
    done: impl FnOnce(Result<()>) + Send + 'static,
) -> Result<()> {
    let guarded = move || {
        let outcome = std::panic::catch_unwind(AssertUnwindSafe(work));
        done(outcome.unwrap_or_else(|_| Err(anyhow!("the {name} thread has crashed"))));
    };
    std::thread::Builder::new()
        .name(name.into())
        .spawn(guarded)
        .context("cannot start a thread")?;
    Ok(())
}

/// An error with the same text and exit status, without any secret.
pub fn copy(error: &anyhow::Error) -> anyhow::Error {
    let text = without_secrets(&format!("{error:#}"));
    if is_usage(error) { usage(text) } else { anyhow!(text) }
}

/// Names the details of an error whose text is already fit for the user.
const OURS: &str = "clstream";

/// A bus error as the user should read it.
pub fn explain(message: &gst::message::Error) -> anyhow::Error {
    let error = message.error();
    let source = source_name(message);
    if super::parts::is_filter(&source)
        || message.details().is_some_and(|details| details.name() == OURS)
    {
        let is_usage = error.matches(gst::LibraryError::Settings);
        return if is_usage { usage(error.message()) } else { anyhow!("{}", error.message()) };
    }
    anyhow!("{source}: {}", with_reason(error.message(), message.debug().as_deref()))
}

pub fn explain_warning(message: &gst::message::Warning) -> String {
    let text = with_reason(message.error().message(), message.debug().as_deref());
    format!("{}: {text}", source_name(message))
}

fn source_name(message: &gst::MessageRef) -> String {
    let element = message.src().and_then(|source| source.downcast_ref::<gst::Element>());
    element.map_or_else(|| "GStreamer".into(), parts::factory_name)
}

/// An element's debug text is a line of source positions, and then the real reason.
fn with_reason(text: &str, debug: Option<&str>) -> String {
    let reason = debug.and_then(|debug| debug.split_once('\n')).map(|(_, reason)| reason.trim());
    let text = text.trim_end_matches('.');
    without_secrets(&match reason {
        Some(reason) if !reason.is_empty() => format!("{text} ({})", reason.replace('\n', " ")),
        _ => text.into(),
    })
}

/// Elements quote their URIs in full. A password may hold quotes and brackets, but never a space.
pub fn without_secrets(text: &str) -> String {
    let hide = |word: &str| {
        let (before, _) = word.split_once("://")?;
        let start = before.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric()).len();
        let is_trailing = |letter: char| letter.is_whitespace() || "\"'`),.;".contains(letter);
        let end = word.trim_end_matches(is_trailing).len();
        let url = url::Url::parse(&word[start..end]);
        let shown = url.map_or_else(|_| "a URI".into(), |url| super::endpoint::printable(&url));
        Some(format!("{}{shown}{}", &word[..start], &word[end..]))
    };
    let words = text.split_inclusive(char::is_whitespace);
    words.map(|word| hide(word).unwrap_or_else(|| word.into())).collect()
}

#[cfg(test)]
mod tests {
    use super::without_secrets;

    #[test]
    fn no_part_of_a_secret_is_left() {
        for (text, shown) in [
            ("open 'rtsp://me:a'b(c@host/x', then", "open 'rtsp://me@host/x', then"),
            ("(uri=srt://host:1?passphrase=a(b'c)", "(uri=srt://host:1)"),
            ("srt://host:1?streamid=#!::u=me,s=key", "srt://host:1"),
            ("to rtmp://host/live/key.", "to rtmp://host/live/***."),
            ("rtsp://me:12/34@host/x rtsp://me:12#34@host/x", "rtsp://host/x rtsp://host/x"),
            ("rtsp://me:a/b@host/x\nfailed", "a URI\nfailed"),
        ] {
            assert_eq!(without_secrets(text), shown);
        }
    }
}
