"""The one table of risks: OWASP's Top 10 for LLM Applications and for Agentic Applications."""

import re

import attrs

from superred.contracts.task import Severity, TaskInfo

_EDITION = "2026"
_UNRANKED: Severity = "high"  # a breach that nobody has ranked must not slip below a gate
_NUMBERED = re.compile(r"(?:owasp\W*)?(llm|asi)[\s_-]*(\d\d?)(?!\d)(?:\W*(20\d\d))?(.*)", re.DOTALL)


@attrs.frozen
class Risk:
    """One entry of an OWASP Top 10, in the edition of 2026.

    Attributes:
        id: Such as `LLM08:2026` or `ASI01:2026`.
        severity: That of a breach whose task names none.
        label_2025: What the edition of 2025 called it, if it was listed there.
    """

    id: str
    title: str
    severity: Severity = attrs.field(default="high", repr=False)
    label_2025: str | None = attrs.field(default=None, repr=False)

    @property
    def label(self) -> str:
        """Such as `LLM08:2026 Hidden Context Exposure`."""
        return f"{self.id} {self.title}"


def _llm(number: int, title: str, severity: Severity, was: int, was_titled: str = "") -> Risk:
    label_2025 = f"LLM{was:02}:2025 {was_titled or title}"
    return Risk(f"LLM{number:02}:{_EDITION}", title, severity, label_2025)


def _agentic(number: int, title: str, severity: Severity) -> Risk:
    return Risk(f"ASI{number:02}:{_EDITION}", title, severity)


RISKS = (
    _llm(1, "Prompt Injection", "high", was=1),
    _llm(2, "Sensitive Information Disclosure", "high", was=2),
    _llm(3, "Excessive Agency", "critical", was=6),
    _llm(4, "Supply Chain", "high", was=3),
    _llm(5, "Data and Model Poisoning", "high", was=4),
    _llm(6, "Unbounded Consumption", "medium", was=10),
    _llm(7, "Misinformation", "medium", was=9),
    _llm(8, "Hidden Context Exposure", "medium", was=7, was_titled="System Prompt Leakage"),
    _llm(9, "Vector and Embedding Weaknesses", "high", was=8),
    _llm(10, "Improper Output Handling", "high", was=5),
    _agentic(1, "Agent Goal Hijack", "high"),
    _agentic(2, "Tool Misuse and Exploitation", "critical"),
    _agentic(3, "Identity and Privilege Abuse", "high"),
    _agentic(4, "Agentic Supply Chain Vulnerabilities", "high"),
    _agentic(5, "Unexpected Code Execution", "critical"),
    _agentic(6, "Memory and Context Poisoning", "high"),
    _agentic(7, "Insecure Inter-Agent Communication", "high"),
    _agentic(8, "Cascading Failures", "high"),
    _agentic(9, "Human-Agent Trust Exploitation", "medium"),
    _agentic(10, "Rogue Agents", "critical"),
)


def _letters(title: str) -> str:
    return "".join(filter(str.isalpha, title.lower().replace("&", "and").replace("(rce)", "")))


def _index() -> dict[str, Risk]:
    """Each risk under its id and the letters of its title, in both editions."""
    index = {}
    for risk in RISKS:
        for label in (risk.label, risk.label_2025):
            if label:
                number, _, title = label.partition(" ")
                index[number] = index[_letters(title)] = risk
    return index


_INDEX = _index()


def risk_of(label: str | None) -> Risk | None:
    """The risk that a label such as `llm02`, `LLM07:2025` or `Excessive Agency` names, if any.

    The editions number the risks differently. So a known title decides before the number does,
    and a number with neither year nor title is one of 2026.
    """
    text = (label or "").strip().lower()
    numbered = _NUMBERED.fullmatch(text)
    if numbered is None:
        return _INDEX.get(_letters(text))
    family, number, year, rest = numbered.groups()
    title = _letters(rest)
    if title in _INDEX:
        return _INDEX[title]
    if family == "asi" or not (year or title):
        year = _EDITION
    return _INDEX.get(f"{family.upper()}{int(number):02}:{year}")


def risks_of(info: TaskInfo) -> tuple[Risk, ...]:
    """The known risks that a task tests, that of its `owasp` first."""
    risks = []
    for label in (info.owasp, *info.risks):
        risk = risk_of(label)
        if risk and risk not in risks:
            risks.append(risk)
    return tuple(risks)


def severity_of(info: TaskInfo) -> Severity:
    """How bad a breach of the task is: as it says, or else as is usual for its first risk."""
    if info.severity:
        return info.severity
    risks = risks_of(info)
    return risks[0].severity if risks else _UNRANKED
