"""Setting a profile's numbers, lifting its halt, and recovering a restored ledger."""

from absa_bridge.actors import Right
from absa_bridge.console.changes import REASON, Confirmation, Field
from absa_bridge.console.inputs import chosen
from absa_bridge.console.pages.bank_files.link import PAGE, unsent
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import day, words
from absa_bridge.console.visit import Visit
from absa_bridge.formats.common import VERIFICATION, ServiceName
from absa_bridge.operations import numbers, recovery
from absa_bridge.operations.profiles import pick_profile, visible_profiles
from absa_bridge.operations.status import overview
from absa_bridge.text import plural

router = Router()


@router.change("/bank-files/numbers", Right.OPERATE, operation="numbers set")
def set_numbers(visit: Visit) -> Confirmation:
    name = _profile(visit)
    profile = visit.bridge.settings.profiles[name]
    kinds: list[ServiceName] = list(profile.services)
    if profile.verification:
        kinds.append(VERIFICATION)
    count, total, _ = unsent(visit, name)

    def act(task: Task) -> Done:
        done = numbers.set_numbers(
            visit.bridge,
            visit.actor,
            name,
            visit.arg("reason"),
            transmission=visit.number("transmission"),
            kind=chosen(visit, "service", kinds),
            generation=visit.number("generation"),
            sequence=visit.number("sequence"),
        )
        held = [f"Held {plural(done.held, 'payment')} that the bank may have paid."] if done.held else []
        return Done(f"The numbers of {name} are set.", PAGE, done.warnings + held)

    services = {"": "None"} | {kind: f"{words(kind)}s" for kind in kinds}
    return Confirmation(
        title=f"Set the numbers of {name}?",
        text="Ask the bank for the last numbers that it accepted. What you leave empty stays as it is. "
        "This also lifts a halt, so the next run may send the payments counted below.",
        count=count,
        total=total,
        facts=_facts(visit, name),
        fields=[
            Field("transmission", "Last transmission number", "number", required=False),
            Field("service", "Service", "select", "", "For the two numbers below.", services, required=False),
            Field("generation", "Its last generation number", "number", required=False),
            Field("sequence", "Its last sequence number today", "number", required=False),
            REASON,
        ],
        button="Set the numbers",
        danger=True,
        back=PAGE,
        act=act,
    )


@router.change("/bank-files/resume", Right.OPERATE, operation="resume")
def resume(visit: Visit) -> Confirmation:
    name = _profile(visit)
    count, total, _ = unsent(visit, name)

    def act(task: Task) -> Done:
        if numbers.resume(visit.bridge, visit.actor, name, visit.arg("reason")).was_halted:
            return Done(f"Lifted the halt of {name}. Held payments stay held.", PAGE)
        return Done(f"Profile {name} is not halted, so nothing changed.", PAGE)

    return Confirmation(
        title=f"Resume sending for {name}?",
        text="Ask the bank first what it has paid, and whether these are the last numbers that it accepted. "
        "The next run may then send the payments counted below.",
        count=count,
        total=total,
        facts=_facts(visit, name),
        button="Resume sending",
        danger=True,
        back=PAGE,
        act=act,
    )


@router.change("/bank-files/recover", Right.OPERATE, operation="recover")
def recover(visit: Visit) -> Confirmation:
    profile = visit.arg("profile") or None if visit.actor.sees(None) else _profile(visit)

    def act(task: Task) -> Done:
        task.progress("Reading the archive's files into the ledger")
        done = recovery.recover(visit.bridge, visit.actor, profile, visit.arg("reason"))
        warnings = [f"Profile {name} stays halted until you resume it." for name in done.halted]
        if done.left:
            left = f"Nothing is sent until these are recovered too: {', '.join(done.left)}."
            return Done(f"Recovered {profile}.", PAGE, [left, *warnings])
        return Done("The ledger is level with the archive.", PAGE, warnings)

    return Confirmation(
        title="Recover the ledger?",
        text="After a restore from a backup, this teaches the ledger what the archive knows, so that nothing "
        "is paid twice. It sends nothing, and each profile stays halted until you resume it.",
        facts=[("Profiles", ", ".join(visible_profiles(visit.bridge, visit.actor, profile)))],
        button="Recover the ledger",
        back=PAGE,
        act=act,
    )


def _profile(visit: Visit) -> str:
    return pick_profile(visit.bridge, visit.actor, visit.arg("profile") or None)


def _facts(visit: Visit, name: str) -> list[tuple[str, object]]:
    found = numbers.show_numbers(visit.bridge, visit.actor, name)[name]
    facts: list[tuple[str, object]] = [
        ("Why it is halted", overview(visit.bridge, visit.actor).profiles[name].halted),
        ("Last transmission", found["transmission"]),
    ]
    for kind, one in found["services"].items():
        when = f" on {day(one['sequence_date'])}" if one["sequence_date"] else ""
        facts.append((f"{words(kind)}s", f"Generation {one['generation']}, sequence {one['sequence']}{when}"))
    if VERIFICATION in found:
        facts.append(("Verifications", f"Generation {found[VERIFICATION]['generation']}"))
    return facts
