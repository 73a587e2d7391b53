//! Tells `src/av` which of FFmpeg's versions it is built against.

fn main() {
    for version in ["ffmpeg_6_1", "ffmpeg_7_0", "ffmpeg_7_1"] {
        println!("cargo::rustc-check-cfg=cfg({version})");
        let is_reached = std::env::var(format!("DEP_FFMPEG_{}", version.to_uppercase()));
        if is_reached.is_ok_and(|value| value == "true") {
            println!("cargo::rustc-cfg={version}");
        }
    }
    println!("cargo::rerun-if-changed=build.rs");
}
