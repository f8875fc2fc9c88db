// Every candidate and suspect in brief, by row number, and choosing among them.

const bytes = (text) => {
  const raw = atob(text);
  const found = new Uint8Array(raw.length);
  for (let at = 0; at < raw.length; at++) found[at] = raw.charCodeAt(at);
  return found;
};

// Without accents, case or punctuation, so that any keyboard can type a name.
const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\p{M}'‘’ʼʻ`´]/gu, "")
    .toLowerCase()
    .replace(/[\s\p{Pd}_,.()]+/gu, " ")
    .trim();

class Table {
  constructor(listing, state) {
    Object.assign(this, listing);
    this.update(state);
  }

  update(state) {
    this.state = state;
    this.chances = new Float64Array(bytes(state.chances).buffer);
    this.open = bytes(state.open);
  }

  // `part` is "ids" or "names".
  edge(row, part = "ids") {
    const [head, tail] = [0, 1].map((end) => this.entities[part][this.ends[2 * row + end]]);
    return [head, this.relations[part][this.middles[row]], tail];
  }

  // The row of an edge that was listed before the database was read again, or -1.
  find([head, relation, tail]) {
    this.places ??= new Map(this.middles.map((_, row) => [JSON.stringify(this.edge(row)), row]));
    return this.places.get(JSON.stringify([head, relation, tail])) ?? -1;
  }

  undecided(view) {
    if (view === "sample") return this.state.sample;
    const [first, last] =
      view === "suspects" ? [this.candidates, this.open.length] : [0, this.candidates];
    const rows = [];
    for (let row = first; row < last; row++) if (this.open[row]) rows.push(row);
    return rows;
  }

  // The rows that pass the filters, with the closest matches to the search first.
  chosen({ view, search, relation, least }) {
    const wanted = this.relations.ids.indexOf(relation);
    const closeness = this.searcher(folded(search));
    const groups = [[], [], []];
    for (const row of this.undecided(view)) {
      if ((!relation || this.middles[row] === wanted) && this.chances[row] >= least / 100) {
        groups[closeness(row)]?.push(row);
      }
    }
    return groups;
  }

  ordered(filters) {
    const groups = this.chosen(filters);
    if (filters.view === "sample") return groups.flat();
    return groups.flatMap((rows) => rows.sort((a, b) => this.chances[b] - this.chances[a]));
  }

  // 0 if an end is called just that, 1 if its words start so, 2 if it is in there at all, or 3.
  searcher(text) {
    if (!text) return () => 0;
    const texts = ({ ids, names }) =>
      ids.map((id, at) => ` ${folded(names[at])} |${id === names[at] ? "" : ` ${folded(id)} |`}`);
    this.texts ??= [texts(this.entities), texts(this.relations)];
    const [entities, relations] = this.texts;
    const words = text.split(" ");
    return (row) => {
      const ends = [entities[this.ends[2 * row]], entities[this.ends[2 * row + 1]]];
      const all = `${ends[0]}${relations[this.middles[row]]}${ends[1]}`;
      if (!words.every((word) => all.includes(word))) return 3;
      if (ends.some((end) => `|${end}`.includes(`| ${text} |`))) return 0;
      return words.every((word) => all.includes(` ${word}`)) ? 1 : 2;
    };
  }

  // How many of these rows fall in each group, and how many of those should be right.
  tally(rows, groupOf) {
    const found = new Map();
    for (const row of rows) {
      const [edges, right] = found.get(groupOf(row)) ?? [0, 0];
      found.set(groupOf(row), [edges + 1, right + this.chances[row]]);
    }
    return found;
  }

  expected(rows) {
    return rows.reduce((sum, row) => sum + this.chances[row], 0);
  }
}
