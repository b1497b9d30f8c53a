//! Has the linker put the code that every session runs in one place. Scattered, it would keep most of the binary in
//! memory, since the kernel maps many pages around each one that is used.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=hot-code.ld");
    let is = |variable: &str, value: &str| env::var(variable).is_ok_and(|given| given == value);
    // Other targets, and a linker that the user chose, may not read the script.
    let has_own_linker = env::var_os("RUSTC_LINKER").is_some()
        || env::var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("fuse-ld"));
    if is("PROFILE", "release") && is("TARGET", "x86_64-unknown-linux-gnu") && !has_own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/hot-code.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
