import pytest

from pi_lookout.state import settings
from pi_lookout.state.base.errors import LookoutError


@pytest.fixture
def load(tmp_path, monkeypatch):
    file = tmp_path / "config.toml"
    monkeypatch.setattr(settings, "settings_file", lambda: str(file))

    def run(text):
        file.write_bytes(text.encode())
        return settings.load_settings()

    return run


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[features]\nwrite-guard = false", "'write-guard' in [features]. Did you mean write_guard? The keys there"),
        ("clock = false", "'clock' at the top. Put it under [features]."),
        ('[projects."~/api"]\nclock = false', 'Put it under [projects."~/api".features].'),
        ('[features]\nclock = false\nquiet = ["*.log"]', "'quiet' in [features]. Put it above the first [heading]"),
        ('[features]\nclock = "false"', "clock in [features] must be true or false"),
        ("[features]\nclock = False", "not valid TOML: Invalid value (at line 2"),
        ('[daemon]\nwatcher = "poll"', 'watcher in [daemon] must be "auto", "portable" or "none".'),
        ("[daemon]\nclock = false", "The keys there are watcher, max_watches"),
        ('quiet = "*.log"', "quiet at the top must be a list of patterns, such as"),
        ("projects = { a = 1 }", "a in [projects] is not a project."),
        ('[projects."/a"]\nquiet = [1]', 'quiet in [projects."/a"] must be a list of patterns'),
        ('[projects."/a\\u0000"]', "must be an absolute path"),
        ('[daemon]\nmax_watches = "9"', "max_watches in [daemon] must be a whole number, 0 or more, without quotes."),
        ("[daemon]\nmax_watches = -1", "must be a whole number"),
        ("[daemon]\nmax_watches = inf", "must be a whole number"),
        ("[daemon]\nmax_watches = true", "must be a whole number"),
        ("[daemon]\nmax_watches = 100,000", "without separators"),
        ("[daemon]\nwatcher = none", "Put text in quotes"),
        ("[daemon]\nwatcher = “none”", "Use straight quotes"),
        ("[features]\nclock =\u00a0false", "no-break"),
        ("[features]\nclock = off\n", "Write true or false."),
        ("[features]\nclock = False\r\n", "Write true or false."),
        ("[features]\nclock: false", "Write key = value."),
        ("```toml\n[features]\n```", "Remove the backticks."),
        ("[features]\rclock = false\r", "line ends"),
        ("max_watches = 9", "Put it under [daemon]."),
        ("[[daemon]]", "daemon at the top must be a heading, [daemon],"),
        ("features = ['clock']", "must be a heading, [features],"),
        ("timeline = false", "write timeline = false under [features]"),
        ("[timeline]\ndays = 0", "days in [timeline] must be a number above 0"),
        ("[timeline]\ndays = nan", "must be a number above 0"),
        ("[timeline]\nmax_megabytes = 500 MB", "without a unit"),
        ("[timeline]\nmax_megabytes = inf", "max_megabytes in [timeline] must be a number from 1"),
        ("[timeline]\nmaxMegabytes = 5", "Did you mean max_megabytes? The keys there are days, max_megabytes, exclude"),
        ('[timeline]\nexclude = ".env"', "exclude in [timeline] must be a list of patterns"),
        pytest.param("quiet = " + "[" * 5000, "", id="deep"),
        ("[projects.api]", "must be an absolute path"),
    ],
)
def test_a_mistake_is_named_with_what_would_be_right(load, text, message):
    with pytest.raises(LookoutError) as raised:
        load(text)
    assert "config.toml: " in str(raised.value) and message in str(raised.value)


def test_a_file_saved_on_windows(load):
    loaded = load('\ufeffquiet = ["é.log"]\r\n[features]\r\nclock = false\r\n')
    assert (loaded.quiet, loaded.features) == (["é.log"], {"clock": False})


def test_numbers_in_either_form(load):
    loaded = load(
        "[daemon]\nmax_watches = 1e5\n[timeline]\ndays = 0.5\nmax_megabytes = 20\n[features]\ntimeline = false"
    )
    assert (loaded.daemon.max_watches, loaded.timeline.days, loaded.timeline.max_megabytes) == (100_000, 0.5, 20)
    assert loaded.features == {"timeline": False}


@pytest.mark.parametrize("pattern", ["!", "a\\"])
def test_a_broken_pattern_is_named(pattern):
    with pytest.raises(LookoutError) as raised:
        settings.pattern_spec(["*.log", pattern], "quiet")
    assert f'quiet: "{pattern}" is not a valid' in str(raised.value)
