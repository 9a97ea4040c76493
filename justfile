set positional-arguments

gpusweep := "cargo run --release --locked --"

# List the recipes
default:
    @just --list

# Run the default sweep; further arguments go to `gpusweep run`
sweep *args:
    {{gpusweep}} run experiments/antman-threshold.toml "$@"

# Run the autoscaler experiment, and print its Pareto front of cost against waiting
autoscaler:
    {{gpusweep}} run experiments/autoscaler-cost.toml --quiet
    {{gpusweep}} export results/autoscaler-cost --best cost,p95_wait_s --no-ties --format text

# Reproduce every paper, or the one in experiments/NAME, fetching its traces if they are missing
paper name="" *args:
    {{gpusweep}} paper --fetch {{ if name == "" { "" } else { quote("experiments" / name) } }} {{args}}

# Install the Python package in .venv, and execute the notebooks on fresh results
notebooks: sweep (paper "muri-sigcomm22")
    notebooks/run

# Run the tests that need only this checkout
test *args:
    cargo test --release --locked --workspace "$@"

# Measure speed and memory against their targets; see `just bench --help`
bench *args:
    cargo build --release --locked --workspace --exclude gpusweep-python
    python/install "${VENV:-.venv}"
    python3 -m bench "$@"
