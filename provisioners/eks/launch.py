"""What node groups and NodePools share: awaiting a launch, and telling its trouble from the candidate's."""

import time
from contextlib import ExitStack

from gpuqual.diagnosis.components import telling_lines
from gpuqual.errors import Inconclusive
from gpuqual.kube.api import Api
from gpuqual.provisioning import Machines
from gpuqual.results.model import Change

from .aws import poll
from .blueprint import Blueprint
from .choices import FENCE
from .keeper import Account, Keeper
from .ledger import Ledger

LAUNCH_SECONDS = 900


class Launch(ExitStack):
    """Leaving the `with` block removes the machines, and all that was made for them."""

    taints: tuple[str, ...] = ()
    differences: tuple[Change, ...] = ()
    patience = 0.0  # seconds, with trouble that may pass

    def __init__(self, ledger: Ledger, api: Api, plan: Blueprint) -> None:
        super().__init__()
        self.ledger, self.aws, self.api, self.plan = ledger, ledger.aws, api, plan
        self.name, self.cluster = ledger.new_name(), plan.cluster["name"]
        self.given_up = False
        self.callback(ledger.release, self.name)
        self.keeper = Keeper(self.aws, api, self.name, self.account, fenced=bool(plan.cell.cluster))

    def account(self, alive: int) -> Account:
        raise NotImplementedError

    def machines(self) -> Machines:
        plan, machine = self.plan, self.plan.instance_type
        return Machines(
            selector="",
            count=plan.count,
            look=self.keeper.look,
            gpus=machine.gpus if machine else None,
            vendor=machine.vendor if machine else None,
            images=(plan.image.id,) if plan.image else (),
            taints=tuple(each for each in self.taints if not each.startswith(f"{FENCE}=")),
            fenced=bool(plan.cell.cluster),
        )

    def await_launch(self) -> None:
        """A launch that the candidate dooms is left for the chain to judge. Other trouble is raised."""
        began = time.monotonic()

        def has_ended() -> bool:
            fleet = self.keeper.refresh()
            clue = self.keeper.explanation() if fleet.texts else None
            hopeless = clue and (not clue.patience or time.monotonic() - began >= self.patience)
            return len(self.keeper.alive) >= self.plan.count or fleet.given_up or bool(hopeless)

        try:
            poll(has_ended, LAUNCH_SECONDS, "the machines have not been launched")
        except Inconclusive as error:
            error.evidence += self._said()
            raise
        if len(self.keeper.alive) < self.plan.count:
            self.give_up(
                "launch-failed", "The machines were not launched, for a reason that gpuqual doesn't know."
            )

    def give_up(self, cause: str, summary: str) -> None:
        """Raises, with this cause if no other shows, unless the candidate is to blame."""
        clue = self.keeper.explanation()
        if not clue:
            raise Inconclusive(cause, summary, "Read the evidence.", self._said())
        if clue.inconclusive:
            raise Inconclusive(clue.cause, clue.summary, clue.fix, clue.evidence)
        self.given_up = True
        self.keeper.refresh()

    def _said(self) -> list[str]:
        return telling_lines("\n".join(self.keeper.fleet.texts.values()))
