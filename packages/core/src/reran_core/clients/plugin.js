// Connects your agent to the program below. `init` writes this file anew, and `uninstall` removes it.
import { spawn } from "node:child_process"

const HOOKS = {}

// How many messages the program may have missed.
let missed = 0

// Resolves to the program's reply, or to {} if it has none, fails, is slow or is gone.
function ask(event, message) {
  return new Promise((resolve) => {
    const { command, timeout } = HOOKS.events[event]
    const child = spawn("/bin/sh", ["-c", command], { stdio: ["pipe", "pipe", "ignore"], detached: true })
    const timer = setTimeout(() => {
      missed++
      resolve({})
      quietly(() => process.kill(-child.pid, "SIGKILL"))()
    }, timeout * 1000)
    const chunks = []
    const finish = async (status) => {
      if (status !== 0) missed++
      clearTimeout(timer)
      resolve((await quietly(() => JSON.parse(Buffer.concat(chunks).toString()))()) ?? {})
    }
    child.on("error", finish).on("close", finish)
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {}).end(JSON.stringify({ [CLIENT]: 1, event, ...message }))
  })
}

// Says that a call of any tool has started or ended, to a program that wants to know. Resolves to its note.
async function report(event, call) {
  if (HOOKS.events[event] && !["read", "search"].includes(TOOLS[call.tool])) return (await ask(event, call)).note
}

// A client fails the agent's call if a callback throws.
function quietly(callback) {
  return async (...words) => {
    try {
      return await callback(...words)
    } catch {}
  }
}

// With a copy in the user's folder and one in the project, only the first does anything.
function isFirstCopy(directory) {
  return (globalThis[Symbol.for(`${HOOKS.product} in ${directory}`)] ??= import.meta.url) === import.meta.url
}

const newSession = () => ({ running: new Map(), ended: new Map(), held: new Map(), missed })

// Some providers reuse call ids, so each call gets one of ours.
function begin({ running }, callId) {
  const id = crypto.randomUUID()
  if (HOOKS.events.after) running.set(callId, { id, at: Date.now() })
  return id
}

// The time that our own hook took must not make a quick call look slow.
function restartClock({ running }, callId) {
  if (running.has(callId)) running.get(callId).at = Date.now()
}

function end({ running, ended }, callId) {
  const { id, at } = running.get(callId) ?? { id: crypto.randomUUID(), at: Date.now() }
  running.delete(callId)
  ended.set(callId, { id, at: Date.now() })
  return { id, seconds: (Date.now() - at) / 1000 }
}

// Of the results in the model's latest request: those that are new, and all that are still as they came.
function context(session, results) {
  const { ended, held } = session
  // The program may not know of a newer run, so it must not point at an older one.
  if (session.missed !== missed) held.clear()
  session.missed = missed
  const delivered = []
  const retained = new Map()
  for (const { key, callId, endedAt, text } of results) {
    const fresh = ended.get(callId)
    // An old result under the same id must not pass for the new one.
    if (fresh && endedAt >= fresh.at) {
      ended.delete(callId)
      held.set(key, { id: fresh.id, text })
      delivered.push(held.get(key))
    }
    if (held.get(key)?.text === text) retained.set(key, held.get(key))
  }
  for (const key of held.keys()) if (!retained.has(key)) held.delete(key)
  return { delivered, retained: [...retained.values()].map(({ id }) => id) }
}
