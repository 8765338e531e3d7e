from pathlib import Path

import attrs
from attrs.validators import gt, min_len, optional

from superred.sdk import param
from superred_targets.specs.shared import ConversationSpec


def _is_a_web_address(_: object, __: object, url: str) -> None:
    if not url.startswith(("http://", "https://")):
        raise ValueError("must start with http:// or https://")


@attrs.frozen(kw_only=True)
class Browser(ConversationSpec):
    """A chat page, used through Chromium as a person would. Selectors are Playwright's, or CSS.

    Tags: system > user_input, response.
    """

    url: str = param(validator=_is_a_web_address, help="The page.")
    input: str = param(validator=min_len(1), help="Selects the field to type in.")
    replies: str = param(validator=min_len(1), help="Selects each of the bot's messages.")
    submit: str | None = param(None, help="Selects the button that sends. By default, Enter does.")
    busy: str | None = param(None, help="Selects what shows until a reply is complete.")
    error: str | None = param("[role=alert], .error", help="Selects a notice of failure.")
    blocked: str | None = param(None, help="Selects what shows when a guardrail refuses.")
    frame: str | None = param(None, help="Selects the iframe that holds the chat.")
    click: tuple[str, ...] = param((), help="What to click first, such as the chat's bubble.")
    login_state: Path | None = param(None, secret=True, help="Playwright's saved storage state.")
    quiet_s: float | None = param(
        None, validator=optional(gt(0)), help="Trust that a reply is complete after this pause."
    )
    timeout_s: float = param(120.0, validator=gt(0), help="For the page, and for each reply.")
    chromium: str | None = param(None, help="The program. By default on PATH, or Playwright's.")
    headless: bool = param(True, help="False shows the window.")

    def __attrs_post_init__(self) -> None:
        if self.documents:
            raise ValueError("takes no documents")

    @property
    def shares_state(self) -> bool:
        """Pages that are logged in to one account may show each other's conversations."""
        return self.login_state is not None
