import { writeFileSync } from "node:fs";
import OpenAI from "openai";

const [model, client, found] = [process.argv[2], new OpenAI(), {}];
const chat = (content, more) => client.chat.completions.create({ model, messages: [{ role: "user", content }], ...more });

found.together = (await Promise.all([chat("Say hi."), chat("Say no.")])).map((reply) => reply.choices[0].message.content);
found.stream = "";
for await (const chunk of await chat("Name a fruit.", { stream: true })) found.stream += chunk.choices[0]?.delta.content ?? "";
found.responses = (await client.responses.create({ model, input: "Name a river." })).output_text;
found.embeddings = (await client.embeddings.create({ model, input: "A word", encoding_format: "float" })).data[0].embedding;
writeFileSync("rows.jsonl", Object.entries(found).map(([task, reply]) => JSON.stringify({ task, reply }) + "\n").join(""));
