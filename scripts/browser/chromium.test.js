import assert from "node:assert/strict";
import { test } from "node:test";
import { launch, watchedPage } from "./chromium.js";

test("a page's console errors and exceptions are collected", async (t) => {
  const browser = await launch();
  t.after(() => browser.close());
  const { page, errors } = await watchedPage(browser);
  await page.setContent(`<script>console.error("logged"); throw new Error("thrown")</script>`);
  await page.evaluate(() => {});
  assert.deepEqual(errors.toSorted(), ["Error: thrown", "logged"]);
});
