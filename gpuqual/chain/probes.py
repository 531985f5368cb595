"""The probes that a run has in a cluster: starts them, and gathers what is known of each."""

from collections import defaultdict
from concurrent.futures import Executor, Future

from gpuqual.chain.attempt import Attempt
from gpuqual.chain.logs import Logs
from gpuqual.chain.observer import Observer
from gpuqual.errors import GpuqualError
from gpuqual.kube.api import ApiError
from gpuqual.kube.objects import Pod
from gpuqual.probe.job import Request
from gpuqual.probe.launcher import Launcher


class Probes:
    def __init__(self, launcher: Launcher, observer: Observer, logs: Logs, executor: Executor) -> None:
        self._launcher, self._observer, self._logs, self._executor = launcher, observer, logs, executor
        self._jobs: defaultdict[str, dict[str, tuple[Request, Future[None]]]] = defaultdict(dict)  # by node
        self._abandoned: set[str] = set()

    def start(self, request: Request) -> str:
        job = self._launcher.name_job()
        self._create(job, request)
        return job

    def _create(self, job: str, request: Request) -> None:
        creating = self._executor.submit(self._launcher.create, job, request)
        self._jobs[request.node][job] = request, creating
        creating.add_done_callback(lambda _: self._observer.touch(request.node))

    def abandon(self, job: str) -> None:
        if job not in self._abandoned:
            self._abandoned.add(job)
            self._executor.submit(self._launcher.delete, job)  # if it fails, the final removal tries again

    def release(self, node: str, ended_too: bool) -> None:
        """Frees the GPUs that a judged node's unfinished probes hold, or wait for."""
        for job in self._jobs.get(node, {}):
            pod = self._observer.state.probe_pods.get(job)
            if ended_too or not pod or not (has_exited(pod) or pod.ended):
                self.abandon(job)

    def forget_logs(self, node: str) -> None:
        for job in self._jobs.get(node, {}):
            if pod := self._observer.state.probe_pods.get(job):
                self._logs.forget(pod)

    def attempts(self, node: str) -> list[Attempt]:
        """The caller holds the observer's lock."""
        return [self.attempt(node, job) for job in self._jobs.get(node, {})]

    def attempt(self, node: str, job: str) -> Attempt:
        request, creating = self._jobs[node][job]
        state = self._observer.state
        if creating.done() and not creating.cancelled() and (error := creating.exception()):
            if not isinstance(error, GpuqualError):
                raise error
            if not (isinstance(error, ApiError) and error.is_outage) or job in self._abandoned:
                return Attempt(job, request, refusal=str(getattr(error, "summary", error)))
            self._create(job, request)
        pod = state.probe_pods.get(job)
        events = state.events_about(f"Pod/{pod.key}" if pod else f"Job/{job}")
        return Attempt(job, request, "", pod, tuple(events), *self._log(pod))

    def _log(self, pod: Pod | None) -> tuple[str | None, str]:
        """Read once, when the container has ended. A sidecar that a webhook added may run on."""
        container = next((each for each in pod.containers if each.name == "probe"), None) if pod else None
        if not pod or not container or container.state != "terminated":
            return None, ""
        log = self._logs.known(pod, container)
        if log.text is None:
            self._logs.refresh(pod, container, older_than=1)
        return log.text, log.trouble


def has_exited(pod: Pod) -> bool:
    """Its phase says so a second later."""
    return bool(pod.containers) and all(each.state == "terminated" for each in pod.containers)
