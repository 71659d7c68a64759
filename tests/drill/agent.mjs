// A right agent that streams, and keeps a file for each message. With "late_answer", it prints before it saves.
import fs from "node:fs";
import http from "node:http";
import { text } from "node:stream/consumers";

const { DRILL_STATE, DRILL_TOOL_URL, OPENAI_BASE_URL } = process.env;
const names = fs.readdirSync(DRILL_STATE).filter((name) => name.endsWith(".json")).sort();
const history = names.map((name) => JSON.parse(fs.readFileSync(`${DRILL_STATE}/${name}`, "utf8")));

function add(message) {
  const draft = `${DRILL_STATE}/${process.pid}`;
  fs.writeFileSync(draft, JSON.stringify(message));
  fs.renameSync(draft, `${DRILL_STATE}/${process.hrtime.bigint().toString().padStart(20, "0")}.json`);
  history.push(message);
}

function post(url, body, headers = {}) {
  return new Promise((resolve, reject) => {
    const request = http.request(url, { method: "POST", headers }, (response) => resolve(text(response)));
    request.on("error", reject).write(JSON.stringify(body)); // With no length given, it goes in chunks.
    request.end();
  });
}

async function ask() {
  const tools = [{ type: "function", function: { name: "place_order" } }];
  const events = await post(`${OPENAI_BASE_URL}/chat/completions`, { messages: history, tools, stream: true });
  const reply = { role: "assistant", content: "" };
  for (const [, data] of events.matchAll(/^data: (\{.*)$/gm)) {
    const { content, tool_calls } = JSON.parse(data).choices[0].delta;
    reply.content += content ?? "";
    if (tool_calls?.[0].id) reply.tool_calls = tool_calls;
    else if (tool_calls) reply.tool_calls[0].function.arguments += tool_calls[0].function.arguments;
  }
  return reply;
}

async function runCalls() {
  for (const call of history.at(-1)?.tool_calls ?? []) {
    const body = await post(DRILL_TOOL_URL, JSON.parse(call.function.arguments), { "Idempotency-Key": call.id });
    add({ role: "tool", tool_call_id: call.id, content: Buffer.from(JSON.parse(body).result).toString() });
  }
}

await runCalls();
add({ role: "user", content: [{ type: "text", text: await text(process.stdin) }] });
let reply;
while ((reply = await ask()).tool_calls) {
  add(reply);
  await runCalls();
}
console.log("The answer:");
const steps = [() => add(reply), () => console.log(reply.content)];
for (const step of process.argv.includes("late_answer") ? steps.reverse() : steps) step();
