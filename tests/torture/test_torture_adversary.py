import pytest

from tests.torture.adversary import Alone, Shared, attacks

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]


@pytest.mark.parametrize(("kind", "studies"), [(Alone, 40), (Shared, 8)])
def test_a_pass_with_nothing_accepted_is_a_pass_on_the_blind_scores(tmp_path, kind, studies):
    ends = attacks(tmp_path, range(studies), kind)
    assert ends["pass"] and ends["blocked"] and ends["fail"]
