"""Random harm to a file's bytes."""

import re

WORDS = [
    b"null",
    b"[]",
    b"{}",
    b'"x"',
    b"-1",
    b"0",
    b"1e999",
    b"NaN",
    b"true",
    b"9" * 400,
    b"",
    b"[[1]]",
    b"0.5",
    b"\xff",
]


def damaged(content, rng):
    start = rng.randrange(min(len(content), rng.choice([200, 10**9])))
    word = rng.choice([*re.finditer(rb'"[^"]*"|[\w.-]+|\[[^][]*\]|\{[^{}]*\}', content[:2000])])
    replaced = content[: word.start()] + rng.choice(WORDS) + content[word.end() :]
    return rng.choice(
        [
            content[:start],
            content[:start] + rng.randbytes(2) + content[start + 2 :],
            content[:start] + content[start + rng.randrange(1, 20) :],
            content[:start] + content[start // 2 :],
            rng.choice(WORDS),
            *[replaced] * 3,
        ]
    )
