"""The final answer is found in a model's reply, and freed of the formatting that the model put around it."""

import re
from collections.abc import Iterable, Iterator

from xplearn.providers.reply import after_thinking

LAYER_LIMIT = 12

_LATEX_COMMANDS = ("boxed", "fbox", "mbox", "text", "textbf", "textit", "textrm", "texttt", "mathbf", "mathrm", "ce")
_HTML_TAGS = ("answer", "final_answer", "b", "i", "strong", "em", "code")

# Each table maps an opening mark to its closing mark. A mark stands before any shorter one that it begins with.
_MARKUP = (
    {mark: mark for mark in ("***", "**", "*", "```", "``", "`", "$$", "$")}
    | {"\\(": "\\)", "\\[": "\\]"}
    | {f"\\{command}{{": "}" for command in _LATEX_COMMANDS}
    | {f"<{tag}>": f"</{tag}>" for tag in _HTML_TAGS}
)
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "„": "“", "«": "»", "「": "」", "『": "』"}
_BRACKETS = {"[": "]", "<": ">", "【": "】", "{": "}"}
_ALL_BRACKETS = _BRACKETS | {"(": ")"}
_FORMATTING = _MARKUP | {"__": "__", "_": "_"} | _QUOTES
_WRAPPERS = _FORMATTING | _BRACKETS
# Some servers leave a model's own tokens in its reply, such as GLM's <|begin_of_box|> or ChatML's <|im_end|>.
_SPECIAL_TOKEN = re.compile(r"<[|｜][\w▁ ]{1,40}[|｜]>|<(?:end_of_turn|eos|turn\|)>|</s>\s*$|\[/INST\]")
_BOX = re.compile(r"<\|begin_of_box\|>(.*?)<\|end_of_box\|>|<answer>(.*?)</answer>", re.DOTALL)
_CLOSING_STATEMENT = re.compile(r"\b[Tt]he (?:correct |final )?answer is\b:?\s*(\S.*)\Z")
_CODE_BLOCK = re.compile(r"```[\w+#-]*[ \t]*\n(.*?)\n\s*```", re.DOTALL)

_OPENING = "|".join(map(re.escape, _WRAPPERS))
# The label counts anywhere in capitals, but otherwise only at the start of a line or a sentence, since prose speaks of
# final answers too.
_LABEL = re.compile(
    rf"(?P<line>(?:^|(?<=[.!?] ))[#> ]{{0,9}}(?:[-*] )?)?(?P<opened>(?(line)(?:\\\[ |\$\$ )?)(?:{_OPENING}){{0,4}}+)"
    r"(?(line)(?i:final[ _]answer)|FINAL[ _]ANSWER)(?P<closed>[*_`}]{0,3}) ?[:：]",
    re.MULTILINE,
)
_NO_ANSWER_LINE = re.compile(r"```[a-z]*|\$\$|\\\[|")
_LIST_ELEMENT = re.compile(r"[^,;]+")
_ABBREVIATION = re.compile(r"(?:\b(?:[A-Z]|Jr|Sr|St|Inc|Ltd|Co|Corp|Ave|etc|al)|\.[A-Za-z]?)\.$")
_LATEX_SPACING_AND_ESCAPES = (
    (r"\\(?:left|right|displaystyle)\b|\\!|(?<=\d)\\,(?=\d{3})", ""),
    (r"\\[,;: ]|\\q?quad\b", " "),
    (r"\\([$%&#_])|\{(,)\}", r"\1\2"),
)
_LATEX_FRACTION = (r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2")
_LATEX_STYLE = (rf"\\(?:{'|'.join(_LATEX_COMMANDS)})\{{([^{{}}]*)\}}", r"\1")


def split_answer(content: str, truth: str | None = None) -> tuple[str, str | None]:
    """Return the text before the first `FINAL ANSWER:`, and the unwrapped answer after the last. See `unwrap`."""
    reasoning, lines = _split(content, truth)
    if lines is None:
        return reasoning, None
    return reasoning, unwrap(next((line for line in map(str.strip, lines) if is_answer_line(line)), ""), truth)


def split_whole_answer(content: str, truth: str) -> tuple[str, str | None]:
    """Return the text before the first `FINAL ANSWER:`, and all the lines after the last.

    A reply without that label may still give its answer in a box, or end with "the answer is" and the answer.
    """
    reasoning, lines = _split(content, truth)
    if lines is None:
        visible = after_thinking(content)
        boxes = [glm or tagged for glm, tagged in _BOX.findall(visible)] or boxed_in(visible)
        boxes = boxes or _CLOSING_STATEMENT.findall(visible.rstrip()[-500:])[-1:]
        return reasoning, boxes[0] if len(set(boxes)) == 1 else None
    if lines and lines[-1].strip() == "```" and "".join(lines).count("```") == 1:  # the label was inside the block
        lines.pop()
    return reasoning, "\n".join(lines).strip()


def is_marked(content: str) -> bool:
    """Return whether the reply sets its answer apart, with the label or in a box."""
    return has_a_label(content) or bool(_BOX.search(content) or boxed_in(content))


def has_a_label(content: str) -> bool:
    return _split(content, "")[1] is not None


def boxed_in(text: str) -> list[str]:
    r"""Return what each `\boxed{...}` of a text holds."""
    found = []
    for after_opening in text.split("\\boxed{")[1:]:
        depth = 1
        for brace in re.finditer(r"\\.|[{}]", after_opening):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                found.append(after_opening[: brace.start()].strip())
                break
    return found


def without_markup(answer: str, truth: str = "", *, keeps_quotes: bool = False) -> str:
    """Return the answer without the markdown, LaTeX delimiters and quotes that enclose it. Its brackets are kept.

    Only angle brackets go, which models copy from `FINAL ANSWER: <the answer>`, unless they may belong to `truth`.
    """
    may_be_meant = "<" in truth or not any(character.isalnum() for character in truth)
    wrappers = (_MARKUP if keeps_quotes else _FORMATTING) | ({} if may_be_meant else {"<": ">"})
    text = _without_special_tokens(answer, truth).strip()
    for _ in range(LAYER_LIMIT):
        block = _CODE_BLOCK.match(text)
        if block and text.count("```") == 2:  # what follows the block is a remark
            return block[1]
        if truth and _spells(text, truth):
            break
        if not (inner := _inside(text, wrappers) or _inside(text.removesuffix(".").removesuffix("。"), wrappers)):
            break
        text = inner
    return text


def inside_brackets(text: str) -> str | None:
    """Return what one pair of brackets of any kind encloses, or None if no pair encloses the whole text."""
    return _enclosed(text, _ALL_BRACKETS)


def latex_as_text(text: str, formulas: Iterable[tuple[str, str]]) -> str:
    """Return the text without LaTeX's layout. `formulas` holds the patterns of formulas, with their replacements."""
    for pattern, replacement in (*_LATEX_SPACING_AND_ESCAPES, *formulas, _LATEX_STYLE):
        text = re.sub(pattern, replacement, text)
    return text.strip()


def unwrap(answer: str, truth: str | None = None) -> str:
    """Return the answer without the markdown, LaTeX, quotes and brackets that enclose it or its elements.

    The text alone cannot tell whether the brackets of `[1, 2]` are formatting. So unwrapping stops early where what
    is left spells `truth` exactly, but for spaces and case. That cannot make a wrong answer right.
    """
    text = _without_special_tokens(answer, truth).strip()
    for _ in range(LAYER_LIMIT):
        if truth is not None and _spells(text, truth):
            break
        text = next((inner for inner in _unwrappings(text) if inner and inner != text), text)
    return text


def _spells(text: str, truth: str) -> bool:
    return "".join(text.lower().split()) == "".join(truth.lower().split())


def _without_special_tokens(text: str, truth: str | None) -> str:
    return _SPECIAL_TOKEN.sub(lambda token: token[0] if token[0] in (truth or "") else "", text)


def _split(content: str, truth: str | None) -> tuple[str, list[str] | None]:
    visible = _without_special_tokens(after_thinking(content), truth)
    labels = list(_LABEL.finditer(visible))
    if not labels:
        return content, None
    return visible[: labels[0].start()].rstrip("*_#` \n").strip(), _lines_after(labels[-1])


def is_answer_line(line: str) -> bool:
    """Return whether a line holds more than the mark that opens a block of code or mathematics."""
    return not _NO_ANSWER_LINE.fullmatch(line)


def _lines_after(label: re.Match[str]) -> list[str]:
    """Return the lines after a label, without the marks that close what was opened before the label."""
    rest = label.string[label.end() :]
    unclosed = []
    for opening in reversed(re.findall(_OPENING, label["opened"])):
        closing = _WRAPPERS[opening]
        if closing in label["closed"]:
            continue
        # A mark after the colon closes the label's own, unless the line has enough others to do that.
        first_line = rest.partition("\n")[0]
        if rest.startswith(closing) or (rest.startswith(f" {closing}") and first_line.count(opening) != 3):
            rest = rest.partition(closing)[2]
        else:
            unclosed.append(closing)
    lines = re.sub(r"^\*{1,3}(?=\s)", "", rest).splitlines()
    first = next((number for number, line in enumerate(lines) if is_answer_line(line.strip())), None)
    if first is None:
        return []
    line = lines[first].rstrip()
    for closing in reversed(unclosed):
        line = re.sub(rf"{re.escape(closing)}[.。]?$", "", line).rstrip()
    # Bold that began earlier in the sentence leaves its closing mark here.
    line = re.sub(r"\*\*[.。]?$", "", line) if line.count("**") == 1 else line
    if line != lines[first].rstrip():
        lines[first] = line
    return lines


def _unwrappings(text: str) -> Iterator[str | None]:
    """Yield the ways to remove one layer of formatting, the outermost first."""
    yield _inside(text, _WRAPPERS)
    if text.endswith((".", "。")):
        yield _inside(text[:-1].rstrip(), _WRAPPERS)
    yield latex_as_text(text, [_LATEX_FRACTION])
    yield _without_full_stop(text)
    yield _with_bare_elements(text)


def _inside(text: str, wrappers: dict[str, str]) -> str | None:
    """Return what one pair of marks encloses, or None if no pair encloses the whole text as formatting."""
    inner = _enclosed(text, wrappers)
    if inner and _is_list(inner):
        is_set, is_nested_list = text.startswith("{"), text.startswith("[") and inner.startswith("[")
        if is_set or is_nested_list:
            return None
    return inner


def _enclosed(text: str, wrappers: dict[str, str]) -> str | None:
    if text[:1].isalnum():  # most answers begin so, and no mark does
        return None
    for opening, closing in wrappers.items():
        inner = text[len(opening) : -len(closing)].strip()
        if text.startswith(opening) and text.endswith(closing) and inner and _stays_open(inner, opening, closing):
            return inner
    return None


def _stays_open(inner: str, opening: str, closing: str) -> bool:
    """Return False where the first mark closes before the end, as in `[1], [2]` and `"a", "b"`."""
    inner = re.sub(r"\\\$|(?<=[^\W_])['’_](?=[^\W_])", "", inner)  # an escaped dollar, an apostrophe, snake_case
    if opening == closing:
        return closing not in inner.strip(closing)
    depth = 0
    for mark in re.findall(f"{re.escape('{' if closing == '}' else opening)}|{re.escape(closing)}", inner):
        depth += -1 if mark == closing else 1
        if depth < 0:
            return False
    return depth == 0


def _without_full_stop(text: str) -> str:
    """Remove a final full stop where the scorer would count it, unless it ends an abbreviation."""
    counts = _is_list(text) or re.search(r"[\d%]\.$", text)
    ends_sentence = text.endswith("。") or (text.endswith(".") and counts and not _ABBREVIATION.search(text))
    return text[:-1].rstrip() if ends_sentence else text


def _with_bare_elements(text: str) -> str:
    """Unwrap a list's elements. Quotes and brackets are formatting only if every element has them."""
    if not _is_list(text):
        return text
    all_wrapped = all(_inside(element.strip(), _QUOTES | _BRACKETS) for element in _LIST_ELEMENT.findall(text))
    wrappers = _QUOTES | _BRACKETS if all_wrapped else _MARKUP

    def bare(found: re.Match[str]) -> str:
        element = found[0].strip()
        return found[0].replace(element, _inside(element, wrappers) or element)

    return _LIST_ELEMENT.sub(bare, text)


def _is_list(text: str) -> bool:
    return "," in text or ";" in text
