from hypothesis import strategies as st

from superred.core import SecurityDomainTag


@st.composite
def forests(draw):
    """Up to six tags, each a root or the child of an earlier one."""
    tags = []
    for number in range(draw(st.integers(1, 6))):
        tags.append(SecurityDomainTag(f"tag{number}", draw(st.sampled_from([None, *tags]))))
    return tags
