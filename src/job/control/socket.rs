//! The control socket: its file, and its clients.

use std::fs::{self, File, Metadata, Permissions};
use std::io::ErrorKind;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use socket2::{Domain, SockAddr, Socket, Type};

use super::message::{self, Call, MAX_CALL_BYTES, Reply};
use crate::error::usage;

/// Each client has a thread, so that a slow one delays no other.
const MAX_CLIENTS: usize = 64;

/// How long a client may be silent, or leave its reply unread.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);

/// Dropping it removes the socket.
pub struct Listener {
    socket: Socket,
    path: PathBuf,
    file: Metadata,
}

impl Listener {
    /// `answer` is called on each client's own thread.
    pub fn open(
        path: &Path,
        answer: impl Fn(Call) -> Result<Reply> + Send + Sync + 'static,
    ) -> Result<Self> {
        let socket = remove_if_stale(path).and_then(|()| bind(path)).map_err(|error| {
            usage(format!("cannot use {} as the control socket: {error:#}", path.display()))
        })?;
        let clients = OwnedFd::from(socket.try_clone()?).into();
        let listener = Self { socket, path: path.to_owned(), file: fs::symlink_metadata(path)? };
        thread::Builder::new().name("control-socket".into()).spawn(|| accept(clients, answer))?;
        Ok(listener)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let is_ours = |now: Metadata| (now.dev(), now.ino()) == (self.file.dev(), self.file.ino());
        if fs::symlink_metadata(&self.path).is_ok_and(is_ours) {
            let _ = fs::remove_file(&self.path);
        }
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

/// A job that was killed leaves its socket behind.
fn remove_if_stale(path: &Path) -> Result<()> {
    let Ok(existing) = fs::symlink_metadata(path) else { return Ok(()) };
    ensure!(existing.file_type().is_socket(), "it exists, and is not a socket");
    match UnixStream::connect(path) {
        Ok(_) => bail!("a running job listens on it"),
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => Ok(fs::remove_file(path)?),
        Err(error) => Err(error.into()),
    }
}

fn bind(path: &Path) -> Result<Socket> {
    let address = SockAddr::unix(path).context("give a shorter path")?;
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    // The file takes the socket's mode, so it is never open to others, whatever the umask.
    File::from(OwnedFd::from(socket.try_clone()?))
        .set_permissions(Permissions::from_mode(0o600))?;
    socket.bind(&address)?;
    socket.listen(MAX_CLIENTS as i32)?;
    Ok(socket)
}

fn accept(clients: UnixListener, answer: impl Fn(Call) -> Result<Reply> + Send + Sync + 'static) {
    const PAUSE: Duration = Duration::from_millis(50);
    let answer = Arc::new(answer);
    for client in clients.incoming() {
        match client {
            Ok(client) => {
                while Arc::strong_count(&answer) > MAX_CLIENTS {
                    thread::sleep(PAUSE);
                }
                let answer = Arc::clone(&answer);
                let _ = thread::Builder::new().spawn(move || serve(&client, &*answer));
            }
            // The socket has been shut down.
            Err(error) if error.kind() == ErrorKind::InvalidInput => return,
            // A shortage of descriptors or memory may pass.
            Err(_) => thread::sleep(PAUSE),
        }
    }
}

fn serve(client: &UnixStream, answer: impl Fn(Call) -> Result<Reply>) -> Result<()> {
    client.set_read_timeout(Some(CLIENT_TIMEOUT))?;
    client.set_write_timeout(Some(CLIENT_TIMEOUT))?;
    let reply = match message::read(client, MAX_CALL_BYTES) {
        Ok(call) => answer(call)?,
        Err(error) => Reply::Refused(format!("{error:#}")),
    };
    message::write(client, &reply)
}
