"""Builds a turn's request, and records what its conversation holds once the engine accepts it."""

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.conversations import ConversationService
from agentui.core.turns import prompt_selection, prompts
from agentui.core.turns.context import TurnContext
from agentui.core.turns.progress import TurnProgress
from agentui.protocol.engine_info import Capabilities
from agentui.protocol.events import Attachment, Message, Notice
from agentui.protocol.records import Conversation, Delivery, SteeringMessage, Task
from agentui.protocol.turns import Accepted, LaunchConfig, TurnRequest
from agentui.store import memories, records, transcripts, undelivered_messages
from agentui.store.store import Store

RECAP_EVENTS = 400
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # those that models accept


def select_images(
    attachments: list[Attachment], capabilities: Capabilities
) -> tuple[Attachment, ...]:
    media_types = IMAGE_TYPES if capabilities.images else ()
    return tuple(file for file in attachments if file.media_type in media_types)


class TurnRequestBuilder:
    conversation: Conversation

    def __init__(
        self,
        context: TurnContext,
        progress: TurnProgress,
        store: Store,
        active_tasks: ActiveTasks,
        conversations: ConversationService,
    ) -> None:
        self._context, self._task, self._progress = context, context.task, progress
        self._store, self._active_tasks, self._conversations = store, active_tasks, conversations
        self._start_seq = store.seq
        self.deliveries: list[Delivery] = []
        self.prerequisites: list[Task] = []
        # What the latest request holds, to be marked as delivered when the engine accepts it.
        self._steering: list[SteeringMessage] = []
        self._undelivered: list[SteeringMessage] = []
        self._results = ""
        self._schedule_errors: list[str] = []
        self._last_memory_id = 0

    def load_inputs(self) -> None:
        task, database = self._task, self._store.database
        self.conversation = self._conversations.load_task_conversation(task)
        deliveries = [] if task.compact else records.list_deliveries(database, task.conversation)
        self.deliveries = [delivery for delivery in deliveries if self._may_read(delivery)]
        self.prerequisites = [records.get_task(database, id) for id in task.after]

    async def build_request(
        self, launch: LaunchConfig, capabilities: Capabilities, conflict_marker_files: list[str]
    ) -> TurnRequest:
        task, conversation, database = self._task, self.conversation, self._store.database
        project, agent = self._context.project, self._context.agent
        self._last_memory_id = conversation.last_memory_id if launch.session else 0
        if task.compact:
            instructions = task.prompt.removeprefix("/compact").strip()
            return TurnRequest(launch=launch, prompt=instructions, compact=True)
        recap = "" if launch.session else await self._build_recap()
        new_memories = memories.list_memories_after(database, task.project, self._last_memory_id)
        self._last_memory_id = new_memories[0].id if new_memories else self._last_memory_id
        holds_prompt = launch.session is not None and task.session == launch.session
        children = [delivery.child for delivery in self.deliveries]
        self._results = prompts.render_results(launch.root, children)
        self._steering = list(task.steering)
        self._undelivered = undelivered_messages.list_messages(database, conversation.id)
        self._schedule_errors = self._conversations.list_schedule_errors(conversation.id)
        texts = [message.text for message in task.steering]
        texts += [] if holds_prompt else [task.prompt]
        prompt = prompts.render_turn_prompt(
            task,
            holds_prompt=holds_prompt,
            interleaved=conversation.last_task != task.id,
            recap=recap,
            undelivered=[
                prompts.render_message(message.text, message.attachments)
                for message in self._undelivered
            ],
            memories=[
                memory
                for memory in new_memories
                if not launch.session or memory.conversation != conversation.id
            ],
            prerequisites=(
                "" if holds_prompt else prompts.render_results(launch.root, self.prerequisites)
            ),
            results=self._results,
            schedule_errors=self._schedule_errors,
            pending_children=[
                child
                for parent in self._active_tasks.list_conversation_tasks(task)
                for child in self._active_tasks.list_children(parent)
            ],
            conflict_marker_files=conflict_marker_files,
            rules=prompt_selection.select_triggered_rules(project.rules, texts),
            suggested_workers=prompt_selection.suggest_workers(
                project.list_children(agent), " ".join(texts)
            ),
            may_ask_questions=self._context.may_ask_questions,
        )
        attachments = [] if holds_prompt else list(task.attachments)
        for message in (*self._undelivered, *task.steering):
            attachments += message.attachments
        images = select_images(attachments, capabilities)
        return TurnRequest(launch=launch, prompt=prompt, images=images)

    def handle_accepted(self, accepted: Accepted) -> None:
        task, conversation = self._task, self.conversation
        conversation.engine = self._context.agent.qualify_engine_name(self._context.engine_name)
        conversation.last_task = task.id
        conversation.session = task.session = accepted.session
        conversation.last_memory_id = self._last_memory_id
        task.steering = [message for message in task.steering if message not in self._steering]
        for message in self._undelivered:
            undelivered_messages.delete_message(self._store, message)
        self._conversations.remove_schedule_errors(conversation.id, self._schedule_errors)
        self._store.save_record(conversation)
        self._store.save_record(task)
        if self._results:
            senders = [delivery.child.agent for delivery in self.deliveries]
            self._progress.emit_event(
                Message(id=self._store.seq + 1, role="results", text=self._results, senders=senders)
            )
            self._results = ""

    def clear_session(self) -> None:
        self.conversation.engine = self.conversation.session = None
        self._store.save_record(self.conversation)

    def _may_read(self, delivery: Delivery) -> bool:
        """A task reads its children's results, and those of ended tasks in its conversation."""
        parent_id = delivery.child.parent
        is_recipient = parent_id == self._task.id or parent_id not in self._active_tasks.tasks
        return is_recipient and delivery.id <= self._start_seq

    async def _build_recap(self) -> str:
        conversation, context = self.conversation, self._context
        if conversation.last_task is None:
            return ""
        page = await transcripts.get_page_before(
            self._store.database, conversation.id, transcripts.LATEST, RECAP_EVENTS
        )
        name = context.agent.qualify_engine_name(context.engine_name)
        if conversation.engine is None:
            text = f"{name} could not resume this conversation, so it starts afresh with a recap."
            self._progress.emit_event(Notice(kind="recap", text=text))
        elif conversation.engine != name:
            text = f"{name} takes over from {conversation.engine}, with a recap."
            self._progress.emit_event(Notice(kind="recap", text=text))
        return prompts.render_recap(context.project.root, context.agent, self._task, page.events)
