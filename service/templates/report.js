// The searchable list. Users' text only ever enters the page as text nodes.
"use strict";

const PAGE = 25;
const CAPTIONS = {
  path: "A path between the two",
  constant: "A fact that suggests it",
  similar: "A similar entity has it",
};
const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const count = (number) => number.toLocaleString("en");
const folded = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

const candidates = JSON.parse(byId("data").textContent).map((candidate, index) => ({
  ...candidate,
  rank: index + 1,
  text: folded([...candidate.names, ...candidate.ids].join(" ")),
}));
const relations = [...new Map(candidates.map(({ ids, names }) => [ids[1], names[1]]))];
let matches = [];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function drawWalk({ nodes, steps }, caption, className = "") {
  const walk = element("div", `walk ${className}`);
  nodes.forEach((node, at) => {
    walk.append(element("bdi", node.end ? "node end" : "node", node.name));
    const step = steps[at];
    if (step) {
      const label = element("bdi", "", step.name);
      walk.append(element("span", step.inverse ? "step inverse" : "step", label));
    }
  });
  return element("figure", "", element("figcaption", "", caption), walk);
}

function describeWalk({ kind, support, confidence }) {
  const parts = [CAPTIONS[kind]];
  if (confidence !== null) parts.push(`rule confidence ${percent(confidence)}`);
  if (support !== null) parts.push(`support ${count(support)}`);
  return parts.join(" · ");
}

function drawReasons({ ids, names: [head, relation, tail], why, walks }) {
  const proposed = {
    nodes: [head, tail].map((name) => ({ name, end: true })),
    steps: [{ name: relation }],
  };
  return element(
    "div",
    "reasons",
    element("ul", "", ...why.map((reason) => element("li", "", reason))),
    drawWalk(proposed, `Proposed: ${ids.join(" · ")}`, "proposed"),
    ...walks.map((walk) => drawWalk(walk, describeWalk(walk))),
  );
}

function drawCandidate(candidate, open) {
  const filled = element("div", "");
  filled.style.width = percent(candidate.confidence);
  const names = candidate.names.flatMap((name) => [element("bdi", "", name), " "]);
  const summary = element(
    "summary",
    "",
    element("span", "rank", count(candidate.rank)),
    element("span", "edge", ...names),
    element("div", "bar", filled),
    element("span", "number", percent(candidate.confidence)),
  );
  return Object.assign(element("details", "candidate", summary, drawReasons(candidate)), { open });
}

function showMore() {
  const shown = byId("list").childElementCount;
  const next = matches.slice(shown, shown + PAGE);
  byId("list").append(...next.map((candidate, at) => drawCandidate(candidate, shown + at === 0)));
  byId("more").hidden = shown + PAGE >= matches.length;
}

function filter() {
  const words = folded(byId("search").value).split(/\s+/);
  const relation = relations[byId("relation").selectedIndex - 1];
  matches = candidates.filter(
    ({ ids, text, confidence }) =>
      (!relation || ids[1] === relation[0]) &&
      Math.round(100 * confidence) >= Number(byId("least").value) &&
      words.every((word) => text.includes(word)),
  );
  byId("matches").textContent = `${count(matches.length)} of ${count(candidates.length)}`;
  byId("list").replaceChildren();
  showMore();
}

relations.sort((one, other) => one[1].localeCompare(other[1]));
for (const [, name] of relations) byId("relation").add(new Option(name));
for (const id of ["search", "relation", "least"]) byId(id).addEventListener("input", filter);
byId("more").addEventListener("click", showMore);
filter();
