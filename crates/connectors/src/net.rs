//! The one place where TLS and HTTP are set up.

use std::{
    net::IpAddr,
    path::Path,
    sync::{Arc, OnceLock},
    time::Duration,
};

use rustls::{
    ClientConfig, RootCertStore,
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, pem::PemObject},
};
use rustls_platform_verifier::BuilderVerifierExt;
use ureq::{
    Agent,
    http::Uri,
    tls::{Certificate, RootCerts, TlsConfig},
};

use crate::BadProduct;

/// Whether the host is this machine, going by its name alone.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|ip| ip.to_canonical().is_loopback())
}

/// A client for the service at `url`. It follows no redirect, gives 4xx and 5xx as replies, uses no
/// proxy for loopback, and speaks plain HTTP to loopback alone. `timeout` is for a whole exchange.
pub fn http_agent(
    url: &str,
    timeout: Duration,
    ca_file: Option<&Path>,
) -> Result<Agent, BadProduct> {
    let uri: Uri = url.parse().map_err(|error| BadProduct(format!("not a URL: {error}")))?;
    let is_local = is_loopback(uri.host().ok_or_else(|| BadProduct("no host".into()))?);
    if !is_local && uri.scheme_str() != Some("https") {
        return Err(BadProduct("mail and secrets leave this machine only over https".into()));
    }
    let roots = match ca_file {
        None => RootCerts::PlatformVerifier,
        Some(path) => {
            authorities(path)?.iter().map(|der| Certificate::from_der(der).to_owned()).into()
        }
    };
    let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider());
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .https_only(!is_local)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(timeout))
        .user_agent(concat!("mailtrial/", env!("CARGO_PKG_VERSION")));
    Ok(if is_local { config.proxy(None) } else { config }.build().new_agent())
}

/// Trusts the authorities in `ca_file`, or else those of the system.
pub fn tls_config(ca_file: Option<&Path>) -> Result<Arc<ClientConfig>, BadProduct> {
    static SYSTEM: OnceLock<Result<Arc<ClientConfig>, rustls::Error>> = OnceLock::new();
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions");
    let Some(path) = ca_file else {
        let system = || Ok(Arc::new(builder.with_platform_verifier()?.with_no_client_auth()));
        let config = SYSTEM.get_or_init(system).clone();
        return config.map_err(|error| BadProduct(format!("no trusted certificates: {error}")));
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities(path)?);
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

fn authorities(path: &Path) -> Result<Vec<CertificateDer<'static>>, BadProduct> {
    let problem = match CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
    {
        Ok(found) if !found.is_empty() => return Ok(found),
        Ok(_) => "it holds no certificate in PEM form".into(),
        Err(error) => error.to_string(),
    };
    Err(BadProduct(format!("ca_file {}: {problem}", path.display())))
}
