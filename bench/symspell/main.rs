//! Times SymSpell's lookup of every match within a radius.
//!
//! Usage: symspell-timer ITEMS QUERIES RADIUS PREFIX_LENGTH
//!
//! Prints the median microseconds per query, and then a line of tab-separated matches per query.
use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{env, fs};

use symspell_rs::{SymSpell, Verbosity};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [items, queries, radius, prefix_length] = arguments.as_slice() else {
        return Err("expected the arguments ITEMS QUERIES RADIUS PREFIX_LENGTH".into());
    };
    let radius = radius.parse()?;
    let mut index = SymSpell::new(radius, None, prefix_length.parse()?, 1);
    for item in fs::read_to_string(items)?.lines() {
        index.create_dictionary_entry(item, 1);
    }
    let queries = fs::read_to_string(queries)?;
    let queries: Vec<&str> = queries.lines().collect();
    let find_matches = |query| index.lookup(query, Verbosity::All, radius, &None, None, false);

    let mut durations = Vec::new();
    let first_start = Instant::now();
    while durations.len() < 5 || first_start.elapsed() < Duration::from_secs(1) {
        let start = Instant::now();
        for query in &queries {
            black_box(find_matches(query));
        }
        durations.push(start.elapsed());
    }
    durations.sort();
    let median_seconds = durations[durations.len() / 2].as_secs_f64();
    println!("{}", 1e6 * median_seconds / queries.len() as f64);
    for query in &queries {
        let terms: Vec<String> = find_matches(query)
            .into_iter()
            .map(|hit| hit.term)
            .collect();
        println!("{}", terms.join("\t"));
    }
    Ok(())
}
