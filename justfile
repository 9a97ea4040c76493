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

# Reproduce Figures 9 to 13 of the Muri paper, fetching its traces if they are missing
paper:
    {{gpusweep}} fetch muri
    {{gpusweep}} paper experiments/muri-sigcomm22

# Lint the Python code, and execute the notebooks on fresh results
notebooks: sweep paper
    notebooks/run

# Run the tests that need only this checkout
test *args:
    cargo test --release --locked --workspace "$@"

# Measure speed and memory against their targets; see `just bench --help`
bench *args:
    cargo build --release --locked --workspace
    python3 -m bench "$@"
