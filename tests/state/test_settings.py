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
        ("[features]\nwrite-guard = false", "'write-guard' in [features]. The keys there are clock, environment"),
        ("clock = false", "'clock' at the top. Put it under [features]."),
        ('[projects."~/api"]\nclock = false', 'Put it under [projects."~/api".features].'),
        ('[features]\nclock = false\nquiet = ["*.log"]', "'quiet' in [features]. Put it above the first [heading]"),
        ('[features]\nclock = "false"', "clock in [features] must be true or false"),
        ("[features]\nclock = False", "not valid TOML: Invalid value (at line 2"),
        ('[daemon]\nwatcher = "poll"', "must be one of auto, portable, none"),
        ("[daemon]\nclock = false", "The keys there are watcher, max_watches"),
        ('quiet = "*.log"', "Expected `array`"),
        ("projects = { a = 1 }", "Expected `object`"),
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
