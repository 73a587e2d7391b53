//! GStreamer's RTSP server, with a login and a limit on its clients.

mod mount;

use std::collections::HashSet;
use std::io::Write;
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gst_rtsp_server::gst_rtsp::{RTSPAuthMethod, RTSPStatusCode};
use gst_rtsp_server::prelude::*;
use gst_rtsp_server::{
    RTSP_TOKEN_MEDIA_FACTORY_ROLE, RTSPAddressPool, RTSPAuth, RTSPClient, RTSPFilterResult,
    RTSPMountPoints, RTSPServer, RTSPToken, gio,
};

pub use self::mount::{Broadcast, Mount};
use super::{Listener, Login};
use crate::job::bus::TICK;
use crate::job::parts::lock;

const MAX_CLIENTS: u32 = 32;
const BUSY: &[u8] = b"RTSP/1.0 503 Too Many Clients\r\n\r\n";
/// No request that we answer has a body.
const MAX_BODY_BYTES: u32 = 4096;
/// The ports from which RTP goes out over UDP: those that no service is registered for.
const UDP_PORTS: (u16, u16) = (49152, 65535);
/// How long a client that comes early waits for the job's first frame.
const FIRST_FRAME_TIMEOUT: Duration = Duration::from_secs(10);
/// How often the sessions are looked for whose clients have gone without a word.
const CLEANUP_INTERVAL: Duration = Duration::from_secs(2);
const ROLE: &str = "viewer";

/// The paths whose encoders have given nothing yet.
type Awaited = Arc<Mutex<HashSet<String>>>;

pub struct RtspServer {
    server: RTSPServer,
    paths: RTSPMountPoints,
    ports: RTSPAddressPool,
    awaited: Awaited,
    _listener: Listener,
    /// Dropping it ends the thread that removes old sessions.
    _cleaner: Sender<()>,
}

impl RtspServer {
    pub fn start(listener: Listener, login: Option<Login>) -> Result<Self> {
        let (server, paths, ports) =
            (RTSPServer::new(), RTSPMountPoints::new(), RTSPAddressPool::new());
        server.set_mount_points(Some(&paths));
        server.set_content_length_limit(MAX_BODY_BYTES);
        // A request blocks its thread until the next key frame, so each client has its own.
        server.thread_pool().context("the server has no threads")?.set_max_threads(-1);
        let host = listener.address.ip().to_string();
        ports.add_range(&host, &host, UDP_PORTS.0, UDP_PORTS.1, 0)?;
        if let Some(Login { user, password }) = login {
            let token = RTSPToken::builder().field(RTSP_TOKEN_MEDIA_FACTORY_ROLE, ROLE).build();
            let auth = RTSPAuth::new();
            auth.set_realm(Some("clstream"));
            auth.set_supported_methods(RTSPAuthMethod::Digest);
            auth.add_digest(&user, &password, &token);
            server.set_auth(Some(&auth));
        }
        let awaited = Awaited::default();
        let shared = awaited.clone();
        server.connect_client_connected(move |_, client| prepare(client, shared.clone()));

        let sessions = server.session_pool().context("the server has no sessions")?;
        sessions.set_max_sessions(2 * MAX_CLIENTS);
        let (cleaner, is_over) = mpsc::channel();
        std::thread::Builder::new().name("rtsp-sessions".into()).spawn(move || {
            while is_over.recv_timeout(CLEANUP_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                sessions.cleanup();
            }
        })?;
        let host = server.clone();
        listener.accept(move |client| admit(&host, client))?;
        Ok(Self { server, paths, ports, awaited, _listener: listener, _cleaner: cleaner })
    }

    pub fn mount(&self, path: &str) -> Mount {
        let path = format!("/{}", path.trim_matches('/'));
        lock(&self.awaited).insert(path.clone());
        let (paths, ports) = (self.paths.clone(), self.ports.clone());
        Mount { paths, path, ports, awaited: self.awaited.clone() }
    }
}

impl Drop for RtspServer {
    fn drop(&mut self) {
        self.server.client_filter(Some(&mut |_, _| RTSPFilterResult::Remove));
    }
}

fn admit(server: &RTSPServer, mut client: TcpStream) -> Result<()> {
    if server.client_filter(None).len() >= MAX_CLIENTS as usize {
        return Ok(client.write_all(BUSY)?);
    }
    let (peer, socket) = (client.peer_addr()?, gio::Socket::from_fd(OwnedFd::from(client))?);
    Ok(server.transfer_connection(socket, &peer.ip().to_string(), peer.port().into(), None)?)
}

fn prepare(client: &RTSPClient, awaited: Awaited) {
    // A client whose session has timed out gives up its place.
    client.set_post_session_timeout(0);
    client.connect_pre_describe_request(move |client, request| {
        let path = request.uri().and_then(|uri| client.mount_points()?.make_path(uri).ok());
        let is_ready = || path.as_ref().is_none_or(|path| !lock(&awaited).contains(path.as_str()));
        let began = Instant::now();
        while !is_ready() && began.elapsed() < FIRST_FRAME_TIMEOUT {
            std::thread::sleep(TICK);
        }
        if is_ready() { RTSPStatusCode::Ok } else { RTSPStatusCode::ServiceUnavailable }
    });
}
