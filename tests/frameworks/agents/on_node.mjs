import { readFileSync } from "node:fs";
import OpenAI from "openai";

const task = JSON.parse(readFileSync(0, "utf8"));
console.log(`Working on ${task.id}`);
const reply = await new OpenAI().responses.create({ model: "gpt-4o-mini", input: task.question });
console.log(reply.output_text);
