import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "crates/hedgerow/src"


def test_a_module_uses_only_those_above_it_on_the_architecture_page():
    table = (ROOT / "docs/architecture.md").read_text().split("| Module |")[1].split("\n\n")[0]
    rows = [re.findall(r"\w+", line.split("|")[1]) for line in table.splitlines()[2:]]
    level = {module: at for at, modules in enumerate(rows) for module in modules}
    for module, names in re.findall(r"pub use (\w+)::([^;]+);", (SOURCE / "lib.rs").read_text()):
        level |= dict.fromkeys(re.findall(r"\w+", names), level.get(module, 0))

    upward = set()
    for path in set(SOURCE.rglob("*.rs")) - {SOURCE / "loss/laws.rs"}:
        code = re.sub(r"//.*", "", path.read_text().split("#[cfg(test)]\nmod tests")[0])
        own = level.get(Path(path.relative_to(SOURCE).parts[0]).stem, len(rows))
        used = re.findall(r"\w+", " ".join(re.findall(r"crate::(\w+|\{[^}]+)", code)))
        upward |= {(path.relative_to(SOURCE).as_posix(), name) for name in used if level.get(name, 0) > own}
    assert upward == {("params/mod.rs", "LossName"), ("params/mod.rs", "Metric")}
