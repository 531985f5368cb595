"""One cell on the test bench: its cluster, its stack, the chain's outcome, and what became of them."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gpuqual.chain.engine import Engine
from gpuqual.chain.observer import Observer
from gpuqual.chain.outcome import Chain
from gpuqual.cluster import Cluster
from gpuqual.diagnosis.catalog import load_catalog
from gpuqual.diagnosis.view import Wanted
from gpuqual.errors import GpuqualError, InputError
from gpuqual.evidence.collect import collect_evidence
from gpuqual.journal import Journal
from gpuqual.knowledge import is_fake
from gpuqual.kube import access
from gpuqual.kube.api import Api
from gpuqual.lab.lab import Lab
from gpuqual.lab.pods import Pods
from gpuqual.links import Link
from gpuqual.matrix.cell import Cell
from gpuqual.probe.job import Settings
from gpuqual.probe.launcher import Launcher
from gpuqual.probe.overlay import load_overlay
from gpuqual.provisioning import Provisioned, Workspace, load_provisioner
from gpuqual.results.assemble import unstarted
from gpuqual.results.model import Diagnosis, Phase
from gpuqual.run import Run
from gpuqual.stacks.install import install_stack

_REMOVAL_SECONDS = 15


class Bench:
    def __init__(self, cell: Cell, run: Run) -> None:
        self.cell, self._run = cell, run
        self.result = unstarted(cell)
        self._progress = run.progress(cell)
        self._exits = ExitStack()
        self._install_error = ""

    def open(self) -> None:
        """Call `close` even if this fails."""
        directory = self._run.cell_directory(self.cell)
        directory.mkdir(exist_ok=True)
        workspace = Workspace(self._run.id, directory, Journal(self._run.directory), self._progress)
        with self._phase("provision"):
            provisioning = load_provisioner(self.cell.provisioner).provision(self.cell, workspace)
            self.provisioned = made = self._exits.enter_context(provisioning)
            self.result.notes += made.notes
            self.api = self._exits.enter_context(Api.connect(made.kubeconfig, made.context, directory))
            target = self.api.target
            namespace = self.cell.namespace or target.namespace
            self.cluster = Cluster(os.pathsep.join(target.files), target.context, namespace, made.owned)
            if not made.owned:
                self._progress(f"looking at {target.context}")
                access.require(self.api, access.needed_to_probe(namespace))
            self._observer = observer = self._exits.enter_context(Observer(self.api, self.cell.selector))
            journal = None if made.owned else workspace.journal
            self._launcher = Launcher(self.api, self._settings(), journal, observer.dra_version)
            self._exits.callback(self.remove_probes)
            with observer.lock:
                has_dra = any(each.component.role == "dra" for each in observer.state.daemonsets.values())
            if has_dra and not made.owned:
                access.require(self.api, access.needed_for_dra(namespace))
            self._note_hardware(self.new_engine())
        if made.owned:
            with self._phase("install"):
                self._install_error = install_stack(self.cell, made, self.api, workspace)

    def close(self) -> None:
        """Whatever can't be removed stays in the journal, which the run sweeps and reports on."""
        with suppress(GpuqualError, OSError):
            self._progress("cleaning up")
            began = time.monotonic()
            self._exits.close()
            self.result.timeline.append(Phase(name="remove", seconds=round(time.monotonic() - began, 2)))
            self._run.publish(self.cell, self.result)
        self._progress("done")

    @cached_property
    def chain(self) -> Chain:
        with self._phase("chain"):
            self._engine = engine = self.new_engine()
            chain = self._recorded(engine.run(self.seconds))
            self._note_hardware(engine)
        if chain.diagnosis and (results := self._run.options.results):
            self._progress(f"{chain.verdict}: {chain.diagnosis.cause}; saving evidence")
            with suppress(GpuqualError), self._phase("evidence"):
                inspect = self.cluster.owned or self._run.options.inspect_host
                self.result.notes += collect_evidence(engine, results / "evidence" / self.cell.id, inspect)
                chain = self._recorded(engine.chain())
        return chain

    def _recorded(self, chain: Chain) -> Chain:
        self.result.nodes, self.result.coverage = list(chain.nodes), chain.coverage
        self.result.verdict, self.result.diagnosis = chain.verdict, chain.diagnosis
        return chain

    @cached_property
    def pods(self) -> Pods:
        assert self.chain  # it finds out what kind of pod works
        return Pods(self._engine, self.seconds)

    @cached_property
    def lab(self) -> Lab:
        def requalify(node: str) -> Chain:
            return self.new_engine(names=(node,), nodes=None, min_coverage=0, patient=True).run(self.seconds)

        options, owned = self._run.options, self.cluster.owned
        return Lab(self.pods, requalify, owned or options.inspect_host, owned or options.allow_disruption)

    @property
    def seconds(self) -> float:
        return self.cell.timeout or 600

    def await_link(self, link: Link, seconds: float) -> Chain:
        """Waits until the link holds or is known to be broken, and starts no probe."""
        return self.new_engine().run(seconds, until=link)

    def new_engine(self, **changes: Any) -> Engine:
        catalog = load_catalog(self._run.options.rules)
        wanted = replace(wanted_by(self.cell, self.provisioned, self._install_error), **changes)
        engine = Engine(
            self.api,
            self._observer,
            self._launcher,
            catalog,
            wanted,
            self._progress,
            self.cell.parallel_probes or 100,
        )
        self._exits.callback(engine.close)
        return engine

    def remove_probes(self) -> None:
        self._launcher.remove_all()
        state = self._observer.state
        with self._observer.lock:
            self._observer.lock.wait_for(
                lambda: self.cluster.owned or not any(self._launcher.owns(pod.probe) for pod in state.pods()),
                _REMOVAL_SECONDS,
            )

    def _settings(self) -> Settings:
        cell = self.cell
        return Settings(
            owner=f"{self._run.id}-{self._run.number(cell)}",
            namespace=self.cluster.namespace,
            deadline=math.ceil(self.seconds) + 10,
            image=cell.probe_image,
            mirror=cell.registry_mirror,
            pull_secrets=cell.pull_secrets,
            overlay=load_overlay(Path(cell.pod_overlay)) if cell.pod_overlay else {},
        )

    def _note_hardware(self, engine: Engine) -> None:
        if not engine.expected:
            engine.judge(set(), machines_changed=True)
        with self._observer.lock:
            nodes = self._observer.state.nodes
            judged = [nodes[name] for name in engine.expected if name in nodes] or list(nodes.values())
        if fake := [node.name for node in judged if is_fake(node.labels)]:
            self.result.hardware = "fake"
        if fake and self._run.options.require_real:
            raise InputError(
                f"real hardware is required, but the labels of {fake[0]} say that its GPUs are fake."
            )
        note = "NodeClaims may not be listed, so a Karpenter machine that never joined would go unseen."
        uses_karpenter = any("karpenter.sh/nodepool" in node.labels for node in judged)
        if uses_karpenter and "NodeClaim" in self._observer.forbidden and note not in self.result.notes:
            self.result.notes.append(note)

    @contextmanager
    def _phase(self, name: str) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        except Exception as error:
            if self.result.verdict != "failed":
                self.result.verdict, self.result.diagnosis = "inconclusive", Diagnosis.of_error(error)
            raise
        finally:
            self.result.timeline.append(Phase(name=name, seconds=round(time.monotonic() - began, 2)))
            self._run.publish(self.cell, self.result)


def wanted_by(cell: Cell, provisioned: Provisioned, install_error: str) -> Wanted:
    return Wanted(
        vendor=cell.vendor or (None if cell.stack == "preinstalled" else cell.stack.partition("-")[0]),
        gpus=cell.gpus,
        nodes=cell.nodes,
        names=provisioned.node_names,
        selected=bool(cell.selector),
        kubernetes=cell.kubernetes,
        runtime_class=cell.runtime_class,
        min_coverage=1.0 if cell.min_coverage is None else cell.min_coverage,
        owned=provisioned.owned,
        taints=cell.taints,
        install_error=install_error,
    )
