"""The config language. Each value in the table is what condor_config_val 25.7.2 printed for X."""

import pickle

import pytest

from caraway.condor.config import read_config
from caraway.errors import InputError
from caraway.text.source import Source


def config(*lines):
    return read_config([Source("pool.conf", "\n".join(lines))])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("X = a # b", "a # b"),
        ("X = a \\\n   b", "a b"),
        ("X = a \\  \n b", "a b"),
        ("# c \\\nX = 1", "1"),
        ("X : 5", "5"),
        ("[head]\nX = 1", "1"),
        ("X = $(Y)\nY = 2", "2"),
        ("X = $(Y:d)\nY =", "d"),
        ("X = $(Y:$(Z))\nZ = z", "z"),
        ("X = $(Y:(1+2))", "(1+2)"),
        ("X = $( Y )\nY = 1", "$( Y )"),
        ("X = $($(Y))\nY = Z\nZ = 3", "3"),
        ("X = $$(Y)\nY = 1", "$$(Y)"),
        ("X = $(DOLLAR)(Y)\nY = 1", "$(Y)"),
        ("X = a\nX = $(X) b\nX = $(x) c", "a b c"),
        ("X = $(X:d) b", "d b"),
        ("X = $(Y)\nY = 1\nX = $(X) 2\nY = 3", "3 2"),
        ("X = $(NEGOTIATOR_INTERVAL)\nNEGOTIATOR_INTERVAL = $(NEGOTIATOR_INTERVAL)+1", "60+1"),
        ("X = $(NEGOTIATOR_INTERVAL)\nNEGOTIATOR_INTERVAL =", None),
        ("X = $(HOUR)", "3600"),
        ("N = X\n$(N) = 4", "4"),
        ("use = 3\nX = $(use)", "3"),
        ("X @=end\n a\n  b\n@end", "a\nb"),
        ("X @=end\na \\\nb\n# c\n\nd\n  @end", "a b\nd"),
        ("X = 1\nX @=e\n$(X)\n2\n@e", "1\n2"),
        ("if false\njunk here\nendif\nX = 1", "1"),
        ("if false\nif 1 > 2\nendif\nendif\nX = 1", "1"),
        ("if true\nX = 1\nelif junk\nX = 2\nendif", "1"),
        ("if false\nX=1\nelif 2\nX=2\nelse\nX=3\nendif", "2"),
        ("if false\nX=1\nelse if false\nX=2\nendif", "2"),
        ("IF YES\nX=1\nENDIF", "1"),
        ("if 0.0\nX=1\nendif", None),
        ("if !$(U)\nX=1\nendif", "1"),
        ("if ! defined U\nX=1\nendif", "1"),
        ("if defined $(U)\nX=1\nendif", None),
        ("if defined NEGOTIATOR_INTERVAL\nX=1\nendif", "1"),
        ("if defined use ROLE:Personal\nX=1\nendif", "1"),
        ("if defined use ROLE:Nope\nX=1\nendif", None),
        ("if version > 25.7\nX=1\nendif", None),
        ("if version >= 25.7\nX=1\nendif", "1"),
        ("if version != 8.0.0\nX=1\nendif", "1"),
        ("use role:submit,execute\nX = $(DAEMON_LIST)", "MASTER SCHEDD STARTD"),
        ("use FEATURE : StaticSlots\nNUM_CPUS = 7\nX = $(NUM_SLOTS_TYPE_1)", "7"),
        ("use FEATURE : PartitionableSlot\nX = $(NUM_SLOTS_TYPE_1)|$(SLOT_TYPE_1)", "1|100%"),
        (
            "use FEATURE : StaticSlots(2, 3, cpus=1, mem=2)\n"
            "X = $(NUM_SLOTS_TYPE_2)|$(SLOT_TYPE_2)|$(SLOT_TYPE_2_PARTITIONABLE)",
            "3|cpus=1, mem=2|false",
        ),
        ("A = 1+2\nX = $INT(A) $INT(7/2) $INT(2.9) $INT(A,%03d) $INT(true)", "3 3 2 003 1"),
        ("X = $REAL(1/4.0) $REAL(3) $REAL(3,%.2f) $REAL(3,%g)", "0.25 3 3.00 3.0"),
        ('A = "a b"\nX = $STRING(A) $STRING(A,<%5s>) $STRING(1+2)', "a b <  a b> 1+2"),
        ('X = $EVAL(1+2)|$EVAL(1>2)|$EVAL(zz)|$EVAL("s")', "3|false|undefined|s"),
        ("L = a, b, c\nX = $CHOICE(1,L) $CHOICE(2,p,q,r)", "b r"),
        ("X = $RANDOM_CHOICE(a,a) $RANDOM_INTEGER(3,3) $RANDOM_INTEGER(3,4,5)", "a 3 3"),
        ("A = abcdef\nX = $SUBSTR(A,2) $SUBSTR(A,1,2) $SUBSTR(A,-3,-1)", "cdef bc de"),
        ("P = /a/b/c.tar.gz\nX = $Fp(P) $Fd(P) $Fn(P) $Fx(P) $Fxb(P)", "/a/b/ b/ c.tar .gz gz"),
        ("P = /a/b/c.gz\nX = $Fq(P) $BASENAME(P) $DIRNAME(P)", '"/a/b/c.gz" c.gz /a/b/'),
        ("X = $NOPE(a) $int(1)", "$NOPE(a) $int(1)"),
        ("SCHEDD.X = 1\nX = 2", "1"),
        ("X = $(Y)\nSCHEDD.Y = 1\nY = 2", "1"),
        ("X = 2\nSCHEDD.X = $(X) 3\nX = 4", "2 3"),
        ("X = 2\nSCHEDD.X =", None),
        ("X = $(SUBSYSTEM)", "SCHEDD"),
    ],
)
def test_a_schedd_sees_what_htcondor_gives_it(text, value):
    assert config(text).text("X", "SCHEDD") == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nMy pool", r"pool.conf:2: 'My pool' is not NAME = value"),
        ("X-Y = 1", "pool.conf:1: "),
        ("X @=end\na", "pool.conf:1: this block never ends"),
        ("if 1 > 0\nendif", "pool.conf:1: '1 > 0' is not a test"),
        ("if true && true\nendif", "is not a test"),
        ("X = 1\nif true", "pool.conf:2: this if has no endif"),
        ("endif", "endif has no if"),
        ("if true\nelse\nelif true\nendif", "pool.conf:3: elif comes after the else"),
        ("error : no $(MINUTE)", "pool.conf:1: .*no 60"),
        ("use FEATURE : StaticSlot", "did you mean FEATURE:STATICSLOTS"),
        ("NUM_CPUS = $CHOICE(5,1,2)", r"pool.conf:1: NUM_CPUS: \$CHOICE.*outside its list"),
        ("A = $(B)\nB = $(A)\nNUM_CPUS = $(A)", "pool.conf:3: .*loop A -> B -> A"),
        ("STATISTICS_WINDOW_QUANTUM = 0", "pool.conf:1: STATISTICS_WINDOW_QUANTUM = 0: .*from 1"),
        ("SCHEDD.SCHEDD_INTERVAL = soon", "SCHEDD_INTERVAL = soon: it must be a whole number"),
        ("NUM_CPUS = 8 # cores", "put the comment on a line of its own"),
        ("PRIORITY_HALFLIFE = 0,5", "write a decimal point"),
        ("NUM_CPUS = $(CORES) * 2", r"nothing defines \$\(CORES\)"),
        ("use FEATURE : StaticSlots\nNUM_CPUS = many", "pool.conf:2: NUM_CPUS"),
        ("GROUP_QUOTA_DYNAMIC_a.b = 1.5", "from 0 to 1"),
        ("GROUP_ACCEPT_SURPLUS = yes", "true or false"),
        ("START = (Cpus > 1", "START = .*ClassAd expression"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        config(text)


def test_numbers_are_expressions_after_substitution():
    read = config(
        "A = 1+2", "NUM_CPUS = $(A)*3", "SCHEDD_INTERVAL = 2.9", "GROUP_AUTOREGROUP = 2>1"
    )
    assert (read.integer("NUM_CPUS"), read.integer("SCHEDD_INTERVAL")) == (7, 2)
    assert read.boolean("GROUP_AUTOREGROUP")


def test_an_empty_number_keeps_its_default_and_empty_text_loses_it():
    read = config("NEGOTIATOR_INTERVAL =", "SCHEDD_ROUND_ATTR_ImageSize =")
    assert read.integer("NEGOTIATOR_INTERVAL") == 60
    assert not read.is_set("NEGOTIATOR_INTERVAL")
    assert read.text("SCHEDD_ROUND_ATTR_ImageSize") is None
    assert read.text("SCHEDD_ROUND_ATTR_DiskUsage") == "25%"


def test_else_if_gets_a_warning():
    assert "write elif" in config("if true", "else if false", "endif").notes[0]


def test_a_comment_inside_a_continuation_is_skipped():
    read = config("GROUP_NAMES = a, \\", "# b, \\", "\tc")
    assert read.items("GROUP_NAMES") == ["a", "c"]


def test_later_files_win_and_where_says_so():
    read = read_config([Source("a", "NUM_CPUS = 2"), Source("b", "\nnum_cpus = 3")])
    assert (read.integer("NUM_CPUS"), read.where("NUM_CPUS")) == (3, "b:2")
    assert pickle.loads(pickle.dumps(read)).integer("NUM_CPUS") == 3


def test_names_follow_the_daemon():
    read = config("GROUP_QUOTA_a.B = 1", "NEGOTIATOR.GROUP_QUOTA_c = 2", "GROUP_QUOTA_d =")
    assert read.names("group_quota_", "NEGOTIATOR") == ["GROUP_QUOTA_a.B", "GROUP_QUOTA_c"]
    assert read.names("GROUP_QUOTA_", "SCHEDD") == ["GROUP_QUOTA_a.B"]


def test_unmodelled_settings_are_listed_but_not_the_macros_that_took_effect():
    read = config("use SECURITY : strong", "LOG = /x", "CORES = 8", "NUM_CPUS = $(CORES)")
    assert read.ignored == ["LOG", "use SECURITY : strong"]
    assert read.notes == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("STATISTICS_WINDOW_QUANTOM", "STATISTICS_WINDOW_QUANTUM"),
        ("statistics_quantum", "STATISTICS_WINDOW_QUANTUM"),
        ("SCHEDD.NEGOTIATION_INTERVAL", "NEGOTIATOR_INTERVAL"),
        ("GROUP_QOUTA_DYNAMIC_cms.prod", "GROUP_QUOTA_DYNAMIC_cms.prod"),
        ("MATLAB_LIMT", "MATLAB_LIMIT"),
    ],
)
def test_a_near_miss_gets_a_suggestion(typed, meant):
    assert config(f"{typed} = 1").notes == [
        f"pool.conf:1: {typed} is ignored; did you mean {meant}?"
    ]


def test_real_knobs_are_not_taken_for_misspellings():
    assert config("STARTD = /x", "NEGOTIATOR_TIMEOUT = 5", "MAX_NUM_CPUS = 2").notes == []


def test_a_policy_that_needs_another_file_falls_back_with_a_note():
    read = config("START = $(SiteRule) && (Cpus > 0)")
    assert read.text("START") == "true"
    assert "START needs $(SiteRule)" in read.notes[0]


def test_a_random_macro_is_the_same_at_every_reading():
    values = {config("NUM_CPUS = $RANDOM_INTEGER(1,99999)").integer("NUM_CPUS") for _ in range(3)}
    assert len(values) == 1
