// Building the page. Users' text only ever enters it as text nodes.

const byId = (id) => document.getElementById(id);
const whole = (number) => Math.round(number).toLocaleString("en");
const counted = (number, thing) => `${whole(number)} ${thing}${number === 1 ? "" : "s"}`;

// Rounded down, so that whatever shows as 95% passes a threshold of 0.95.
function percent(share) {
  const nearest = Math.round(100 * share);
  return `${nearest / 100 > share ? nearest - 1 : nearest}%`;
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== null && child !== false));
  return made;
}

function button(text, action, className = "") {
  return Object.assign(element("button", className, text), { type: "button", onclick: action });
}

// A cell that is a number is rounded, and goes on the right.
function fillTable(table, rows) {
  const body = table.querySelector("tbody");
  body.replaceChildren();
  for (const cells of rows) {
    const cell = (value) =>
      typeof value === "number" ? element("td", "number", whole(value)) : element("td", "", value);
    body.append(element("tr", "", ...cells.map(cell)));
  }
}
