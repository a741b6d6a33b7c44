//! The `hedgerow` command.

fn main() -> std::process::ExitCode {
    hedgerow_cli::main(std::env::args_os()).into()
}
