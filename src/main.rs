/// A sweep builds and drops small trees all the time, on which the system's allocator spends much longer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    itercomp::cli::main()
}
