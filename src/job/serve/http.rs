//! The read-only web server: a page, a snapshot, an MJPEG stream and the status.
//!
//! A frame is encoded only if a client wants it, and then once for all. Each client takes the
//! newest frame when it is ready for one, so none can hold up another.

use std::io::Write;
use std::net::{IpAddr, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use constant_time_eq::constant_time_eq;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Incoming};
use hyper::http::uri::Authority;
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::runtime::Runtime;
use tokio::sync::{OnceCell, Semaphore, watch};

use super::{Listener, Login, page};
use crate::job::monitor::Monitor;
use crate::job::parts::lock;
use crate::job::snapshot::{PictureFormat, SnapshotEncoder};
use crate::job::stream::Frame;

const MAX_CONNECTIONS: usize = 64;
const BUSY: &[u8] =
    b"HTTP/1.1 503 Too Many Clients\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
/// How long a client may take over its request, and how long one waits for the job's first frame.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REQUEST_BYTES: usize = 16 << 10;
/// No other script runs on the page, even if text did get into it as markup.
const POLICY: &str =
    "default-src 'none'; img-src 'self'; script-src 'self'; style-src 'self'; connect-src 'self'";
const TEXT: &str = "text/plain; charset=utf-8";

type Body = UnsyncBoxBody<Bytes, anyhow::Error>;

pub struct HttpServer {
    pub latest: LatestFrame,
    _listener: Listener,
    _runtime: Runtime,
}

#[derive(Clone, Default)]
pub struct LatestFrame(watch::Sender<Option<Arc<Picture>>>);

struct Picture {
    frame: Frame,
    jpeg: OnceCell<Bytes>,
}

struct Site {
    /// The login as HTTP's basic scheme spells it.
    credentials: Option<String>,
    is_on_loopback: bool,
    monitor: Arc<Monitor>,
    latest: LatestFrame,
    encoder: Mutex<SnapshotEncoder>,
}

impl LatestFrame {
    pub fn set(&self, frame: Frame) {
        self.0.send_replace(Some(Arc::new(Picture { frame, jpeg: OnceCell::new() })));
    }
}

impl HttpServer {
    pub fn start(
        listener: Listener,
        login: Option<Login>,
        monitor: Arc<Monitor>,
        device: Option<String>,
    ) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .max_blocking_threads(1)
            .thread_name("http")
            .enable_all()
            .build()?;
        let spell = |Login { user, password }| {
            gst::glib::base64_encode(format!("{user}:{password}").as_bytes()).into()
        };
        let latest = LatestFrame::default();
        let site = Arc::new(Site {
            credentials: login.map(spell),
            is_on_loopback: listener.address.ip().is_loopback(),
            monitor,
            latest: latest.clone(),
            encoder: SnapshotEncoder::new(PictureFormat::Jpeg, device).into(),
        });
        // The kernels are compiled with the job's own, and not while a recording needs the device.
        let (first, mut frames) = (site.clone(), latest.0.subscribe());
        runtime.spawn(async move {
            frames.changed().await.map_err(Into::into).and(first.jpeg(&mut frames).await)
        });
        let (tasks, places) = (runtime.handle().clone(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        listener.accept(move |mut client| {
            let Ok(place) = places.clone().try_acquire_owned() else {
                return Ok(client.write_all(BUSY)?);
            };
            let site = site.clone();
            tasks.spawn(async move { (site.serve(client).await, drop(place)) });
            Ok(())
        })?;
        Ok(Self { latest, _listener: listener, _runtime: runtime })
    }
}

impl Site {
    async fn serve(self: Arc<Self>, client: TcpStream) -> Result<()> {
        let client = TokioIo::new(tokio::net::TcpStream::from_std(client)?);
        let service = hyper::service::service_fn(|request| self.clone().respond(request));
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(TIMEOUT).max_buf_size(MAX_REQUEST_BYTES);
        Ok(http.serve_connection(client, service).await?)
    }

    async fn respond(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>> {
        let response = Response::builder()
            .header(header::CACHE_CONTROL, "no-store")
            .header(header::CONTENT_SECURITY_POLICY, POLICY)
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff");
        let refusal =
            |status: StatusCode, reason: &str| (status, TEXT, whole(format!("{reason}\n")));
        let (status, kind, body) = if !self.is_logged_in(&request) {
            refusal(StatusCode::UNAUTHORIZED, "This needs the login that the job was given.")
        } else if !self.is_meant(&request) {
            refusal(StatusCode::FORBIDDEN, "Ask for it as localhost, or give the job a login.")
        } else if !matches!(*request.method(), Method::GET | Method::HEAD) {
            refusal(StatusCode::METHOD_NOT_ALLOWED, "It is read-only.")
        } else {
            match self.resource(request.uri().path()).await {
                Ok(Some((kind, body))) => (StatusCode::OK, kind, body),
                Ok(None) => refusal(
                    StatusCode::NOT_FOUND,
                    "There are /, /snapshot.jpg, /stream.mjpg and /status.json.",
                ),
                Err(error) => refusal(StatusCode::SERVICE_UNAVAILABLE, &format!("{error:#}")),
            }
        };
        let response = match status {
            StatusCode::UNAUTHORIZED => response
                .header(header::WWW_AUTHENTICATE, r#"Basic realm="clstream", charset="UTF-8""#),
            StatusCode::METHOD_NOT_ALLOWED => response.header(header::ALLOW, "GET, HEAD"),
            _ => response,
        };
        Ok(response.status(status).header(header::CONTENT_TYPE, kind).body(body)?)
    }

    fn is_logged_in(&self, request: &Request<Incoming>) -> bool {
        let Some(credentials) = &self.credentials else { return true };
        let field = request.headers().get(header::AUTHORIZATION);
        field.and_then(|it| it.to_str().ok()?.split_once(' ')).is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case("basic")
                && constant_time_eq(given.trim().as_bytes(), credentials.as_bytes())
        })
    }

    /// A web site can point its own name at loopback, and so have a browser read from us. Without a
    /// login, only that name in the request gives it away.
    fn is_meant(&self, request: &Request<Incoming>) -> bool {
        let is_local = |field: &header::HeaderValue| {
            Authority::try_from(field.as_bytes()).is_ok_and(|it| {
                it.host().eq_ignore_ascii_case("localhost")
                    || it.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            })
        };
        self.credentials.is_some()
            || !self.is_on_loopback
            || request.headers().get(header::HOST).is_none_or(is_local)
    }

    /// The media type and the body for a path.
    async fn resource(self: &Arc<Self>, path: &str) -> Result<Option<(&'static str, Body)>> {
        let status = || self.monitor.status(&self.monitor.filters().unwrap_or_default());
        Ok(Some(match path {
            "/" => ("text/html; charset=utf-8", whole(page::render(&status()))),
            "/page.css" => ("text/css", whole(include_str!("page.css"))),
            "/page.js" => ("text/javascript", whole(include_str!("page.js"))),
            "/status.json" => ("application/json", whole(format!("{:#}\n", status()))),
            "/snapshot.jpg" => {
                let mut frames = self.latest.0.subscribe();
                let first = tokio::time::timeout(TIMEOUT, frames.wait_for(Option::is_some));
                let _ = first.await.map(drop);
                ("image/jpeg", whole(self.jpeg(&mut frames).await?))
            }
            "/stream.mjpg" => ("multipart/x-mixed-replace; boundary=frame", self.clone().stream()),
            _ => return Ok(None),
        }))
    }

    async fn jpeg(
        self: &Arc<Self>,
        frames: &mut watch::Receiver<Option<Arc<Picture>>>,
    ) -> Result<Bytes> {
        let picture = frames.borrow_and_update().clone().context("the job has had no frame yet")?;
        let (site, frame) = (self.clone(), picture.frame.clone());
        let encode = move || lock(&site.encoder).encode(&frame).map(Bytes::from);
        let encoded = async || tokio::task::spawn_blocking(encode).await?;
        picture.jpeg.get_or_try_init(encoded).await.cloned()
    }

    /// A browser shows a part when the next one starts, so each is followed by the next boundary.
    fn stream(self: Arc<Self>) -> Body {
        let mut frames = self.latest.0.subscribe();
        if frames.borrow().is_some() {
            frames.mark_changed();
        }
        let start = (self, frames, "--frame\r\n");
        let parts =
            futures_util::stream::try_unfold(start, |(site, mut frames, lead)| async move {
                frames.changed().await?;
                let jpeg = site.jpeg(&mut frames).await?;
                let head = format!(
                    "{lead}Content-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n",
                    jpeg.len()
                );
                let part = [head.as_bytes(), &jpeg, b"\r\n--frame\r\n"].concat();
                anyhow::Ok(Some((hyper::body::Frame::data(part.into()), (site, frames, ""))))
            });
        StreamBody::new(parts).boxed_unsync()
    }
}

fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(Into::into).boxed_unsync()
}
