//! The elements behind network URLs. A URL is only ever an element's property.

use anyhow::{Context, Result};
use gst::prelude::*;
use url::Url;

use crate::error::{did_you_mean, usage};
use crate::job::endpoint::printable;
use crate::job::{faults, parts};

/// HTTP is listed for the error that names the protocols.
const SOURCES: &[(&str, &str)] = &[
    ("rtsp", "rtspsrc"),
    ("rtsps", "rtspsrc"),
    ("rtspu", "rtspsrc"),
    ("rtspt", "rtspsrc"),
    ("rtspst", "rtspsrc"),
    ("rtsph", "rtspsrc"),
    ("srt", "srtsrc"),
    ("udp", "udpsrc"),
    ("http", ""),
    ("https", ""),
    ("rtmp", "rtmpsrc"),
    ("rtmps", "rtmpsrc"),
];
/// The same goes for the two that we serve.
const SINKS: &[(&str, &str)] = &[
    ("srt", "srtsink"),
    ("udp", "udpsink"),
    ("rtmp", "rtmp2sink"),
    ("rtmps", "rtmp2sink"),
    ("rtsp", ""),
    ("http", ""),
];

/// Room for a burst of several key frames. The system may grant less.
const UDP_BUFFER_BYTES: &str = "8388608";

/// In milliseconds: long enough to put packets in order. GStreamer's default is two seconds.
const RTSP_LATENCY: (&str, &str) = ("latency", "200");
/// Left to follow the packets' arrival, timestamps would record every hiccup of the network.
const RTSP_OWN_TIMES: (&str, &str) = ("buffer-mode", "none");

/// Whether libavformat reads this URL, and not an element.
pub fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

pub fn source(url: &Url, verifies_tls: bool) -> Result<gst::Element> {
    let source = element(url, SOURCES, "read", verifies_tls)?;
    let properties: &[_] = match url.scheme() {
        // TCP loses no packets, passes firewalls, and tells at once when the server has gone.
        "rtsp" => &[RTSP_LATENCY, RTSP_OWN_TIMES, ("protocols", "tcp")],
        "rtsps" | "rtspu" | "rtspt" | "rtspst" | "rtsph" => &[RTSP_LATENCY, RTSP_OWN_TIMES],
        "udp" => &[("buffer-size", UDP_BUFFER_BYTES), ("caps", "video/mpegts,systemstream=true")],
        "srt" => &[("auto-reconnect", "false")],
        _ => &[],
    };
    parts::set_known(&source, properties)?;
    Ok(source)
}

pub fn sink(url: &Url, verifies_tls: bool) -> Result<gst::Element> {
    let sink = element(url, SINKS, "write to", verifies_tls)?;
    parts::set_known(&sink, &[("sync", "false"), ("async", "false"), ("auto-reconnect", "false")])?;
    if url.scheme() == "srt" && is_listener(url) {
        parts::set(&sink, "wait-for-connection", "false")?;
    }
    if let Some(hops) = option(url, "ttl") {
        parts::set_known(&sink, &[("ttl", &hops), ("ttl-mc", &hops)])?;
    }
    Ok(sink)
}

/// Whether the peer is the one to make contact.
pub fn is_listener(url: &Url) -> bool {
    match (url.scheme(), option(url, "mode")) {
        ("udp", _) => true,
        ("srt", Some(mode)) => mode == "listener",
        ("srt", None) => url.host_str() == Some("0.0.0.0"),
        _ => false,
    }
}

fn option(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}

fn element(
    url: &Url,
    table: &[(&str, &str)],
    verb: &str,
    verifies_tls: bool,
) -> Result<gst::Element> {
    let refuse = |reason: &str| usage(format!("cannot {verb} {}: {reason}", printable(url)));
    let Some((scheme, factory)) = table.iter().find(|(scheme, _)| *scheme == url.scheme()) else {
        let schemes: Vec<_> = table.iter().map(|&(scheme, _)| scheme).collect();
        let hint = did_you_mean(url.scheme(), schemes.iter().copied());
        return Err(refuse(&format!("the protocols are {}.{hint}", schemes.join(", "))));
    };
    if url.host().is_none() || (matches!(*scheme, "udp" | "srt") && url.port().is_none()) {
        return Err(refuse(&format!("give {scheme}://HOST:PORT")));
    }
    if scheme.starts_with("rtmp") && !url.path().trim_matches('/').contains('/') {
        return Err(refuse(&format!("give {scheme}://HOST/APPLICATION/STREAM")));
    }
    let element = parts::make(factory)?;
    if !verifies_tls {
        parts::set_known(&element, &[("tls-validation-flags", "0")])?;
    }
    let handler = element.dynamic_cast_ref::<gst::URIHandler>().context("it takes no URI")?;
    let taken = handler.set_uri(&respelled(url));
    taken.map_err(|error| refuse(&faults::without_secrets(error.message())))?;
    Ok(element)
}

/// The URL as GStreamer wants it.
fn respelled(url: &Url) -> String {
    if url.scheme() != "srt" {
        return url.to_string();
    }
    // SRT's standard stream IDs start with `#!::`, and people do not escape that.
    let text = url.as_str().replace('#', "%23");
    match (is_listener(url) && option(url, "mode").is_none(), url.query()) {
        (true, Some(_)) => text + "&mode=listener",
        (true, None) => text + "?mode=listener",
        (false, _) => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::Input;

    fn srt_source(text: &str) -> gst::Element {
        gst::init().unwrap();
        let Input::Network(url) = Input::parse(text.as_ref()).unwrap() else { panic!("{text}") };
        source(&url, true).unwrap()
    }

    #[test]
    fn an_srt_url_without_a_host_listens() {
        for (text, mode) in [("srt://:9000", "listener"), ("srt://127.0.0.1:9000", "caller")] {
            assert_eq!(srt_source(text).property_value("mode").serialize().unwrap(), mode);
        }
    }

    #[test]
    fn a_certificate_is_verified_unless_the_user_says_not() {
        gst::init().unwrap();
        let url = Url::parse("rtsps://127.0.0.1/camera").unwrap();
        let flags =
            |verifies| source(&url, verifies).unwrap().property_value("tls-validation-flags");
        let is_checked = |verifies| {
            !gst::glib::FlagsValue::from_value(&flags(verifies))
                .unwrap()
                .1
                .iter()
                .all(|it| it.value() == 0)
        };
        assert_eq!([is_checked(true), is_checked(false)], [true, false]);
    }

    #[test]
    fn an_srt_stream_id_is_kept_whole() {
        let source = srt_source("srt://127.0.0.1:9000?streamid=#!::r=live/a,m=request&latency=80");
        assert_eq!(source.property::<String>("streamid"), "#!::r=live/a,m=request");
        assert_eq!(source.property::<i32>("latency"), 80);
    }
}
