fn main() -> std::process::ExitCode {
    gpusweep::main(gpusweep::sim::Registry::builtin())
}
