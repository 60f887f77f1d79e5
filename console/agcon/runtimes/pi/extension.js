// agcon's side inside pi. It is loaded with `--extension`, and decides nothing: before each tool
// call and model call it asks agcon and waits. wire.py holds the other end of each question.

import { randomBytes, randomUUID } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { homedir } from "node:os";
import * as ai from "@earendil-works/pi-ai/compat";
import * as host from "@earendil-works/pi-coding-agent";

const NAME = "agcon";
const LARGEST_PREVIEW = 2_000_000;

/**
 * RPC mode lets an extension ask only through dialogs. With no answer the whole turn is aborted,
 * so that calls which were allowed a moment ago do not start with nobody watching.
 */
async function ask(ctx, question, signal = ctx.signal) {
  const answer = await ctx.ui.input(NAME, JSON.stringify(question), { signal });
  if (answer !== undefined) return JSON.parse(answer);
  ctx.abort();
  throw new Error("Not run: the turn was stopped.");
}

export default function (pi) {
  const relayed = JSON.parse(process.env.AGCON_PI_MODEL || "null");
  const notes = new Map();
  let setup;

  function provide(apiKey) {
    const { url, api, catalog, ...given } = relayed;
    const { baseUrl, provider, ...known } = (catalog && ai.getModel(catalog, given.id)) || {};
    const model = {
      name: given.id,
      reasoning: false,
      input: ["text"],
      cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
      contextWindow: 128_000,
      maxTokens: 16_384,
      ...known,
      ...given,
      compat: { ...known.compat, ...given.compat },
      api,
    };
    pi.registerProvider(NAME, { baseUrl: url, apiKey, api, models: [model] });
  }

  if (relayed) provide("no-turn-is-running");

  // It takes no arguments, so a message that happens to name it can change nothing.
  pi.registerCommand(NAME, {
    description: `Connects pi ${host.VERSION} to agcon`,
    async handler(_, ctx) {
      const first = !setup;
      setup = await ask(ctx, { kind: "setup" });
      if (relayed) provide(setup.token);
      if (first) equip(ctx);
      await ask(ctx, { kind: "ready" });
    },
  });

  /** Another extension may take any tool's name, so a name alone earns no trust. */
  function originOf(name) {
    const source = pi.getAllTools().find((tool) => tool.name === name)?.sourceInfo;
    if (!source) return undefined;
    if (source.path === pi.getCommands().find((one) => one.name === NAME).sourceInfo.path) {
      return name === "bash" ? "pi" : "agcon";
    }
    return source.source === "builtin" ? "pi" : "other";
  }

  function equip(ctx) {
    // Another extension's `bash` may be a sandbox, so only pi's own is replaced.
    if (originOf("bash") === "pi" && pi.getActiveTools().includes("bash")) {
      pi.registerTool(trackedBash(ctx.cwd, pi.getSettings()));
    }
    for (const tool of setup.tools) {
      if (originOf(tool.name)) {
        ctx.ui.notify(`A pi extension has a tool ${tool.name}, so agcon's is left out.`, "warning");
        continue;
      }
      pi.registerTool({
        ...tool,
        label: tool.name,
        // agcon ends this process here, and puts the result in the session once there is one.
        // An abort must not cut the wait short, or pi would store a result of its own.
        async execute(id, _input, _signal, _onUpdate, ctx) {
          await ask(ctx, { kind: "hand_over", id }, null);
        },
      });
    }
  }

  pi.on("before_agent_start", (event) => {
    if (setup?.instructions) {
      event.systemPromptOptions.sections.operator_instructions = setup.instructions;
    }
  });

  // Some servers give calls no ids. pi runs those, and nobody could tell which result is whose.
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    const seen = new Set();
    const content = message.content.map((part) => {
      if (part.type !== "toolCall") return part;
      const id = part.id && !seen.has(part.id) ? part.id : randomBytes(12).toString("hex");
      seen.add(id);
      return id === part.id ? part : { ...part, id };
    });
    if (content.some((part, at) => part !== message.content[at])) {
      return { message: { ...message, content } };
    }
  });

  pi.on("tool_call", async (event, ctx) => {
    const { toolCallId: id, toolName: name, parentToolCallId: parent, input } = event;
    const origin = originOf(name);
    const foresee = async () => (origin === "pi" ? preview(name, input, ctx.cwd) : undefined);
    const change = await foresee();
    const verdict = await ask(ctx, { kind: "call", id, name, input, parent, origin, change });
    if (verdict.allow !== true) return { block: true, reason: verdict.refusal };
    if (verdict.input) {
      // pi does not check arguments that an extension has changed.
      const tool = pi.getAllTools().find((one) => one.name === name);
      const edited = ai.validateToolArguments(tool, { id, name, arguments: verdict.input });
      for (const key of Object.keys(input)) delete input[key];
      Object.assign(input, edited);
      notes.set(id, `The operator changed the arguments to ${JSON.stringify(edited)}.`);
      await ask(ctx, { kind: "edited", id, change: await foresee() });
    }
  });

  pi.on("tool_result", (event) => {
    const text = notes.get(event.toolCallId);
    if (!notes.delete(event.toolCallId)) return;
    const { content, structuredContent } = event;
    return { content: [...content, { type: "text", text }], structuredContent };
  });

  pi.on("turn_end", async (event, ctx) => {
    if (event.toolResults.length) await ask(ctx, { kind: "mail" }).catch(() => {});
  });

  async function mayCallModel(ctx, compaction, signal) {
    const session = ctx.sessionManager.getSessionFile();
    const { provider, id: model, contextWindow } = ctx.model;
    const question = { kind: "model_call", session, provider, model, contextWindow, compaction };
    return ask(ctx, question, signal).then(
      (verdict) => verdict.allow === true,
      () => false,
    );
  }

  pi.on("context", async (event, ctx) => {
    if (!(await mayCallModel(ctx, false))) ctx.abort();
    // An empty prompt is how a turn is resumed. Some providers refuse an empty message.
    const messages = event.messages.filter((message) => !isBlank(message));
    if (messages.length < event.messages.length) return { messages };
  });

  pi.on("session_before_compact", async (event, ctx) => {
    if (!(await mayCallModel(ctx, true, event.signal))) return { cancel: true };
  });

  // A refresh is a model call that nobody asked for, perhaps while no turn runs.
  pi.on("cache_warming_decision", () => ({ action: "stop" }));
}

function isBlank({ role, content }) {
  if (role !== "user") return false;
  return typeof content === "string" ? !content : content.every((part) => part.text === "");
}

/** pi's `bash`, but agcon learns each command's process, and can find it after pi has died. */
function trackedBash(cwd, settings) {
  const shellPath = settings.shellPath?.replace(/^~(?=\/)/, homedir());
  const options = { shellPath, commandPrefix: settings.shellCommandPrefix };
  const local = host.createLocalBashOperations({ shellPath });
  return {
    ...host.createBashToolDefinition(cwd, options),
    execute(id, input, signal, onUpdate, ctx) {
      const marker = randomUUID();
      let announced = false;
      function exec(command, directory, { onData, env, ...rest }) {
        function relay(data) {
          const line = !announced && new RegExp(`${marker} (\\d+)\n`).exec(data.toString("latin1"));
          if (!line) return onData(data);
          announced = true;
          ctx.ui.setStatus(NAME, JSON.stringify({ id, marker, pid: Number(line[1]) }));
          const after = data.subarray(line.index + line[0].length);
          const output = Buffer.concat([data.subarray(0, line.index), after]);
          if (output.length) onData(output);
        }
        // On the command's own first line, so that the shell's errors keep their line numbers.
        return local.exec(`echo "$AGCON_CALL $$"; ${command}`, directory, {
          ...rest,
          env: { ...env, AGCON_CALL: marker },
          onData: relay,
        });
      }
      const tool = host.createBashToolDefinition(cwd, { ...options, operations: { exec } });
      return tool.execute(id, input, signal, onUpdate, ctx);
    },
  };
}

/** What `edit` or `write` would make of a file: pi's own tool, run with nowhere to write. */
async function preview(name, input, cwd) {
  const define = { edit: host.createEditToolDefinition, write: host.createWriteToolDefinition };
  if (!Object.hasOwn(define, name)) return undefined;
  let change;
  const operations = {
    access: stat,
    mkdir: async () => {},
    readFile: readSmall,
    async writeFile(path, after) {
      const before = await readSmall(path).catch((error) => {
        if (error.code === "ENOENT") return "";
        throw error;
      });
      change = { path, before: before.toString(), after };
    },
  };
  try {
    await define[name](cwd, { operations }).execute("preview", structuredClone(input));
  } catch {
    // The real call reports whatever is wrong.
  }
  return change;
}

async function readSmall(path) {
  const found = await stat(path);
  if (!found.isFile() || found.size > LARGEST_PREVIEW) throw new Error("No preview");
  return readFile(path);
}
