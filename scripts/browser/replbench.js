// Builds and runs the replbench command, for the tests of the pages that it writes.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

export const repository = fileURLToPath(new URL("../..", import.meta.url));

/** A temporary folder that holds a fresh build of replbench, and what it writes. */
export class Workspace {
  folder = mkdtempSync(join(tmpdir(), "replbench-"));

  constructor() {
    execFileSync("go", ["build", "-o", this.folder, "./cmd/replbench"], { cwd: repository });
  }

  /**
   * Runs replbench in the folder, and returns what it printed. Any exit status but 0 throws.
   * @param {...string} args
   */
  run(...args) {
    return execFileSync(this.path("replbench"), args, { cwd: this.folder, encoding: "utf8", maxBuffer: 1 << 28 });
  }

  /** @param {string} name */
  path(name) {
    return join(this.folder, name);
  }

  /** @param {string} name */
  url(name) {
    return pathToFileURL(this.path(name)).href;
  }

  remove() {
    rmSync(this.folder, { recursive: true });
  }
}

/**
 * Returns what does not fit a page: the page itself if it is too wide, and each element that hides some of its width.
 * @param {import("playwright-core").Page} page
 */
export function clipped(page) {
  return page.evaluate(() =>
    [...document.querySelectorAll("html, body *")]
      .filter((element) => element === document.documentElement || getComputedStyle(element).overflowX !== "visible")
      .filter((element) => !element.matches("input, select") && element.scrollWidth > element.clientWidth + 1)
      .map((element) => `${element.tagName} ${element.id} ${element.className}`),
  );
}
