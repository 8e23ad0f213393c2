import os

from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI

prompt = ChatPromptTemplate([("system", "You add numbers. Give only the sum."), ("user", "{question}")])
chain = prompt | ChatOpenAI(model=os.environ.get("MODEL", "gpt-4o-mini"), max_tokens=20) | StrOutputParser()


def solve(task):
    return chain.invoke(task)
