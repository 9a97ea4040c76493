//! The report in headless Chromium.

use std::fs;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::fixture::{Out, hash, seeded, table};

const LABEL: &str = "</script><img src=x onerror=\"document.title='ran'\"><!--";
const TRACE: &str = "it's $(echo run) \"a\".csv";

/// Uses the page as a reader would, and leaves what it saw in the page.
const READER: &str = r##"<script>
const one = (selector) => document.querySelector(selector);
const column = (id, name) => {
  const index = [...one(`#${id} thead tr`).cells].findIndex((cell) => cell.textContent === name);
  return [...one(`#${id} tbody`).rows].map((row) => row.cells[index]?.textContent);
};
const sort = (name) => [...document.querySelectorAll("#runs th button")].find((b) => b.textContent === name).click();
const type = (text) => {
  one("#runs [type=search]").value = text;
  one("#runs [type=search]").dispatchEvent(new Event("input"));
  return column("runs", "mean_jct_s");
};
const seen = { labels: column("summary", "label"), means: column("summary", "mean_jct_s") };
sort("network.node_gbps");
seen.limits = column("runs", "network.node_gbps");
sort("mean_jct_s");
seen.rising = column("runs", "mean_jct_s");
sort("mean_jct_s");
seen.falling = column("runs", "mean_jct_s");
seen.compared = type("mean_jct_s < 50  seed=2");
seen.limited = [type("network.node_gbps>50"), type("network.node_gbps=unlimited")];
seen.searched = type("ONERROR");
one("#runs tbody button").click();
for (const id of ["hash", "config", "command"]) seen[id] = one(`#${id}`).textContent;
seen.is_open = one("dialog").open;
seen.figure_width = one("figure svg").getBoundingClientRect().width;
seen.foreign = document.querySelectorAll("img, [src], [href]").length;
seen.title = document.title;
document.body.dataset.seen = JSON.stringify(seen);
</script>"##;

fn read_in_chromium(out: &Out) -> Json {
    let page = out.path("read.html");
    fs::write(&page, out.text("report.html") + READER).unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--dump-dom"]);
    // Chromium refuses to start as root with its sandbox on.
    if rustix::process::geteuid().is_root() {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--user-data-dir={}", out.path("profile").display())).arg(page);
    let dom =
        String::from_utf8(chromium.output().expect("chromium is not on PATH").stdout).unwrap();
    let seen = dom
        .split("<body data-seen=\"")
        .nth(1)
        .unwrap_or_else(|| panic!("the page's script failed:\n{dom}"));
    serde_json::from_str(&html_escape::decode_html_entities(seen.split('"').next().unwrap()))
        .unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn the_report_sorts_filters_and_keeps_text_literal() {
    let rows = [
        seeded(
            json!({"label": "plain", "policy": "fifo", "network.node_gbps": 2.5}),
            &[100.0, 9.0],
        ),
        seeded(
            json!({"label": LABEL, "policy": "srtf", "workload.trace": TRACE, "network.node_gbps": "unlimited"}),
            &[30.0, 70.0],
        ),
    ];
    let runs = table(&["seed"], &rows.concat());
    let out = Out::of(&runs, "");
    let seen = read_in_chromium(&out);

    assert_eq!(seen["labels"], json!(["plain", LABEL]));
    assert_eq!(seen["means"], json!(["54.50 [0.00, 239994280.61]", "50.00 [0.23, 10883.39]"]));
    assert_eq!(seen["rising"], json!(["9.000", "30.00", "70.00", "100.0"]));
    assert_eq!(seen["falling"], json!(["100.0", "70.00", "30.00", "9.000"]));
    assert_eq!(seen["compared"], json!(["9.000"]));
    assert_eq!(seen["limits"], json!(["2.5", "2.5", "unlimited", "unlimited"]));
    assert_eq!(seen["limited"], json!([["70.00", "30.00"], ["70.00", "30.00"]]));
    assert_eq!(seen["searched"], json!(["70.00", "30.00"]));
    assert_eq!((&seen["foreign"], &seen["title"]), (&json!(0), &json!("test · gpusweep")));
    assert!(seen["is_open"] == true && seen["figure_width"].as_f64().unwrap() > 300.0);

    assert_eq!(seen["hash"], hash(&runs, 3));
    let script = format!("gpusweep() {{ cat \"$2\"; }}; {}", seen["command"].as_str().unwrap());
    let shell =
        Command::new("sh").args(["-c", &script]).current_dir(out.path("")).output().unwrap();
    let spec: Json = toml::from_slice(&shell.stdout).unwrap();
    assert_eq!(
        spec["base"],
        json!({"policy": "srtf", "seed": 2, "workload": {"trace": TRACE}, "network": {"node_gbps": "unlimited"}})
    );
    assert_eq!(toml::from_str::<Json>(seen["config"].as_str().unwrap()).unwrap(), spec["base"]);
}
