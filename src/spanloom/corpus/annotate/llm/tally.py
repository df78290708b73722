"""How far a draft has got, what it has cost, and what was dropped."""

from collections import Counter
from dataclasses import dataclass, field

from spanloom.errors import count, warn


@dataclass
class Tally:
    """What `annotate` gives to its `progress` as a language model's replies come.

    Example:
        >>> docs = spanloom.annotate(texts, llm=url, llm_model="qwen", labels=["PER"], progress=print)
    """

    records: int = 0  # finished
    replies: int = 0
    cached: int = 0  # of the replies. Their tokens are not counted.
    prompt_tokens: int = 0
    reply_tokens: int = 0
    invented: int = 0  # mentions that were dropped for not being in the text
    unknown_labels: int = 0  # and for their label
    unlabelled: Counter[str] = field(default_factory=Counter)  # records, in whole or part, by the reason
    last_error: str = ""  # of the server

    def __str__(self) -> str:
        tokens = f"{self.prompt_tokens:,} tokens in, {self.reply_tokens:,} out"
        return f"{tokens}; {self.cached:,} of {self.replies:,} replies from the cache"

    def warn(self) -> None:
        if self.invented or self.unknown_labels:
            warn(
                f"dropped {count(self.invented, 'invented mention')}, which the texts do not hold, and "
                f"{self.unknown_labels:,} with an unknown label."
            )
        if not self.unlabelled:
            return
        reasons = ", ".join(f"{number:,} {reason}" for reason, number in self.unlabelled.most_common())
        advice = [f"The last error was: {self.last_error}."] if self.last_error else []
        if self.unlabelled["cut short"]:
            advice.append("For shorter replies lower --llm-window, or raise the server's limit on tokens.")
        warn(
            f"left {count(self.unlabelled.total(), 'record')} unlabelled, in whole or part: {reasons}. "
            + " ".join([*advice, "To ask again for those alone, run the same command with --llm-retry."])
        )
