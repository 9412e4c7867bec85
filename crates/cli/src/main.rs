fn main() -> std::process::ExitCode {
    warptape_cli::main(std::env::args_os(), None).into()
}
