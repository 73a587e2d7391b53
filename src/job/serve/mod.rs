//! The servers behind `-o rtsp://` and `-o http://`. They listen for the whole job.

mod http;
mod listener;
mod page;
mod rtsp;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use url::Url;

use self::http::HttpServer;
pub use self::http::LatestFrame;
use self::listener::Listener;
use self::rtsp::RtspServer;
pub use self::rtsp::{Broadcast, Mount};
use super::monitor::Monitor;
use super::{Job, Observer, Output};
use crate::error::usage;

#[derive(Default)]
pub struct Servers {
    /// Outputs at one address share a server. Each is listed with the first one's URL.
    rtsp: Vec<(Url, RtspServer)>,
    http: Vec<(Url, HttpServer)>,
}

#[derive(PartialEq)]
struct Login {
    user: String,
    password: String,
}

impl Servers {
    pub fn open(job: &Job, monitor: &Arc<Monitor>, observer: &dyn Observer) -> Result<Self> {
        let mut servers = Self::default();
        for output in job.outputs() {
            let opened = servers.add(output, job, monitor, observer);
            opened.with_context(|| format!("cannot serve {output}"))?;
        }
        Ok(servers)
    }

    fn add(
        &mut self,
        output: &Output,
        job: &Job,
        monitor: &Arc<Monitor>,
        observer: &dyn Observer,
    ) -> Result<()> {
        let (Output::Rtsp(url) | Output::Http(url)) = output else { return Ok(()) };
        let (login, is_rtsp) = (Login::of(url)?, matches!(output, Output::Rtsp(_)));
        ensure!(url.port_or_known_default().is_some_and(|port| port > 0), usage("give a port"));
        ensure!(url.query().or(url.fragment()).is_none(), usage("write ? and # as %3F and %23"));
        ensure!(is_rtsp || url.path() == "/", usage("give http://HOST:PORT, with no path"));
        if let Some((first, _)) = self.rtsp_at(url).filter(|_| is_rtsp) {
            ensure!(Login::of(first)? == login, usage("outputs on one port need the same login"));
        } else {
            let listener = Listener::bind(url)?;
            if login.is_none() && !listener.address.ip().is_loopback() {
                observer.notice(&format!(
                    "anyone who can reach {output} can watch it; USER:PASSWORD@ before the host \
                     asks for a login"
                ));
            }
            if is_rtsp {
                self.rtsp.push((url.clone(), RtspServer::start(listener, login)?));
            } else {
                let device = job.filtering.device.clone();
                let server = HttpServer::start(listener, login, monitor.clone(), device)?;
                self.http.push((url.clone(), server));
            }
        }
        observer.info(&format!("Serving {output}"));
        Ok(())
    }

    fn rtsp_at(&self, url: &Url) -> Option<&(Url, RtspServer)> {
        self.rtsp.iter().find(|(own, _)| (own.host(), own.port()) == (url.host(), url.port()))
    }

    /// Where the packets for an RTSP output go.
    pub fn mount(&self, url: &Url) -> Result<Mount> {
        Ok(self.rtsp_at(url).context("it has no server")?.1.mount(url.path()))
    }

    /// Where the frames for an HTTP output go.
    pub fn latest_frame(&self, url: &Url) -> Result<LatestFrame> {
        let server = self.http.iter().find(|(own, _)| own == url);
        Ok(server.context("it has no server")?.1.latest.clone())
    }
}

impl Login {
    fn of(url: &Url) -> Result<Option<Self>> {
        let plain = |text: &str| {
            let plain = gst::glib::uri_unescape_string(text, None::<&str>);
            plain.map(String::from).ok_or_else(|| usage("write a % in the login as %25"))
        };
        match (url.username(), url.password()) {
            ("", None) => Ok(None),
            ("", _) | (_, None) => Err(usage("give the login as USER:PASSWORD@")),
            (user, Some(password)) => {
                Ok(Some(Self { user: plain(user)?, password: plain(password)? }))
            }
        }
    }
}
