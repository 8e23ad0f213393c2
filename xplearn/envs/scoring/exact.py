"""The scorer `exact` forgives the form of an answer, and never its meaning. `contains` also allows text around it."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import product

from xplearn.core.words import UNSPACED
from xplearn.envs.gaia.answers import inside_brackets, without_markup
from xplearn.envs.scoring.articles import same_but_for_an_article
from xplearn.envs.scoring.asking import (
    asked_calculation,
    asking_sentence,
    asks_for_a_value,
    asks_for_all,
    asks_for_an_order,
    asks_for_several,
    asks_for_several_unknowns,
    without_the_asked_extreme,
)
from xplearn.envs.scoring.case import changes_the_case, is_one_code
from xplearn.envs.scoring.dates import in_the_keys_spelling, may_be_same_date, same_date, same_time
from xplearn.envs.scoring.equations import asked_formulas, is_asked_for, sides_of
from xplearn.envs.scoring.formulas import (
    differ_in_sign,
    is_formula,
    is_one_expression,
    may_be_equal,
    needs_its_case,
    same_formula,
)
from xplearn.envs.scoring.grammar import read_formula
from xplearn.envs.scoring.lists import has_separator, items_of, outer_items, same_in_order, with_and_as_separator
from xplearn.envs.scoring.names import may_be_same_name, without_preposition
from xplearn.envs.scoring.numerals import in_figures
from xplearn.envs.scoring.options import (
    letter_of,
    letters_of,
    names_numbered_option,
    names_option,
    options_in,
    options_with_text,
    options_written,
)
from xplearn.envs.scoring.prose import names_another_variable, opening_words, statements, without_bold
from xplearn.envs.scoring.quantities import (
    NUMBER_IN_TEXT,
    may_be_same_number,
    read_quantity,
    rounds_to,
    same_quantity,
    with_decimal_point,
)
from xplearn.envs.scoring.sentences import after_the_echo, in_the_blank, stated_numbers, states
from xplearn.envs.scoring.signs import asks_for_a_change, asks_for_a_rise, from_brackets, from_words, says_down
from xplearn.envs.scoring.spelling import label_key, plain, tokens, untokenized, without_closing_mark, without_quotes
from xplearn.envs.scoring.units import may_be_in_scale
from xplearn.envs.scoring.variables import variables_of_the_key, with_value

IsRight = Callable[[str, str, str], bool]
"""Such a function takes the given answer, the right one and the question."""

MOST_WORDS = 40
_WORD = re.compile(r"[^\W\d_]{2,}(?:'s)?[,:.]?")
_TRUTH_VALUES = {"yes": True, "true": True, "no": False, "false": False}
_QUOTE_OR_FORMULA = ("$", "\\", '"', "'", "“", "‘", "`")
_NAME_EQUALS = re.compile(r"^([A-Z]{3,6}|[A-Za-z]-[a-z]{4,}) ?[=≈] ?")  # as in ATE = 4, or p-value = 0.1
_UNIT_IN_BRACKETS = re.compile(r"(?<=\d) \(([A-Za-z][A-Za-z ]+)\)")
_CHINESE_UNIT_IN_BRACKETS = re.compile(rf"(?<=\d) ?\(([{UNSPACED}]{{1,5}})\)$")
_SPACES_AROUND_A_MARK = re.compile(r" ?([^\w\s]|_) ?")
_SPACE_AFTER_A_MINUS = re.compile(r"(?<=-) +(?=[\d.$])")
_BEFORE_A_REMARK = re.compile(r" \(|[.!] |,? (?:because|since) |(?i:(?<=^yes)|(?<=^no)), ")
_GLOSSED_NAME = re.compile(rf"([{UNSPACED}《》*-]{{2,}}) *\([A-Z][a-zà-ž][A-Za-zÀ-ž .,'-]+\)")  # plain() makes * of ·
_BETWEEN_LETTERS = re.compile(r"\bor\b|[/&和或与及]")
_ENDS_IN_BRACKETS = re.compile(
    r"(?P<stated>.*\S) \((?:i\.e\.,? |or (?=[-\d.,/%]+\)))?(?P<bracketed>(?:[^()]|\([^()]*\))++)\)"
)


def exact(answer: str, expected: str, question: str = "") -> bool:
    """Return whether the answer says what the key says. The question shows its options, and the unit it asks for."""
    if answer == expected or _differ_in_spaces_around_marks(answer, expected):
        return True
    if not (right := options_of_the_key(expected, question)):
        return _has_the_meaning(answer, expected, question) or _names_the_only_variable(answer, expected, question)
    named = options_named(answer, expected, question)
    are_clear = all(len({_options(question).get(letter) for letter in letters}) == 1 for letters in (right, named))
    return are_clear and not right.isdisjoint(named)


def _differ_in_spaces_around_marks(answer: str, key: str) -> bool:
    """A data set may set every mark of a logical form apart, as in `grow . theme ( x _ 2 )`."""
    is_set_apart = " ( " in key and not re.search(r"[\"']", key)
    return is_set_apart and _SPACES_AROUND_A_MARK.sub(r"\1", answer) == _SPACES_AROUND_A_MARK.sub(r"\1", key)


def options_of_the_key(expected: str, question: str) -> set[str]:
    """Return the letters of the options that the key may be. There are none unless the task is multiple choice."""
    options, key = _options(question), _bare(expected, expected)
    if not options:
        return set()
    if (letter := letter_of(key)) in options:
        return {letter or ""} | (options_with_text(key, question) if key.islower() else set())
    written = options_written(expected, question) & options.keys()
    return written or {letter for letter, text in options.items() if _same(text, key, question)}


def options_named(answer: str, expected: str, question: str) -> set[str]:
    """Return the letters of the options that an answer may name. An option's very text counts before a likeness.

    A capital that is one option's letter and another's text is taken for what the key is. In brackets, it is a letter.
    """
    options = _options(question)
    for given in dict.fromkeys([answer, *(_bare(one, "") for one in statements(_bare(answer, ""), question))]):
        letter, written = letter_of(given), options_written(given, question)
        if letter and letter in options:
            is_like_the_key = letter_of(expected) and (given.isupper() or expected.islower())
            is_letter = is_like_the_key or given.endswith(")") or not written
            return {letter} if is_letter else written
        if written:
            return written
    return {letter for letter in options if _is_like_option(answer, letter, expected, question)}


def names_a_wrong_option(answer: str, expected: str, question: str) -> bool:
    """Return whether the answer is about another option than the key, or another variable than is asked for."""
    if right := options_of_the_key(expected, question):
        return bool(options_named(answer, expected, question) - right)
    return "=" not in expected and names_another_variable(_bare(answer, expected), question)


def _names_the_only_variable(answer: str, expected: str, question: str) -> bool:
    """Return whether the answer chooses the one variable of which the key can be the value."""
    variables = variables_of_the_key(expected, question)
    if len(variables) != 1:
        return False
    variable, options = variables[0], _options(question)
    is_another_options_letter = options.get(variable.upper(), variable) != variable
    if is_another_options_letter and not re.search("[()=]", answer):
        return False
    return _names_variable(answer, variable, expected, question)


def _names_variable(answer: str, variable: str, value: str, question: str) -> bool:
    answer, question = (with_value(text, variable, value) for text in (_bare(answer, ""), question))
    if right := options_of_the_key(value, question):
        return options_named(answer, value, question) == right
    return _has_the_meaning(answer, value, question)


def _is_like_option(answer: str, letter: str, expected: str, question: str) -> bool:
    text = _options(question)[letter]
    if _has_the_meaning(answer, letter, question):
        return True
    # Where the keys are texts, all that is forgiven in an open answer is forgiven here.
    return bool(text) and not letter_of(text) and not letter_of(expected) and _has_the_meaning(answer, text, question)


def _has_the_meaning(answer: str, expected: str, question: str) -> bool:
    if "_" not in expected:
        answer = without_the_asked_extreme(answer, question)
    if unit := _UNIT_IN_BRACKETS.search(expected):  # as in "64 (marbles)", whose unit goes without saying
        number = _UNIT_IN_BRACKETS.sub("", expected)
        given = read_quantity(_bare(answer, number))
        if given and given == read_quantity(number) and not says_down(unit[1]):
            return True
        expected, answer = (_UNIT_IN_BRACKETS.sub(r" \1", text) for text in (expected, answer))
    keys = _forms_of_the_key(expected, answer, question)
    if _repeats_the_task(_bare(answer, keys[0]), keys[0], question):
        return False
    if any(_matches(answer, key, question) for key in dict.fromkeys(keys)):
        return True
    if re.search(r"[()[\]]", answer + expected):
        return _same_solutions(answer, keys[-1], question)
    if " and " in expected and not re.search(r"\d", expected) and asks_for_several(question):
        return same_items(_bare(answer, ""), ", ".join(with_and_as_separator(items_of(keys[-1]))), question)
    is_a_set = len(items_of(expected)) > 1 and asks_for_all(question) and not asks_for_several_unknowns(question)
    return is_a_set and same_items(answer, keys[-1], question)


def _same_solutions(answer: str, key: str, question: str) -> bool:
    """Return whether both list the same solutions in any order, where those have brackets, as pairs do."""
    wanted = outer_items(key)
    if len(wanted) < 2 or not asks_for_all(question):
        return False
    if asks_for_several_unknowns(question) and not all(map(inside_brackets, wanted)):
        return False
    return _same_in_any_order(outer_items(_bare(answer, key)), wanted, question, exact)


def _repeats_the_task(given: str, key: str, question: str) -> bool:
    """Return whether the answer is the very number or date that was to be worked out or rewritten, as 63/4 may be."""
    if re.match(r"\(?\d[).] +[^\W\d]", given):  # the last line of a task may be its last option
        return False
    has_figures = any(map(str.isdigit, given + key))
    return has_figures and asked_calculation(question) == given.replace(" ", "") != key.replace(" ", "")


def same_items(answer: str, expected: str, question: str, is_right: IsRight = exact) -> bool:
    """Return whether both are lists of the same items, in any order."""
    given, wanted = items_of(answer), items_of(expected)
    are_letters = letters_of(expected.upper() if _options(question) else expected)
    if len(given) == 1 and are_letters and (letters := letters_of(_bare(answer, ""))):
        given = list(letters)
    if len(given) < len(wanted):
        given = with_and_as_separator(given)
    return _same_in_any_order(given, wanted, question, is_right)


def _same_in_any_order(given: list[str], wanted: list[str], question: str, is_right: IsRight) -> bool:
    if len(given) != len(wanted):
        return False
    for item in wanted:
        match = next((one for one in given if is_right(one, item, question)), None)
        if match is None:
            return False
        given.remove(match)
    return True


def _forms_of_the_key(expected: str, answer: str, question: str) -> list[str]:
    keys = [_bare(expected, expected)]
    negative = from_brackets(keys[0], question, is_key=True)
    if negative != keys[0]:
        return [negative, *keys] if _squeezed(plain(answer)) == _squeezed(keys[0]) else [negative]
    if expected.startswith(_QUOTE_OR_FORMULA):
        keys.append(_bare(expected, ""))
    if re.fullmatch("0[0-9]+", expected) and asks_for_a_value(question):
        keys.append(expected.lstrip("0") or "0")
    name, value = sides_of(keys[-1])
    is_one_variable = "=" not in answer and re.fullmatch("[A-Za-z]", name) and "," not in value
    if is_one_variable or (is_asked_for(name, question) and _has_no_other_name(answer, question)):
        keys.append(value)
    if re.fullmatch("[0-9]{3,4} ?年", keys[-1]) and re.search("哪一?年|何年|年份", question):
        keys.append(keys[-1].rstrip(" 年"))
    if glossed := _GLOSSED_NAME.fullmatch(keys[-1]):
        keys.append(glossed[1])
    only_item = re.fullmatch(r"\[([^][,;]{2,}|\d)\]|\{([-\d./]+)\}", keys[-1])
    if only_item and _is_a_name_or_number(item := only_item[1] or only_item[2]):
        keys.append(without_markup(item))
    if title := re.fullmatch("《([^《》]+)》", keys[-1]):
        keys.append(title[1])
    return keys


def _has_no_other_name(answer: str, question: str) -> bool:
    return "=" not in answer or is_asked_for(sides_of(_bare(answer, ""))[0], question)


def _is_a_name_or_number(text: str) -> bool:
    """Return whether brackets around the text make a list of one. Around a formula they may round it down."""
    return bool(read_quantity(text)) or (any(map(str.isalpha, text)) and not is_formula(text))


def _matches(answer: str, key: str, question: str) -> bool:
    """Return whether the answer says the key. Closing brackets may only restate it, or give its unit."""
    if _says(answer, key, question):
        return True
    unmarked = without_bold(_bare(re.sub(" ?（", " (", answer), key))
    parts = _ENDS_IN_BRACKETS.fullmatch(unmarked)
    if not parts or not _says(parts["stated"], key, question):
        return False
    stated, bracketed = parts["stated"], _bare(parts["bracketed"], "")
    if _says(bracketed, key, question):
        return True
    ours, theirs = read_quantity(key), read_quantity(bracketed)
    if ours and theirs:
        return rounds_to(ours, theirs)
    return bool(ours) and _says(f"{stated} {bracketed}", key, question)


def _says(answer: str, key: str, question: str) -> bool:
    """Return whether a reading of the answer is the key, or names the option that the key names."""

    def same(given: str, text: str) -> bool:
        return any(_same(one, text, question) for one in {given, _bare(given, text)})

    readings = list(dict.fromkeys(_readings(answer, key, question)))
    options = _options(question)
    letters = letters_of(key) or ""
    are_chosen_options = list(letters) == sorted(set(letters) & options.keys())
    if letters and are_chosen_options and letters in map(letters_of, readings):
        return True
    if re.fullmatch("[0-9]", key) and any(names_numbered_option(one, key, question, _same_text) for one in readings):
        return True
    letter = letter_of(key)
    if letter and (letter in options or key not in options.values()):
        return any(names_option(given, letter, options, same) for given in readings)
    if any(same(given, key) for given in readings):
        return True
    sentence = without_bold(readings[0])
    return not read_quantity(key) and states(sentence, key, question) and not changes_the_case(sentence, key, question)


@lru_cache(64)
def _options(question: str) -> dict[str, str]:
    return {letter: _bare(text, "") for letter, text in options_in(question).items()}


def contains(answer: str, expected: str, question: str = "") -> bool:
    """Return whether the key is in the answer, as whole words or as a whole number."""
    if exact(answer, expected, question):
        return True
    if names_a_wrong_option(answer, expected, question):
        return False
    key = _bare(expected, expected)
    text = in_the_keys_spelling(plain(answer), key, question)
    if changes_the_case(text, key, question):
        return False
    if letter := letter_of(key):  # in lower case, or before a word, "A" is an article
        return re.search(rf"\({letter}\)|(?<![\w'./-])(?!A [a-z](?!r ))(?!I ){letter}(?![\w'+#-])", text) is not None
    whole = _bare(answer, key)
    if differ_in_sign(whole, key) or (is_one_expression(whole) and not read_quantity(whole) and read_formula(key)):
        return False  # a part of a formula has another value than the whole
    quantity = read_quantity(key)
    if quantity and not quantity.unit.strip("%$€£¥₹"):
        signed = _SPACE_AFTER_A_MINUS.sub("", text)
        if any(_same(number, key, question) for number in NUMBER_IN_TEXT.findall(in_figures(signed))):
            return True
        if not any(map(str.isalpha, key)):  # as words, 18 would be within 18,000
            return False
    if is_one_code(key) and re.search(rf"[A-Za-z0-9]{re.escape(key)}|{re.escape(key)}[A-Za-z0-9]", text):
        return False  # a longer code is another one
    return _has_words(text, key) or _has_words(in_figures(text), in_figures(key))


def _has_words(text: str, key: str) -> bool:
    wanted, given = (" ".join(token for token in tokens(one) if token not in ",;") for one in (key, text))
    return bool(wanted) and re.search(rf"(?<!\S)(?<!- ){re.escape(wanted)}(?!\S)(?! [+#])", given) is not None


def may_differ_in_form(answer: str, expected: str, question: str) -> bool:
    """Return whether an answer holds the key, is a part of it, or differs in separators, zeros, rounding or order."""
    right = options_of_the_key(expected, question)
    if right and (named := options_named(answer, expected, question)):
        return not right.isdisjoint(named)  # the answer or the key may mean two options
    whole, keys = _bare(answer, expected), _forms_of_the_key(expected, answer, question)
    if any(_names_variable(answer, one, expected, question) for one in variables_of_the_key(expected, question)):
        return True
    if _is_another_amount(whole, keys[0], question) or names_a_wrong_option(answer, expected, question):
        return False
    if _repeats_the_task(whole, keys[0], question):
        return False
    if changes_the_case(whole, keys[0], question):
        may_be_careless = whole.islower() or whole.isupper() or not re.search(r"[\d=]", keys[0])
        return may_be_careless and contains(whole.lower(), keys[0].lower())
    if any(exact(one, expected, question) for one in {from_words(whole), _BEFORE_A_REMARK.split(whole)[0]} - {whole}):
        return True
    if _may_name_what_is_asked(whole, keys[-1], question) or _may_state_the_equation(whole, keys[0], question):
        return True
    pairs = set(product(statements(whole, question), keys))
    if any(differ_in_sign(*pair) or _are_other_letters(*pair) for pair in pairs):
        return False
    if any(_needs_algebra(*pair, question) for pair in pairs):
        return True
    is_a_part = any(map(str.isalpha, expected)) and not letter_of(answer) and contains(expected, answer)
    # After "Ann or Bo?", a sentence may well name the one that it does not choose.
    is_asked_about = not letter_of(expected) and _has_words(plain(asking_sentence(question)), plain(expected))
    is_within = contains(answer, expected, question) or _has_another_spelling(without_bold(whole), keys[0])
    if is_a_part or (is_within and not is_asked_about) or may_be_same_date(answer, expected):
        return True
    if _squeezed(answer) == _squeezed(expected) or may_be_same_name(whole, keys[0], question):
        return True
    if re.findall(rf"(?<=[{UNSPACED}])[A-J](?![A-Za-z])|(?<![A-Za-z])[A-J](?=[{UNSPACED}])", answer) == [expected]:
        return True  # in a script with no spaces, nothing sets the letter apart
    option = _options(question).get(letter_of(expected) or "")
    if option and _has_words(plain(answer), option):
        return True
    given, key = read_quantity(plain(answer)), read_quantity(plain(expected))
    if given and key:
        return may_be_same_number(given, key)
    must_keep_its_order = asks_for_an_order(question) and not asks_for_all(question)
    if len(re.findall(r"\d+", expected)) > 1 and _contents(answer) == _contents(expected):  # such as a date and a time
        return not (must_keep_its_order or is_one_code(keys[0]))
    return not must_keep_its_order and same_items(answer, expected, question)


def _may_name_what_is_asked(answer: str, key: str, question: str) -> bool:
    """Return whether just one of them has a left side, where the question asks in words and in no formula."""
    (our_name, ours), (their_name, theirs) = sides_of(answer), sides_of(key)
    if bool(our_name) == bool(their_name) or asked_formulas(question) or "equation" in asking_sentence(question):
        return False
    return _same(ours, theirs, question)


def _may_state_the_equation(answer: str, key: str, question: str) -> bool:
    """Return whether the key is a variable's value, and the answer ends with that, as C* = 3 does for C = 3."""
    name, value = sides_of(key)
    left, _, right = answer.replace("$", "").rpartition("=")
    if not (re.fullmatch("[A-Za-z]", name) and re.search(rf"(?<![A-Za-z]){name}(?:_\S+|\^?\*)? ?$", left)):
        return False
    return left.count("=") == 0 and _same(_bare(right.strip(". "), value), value, question)


def _has_another_spelling(sentence: str, key: str) -> bool:
    """Return whether a few words of a short sentence are the key, in any spelling that is forgiven alone."""
    words = sentence.split()
    if len(words) > MOST_WORDS or letter_of(key) or key.lower() in _TRUTH_VALUES:
        return False
    # A part may begin and end only next to a word, since a part of a formula or a list has another value.
    starts = [at for at in range(len(words)) if at == 0 or _WORD.fullmatch(words[at - 1])]
    ends = [at for at in range(1, len(words) + 1) if at == len(words) or _WORD.fullmatch(words[at])]
    longest = len(key.split()) + 3
    parts = {" ".join(words[start:end]) for start, end in product(starts, ends) if 0 < end - start <= longest}
    wanted = read_quantity(key)
    for part in (_bare(one, key) for one in parts - {sentence}):
        given = read_quantity(part)
        has_lost_its_unit = wanted and given and not given.unit
        if not has_lost_its_unit and _same(in_the_keys_spelling(part, key, ""), key, ""):
            return True
    return False


def _is_another_amount(answer: str, key: str, question: str) -> bool:
    """Return whether the answer to a key of one number is several, or has another sign or scale than it may."""
    wanted, signed = read_quantity(key), read_quantity(from_words(answer))
    has_a_direction = asks_for_a_change(question) or asks_for_a_rise(question)
    if has_a_direction and wanted and signed and wanted.value * signed.value < 0:
        return True
    given = [read_quantity(item) for item in re.split(r",? (?:and|or) |[,;] ", answer)]
    amounts = [one for one in given if one]
    if not wanted or len(amounts) < len(given):
        return False
    scale = amounts[0].scale
    may_be_the_keys = scale in (1, wanted.scale) or (wanted.scale == 1 and may_be_in_scale(question, scale))
    has_another_scale = not may_be_the_keys and amounts[0].value / scale == wanted.value / wanted.scale
    return len({one.value for one in amounts}) > 1 or has_another_scale


def _needs_algebra(answer: str, key: str, question: str) -> bool:
    are_quantities = read_quantity(answer) and read_quantity(key)
    is_a_sorted_list = has_separator(key) and asks_for_an_order(question)
    return may_be_equal(answer, key) and not (are_quantities or is_a_sorted_list or is_one_code(key))


def _are_other_letters(answer: str, key: str) -> bool:
    """Return whether the answer is the letters of several options, and not just those of the key."""
    ours, theirs = letters_of(_BETWEEN_LETTERS.sub(",", answer)), letter_of(key) or letters_of(key)
    return bool(ours and theirs and set(ours) != set(theirs))


def _squeezed(text: str) -> str:
    return re.sub(r"[\s,]", "", text).lstrip("0").lower()


def _contents(text: str) -> list[str]:
    words = (word.lstrip("0") for word in tokens(plain(text)) if word[0].isalnum() and word not in ("and", "at", "on"))
    return sorted(words)


@lru_cache(1024)
def _bare(text: str, key: str) -> str:
    return without_closing_mark(without_markup(plain(without_markup(text, key)), key))


def _readings(answer: str, key: str, question: str) -> Iterator[str]:
    """Yield the answer, and then what is left without each thing that may be mere form."""
    # Brackets are the meaning where the key has its own, or is made of marks alone.
    has_brackets = inside_brackets(key) and not letter_of(key)
    are_brackets_form = not has_brackets and any(character.isalnum() for character in key)
    whole = _bare(answer, key)
    is_number = read_quantity(key) is not None
    if is_number:
        whole = _signed(with_decimal_point(whole, question), question)
    elif "format" not in question.lower():
        whole = in_the_keys_spelling(whole, key, question)
    yield whole
    if filled_in := in_the_blank(without_bold(whole), question):
        yield _bare(filled_in, key)
        return
    if added := after_the_echo(whole, question):
        yield _bare(added, key)
    for statement in dict.fromkeys(statements(whole, question)):
        given = _bare(statement, key)
        yield (given := _signed(given, question) if is_number else given)
        if is_number:
            yield from _numbers_in(given, question)
        if are_brackets_form and (inner := inside_brackets(given)):
            yield _bare(inner, key)


def _signed(answer: str, question: str) -> str:
    """Return an amount with a minus in place of the brackets or the words that stand for one."""
    return from_brackets(from_words(answer) if asks_for_a_change(question) else answer, question)


def _numbers_in(statement: str, question: str) -> Iterator[str]:
    """Yield the quantities that a sentence may give as its answer."""
    statement = _CHINESE_UNIT_IN_BRACKETS.sub(r"\1", statement)
    yield statement
    statement = _NAME_EQUALS.sub(r"\1 is ", statement)
    # Words are tried both ways, since "The two boys have 5" answers 5.
    for sentence in dict.fromkeys((statement, in_figures(statement))):
        if not any(map(str.isdigit, sentence)):
            continue
        if opening := opening_words(sentence, question):
            yield from_brackets(without_markup(sentence.removeprefix(opening)), question)
        yield from stated_numbers(sentence, question)


def _same(given: str, key: str, question: str, *, is_item: bool = False) -> bool:
    """Return whether both are the same formula, quantity or words or, unless they are items of one, the same list."""
    if same_formula(given, key):
        return True
    ours, theirs = read_quantity(given), read_quantity(key)
    if ours and theirs:  # their commas separate thousands, and no items
        return same_quantity(ours, theirs, question) and not _repeats_the_task(given, key, question)
    if _same_words(given, key, question):
        if changes_the_case(given, key, question) and key.lower() not in _TRUTH_VALUES:
            return False
        return not needs_its_case(key) or given.replace(" ", "") == key.replace(" ", "")
    if is_item:
        return False
    inner_key, inner_given = inside_brackets(key), inside_brackets(given)
    if inner_key and inner_given:  # (1, 2) and [1, 2] are different intervals
        return key[0] == given[0] and _same(without_markup(inner_given), without_markup(inner_key), question)
    listed = inner_key if inner_key and has_separator(inner_key) else key
    return same_in_order(given, listed, partial(_same, question=question, is_item=True))


def _same_text(given: str, text: str) -> bool:
    """Return whether both are the same words. A bare number is not, since it may be another option's number."""
    return not given.isdigit() and label_key(given) == label_key(text)


def _same_words(given: str, key: str, question: str) -> bool:
    given, key = without_preposition(given, key, question), without_preposition(key, given, question)
    if _TRUTH_VALUES.get(given.lower(), given) == _TRUTH_VALUES.get(key.lower()):
        return True
    if (same_date(given, key) or same_time(given, key, question)) and "format" not in question.lower():
        return True
    given, key = without_quotes(given), without_quotes(untokenized(key, given))
    words, wanted = tokens(given), tokens(key)
    is_question = len(wanted) > 1 and wanted[-1] == "?" and wanted[-2].isalpha()
    return words == wanted or (is_question and words == wanted[:-1]) or same_but_for_an_article(given, key, question)
