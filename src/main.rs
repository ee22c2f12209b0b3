fn main() -> std::process::ExitCode {
    itercomp::cli::main()
}
