"""Gathers what the model is told before a request."""

import os

from ...state.base.text import counted
from ...state.blocks import blocks
from ...state.protocol import TurnReply
from ...state.store.presences import Presence
from . import subjects
from .alarms import loss_notes
from .change_notes import animate_note, change_notes
from .company import company_note, mixed_work_note, swept_along_note
from .context import Context
from .conversation import Conversation
from .firing import Firing
from .history import history_note
from .introduction import clock_note, introduction
from .news import FileNews, Source, TreeNews, polled_news, take_news
from .polling import poll_if_unfollowed
from .reminders import Reminders
from .sight import see_results


class Delivery:
    def __init__(self, context: Context, conversation: Conversation) -> None:
        self._context = context
        self._conversation = conversation
        self._reminders = Reminders(context)

    async def run(self, vanished: list[str], others: list[Presence]) -> TurnReply:
        context = self._context
        turn, scene, memory = context.turn, context.scene, context.memory
        subjects.forget_unseen(context)
        if turn.compacted:
            self._reminders.arm_all()
        if turn.phase == "prompt":
            memory.rescued_files = 0
        see_results(context)
        all_news = await take_news(context, vanished)
        news_notes = await self._news_notes(all_news)
        self._forget_trees(vanished)
        memory.wrote_over = {}

        notes = [clock_note(turn.clock)] if turn.clock and scene.is_on("clock") else []
        notes += subjects.changed_notes(context, subjects.current_notes(context, company_note(context, others)))
        notes += news_notes
        if turn.phase == "settle":
            notes.append(self._reminders.send_back())
        reply = TurnReply(message=blocks(notes))
        if_silent = blocks(subjects.withdrawals_if_silent(memory.told))
        if if_silent != memory.if_silent or turn.earlier is not None:
            reply.if_silent = memory.if_silent = if_silent
        reply.introduction = introduction(turn.host, scene.is_on("environment"))
        return reply

    async def _news_notes(self, all_news: list[TreeNews]) -> list[str]:
        context = self._context
        files = polled_news(context) if context.memory.polled else {}
        for news in all_news:
            files |= news.files
        animate = self._animate_files()
        if not (all_news or files or context.turn.tools or context.memory.counted):
            return []
        notes = [await history_note(context, all_news) if context.scene.is_on("history") else ""]
        reminder = await self._reminder_note(all_news, files)
        if any(file.source is Source.PUT_BACK for file in files.values()):
            context.memory.rescued_files = 0
        losses = await loss_notes(context, all_news)
        if not (all_news or files or context.memory.counted):
            return [*losses, reminder]
        about_animate = animate_note(context, files, animate)
        changes = await change_notes(context, {path: files[path] for path in files.keys() - context.lost_paths})
        see_results(context)
        notes += [*losses, *changes, about_animate]
        if context.scene.is_on("outside_changes"):
            notes += [mixed_work_note(context, all_news), await swept_along_note(context, all_news)]
        return [*notes, reminder]

    def _animate_files(self) -> frozenset[str]:
        """Those that are animate now, or were at the last turn."""
        context, before = self._context, self._conversation.animate
        animate = context.scene.home.animate
        if context.scene.followed:
            animate = animate.union(*(workspace.animate for workspace in context.scene.followed.values()))
        if animate is before:
            return animate
        self._conversation.animate = animate
        for path in animate - before:
            if os.path.lexists(path):
                poll_if_unfollowed(context, path)
        return animate | before

    async def _reminder_note(self, all_news: list[TreeNews], files: dict[str, FileNews]) -> str:
        context = self._context
        written = [tool.path for tool in context.turn.tools if tool.kind in ("edit", "write", "talk")]
        if places := [*written, *(news.root for news in all_news), *context.first_met]:
            configurations = await context.scene.configurations_for(places)
            if configurations:
                await Firing(context, self._reminders, configurations).run(all_news, files)
        self._reminders.close_met()
        return self._reminders.due_note()

    def _forget_trees(self, vanished: list[str]) -> None:
        memory, scene = self._context.memory, self._context.scene
        if vanished or (len(memory.trees) > len(scene.trees) and not scene.late_roots):
            for root in memory.trees.keys() - scene.trees.keys() - (scene.late_roots - set(vanished)):
                del memory.trees[root], memory.heard_up_to[root]


def footer(context: Context, others: list[Presence], has_daemon: bool) -> str:
    """Only when there is something to say."""
    memory, parts = context.memory, []
    if open_count := sum(reminder.is_open for reminder in memory.reminders.values()):
        parts.append(counted(open_count, "open reminder"))
    if memory.rescued_files:
        parts.append(f"{counted(memory.rescued_files, 'file')} rescued (/timeline)")
    if others:
        parts.append("another Pi is here")
    if not has_daemon:
        parts.append("daemon down")
    if context.scene.late_roots:
        parts.append("git gives no answer")
    if not context.recorder.storage.store.is_on_disk:
        parts.append("timeline not keeping")
    return f"lookout: {', '.join(parts)}" if parts else ""
