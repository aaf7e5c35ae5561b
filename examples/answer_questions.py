"""Answers for the person: it allows two exact commands, and takes each question's first option.

python answer_questions.py "Rebuild the project"
"""

import asyncio
import sys

import agentui

ALLOWED = ("make", "rm -rf build")


def decide(question: agentui.Question) -> agentui.Answer:
    if question.tool and question.tool.input.get("command") in ALLOWED:
        return agentui.Answer(allow=True)
    if question.choices and all(choice.options for choice in question.choices):
        firsts = {choice.question: choice.options[0].label for choice in question.choices}
        return agentui.Answer(answers=firsts)
    return agentui.Answer(allow=False, message=f"You may run only: {', '.join(ALLOWED)}.")


async def main(message: str) -> None:
    async with agentui.open_project() as project:
        task = await project.run(message, on_question=decide)
    for title in task.denied:
        print(f"Denied: {title}")
    print(task.result)


asyncio.run(main(sys.argv[1]))
