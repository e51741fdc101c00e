// Drives the Chromium that is on PATH, for the tests of pages and of the browser client.
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/**
 * Starts a headless Chromium. The caller closes it.
 * @param {string[]} [args] Further command-line flags.
 */
export function launch(args = []) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args });
}

/**
 * Opens an empty page. Its console errors and uncaught exceptions are added to `errors` as they happen.
 * @param {import("playwright-core").Browser} browser
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function watchedPage(browser, options = {}) {
  const page = await browser.newPage(options);
  /** @type {string[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(String(error)));
  page.on("console", (message) => {
    if (message.type() === "error") {
      errors.push(message.text());
    }
  });
  return { page, errors };
}
