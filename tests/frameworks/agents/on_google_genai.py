from google import genai

client = genai.Client()


def solve(task):
    config = {"system_instruction": "You add numbers."}
    return client.models.generate_content(model="gemini-2.5-flash", contents=task["question"], config=config).text
