// Reads a JSON list of programs, and runs each in a folder of its own beneath the current one.
// It prints the list of their results.
const nodeFS = require("node:fs");

// snap's one `fs` has the methods of fs.promises, and beside them those that end in Sync.
const fs = { ...nodeFS, ...nodeFS.promises };
const AsyncFunction = (async () => {}).constructor;

async function main() {
  if (!process.version.startsWith("v20.")) console.error(`snap follows Node 20, and this is ${process.version}`);
  const top = process.cwd();
  const results = [];
  process.umask(0o022);
  for (const [i, program] of JSON.parse(nodeFS.readFileSync(0, "utf8")).entries()) {
    const root = `${top}/${i}`;
    nodeFS.mkdirSync(root);
    process.chdir(root);
    results.push(await new AsyncFunction("fs", "root", `return ${program}`)(fs, root));
  }
  console.log(JSON.stringify(results));
}

main();
