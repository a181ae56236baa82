// SPDX-License-Identifier: MIT
//! Converts TOML documents, with form feeds between them, to JSON and back.
//! Usage: manifests FILE ROUNDS
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, rounds] = &arguments[..] else {
        return Err("usage: manifests FILE ROUNDS".into());
    };
    let documents = std::fs::read_to_string(path)?;
    let mut checksum = 0u32;
    for _ in 0..rounds.parse::<u32>()? {
        for (serial, document) in documents.split('\x0c').enumerate() {
            let table: toml::Table = document.parse()?;
            let text = match serial % 3 {
                0 => serde_json::to_string_pretty(&table)?,
                1 => toml::to_string(&table)?,
                _ => {
                    let json = serde_json::to_string(&table)?;
                    toml::to_string_pretty(&serde_json::from_str::<toml::Table>(&json)?)?
                }
            };
            for byte in text.bytes().step_by(64) {
                checksum = checksum.wrapping_mul(31).wrapping_add(byte.into());
            }
        }
    }
    println!("{checksum:08x}");
    Ok(())
}
