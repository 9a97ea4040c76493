//! Made-up details of runs, and ways to read a figure back.

use std::collections::BTreeMap;

use gpusweep_analysis::{
    BreakdownRow, Details, JobRow, RunHash, RunTable, Schedule, Stay, TimelineRow, Window,
};

use crate::fixture::Out;

pub const FIRST_COLOR: &str = "#0072b2";
pub const SECOND_COLOR: &str = "#e69f00";

/// Every run has the same details.
#[derive(Default)]
pub struct Made {
    /// The runs whose jobs were asked for.
    pub asked: Vec<String>,
}

impl Details for Made {
    /// Three measured jobs take 10, 100 and 1000 seconds, of which they wait 0, 0 and 900.
    fn jobs(&mut self, run: &RunHash, each: &mut dyn FnMut(JobRow<'_>)) -> Result<(), String> {
        self.asked.push(blake3::Hash::from(*run).to_string());
        for (end_s, wait_s, measured) in
            [(100.0, 0.0, true), (10.0, 0.0, true), (1000.0, 900.0, true), (5.0, 1.0, false)]
        {
            let (wait_s, duration_s) = (Some(wait_s), Some(end_s - wait_s));
            each(JobRow { end_s, wait_s, duration_s, measured, gpus: 1, ..JobRow::default() });
        }
        Ok(())
    }

    /// A sample a minute from 1000 s, with one more busy GPU in each.
    fn timeline(&mut self, _: &RunHash) -> Result<Vec<TimelineRow>, String> {
        let sample = |busy_gpus| {
            let time_s = 1000.0 + 60.0 * f64::from(busy_gpus);
            TimelineRow { time_s, busy_gpus, ..TimelineRow::default() }
        };
        Ok((0..400).map(sample).collect())
    }

    /// Queue `20` waits as many seconds as the first byte of the run's hash, and queue `5` 1000 more.
    fn breakdowns(
        &mut self,
        run: &RunHash,
        each: &mut dyn FnMut(BreakdownRow<'_>),
    ) -> Result<(), String> {
        for (by, group, more) in
            [("queue", "20", 0.0), ("queue", "5", 1000.0), ("user", "ann", 7.0)]
        {
            each(BreakdownRow { by, group, metric: "wait_s", value: f64::from(run[0]) + more });
        }
        Ok(())
    }

    /// `b` shares a GPU of `a`.
    fn schedule(&mut self, _: &RunHash, _: Window) -> Result<Schedule, String> {
        let stay = |id: &str, gpus: &[u32], start_s| Stay {
            job_id: id.into(),
            gpus: gpus.into(),
            start_s,
            end_s: 100.0,
            is_preempted: false,
        };
        let stays = vec![stay("a", &[1, 2], 0.0), stay("b", &[1], 50.0)];
        Ok(Schedule { until_s: 100.0, gpus_per_node: 2, stays, ..Schedule::default() })
    }
}

pub fn figure(runs: &RunTable, keys: &str) -> Out {
    Out::of(runs, &format!("[[figure]]\n{keys}"))
}

pub fn svg(runs: &RunTable, keys: &str) -> String {
    figure(runs, keys).text("figures/figure-1.svg")
}

/// The named columns of the first figure's numbers, joined by spaces, for each row.
pub fn numbers(out: &Out, columns: &[&str]) -> Vec<String> {
    let csv = out.text("figures/figure-1.csv");
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let rows = reader.deserialize::<BTreeMap<String, String>>().map(Result::unwrap);
    rows.map(|row| columns.iter().map(|&name| &*row[name]).collect::<Vec<_>>().join(" ")).collect()
}

pub fn labels(svg: &str) -> Vec<&str> {
    svg.split("<text ").skip(1).map(|text| text.split(['>', '<']).nth(1).unwrap()).collect()
}

/// The first attribute of this name in `text`.
pub fn attribute<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.split_once(&format!(" {name}=\""))?.1.split('"').next()
}

/// What each group of this class holds.
pub fn groups<'a>(svg: &'a str, class: &str) -> Vec<&'a str> {
    let each = svg.split("<g class=\"").skip(1).map(|group| group.split_once('"').unwrap());
    let of_class = each.filter(|(classes, _)| classes.split(' ').any(|own| own == class));
    of_class.map(|(_, group)| group.split("</g>").next().unwrap()).collect()
}

/// The y coordinates along each line of this colour.
pub fn lines(svg: &str, color: &str) -> Vec<Vec<f64>> {
    let ys = |line: &str| {
        let path = attribute(line, "points").or(attribute(line, "d")).unwrap();
        let numbers = path.split([' ', ',', 'M', 'L']).filter_map(|word| word.parse().ok());
        numbers.skip(1).step_by(2).collect()
    };
    groups(svg, "line").into_iter().filter(|line| line.contains(color)).map(ys).collect()
}
