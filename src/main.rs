fn main() -> std::process::ExitCode {
    clstream::run_command(std::env::args_os())
}
