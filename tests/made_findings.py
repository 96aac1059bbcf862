"""Finding folders made up for the commands that show them."""

import json
import shutil
from pathlib import Path

MODEL = Path(__file__).parents[1] / "crashes/divergence-subset-strided-sub-tile-4bf50568"
HOSTILE = (
    "x`` @octocat #1 \\| | <img src=http://127.0.0.1:1/x onerror=document.title=1></pre></svg></details>\n"
    "```\n@octocat\r````\r\n~~~\n<script>document.title=1</script>\x1b[2J\ud800 \"'><a href=//127.0.0.1:1>\n"
)
RACE = {
    "steps": [
        {"pipe": "MTE2", "text": "TLOAD"},
        {"pipe": "ALL", "text": "pipe_barrier"},
        {"pipe": "V", "text": "TABS"},
        {"pipe": "MTE3", "text": "TSTORE"},
    ],
    "marked": [2, 3],
    "where": "vec bytes 0 to 64",
    "missing": "a flag from V to MTE3",
}


def make_finding(crashes, name, repro=None, **fields):
    folder = shutil.copytree(MODEL, crashes / name)
    record = json.loads((folder / "finding.json").read_text())
    # As format 1, it gets its id from its signature and its flags from its reproducer.
    record = {key: record[key] for key in record.keys() - {"id", "flags", "cause", "line", "site"}}
    record |= {"format": 1, "signature": f"divergence [{name}]", "heat_map": None} | fields
    (folder / "finding.json").write_text(json.dumps(record))
    if repro:
        (folder / "repro.pto").write_text(repro, errors="replace")
    return folder


def make_hostile_finding(crashes, name, text=HOSTILE, **more):
    texts = dict.fromkeys(("signature", "key", "summary", "expected", "actual", "compiler"), text)
    mismatch = dict.fromkeys(("argument", "dtype", "expected", "got"), text)
    mismatch |= {"index": 0, "wrong": 1, "max_diff": None, "is_stray": False, "others": [text]}
    race = {
        "steps": [{"pipe": text, "text": text, "core": text}],
        "marked": [0],
        "where": text,
        "missing": text,
    }
    spot = {"op": text, "ir_line": 1, "ir": text, "line": 2, "cpp": text}
    texts |= dict.fromkeys(("pass", "commit", "cause", "ruling"), text) | {"frames": [text] * 3}
    texts["site"] = {"manner": "overwritten", "spots": [spot, spot], "facts": [text]}
    lists = {"options": ["--inject", text, f"--pto-level={text}"], "neighbours": [text] * 30}
    return make_finding(crashes, name, text, **texts | lists | more, mismatch=mismatch, race=race)
