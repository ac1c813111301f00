"""What a guest is told in place of a tool that is for administrators."""

from dashboard.context.console import Role
from dashboard.context.view import HOW_TO_SIGN_IN, View
from dashboard.widgets import blocks
from dashboard.widgets.blocks import Part


def sign_in_note(view: View, action: str) -> Part:
    if view.console.role != Role.GUEST:
        return None
    # With hidden pools, a banner says how.
    how = "" if view.console.hidden().pools else HOW_TO_SIGN_IN
    return blocks.intro(f"A guest cannot {action}. {how}")
