import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/third_party/", "**/testdata/", "results/", "dist/"] },
  js.configs.recommended,
  {
    // Some files run in a page, some in Node, and the tests of pages hold code for both.
    languageOptions: { globals: { ...globals.browser, ...globals.node } },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
