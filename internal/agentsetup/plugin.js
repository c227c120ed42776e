// Written by `snap agent install`, and removed by `snap agent remove`.
// It tells snap of each prompt and tool call, so that each can be undone.
import { spawn } from "node:child_process"

const command = "COMMAND"

export const Snap = async ({ directory }) => {
  const parents = new Map() // A subagent has a session of its own.
  const calls = new Map() // The calls that have begun and not ended.
  const watched = new Map() // The conversations whose end will be reported, each with the shell that will.

  const describe = (session, event) => {
    let root = session
    while (parents.has(root)) root = parents.get(root)
    return JSON.stringify({ client: "opencode", session_id: root, agent_id: root === session ? "" : session, cwd: directory, ...event })
  }

  const start = (...args) => {
    const shell = spawn("/bin/sh", ["-c", ...args], { stdio: ["pipe", "ignore", "ignore"], detached: true })
    shell.on("error", () => {})
    shell.stdin.on("error", () => {})
    return shell
  }

  const send = (session, event) =>
    new Promise((done) => {
      start(command).on("error", done).on("exit", done).stdin.end(describe(session, event))
    })

  // opencode sends nothing when a signal ends it. So a shell waits for its end of a pipe to close.
  const watchForExit = (session) => {
    if (watched.has(session) || parents.has(session)) return
    const shell = start(`read -r line; printf %s "$0" | { ${command}; }`, describe(session, { hook_event_name: "Interrupt" }))
    shell.unref()
    shell.stdin.unref?.()
    watched.set(session, shell)
  }

  const end = (session, id, error) => {
    const call = calls.get(id)
    calls.delete(id)
    return call && send(session, { ...call, hook_event_name: "PostToolUse", error })
  }

  return {
    "chat.message": ({ sessionID }, { parts }) => {
      watchForExit(sessionID)
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      return typed.length ? send(sessionID, { hook_event_name: "UserPromptSubmit", prompt: typed.map((part) => part.text).join("\n") }) : undefined
    },
    "tool.execute.before": ({ sessionID, callID, tool }, { args }) => {
      calls.set(callID, { tool_name: tool, tool_use_id: callID, tool_input: args })
      return send(sessionID, { ...calls.get(callID), hook_event_name: "PreToolUse" })
    },
    "tool.execute.after": ({ sessionID, callID }, result) => {
      const code = result?.metadata?.exit
      return end(sessionID, callID, code ? `Exit code ${code}` : undefined)
    },
    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties ?? {}
      if (type === "session.created" && info?.parentID) parents.set(info.id, info.parentID)
      if (type === "message.part.updated" && part?.state?.status === "error") await end(part.sessionID, part.callID, "failed")
      if (type === "session.idle") await send(sessionID, { hook_event_name: "Stop" })
    },
  }
}
