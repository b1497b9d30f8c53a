//! The cryptography behind every TLS connection.

use rustls::crypto::CryptoProvider;

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds far faster than aws-lc")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// For libraries that take the process's default.
pub fn install() {
    // It fails only if one is installed already.
    let _ = provider().install_default();
}
