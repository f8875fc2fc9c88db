// Where the page gets its data: from the file that it is in, or from `kgstore review`.

class FileSource {
  constructor(file) {
    this.file = file;
  }

  listing = async () => this.file;
  patterns = async () => this.file.patterns;
  plots = async () => this.file.plots;
  details = async (rows) => ({
    edges: rows.map(({ row }) => this.file.edges[row]),
    entities: this.file.entities,
  });
}

class ServerSource {
  // Browsers finish a small request even if the page is closed.
  static KEPT_ALIVE_BYTES = 10_000;

  listing = () => this.ask("listing");
  patterns = () => this.ask("patterns");
  plots = () => this.ask("plots");
  details = (rows) => this.ask("details", rows.map(({ ids }) => ids));
  state = (seen) => this.ask(`state?seen=${seen}`);
  decide = (decision, edges, more) => this.ask("decide", { decision, edges, ...more });
  undo = (batch) => this.ask("undo", { batch });

  async ask(route, sent) {
    const token = new URLSearchParams(location.search).get("token");
    const body = sent && JSON.stringify(sent);
    const response = await fetch(route, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body,
      keepalive: Boolean(body) && body.length < ServerSource.KEPT_ALIVE_BYTES,
      referrerPolicy: "origin", // with none, a browser hides the origin of a POST too
    }).catch(() => {
      throw new Error("kgstore review is not running. Start it again, and open its new link.");
    });
    if (response.ok) return response.json();
    const isJson = response.headers.get("Content-Type")?.includes("json");
    throw new Error(isJson ? (await response.json()).detail : await response.text());
  }
}
