// One edge in the list: its sentence, its chance, what it opens to, and what was decided.

const CHOICES = {
  candidate: { a: ["accept", "Accept", "Accepted"], r: ["reject", "Reject", "Rejected"] },
  suspect: {
    a: ["keep", "Keep it", "Kept"],
    r: ["remove", "Remove it", "Removed"],
    c: ["replace", "Correct it", "Corrected"],
  },
};

function drawWalk({ caption, nodes, steps, absent }) {
  const walk = element("div", absent ? "walk absent" : "walk");
  nodes.forEach(([name, end], at) => {
    walk.append(element("bdi", end ? "node end" : "node", name));
    if (!steps[at]) return;
    const [relation, inverse] = steps[at];
    walk.append(element("span", inverse ? "step inverse" : "step", element("bdi", "", relation)));
  });
  return element("figure", "", element("figcaption", "", caption), walk);
}

function drawEntity(id, name, { kind, properties } = { properties: [] }) {
  const pairs = [kind && ["kind", kind], id !== name && ["id", id], ...properties].filter(Boolean);
  const items = pairs.flatMap(([key, value]) => [element("dt", "", key), element("dd", "", value)]);
  return pairs.length ? element("div", "entity", element("b", "", name), element("dl", "", ...items)) : null;
}

class Row {
  // `act` is given this row and a key, when one of its buttons is pressed.
  constructor(table, row, act) {
    Object.assign(this, { row, act, ids: table.edge(row), names: table.edge(row, "names") });
    this.kind = row < table.candidates ? "candidate" : "suspect";
    const phrase = table.relations.phrases[table.middles[row]];
    const [head, , tail] = this.names;
    this.text = `${head} ${phrase} ${tail}`;
    this.chance = element("span", "number");
    this.mark = element("span", "mark");
    this.reason = element("span", "reason");
    const edge = [element("bdi", "", head), " ", element("bdi", "", phrase), " ", element("bdi", "", tail)];
    this.summary = element("summary", "", this.chance, element("span", "edge", ...edge), this.mark, this.reason);
    this.body = element("div", "");
    this.actions = element("div", "actions");
    this.details = element("details", "", this.summary, this.actions, this.body);
    this.item = Object.assign(element("li", this.kind, this.details), { tabIndex: -1 });
  }

  explain(about, entities) {
    this.about = about ?? { why: ["Its reasons are not here. `kgstore explain` gives them."], walks: [] };
    const { why, instead, walks } = this.about;
    const [head, relation, tail] = this.names;
    const own = {
      caption: this.kind === "suspect" ? "In the graph" : "Proposed",
      nodes: [head, tail].map((name) => [name, true]),
      steps: [[relation, false]],
      absent: this.kind === "candidate",
    };
    const ends = [0, 2].map((at) => drawEntity(this.ids[at], this.names[at], entities.get(this.ids[at])));
    this.reason.textContent = why[0] ?? "";
    this.body.replaceChildren(
      element("ul", "why", ...why.map((reason) => element("li", "", reason))),
      element("div", "entities", ...ends),
      ...[own, instead, ...walks].filter(Boolean).map(drawWalk),
    );
  }

  get choices() {
    const usable = ([, [decision]]) => decision !== "replace" || this.about?.instead;
    return Object.fromEntries(Object.entries(CHOICES[this.kind]).filter(usable));
  }

  // `decided` is what this page did: its words, and its batch once that is stored.
  show(table, writable) {
    const { decided, failure } = this;
    this.undecided = !decided && this.row >= 0 && table.open[this.row] === 1;
    if (this.undecided || !this.chance.textContent) {
      const chance = percent(table.chances[this.row]);
      this.chance.textContent = this.kind === "suspect" ? `${chance} doubt` : chance;
    }
    const done = decided ? decided.words + (decided.batch ? "" : ", saving…") : "Decided elsewhere";
    this.mark.textContent = this.undecided ? (failure ?? "") : done;
    this.item.dataset.state = this.undecided ? (failure ? "failed" : "open") : "decided";
    const choices = Object.entries(this.choices).map(([key, [, words]]) => [key, words]);
    const keys = this.undecided ? [...choices, ["s", "Skip"]] : decided ? [["u", "Undo"]] : [];
    if (!writable || String(keys) === this.offered) return;
    const hadFocus = this.actions.contains(document.activeElement);
    this.offered = String(keys);
    this.actions.replaceChildren(
      ...keys.map(([key, words]) =>
        button(`${words} (${key.toUpperCase()})`, () => this.act(this, key), key === "a" ? "main" : ""),
      ),
    );
    if (hadFocus) this.summary.focus();
  }
}
