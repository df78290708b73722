"""Labelling raw text with no trained model: by word lists and rules, or by a language model."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from spanloom.corpus.annotate.llm.address import Address
from spanloom.corpus.annotate.llm.examples import choose_examples
from spanloom.corpus.annotate.llm.labels import Labels, read_labels
from spanloom.corpus.annotate.llm.prompt import Prompt
from spanloom.corpus.annotate.llm.tally import Tally
from spanloom.corpus.annotate.matching import matched
from spanloom.corpus.annotate.sample import balanced_sample
from spanloom.errors import SpanloomError, quote, require_extra
from spanloom.files import PathLike
from spanloom.formats.inputs import Data, as_docs, docs_of
from spanloom.formats.resources.word_lists import WordLists
from spanloom.guard import collecting_inputs, having_read
from spanloom.text.doc import Doc
from spanloom.text.taxonomy import Taxonomy

MAX_CONCURRENCY, MIN_WINDOW = 256, 20


def annotate(
    texts: Iterable[str | Doc],
    dictionary: WordLists | None = None,
    *,
    rules: PathLike | None = None,
    block: WordLists | None = None,
    common: PathLike | Iterable[str | os.PathLike[str]] | None = None,
    trust: Iterable[str] = (),
    taxonomy: PathLike | Taxonomy | None = None,
    sample: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    llm: str | None = None,
    llm_model: str | None = None,
    labels: Labels | None = None,
    examples: Data | None = None,
    llm_concurrency: int = 4,
    llm_window: int = 500,
    llm_options: Mapping[str, Any] | None = None,
    llm_retry: bool = False,
    progress: Callable[[Tally], None] | None = None,
) -> Iterator[Doc]:
    """Label raw text lazily, by matching word lists and rules, or by asking a language model.

    Matched records cover no label, since lists miss names, and doubtful matches become candidates. A language
    model's records cover `labels`, unless it gave no answer. They name it in
    `meta["spanloom"]["labelled_by"]`.

    Args:
        texts: Strings or `Doc`s.
        dictionary, rules, block: Word lists by label, a rules file, and strings that are never a span.
        common: Ordinary words, or files of them. Their matches are doubtful.
        trust: Labels whose entries are not doubted for being short or for holding everyday words.
        taxonomy: Each domain's labels, or a file of them. Matches of different domains may overlap.
        sample: Draw this many records for a person to correct. They cover every label, and every match is a
            span. A language model sees only the texts that are drawn.
        seed: For the sample, and for the choice among many examples.
        encoding: Of the word lists, or of the file of labels.
        llm, llm_model: The URL of a server that speaks the OpenAI chat protocol, and its model's name. Any
            key comes from the variable SPANLOOM_LLM_API_KEY.
        labels: The labels to ask for: a list, a mapping to their descriptions, or a file.
        examples: Labelled `Doc`s or files, to show in each request.
        llm_concurrency: How many requests may be under way at once.
        llm_window: The most characters to label in one request.
        llm_options: Further fields of each request, such as `{"max_tokens": 2000}`. `None` leaves one out.
        llm_retry: Ask again where the cached reply was a refusal, was cut short or was of no use.
        progress: Called with the counts of records and tokens, as replies come.

    Example:
        >>> list(spanloom.annotate(["岑望舒在青崖镇"], {"LOC": ["青崖镇"]}))
        >>> list(spanloom.annotate(texts, llm="http://localhost:8080", llm_model="qwen", labels=["LOC"]))
    """
    if sample is not None and sample < 1:
        raise SpanloomError(f"--sample must be 1 or more, not {sample}.")
    matching = dictionary, rules, block, common, trust, taxonomy
    if llm is None:
        if llm_model or labels or examples or llm_options or llm_retry:
            raise SpanloomError(
                "the language model's address is missing, and has no default. Give --llm URL."
            )
        return matched(texts, *matching, sample=sample, seed=seed, encoding=encoding)

    if any(matching):
        raise SpanloomError(
            "--llm does not go with word lists or rules. Annotate with each, and train on both."
        )
    if not llm_model or not labels:
        raise SpanloomError("--llm needs --llm-model NAME, and --labels A,B,... or a file of labels.")
    if not 1 <= llm_concurrency <= MAX_CONCURRENCY:
        raise SpanloomError(f"--llm-concurrency must be from 1 to {MAX_CONCURRENCY}, not {llm_concurrency}.")
    if llm_window < MIN_WINDOW:
        raise SpanloomError(f"--llm-window must be {MIN_WINDOW} or more, not {llm_window}.")
    if not isinstance(options := llm_options or {}, Mapping):
        raise SpanloomError(
            f'--llm-options takes an object such as {{"max_tokens": 2000}}, not {quote(options)}.'
        )
    if fixed := sorted(options.keys() & {"model", "messages", "stream"}):
        raise SpanloomError(f"--llm-options cannot set {fixed[0]}. Leave it out.")
    address = Address.of(llm)
    require_extra("llm", "--llm", "openai")
    from spanloom.corpus.annotate.llm.draft import Drafter  # imports openai

    with collecting_inputs() as inputs:
        described = read_labels(labels, encoding)
        shown = (
            [] if examples is None else choose_examples(docs_of(examples, {}), described, llm_window, seed)
        )
    docs = as_docs(texts)
    if sample is not None:
        docs = balanced_sample((replace(doc, spans=()) for doc in docs), sample, seed)
    prompt = Prompt(described, shown)
    drafter = Drafter(address, llm_model, prompt, options, llm_concurrency, llm_window, llm_retry, progress)
    return having_read(inputs, drafter(docs))
