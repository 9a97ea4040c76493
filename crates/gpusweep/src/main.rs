/// A run allocates its tables afresh. The system allocator hands such blocks back to the kernel, and
/// faulting them in again costs a short run as much as a third of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    gpusweep::main(gpusweep::sim::Registry::builtin())
}
