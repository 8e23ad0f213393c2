// The list of a report's entries. Every text is set as text, apart from the steps, which come as escaped HTML.
"use strict";
const PAGE = 100;
const MOST_CONFUSIONS = 20;
const COLOURS = {correct: "good", won: "good", wrong: "bad", "no answer": "bad"};

const byId = (id) => document.getElementById(id);
const {entries, parts, hasLabels} = JSON.parse(byId("data").textContent);
const allSides = entries.flatMap((entry) => entry.sides);
const form = byId("filters");
const filters = form.elements;
let confusion = null; // a reader may choose one pair of a right label and an answer
let matching = [];
let drawn = 0;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), {className});
  made.append(...children);
  return made;
}

const htmlOf = (number) => (typeof parts[number] === "string" ? parts[number] : parts[number].map(htmlOf).join(""));
const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

// Filters

function meanScore(entry, method) {
  const scores = entry.sides.filter((side) => side.method === method && side.score !== null).map((side) => side.score);
  return scores.length ? scores.reduce((sum, score) => sum + score) / scores.length : NaN;
}

/** Return how far the chosen method is ahead of the other on this entry, or NaN if either has no score. */
function lead(entry) {
  const difference = meanScore(entry, filters.method.value) - meanScore(entry, filters.other.value);
  return Math.abs(difference) < 1e-9 ? 0 : difference;
}

const isOfTheMethod = (side) => !filters.method.value || side.method === filters.method.value;
const isMistake = (side) => side.score === 0 && side.answer && side.expected;
const pairOf = (side) => JSON.stringify([side.expected, side.answerAsLabel ?? side.answer]);

function passes(side) {
  const outcome = filters.outcome.value;
  // An attempt that was made only to learn, or before the one that is scored, is not the method's outcome.
  const hasOutcome = side.outcome === outcome && (side.score !== null || outcome === "not scored");
  const isConfused = isMistake(side) && pairOf(side) === confusion;
  return isOfTheMethod(side) && (!outcome || hasOutcome) && (!confusion || isConfused);
}

/** Return a function that tells whether an entry holds the text. Each part is searched only once. */
function searchFor(text) {
  const entities = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;", "'": "&#39;"};
  const escaped = text.replace(/[&<>"']/g, (sign) => entities[sign]);
  const known = new Map();
  const isInPart = (number) => {
    if (!known.has(number)) {
      const part = parts[number];
      const isLine = typeof part === "string";
      known.set(number, isLine ? part.replace(/<[^>]*>/g, "").toLowerCase().includes(escaped) : part.some(isInPart));
    }
    return known.get(number);
  };
  return (entry) => {
    const sides = entry.sides.filter(isOfTheMethod);
    const texts = [entry.name, entry.text, ...sides.flatMap((side) => [side.answer, side.expected])];
    const isInSteps = () => filters.deep.checked && sides.some((side) => isInPart(side.html));
    return texts.some((one) => one.toLowerCase().includes(text)) || isInQuestion(entry, isInPart) || isInSteps();
  };
}

const isInQuestion = (entry, isInPart) => entry.wholeText !== null && isInPart(entry.wholeText);

function applyFilters() {
  if (filters.other.value && !filters.method.value) {
    filters.method.value = [...filters.method.options].find(({value}) => value && value !== filters.other.value).value;
  }
  const holdsTheText = searchFor(filters.text.value.trim().toLowerCase());
  const disagrees = (entry) => !filters.other.value || Boolean(lead(entry));
  matching = entries.filter((entry) => entry.sides.some(passes) && disagrees(entry) && holdsTheText(entry));
  byId("found").textContent = describeMatches();
  drawConfusions();
  byId("entries").replaceChildren();
  drawn = 0;
  drawUpTo(PAGE);
}

function describeMatches() {
  const sentences = [`${matching.length.toLocaleString("en")} of ${counted(entries.length, "entry", "entries")}.`];
  if (filters.other.value) {
    const ahead = matching.filter((entry) => lead(entry) > 0).length;
    const behind = matching.length - ahead;
    sentences.push(`“${filters.method.value}” scored higher on ${ahead}, and “${filters.other.value}” on ${behind}.`);
  }
  if (confusion) {
    const [expected, answer] = JSON.parse(confusion);
    sentences.push(`The right label is ${expected}, and the answer was ${answer}.`);
  }
  return sentences.join(" ");
}

// Drawing

function drawConfusions() {
  const counts = new Map();
  for (const side of hasLabels ? allSides.filter((one) => isOfTheMethod(one) && isMistake(one)) : []) {
    counts.set(pairOf(side), (counts.get(pairOf(side)) ?? 0) + 1);
  }
  const commonest = [...counts].sort((first, second) => second[1] - first[1]).slice(0, MOST_CONFUSIONS);
  byId("confusions").hidden = !commonest.length;
  byId("confusions").querySelector("tbody").replaceChildren(...commonest.map(confusionRow));
}

function confusionRow([pair, count]) {
  const button = element("button", "", `Show ${count}`);
  button.onclick = () => {
    confusion = pair;
    applyFilters();
  };
  const [expected, answer] = JSON.parse(pair).map((label) => element("span", "long", label));
  return element("tr", "", element("th", "", expected), element("td", "", answer), element("td", "", button));
}

function drawUpTo(count) {
  for (; drawn < Math.min(count, matching.length); drawn++) {
    const entry = matching[drawn];
    if (entry.group !== matching[drawn - 1]?.group) byId("entries").append(element("h3", "", entry.group));
    byId("entries").append(entry.drawn = lineOf(entry));
  }
  byId("more").hidden = drawn === matching.length;
}

function shownSides(entry) {
  const chosen = [filters.method.value, filters.other.value];
  return entry.sides.filter((side) => !chosen[0] || !side.method || chosen.includes(side.method));
}

function lineOf(entry) {
  const mark = (side) => {
    const text = side.outcome ? `${side.label}: ${side.outcome}` : side.label;
    return element("span", `mark ${COLOURS[side.outcome] ?? "none"}`, text);
  };
  const marks = shownSides(entry).filter((side) => side.outcome || entry.sides.length > 1).map(mark);
  const title = [element("b", "", entry.name), " ", element("bdi", "", entry.text)];
  const line = element("details", "task", element("summary", "", ...title, element("span", "marks", ...marks)));
  line.ontoggle = () => fill(entry);
  return line;
}

function fill(entry) {
  if (entry.drawn.querySelector(".sides")) return;
  const sides = element("div", "sides");
  sides.innerHTML = shownSides(entry).map((side) => htmlOf(side.html)).join("");
  entry.drawn.append(sides);
}

// Links

function entryWith(anchor) {
  const isThere = (side) =>
    anchor === side.anchor ||
    anchor.startsWith(`${side.anchor}.step-`) ||
    anchor === `${side.unit}.unit` ||
    side.calls.some((number) => anchor === `${side.unit}.call-${number}`);
  return entries.find((entry) => entry.sides.some(isThere));
}

function follow(anchor) {
  const entry = entryWith(anchor);
  if (!entry) return;
  if (!byId(anchor)) {
    form.reset();
    drawUpTo(matching.indexOf(entry) + 1);
    fill(entry);
  }
  const target = byId(anchor) ?? entry.drawn;
  for (let around = target; around; around = around.parentElement) {
    if (around.tagName === "DETAILS") around.open = true;
  }
  document.querySelector(".target")?.classList.remove("target");
  target.classList.add("target");
  target.scrollIntoView();
}

// Start

function offer(select, values) {
  const distinct = [...new Set(values)].filter(Boolean);
  select.append(...distinct.map((value) => new Option(value, value)));
  select.parentElement.hidden = distinct.length < 2;
}

function clearFilters() {
  for (const field of [filters.text, filters.method, filters.outcome, filters.other]) field.value = "";
  confusion = null;
  applyFilters();
}

const methodsOf = (sides) => sides.map((side) => side.method);
offer(filters.method, methodsOf(allSides));
offer(filters.outcome, allSides.map((side) => side.outcome).sort());
offer(filters.other, entries.flatMap((entry) => (entry.sides.length > 1 ? methodsOf(entry.sides) : [])));
form.hidden = false;
form.oninput = applyFilters;
form.onreset = clearFilters;
form.onsubmit = (event) => event.preventDefault();
byId("more").onclick = () => drawUpTo(drawn + 5 * PAGE);
addEventListener("hashchange", () => follow(location.hash.slice(1)));
addEventListener("click", ({target}) => target.hash && target.hash === location.hash && follow(target.hash.slice(1)));
applyFilters();
follow(location.hash.slice(1));
