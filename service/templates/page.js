// The page: its filters, which live in the address, its list, and its keys.

const PAGE = 25;
const POLL_MILLISECONDS = 3000;
const DEFAULTS = { view: "candidates", search: "", relation: "", least: "0" };
const ABOUT = {
  candidates: "Edges that the graph may be missing, each after the chance that it is true.",
  sample:
    "These are drawn evenly from the whole list. Deciding each of them measures how much of the " +
    "list is right, and corrects the other confidences.",
  suspects: "Facts that may be wrong, each after the chance that it is.",
  decided: "The latest decisions, from this page and from the command line.",
};
const KEYS = {
  candidates: "Keys: A accept, R reject, S skip, U undo.",
  suspects: "Keys: A keep, R remove, C correct, S skip, U undo.",
};

const { file, writable } = JSON.parse(byId("data").textContent);
const source = file ? new FileSource(file) : new ServerSource();
const views = Object.keys(ABOUT).filter((view) => !file || !["sample", "decided"].includes(view));
let table, filters, current;
let waiting = []; // rows that pass the filters, and are not drawn yet
let drawn = [];
let decisions = []; // rows that this tab decided, in order
let writes = 0; // that have not been answered yet

function say(text) {
  byId("status").textContent = text;
}

function fail(what, error) {
  say("");
  byId("failure").textContent = `${what} ${error.message}`;
}

function addressOf(changes) {
  const kept = Object.entries({ ...filters, ...changes }).filter(([key, own]) => own !== DEFAULTS[key]);
  return `#${new URLSearchParams(kept)}`;
}

function readAddress() {
  filters = { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  if (!views.includes(filters.view)) filters.view = DEFAULTS.view;
  fillRelations();
  for (const id of ["search", "least"]) byId(id).value = filters[id];
  drawList();
}

function fillRelations() {
  const { ids, names } = table.relations;
  const options = ids.map((id, at) => new Option(names[at], id));
  if (filters.relation && !ids.includes(filters.relation)) options.push(new Option(filters.relation));
  options.sort((one, other) => one.text.localeCompare(other.text));
  byId("relation").replaceChildren(new Option("Every relation", ""), ...options);
  byId("relation").value = filters.relation;
}

function showTrust() {
  const rows = table.chosen(filters.view === "candidates" ? filters : DEFAULTS).flat();
  const all = table.undecided("candidates").length;
  const narrowed = rows.length < all ? " that match" : "";
  const { basis, accepted, rejected } = table.state;
  byId("headline").textContent = all
    ? `About ${whole(table.expected(rows))} of the ${counted(rows.length, "edge")}${narrowed} should be right`
    : "There are no edges to review";
  byId("basis").textContent = all ? basis : table.whyEmpty;
  const decided =
    `${counted(accepted + rejected, "edge")} already decided, and no longer listed: ` +
    `${whole(accepted)} accepted and ${whole(rejected)} rejected.`;
  byId("context").textContent = [all && table.summary, accepted + rejected && decided].filter(Boolean).join(" ");
  const bands = table.tally(rows, (row) => table.bands.find(({ least }) => table.chances[row] >= least));
  const used = table.bands.filter((band) => bands.has(band));
  fillTable(byId("bands"), used.map((band) => [band.name, ...bands.get(band), band.advice]));
  byId("bands").hidden = !rows.length;
  if (!byId("yield").open) return;
  const yields = [...table.tally(rows, (row) => table.middles[row])].sort((a, b) => b[1][1] - a[1][1]);
  fillTable(byId("yield"), yields.map(([at, own]) => [table.relations.names[at], ...own]));
}

function showState() {
  const { view } = filters;
  showTrust();
  for (const link of document.querySelectorAll("nav a")) {
    const own = link.dataset.view;
    link.href = addressOf({ ...DEFAULTS, view: own });
    link.hidden = !views.includes(own);
    link.setAttribute("aria-current", own === view ? "page" : "false");
    link.dataset.count = own === "decided" ? "" : whole(table.undecided(own).length);
  }
  for (const row of drawn) row.show(table, writable);
  const matches = view === "decided" ? [] : table.chosen(filters).flat();
  const all = table.undecided(view).length;
  const none = view === "suspects" ? "No doubtful facts are stored. kgstore check --write looks for them." : "";
  byId("matches").textContent = view === "decided" ? "" : all ? `${whole(matches.length)} of ${whole(all)}.` : none;
  byId("accept-all").hidden = !writable || view !== "candidates" || !matches.length;
  byId("keys").hidden = !writable || !drawn.length;
  if (view === "decided") drawBatches();
}

function drawBatches() {
  const { batches } = table.state;
  const items = batches.map(({ id, command, created }) => {
    const when = element("span", "muted", new Date(created).toLocaleString());
    const undoing = writable && button("Undo", () => undoBatch(id, command));
    return element("li", "batch", element("bdi", "", command), when, undoing ?? null);
  });
  const hadFocus = byId("list").contains(document.activeElement);
  byId("list").replaceChildren(...items);
  byId("matches").textContent = batches.length ? "" : "Nothing has been decided yet.";
  if (hadFocus) document.querySelector("nav [aria-current=page]").focus();
}

function drawList() {
  const { view } = filters;
  byId("about").textContent = ABOUT[view];
  byId("keys").textContent = KEYS[view] ?? KEYS.candidates;
  byId("least-name").textContent = view === "suspects" ? "Doubt" : "Confidence";
  byId("filters").hidden = view === "decided" || view === "sample";
  byId("list").replaceChildren();
  [waiting, drawn, current] = [view === "decided" ? [] : table.ordered(filters), [], undefined];
  choose(drawMore(), { focus: false });
}

// Gives the first of the new rows.
function drawMore() {
  waiting = waiting.filter((row) => table.open[row]);
  const rows = waiting.splice(0, PAGE).map((row) => new Row(table, row, act));
  for (const row of rows) row.item.addEventListener("focusin", () => mark(row));
  drawn.push(...rows);
  byId("list").append(...rows.map(({ item }) => item));
  byId("more").hidden = !waiting.length;
  showState();
  explain(rows);
  return rows[0];
}

async function explain(rows) {
  try {
    for (let start = 0; start < rows.length; start += PAGE) {
      const [some, seen] = [rows.slice(start, start + PAGE), table.id];
      const { edges, entities } = await source.details(some);
      const described = new Map(entities);
      some.forEach((row, at) => {
        Object.assign(row, { seen }).explain(edges[at], described);
        row.show(table, writable);
      });
    }
  } catch (error) {
    fail("The reasons could not be read.", error);
  }
}

function mark(row) {
  current?.item.classList.remove("current");
  current = row;
  row.item.classList.add("current");
}

function choose(row, { focus = true } = {}) {
  if (!row) return;
  if (current) current.details.open = false;
  mark(row);
  row.details.open = true;
  if (!focus) return;
  row.summary.focus({ preventScroll: true });
  row.item.scrollIntoView({ block: "nearest" });
}

const nextAfter = (row) => drawn.slice(drawn.indexOf(row) + 1).find((own) => own.undecided) ?? drawMore();

// Take in what the database now holds. The rows that are drawn stay where they are.
async function adopt(state) {
  if (state.id === table.id) {
    table.update(state);
  } else {
    const fresh = await source.listing();
    table = new Table(fresh.listing, fresh.state);
    for (const row of new Set([...drawn, ...decisions])) row.row = table.find(row.ids);
    if (!drawn.some(({ row, decided }) => row >= 0 || decided)) return readAddress();
    fillRelations();
    const shown = new Set(drawn.map(({ row }) => row));
    waiting = table.ordered(filters).filter((row) => !shown.has(row));
    byId("more").hidden = !waiting.length;
    explain(drawn.filter(({ row }) => row >= 0));
  }
  const undoneElsewhere = ({ decided, row }) => decided?.batch && !decided.undoing && table.open[row];
  for (const row of decisions.filter(undoneElsewhere)) row.decided = undefined;
  decisions = decisions.filter(({ decided }) => decided);
  showState();
}

async function write(request) {
  writes++;
  byId("failure").textContent = "";
  try {
    const answer = await request;
    if (writes === 1) await adopt(answer.state); // answers may overtake each other
    return answer;
  } finally {
    writes--;
  }
}

function decide(row, [decision, , words]) {
  const decided = (row.decided = { words });
  row.failure = undefined;
  row.show(table, writable);
  decisions.push(row);
  decided.stored = write(source.decide(decision, [row.ids], { seen: row.seen }))
    .then(({ batch, refusal }) => {
      if (!batch) throw new Error(`It stays as it is, since ${refusal}.`);
      decided.batch = batch;
      say(`${words}: ${row.text}`);
    })
    .catch((error) => {
      decisions = decisions.filter((own) => own !== row);
      Object.assign(row, { decided: undefined, failure: "Not stored" });
      fail(`Not stored: ${row.text}.`, error);
    })
    .finally(() => row.show(table, writable));
  choose(nextAfter(row));
}

async function undoBatch(batch, what) {
  const rows = decisions.filter(({ decided }) => decided?.batch === batch);
  try {
    await write(source.undo(batch));
  } catch (error) {
    fail(`Not undone: ${what}.`, error);
    return false;
  }
  for (const row of rows) row.decided = undefined;
  decisions = decisions.filter(({ decided }) => decided);
  say(`Undone: ${what}`);
  if (rows.some((row) => drawn.includes(row))) showState();
  else drawList();
  return true;
}

// The row's own decision, or else this tab's latest, or else the latest from any review page.
async function undo(chosen) {
  const usable = ({ decided }) => decided && !decided.undoing;
  const row = chosen && usable(chosen) ? chosen : decisions.findLast(usable);
  if (!row) {
    const latest = table.state.batches.find(({ request }) => request === "review page");
    return latest && !writes ? undoBatch(latest.id, latest.command) : say("There is nothing to undo.");
  }
  const { decided } = row;
  decided.undoing = true;
  await decided.stored;
  if (decided.batch && (await undoBatch(decided.batch, row.text)) && drawn.includes(row)) choose(row);
  decided.undoing = false;
}

function act(row, key) {
  if (key === "u") undo(row);
  else if (key === "s" && row) choose(nextAfter(row));
  else if (row?.undecided && row.choices[key]) decide(row, row.choices[key]);
}

function acceptAll() {
  const rows = table.chosen(filters).flat();
  const edges = rows.map((row) => table.edge(row));
  const wrong = rows.length - table.expected(rows);
  const lowest = percent(rows.reduce((least, row) => Math.min(least, table.chances[row]), 1));
  byId("question").textContent =
    `Accept ${counted(rows.length, "edge")}, from ${lowest} up? About ${whole(wrong)} of them ` +
    `should be wrong. ${table.state.basis} You can undo this.`;
  const dialog = Object.assign(byId("confirm"), { returnValue: "" });
  dialog.onclose = async () => {
    if (dialog.returnValue !== "accept") return;
    say("Saving…");
    try {
      const { count, refusal } = await write(source.decide("accept", edges, { bulk: true }));
      if (!count) throw new Error(`They stay as they are, since ${refusal}.`);
      decisions = [];
      say(`Accepted ${counted(count, "edge")}. U undoes that.`);
      drawList();
    } catch (error) {
      fail("Not stored.", error);
    }
  };
  dialog.showModal();
}

function onKey(event) {
  const typing = event.target.closest("input, select, dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && current?.item.contains(event.target)) {
    event.preventDefault();
    choose(drawn[drawn.indexOf(current) + step] ?? (step > 0 ? drawMore() : undefined));
  } else if (writable && !event.repeat && event.key.length === 1) {
    act(current, event.key.toLowerCase());
  }
}

async function poll() {
  const before = table.state;
  const state = await source.state(before.revision).catch(() => ({}));
  if (state.id && !writes && table.state === before) await adopt(state).catch(() => {});
  setTimeout(poll, POLL_MILLISECONDS);
}

function whenOpened(id, load) {
  const failed = (error) => fail("That could not be read.", error);
  byId(id).addEventListener("toggle", () => byId(id).open && load().catch(failed));
}

async function start() {
  const { listing, state } = await source.listing();
  table = new Table(listing, state);
  readAddress();
  addEventListener("hashchange", readAddress);
  addEventListener("keydown", onKey);
  for (const id of ["search", "relation", "least"]) {
    byId(id).addEventListener("input", () => {
      filters[id] = byId(id).value || DEFAULTS[id];
      history.replaceState(null, "", addressOf({}));
      drawList();
    });
  }
  byId("more").onclick = () => drawMore()?.item.focus();
  byId("accept-all").onclick = acceptAll;
  whenOpened("yield", async () => showTrust());
  whenOpened("rules", async () => fillTable(byId("rules"), await source.patterns()));
  whenOpened("accuracy", async () => {
    const images = (await source.plots()).map(([alt, src]) => Object.assign(new Image(), { alt, src }));
    byId("plots")?.replaceChildren(...images);
  });
  if (!file) setTimeout(poll, POLL_MILLISECONDS);
}

start().catch((error) => fail("The list could not be read.", error));
