"""A task's progress, its result and its download."""

from starlette.responses import FileResponse, Response

from absa_bridge.actors import Right
from absa_bridge.console.routing import Open, Router
from absa_bridge.console.visit import Visit, redirect
from absa_bridge.errors import NotFound
from absa_bridge.operations.sessions import record_export

router = Router()


@router.page("/work/{id}", Open.OWN_ACCOUNT)
def progress(visit: Visit, id: str) -> Response:
    task = visit.task(id)
    if not task.was_started:
        return redirect(task.about["back"])
    # In this order, or work that ends in between would look interrupted.
    running, done = task.is_running, task.done
    if done and done.url and not (done.html or done.download or done.secret):
        return redirect(f"{done.url}{'&' if '?' in done.url else '?'}done={id}")
    return visit.render("work.html", task=task, running=running and not done, done=done, failure=task.failure)


@router.page("/work/{id}/file", Right.READ)
def download(visit: Visit, id: str) -> Response:
    task = visit.task(id)
    if not (done := task.done) or not done.download:
        raise NotFound("There is nothing to download here.", code="no_download")
    file = task.file(done.download)
    record_export(visit.bridge, visit.actor, task.about["title"], file)
    return FileResponse(file, filename=file.name)
