fn main() -> std::process::ExitCode {
    gpusweep::main()
}
