"""The routes of a Label Studio ML backend. They use the first model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from statistics import fmean
from typing import Any
from xml.etree import ElementTree

from fastapi import FastAPI
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from spanloom.errors import some
from spanloom.server.schemas import Answer, Problem, problems
from spanloom.server.service import Service
from spanloom.text.doc import Doc

_MOST_CONTROLS = 20
_EXAMPLE = """<View>
  <Labels name="label" toName="text"><Label value="PER"/></Labels>
  <Text name="text" value="$text"/>
</View>"""


class Setup(BaseModel):
    config: str = Field(alias="schema", examples=[_EXAMPLE])


class Task(BaseModel):
    data: dict[str, Any]


class Predict(BaseModel):
    tasks: list[Task]
    label_config: str = Field(examples=[_EXAMPLE])


@dataclass(frozen=True)
class Control:
    """A <Labels> tag, and the <Text> that it labels."""

    name: str
    target: str
    key: str  # of the text in a task's data
    labels: Mapping[str, str]  # from the model's, in lower case, to the project's

    def text(self, task: Task) -> str:
        """A text file's lines are imported under a key of their own."""
        value: Any = task.data.get(self.key, task.data.get("$undefined$"))
        if value is None:
            value = task.data
            for part in re.findall(r"[^][.]+", self.key):
                value = (
                    dict(zip(map(str, count()), value, strict=False)) if isinstance(value, list) else value
                )
                value = value.get(part) if isinstance(value, dict) else None
        return value if isinstance(value, str) else ""

    def regions(self, doc: Doc, min_score: float) -> Iterator[dict[str, Any]]:
        for span in doc.spans:
            if (label := self.labels.get(span.label.lower())) and (span.score or 0) >= min_score:
                value = {"start": span.start, "end": span.end, "text": span.text, "labels": [label]}
                names = {"from_name": self.name, "to_name": self.target, "type": "labels"}
                yield names | {"value": value, "score": span.score}


def add_routes(app: FastAPI, service: Service) -> None:
    shared: dict[str, Any] = {"tags": ["Label Studio"], "responses": problems(400, 401, 413, 422, 429)}
    shared["responses"][409] = {
        "model": Problem,
        "description": "The labelling config does not suit the model.",
    }

    @app.post("/setup", **shared)
    async def setup(request: Setup) -> dict[str, str]:
        """Check that the project has labels for what the model finds."""
        model = service.model()
        controls(request.config, model.tagger.labels)
        return {"model_version": model.version}

    @app.post("/predict", response_model=dict[str, list[dict[str, Any]]], **shared)
    async def predict(request: Predict) -> Answer:
        """One result for each task, in order."""
        model = service.model()
        found: list[list[dict[str, Any]]] = [[] for _ in request.tasks]
        for control in controls(request.label_config, model.tagger.labels):
            # Label Studio sends all the tasks that were asked for at once, and does not try again.
            docs = await service.tag(model, [control.text(task) for task in request.tasks], limited=False)
            for regions, doc in zip(found, docs, strict=True):
                regions += control.regions(doc, service.min_score)
        return Answer({"results": [_prediction(regions, model.version) for regions in found]})

    @app.post("/webhook", status_code=201, tags=["Label Studio"], responses=problems(401, 413))
    async def webhook() -> dict[str, str]:
        """Any event is accepted. Nothing is trained."""
        return {"status": "ok"}


def controls(config: str, known: Sequence[str]) -> list[Control]:
    """Those that have a label of the model: by its value in any case, or among its `predicted_values`."""
    if "<!DOCTYPE" in config or "<!ENTITY" in config:
        raise HTTPException(409, "the labelling config must not declare a document type.")
    try:
        root = ElementTree.fromstring(config.strip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise HTTPException(409, f"the labelling config is not valid XML: {error}.") from None
    texts = {text.get("name"): text for text in root.iter("Text") if _holds_a_field(text)}
    found = []
    for tag in root.iter("Labels"):
        labels = {
            name.strip().lower(): label.get("alias") or label.get("value", "")
            for label in tag.iter("Label")
            for name in (label.get("value", ""), *label.get("predicted_values", "").split(","))
        }
        if (target := tag.get("toName", "")) in texts and any(label.lower() in labels for label in known):
            found.append(
                Control(tag.get("name", ""), target, texts[target].get("value", "").lstrip("$"), labels)
            )
    if not 0 < len(found) <= _MOST_CONTROLS:
        raise HTTPException(
            409,
            f"the labelling config needs from 1 to {_MOST_CONTROLS} <Labels> for a <Text> of one $field, "
            f"with some of the model's labels: {some(known, 30)}.",
        )
    return found


def _holds_a_field(text: ElementTree.Element) -> bool:
    """As opposed to an address, or fields among other words."""
    return text.get("valueType") != "url" and bool(re.fullmatch(r"\$[^$\s]+", text.get("value", "")))


def _prediction(regions: Sequence[dict[str, Any]], version: str) -> dict[str, Any]:
    result = [{"id": f"r{number}"} | region for number, region in enumerate(regions, 1)]
    score = fmean(region["score"] for region in regions) if regions else 0.0
    return {"result": result, "score": score, "model_version": version}
