// SPDX-License-Identifier: MIT
//! Counts CPU samples by thread name with jfrs. Usage: jfrs-driver FILE
use jfrs::reader::JfrReader;
use std::collections::{BTreeMap, HashMap};

fn main() {
    let path = std::env::args().nth(1).expect("usage: jfrs-driver FILE");
    let mut reader = JfrReader::new(std::fs::File::open(path).expect("cannot open it"));
    let mut totals = BTreeMap::<String, u64>::new();
    for chunk in reader.chunks() {
        let (mut events, chunk) = chunk.expect("a chunk is damaged");
        let mut counts = HashMap::<String, u64>::new();
        for event in events.events(&chunk).flatten() {
            if event.class.name() != "jdk.ExecutionSample" {
                continue;
            }
            let thread = event.value().get_field("sampledThread");
            let name = thread.and_then(|thread| thread.get_field("osName"));
            let name = name.and_then(|name| <&str>::try_from(name.value).ok());
            let name = name.unwrap_or("");
            match counts.get_mut(name) {
                Some(count) => *count += 1,
                None => drop(counts.insert(name.to_owned(), 1)),
            }
        }
        for (name, count) in counts {
            *totals.entry(name).or_default() += count;
        }
    }
    for (name, count) in totals {
        println!("{name} {count}");
    }
}
