// SPDX-License-Identifier: MIT
//! Generates Markdown documents and renders them as HTML. Usage: markdown SEED DOCUMENTS
use pulldown_cmark::{html, Options, Parser};

const RENDERINGS: usize = 4; // Of each document, so that generating it is a small part.

struct Writer {
    state: u64,
    text: String,
}

impl Writer {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005);
        self.state = self.state.wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn word(&mut self) {
        for _ in 0..2 + self.below(7) {
            let common = 1 + self.below(26);
            let letter = b"etaoinshrdlcumwfgypbvkjxqz"[self.below(common)];
            self.text.push(letter as char);
        }
    }

    /// Writes the pattern, with a word for each `W` and a phrase for each `P`.
    fn fill(&mut self, pattern: &str) {
        for mark in pattern.chars() {
            match mark {
                'W' => self.word(),
                'P' => self.phrase(),
                _ => self.text.push(mark),
            }
        }
    }

    fn phrase(&mut self) {
        const MARKED: [&str; 14] = [
            "*W W*",
            "**W**",
            "_W **W** W_",
            "~~W~~",
            "`W(W)`",
            "[W](/W/W \"W\")",
            "[W][ref]",
            "![W](W.png)",
            "<b>W</b>",
            "W &amp; W",
            "\\*W",
            "\"W\" -- W's",
            "W[^note]",
            "W < W",
        ];
        for _ in 0..1 + self.below(10) {
            let choice = self.below(5 * MARKED.len());
            self.fill(MARKED.get(choice).unwrap_or(&"W"));
            self.text.push(' ');
        }
        self.word();
    }

    fn document(&mut self) {
        const BLOCKS: [&str; 10] = [
            "P.\nP, P.\n",
            "P.\n",
            "P;\nP\nP.\n",
            "## P\n",
            "W W\n---\n",
            "- P\n- P\n  1. P\n  2. P\n- [x] P\n",
            "> P\n> > P\n",
            "```W\nW = W(W);\n  W < W && W\n```\n",
            "| W | W | W |\n| :-- | --- | --: |\n| P | W | W |\n| W | P | W |\n",
            "<div>\nW W\n</div>\n",
        ];
        self.text.clear();
        for _ in 0..60 {
            let choice = self.below(BLOCKS.len());
            self.fill(BLOCKS[choice]);
            self.text.push('\n');
        }
        self.fill("[ref]: /W\n\n[^note]: P\n");
    }
}

fn main() {
    let numbers: Vec<u64> = std::env::args().skip(1).flat_map(|a| a.parse()).collect();
    let [seed, documents] = numbers[..] else {
        eprintln!("usage: markdown SEED DOCUMENTS");
        std::process::exit(2);
    };
    let extended = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS;
    let dialects: [Options; RENDERINGS] = [
        Options::empty(),
        Options::ENABLE_TABLES,
        extended,
        extended | Options::ENABLE_SMART_PUNCTUATION,
    ];
    let mut writer = Writer {
        state: seed,
        text: String::new(),
    };
    let (mut page, mut checksum) = (String::new(), 0u32);
    for _ in 0..documents {
        writer.document();
        for dialect in dialects {
            page.clear();
            html::push_html(&mut page, Parser::new_ext(&writer.text, dialect));
            for byte in page.bytes().step_by(64) {
                checksum = checksum.wrapping_mul(31).wrapping_add(byte.into());
            }
        }
    }
    println!("{checksum:08x}");
}
