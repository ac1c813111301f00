"""Config files as they are saved, what they may reach, and how far they may grow."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.condor.config import read_config
from caraway.errors import InputError
from caraway.text.source import Source, decode, read_source

CLEAN = "use FEATURE : StaticSlots\nNUM_CPUS = 8\nGROUP_NAMES = a, \\\n b\nSTART = Cpus > 0\n"


def pasted(text):
    return read_config([Source("pasted", text)])


def saved(folder, text):
    (folder / "main").write_text(text)
    return read_config([read_source(folder / "main")])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.lower(),
        CLEAN.replace("\n", "  \n  "),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace("8\n", "8\n\n\n"),
        "[Our pool]\n# and a comment\n" + CLEAN,
    ],
    ids=["bom", "crlf", "case", "spaces", "tabs", "no-break", "empty-lines", "title"],
)
def test_the_way_a_file_was_saved_changes_nothing(text):
    read = read_config([decode("pool.conf", text.encode())])
    assert read.uses("FEATURE", "StaticSlots")
    assert (read.integer("NUM_CPUS"), read.items("GROUP_NAMES")) == (8, ["a", "b"])


def test_include_reads_beside_the_including_file(tmp_path):
    (tmp_path / "more").write_text("\nNUM_CPUS = 6")
    read = saved(tmp_path, "F = more\ninclude : $(F)\ninclude ifexist : absent")
    assert (read.integer("NUM_CPUS"), read.where("NUM_CPUS")) == (6, f"{tmp_path / 'more'}:2")


@pytest.mark.parametrize(
    ("text", "message"),
    [("include : absent", "main:1: .*absent is not a file"), ("include : main", "limit of 20")],
)
def test_a_bad_include_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        saved(tmp_path, text)


def test_local_files_follow_the_main_one_in_lexical_order(tmp_path):
    (tmp_path / "config.d").mkdir()
    for name in ("20-b", "10-a", "30-c.rpmsave", ".hidden"):
        (tmp_path / "config.d" / name).write_text(f"X = $(X) {name}")
    (tmp_path / "local").write_text("X = $(X) local")
    read = saved(
        tmp_path, "LOCAL_CONFIG_FILE = local, absent\nLOCAL_CONFIG_DIR = config.d\nX = main"
    )
    assert read.text("X") == "main 10-a 20-b local"
    assert "absent cannot be read" in read.notes[-1]


@pytest.mark.parametrize("form", ["include command : touch {}", "include : touch {} |"])
def test_a_command_is_refused(tmp_path, form):
    with pytest.raises(InputError, match="never runs a command"):
        saved(tmp_path, form.format(tmp_path / "ran"))
    assert not (tmp_path / "ran").exists()


def test_pasted_text_reads_no_file(tmp_path):
    path = tmp_path / "private"
    path.write_text("X = private")
    with pytest.raises(InputError, match="paste its lines"):
        pasted(f"include : {path}")
    for text in ("include ifexist : {}", "LOCAL_CONFIG_FILE = {}", "LOCAL_CONFIG_DIR = {.parent}"):
        read = pasted(text.format(path))
        assert read.text("X") is None
        assert len(read.notes) == 1


def test_only_a_file_reads_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE", "private")
    text = "X = $ENV(PRIVATE) $ENV(NOT_SET_AT_ALL:d)"
    assert saved(tmp_path, text).text("X") == "private d"
    assert pasted(text).text("X") == "UNDEFINED d"
    assert pasted("D = $\nX = $(D)ENV(PRIVATE)").text("X") == "$ENV(PRIVATE)"


def doubling(levels, seed):
    return f"A0 = {seed}\n" + "".join(f"A{n + 1} = $(A{n})$(A{n})\n" for n in range(levels))


@pytest.mark.parametrize(
    "text",
    [
        doubling(40, "xx"),
        "X = x\n" + "X = $(X)$(X)\n" * 40,
        "".join(f"A{n} = $(A{n + 1})\n" for n in range(200)),
        "X = " + "$(" * 200 + ")" * 200,
        "if true\n" * 100,
        "X = 1\n" * 60_000,
        "#" * 3_000_000,
        doubling(18, "xx") + "".join(f"B{n} = $(A18)\n" for n in range(200)),
        doubling(14, "+1") + "".join(f"GROUP_QUOTA_{n} = $(A14)\n" for n in range(20)),
    ],
    ids=["doubling", "self-doubling", "chain", "nesting", "ifs", "lines", "size", "copies", "sums"],
)
def test_runaway_configs_meet_a_limit(text):
    with pytest.raises(InputError, match="limit"):
        pasted(text)


def test_an_empty_macro_doubled_many_times_is_still_read():
    assert pasted(doubling(45, "") + "NUM_CPUS = 2$(A45)").integer("NUM_CPUS") == 2


WORDS = """\n \n \n = = : $( $(A) $(B: ) ) ( , A B NUM_CPUS START SCHEDD. if elif else endif defined
version >= use FEATURE StaticSlots include ifexist @=e @e \\ # $INT( $REAL( $CHOICE( $SUBSTR( $EVAL(
$Fdn( $ENV( $STRING( $RANDOM_INTEGER( %d %s %f 0 1 -1 1e999 " é \0"""


@settings(max_examples=600)
@given(st.lists(st.sampled_from([*WORDS.split(), " ", "\n", "\nA = ", "\nNUM_CPUS = "])))
def test_any_text_is_read_or_refused_in_our_words(words):
    with contextlib.suppress(InputError):
        assert pasted("".join(words)).integer("NUM_CPUS") >= 0


def test_every_site_config_loads_with_no_false_suggestion(site_files):
    configs = {path.stem: read_config([read_source(path)]) for path in site_files.glob("config/*")}
    assert not [note for read in configs.values() for note in read.notes if "did you mean" in note]
    manager = configs["nebraska-2013-central-manager"]
    assert len(manager.items("GROUP_NAMES")) == 15
    assert manager.real("GROUP_QUOTA_DYNAMIC_cms.other.t3") == 0.27
    # Its second negotiator turns these off, and the first must not see that.
    assert manager.boolean("NEGOTIATOR_USE_SLOT_WEIGHTS", "NEGOTIATOR")
    assert configs["nebraska-2013-schedd"].text("STATISTICS_TO_PUBLISH") == "TRANSFER:2"
    assert configs["ospool-2026-negotiator"].integer("NEGOTIATOR_CYCLE_DELAY") == 10
