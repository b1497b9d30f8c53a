fn main() -> std::process::ExitCode {
    helmline::cli::main()
}
