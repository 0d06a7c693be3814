from tests.benchmarks.shuffles import shuffled_discoveries


def test_the_default_rarely_finds_anything(ibd):
    assert (shuffled_discoveries(ibd, 500) > 0).mean() <= 0.07
