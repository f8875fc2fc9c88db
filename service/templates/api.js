// Trying the HTTP API's routes, with each answer shown under its form.

const EXAMPLES = { predict: ["head", "relation"], explain: ["head", "relation", "tail"], compose: ["step"] };

function ask(route, body) {
  const token = byId("token")?.value;
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  return fetch(route, { method: body === undefined ? "GET" : "POST", headers, body });
}

async function fillExamples() {
  const response = await ask("example");
  if (!response.ok) return;
  const { step, ...edge } = await response.json();
  for (const form of document.forms) {
    for (const name of EXAMPLES[form.dataset.route] ?? []) {
      const values = name === "step" ? step : [edge[name]];
      values.forEach((value, at) => (form.querySelectorAll(`[name=${name}]`)[at].value ||= value));
    }
    const list = form.querySelector("textarea");
    if (list) list.value ||= JSON.stringify([edge]);
  }
}

function drawAnswer(edge) {
  const names = ["head", "relation", "tail"].map((part) => edge[`${part}_name`] || edge[part]);
  const chance = edge.confidence === null ? "?" : percent(edge.confidence);
  return element("li", "", element("b", "", `${chance} ${names.join(" · ")}`), " ", edge.why[0] ?? "");
}

async function submit(event) {
  event.preventDefault();
  const form = event.target;
  const output = form.querySelector("output");
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const route = form.dataset.route + (query.size ? `?${query}` : "");
  try {
    const response = await ask(route, form.querySelector("textarea")?.value);
    const answer = await response.json();
    const edges = [answer.pairs ?? answer].flat().filter((own) => own.why);
    const json = element("pre", "", JSON.stringify(answer, null, 2));
    const advice = response.status === 401 ? " Enter the token at the top of this page." : "";
    output.replaceChildren(
      element("p", "muted", `/${route} gave status ${response.status}.${advice}`),
      element("ul", "why", ...edges.map(drawAnswer)),
      Object.assign(element("details", "", element("summary", "", "The JSON"), json), { open: !edges.length }),
    );
  } catch (error) {
    output.replaceChildren(`No answer came: ${error.message}`);
  }
}

for (const form of document.forms) form.addEventListener("submit", submit);
byId("token")?.addEventListener("change", fillExamples);
if (!byId("token")) fillExamples();
