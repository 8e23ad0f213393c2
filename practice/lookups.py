"""Families whose answer stands in the attachment, for a reader who looks in the right place."""

import json
from collections.abc import Iterator
from random import Random

from practice.family import FIRST_NAMES, READ, SURNAMES, TREES, Draft, Family
from practice.formats import as_docx, as_pdf, as_pptx


def record(random: Random) -> Iterator[Draft]:
    for group, wanted, other, question in (
        ("boats", "berth", "hull", "In the attached JSON file of boats, which berth value has the record named {}?"),
        ("hives", "frames", "yard", "Find the record named {} in the attached JSON of hives. Give its frames value."),
        ("servers", "port", "rack", "The attached JSON file has a record for each server. Which port value has {}?"),
        ("cabins", "rate", "plot", "Look up the cabin {} among the attached JSON records. What is its rate value?"),
        ("kilns", "batch", "shelf", "附件的 JSON 文件记录了几座窑。名为 {} 的那条记录，batch 字段的值是多少？"),
        ("trams", "fleet", "depot", "Which fleet value does the attached JSON file hold in its record of the tram {}?"),
    ):  # fmt: skip
        values = iter(random.sample(range(104, 990), 10))
        records = [{"name": name, other: next(values), wanted: next(values)} for name in random.sample(TREES, 5)]
        chosen = random.choice(records[1:])
        yield Draft(question.format(chosen["name"]), str(chosen[wanted]), json.dumps({group: records}).encode() + b"\n")


def correction(random: Random) -> Iterator[Draft]:
    for title, label, items, question in (
        ("Evening classes", "room", ("Pottery", "Drawing", "Chess", "Choir"),
         "According to the attached PDF notice, with its corrections applied, what is the room number for {}?"),
        ("Museum storage", "crate", ("Fossils", "Coins", "Maps", "Masks"),
         "The attached PDF notice ends with corrections. What is the correct crate number for {}?"),
        ("Office telephones", "extension", ("Payroll", "Security", "Catering", "Archives"),
         "Read the attached PDF notice, corrections included. Which extension number now reaches {}?"),
        ("Market pitches", "stall", ("Cheese", "Flowers", "Honey", "Bread"),
         "Once the corrections in the attached PDF notice are taken into account, which stall number has {}?"),
        ("Club lockers", "locker", ("Fencing", "Rowing", "Judo", "Archery"),
         "Selon l'avis PDF ci-joint, corrections comprises, quel est le numéro du casier (locker) de {} ?"),
        ("Coach timetable", "route", ("Airport", "Harbour", "Stadium", "University"),
         "Some entries of the attached PDF notice were corrected. Give the valid route number for {}."),
    ):  # fmt: skip
        numbers = iter(random.sample(range(104, 990), 6))
        first = {item: next(numbers) for item in items}
        later = {item: next(numbers) for item in random.sample(items, 2)}
        lines = [title, *(f"{item}: {label} {number}" for item, number in first.items())]
        lines += [f"Correction: {item} is now {label} {number}." for item, number in later.items()]
        chosen = random.choice(list(later))
        yield Draft(question.format(chosen), (first | later)[chosen], as_pdf(lines))


def notes(random: Random) -> Iterator[Draft]:
    for measure, titles, question in (
        ("visitors", ("Aquarium", "Planetarium", "Greenhouse"),
         "In the attached slide deck, how many visitors do the speaker notes give for the {} slide?"),
        ("seedlings", ("Meadow", "Riverbank", "Hillside"),
         "Open the attached presentation at the slide titled {}. How many seedlings do its speaker notes report?"),
        ("tickets", ("Matinee", "Premiere", "Gala"),
         "What number of tickets is in the speaker notes under the {} slide of the attached presentation?"),
        ("parcels", ("Northgate", "Docklands", "Midtown"),
         "The attached slides have speaker notes. According to the notes, how many parcels did {} handle?"),
        ("runners", ("Sprint", "Relay", "Marathon"),
         "Going by the speaker notes and not the slide text, how many runners had the {} in the attached deck?"),
        ("books", ("Poetry", "History", "Travel"),
         "在附件的幻灯片中，标题为 {} 的那一页，演讲者备注里写的图书数量是多少？"),
    ):  # fmt: skip
        counts = dict(zip(titles, random.sample(range(111, 990, 2), 3), strict=True))
        slides = [
            (title, f"Target: {random.randrange(200, 1000, 50)} {measure}", f"We counted {count} {measure}.")
            for title, count in counts.items()
        ]
        chosen = random.choice(titles)
        yield Draft(question.format(chosen), counts[chosen], as_pptx(slides))


def minutes(random: Random) -> Iterator[Draft]:
    for body, duties, question in (
        ("Garden society", ("order the compost", "mend the fence", "label the beds", "paint the shed"),
         "According to the attached meeting minutes, who will {}? Give the surname only."),
        ("Theatre group", ("hire the costumes", "print the posters", "test the lights", "book the hall"),
         "In the attached minutes of a meeting, one person agreed to {}. What is that person's surname?"),
        ("Sailing club", ("check the moorings", "renew the insurance", "patch the sails", "plan the regatta"),
         "Give only the surname of the member whom the attached meeting minutes assign to {}."),
        ("Library board", ("draft the budget", "count the stock", "invite the poet", "fix the roof"),
         "The attached document holds a board meeting's minutes. Who is to {}? Answer with just a surname."),
        ("Tenants' union", ("call the plumber", "collect the dues", "write the letter", "sweep the yard"),
         "Whose job is it to {}, as recorded in the attached minutes? Reply with the surname, no first name."),
        ("Film circle", ("rent the projector", "choose the film", "sell the tickets", "buy the snacks"),
         "Según el acta de la reunión adjunta, ¿quién se encarga de «{}»? Indica solo el apellido."),
    ):  # fmt: skip
        people = list(zip(random.sample(FIRST_NAMES, 5), random.sample(SURNAMES, 5), strict=True))
        chair, owners = people[0], dict(zip(duties, people[1:], strict=True))
        paragraphs = [f"{body}: minutes", f"Chair: {' '.join(chair)}."]
        paragraphs += [f"{' '.join(person)} will {duty}." for duty, person in owners.items()]
        chosen = random.choice(duties)
        yield Draft(question.format(chosen), owners[chosen][1], as_docx(paragraphs))


RECORD = Family(
    record,
    level=1,
    extension="json",
    steps=("Read the attached JSON.", "Find the record with the given name.", "Give the field asked for, alone."),
    tools=(READ,),
)
CORRECTION = Family(
    correction,
    level=1,
    extension="pdf",
    steps=(
        "Read the attached PDF to its end.",
        "Find the correction for the item: it replaces the entry above.",
        "Give the corrected number, without its label.",
    ),
    tools=(READ,),
)
NOTES = Family(
    notes,
    level=1,
    extension="pptx",
    steps=(
        "Read the attached slides, and find the one with the given title.",
        "Give the number in its notes, not the target on the slide.",
    ),
    tools=(READ,),
)
MINUTES = Family(
    minutes,
    level=1,
    extension="docx",
    steps=(
        "Read the attached minutes.",
        "Find the sentence with the duty.",
        "Give the surname without the first name.",
    ),
    tools=(READ,),
)
