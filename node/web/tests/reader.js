// A reader at the page. Whatever the test, the page must keep its token, its requests and its
// console to itself, and must run nothing that a corpus holds.

/** @import { TestContext } from "node:test" */
/** @import { BrowserContextOptions, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after } from "node:test";
import { launch } from "./chromium.js";
import { PATIENCE } from "./nodes.js";

const browser = await launch();
after(() => browser.close());

/** @param {string | null} text The first whole number in it. */
export function number(text) {
  return Number(/[\d,]+/.exec(text ?? "")?.[0].replaceAll(",", ""));
}

export class Reader {
  /**
   * Opens a node's address in a new browser profile.
   * @param {TestContext} test
   * @param {string} address
   * @param {BrowserContextOptions} options
   */
  static async open(test, address, options = {}) {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(PATIENCE);
    const reader = new Reader(await context.newPage(), address);
    test.after(async () => {
      const ran = await reader.page.evaluate(() => "ran" in window);
      await context.close();
      assert.deepEqual([ran, reader.faults], [false, []]);
    });
    await reader.page.goto(address);
    await reader.settled();
    return reader;
  }

  /**
   * @param {Page} page
   * @param {string} address
   */
  constructor(page, address) {
    const { origin, hash } = new URL(address);
    this.page = page;
    this.origin = origin;
    this.token = new URLSearchParams(hash.slice(1)).get("token") ?? "no token";
    /** @type {string[]} */
    this.faults = [];
    page.on("pageerror", (error) => this.faults.push(String(error)));
    page.on("console", (message) => {
      // The browser itself logs each refusal of the API, which the page then shows, and each
      // request to a node that a test has stopped.
      const { url } = message.location();
      const stopped = url.startsWith(origin) && message.text().endsWith("ERR_CONNECTION_REFUSED");
      const refusal = stopped || url.startsWith(`${origin}/api/`);
      if (["error", "warning"].includes(message.type()) && !refusal)
        this.faults.push(message.text());
    });
    page.on("request", (request) => {
      const url = request.url().replace(/#.*/, "");
      if (new URL(url).origin !== origin) this.faults.push(`a request left for ${url}`);
      if (`${url} ${request.postData() ?? ""}`.includes(this.token))
        this.faults.push(`${url} has the token`);
    });
  }

  /** Waits until what the address names is shown. */
  async settled() {
    // A link's change of address is announced in a later task.
    await this.page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => setTimeout(done))),
    );
    await this.page.locator("main[aria-busy=false]:not(:has(#summary .counting))").waitFor();
    const links = await this.page.evaluate(
      () =>
        location.href + document.body.innerText + [...document.links].map((it) => it.href).join(),
    );
    assert.ok(!links.includes(this.token), "the token shows");
  }

  /** @param {Record<string, string>} state The fields of an address. */
  async visit(state) {
    await this.page.goto(
      `${this.origin}/#${new URLSearchParams({ corpus: "tales", ...state }).toString()}`,
    );
    await this.settled();
  }

  /** @param {string} query */
  async search(query) {
    await this.page.locator("#query").fill(query);
    await this.press("Enter");
  }

  /** @param {string[]} keys */
  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settled();
    }
  }

  /** @param {string} name A button's or a link's. */
  async click(name) {
    const [button, link] = [
      this.page.getByRole("button", { name, exact: true }),
      this.page.getByRole("link", { name, exact: true }),
    ];
    await button.or(link).click();
    await this.settled();
  }

  async back() {
    await this.page.goBack();
    await this.settled();
  }

  async hits() {
    return number(await this.page.locator("#summary strong").textContent());
  }

  /** @param {string} selector */
  texts(selector) {
    return this.page.locator(selector).allTextContents();
  }

  /** The title of the message that stands in place of rows. */
  message() {
    return this.page.locator(".message h2").textContent();
  }

  /**
   * The text of the exported file.
   * @param {string} format As the menu names it.
   */
  async export(format) {
    await this.page.locator("#export").click();
    const download = this.page.waitForEvent("download");
    await this.page.getByRole("button", { name: format }).click();
    const text = await readFile(await (await download).path(), "utf8");
    assert.ok(!text.includes(this.token), "the export has the token");
    return text;
  }
}
