// <topk-list> shows a public board's list on any page. It has no shadow root and no styles, so the page's own apply.
(() => {
  /**
   * @typedef {{title?: string, url?: string, image?: string}} Label
   * @typedef {{item_id: string, min_count: number, estimate?: number, label?: Label}} Item
   */

  if (customElements.get("topk-list")) return;

  const TIMEOUT_MS = 15_000;
  const LONGEST_BACKOFF_S = 300;
  const source = document.currentScript?.getAttribute("src");
  const servedFrom = source && new URL(".", new URL(source, document.baseURI)).href;

  class TopkList extends HTMLElement {
    static observedAttributes = ["api", "board", "window", "k", "group", "dim", "exclude", "trending", "counts", "images", "refresh"];

    /** Ends the current polling loop. */
    #running = new AbortController();
    #list = document.createElement("ol");
    /** @type {Node[]} The element's own content, while the list replaces it. */
    #fallback = [];

    connectedCallback() {
      this.#restart();
    }

    disconnectedCallback() {
      this.#running.abort();
    }

    attributeChangedCallback() {
      if (this.isConnected) this.#restart();
    }

    #restart() {
      this.#running.abort();
      this.#running = new AbortController();
      void this.#poll(this.#running.signal);
    }

    /** @param {AbortSignal} signal */
    async #poll(signal) {
      // Attributes that are set together cause one request.
      await sleep(0);
      let loaded = false;
      let failures = 0;
      while (!signal.aborted) {
        let wait;
        try {
          wait = await this.#load(signal);
          loaded = true;
          failures = 0;
        } catch (error) {
          if (signal.aborted) return;
          failures++;
          // The last good list stays, unless it was for other attributes.
          if (!loaded) this.#show([]);
          if (failures === 1) console.warn(`<topk-list> cannot load its list. The board and its window must be public. ${error}`);
          this.dataset.state = "error";
          wait = Math.min(2 ** failures, LONGEST_BACKOFF_S) * (1 + Math.random() / 2);
        }
        const refresh = this.getAttribute("refresh");
        if (refresh === "off" && failures === 0) return;
        await sleep(Math.max(wait, Number(refresh) || 0));
        while (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
      }
    }

    /**
     * @param {AbortSignal} signal
     * @returns {Promise<number>} The seconds for which the response stays fresh.
     */
    async #load(signal) {
      const response = await fetch(this.#url(), { credentials: "omit", signal: AbortSignal.timeout(TIMEOUT_MS) });
      /** @type {{items: Item[], stale: boolean, error?: {message: string}}} */
      const body = await response.json();
      if (signal.aborted) return 0;
      if (!response.ok) throw new Error(body.error?.message ?? `HTTP ${response.status}`);
      this.#show(body.items);
      this.dataset.state = body.stale ? "stale" : body.items.length > 0 ? "ready" : "empty";
      const maxAge = /max-age=(\d+)/.exec(response.headers.get("Cache-Control") ?? "");
      return Math.max(Number(maxAge?.[1] ?? 60), 1);
    }

    #url() {
      const api = this.getAttribute("api") ?? servedFrom;
      if (!api) throw new Error("Name the server in the api attribute.");
      const route = this.hasAttribute("trending") ? "trending" : "topk";
      const url = new URL(`${api.replace(/\/$/, "")}/api/v1/${route}`, document.baseURI);
      for (const name of ["board", "window", "k", "group", "exclude"]) {
        const value = this.getAttribute(name);
        if (value) url.searchParams.set(name, value);
      }
      for (const [name, value] of new URLSearchParams(this.getAttribute("dim") ?? "")) url.searchParams.set(`dim.${name}`, value);
      url.searchParams.set("labels", "true");
      return url;
    }

    /** @param {Item[]} items */
    #show(items) {
      const shown = this.contains(this.#list);
      if (items.length === 0) {
        if (shown) this.replaceChildren(...this.#fallback);
        return;
      }
      const list = document.createElement("ol");
      list.append(...items.map((item) => this.#row(item)));
      if (shown && list.isEqualNode(this.#list)) return;
      if (!shown) this.#fallback = [...this.childNodes];
      const focused = this.#list.querySelector(":focus")?.closest("li")?.dataset.id;
      this.#list = list;
      this.replaceChildren(list);
      [...list.querySelectorAll("li")].find((row) => row.dataset.id === focused)?.querySelector("a")?.focus({ preventScroll: true });
    }

    /** @param {Item} item */
    #row({ item_id, min_count, estimate, label = {} }) {
      const row = document.createElement("li");
      row.dataset.id = item_id;
      const content = isWebAddress(label.url) ? row.appendChild(create("a", { href: label.url })) : row;
      if (this.hasAttribute("images") && isWebAddress(label.image)) content.append(create("img", { loading: "lazy", alt: "", src: label.image }));
      content.append(create("bdi", { textContent: label.title ?? item_id }));
      if (this.hasAttribute("counts")) {
        const count = estimate ?? min_count;
        row.append(" ", create("data", { value: String(count), textContent: this.#format(count) }));
      }
      return row;
    }

    /** @param {number} count */
    #format(count) {
      try {
        return count.toLocaleString(this.closest("[lang]")?.getAttribute("lang") || undefined);
      } catch {
        // Pages often have a tag that Intl rejects, such as en_US.
        return count.toLocaleString();
      }
    }
  }

  /**
   * @template {keyof HTMLElementTagNameMap} Tag
   * @param {Tag} tag
   * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
   */
  function create(tag, properties) {
    return Object.assign(document.createElement(tag), properties);
  }

  /**
   * The server checks labels too. The page's safety does not rest on that.
   * @param {string | undefined} address
   * @returns {address is string}
   */
  function isWebAddress(address) {
    return /^(https?:\/\/|\/)/i.test(address ?? "");
  }

  /** @param {number} seconds */
  function sleep(seconds) {
    return new Promise((wake) => setTimeout(wake, seconds * 1000));
  }

  customElements.define("topk-list", TopkList);
})();
