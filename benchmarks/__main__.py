import argparse
import platform
import warnings
from importlib.metadata import version
from pathlib import Path

from benchmarks import accuracy, scale, speed, tasks

PARTS = {
    part.__name__: part
    for part in (accuracy.entities, accuracy.small, tasks.tasks, speed.speed, scale.data, scale.labels)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measure spanloom beside its peers.")
    parser.add_argument("corpora", type=Path, help="the folder of corpora; docs/benchmarks.md lists them")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("spanloom", "torch", "onnxruntime", "numba"))
    print(f"{libraries}, Python {platform.python_version()}, {platform.machine()}")
    for name in arguments.only:
        print(f"\n# {name}", flush=True)
        for line in PARTS[name](arguments.corpora):
            print(line, flush=True)
