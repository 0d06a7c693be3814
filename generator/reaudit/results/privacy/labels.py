"""The labels that could name a person, and what stands in their place."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from reaudit.results.privacy import WITHHELD

_TOKEN = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_JOIN = " / "
# Until all stand-ins are known, each is a number between two private-use characters.
_MARK = "\ue000{}\ue001"
_MARKED = re.compile(_MARK.format(r"(\d+)"))


def is_number(label: str) -> bool:
    return bool(_NUMBER.fullmatch(label))


def parts_of(label: str) -> list[str]:
    """A label of several columns, such as "north / 7", has a part from each."""
    return label.split(_JOIN)


class Secrets:
    """Sample and subject `ids`, and the rare `levels`, less the names that are `public`."""

    def __init__(self, ids: Iterable[str], levels: Iterable[str], public: Collection[str]) -> None:
        self.public = public
        self.ids = {label for label in ids if label not in public}
        self.labels = self.ids.union(label for label in levels if label not in public)
        self._marked: dict[str, int] = {}

    def __contains__(self, label: str) -> bool:
        """Numbers also name folds and settings, so the caller decides about those."""
        if label in self.labels or label in self.public:
            return label in self.labels and not is_number(label)
        return any(part in self.labels and not is_number(part) for part in parts_of(label))

    @property
    def found(self) -> int:
        return len(self._marked)

    def mark(self, label: str) -> str:
        return _MARK.format(self._marked.setdefault(label, len(self._marked)))

    def masked(self, text: str, *, numbers: bool = False) -> str:
        """The text with a mark for each secret in it. `numbers` includes ids of three or more digits."""
        if text in self.public:
            return text
        if text in self:
            return self.mark(text)
        pieces, done = [], 0
        for token in _TOKEN.finditer(text):
            for offset, label in self._by_first_token.get(token[0], ()):
                start = token.start() - offset
                if start >= done and self._stands_at(text, start, label, numbers):
                    pieces += [text[done:start], self.mark(label)]
                    done = start + len(label)
                    break
        return "".join([*pieces, text[done:]])

    def numbered(self, text: str) -> str:
        """Turn marks into "withheld-1" and so on, once everything has been masked."""
        return _MARKED.sub(lambda mark: f"{WITHHELD}-{self._numbers[int(mark[1])]}", text)

    @cached_property
    def _numbers(self) -> dict[int, int]:
        """In an order that is the same in each run, but says nothing of the labels' own."""
        salt = hashlib.sha256("\n".join(sorted(self.labels)).encode()).digest()
        order = sorted(self._marked, key=lambda x: hashlib.sha256(salt + x.encode()).digest())
        return {self._marked[label]: number for number, label in enumerate(order, start=1)}

    @cached_property
    def _by_first_token(self) -> dict[str, list[tuple[int, str]]]:
        found = defaultdict(list)
        for label in sorted(self.labels, key=len, reverse=True):
            if token := _TOKEN.search(label):
                found[token[0]].append((token.start(), label))
        return found

    def _stands_at(self, text: str, start: int, label: str, numbers: bool) -> bool:
        end = start + len(label)
        before, after = text[start - 1 : start], text[end : end + 1]
        if not text.startswith(label, start) or (after.isalnum() and label[-1].isalnum()):
            return False
        if before == after == '"':
            return True
        if is_number(label):
            in_a_number = before == "." or re.match(r"[.,]\d", text[end : end + 2])
            is_id = label in self.ids and (numbers or label in self._marked)
            return is_id and len(label) > 2 and not in_a_number
        word = text[:start].rpartition(" ")[2] + label + text[end:].partition(" ")[0]
        plain_word = label.casefold() in ENGLISH_STOP_WORDS or len(label) < 2
        return not plain_word and word.strip('",.;:()') not in self.public
