// Loads nengi 1, whose sources are ES modules without file extensions. Its own loader for them, the
// package esm, no longer runs on Node. Its WebSocket library is native code that is not needed here.
import module from "node:module";

if (!module.registerHooks) throw new Error("the nengi adapter needs Node 22.15 or later");

const root = new URL(".", import.meta.resolve("nengi/package.json")).href;

/** @param {string} source */
const moduleOf = (source) => ({ url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true });

module.registerHooks({
  resolve(specifier, context, next) {
    if (!context.parentURL?.startsWith(root)) return next(specifier, context);
    if (specifier === "@clusterws/cws") return moduleOf("export class WebSocketServer {}");
    if (specifier === "eventemitter3") {
      // Node cannot find this CommonJS package's named export.
      return moduleOf(`export { default as EventEmitter } from ${JSON.stringify(next(specifier, context).url)}`);
    }
    const bare = specifier.startsWith(".") && !specifier.endsWith(".js");
    return next(bare ? `${specifier}.js` : specifier, context);
  },
  load: (url, context, next) => next(url, url.startsWith(root) ? { ...context, format: "module" } : context),
});

/** @param {string} path */
const load = async (path) => (await import(`${root}${path}.js`)).default;

export const { version } = module.createRequire(import.meta.url)("nengi/package.json");
export const Instance = await load("core/instance/Instance");
export const BinaryType = await load("core/binary/BinaryType");
export const readSnapshot = await load("core/snapshot/reader/readSnapshotBuffer");
export const writeCommands = await load("core/snapshot/writer/createCommandBuffer");
export const writePong = await load("core/snapshot/writer/createPongBuffer");
