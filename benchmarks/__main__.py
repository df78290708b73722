import argparse
import platform
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

from benchmarks import (
    accuracy,
    adapting,
    auditing,
    bert,
    distant,
    distilling,
    drafting,
    drifting,
    gpu,
    labelling,
    ladder,
    nested,
    parts,
    production,
    reading,
    ready,
    scale,
    selecting,
    service,
    speed,
    tasks,
    values,
)
from benchmarks.runs import Folders

PARTS = {
    part.__name__: part
    for part in (
        accuracy.entities,
        accuracy.small,
        tasks.tasks,
        ready.ready,
        ready.masking,
        ready.starters,
        values.dates,
        ladder.ladder,
        parts.parts,
        nested.nested,
        nested.typing,
        distant.distant,
        drafting.drafting,
        labelling.label_simulated,
        bert.bert,
        bert.bert_small,
        bert.bert_presets,
        adapting.adapting,
        adapting.pretraining,
        distilling.distilling,
        distilling.bert_speed,
        auditing.auditing,
        selecting.selecting,
        drifting.drifting,
        gpu.gpu,
        speed.speed,
        production.production,
        production.rivals,
        production.batch,
        labelling.label_latency,
        labelling.label_million,
        labelling.label_delay,
        labelling.label_kills,
        service.service,
        service.fairness,
        service.soak,
        drifting.streaming,
        ladder.costs,
        ladder.dictionary,
        scale.data,
        reading.reading,
        scale.labels,
        scale.domains,
        scale.matching,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measure spanloom beside its peers.")
    parser.add_argument("corpora", type=Path, help="the folder of corpora; docs/benchmarks.md lists them")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path, help="a folder for finished runs, which a restart skips")
    parser.add_argument("--device", default="cpu", help="for the parts that compare ways of training")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("spanloom", "torch", "onnxruntime", "numba"))
    print(f"{libraries}, Python {platform.python_version()}, {platform.machine()}")
    with tempfile.TemporaryDirectory() as scratch:
        folders = Folders(arguments.corpora, arguments.keep or Path(scratch), arguments.device)
        folders.work.mkdir(parents=True, exist_ok=True)
        for name in arguments.only:
            print(f"\n# {name}", flush=True)
            for line in PARTS[name](folders):
                print(line, flush=True)
