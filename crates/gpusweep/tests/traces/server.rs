//! A web server on loopback, for one test.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub enum Reply {
    Body(Vec<u8>),
    /// Promises the whole body and sends half.
    Half(Vec<u8>),
    NotFound,
    HangUp,
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `reply` is given each request's path.
    pub fn start(reply: impl Fn(&str) -> Reply + Send + 'static) -> Self {
        Self::listen(None, reply)
    }

    /// Speaks TLS, with a certificate and its key from PEM files.
    pub fn start_tls(
        certificate: &Path,
        key: &Path,
        reply: impl Fn(&str) -> Reply + Send + 'static,
    ) -> Self {
        let chain = vec![CertificateDer::from_pem_file(certificate).unwrap()];
        let key = PrivateKeyDer::from_pem_file(key).unwrap();
        #[expect(deprecated, reason = "it picks ring, the only provider that is built")]
        let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
        Self::listen(Some(Arc::new(config.unwrap())), reply)
    }

    fn listen(
        tls: Option<Arc<ServerConfig>>,
        reply: impl Fn(&str) -> Reply + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        std::thread::spawn(move || {
            let reply = |path: &str| {
                log.lock().unwrap().push(path.to_owned());
                reply(path)
            };
            for stream in listener.incoming().map(Result::unwrap) {
                // A client that does not trust the certificate hangs up, as it should.
                let _ = match &tls {
                    Some(config) => {
                        let connection = ServerConnection::new(Arc::clone(config)).unwrap();
                        answer(StreamOwned::new(connection, stream), reply)
                    }
                    None => answer(stream, reply),
                };
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn answer(mut stream: impl Read + Write, reply: impl Fn(&str) -> Reply) -> io::Result<()> {
    let mut head = Vec::new();
    for line in BufReader::new(&mut stream).lines() {
        match line? {
            line if line.is_empty() => break,
            line => head.push(line),
        }
    }
    let Some(request) = head.first() else { return Ok(()) };
    let (status, sent, body) = match reply(request.split(' ').nth(1).unwrap()) {
        Reply::Body(body) => ("200 OK", body.len(), body),
        Reply::Half(body) => ("200 OK", body.len() / 2, body),
        Reply::NotFound => ("404 Not Found", 0, Vec::new()),
        Reply::HangUp => return Ok(()),
    };
    let length = body.len();
    write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n")?;
    stream.write_all(&body[..sent])?;
    stream.flush()
}
