"""The groups' quotas, each with a field for another. What is typed runs beside the present."""

from collections.abc import Mapping, Sequence

from dash import html

from caraway.condor.config.functions import number
from caraway.errors import InputError
from caraway.experiments.inputs.groups import GroupQuota
from caraway.text.counts import count_of
from dashboard.context.view import Changes, View
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.run_progress import checked

FORM = "quotas"
MAX_GROUPS_SHOWN = 200
_OPTION = "new quotas="
_SHARE = "GROUP_QUOTA_DYNAMIC_"


def _asked(view: View) -> dict[str, str]:
    own = (each for each in view.params.getlist("option") if each.startswith(_OPTION))
    changes = ";".join(each.removeprefix(_OPTION) for each in own).split(";")
    return {knob.strip(): value for knob, _, value in (each.partition("=") for each in changes)}


def _field(quota: GroupQuota, asked: str) -> Part:
    now = count_of(quota.amount, "core") if quota.is_static else f"{100 * quota.amount:g}%"
    if not quota.is_static and (share := number(asked)) is not None:
        asked = f"{100 * share:g}%"
    return controls.field(FORM, quota.knob, f"{quota.group}: now {now}", asked, "unchanged")


def draw(view: View, quotas: Sequence[GroupQuota], *, open: bool) -> Part:
    if not quotas:
        return None
    asked = _asked(view)
    fields = [_field(quota, asked.get(quota.knob, "")) for quota in quotas[:MAX_GROUPS_SHOWN]]
    help = "Type a new quota, to see who gains by it. A percentage is of the parent group's quota."
    if quotas[MAX_GROUPS_SHOWN:]:
        help += f" These are the first {MAX_GROUPS_SHOWN} groups; the others' are set as knobs."
    form = controls.form(FORM, fields, "Try these quotas", "quotas")
    return blocks.folded("Change a quota", [html.P(help, className="help"), form], open=open)


def _amount(knob: str, text: str) -> str:
    is_percent, is_share = text.endswith("%"), knob.startswith(_SHARE)
    amount = number(text.removesuffix("%").removesuffix("cores").replace(",", "").strip())
    if amount is not None and is_percent:
        amount = amount / 100 if is_share else None
    if amount is None or amount < 0 or (is_share and amount > 1):
        wanted = "a share, such as 40% or 0.4" if is_share else "a number of cores, such as 100"
        raise InputError(f"{text[:40]!r}: give {wanted}", option=knob)
    return f"{amount:.10g}"


def change_quotas(view: View, fields: Mapping[str, str]) -> Changes:
    typed = {knob: text.strip() for knob, text in fields.items() if text.strip()}
    before = view.params.getlist("option")
    options = [each for each in before if not each.startswith(_OPTION)]
    if typed:
        options.append(_OPTION + "; ".join(f"{k}={_amount(k, text)}" for k, text in typed.items()))
    elif options == before:
        raise InputError("no quota is changed; type a new one under its group")
    return checked(view, {"option": options, "least": None, "tab": None})
