//! A TCP port, and the settings that keep a client that has stalled or vanished from staying.

use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use socket2::{SockRef, TcpKeepalive};
use url::Url;

/// How long a client may leave what it is sent unread.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
/// What waits in the system cannot be skipped, and so would be a slow client's delay.
const MAX_UNSENT_BYTES: u32 = 128 << 10;

/// Dropping it closes the port.
pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
}

impl Listener {
    pub fn bind(url: &Url) -> Result<Self> {
        let addresses = url.socket_addrs(|| None).context("cannot look up the host")?;
        let socket = match TcpListener::bind(&addresses[..]) {
            Err(error) if error.kind() == ErrorKind::AddrNotAvailable => bail!(
                "the host must be an address of this machine, or 0.0.0.0 for all of them. clstream \
                 is the server here; srt:// and rtmp:// send to another"
            ),
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                bail!("the port is in use: choose another")
            }
            socket => socket?,
        };
        Ok(Self { address: socket.local_addr()?, socket })
    }

    /// Starts a thread that hands `admit` each connection. An error costs only that client.
    pub fn accept(&self, admit: impl Fn(TcpStream) -> Result<()> + Send + 'static) -> Result<()> {
        const PAUSE: Duration = Duration::from_millis(50);
        let socket = self.socket.try_clone()?;
        std::thread::Builder::new().name("accept".into()).spawn(move || {
            for client in socket.incoming() {
                match client.and_then(configure) {
                    Ok(client) => _ = admit(client),
                    // The socket has been shut down.
                    Err(error) if error.kind() == ErrorKind::InvalidInput => return,
                    // A shortage of descriptors or memory may pass.
                    Err(_) => std::thread::sleep(PAUSE),
                }
            }
        })?;
        Ok(())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = SockRef::from(&self.socket).shutdown(Shutdown::Both);
    }
}

fn configure(client: TcpStream) -> io::Result<TcpStream> {
    let socket = SockRef::from(&client);
    socket.set_tcp_user_timeout(Some(STALL_TIMEOUT))?;
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(STALL_TIMEOUT))?;
    socket.set_tcp_notsent_lowat(MAX_UNSENT_BYTES)?;
    socket.set_tcp_nodelay(true)?;
    socket.set_nonblocking(true)?;
    Ok(client)
}
