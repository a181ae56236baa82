// SPDX-License-Identifier: MIT
//! gimli's side of the DWARF microbenchmarks; see ../main.c, which it mirrors.

mod expressions;
mod frames;
mod sections;

use gimli::{EndianSlice, LittleEndian};
use std::hint::black_box;
use std::time::Instant;

type Slice = EndianSlice<'static, LittleEndian>;

#[inline(always)]
fn fold(sum: u64, item: u64) -> u64 {
    sum.rotate_left(1).wrapping_add(item)
}

struct Bench {
    folder: String,
    seconds: f64,
    only: Option<String>,
}

impl Bench {
    fn section(&self, name: &str) -> Slice {
        let bytes = match std::fs::read(format!("{}/{name}", self.folder)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => vec![],
            result => result.expect(name),
        };
        EndianSlice::new(bytes.leak(), LittleEndian)
    }

    fn run(&self, name: &str, job: &mut dyn FnMut() -> u64) {
        if self.only.as_ref().is_some_and(|only| only != name) {
            return;
        }
        let job = black_box(job);
        let checksum = job();
        let (mut runs, mut best, mut spent) = (1, f64::INFINITY, 0.0);
        while spent < self.seconds || best.is_infinite() {
            let start = Instant::now();
            for _ in 0..runs {
                assert!(job() == checksum);
            }
            let took = start.elapsed().as_secs_f64();
            spent += took;
            if took < 2e-4 {
                runs *= 2;
            } else {
                best = best.min(took / f64::from(runs));
            }
        }
        println!("{name} {checksum:016x} {:.2}", best * 1e9);
    }
}

fn main() {
    let mut args = std::env::args().skip(1);
    let usage = "usage: gimli-micro FOLDER SECONDS [JOB]";
    let bench = Bench {
        folder: args.next().expect(usage),
        seconds: args.next().and_then(|text| text.parse().ok()).expect(usage),
        only: args.next(),
    };
    let found = sections::run(&bench);
    expressions::run(&bench, "info", &found.in_entries);
    expressions::run(&bench, "loc", &found.in_lists);
    frames::run(&bench);
}
