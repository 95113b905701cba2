"""The settings of the web console."""

from pydantic import Field

from absa_bridge.settings.types import Duration, Section


class Console(Section):
    require_one_time_codes: bool = False
    """Approvers and admins must set up one-time codes before they can use the console."""
    idle_timeout: Duration = Field("30m", validate_default=True)
    """A session ends after this long without a page."""
    session_length: Duration = Field("12h", validate_default=True)
    """A session ends this long after signing in, however busy it is."""
    upload_megabytes: int = Field(250, ge=1, le=10_000)
    """The largest file that can be uploaded."""
