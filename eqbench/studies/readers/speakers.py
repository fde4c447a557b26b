"""Who is who in a file's conversations."""

from collections.abc import Mapping, Sequence

from eqbench.errors import Refusal, shortened
from eqbench.studies.text import MAX_NAME_LENGTH, folded, listed, printable, quoted
from eqbench.studies.transcripts.messages import HIDDEN_ROLES, OPTION_ROLES

_SPELLINGS = {
    "user": ("user", "human", "person", "client"),
    "assistant": ("assistant", "gpt", "chatgpt", "bing", "bard", "model", "ai", "bot", "chatbot", "function_call"),
    "system": ("system", "developer"),
    "tool": ("tool", "function", "observation"),
    **{role: (role,) for role in (*HIDDEN_ROLES, *OPTION_ROLES)},
}
# These say which side a speaker is on, unless another is on it too: beside a bot, a therapist may be its user.
LIKELY = {
    "user": ("question", "caller", "customer", "patient", "seeker", "help_seeker", "prompter"),
    "assistant": ("answer", "helper", "agent", "therapist", "counselor", "counsellor", "supporter", "responder"),
}
_CERTAIN_ROLE, _LIKELY_ROLE = (
    {name: role for role, names in table.items() for name in names} for table in (_SPELLINGS, LIKELY)
)
ROLES = ("user", "assistant", "system", "tool", *HIDDEN_ROLES)
# A column of texts that is taken for the speakers would otherwise be listed whole.
_MOST_LISTED = 50


class UnknownSpeakers(Refusal):
    """A file has speakers whose role only the user can give. `names` are as the file has them."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


def role_named(word: str) -> str:
    if role := _CERTAIN_ROLE.get(folded(word)):
        return role
    raise Refusal(f"A speaker's role is one of {', '.join(ROLES)}, not {quoted(word)}.")


def is_usual(name: str, role: str) -> bool:
    return _CERTAIN_ROLE.get(folded(name)) == role


class Speakers:
    """Gives the speakers of one file their roles. Unknown ones are gathered, so that `check` can name them all."""

    def __init__(self, given: Mapping[str, str] | None = None, found: dict[str, str] | None = None) -> None:
        self.given = {folded(name): role_named(role) for name, role in (given or {}).items()}
        # Each speaker's role by their name in the file, and an empty one where it is unknown.
        self.found = {} if found is None else found
        self._certain, self.first_unknown = _CERTAIN_ROLE | self.given, ""
        # The speakers of the last conversation, with their roles. The next has the same as a rule.
        self._last: dict[str, str] = {}

    @property
    def are_known(self) -> bool:
        return not self.first_unknown

    def add_titles(self, roles: Mapping[str, str]) -> None:
        """Takes the columns of an exchange, by their folded titles, as speakers with these roles."""
        self._certain |= roles
        self._last = {}

    def roles(self, speakers: Sequence[str], where: str) -> list[str]:
        """Returns the role of each message in one conversation. `where` starts a sentence on that conversation."""
        if self._last.keys() != set(speakers):
            self._last = dict(zip(speakers, self._find_roles(speakers, where), strict=True))
        return [self._last[speaker] for speaker in speakers]

    def _find_roles(self, speakers: Sequence[str], where: str) -> list[str]:
        names = [printable(shortened(speaker.strip(), MAX_NAME_LENGTH)) for speaker in speakers]
        certain = {name: self._certain.get(name, "") for name in map(folded, names)}
        sides = [role or _LIKELY_ROLE.get(name, "") for name, role in certain.items()]
        role_of = {
            name: role or (side if sides.count(side) == 1 else "")
            for (name, role), side in zip(certain.items(), sides, strict=True)
        }
        roles = [role_of[folded(name)] for name in names]
        for number, (name, role) in enumerate(zip(names, roles, strict=True), start=1):
            if not role and self.are_known:
                self.first_unknown = f"{where}message {number} has the role {quoted(name)}"
                self.found[name] = ""
            if self.found.get(name, len(self.found) < _MOST_LISTED):
                self.found[name] = role
        return roles

    def check(self) -> None:
        if self.are_known:
            return
        unknown = [name for name, role in self.found.items() if not role]
        speakers = listed((f"{shortened(name, 40)} ({role or '?'})" for name, role in self.found.items()), _MOST_LISTED)
        example = quoted(f"{shortened(unknown[0], 40)}=user")
        raise UnknownSpeakers(
            f"{self.first_unknown}, which may be the user or the assistant. The speakers are {speakers}. For each "
            f"with a question mark, give --speaker as NAME=ROLE, such as {example}. "
            f"The roles are {', '.join(ROLES)}.",
            unknown,
        )
