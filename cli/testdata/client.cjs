// Drives snap with the official TypeScript MCP SDK. Its argument is "stdio" or a URL.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main(target) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(target === "stdio"
    ? new StdioClientTransport({ command: "snap", args: ["mcp", "-q"], env: process.env })
    : new StreamableHTTPClientTransport(new URL(target)));
  const { tools } = await client.listTools();
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;

  const head = await call("fs_pull", { label: "main" });
  let execution = await call("run_js", { fs: "main", code: "await fs.writeFile('/data/out.txt', 'hello'); 'done'" });
  do {
    execution = await call("get_execution", execution);
  } while (execution.status === "running");
  const pushed = await call("fs_push", { ca_id: execution.fs, label: "main", expected: head.ca_id });
  const file = await call("fs_read", { path: "data/out.txt" });
  for (const tool of tools.filter((t) => t.annotations.readOnlyHint)) {
    await call(tool.name, { path: "data", label: "main", run: "reads", execution_id: execution.execution_id });
  }
  const failed = await client.callTool({ name: "fs_read", arguments: { path: "absent" } });
  console.log(execution.result, pushed.status, file.content, failed.isError);
  await client.close();
}

main(process.argv[2]).catch((error) => {
  console.error(error);
  process.exit(1);
});
