//! Getting a published file's bytes, checked against its pinned hash.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use gpusweep_workload::PublishedFile;
use ureq::tls::{RootCerts, TlsConfig};

/// Far above any pinned file, so that a wrong server cannot fill the memory.
const MAX_BYTES: u64 = 64 << 20;

pub(super) struct Downloader<'a> {
    agent: ureq::Agent,
    base_url: &'a str,
    /// By address, what the latest file was made from. Files that share those follow each other.
    latest: BTreeMap<String, Vec<u8>>,
}

impl<'a> Downloader<'a> {
    pub fn new(base_url: &'a str) -> Self {
        #[expect(deprecated, reason = "it lacks post-quantum secrecy, but these files are public")]
        let provider = rustls::crypto::ring::default_provider();
        // The system's roots, since many sites sign traffic with an authority of their own.
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_resolve(Some(Duration::from_secs(15)))
            .timeout_connect(Some(Duration::from_secs(15)))
            .timeout_recv_response(Some(Duration::from_secs(30)))
            .timeout_recv_body(Some(Duration::from_secs(300)));
        let base_url = base_url.trim_end_matches('/');
        Self { agent: config.build().into(), base_url, latest: Default::default() }
    }

    pub fn url(&self, file: &PublishedFile) -> String {
        self.url_of(file, &file.path)
    }

    /// The error is the cause, in words.
    pub fn get(&mut self, file: &PublishedFile) -> Result<Vec<u8>, String> {
        let urls: Vec<String> = file.paths().iter().map(|path| self.url_of(file, path)).collect();
        self.latest.retain(|url, _| urls.contains(url));
        for url in &urls {
            if !self.latest.contains_key(url) {
                let body =
                    self.body(url).map_err(|cause| format!("cannot download {url}: {cause}"))?;
                self.latest.insert(url.clone(), body);
            }
        }
        let bodies: Vec<&[u8]> = urls.iter().map(|url| &*self.latest[url]).collect();
        file.content(&bodies)
            .map_err(|cause| format!("{} from {}: {cause}", file.name, self.url(file)))
    }

    fn url_of(&self, file: &PublishedFile, path: &str) -> String {
        format!("{}/{}/{}/{path}", self.base_url, file.repository, file.commit)
    }

    fn body(&self, url: &str) -> io::Result<Vec<u8>> {
        let response = self.agent.get(url).call().map_err(ureq::Error::into_io)?;
        let mut body = Vec::new();
        response.into_body().into_reader().take(MAX_BYTES).read_to_end(&mut body)?;
        Ok(body)
    }
}
